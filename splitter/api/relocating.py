"""Moving a whole module, package or header."""

from dataclasses import replace

from splitter.errors import Refusal
from splitter.project import Project
from splitter.project.changes import ChangeSet
from splitter.project.includes import C_SUFFIXES
from splitter.proof import prove
from splitter.relocation import Relocation
from splitter.relocation.checking import check_includes
from splitter.relocation.route import PYTHON_SUFFIXES, find_route


def build_relocation(project: Project, old: str, new: str, *, shim: bool) -> ChangeSet:
    """The proved change that moves `old` to `new`, which are paths from the project's root."""
    route = find_route(project, old, new)
    relocation = Relocation(project, route)
    # The proof goes without the shim, to show that nothing in the repository needs it.
    plain = relocation.plain_change()
    if route.holds(C_SUFFIXES):
        check_includes(project, project.after(plain.files), route, [file.path for file in plain.files])
    if route.holds(PYTHON_SUFFIXES):
        _prove_modules(project, plain)
    return relocation.finished_change(shim)


def _prove_modules(project: Project, change: ChangeSet) -> None:
    files = tuple(file for file in change.files if not file.path.endswith(C_SUFFIXES))
    try:
        prove(project, replace(change, files=files))
    except Refusal as refusal:
        # Its last sentence is advice on moving definitions.
        problem = refusal.message.rpartition(". ")[0] or refusal.message
        advice = "Choose a package whose `__init__.py` is not on that path, or put this import inside a function first."
        raise Refusal(f"{problem}. {advice}", refusal.path, refusal.line) from None
