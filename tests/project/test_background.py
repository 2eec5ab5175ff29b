"""A second process changes how long a command takes, and nothing else."""

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from splitter import project
from splitter.api import saved_change
from splitter.errors import Refusal
from splitter.project import Project, background, reach
from splitter.project.background import in_background
from splitter.project.changes import ChangeSet, FileChange
from splitter.proof import judge

FUNCTIONS = "\n\n".join(f"def {topic}_{n}():\n    return {n}\n" for topic in ("price", "stock") for n in range(12))
SHOP = {
    "pyproject.toml": "",
    "Makefile": "lint:\n\tpylint shop/big.py\n",
    "shop/__init__.py": "import pkgutil\n\nNAMES = [each.name for each in pkgutil.iter_modules(__path__)]\n",
    "shop/big.py": f"import vendor\n\nvendor.start()\n\n\n{FUNCTIONS}",
    "shop/user.py": "from shop.big import price_1, stock_1\n\nprint(price_1, stock_1)\n",
}


@pytest.fixture
def forks(monkeypatch):
    made, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: made.append(True) or fork())
    monkeypatch.setattr(background, "_may_fork", True)
    return made


def test_tasks_run_in_another_process_only_where_that_is_allowed_and_worth_it(forks, monkeypatch):
    with in_background([os.getpid, lambda: "x" * 200_000], is_worth_it=True) as result:
        assert len(result(1)) == 200_000
        assert result(0) != os.getpid()
    with in_background([os.getpid], is_worth_it=False) as result:
        assert result(0) == os.getpid()
    monkeypatch.setattr(background, "_may_fork", False)
    with in_background([os.getpid], is_worth_it=True) as result:
        assert result(0) == os.getpid()


def test_an_error_is_raised_as_usual_and_later_tasks_still_run(forks):
    def refuse():
        raise Refusal("no", "a.py", 3)

    with in_background([refuse, os.getpid], is_worth_it=True) as result:
        assert result(1) == os.getpid()
        with pytest.raises(Refusal, match="a.py:3"):
            result(0)


def test_the_work_is_done_here_if_no_process_can_be_started(forks, monkeypatch):
    def fail():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", fail)
    with in_background([os.getpid], is_worth_it=True) as result:
        assert result(0) == os.getpid()


def test_later_tasks_are_taken_over_during_a_wait_and_raise_only_in_their_turn(forks, tmp_path):
    def wait_for_sign():
        while not (tmp_path / "sign").exists():
            time.sleep(0.01)
        return os.getpid()

    def give_sign():
        (tmp_path / "sign").touch()
        return os.getpid()

    def refuse():
        raise Refusal("no", "a.py", 3)

    with in_background([wait_for_sign, give_sign, refuse], is_worth_it=True) as result:
        assert result(0) != os.getpid()
        assert result(1) == os.getpid()
        with pytest.raises(Refusal, match="a.py:3"):
            result(2)


def test_no_process_is_left_behind(forks):
    first = os.getpid()
    with in_background([os.getpid, lambda: os.getpid() == first or time.sleep(600)], is_worth_it=True) as result:
        child = result(0)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_a_task_that_is_cut_short_clears_up(forks, tmp_path):
    def work():
        with tempfile.TemporaryDirectory(dir=tmp_path):
            time.sleep(600)

    with pytest.raises(KeyboardInterrupt), in_background([work], is_worth_it=True):
        while not any(tmp_path.iterdir()):
            time.sleep(0.01)
        time.sleep(0.1)
        raise KeyboardInterrupt
    assert not any(tmp_path.iterdir())


def test_the_work_is_done_here_if_the_process_is_killed(forks):
    first = os.getpid()
    with in_background([lambda: os.getpid() == first or os.kill(os.getpid(), signal.SIGKILL)], True) as result:
        assert result(0) is True


def test_optional_work_is_done_only_while_there_is_something_to_wait_for(forks):
    with in_background([os.getpid], is_worth_it=True, meanwhile=itertools.count()) as result:
        assert result(0) != os.getpid()
    steps = iter([1, 2])
    with in_background([os.getpid], is_worth_it=False, meanwhile=steps):
        assert list(steps) == [1, 2]


PROGRAM = """
import os, signal, sys
from splitter import cli, plan, project
project._BYTES_WORTH_A_PROCESS = 0
fork = os.fork
def noisy_fork():
    if child := fork():
        print("forked", child, flush=True)
    {}
    return child
os.fork = noisy_fork
sys.argv[1:] = ["plan", "shop/big.py", "--max-lines", "60"]
"""


