"""A second process changes how long a command takes, and nothing else."""

import os
import time

import pytest

from splitter import project
from splitter.errors import Refusal
from splitter.project import Project, background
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


def test_no_process_is_left_behind(forks):
    with in_background([os.getpid, lambda: time.sleep(600)], is_worth_it=True) as result:
        child = result(0)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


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
