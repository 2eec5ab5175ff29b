"""The versions that meet when one commit is replayed, and where each name of the commit belongs in the result."""

from collections import defaultdict
from dataclasses import replace

from splitter.carry.outcome import Conflict, Landing
from splitter.carry.outline import Block
from splitter.carry.snapshot import Binding, Meaning, Snapshot
from splitter.carry.tracing import Tracer


class Crossing:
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
        self.coined: dict[str, dict[str, Binding]] = defaultdict(dict)
        """For each file, the imports of names that neither side has: modules to go through, and new runs."""
        self.landings: list[Landing] = []
        self.clashes: dict[str, list[str]] = defaultdict(list)
        """For each file, what its conflict markers are about."""
        self.problems: list[Conflict] = []

    def face(self, path: str) -> str | None:
        """The file of the result that answers to the name of a module of the commit."""
        if self.tracer.changed(path):
            return self.tracer.trace(path).face
        return None if path in self.hosts else path

    def family(self, path: str) -> list[str]:
        """The files of the result that hold the code of a file of the commit, the face first."""
        homes = self.tracer.trace(path).homes if self.tracer.changed(path) else [self.hosts.get(path, path)]
        return list(dict.fromkeys([*homes, *(home for name, home in self.placed.items() if name.path == path)]))

    def is_split(self, path: str | None) -> bool:
        return path is not None and (path in self.hosts or self.tracer.is_split(path))

    def reexports(self, path: str) -> bool:
        """Whether the old module imports from the files that took its code."""
        face, pieces = self.face(path), self.family(path)[1:]
        if face is None:
            return False
        return any(self.ours.file_of(each, face) in pieces for each in self.ours.module(face).bindings)

    def follow(self, meaning: Meaning | None) -> Meaning | None:
        """What a module or definition of the commit is in the result; `None` if it is gone."""
        if meaning is None or meaning.path is None:
            return meaning
        if meaning in self.placed:
            return Meaning(self.placed[meaning], meaning.name)
        if meaning.path in self.hosts:
            return None
        return self.tracer.follow(meaning) if self.is_split(meaning.path) else meaning

    def retarget(self, binding: Binding, origin: str, destination: str) -> Binding | None:
        """An import of the commit's file `origin`, as `destination` must write it; `None` if it needs none."""
        path = self.theirs.file_of(binding, origin)
        if path is None or not self.is_split(path):
            imports_itself = path == destination and path != origin and binding.member == binding.name
            return None if imports_itself else binding
        face = self.face(path)
        if self.theirs.names_a_module(binding, origin):
            return self._renamed(binding, face) if face else None
        if binding.member == "*":
            target = face or self.family(path)[0]
            return None if target == destination else self._from(binding, target)
        defines = binding.member in self.theirs.module(path).definitions
        if face and face != destination and not (defines and self._points_at_homes(path, destination)):
            return self._from(binding, face)
        home = self.follow(self.theirs.meaning_of(binding, origin))
        if home is None:
            return binding
        if not defines and (home.path is None or not home.name):
            passed_on = self.theirs.module(path).importing(binding.member or "")
            return replace(passed_on[-1], alias=binding.name) if passed_on else binding
        assert home.path is not None
        if home.path == destination:
            return None
        alias = binding.alias or (binding.name if binding.name != home.name else None)
        return replace(self._from(binding, home.path), member=home.name, alias=alias)

    def import_of(self, home: Meaning, destination: str) -> Binding:
        """A new import of a definition or a module, in the style that the file and its fellows have."""
        assert home.path is not None
        module = self.ours.index.name_of(home.path)
        fellows = [destination, *(path for origin in self.origins[destination] for path in self.family(origin))]
        styles = (
            binding.relative
            for path in fellows
            for binding in self.ours.module(path).bindings
            if binding.member and self.ours.index.find(binding.module, path) in fellows
        )
        relative = next(styles, True)
        if home.name:
            return Binding(module, home.name, relative=relative)
        package, _, last = module.rpartition(".")
        return Binding(package, last, relative=relative) if package else Binding(module)

    def stop(self, path: str, line: int | None, reason: str) -> None:
        """Leave a file for the user to look at, though no text clashes."""
        if (problem := Conflict(path, line, reason)) not in self.problems:
            self.problems.append(problem)

    def _from(self, binding: Binding, path: str) -> Binding:
        return replace(binding, module=self.ours.index.name_of(path))

    def _renamed(self, binding: Binding, face: str) -> Binding:
        module = self.ours.index.name_of(face)
        written = f"{binding.module}.{binding.member}" if binding.member else binding.module
        if module == written or (binding.is_dotted and "." in written):
            return binding
        package, _, last = module.rpartition(".")
        alias = None if last == binding.name else binding.name
        return Binding(package, last, alias, binding.relative) if package else Binding(module, None, alias)

    def _points_at_homes(self, path: str, importer: str) -> bool:
        """Whether an importer should skip the old module, which may still offer every name."""
        face = self.face(path)
        assert face is not None
        family, offered = self.family(path), self.ours.module(face)
        defined = self.base.module(path).definitions
        if importer in family or not (offered.importing("*") or all(map(offered.binds, defined))):
            return True
        bindings = self.ours.module(importer).bindings
        sources = [(binding, self.ours.index.find(binding.module, importer)) for binding in bindings if binding.member]
        moved = defined.keys() - offered.definitions.keys()
        if any(source == face and binding.member in moved for binding, source in sources):
            return False  # the split left this importer on the old path
        if any(source in family[1:] for _, source in sources):
            return True
        # A sibling module, unlike one inside the old package, can be imported without the old module's effects.
        if all(home.startswith(face.removesuffix("__init__.py")) for home in family):
            return True
        return not any(block.acts and b"__main__" not in block.key for block in self.theirs.module(path).blocks)
