"""What is left at the old path, with and without `--tidy`."""

import re
import subprocess
import sys

import pytest

from tests.splitting.trial import BIG, NEW, PLAN, RUFF, plan_of

INIT = "mill/big/__init__.py"
INSIDE = {"mill/big/prices.py": "price _round", "mill/big/labels.py": "label _quote", "mill/big/stocks.py": "stock"}
SIBLINGS = {path.replace("big/", ""): names for path, names in INSIDE.items()}
SHOP = """\
import json
import math
from datetime import date as Date
from urllib.parse import quote


def _round(value):
    return math.floor(value)


def price(value):
    return _round(value)


def _quote(text):
    return quote(text)


def label(value):
    return _quote(json.dumps(value))


def stock():
    return Date(2020, 1, 1).year
"""
USE = "big.price(1.5), big.label('a b'), big.stock()"
STAR = "names = {}\nexec('from mill.big import *', names)\n"
TIDY = "tidy = true\n"


def split(trial, modules=INSIDE, extra=""):
    trial.write({PLAN: plan_of(modules, extra).encode()})
    trial.apply()
    return trial.read(INIT if (trial.root / INIT).exists() else BIG)


def exported(trial):
    names = trial.python("import mill.big\nprint(*dir(mill.big))").split()
    return {name for name in names if not name.startswith("__")} - {"prices", "labels", "stocks", "_REEXPORTED"}


@pytest.mark.parametrize("modules", [INSIDE, SIBLINGS])
def test_every_name_is_kept_in_one_block_without_a_suppression(trial, modules):
    trial.given(SHOP, f"{STAR}{USE}, big._round(2.5), big.Date.min, sorted(names)")
    text = split(trial, modules)
    assert "noqa" not in text and " as price" not in text
    assert text.startswith(SHOP[: SHOP.index("\n\n")])
    assert '__all__ = ["label", "price", "stock"]\n' in text
    assert text.endswith('here.\n__all__ += ["Date", "json", "math", "quote"]\n_REEXPORTED = (_quote, _round)\n')


def test_one_moved_name_needs_no_block(trial):
    trial.given(SHOP, USE, files={"ruff.toml": b"line-length = 88\n"})
    trial.move("stock")
    assert "import stock as stock" in trial.read(BIG) and "_REEXPORTED" not in trial.read(BIG)


def test_a_second_split_writes_the_block_afresh(trial):
    trial.given(f"{SHOP}\n\ndef _tax():\n    return 2\n\n\ndef tax():\n    return _tax()\n", f"{USE}, big._tax()")
    split(trial)
    trial.move("tax", "mill/big/taxes.py", source=INIT)
    assert trial.read(INIT).count("_REEXPORTED") == 1 and "(_quote, _round, _tax)" in trial.read(INIT)


def test_a_computed_list_of_an_earlier_version_is_replaced(trial):
    earlier = (
        '__all__ = [\n    name\n    for name in dir()\n    if not name.startswith("_") and name not in {"one"}\n]\n'
    )
    init = f"from .one import f as f\n\n\ndef g():\n    return 2\n\n\n{earlier}"
    files = {"mill/__init__.py": b"", INIT: init.encode(), "mill/big/one.py": b"def f():\n    return 1\n"}
    trial.given("", f"{STAR}sorted(names)", files=files)
    trial.move("g", "mill/big/two.py", source=INIT)
    assert '{*__all__, "one", "two"}' in trial.read(INIT) and trial.read(INIT).count("dir()") == 1


@pytest.mark.parametrize("extra", ["", TIDY])
@pytest.mark.parametrize("test", ['sys.platform == "win32"', "sys.version_info >= (3, 8)"])
def test_a_name_of_one_platform_is_imported_under_the_same_test(trial, test, extra):
    source = f"import sys\n{SHOP}\n\nif {test}:\n\n    def drive():\n        return 'c'\n"
    trial.given(source, f"{STAR}'drive' in names, hasattr(big, 'drive'), big.stock()")
    text = split(trial, {**INSIDE, "mill/big/drives.py": "drive"}, extra)
    assert f"if {test}:\n    from .drives import drive\n" in text
    assert "try:" not in text and "dir()" not in text


