"""Moves a whole module, package or header."""

from dataclasses import replace

from splitter.errors import Refusal
from splitter.project import Project
from splitter.project.changes import ChangeSet
from splitter.project.includes import C_SUFFIXES
from splitter.proof import Verdict, judge
from splitter.relocation import Relocation
from splitter.relocation.checking import check_includes
from splitter.relocation.route import PYTHON_SUFFIXES, find_route


def build_relocation(project: Project, old: str, new: str, *, shim: bool) -> ChangeSet:
    """The proved change that moves `old` to `new`, which are paths from the project's root."""
    route = find_route(project, old, new)
    relocation = Relocation(project, route, shim)
    # The proof goes without the shim, to show that nothing in the repository needs it.
    plain = relocation.plain_change()
    if route.holds(C_SUFFIXES):
        check_includes(project, project.after(plain.files), route, [file.path for file in plain.files])
    if route.holds(PYTHON_SUFFIXES):
        plain = _proved(project, relocation, plain)
    return relocation.finished_change(plain)


def _proved(project: Project, relocation: Relocation, change: ChangeSet) -> ChangeSet:
    verdict = _judge(project, change)
    # Sorting the imports may have the project enter an import cycle elsewhere.
    if verdict.findings and (fenced := relocation.plain_change(keep_order=True)).files != change.files:
        change, verdict = fenced, _judge(project, fenced)
    if cycle := next((finding for finding in verdict.findings if finding.kind == "cycle"), None):
        advice = "Choose a package whose `__init__.py` is not on that path, or put this import inside a function first."
        raise Refusal(f"after this change, {cycle.message}. {advice}", cycle.path, cycle.line)
    return replace(change, notes=(*change.notes, *verdict.require("move")))


def _judge(project: Project, change: ChangeSet) -> Verdict:
    return judge(
        project, replace(change, files=tuple(file for file in change.files if not file.path.endswith(C_SUFFIXES)))
    )
