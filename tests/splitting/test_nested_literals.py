"""Literals inside literals, sums of lists and `dict(key=value)` are split by their entries too."""

import pytest


def rows(shape, count=60, indent=8):
    return "".join(f"{' ' * indent}{shape.format(number)},\n" for number in range(count))


WORDS, PAIRS, KEYWORDS = rows("'word{}'"), rows("'key{0}': LIMIT + {0}"), rows("key{0}=LIMIT * {0}")
TABLES = {
    "tuples in a dict": f"{{\n    'Plain words': (\n{WORDS}    ),\n    'other': (\n{WORDS}    )\n}}",
    "short entries around a long one": f"{{\n{rows('{}: 1')}    'long': {{\n{PAIRS}    }},\n{rows('9{}0: 2')}}}",
    "three levels": f"[\n    1,\n    {{\n      'a': frozenset([\n{WORDS}      ]),\n      'b': 2,\n    }},\n]",
    "sum of lists": f"[\n{WORDS}] + FIRST + [\n{rows('LIMIT - {}')}]",
    "union of dicts": f"{{\n{PAIRS}}} | {{\n{rows('{0!r}: 0')}    'key3': None,\n}}",
    "keywords": f"dict(\n{KEYWORDS})",
    "lists in keywords": f"dict(\n    first=[\n{WORDS}    ],\n    second=dict(\n{KEYWORDS}    ),\n)",
}


@pytest.mark.parametrize("value", TABLES.values(), ids=TABLES)
def test_the_value_is_the_same_and_the_files_are_short(scratch, value):
    scratch.write({"big.py": f"LIMIT = 3\nFIRST = [0]\n\nTABLE = {value}\n".encode()})
    probe = "from big import *; print(TABLE)"
    before = scratch.python(probe)
    scratch.splitter("plan", "big.py", "--max-lines", "45")
    scratch.splitter("apply")
    assert scratch.python(probe) == before
    assert max(text.count(b"\n") for path, text in scratch.snapshot().items() if path.endswith(".py")) <= 45


def test_a_plan_may_name_a_long_entry_as_a_whole(scratch):
    scratch.write({"big.py": f"TABLE = {TABLES['tuples in a dict']}\n".encode()})
    plan = 'version = 1\n[[split]]\nsource = "big.py"\nmax-lines = 45\n'
    for name, key in (("plain", "Plain words"), ("other", "other")):
        plan += f'[[split.module]]\npath = "big/{name}.py"\nentries.TABLE = ["{key}"]\n'
    scratch.write({"splitter-plan.toml": plan})
    before = scratch.python("import big; print(big.TABLE)")
    scratch.splitter("apply")
    assert scratch.python("import big; print(big.TABLE)") == before
    assert all("word59" in scratch.read(f"big/{name}.py") for name in ("plain", "other"))


@pytest.mark.parametrize(("old", "new"), [("key7=", "key77="), ("LIMIT * 7,", "LIMIT * 8,"), ("= dict(", "= list(")])
def test_verify_sees_an_edit_among_moved_keywords(scratch, old, new):
    scratch.write({"big.py": f"LIMIT = 3\nTABLE = {TABLES['keywords']}\n".encode()})
    scratch.commit()
    scratch.splitter("plan", "big.py", "--max-lines", "45")
    scratch.splitter("apply")
    scratch.splitter("verify")
    path = next(path for path, text in scratch.snapshot().items() if b"key7=" in text)
    scratch.write({path: scratch.read(path).replace(old, new)})
    scratch.splitter("verify", exit_code=1)
