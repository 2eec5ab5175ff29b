"""Brings a branch, or one commit, across a split."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from splitter.api.outcome import Progress
from splitter.carry.outcome import Outcome
from splitter.carry.replay import Replayer
from splitter.carry.session import Session
from splitter.history.repository import open_repository
from splitter.project import Project


def _quietly(message: str) -> None:
    pass


def carry(upstream: str, branch: str | None = None, *, dry_run: bool = False, progress: Progress = _quietly) -> Outcome:
    """Replay the commits of `branch` that `upstream` lacks on top of it."""
    with _session(progress) as session:
        return session.carry(upstream, branch, dry_run)


def pick(commit: str, *, dry_run: bool = False, progress: Progress = _quietly) -> Outcome:
    """Apply one commit to the current branch."""
    with _session(progress) as session:
        return session.pick(commit, dry_run)


def resume(*, skip: bool = False, progress: Progress = _quietly) -> Outcome:
    """Go on after a conflict, with what is staged or without the commit."""
    with _session(progress) as session:
        return session.resume(skip)


def abort() -> Outcome:
    with _session(_quietly) as session:
        return session.abort()


@contextmanager
def _session(progress: Progress) -> Iterator[Session]:
    # Each commit brings a new tree of a million nodes. The replayer frees them itself, and collects now and then.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        folder = Path.cwd()
        with open_repository(folder) as repository:
            replayer = Replayer(repository, lambda: Project.open(folder))
            yield Session(repository, replayer, progress)
    finally:
        if was_enabled:
            gc.enable()
