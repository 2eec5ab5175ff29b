"""Moves a whole module, package or C header, and has everything that names it follow."""

from splitter.manifests import follow_files
from splitter.project import Project
from splitter.project.changes import ChangeSet, FileChange
from splitter.project.includes import C_SUFFIXES, HEADER_SUFFIXES
from splitter.relocation.cmake import edited_cmake
from splitter.relocation.headers import HeaderMove
from splitter.relocation.leftovers import leftover_notes, unlisted_files
from splitter.relocation.modules import ModuleMove
from splitter.relocation.route import PYTHON_SUFFIXES, Route
from splitter.templates.shims import header_shim


class Relocation:
    def __init__(self, project: Project, route: Route) -> None:
        self._project = project
        self._route = route
        self._title = f"Move {route.old} to {route.new}"
        self._modules = ModuleMove(project, route) if route.holds(PYTHON_SUFFIXES) else None
        edited = edited_cmake(project, route)
        headers = HeaderMove(project, route, edited) if route.holds(C_SUFFIXES) else None
        self._notes: list[str] = []
        for mover in (self._modules, headers):
            if mover:
                edited |= mover.edited()
                self._notes += mover.notes
        self._changes = {path: FileChange(path, project.read(path), text) for path, text in edited.items()}
        for old, new in route.files.items():
            self._changes[new] = FileChange(new, None, edited.get(old, project.read(old)), origin=old, renamed=True)
            self._changes[old] = FileChange(old, project.read(old), None)
        for folder in self._modules.naming.new_packages() if self._modules else ():
            self._changes[f"{folder}/__init__.py"] = FileChange(f"{folder}/__init__.py", None, b"")

    def plain_change(self) -> ChangeSet:
        """The code and the names in it, without shims or packaging."""
        return ChangeSet(self._title, tuple(self._changes.values()))

    def finished_change(self, shim: bool) -> ChangeSet:
        project, route = self._project, self._route
        shims = self._shims() if shim else {}
        changes = self._changes | {path: FileChange(path, project.read(path), text) for path, text in shims.items()}
        folder = (route.old, route.new) if route.is_folder else None
        followed, advice = follow_files(project, list(changes.values()), folder)
        changes |= {change.path: change for change in followed}

        names = self._modules.naming.names if self._modules else None
        explained = {*shims, *(note.partition(":")[0] for note in advice)}
        notes = [
            *self._notes,
            *advice,
            *leftover_notes(project, project.after(changes.values()), route, names, explained),
        ]
        if names and names.old != names.new and not shim:
            notes.append(f"Pickles, and code outside the repository, that name `{names.old}` would need --shim.")
        if left := list(unlisted_files(project, route)):
            notes.append(f"{route.old} keeps the files that are ignored or hidden, such as {left[0]}.")
        pairs = {f"{route.old}/": f"{route.new}/"} if route.is_folder else route.files
        details = [f"{old} -> {new}" for old, new in pairs.items()]
        details += ["The old path forwards to the new one."] if shims else []
        return ChangeSet(
            self._title, tuple(changes[path] for path in sorted(changes)), "\n".join(details), tuple(notes)
        )

    def _shims(self) -> dict[str, bytes]:
        headers = {
            old: header_shim(old, new) for old, new in self._route.files.items() if old.endswith(HEADER_SUFFIXES)
        }
        return headers | (self._modules.shim() if self._modules else {})
