"""Holds the versions that meet when one commit is replayed, and tells where each of its names is in the result."""

from collections import defaultdict
from dataclasses import replace

from splitter.carry.blocks import Block
from splitter.carry.collection import is_collected, is_test
from splitter.carry.effects import has_side_effects
from splitter.carry.outcome import Conflict, Landing
from splitter.carry.snapshot import Meaning, OutlinedModule, Snapshot
from splitter.carry.tracing import Tracer
from splitter.model.imported_names import ImportedName
from splitter.project.modules import leaf_of
from splitter.templates.boilerplate import REEXPORTED


class MergeContext:
    def __init__(self, tracer: Tracer, theirs: Snapshot) -> None:
        self.tracer = tracer
        self.base, self.theirs, self.ours = tracer.old, theirs, tracer.new
        self.result = self.ours
        """Ours with the commit's changes so far."""
        self.placed: dict[Meaning, str] = {}
        """The files chosen for the definitions that the commit adds or edits."""
        self.hosts: dict[str, str] = {}
        """For a file that the commit adds to a package, the module that the package is in ours."""
        self.origins: dict[str, list[str]] = defaultdict(list)
        """For each file that takes text, the files of the commit that it comes from."""
        self.contested: set[Meaning] = set()
        """Definitions in conflict, by their place in the result: the user decides whether they exist."""
        self.inserted: set[Block] = set()
        """The blocks of the commit that are written anew, and replace nothing."""
        self.new_imports: dict[str, dict[str, ImportedName]] = defaultdict(dict)
        """For each file, the imports of names that neither side has: modules to go through, and new chunks."""
        self.taken: dict[str, set[str]] = defaultdict(set)
        """For a module that was split, the names that carried code reads or patches on it."""
        self._is_tidy: dict[str, bool] = {}
        self._reexporters: dict[str, list[str]] = {}
        self.landings: list[Landing] = []
        self.clashes: dict[str, list[str]] = defaultdict(list)
        """For each file, what its conflict markers are about."""
        self.problems: list[Conflict] = []

    def facade(self, path: str) -> str | None:
        """The file of the result that answers to the name of a module of the commit."""
        if self.tracer.changed(path):
            return self.tracer.trace(path).facade
        return None if path in self.hosts else path

    def group(self, path: str) -> list[str]:
        """The files of the result that hold the code of a file of the commit, the facade first."""
        locations = self.tracer.trace(path).locations if self.tracer.changed(path) else [self.hosts.get(path, path)]
        return list(
            dict.fromkeys([*locations, *(location for name, location in self.placed.items() if name.path == path)])
        )

    def is_split(self, path: str | None) -> bool:
        return path is not None and (path in self.hosts or self.tracer.is_split(path))

    def reexports(self, path: str) -> bool:
        """Whether the old module imports from the files that took its code."""
        facade, new_modules = self.facade(path), self.group(path)[1:]
        if facade is None:
            return False
        return any(self.ours.file_of(each, facade) in new_modules for each in self.ours.module(facade).imports)

    def is_tidy(self, path: str) -> bool:
        """Whether the old module keeps only the names that others need, as the settings ask or as the split shows."""
        if path not in self._is_tidy:
            self._is_tidy[path] = self.is_split(path) and (self.ours.settings.tidy or self._dropped_names(path))
        return self._is_tidy[path]

    def _dropped_names(self, path: str) -> bool:
        if (facade := self.facade(path)) is None or len(group := self.group(path)) < 2:
            return False
        base, exporting = self.base.module(path), self.ours.module(facade)
        names = {*base.definitions, *(each.name for each in base.imports if not each.for_typing)}
        lacking = [name for name in names if not exporting.binds(name) and not self.ours.meaning(facade, name)]
        dropped = (name for name in lacking if name not in base.rebound and name not in base.uncertain)
        return any(self.ours.module(other).binds(name) for name in dropped for other in group[1:])

    def exports_like(self, path: str, name: str) -> bool:
        """Whether the old module has the moved names of a new one's sort: a split may drop tests or private names."""
        facade, base = self.facade(path), self.base.module(path)
        if facade is None or not self.reexports(path):
            return False
        sort, stayed = _sort(name, self.theirs.module(path)), self.ours.module(facade).definitions
        if sort == "private" and self.is_tidy(path):
            return False
        if sort == "test" and is_collected(self.ours, path) and (location := self.placed.get(Meaning(path, name))):
            return not is_collected(self.ours, location)  # It is collected once.
        moved = [other for other in base.definitions if other not in stayed and _sort(other, base) == sort]
        return any(self.ours.meaning(facade, other) for other in moved) if moved else sort != "test"

    def facade_has(self, path: str, name: str) -> bool:
        """Whether the old module will have a name that the commit's version of it binds."""
        facade, theirs = self.facade(path), self.theirs.module(path)
        if facade is None or not theirs.binds(name):
            return facade is not None
        if self.base.module(path).binds(name):
            return self.ours.module(facade).binds(name) or self.ours.meaning(facade, name) is not None
        if name not in theirs.definitions:
            return not self.is_tidy(path)
        return self.placed.get(Meaning(path, name)) == facade or self.exports_like(path, name)

    def inner_facades(self, path: str, location: str | None = None) -> list[str]:
        """The new modules that were split in turn, and re-export from `location` or from any file of the group."""
        sources = [location] if location else self.group(path)[1:]
        found = (each for source in sources for each in self._reexporters_of(source))
        return [each for each in dict.fromkeys(found) if each != self.facade(path)]

    def follow(self, meaning: Meaning | None) -> Meaning | None:
        """What a module or definition of the commit is in the result; `None` if it is gone."""
        if meaning is None or meaning.path is None:
            return meaning
        if meaning in self.placed:
            return Meaning(self.placed[meaning], meaning.name)
        if meaning.path in self.hosts:
            return None
        return self.tracer.follow(meaning) if self.is_split(meaning.path) else meaning

    def retarget(self, imported: ImportedName, origin: str, destination: str) -> ImportedName | None:
        """An import of the commit's file `origin`, as `destination` must write it; `None` if it needs none."""
        path = self.theirs.file_of(imported, origin)
        if path is None or not self.is_split(path):
            imports_itself = path == destination and path != origin and imported.member == imported.name
            return None if imports_itself else imported
        facade = self.facade(path)
        if self.theirs.names_a_module(imported, origin):
            return self._renamed(imported, facade) if facade else None
        if imported.member == "*":
            target = facade or self.group(path)[0]
            return None if target == destination else self._from(imported, target)
        defines = imported.member in self.theirs.module(path).definitions
        is_there = facade != destination and self.facade_has(path, imported.member or "")
        if facade and is_there and not (defines and self._imports_directly(path, destination)):
            return self._from(imported, facade)
        location = self.follow(self.theirs.meaning_of(imported, origin))
        if location is None:
            return imported
        if not defines and (location.path is None or not location.name):
            passed_on = self.theirs.module(path).importing(imported.member or "")
            return replace(passed_on[-1], alias=imported.name) if passed_on else imported
        assert location.path is not None
        if location.path == destination:
            return None
        alias = imported.alias or (imported.name if imported.name != location.name else None)
        return replace(self._from(imported, location.path), member=location.name, alias=alias)

    def import_of(self, location: Meaning, destination: str) -> ImportedName:
        """A new import of a definition or a module, in the style that the file and the rest of its group have."""
        assert location.path is not None
        module = self.ours.modules.name_of(location.path)
        siblings = [destination, *(path for origin in self.origins[destination] for path in self.group(origin))]
        styles = (
            imported.relative
            for path in siblings
            for imported in self.ours.module(path).imports
            if imported.member and self.ours.modules.find(imported.module, path) in siblings
        )
        relative = next(styles, True)
        if location.name:
            return ImportedName(module, location.name, relative=relative)
        package, _, last = module.rpartition(".")
        return ImportedName(package, last, relative=relative) if package else ImportedName(module)

    def stop(self, path: str, line: int | None, reason: str) -> None:
        """Leave a file for the user to look at, though no text clashes."""
        if (problem := Conflict(path, line, reason)) not in self.problems:
            self.problems.append(problem)

    def _from(self, imported: ImportedName, path: str) -> ImportedName:
        return replace(imported, module=self.ours.modules.name_of(path))

    def _renamed(self, imported: ImportedName, facade: str) -> ImportedName:
        module = self.ours.modules.name_of(facade)
        written = f"{imported.module}.{imported.member}" if imported.member else imported.module
        if module == written or (imported.is_dotted and "." in written):
            return imported
        package, _, last = module.rpartition(".")
        alias = None if last == imported.name else imported.name
        return ImportedName(package, last, alias, imported.relative) if package else ImportedName(module, None, alias)

    def _reexporters_of(self, source: str) -> list[str]:
        if source not in self._reexporters:
            stem = leaf_of(self.ours.modules.name_of(source)).encode()
            texts = ((path, self.ours.read(path) or b"") for path in self.tracer.differing)
            self._reexporters[source] = [
                path
                for path, text in texts
                if stem in text and self.base.read(path) is None and self._passes_on(path, source)
            ]
        return self._reexporters[source]

    def _passes_on(self, path: str, source: str) -> bool:
        """Whether a file imports from `source` only for others."""
        if not self.ours.parses(path):
            return False
        module = self.ours.module(path)
        is_facade = path.endswith("__init__.py") or module.binds("__all__") or module.binds(REEXPORTED)
        marked = (each for each in module.imports if each.member and (is_facade or each.alias == each.member))
        return any(
            self.ours.modules.find(each.module, path) == source and not module.reads(each.name) for each in marked
        )

    def _imports_directly(self, path: str, importer: str) -> bool:
        """Whether an importer should skip the old module, though that has the name."""
        facade = self.facade(path)
        assert facade is not None
        group, modules = self.group(path), self.ours.modules
        if importer in group:
            return True
        sources = [(each, modules.find(each.module, importer)) for each in self.ours.module(importer).imports]
        moved = self.base.module(path).definitions.keys() - self.ours.module(facade).definitions.keys()
        if any(source == facade and each.member in moved for each, source in sources):
            return False  # the split left this importer on the old path
        if all(location.startswith(facade.removesuffix("__init__.py")) for location in group):
            return not self.is_tidy(path)
        # A sibling module, unlike one inside the old package, can be imported without the old module's effects.
        is_retargeted = any(each.member and source in group[1:] for each, source in sources)
        return is_retargeted or not has_side_effects(self.theirs, path)


def _sort(name: str, module: OutlinedModule) -> str:
    if is_test(module, name):
        return "test"
    return "private" if name.startswith("_") else "public"
