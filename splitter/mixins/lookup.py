"""Follows a name to its definition in the project, by reading only."""

import ast
import builtins
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.mixins.nodes import (
    dotted_name,
    scope_bindings,
)
from splitter.model.references import Function
from splitter.project import Project
from splitter.project.modules import absolute_name
from splitter.project.source import Source

# Known by name, even where the project holds their source.
_WELL_KNOWN = {"abc", "collections", "contextlib", "dataclasses", "enum", "functools", "typing", "unittest"}
_LONGEST_CHAIN = 20


class Definition(NamedTuple):
    source: Source
    node: ast.ClassDef | Function


Target = Definition | str | None
"""A definition in the project, the dotted name of something outside it, or `None` for what can't be told."""


class Lookup:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._tables: dict[str, dict[str, list[ast.AST]]] = {}

    def parsed(self, path: str) -> Source | None:
        try:
            source = self.project.source(path)
            return source if source.tree else None
        except Refusal:
            return None

    def globals_of(self, source: Source) -> dict[str, list[ast.AST]]:
        """Each name of a module, with the statements that bind it."""
        if source.path not in self._tables:
            table = self._tables[source.path] = {}
            for name, statement in scope_bindings(source.tree.body):
                table.setdefault(name, []).append(statement)
        return self._tables[source.path]

    def resolve(self, source: Source, node: ast.AST) -> Target:
        name = dotted_name(node.value if isinstance(node, ast.Subscript) else node)
        return self._in_module(source, name, 0) if name else None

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

    def _in_module(self, source: Source, name: str, depth: int) -> Target:
        if depth > _LONGEST_CHAIN:
            return None
        first, dot, rest = name.partition(".")
        table = self.globals_of(source)
        for statement in table.get(first, ()):
            if found := self._through(source, statement, first, dot + rest, depth + 1):
                return found
        if first in table:
            return None
        for star in table.get("*", ()):
            assert isinstance(star, ast.ImportFrom)
            found = self._imported(source, f"{self._module_of(source, star)}.{name}", depth + 4)
            if isinstance(found, Definition) or (found and not hasattr(builtins, first)):
                return found
        return f"builtins.{name}" if hasattr(builtins, first) else None

    def _through(self, source: Source, statement: ast.AST, first: str, rest: str, depth: int) -> Target:
        """What `first + rest` means, where the statement binds `first`."""
        if isinstance(statement, Function | ast.ClassDef):
            for part in rest.split(".")[1:]:
                members = dict(scope_bindings(statement.body)) if isinstance(statement, ast.ClassDef) else {}
                if not isinstance(member := members.get(part), Function | ast.ClassDef):
                    return None
                statement = member
            return Definition(source, statement)
        if isinstance(statement, ast.Assign) and (other := dotted_name(statement.value)):
            return self._in_module(source, other + rest, depth)
        if isinstance(statement, ast.Import):
            module = next((alias.name for alias in statement.names if alias.asname == first), first)
            return self._imported(source, module + rest, depth)
        if isinstance(statement, ast.ImportFrom):
            name = next(alias.name for alias in statement.names if (alias.asname or alias.name) == first)
            return self._imported(source, f"{self._module_of(source, statement)}.{name}{rest}", depth)
        return None

    def _module_of(self, source: Source, node: ast.ImportFrom) -> str:
        return absolute_name(self.project.modules.package_of(source.path), node.level, node.module) or ""

    def _imported(self, importer: Source, name: str, depth: int) -> Target:
        name = name.replace("typing_extensions.", "typing.")
        parts = name.split(".")
        if parts[0] in _WELL_KNOWN:
            return name
        for length in range(len(parts) - 1, 0, -1):
            if path := self.project.modules.find(".".join(parts[:length]), importer.path):
                source = self.parsed(path)
                return self._in_module(source, ".".join(parts[length:]), depth) if source else None
        return name
