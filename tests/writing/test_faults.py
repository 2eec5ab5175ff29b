"""A fault at every call that changes the disk: the tree ends as the old one or the new one."""

import errno
import os
import shutil
import signal
from contextlib import suppress
from itertools import count

import pytest

from splitter.api.opening import open_for_writing
from splitter.api.undoing import undo
from splitter.cli.writing import restore_before
from splitter.errors import Refusal, SplitterError
from splitter.history.repository import Repository
from tests.history.git import standing
from tests.writing.sample import creating, fill, picture, split

WRITES = ("open", "fsync", "chmod", "replace", "unlink", "mkdir", "rmdir")


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def read_only():
    raise PermissionError(errno.EACCES, "Permission denied")


def interrupt():
    raise KeyboardInterrupt


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def run_with_fault(action, fault, at, lasting=False, calls=tuple((os, name) for name in WRITES)):
    """Run in a child process, in which the `at`th of the calls fails. Returns whether it got that far."""
    child = os.fork()
    if child == 0:
        numbers, status = count(), 2

        def faulty(real):
            def call(*args, **options):
                number = next(numbers)
                if number == at or (lasting and number > at):
                    fault()
                return real(*args, **options)

            return call

        try:
            for owner, name in calls:
                setattr(owner, name, faulty(getattr(owner, name)))
            with suppress(SplitterError, OSError, KeyboardInterrupt):
                action()
            status = int(next(numbers) > at)
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 1, -signal.SIGKILL)
    return status != 0


def each_fault(scratch, action, fault, **options):
    """Yield after each faulty run, which starts from a fresh copy of the project."""
    start = shutil.copytree(scratch.root, scratch.root.parent / "start")
    for at in count():
        shutil.rmtree(scratch.root)
        os.chdir(shutil.copytree(start, scratch.root))
        if not run_with_fault(action, fault, at, **options):
            assert at > 10
            return
        yield at


@pytest.fixture
def trees(scratch, monkeypatch):
    """The old tree and the new one."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    fill(scratch)
    old = picture(scratch.root)
    split()
    new = picture(scratch.root)
    undo()
    return old, new


@pytest.mark.parametrize("fault", [full_disk, read_only, interrupt])
def test_after_a_passing_fault_the_tree_is_whole_at_once(scratch, trees, fault):
    for at in each_fault(scratch, split, fault):
        assert picture(scratch.root) in trees, at


@pytest.mark.parametrize("fault", [full_disk, kill])
def test_after_a_lasting_fault_the_next_command_restores_the_tree(scratch, trees, fault):
    old, new = trees
    torn = 0
    for at in each_fault(scratch, split, fault, lasting=True):
        torn += picture(scratch.root) not in trees
        open_for_writing()
        if picture(scratch.root) == new:
            undo()
        assert picture(scratch.root) == old, at
    assert torn


def test_an_undo_that_is_killed_is_finished_or_can_be_repeated(scratch, trees):
    old, new = trees
    split()
    for at in each_fault(scratch, undo, kill):
        open_for_writing()
        if picture(scratch.root) == new:
            undo()
        assert picture(scratch.root) == old, at


@pytest.mark.parametrize("fault", [interrupt, kill])
def test_a_fault_between_git_commands_leaves_no_commit_behind(scratch, trees, fault):
    scratch.commit()
    scratch.write({"other.py": "STAGED = 1\n"})
    scratch.git("add", "other.py")
    before = standing(scratch)
    for at in each_fault(scratch, lambda: split(commit=True), fault, calls=[(Repository, "attempt")]):
        if fault is kill:
            open_for_writing()
        assert standing(scratch) == before, at


def test_any_command_restores_and_undo_goes_no_further(scratch, trees):
    split(creating("earlier.py"))
    before = picture(scratch.root)
    assert run_with_fault(split, kill, 3, calls=[(os, "replace")])
    restore_before("undo")
    assert "cut short" in scratch.splitter("undo").stdout
    assert picture(scratch.root) == before
    assert run_with_fault(split, kill, 3, calls=[(os, "replace")])
    restore_before("check")
    assert picture(scratch.root) == before


def test_restoring_never_overwrites_an_edit_made_after_the_kill(scratch, trees, caplog):
    assert run_with_fault(split, kill, 3, calls=[(os, "replace")])
    scratch.write({"app.py": "MINE = 1\n"})
    with pytest.raises(Refusal, match="app.py: an earlier run was interrupted"):
        open_for_writing()
    assert scratch.read("app.py") == "MINE = 1\n"
    (scratch.root / "app.py").unlink()
    open_for_writing()
    assert picture(scratch.root) == trees[0]
    assert "have been restored" in caplog.text
