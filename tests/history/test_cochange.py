import pytest

from splitter.history import cochange
from splitter.history.cochange import Contention, contention, read_changes
from splitter.project import Project

START = """\
import os


def load():
    size = 1
    spare = 0
    return size


@staticmethod
def draw():
    return "a"


def save():
    return 10


TABLE = [
    "one",
    "two",
]
"""


@pytest.fixture
def change(scratch, monkeypatch):
    """Commit replacements in the one Python file, on a day of one year."""

    def commit(day, *replacements):
        path = next(scratch.root.glob("*.py"))
        text = path.read_text()
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        path.write_text(text)
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{1_600_000_000 + day * 86400} +0000")
        scratch.commit(f"Day {day}")

    scratch.write({"big.py": START})
    commit(0)
    return commit


def names(path="big.py"):
    return [sorted(change.names) for change in reversed(read_changes(Project.open(), path).changes)]


def test_changes_are_traced_to_todays_definitions(scratch, change):
    change(1, ("size = 1", "size = 2"), ("return 10", "return 11"))
    change(2, ("    spare = 0\n", ""), ("@staticmethod", "@classmethod"))
    change(3, ("def load():", "def first():\n    pass\n\n\ndef fetch():"), ("size = 2", "size = 3"))
    scratch.git("mv", "--", "big.py", "-größe.py")
    change(4, ('"two"', '"2"'))
    scratch.write({"-größe.py": b"# Not yet committed\r\n" + scratch.read("-größe.py").replace("\n", "\r\n").encode()})
    assert names("-größe.py") == [["fetch", "save"], ["draw", "fetch"], ["fetch", "first"], ["TABLE"]]
    (line,) = read_changes(Project.open(), "-größe.py").changes[0].lines
    assert scratch.read("-größe.py").splitlines()[line - 1] == '    "2",'


def test_moved_definitions_keep_their_past_and_deleted_ones_lose_it(change):
    change(1, ("return 10", "return 11"))
    change(2, ('"a"', '"b"'))
    save = "def save():\n    return 11\n\n\n"
    change(3, (save, ""), ("def load", save + "def load"))
    change(4, ('@staticmethod\ndef draw():\n    return "b"\n\n\n', ""))
    assert names() == [["save"], ["save"]]


def test_a_merged_branch_is_one_change(scratch, change):
    scratch.git("switch", "-qc", "topic")
    change(1, ("size = 1", "size = 2"))
    change(2, ("return 10", "return 11"))
    scratch.git("switch", "-q", "main")
    scratch.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    assert names() == [["load", "save"]]


def test_how_often_changes_meet(change):
    change(1, ("size = 1", "size = 2"), ("return 10", "return 11"))
    change(2, ('"a"', '"b"'))
    change(3, ("size = 2", "size = 3"), ("return 11", "return 12"))
    change(4, ("import os", "import sys"))
    change(90, ('"b"', '"c"'))
    shown = []
    history = read_changes(Project.open(), "big.py", shown.append)
    assert len(shown) == 5
    assert contention(history, {5: "storage.py", 12: "drawing.py", 16: "storage.py"}.get) == Contention(4, 14, 3, 1)


def test_reading_is_bounded(change, monkeypatch):
    change(1, ("size = 1", "size = 2"))
    change(2, ('"a"', '"b"'))
    for bound in ("MOST_CHANGES", "MOST_COMMITS_WALKED", "MOST_BYTES_COMPARED"):
        with monkeypatch.context() as patch:
            patch.setattr(cochange, bound, 1)
            assert names() == [["draw"]]


def test_history_that_cannot_be_read_is_skipped_with_a_note(scratch, change, monkeypatch):
    assert read_changes(Project.open(), "big.py") == cochange.History()
    change(1, ("size = 1", "size = 2"))
    scratch.git("clone", "-q", "--depth=1", scratch.root.as_uri(), "../shallow")
    scratch.write({"../plain/big.py": START, "untracked.py": START})
    assert names("untracked.py") == []
    scratch.git("config", "remote.origin.promisor", "true")
    for folder, reason in ("../shallow", "shallow clone"), ("../plain", "not a git repository"), (".", "partial"):
        history = read_changes(Project.open(folder), "big.py")
        assert not history.changes
        assert reason in history.note
    monkeypatch.setenv("PATH", "")
    assert "not on PATH" in read_changes(Project.open(), "big.py").note
