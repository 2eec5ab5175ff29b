"""Code that splitter can't read is not taken to be harmless: it keeps its order, and importers go on running it."""

import json

import pytest

from tests.splitting.trial import PLAN, plan_of

VENDOR = """
import os

LOG = []
HELD = []

def load():
    os.environ["MILL_HOST"] = "prod"
    return True

def note(thing):
    LOG.append(getattr(thing, "__name__", thing))
    return thing

def hold(thing):
    HELD.append(thing)

def fire():
    return [each() if callable(each) else each.append(1) for each in HELD]

def stamp(cls):
    cls.size = 2

def rows():
    return iter([1, 2])

class Settings:
    def __getattr__(self, name):
        return os.getenv("MILL_HOST")

settings = Settings()

class Client:
    def __init__(self):
        self.host = os.getenv("MILL_HOST")

    def get(self, key):
        return note(key)

    add = get

    def __rshift__(self, other):
        note("wired")

class Meta(type):
    def __init__(cls, *args):
        note(cls)

class Plugin:
    def __init_subclass__(cls):
        note(cls)

def make_base():
    return Plugin
"""
HELPERS = """--- mill/helpers.py
import os

import vendor
from vendor import note as mark

client = vendor.Client()

def set_up():
    return vendor.load()

def host():
    return os.environ.get("MILL_HOST")

def put(environment):
    environment["MILL_HOST"] = "prod"

def grow(items):
    items.append(1)
    return items

def base():
    made = vendor.make_base()
    return made

def marked(label):
    def decorate(function):
        return mark(function)
    return decorate

def quiet(function):
    def wrapper():
        print("called")
        return function()
    return wrapper

class Loader:
    def __init__(self):
        self.start()

    def start(self):
        vendor.load()

class Store:
    def __init__(self):
        self.client = vendor.Client()

    def save(self, key):
        return self.client.add(key)

class Lazy:
    @property
    def host(self):
        return os.getenv("MILL_HOST")

class Own(vendor.Plugin):
    pass
"""
HEADER = "import os\n\nimport vendor\nfrom mill import helpers\n\n"


@pytest.fixture
def given(trial):
    def given(source, probe, more="", header=HEADER + "USED = os, vendor, helpers\n"):
        site = trial.root.parent / "site"
        site.mkdir()
        (site / "vendor.py").write_text(VENDOR)
        (site / "addon.py").write_text("import vendor\n\nvendor.note('addon')\nVALUE = 1\n")
        trial.given(
            f"{header}{source}\n{more}{HELPERS}", f"import vendor\n{probe}", roots=(".", str(site)), sortable=False
        )

    return given


@pytest.mark.parametrize(
    "set_up",
    [
        "DONE = vendor.load()",
        "load = vendor.load\nload()",
        "DONE = helpers.set_up()",
        "LOADER = helpers.Loader()",
        "DONE = helpers.put(os.environ)",
        "DONE = getattr(vendor, 'load')()",
        "DONE = [step() for step in [vendor.load]]",
        "DONE = list(map(lambda _: vendor.load(), [1]))",
        "if not vendor.load():\n    raise SystemExit",
        "class Config:\n    loaded = vendor.load()",
        "def f(loaded=vendor.load()):\n    pass",
        "DONE = os.environ.setdefault('MILL_HOST', 'prod')",
        "def start():\n    from vendor import load\n    return load()\n\nDONE = start()",
        "import functools\nstart = functools.partial(vendor.load)\nDONE = start()",
        "import functools\n@functools.singledispatch\ndef start(x):\n    pass\n"
        "@start.register(int)\ndef _(x):\n    return vendor.load()\n\nDONE = start(1)",
    ],
)
def test_a_constant_is_read_after_any_set_up(trial, given, set_up):
    given(f"{set_up}\nHOST = os.getenv('MILL_HOST')", "big.HOST")
    trial.move("HOST")
    assert "prod" in trial.expected


@pytest.mark.parametrize(
    "read",
    [
        "os.environ['MILL_HOST']",
        "dict(os.environ).get('MILL_HOST')",
        "os.path.expandvars('$MILL_HOST')",
        "vendor.settings.HOST",
        "vendor.Client().host",
        "helpers.host()",
        "helpers.Lazy().host",
        "f'{os.getenv(\"MILL_HOST\")}/api'",
    ],
)
def test_any_reading_follows_the_set_up(trial, given, read):
    given(f"vendor.load()\nHOST = {read}", "big.HOST")
    trial.move("HOST")
    assert "prod" in trial.expected


