"""The proof's own reading of what statements do: their order, and what importers rely on."""

import pytest

from splitter.libraries import Behaviour, behaviour_of, rows
from splitter.project.risks import Allowances
from splitter.proof import inert, judge
from splitter.templates import boilerplate
from tests.proof.versions import change_set, comparison, found, project_of

IMPORTS = "import itertools, json, logging, os, re, sys, cloud, flask\nfrom pathlib import Path\nfrom .base import *\n"


def swapped(shared, first, second, **settings):
    """Moves the second statement to a module that loads before the first one runs."""
    before = {
        "shop/base.py": f"{IMPORTS.partition('from .')[0]}{shared}\n",
        "shop/big.py": f"{IMPORTS}{first}\n{second}\n",
    }
    after = {"shop/big.py": f"{IMPORTS}from .a import *\n{first}\n", "shop/a.py": f"{IMPORTS}{second}\n"}
    return comparison(before, after, **settings)


REGISTRY = (
    "class Registry:\n    def __init__(self): self.all = []\n    def put(self, f): self.all.append(f)\nR = Registry()"
)
FACTORY = "L = []\ndef tag(name):\n    def add(f):\n        L.append(f)\n    return add"
HOOK = "class Base:\n    known = []\n    def __init_subclass__(cls): cls.known.append(cls)"
CERTAIN = [
    ("L = []", "L.append(1)", "N = len(L)"),
    ("L = []\nALIAS = L", "N = len(L)", "ALIAS[:0] = [1]"),
    ("N = 0\ndef bump():\n    global N\n    N += 1\n    return N", "A = bump()", "B = bump()"),
    ("L = []\nsize = lambda: len(L)", "L.append(1)", "N = size()"),
    ("ROWS = iter([1])", "A = list(ROWS)", "B = list(ROWS)"),
    ("IDS = itertools.count()", "A = next(IDS)", "B = next(IDS)"),
    ("class C: size = 1", "setattr(C, 'size', 2)", "N = C.size"),
    (REGISTRY, "@R.put\ndef f(): pass", "@R.put\ndef g(): pass"),
    (FACTORY, "@tag('f')\ndef f(): pass", "@tag('g')\ndef g(): pass"),
    (HOOK, "class A(Base): pass", "class B(Base): pass"),
    ("", "os.environ['A'] = '1'", "A = os.getenv('A')"),
    ("app = flask.Flask('x')", "@app.route('/<a>')\ndef f(a): pass", "@app.route('/b')\ndef g(): pass"),
]
SUSPECTED = [
    ("", "cloud.load()", "A = os.getenv('A')", "cloud.load"),
    ("", "LOADED = cloud.load()", "A = os.environ['A']", "cloud.load"),
    ("def set_up(): logging.basicConfig()", "set_up()", "log = logging.getLogger('x')", "set_up"),
    ("", "sys.path.insert(0, 'x')", "client = cloud.Client()", "sys.path.insert"),
    ("HOME = Path('x')", "(HOME / 'a').mkdir()", "TEXT = open('x/a/b', 'w')", "mkdir"),
    ("Base = cloud.base()\nclass Mine(Base): pass", "class A(Mine): pass", "class B(Mine): pass", "Base"),
    ("bot = cloud.Bot()\nalias = bot", "@bot.on\ndef f(): pass", "@alias.on\ndef g(): pass", "bot.on"),
    ("L = []", "cloud.fill(L)", "N = len(L)", "cloud.fill"),
]
FREE = [
    ("", "cloud.load()", "WORD = re.compile(json.dumps(1))"),
    ("", "A = os.getenv('A')", "B = os.getenv('B')"),
    ("L = []\nM = []", "L.append(1)", "M.append(1)"),
    ("", "cloud.load()", "def f(x: cloud.Kind(1) = 1): return cloud.load()"),
    ("def wrap(f):\n    def inner(): print(f())\n    return inner", "@wrap\ndef f(): pass", "@wrap\ndef g(): pass"),
    ("def check(x):\n    if x: raise cloud.Error(x)", "A = check(0)", "B = check(0)"),
]


