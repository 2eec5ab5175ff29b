"""Assignments from outside, and names in strings, still reach the code."""

import pytest

from tests.splitting.trial import BIG, functions

SOURCE = """\
import os
from math import floor

LIMIT = 1


def helper():
    return 1


class Store:
    def get(self):
        return 1


def f():
    return LIMIT, helper(), floor(1.5), os.getpid() == 7, Store().get(), len("a")


def stays():
    return LIMIT, helper()
"""
BOTH = "big.f(), big.stays()"

PATCHES = {
    "helper of both sides": "patch('mill.big.helper', lambda: 7)",
    "imported name": "patch('mill.big.floor', lambda x: 7)",
    "whole imported module": "patch('mill.big.os', **{'getpid.return_value': 7})",
    "through an imported module": "patch('mill.big.os.getpid', lambda: 7)",
    "method": "patch('mill.big.Store.get', lambda self: 7)",
    "builtin": "patch('mill.big.len', lambda x: 7)",
    "the moved function": "patch('mill.big.f', lambda: 7)",
    "keywords": "patch.object(target=big, attribute='LIMIT', new=7)",
    "several": "patch.multiple('mill.big', LIMIT=7, floor=str)",
    "namespace": "patch.dict(big.__dict__, LIMIT=7)",
    "target in a constant": "patch(TARGET + '.floor', str)",
    "target in an f-string": "patch(f'{big.__name__}.floor', str)",
    "target in two strings": "patch('mill.big.' 'floor', str)",
    "target formatted": "patch('%s.floor' % TARGET, str)",
    "patch under another name": "swap('mill.big.floor', str)",
    "target through a helper": "fake('floor')",
}


@pytest.mark.parametrize("case", PATCHES)
def test_a_patch_still_reaches_its_readers(trial, case):
    test = f"""\
from unittest.mock import patch, patch as swap
from mill import big
TARGET = 'mill.big'
{"def fake(name): return patch(f'mill.big.{name}', str)" if "fake" in PATCHES[case] else ""}
with {PATCHES[case]}:
    R = {BOTH}
R += {BOTH}
"""
    trial.given(f"{SOURCE}--- app.py\n{test}", "app.R", sortable=False)
    trial.move_or_refuse("f", naming="(f|LIMIT)") if case == "namespace" else trial.move("f")


WRITES = {
    "assignment": "from mill import big\nbig.LIMIT = 7",
    "augmented": "import mill.big\nmill.big.LIMIT += 7",
    "unpacked": "from mill import big\nbig.LIMIT, other = 7, 8",
    "setattr in a loop": "from mill import big\nfor k, v in {'LIMIT': 7}.items():\n    setattr(big, k, v)",
    "setattr from keywords": (
        "from mill import big\ndef use(**kw):\n    for k in kw:\n        setattr(big, k, kw[k])\nuse(LIMIT=7)"
    ),
    "sys.modules": "import sys, mill.big\nsys.modules['mill.big'].LIMIT = 7",
    "module as an argument": "from mill import big\ndef tune(module):\n    module.LIMIT = 7\ntune(big)",
    "module in an attribute": "from mill import big\nclass T:\n    module = big\nT.module.LIMIT = 7",
    "module in a loop": "from mill import big\nfor module in [big]:\n    module.LIMIT = 7",
    "module under the package's alias": (
        "from mill import engine\nengine.LIMIT = 7\n--- mill/__init__.py\nfrom . import big as engine"
    ),
    "module passed on": "from hub import big\nbig.LIMIT = 7\n--- hub.py\nfrom mill import big",
    "function's globals": "from mill.big import stays\nstays.__globals__['LIMIT'] = 7",
}


@pytest.mark.parametrize("case", WRITES)
def test_an_assignment_from_outside_still_reaches_its_readers(trial, case):
    trial.given(f"{SOURCE}--- app.py\n{WRITES[case]}\n", f"import app\n{BOTH}, big.LIMIT")
    trial.move_or_refuse("f", naming="(f|LIMIT)")


