"""Effects that reach their target by a detour, and so must keep their order."""

import pytest

SHARED = "--- mill/shared.py\nSEEN = []\n"
BUMP = "COUNT = 0\n\ndef bump():\n    global COUNT\n    COUNT += 1\n    return COUNT\n\n"


def test_a_list_of_another_module_is_changed_through_a_dict(trial):
    trial.given(
        """
        import mill.shared as shared

        HELD = {"seen": shared.SEEN}
        HELD["seen"].append(1)
        SIZE = len(shared.SEEN)
        $shared
        """,
        "big.SIZE",
        shared=SHARED,
    )
    trial.move("SIZE")


@pytest.mark.parametrize(
    "detour",
    [
        "def run(step=bump):\n    return step()\n",
        "def relay(step):\n    return step()\n\ndef run():\n    return relay(bump)\n",
        "class Steps:\n    first = bump\n\ndef run():\n    step = Steps.first\n    return step()\n",
    ],
    ids=["a default", "an argument", "a class attribute"],
)
def test_a_function_is_called_through_a_variable(trial, detour):
    trial.given(f"{BUMP}{detour}\nFIRST = run()\nSECOND = bump()\n", "big.FIRST, big.SECOND")
    trial.move("SECOND", "mill/big/new.py")


def test_an_importer_still_enters_a_cycle_at_the_source(trial):
    trial.given(
        """
        from mill.peer import visit

        def f():
            return 1
        --- mill/peer.py
        import mill.big

        def visit():
            return 2
        --- app.py
        from mill.big import f
        from mill.peer import visit
        """,
        "app.f(), app.visit()",
        sortable=False,
    )
    trial.move("f")
    assert "needs the source to start first" in trial.said