@pytest.mark.parametrize(("shared", "first", "second"), CERTAIN)
def test_visibly_shared_state_keeps_its_order_whatever_is_allowed(shared, first, second):
    findings = swapped(shared, first, second, allow=Allowances(("all",))).findings
    assert [(finding.kind, finding.path, finding.waiver) for finding in findings] == [("order", "shop/a.py", "")]


@pytest.mark.parametrize(("shared", "first", "second", "call"), SUSPECTED)
def test_an_unknown_call_keeps_its_order_unless_waived(shared, first, second, call):
    assert [finding.waiver for finding in swapped(shared, first, second).findings] == [f"order:{call}"]
    assert not swapped(shared, first, second, allow=Allowances(("order:other", "importer"))).pure
    waived = swapped(shared, first, second, allow=Allowances((f"order:{call}",)))
    assert waived.pure
    assert f"Taken on trust, as `order` is allowed: that nothing depends on when `{call}` runs." in waived.notes


@pytest.mark.parametrize(("shared", "first", "second"), FREE)
def test_statements_that_share_nothing_may_change_order(shared, first, second):
    result = swapped(shared, first, second, allow=Allowances(("all",)))
    assert result.pure
    assert not any("trust" in note for note in result.notes)
    assert swapped(shared, first, second).pure


def test_a_standard_module_in_the_project_is_judged_by_what_it_is_known_to_do():
    calls = "import re\nA = re.compile('a')\n", "import re\nB = re.compile('b')\n"
    before = {"re.py": "_cache = {}\ndef compile(text):\n    _cache[text] = text\n", "big.py": "".join(calls)}
    after = {"big.py": f"from small import B\n{calls[0]}", "small.py": calls[1]}
    assert comparison(before, after).pure


def test_regrouping_is_consent_to_reorder_unknown_calls_only():
    def regrouped(call):
        head = "import cloud, itertools\nIDS = itertools.count()\n"
        before = {"shop/big.py": f"{head}T = [(1, {call}), (2, {call})]\n"}
        table = f"T = [\n    {boilerplate.REGROUPED}\n    *B,\n    *A,\n]\n"
        return found(before, {"shop/big.py": f"{head}B = [(2, {call})]\nA = [(1, {call})]\n{table}"})

    assert regrouped("cloud.make()") == set()
    assert {kind for kind, _ in regrouped("next(IDS)")} == {"order"}


def test_a_package_is_not_imported_before_the_statement_that_prepares_for_it():
    head = "import os\nos.environ['BACKEND'] = 'x'\n"
    before = {"shop/big.py": f"{head}import cloud\ndef f(): return cloud\n"}
    after = {
        "shop/big.py": f"{head}import cloud\nfrom .a import f\n",
        "shop/a.py": "import cloud\ndef f(): return cloud\n",
    }
    assert found(before, after) == {("order", "cloud")}
    prepared = {"shop/big.py": "from .a import cloud, f, os\n", "shop/a.py": before["shop/big.py"]}
    assert found(before, prepared) == set()


MODELS = "import orm\nBase = orm.declarative_base()\n"
USER = "class User(Base): pass\n"


def retargeted(importer, staying=USER, count=1):
    importers = [f"app{number}.py" for number in range(count)]
    before = {"shop/__init__.py": "", "shop/big.py": MODELS + staying, **dict.fromkeys(importers, importer)}
    after = {"shop/big.py": f"import orm\nfrom .db import Base\n{staying}", "shop/db.py": MODELS}
    return before, after | dict.fromkeys(importers, importer.replace("big", "db"))


@pytest.mark.parametrize(
    "importer", ["from shop.big import Base", "def f():\n    from shop.big import Base\n    return Base"]
)
def test_an_importer_still_runs_what_registers(importer):
    assert [finding.path for finding in comparison(*retargeted(importer)).findings] == ["app0.py"]
    assert comparison(*retargeted(importer), allow=Allowances(("importer:app0",))).pure
    assert comparison(*retargeted(importer, "def other(): return orm.load()\n")).pure


