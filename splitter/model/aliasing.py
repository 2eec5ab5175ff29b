"""Tells which other names a variable may stand for, as far as its assignments show."""

import ast
from collections.abc import Iterable, Iterator

from splitter.model.references import Body, Reference, Use
from splitter.model.statements import target_names
from splitter.model.walking import walk

_GIVE_AN_ITEM = {"get", "setdefault", "values", "items"}


def names_behind(value: ast.AST | None, takes_items: bool = False) -> Iterator[ast.Name]:
    """Yields the names whose object, or a part of it, an expression may give. `takes_items`: as a loop does."""
    match value:
        case ast.Name():
            yield value
        case ast.Attribute(inner) | ast.Starred(inner) | ast.NamedExpr(_, inner):
            yield from names_behind(inner, takes_items)
        case ast.Subscript(inner, key) if takes_items or not isinstance(key, ast.Slice):
            yield from names_behind(inner, takes_items=True)
        case ast.IfExp(_, one, other):
            yield from (name for each in (one, other) for name in names_behind(each, takes_items))
        case ast.BoolOp(_, options):
            yield from (name for each in options for name in names_behind(each, takes_items))
        case ast.Tuple(items) | ast.List(items) | ast.Dict(_, items) if takes_items:
            yield from (name for each in items for name in names_behind(each, takes_items))
        case ast.Call(ast.Attribute(inner, method), arguments) if method in _GIVE_AN_ITEM:
            yield from names_behind(inner, takes_items=True)
            yield from (name for default in arguments[1:] for name in names_behind(default, takes_items))


def assignments_in(node: ast.AST) -> Iterator[tuple[ast.expr, list[ast.Name]]]:
    """Yields each target that a node itself assigns, with the names behind the value."""
    match node:
        case ast.Assign(targets, value):
            for target in targets:
                yield target, list(names_behind(value, isinstance(target, ast.Tuple | ast.List)))
        case ast.AnnAssign(target, _, value) | ast.NamedExpr(target, value):
            yield target, list(names_behind(value))
        case ast.For(target, values) | ast.comprehension(target, values):
            yield target, list(names_behind(values, takes_items=True))


def aliased_by(nodes: Iterable[ast.AST], variables: Iterable[str]) -> set[ast.Name]:
    """Finds the names in some code that its variables may stand for, also by way of other variables."""
    assignments = [pair for root in nodes for node in walk(root) for pair in assignments_in(node) if pair[1]]
    pending, found = list(variables), set[ast.Name]()
    for variable in pending:
        for target, names in assignments:
            if variable in target_names(target):
                found.update(names)
                pending += {name.id for name in names}.difference(pending)
    return found


def changes_through_locals(body: Body) -> list[tuple[str, tuple[str, ...], Use]]:
    """Lists the globals that some code changes under a local name, in the form of `Body.distinct_uses`."""
    places = {nodes for nodes, _ in body.changed_locals}
    variables = ((nodes, {name for own, name in body.changed_locals if own == nodes}) for nodes in places)
    aliased = {name for nodes, names in variables for name in aliased_by(nodes, names)}
    found = (each for each in body.references if each.node in aliased)
    return [(each.name, (*_without_method(each), ""), Use.MUTATE) for each in found] if aliased else []


def _without_method(reference: Reference) -> tuple[str, ...]:
    return reference.attributes[:-1] if reference.use is Use.CALL else reference.attributes
