"""Putting a proved change on the disk and into git: all of it, or none."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from splitter.api.outcome import Commit, Outcome, Progress, outcome_of
from splitter.api.undoing import restore_journal
from splitter.errors import SplitterError, UsageError
from splitter.project import Project, StrPath
from splitter.project.changes import ChangeSet, FileChange
from splitter.project.risks import costliest_first
from splitter.running.interpreter import interpreter_for
from splitter.running.suite import compare_suites, run_after, run_before
from splitter.writing.files import read_version
from splitter.writing.interrupts import one_interrupt
from splitter.writing.state import State
from splitter.writing.steps import Route, find_route
from splitter.writing.transaction import Transaction

if TYPE_CHECKING:
    from splitter.history.commits import Stack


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


def land(
    project: Project,
    steps: Sequence[ChangeSet],
    options: WriteOptions | None = None,
    *,
    progress: Progress = lambda message: None,
) -> Outcome:
    """Write proved steps, each relative to the one before. If a check or anything else fails, all is put back."""
    options = options or WriteOptions(run=False)
    python = interpreter_for(project, options.run, options.python)
    steps = [replace(step, title=options.subject_prefix + step.title) for step in steps]
    state = State(project.root)
    warnings = tuple(dict.fromkeys(warning for step in steps for warning in step.warnings))
    notes = [*(note for step in steps for note in step.notes), *warnings]
    with ExitStack() as held:
        if not options.dry_run:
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
        outcome = replace(outcome, warnings=warnings, risks=costliest_first(r for step in steps for r in step.risks))
        writer = _Writer(project, route, options.test, python, progress)
        if options.dry_run:
            return writer.preview(outcome)
        return writer.write(state, stack, outcome) if route.steps else outcome


@dataclass(frozen=True)
class _Writer:
    """Takes a project along a route, with the checks that the user has asked for."""

    project: Project
    route: Route
    test: str | None
    python: str | None
    progress: Progress

    def preview(self, outcome: Outcome) -> Outcome:
        from splitter.writing.patch import make_patch

        route = self.route
        outcome = self._run(outcome, None) if route.steps else outcome
        unrun = ("A dry run doesn't run the --test command.",) if self.test else ()
        diff = make_patch(route.before, route.after, route.renames)
        return replace(outcome, dry_run=True, diff=diff, notes=outcome.notes + unrun)

    def write(self, state: State, stack: "Stack | None", outcome: Outcome) -> Outcome:
        route = self.route
        tests_before = run_before(self.test, state.root, self.progress) if self.test else None
        transaction = Transaction(state, route, stack.commits if stack else None)
        with one_interrupt() as ignore_interrupts:
            try:
                transaction.begin()
                # The checks come before any commit, so that no hook acts on a change that then fails them.
                outcome = self._run(outcome, transaction)
                if self.test or not stack:
                    transaction.write(route.after)
                if self.test and tests_before:
                    self.progress("")
                    notes = compare_suites(self.test, tests_before, run_after(self.test, state.root))
                    outcome = replace(outcome, notes=(*outcome.notes, *notes))
                if stack:
                    outcome = _commit_steps(transaction, route, stack, outcome, self.progress)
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

    def _run(self, outcome: Outcome, transaction: Transaction | None) -> Outcome:
        if not self.python:
            return outcome
        from splitter.api.running import run_both, with_report

        route = self.route

        def write(is_new: bool) -> None:
            assert transaction
            transaction.write(route.after if is_new else route.before)

        before, after = (
            self.project.after(FileChange(path, None, version.content if version else None) for path, version in tree)
            for tree in (route.before.items(), route.after.items())
        )
        report = run_both(before, after, list(route.before), self.python, self.progress, write if transaction else None)
        outcome = with_report(outcome, report)
        if transaction:
            transaction.check_unedited()
        return outcome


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
