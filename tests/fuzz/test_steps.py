"""Programs whose order of loading a split in steps puts at stake."""

import pytest

from tests.fuzz.program import Program, Step
from tests.fuzz.trial import judge

SET_UP = "class helper:\n    ready = vendor.configure(1)"
READING = 'MODE = int("FUZZ_MODE" in os.environ)'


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
    "a reading above an import that is repeated for its effect": (
        ("from shop.sizes import SIZE", "import shop.plugin", "def f(n=1): return SIZE", "def g(n=1): return 1"),
        {
            "shop/state.py": ("SEEN = []",),
            "shop/sizes.py": ("from shop.state import SEEN", "SIZE = len(SEEN)"),
            "shop/plugin.py": ("from shop.state import SEEN", "SEEN.append(1)"),
        },
        (move("g", "shop/other.py"),),
    ),
    "a reading after a set-up that another piece loads": (
        ("import os", "from shop.big_level import LEVEL", READING, "def f(n=1): return LEVEL"),
        {
            "shop/big_level.py": ("from shop import big_helper", "LEVEL = 1"),
            "shop/big_helper.py": ("import vendor", SET_UP),
        },
        (move("MODE", "shop/mode.py"),),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_change_is_refused_or_behaves_the_same(case):
    source, others, steps = CASES[case]
    verdict = judge(Program({"shop/__init__.py": (), "shop/big.py": source, **others}, "shop/big.py", "", steps))
    assert verdict.outcome in ("done", "refused"), verdict.detail
