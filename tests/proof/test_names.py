"""Names must mean what they meant."""

import pytest

from splitter.templates import boilerplate
from tests.proof.versions import comparison, edited, found

BRACKET = '_own_name, __name__ = __name__, "shop.big"\n{}\n__name__ = _own_name'


def moved(code, imports, header="X = 1\n", rest="X = 1\n"):
    """Move `f` out of a module that binds `X`."""
    before = {"shop/big.py": f"{header}{code}\n"}
    return found(before, {"shop/big.py": f"{rest}from shop.f import f\n", "shop/f.py": f"{imports}\n{code}\n"})


@pytest.mark.parametrize(
    "code",
    [
        "def f(a=X): pass",
        "def f():\n    return f'{1:{X}}'",
        "def f(a: 'list[X]'): pass",
        "def f():\n    return [X for _ in ()]",
        "def f():\n    return [X for X in X]",
        "def f():\n    def g():\n        X = 2\n    return X",
        "class f:\n    X = X",
        "class f:\n    X = 2\n    def g(self):\n        return X",
        "class f:\n    X = 2\n    y = [X for _ in ()]",
        "class f:\n    if print:\n        X = 2\n    y = X",
        "f = lambda: X",
        "def f(a):\n    match a:\n        case X.y: pass",
    ],
)
def test_a_read_of_a_global_needs_its_import(code):
    assert {(kind, symbol[0]) for kind, symbol in moved(code, "")} == {("resolves", "X")}


@pytest.mark.parametrize(
    "code",
    [
        "def f(X): return X",
        "def f():\n    return [X for X in ()]",
        "def f():\n    [(X := 1) for _ in ()]\n    return X",
        "def f(a):\n    match a:\n        case [*X]: return X",
        "def f():\n    try: pass\n    except Exception as X: return X",
        "def f():\n    X = 2\n    def g():\n        nonlocal X\n        X += 1",
        "class f:\n    X = 2\n    y = X",
        "def f(a: 'Literal[\"X\"]'): return a.X",
        "def f():\n    return never_defined",
    ],
)
def test_other_names_need_none(code):
    assert moved(code, "") == set()


def test_a_private_name_is_mangled():
    assert moved("class f:\n    y = __x", "", "_f__x = 1\n", "_f__x = 1\n") == {("resolves", "_f__x")}


def test_a_shadowed_builtin_must_come_along():
    shadow = "def round(x): return x\n"
    assert moved("def f(): return round(1)", "", shadow, shadow) == {("resolves", "round")}


def test_a_submodule_needs_its_own_import():
    code, header = "def f(): return xml.dom.minidom.parse", "import xml.dom.minidom, xml.sax\n"
    assert moved(code, "import xml.dom.minidom", header, header) == set()
    assert moved(code, "import xml.sax", header, header) == {("resolves", "xml.dom")}


def test_a_guard_is_copied_whole():
    guard = "import sys\nif sys.maxsize > 9:\n    import json as wire\nelse:\n    wire = None\n"
    code = "def f(): return wire"
    assert moved(code, guard, guard, guard) == set()
    assert moved(code, "import json as wire", guard, guard) == {("resolves", "wire")}
    assert ("resolves", "wire") in moved(code, guard.replace(">", "<"), guard, guard)
    assert moved(code, guard.replace("import sys\n", ""), guard, guard) != set()


def test_an_import_for_type_checkers_serves_annotations_only():
    guard = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from shop.big import X\n"
    assert moved("def f(a: 'X'): pass", guard) == set()
    assert moved("def f(a: X): pass", guard) == {("resolves", "X")}


def test_postponed_annotations_stay_postponed():
    future = "from __future__ import annotations\n"
    assert moved("def f(a: int): pass", future, future, future) == set()
    assert moved("def f(a: int): pass", "", future, future) == {("resolves", "f")}


def test_star_imports_are_copied_or_spelt_out():
    before = {"shop/a.py": "X = 1", "shop/b.py": "X = 2", "shop/big.py": "from .a import *\nfrom .b import *\nf = X"}
    source = "from .a import *\nfrom .b import *\nfrom .f import f"
    assert found(before, {"shop/big.py": source, "shop/f.py": "from .b import X\nf = X"}) == set()
    assert found(before, {"shop/big.py": source, "shop/f.py": "from .a import *\nf = X"}) == {("resolves", "X")}
    outside = "from math import *\n"
    assert (
        moved("f = pi", outside, outside, outside) == moved("f = pi", "from math import pi", outside, outside) == set()
    )
    assert moved("f = len", "", outside, outside) == set()
    assert moved("f = pi", "", outside, outside) == {("resolves", "pi")}


def test_a_relative_import_in_a_function_follows_the_depth():
    code = "def f():\n    from .tax import RATE\n    return RATE\n"
    before = {"shop/tax.py": "RATE = 1", "shop/big.py": code}
    assert found(before, {"shop/big.py": None, "shop/big/__init__.py": code.replace(".tax", "..tax")}) == set()
    assert found(before, {"shop/big.py": None, "shop/big/__init__.py": code}) == {("resolves", "RATE")}


