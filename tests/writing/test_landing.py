import json
import os
import shlex
import sys

import pytest

from splitter.api.opening import open_for_writing
from splitter.api.write_and_commit import land
from splitter.errors import ProofFailure, Refusal, SplitterError, UsageError
from splitter.project.changes import ChangeSet, FileChange
from splitter.writing import check_destination, write_file
from splitter.writing.state import State
from tests.writing.sample import APP, BIG, NEW_APP, PROBE, STEPS, creating, fill, picture, split

PYTHON = shlex.quote(sys.executable)


def test_steps_land_as_one_change_with_their_modes(scratch):
    fill(scratch)
    behaviour = scratch.python(PROBE)
    outcome = split()
    assert scratch.python(PROBE) == behaviour
    assert outcome.created == ("big/__init__.py", "big/reading.py", "big/writing.py")
    assert (outcome.changed, outcome.deleted, outcome.notes) == (("app.py",), ("big.py",), ("`__module__` changes.",))
    modes = {path: mode & 0o777 for path, (mode, content) in picture(scratch.root).items() if content}
    assert [modes[path] for path in ("app.py", *outcome.created)] == [0o604, 0o750, 0o640, 0o640]


@pytest.mark.parametrize("in_git", [False, True])
def test_a_dry_run_and_a_refusal_leave_no_trace(scratch, in_git):
    fill(scratch)
    if in_git:
        scratch.commit()
    before = picture(scratch.root)
    assert split(dry_run=True, test="exit 1").diff
    with pytest.raises(Refusal):
        split(creating("../out.py"))
    scratch.splitter("undo", exit_code=1)
    assert picture(scratch.root) == before
    assert not State(scratch.root).folder.exists()


def test_state_made_outside_git_never_shows_in_git(scratch):
    fill(scratch)
    split()
    scratch.git("init", "-q")
    assert "splitter" not in scratch.git("status", "--porcelain", "--untracked-files=all")


@pytest.mark.parametrize("edit", [{"app.py": "EDITED = 1\n"}, {"big/writing.py": "MINE = 1\n"}])
def test_a_file_edited_since_it_was_read_stops_the_run(scratch, edit):
    fill(scratch)
    scratch.write(edit)
    before = picture(scratch.root)
    with pytest.raises(Refusal, match=f"{next(iter(edit))}: this file changed"):
        split()
    assert picture(scratch.root) == before


def test_an_edit_in_the_middle_of_writing_is_left_in_place(scratch, monkeypatch):
    fill(scratch)
    before, rename = picture(scratch.root), os.replace

    def edit_then_rename(draft, target):
        if target.name == "reading.py":
            (scratch.root / "app.py").write_bytes(b"EDITED = 1\n")
        rename(draft, target)

    monkeypatch.setattr(os, "replace", edit_then_rename)
    with pytest.raises(Refusal, match="app.py: this file changed"):
        split()
    assert picture(scratch.root) == {**before, "app.py": (before["app.py"][0], b"EDITED = 1\n")}


def test_steps_that_do_not_follow_each_other_are_a_bug(scratch):
    fill(scratch)
    with pytest.raises(ProofFailure):
        split([STEPS[0], STEPS[0]])


def test_two_runs_cannot_interleave(scratch):
    fill(scratch)
    project = open_for_writing()
    with State(scratch.root).locked(), pytest.raises(Refusal, match="another splitter run"):
        land(project, STEPS)
    land(project, STEPS)
    with pytest.raises(Refusal, match="changed after splitter read it"):
        land(project, STEPS)


def test_a_run_inside_the_check_does_not_take_the_outer_one_back(scratch):
    fill(scratch)
    inner = "from splitter.api.undoing import restore_interrupted; restore_interrupted()"
    split(test=f"{PYTHON} -c '{inner}' && ! {PYTHON} -m splitter undo && test -f big/reading.py")
    assert (scratch.root / "app.py").read_bytes() == NEW_APP


def test_a_failed_check_puts_everything_back(scratch, monkeypatch, capfd):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    fill(scratch)
    before = picture(scratch.root)
    with pytest.raises(SplitterError, match="exit 3.*Every file is as it was"):
        split(test=f"{PYTHON} -c 'import big.reading; print(\"ran\"); exit(3)'")
    assert picture(scratch.root) == before
    assert capfd.readouterr() == ("", "ran\n")
    with pytest.raises(UsageError):
        split(test=" ")


def test_edits_made_during_a_failed_check_are_saved(scratch):
    fill(scratch)
    before = picture(scratch.root)
    with pytest.raises(SplitterError, match="saved in"):
        split(test="rm big/reading.py && echo '# mine' >> app.py; test -f big.py")
    assert picture(scratch.root) == before
    assert [path.read_bytes() for path in scratch.root.glob(".splitter/saved-*/app.py")] == [NEW_APP + b"# mine\n"]


