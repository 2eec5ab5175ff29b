"""Faults seeded into a correct split. Each one really changes behaviour, and `verify` and the proof both catch it."""

import json
import subprocess
import sys

import pytest

from splitter.errors import ProofFailure, Refusal
from splitter.project import Project
from splitter.proof import prove
from tests.proof.versions import change_set, edited

BEFORE = {
    "shop/__init__.py": "",
    "shop/old_rates.py": "RATE = 5\n",
    "shop/big.py": """
        STEPS = []
        RATE = 20


        def step(function):
            STEPS.append(function.__name__)
            return function


        class Price:
            amount = 100


        Price.currency = "EUR"


        @step
        def gross():
            return Price.amount + RATE


        @step
        def rounded():
            return round(gross(), -2)


        @step
        def shown():
            return f"{rounded()} {Price.currency}"
    """,
}
SPLIT = {
    "shop/big.py": """
        from shop.core import RATE, STEPS, Price, step
        from shop.sums import gross, rounded


        @step
        def shown():
            return f"{rounded()} {Price.currency}"
    """,
    "shop/core.py": """
        STEPS = []
        RATE = 20


        def step(function):
            STEPS.append(function.__name__)
            return function


        class Price:
            amount = 100


        Price.currency = "EUR"
    """,
    "shop/sums.py": """
        from shop.core import RATE, Price, step


        @step
        def gross():
            return Price.amount + RATE


        @step
        def rounded():
            return round(gross(), -2)
    """,
}
GROSS = "@step\ndef gross():\n    return Price.amount + RATE\n"
ROUNDED = "@step\ndef rounded():\n    return round(gross(), -2)\n"
FAULTS = {
    "dropped statement": ("shop/core.py", 'Price.currency = "EUR"\n', "", "vanished", "Price.currency"),
    "changed constant": ("shop/core.py", "RATE = 20", "RATE = 21", "edited", "RATE"),
    "another definition": (
        *("shop/sums.py", "from shop.core import RATE, ", "from shop.old_rates import RATE\nfrom shop.core import "),
        *("resolves", "RATE"),
    ),
    "swapped registrations": ("shop/sums.py", f"{GROSS}\n\n{ROUNDED}", f"{ROUNDED}\n\n{GROSS}", "order", "rounded"),
    "cycle": ("shop/sums.py", "from shop.core import", "from shop.big import", "cycle", "gross"),
    "lost re-export": ("shop/big.py", "import gross, rounded", "import rounded", "lost", "gross"),
}
PROBE = "from shop import big; print(big.STEPS, big.gross(), big.shown())"


def behaviour(first="shop"):
    command = [sys.executable, "-B", "-S", "-c", f"import {first}; {PROBE}"]
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.fixture
def committed(scratch):
    scratch.write(BEFORE)
    scratch.commit()
    return scratch


def test_the_correct_split_passes_both(committed):
    expected = behaviour()
    prove(Project.open(), change_set(BEFORE, SPLIT))
    committed.write(SPLIT)
    assert "A pure move" in committed.splitter("verify").stdout
    assert behaviour("shop.sums") == expected != ""


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_both(committed, fault):
    path, old, new, kind, symbol = FAULTS[fault]
    faulty = edited(SPLIT, path, old, new)
    expected = behaviour()

    with pytest.raises(Refusal if kind in ("cycle", "order") else ProofFailure) as raised:
        prove(Project.open(), change_set(BEFORE, faulty))
    assert symbol in raised.value.message
    assert raised.value.path and raised.value.line

    committed.write(faulty)
    findings = json.loads(committed.splitter("verify", "--format", "json", exit_code=1).stdout)["findings"]
    assert {finding["kind"] for finding in findings} == {kind}
    assert symbol in findings[0]["symbol"]
    assert behaviour("shop.sums") != expected


def test_a_failed_proof_owns_up(committed):
    with pytest.raises(ProofFailure, match="bug in splitter, and nothing was written"):
        prove(Project.open(), change_set(BEFORE, edited(SPLIT, "shop/core.py", "20", "21")))


def test_a_refusal_names_the_cycle_and_a_way_out(committed):
    change = change_set(BEFORE, edited(SPLIT, *FAULTS["cycle"][:3]))
    with pytest.raises(Refusal, match=r"shop/sums.py -> shop/big.py -> shop/sums.py.*--late-imports"):
        prove(Project.open(), change, "move")
    with pytest.raises(Refusal, match="In the plan, give `gross` another module") as raised:
        prove(Project.open(), change, "apply")
    assert "--" not in raised.value.message
