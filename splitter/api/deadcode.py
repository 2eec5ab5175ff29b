"""Lists and removes code that nothing reaches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from splitter.api.opening import open_for_writing
from splitter.api.outcome import Outcome
from splitter.api.write_and_commit import WriteOptions, land
from splitter.deadcode.listing import Unused, list_unused, remove_certain
from splitter.deadcode.modules import ScannedModules
from splitter.deadcode.survey import Survey
from splitter.errors import UsageError, suggestion
from splitter.model.resolver import Symbol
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
    survey = Survey(ScannedModules(project), paths)
    read = {module.path for module in survey.surveyed}
    notes = tuple(f"{file} doesn't parse, so every name in it counts as a use." for file in paths if file not in read)
    found = list_unused(survey)
    shown = tuple(one for one in found if CONFIDENCES.index(one.confidence) <= CONFIDENCES.index(confidence))
    change = remove_certain(survey) if fix else None
    notes += tuple(_kept_import_notes(survey)) if fix else ()
    fixed = land(project, [change] if change.files else [], WriteOptions(dry_run, run=False)) if change else None
    return UnusedReport(shown, len(found) - len(shown), len(read), notes, fixed)


def _kept_import_notes(survey: Survey) -> Iterator[str]:
    for path, imported, reason in survey.kept_imports:
        if Symbol(path, imported.name) in survey.used_locally:
            yield f"{path}:{imported.line}: only unused code names `{imported.name}`, but its import stays: {reason}."


def _files_under(project: Project, place: str) -> list[str]:
    """The files to report on. Excluded, generated and linked ones are left out, though they still count as users."""
    under = [path for path in project.python_paths if not place or f"{path}/".startswith(f"{place}/")]
    if not under:
        problem = "holds no Python file of the project" if (project.root / place).exists() else "does not exist"
        raise UsageError(f"`{place or '.'}` {problem}.{suggestion(place, project.python_paths)}")
    own = [path for path in under if not (project.settings.excludes(path) or (project.root / path).is_symlink())]
    if paths := [path for path in own if not generated_marker(project, path)]:
        return paths
    raise UsageError(f"every Python file of `{place or '.'}` is excluded, generated or a link.")