def test_a_patch_of_a_name_that_another_importer_looks_up(trial):
    trial.given(
        """
        def f():
            return 1
        --- user.py
        from mill import big
        def early():
            return big.f()
        def late():
            from mill.big import f
            return f()
        --- app.py
        from unittest.mock import patch
        import user
        with patch("mill.big.f", lambda: 7):
            R = user.early(), user.late()
        """,
        "app.R",
    )
    trial.move("f")


@pytest.mark.parametrize("patch", ["patch('user.big')", "patch.object(user.big, 'f')", "patch('user.big.f')"])
def test_a_patch_through_an_importer(trial, patch):
    trial.given(
        f"""
        def f():
            return 1
        --- user.py
        from mill import big
        def run():
            return big.f()
        --- app.py
        from unittest.mock import patch
        import user
        with {patch}:
            R = user.run() == 1
        """,
        "app.R",
    )
    trial.move("f")


def test_a_patch_in_force_while_the_source_is_reloaded(trial):
    trial.given(
        """
        import os

        MODE = os.environ.get("MILL", "slow")

        def f():
            return MODE
        --- app.py
        import importlib, os
        from mill import big
        os.environ["MILL"] = "fast"
        importlib.reload(big)
        R = big.f()
        """,
        "app.R",
    )
    trial.move_or_refuse("f")


def test_a_patched_constant_is_seen_in_every_piece(trial):
    trial.given(
        "SCALE = 1\n\n\n$code\n--- app.py\nfrom mill import big\nbig.SCALE = 5\n",
        "import app\nbig.read_1(), big.write_1(), big.audit_1(), big.SCALE",
        code=functions("read", "write", "audit", count=12, body="return SCALE"),
    )
    trial.split(70)


def test_dotted_names_in_settings_still_resolve(trial):
    trial.given(
        "def f():\n    return 1\n"
        "--- app.py\nimport pkgutil\nR = [pkgutil.resolve_name(n)() for n in ('mill.big.f', 'mill.big:f')]\n",
        "app.R",
    )
    trial.move("f")


def test_keep_module_names(trial):
    trial.given(
        """
        import collections
        import dataclasses
        import enum
        import typing
        from .rates import LOW

        Pair = collections.namedtuple("Pair", "a")

        class Kind(enum.Enum):
            A = LOW

        @dataclasses.dataclass
        class Row:
            kind: "Kind"
            unit: "typing.ClassVar[int]" = 1

            class Inner: ...

            def method(self): ...
        --- mill/rates.py
        LOW = 1
        """,
        """
        import dataclasses, pickle, typing
        things = big.Pair, big.Kind, big.Row, big.Row.Inner, big.Row.method
        print([each.__module__ for each in things], typing.get_type_hints(big.Row), len(dataclasses.fields(big.Row)))
        pickle.dumps(big.Row(big.Kind.A))
        """,
    )
    trial.move("Pair Row", "mill/deep/new.py", "--keep-module-names")


def test_keep_module_names_at_an_existing_destination(trial):
    trial.given(
        "class K: ...\n--- mill/new.py\nclass Own: ...\n", "from mill import new\nbig.K.__module__, new.Own.__module__"
    )
    trial.move("K", flags="--keep-module-names")


def test_a_kept_module_name_pickles_from_the_new_home(trial):
    trial.given("class K: ...\n--- app.py\nimport pickle\nfrom mill.big import K\nR = pickle.dumps(K())\n", "app.R")
    trial.move("K", flags="--keep-module-names")


@pytest.mark.parametrize("runner", ["doctest.DocTestSuite(big).countTestCases()", "doctest.testmod(big).attempted"])
def test_doctests_are_still_found(trial, runner):
    trial.given(
        f'''
        def stays():
            return 2

        def f():
            """
            >>> f() + stays()
            3
            """
            return 1
        --- app.py
        import doctest
        from mill import big
        R = {runner}
        ''',
        "app.R",
    )
    trial.move("f")


