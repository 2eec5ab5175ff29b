import pytest

from tests.guard.helpers import found

RULE = '[[place]]\nfrom = "shop.big"\nto = "shop/money.py"\n'


@pytest.fixture
def shop(scratch):
    scratch.write(
        {
            "shop/__init__.py": "",
            "shop/money.py": "def total(prices):\n    return sum(prices)\n",
            "shop/big.py": "from shop.money import total\n\n\ndef cheapest(prices):\n    return min(prices)\n",
            "splitter.toml": RULE,
        }
    )
    return scratch


def fix(scratch, probe="import app; print(app.main())", exit_code=0):
    """The output of --fix, which must not change what the probe prints."""
    before = scratch.python(probe)
    output = scratch.splitter("check", "--fix", exit_code=exit_code).stdout
    assert scratch.python(probe) == before != ""
    return output


def test_a_new_definition_is_moved_to_its_module_and_undo_brings_it_back(shop):
    shop.write({"splitter.toml": RULE + 'names = ["total*", "*_VAT"]'})
    shop.write({"shop/big.py": shop.read("shop/big.py") + "\n\ndef total_due(prices):\n    return total(prices) + 1\n"})
    shop.write({"app.py": "from shop.big import total_due\n\n\ndef main():\n    return total_due([2])\n"})
    assert found(shop) == ["shop/big.py:8 placement"]
    before = shop.snapshot()
    fix(shop)
    assert "def total_due" in shop.read("shop/money.py") and "def total_due" not in shop.read("shop/big.py")
    assert shop.read("app.py").startswith("from shop.money import total_due\n")
    shop.splitter("undo")
    assert shop.snapshot() == before


def table(count):
    rows = "".join(f'    ("other.{number}", len),\n' for number in range(count))
    return f'from shop.money import total\n\nOPS = [\n    ("money.sum", total),\n{rows}]\n'


def test_a_new_entry_is_moved_and_the_table_keeps_its_order(shop):
    shop.write({"splitter.toml": RULE + 'names = ["OPS[money.*]"]', "shop/big.py": table(40)})
    assert found(shop) == ["shop/big.py:4 placement"]
    fix(shop, "from shop.big import OPS; print([(key, use([1, 2])) for key, use in OPS])")
    assert "money.sum" in shop.read("shop/money.py") and "money.sum" not in shop.read("shop/big.py")


def test_an_entry_of_a_short_table_is_found_too(shop):
    shop.write({"splitter.toml": RULE + 'names = ["OPS[money.*]"]', "shop/big.py": table(2)})
    assert found(shop) == ["shop/big.py:4 placement"]


@pytest.mark.parametrize(
    ("before", "use", "after"),
    [
        ("from shop.big import total as t  # why", "t", "from shop.money import total as t  # why\n\n"),
        ("from .big import cheapest, total", "total", "from .big import cheapest\nfrom .money import total\n\n"),
        ("from shop import big", "big.total", "from shop import big\nfrom shop import money\n\n"),
        ("import shop.big", "shop.big.total", "import shop.big\nfrom shop import money\n\n"),
        ("from . import big as b", "b.cheapest and b.total", "from . import big as b\nfrom . import money\n\n"),
    ],
)
def test_an_import_from_the_old_home_is_rewritten(shop, before, use, after):
    shop.write({"shop/app.py": f"{before}\n\n\ndef main():\n    return ({use})([1, 2])\n"})
    assert [line.split()[1] for line in found(shop)] == ["old-import"]
    fix(shop, "from shop import app; print(app.main())")
    assert shop.read("shop/app.py").startswith(after)


def test_an_importer_that_needs_the_old_module_to_run_is_left_and_the_others_are_fixed(shop):
    shop.write({"shop/big.py": 'from shop.money import total\nfrom shop.formats import ALL\n\nALL["a"] = 1\n'})
    shop.write({"shop/formats.py": "ALL = {}\n", "other.py": "import shop.big\nfrom shop.big import total\n"})
    app = "from shop.big import total\nfrom shop.formats import ALL\n\n\ndef main():\n    return total(ALL.values())\n"
    shop.write({"app.py": app})
    assert "shop/big.py:4 would no longer run" in fix(shop, exit_code=1)
    assert shop.read("app.py") == app and "from shop.money import total" in shop.read("other.py")


def test_a_name_that_is_patched_on_the_old_module_is_still_read_there(shop):
    shop.write({"app.py": "from shop import big\n\n\ndef main():\n    return big.total([1])\n"})
    shop.write({"test_app.py": 'from unittest import mock\n\nmock.patch("shop.big.total")\n'})
    assert found(shop) == []


def test_fix_changes_only_the_selected_files(shop):
    shop.write(dict.fromkeys(["a.py", "b.py"], "from shop.big import total\n"))
    shop.splitter("check", "--fix", "a.py")
    assert found(shop) == ["b.py:1 old-import"]


def test_a_syntax_error_is_a_finding(shop):
    shop.write({"shop/big.py": "x = 1\ndef broken(:\n"})
    assert found(shop) == ["shop/big.py:2 unreadable"]


def test_names_that_match_nothing_are_an_error(shop):
    shop.write({"splitter.toml": RULE + 'names = ["totl*"]'})
    assert "Did you mean `total`?" in shop.splitter("check", exit_code=2).stderr
