"""Finds the changed modules' functions and classes in other modules' data, where no name of theirs need lead."""

from __future__ import annotations

from . import looking
from .looking import FUNCTION, MODULE, attributes_of, elements_of, is_a, items_of, name_of, namespace_of
from .origins import CHANGED, PROJECT, STANDARD, Origins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DEEPEST = 5
_LARGEST_CONTAINER = 5000
_SIMPLE = {id(kind) for kind in (str, int, float, bool, bytes, type(None), type(len), property)}


def registered_definitions(origins: Origins) -> dict[str, str]:
    """Maps each registration, as `attribute[key]: definition`, to the place where it was found."""
    level: list[tuple[Any, str, str, str]] = []
    found = {}
    for module, namespace in sorted(origins.namespaces.items()):
        origin = origins.of_namespace(namespace)
        for name, value in list(namespace.items()) if origin != CHANGED else ():
            if id(type(value)) in _SIMPLE or type(name) is not str or _is_incidental(name):
                continue
            if definition := origins.changed_definition(value):
                if origin != PROJECT:  # There it is a mere import; here, a patch.
                    found[f"{name}: {definition}"] = f"{module}.{name}"
            elif origin != STANDARD:
                level.append((value, f"{module}.{name}", name, ""))
    seen = set()
    for _ in range(_DEEPEST + 1):
        current, level = level, []
        for value, place, attribute, key in current:
            if definition := origins.changed_definition(value):
                found.setdefault(f"{attribute}{key}: {definition}", place)
            elif id(value) not in seen:
                seen.add(id(value))
                level += _held_by(value, place, attribute, key, origins)
    return found


def _held_by(value: Any, place: str, attribute: str, key: str, origins: Origins) -> list[tuple[Any, str, str, str]]:
    if type(value) is FUNCTION or is_a(value, MODULE) or origins.of_namespace(value):
        return []
    if is_a(value, looking.WEAK_REFERENCE):
        return [(looking.WEAK_REFERENCE.__call__(value), place, attribute, key)]
    if is_a(value, type):
        stored = [item for item in list(namespace_of(value).items()) if is_a(item[1], (dict, list, set))]
    elif name_of(type(value)).endswith("Alias"):  # `list[Order]` registers nothing.
        return []
    else:
        stored = list(attributes_of(value).items())
    held = [(item, f"{place}.{name}", name, "") for name, item in stored if not _is_incidental(name)]
    for inner_key, item in (items_of(value) or ())[:_LARGEST_CONTAINER]:
        if type(inner_key) is str:
            held += [(item, place, attribute, f"[{inner_key!r}]")] if id(type(item)) not in _SIMPLE else []
        else:
            held += [(inner_key, place, attribute, key), (item, place, attribute, key)]
    held += [(item, place, attribute, key) for item in (elements_of(value) or ())[:_LARGEST_CONTAINER]]
    return [entry for entry in held if id(type(entry[0])) not in _SIMPLE]


def _is_incidental(name: str) -> bool:
    return name.startswith("__") or "cache" in name.lower()
