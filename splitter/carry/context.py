"""The versions that meet when one commit is replayed, and where each name of the commit belongs in the result."""

from collections import defaultdict
from dataclasses import replace

from splitter.carry.blocks import Block
from splitter.carry.outcome import Conflict, Landing
from splitter.carry.snapshot import Meaning, Snapshot
from splitter.carry.tracing import Tracer
from splitter.model.imported_names import ImportedName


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
        """For each file, the imports of names that neither side has: modules to go through, and new runs."""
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
        """The files of the result that hold the code of a file of the commit, the face first."""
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
        if facade and facade != destination and not (defines and self._imports_directly(path, destination)):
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
        """A new import of a definition or a module, in the style that the file and its fellows have."""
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

    def _imports_directly(self, path: str, importer: str) -> bool:
        """Whether an importer should skip the old module, which may still offer every name."""
        facade = self.facade(path)
        assert facade is not None
        group, exporting = self.group(path), self.ours.module(facade)
        defined = self.base.module(path).definitions
        if importer in group or not (exporting.importing("*") or all(map(exporting.binds, defined))):
            return True
        imports = self.ours.module(importer).imports
        sources = [
            (imported, self.ours.modules.find(imported.module, importer)) for imported in imports if imported.member
        ]
        moved = defined.keys() - exporting.definitions.keys()
        if any(source == facade and imported.member in moved for imported, source in sources):
            return False  # the split left this importer on the old path
        if any(source in group[1:] for _, source in sources):
            return True
        # A sibling module, unlike one inside the old package, can be imported without the old module's effects.
        if all(location.startswith(facade.removesuffix("__init__.py")) for location in group):
            return True
        return not any(
            block.has_side_effects and b"__main__" not in block.key for block in self.theirs.module(path).blocks
        )
