"""Edits, additions and deletions reach the files that now hold the code."""

from tests.carry.conftest import AFTER_DISCOUNT, BIG, BY_HAND, FACE, PRICES, RECEIPTS, TILL


def test_an_edit_lands_in_the_new_file_and_nowhere_else(shop):
    result = shop.carried(("- 1", "- 5"), ("plain text", "short"))
    assert shop.value("big.discount(10)") == "15"
    assert shop.git("diff", "--numstat", "main").split() == ["1", "1", PRICES, "1", "1", RECEIPTS]
    assert f"edited discount in {PRICES}" in result.stdout


def test_a_new_definition_lands_by_its_neighbour_with_imports_and_a_re_export(shop):
    new = "\n\ndef mean(*amounts):\n    return fmean(map(price, amounts))\n"
    shop.carried(
        ("import os.path\n", "import os.path\nfrom statistics import fmean\n"), (AFTER_DISCOUNT, AFTER_DISCOUNT + new)
    )
    assert shop.value("big.mean(1, 2), big.fmean([1])") == "3.0 1.0"
    assert shop.read(PRICES).endswith(AFTER_DISCOUNT + new)
    assert shop.read(PRICES).startswith("import math\nfrom statistics import fmean\n\nRATE")
    assert "mean as mean" in shop.read(FACE)


def test_a_need_that_would_close_a_cycle_is_bound_late(shop):
    shop.carried(("price(amount) - 1", "len(receipt(amount))"))
    assert shop.value("big.discount(10)") == "6"
    assert shop.has(PRICES, "def discount(amount):\n    from .receipts import receipt\n\n    return len(")


def test_an_annotation_across_a_cycle_is_imported_for_type_checkers_only(shop):
    shop.carried(("def discount(amount):", 'def discount(amount) -> "receipt":'))
    assert shop.value("big.discount(10)") == "19"
    assert shop.has(PRICES, "if TYPE_CHECKING:\n    from .receipts import receipt\n\nRATE")


def test_an_import_time_need_that_cannot_be_met_stops_the_carry(repo):
    first = "def early():\n    return 1\n\n\nLEVEL = 3\n\n\nSIZE = LEVEL\n"
    repo.start({"shop/big.py": first})
    repo.split_by_hand(
        {
            "shop/big/__init__.py": "from .low import LEVEL\nfrom .high import SIZE, early\n",
            "shop/big/low.py": "LEVEL = 3\n",
            "shop/big/high.py": "from .low import LEVEL\n\n\ndef early():\n    return 1\n\n\nSIZE = LEVEL\n",
        }
    )
    assert "import cycle" in repo.carried(("LEVEL = 3", "LEVEL = early()"), exit_code=1).stdout
    assert repo.git("diff", "--name-only", "--diff-filter=U")


def test_a_rename_takes_the_old_name_out_of_every_import(shop):
    shop.branch()
    shop.write({"shop/big.py": BIG.replace("price(", "cost(")})
    shop.commit("Rename")
    shop.splitter("carry", "main")
    assert shop.value("big.receipt(1), big.cost(2), hasattr(big, 'price')") == "pay 2 4 False"
    assert shop.has(RECEIPTS, "from .prices import cost\n")


def test_a_deletion_takes_the_imports_that_only_it_used(shop):
    shop.carried(('\n\ndef file_name(folder):\n    return os.path.join(folder, "receipt")\n', ""))
    assert shop.value("hasattr(big, 'file_name'), hasattr(big, 'os')") == "False True"
    assert shop.read(RECEIPTS).startswith("from .prices import price\n\n\n# Receipts")
    assert shop.read(RECEIPTS).endswith('{price(amount)}"\n')


def test_a_changed_import_reaches_code_that_the_commit_did_not_touch(shop):
    shop.carried(("import os.path\n", "from shop import paths as os\n"))
    shop.write({"shop/paths.py": "class path:\n    join = staticmethod(lambda *parts: '|'.join(parts))\n"})
    assert shop.value("big.file_name('a')") == "a|receipt"


def test_a_definition_that_becomes_an_import_still_serves_importers(shop):
    shop.branch()
    shop.write({"shop/sales.py": "def discount(amount):\n    return 0\n"})
    shop.edit(
        "shop/big.py",
        ("\n\ndef discount(amount):\n" + AFTER_DISCOUNT, ""),
        ("\nRATE", "\nfrom .sales import discount\n\nRATE"),
    )
    shop.splitter("carry", "main")
    assert shop.python("from shop import till, big; print(till.ring(9), big.discount(9))") == "pay 0 0\n"


def test_importers_follow(shop):
    shop.branch()
    shop.edit("shop/big.py", ("def discount", "def rebate"), commit=None)
    shop.write({"shop/till.py": TILL.replace("discount", "rebate"), "shop/new.py": "from .big import RATE, math\n"})
    shop.commit("Rename")
    shop.splitter("carry", "main")
    assert shop.python("from shop import till, new; print(till.ring(2), new.RATE)") == "pay 6 2\n"
    assert shop.read("shop/till.py").startswith(
        "from shop.big.prices import rebate\nfrom shop.big.receipts import receipt\n\n\ndef"
    )
    assert "from .big.prices import RATE" in shop.read("shop/new.py")


def test_names_that_depend_on_their_module_keep_their_values(shop):
    shop.carried(
        (
            AFTER_DISCOUNT,
            '    from . import till\n    return f"{__name__}", os.path.basename(__file__), till.__name__\n',
        )
    )
    assert shop.value("big.discount(0)") == "('shop.big', 'big.py', 'shop.till')"