def test_a_read_only_file_is_refused(scratch, monkeypatch):
    fill(scratch)
    # The superuser may write anything, so the answer of the system is stood in for.
    monkeypatch.setattr(os, "access", lambda path, _: path.name != "app.py")
    with pytest.raises(Refusal, match="app.py: this file is read-only"):
        split()
    assert (scratch.root / "big.py").read_bytes() == BIG


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("../outside/new.py", "inside the project"),
        ("pkg/../../outside/new.py", "inside the project"),
        ("..\\outside\\new.py", "inside the project"),
        ("{outside}/new.py", "inside the project"),
        ("C:/new.py", "inside the project"),
        ("nul\0.py", "inside the project"),
        ("", "inside the project"),
        (".git/hooks/new.py", "git's or splitter's own"),
        (".GIT./new.py", "git's or splitter's own"),
        (".splitter/new.py", "git's or splitter's own"),
        ("linked/new.py", "symbolic link"),
        ("dangling.py", "symbolic link"),
        ("vendor/new.py", "another git repository"),
        ("build/new.py", r"\.gitignore:1: git ignores `build/new.py`"),
        (":odd_pb2.py", r"\.gitignore:2: git ignores"),
        ("pkg/Models.py", "only by case from `pkg/models.py`"),
        ("PKG/new.py", "only by case from `pkg`"),
        ("pkg/models.py/new.py", "is not a folder"),
        ("pkg", "is not a plain file"),
    ],
)
def test_unsafe_destinations_are_refused(scratch, path, reason):
    outside = scratch.root.parent / "outside"
    outside.mkdir()
    scratch.write({"pkg/models.py": "", ".gitignore": "build/\n*_pb2.py\n!kept_pb2.py\n", "vendor/.git": ""})
    (scratch.root / "linked").symlink_to(outside)
    (scratch.root / "dangling.py").symlink_to(outside / "new.py")
    scratch.git("init", "-q")
    path, before = path.format(outside=outside), picture(scratch.root.parent)
    check_destination(open_for_writing(), "kept_pb2.py")
    with pytest.raises(Refusal, match=reason):
        check_destination(open_for_writing(), path)
    for dry_run in (True, False):
        with pytest.raises(Refusal, match=reason):
            split(creating(path), dry_run=dry_run)
    assert picture(scratch.root.parent) == before


def test_two_new_files_may_not_differ_only_by_case(scratch):
    with pytest.raises(Refusal, match="only by case"):
        split(creating("new/a.py") + creating("new/A.py"))


def test_links_lead_no_write_elsewhere(scratch):
    fill(scratch)
    outside = scratch.root.parent / "outside"
    outside.mkdir()
    os.link(scratch.root / "app.py", outside / "app.py")
    (outside / "app.cpython-311.pyc").write_bytes(b"")
    (scratch.root / "__pycache__").symlink_to(outside)
    (scratch.root / ".splitter").symlink_to(outside)
    before = picture(outside)
    with pytest.raises(Refusal, match="symbolic link"):
        split()
    (scratch.root / ".splitter").unlink()
    split()
    assert picture(outside) == before


def test_a_link_follows_the_edit_of_its_target(scratch):
    fill(scratch)
    (scratch.root / "alias.py").symlink_to("app.py")
    split([ChangeSet("Edit", tuple(FileChange(path, APP, b"A = 1\n") for path in ("alias.py", "app.py")))])
    assert (scratch.root / "alias.py").is_symlink()
    assert scratch.read("alias.py") == "A = 1\n"


def test_a_journal_from_a_stranger_writes_nothing_outside(scratch):
    file = {"before": {"base64": "QQ==", "mode": 0o644}, "written": [None], "executable": False}
    journal = {"version": 1, "titles": [], "files": {"../out.py": file}, "folders": {}, "commits": None}
    for text, reason in [
        (json.dumps(journal), "inside the project"),
        (json.dumps({**journal, "version": 2}), "format version 2"),
        (json.dumps({**journal, "commits": {"branch": None, "base": "--all"}}), "damaged"),
        ("[", "damaged"),
    ]:
        scratch.write({".splitter/journal.json": text})
        with pytest.raises(SplitterError, match=reason):
            open_for_writing()
    assert not (scratch.root.parent / "out.py").exists()


def test_write_file_keeps_the_mode_and_follows_no_link(scratch):
    fill(scratch)
    write_file(scratch.root / "app.py", b"new")
    assert picture(scratch.root)["app.py"] == (0o100604, b"new")
    (scratch.root / "plan.toml").symlink_to("app.py")
    with pytest.raises(Refusal, match="link"):
        write_file(scratch.root / "plan.toml", b"other")
    assert scratch.read("app.py") == "new"
