"""Listing and removing code that nothing reaches."""

from collections.abc import Sequence
from dataclasses import dataclass

from splitter.api.outcome import Outcome
from splitter.api.write_and_commit import land, open_for_writing
from splitter.deadcode import Unused, list_unused, remove_certain
from splitter.deadcode.modules import Modules
from splitter.deadcode.survey import Survey
from splitter.errors import UsageError, suggestion
from splitter.project import Project, StrPath
from splitter.project.generated import generated_marker

CONFIDENCES = ("certain", "likely", "possible")


@dataclass(frozen=True)
class UnusedReport:
    findings: tuple[Unused, ...]
    hidden: int
    """How many more there are at a lower confidence."""
    files: int
    notes: tuple[str, ...]
    fixed: Outcome | None = None


def unused(
    path: StrPath = ".",
    *,
    confidence: str = "likely",
    fix: bool = False,
    dry_run: bool = False,
    roots: Sequence[StrPath] = (),
) -> UnusedReport:
    """What nothing in the project reaches, in a file or folder. `fix` removes the certain findings."""
    if confidence not in CONFIDENCES:
        raise UsageError(f"the confidence must be one of {', '.join(CONFIDENCES)}, not `{confidence}`.")
    if dry_run and not fix:
        raise UsageError("--dry-run shows what --fix would do, so give both.")
    project = open_for_writing(path, roots) if fix else Project.open(path, roots)
    place = project.relative(path)
    paths = _files_under(project, place)
    if paths == [place]:
        _ = project.source(place).tree  # The user asked about this very file, so say why it can't be read.
    survey = Survey(Modules(project), paths)
    read = {module.path for module in survey.surveyed}
    notes = tuple(f"{file} doesn't parse, so every name in it counts as a use." for file in paths if file not in read)
    found = list_unused(survey)
    shown = tuple(one for one in found if CONFIDENCES.index(one.confidence) <= CONFIDENCES.index(confidence))
    change = remove_certain(survey) if fix else None
    fixed = land(project, [change] if change.files else [], dry_run=dry_run) if change else None
    return UnusedReport(shown, len(found) - len(shown), len(read), notes, fixed)


def _files_under(project: Project, place: str) -> list[str]:
    """Excluded, generated and linked files still count as users, but nothing in them is reported."""
    under = [path for path in project.python_paths if not place or f"{path}/".startswith(f"{place}/")]
    if not under:
        problem = "holds no Python file of the project" if (project.root / place).exists() else "does not exist"
        raise UsageError(f"`{place or '.'}` {problem}.{suggestion(place, project.python_paths)}")
    own = [path for path in under if not (project.settings.excludes(path) or (project.root / path).is_symlink())]
    if paths := [path for path in own if not generated_marker(project, path)]:
        return paths
    raise UsageError(f"every Python file of `{place or '.'}` is excluded, generated or a link.")
