"""A repository whose `main` has split `shop/big.py`, and whose tag `start` has not."""

from textwrap import dedent

import pytest

PRICES, RECEIPTS, FACE = "shop/big/prices.py", "shop/big/receipts.py", "shop/big/__init__.py"
AFTER_DISCOUNT = "    return price(amount) - 1\n"
BIG = '''
"""The shop."""

import math
import os.path

RATE = 2


def price(amount):
    total = amount * RATE
    return math.floor(total)


def discount(amount):
    return price(amount) - 1


# Receipts are plain text.
def receipt(amount):
    return f"pay {price(amount)}"


def file_name(folder):
    return os.path.join(folder, "receipt")
'''

BY_HAND = {
    "shop/big/__init__.py": '''
        """The shop."""

        import math
        import os.path

        from .prices import RATE as RATE, discount as discount, price as price
        from .receipts import file_name as file_name, receipt as receipt
    ''',
    "shop/big/prices.py": """
        import math

        RATE = 2


        def price(amount):
            total = amount * RATE
            return math.floor(total)


        def discount(amount):
            return price(amount) - 1
    """,
    "shop/big/receipts.py": """
        import os.path

        from .prices import price


        # Receipts are plain text.
        def receipt(amount):
            return f"pay {price(amount)}"


        def file_name(folder):
            return os.path.join(folder, "receipt")
    """,
    "shop/till.py": """
        from shop.big.prices import discount
        from shop.big.receipts import receipt


        def ring(amount):
            return receipt(discount(amount))
    """,
}
TILL = """
from shop.big import discount, receipt


def ring(amount):
    return receipt(discount(amount))
"""


class Repo:
    def __init__(self, scratch):
        self.scratch = scratch

    def __getattr__(self, name):
        return getattr(self.scratch, name)

    def start(self, files):
        self.write({"shop/__init__.py": "", **files})
        self.commit()
        self.git("tag", "start")

    def split_by_hand(self, files):
        (self.root / "shop/big.py").unlink()
        self.write(files)
        self.commit("Split")

    def edit(self, path, *edits, commit="Edit"):
        """Each edit is a pair: text that occurs once, and what replaces it."""
        data = (self.root / path).read_bytes()
        for old, new in edits:
            assert data.count(old.encode()) == 1, old
            data = data.replace(old.encode(), new.encode())
        (self.root / path).write_bytes(data)
        if commit:
            self.commit(commit)

    def branch(self, name="topic", at="start"):
        self.git("checkout", "-q", "-b", name, at)

    def carried(self, *edits, exit_code=0):
        """Make the edits to the big module on a branch, and carry it."""
        self.branch()
        self.edit("shop/big.py", *edits)
        return self.splitter("carry", "main", exit_code=exit_code)

    def value(self, expression):
        """The same in a fresh interpreter, whichever of the split's modules is imported first."""
        pieces = [f"shop.{path.stem}" for path in self.root.glob("shop/big_*.py")] or ["shop"]
        found = {self.python(f"import {first}; from shop import big; print({expression})").strip() for first in pieces}
        assert len(found) == 1
        return found.pop()

    def has(self, path, text):
        return dedent(text).strip("\n") in self.read(path)


@pytest.fixture
def repo(scratch):
    return Repo(scratch)


@pytest.fixture
def shop(repo):
    repo.start({"shop/big.py": BIG, "shop/till.py": TILL})
    repo.split_by_hand(BY_HAND)
    return repo
