"""Compares two syntax trees, leaving room for the edits that a move may make."""

import ast
import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from splitter.proof import statements
from splitter.proof.statements import chain_of, last_name, string_of

_NOT_CODE = {"kind", "type_comment", "type_ignores", "str"}
_LEAVES = (ast.Name, ast.Attribute, ast.Constant)


@dataclass
class Alignment:
    """Two trees of one form."""

    leaves: list[tuple[Any, Any]] = field(default_factory=list)
    """Names, dotted names and strings that stand in the same place. Whether they mean the same is yet to be shown."""
    holes: list[tuple[Any, Any]] = field(default_factory=list)


def align(
    old: Sequence[Any], new: Sequence[Any], holes: Collection[ast.AST] = (), added: Collection[ast.stmt] = ()
) -> Alignment | None:
    """Pair the nodes of two trees, imports and `global` aside; `None` if they differ in form.

    Literals of the new tree that are in `holes` are paired without a look inside, and its `added` statements are
    passed over.
    """
    found = Alignment()
    stack: list[tuple[Any, Any]] = [(list(old), list(new))]
    while stack:
        one, other = stack.pop()
        if type(one) is ast.Name and type(other) is ast.Name:
            found.leaves.append((one, other))
        elif isinstance(one, list) and isinstance(other, list):
            one, other = _code(one), _code([node for node in other if node not in added] if added else other)
            if len(one) != len(other):
                return None
            stack += zip(one, other, strict=True)
        elif not isinstance(one, ast.AST):
            if type(one) is not type(other) or one != other:
                return None
        elif _is_leaf(one) and _is_leaf(other):
            found.leaves.append((one, other))
        elif type(one).__name__ != type(other).__name__:  # A skimmed definition has a subclass of the same name.
            return None
        elif other in holes:
            found.holes.append((one, other))
        else:
            stack += [(getattr(one, name, None), getattr(other, name, None)) for name in _fields(one)]
    return found


def identical(old: Sequence[Any], new: Sequence[Any]) -> bool:
    return [ast.dump(node) for node in old] == [ast.dump(node) for node in new]


def outline(nodes: Sequence[Any], words: bool = True) -> tuple[object, ...]:
    """Return a key that retargeting leaves alone. Without `words`, names and strings are blank too."""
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
            parts.append(type(node).__name__)
            stack += (getattr(node, name, None) for name in _fields(node))
    return tuple(parts)


def without_name_lists(statement: ast.stmt) -> ast.stmt:
    """Return a copy without the lists of strings that packaging keeps, and the arguments that pass one."""
    statement = copy.deepcopy(statement)
    for node in reversed(list(ast.walk(statement))):
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            node.elts = [entry for entry in node.elts if string_of(entry) is None]
        elif isinstance(node, ast.Dict) and all(map(_is_emptied, node.values)):
            node.keys, node.values = [], []
        elif isinstance(node, ast.Call):
            node.keywords = [keyword for keyword in node.keywords if not _is_emptied(keyword.value)]
        elif isinstance(node, ast.keyword):
            match node.value:
                case ast.List(elts=[ast.Starred(value=computed)]):
                    node.value = computed
    return statement


def _is_emptied(node: ast.expr) -> bool:
    is_container = isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict)
    return is_container and not any(isinstance(part, ast.expr) for part in ast.iter_child_nodes(node))


def _is_leaf(node: object) -> bool:
    return isinstance(node, _LEAVES) and (string_of(node) is not None or chain_of(node) is not None)


def _fields(node: ast.AST) -> list[str]:
    return _compared_fields(node._fields, isinstance(node, statements.DEFINITIONS))


@cache
def _compared_fields(fields: tuple[str, ...], is_definition: bool) -> list[str]:
    names = [name for name in fields if name not in _NOT_CODE]
    # A tree of newer syntax may carry type parameters that this interpreter's node classes don't declare.
    return [*names, "type_params"] if is_definition and "type_params" not in names else names


def _code(nodes: list[Any]) -> list[Any]:
    if not nodes or not isinstance(nodes[0], ast.stmt):
        return nodes
    return [node for node in nodes if not isinstance(node, ast.Global | ast.Pass) and not statements.only_imports(node)]
