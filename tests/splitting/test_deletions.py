"""A helper that the module deletes once it is done with it."""

import pytest

from tests.splitting.trial import BIG, NEW, PLAN, functions, plan_of

NAMES = "sorted(name for name in dir(big) if name[0] != '_' and not isinstance(getattr(big, name), type(big)))"
MARK = "def mark(function):\n    function.marked = True\n    return function\n\n\n"


def marked(*topics):
    return functions(*topics).replace("def ", "@mark\ndef ")


@pytest.mark.parametrize("flags", ["", "--into mill/pieces", "--keep mark"])
def test_its_readers_may_part(trial, flags):
    trial.given(f"{MARK}{marked('read', 'write', 'parse')}del mark\n", f"big.read_1.marked, {NAMES}")
    trial.split(60, flags)
    assert trial.home_of("read_1") != trial.home_of("write_1")


def test_a_deleted_import_is_repeated(trial):
    trial.given("import math\n\nPI = math.pi\nE = math.e\ndel math\n", "big.PI, big.E, hasattr(big, 'math')")
    assert "E =" not in trial.move("PI")


def test_the_del_goes_along_with_all_the_readers(trial):
    trial.given("def make():\n    return 1\n\nA = make()\nB = make()\ndel make\n", f"big.A, big.B, {NAMES}")
    trial.move("A B")
    assert "del make" in trial.read(NEW) and "make" not in trial.read(BIG)


def test_the_del_stays_with_a_reader(trial):
    trial.given("def make():\n    return 1\n\nA = make()\nB = make()\ndel make\n", f"big.A, big.B, {NAMES}")
    assert "B =" not in trial.move("A")


def test_a_function_still_misses_what_was_deleted(trial):
    source = "max = min\nA = max(1, 2)\n\ndef f():\n    return max(1, 2)\n\ndel max\n"
    trial.given(source, "big.A, big.f()")
    trial.move("f")


def test_a_plan_lands_in_steps(trial):
    trial.given("def make():\n    return 1\n\nA = make()\ndel make\n\nB = 2\n", f"big.A, big.B, {NAMES}")
    trial.write({PLAN: plan_of({"mill/big/a.py": "make", "mill/big/b.py": "A", "mill/big/c.py": "B"})})
    trial.apply("--only b")
    trial.apply()


def test_a_scratch_name_of_an_earlier_step_does_not_stop_the_next(trial):
    part = "def _build():\n    return {0}\n\nN{0} = _build()\ndel _build\n\n"
    trial.given(part.format(1) + part.format(2) + functions("read"), f"big.N1, big.N2, {NAMES}")
    trial.plan(25, "--pin N2=a --pin N1=b --pin read_*=c")
    trial.apply("--only a")
    trial.apply()


def test_a_star_import_of_the_source_does_not_give_a_destination_a_deleted_name(scratch):
    source = "import operator as helper\n\n\ndef total(extra=helper.add(1, 2)):\n    return extra\n\n\ndel helper\n"
    scratch.write({"shop/__init__.py": source, "shop/client.py": "from shop import *\n"})
    output = scratch.splitter("move", "shop/__init__.py", "total", "--to", "shop/client.py", exit_code=1).output
    assert "import cycle" in " ".join(output.split())
    assert "bug in splitter" not in " ".join(output.split())


def test_no_earlier_value_of_a_deleted_name_is_left_behind(trial):
    source = "step = 1\ndel step\nstep = 2\nA = step\nstep = 3\nB = step * 2\ndel step\nC = 4\n"
    trial.given(source, f"big.A, big.B, {NAMES}")
    trial.move("B")
