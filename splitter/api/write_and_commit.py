"""Putting a proved change on the disk and into git: all of it, or none."""

import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from splitter.api.outcome import Commit, Outcome, Progress, outcome_of
from splitter.api.undoing import restore_interrupted, restore_journal
from splitter.errors import SplitterError, UsageError
from splitter.project import Project, StrPath
from splitter.project.changes import ChangeSet
from splitter.writing.files import read_version
from splitter.writing.interrupts import one_interrupt
from splitter.writing.state import State
from splitter.writing.steps import Route, find_route
from splitter.writing.transaction import Transaction

if TYPE_CHECKING:
    from splitter.history.commits import Stack


class CheckFailed(SplitterError):
    """The user's own check failed on the changed project."""

    kind = "test"


@dataclass(frozen=True)
class WriteOptions:
    """How a change is checked and written."""

    dry_run: bool = False
    commit: bool = False
    keep_blame: bool = False
    test: str | None = None
    """A shell command that must do no worse after the change than before it."""
    message: str | None = None
    """What each commit's subject starts with."""
    run: bool | None = None
    """Whether to import the code before and after, and compare. `None` leaves it to the settings."""
    python: StrPath | None = None
    """The interpreter for `run`."""

    def __post_init__(self) -> None:
        if self.test is not None and not self.test.strip():
            raise UsageError('--test needs a command, such as --test "pytest -q".')
        if self.message and not self.commits:
            raise UsageError("--message starts the subject of each commit, so it needs --commit or --keep-blame.")
        if self.message and len(self.message.splitlines()) > 1:
            raise UsageError('--message is the start of a subject, such as "refactor: ", so it must be one line.')

    @property
    def commits(self) -> bool:
        return self.commit or self.keep_blame

    @property
    def subject_prefix(self) -> str:
        return f"{self.message.strip()} " if self.message and self.message.strip() else ""


def open_for_writing(start: StrPath = ".", roots: Sequence[StrPath] = ()) -> Project:
    """The project around a file or folder, once any run that was cut short in it has been taken back."""
    restore_interrupted(start, refuse_if_busy=True)
    return Project.open(start, roots)


def land(
    project: Project,
    steps: Sequence[ChangeSet],
    options: WriteOptions | None = None,
    *,
    dry_run: bool = False,
    commit: bool = False,
    keep_blame: bool = False,
    test: str | None = None,
    progress: Progress = lambda message: None,
) -> Outcome:
    """Write proved steps, each relative to the one before. With `commit` or `keep_blame`, each becomes a commit.

    `test` is a shell command. If it fails, or anything else does, the project is put back as it was.
    """
    options = options or WriteOptions(dry_run, commit, keep_blame, test)
    dry_run, test = options.dry_run, options.test
    steps = [replace(step, title=options.subject_prefix + step.title) for step in steps]
    state = State(project.root)
    notes = [note for step in steps for note in step.notes]
    with ExitStack() as held:
        if not dry_run:
            held.enter_context(state.locked())
            restore_journal(state)
        route = find_route(project.root, steps)
        stack = None
        if options.commits and route.steps:
            from splitter.history.commits import Stack
            from splitter.history.repository import open_repository

            repository = held.enter_context(open_repository(project.root))
            stack = Stack(repository, route, options.keep_blame, options.subject_prefix)
            notes += [f"{path} is untracked, so its change is not committed." for path in sorted(stack.untracked)]
        outcome = outcome_of(route.before, route.after, [step.change.title for step in route.steps], notes)
        if dry_run:
            from splitter.writing.patch import make_patch

            unrun = ("A dry run doesn't run the --test command.",) if test else ()
            diff = make_patch(route.before, route.after, route.renames)
            return replace(outcome, dry_run=True, diff=diff, notes=outcome.notes + unrun)
        return _carry_out(state, route, stack, test, outcome, progress) if route.steps else outcome


def _carry_out(
    state: State,
    route: Route,
    stack: "Stack | None",
    test: str | None,
    outcome: Outcome,
    progress: Progress,
) -> Outcome:
    transaction = Transaction(state, route, stack.commits if stack else None)
    with one_interrupt() as ignore_interrupts:
        try:
            transaction.begin()
            # The check comes before any commit, so that no hook acts on a change that then fails it.
            if test or not stack:
                transaction.write(route.after)
            if test:
                progress("")
                _run_check(test, state.root)
            if stack:
                outcome = _commit_steps(transaction, route, stack, outcome, progress)
            transaction.finish(stack.commits if stack else None)
        except BaseException as error:
            ignore_interrupts()
            standing = _take_back(transaction, stack)
            if isinstance(error, SplitterError):
                gap = "" if error.message.endswith("\n") else " "
                raise type(error)(error.message + gap + standing, error.path, error.line) from None
            if isinstance(error, OSError):
                raise SplitterError(f"{error.strerror or error}. {standing}", error.filename) from error
            error.add_note(standing)
            raise
    return outcome


def _run_check(command: str, root: Path) -> None:
    try:
        folder = Path.cwd() if Path.cwd().is_relative_to(root) else root
    except FileNotFoundError:  # The change has moved the working folder.
        folder = root
    # Its output joins splitter's own progress, so that stdout holds only the result.
    status = subprocess.run(command, shell=True, cwd=folder, stdout=2).returncode
    if status:
        raise CheckFailed(f"`{command}` failed with exit {status} after the change.")


def _commit_steps(
    transaction: Transaction, route: Route, stack: "Stack", outcome: Outcome, progress: Progress
) -> Outcome:
    commits = []
    reworked: set[str] = set()
    for number, step in enumerate(route.steps, 1):
        progress(f"Commit {number} of {len(route.steps)}: {step.change.title}")
        transaction.write(step.tree)
        if paths := stack.paths_of(step):
            commits.append(Commit(stack.commit(step), step.change.title))
            found = {path: read_version(stack.repository.root / path) for path in paths}
            meant = {file.path: file.after for file in step.change.files}
            if edited := {path for path, now in found.items() if (now and now.content) != meant[path]}:
                transaction.adopt(edited - stack.uncommitted())
                reworked |= edited
    notes = [f"A commit hook edited {path}; the proof doesn't cover its edits." for path in sorted(reworked)]
    notes += [f"A commit hook added {path} to the commits." for path in sorted(stack.added_by_hooks)]
    return replace(outcome, commits=tuple(commits), notes=(*outcome.notes, *notes))


def _take_back(transaction: Transaction, stack: "Stack | None") -> str:
    """Undo a change that failed part of the way, and say where things stand."""
    if not transaction.state.journal.exists():
        return "No file is left half changed."
    standing = "Every file is as it was before."
    try:
        if stack:
            standing += stack.take_back(transaction.journal.files)
        if saved := transaction.roll_back():
            standing += f" Files that something else edited meanwhile are saved in {saved}."
    except (OSError, SplitterError) as error:
        return f"Putting things back failed too ({error}). Nothing is lost: once that is fixed, run `splitter undo`."
    return standing
