import json

from tests.carry.conftest import BY_HAND, PRICES


def test_a_name_is_found_bare_or_by_its_old_path_without_git(repo):
    repo.write({"shop/__init__.py": "", "broken.py": "price = (", **BY_HAND})
    for name in ("price", "big.price", "shop.big.price", "shop.big:price"):
        assert repo.splitter("where", name).stdout == f"{PRICES}:6: price\n"
    assert "Did you mean `discount`?" in repo.splitter("where", "discont", exit_code=1).stderr
    assert "not in a git repository" in repo.splitter("where", "shop/big.py:3", exit_code=2).stderr
    for target in ("a b", f"shop/big.py:{'9' * 5000}"):
        assert "neither a name" in repo.splitter("where", target, exit_code=2).stderr


def test_a_line_of_a_traceback_is_followed_through_later_edits(shop):
    shop.edit(PRICES, ("    total =", "    amount += 0\n    total ="), commit=None)
    for target in ("shop/big.py:11", 'File "/srv/lib/shop/big.py", line 11, in price', r"C:\app\shop\big.py:11"):
        (place,) = json.loads(shop.splitter("where", target, "--at", "start", "--format", "json").stdout)["places"]
        assert (place["path"], place["line"], place["name"], place["changed"]) == (PRICES, 9, "price", False)
    assert shop.splitter("where", "shop/big.py:11").stdout.startswith(f"{PRICES}:9: ")
    assert shop.splitter("where", "shop/till.py:1", "--at", "start").stdout.startswith("shop/till.py:")
    assert "had 24 lines" in shop.splitter("where", "shop/big.py:99", "--at", "start", exit_code=2).stderr


def test_changed_renamed_and_deleted_code_is_reported_as_such(shop):
    shop.edit(
        PRICES,
        ("def price", "def cost"),
        ("math.floor", "math.ceil"),
        ("def discount(amount):\n    return price(amount) - 1\n", ""),
    )
    assert "that line has changed" in shop.splitter("where", "shop/big.py:11", "--at", "start").stdout
    assert shop.splitter("where", "price", "--at", "start").stdout.startswith(f"{PRICES}:6: cost ")
    assert "`discount`" in shop.splitter("where", "shop/big.py:15", "--at", "start", exit_code=1).stderr
