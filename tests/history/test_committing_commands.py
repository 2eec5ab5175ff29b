"""`apply --commit` under a rule for messages, and under an impatient user."""

import signal
import subprocess
import sys

import pytest

from tests.history.git import hook, standing
from tests.history.test_commands import functions


@pytest.fixture
def shop(scratch):
    scratch.write({"shop/__init__.py": "", "shop/big.py": functions("read") + functions("write")})
    scratch.commit()
    scratch.splitter("plan", "shop/big.py", "--max-lines", 60)
    return scratch


def test_every_subject_starts_with_the_message(shop):
    hook(shop, "commit-msg", 'grep -q "^refactor: " "$1"')
    start = shop.git("rev-parse", "HEAD")
    shop.splitter("apply", "--message", "refactor:", exit_code=2)
    shop.splitter("apply", "--keep-blame", "--message", "refactor:")
    subjects = shop.git("log", "--format=%s", f"{start}..").splitlines()
    assert subjects and all(subject.startswith(("refactor: Move ", "refactor: [blame only] ")) for subject in subjects)


def test_ctrl_c_again_does_not_stop_the_commits_being_taken_back(shop):
    before = standing(shop)
    hook(shop, "pre-commit", "if [ -f ../once ]; then touch ../stopped; kill -INT 0; fi; touch ../once")
    # Git runs this hook as the branch goes back.
    hook(shop, "reference-transaction", "trap '' INT; if [ -f ../stopped ]; then touch ../again; kill -INT 0; fi")
    subprocess.run(
        [sys.executable, "-m", "splitter", "apply", "--commit"],
        capture_output=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (shop.root.parent / "again").exists()
    assert standing(shop) == before
