import json
import random
from textwrap import dedent

import pytest

from splitter.api.deadcode import unused
from splitter.deadcode.quick_scan import unused_in
from splitter.deadcode.removal import check_removal
from splitter.errors import ProofFailure
from splitter.project import Project

DEAD = "def _f():\n    return 1\n"


def graded(scratch, files):
    scratch.write({"shop/__init__.py": "", "app.py": "import shop.a\n", **files})
    findings = unused(scratch.root, confidence="possible").findings
    return {found.name: found.confidence for found in findings if found.path == "shop/a.py"}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (DEAD, {"_f": "certain"}),
        ("def _f(): _g()\ndef _g(): _f()\n", {"_f": "certain", "_g": "certain"}),
        (f"{DEAD}def api(): _f()\n", {"_f": "likely", "api": "likely"}),
        (f"__all__ = ['api']\n{DEAD}def api(): _f()\ndef other(): ...\n", {"other": "certain"}),
        (f"{DEAD}def g(_f): return _f\ng(1)\n", {"_f": "certain"}),
        (f"{DEAD}print(_f())\n", {}),
        (f"{DEAD}_X = _f()\n", {"_X": "likely"}),
        ("import re\n_X = re.compile('a')\n_Y, _Z = 1, 2\nprint(_Z)\n", {"_X": "certain"}),
        ("import sys\n_A = dict[str, int], sys.argv[0], 1 << 4, sorted('ab', key=len)\n", {"_A": "certain"}),
        (f"import atexit\n@atexit.register\n{DEAD}", {"_f": "possible"}),
        (f"from functools import cache\n@cache\n{DEAD}", {"_f": "certain"}),
        ("class _A:\n    def __init_subclass__(cls): ...\nclass _B(_A): ...\n", {"_B": "possible"}),
        ("class _A: ...\nclass _B(_A): ...\nprint(_A.__subclasses__())\n", {"_B": "possible"}),
        ("from orm import Model\nclass _A(Model): ...\nclass _B(KeyError): ...\n", {"_A": "possible", "_B": "certain"}),
        (f"{DEAD}print(globals()[input()])\n", {"_f": "possible"}),
        (f"import sys\n{DEAD}print(getattr(sys.modules[__name__], input()))\n", {"_f": "possible"}),
        ("class _A: ...\ndef f(x: '_A'): ...\nf(1)\n", {}),
        ("def _f():\n    'See _f.'\n    raise ValueError('_f')\n", {"_f": "certain"}),
        (f'"""\n>>> _f()\n1\n"""\n{DEAD}', {"_f": "possible"}),
        ("def __getattr__(name): ...\n__version__ = '1'\n", {}),
    ],
)
def test_confidence_within_a_module(scratch, code, expected):
    assert graded(scratch, {"shop/a.py": code}) == expected


@pytest.mark.parametrize(
    ("file", "text", "confidence"),
    [
        ("b.py", f"{DEAD}_f()\n", "certain"),
        ("b.py", "# shop.a._f is old\n", "certain"),
        ("b.py", "from shop.a import _f\ndef _g(): _f()\n", "certain"),
        ("b.py", "from shop.a import _f as f\nf()\n", None),
        ("b.py", "import shop.a as m\nm._f()\n", None),
        ("b.py", "def g():\n    from shop import a\n    a._f()\ng()\n", None),
        ("b.py", "try:\n    from shop.a import _f\nexcept ImportError:\n    pass\n", None),
        ("b.py", "from shop import a\nprint(getattr(a, '_f'))\n", None),
        ("b.py", "from shop import a\nprint(getattr(a, input()))\n", "possible"),
        ("b.py", "import importlib\ngetattr(importlib.import_module(input()), f'_f{input()}')\n", "possible"),
        ("b.py", "def g(m): m._f()\n", "likely"),
        ("b.py", "print('_f')\n", "possible"),
        ("b.py", "print a._f\n", "possible"),
        ("test_b.py", "from unittest import mock\n@mock.patch('shop.a._f')\ndef test_it(f): ...\n", None),
        ("b.py", "from unittest import mock\nmock.patch.multiple('shop.' + 'a', _f=1)\n", "possible"),
        ("pyproject.toml", "[project.scripts]\nf = 'shop.a:_f'\n", None),
        ("setup.cfg", "[options.entry_points]\nconsole_scripts =\n    f=shop.a:_f\n", None),
        ("page.html", "{{ _f() }}\n", "possible"),
        ("README.md", "Call `_f`.\n", "likely"),
        ("shop/a.pyi", "def _f() -> int: ...\n", "likely"),
    ],
)
def test_confidence_across_files(scratch, file, text, confidence):
    assert graded(scratch, {"shop/a.py": DEAD, file: text}).get("_f") == confidence


