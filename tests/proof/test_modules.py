"""What modules offer, how they load, and whole files that move."""

from splitter.project.risks import Allowances
from splitter.templates import boilerplate
from tests.proof.versions import comparison, edited, found

BIG = {"shop/big.py": "import json\ndef f(): return json\n"}
PIECE = "import json\ndef f(): return json\n"


def test_a_name_that_was_only_imported_is_still_offered():
    assert found(BIG, {"shop/big.py": "from .a import f", "shop/a.py": PIECE}) == {("lost", "json")}


def test_a_new_package_hides_its_submodules_from_star_imports():
    source = "import json\nfrom .a import f\n"

    def package(ending):
        return found(BIG, {"shop/big.py": None, "shop/big/__init__.py": source + ending, "shop/big/a.py": PIECE})

    assert package("__all__ = ['f', 'json']") == package(boilerplate.computed_all(["a"])) == set()
    assert package("") == {("gained", "a")}
    assert package("__all__ = ['f']") == {("lost", "json")}


def test_a_new_module_must_not_replace_an_attribute_of_its_package():
    after = {"shop/big.py": "import json\nfrom .a import f", "shop/a.py": PIECE}
    assert found({**BIG, "shop/__init__.py": "def a(): pass"}, after) == {("resolves", "a")}


def test_a_destination_must_not_leak_into_an_untouched_star_importer():
    before = {**BIG, "shop/a.py": "A = 1\n", "app.py": "def f(): pass\nfrom shop.a import *\nf()"}
    assert found(before, {"shop/big.py": "import json\nfrom .a import f", "shop/a.py": f"A = 1\n{PIECE}"}) == {
        ("resolves", "f")
    }


def test_each_test_is_collected_once():
    before = {"test_big.py": "def test_a(): pass\ndef test_b(): pass\n"}
    after = {"test_big.py": "def test_b(): pass\n", "test_a.py": "def test_a(): pass\n"}
    assert found(before, after) == set()
    assert found(before, edited(after, "test_big.py", "def", "from test_a import test_a\ndef")) == {
        ("gained", "test_a")
    }
    assert found(before, {"test_big.py": after["test_big.py"], "a.py": after["test_a.py"]}) == {("lost", "test_a")}


KNOT = {"shop/big.py": "class A:\n    def b(self): return B()\nclass B(A): pass\n"}
FOOT = {
    "shop/big.py": "from .a import A\nfrom .b import B\n",
    "shop/a.py": "class A:\n    def b(self): return B()\nfrom .b import B\n",
    "shop/b.py": "from .a import A\nclass B(A): pass\n",
}


def test_an_import_at_the_foot_works_only_if_something_fixes_the_order():
    assert found(KNOT, FOOT) == {("cycle", "B")}
    result = comparison({**KNOT, "shop/__init__.py": "from . import big"}, FOOT)
    assert result.pure
    assert "shop/a.py, shop/b.py" in result.notes[0]


def test_a_late_import_runs_early_if_import_time_code_calls_it():
    before = {
        "shop/big.py": "K = 1\nclass A:\n    def __init__(self): self.go()\n    def go(self): return K\nV = A()\n"
    }
    piece = (
        "class A:\n    def __init__(self): self.go()\n    def go(self):\n        from .big import K\n        return K\n"
    )
    assert found(before, {"shop/big.py": "from .a import A\nK = 1\nV = A()\n", "shop/a.py": piece}) == set()
    after = {"shop/big.py": "from .a import A, V\nK = 1\n", "shop/a.py": f"{piece}V = A()\n"}
    assert ("cycle", "K") in found(before, after)


def test_a_cycle_through_an_untouched_module():
    before = {
        "shop/cart.py": "import shop.a\nclass Cart: pass\n",
        "shop/a.py": "",
        "shop/big.py": "from .cart import Cart\nf = Cart",
    }
    after = {"shop/big.py": "from .cart import Cart\nfrom .a import f", "shop/a.py": "from .cart import Cart\nf = Cart"}
    assert found(before, after) == {("cycle", "Cart")}


