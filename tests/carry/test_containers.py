"""Entries of literals that were cut into runs, and methods that moved to mixins."""

import pytest

TABLE = """
__all__ = ["TABLE", "double"]


def double(x):
    return 2 * x


TABLE = {
    "a": 1,
    # The second.
    "b": double(1),
    "c": 3,
    "d": 4, "e": 5
}
"""
RUNS = {
    "shop/big/__init__.py": """
        from .early import FIRST as _FIRST, double
        from .late import rest as _rest

        __all__ = ["TABLE", "double"]

        TABLE = {
            **_FIRST,
            **_rest(),
        }
    """,
    "shop/big/early.py": """
        def double(x):
            return 2 * x


        FIRST = {
            "a": 1,
            # The second.
            "b": double(1),
        }
    """,
    "shop/big/late.py": 'def rest():\n    return {\n        "c": 3,\n        "d": 4, "e": 5\n    }\n',
}
CLASS = """
class Cart:
    def __init__(self):
        self.__items = [1]

    def count(self):
        return 1

    def show(self):
        return "cart"
"""
MIXINS = {
    "shop/big/__init__.py": """
        from .showing import ShowMixin


        class Cart(ShowMixin):
            def __init__(self):
                self.__items = [1]
    """,
    "shop/big/showing.py": """
        class ShowMixin:
            def count(self):
                return 1

            def show(self):
                return "cart"
    """,
}


@pytest.fixture
def table(repo):
    repo.start({"shop/big.py": TABLE})
    repo.split_by_hand(RUNS)
    return repo


def test_entries_are_edited_added_moved_and_deleted_in_their_runs(table):
    table.carried(
        ('    "a": 1,\n', ""),
        ("double(1)", "double(5)"),
        ('"c": 3,\n', '"c": 3,\n    "n": triple(double(1)),\n'),
        ('"e": 5\n', '"e": 5, "a": 1\n'),
        ("\n\nTABLE", "\n\ndef triple(x):\n    return 3 * x\n\n\nTABLE"),
        ('"double"]', '"double", "triple"]'),
    )
    assert table.value("big.TABLE") == "{'b': 10, 'c': 3, 'n': 6, 'd': 4, 'e': 5, 'a': 1}"
    assert table.has(
        "shop/big/late.py", '"c": 3,\n        "n": triple(double(1)),\n        "d": 4, "e": 5, "a": 1\n    }'
    )
    assert table.has("shop/big/__init__.py", '__all__ = ["TABLE", "double", "triple"]')
    assert table.value("big.triple(1)") == "3"


def test_a_run_that_cannot_import_what_an_entry_needs_is_cut_in_two(repo):
    quadruple = "def quadruple(x):\n    return double(double(x))\n\n\n"
    repo.start({"shop/big.py": TABLE.replace("TABLE = ", quadruple + "TABLE = ")})
    late = f"from .early import double\n\n\n{quadruple}{RUNS['shop/big/late.py']}"
    face = RUNS["shop/big/__init__.py"].replace("import rest", "import quadruple, rest")
    repo.split_by_hand({**RUNS, "shop/big/late.py": late, "shop/big/__init__.py": face})
    repo.carried(('"a": 1,\n', '"a": 1,\n    "q": quadruple(1),\n    "r": 0,\n'))
    assert repo.value("big.TABLE") == "{'a': 1, 'q': 4, 'r': 0, 'b': 2, 'c': 3, 'd': 4, 'e': 5}"


def test_an_entry_changed_on_both_sides_conflicts_in_its_run(table):
    table.edit("shop/big/early.py", ('"a": 1', '"a": 7'))
    table.carried(('"a": 1', '"a": 8'), exit_code=1)
    assert table.has("shop/big/early.py", 'FIRST = {\n<<<<<<< HEAD\n    "a": 7,\n=======\n    "a": 8,\n>>>>>>> ')


def test_entries_are_picked_back_into_the_whole_literal(table):
    table.edit("shop/big/late.py", ('"c": 3,\n', '"c": 30,\n        "n": 0,\n'), commit=None)
    table.edit("shop/big/__init__.py", ("**_FIRST,\n", '**_FIRST,\n    "m": 9,\n'))
    table.branch("release")
    table.splitter("carry", "--pick", "main")
    assert table.has("shop/big.py", 'double(1),\n    "m": 9,\n    "c": 30,\n    "n": 0,\n    "d": 4, "e": 5\n}')


def test_methods_follow_their_mixin_unless_they_need_the_class(repo):
    repo.start({"shop/big.py": CLASS})
    repo.split_by_hand(MIXINS)
    repo.carried(
        ("return 1", "return len(self.__items) + 1"),
        ('"cart"\n', '"CART"\n\n    def again(self):\n        return Cart().show()\n'),
    )
    assert repo.value("big.Cart().count(), big.Cart().again()") == "2 CART"
    assert "def again" in repo.read("shop/big/showing.py")
    assert "def count" in repo.read("shop/big/__init__.py")


def test_where_finds_an_entry_and_a_method(repo):
    repo.start({"shop/big.py": TABLE + CLASS})
    files = {
        **RUNS,
        "shop/big/showing.py": MIXINS["shop/big/showing.py"],
        "shop/big/cart.py": MIXINS["shop/big/__init__.py"],
    }
    repo.split_by_hand(files)
    assert repo.splitter("where", "shop/big.py:12", "--at", "start").stdout.startswith("shop/big/late.py:3: ")
    assert repo.splitter("where", "shop/big.py:24", "--at", "start").stdout.startswith("shop/big/showing.py:6: ")
    assert repo.splitter("where", "Cart.show").stdout == "shop/big/showing.py:5: ShowMixin.show\n"
