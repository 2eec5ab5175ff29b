import json
import os
import py_compile

import pytest

from splitter.project.changes import ChangeSet, FileChange
from splitter.writing.state import UNDO_DEPTH
from tests.writing.sample import PROBE, STEPS, creating, fill, picture, split


@pytest.mark.parametrize("in_git", [False, True])
def test_undo_restores_exact_bytes_and_modes_one_change_at_a_time(scratch, in_git):
    fill(scratch)
    if in_git:
        scratch.commit()
    pictures = []
    for step in STEPS:
        pictures.append(picture(scratch.root))
        split([step])
    py_compile.compile("big/reading.py")
    assert "changed app.py" in scratch.splitter("undo").stdout
    assert json.loads(scratch.splitter("undo", "--format", "json").stdout)["created"] == ["big.py"]
    assert picture(scratch.root) == pictures[0]
    assert "nothing to undo" in scratch.splitter("undo", exit_code=1).stderr
    assert not list(scratch.root.rglob("*splitter*"))


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        (lambda path: path.write_text("MINE = 1\n"), "big/reading.py"),
        (lambda path: path.write_text("MINE = 1\n"), "big.py"),
        (lambda path: path.chmod(0o755), "app.py"),
        (lambda path: path.unlink(), "app.py"),
    ],
)
def test_undo_refuses_to_overwrite_later_edits(scratch, edit, path):
    fill(scratch)
    split()
    edit(scratch.root / path)
    before = picture(scratch.root)
    assert f"{path}: this file changed" in scratch.splitter("undo", exit_code=1).stderr
    assert picture(scratch.root) == before


def test_undo_from_a_subfolder_keeps_files_added_later(scratch, monkeypatch):
    fill(scratch)
    split()
    scratch.write({"big/mine.py": "MINE = 1\n"})
    monkeypatch.chdir("big")
    assert "big/mine.py was added later" in scratch.splitter("undo").stdout
    assert os.listdir() == ["mine.py"]
    assert scratch.python(PROBE) == "read a wrote B\n"


def test_a_dry_run_of_undo_is_a_patch(scratch):
    fill(scratch)
    before = scratch.snapshot()
    split()
    (scratch.root.parent / "patch").write_bytes(scratch.splitter("undo", "--dry-run").stdout_bytes)
    scratch.git("apply", "../patch")
    assert scratch.snapshot() == before


def test_a_package_that_moved_away_no_longer_imports_and_comes_back(scratch):
    scratch.write({"old/deep/a.py": "A = 1\n"})
    (scratch.root / "old/deep").chmod(0o770)
    (scratch.root / "new").mkdir()
    before = picture(scratch.root)
    py_compile.compile("old/deep/a.py")
    moved = FileChange("new/a.py", None, b"A = 1\n", origin="old/deep/a.py", renamed=True)
    split([ChangeSet("Move", (FileChange("old/deep/a.py", b"A = 1\n", None), moved))])
    assert scratch.python("import importlib.util as u; print(u.find_spec('old'))") == "None\n"
    scratch.splitter("undo")
    assert picture(scratch.root) == before


def test_bytecode_of_the_same_size_and_second_is_not_trusted(scratch):
    scratch.write({"a.py": "A = 1\n"})
    split([ChangeSet("Edit", (FileChange("a.py", b"A = 1\n", b"A = 2\n"),))])
    os.utime("a.py", (1000, 1000))
    py_compile.compile("a.py")
    scratch.splitter("undo")
    os.utime("a.py", (1000, 1000))
    assert scratch.python("import a; print(a.A)") == "1\n"


def test_only_the_latest_changes_are_kept(scratch):
    for number in range(UNDO_DEPTH + 2):
        split(creating(f"m{number}.py"))
    for _ in range(UNDO_DEPTH):
        scratch.splitter("undo")
    scratch.splitter("undo", exit_code=1)
    assert sorted(scratch.snapshot()) == ["m0.py", "m1.py"]
