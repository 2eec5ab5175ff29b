"""What a function needs from its module: the globals that its code reads, and the names in its annotations."""

from __future__ import annotations

import _ast
import builtins
import sys
from opcode import opmap

from .looking import CODE, attributes_of, elements_of, is_a, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import CodeType
    from typing import Any

_LOAD_GLOBAL, _LOAD_ATTR, _EXTENDED_ARG = opmap["LOAD_GLOBAL"], opmap["LOAD_ATTR"], opmap["EXTENDED_ARG"]
_LOAD_METHOD, _CACHE = opmap.get("LOAD_METHOD"), opmap.get("CACHE")
# Newer versions keep a flag in the lowest bit of these arguments.
_GLOBAL_SHIFT, _ATTRIBUTE_SHIFT = int(sys.hexversion >= 0x030B0000), int(sys.hexversion >= 0x030C0000)

_names_in_text: dict[str, set[str]] = {}


def globals_read(code: CodeType) -> Iterator[list[str]]:
    """Each global that the code loads, followed by the attributes that it takes from it: `["os", "path", "join"]`."""
    raw, names = code.co_code, code.co_names
    operations, arguments = raw[::2], raw[1::2]

    def argument_at(index: int) -> int:
        return arguments[index] | (argument_at(index - 1) << 8 if operations[index - 1] == _EXTENDED_ARG else 0)

    index = operations.find(_LOAD_GLOBAL)
    while index >= 0:
        chain = [names[argument_at(index) >> _GLOBAL_SHIFT]]
        for following in range(index + 1, len(operations)):
            operation = operations[following]
            if operation in (_LOAD_ATTR, _LOAD_METHOD):
                chain.append(names[argument_at(following) >> _ATTRIBUTE_SHIFT])
            elif operation not in (_CACHE, _EXTENDED_ARG):
                break
        yield chain
        index = operations.find(_LOAD_GLOBAL, index + 1)
    for constant in code.co_consts:
        if type(constant) is CODE:
            yield from globals_read(constant)


def unresolved_names(annotations: Iterable[object], *namespaces: Any) -> list[str]:
    """The names in annotations that `typing.get_type_hints` would not find. Nothing is evaluated."""
    names = {name for annotation in annotations for name in _names_in(annotation)}
    return sorted(name for name in names if not any(name in known for known in (*namespaces, vars(builtins))))


def _names_in(annotation: object, depth: int = 0) -> set[str]:
    if type(annotation) is str:
        if annotation not in _names_in_text:
            _names_in_text[annotation] = set(_names_in_source(annotation))
        return _names_in_text[annotation]
    if is_a(annotation, type) or depth > 10 or name_of(type(annotation)) == "_LiteralGenericAlias":
        return set()
    stored = attributes_of(annotation)
    parts = [*(elements_of(stored.get("__args__")) or ()), *filter(None, [stored.get("__forward_arg__")])]
    return {name for part in parts for name in _names_in(part, depth + 1)}


def _names_in_source(text: str) -> Iterator[str]:
    try:
        pending: list[Any] = [compile(text, "<annotation>", "eval", _ast.PyCF_ONLY_AST)]
    except (SyntaxError, ValueError):
        return
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, _ast.Name):
            yield node.id
        elif isinstance(node, _ast.Constant):
            yield from _names_in_source(node.value) if isinstance(node.value, str) else ()
        elif isinstance(node, _ast.Subscript) and _last_name(node.value) == "Literal":
            pending.append(node.value)
        elif isinstance(node, _ast.AST):
            pending += [getattr(node, field, None) for field in node._fields]


def _last_name(node: object) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")