def test_all_failing_importers_are_returned_together():
    before, after = retargeted("from shop.big import Base", count=3)
    verdict = judge(project_of(before), change_set(before, after))
    assert verdict.failing(["app0.py", "app2.py", "shop/db.py"]) == {"app0.py", "app2.py"}


def test_an_import_that_tests_for_a_package_still_fails_without_it():
    probe = "try:\n    from shop.big import f\nexcept ImportError:\n    f = None\n"
    before = {"shop/big.py": "import fast\ndef f(): pass\n", "app.py": probe}
    after = {"shop/big.py": "import fast\nfrom .a import f\n", "shop/a.py": "def f(): pass\n"}
    assert found(before, {**after, "app.py": probe.replace("big", "a")}) == {("order", "fast")}


def test_tidying_keeps_an_import_that_is_there_for_its_effect():
    before = {"shop/big.py": "from . import signals\ndef f(): pass\n"}
    after = {"shop/big.py": "from .a import f\n", "shop/a.py": "def f(): pass\n"}
    assert found({**before, "shop/signals.py": "X = 1"}, after, tidy=True) == set()
    assert found({**before, "shop/signals.py": "import bus\nbus.on(1)"}, after, tidy=True) == {("order", "bus.on(1)")}


def test_the_table_of_libraries_is_never_bolder_than_the_proof():
    """Otherwise `apply` would turn down a plan that `plan` wrote."""
    listed = {package for each in (Behaviour.PURE, Behaviour.READS, Behaviour.REGISTERS) for package in rows(each)}
    assert {package for package in listed if not inert.is_familiar(package)} == set()
    careful_enough = {
        inert.Kind.ACTS: {Behaviour.UNKNOWN},
        inert.Kind.LOOKS: set(Behaviour) - {Behaviour.PURE},
        **dict.fromkeys((inert.Kind.ROUTES, inert.Kind.REGISTERS), {Behaviour.UNKNOWN, Behaviour.REGISTERS}),
    }
    names = ((kind, pattern.replace("*", "x")) for kind in inert.PATTERNS for pattern in inert.PATTERNS[kind])
    assert [name for kind, name in names if behaviour_of(name) not in careful_enough[kind]] == []


def test_entries_of_nested_literals_keep_their_order():
    head = "import cloud\n"
    before = {"shop/big.py": f"{head}T = dict(a=[cloud.a(), cloud.b()], c=[cloud.c()])\n"}
    runs = "def A(): return [cloud.a(), cloud.b()]\ndef C(): return [cloud.c()]\n"
    assert found(before, {"shop/big.py": f"{head}{runs}T = dict(a=[*A()], c=[*C()])\n"}) == set()
    early = "C = [cloud.c()]\nA = [cloud.a(), cloud.b()]\n"
    assert found(before, {"shop/big.py": f"{head}{early}T = dict(a=[*A], c=[*C])\n"}) == {("order", "cloud.c()")}


@pytest.mark.parametrize(("second", "is_found"), [("neg as change", True), ("abs as change", False)])
def test_a_call_must_not_overtake_an_import_that_rebinds_what_it_reads(second, is_found):
    head = "from operator import abs as change\ndef merge(n): return change(n)\n"
    again, call = f"from operator import {second}\n", "SIZE = merge(1)\n"
    before = {"shop/big/__init__.py": head + again + call}
    after = {
        "shop/big/__init__.py": f"{head}from .a import SIZE\n{again}",
        "shop/big/a.py": f"from . import merge\n{call}",
    }
    assert (("order", "SIZE") in found(before, after)) == is_found


def test_a_variable_that_only_functions_bind_is_shared_state():
    head = "def set_step():\n    global STEP\n    STEP = 1\nstep = lambda: STEP\n"
    before = {"shop/big/__init__.py": f"{head}set_step()\nSIZE = step()\n"}
    after = {
        "shop/big/__init__.py": f"{head}from .a import SIZE\nset_step()\n",
        "shop/big/a.py": "from . import step\nSIZE = step()\n",
    }
    assert ("order", "SIZE") in found(before, after)
