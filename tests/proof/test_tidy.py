"""What `--tidy` may drop, and the other forms that a maintainer's split takes."""

from splitter.templates import boilerplate
from tests.proof.versions import comparison, edited, found

BIG = {"shop/big.py": "import json  # for dumps\ndef _dump(): return json\ndef show(): return _dump()\n"}
TIDY = {
    "shop/big.py": "from .a import show\n",
    "shop/a.py": "import json\ndef _dump(): return json\ndef show(): return _dump()\n",
}


def test_imported_and_private_names_may_go():
    assert found(BIG, TIDY) >= {("lost", "json"), ("lost", "_dump")}
    result = comparison(BIG, TIDY, tidy=True)
    assert result.pure
    assert result.notes == ("shop/big.py no longer exports `_dump`, `json`.",)


def test_public_definitions_and_listed_names_stay():
    assert found(BIG, {**TIDY, "shop/big.py": ""}, tidy=True) == {("lost", "show")}
    listed = "__all__ = ['_dump']\n"
    before, after = ({**files, "shop/big.py": listed + files["shop/big.py"]} for files in (BIG, TIDY))
    assert found(before, after, tidy=True) == {("lost", "_dump")}


def test_what_the_repository_takes_stays():
    takers = [
        "from shop.big import (\n    show,  # (shown)\n    json,\n)",
        "from shop import big\nbig.json",
        "import shop.big as b\ndef f(): return getattr(b, 'json')",
        "from shop.big import *\njson.dumps(1)",
        "from unittest.mock import patch\npatch('shop.big.json.dumps')",
        "import importlib\nb = importlib.import_module('shop.big')\nb.json",
    ]
    for text in takers:
        assert not comparison({**BIG, "app.py": text}, TIDY, tidy=True).pure, text
    assert not comparison({**BIG, "setup.cfg": "tool = shop.big:_dump"}, TIDY, tidy=True).pure
    assert comparison({**BIG, "app.py": "import json\nfrom shop.big import *\nshow()"}, TIDY, tidy=True).pure


def test_a_name_is_followed_through_star_imports():
    before = {**BIG, "shop/api.py": "from .big import *"}
    assert found(before, TIDY, tidy=True) == set()
    assert ("lost", "json") in found({**before, "app.py": "from shop.api import json"}, TIDY, tidy=True)


FIXTURE = "import pytest\n@pytest.fixture\ndef cart(): return []\n"
TESTS = {"test_big.py": f'"""All tests."""\n{FIXTURE}def test_a(cart): pass\ndef test_b(cart): pass\n'}
SHARED = {
    "test_big.py": None,
    "conftest.py": FIXTURE,
    "test_a.py": "def test_a(cart): pass\n",
    "test_b.py": "def test_b(cart): pass\n",
}


def test_an_emptied_test_module_may_go_if_nothing_imports_it():
    assert found(TESTS, SHARED, tidy=True) == set()
    assert found(TESTS, SHARED)
    assert found({**TESTS, "test_more.py": "from test_big import cart"}, SHARED, tidy=True)


def test_each_test_still_finds_its_fixtures():
    after = {**SHARED, "test_a.py": FIXTURE + SHARED["test_a.py"]}
    del after["conftest.py"]
    assert found(TESTS, after, tidy=True) == {("resolves", "cart")}


def test_other_tests_see_nothing_new_in_conftest():
    before = edited(TESTS, "test_big.py", "fixture", "fixture(autouse=True)")
    after = edited(SHARED, "conftest.py", "fixture", "fixture(autouse=True)")
    assert found(before, after, tidy=True) == set()
    assert found({**before, "test_other.py": "def test_c(): pass"}, after, tidy=True) == {("resolves", "cart")}


def test_a_script_block_may_go_to_the_main_module_of_its_package():
    block = "if __name__ == '__main__':\n    LOUD = True\n    run()\n"

    def package(code):
        after = {"tool/__init__.py": code, "tool/__main__.py": f"from tool import run\n{block}"}
        return found({"tool.py": code + block}, {"tool.py": None, **after})

    assert package("def run(): pass\n") == set()
    assert ("resolves", "LOUD") in package("LOUD = False\ndef run(): return LOUD\n")


def test_moved_code_may_use_an_alias_where_the_destination_has_its_own_meaning():
    before = {"shop/big.py": "log = []\ndef f(x): return log, x\n", "shop/a.py": "log = {}\n"}

    def moved(alias, body):
        piece = f"log = {{}}\ndef f(x):\n    from .big import log as {alias}\n    return {body}, x\n"
        return found(before, {"shop/big.py": "from .a import f\nlog = []\n", "shop/a.py": piece})

    assert moved("big_log", "big_log") == set()
    assert moved("big_log", "log")
    assert moved("x", "x")


