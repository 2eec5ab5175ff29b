"""Turns the objects that can be reached from some names into a table of plain nodes.

A node is `(kind, label, keys, values, definition)`. A value is text, for something simple, or the index of another
node. `definition` is the dotted name of a function or class of a changed module. Keys in angle brackets, and those
that start with `@` (a global that a function reads), are not attributes.
"""

from __future__ import annotations

import os
import sys

from . import looking
from .functions import globals_read, unresolved_names
from .looking import FUNCTION, MODULE, attributes_of, elements_of, is_a, items_of, name_of, namespace_of, plain_text
from .origins import CHANGED, PROJECT, STANDARD, THIRD_PARTY, Origins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    Node = tuple[str, str, list[str], list[str | int], str]

MISSING = "<missing>"
UNKNOWN = "<unknown>"
"""What only running a module's `__getattr__` could tell."""

MOST_NODES = 400_000
_DEEPEST_IN_LIBRARIES = 8
_OPAQUE = {
    "code",
    "frame",
    "traceback",
    "generator",
    "coroutine",
    "async_generator",
    "ModuleSpec",
    "Manager",
    "StackSummary",
}
# These follow from where a definition is written, or are compared in another way.
_ABOUT_THE_SOURCE = {
    *("__module__", "__qualname__", "__doc__", "__firstlineno__", "__static_attributes__", "__dict__", "__weakref__"),
    *("__annotations__", "__annotate__", "__annotate_func__", "__annotations_cache__", "__conditional_annotations__"),
    *("__orig_bases__", "__parameters__", "__slots__", "__slotnames__", "_abc_impl", "__warningregistry__"),
}
_ABOUT_THE_MODULE = {
    *("__name__", "__file__", "__cached__", "__path__", "__package__", "__spec__", "__loader__", "__builtins__"),
    *("__all__", "__getattr__", "__dir__", *_ABOUT_THE_SOURCE),
}
_MARKS_OF_FIELDS = ("__dataclass_fields__", "__attrs_attrs__", "_fields", "__required_keys__")