@pytest.mark.parametrize(
    ("body", "findings"),
    [
        ("\n    from shop.big import X\n    return X + a", set()),
        ("\n    return X + a\n    from shop.big import X", {("resolves", "X")}),
        ("\n    from shop.big import X, X as a\n    return X + a", {("resolves", "a")}),
        ("\n    from shop.big import X\n    import this\n    return X + a", {("edited", "f")}),
    ],
)
def test_a_late_import(body, findings):
    after = {"shop/big.py": "from shop.f import f\nX = 1\n", "shop/f.py": f"def f(a):{body}\n"}
    assert found({"shop/big.py": "X = 1\ndef f(a): return X + a\n"}, after) == findings


@pytest.mark.parametrize(
    ("old", "new", "is_pure"),
    [
        ("f = __name__", 'f = "shop.big"', True),
        ("f = __name__", 'f = "shop.other"', False),
        ("f = __name__", "f = __name__", False),
        ("f = __name__", '__name__ = "shop.big"\nf = __name__', True),
        ("class f: pass", '__name__ = "elsewhere"\nclass f: pass', False),
        ("class f: pass", 'class f: pass\nf.__module__ = "shop.big"', True),
        ("class f: pass", 'class f: pass\nf.__module__ = "builtins"', False),
        ("f = __name__", BRACKET.format("f = __name__"), True),
        ("f = lambda: __name__", BRACKET.format("f = lambda: __name__"), False),
        ("f = __file__", "f = __file__", False),
        ("f = Path(__file__).resolve().parent", "f = Path(__file__).resolve().parent", True),
        ("f = __file__", f"import os as _os\n{boilerplate.old_file('_F', ['..', 'big.py'])}f = _F", True),
        ("f = __file__", f"import os as _os\n{boilerplate.old_file('_F', ['..', 'f.py'])}f = _F", False),
        ("f = __file__", f"{boilerplate.old_file('_F', ['..', 'big.py'])}f = _F", False),
        ("def f(): return globals()", "def f(): return globals()", False),
    ],
)
def test_what_a_module_says_of_itself(old, new, is_pure):
    assert comparison({"shop/big.py": old}, {"shop/big.py": "from .f import f", "shop/f.py": new}).pure == is_pure


IMPORTER = {
    "shop/big.py": "def total(): return 1\ndef least(): return 2\n",
    "app.py": "import shop.big\ndef main(a: 'shop.big.total'): return shop.big.total()\n",
}
RETARGETED = {
    "shop/big.py": "from shop.money import total\ndef least(): return 2\n",
    "shop/money.py": "def total(): return 1\n",
    "app.py": "from shop import money\ndef main(a: 'money.total'): return money.total()\n",
}


def test_an_importer_is_retargeted_to_the_same_definition():
    assert found(IMPORTER, RETARGETED) == set()
    assert found(IMPORTER, edited(RETARGETED, "app.py", "money.total()", "money.least()")) == {("edited", "main")}
    assert found(IMPORTER, edited(RETARGETED, "app.py", "from shop import money", "")) == {("edited", "main")}


COUNTER = {"shop/big.py": "_n = 0\ndef bump():\n    global _n\n    _n += 1\ndef read():\n    return _n\n"}
OWNED = {
    "shop/count.py": "_n = 0\ndef bump():\n    global _n\n    _n += 1\n",
    "shop/big.py": (
        f"{boilerplate.FORWARDER_IMPORTS}from shop import count as _count\nfrom shop.count import bump\n"
        f"def read():\n    return _count._n\n_OWNERS = {{'_n': _count}}\n{boilerplate.forwarder(False, True)}"
    ),
}


def test_a_rebound_global_is_read_on_its_owner():
    assert found(COUNTER, OWNED) == set()
    stale = {**OWNED, "shop/big.py": "from shop.count import _n, bump\ndef read():\n    return _n\n"}
    assert found(COUNTER, stale) == {("resolves", "_n")}
    assert ("appeared", "_Forwarder") in found(COUNTER, edited(OWNED, "shop/big.py", "__dir__(), *owned", "__dir__()"))


def test_a_rebound_global_is_written_on_its_owner():
    after = {
        "shop/big.py": "from shop.count import bump\n_n = 0\ndef read():\n    return _n\n",
        "shop/count.py": "def bump():\n    from shop import big\n    big._n += 1\n",
    }
    assert found(COUNTER, after) == set()
    copied = "def bump():\n    from shop.big import _n\n    _n += 1\n"
    assert found(COUNTER, {**after, "shop/count.py": copied}) == {("resolves", "_n")}


PATCHED = {
    "shop/big.py": "from time import time\ndef stamp(): return time()\n",
    "test_it.py": "from unittest import mock\nfrom shop import big\nA = mock.patch('shop.big.time')\n",
}
CLOCK = {
    "shop/big.py": "from time import time\nfrom shop.clock import stamp\n",
    "shop/clock.py": "from time import time\ndef stamp(): return time()\n",
}


