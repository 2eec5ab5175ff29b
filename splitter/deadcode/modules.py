"""A module's top-level names, and what a dotted reference passes through on its way."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from splitter.deadcode.grades import Symbol
from splitter.errors import SplitterError
from splitter.model.references import Import
from splitter.model.statements import bound_name, is_type_checking, nested_statements
from splitter.model.units import Kind, Unit, split_units
from splitter.project import Project
from splitter.project.modules import absolute_name

_DEFINITIONS = (Kind.FUNCTION, Kind.CLASS, Kind.ASSIGNMENT)


class Imported(NamedTuple):
    statement: Import
    alias: ast.alias
    module: str
    """The module that the statement loads for this name."""
    attribute: str | None

    @property
    def bound_module(self) -> str:
        return self.module if self.attribute or self.alias.asname else bound_name(self.alias)


class Module:
    def __init__(self, project: Project, path: str, units: Sequence[Unit] | None = None) -> None:
        self.path = path
        self.source = project.source(path)
        self.name = project.modules.name_of(path)
        self._package = project.modules.package_of(path)
        self._units = units
        self.imports: dict[str, list[Imported]] = defaultdict(list)
        for statement in nested_statements(self.source.tree.body):
            for imported in self.imported_by(statement) if isinstance(statement, Import) else ():
                self.imports[bound_name(imported.alias)].append(imported)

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

    def imported_by(self, statement: Import) -> list[Imported]:
        if isinstance(statement, ast.Import):
            return [Imported(statement, alias, alias.name, None) for alias in statement.names]
        module = absolute_name(self._package, statement.level, statement.module) or statement.module or ""
        return [Imported(statement, alias, module, alias.name) for alias in statement.names]

    def is_plain(self, name: str) -> bool:
        """Only statements that could be taken out whole bind the name."""
        units = self.binders.get(name, ())
        return bool(units) and all(is_definition(unit) or is_import(unit) for unit in units)


def is_definition(unit: Unit) -> bool:
    if unit.kind is not Kind.ASSIGNMENT:
        return unit.kind in _DEFINITIONS
    targets = (target for node in unit.nodes for target in getattr(node, "targets", [getattr(node, "target", None)]))
    parts = (part for target in targets if target for part in ast.walk(target))
    changes = any(isinstance(node, ast.AugAssign) for node in unit.nodes)  # `+=` may change a shared list
    return not changes and not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)


def is_import(unit: Unit) -> bool:
    """One import statement, or a `TYPE_CHECKING` block of them with a line each."""
    node = unit.node
    if len(unit.nodes) > 1 or not is_type_checking(node):
        return unit.kind is Kind.IMPORT and len(unit.nodes) == 1 and bool(unit.scan.binds)
    lines = [node.lineno, *(line for one in node.body for line in {one.lineno, one.end_lineno})]
    is_simple = not node.orelse and len(set(lines)) == len(lines)
    return is_simple and all(isinstance(one, Import) and one.names[0].name != "*" for one in node.body)


class Destination(NamedTuple):
    symbols: list[Symbol]
    """Every top-level name on the way."""
    modules: list[str]
    """The files of the modules that the reference ends at, if it does."""


class Modules:
    """Reads each module when it is first asked for."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._read: dict[str, Module | None] = {}
        self._following: set[Symbol] = set()
        self.reached_as_attributes: dict[str, set[str]] = defaultdict(set)
        """For a module, the files that reach it as `package.module`."""

    def add(self, module: Module) -> None:
        self._read[module.path] = module

    def get(self, path: str | None) -> Module | None:
        """`None` for a file that doesn't parse."""
        if path and path not in self._read:
            try:
                self._read[path] = Module(self.project, path)
            except SplitterError:
                self._read[path] = None
        return self._read[path] if path else None

    def find(self, name: str, importer: str) -> str | None:
        return self.project.modules.find(name, importer) if name else None

    def loaded_by(self, imported: Imported, importer: str) -> str | None:
        return self.find(f"{imported.module}.{imported.attribute}", importer) or self.find(imported.module, importer)

    def follow_import(self, imported: Imported, importer: str, attributes: Sequence[str] = ()) -> Destination:
        first = [imported.attribute] if imported.attribute else []
        return self.follow_dotted(imported.bound_module, [*first, *attributes], importer)

    def follow_dotted(self, module: str, attributes: Sequence[str], importer: str) -> Destination:
        found = Destination([], [])
        path = self.find(module, importer)
        for index, name in enumerate(attributes):
            below = self.find(f"{module}.{name}", importer)
            # A package may bind a submodule's name to something else, so both readings count.
            if path and (not below or name.encode() in (self.project.read(path) or b"")):
                more = self.follow_name(path, name, attributes[index + 1 :])
                found.symbols.extend(more.symbols)
                found.modules.extend(more.modules)
            if below:
                self.reached_as_attributes[below].add(importer)
            elif path:
                return found
            module, path = f"{module}.{name}", below
        return Destination(found.symbols, [*found.modules, *filter(None, [path])])

    def follow_name(self, path: str, name: str, attributes: Sequence[str]) -> Destination:
        """What `name.attributes` passes through, where `name` is a global of the file."""
        found = Destination([Symbol(path, name)], [])
        for more in self._steps(path, name, attributes):
            found.symbols.extend(more.symbols)
            found.modules.extend(more.modules)
        return found

    def _steps(self, path: str, name: str, attributes: Sequence[str]) -> Iterator[Destination]:
        module = self.get(path)
        key = Symbol(path, name)
        if not module or key in self._following:
            return
        self._following.add(key)
        for imported in module.imports.get(name, ()):
            yield self.follow_import(imported, path, attributes)
        for star in module.imports.get("*", ()):
            yield self.follow_dotted(star.module, [name, *attributes], path)
        self._following.remove(key)


def stem_of(path: str) -> str:
    """The last part of a module's name."""
    folder, name = posixpath.split(path)
    return posixpath.basename(folder) if name == "__init__.py" else name.removesuffix(".py")
