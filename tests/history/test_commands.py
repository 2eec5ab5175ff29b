"""The real commands, from a plan to commits and back."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.history.git import authors, commit_as, hook, standing

PROBE = "import app; from shop import big; print(app.TOTAL, big.read_3(), big.write_11())"


def functions(verb):
    return "".join(f"def {verb}_{number}():\n    return '{verb} {number}'\n\n\n" for number in range(12))


@pytest.fixture
def shop(scratch):
    """A planned split of a file that Ada began and Bo finished."""
    scratch.write({"shop/__init__.py": "", ".gitignore": "splitter-plan.toml\n"})
    scratch.commit()
    commit_as(scratch, "Ada", {"shop/big.py": functions("read")})
    app = "from shop.big import read_1, write_1\n\nTOTAL = read_1() + write_1()\n"
    commit_as(scratch, "Bo", {"shop/big.py": functions("read") + functions("write") + functions("draw"), "app.py": app})
    scratch.splitter("plan", "shop/big.py", "--max-lines", "60")
    return scratch


def test_a_dry_run_piped_to_git_apply_is_the_same_as_applying(shop):
    before = standing(shop)
    patch = shop.splitter("apply", "--dry-run").stdout_bytes
    assert standing(shop) == before
    shop.splitter("apply")
    applied = shop.snapshot()
    shop.splitter("undo")
    assert standing(shop) == before
    subprocess.run(["git", "apply"], input=patch, check=True, capture_output=True)
    assert shop.snapshot() == applied


def test_every_commit_works_and_blame_is_kept(shop):
    behaviour = shop.python(PROBE)
    outcome = json.loads(shop.splitter("apply", "--keep-blame", "--format", "json").stdout)
    assert shop.git("status", "--porcelain") == ""
    credited = {line: author for path in outcome["created"] for author, line in authors(shop, path)}
    for verb, author in ("read", "Ada"), ("write", "Bo"), ("draw", "Bo"):
        assert {credited[line] for line in functions(verb).splitlines() if line} == {author}
    assert len(outcome["commits"]) > 1
    for commit in outcome["commits"]:
        shop.git("checkout", "-q", commit["id"])
        assert shop.python(PROBE) == behaviour


def test_a_move_into_an_existing_module_keeps_blame_and_can_be_undone(shop):
    commit_as(shop, "Cy", {"shop/home.py": "HOME = 1\n"})
    before = standing(shop)
    shop.splitter("move", "shop/big.py", "read_3", "--to", "shop/home.py", "--keep-blame")
    assert {("Cy", "HOME = 1"), ("Ada", "def read_3():")} <= set(authors(shop, "shop/home.py"))
    shop.splitter("undo")
    assert standing(shop) == before


def test_a_plan_reports_how_often_changes_met(shop):
    for old in ("'read 1'", "'draw 5'"):
        commit_as(shop, "Cy", {"shop/big.py": shop.read("shop/big.py").replace(old, f"{old}.upper()")})
    report = shop.splitter("plan", "shop/big.py", "--max-lines", "60").stdout
    assert "same file 3 times; with this layout they would have 1 time" in " ".join(report.split())


def test_a_failed_check_exits_1_with_everything_put_back(shop):
    before = standing(shop)
    result = shop.splitter("apply", "--test", "test -f shop/big.py", "--format", "json", exit_code=1)
    assert json.loads(result.stdout)["error"]["kind"] == "test"
    assert standing(shop) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_during_the_second_commit_loses_nothing(shop, stop):
    before = standing(shop)
    # The run has a process group of its own, so this reaches only it, git and the hook.
    hook(shop, "pre-commit", f"if [ -f ../once ]; then kill -{stop.value} 0; fi; touch ../once")
    run = subprocess.run(
        [sys.executable, "-m", "splitter", "apply", "--commit"],
        capture_output=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert run.returncode != 0
    assert b"Traceback" not in run.stderr
    if stop == signal.SIGKILL:
        assert standing(shop) != before
        shop.splitter("apply", "--dry-run")
    assert standing(shop) == before
    os.unlink(".git/hooks/pre-commit")
    shop.splitter("apply", "--commit")