@pytest.mark.parametrize(
    "user",
    [
        "import inspect\nR = [n for n, c in inspect.getmembers(big, inspect.isclass) if inspect.getmodule(c) is big]",
        "R = repr(big.K) == \"<class 'mill.big.K'>\"",
        "R = {'mill.big.K': 1}.get(f'{big.K.__module__}.{big.K.__name__}')",
    ],
)
def test_the_repository_visibly_depends_on_a_module_name(trial, user):
    trial.given(f"class K: ...\n--- app.py\nfrom mill import big\n{user}\n", "app.R")
    trial.move_or_refuse("K")


def test_the_plan_says_that_module_names_change(trial):
    trial.given(functions("read", "write"), "big.read_1()")
    assert "__module__" in trial.plan().output
    assert BIG not in trial.changed()


def test_a_stand_in_for_the_whole_module(trial):
    trial.given(
        """
        def f():
            return 1
        --- user.py
        def run():
            from mill.big import f
            return f()
        --- app.py
        import sys, types, user
        sys.modules["mill.big"] = types.SimpleNamespace(f=lambda: 7)
        R = user.run()
        """,
        "app.R",
    )
    trial.move("f")


def test_a_patch_in_force_while_an_importer_loads(trial):
    trial.given(
        "def f():\n    return 1\n--- user.py\nfrom mill.big import f\nR = f()\n"
        "--- app.py\nfrom mill import big\nbig.f = lambda: 7\nfrom user import R\n",
        "app.R",
        sortable=False,
    )
    trial.move("f")


def test_a_value_saved_patched_and_put_back(trial):
    trial.given(
        "N = 1\ndef f():\n    return N\n--- app.py\nfrom mill import big\nold = big.N\nbig.N = 7\nA = big.f()\n"
        "del big.N\nB = hasattr(big, 'N')\nbig.N = old\nR = A, B, big.f()\n",
        "app.R",
    )
    trial.move("f")


def test_a_patch_of_a_name_that_moved_code_imports_late(trial):
    trial.given(
        "def helper():\n    return 1\ndef f():\n    return helper()\n"
        "--- app.py\nfrom mill import big\nbig.helper = int\n",
        "import app\nbig.f()",
    )
    trial.move("f", flags="--late-imports")


def test_a_patch_survives_two_moves(trial):
    trial.given(
        "N = 1\ndef f():\n    return N\ndef g():\n    return N\n--- app.py\nfrom mill import big\nbig.N = 7\n",
        "import app\nbig.f(), big.g(), big.N",
    )
    trial.move("f")
    trial.move("g", "mill/other.py")
    trial.move("f", "mill/third.py", source="mill/new.py")


@pytest.mark.parametrize("lookup", ["sys.modules[__name__].RATE", "globals()['RA' + 'TE']"])
def test_a_patch_still_reaches_code_that_stays_and_looks_the_name_up_indirectly(scratch, lookup):
    source = f"import sys\n\nRATE = 1\n\n\ndef price():\n    return RATE\n\n\ndef rate():\n    return {lookup}\n"
    client = """
        from unittest import mock

        import big

        def both():
            with mock.patch("big.RATE", 5):
                return big.price(), big.rate()
    """
    scratch.write({"big.py": source, "client.py": client})
    scratch.splitter("move", "big.py", "price", "RATE", "--to", "prices.py")
    assert scratch.python("import client; print(client.both())") == "(5, 5)\n"


PATCHED_LATER = "--- app.py\nfrom mill import big\nlater = big.f()\nbig.g = lambda: 2\n"


@pytest.mark.parametrize("closure", ["lambda: g()", "(g() for _ in 'a').__next__"])
def test_an_expression_that_runs_later_sees_a_patch_that_comes_after_it_was_made(trial, closure):
    trial.given(f"def f():\n    return {closure}\n\ndef g():\n    return 1\n" + PATCHED_LATER, "app.later()")
    trial.move_or_refuse("f", flags="--late-imports")


def test_an_inner_function_imports_a_patched_name_itself(trial):
    inner = "    def inner(first=g()):\n        return first, g()\n"
    trial.given(f"def f():\n{inner}    return inner\n\ndef g():\n    return 1\n" + PATCHED_LATER, "app.later()")
    trial.move("f", flags="--late-imports")
