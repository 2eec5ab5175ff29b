"""Finds the class or function that an expression names, through imports and plain aliases."""

import ast
import builtins
from collections.abc import Sequence
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.mixins.nodes import (
    scope_bindings,
)
from splitter.model.references import Function
from splitter.model.resolver import Found, Resolution, Resolver
from splitter.model.statements import decorator_names, dotted_parts
from splitter.project import Project
from splitter.project.source import Source

# Known by name, even where the project holds their source.
_WELL_KNOWN = {"abc", "collections", "contextlib", "dataclasses", "enum", "functools", "typing", "unittest"}
_WELL_KNOWN |= {"typing_extensions"}
_LONGEST_CHAIN = 20


class Definition(NamedTuple):
    source: Source
    node: ast.ClassDef | Function


Target = Definition | str | None
"""A definition in the project, the dotted name of something outside it, or `None` for what can't be told."""


class Lookup:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._resolver = Resolver.of(project, frozenset(_WELL_KNOWN))
        self._tables: dict[str, dict[str, list[ast.AST]]] = {}

    def parsed(self, path: str) -> Source | None:
        try:
            source = self.project.source(path)
            return source if source.skim() else None
        except Refusal:
            return None

    def globals_of(self, source: Source) -> dict[str, list[ast.AST]]:
        """Each name of a module, with the statements that bind it."""
        if source.path not in self._tables:
            table = self._tables[source.path] = {}
            for name, statement in scope_bindings(source.skim().body):
                table.setdefault(name, []).append(statement)
        return self._tables[source.path]

    def resolve(self, source: Source, node: ast.AST) -> Target:
        parts = dotted_parts(node.value if isinstance(node, ast.Subscript) else node)
        return self._meaning(source.path, parts) if parts else None

    def bases(self, owner: Definition) -> list[Target]:
        assert isinstance(owner.node, ast.ClassDef)
        return [self.resolve(owner.source, base) for base in owner.node.bases]

    def ancestors(self, owner: Definition) -> list[Target]:
        found: list[Target] = [owner]
        for target in found:
            if isinstance(target, Definition) and isinstance(target.node, ast.ClassDef):
                found += [base for base in dict.fromkeys(self.bases(target)) if base not in found]
        return found[1:]

    def constructor(self, owner: Definition) -> Definition | None:
        """A class's `__init__`, its own or inherited, if the project holds it."""
        for target in (owner, *self.ancestors(owner)):
            if isinstance(target, Definition):
                found = dict(scope_bindings(target.node.body)).get("__init__")
                if isinstance(found, Function):
                    return Definition(target.source, found)
        return None

    def _meaning(self, path: str, parts: Sequence[str], depth: int = 0) -> Target:
        """What the first binding that can be told gives, or else a `*` import from outside."""
        candidates = list(self._resolver.of_name(path, parts[0], parts[1:])) if depth < _LONGEST_CHAIN else []
        candidates.reverse()
        ordered = sorted(candidates, key=lambda found: found.is_guess)
        is_bound = any(found.kind is not Found.UNBOUND and not found.is_guess for found in candidates)
        targets = (self._target(found, depth) for found in ordered if not (is_bound and found.is_guess))
        return next(filter(None, targets), None)

    def _target(self, found: Resolution, depth: int) -> Target:
        if found.kind is Found.EXTERNAL:
            return found.name.replace("typing_extensions.", "typing.")
        if found.kind is not Found.DEFINITION:
            is_builtin = len(found.via) == 1 and hasattr(builtins, found.name)
            return ".".join(("builtins", found.name, *found.attributes)) if is_builtin else None
        nodes = self._resolver.namespace(found.path).definitions[found.name]
        node = next((each for each in nodes if "overload" not in decorator_names(each)), nodes[0])
        if isinstance(node, ast.Assign) and (other := dotted_parts(node.value)):
            return self._meaning(found.path, (*other, *found.attributes), depth + 1)
        for attribute in found.attributes:
            members = dict(scope_bindings(node.body)) if isinstance(node, ast.ClassDef) else {}
            if attribute not in members:
                return None
            node = members[attribute]
        return Definition(self.project.source(found.path), node) if isinstance(node, Function | ast.ClassDef) else None