def test_a_module_that_could_not_come_first_before_is_no_finding():
    before = {
        "shop/cart.py": "class Cart: pass\nfrom .big import f\n",
        "shop/big.py": "from .cart import Cart\nf = Cart",
    }
    after = {"shop/big.py": "from .cart import Cart\nfrom .a import f", "shop/a.py": "from .cart import Cart\nf = Cart"}
    assert found(before, after) == set()


def test_effects_keep_their_order_whichever_module_comes_first():
    before = {"shop/log.py": "LOG = []", "shop/big.py": "from .log import LOG\nLOG.append(1)\nLOG.append(2)\n"}
    after = {
        "shop/big.py": "from .log import LOG\nfrom . import a as _a, b as _b",
        "shop/a.py": "from .log import LOG\nLOG.append(1)",
        "shop/b.py": "from .log import LOG\nLOG.append(2)",
    }
    assert found(before, after) == {("order", "LOG.append(2)")}
    assert found(before, edited(after, "shop/b.py", "from", "from . import a\nfrom")) == set()


def test_an_importer_still_runs_what_it_may_rely_on():
    source = "from .log import LOG\nLOG.append(1)\n"
    before = {"shop/log.py": "LOG = []", "shop/big.py": f"{source}f = 1", "app.py": "from shop.big import f"}
    after = {"shop/big.py": f"{source}from .a import f", "shop/a.py": "f = 1", "app.py": "from shop.a import f"}
    assert found(before, after) == {("order", "LOG.append(1)")}


MAIL = {
    "shop/mail.py": "import logging\nlog = logging.getLogger(__name__)\ndef send(): pass\n",
    "app.py": "import shop.mail\nBACKEND = 'shop.mail.send'\nshop.mail.send()\n",
    "conf.yaml": "backend: shop.mail.send\n",
}
RELOCATED = {
    "shop/mail.py": None,
    "shop/notify/__init__.py": "",
    "shop/notify/post.py": MAIL["shop/mail.py"],
    **{path: MAIL[path].replace("shop.mail", "shop.notify.post") for path in ("app.py", "conf.yaml")},
}


def test_a_whole_module_moves():
    assert found(MAIL, RELOCATED) == set()
    assert found(MAIL, edited(RELOCATED, "conf.yaml", "send", "drop")) == {("file", "conf.yaml")}


def test_an_old_path_may_vanish_only_if_nothing_imports_it():
    before = {**MAIL, "cron.py": "from shop import mail\n"}
    assert found(before, RELOCATED) == {("resolves", "mail")}
    shim = "import sys\nfrom shop.notify import post\nsys.modules[__name__] = post\n"
    assert found(before, {**RELOCATED, "shop/mail.py": shim}) == set()


def test_a_header_moves():
    header = '#ifndef A_X_H\n#define A_X_H\n#include "y.h"\nint x();\n#endif  // A_X_H\n'
    before = {"a/x.h": header, "a/y.h": "int y();\n", "b/y.h": "long y();\n", "main.cc": '#include "a/x.h"\n'}
    moved = header.replace("A_X", "B_X")
    after = {"a/x.h": None, "b/x.h": moved.replace("y.h", "a/y.h"), "main.cc": '#include "b/x.h"\n'}
    assert found(before, after) == found(before, {**after, "a/x.h": '/* Moved. */\n#include "../b/x.h"\n'}) == set()
    assert found(before, {**after, "b/x.h": moved}) == {("file", "a/x.h")}
    assert found(before, edited(after, "b/x.h", "int", "long")) == {("file", "a/x.h")}
    assert found(before, {**after, "main.cc": before["main.cc"]}) == {("file", "a/x.h")}


def test_stubs_lose_no_declaration():
    before = {"shop/big.pyi": "def f() -> int: ...\ndef g() -> int: ...\n"}
    after = {"shop/big.pyi": "from .a import f as f\ndef g() -> int: ...\n", "shop/a.pyi": "def f() -> int: ...\n"}
    assert found(before, after) == set()
    assert found(before, {**after, "shop/a.pyi": ""}) == {("vanished", "f")}


