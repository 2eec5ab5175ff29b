"""Statements, comments, literals and classes: everything is there once."""

import pytest

from splitter.templates import boilerplate
from tests.proof.versions import comparison, edited, found

BEFORE = {"shop/big.py": '"""Big."""\n# About f.\ndef f():\n    a = 1\n    b = 2  # two\n    return a + b\n'}
AFTER = {
    "shop/big.py": '"""Big."""\nfrom .f import f  # noqa: F401\n',
    "shop/f.py": '"""New."""\n# About f.\ndef f():\n    a = 1\n    b = 2  # two\n    return a + b\n',
}


def test_a_move_is_listed():
    (move,) = comparison(BEFORE, AFTER).moves
    assert (move.symbol, move.old_line, move.path, move.line, move.lines, move.diff) == ("f", 3, "shop/f.py", 3, 4, "")


def test_an_edit_is_shown_alone():
    (finding,) = comparison(BEFORE, edited(AFTER, "shop/f.py", "a = 1", "a = 1.0")).findings
    assert finding.diff == "@@ -4,1 +4,1 @@\n-    a = 1\n+    a = 1.0"


@pytest.mark.parametrize(
    ("path", "old", "new", "finding"),
    [
        ("shop/f.py", "# About f.\n", "", ("vanished", "# About f.")),
        ("shop/f.py", "# two", "# three", ("vanished", "# two")),
        ("shop/f.py", "a + b", "a + a", ("edited", "f")),
        ("shop/f.py", "a + b\n", "a + b\nprint(1)\n", ("appeared", "print(1)")),
        ("shop/f.py", "a + b\n", "a + b\nimport antigravity\n", ("appeared", "antigravity")),
        ("shop/f.py", "a + b\n", "a + b\nfrom .big import g\n", ("resolves", "g")),
        ("shop/f.py", "a + b\n", "a + b\nfrom __future__ import division\n", ("syntax", "shop/f.py")),
        ("shop/big.py", "Big.", "Small.", ("edited", '"""Big."""')),
        ("shop/big.py", "F401\n", "F401\ndef (\n", ("syntax", "shop/big.py")),
    ],
)
def test_anything_else_is_found(path, old, new, finding):
    assert finding in found(BEFORE, edited(AFTER, path, old, new))


def test_a_copy_is_not_a_move():
    assert found(BEFORE, {"shop/f.py": AFTER["shop/f.py"]}) == {("appeared", "f")}


def test_equal_statements_are_told_apart_by_their_neighbours():
    a, b = "x = []\nx.append(1)\nA = x\n", "x = [0]\nx.append(1)\nB = x\n"
    after = {"shop/big.py": "from .z import A\nfrom .y import B, x\n", "shop/z.py": a, "shop/y.py": b}
    assert ("resolves", "x.append") not in found({"shop/big.py": a + b}, after)


def test_an_equal_statement_that_only_one_old_one_fits_is_paired_first():
    first, second, last = "x = 1\nA = x\n", "x = 2\nB = x\ndel x\n", "x = B + 3\n"
    after = {"shop/big.py": f"{first}from .b import B\ndel x\n{last}", "shop/b.py": second}
    assert found({"shop/big.py": f"{first}del x\n{second}{last}"}, after) == set()


def test_long_chains_overflow_no_stack():
    code = f"def f(a):\n    return {' + '.join(['X'] * 900)}\nif f:\n    pass\n" + "elif X:\n    pass\n" * 400
    late = code.replace("def f(a):\n", "def f(a):\n    from .x import X\n")
    after = {
        "shop/big.py": "from .x import X\nfrom .f import f",
        "shop/x.py": "X = 1",
        "shop/f.py": f"from .x import X\n{late}",
    }
    assert found({"shop/big.py": f"X = 1\n{code}"}, after) == set()


TABLE = {"shop/big.py": "K = 1\nT = [\n    ('a', K),\n    ('b', 2),  # bee\n    ('a', 3),\n    ('c', 4),\n]\n"}
RUNS = {
    "shop/big.py": "from .a import K, T as _A\nfrom .b import b as _b\nT = [\n    *_A,\n    *_b(),\n    ('c', 4),\n]\n",
    "shop/a.py": "K = 1\nT: list = [\n    ('a', K),\n]\n",
    "shop/b.py": "def b():\n    return [\n    ('b', 2),  # bee\n    ('a', 3),\n]\n",
}


def test_a_literal_is_rebuilt_from_runs():
    result = comparison(TABLE, RUNS)
    assert result.pure
    assert [move.symbol for move in result.moves] == ["K", "T (1 entry)", "T (2 entries)"]