def test_a_set_up_does_not_overtake_a_reading(trial, given):
    given("HOST = os.getenv('MILL_HOST')\nDONE = vendor.load()", "big.HOST")
    trial.move("DONE")


@pytest.mark.parametrize(
    ("before", "definition"),
    [
        ("", "@vendor.note\ndef {}():\n    pass"),
        ("", "@helpers.mark\ndef {}():\n    pass"),
        ("", "@helpers.marked('x')\ndef {}():\n    pass"),
        ("", "class {}(helpers.Own):\n    pass"),
        ("", "class {}(metaclass=vendor.Meta):\n    pass"),
        ("", "{0} = type('{0}', (vendor.Plugin,), {{}})"),
        ("Base = helpers.base()", "class {}(Base):\n    pass"),
        ("", "{0} = helpers.client.get('{0}')"),
        ("store = helpers.Store()", "{0} = store.save('{0}')"),
        ("def use(client, key):\n    return client.get(key)", "{0} = use(helpers.client, '{0}')"),
    ],
)
def test_registrations_keep_their_order(trial, given, before, definition):
    given(f"{before}\n{definition.format('first')}\n{definition.format('second')}", "big.second and vendor.LOG")
    trial.move("second")


@pytest.mark.parametrize(
    "steps",
    [
        "ITEMS = []\nvendor.hold(ITEMS)\nvendor.fire()\nSEEN = len(ITEMS)",
        "ITEMS = []\ndef add():\n    ITEMS.append(1)\nvendor.hold(add)\nvendor.fire()\nSEEN = len(ITEMS)",
        "class Box:\n    size = 1\nDONE = vendor.stamp(Box)\nSEEN = Box.size",
        "ITEMS = []\nGROWN = helpers.grow(ITEMS)\nSEEN = len(ITEMS)",
        "ROWS = vendor.rows()\nFIRST = list(ROWS)\nSEEN = [row for row in ROWS]",
        "ROWS = (n for n in (1, 2))\nFIRST = sum(ROWS)\nSEEN = [*ROWS]",
        "def count():\n    yield 1\nROWS = count()\nFIRST = 1 in ROWS\nSEEN = tuple(ROWS)",
        "import collections\nIDS = collections.defaultdict(int)\nFIRST = IDS['a']\nSEEN = len(IDS)",
        "ITEMS = []\nclass Base:\n    def __init_subclass__(cls):\n        ITEMS.append(1)\n"
        "Made = type('Made', (Base,), {})\nSEEN = len(ITEMS)",
        "A = vendor.Client()\nA >> A\nSEEN = len(vendor.LOG)",
    ],
)
def test_an_object_may_change_without_being_assigned_to(trial, given, steps):
    given(steps, "big.SEEN")
    trial.move("SEEN")


@pytest.mark.parametrize(
    "definition",
    [
        "def thing():\n    return os.getenv('MILL_HOST')",
        "@helpers.quiet\ndef thing():\n    pass",
        "import functools\n@functools.lru_cache(maxsize=1)\ndef thing():\n    pass",
        "import dataclasses\n@dataclasses.dataclass\nclass thing:\n    n: int = dataclasses.field(default=1)",
        "import re\nthing = re.compile('|'.join(sorted('a b'.split())))",
        "thing = len(vendor.__name__)",
        "class thing:\n    @property\n    def os(self):\n        pass\n\n    @os.setter\n    def os(self, value):\n"
        "        pass",
    ],
)
def test_what_is_inert_moves_alone(trial, given, definition):
    given(f"vendor.load()\n{definition}", "bool(big.thing)")
    assert "load" not in trial.move("thing")


def test_a_third_partys_import_still_follows_the_set_up_above_it(trial, given):
    given("vendor.note('first')\n\nimport addon\n\ndef f():\n    return addon.VALUE", "big.f(), vendor.LOG")
    trial.move("f")


def test_a_set_up_in_an_imported_module_is_repeated(trial, given):
    settings = "--- mill/settings.py\nimport mill.env\n\nNAME = mill.__name__\n"
    settings += "--- mill/env.py\nimport vendor\n\nvendor.load()\n"
    given(
        "HOST = os.getenv('MILL_HOST')\nLABEL = NAME",
        "big.HOST",
        settings,
        "import os\n\nfrom mill.settings import NAME\n",
    )
    trial.move("HOST")


