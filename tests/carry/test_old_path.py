"""Carrying where the old module doesn't have every name, or where a new module was split in turn."""

import sys

import pytest

from tests.carry.conftest import AFTER_DISCOUNT, BIG, BY_HAND, FACE, PRICES, TILL

PRIVATE = BIG.replace("RATE", "_RATE")
TIDY = {
    **{path: text.replace("RATE", "_RATE") for path, text in BY_HAND.items()},
    FACE: '''
        """The shop."""

        from .prices import discount, price
        from .receipts import file_name, receipt

        __all__ = ["discount", "file_name", "price", "receipt"]
    ''',
    "shop/till.py": TILL,
}


@pytest.fixture
def tidy(repo):
    repo.start({"shop/big.py": PRIVATE, "shop/till.py": TILL})
    repo.split_by_hand(TIDY)
    return repo


def lint(repo):
    repo.run(sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", "shop")


def test_a_tidy_old_module_gains_only_public_definitions(tidy):
    new = "\n\ndef _half(x):\n    return statistics.mean([0, x])\n\n\ndef sale(x):\n    return _half(x)\n"
    tidy.carried(("import os.path\n", "import os.path\nimport statistics\n"), (AFTER_DISCOUNT, AFTER_DISCOUNT + new))
    assert tidy.value("big.sale(4), big.__all__") == "2 ['discount', 'file_name', 'price', 'receipt', 'sale']"
    assert "statistics" not in tidy.read(FACE) and "_half" not in tidy.read(FACE)
    lint(tidy)


@pytest.mark.parametrize(
    ("use", "value"),
    [
        ("from shop.big import _RATE, math, price\nRESULT = _RATE, math.floor(1.5), price(1)", "(2, 1, 2)"),
        ("from shop import big\nRESULT = big._RATE, big.math.floor(1.5)", "(2, 1)"),
        ("from shop import big\nbig._RATE = 5\nRESULT = big.price(1)", "5"),
        ("from shop import big\nwith mock.patch('shop.big._RATE', 7):\n    RESULT = big.price(1)", "7"),
        ("from shop import big\nwith mock.patch('shop.big.math.floor', str):\n    RESULT = [big.price(1)]", "['2']"),
        ("from shop import big\nwith mock.patch('shop.big.math', floor=str):\n    RESULT = [big.price(1)]", "['2']"),
    ],
)
def test_new_code_reaches_the_names_that_a_tidy_split_dropped(tidy, use, value):
    tidy.branch()
    tidy.write({"user.py": f"from unittest import mock\n{use}\n"})
    tidy.commit("Use")
    assert tidy.python("import user; print(user.RESULT)").strip() == value
    tidy.splitter("carry", "main")
    assert tidy.python("import user; print(user.RESULT)").strip() == value


def test_importers_of_public_names_stay_on_a_tidy_package(tidy):
    tidy.branch()
    tidy.write({"user.py": "from shop.big import price\n"})
    tidy.commit("Use")
    tidy.splitter("carry", "main")
    assert tidy.read("user.py") == "from shop.big import price\n"


def test_the_tuple_that_marks_re_exports_follows_them(repo):
    facade = (
        "import math\nimport os.path\n\nfrom .prices import _RATE, discount, price\n"
        "from .receipts import file_name, receipt\n\n"
        '__all__ = ["discount", "file_name", "price", "receipt"]\n_REEXPORTED = (math, os, _RATE)\n'
    )
    repo.start({"shop/big.py": PRIVATE})
    repo.split_by_hand({**TIDY, FACE: facade})
    repo.carried(("_RATE = 2", "_FACTOR = 2"), ("* _RATE", "* _FACTOR"), ("import math\n", ""), ("math.floor", "int"))
    assert repo.value("big.price(2), big._FACTOR") == "4 2"
    assert repo.has(FACE, "_REEXPORTED = (os, _FACTOR)")
    lint(repo)


@pytest.mark.parametrize("source", [".prices", ".prices.plain"])
def test_a_rename_crosses_two_splits(shop, source):
    inner = 'from .plain import RATE, discount, price\n\n__all__ = ["RATE", "discount", "price"]\n'
    shop.write({"shop/big/prices/plain.py": shop.read(PRICES), "shop/big/prices/__init__.py": inner})
    (shop.root / PRICES).unlink()
    shop.edit(FACE, ("from .prices ", f"from {source} "), commit=None)
    shop.edit("shop/till.py", ("big.prices import discount", "big.prices import price as discount"))
    shop.carried(("def discount", "def rebate"))
    assert shop.value("big.rebate(2), big.prices.__all__, big.prices.rebate(2)") == "3 ['RATE', 'price', 'rebate'] 3"
    assert "discount" not in shop.read(FACE)


def test_the_string_under_an_assignment_goes_with_it(repo):
    repo.start({"shop/big.py": BIG.replace("RATE = 2\n", 'RATE = 2\n"""Per item."""\nUNIT = 1\n"""Per item."""\n')})
    prices = BY_HAND[PRICES].replace("RATE = 2\n", 'RATE = 2\n        """Per item."""\n')
    repo.split_by_hand({**BY_HAND, PRICES: prices, "shop/big/units.py": 'UNIT = 1\n"""Per item."""\n'})
    repo.carried(('1\n"""Per item."""', '1\n"""Per box."""'))
    assert repo.read("shop/big/units.py") == 'UNIT = 1\n"""Per box."""\n'