def test_a_name_that_depends_on_the_run_is_added_to_a_literal(trial):
    trial.given(f"{SHOP}\n\nif quote(json.__name__):\n    RATE = 2\n", f"{STAR}sorted(names)")
    assert re.search(r'__all__ = \[\s*"label",.*dir\(\)', split(trial), re.S)


def test_tidy_keeps_only_the_public_definitions(trial):
    trial.given(f'"""Shop."""\n\n{SHOP}', USE)
    assert split(trial, extra=TIDY) == (
        '"""Shop."""\n\nfrom .labels import label\nfrom .prices import price\nfrom .stocks import stock\n\n'
        '__all__ = ["label", "price", "stock"]\n'
    )
    assert all(f"`{name}`" in trial.said for name in ("_round", "math", "Date"))


TAKERS = {
    "attribute": ("math", "app.py", "from mill import big\n\nVALUE = big.math.pi\n"),
    "import": ("quote", "app.py", "from mill.big import quote\n\nVALUE = quote\n"),
    "getattr": ("_round", "app.py", "from mill import big\n\nVALUE = getattr(big, '_round')\n"),
    "string": ("_round", "app.py", "HOOK = 'mill.big._round'\n"),
    "patch below": ("math", "app.py", "from unittest.mock import patch\n\nP = patch('mill.big.math.floor')\n"),
    "table in a test": (
        "_round",
        "test_app.py",
        "from mill import big\n\n\ndef test(names=('_round',)):\n    assert getattr(big, names[0])\n",
    ),
    "star": ("json", "app.py", "from mill.big import *\n\nVALUE = json.dumps(1)\n"),
    "entry point": ("_quote", "pyproject.toml", "[project.scripts]\nq = 'mill.big:_quote'\n"),
    "settings": ("_round", "jobs.yaml", "call: mill.big._round\n"),
    "document": ("Date", "README.md", "    >>> from mill.big import Date\n"),
    "doctest": ("_round", "app.py", '"""\n>>> from mill.big import _round\n"""\n'),
}


@pytest.mark.parametrize("how", TAKERS)
def test_tidy_keeps_what_the_repository_takes(trial, how):
    name, path, text = TAKERS[how]
    trial.given(SHOP, f"import {'app' if path == 'app.py' else 'mill'}\n{USE}", files={path: text.encode()})
    split(trial, extra=TIDY)
    assert exported(trial) == {"label", "price", "stock", name}


def test_tidy_follows_a_star_through_the_package(trial):
    files = {"mill/__init__.py": b"from .big import *\n", "mill/user.py": b"from . import math\n\nPI = math.pi\n"}
    trial.given(SHOP, "from mill import user\nuser.PI", files=files)
    split(trial, extra=TIDY)
    assert exported(trial) == {"label", "price", "stock", "math"}


def test_tidy_drops_a_private_name_whose_importer_follows_it(trial):
    trial.given(f"{SHOP}--- app.py\nfrom mill.big import _round, price\n\nV = _round(price(2))\n", "app.V")
    split(trial, extra=TIDY)
    assert "_round" not in exported(trial) and "from mill.big import price\n" in trial.read("app.py")


@pytest.mark.parametrize("line", ["NAMES = dir(big)", "def get(name):\n    return getattr(big, name)"])
def test_tidy_drops_nothing_where_any_name_may_be_taken(trial, line):
    trial.given(f"{SHOP}--- app.py\nfrom mill import big\n\n{line}\n", "app.big._round(1.5), app.big.math.pi")
    split(trial, SIBLINGS, TIDY)
    assert "keeps every name" in trial.said and "app.py:" in trial.said


@pytest.mark.parametrize(
    "line", ["__all__ = ['price', '_round', 'math']", "__all__ = ['price']\n__all__ += ['_round', 'math']"]
)
def test_tidy_keeps_what_is_in_all(trial, line):
    trial.given(f"{SHOP}\n\n{line}\n", f"{STAR}sorted(names)")
    split(trial, extra=TIDY)
    assert exported(trial) == {"label", "price", "stock", "_round", "math"}