def test_a_set_up_module_is_repeated_for_an_import_that_reads_settings(trial, given):
    more = "--- mill/env.py\nimport vendor\n\nvendor.load()\nREADY = True\n"
    more += "--- mill/hosts.py\nimport os\n\nHOST = os.getenv('MILL_HOST')\n"
    header = "from mill.env import READY\nfrom mill.hosts import HOST\n"
    given("USED = READY\ndef f():\n    return HOST", "big.f()", more, header)
    trial.move("f")


def test_an_existing_module_gains_no_import_that_is_there_for_its_effect(trial, given):
    given("def f():\n    return 1", "import mill\nlen(vendor.LOG)", header="import addon  # noqa: F401\n")
    assert "addon" not in trial.move("f", "mill/__init__.py")


def test_a_callback_finds_its_names_when_a_later_call_runs_it(trial, given):
    source = "def hook():\n    return late()\nvendor.hold(hook)\ndef late():\n    return 1\nSEEN = vendor.fire()"
    given(source, "big.SEEN")
    trial.write({PLAN: plan_of({"mill/first.py": "hook", "mill/second.py": "late SEEN"})})
    trial.apply()


MARKED = "".join(f"@vendor.note\ndef step_{number}():\n    pass\n\n" for number in range(6))


def test_a_refusal_names_the_waiver_that_gets_past_it(trial, given):
    given(MARKED, "big.step_5()")
    trial.fails("move mill/big.py step_5 --to mill/new.py", "`--allow order:vendor.note`", "mill/big.py:", exit_code=1)
    assert "step_4" not in trial.move("step_5", flags="--allow order:vendor.note")


def test_a_waiver_leaves_a_visible_change_in_order(trial, given):
    given("os.environ['MILL_HOST'] = 'prod'\nHOST = os.getenv('MILL_HOST')", "big.HOST")
    trial.move("HOST", flags="--allow all")


def test_a_plan_keeps_the_order_and_reports_the_risk(trial, given):
    given(MARKED, "big.step_0(), vendor.LOG")
    [risk] = json.loads(trial.plan(20, "--format json").stdout)["splits"][0]["risks"]
    assert (risk["kind"], risk["names"], risk["line"]) == ("order", ["vendor.note"], 7)
    trial.apply()


def test_a_plan_that_interleaves_unread_calls_is_refused(trial, given):
    given(MARKED, "big.step_0()")
    trial.write({PLAN: plan_of({"mill/big/odd.py": "step_1 step_3", "mill/big/even.py": "step_0 step_2"})})
    trial.fails("apply", "vendor.note", exit_code=1)


def test_an_existing_module_does_not_read_before_the_set_up(trial, given):
    new = "--- mill/new.py\nimport os\n\nHOST = os.getenv('MILL_HOST')\n"
    given("DONE = vendor.load()", "import mill.big, mill.new\nmill.new.HOST", new)
    trial.fails("move mill/big.py DONE --to mill/new.py", "`vendor.load()`", "mill/new.py:3", exit_code=1)


def entries(value):
    rows = (f"    '{topic}.op{number}': {value},\n" for number in range(14) for topic in ("user", "order", "mail"))
    return f"TABLE = {{\n{''.join(rows)}}}"


def test_entries_with_unread_calls_are_built_in_order(trial, given):
    given(entries("(vendor.note(0), len(vendor.LOG))"), "big.TABLE")
    trial.split(40)


def test_regrouping_warns_of_unread_calls(trial, given):
    given(entries("vendor.note(0)"), "sorted(big.TABLE)")
    trial.split(40, "--regroup")
    assert "mill/big.py:8: the entries of `TABLE` are built in another order" in trial.said


def test_regrouping_keeps_visibly_shared_state_in_order(trial, given):
    given(f"NUMBERS = iter(range(99))\n{entries('next(NUMBERS)')}", "sorted(big.TABLE.items())")
    trial.split(40, "--regroup", fits=False)


APP = "--- app.py\nfrom mill.big import f\nUSED = f\n"
F = "\ndef f():\n    return 1\n"


