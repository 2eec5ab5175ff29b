"""Reads objects without running their code: no property, `__getattr__`, `__repr__` or `__eq__` written in Python."""

from __future__ import annotations

import gc
import sys
from _weakref import ReferenceType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _example() -> None:
    """Gives the types of functions and their parts, without importing `types`."""


MODULE = type(sys)
FUNCTION = type(_example)
CODE = type(_example.__code__)
WEAK_REFERENCE = ReferenceType
MAPPING_PROXY = type(type.__dict__)
_SLOT = type(FUNCTION.__dict__["__globals__"])
_C_PROPERTY = type(FUNCTION.__dict__["__code__"])
_C_METHOD: Any = type(object.__init__)
_LONGEST_TEXT = 300
_LARGEST_BUFFER = 1 << 20
_PRINTS_ONLY_ITS_VALUE = {"count", "range", "datetime", "time", "timezone", "Decimal", "ZoneInfo", "Context"}

namespace_of = type.__dict__["__dict__"].__get__
mro_of = type.__dict__["__mro__"].__get__
name_of = type.__dict__["__name__"].__get__
_HEAP_TYPE = 1 << 9
qualified_name_of = type.__dict__["__qualname__"].__get__
globals_of = vars(MODULE)["__dict__"].__get__

_layouts: dict[int, tuple[Any, list[tuple[str, Any]]]] = {}


def is_a(value: object, kind: Any) -> bool:
    """Like `isinstance`, which would ask a proxy for its `__class__`."""
    return issubclass(type(value), kind)


def module_name_of(cls: type) -> str:
    try:
        name = type.__dict__["__module__"].__get__(cls)
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def inherited(cls: type, name: str) -> Any:
    """What a class or its bases hold under a name; `None` if nothing."""
    for base in mro_of(cls):
        if name in namespace_of(base):
            return namespace_of(base)[name]
    return None


def attributes_of(value: object) -> dict[str, Any]:
    """What an object stores in its `__dict__` and its slots."""
    cls = type(value)
    if id(cls) not in _layouts:
        _layouts[id(cls)] = _layout_of(cls)
    dictionary, slots = _layouts[id(cls)]
    found = {}
    for name, slot in slots:
        try:
            found[name] = slot.__get__(value)
        except Exception:
            continue
    try:
        stored = list(dict.items(dictionary.__get__(value))) if dictionary else []
    except Exception:
        stored = []
    found.update((name, item) for name, item in stored if type(name) is str)
    return found


def _layout_of(cls: type) -> tuple[Any, list[tuple[str, Any]]]:
    members = [item for base in mro_of(cls) for item in list(namespace_of(base).items())]
    built_in = [(name, member) for name, member in members if type(member) is _SLOT or type(member) is _C_PROPERTY]
    dictionary = next((member for name, member in built_in if name == "__dict__"), None)
    return dictionary, [(name, member) for name, member in built_in if type(member) is _SLOT and name != "__dict__"]


def items_of(value: Any) -> list[tuple[Any, Any]] | None:
    """The items of a built-in mapping; `None` for anything else."""
    if type(value) is MAPPING_PROXY:
        value = gc.get_referents(value)[0]
    return list(dict.items(value)) if is_a(value, dict) else None


def elements_of(value: Any) -> list[Any] | None:
    """The elements of a built-in sequence or set; `None` for anything else."""
    cls = type(value)
    for kind in (list, tuple, set, frozenset):
        if issubclass(cls, kind):
            return list(kind.__iter__(value))
    deque = getattr(sys.modules.get("_collections"), "deque", None)
    return list(deque.__iter__(value)) if deque and issubclass(cls, deque) else None


def plain_text(value: Any) -> str | None:
    """A number, string or the like as text, whatever its class overrides; `None` for anything else."""
    cls = type(value)
    if value is None or cls is bool or value is ...:
        return repr(value)
    if issubclass(cls, str):
        return _shortened(str.__repr__(value))
    if issubclass(cls, int):
        return int.__repr__(value) if int.bit_length(value) < 1000 else _shortened(int.__format__(value, "#x"))
    for kind in (float, bytes, complex):
        if issubclass(cls, kind):
            return _shortened(kind.__repr__(value))
    return None


def is_compiled(cls: type) -> bool:
    """Whether a class is fixed in compiled code, and so the same in every process."""
    return not type.__dict__["__flags__"].__get__(cls) & _HEAP_TYPE


def hidden_value(value: Any) -> str | None:
    """What an object written in C holds outside its attributes, such as a date or an array, if it is safe to ask."""
    cls = type(value)
    if type(inherited(cls, "__buffer__") or object.__init__) is _C_METHOD:
        try:
            with memoryview(value) as view:
                size = view.nbytes
                return f"<{size} bytes, hash {hash(view.tobytes()) if size < _LARGEST_BUFFER else 'not taken'}>"
        except Exception:
            pass
    show = inherited(cls, "__repr__")
    if type(show) is not _C_METHOD or show.__objclass__ is object or name_of(cls).endswith("ProxyType"):
        return None
    # An object that holds others would ask them for their `repr`.
    if name_of(show.__objclass__) not in _PRINTS_ONLY_ITS_VALUE and any(h is not cls for h in gc.get_referents(value)):
        return None
    try:
        return _shortened(show(value).partition(" at 0x")[0])
    except Exception:
        return None


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}... (hash {hash(text)})"