def test_settings_are_listed_and_other_files_fail():
    before = {"setup.py": "setup(packages=['shop'])\n", "CODEOWNERS": "a @b\n", "data.csv": "1\n"}
    result = comparison(before, {"setup.py": "setup(packages=['shop', 'shop.big'])\n", "CODEOWNERS": "a @b\nc @b\n"})
    assert result.pure
    assert len(result.notes) == 2
    assert (
        found({"setup.py": "setup(packages=f())"}, {"setup.py": "setup(packages=[*f(), 'a'], py_modules=['b'])"})
        == set()
    )
    assert not comparison(before, {"setup.py": "setup(packages=['shop', run()])\n"}).pure
    assert found(before, {"data.csv": "2\n"}) == {("file", "data.csv")}
    assert not comparison(before, {"setup.py": "setup(packages=['shop'], cmdclass=run())\n"}).pure


def test_a_script_may_still_run_the_tests_that_left_it():
    source = 'if __name__ == "__main__":\n    from test_a import test_a\n'
    before = {"test_big.py": "def test_a(): pass\n"}
    assert found(before, {"test_big.py": source, "test_a.py": before["test_big.py"]}) == set()


def test_a_piece_takes_a_name_from_its_package_only_once_that_has_its_last_value():
    fallback, faster = "def count(): pass\n", "try:\n    from _speed import count\nexcept ImportError:\n    pass\n"
    before = {"shop/big.py": f"{fallback}{faster}def _f(): return count()\n"}

    def package(source):
        piece = "from . import count\ndef _f(): return count()\n"
        return found(before, {"shop/big.py": None, "shop/big/__init__.py": source, "shop/big/_a.py": piece})

    assert package(f"{fallback}{faster}from ._a import _f") == set()
    assert package(f"{fallback}from ._a import _f\n{faster}") == {("resolves", "count")}


def test_a_definition_for_type_checkers_is_not_offered_at_run_time():
    marker, block = "import typing\n", "if typing.TYPE_CHECKING:\n    P = 1\n"
    assert found({"shop/big.py": marker + block}, {"shop/big.py": marker, "shop/a.py": marker + block}) == set()


def test_a_packaging_script_may_be_an_importer_too():
    before = {"big.py": "V = 1\n", "setup.py": "import big\nsetup(version=big.V, py_modules=['big'])\n"}
    script = "import v\nsetup(version=v.V, py_modules=['big', 'v'])\n"
    assert found(before, {"big.py": "from v import V", "v.py": "V = 1", "setup.py": script}) == set()


def test_a_cycle_beside_a_move_is_found_too():
    before = {
        **BIG,
        "shop/x.py": "from .y import Y\nX = 1",
        "shop/y.py": "Y = 1\ndef g():\n    from .x import X\n    return X",
    }
    after = {"shop/big.py": "import json\nfrom .a import f", "shop/a.py": PIECE}
    assert ("cycle", "X") in found(before, {**after, "shop/y.py": "from .x import X\nY = 1\ndef g():\n    return X"})


def test_test_files_are_those_that_pytest_is_set_to_collect():
    before = {"check_big.py": "def test_a(): pass\ndef test_b(): pass\n"}
    after = {"check_big.py": "def test_b(): pass\n", "check_a.py": "def test_a(): pass\n"}
    assert found(before, after) == {("lost", "test_a")}
    assert found({**before, "pytest.ini": "[pytest]\npython_files = check_*.py\n"}, after) == set()


def test_an_all_that_a_decorator_built_may_be_written_out_on_the_users_word():
    head, marked = "from .marks import public\n", "@public\ndef f(): pass\n"
    before = {
        "shop/marks.py": "def public(f):\n    f.__globals__['__all__'] = [f.__name__]",
        "shop/big.py": head + marked,
    }
    after = {"shop/big.py": f"{head}from .a import f\n__all__ = ['f']\n", "shop/a.py": head + marked}
    assert [finding.waiver for finding in comparison(before, after).findings] == ["namespace:public"]
    assert comparison(before, after, allow=Allowances(("namespace:public",))).pure