@pytest.mark.parametrize(
    ("path", "old", "new", "kind"),
    [
        ("shop/big.py", "*_A,\n    *_b()", "*_b(),\n    *_A", "order"),
        ("shop/big.py", "*_A,", "*_A, *_A,", "appeared"),
        ("shop/big.py", "*_b()", "*_b", "vanished"),
        ("shop/b.py", "    ('a', 3),\n", "", "vanished"),
        ("shop/b.py", "'a', 3", "'a', 5", "vanished"),
        ("shop/b.py", "    return", "    print()\n    return", "appeared"),
        ("shop/a.py", "T: list", "T: Missing", "resolves"),
    ],
)
def test_a_wrong_run_is_found(path, old, new, kind):
    assert kind in {kind for kind, _ in found(TABLE, edited(RUNS, path, old, new))}


def test_regrouping_is_a_note():
    after = edited(RUNS, "shop/big.py", "*_A,\n    *_b()", f"{boilerplate.REGROUPED}\n    *_b(),\n    *_A")
    result = comparison(TABLE, after)
    assert result.pure
    assert "regrouped" in result.notes[0]


def test_regrouping_keeps_the_winner_of_a_repeated_key():
    after = {
        "shop/big.py": f"from .a import A as _A\nT = {{\n{boilerplate.REGROUPED}\n'k': 2, **_A}}",
        "shop/a.py": "A = {'k': 1}",
    }
    assert found({"shop/big.py": "T = {'k': 1, 'k': 2}"}, after) == {("order", "T")}


def test_a_literal_is_rebuilt_a_second_time():
    again = {
        "shop/big.py": RUNS["shop/big.py"].replace("('c', 4)", "*_C").replace("T = [", "from .c import C as _C\nT = ["),
        "shop/c.py": "C = [('c', 4)]",
    }
    assert found(RUNS, again) == found(TABLE, RUNS | again) == set()


CLASS = {
    "shop/big.py": """
        class Store(dict):
            __slots__ = ()
            def load(self):
                return super().get(1)
            def save(self):
                return self.__rows
            def size(self):
                return 1
    """
}
MIXED = {
    "shop/big.py": """
        from .loading import _Loading
        class Store(_Loading, dict):
            __slots__ = ()
            def save(self):
                return self.__rows
            def size(self):
                return 1
    """,
    "shop/loading.py": """
        import typing as _typing
        class _Loading:
            '''Loads.'''
            if not _typing.TYPE_CHECKING:
                __slots__ = ()
            if _typing.TYPE_CHECKING:
                size: int
            def load(self):
                return super().get(1)
    """,
}


def test_methods_become_a_mixin():
    result = comparison(CLASS, MIXED)
    assert result.pure
    assert [move.symbol for move in result.moves] == ["Store (1 method, as _Loading)"]


@pytest.mark.parametrize(
    ("path", "old", "new", "finding"),
    [
        ("shop/big.py", "_Loading, dict", "dict, _Loading", ("resolves", "load")),
        ("shop/loading.py", "get(1)", "get(2)", ("edited", "load")),
        ("shop/loading.py", "    def load", "    def get(self): pass\n    def load", ("appeared", "get")),
        (
            "shop/loading.py",
            "    if not _typing.TYPE_CHECKING:\n        __slots__ = ()\n",
            "",
            ("resolves", "__slots__"),
        ),
        ("shop/loading.py", "import typing as _typing", "", ("resolves", "_typing.TYPE_CHECKING")),
    ],
)
def test_a_wrong_mixin_is_found(path, old, new, finding):
    assert found(CLASS, edited(MIXED, path, old, new)) == {finding}


@pytest.mark.parametrize(
    ("owner", "module", "is_pure"), [("Store", "shop.big", True), ("Shop", "shop.big", False), ("Store", "big", False)]
)
def test_a_mixin_may_give_a_method_its_old_name_and_no_other(owner, module, is_pure):
    after = edited(MIXED, "shop/loading.py", "def load", "@_named\n    def load")
    keeper = boilerplate.name_keeper("_named", owner, module)
    assert (
        comparison(CLASS, edited(after, "shop/loading.py", "class _Loading", f"{keeper}class _Loading")).pure == is_pure
    )


@pytest.mark.parametrize("body", ["self.__rows", "__class__", "super(Store, self).load()"])
def test_a_method_that_depends_on_its_class_must_stay(body):
    before, after = (
        edited(CLASS, "shop/big.py", "super().get(1)", body),
        edited(MIXED, "shop/loading.py", "super().get(1)", body),
    )
    assert ("resolves", "load") in found(before, after)