@pytest.mark.parametrize("patch", ["mock.patch('shop.big.time')", "mock.patch.object(big, 'time')"])
def test_a_patch_must_reach_the_code_that_it_reached(patch):
    before = edited(PATCHED, "test_it.py", "mock.patch('shop.big.time')", patch)
    assert found(before, CLOCK) == {("resolves", "time")}
    assert found(before, {**CLOCK, "test_it.py": before["test_it.py"].replace("big", "clock")}) == set()
    forwarder = f"{boilerplate.FORWARDER_IMPORTS}from shop import clock as _clock\n_COPIES = {{_clock: ('time',)}}\n"
    forwarded = {**CLOCK, "shop/big.py": CLOCK["shop/big.py"] + forwarder + boilerplate.forwarder(True, False)}
    assert found(before, forwarded) == set()
    assert found(before, edited(forwarded, "shop/big.py", "'time',", "'stamp',")) == {("resolves", "time")}


def test_moved_code_must_not_capture_a_name_of_its_destination():
    before = {
        "shop/big.py": "from json import loads as parse\nf = parse",
        "shop/f.py": "from shlex import split as parse",
    }
    after = {"shop/big.py": "from json import loads as parse\nfrom .f import f", "shop/f.py": before["shop/big.py"]}
    assert ("resolves", "parse") in found(before, after)


@pytest.mark.parametrize(("use", "findings"), [("        return X", set()), ("    return X", {("resolves", "X")})])
def test_a_late_import_in_a_block_serves_only_that_block(use, findings):
    code = f"def f(a):\n    if a:\n        a()\n{use}\n"
    late = code.replace("a()\n", "a()\n        from shop.big import X\n")
    after = {"shop/big.py": "from shop.f import f\nX = 1\n", "shop/f.py": late}
    assert found({"shop/big.py": f"X = 1\n{code}"}, after) == findings


def test_a_patch_may_be_repeated_for_each_module_that_reads_a_copy():
    def patching(*targets):
        lines = "".join(f"    monkeypatch.setattr({target}, None)\n" for target in targets)
        return f"from shop import big\ndef test(monkeypatch):\n{lines}"

    old = 'big, "json"'
    before = {"shop/big.py": "import json\ndef f(): return json\ndef g(): return json\n", "test_x.py": patching(old)}
    after = {
        "shop/big.py": "import json\nfrom .a import f\nfrom .b import g\n",
        "shop/a.py": "import json\ndef f(): return json\n",
        "shop/b.py": "import json\ndef g(): return json\n",
    }
    assert found(before, {**after, "test_x.py": patching(old, '"shop.a.json"', '"shop.b.json"')}) == set()
    assert found(before, {**after, "test_x.py": patching(old, '"shop.a.json"')}) == {("resolves", "json")}
    other = {**before, "shop/c.py": "import json\n"}
    assert ("edited", "test") in found(other, {**after, "test_x.py": patching(old, '"shop.c.json"')})


def test_a_statement_that_stays_as_it_is_sees_changes_through_aliases():
    before = {"shop/big.py": "X = 1\nY = 2\n", "app.py": "from shop.big import X as one\ndef f(): return one\n"}
    after = {
        "shop/big.py": "from .a import Y, Y as X\n",
        "shop/a.py": "X = 1\nY = 2\n",
        "app.py": before["app.py"] + "\n",
    }
    assert ("resolves", "one") in found(before, after)


USES = {
    "name": ("from shop.big import LIMIT", "return LIMIT"),
    "attribute": ("from shop import big", "return big.LIMIT"),
    "attribute of a namespace package": ("import plugins.spaced.relay", "return plugins.spaced.relay.big.LIMIT"),
    "string": ("from shop import big", "return getattr(big, 'LIMIT')"),
    "inner import": ("", "from shop.big import LIMIT\n    return LIMIT"),
    "inner import of the module": ("", "from shop import big\n    return big.LIMIT"),
    "patch": ("from unittest.mock import patch", "return patch(\n        'shop.big.LIMIT')"),
    "annotation": ("if TYPE_CHECKING:\n    from shop.big import LIMIT", "size: 'LIMIT'"),
}


@pytest.mark.parametrize(("imports", "use"), USES.values(), ids=USES)
def test_an_untouched_function_of_a_changed_importer_sees_a_name_change_its_meaning(imports, use):
    user = f"from typing import TYPE_CHECKING\n{imports}\nfrom shop.big import total\n\ndef use():\n    {use}\n"
    before = {
        "shop/big.py": "LIMIT = 1\ndef total(): pass\n",
        "shop/user.py": user,
        "plugins/spaced/relay.py": "from shop import big\nfrom shop.big import total\n",
    }
    after = {
        "shop/big.py": "from shop.sums import total, total as LIMIT\n",
        "shop/sums.py": "LIMIT = 1\ndef total(): pass\n",
        "shop/user.py": user.replace("big import total", "sums import total"),
        "plugins/spaced/relay.py": "from shop import big\nfrom shop.sums import total\n",
    }
    findings = comparison(before, after).findings
    assert any(each.path == "shop/user.py" and "in `use` meant" in each.message for each in findings)
