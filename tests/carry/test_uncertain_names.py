"""A name that the commit binds only sometimes, or deletes again, breaks no import between the pieces."""

import pytest

from tests.carry.conftest import AFTER_DISCOUNT, FACE, PRICES, RECEIPTS

LISTING = '\n__all__ = ["RATE", "discount", "file_name", "math", "os", "price", "receipt"]\n'
PUBLIC = "found = {}; exec('from shop.big import *', found); from shop import big; "
PUBLIC += "print(sorted(found.keys() - {'prices', 'receipts'}), getattr(big, 'extra', None))"


@pytest.mark.parametrize(
    "code",
    [
        "if RATE > 5:\n    extra = 1\n",
        "if RATE < 5:\n    extra = 1\n",
        "try:\n    import extra\nexcept ImportError:\n    pass\n",
        "for extra in []:\n    pass\n",
        "extra = 3\nSIZE = extra\ndel extra\n",
        "extra: int\n",
    ],
)
def test_the_old_module_offers_the_name_only_when_it_is_bound(shop, code):
    shop.edit(FACE, ("receipt as receipt\n", "receipt as receipt\n" + LISTING))
    shop.branch()
    shop.edit("shop/big.py", ("RATE = 2\n", "RATE = 2\n" + code))
    before, whole = shop.python(PUBLIC), shop.read("shop/big.py")
    shop.splitter("carry", "main")
    assert shop.python(PUBLIC) == before
    shop.branch("release")
    shop.splitter("carry", "--pick", "topic")
    assert shop.read("shop/big.py").split() == whole.split()


def test_other_pieces_fail_only_where_they_read_the_name(shop):
    shop.carried(
        ("RATE = 2\n", "RATE = 2\nif RATE > 5:\n    HIGH = 1\n"),
        ('"receipt")\n', 'HIGH if RATE > 5 else "low")\n\n\nif RATE > 5:\n    LONG = 1\n'),
        (AFTER_DISCOUNT, "    return LONG if RATE > 5 else 0\n"),
    )
    assert shop.value("big.file_name('a'), big.discount(1)") == "a/low 0"


def test_the_guards_go_when_the_name_does(shop):
    shop.edit(FACE, ("receipt as receipt\n", "receipt as receipt\n" + LISTING))
    shop.branch()
    code = "if RATE < 5:\n    LOW = 1\n"
    shop.edit("shop/big.py", ("RATE = 2\n", "RATE = 2\n" + code))
    shop.edit("shop/big.py", (code, ""))
    shop.splitter("carry", "main")
    assert shop.git("diff", "main") == ""
    shop.git("checkout", "-q", "HEAD~")
    assert shop.splitter("where", "LOW").stdout == f"{PRICES}:4: LOW\n"


def test_a_definition_that_becomes_conditional_is_imported_as_such(shop):
    shop.edit(FACE, ("receipt as receipt\n", "receipt as receipt\n" + LISTING))
    shop.carried(("RATE = 2\n", "if math.pi > 4:\n    RATE = 2\n"))
    assert shop.python("from shop.big import *; print('RATE' in dir(), file_name('a'))") == "False a/receipt\n"


def test_a_name_that_is_deleted_before_another_piece_can_import_it_stops_the_carry(shop):
    edits = ("RATE = 2\n", "RATE = 2\nspare = 1\ndel spare\n"), ('"receipt")', "spare)")
    assert f"CONFLICT {RECEIPTS}" in shop.carried(*edits, exit_code=1).stdout
