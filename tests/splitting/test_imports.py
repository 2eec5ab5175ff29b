"""A new module gets exactly the imports that it needs."""

import pytest

from tests.splitting.trial import BIG

STAYS = "\n\ndef stays():\n    return 0\n"

# What stands above `f`, what `f` returns, and what must not be copied.
SUPPLIES = {
    "one of several on a line": ("import math, string", "math.pi", "string"),
    "dotted with an alias": ("import os.path as osp\nimport os", "osp.basename('a/b')", "import os\n"),
    "submodule imported apart": ("import importlib\nimport importlib.util", "importlib.util.MAGIC_NUMBER", "stays"),
    "submodule behind an alias": ("import xml as x\nimport xml.dom", "x.dom.XML_NAMESPACE", "stays"),
    "later import wins": ("from math import sqrt\nfrom cmath import sqrt", "sqrt(4)", "stays"),
    "after a semicolon": ("import math; import string", "string.digits", "math"),
    "continued line": ("from math import pi, \\\n    e, tau", "e", "tau"),
    "fallback to None": ("try:\n    import absent\nexcept ImportError:\n    absent = None", "absent", "stays"),
    "flag beside the import": (
        "try:\n    import absent\nexcept ImportError:\n    HAVE = False\nelse:\n    HAVE = True",
        "absent.x if HAVE else 0",
        "stays",
    ),
    "fallback definition": (
        "try:\n    from absent import fast\nexcept ImportError:\n    def fast():\n        return 'slow'",
        "fast()",
        "stays",
    ),
    "by version": (
        "import sys\nif sys.version_info >= (3, 8):\n    from math import prod\nelse:\n    from absent import prod",
        "prod([2, 3])",
        "stays",
    ),
    "only on another platform": (
        "import sys\nif sys.platform == 'none':\n    import absent",
        "absent.x if sys.platform == 'none' else 1",
        "stays",
    ),
    "suppressed": (
        "import contextlib\nwith contextlib.suppress(ImportError):\n    from math import pi",
        "pi",
        "stays",
    ),
    "imported then wrapped": ("from math import floor\nfloor = (floor, 1)", "floor[1]", "stays"),
    "imported by a call": ("import importlib\nm = importlib.import_module('math')", "m.pi", "stays"),
    "relative by a call": ("import importlib\nm = importlib.import_module('.', __package__)", "m.__name__", "stays"),
    "star over a builtin": ("from math import *", "pow(2, 2)", "stays"),
    "definition over a star": ("from math import *\npi = 3", "pi, e", "stays"),
    "star from a compiled module": ("from _operator import *", "add(1, 2), abs(-1)", "stays"),
    "deleted after use": ("import math\nPI = math.pi\ndel math", "PI", "stays"),
    "own package": ("import mill", "mill.__name__", "stays"),
    "own module": ("import mill.big", "mill.big.stays()", "def stays"),
    "guard with an else": (
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from absent import T\nelse:\n    T = int",
        "T",
        "stays",
    ),
}


@pytest.mark.parametrize("case", SUPPLIES)
def test_a_needed_name_is_supplied(trial, case):
    above, value, unwanted = SUPPLIES[case]
    probe = "big.f(), sorted(name for name in dir(big) if name[0] != '_')"
    trial.given(f"{above}\n\n\ndef f():\n    return {value}\n{STAYS}", probe, sortable="wins" not in case)
    assert unwanted not in trial.move("f")


def test_imports_used_only_in_signatures_and_decorators(trial):
    trial.given(
        """
        import functools
        import math
        from decimal import Decimal
        from fractions import Fraction
        from typing import Literal, cast

        @functools.cache
        def f(x: Decimal = math.pi, mode: Literal["stays"] = "stays"):
            return cast("Fraction", x)

        def stays():
            return 0
        """,
        "big.f()",
    )
    assert "def stays" not in trial.move("f")


def test_a_local_import_hides_the_global_one(trial):
    trial.given(
        """
        import json
        import string

        def f(string="a"):
            import json
            return json.dumps(string)

        def stays():
            return json.dumps(string.digits)
        """,
        "big.f(), big.stays()",
    )
    assert trial.move("f").count("import") == 1


@pytest.mark.parametrize("to", ["mill/deep/er/new.py", "other/new.py", "top.py"])
def test_relative_imports_inside_functions_follow(trial, to):
    trial.given(
        """
        from .rates import LOW

        def f():
            from . import rates
            from .rates import HIGH
            return LOW, HIGH, rates.LOW
        --- mill/rates.py
        LOW, HIGH = 1, 2
        --- other/__init__.py
        """,
        "big.f()",
    )
    trial.move("f", to)


def test_a_path_change_comes_before_the_import_that_needs_it(trial):
    trial.given(
        """
        import sys

        sys.path.insert(0, "vendor")
        import gadget  # noqa: E402

        def f():
            return gadget.SIZE
        --- vendor/gadget.py
        SIZE = 3
        """,
        "big.f()",
    )
    trial.move_or_refuse("f")


def test_an_import_made_for_its_effect_still_comes_first(trial):
    trial.given(
        """
        import mill.plugins  # noqa: F401
        from mill.table import TABLE

        def f():
            return sorted(TABLE)
        --- mill/table.py
        TABLE = {}
        --- mill/plugins.py
        from mill.table import TABLE
        TABLE["csv"] = 1
        --- app.py
        from mill.big import f
        def main():
            return f()
        """,
        "app.main()",
    )
    trial.move("f")


