"""A split leaves the project's ruff nothing new to report."""

import subprocess

import pytest

SHADOWING = '''
"""Items."""


def item(value):
    return [value]


def first(values):
    return item(values[0])


def total(values):
    found = 0
    for item in values:
        found += item
    return found
'''
MIXED_GUARD = """
from __future__ import annotations

import typing as t

if t.TYPE_CHECKING:
    import collections.abc as abc
    from decimal import Decimal

    class Sized(abc.Sized): ...


def size(value: Sized) -> int:
    return len(value)


def half(value: Decimal) -> Decimal:
    return value / 2
"""


def findings(scratch):
    command = ["ruff", "check", "--output-format=concise", "--quiet", "."]
    return subprocess.run(command, cwd=scratch.root, capture_output=True, text=True).stdout.splitlines()


def given(scratch, source, *rules):
    settings = f"[lint]\nselect = {list(rules)}\n"
    scratch.write({"splitter.toml": "", "ruff.toml": settings, "shop/__init__.py": '"""Shop."""\n'})
    scratch.write({"shop/big.py": source})


def test_a_rule_that_fires_on_moved_text_is_silenced_for_that_file_alone(scratch):
    given(scratch, SHADOWING, "F", "RUF100")
    scratch.splitter("move", "shop/big.py", "item", "--to", "shop/single.py")
    assert findings(scratch) == []
    assert "noqa" not in scratch.read("shop/single.py")
    assert scratch.read("shop/big.py").endswith(SHADOWING[SHADOWING.index("def first") :])
    assert scratch.python("from shop.big import *; print(first([1]), total([1, 2]))") == "[1] 3\n"


def test_a_finding_that_the_source_had_is_left_in_sight(scratch):
    given(scratch, "def shout(text):\n    print(text)\n\n\ndef stay():\n    return 1\n", "F", "T20")
    scratch.splitter("move", "shop/big.py", "shout", "--to", "shop/loud.py")
    assert [line.split(":")[0] for line in findings(scratch)] == ["shop/loud.py"]


@pytest.mark.parametrize("destination", ["shop/sums.py", "shop/long_sums/plain.py"])
def test_new_modules_get_a_docstring_where_the_linter_demands_one(scratch, destination):
    given(scratch, SHADOWING, "D100", "D104", "D400")
    scratch.splitter("move", "shop/big.py", "total", "--to", destination)
    assert findings(scratch) == []
    assert "noqa" not in scratch.read(destination)
    assert scratch.python("from shop.big import total; print(total([1, 2]))") == "3\n"


def test_a_copied_import_for_checkers_brings_nothing_that_its_neighbours_need(scratch):
    given(scratch, MIXED_GUARD, "F")
    scratch.splitter("move", "shop/big.py", "half", "--to", "shop/halves.py")
    assert findings(scratch) == []
    assert "abc" not in scratch.read("shop/halves.py")
    assert scratch.python("from shop.big import half; print(half(3))") == "1.5\n"


def test_a_moved_block_for_checkers_keeps_only_the_imports_that_its_module_uses(scratch):
    given(scratch, MIXED_GUARD, "F")
    scratch.splitter("move", "shop/big.py", "Sized", "size", "--to", "shop/inner/sizes.py")
    assert findings(scratch) == []
    assert "Decimal" not in scratch.read("shop/inner/sizes.py")
    assert "    from decimal import Decimal\n" in scratch.read("shop/big.py")
    assert scratch.python("from shop.big import half, size; print(half(3), size('ab'))") == "1.5 2\n"