def test_tests_and_fixtures_are_used_but_their_dead_helpers_are_not(scratch):
    tests = "import pytest\n@pytest.fixture\ndef db(): ...\ndef test_a(db): ...\nclass TestB: ...\ndef helper(): ...\n"
    scratch.write({"test_a.py": tests, "conftest.py": "def pytest_configure(config): ...\n"})
    assert [(found.name, found.confidence) for found in unused(scratch.root).findings] == [("helper", "certain")]


def test_a_librarys_test_tools_are_public_and_its_settings_are_for_tools(scratch):
    scratch.write(
        {"web/__init__.py": "from . import test\n", "web/test.py": "def client(): ...\n", "conf.py": "a = 1\n"}
    )
    findings = unused(scratch.root, confidence="possible").findings
    assert {found.name: found.confidence for found in findings} == {"client": "likely", "a": "possible"}


def test_re_exports_that_nobody_needs(scratch):
    old = "from shop.b import _gone, _kept, public  # noqa: F401\nimport os\nfrom shop import b\n"
    home = "def _gone(): ...\ndef _kept(): ...\ndef public(): ...\n"
    user = "from shop.a import _kept\nfrom shop.b import _gone, public\n_kept(), _gone(), public()\n"
    assert graded(scratch, {"shop/a.py": old, "shop/b.py": home, "app.py": user}) == {
        "_gone": "certain",
        "public": "likely",
    }


