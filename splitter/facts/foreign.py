"""What using something that the project doesn't define may change, judged by its name alone."""

from splitter.facts.state import Effects
from splitter.model import library
from splitter.model.references import Use


def use_foreign(parts: tuple[str, ...], use: Use, at_top: bool, effects: Effects) -> None:
    """`at_top`: the use is in one of the module's own statements, not in a function."""
    parts = tuple(filter(None, parts))
    prefixes = [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
    shared = next((library.SHARED_STATE[prefix] for prefix in prefixes if prefix in library.SHARED_STATE), None)
    standard = library.is_standard(parts[0])
    known = standard or parts[0] in library.INERT_PACKAGES
    if use is Use.MUTATE:
        effects.writes.add(parts)
    elif use is Use.INHERIT:
        effects.registers |= not known
        effects.uses_module_name |= parts[0] == "django"
    elif shared:
        effects.writes.add(tuple(shared.split(".")))
    elif parts[-1] in library.MUTATING_METHODS and len(parts) > 2 and parts[0] != "builtins" and use is not Use.CALL:
        effects.writes.add(parts[:-1])
    elif use is Use.DECORATE and not known:
        effects.writes.add(parts[:-1] if len(parts) > 2 else parts)
        effects.uses_module_name |= parts[-1] in library.NAMED_BY_MODULE
    elif use is Use.COMMAND and parts[0] != "builtins" and (at_top or not known):
        # A module's own statement may configure a whole library; deep in a helper, that is seldom the point.
        effects.writes.add(parts[:-1] or parts if at_top else parts)