def test_tidy_keeps_an_import_that_must_run_before_the_moved_code(trial):
    source = "import os\n\nfrom mill.env import NAME\n\nMODE = os.environ.get('MILL_MODE')\n"
    source += "\n\ndef name():\n    return NAME\n"
    trial.given(f"{source}--- mill/env.py\nimport os\n\nos.environ['MILL_MODE'] = 'live'\nNAME = 1\n", "big.MODE")
    split(trial, {"mill/big/a.py": "MODE", "mill/big/b.py": "name"}, TIDY)


def test_tidy_leaves_no_earlier_value_of_a_name_behind(trial):
    trial.given("_X = 1\nFIRST = _X\n_X = 2\n\nSECOND = _X\n", "big.FIRST, big.SECOND, getattr(big, '_X', 2)")
    trial.move("SECOND", "mill/big/part.py", "--tidy")


def test_tidy_removes_a_guard_with_what_only_it_reads(trial):
    guard = "import sys\n\nif sys.version_info >= (3, 11):\n    import tomllib\nelse:\n    import tomli as tomllib\n"
    trial.given(
        f"{guard}\n\ndef load():\n    return tomllib.loads('a = 1')\n\n\ndef other():\n    return 1\n", "big.load()"
    )
    trial.move("load", flags="--tidy")
    assert "sys" not in trial.read(BIG) and "toml" not in trial.read(BIG)


def test_tidy_needs_no_forwarder_for_a_private_variable(trial):
    source = "_count = 0\n\n\ndef bump():\n    global _count\n    _count += 1\n    return _count\n"
    trial.given(source, "big.bump(), big.bump()")
    trial.move("bump", flags="--tidy")
    assert "_Forwarder" not in trial.read(BIG)


def test_a_patched_name_stays_with_its_readers_if_they_fit(trial):
    source = "import time\n" + "".join(f"\n\ndef {topic}():\n    return time.time()\n" for topic in ("start", "stop"))
    source += "".join(f"\n\ndef {topic}_{n}():\n    return {n}\n" for topic in ("read", "write") for n in range(8))
    trial.given(f"{source}--- app.py\nfrom mill import big\n\nkept = big.time\nbig.time = None\n", "app.big.read_1()")
    trial.split(50, "--tidy")
    assert "_Forwarder" not in trial.read(INIT)


def test_generated_prose_keeps_to_the_line_length(trial):
    settings = {"ruff.toml": b"line-length = 60\n[lint]\nselect = ['E', 'F', 'I', 'RUF100', 'RUF022']\n"}
    trial.given(SHOP, USE, files=settings)
    plan = plan_of(INSIDE) + f'summary = "{"Counts what is in stock. " * 4}"\n'
    trial.write({PLAN: plan.encode()})
    trial.apply()
    subprocess.run([RUFF, "check", "--no-cache", "mill"], cwd=trial.root, check=True)
    assert not trial.read("mill/big/prices.py").startswith('"""')


def test_lines_keep_to_the_limit_of_a_flake8_that_has_no_settings(trial):
    names = [f"price_of_the_{word}_item" for word in ("first", "second", "last")]
    source = "".join(f"def {name}():\n    return 1\n\n\n" for name in names)
    files = {"pyproject.toml": b"[tool.black]\n", "tox.ini": b"[testenv]\ncommands = flake8\n"}
    trial.given(source, "big.price_of_the_last_item()", files=files)
    assert max(map(len, split(trial, {"mill/big/items.py": " ".join(names)}).splitlines())) <= 79


def test_an_import_for_annotations_goes_under_the_guard_where_ruff_asks(trial):
    source = "from __future__ import annotations\n\nfrom decimal import Decimal\n\n\n"
    source += "def one():\n    return Decimal(1)\n\n\ndef same(value: Decimal) -> Decimal:\n    return value\n"
    trial.given(source, "big.same(big.one())", files={"ruff.toml": b"[lint]\nselect = ['F', 'TC']\n"})
    assert "if TYPE_CHECKING:\n    from decimal import Decimal\n" in trial.move("same")


TESTS = """\
--- tests/test_big.py
import math

import pytest


def _items():
    return [4]


@pytest.fixture
def cart():
    return _items()
""" + "".join(
    f"\n\ndef test_{topic}_{n}(cart):\n    assert math.sqrt(cart[0])\n"
    for topic in ("price", "stock")
    for n in range(5)
)
PYTEST = f"""
import re, subprocess
command = [{sys.executable!r}, '-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider']
re.search(r'\\d+ passed', subprocess.run(command, capture_output=True, text=True).stdout)[0]
"""


