"""An annotation's name is there at run time wherever something may evaluate it, and costs nothing elsewhere."""

import re

import pytest

SPLIT = "--pin First=first --pin Second=second"
LIBRARY = """
import typing
SEEN = []
def register(thing):
    SEEN.append(thing)
    return thing
class Model:
    def __init_subclass__(cls):
        SEEN.append(cls)
def hints():
    things = [vars(each).get("__init__", each) if isinstance(each, type) else each for each in SEEN]
    return [sorted(typing.get_type_hints(each)) for each in things]
"""
SECOND = "class Second(First if isinstance(First, type) else object):\n    made_by = First\n"
FUNCTION = "def First(other: Second): ...\n"
SERVICE = "class First{}:\n    def __init__(self, other: Second): ...\n"


def given(trial, first, files="", probe="import vendor\nbig.First and vendor.hints()"):
    """`Second` needs `First` at import time, so the annotation goes against the load order."""
    outside = trial.root.parent / "site"
    outside.mkdir()
    (outside / "vendor.py").write_text(LIBRARY)
    text = f"from __future__ import annotations\n\n{first}\n\n{SECOND}{files}"
    trial.given(text, probe, roots=[".", str(outside)], sortable=False)


HANDED_OVER = {
    "a stranger's decorator": (f"import vendor\n\n@vendor.register\n{FUNCTION}", ""),
    "the decorator under the project's name": (
        f"from mill.base import route\n\n@route\n{FUNCTION}",
        "--- mill/base.py\nimport vendor\nroute = vendor.register\n",
    ),
    "a stranger's base, two modules away": (
        "from mill.base import Base\n\n" + SERVICE.format("(Base)"),
        "--- mill/base.py\nfrom vendor import Model\nclass Base(Model): ...\n",
    ),
    "passed to a stranger": (f"import vendor\n\n{FUNCTION}\nvendor.register(First)\n", ""),
    "passed to a stranger by an importer": (
        SERVICE.format(""),
        "--- mill/__init__.py\nimport vendor\nfrom mill.big import First\nvendor.register(First)\n",
    ),
    "passed on from a table": (
        f"{FUNCTION}\nTABLE = {{'first': First}}\n",
        "--- mill/__init__.py\nimport vendor\nfrom mill.big import TABLE\nvendor.register(*TABLE.values())\n",
    ),
    "kept by the project's decorator, and passed on later": (
        f"from mill.base import keep\n\n@keep\n{FUNCTION}",
        "--- mill/base.py\nimport vendor\nKEPT = vendor.SEEN\ndef keep(f):\n    KEPT[:] = [f]\n    return f\n",
    ),
    "a method in a table of its class": (
        "import vendor\n\nclass First:\n    def handle(self, other: Second): ...\n\n    TABLE = [handle]\n",
        "--- mill/__init__.py\nimport vendor\nfrom mill.big import First\nvendor.register(*First.TABLE)\n",
    ),
    "a method that is passed on": (
        "class First:\n    def handle(self, other: Second): ...\n",
        "--- mill/__init__.py\nimport vendor\nfrom mill.big import First\nit = First()\nvendor.register(it.handle)\n",
    ),
}


@pytest.mark.parametrize("case", HANDED_OVER)
def test_what_a_third_party_is_given_still_resolves(trial, case):
    given(trial, *HANDED_OVER[case])
    trial.split(40, SPLIT)


@pytest.mark.parametrize("header", ["class First:", "import dataclasses\n\n@dataclasses.dataclass\nclass First:"])
def test_fields_still_resolve(trial, header):
    given(trial, f"{header}\n    other: Second = None\n", probe="import typing\nlist(typing.get_type_hints(big.First))")
    trial.split(40, SPLIT)
    assert "--allow annotations:First" in trial.said


@pytest.mark.parametrize(
    "resolver",
    [
        "import typing\ndef needs(f):\n    return list(typing.get_type_hints(f))",
        "def needs(f):\n    return list(hints(f))\nfrom typing import get_type_hints as hints",
        "def needs(f):\n    names = f.__annotations__.values()\n    return [f.__globals__[n].__name__ for n in names]",
    ],
)
def test_a_resolver_elsewhere_in_the_project_may_be_given_anything(trial, resolver):
    given(trial, FUNCTION, f"--- mill/inject.py\n{resolver}\n", "from mill.inject import needs\nneeds(big.First)")
    trial.split(40, SPLIT)
    assert "mill/inject.py:3" in trial.said


PLAIN = {
    "a function": (FUNCTION, ""),
    "a method of a class with fields": ("class First:\n    size: int = 0\n\n    def f(self) -> Second: ...\n", ""),
    "an abstract class with its own `__init__`": (
        "import abc\n\nclass First(abc.ABC):\n    other: Second\n\n    def __init__(self): ...\n",
        "",
    ),
    "a method whose name is a variable's too": (
        "import vendor\n\nclass First:\n    def mode(self) -> Second: ...\n\n    def f(self, mode): return [mode]\n",
        "",
    ),
    "a method that is passed on, and whose annotations never resolved": (
        "import typing\nimport vendor\n\nif typing.TYPE_CHECKING:\n    from decimal import Decimal\n\n"
        "class First:\n    def add(self, n: Decimal) -> Second: ...\n\n    def f(self): return [self.add]\n",
        "",
    ),
    "a field, when allowed": ("class First:\n    other: Second\n", "--allow annotations"),
}


@pytest.mark.parametrize("case", PLAIN)
def test_other_annotations_are_imported_for_checkers_only(trial, case):
    first, flags = PLAIN[case]
    given(trial, first, probe="big.First.__name__")
    trial.split(40, f"{SPLIT} {flags}")
    assert re.search(r"TYPE_CHECKING:\n(\n|    .*\n)*    from \S+ import Second", trial.read(trial.home_of("First")))


def test_a_function_that_is_only_called_needs_no_annotation_at_run_time(trial):
    given(trial, "import vendor\n\ndef only_called(other: Second): ...\n\nFirst = only_called(vendor)\n", probe="1")
    assert "if TYPE_CHECKING:" in trial.move("only_called", flags="--late-imports")


def test_a_file_that_only_names_the_module_hands_nothing_to_its_libraries(trial):
    first = "class First:\n    def __init__(self, other: Second): ...\n\nKINDS = [First]\n"
    conf = "--- docs/conf.py\nimport vendor\nimport mill\nIGNORED = ['mill.big.First']\n"
    given(trial, first, conf, probe="big.KINDS[0].__name__")
    trial.split(40, SPLIT)
    assert "--allow annotations" not in trial.said
