"""Tells which nodes bind the variable that a name means, in any scope."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from splitter.model.scopes import Context, Scope, ScopeWalk, local_owner, mangled, position


class NameUse(NamedTuple):
    """A name that is read or deleted, with the chain of attributes that starts at it."""

    name: str
    attributes: tuple[str, ...]
    node: ast.AST
    """The `Name`, or the string of a quoted type that holds it."""


class Variables:
    """The variables of some top-level statements. An import binds by its `alias`, a parameter by its `arg`."""

    def __init__(self, statements: Iterable[ast.AST]) -> None:
        walk = ScopeWalk(statements, postponed_annotations=False, skip=set())
        self.uses: list[NameUse] = []
        self.bindings: dict[str, list[ast.AST]] = {}
        """The nodes that bind each name, whatever the scope."""
        self._contexts: dict[ast.AST, Context] = {}
        self._binders: dict[tuple[Scope | None, str], list[ast.AST]] = defaultdict(list)
        for scope, parameters in walk.parameters:
            for name, node in zip(scope.parameters or [each.name for each in parameters], parameters, strict=True):
                self._add(name, node, scope)
        for name, node, context, alias in walk.bindings:
            self._contexts[alias or node] = context
            self._add(name, alias or node, _scope_bound_in(name, context, node))
        for name, attributes, _, node, context in walk.uses:
            self.uses.append(NameUse(name, tuple(filter(None, attributes)), context.quoted_in or node))
            self._contexts[self.uses[-1].node] = context

    def binders(self, name: str, place: ast.AST) -> list[ast.AST]:
        """The nodes that may have bound `name` where a use or a binding stands."""
        context = self._contexts[place]
        name = mangled(name, context.class_name)
        own = self._binders.get((context.scope, name), [])
        if place in own:
            return own
        owner = local_owner(name, context, place)
        # A class body may or may not have bound the name by then.
        earlier = [node for node in own if position(node) < position(place)] if owner is None else []
        return [*earlier, *self._binders.get((owner, name), ())]

    def global_binders(self, name: str) -> list[ast.AST]:
        return self._binders.get((None, name), [])

    def scope_kind(self, place: ast.AST) -> str:
        """The kind of scope in which a use or a binding stands, such as `module`, `class` or `function`."""
        return self._contexts[place].scope.kind

    def uses_of_imports(self) -> Iterator[tuple[NameUse, list[ast.alias]]]:
        """Each use of a name that an import may have bound, with those imports."""
        imported = {name for name, nodes in self.bindings.items() if any(type(node) is ast.alias for node in nodes)}
        for use in (use for use in self.uses if use.name in imported):
            if aliases := [node for node in self.binders(use.name, use.node) if isinstance(node, ast.alias)]:
                yield use, aliases

    def _add(self, name: str, node: ast.AST, scope: Scope | None) -> None:
        self.bindings.setdefault(name, []).append(node)
        self._binders[scope, name].append(node)


def _scope_bound_in(name: str, context: Context, node: ast.AST) -> Scope | None:
    scope = context.scope
    if name in scope.declared_nonlocal:
        return local_owner(name, context, node)
    return scope if scope.parent and name not in scope.declared_global else None
