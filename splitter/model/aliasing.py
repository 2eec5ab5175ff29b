"""Tells which other names a variable may stand for, as far as its assignments show."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from splitter.model.references import Body, Function, Reference, Use
from splitter.model.statements import target_names
from splitter.model.walking import walk

_ASSIGNING = (ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.For, ast.comprehension, ast.Match)
_KEEP_THE_ITEMS = {"enumerate", "zip", "reversed", "sorted", "list", "tuple"}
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
        case ast.Call(ast.Name(function), arguments) if takes_items and function in _KEEP_THE_ITEMS:
            yield from (name for each in arguments for name in names_behind(each, takes_items))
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
        case ast.Match(subject, cases):
            captures = (each for case in cases for each in walk(case.pattern) if isinstance(each, ast.MatchAs))
            for name in filter(None, (each.name for each in captures)):
                yield ast.Name(name, ast.Store()), list(names_behind(subject, takes_items=True))


def aliased_by(nodes: Sequence[ast.AST], variables: Iterable[str], calls_too: bool = False) -> set[ast.Name]:
    """Finds the names that variables may stand for, also by way of others. Only `nodes` themselves are looked at.

    `calls_too`: and those of the functions whose results they are assigned.
    """
    assignments = [pair for node in nodes for pair in assignments_in(node) if pair[1]]
    for node in nodes if calls_too else ():
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            assignments += [(target, list(names_behind(node.value.func))) for target in node.targets]
    pending, found = list(variables), set[ast.Name]()
    for variable in pending:
        for target, names in assignments:
            if variable in target_names(target):
                found.update(names)
                pending += {name.id for name in names}.difference(pending)
    return found


class LocalChanges(NamedTuple):
    """What some code changes under the names of its own variables."""

    uses: list[tuple[str, tuple[str, ...], Use]]
    """The globals, in the form of `Body.distinct_uses`."""
    calls: list[Reference]
    """The calls whose results it changes."""
    reach_parameters: bool


def changes_through_locals(body: Body) -> LocalChanges:
    aliased, results, reach_parameters = set[ast.Name](), set[ast.Name](), False
    for nodes in {nodes for nodes, _ in body.changed_locals}:
        variables = {name for own, name in body.changed_locals if own == nodes}
        assigning = [node for root in nodes for node in walk(root) if isinstance(node, _ASSIGNING)]
        found = aliased_by(assigning, variables)
        aliased |= found
        results |= aliased_by(assigning, variables, calls_too=True) - found
        parameters = [each.arg for node in nodes if isinstance(node, Function) for each in node.args.args]
        reach_parameters |= any(name.id in parameters[body.is_method :] for name in found)
    references = body.references if aliased or results else []
    uses = [(each.name, (*_without_method(each), ""), Use.MUTATE) for each in references if each.node in aliased]
    return LocalChanges(uses, [each for each in references if each.node in results], reach_parameters)


def _without_method(reference: Reference) -> tuple[str, ...]:
    return reference.attributes[:-1] if reference.use is Use.CALL else reference.attributes