class Graph:
    def __init__(self, origins: Origins) -> None:
        self.nodes: list[Node] = []
        self.is_complete = True
        self._origins = origins
        self._indexes: dict[int, int] = {}
        self._queue: list[tuple[Any, int, int]] = []
        self._read = 0
        shared = {"os.environ": os.environ, "sys.modules": sys.modules, "sys.path": sys.path}
        self._compared_elsewhere = {id(value): f"<{name}>" for name, value in shared.items()}

    def add(self, kind: str, entries: Iterable[tuple[str, Any]], label: str = "", depth: int = 0) -> int:
        """Adds a node with these keys and objects, and returns its index."""
        index = len(self.nodes)
        self.nodes.append(("unread", "", [], [], ""))
        self.nodes[index] = self._node(kind, label, entries, depth)
        return index

    def add_module(self, name: str) -> int:
        """Adds a module's names. Of a module outside the change, only the public data."""
        namespace, origin = self._origins.namespaces[name], self._origins.of_module(name)
        entries = [
            item for item in list(namespace.items()) if type(item[0]) is str and item[0] not in _ABOUT_THE_MODULE
        ]
        if origin != CHANGED:
            entries = [item for item in entries if item[0][:1] != "_" and not is_a(item[1], (MODULE, FUNCTION))]
        if origin == THIRD_PARTY:
            entries = [item for item in entries if not is_a(item[1], type)]
        kind = "lazy module" if origin != CHANGED or _has_getattr(sys.modules.get(name)) else "module"
        return self.add(kind, entries, depth=int(origin == THIRD_PARTY))

    def read_all(self) -> None:
        """Reads the objects met so far, and those that they lead to, the nearest first."""
        while self._read < len(self._queue):
            value, index, depth = self._queue[self._read]
            self._read += 1
            if index > MOST_NODES:
                self.is_complete = False
            else:
                self.nodes[index] = self._read_object(value, depth) or self.nodes[index]

    def _node(self, kind: str, label: str, entries: Iterable[tuple[str, Any]], depth: int, name: str = "") -> Node:
        pairs = list(entries)
        return kind, label, [key for key, _ in pairs], [self._refer(value, depth) for _, value in pairs], name

    def _refer(self, value: Any, depth: int) -> str | int:
        if type(value) is Text:
            return value.text
        if id(value) in self._indexes:
            return self._indexes[id(value)]
        if is_a(value, looking.WEAK_REFERENCE):
            return self._refer(looking.WEAK_REFERENCE.__call__(value), depth)
        text = self._as_text(value)
        if text is not None:
            return text
        index = self._indexes[id(value)] = len(self.nodes)
        self.nodes.append(("unread", "", [], [], ""))
        self._queue.append((value, index, depth))
        return index

    def _as_text(self, value: Any) -> str | None:
        """Text that says all there is to compare about a value; `None` if it needs a node."""
        cls = type(value)
        if cls is str or cls is int or value is None or cls is bool or cls is float or cls is bytes:
            return "<a stack trace>" if _is_stack_frame(value) else plain_text(value)
        if cls is FUNCTION:
            is_library = self._origins.of_function(value) not in (CHANGED, PROJECT)
            if is_library and not value.__closure__ and "__wrapped__" not in value.__dict__:
                return f"<function {value.__name__}>"
        elif issubclass(cls, type):
            is_built_in = looking.module_name_of(value) == "builtins" or looking.is_compiled(value)
            if is_built_in or (self._origins.of_class(value) == STANDARD and self._origins.is_importable(value)):
                return f"<class {looking.module_name_of(value)}.{name_of(value)}>"
        elif issubclass(cls, MODULE):
            return f"<module {plain_text(looking.globals_of(value).get('__name__'))}>"
        elif cls is type(len):
            return f"<function {value.__name__}>"
        elif cls is list and value and _is_stack_frame(value[0]):
            return "<a stack trace>"
        elif cls is dict and "__builtins__" in value:
            return "<globals>"
        elif name_of(cls) in _OPAQUE and self._origins.of_class(cls) == STANDARD:
            return f"<{name_of(cls)}>"
        elif name_of(cls) in ("PosixPath", "WindowsPath", "PurePosixPath") and self._origins.of_class(cls) == STANDARD:
            return f"Path({str(value)!r})"
        return self._compared_elsewhere.get(id(value))

    def _read_object(self, value: Any, depth: int) -> Node | None:
        """Describes an object. `depth` counts the steps through libraries' objects since the project's last."""
        cls = type(value)
        if cls is FUNCTION:
            origin = self._origins.of_function(value)
        else:
            origin = self._origins.of_class(value if issubclass(cls, type) else cls)
        is_own = origin in (CHANGED, PROJECT)
        if not is_own and depth > _DEEPEST_IN_LIBRARIES:
            return None
        inner = 0 if is_own else depth + 1
        if cls is FUNCTION:
            return self._read_function(value, origin, inner)
        if issubclass(cls, type):
            return self._read_class(value, origin, inner)
        contents = _contents_of(value)
        if contents and (type(value) is Contents or looking.module_name_of(cls) == "builtins"):
            return self._node(contents[0], "" if cls is Contents else name_of(cls), contents[1], depth and inner)
        entries = [item for item in attributes_of(value).items() if item[0] not in _ABOUT_THE_SOURCE]
        if contents:
            entries.append(("<items>", Contents(contents)))
        elif text := plain_text(value) or looking.hidden_value(value):
            entries.append(("<value>", Text(text)))
        if origin != STANDARD:
            entries.append(("__class__", cls))
        return self._node("library object" if origin == THIRD_PARTY else "object", name_of(cls), entries, inner)

    def _read_function(self, function: Any, origin: str | None, depth: int) -> Node:
        code, namespace = function.__code__, function.__globals__
        entries = [item for item in list(function.__dict__.items()) if item[0] not in _ABOUT_THE_SOURCE]
        entries += [("__defaults__", function.__defaults__), ("__kwdefaults__", function.__kwdefaults__)]
        for index, name in enumerate(code.co_freevars):
            try:
                entries += [(f"<{name}>", function.__closure__[index].cell_contents)] if name != "__class__" else []
            except ValueError:
                continue
        if origin in (CHANGED, PROJECT):
            chains = (chain for chain in globals_read(code) if chain[0] not in _ABOUT_THE_MODULE)
            entries += dict(self._look_up(chain, namespace) for chain in chains).items()
        if origin != CHANGED:
            return self._node("function", function.__name__, entries, depth)
        try:
            unresolved = unresolved_names(function.__annotations__.values(), namespace)
        except NameError as error:  # From Python 3.14 on, asking for annotations evaluates them.
            unresolved = [getattr(error, "name", "")]
        entries.append(("<unresolved>", Text(" ".join(unresolved))))
        return self._node("function", function.__name__, entries, depth, f"{function.__module__}.{function.__name__}")

    def _look_up(self, chain: list[str], namespace: dict[str, Any]) -> tuple[str, Any]:
        """Follows a global, and its attributes for as long as they are those of modules. Returns a key and a value."""
        value = namespace.get(chain[0], _BUILTINS.get(chain[0], _MISSING))
        length = 1
        for name in chain[1:]:
            if not is_a(value, MODULE) or name.startswith("__"):
                break
            module, names = value, looking.globals_of(value)
            value = names.get(name, _UNKNOWN if _has_getattr(module) else _MISSING)
            length += 1
            if self._origins.of_namespace(names) == STANDARD and name in names and not is_a(value, MODULE):
                value = _UNKNOWN  # Its state follows from whatever else was imported.
        return "@" + ".".join(chain[:length]), value

    def _read_class(self, cls: type, origin: str | None, depth: int) -> Node:
        namespace, bases = namespace_of(cls), looking.mro_of(cls)[1:-1]
        entries = [
            item for item in list(namespace.items()) if type(item[0]) is str and item[0] not in _ABOUT_THE_SOURCE
        ]
        if origin not in (CHANGED, PROJECT) and self._origins.is_importable(cls):
            entries = [item for item in entries if is_a(item[1], (dict, list, set))]
        entries += [(f"<base {name_of(base)}>", base) for base in bases]
        if origin != CHANGED:
            return self._node("class", name_of(cls), entries, depth)
        module = looking.module_name_of(cls)
        annotations = [value for _, value in items_of(namespace.get("__annotations__")) or ()]
        home = self._origins.namespaces.get(module)
        unresolved = unresolved_names(annotations, namespace, home) if home else []
        entries.append(("<unresolved>", Text(" ".join(unresolved))))
        has_fields = any(mark in namespace for mark in _MARKS_OF_FIELDS)
        is_inspected = has_fields or any(self._origins.of_class(base) == THIRD_PARTY for base in bases)
        kind = "class with fields" if is_inspected else "class"
        return self._node(kind, name_of(cls), entries, depth, f"{module}.{name_of(cls)}")


