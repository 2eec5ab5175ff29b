from dataclasses import replace

import click

from splitter.planning.result import Plan
from splitter.report.plan_text import plan_text
from tests.report.splits import small


def test_the_users_text_can_not_steer_the_terminal():
    split = replace(small(), source="a\x1b[2J.py", notes=("one\ntwo\xa0three",), warnings=("\u202e",))
    text = click.unstyle(plan_text(Plan("plan.toml", (split,)), "plan.toml", "splitter apply"))
    assert text.startswith("a\\x1b[2J.py: 200 lines -> 3 files, the largest 150 lines\n\nshop/ops/\n")
    assert "  one\\ntwo\xa0three\n\nwarning: \\u202e\n" in text


def test_options_that_a_stored_plan_ignores_get_a_warning(scratch):
    scratch.write({"big.py": "".join(f"def f{number}():\n    return {number}\n\n\n" for number in range(12))})
    scratch.splitter("plan", "big.py", "--max-lines", 40, "--modules", "one, two, ")
    assert "two.py" in scratch.splitter("plan", "splitter-plan.toml").stdout
    assert "as it stands" in scratch.splitter("plan", "splitter-plan.toml", "--max-lines", 9).stderr
