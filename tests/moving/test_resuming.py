from tests.layout.briefs import function


def test_a_name_that_is_not_ascii_may_have_moved_already(scratch):
    plan = 'version = 1\n[[split]]\nsource = "big.py"\n[[split.module]]\npath = "small.py"\nnames = ["été", "hiver"]\n'
    scratch.write({"big.py": function("été") + function("hiver") + function("main"), "splitter-plan.toml": plan})
    probe = "import big; print(big.été(), big.hiver())"
    before = scratch.python(probe)
    scratch.splitter("move", "big.py", "été", "--to", "small.py")
    scratch.splitter("apply")
    assert "def hiver" in scratch.read("small.py")
    assert scratch.python(probe) == before