def test_a_new_rebound_variable_reads_the_same_from_the_old_path(shop):
    new = "\n\ncount = 0\n\n\ndef bump():\n    global count\n    count += 1\n"
    shop.carried((AFTER_DISCOUNT, AFTER_DISCOUNT + new))
    assert shop.value("big.bump(), big.count") == "None 1"


def test_rebinding_a_variable_that_other_files_copy_stops_the_carry(shop):
    assert (
        f"CONFLICT {RECEIPTS}:8: the commit rebinds `price`"
        in shop.carried((AFTER_DISCOUNT, "    global price\n    price = abs\n"), exit_code=1).stdout
    )


def test_a_new_patch_of_the_old_module_reaches_the_pieces(shop):
    shop.branch()
    check = """
        from unittest import mock
        from shop import big
        with mock.patch("shop.big.price", str):
            print(big.receipt(1))
        print(big.receipt(1))
    """
    shop.write({"check.py": check})
    shop.commit("Patch")
    shop.splitter("carry", "main")
    assert shop.python("import check") == "pay 1\npay 2\n"


def test_a_use_of_what_upstream_removed_stops_the_carry(shop):
    shop.edit(PRICES, ("\n\ndef discount(amount):\n" + AFTER_DISCOUNT, ""), commit=None)
    shop.edit(FACE, ("discount as discount, ", ""))
    assert (
        "uses `discount`, which one side has removed"
        in shop.carried(("{price(amount)}", "{discount(amount)}"), exit_code=1).stdout
    )


def test_edits_to_different_lines_of_one_function_merge(shop):
    shop.edit(PRICES, ("def price(amount):", "def price(amount=1):"))
    shop.carried(("math.floor", "-math.ceil"))
    assert shop.value("big.price()") == "-2"


def test_a_split_with_no_re_exports_is_followed(repo):
    repo.start({"shop/big.py": BIG, "shop/till.py": TILL})
    files = {path.replace("big/", ""): text.replace("big.", "") for path, text in BY_HAND.items() if path != FACE}
    repo.split_by_hand(files)
    repo.branch()
    repo.write({"shop/new.py": "from shop import big\nfrom shop.big import RATE\n\nVALUE = big.discount(RATE)\n"})
    repo.edit("shop/big.py", ("- 1", "- 3"))
    repo.splitter("carry", "main")
    assert repo.python("from shop import new; print(new.VALUE)") == "1\n"


def test_line_endings_and_encoding_are_kept(repo):
    def stored(text):
        return ("# coding: latin-1\n" + text).replace("\n", "\r\n").encode("latin-1")

    one, two = "def one():\n    return 'é'\n", "def two():\n    return 2\n"
    repo.start({"shop/big.py": stored(f"{one}\n\n{two}")})
    repo.split_by_hand(
        {"shop/big/__init__.py": stored(f"from .first import one\n\n\n{two}"), "shop/big/first.py": stored(one)}
    )
    repo.carried(("def one():\r\n", "def one():\r\n    two\r\n"))
    expected = one.replace(":\n", ":\n    from . import two\n\n    two\n")
    assert (repo.root / "shop/big/first.py").read_bytes() == stored(expected)
    assert repo.value("ascii(big.one())") == "'\\xe9'"


def test_a_fix_is_picked_back_across_the_split(shop):
    new = "\n\ndef total():\n    return RATE * json.loads('4')\n"
    shop.edit(
        RECEIPTS,
        ("import os.path", "import json\nimport os.path"),
        ("import price", "import RATE, price"),
        ('"receipt")\n', '"bill")\n' + new),
        commit=None,
    )
    shop.edit(FACE, ("receipt as receipt", "receipt as receipt, total as total"), commit=None)
    shop.write(
        {
            "shop/big/tax.py": "from .prices import RATE\n\nTAX = RATE / 4\n",
            "shop/new.py": "from shop.big import prices\nfrom shop.big.tax import TAX\n\nX = prices.price(TAX)\n",
        }
    )
    shop.commit("Fix")
    shop.branch("release")
    shop.splitter("carry", "--pick", "main")
    assert shop.value("big.file_name('a'), big.total(), big.TAX") == "a/bill 8 0.5"
    assert shop.python("from shop import new; print(new.X)") == "1\n"
    assert shop.git("diff", "--name-only", "start").split() == ["shop/big.py", "shop/new.py"]
    assert shop.git("log", "--format=%s", "start..release") == "Fix"


def test_a_move_between_pieces_is_picked_back_as_an_edit(shop):
    shop.edit(PRICES, ("\n\ndef discount(amount):\n" + AFTER_DISCOUNT, ""), commit=None)
    shop.edit(
        RECEIPTS, ("# Receipts", "def discount(amount):\n    return price(amount) - 2\n\n\n# Receipts"), commit=None
    )
    shop.edit(FACE, ("discount as discount, ", ""), ("import file_name", "import discount, file_name"), commit=None)
    shop.edit("shop/till.py", ("big.prices", "big.receipts"))
    shop.branch("release")
    shop.splitter("carry", "--pick", "main")
    assert shop.read("shop/big.py") == BIG.lstrip().replace("- 1", "- 2")
    assert shop.python("from shop import till; print(till.ring(2))") == "pay 4\n"


def test_a_fix_is_picked_forward(shop):
    shop.branch("release")
    shop.edit("shop/big.py", ("RATE = 2", "RATE = 3"), commit="Not picked")
    shop.edit("shop/big.py", ("- 1", "- 4"), commit="Fix")
    shop.git("checkout", "-q", "main")
    shop.splitter("carry", "--pick", "release")
    assert shop.value("big.discount(10)") == "16"
    assert shop.git("branch", "--show-current") == "main"
