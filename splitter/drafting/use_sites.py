"""Finds where a late import can stand so that it runs exactly when the name would have been read."""

import ast
from collections.abc import Iterable

from splitter.model.references import Function, Reference
from splitter.model.statements import blocks_of, last_name
from splitter.model.units import Unit
from splitter.project.source import Source
from splitter.rewrite.import_edits import margin_of


def statements_using(source: Source, unit: Unit, references: Iterable[Reference]) -> list[ast.stmt] | None:
    """Finds the statements to put an import before; `None` if one of them may run without reading the name."""
    parents = unit.parents
    found: list[ast.stmt] = []
    for reference in sorted(references, key=lambda reference: reference.line):
        node = reference.node
        certain = True
        while not isinstance(node, ast.stmt):
            certain &= not _may_skip(parents[node], node)
            node = parents[node]
        if _is_covered(node, found, parents):
            continue
        is_elif = source.text(node).startswith(b"elif")
        has_room = not is_elif and margin_of(source, node) is not None and _is_in_function(node, parents)
        if not certain or not has_room or _may_catch_name_error(node, parents):
            return None
        found.append(node)
    return found


def _may_skip(parent: ast.AST, child: ast.AST) -> bool:
    if isinstance(parent, ast.BoolOp):
        return child is not parent.values[0]
    if isinstance(parent, ast.IfExp | ast.Assert):
        return child is not parent.test
    if isinstance(parent, ast.Compare):
        return child in parent.comparators[1:]
    if isinstance(parent, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        return child is not parent.generators[0]
    if isinstance(parent, ast.comprehension):
        return child is not parent.iter
    return isinstance(parent, ast.Lambda | ast.ExceptHandler | ast.match_case)


def _may_catch_name_error(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether a `NameError` is expected here, so that the statement may well run before the name exists."""
    while node in parents:
        node = parents[node]
        for handler in getattr(node, "handlers", ()):
            caught = {last_name(each) for each in ast.walk(handler.type)} if handler.type else {"Exception"}
            if caught & {"NameError", "Exception", "BaseException"}:
                return True
    return False


def _is_covered(node: ast.AST, earlier: list[ast.stmt], parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether an import before one of the earlier statements has always run by now, in the same function."""
    while node in parents:
        block = next((block for block in blocks_of(parents[node]) if node in block), [])
        if any(statement in block for statement in earlier):
            return True
        node = parents[node]
        if isinstance(node, Function):
            break
    return False


def _is_in_function(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether the nearest scope is a function. In a class body, an import would add an attribute."""
    while not isinstance(node := parents[node], Function | ast.ClassDef):
        pass
    return isinstance(node, Function)