class Text:
    """A value that goes into a node as it is."""

    def __init__(self, text: str) -> None:
        self.text = text


class Contents:
    """What an instance of a container's subclass holds, apart from its attributes."""

    def __init__(self, contents: tuple[str, list[tuple[str, Any]]]) -> None:
        self.contents = contents


_MISSING, _UNKNOWN = Text(MISSING), Text(UNKNOWN)
_BUILTINS = vars(sys.modules["builtins"])


def describe(value: Any, depth: int = 0) -> str:
    """A short text for a key, which is the same in every process."""
    cls = type(value)
    if is_a(value, looking.WEAK_REFERENCE):
        return describe(looking.WEAK_REFERENCE.__call__(value), depth)
    if cls is FUNCTION or is_a(value, type):
        return f"<{value.__name__ if cls is FUNCTION else name_of(value)}>"
    text = plain_text(value)
    if text is not None:
        return text
    if is_a(value, tuple) and depth < 3:
        return f"({', '.join(describe(element, depth + 1) for element in tuple.__iter__(value))})"
    return f"<a {name_of(cls)}>"


def _contents_of(value: Any) -> tuple[str, list[tuple[str, Any]]] | None:
    """The kind of node and the entries of a container; `None` for anything else."""
    if type(value) is Contents:
        return value.contents
    items = items_of(value)
    if items is not None:
        return "dict", [(describe(key), item) for key, item in items]
    elements = elements_of(value)
    if elements is None:
        return None
    return "set" if is_a(value, (set, frozenset)) else "list", [("", element) for element in elements]


def _is_stack_frame(value: object) -> bool:
    """Libraries note who called them, which changes with every move."""
    if type(value) is str:
        return value.startswith('  File "') and '", line ' in value
    return name_of(type(value)) in ("FrameSummary", "FrameInfo")


def _has_getattr(module: object) -> bool:
    if not is_a(module, MODULE):
        return True
    return "__getattr__" in looking.globals_of(module) or looking.inherited(type(module), "__getattr__") is not None
