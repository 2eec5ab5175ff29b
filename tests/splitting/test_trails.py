"""A patch still reaches moved code, however the test got hold of the module; and a reload is one risk."""

import sys

import pytest

from tests.splitting.trial import BIG, functions

SOURCE = "from math import floor\n\n\ndef f():\n    return floor(1.5)\n\n\ndef stays():\n    return floor(2.5)\n"
HEAD = "import importlib\nfrom unittest.mock import patch\n"
RESULT = "    R = importlib.import_module('mi' + 'll.b' + 'ig').f()\n"

TRAILS = {
    "a constant": ("TARGET = 'mill.big.floor'", "from kit import TARGET\nwith patch(TARGET, str):"),
    "a prefix on the helper module": ("BIG = 'mill.big'", "import kit\nwith patch(kit.BIG + '.floor', str):"),
    "a package's name": ("TOP = 'mill'", "from kit import TOP\nwith patch(f'{TOP}.big.floor', str):"),
    "a format": ("BIG = 'mill.big'", "from kit import BIG\nwith patch('{}.floor'.format(BIG), str):"),
    "the module's own name": (
        "import mill.big\nNAME = mill.big.__name__",
        "from kit import NAME\nwith patch(f'{NAME}.floor', str):",
    ),
    "a function that builds the target": (
        "def target(name):\n    return f'mill.big.{name}'",
        "from kit import target\nwith patch(target('floor'), str):",
    ),
    "a function that patches": (
        "from unittest.mock import patch\ndef fake(name):\n    return patch('mill.big.' + name, str)",
        "from kit import fake\nwith fake('floor'):",
    ),
    "a function that returns the module": (
        "def subject():\n    from mill import big\n    return big",
        "from kit import subject\nwith patch.object(subject(), 'floor', str):",
    ),
    "a function that is given the module": (
        "def tune(module):\n    module.floor = str\n    return True",
        "from kit import tune\nfrom mill import big\nif tune(big):",
    ),
    "a function that is given the name": (
        "from unittest.mock import patch\ndef freeze(module):\n    return patch(f'{module}.floor', str)",
        "from kit import freeze\nwith freeze('mill.big'):",
    ),
    "a list of modules": (
        "from mill import big\nALL = [big]",
        "from kit import ALL\nfor each in ALL:\n    each.floor = str\nif ALL:",
    ),
    "a dict of modules": (
        "from mill import big\nALL = {'one': big}",
        "from kit import ALL\nfor key, each in ALL.items():\n    each.floor = str\nif ALL:",
    ),
    "a loader of plugins": (
        "import importlib\ndef load(name):\n"
        "    plugin = importlib.import_module(f'mill.{name}')\n    plugin.floor = str",
        "from kit import load\nif not load('b' + 'ig'):",
    ),
    "a loader that is given the whole name": (
        "import importlib\ndef load(name):\n    plugin = importlib.import_module(name)\n    plugin.floor = str",
        "from kit import load\nif not load('mill.b' + 'ig'):",
    ),
    "a loop over the names of modules": (
        "from unittest.mock import patch\ndef fake():\n    for name in ['big']:\n"
        "        patch(f'mill.{name}.floor', str).start()",
        "from kit import fake\nif not fake():",
    ),
    "the module of a definition": (
        "import inspect\nfrom mill.big import stays\ndef fake():\n    inspect.getmodule(stays).floor = str",
        "from kit import fake\nif not fake():",
    ),
    "an object that keeps the module": (
        "class Tuner:\n    def __init__(self, subject):\n        self.subject = subject\n"
        "    def go(self):\n        self.subject.floor = str",
        "from kit import Tuner\nfrom mill import big\nif not Tuner(subject=big).go():",
    ),
    "a method that is given the module": (
        "class Tuner:\n    def tune(self, subject):\n        subject.floor = str\ntuner = Tuner()",
        "from kit import tuner\nfrom mill import big\nif not tuner.tune(big):",
    ),
    "a base class's attribute": (
        "from mill import big\nclass Case:\n    subject = big",
        "from kit import Case\nclass T(Case):\n    def go(self):\n        self.subject.floor = str\nif not T().go():",
    ),
}


