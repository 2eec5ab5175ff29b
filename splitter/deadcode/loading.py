"""Finds the imports that must stay though their names are unused, because of what loading their modules does."""

from collections import defaultdict
from collections.abc import Iterator, Set

from splitter.deadcode.definitions import DefinitionEffects
from splitter.deadcode.grades import Grade
from splitter.deadcode.modules import ScannedModule, ScannedModules, is_definition
from splitter.deadcode.removal import text_without
from splitter.facts.imported import MOST_MODULES_READ, is_harmless_import, module_acts
from splitter.facts.submodules import is_used_without_import, may_be_submodule
from splitter.model.imported_names import ImportedName
from splitter.model.references import CALLS, Use
from splitter.project.modules import is_within, leaf_of, packages_above
from splitter.project.reach import loaded_by
from splitter.project.risks import RiskKind


class LoadingEffects:
    def __init__(self, modules: ScannedModules, definitions: DefinitionEffects) -> None:
        self._modules = modules
        self._project = modules.project
        self._definitions = definitions
        self._is_quiet: dict[str, bool] = {}
        self.importers: dict[str, set[str]] = defaultdict(set)
        """For a module's file, the files that import it."""
        self.attribute_readers: dict[str, set[tuple[str, str]]] = defaultdict(set)
        """For a submodule's file, the files that reach it as an attribute, each with the name that they start at."""

    def imports_to_keep(self, module: ScannedModule, going: Set[str]) -> Iterator[tuple[ImportedName, str]]:
        """Those that must stay of the imports whose names are `going`, each with the reason."""
        imports = [each for group in module.imports.values() for each in group if not each.for_typing]
        staying = [each for each in imports if each.name not in going]
        for imported in sorted((each for each in imports if each.name in going), key=lambda each: each.line):
            # What an earlier import loads, or another name of the same statement, is loaded in time anyway.
            earlier = [each for each in staying if _runs_by(module, each, imported)]
            if reason := self._reason_to_keep(module, imported, earlier, going):
                staying.append(imported)
                yield imported, reason

    def _reason_to_keep(
        self, module: ScannedModule, imported: ImportedName, earlier: list[ImportedName], going: Set[str]
    ) -> str | None:
        resolver, path = self._modules.resolver, module.path
        if file := resolver.loaded_by(imported, path):
            name, files = self._project.modules.name_of(file), [resolver.loaded_by(each, path) for each in earlier]
            if file in files:
                return None
            is_reached = self._is_reached(module, file, going)
            is_harmless = not is_reached and self._loads_quietly(path, file, {each for each in files if each})
        else:
            name = imported.target if self._may_be_module(module, imported) else imported.module
            if any(is_within(each.module, name) or each.target == name for each in earlier):
                return None
            is_reached, is_harmless = self._is_reached_outside(module, name, going), is_harmless_import(name)
        if is_reached:
            return f"other code reaches `{name}` as an attribute, without importing it"
        if is_harmless or self._project.settings.allow.covers(RiskKind.IMPORTER, name, imported.module, path):
            return None
        return f"importing `{name}` may have effects"

    def _may_be_module(self, module: ScannedModule, imported: ImportedName) -> bool:
        uses = (each for unit in module.units for each in unit.scan.references if each.name == imported.name)
        is_called = any(each.use in (*CALLS, Use.INHERIT) and not each.attributes for each in uses)
        is_capitalised = leaf_of(imported.target).istitle() and not is_harmless_import(imported.module)
        return not is_called and (is_capitalised or may_be_submodule(self._project, module.path, imported.target))

    def _is_reached(self, module: ScannedModule, file: str, going: Set[str]) -> bool:
        """Whether some code counts on this import to load one of the project's submodules."""
        loading = self._modules.resolver.loaded_by
        return any(
            name not in going and all(loading(each, reader) != file for each in module.imports.get(name, ()))
            if reader == module.path
            else reader not in self.importers[file]
            for reader, name in self.attribute_readers[file]
        )

    def _is_reached_outside(self, module: ScannedModule, name: str, going: Set[str]) -> bool:
        """Whether some code counts on this import to load a submodule such as `logging.handlers`."""
        if "." not in name or name == "os.path":
            return False
        paths = self._project.mentioning(f".{leaf_of(name)}", suffixes=(".py",))
        texts = (text_without(module, going) if path == module.path else self._project.read(path) for path in paths)
        return any(is_used_without_import(text or b"", name) for text in texts)

    def _loads_quietly(self, importer: str, file: str, earlier: Set[str]) -> bool:
        """Whether all that an import alone would load only binds names."""
        lost = loaded_by(self._project, file, {*earlier, *packages_above(importer)})
        # In a cycle, the order of loading matters.
        return importer not in lost and len(lost) <= MOST_MODULES_READ and all(map(self._only_binds, sorted(lost)))

    def _only_binds(self, path: str) -> bool:
        if path not in self._is_quiet:
            module = self._modules.get(path)
            self._is_quiet[path] = bool(module and not self._acts(module))
        return self._is_quiet[path]

    def _acts(self, module: ScannedModule) -> bool:
        imports = (each for group in module.imports.values() for each in group if not each.for_typing)
        outside = (each for each in imports if not self._modules.resolver.loaded_by(each, module.path))
        verdicts = (self._definitions.verdict(module, unit) for unit in filter(is_definition, module.units))
        return (
            not all(is_harmless_import(each.module) for each in outside)
            or module_acts(self._project, module.path)
            or any(verdict and verdict.grade is Grade.POSSIBLE for verdict in verdicts)
        )


def _runs_by(module: ScannedModule, one: ImportedName, other: ImportedName) -> bool:
    """Whether an import has certainly run when another has."""
    assert one.statement and other.statement
    return one.statement.lineno <= other.statement.lineno and one.statement in module.source.tree.body
