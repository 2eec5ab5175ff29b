"""Moves a whole module, package or C header, and has everything that names it follow."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from splitter.errors import Refusal
from splitter.manifests import follow_files
from splitter.project import Project
from splitter.project.changes import ChangeSet, FileChange
from splitter.project.includes import C_SUFFIXES, HEADER_SUFFIXES
from splitter.project.risks import Risk
from splitter.relocation.cmake import edited_cmake
from splitter.relocation.finders import find_blockers
from splitter.relocation.headers import HeaderMove
from splitter.relocation.leftovers import leftover_lines, unlisted_files
from splitter.relocation.modules import ModuleMove
from splitter.relocation.naming import Naming
from splitter.relocation.route import PYTHON_SUFFIXES, Route
from splitter.style import restyle
from splitter.templates.shims import header_shim


class Relocation:
    def __init__(self, project: Project, route: Route, shim: bool) -> None:
        self._has_shim = shim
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
        self._warnings = self._modules.warnings if self._modules else []
        self._risks = tuple(_waived_blockers(self._modules.naming, shim)) if self._modules else ()
        self._changes = {path: FileChange(path, project.read(path), text) for path, text in edited.items()}
        for old, new in route.files.items():
            self._changes[new] = FileChange(new, None, edited.get(old, project.read(old)), origin=old, renamed=True)
            self._changes[old] = FileChange(old, project.read(old), None)
        for folder in self._modules.naming.new_packages() if self._modules else ():
            self._changes[f"{folder}/__init__.py"] = FileChange(f"{folder}/__init__.py", None, b"")

    def plain_change(self, keep_order: bool = False) -> ChangeSet:
        """The code and the names in it, in the project's style, without shims or packaging."""
        files, notes = restyle(self._project, list(self._changes.values()), keep_order=keep_order)
        return ChangeSet(self._title, tuple(files), notes=tuple(notes))

    def finished_change(self, plain: ChangeSet) -> ChangeSet:
        """The plain change with shims, the settings that follow it, and all that the user should know."""
        project, route = self._project, self._route
        shims = self._shims() if self._has_shim else {}
        changes = {change.path: change for change in plain.files}
        changes |= {path: FileChange(path, project.read(path), text) for path, text in shims.items()}
        folder = (route.old, route.new) if route.is_folder else None
        followed, advice = follow_files(project, list(changes.values()), folder)
        changes |= {change.path: change for change in followed}

        explained = {*shims, *(note.partition(":")[0] for note in advice)}
        warnings = [*self._warnings, *advice, *self._leftovers(project.after(changes.values()), explained)]
        notes = [*self._notes, *plain.notes]
        names = self._modules.naming.names if self._modules else None
        if names and names.old != names.new and not self._has_shim:
            notes.append(f"Pickles, and code outside the repository, that name `{names.old}` would need --shim.")
        if left := list(unlisted_files(project, route)):
            notes.append(f"{route.old} keeps the files that are ignored or hidden, such as {left[0]}.")
        pairs = {f"{route.old}/": f"{route.new}/"} if route.is_folder else route.files
        details = [f"{old} -> {new}" for old, new in pairs.items()]
        details += ["The old path forwards to the new one."] if shims else []
        files = tuple(changes[path] for path in sorted(changes))
        return ChangeSet(self._title, files, "\n".join(details), (*notes, *warnings), tuple(warnings), self._risks)

    def _leftovers(self, after: Project, skip: set[str]) -> Iterator[str]:
        naming, listed = (self._modules.naming, self._modules.listed_lines) if self._modules else (None, set())
        places = leftover_lines(self._project, after, self._route, naming)
        unexplained = (place for place in places if place[0] not in skip and place not in listed)
        for path, group in groupby(unexplained, key=itemgetter(0)):
            yield f"{path}:{', '.join(str(line) for _, line in group)}: still names {self._route.old}."

    def _shims(self) -> dict[str, bytes]:
        headers = {
            old: header_shim(old, new) for old, new in self._route.files.items() if old.endswith(HEADER_SUFFIXES)
        }
        return headers | (self._modules.shim() if self._modules else {})


def _waived_blockers(naming: Naming, has_shim: bool) -> Iterator[Risk]:
    """Refuses a move that would very likely break something, unless the user has allowed that."""
    for risk, advice in find_blockers(naming, has_shim):
        if not naming.project.settings.allow.covers(risk.kind, *risk.names):
            raise Refusal(f"{risk.cause}. {advice}, or pass --allow {risk.waiver}.", risk.path, risk.line)
        yield replace(risk, allowed=True)