@pytest.mark.parametrize("trail", TRAILS)
def test_a_patch_is_followed_through_another_file(trial, trail):
    kit, use = TRAILS[trail]
    trial.given(f"{SOURCE}--- kit.py\n{kit}\n--- app.py\n{HEAD}{use}\n{RESULT}", "app.R", sortable=False)
    assert trial.expected == "'1.5'\n"
    trial.move("f")


def test_a_patch_is_followed_through_fixtures(trial, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    trial.given(
        SOURCE
        + """--- conftest.py
import importlib, pytest
@pytest.fixture(name="loaded")
def load():
    yield importlib.import_module("mill.big")
--- unit/conftest.py
import pytest
@pytest.fixture
def subject(loaded):
    return loaded
--- unit/test_it.py
def test_it(subject, monkeypatch):
    monkeypatch.setattr(subject, "floor", str)
    assert subject.f() == "1.5"
""",
        "1",
    )
    trial.move("f")
    assert "1 passed" in trial.scratch.run(sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("bin/run", "#!/bin/python\nfrom mill import big\nbig.floor = str"),
        ("use.md", "\n>>> import mill.big\n>>> mill.big.floor = str"),
    ],
)
def test_a_script_or_a_document_keeps_the_readers_of_what_it_assigns(trial, path, text):
    trial.given(f"{SOURCE}--- {path}\n{text}\n", "big.f()")
    trial.fails(f"move {BIG} f --to mill/new.py", f"{path}:3", "--allow patch:floor", exit_code=1)


def test_a_lost_trail_is_pointed_out(trial):
    trial.given(f"{SOURCE}--- test_it.py\nimport stranger\nfrom mill import big\nstranger.stub_out(big)\n", "big.f()")
    trial.move("f")
    assert "test_it.py:3" in trial.said


def test_the_few_readers_of_a_patched_name_stay_so_that_nothing_is_generated(trial):
    app = "--- app.py\nfrom mill import big\nbig.floor = str\n"
    trial.given(f"{SOURCE}\n\n{functions('read', 'write', count=8)}{app}", "import app\nbig.f(), big.stays()")
    trial.split(55)
    assert "_Forwarder" not in trial.read("mill/big/__init__.py")


VIEWS = f"""\
import logging
import os

from mill.conf import DEBUG

log = logging.getLogger("views")
PAGES = {{"home": 1}}
MODE = os.getenv("MILL")


def mode():
    return MODE


def debug():
    return DEBUG


{functions("read", "write", count=8, body="return log.name, PAGES")}--- mill/conf.py
DEBUG = False
--- app.py
import importlib, os
from mill import big, conf
os.environ["MILL"], conf.DEBUG = "fast", True
importlib.reload(big)
"""


def test_a_reload_keeps_only_what_may_change_and_has_one_way_out(trial):
    trial.given(VIEWS, "import app\nbig.mode(), big.debug()")
    assert trial.plan(65).output.count("--allow reload") == 1
    trial.apply()
    assert not trial.home_of("read_1").endswith("__init__.py")


def test_a_reload_can_be_waived(trial):
    trial.given(VIEWS, "big.mode()")
    trial.fails(f"move {BIG} mode --to mill/new.py", "app.py:4", "--allow reload", exit_code=1)
    trial.move("mode", flags="--allow reload")


def test_a_module_that_is_loaded_by_its_path_gets_no_forwarder(trial):
    app = """--- app.py
import importlib.util, pathlib
spec = importlib.util.spec_from_file_location("tool", pathlib.Path(__file__).parent / "tool.py")
tool = importlib.util.module_from_spec(spec)
spec.loader.exec_module(tool)
tool.floor = str
"""
    trial.given(f"--- tool.py\n{SOURCE}\n\n{functions('read', 'write', count=8)}{app}", "app.tool.f()")
    trial.split(50, source="tool.py")
