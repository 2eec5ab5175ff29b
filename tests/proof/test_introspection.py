"""Annotations that no longer resolve, and module names that something goes by, in splits made by hand."""

import pytest

from splitter.project.risks import Allowances
from tests.proof.versions import comparison

HEAD = "import celery, dataclasses, pydantic, web\nfrom typing import TYPE_CHECKING, get_type_hints\n"


def moved(definition, imports="", staying="", base="", **settings):
    head = f"{HEAD}from .base import *\n"
    before = {"shop/base.py": base, "shop/big.py": f"{head}class Item: pass\n{definition}\n{staying}"}
    after = {
        "shop/big.py": f"{head}from .a import *\nclass Item: pass\n{staying}",
        "shop/a.py": f"{head}{imports}\n{definition}\n",
    }
    return comparison(before, after, **settings)


FOR_CHECKERS = "if TYPE_CHECKING:\n    from .big import Item"


@pytest.mark.parametrize(
    ("definition", "staying"),
    [
        ("class Cart(pydantic.BaseModel):\n    items: list['Item']", ""),
        ("@dataclasses.dataclass\nclass Cart:\n    first: 'Item | None'", ""),
        ("@web.get('/')\ndef Cart(item: 'Item'): pass", ""),
        ("def Cart(item: 'Item'): pass", "def hints(): return get_type_hints(Cart)\n"),
    ],
)
def test_an_annotation_that_may_be_evaluated_keeps_its_names(definition, staying):
    assert [finding.waiver for finding in moved(definition, FOR_CHECKERS, staying).findings] == ["annotations:Cart"]
    assert moved(definition, FOR_CHECKERS, staying, allow=Allowances(("annotations:Cart",))).pure


def test_plain_functions_and_methods_may_use_type_checking():
    assert moved("def f(item: 'Item'): pass", FOR_CHECKERS).pure
    assert moved("class Cart(pydantic.BaseModel):\n    def f(self, item: 'Item'): pass", FOR_CHECKERS).pure


@pytest.mark.parametrize(
    ("definition", "base"),
    [
        ("@celery.shared_task\ndef job(): pass", ""),
        ("@app.task(bind=True)\ndef job(): pass", "import celery\napp = celery.Celery()"),
        ("@keyed\ndef job(): pass", "def keyed(f):\n    f.key = f.__module__\n    return f"),
        ("class job(Base): pass", "class Base:\n    def __init_subclass__(cls): cls.key = cls.__module__"),
    ],
)
def test_a_module_name_that_something_goes_by_is_kept(definition, base):
    assert [finding.waiver for finding in moved(definition, base=base).findings] == ["module-name:job"]
    assert moved(definition, "__name__ = 'shop.big'", base=base).pure


def test_other_module_names_may_change():
    assert moved("@celery.shared_task(name='job')\ndef job(): pass").pure
    result = moved("def job(): pass", staying="def key(): return job.__module__")
    assert result.pure
    assert result.notes[0].startswith("Code reads `job.__module__`")
    copier = "def wrap(f):\n    def g(): pass\n    g.__module__ = f.__module__\n    return g"
    assert moved("@wrap\ndef job(): pass", base=copier).pure
