"""Programs whose order of loading only one particular layout, or a split in steps, puts at stake."""

import pytest

from tests.fuzz.program import Program, Step
from tests.fuzz.trial import judge

SET_UP = "class helper:\n    ready = vendor.configure(1)"
READING = 'MODE = int("FUZZ_MODE" in os.environ)'
ROWS = "".join(f"    dict(name='row.{n}', value={'BASE' if n % 9 == 0 else n}),\n" for n in range(30))


def move(name, to, **options):
    return Step("move", (name,), {"to": to, **options})


CASES = {
    "a set-up after a reading that left first": (
        (
            "import os",
            "import vendor",
            "class First: ...",
            "from shop.mode import MODE",
            SET_UP,
            "def f(n=1): return MODE",
        ),
        {"shop/mode.py": ("import os", READING)},
        (move("helper", "shop/helper.py"),),
    ),
    "a reading after a set-up that another piece loads": (
        ("import os", "from shop.big_level import LEVEL", READING, "def f(n=1): return LEVEL"),
        {
            "shop/big_level.py": ("from shop import big_helper", "LEVEL = 1"),
            "shop/big_helper.py": ("import vendor", SET_UP),
        },
        (move("MODE", "shop/mode.py"),),
    ),
    "a deferred literal that only a function imports": (
        (
            "def other(n=1):\n    return total(0)",
            "BASE = 1",
            f"_rows = [\n    dict(name='late.0', value=lambda n=1: other()),\n{ROWS}]",
            "def change(n=1):\n    global BASE\n    BASE = 5",
            "def total(n=1):\n    return sum(row['value'] for row in _rows[1:])",
        ),
        {},
        (Step("plan", (), {"max_lines": 15, "tidy": True, "into": "shop/pieces"}),),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_change_is_refused_or_behaves_the_same(case):
    source, others, steps = CASES[case]
    verdict = judge(Program({"shop/__init__.py": (), "shop/big.py": source, **others}, "shop/big.py", "", steps))
    assert verdict.outcome in ("done", "refused"), verdict.detail
