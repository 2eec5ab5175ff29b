"""An import that would close a cycle goes where it works, or the carry stops."""

import pytest

from tests.carry.conftest import AFTER_DISCOUNT, PRICES

FINALISER = "\n\nclass Basket:\n    def __del__(self):\n        print(discount(10))\n"
NEEDS_RECEIPT = "    return receipt(amount)\n"
# In a cycle, it outlives the table of modules.
KEEP_A_BASKET = "from shop import big; kept = big.Basket(); kept.itself = kept"


@pytest.mark.parametrize(
    ("addition", "program"),
    [
        (FINALISER, KEEP_A_BASKET),
        (
            "\n\nimport atexit\n",
            "from shop import big\nclass Keeper:\n    def __del__(self): print(big.discount(10))\nkept = Keeper()",
        ),
    ],
    ids=["finaliser", "atexit"],
)
def test_what_may_run_at_shutdown_gets_no_import_of_its_own(shop, addition, program):
    shop.branch()
    shop.edit("shop/big.py", (AFTER_DISCOUNT, NEEDS_RECEIPT), ('"receipt")\n', '"receipt")\n' + addition))
    assert shop.python(program) == "pay 20\n"
    shop.splitter("carry", "main")
    assert shop.python(program) == "pay 20\n"


def test_a_finaliser_that_upstream_added_counts_too(shop):
    shop.edit(PRICES, ("def discount", FINALISER.lstrip() + "\n\ndef discount"))
    shop.carried((AFTER_DISCOUNT, NEEDS_RECEIPT))
    assert shop.python(KEEP_A_BASKET.replace("shop import big", "shop.big import prices as big")) == "pay 20\n"


def test_a_new_finaliser_takes_a_late_import_out_of_what_it_calls(shop):
    shop.branch()
    shop.edit("shop/big.py", (AFTER_DISCOUNT, NEEDS_RECEIPT))
    shop.edit("shop/big.py", ('"receipt")\n', '"receipt")\n' + FINALISER))
    assert shop.python(KEEP_A_BASKET) == "pay 20\n"
    shop.splitter("carry", "main")
    assert "    from .receipts import receipt" in shop.git("show", f"HEAD~:{PRICES}")
    assert shop.python(KEEP_A_BASKET) == "pay 20\n"


def test_a_function_that_lists_its_locals_gets_no_new_one(shop):
    shop.carried((AFTER_DISCOUNT, "    receipt(amount)\n    return list(locals())\n"))
    assert shop.value("big.discount(1)") == "['amount']"


@pytest.mark.parametrize("caller", ["low", "high"])
def test_a_lambda_that_runs_before_the_foot_of_its_file_stops_the_carry(repo, caller):
    two, one, call = "def two():\n    return 2\n\n\n", "one = lambda: 1\n", "SIZE = one()\n"
    pieces = {"low": one, "high": f"from .low import one\n\n\n{two}"}
    pieces[caller] += call
    repo.start({"shop/big.py": two + one + call})
    files = {f"shop/big/{name}.py": text for name, text in pieces.items()}
    face = f"from .low import one\nfrom .high import two\nfrom .{caller} import SIZE\n"
    repo.split_by_hand({**files, "shop/big/__init__.py": face})
    assert "`SIZE` may need it sooner" in repo.carried(("lambda: 1", "lambda: two()"), exit_code=1).stdout


def test_an_import_at_the_foot_that_would_reorder_effects_stops_the_carry(repo):
    pieces = {name: f"{name} = lambda: '{name}'\nprint('{name} is loaded')\n" for name in ("one", "two", "three")}
    repo.start({"shop/big.py": "".join(pieces.values())})
    files = {f"shop/big/_{name}.py": text for name, text in pieces.items()}
    face = "".join(f"from ._{name} import {name}\n" for name in pieces)
    repo.split_by_hand({**files, "shop/big/__init__.py": face})
    said = repo.carried(("lambda: 'one'", "lambda: three()"), exit_code=1).stdout
    assert "runs shop/big/_three.py before shop/big/_two.py" in said
