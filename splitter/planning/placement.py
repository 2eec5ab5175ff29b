"""Holds what planning hands to the mover."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from splitter.facts.generated import Generated
from splitter.facts.module import ModuleFacts
from splitter.model.statements import is_main_guard
from splitter.model.units import Unit


class Options(NamedTuple):
    regroup: bool = False
    keep_module_names: bool = False
    keep_importers: bool = False
    tidy: bool = False
    """The old path exports only its public definitions and what the repository takes from it."""
    left_alone: frozenset[str] = frozenset()
    """Importers that keep importing from the old path."""
    late_imports: bool = True
    """Whether the imports of an existing destination may be moved to its end."""
    max_lines: int | None = None
    """Where the source would be longer, its lists of names are set several to a line."""


@dataclass(frozen=True)
class Placement:
    facts: ModuleFacts
    destination_of: Mapping[int, str]
    """The path that each leaving unit goes to."""
    destinations: tuple[str, ...]
    """Those paths, in the order they should load in where there is a choice."""
    summaries: Mapping[str, str] = field(default_factory=dict)
    options: Options = field(default_factory=Options)
    leaving_later: Mapping[int, str] = field(default_factory=dict)
    """Units that stay for now, with the path that a later step will move each to."""
    made_earlier: frozenset[str] = frozenset()
    """The modules that earlier steps of the plan made."""
    came_along: frozenset[int] = frozenset()
    """Units that move only because others need them. A variable among them may get another name."""

    def with_deletions(self) -> "Placement":
        """Has a `del` follow its names where they leave together with all their readers."""
        destination_of = dict(self.destination_of)
        for deletion in self.facts.bindings.deletions:
            path, *others = {destination_of.get(index) for index in deletion.users}
            if path and not others:
                destination_of[deletion.unit] = path
        return replace(self, destination_of=destination_of)


def package_folder(source: str) -> str:
    """Gives the folder that the source is, or would be, the `__init__.py` of."""
    return source.removesuffix("__init__.py").removesuffix(".py").rstrip("/")


def lies_inside(source: str, path: str) -> bool:
    """Whether importing `path` always runs the source first."""
    folder = package_folder(source)
    return path.startswith(f"{folder}/") if folder else source == "__init__.py"


def main_block(facts: ModuleFacts) -> Unit | None:
    """Finds the `__main__` block that can go to `__main__.py` when a script becomes a package.

    It must end the module, share no variable with the rest, and be the only code that can tell a script from an import.
    """
    if not facts.units or facts.path.rpartition("/")[2] in ("__init__.py", "__main__.py"):
        return None
    *rest, last = facts.units
    if not is_main_guard(last.node) or getattr(last.node, "orelse", None) or last.scan.namespace_calls:
        return None
    if any(last.index in (tie.first, tie.second) for tie in facts.links.ties):
        return None
    if Generated.SCRIPT_PATH in facts.traits.generated.values():  # That block counts the folders above the file.
        return None
    bindings = facts.bindings
    own = {name for name in last.scan.binds if name not in bindings.imported}
    read_elsewhere = {reference.name for unit in rest for reference in unit.scan.references}
    if read_elsewhere & {"__name__", *own} or any(len(bindings.binders.get(name, ())) > 1 for name in own):
        return None
    text = facts.source.data
    # `unittest.main()` and `doctest.testmod()` look at the module that runs as `__main__`.
    looks_at_main = any(each.name in ("unittest", "doctest", "__doc__") for each in last.scan.references)
    return None if looks_at_main or text.count(b"__main__") > 1 else last