def split_tests(trial):
    trial.plan(30, "--tidy", "tests/test_big.py")
    trial.run("apply")
    assert trial.python(trial.probe) == trial.expected
    return {path.name for path in (trial.root / "tests").iterdir()}


def test_an_emptied_test_module_goes_and_its_fixtures_go_to_conftest(trial):
    trial.given(
        f"{TESTS}--- tests/conftest.py\nimport pytest\n\n\n@pytest.fixture\ndef user():\n    return 1\n", PYTEST
    )
    assert split_tests(trial) == {"conftest.py", "test_big_price.py", "test_big_stock.py"}
    assert "def cart" in trial.read("tests/conftest.py") and "noqa" not in trial.read("tests/test_big_price.py")


def test_a_fixture_that_another_test_could_ask_for_stays_out_of_conftest(trial):
    other = "import pytest\n\n\ndef test_other(request):\n    with pytest.raises(LookupError):\n"
    other += "        request.getfixturevalue('cart')\n"
    trial.given(f"{TESTS}--- tests/test_other.py\n{other}", PYTEST)
    assert "conftest.py" not in split_tests(trial)


def test_a_test_module_that_is_named_elsewhere_is_not_deleted(trial):
    trial.given(f"{TESTS}--- Makefile\ncheck:\n\tpytest tests/test_big.py\n", PYTEST)
    assert "test_big.py" in split_tests(trial)


def test_a_script_becomes_a_package_with_a_main_module(trial):
    block = 'if __name__ == "__main__":\n    import sys\n\n    value = len(sys.argv) + 0.5\n'
    block += "    print(_round(value), json)\n"
    run = f"import subprocess\nsubprocess.check_output([{sys.executable!r}, '-B', '-m', 'mill.big'])[:9], {USE}"
    trial.given(f"{SHOP}\n\n{block}", run)
    assert "__main__" not in split(trial)
    assert trial.read("mill/big/__main__.py").endswith(block) and "python -m mill.big" in trial.said


def test_a_lazy_list_goes_with_the_import_that_it_names(trial):
    trial.given("__lazy_modules__ = ['json']\nimport json\n\n\ndef f():\n    return json.dumps(1)\n", "big.f()")
    assert "__lazy_modules__ = ['json']\n\nimport json\n" in trial.move("f", NEW)


CLOCK = "import time\n\n\ndef start():\n    return time\n\n\ndef stop():\n    return time\n"
PATCHER = """\
from unittest.mock import patch

from mill import big
from patcher import Patcher


def run(monkeypatch=Patcher()):
    {}
    return big.start(), big.stop()
--- patcher.py
from unittest.mock import patch


class Patcher:
    def setattr(self, target, *rest):
        (patch(target, *rest) if isinstance(target, str) else patch.object(target, *rest)).start()
"""


@pytest.mark.parametrize("folder", ["mill/big", "mill"])
@pytest.mark.parametrize("target", ['big, "time"', '"mill.big.time"'])
def test_a_monkeypatch_is_repeated_for_each_module_that_reads_the_name(trial, target, folder):
    trial.given(f"{CLOCK}--- app.py\n{PATCHER.format(f'monkeypatch.setattr({target}, 7)')}", "app.run()")
    assert "_Forwarder" not in split(trial, {f"{folder}/a.py": "start", f"{folder}/b.py": "stop"})
    assert trial.read("app.py").count("monkeypatch.setattr(") == 3


@pytest.mark.parametrize(
    ("user", "line"), [("app", 'patch.object(big, "time", 7).start()'), ("test_app", "big.time = 7")]
)
def test_a_patch_of_the_module_object_follows_its_one_reader(trial, user, line):
    trial.given(f"{CLOCK}--- {user}.py\n{PATCHER.format(line)}", f"import {user}\n{user}.run()")
    assert "_Forwarder" not in split(trial, {"mill/big/clock.py": "start stop"}, TIDY)
    assert line.replace("big", "big.clock") in trial.read(f"{user}.py")
