"""`--test`, against the real output of pytest and unittest."""

import shlex
import sys

import pytest

from splitter.api.opening import open_for_writing
from splitter.api.write_and_commit import WriteOptions, land
from splitter.errors import SplitterError
from splitter.project.changes import ChangeSet, FileChange

PYTHON = shlex.quote(sys.executable)
PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -p no:cacheprovider"
COMMANDS = [f"{PYTEST} --color=yes", f"{PYTEST} -qq", f"{PYTHON} -m unittest"]


def suite(**outcomes):
    methods = "".join(f"    def test_{name}(self):\n        assert {value}\n" for name, value in outcomes.items())
    return f"import unittest\nclass TestShop(unittest.TestCase):\n{methods}".encode()


def change(scratch, command, old, new):
    """The tests move to another file as they change."""
    scratch.write({"test_old.py": old})
    files = (FileChange("test_old.py", old, None), FileChange("test_new.py", None, new))
    return "\n".join(land(open_for_writing(), [ChangeSet("Move", files)], WriteOptions(test=command)).notes)


@pytest.mark.parametrize("command", COMMANDS)
def test_tests_that_drop_out_stop_the_change(scratch, command):
    with pytest.raises(SplitterError, match="passed 2 tests before the change, and only 1 after it"):
        change(scratch, command, suite(a=True, b=True), suite(a=True))
    assert (scratch.root / "test_old.py").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_an_old_failure_does_not_stop_it(scratch, command):
    notes = change(scratch, command, suite(a=True, b=False), suite(a=True, b=False))
    assert "no worse than before the change" in notes and "test_b` failed then too" in notes


@pytest.mark.parametrize("command", COMMANDS[1:])
def test_a_new_failure_is_told_from_an_old_one_though_the_totals_agree(scratch, command):
    with pytest.raises(SplitterError, match=r"New failures: `\S+test_a`\. These failed before it too: `\S+test_c`"):
        change(scratch, command, suite(a=True, b=False, c=False), suite(a=False, b=True, c=False))


@pytest.mark.parametrize("command", ["false", f"{PYTEST} -x"])
def test_a_command_that_failed_before_without_running_everything_proves_nothing(scratch, command):
    with pytest.raises(SplitterError, match="It failed before the change too"):
        change(scratch, command, suite(a=True, b=False, c=True), suite(a=True, b=False, c=False))