def test_a_variable_may_take_another_name_where_the_destination_has_its_own():
    before = {"shop/big.py": "log = [1]\ndef f(): return log.pop()\n", "shop/a.py": "log = {}\n"}
    after = {
        "shop/big.py": "from .a import big_log as log, f\n",
        "shop/a.py": "log = {}\nbig_log = [1]\ndef f(): return big_log.pop()\n",
    }
    assert found(before, after) == set()
    assert found(before, edited(after, "shop/a.py", "[1]", "[2]"))
    assert found(before, edited(after, "shop/a.py", "return big_log", "return log"))
    assert found(before, edited(after, "shop/big.py", "big_log as log", "log"))


def test_imports_that_are_only_exported_may_be_listed_for_linters():
    source = "import json\nfrom .a import _dump, show\n_REEXPORTED = (json, _dump)\n"
    after = {**TIDY, "shop/big.py": source.replace("json\n", "json  # for dumps\n")}
    assert found(BIG, after) == set()
    assert found(BIG, edited(after, "shop/big.py", "_dump)", "_dump, show())")) == {("appeared", "_REEXPORTED")}
    assert found(BIG, edited(after, "shop/big.py", "_dump)", "other)")) == {("resolves", "other")}


def test_an_import_in_a_block_for_one_platform_is_imported_back_under_the_same_test():
    test = "import sys\nif sys.platform == 'win32':\n"
    block = f"{test}    from winreg import OpenKey\n    def f(): pass\n"
    after = {"shop/big.py": f"{test}    from .a import OpenKey, f\nG = 1\n", "shop/a.py": block}
    assert comparison({"shop/big.py": f"{block}G = 1\n"}, after).pure
    assert not comparison({"shop/big.py": f"{block}G = 1\n"}, edited(after, "shop/big.py", "win32", "linux")).pure


def test_a_definition_for_one_platform_is_imported_under_the_same_test():
    test = "import sys\nif sys.platform == 'win32':\n"
    before = {"shop/big.py": f"{test}    def f(): pass\nG = 1\n"}
    listing = "__all__ = ['G', 'sys']\nif sys.platform == 'win32':\n    __all__ += ['f']\n"
    after = {"shop/big.py": f"{test}    from .a import f\nG = 1\n{listing}", "shop/a.py": f"{test}    def f(): pass\n"}
    assert found(before, after) == set()
    assert found(before, edited(after, "shop/big.py", "win32':\n    from", "linux':\n    from"))
    assert found(before, edited(after, "shop/big.py", "win32':\n    __all__", "linux':\n    __all__"))
    assert found(before, edited(after, "shop/big.py", "'G', ", "")) == {("lost", "G")}


def test_names_that_cannot_be_listed_are_added_to_a_literal_all():
    before = {"shop/big.py": "from outside import *\ndef f(): pass\n"}

    def package(hidden):
        source = f"from outside import *\nfrom .a import f\n__all__ = ['f']\n{boilerplate.more_names(hidden, False)}"
        return found(before, {"shop/big.py": None, "shop/big/__init__.py": source, "shop/big/a.py": "def f(): pass"})

    assert package(["a"]) == set()
    assert package([]) == {("gained", "a")}


def test_a_builtin_may_get_an_alias_where_the_destination_hides_it():
    before = {"shop/big.py": "def f(x): return len(x)\n", "shop/a.py": "len = 1\n"}
    piece = "from builtins import len as builtin_len\nlen = 1\ndef f(x): return builtin_len(x)\n"
    after = {"shop/big.py": "from .a import f", "shop/a.py": piece}
    assert found(before, after) == set()
    assert found(before, edited(after, "shop/a.py", "import len", "import max"))


def test_the_list_of_lazy_modules_may_be_copied():
    lazy = "__lazy_modules__ = ['json']\n"
    before = {"shop/big.py": f"{lazy}import json\ndef f(): return json\n"}
    after = {"shop/big.py": f"{lazy}import json\nfrom .a import f\n", "shop/a.py": before["shop/big.py"]}
    assert found(before, after) == set()
    assert found(before, edited(after, "shop/a.py", "'json'", "'os'")) == {("appeared", "__lazy_modules__")}


def test_a_loose_comment_may_go_with_a_test_module_whose_last_tests_leave_together():
    tests = "def test_one():\n    assert 1\n\n\ndef test_two():\n    assert 2\n"
    before = {"shop/test_big.py": f"# ---- Helpers ----\n\n{tests}"}
    after = {"shop/test_big.py": None, "shop/test_big_numbers.py": tests}
    assert found(before, after, tidy=True) == set()
    assert found(before, after) != set()
