import tomllib

import pytest

from tests.guard.helpers import found, lines, report

BASELINE = "splitter-baseline.toml"


def recorded(scratch):
    return {
        row["path"]: row.get("size", row.get("subject")) for row in tomllib.loads(scratch.read(BASELINE))["offenders"]
    }


@pytest.fixture
def old(scratch):
    scratch.write({"splitter.toml": "max-lines = 20", "a.py": lines(50, "a"), "b.py": lines(50, "b")})
    scratch.splitter("check", "--update-baseline")
    return scratch


def test_old_offenders_pass_until_they_grow(old):
    assert report(old, exit_code=0)["baselined"] == 2
    old.write({"a.py": lines(51, "a"), "c.py": lines(21, "c")})
    assert found(old) == ["a.py:1 lines", "c.py:1 lines"]
    assert "the baseline allows 50" in old.splitter("check", exit_code=1).stdout


def test_the_baseline_tightens_as_they_shrink(old):
    old.write({"a.py": lines(40, "a"), "b.py": lines(5)})
    assert "Tightened" in old.splitter("check").stdout
    assert recorded(old) == {"a.py": 40}
    old.write({"a.py": lines(41, "a")})
    assert found(old) == ["a.py:1 lines"]


def test_frozen_fails_on_a_loose_baseline_and_leaves_it(old):
    old.splitter("check", "--frozen")
    old.write({"a.py": lines(40, "a")})
    assert [one["rule"] for one in report(old, "--frozen")["findings"]] == ["baseline"]
    assert recorded(old) == {"a.py": 50, "b.py": 50}


def test_a_partial_or_looser_check_drops_nothing_that_it_did_not_see(old):
    old.write({"c.py": ""})
    (old.root / "b.py").rename(old.root / "d.py")
    old.splitter("check", "c.py")
    old.splitter("check", "a.py", "--max-lines", 99)
    old.splitter("check", "c.py", "--update-baseline")
    assert recorded(old) == {"a.py": 50, "b.py": 50}


def test_an_entry_follows_a_rename_with_edits_but_serves_no_stranger_or_copy(old):
    (old.root / "a.py").unlink()
    old.write({"new/z.py": lines(45, "z")})
    assert found(old) == ["new/z.py:1 lines"]
    old.write({"new/z.py": "import os\n" + lines(44, "a"), "new/zz.py": lines(45, "a")})
    assert found(old) == ["new/zz.py:1 lines"]
    (old.root / "new/zz.py").unlink()
    assert found(old) == []
    assert recorded(old) == {"b.py": 50, "new/z.py": 45}


def test_a_dependency_survives_the_renaming_of_either_end(scratch):
    scratch.write({"low/a.c": '#include "high/x.h"\nint one;\nint two;\nint three;', "high/x.h": "", "high/z.h": ""})
    scratch.write({"splitter.toml": 'forbid = [{from = "low", to = "high"}]'})
    scratch.splitter("check", "--update-baseline")
    (scratch.root / "high/x.h").rename(scratch.root / "high/y.h")
    scratch.write({"low/b.c": scratch.read("low/a.c").replace("x.h", "y.h")})
    (scratch.root / "low/a.c").unlink()
    assert found(scratch) == [] and recorded(scratch) == {"low/b.c": "high/y.h"}
    scratch.write({"low/b.c": '#include "high/z.h"'})
    assert found(scratch) == ["low/b.c:1 forbid"]


def test_branches_that_tighten_neighbouring_entries_merge(old):
    old.commit()
    for name in ("a", "b"):
        old.git("checkout", "-q", "-b", name, "main")
        old.write({f"{name}.py": lines(30, name)})
        old.splitter("check")
        old.commit()
    old.git("merge", "-q", "--no-edit", "a")
    assert recorded(old) == {"a.py": 30, "b.py": 30}


def test_a_conflict_is_named_and_recording_settles_it(old):
    old.write({BASELINE: old.read(BASELINE).replace("  {", "<<<<<<< HEAD\n  {", 1)})
    assert f"{BASELINE}:7: this is not valid TOML" in old.splitter("check", exit_code=2).stderr
    old.splitter("check", "--update-baseline")
    assert recorded(old) == {"a.py": 50, "b.py": 50}


def test_a_newer_baseline_is_neither_read_nor_overwritten(old):
    old.write({BASELINE: "version = 2"})
    assert "Upgrade splitter" in old.splitter("check", "--update-baseline", exit_code=2).stderr


def test_odd_names_stay_text(scratch):
    name = 'é "q" \'😀\n]\x7f.py'
    scratch.write({name: lines(1001)})
    scratch.splitter("check", "--update-baseline")
    assert recorded(scratch) == {name: 1001} and found(scratch) == []


def test_a_baseline_is_not_written_through_a_link_out_of_the_project(scratch):
    scratch.write({"a.py": lines(1001)})
    (scratch.root / BASELINE).symlink_to("../outside")
    scratch.splitter("check", "--update-baseline", exit_code=1)
    assert not (scratch.root.parent / "outside").exists()


def test_init_makes_the_check_pass_and_overwrites_nothing(scratch):
    scratch.write({"a.py": lines(60)})
    scratch.splitter("init", "--max-lines", 5)
    assert recorded(scratch) == {"a.py": 60} and found(scratch) == []
    scratch.write({"a.py": lines(61)})
    before = scratch.snapshot()
    assert "--update-baseline" in scratch.splitter("init", exit_code=1).stderr
    assert scratch.snapshot() == before


def test_init_keeps_settings_that_exist(scratch):
    scratch.write({"pyproject.toml": "[tool.splitter]\nmax-lines = 5", "a.py": lines(6)})
    scratch.splitter("init")
    assert sorted(scratch.snapshot()) == ["a.py", "pyproject.toml", BASELINE] and recorded(scratch) == {"a.py": 6}