def test_an_import_at_the_foot_breaks_a_cycle(trial):
    trial.given(
        """
        class Base:
            def child(self):
                return Child()

        def stays():
            return 0

        from mill.child import Child  # noqa: E402
        --- mill/__init__.py
        import mill.big  # noqa: F401
        --- mill/child.py
        from mill.big import Base
        class Child(Base):
            pass
        """,
        "type(big.Base().child()).__name__",
    )
    trial.move("Base")


def test_a_package_that_is_half_imported(trial):
    trial.given(
        """
        from mill import VERSION

        def f():
            return VERSION
        --- mill/__init__.py
        VERSION = 2
        from mill.big import f  # noqa: E402, F401
        """,
        "big.f()",
    )
    trial.move("f")


def test_pragmas_on_an_import_are_copied(trial):
    trial.given("import math  # type: ignore[import]\n\ndef f():\n    return math.pi\n", "big.f()")
    assert "import math  # type: ignore[import]\n" in trial.move("f")


def test_the_source_imports_back_in_its_own_style(trial):
    trial.given(
        """
        import math

        from .rates import LOW


        def f():
            return LOW


        def stays():
            return f() + math.pi + LOW
        --- mill/rates.py
        LOW = 1
        """,
        "big.stays()",
    )
    trial.move("f")
    assert "from .new import f" in trial.read(BIG).split("\n\n")[1]


def test_the_destination_imports_the_moved_name_already(trial):
    trial.given(
        """
        def f():
            return 1
        --- mill/new.py
        from mill.big import f

        VALUE = f() + 1
        """,
        "from mill import new\nbig.f(), new.VALUE",
    )
    assert "import" not in trial.move("f")


def test_the_destination_imports_it_under_an_alias(trial):
    trial.given(
        "def f():\n    return 1\n--- mill/new.py\nfrom .big import f as one\n\nVALUE = one()\n",
        "from mill import new\nbig.f(), new.VALUE, new.one()",
    )
    trial.move("f")


def test_the_destination_imports_something_else_from_the_source(trial):
    trial.given(
        """
        LIMIT = 3

        def f():
            return 1
        --- mill/new.py
        from mill.big import LIMIT

        def g():
            return LIMIT
        """,
        "from mill import new\nbig.f(), new.g()",
    )
    trial.fails(f"move {BIG} f --to mill/new.py", "cycle", "LIMIT", "--late-imports", exit_code=1)
    trial.move("f", flags="--late-imports")


def test_the_source_reaches_the_destination_as_a_module(trial):
    trial.given(
        "from mill import new\n\ndef f():\n    return new.SIZE\n--- mill/new.py\nSIZE = 2\n",
        "big.f(), big.new.SIZE",
    )
    assert "import" not in trial.move("f")


def test_the_destination_has_the_same_import(trial):
    trial.given(
        """
        import math
        from os.path import basename

        def f():
            return math.pi, basename("a/b")
        --- mill/new.py
        import math
        from os.path import dirname

        def g():
            return math.e, dirname("a/b")
        """,
        "from mill import new\nbig.f(), new.g()",
    )
    text = trial.move("f")
    assert text.count("import math") == text.count("from os.path import") == 1


@pytest.mark.parametrize("lazy", [BIG, "mill/new.py"])
def test_only_one_side_postpones_annotations(trial, lazy):
    files = {BIG: "def f(x: int):\n    return x\n", "mill/new.py": "def g(x: str):\n    return x\n"}
    files[lazy] = "from __future__ import annotations\n\n" + files[lazy]
    probe = "from mill import new\nbig.f.__annotations__, new.g.__annotations__"
    trial.given(f"{files[BIG]}--- mill/new.py\n{files['mill/new.py']}", probe)
    trial.move_or_refuse("f")


@pytest.mark.parametrize(
    ("source", "destination"),
    [
        ("def f():\n    return len('ab')\n", "def len(x):\n    return 9\ndef g():\n    return len(1)\n"),
        ("def f():\n    return max(1)\ndef max(x):\n    return 7\n", "def g():\n    return max(1, 2)\n"),
        ("def f():\n    return pow(2, 2)\n", "from math import *\ndef g():\n    return pow(2, 2)\n"),
        ("e = 1\ndef f():\n    return e\n", "from math import *\ndef g():\n    return e\n"),
        (
            "import logging\nlog = logging.getLogger(__name__)\ndef f():\n    return log.name\n",
            "import logging\nlog = logging.getLogger(__name__)\ndef g():\n    return log.name\n",
        ),
    ],
)
def test_names_mean_something_else_at_the_destination(trial, source, destination):
    trial.given(f"{source}--- mill/new.py\n{destination}", "from mill import new\nbig.f(), new.g()")
    trial.move_or_refuse("f", naming="(len|max|pow|e|log)")


def test_a_star_import_that_replaces_a_definition_is_bound_late(trial):
    trial.given("pi = 3\nfrom math import *\n\n\ndef f():\n    return pi\n", "big.f()")
    trial.fails("move mill/big.py f --to mill/new.py", "--late-imports", exit_code=1)
    trial.move("f", "mill/new.py", "--late-imports")


def test_a_copied_import_takes_the_comments_of_its_names_along(trial):
    rows = "    basename,\n    dirname,  # type: ignore[attr-defined]\n    join,  # noqa: F401\n"
    code = "def f():\n    return dirname(join('a', 'b'))\n\n\ndef g():\n    return basename('a')\n"
    trial.given(f"from os.path import (\n{rows})\n\n\n{code}", "big.f(), big.g()")
    assert "(\n    dirname,  # type: ignore[attr-defined]\n    join,\n)" in trial.move("f")
