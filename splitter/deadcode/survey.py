"""Grades every top-level name of some files by what in the project reaches it."""

import ast
import re
from collections.abc import Sequence

from splitter.deadcode.conventions import (
    holds_tests,
    is_exported,
    is_found_by_name,
    is_public,
    is_read_by_tools,
    looks_itself_up,
)
from splitter.deadcode.definitions import DefinitionEffects
from splitter.deadcode.grades import Grade, Reachability
from splitter.deadcode.loading import LoadingEffects
from splitter.deadcode.mentions import Mentions, words_in
from splitter.deadcode.modules import ScannedModule, ScannedModules, is_definition, reached, stem_of
from splitter.deadcode.references import References
from splitter.model.exports import declared_all, star_exports
from splitter.model.imported_names import ImportedName, imported_names
from splitter.model.references import When
from splitter.model.resolver import Symbol
from splitter.model.units import Unit
from splitter.templates.boilerplate import REEXPORTED


class Survey:
    """Grades the names in `paths`. Code outside them stays whatever happens, so all that it uses counts as used."""

    def __init__(self, modules: ScannedModules, paths: Sequence[str]) -> None:
        self.modules = modules
        self.reach = Reachability()
        self.surveyed = [module for path in paths if (module := modules.get(path))]
        self.symbols = [Symbol(one.path, name) for one in self.surveyed for name in one.binders if one.is_plain(name)]
        self._paths = {module.path for module in self.surveyed}
        self._starred: set[str] = set()
        self.used_locally: set[Symbol] = set()
        self.kept_imports: list[tuple[str, ImportedName, str]] = []
        """The imports that stay only for what they load, each with its file and the reason."""

        outsiders, lists_subclasses = self._scan_project()
        self._definitions = DefinitionEffects(modules.project, lists_subclasses)
        self._loading = LoadingEffects(modules, self._definitions)
        self._importers = self._loading.importers
        self._references = References(modules, self._loading.attribute_readers)
        for module in (*self.surveyed, *outsiders):
            self._link(module)
            if module.path.endswith("__init__.py"):
                self._keep_exports(module)
        for module in self.surveyed:
            self._weigh_module(module)
        for module in self.surveyed:
            self._weigh_definitions(module)
        Mentions(modules, self.reach, [one for one in self.symbols if self.reach.grade(one) < Grade.USED]).search()
        while self._keep_imports_that_act():
            pass

    def _scan_project(self) -> tuple[list[ScannedModule], bool]:
        """The other modules that could import the surveyed ones, and whether any code lists subclasses."""
        project = self.modules.project
        stems = {stem_of(path).encode() for path in self._paths}
        packages = tuple(path.removesuffix("__init__.py") for path in self._paths if path.endswith("__init__.py"))
        outsiders, lists_subclasses = [], False
        for path in project.python_paths:
            data = project.read(path) or b""
            lists_subclasses = lists_subclasses or b"__subclasses__" in data
            may_import = path not in self._paths and (path.startswith(packages) or words_in(data, stems))
            if may_import and (module := self.modules.get(path)):
                outsiders.append(module)
        return outsiders, lists_subclasses

    def _link(self, module: ScannedModule) -> None:
        is_surveyed = module.path in self._paths
        for unit in module.units:
            owner = unit if unit.literal is None else module.units[unit.literal]
            names = [Symbol(module.path, name) for name in owner.scan.binds]
            used = set() if owner.label == REEXPORTED else self._references.of(module, unit)
            self.used_locally.update(symbol for symbol in used if symbol.path == module.path)
            if is_surveyed and names and all(module.is_plain(symbol.name) for symbol in names):
                # Names that one assignment binds can only go together.
                for user in names:
                    for symbol in (*used, *(names if is_definition(owner) else ())):
                        self.reach.link(user, symbol)
            else:
                for symbol in (*used, *names):
                    self.reach.keep(symbol)
            for statement in (statement for body in unit.scan.bodies.values() for statement in body.imports):
                for imported in imported_names(statement, module.package):
                    self._link_import(module, imported)

    def _link_import(self, module: ScannedModule, imported: ImportedName) -> None:
        resolver = self.modules.resolver
        if loaded := resolver.loaded_by(imported, module.path):
            self._importers[loaded].add(module.path)
            if imported.name == "*":
                self._starred.add(loaded)
        if imported.name != "*" and imported in module.imports.get(imported.name, ()):
            for symbol in reached(resolver.of_import(imported, module.path)).symbols:
                self.reach.link(Symbol(module.path, imported.name), symbol)

    def _keep_exports(self, package: ScannedModule) -> None:
        """Keep what a package exports, by name or with `*`."""
        names = {name for name in package.binders if name not in package.imports or self.is_re_export(package, name)}
        for star in package.imports.get("*", ()):
            exports = isinstance(star.statement, ast.ImportFrom) and star_exports(
                self.modules.project, package.path, star.statement
            )
            names |= exports.names if exports else set()
        for name in (name for name in names if is_exported(package, name)):
            for symbol in self.modules.follow(package.path, name).symbols:
                self.reach.keep(symbol)

    def _weigh_module(self, module: ScannedModule) -> None:
        """Weigh the reasons to keep a name that lie in its module: `__all__`, tests, and lookups by computed name."""
        listed = declared_all(module.source.tree.body) if "__all__" in module.binders else None
        for name in listed or ():
            for symbol in self.modules.follow(module.path, name).symbols:
                self.reach.keep(symbol)
        looked_up = self._references.opened.get(module.path) or looks_itself_up(module)
        for name in module.binders:
            symbol = Symbol(module.path, name)
            if is_found_by_name(module, name):
                self.reach.keep(symbol)
            elif looked_up:
                self.reach.doubt(symbol, Grade.POSSIBLE, f"{looked_up} may look up any name of its module")
            elif "__all__" in module.binders and listed is None and not name.startswith("_"):
                self.reach.doubt(symbol, Grade.POSSIBLE, "its module's `__all__` is computed")
            elif not self._importers[module.path] and is_read_by_tools(module) and not name.startswith("_"):
                self.reach.doubt(symbol, Grade.POSSIBLE, "tools read files of this name")
            if name in module.imports:
                self._weigh_import(module, symbol)
            elif self._is_public(module, name):
                self.reach.doubt(symbol, Grade.LIKELY, "it is public, so code outside the repository may use it")

    def _is_public(self, module: ScannedModule, name: str) -> bool:
        return is_public(module, name, bool(self._importers[module.path]), module.path in self._starred)

    def _weigh_import(self, module: ScannedModule, symbol: Symbol) -> None:
        imports = module.imports[symbol.name]
        if symbol in self.used_locally and not any(_is_marked(module, one) for one in imports):
            if module.path.endswith("__init__.py") and self.is_re_export(module, symbol.name):
                self._weigh_re_export(module, symbol)
        elif self.is_re_export(module, symbol.name):
            self._weigh_re_export(module, symbol)
        else:
            self.reach.keep(symbol)  # imported for its effect, or a matter for a linter

    def _weigh_re_export(self, module: ScannedModule, symbol: Symbol) -> None:
        if holds_tests(module):
            self.reach.keep(symbol)  # fixtures and test cases are imported to be found
        elif self._is_public(module, symbol.name):
            self.reach.doubt(symbol, Grade.LIKELY, "it is public, so code outside the repository may import it here")

    def is_re_export(self, module: ScannedModule, name: str) -> bool:
        """Whether a name is imported as a definition, not a module, from within the project."""
        find = self.modules.resolver.find
        imports = module.imports.get(name, ())
        return all(
            one.member and find(one.module, module.path) and not find(one.target, module.path) for one in imports
        )

    def _weigh_definitions(self, module: ScannedModule) -> None:
        for unit in filter(is_definition, module.units):
            symbols = [Symbol(module.path, name) for name in unit.scan.binds]
            if all(self.reach.grade(symbol) is Grade.USED for symbol in symbols):
                continue
            if verdict := self._definitions.verdict(module, unit):
                for symbol in symbols:
                    self.reach.doubt(symbol, *verdict)
                self._keep_what_it_runs(module, unit)

    def _keep_what_it_runs(self, module: ScannedModule, unit: Unit) -> None:
        for entry in (unit, *(module.units[index] for index in unit.entries)):
            for reference in entry.scan.references:
                if reference.when is When.IMPORT:
                    for symbol in self.modules.follow(module.path, reference.name, reference.attributes).symbols:
                        self.reach.keep(symbol)

    def _keep_imports_that_act(self) -> bool:
        """Keep the imports whose loading matters, though their names are unused. Returns whether any is newly kept."""
        count = len(self.kept_imports)
        for module in self.surveyed:
            going = {name for name in module.binders if self.reach.grade(Symbol(module.path, name)) is Grade.CERTAIN}
            for imported, reason in self._loading.imports_to_keep(module, going):
                self.kept_imports.append((module.path, imported, reason))
                self.reach.doubt(Symbol(module.path, imported.name), Grade.LIKELY, reason)
        return len(self.kept_imports) > count


def _is_marked(module: ScannedModule, imported: ImportedName) -> bool:
    """Whether an import is written so that linters take it for a re-export."""
    assert imported.statement
    lines = (module.source.line(number) for number in (imported.statement.lineno, imported.line))
    is_aliased = imported.alias == (imported.member or imported.module)
    return is_aliased or any(re.search(rb"noqa(?!:)|F401|unused-import", line) for line in lines)
