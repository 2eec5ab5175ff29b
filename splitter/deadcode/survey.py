"""Grades every top-level name of some files by what in the project reaches it."""

import os
import re
from collections.abc import Iterator, Sequence

from splitter.deadcode.conventions import holds_tests, is_found_by_name, is_offered, is_read_by_tools, looks_itself_up
from splitter.deadcode.effects import Effects
from splitter.deadcode.grades import Grade, Reach, Symbol
from splitter.deadcode.mentions import Mentions, words_in
from splitter.deadcode.modules import Imported, Module, Modules, is_definition, stem_of
from splitter.deadcode.references import References
from splitter.model.exports import declared_all
from splitter.model.references import When
from splitter.model.statements import bound_name, is_type_checking
from splitter.model.units import Unit
from splitter.project.modules import lineage, parent_of


class Survey:
    """Code outside `paths` stays whatever happens, so all that it uses counts as used."""

    def __init__(self, modules: Modules, paths: Sequence[str]) -> None:
        self.modules = modules
        self.reach = Reach()
        self.surveyed = [module for path in paths if (module := modules.get(path))]
        self.symbols = [Symbol(one.path, name) for one in self.surveyed for name in one.binders if one.is_plain(name)]
        self._paths = {module.path for module in self.surveyed}
        self._references = References(modules)
        self._importers: dict[str, set[str]] = {}
        self._starred: set[str] = set()
        self.used_at_home: set[Symbol] = set()

        outsiders, lists_subclasses = self._scan_project()
        self._effects = Effects(modules, lists_subclasses)
        for module in (*self.surveyed, *outsiders):
            self._link(module)
        for module in self.surveyed:
            self._weigh_module(module)
        for module in self.surveyed:
            self._weigh_definitions(module)
        Mentions(modules, self.reach, [one for one in self.symbols if self.reach.grade(one) < Grade.USED]).search()
        while self._keep_imports_that_act():
            pass

    def _scan_project(self) -> tuple[list[Module], bool]:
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

    def _link(self, module: Module) -> None:
        is_surveyed = module.path in self._paths
        for unit in module.units:
            owner = unit if unit.literal is None else module.units[unit.literal]
            names = [Symbol(module.path, name) for name in owner.scan.binds]
            used = self._references.of(module, unit)
            self.used_at_home.update(symbol for symbol in used if symbol.path == module.path)
            if is_surveyed and names and all(module.is_plain(symbol.name) for symbol in names):
                # Names that one assignment binds can only go together.
                for user in names:
                    for symbol in (*used, *(names if is_definition(owner) else ())):
                        self.reach.link(user, symbol)
            else:
                for symbol in (*used, *names):
                    self.reach.keep(symbol)
            for statement in (statement for body in unit.scan.bodies.values() for statement in body.imports):
                for imported in module.imported_by(statement):
                    self._link_import(module, imported)

    def _link_import(self, module: Module, imported: Imported) -> None:
        name = bound_name(imported.alias)
        if loaded := self.modules.loaded_by(imported, module.path):
            self._importers.setdefault(loaded, set()).add(module.path)
            if name == "*":
                self._starred.add(loaded)
        if name != "*" and imported in module.imports.get(name, ()):
            for symbol in self.modules.follow_import(imported, module.path).symbols:
                self.reach.link(Symbol(module.path, name), symbol)

    def _weigh_module(self, module: Module) -> None:
        """Reasons to keep a name that lie in its module: `__all__`, tests, and lookups by computed name."""
        listed = declared_all(module.source.tree.body) if "__all__" in module.binders else None
        for name in listed or ():
            for symbol in self.modules.follow_name(module.path, name, ()).symbols:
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
            elif module.path not in self._importers and is_read_by_tools(module) and not name.startswith("_"):
                self.reach.doubt(symbol, Grade.POSSIBLE, "tools read files of this name")
            if name in module.imports:
                self._weigh_import(module, symbol)
            elif self._is_offered(module, name):
                self.reach.doubt(symbol, Grade.LIKELY, "it is public, so code outside the repository may use it")

    def _is_offered(self, module: Module, name: str) -> bool:
        return is_offered(module, name, module.path in self._importers, module.path in self._starred)

    def _weigh_import(self, module: Module, symbol: Symbol) -> None:
        imports = module.imports[symbol.name]
        if symbol in self.used_at_home and not any(_is_marked(module, one) for one in imports):
            if module.path.endswith("__init__.py") and self.is_re_export(module, symbol.name):
                self._weigh_re_export(module, symbol)
        elif self.is_re_export(module, symbol.name):
            self._weigh_re_export(module, symbol)
        else:
            self.reach.keep(symbol)  # imported for its effect, or a matter for a linter

    def _weigh_re_export(self, module: Module, symbol: Symbol) -> None:
        if holds_tests(module):
            self.reach.keep(symbol)  # fixtures and test cases are imported to be found
        elif self._is_offered(module, symbol.name):
            self.reach.doubt(symbol, Grade.LIKELY, "it is public, so code outside the repository may import it here")

    def is_re_export(self, module: Module, name: str) -> bool:
        """It imports a definition, not a module, from within the project."""
        return all(
            one.attribute
            and self.modules.find(one.module, module.path)
            and not self.modules.find(f"{one.module}.{one.attribute}", module.path)
            for one in module.imports.get(name, ())
        )

    def _weigh_definitions(self, module: Module) -> None:
        for unit in filter(is_definition, module.units):
            symbols = [Symbol(module.path, name) for name in unit.scan.binds]
            if all(self.reach.grade(symbol) is Grade.USED for symbol in symbols):
                continue
            if verdict := self._effects.of_definition(module, unit):
                for symbol in symbols:
                    self.reach.doubt(symbol, *verdict)
                self._keep_what_it_runs(module, unit)

    def _keep_what_it_runs(self, module: Module, unit: Unit) -> None:
        for entry in (unit, *(module.units[index] for index in unit.entries)):
            for reference in entry.scan.references:
                if reference.when is When.IMPORT:
                    for symbol in self.modules.follow_name(module.path, reference.name, reference.attributes).symbols:
                        self.reach.keep(symbol)

    def _keep_imports_that_act(self) -> bool:
        """An import stays if it is the file's last of a module whose loading matters. True if any is newly kept."""
        has_side_effects = [found for module in self.surveyed for found in self._acting_imports(module)]
        for symbol, name in has_side_effects:
            self.reach.doubt(symbol, Grade.LIKELY, f"importing `{name}` may have effects")
        return bool(has_side_effects)

    def _acting_imports(self, module: Module) -> Iterator[tuple[Symbol, str]]:
        typed = {node for unit in module.units if is_type_checking(unit.node) for node in unit.node.body}
        imports = [(name, one) for name, found in module.imports.items() for one in found if one.statement not in typed]
        going = {
            name for name, _ in imports if name != "*" and self.reach.grade(Symbol(module.path, name)) is Grade.CERTAIN
        }
        if not going:
            return
        # Another name of the same statement loads the module at the same moment.
        staying = {(one.statement, self._loaded(one, module)) for name, one in imports if name not in going}
        for name, one in imports:
            loading = (one.statement, self._loaded(one, module))
            if loading not in staying and self._loading_matters(one, module):
                staying.add(loading)
                yield Symbol(module.path, name), one.module

    def _loaded(self, imported: Imported, importer: Module) -> str:
        """The file that an import loads or, outside the project, the module's name."""
        return self.modules.loaded_by(imported, importer.path) or _outside_module(imported)

    def _loading_matters(self, imported: Imported, importer: Module) -> bool:
        path = self.modules.loaded_by(imported, importer.path)
        if not path:
            name = _outside_module(imported)
            return not self._effects.may_drop_import(name, None) or self._is_spelled_but_not_imported(name)
        # Some file may reach the module through its package, without importing it.
        if self.modules.reached_as_attributes.get(path, set()) - self._importers.get(path, set()):
            return True
        index = self.modules.project.modules
        folders = (folder for folder in lineage(path)[1:-1] if not importer.path.startswith(f"{folder}/"))
        packages = [f"{folder}/__init__.py" for folder in folders if index.is_package(folder)]
        return not all(self._effects.may_drop_import(imported.module, each) for each in (path, *packages))

    def _is_spelled_but_not_imported(self, name: str) -> bool:
        """Some file uses a submodule such as `logging.handlers`, and counts on another import to load it."""
        if not parent_of(name) or name == "os.path":
            return False
        project, word = self.modules.project, re.escape(name.encode())
        used = re.compile(rb"(?<![\w.])(?<!import )(?<!from )%b\b" % word)
        imported = re.compile(rb"import %b\b(?! as )" % word)
        texts = (project.read(path) or b"" for path in project.mentioning(name, suffixes=(".py",)))
        return any(used.search(text) and not imported.search(text) for text in texts)


def _outside_module(imported: Imported) -> str:
    """Only in the standard library can `from a import b` be seen to load `a.b` without running anything."""
    name = f"{imported.module}.{imported.attribute}"
    stem = os.path.join(os.path.dirname(os.__file__), *name.split("."))
    return name if os.path.isfile(f"{stem}.py") or os.path.isdir(stem) else imported.module


def _is_marked(module: Module, imported: Imported) -> bool:
    """Written so that linters take it for a re-export."""
    lines = (module.source.line(number) for number in (imported.statement.lineno, imported.alias.lineno))
    return imported.alias.asname == imported.alias.name or any(
        re.search(rb"noqa(?!:)|F401|unused-import", line) for line in lines
    )