@pytest.mark.parametrize(
    ("start", "may_fork"),
    [
        ("cli.main()", True),
        ("del os.fork; cli.main()", False),
        ("cli.cli(sys.argv[1:])", False),
        ("plan('shop/big.py', max_lines=60)", False),
    ],
)
def test_only_the_program_itself_forks(scratch, start, may_fork):
    scratch.write(SHOP)
    assert ("forked" in scratch.run(sys.executable, "-c", PROGRAM.format("") + start)) == may_fork
    assert "price_1" in scratch.read("splitter-plan.toml")


def test_ctrl_c_at_the_moment_of_forking_ends_both_processes_once(scratch):
    scratch.write(SHOP)
    program = PROGRAM.format("os.kill(os.getpid(), signal.SIGINT)")
    program += "signal.signal(signal.SIGINT, signal.default_int_handler); cli.main()"
    result = subprocess.run([sys.executable, "-c", program], cwd=scratch.root, capture_output=True, text=True)
    assert (result.returncode, result.stderr.split()) == (1, ["Aborted!"])
    with pytest.raises(ProcessLookupError):
        os.kill(int(result.stdout.split()[1]), 0)


def test_a_saved_change_is_styled_the_same_by_a_second_process(scratch, forks, monkeypatch):
    monkeypatch.setattr(saved_change, "LARGE_FILE_BYTES", 0)
    cycle = "from shop import user\n" + SHOP["shop/big.py"]
    user = "def show():\n    from shop.big import stock_1, price_1\n\n    return price_1, stock_1\n"
    settings = '[tool.ruff.lint]\nselect = ["I"]\n'
    scratch.write(SHOP | {"pyproject.toml": settings, "shop/big.py": cycle, "shop/user.py": user})
    scratch.splitter("plan", "shop/big.py", "--max-lines", "60", "--allow", "location")
    alone = scratch.splitter("apply", "--dry-run").stdout
    monkeypatch.setattr(project, "_BYTES_WORTH_A_PROCESS", 0)
    assert scratch.splitter("apply", "--dry-run").stdout == alone
    assert len(forks) == 3


@pytest.mark.parametrize(
    "commands",
    [
        [("plan", "shop/big.py", "--max-lines", "60", "--allow", "location"), ("apply", "--dry-run")],
        [("move", "shop/big.py", "price_1", "--to", "prices.py", "--dry-run")],
    ],
)
def test_commands_print_the_same_with_a_second_process(scratch, forks, monkeypatch, commands):
    scratch.write(SHOP)
    alone = [scratch.splitter(*command).stdout for command in commands]
    assert not forks and "Makefile:2" in alone[-1]
    monkeypatch.setattr(project, "_BYTES_WORTH_A_PROCESS", 0)
    assert [scratch.splitter(*command).stdout for command in commands] == alone
    assert len(forks) >= 2


@pytest.mark.parametrize("allow", [(), ("order",)])
def test_the_proof_finds_the_same_with_a_second_process(scratch, forks, monkeypatch, allow):
    old = b"import vendor\n\nA = vendor.first()\nB = vendor.second()\n\n\ndef total():\n    return A\n"
    source = b"from b import B, total\nimport vendor\n\nA = vendor.first()\n"
    moved = b"import vendor\n\nB = vendor.second()\n\n\ndef total():\n    return A\n"
    scratch.write({"pyproject.toml": "", "a.py": old})
    before = Project.open(scratch.root)
    before.settings = before.settings.overruled(allow)
    change = ChangeSet("Move", (FileChange("a.py", old, source), FileChange("b.py", None, moved)))
    alone = judge(before, change)
    assert {finding.kind for finding in alone.findings} == ({"resolves"} if allow else {"resolves", "order"})
    assert bool(alone.notes) == bool(allow)
    monkeypatch.setattr(project, "_BYTES_WORTH_A_PROCESS", 0)
    assert judge(before, change) == alone
    assert len(forks) == 1


def test_the_proof_finds_a_cycle_in_imports_that_were_scanned_ahead(scratch, forks, monkeypatch):
    old = b"BASE = 1\nTOP = BASE + 1\n"
    source, moved = b"from b import TOP\n\nBASE = 1\n", b"from a import BASE\n\nTOP = BASE + 1\n"
    scratch.write({"pyproject.toml": "", "a.py": old})
    change = ChangeSet("Move", (FileChange("a.py", old, source), FileChange("b.py", None, moved)))
    alone = judge(Project.open(scratch.root), change)
    assert "cycle" in {finding.kind for finding in alone.findings}
    monkeypatch.setattr(project, "_BYTES_WORTH_A_PROCESS", 0)
    monkeypatch.setattr(reach, "_FILES_WORTH_A_PROCESS", 1)
    assert judge(Project.open(scratch.root), change) == alone
    assert len(forks) == 2
