"""Moves that meet code which is there already: an earlier move's, or the destination's own."""

import pytest

from splitter.templates import boilerplate
from tests.proof.versions import found

F, G = "def f():\n    return N\n", "def g():\n    return N\n"


def forwarding(*modules):
    table = ", ".join(f"_{module}: ('N',)" for module in modules)
    imports = "".join(f"import shop.{module} as _{module}\n" for module in modules)
    return f"{boilerplate.FORWARDER_IMPORTS}{imports}_COPIES = {{{table}}}\n{boilerplate.forwarder(True, False)}"


def test_a_forwarders_table_may_grow_but_not_forget():
    before = {"shop/big.py": f"from shop.a import N, f\n{G}{forwarding('a')}", "shop/a.py": f"N = 1\n{F}"}

    def second_move(*modules):
        source = f"import shop.a as _a\nfrom shop.a import N, f\nfrom shop.b import g\n{forwarding(*modules)}"
        return found(before, {"shop/big.py": source, "shop/b.py": f"from shop.a import N\n{G}"})

    assert second_move("a", "b") == set()
    assert second_move("a") == second_move("b") == {("resolves", "N")}


def test_a_script_preambles_imports_are_not_names_of_the_module():
    start, piece = f"{boilerplate.script_path(1)}N = 1\n", "def h():\n    return 1\n"
    after = {"shop/big.py": f"{start}import sys as _sys\nfrom shop.a import h\n", "shop/a.py": piece}
    assert found({"shop/big.py": start + piece}, after) == set()


OWNER = "def start():\n    global N\n    N = 1\n"
FORWARDS_N = f"{boilerplate.FORWARDER_IMPORTS}_OWNERS = {{'N': _a}}\n{boilerplate.forwarder(False, True)}"


def test_a_forwarded_variable_stays_in_a_star_import_through_a_second_move():
    start = f"import shop.a as _a\nfrom shop.a import start\n{FORWARDS_N}"
    end, piece = boilerplate.computed_all([], with_owners=True), "def h():\n    return 1\n"
    before = {"shop/big.py": start + piece + end, "shop/a.py": OWNER}
    assert found(before, {"shop/big.py": f"{start}from shop.b import h\n{end}", "shop/b.py": piece}) == set()


def test_an_owner_is_found_though_its_package_imports_all_of_the_source():
    source = f"from . import a as _a\nfrom .a import start\n{FORWARDS_N}{boilerplate.computed_all([], True)}"
    before = {"shop/__init__.py": "from shop.big import *\n", "shop/big.py": OWNER}
    assert found(before, {"shop/big.py": source, "shop/a.py": OWNER}) == set()


@pytest.mark.parametrize(
    ("ending", "findings"),
    [
        ("{f}one = f\n", set()),
        ("{f}", {("lost", "one")}),
        ("one = f\n{f}", {("resolves", "f"), ("lost", "one")}),
        ("{f}one = h\n", {("appeared", "one"), ("resolves", "one")}),
        ("{f}one = f\ntwo = f\n", {("appeared", "two")}),
    ],
)
def test_an_aliased_import_becomes_an_assignment_of_the_same_thing(ending, findings):
    own = "def h(): pass\n"
    before = {"shop/big.py": "def f(): pass\n", "shop/a.py": f"from .big import f as one\n{own}"}
    after = {"shop/big.py": "from .a import f\n", "shop/a.py": own + ending.format(f="def f(): pass\n")}
    assert found(before, after) == findings


def merged(ours, theirs=None, **others):
    before = {"shop/big.py": f"{ours}\n{F}", "shop/a.py": f"{theirs or ours}\n"}
    imports = ours.rpartition("\n")[0]
    after = {"shop/big.py": f"{imports}\nfrom .a import N, f\n", "shop/a.py": f"{theirs or ours}\n{F}"}
    return found(before | {f"{name}.py": text for name, text in others.items()}, after)


@pytest.mark.parametrize("line", ["N = 1", "N = (1, -2 * 3, 'a')", "from typing import TypeVar\nN = TypeVar('N')"])
def test_a_constant_may_give_way_to_the_same_one(line):
    assert merged(line) == set()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("N = 1", "N = 2"),
        ("N = []", None),
        ("N = object()", None),
        ("import logging\nN = logging.getLogger(__name__)", None),
        ("from other import TypeVar\nN = TypeVar('N')", None),
        (
            "from typing import TypeVar; from x import B\nN = TypeVar('N', bound=B)",
            "from typing import TypeVar; from y import B\nN = TypeVar('N', bound=B)",
        ),
    ],
)
def test_anything_else_may_not(ours, theirs):
    assert ("vanished", "N") in merged(ours, theirs)


@pytest.mark.parametrize("module", ["big", "a"])
def test_constants_stay_apart_if_either_is_assigned_to(module):
    assert ("resolves", "N") in merged("N = 1", app=f"from shop import {module}\n{module}.N = 2\n")


def test_a_name_that_only_a_function_binds_is_not_there_at_the_start():
    piece, importer = "def h(): pass\n", "from . import N\n"
    before = {"shop/__init__.py": f"{piece}{OWNER}start()\n", "shop/a.py": importer}

    def imported(source):
        return found(before, {"shop/__init__.py": source, "shop/a.py": importer + piece})

    assert ("cycle", "N") in imported(f"from .a import h\n{OWNER}start()\n")
    assert ("cycle", "N") not in imported(f"{OWNER}start()\nfrom .a import h\n")


def test_equal_statements_are_told_apart_by_the_nearest_neighbour():
    first, second = "def _build():\n    return 1\nSIZE = _build()\n", "def _build():\n    return 2\ndel _build\n"
    before = {"shop/big.py": f"import os\n{first}del _build\nA = 1\nB = 2\n{second}del os\n"}
    imports = "from shop.a import A\nimport shop.a\nfrom shop.a import B\n"
    source = f"import os\n{first}{imports}del _build\nimport shop.b\ndel os\n"
    findings = found(before, {"shop/big.py": source, "shop/a.py": "A = 1\nB = 2\n", "shop/b.py": second})
    assert ("resolves", "_build") not in findings
