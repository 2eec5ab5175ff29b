"""Commits, refs, conflicts and odd repositories."""

import json
import subprocess

import pytest

from tests.carry.conftest import BIG, BY_HAND, PRICES, TILL


@pytest.fixture
def stopped(shop):
    """The second of three commits is in conflict."""
    shop.edit(PRICES, ("- 1", "- 7"))
    shop.branch()
    shop.edit("shop/big.py", ("RATE = 2", "RATE = 3"), commit="One")
    shop.edit("shop/big.py", ("price(amount) - 1", "len(os.sep) - 2"), commit="Two")
    shop.edit("shop/big.py", ("pay ", "owe "), commit="Three")
    shop.old_tip = shop.git("rev-parse", "HEAD")
    shop.said = shop.splitter("carry", "main", exit_code=1).stdout
    return shop


def test_authors_messages_boundaries_and_the_old_tip_are_kept(shop):
    shop.branch()
    shop.edit("shop/big.py", ("- 1", "- 2"), commit=None)
    shop.git(
        "commit", "-qam", "Sübject\n\n# Body", "--author=Zoë <z@example.invalid>", "--date=2001-02-03T04:05:06+07:00"
    )
    shop.commit("Empty from the start")
    shop.write({"notes é.txt": "text\n"})
    shop.commit("No Python")
    log, old_tip = ["log", "--format=%an %ae %aI %B"], shop.git("rev-parse", "topic")
    shop.git("checkout", "-q", "main")
    shop.splitter("carry", "main", "topic")
    assert shop.git(*log, "main..HEAD") == shop.git(*log, f"start..{old_tip}")
    assert shop.git("rev-parse", "ORIG_HEAD", "refs/splitter/before-carry/topic", "topic@{1}").split() == [old_tip] * 3
    assert shop.git("status", "--porcelain", "--branch") == "## topic"
    assert "up to date" in shop.splitter("carry", "main").stdout


def test_a_dry_run_changes_nothing_and_a_change_made_upstream_is_dropped(shop):
    shop.edit(PRICES, ("RATE = 2", "RATE = 3"))
    shop.branch()
    shop.edit("shop/big.py", ("RATE = 2", "RATE = 3"))
    shop.edit("shop/big.py", ("- 1", "- 2"))
    before = shop.snapshot(), shop.git("show-ref", "--head")
    commits = json.loads(shop.splitter("carry", "main", "--dry-run", "--format", "json").stdout)["commits"]
    assert [commit["status"] for commit in commits] == ["empty", "carried"]
    assert commits[1]["landings"] == [{"action": "edited", "name": "discount", "path": PRICES}]
    assert (shop.snapshot(), shop.git("show-ref", "--head")) == before


def test_a_subject_cannot_steer_the_terminal(shop):
    shop.branch()
    shop.edit("shop/big.py", ("- 1", "- 2"), commit="Ring \x07")
    assert "Ring \\x07\n" in shop.splitter("carry", "main").stdout


def test_a_conflict_has_ordinary_markers_and_continues(stopped):
    assert f"CONFLICT {PRICES}:13: `discount` was changed on both sides" in stopped.said
    assert stopped.has(
        PRICES, "<<<<<<< HEAD\n    return price(amount) - 7\n=======\n    return len(os.sep) - 2\n>>>>>>> "
    )
    assert stopped.git("status", "--porcelain") == f"UU {PRICES}"
    assert "in progress" in stopped.splitter("carry", "main", exit_code=1).stderr
    assert "still in conflict" in stopped.splitter("carry", "--continue", exit_code=1).stderr
    stopped.git("checkout", "--theirs", PRICES)
    stopped.git("add", PRICES)
    stopped.splitter("carry", "--continue")
    assert stopped.git("log", "--format=%s", "main..topic").split() == ["Three", "Two", "One"]
    assert stopped.value("big.discount(1), big.receipt(1)") == "-1 owe 3"


def test_staged_markers_are_refused_and_abort_puts_everything_back(stopped):
    stopped.git("add", PRICES)
    assert "marker is still here" in stopped.splitter("carry", "--continue", exit_code=1).stderr
    stopped.splitter("carry", "--abort")
    assert stopped.git("rev-parse", "HEAD") == stopped.old_tip
    assert stopped.git("status", "--porcelain", "--branch") == "## topic"
    assert "no carry" in stopped.splitter("carry", "--abort", exit_code=2).stderr


def test_skip_leaves_the_commit_out_and_an_unknown_state_is_an_error(stopped):
    state = stopped.root / ".git/splitter-carry.json"
    saved = state.read_text()
    state.write_text(saved.replace('"version": 1', '"version": 9'))
    assert "version 9" in stopped.splitter("carry", "--skip", exit_code=2).stderr
    state.write_text(saved)
    stopped.splitter("carry", "--skip")
    assert stopped.git("log", "--format=%s", "main..topic").split() == ["Three", "One"]


