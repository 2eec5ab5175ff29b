"""Mistakes seeded into the mover's analysis. The proof shares none of it, so each is stopped before it is written."""

import sys

import pytest

from splitter import libraries
from splitter.facts import effects, state
from tests.fuzz.program import Program, Step
from tests.fuzz.trial import judge


def takes_every_call_for_pure(monkeypatch):
    sound = libraries.behaviour_of
    for name, module in list(sys.modules.items()):
        if name.startswith("splitter.") and vars(module).get("behaviour_of") is sound:
            monkeypatch.setattr(module, "behaviour_of", lambda name: libraries.Behaviour.PURE)


def sees_no_effects(monkeypatch):
    monkeypatch.setattr(effects.EffectReader, "of_unit", lambda *arguments: state.Effects())


def program(statements, name, client=()):
    files = {"big.py": ("import os", "import vendor", *statements), "client.py": client}
    return Program(files, "big.py", "", (Step("move", (name,), {"to": "part.py"}),))


SETTING = ("READY = vendor.configure(3)", "MODE = os.getenv('FUZZ_MODE')")
REGISTRY = ("SEEN = []", "def enrol(f):\n    SEEN.append(f.__name__)\n    return f")
REGISTRY += ("@enrol\ndef first(n): pass", "@enrol\ndef second(n): pass")


@pytest.mark.parametrize(
    ("mistake", "statements", "name"),
    [
        (takes_every_call_for_pure, SETTING, "MODE"),
        (
            takes_every_call_for_pure,
            ("@vendor.plugin\ndef first(n): pass", "@vendor.plugin\ndef second(n): pass"),
            "second",
        ),
        (sees_no_effects, SETTING, "MODE"),
        (sees_no_effects, REGISTRY, "second"),
        (sees_no_effects, ("ROWS = iter([1])", "A = list(ROWS)", "B = list(ROWS)"), "B"),
    ],
)
def test_a_new_order_is_refused(monkeypatch, mistake, statements, name):
    assert judge(program(statements, name)).outcome == "done"
    mistake(monkeypatch)
    verdict = judge(program(statements, name))
    assert verdict.outcome == "refused"
    assert f"after this change, `{name}` runs before" in verdict.detail


@pytest.mark.parametrize("mistake", [takes_every_call_for_pure, sees_no_effects])
def test_an_importer_that_would_miss_a_registration_is_left_alone(monkeypatch, mistake):
    client = ("from big import Base", "def tables(n): return len(Base.tables)")
    models = program(("Base = vendor.declarative_base()", "class User(Base): pass"), "Base", client)
    assert judge(models).outcome == "done"
    mistake(monkeypatch)
    # The user gets a sound change and a note. For the harness, needing that fallback is a fault.
    assert judge(models).kind == "an importer failed the proof, and was left alone"