@pytest.mark.parametrize(
    ("rest", "more"),
    [
        ("import vendor\nDONE = vendor.note('set up')", ""),
        ("from mill.helpers import Own\nclass Extra(Own):\n    pass", ""),
        ("import addon\ndef g():\n    return addon.VALUE", ""),
        ("from mill.a import g\nh = g", "--- mill/a.py\nfrom mill.helpers import base\ndef g():\n    return base\n"),
    ],
    ids=["an assigned call", "a subclass", "a third party's import", "a module further on"],
)
def test_an_importer_goes_on_running_what_may_have_effects(trial, given, rest, more):
    given(rest + F, "app.f(), vendor.LOG", APP + more, header="")
    trial.move("f")
    assert "mill.big" in trial.read("app.py")


def test_the_user_may_let_an_importer_skip_an_unread_call(trial, given):
    given(f"import vendor\nCLIENT = vendor.Client(){F}", "app.f()", APP, header="")
    trial.move("f", flags="--allow importer:vendor --allow importer:Client")
    assert "mill.new" in trial.read("app.py")


def test_an_importer_skips_what_is_inert(trial, given):
    rest = "import logging, os, re\nlog = logging.getLogger(__name__)\nHOST = os.getenv('A')\nWORD = re.compile('a')"
    given(rest + F, "app.f()", APP, header="")
    trial.move("f")
    assert "mill.new" in trial.read("app.py")


def test_an_importer_may_be_testing_for_a_package(trial, given):
    app = "--- app.py\ntry:\n    from mill.big import f\nexcept ImportError:\n    f = int\n"
    given(f"import winreg\ndef g():\n    return winreg{F}", "app.f()", app, header="")
    trial.run("move mill/big.py f --to mill/new.py --allow all")
    assert trial.python(trial.probe) == trial.expected


@pytest.mark.parametrize(
    ("imports", "more"),
    [
        ("from xml.dom import minidom\nKEPT = minidom", ""),
        ("from mill.a import KEPT\nALSO = KEPT", "--- mill/a.py\nimport xml.dom.minidom\nKEPT = xml\n"),
    ],
    ids=["a from import", "another module"],
)
def test_moved_code_still_finds_a_submodule(trial, given, imports, more):
    given(
        f"import xml.dom as tree\n{imports}\ndef f():\n    return tree.minidom.__name__",
        "app.f()",
        APP + more,
        header="",
    )
    trial.move("f")


def test_an_importer_still_finds_a_submodule(trial, given):
    app = "--- app.py\nimport xml.dom as tree\nfrom mill.big import f\nNAME = tree.minidom.__name__, f()\n"
    given(f"from xml.dom import minidom\nKEPT = minidom{F}", "app.f(), app.NAME", app, header="")
    trial.move("f")


@pytest.mark.parametrize("above", ["", "def size(): ...\n"], ids=["in the header", "further down"])
@pytest.mark.parametrize(
    ("copy", "change"),
    [
        ("import config\n\nFIRST = [*config.ITEMS]\n", "config.ITEMS.append(2)"),
        ("from config import ITEMS as FIRST\n", "config.ITEMS = [2]"),
    ],
)
def test_a_change_stays_behind_the_import_of_a_module_that_only_copies(scratch, above, copy, change):
    source = f"import config\n{above}import reader\n\nDONE = {change}\n"
    scratch.write({"config.py": "ITEMS = []\n", "reader.py": copy, "big.py": source})
    if above:
        output = scratch.splitter("move", "big.py", "size", "DONE", "--to", "new.py", exit_code=1).output
        assert "must run after the import at line 3" in " ".join(output.split())
    else:
        scratch.splitter("move", "big.py", "DONE", "--to", "new.py")
        assert scratch.python("import new, reader; print(reader.FIRST)") == "[]\n"
    assert scratch.python("import big, reader; print(reader.FIRST)") == "[]\n"


def test_a_registration_stays_behind_that_of_a_module_which_imports_the_source_back(trial, given):
    first = "--- mill/first.py\nimport vendor\n\n@vendor.note\ndef g(): ...\n\nimport mill.big\n"
    given("from mill.first import g\n\n@vendor.note\ndef f():\n    return g()\n", "big.f(), big.vendor.LOG", first)
    trial.fails("move mill/big.py f --to mill/new.py", "must run after the import", exit_code=1)
