"""`splitter.verify`: whether a change only moved code."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from splitter.api.outcome import Progress
from splitter.carry.demands import Demands, first_few
from splitter.carry.snapshot import Outlines, Snapshot
from splitter.carry.tracing import Tracer
from splitter.errors import SplitterError, UsageError
from splitter.history.repository import Repository, RevisionFiles, open_repository
from splitter.project import Project, StrPath
from splitter.project.files import PLAN_FILE, ChangedFiles
from splitter.proof import Comparison, Finding, compare
from splitter.running.interpreter import interpreter_for

_LEFT_BY_TOOLS = {".splitter", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}


def verify(
    revision: str = "HEAD",
    *,
    project: StrPath = ".",
    roots: Sequence[StrPath] = (),
    allow: Sequence[str] = (),
    tidy: bool | None = None,
    run: bool | None = None,
    python: StrPath | None = None,
    progress: Progress = lambda message: None,
) -> Comparison:
    """Compare a revision with the working tree, untracked files included, or the ends of `OLD..NEW` or `OLD...NEW`.

    `project` is any path inside the repository. Nothing is written. Only with `run` is any of the code run, in a copy.
    """
    if not Path(project).exists():
        raise UsageError(f"`{project}` does not exist.")
    working = Project.open(project, roots)
    working = working.with_settings(working.settings.overruled(allow, tidy=tidy))
    interpreter = interpreter_for(working, run, python)
    with open_repository(working.root) as repository:
        start, end = _ends(repository, revision)
        old = RevisionFiles(repository, start)
        if end:
            new = RevisionFiles(repository, end)
            paths = {path for path in {*old.entries, *new.entries} if old.entries.get(path) != new.entries.get(path)}
            before, after = (Project(working.root, files, working.settings) for files in (old, new))
        else:
            paths = _changed_on_disk(repository, old, working)
            # Files that git finds unchanged are read from disk, which is quicker and has the same line endings.
            stored = {path: _like(old.read(path), working.read(path)) for path in paths}
            before, after = Project(working.root, ChangedFiles(working, stored), working.settings), working
        changed = sorted(path for path in paths if not _is_ignored(path))
        comparison = compare(before, after, changed)
        comparison = replace(comparison, warnings=tuple(_missing_precautions(before, after, changed, comparison)))
        if not interpreter:
            return comparison
        from splitter.api.running import run_both

        # The copy is made from the disk, which may be at neither end of a range.
        stale = _changed_on_disk(repository, old, working) if end else set()
        report = run_both(before, after, sorted({*changed, *stale}), interpreter, progress)
    findings = (Finding("run", each.symbol, each.path, each.line, each.message) for each in report.differences)
    notes = (*comparison.notes, *(f"{warning}." for warning in report.warnings), *report.notes)
    return replace(comparison, findings=(*comparison.findings, *findings), notes=notes)


def _missing_precautions(before: Project, after: Project, changed: list[str], comparison: Comparison) -> Iterator[str]:
    """Asks the mover's analysis about each file that was split, since it knows of hazards that the proof can't see."""
    outlines = Outlines()
    old, new = (Snapshot(project, outlines, project) for project in (before, after))
    tracer = Tracer(old, new, {path: path for path in changed if path.endswith(".py")}, {})
    for path in dict.fromkeys(move.old_path for move in comparison.moves if move.old_path.endswith(".py")):
        with suppress(SplitterError):  # A file that doesn't parse is a finding.
            # A module that moves whole takes its name along.
            if tracer.is_split(path) and len(tracer.trace(path).locations) > 1:
                yield from first_few(path, (each.warning for each in Demands(old, path, tracer).all()))


def _ends(repository: Repository, revision: str) -> tuple[str, str | None]:
    """The two commits; the second is `None` for the working tree."""
    if ".." not in revision or revision.startswith(":/"):
        return repository.resolve(revision), None
    left, dots, right = revision.partition("..." if "..." in revision else "..")
    start, end = repository.resolve(left or "HEAD"), repository.resolve(right or "HEAD")
    if dots == "...":
        start = repository.attempt("merge-base", start, end).stdout.decode().strip()
        if not start:
            hint = "Fetch more history, or use" if repository.is_shallow else "Use"
            raise UsageError(f"the ends of `{revision}` have no common ancestor. {hint} `..` to compare them directly.")
    return start, end


def _changed_on_disk(repository: Repository, old: RevisionFiles, working: Project) -> set[str]:
    tracked = repository.names("diff", "--name-only", "--no-renames", "--no-relative", "-z", old.commit, "--")
    return {*tracked, *(set(working.paths()) - old.entries.keys())}


def _like(stored: bytes | None, on_disk: bytes | None) -> bytes | None:
    """Gives a stored file the line endings of its checkout. Git may convert them, which is no edit."""
    if stored and on_disk and b"\r" not in stored and b"\0" not in stored and b"\r\n" in on_disk:
        return stored.replace(b"\n", b"\r\n")
    return stored


def _is_ignored(path: str) -> bool:
    return posixpath.basename(path) == PLAN_FILE or not _LEFT_BY_TOOLS.isdisjoint(path.split("/"))
