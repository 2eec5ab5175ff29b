"""`check`: run the guard, fix what can be fixed, and keep the baseline tight."""

import os
import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from splitter.errors import Refusal, UsageError, suggestion
from splitter.guard.findings import CheckResult, Finding
from splitter.guard.inspection import Inspection, Request, inspect
from splitter.guard.scopes import find_scopes
from splitter.guard.selection import Selection
from splitter.project import Project, StrPath

_FIXABLE = ("placement", "old-import")


@dataclass
class _Log:
    written: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check(
    *paths: StrPath,
    max_lines: int | None = None,
    max_bytes: int | None = None,
    since: str | None = None,
    fix: bool = False,
    update_baseline: bool = False,
    frozen: bool = False,
    allow_empty: bool = False,
    roots: Sequence[StrPath] = (),
) -> CheckResult:
    """Check sizes, layers and placement under `paths`, or else under the working folder.

    A check that passes tightens the baseline, unless `frozen` makes a loose baseline a finding.
    Raises `UsageError` for wrong settings, a rule that names nothing, or no file to check.
    """
    if frozen and update_baseline:
        raise UsageError("--frozen leaves the baseline alone, and --update-baseline writes it. Give one of them.")
    if any(limit is not None and limit < 1 for limit in (max_lines, max_bytes)):
        raise UsageError("a limit must be above 0.")
    given = [os.path.abspath(os.fspath(path).replace("\\", "/")) for path in paths or ["."]]
    start = os.path.commonpath(given)
    project = Project.open(start, roots)
    selected = [_existing(project, path) for path in given]
    request = Request(Selection(selected), max_lines, max_bytes, tuple(map(project.relative, roots)), update_baseline)
    log = _Log()
    if fix:
        _fix(start, roots, request._replace(record=False), since, log)
        project = Project.open(start, roots)
    inspections = _inspect(project, request, since)
    findings = [_advised(finding, project, request) for inspection in inspections for finding in inspection.findings]
    checked = len({path for inspection in inspections for path in inspection.checked})
    if not checked and not findings and not allow_empty:
        raise _nothing_checked(selected, since)
    # After a failure the user is in the middle of something, such as a rename, and may need the old entries.
    may_tighten = update_baseline or CheckResult(tuple(findings), checked).ok
    for inspection in inspections:
        log.notes += inspection.notes
        if inspection.baseline is None or not may_tighten:
            continue
        path = inspection.project.settings.baseline
        if frozen:
            message = "offenders have shrunk, moved or gone. Run the check without --frozen, and commit this file."
            findings.append(Finding("baseline", path, 1, message, command="splitter check"))
        elif update_baseline:
            store(project, path, inspection.baseline)
            log.written.append(path)
        else:
            _tighten(project, path, inspection.baseline, log)
    findings = sorted(set(findings), key=lambda one: (one.path, one.line, one.rule != "lines", one.message))
    baselined = sum(inspection.baselined for inspection in inspections)
    return CheckResult(tuple(findings), checked, baselined, tuple(dict.fromkeys(log.written)), tuple(log.notes))


def _fix(start: str, roots: Sequence[StrPath], request: Request, since: str | None, log: _Log) -> None:
    from splitter.api.fixing import fix_placement
    from splitter.api.opening import open_for_writing

    for inspection in _inspect(open_for_writing(start, roots), request, since):
        written, notes = fix_placement(inspection.project, [one for one in inspection.findings if one.rule in _FIXABLE])
        log.written += written
        log.notes += notes


def _nothing_checked(selected: list[str], since: str | None) -> UsageError:
    where = ", ".join(f"`{path or '.'}`" for path in selected[:5])
    what = f"has changed since {since}" if since else "is there"
    return UsageError(
        f"no file was checked: under {where}, no text file {what} that is not excluded or ignored. "
        "Pass --allow-empty if that is fine."
    )


def _tighten(project: Project, path: str, baseline: bytes, log: _Log) -> None:
    """Nobody asked for this write, so a read-only checkout doesn't fail the check."""
    try:
        store(project, path, baseline)
    except OSError as error:
        log.notes.append(f"{path} could be tighter, but can't be written: {error.strerror}.")
    else:
        log.written.append(path)
        log.notes.append(f"Tightened {path}. Commit it.")


def store(project: Project, path: str, data: bytes) -> None:
    """Replace one file at a stroke. This is no step for `undo`, which must still reach the last split."""
    file = (project.root / path).resolve()
    if not file.is_relative_to(project.root) or ".git" in file.relative_to(project.root).parts:
        raise Refusal("this is a link that leads out of the project. Replace it with a file.", path)
    from splitter.writing import write_file

    write_file(file, data)


def _existing(project: Project, given: str) -> str:
    path = project.relative(given)
    if not os.path.lexists(given):
        raise UsageError(f"`{path}` does not exist.{suggestion(path, project.paths())}")
    return path


def _inspect(project: Project, request: Request, since: str | None) -> list[Inspection]:
    with ExitStack() as stack:
        if since is not None:
            request = _changed_since(project, request, since, stack)
        return [inspect(project, scope, request) for scope in find_scopes(project, request.selection)]


def _changed_since(project: Project, request: Request, since: str, stack: ExitStack) -> Request:
    """Commits that only `since` has are somebody else's changes, so the comparison starts where the two parted."""
    from splitter.history.repository import open_repository, project_at

    repository = stack.enter_context(open_repository(project.root))
    commit = repository.resolve(since)
    base = repository.attempt("merge-base", commit, "HEAD").stdout.decode().strip() or commit
    changed = repository.names("diff", "--name-only", "--no-renames", "-z", base, "--")
    changed += repository.names("ls-files", "-z", "--others", "--exclude-standard")
    selection = Selection(request.selection.paths, changed)
    return request._replace(selection=selection, earlier=lambda now: project_at(now, repository, base))


def _advised(finding: Finding, project: Project, request: Request) -> Finding:
    if finding.rule in _FIXABLE:
        return replace(finding, command="splitter check --fix")
    if finding.size is None or finding.generated or finding.severity != "error" or not finding.path.endswith(".py"):
        return finding
    path = os.path.relpath(f"{project.root}/{finding.path}").replace(os.sep, "/")
    words = ["splitter", "plan", f"./{path}" if path.startswith("-") else path]
    for flag, limit in (("--max-lines", request.max_lines), ("--max-bytes", request.max_bytes)):
        words += [flag, str(limit)] if limit else []
    return replace(finding, command=shlex.join(words))