@pytest.mark.parametrize("side, offered", [("--ours", "True"), ("--theirs", "False")])
def test_re_exports_follow_the_resolution_of_a_deletion(shop, side, offered):
    shop.edit("shop/big/receipts.py", ('"receipt"', '"bill"'))
    shop.carried(('\n\ndef file_name(folder):\n    return os.path.join(folder, "receipt")\n', ""), exit_code=1)
    shop.git("checkout", side, "shop/big/receipts.py")
    shop.git("add", "-u")
    shop.splitter("carry", "--continue")
    assert shop.value("hasattr(big, 'file_name')") == offered
    assert not shop.git("status", "--porcelain")


def test_the_same_new_name_on_both_sides_and_other_files_conflict(shop):
    shop.write({"notes.txt": "ours\n"})
    shop.edit("shop/big/receipts.py", ("# Receipts", "LIMIT = 1\n\n\n# Receipts"))
    shop.branch()
    shop.write({"notes.txt": "theirs\n"})
    shop.edit("shop/big.py", ("RATE = 2\n", "RATE = 2\nLIMIT = 2\n"))
    shop.splitter("carry", "main", exit_code=1)
    assert shop.has("shop/big/receipts.py", "<<<<<<< HEAD\nLIMIT = 1\n=======\nLIMIT = 2\n")
    assert shop.has("notes.txt", "<<<<<<< HEAD\nours\n=======\ntheirs\n")


@pytest.mark.parametrize("way_out", ["--abort", "--skip"])
def test_a_conflict_in_the_settings_does_not_block_the_way_out(shop, way_out):
    shop.write({"splitter.toml": "max-lines = 5\n"})
    shop.commit("Ours")
    shop.branch()
    shop.write({"splitter.toml": "max-lines = 6\n"})
    shop.commit("Theirs")
    shop.edit("shop/big.py", ("- 1", "- 2"))
    shop.splitter("carry", "main", exit_code=1)
    shop.splitter("carry", way_out)
    assert shop.git("status", "--porcelain", "--branch") == "## topic"
    assert shop.value("big.discount(10)") == "18"


def test_unsaved_work_other_operations_and_broken_files_are_refused(shop):
    shop.branch()
    shop.edit("shop/big.py", ("RATE = 2", "RATE = ("), commit=None)
    assert "uncommitted" in shop.splitter("carry", "main", exit_code=1).stderr
    shop.commit("Broken")
    assert "syntax error" in shop.splitter("carry", "main", exit_code=1).stderr
    assert "not a commit" in shop.splitter("carry", "nowhere", exit_code=2).stderr
    assert subprocess.run(["git", "rebase", "main"], capture_output=True).returncode
    assert "git rebase is in progress" in shop.splitter("carry", "main", exit_code=1).stderr


def test_an_untracked_file_is_not_overwritten(shop):
    shop.branch()
    shop.edit("shop/big.py", ("- 1", "- 2"))
    shop.write({PRICES: "mine\n"})
    before = shop.snapshot(), shop.git("rev-parse", "HEAD")
    assert PRICES in shop.splitter("carry", "main", exit_code=1).stderr
    assert (shop.snapshot(), shop.git("rev-parse", "HEAD")) == before


def test_sha256_index_4_autocrlf_a_worktree_and_a_dashed_name(repo, monkeypatch):
    repo.git("init", "-q", "-b", "main", "--object-format=sha256")
    settings = {"user.name": "T", "user.email": "t@example.invalid", "index.version": "4", "core.autocrlf": "true"}
    for setting in settings.items():
        repo.git("config", *setting)
    assert "no commits yet" in repo.splitter("carry", "main", exit_code=2).stderr
    repo.start({"shop/big.py": BIG, "shop/-é.py": TILL})
    repo.split_by_hand(BY_HAND)
    repo.git("update-ref", "refs/heads/-x", "start")
    main = repo.root
    repo.git("worktree", "add", "-q", "--detach", "../linked", "start")
    repo.scratch.root = main.parent / "linked"
    repo.git("symbolic-ref", "HEAD", "refs/heads/-x")
    repo.edit("shop/-é.py", ("discount, receipt", "RATE, discount, receipt"), commit=None)
    repo.edit("shop/big.py", ("- 1", "- 2"))
    assert "checked out in" in repo.splitter("carry", "--", "main", "-x", exit_code=1).stderr
    monkeypatch.chdir(repo.root / "shop")
    repo.splitter("carry", "--", "main", "-x")
    assert b"- 2\r\n" in (repo.root / PRICES).read_bytes()
    assert repo.git("status", "--porcelain", "--branch") == "## -x"


def test_a_detached_head_stays_detached_and_a_missing_git_is_explained(shop, monkeypatch):
    shop.git("checkout", "-q", "--detach", "start")
    shop.edit("shop/big.py", ("- 1", "- 2"))
    shop.splitter("carry", "main")
    assert shop.git("rev-parse", "HEAD^") == shop.git("rev-parse", "main")
    assert not shop.git("branch", "--show-current")
    monkeypatch.setenv("PATH", "")
    assert "needs git" in shop.splitter("carry", "main", exit_code=2).stderr
