"""Finds the patches that a move repeated, once for each new module that holds a copy of the patched name."""

import ast
from collections.abc import Iterator

from splitter.proof.modules import Item
from splitter.proof.statements import chain_of, string_of

Repeats = dict[ast.stmt, tuple[ast.expr, ast.expr]]
"""Each added statement, with the target of the patch that it repeats and its own."""


def repeated_patches(old: Item, new: Item) -> Repeats:
    """Find each new `x.setattr(...)` that follows another and differs from it only in the module that it patches."""
    if new.text.count(b".setattr(") <= old.text.count(b".setattr("):
        return {}
    known = {ast.dump(node) for node in ast.walk(old.node) if _patch_call(node)}
    repeats: Repeats = {}
    for block in _blocks(new.node):
        original = None
        for statement in block:
            call = _patch_call(statement)
            if call and original and ast.dump(statement) not in known and _effect(call) == _effect(original):
                repeats[statement] = original.args[0], call.args[0]
            else:
                original = call
    return repeats


def _blocks(root: ast.AST) -> Iterator[list[ast.stmt]]:
    fields = (value for node in ast.walk(root) for _, value in ast.iter_fields(node))
    return (value for value in fields if isinstance(value, list) and value and isinstance(value[0], ast.stmt))


def _patch_call(statement: ast.AST) -> ast.Call | None:
    """Return the call in `x.setattr(target, ...)`, if its other arguments can safely be evaluated twice."""
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="setattr"), args=[_, *rest]) as call):
            values = [*rest, *(keyword.value for keyword in call.keywords)]
            if all(chain_of(value) or isinstance(value, ast.Constant | ast.Lambda) for value in values):
                return call
    return None


def _effect(call: ast.Call) -> list[str]:
    """Describe all that a patch says but its module: the patcher, the name and the value."""
    target, *rest = call.args
    if (dotted := string_of(target)) is not None:
        rest = [ast.Constant(dotted.rpartition(".")[2]), *rest]
    return [ast.dump(node) for node in (call.func, *rest, *call.keywords)]
