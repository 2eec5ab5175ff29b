import ast
import sys

import pytest

from tests.mixins.support import PATH, extract, filler, split


def lengths(scratch):
    return {node.name: node.end_lineno - node.lineno + 1 for node in ast.parse(scratch.read(PATH)).body}


def test_class_that_fits_is_left_alone(scratch):
    scratch.write({PATH: "class Store:" + filler()})
    assert split(scratch, 200) == ([], [])


def test_groups_follow_words_and_what_stays_has_a_reason(scratch):
    scratch.write({PATH: "class Store:" + filler(count=15) + "\n    table = [load_3]\n"})
    mixins, kept = split(scratch, 70)
    assert {mixin.name for mixin in mixins} <= {"_StoreLoadMixin", "_StoreSaveMixin", "_StoreAuditMixin"}
    assert all(len({name.partition("_")[0] for name in mixin.methods}) == 1 for mixin in mixins)
    assert max(lengths(scratch).values()) <= 60
    assert kept == [("Store", "load_3", 11, "the class body uses it on line 137")]


def test_section_comments_name_the_groups(scratch):
    sections = {"Disk access": ("load", "save"), "Reporting": ("show", "count"), "Locking": ("take", "give")}
    body = "".join(f"\n    # --- {title} ---\n{filler(verbs, 4)}" for title, verbs in sections.items())
    scratch.write({PATH: f"class Store:\n    size = 1\n{body}"})
    mixins, _ = split(scratch, 50)
    assert {mixin.name for mixin in mixins} >= {"_StoreDiskAccessMixin", "_StoreReportingMixin"}


def test_private_names_go_to_a_mixin_that_mangles_alike(scratch):
    body = filler(("load",), 24, body="return self.__rows + {number}")
    scratch.write({PATH: f"class Store:\n    __rows = 100\n{body}"})
    mixins, _ = split(scratch, 60)
    assert [mixin.name for mixin in mixins] == ["_Store"]
    assert (
        scratch.python("from store import *; print(sum(getattr(Store(), f'load_{n}')() for n in range(24)))")
        == "2676\n"
    )


def test_each_test_is_collected_once(scratch):
    text = "import unittest\nclass TestStore(unittest.TestCase):" + filler(("test_load", "test_save"), body="pass")
    scratch.write({PATH: text, "pytest.ini": "[pytest]\npython_classes = *Test*\n"})
    assert split(scratch, 60)[0]
    assert "24 passed" in scratch.run(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", PATH)
    count = "import store, unittest; print(unittest.defaultTestLoader.loadTestsFromModule(store).countTestCases())"
    assert scratch.python(count) == "24\n"


def test_text_keeps_its_bytes(scratch):
    method = b"\t# caf\xe9\r\n\tdef load(self):\r\n\t\treturn '''\r\n  x'''\r\n\t\t# done"
    head = b"# coding: latin-1\r\nimport os\r\n\r\n\r\n"
    scratch.write({PATH: head + b"# The store.\r\nclass Store:\r\n\tsize = 1\r\n\r\n" + method})
    extract(scratch, _Loading="load")
    owner = b"# The store.\r\nclass Store(_Loading):\r\n\tsize = 1\r\n"
    assert scratch.snapshot()[PATH] == head + b"class _Loading:\r\n" + method + b"\r\n\r\n\r\n" + owner


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("class Store():", "class Store(_A):"),
        ("class Store (object):  # note", "class Store (_A, object):  # note"),
        ("class Store(metaclass=type):", "class Store(_A, metaclass=type):"),
        ("class Store(  # note\n    dict,\n):", "class Store(  # note\n    _A,\n    dict,\n):"),
    ],
)
def test_headings(scratch, heading, expected):
    scratch.write({PATH: f"{heading}\n    def load(self): pass\n\n    def save(self): pass\n"})
    extract(scratch, _A="load")
    assert scratch.read(PATH) == f"class _A:\n    def load(self): pass\n\n\n{expected}\n    def save(self): pass\n"
