"""Places in TOML, and edits of a plan that keep its comments."""

from dataclasses import replace

import pytest

from splitter.planning.plan_edits import edited_plan
from splitter.planning.stored import StoredModule, plan_values, read_plan
from splitter.project.risks import Allowances
from splitter.project.tables import Document

AWKWARD = '''\
# [[a]]
text = """
key = 1
"""
[[a]]
list = [  # "x",
    # "y",
    "y", [true,
      "z"],
]
[tool . b]
dotted . "key" = { inner = 1, other.deep = "=" }
[[a]]
key = 2
[tool.c]
'''

PLAN = """\
# Agreed on Monday.
version = 1

[[split]]
source = "big.py"
stay = []

# The money.
[[split.module]]
path = "big/money.py"  # not `cash`
names = [
    "price",
    # It rounds half up.
    "tax",  # for now
]

[[split.module]]
path = "big/stock.py"  # may go
names = ["count"]
entries.TABLE = ["a", "b"]
"""


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        (("a", 0), 5),
        (("a", 0, "list", 0), 8),
        (("a", 0, "list", 1, 1), 9),
        (("tool", "b", "dotted", "key", "other", "deep"), 12),
        (("a", 1, "key"), 14),
        (("a", 1, "missing"), 13),
        (("tool", "c"), 15),
    ],
)
def test_each_key_is_found_on_its_line(keys, line):
    assert Document(AWKWARD.encode(), "x.toml").line_of(keys) == line


def edited(change):
    plan = read_plan(PLAN.encode(), "plan.toml")
    plan = replace(plan, splits=(change(plan.splits[0], *plan.splits[0].modules),))
    text = edited_plan(plan).decode()
    assert plan_values(read_plan(text.encode(), "plan.toml")) == plan_values(plan)
    assert all(line[line.index("#") :] in text for line in PLAN.splitlines() if "#" in line)
    return text


def test_comments_follow_a_name_to_another_module():
    def change(split, money, stock):
        return replace(split, modules=(replace(money, names=("price",)), replace(stock, names=("count", "tax"))))

    assert '"count",\n    # It rounds half up.\n    "tax",  # for now\n' in edited(change)


def test_modules_are_renamed_added_and_removed():
    def change(split, money, stock):
        new = StoredModule("big/new.py", names=("count",), entries={"TABLE": ("a",)})
        modules = (new, replace(money, path="big/prices.py", entries={"TABLE": ("b",)}))
        return replace(split, modules=modules, allow=Allowances(("order",)), tidy=True)

    assert 'path = "big/prices.py"  # not `cash`' in edited(change)


def test_modules_change_places():
    edited(lambda split, money, stock: replace(split, modules=(replace(stock, entries={"T": ("c",)}), money)))
