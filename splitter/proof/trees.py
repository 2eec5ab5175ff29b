"""Comparing two syntax trees, leaving room for the edits that a move may make."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from splitter.proof import statements
from splitter.proof.statements import chain_of, last_name, string_of

_NOT_CODE = {"kind", "type_comment", "type_ignores", "str"}


@dataclass
class Alignment:
    """Two trees of one form."""

    leaves: list[tuple[Any, Any]] = field(default_factory=list)
    """Names, dotted names and strings that stand in the same place. Whether they mean the same is yet to be shown."""
    holes: list[tuple[Any, Any]] = field(default_factory=list)


def align(old: Sequence[Any], new: Sequence[Any], holes: Collection[ast.AST] = ()) -> Alignment | None:
    """Pair the nodes of two trees, imports and `global` aside; `None` if they differ in form.

    Literals of the new tree that are in `holes` are paired without a look inside.
    """
    found = Alignment()
    stack: list[tuple[Any, Any]] = [(list(old), list(new))]
    while stack:
        one, other = stack.pop()
        if isinstance(one, list) and isinstance(other, list):
            one, other = _code(one), _code(other)
            if len(one) != len(other):
                return None
            stack += zip(one, other, strict=True)
        elif not isinstance(one, ast.AST):
            if type(one) is not type(other) or one != other:
                return None
        elif _is_leaf(one) and _is_leaf(other):
            found.leaves.append((one, other))
        elif type(one) is not type(other):
            return None
        elif other in holes:
            found.holes.append((one, other))
        else:
            stack += ((getattr(one, name, None), getattr(other, name, None)) for name in _fields(one))
    return found


def identical(old: Sequence[Any], new: Sequence[Any]) -> bool:
    return [ast.dump(node) for node in old] == [ast.dump(node) for node in new]


def outline(nodes: Sequence[Any], words: bool = True) -> tuple[object, ...]:
    """A key that retargeting leaves alone. Without `words`, names and strings are blank, which survives pinning too."""
    parts: list[object] = []
    stack: list[Any] = [list(nodes)]
    while stack:
        node = stack.pop()
        if isinstance(node, list):
            stack += (code := _code(node))
            parts.append(len(code))
        elif not isinstance(node, ast.AST):
            parts.append(repr(node))
        elif _is_leaf(node):
            parts.append(words and (last_name(node) or (string_of(node) or "").rpartition(".")[2]))
        else:
            parts.append(type(node))
            stack += (getattr(node, name, None) for name in _fields(node))
    return tuple(parts)


def _is_leaf(node: object) -> bool:
    return isinstance(node, ast.expr) and (string_of(node) is not None or chain_of(node) is not None)


def _fields(node: ast.AST) -> list[str]:
    names = [name for name in node._fields if name not in _NOT_CODE]
    # A tree of newer syntax may carry type parameters that this interpreter's node classes don't declare.
    return [*names, "type_params"] if isinstance(node, statements.DEFINITIONS) and "type_params" not in names else names


def _code(nodes: list[Any]) -> list[Any]:
    if not nodes or not isinstance(nodes[0], ast.stmt):
        return nodes
    return [node for node in nodes if not isinstance(node, ast.Global | ast.Pass) and not statements.only_imports(node)]
