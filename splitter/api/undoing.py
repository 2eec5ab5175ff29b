"""Taking a change back: one that was made, or one that was cut short."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from splitter.api.outcome import Outcome, outcome_of
from splitter.errors import Refusal
from splitter.project import StrPath
from splitter.writing.destinations import check_contained, check_writable
from splitter.writing.files import Version, folders_above, read_version
from splitter.writing.interrupts import one_interrupt
from splitter.writing.journal import Commits, Journal, digest, load_journal, save_journal
from splitter.writing.state import Busy, State, state_around
from splitter.writing.steps import Tree
from splitter.writing.transaction import edited_files, restore

if TYPE_CHECKING:
    from splitter.history.repository import Repository


def undo(start: StrPath = ".", *, dry_run: bool = False) -> Outcome:
    """Restore the bytes and modes from before the last change, and take its commits off the branch."""
    state = state_around(start)
    if not state.journal.exists() and not state.undo_records():
        raise Refusal(f"there is nothing to undo: splitter has no record of a change in {state.root}.")
    with state.locked():
        interrupted = state.journal.exists()
        record = state.journal if interrupted else state.undo_records()[-1]
        journal = load_journal(record)
        found = _read_files(state.root, journal)
        if interrupted:
            _check_restorable(state, journal)
            notes = ["That run was cut short."]
        else:
            _check_unedited(state.root, journal, found)
            journal, notes = _settle_commits(state.root, journal)
        old = {path: file.before for path, file in journal.files.items()}
        notes += _folders_that_stay(state.root, journal)
        outcome = outcome_of(found, old, [f"Undo: {title}" for title in reversed(journal.titles)], notes)
        if dry_run:
            from splitter.writing.patch import make_patch

            return replace(outcome, dry_run=True, diff=make_patch(found, old, {}))
        # Once the record is the journal again, an undo that is cut short is finished by the next command.
        save_journal(record, journal)
        os.replace(record, state.journal)
        _restore(state, journal)
        return outcome


def restore_interrupted(start: StrPath = ".", *, refuse_if_busy: bool = False) -> None:
    """Take back a run that was cut short in the project around `start`. One that is still going is left alone."""
    state = state_around(start)
    if state.journal.exists():
        try:
            with state.locked():
                restore_journal(state)
        except Busy:
            if refuse_if_busy:
                raise


def restore_journal(state: State) -> None:
    """Rolls back what a dead run left half done. The caller holds the lock, so no journal is a live run's."""
    if state.journal.exists():
        import logging

        journal = load_journal(state.journal)
        _check_restorable(state, journal)
        _restore(state, journal)
        logging.getLogger("splitter").warning("note: an earlier run was interrupted; its files have been restored.")


def _restore(state: State, journal: Journal) -> None:
    with one_interrupt() as ignore_interrupts:
        ignore_interrupts()
        if journal.commits:
            from splitter.history.commits import rewind

            rewind(_repository(state.root), journal.commits, journal.files)
        restore(state, journal, journal.files)


def _repository(root: Path) -> "Repository":
    from splitter.history.repository import open_repository

    return open_repository(root)


def _read_files(root: Path, journal: Journal) -> dict[str, Version | None]:
    for path in journal.files:
        check_contained(root, path)
    return {path: read_version(root / path) for path in journal.files}


def _check_restorable(state: State, journal: Journal) -> None:
    way_out = f"or delete {state.journal} to keep everything as it is now."
    if edited := edited_files(state.root, journal, journal.files):
        message = "an earlier run was interrupted, and restoring this file would lose the edits made to it since."
        raise Refusal(f"{message} Move the file away and run again, {way_out}", edited[0])
    if commits := journal.commits:
        from splitter.history.commits import can_rewind

        if not can_rewind(_repository(state.root), commits, journal.files):
            raise Refusal(
                f"an earlier run was interrupted while committing to {_branch_name(commits)}, which was at "
                f"{commits.base[:10]}, and git has moved on since. Go back there and run again, {way_out}"
            )


def _check_unedited(root: Path, journal: Journal, found: Tree) -> None:
    edited = []
    for path, file in journal.files.items():
        now = found[path]
        as_written = digest(now) == file.written[-1] and bool(now and now.executable) == file.executable
        as_before = _essence(now) == _essence(file.before)
        if not as_written and not as_before:
            edited.append(path)
        elif now != file.before:
            check_writable(root, path)
    if edited:
        first, *others = sorted(edited)
        also = f" (as did {', '.join(others)})" if others else ""
        message = f"this file changed after splitter wrote it{also}, and undo would overwrite that."
        raise Refusal(f"{message} Take those edits back, or stash them, and run again.", first)


def _essence(version: Version | None) -> tuple[bytes, bool] | None:
    """What survives a checkout, which sets the other bits of a mode afresh."""
    return (version.content, version.executable) if version else None


def _settle_commits(root: Path, journal: Journal) -> tuple[Journal, list[str]]:
    """Commits leave the branch only while they are its last, and unpublished. Else only the files are restored."""
    commits = journal.commits
    if commits is None:
        return journal, []
    from splitter.history.commits import is_pushed, staged_paths

    repository, branch = _repository(root), _branch_name(commits)
    repository.check_idle()
    if repository.branch() != commits.branch:
        raise Refusal(f"the last change was committed to {branch}. Switch back to it, and run again.")
    head = repository.resolve("HEAD")
    if head != commits.tip or is_pushed(repository, commits):
        reason = "they have been pushed" if head == commits.tip else f"{branch} has moved on"
        notes = [] if head == commits.base else [f"The commits stay, since {reason}. Commit the restored files."]
        return replace(journal, commits=None), notes
    if path := min(staged_paths(repository, head) & journal.files.keys(), default=None):
        raise Refusal("this file has staged edits, which undo would overwrite. Unstage or stash them first.", path)
    return journal, [f"Moved {branch} back to {commits.base[:10]}; the commits ended at {head[:10]}."]


def _folders_that_stay(root: Path, journal: Journal) -> list[str]:
    made = [folder for folder in folders_above(journal.files) if folder not in journal.folders]
    known = {*journal.files, *made}
    return [
        f"{folder}/{name} was added later, so it stays, and its folder too."
        for folder in made
        if (root / folder).is_dir()
        for name in sorted(os.listdir(root / folder))
        if f"{folder}/{name}" not in known and name != "__pycache__" and not name.startswith(".splitter-")
    ]


def _branch_name(commits: Commits) -> str:
    return str(commits.branch or "the detached head").removeprefix("refs/heads/")
