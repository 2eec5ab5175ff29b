"""A random move or plan is either refused or leaves a program that behaves the same."""

import os
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

import splitter
from tests.fuzz.generator import generate
from tests.fuzz.program import Program, Step
from tests.fuzz.shrinking import as_case, shrink
from tests.fuzz.trial import judge

programs = st.randoms(use_true_random=True).map(generate)


def test_a_change_is_refused_or_behaves_the_same():
    outcomes = Counter()

    # Dropping statements shrinks a program much further, in far fewer runs, than Hypothesis's own shrinking does.
    @seed(int(os.environ.get("SPLITTER_FUZZ_SEED", 0)))
    @settings(
        max_examples=int(os.environ.get("SPLITTER_FUZZ_EXAMPLES", 120)),
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(programs)
    def check(program):
        verdict = judge(program)
        outcomes[verdict.outcome] += 1
        assume(verdict.outcome != "invalid")
        assert verdict.outcome != "fault", as_case(*shrink(program, verdict))

    check()
    assert outcomes["done"] > outcomes.total() / 2, f"too few programs were changed at all: {outcomes}"


SAMPLE = Program(
    files={
        "big.py": (
            "SEEN = []",
            "SEEN.append(1); SEEN.append(2)",
            "SPARE = 1",
            "def rate(n=1):\n    return n * 3",
            'if __name__ == "__main__":\n    print(len(SEEN))',
        ),
        "client.py": ("from big import rate",),
    },
    source="big.py",
    root="",
    steps=(Step("move", ("rate",), {"to": "part.py"}),),
)


@pytest.fixture
def spoil(monkeypatch):
    """Makes `move` replace a piece of text in one file once its work is done."""
    sound_move = splitter.move

    def install(path, old, new):
        def move(*arguments, **options):
            outcome = sound_move(*arguments, **options)
            with open(path, "r+") as file:
                text = file.read().replace(old, new)
                file.seek(0)
                file.truncate()
                file.write(text)
            return outcome

        monkeypatch.setattr(splitter, "move", move, raising=False)

    return install


@pytest.mark.parametrize(
    ("path", "old", "new", "kind"),
    [
        ("part.py", "n * 3", "n * 4", "call differs"),
        ("big.py", "SPARE = 1", "", "a name is lost"),
        ("big.py", "SPARE = 1", "SPARE = EXTRA = 1", "star differs"),
        ("big.py", "append(1); SEEN.append(2)", "append(2); SEEN.append(1)", "value differs"),
        ("big.py", "print(len(SEEN))", "print('no')", "the script"),
        ("part.py", "def rate", "import sys; sys.modules['big']\ndef rate", "fails KeyError"),
    ],
)
def test_a_spoiled_move_is_caught(spoil, path, old, new, kind):
    assert judge(SAMPLE).outcome == "done"
    spoil(path, old, new)
    verdict = judge(SAMPLE)
    assert verdict.outcome == "fault"
    assert kind in verdict.kind


def test_shrinking_leaves_only_what_the_fault_needs(spoil):
    spoil("part.py", "n * 3", "n * 4")
    program = replace(SAMPLE, styles=("crlf",))
    small, verdict = shrink(program, judge(program))
    assert small == replace(SAMPLE, files={"big.py": ("def rate(n=1):\n    return n * 3",)})
    assert "command: move big.py rate --to part.py" in as_case(small, verdict)
