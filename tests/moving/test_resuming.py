from textwrap import indent

from tests.layout.briefs import function
from tests.splitting.trial import BIG, PLAN, Trial, functions, plan_of


def test_a_name_that_is_not_ascii_may_have_moved_already(scratch):
    plan = 'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "small.py"\nnames = ["été", "hiver"]\n'
    scratch.write({"big.py": function("été") + function("hiver") + function("main"), "splitter-plan.toml": plan})
    probe = "import big; print(big.été(), big.hiver())"
    before = scratch.python(probe)
    scratch.splitter("move", "big.py", "été", "--to", "small.py")
    scratch.splitter("apply")
    assert "def hiver" in scratch.read("small.py")
    assert scratch.python(probe) == before


def test_an_alias_leaves_room_for_a_later_module(scratch):
    trial = Trial(scratch)
    counter = "COUNT = 0\n\ndef bump():\n    global COUNT\n    COUNT += 1\n\ndef other(): ...\n"
    trial.given(counter, "big.bump(), big.COUNT")
    trial.write({PLAN: plan_of({"mill/big/state.py": "COUNT bump", "mill/big/_state.py": "other"})})
    trial.run("apply --only mill/big/state.py")
    trial.apply()


def test_nothing_is_left_of_a_test_module_that_an_earlier_step_deleted(scratch):
    plan = plan_of({"test_read.py": "test_read_*"}, "tidy = true\n").replace(BIG, "test_big.py")
    scratch.write({"test_big.py": functions("test_read"), PLAN: plan})
    scratch.splitter("apply", "--only", "test_read.py")
    assert "Nothing is left to move" in scratch.splitter("apply").output


def test_a_class_may_have_left_with_its_mixins(scratch):
    trial = Trial(scratch)
    methods = indent(functions("read", "write").replace("()", "(self)").replace("\n\n\n", "\n\n"), "    ")
    trial.given(f"class Store:\n{methods}\n{functions('load')}", "big.Store().read_1()")
    trial.plan(25, "--tidy --split-classes --pin Store=store")
    trial.run("apply --only store")
    trial.apply()


def test_a_later_step_runs_after_what_read_the_old_setting(scratch):
    trial = Trial(scratch)
    code = "import os\n\nEARLY = os.getcwd()\n\nclass Late:\n    ready = os.chdir('..')\n"
    trial.given(code, "big.EARLY")
    trial.write({PLAN: plan_of({"mill/early.py": "EARLY", "mill/late.py": "Late"})})
    trial.run("apply --only early")
    trial.apply()
