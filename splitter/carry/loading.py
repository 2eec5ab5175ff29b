"""Tells which of the files concerned import which, and whether they still load in any order."""

import posixpath
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from splitter.carry.snapshot import Snapshot
from splitter.project.modules import lineage, packages_above
from splitter.project.reach import directly_loaded

if TYPE_CHECKING:
    from splitter.proof.simulation import Fault


class ImportGraph:
    """The imports that run when a file loads, among the files in `scope`."""

    def __init__(self, snapshot: Snapshot, scope: Collection[str]) -> None:
        self._snapshot = snapshot
        self._project = snapshot.project
        self.scope = set(scope)
        self._edges: dict[str, set[str]] = {}

    def add(self, importer: str, imported: str) -> None:
        self._loaded_by(importer).update(self._with_packages(importer, imported))

    def _with_packages(self, importer: str, imported: str) -> set[str]:
        """A module, and the packages above it that an import of it has to start."""
        return {imported, *(packages_above(imported) - packages_above(importer) - {importer}) & self.scope}

    def reaches(self, start: str, goal: str, extra: Collection[tuple[str, str]] = ()) -> bool:
        seen, pending = {start}, [start]
        while pending:
            path = pending.pop()
            fresh = (self._loaded_by(path) | {imported for importer, imported in extra if importer == path}) - seen
            seen |= fresh
            pending += fresh
        return goal in seen

    def allows(self, edges: Iterable[tuple[str, str]]) -> bool:
        """Whether these imports close no new cycle."""
        new = [
            (importer, imported)
            for importer, named in edges
            for imported in self._with_packages(importer, named)
            if importer != imported and imported not in self._loaded_by(importer)
        ]
        return not any(self.reaches(imported, importer, new) for importer, imported in new)

    def has_cycle(self) -> bool:
        return any(self.reaches(imported, path) for path in self.scope for imported in self._loaded_by(path) - {path})

    def _loaded_by(self, path: str) -> set[str]:
        if path not in self._edges:
            # A file's own packages have begun before it, and count only if it takes a name from them.
            found = directly_loaded(self._project, path) & self.scope if path in self.scope else set()
            packages = found & {posixpath.join(folder, "__init__.py") for folder in lineage(posixpath.dirname(path))}
            imports = self._snapshot.module(path).imports if packages else []
            named = {self._snapshot.file_of(imported, path) for imported in imports if not imported.for_typing}
            self._edges[path] = set(found - (packages - named))
        return self._edges[path]


def new_faults(before: Snapshot, after: Snapshot, scope: Collection[str]) -> dict[str, "Fault"]:
    """The names that are now asked for before they are bound."""
    from splitter.proof.resolving import Side
    from splitter.proof.simulation import Simulator

    old, new = (Simulator(Side(snapshot.project, None), scope) for snapshot in (before, after))
    found = {}
    for entry in sorted(scope):
        faults = new.first(entry).faults if after.read(entry) is not None else {}
        known = old.first(entry).faults if faults and before.read(entry) is not None else {}
        if not any(fault.place.certain for fault in known.values()):
            found.update({name: fault for name, fault in faults.items() if name not in known})
    return found
