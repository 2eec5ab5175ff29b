"""Reads a module's top-level names, and finds all that a reference may pass through on its way."""

import ast
import posixpath
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from splitter.errors import SplitterError
from splitter.model.references import Import
from splitter.model.resolver import Found, Resolution, Resolver, Symbol
from splitter.model.statements import is_type_checking
from splitter.model.units import Kind, Unit, split_units
from splitter.project import Project


class ScannedModule:
    def __init__(self, project: Project, resolver: Resolver, path: str, units: Sequence[Unit] | None = None) -> None:
        self.path = path
        self.source = project.source(path)
        self.name = project.modules.name_of(path)
        self.package = project.modules.package_of(path)
        self.imports = resolver.namespace(path).imports
        self._units = units

    @cached_property
    def units(self) -> Sequence[Unit]:
        return self._units or split_units(self.source)

    @cached_property
    def binders(self) -> dict[str, list[Unit]]:
        found: dict[str, list[Unit]] = {}
        for unit in self.units:
            for name in unit.scan.binds:
                found.setdefault(name, []).append(unit)
        return found

    def is_plain(self, name: str) -> bool:
        """Whether only statements that could be taken out whole bind the name."""
        units = self.binders.get(name, ())
        return bool(units) and all(is_definition(unit) or is_import(unit) for unit in units)


class ScannedModules:
    """Reads each module when it is first asked for."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.resolver = Resolver.of(project)
        self._read: dict[str, ScannedModule | None] = {}

    def get(self, path: str, units: Sequence[Unit] | None = None) -> ScannedModule | None:
        """A module, or `None` if it doesn't parse. `units` spare cutting it again."""
        if path not in self._read:
            try:
                is_read = self.project.source(path).tree is not None
            except SplitterError:
                is_read = False
            self._read[path] = ScannedModule(self.project, self.resolver, path, units) if is_read else None
        return self._read[path]

    def follow(self, path: str, name: str, attributes: Sequence[str] = ()) -> "Reached":
        return reached(self.resolver.of_name(path, name, attributes))


class Reached(NamedTuple):
    symbols: set[Symbol]
    """Every top-level name on the way."""
    submodules: set[str]
    """The files of the modules that were reached as attributes of their packages."""
    modules: set[str]
    """The files of the modules that the reference ends at, if it does."""


def reached(candidates: Iterable[Resolution]) -> Reached:
    """All that a reference may lead through. To call a name unused, even the guesses must miss it."""
    total = Reached(set(), set(), set())
    for found in candidates:
        total.symbols.update(symbol for symbol in found.via if symbol.name)
        total.submodules.update(symbol.path for symbol in found.via if not symbol.name)
        total.modules.update([found.path] if found.kind is Found.MODULE else ())
    return total


def is_definition(unit: Unit) -> bool:
    if unit.kind is not Kind.ASSIGNMENT:
        return unit.kind in (Kind.FUNCTION, Kind.CLASS)
    targets = (target for node in unit.nodes for target in getattr(node, "targets", [getattr(node, "target", None)]))
    parts = (part for target in targets if target for part in ast.walk(target))
    changes = any(isinstance(node, ast.AugAssign) for node in unit.nodes)  # `+=` may change a shared list
    return not changes and not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)


def is_import(unit: Unit) -> bool:
    """Whether a unit is one import statement, or a `TYPE_CHECKING` block of them with a line each."""
    node = unit.node
    if len(unit.nodes) > 1 or not is_type_checking(node):
        return unit.kind is Kind.IMPORT and len(unit.nodes) == 1 and bool(unit.scan.binds)
    lines = [node.lineno, *(line for one in node.body for line in {one.lineno, one.end_lineno})]
    is_simple = not node.orelse and len(set(lines)) == len(lines)
    return is_simple and all(isinstance(one, Import) and one.names[0].name != "*" for one in node.body)


def stem_of(path: str) -> str:
    """The last part of a module's name."""
    folder, name = posixpath.split(path)
    return posixpath.basename(folder) if name == "__init__.py" else name.removesuffix(".py")