BEFORE = """\
    import json
    import os
    import sys
    from typing import TYPE_CHECKING

    from shop import plugin
    from shop.b import _only_for_dead, _shared

    if TYPE_CHECKING:
        from decimal import Decimal


    # Old.
    def _dead(x: "Decimal"):
        return json.dumps([_only_for_dead(), plugin.NAME, _shared(), _TABLE])


    _TABLE = {}


    def live():
        return _shared(), os.sep


    def _last(): ...
"""
AFTER = """\
    import os
    import sys

    from shop import plugin
    from shop.b import _shared


    def live():
        return _shared(), os.sep
"""
OTHERS = {
    "shop/__init__.py": "",
    "shop/b.py": "def _only_for_dead(): ...\n\n\ndef _shared():\n    return 1\n",
    "shop/plugin.py": "print('loaded')\n",
    "app.py": "from shop.a import live\nprint(live())\n",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_fix_removes_the_certain_with_their_imports(scratch, newline):
    scratch.write({**OTHERS, "shop/a.py": dedent(BEFORE).replace("\n", newline).encode()})
    before, start = scratch.python("import app"), scratch.snapshot()
    assert "-def _last" in scratch.splitter("unused", "--fix", "--dry-run").stdout
    assert scratch.snapshot() == start
    scratch.splitter("unused", "--fix")
    assert scratch.snapshot()["shop/a.py"].decode() == dedent(AFTER).replace("\n", newline)
    assert scratch.read("shop/b.py") == "def _shared():\n    return 1\n"
    assert scratch.python("import app") == before
    scratch.splitter("undo")
    assert scratch.snapshot() == start


@pytest.mark.parametrize(
    "line",
    [
        "_A = [*items]",
        "_A, _B = items",
        "_A = 'a' in items",
        "_A = ''.join(items)",
        "_A = collections.deque(items, maxlen=0)",
        "class _A:\n    for item in items: pass",
        "_A = sorted([1], key=print)",
        "_A = operator.setitem(table, 1, 2)",
        "_A = table['new']",
        "TABLE = table\n_A = TABLE['new']",
        "_A: int = 1\nprint(__annotations__)",
        "_A = task >> task",
        "_A = collections.abc.Sequence.register(Task)",
        "@enum.global_enum\nclass _A(enum.Enum):\n    RED = 1",
    ],
)
def test_fix_leaves_a_definition_that_does_something(scratch, line):
    start = """
        import collections.abc, enum, operator
        class Task:
            def __rshift__(self, other): print("wired")
        items, table, task = iter("ab"), collections.defaultdict(list), Task()
    """
    end = "print(list(items), table, isinstance(task, collections.abc.Sequence), 'RED' in dir())"
    scratch.write({"a.py": f"{dedent(start)}{line}\n{end}\n"})
    before = scratch.python("import a")
    scratch.splitter("unused", "--fix")
    assert scratch.python("import a") == before and line in scratch.read("a.py")


@pytest.mark.parametrize(
    "line",
    ["import logging.handlers as h", "from logging import handlers as h", "from logging.handlers import os as h"],
)
def test_fix_leaves_the_import_of_a_submodule_that_another_file_leans_on(scratch, line):
    scratch.write({"a.py": f"{line}\nfrom json import dumps\ndef _f(): h, dumps\n"})
    scratch.write({"app.py": "import a, json, logging\nprint(json.dumps(logging.handlers.__name__))\n"})
    scratch.splitter("unused", "--fix")
    assert scratch.python("import app") == '"logging.handlers"\n' and scratch.read("a.py") == f"{line}\n"


def test_code_outside_the_path_stays_and_so_does_what_it_uses(scratch):
    scratch.write({**OTHERS, "shop/a.py": BEFORE})
    assert "Nothing found in 1 file" in scratch.splitter("unused", "shop/b.py").stdout
    assert unused_in(Project.open(scratch.root), "shop/a.py") == [("_dead", 14), ("_TABLE", 18), ("_last", 25)]


def test_the_command_reports_and_explains_bad_input(scratch):
    scratch.write({"a.py": DEAD, "broken.py": "def (", "made.py": f"# @generated\n{DEAD.replace('_f', '_g')}"})
    assert "a.py:1: certain: function `_f`" in scratch.splitter("unused", exit_code=1).stdout
    report = json.loads(scratch.splitter("unused", "--format", "json", exit_code=1).stdout)
    assert [found["name"] for found in report["findings"]] == ["_f"] and "broken.py" in report["notes"][0]
    assert "broken.py:1" in scratch.splitter("unused", "broken.py", exit_code=1).stderr
    assert "Did you mean `a.py`" in scratch.splitter("unused", "aa.py", exit_code=2).stderr
    assert "--fix" in scratch.splitter("unused", "--dry-run", exit_code=2).stderr


@pytest.mark.parametrize(("rest", "user"), [("print(_f)\n", ""), ("", "from a import _f\n")])
def test_the_check_catches_a_removal_of_what_is_used(scratch, rest, user):
    scratch.write({"a.py": DEAD + rest, "b.py": user})
    before = Project.open(scratch.root)
    before.source("a.py")
    scratch.write({"a.py": rest})
    with pytest.raises(ProofFailure):
        check_removal(before, Project.open(scratch.root), {"a.py": {"_f"}})


@pytest.mark.parametrize("seed", range(5))
def test_fix_leaves_exactly_what_runs(scratch, seed):
    chance = random.Random(seed)
    homes = {number: chance.randrange(4) for number in range(24)}
    calls = {number: chance.sample(range(24), chance.randrange(3)) for number in homes}
    files = {f"m{home}.py": "" for home in range(4)}
    for number, home in homes.items():
        lines = [f"def _f{number}(seen):", f"if {number} in seen: return", f"seen.add({number})"]
        for called in calls[number]:
            module = f"m{homes[called]}"
            forms = [f"import {module}; {module}._f{called}(seen)", f"from {module} import _f{called} as g; g(seen)"]
            lines.append(f"_f{called}(seen)" if homes[called] == home else chance.choice(forms))
        files[f"m{home}.py"] += "\n    ".join(lines) + "\n"
    files["app.py"] = f"from m{homes[0]} import _f0\nseen = set()\n_f0(seen)\nprint(sorted(seen))\n"
    scratch.write(files)
    scratch.splitter("unused", "--fix")
    left = [number for number, home in homes.items() if f"def _f{number}(" in scratch.read(f"m{home}.py")]
    assert scratch.python("import app") == f"{left}\n"


@pytest.mark.parametrize(
    ("init", "unused_names"),
    [
        ("from .a import launch as launch\n", {"other"}),
        ("from .a import launch\n", {"other"}),
        ("from .a import *\n", set()),
        ("from .a import launch as launch\n__all__ = []\n", {"other"}),
        ("from .a import launch\n__all__ = []\n", {"launch", "other"}),
    ],
)
def test_what_a_package_exports_is_in_use(scratch, init, unused_names):
    code = "def _helper(): ...\ndef launch(): _helper()\ndef other(): ...\n"
    assert set(graded(scratch, {"shop/__init__.py": init, "shop/a.py": code})) - {"_helper"} == unused_names


@pytest.mark.parametrize(
    ("imports", "live"),
    [
        ("import xml.dom as tree\nfrom xml.dom import minidom as h", "tree.minidom"),
        ("from xml import dom\nimport xml.dom.minidom as h", "dom.minidom"),
        ("import shop as s\nfrom shop import sub as h", "s.sub"),
        ("import shop as s\nimport shop.sub as h", "s.sub"),
    ],
)
def test_fix_leaves_the_import_of_a_submodule_that_the_same_file_leans_on(scratch, imports, live):
    code = f"{imports}\ndef _f(): h\nprint({live}.__name__)\n"
    scratch.write({"a.py": code, "shop/__init__.py": "", "shop/sub.py": ""})
    before = scratch.python("import a")
    assert "a.py:2: only unused code names `h`" in scratch.splitter("unused", "--fix").stdout
    assert scratch.python("import a") == before and "_f" not in scratch.read("a.py")


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ("import vendor\ndef _f(): vendor.go()\n", "import vendor\n"),
        ("from vendor import go\ndef _f(): go()\n", "from vendor import go\n"),
        ("from vendor import go, stop\ndef _f(): go()\nstop()\n", "from vendor import stop\nstop()\n"),
        ("from vendor import Plugin, stop\ndef _f(): Plugin.X\nstop()\n", "from vendor import Plugin, stop\nstop()\n"),
        ("from wrapper import go\ndef _f(): go()\n", "from wrapper import go\n"),
        ("import logging.handlers\ndef _f(): logging.handlers.X\n", ""),
        ("from vendor import make\n_X = make()\n", None),
        ("from vendor import extract, load\n_X = extract >> load\n", None),
        ("from vendor import registry\n_X = registry['key']\n", None),
        ("from vendor import Base\n_X = type('X', (Base,), {})\n", None),
        ("_X = (lambda: print(1))()\n", None),
        ("import os\nclass _A:\n    assert os.sep\n", None),
        ("from vendor import *\n_X = make()\n", None),
        ("import vendor\n_APP = vendor.App()\n@_APP.route\ndef _f(): ...\n", None),
        ("import vendor\nclass _A(vendor.Base): ...\nclass _B(_A): ...\n", None),
        ("import vendor\nclass _A(metaclass=vendor.Meta): ...\n", None),
        ("import vendor\ndef _f(x=vendor.make()): ...\n", None),
    ],
)
def test_fix_takes_nothing_for_harmless_that_it_cannot_read(scratch, code, left):
    scratch.write({"a.py": code, "wrapper.py": "import vendor\ndef go(): ...\n"})
    unused(scratch.root / "a.py", fix=True)
    assert scratch.read("a.py") == (code if left is None else left)


def test_settings_waive_the_effects_of_an_import(scratch):
    scratch.write({"a.py": "import vendor\ndef _f(): vendor\n", "splitter.toml": 'allow = ["importer:vendor"]\n'})
    unused(scratch.root, fix=True)
    assert scratch.read("a.py") == ""


@pytest.mark.parametrize(("used", "left"), [("_b", "from b import _b\n\n_REEXPORTED = (_b,)\n"), ("", "")])
def test_the_tuple_that_marks_re_exports_is_no_use_of_them(scratch, used, left):
    files = {"a.py": "from b import _a, _b\n\n_REEXPORTED = (_a, _b)\n", "b.py": "_a = _b = 1\n"}
    scratch.write({**files, "app.py": f"import a\nprint(a.{used or '__name__'})\n"})
    unused(scratch.root, fix=True)
    assert scratch.read("a.py") == left


def test_a_class_that_a_stored_pickle_names_is_not_surely_unused(scratch):
    assert graded(scratch, {"shop/a.py": "class _Row: ...\n", "saved.pkl": "\0\x06shop.a\x04_Row"}) == {
        "_Row": "possible"
    }
