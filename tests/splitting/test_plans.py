"""The plan file: edited, stale, applied in steps, or written by a stranger."""

import ast
import json
import subprocess
import tomllib

import pytest

from tests.splitting.trial import BIG, PLAN, functions, plan_of

SOURCE = """\
import math

LIMIT = 3
LOW, HIGH = 1, 9


class Base:
    def child(self):
        return Child()


class Child(Base):
    pass


def read():
    return LIMIT, math.pi


def write():
    return read(), LOW


def stays():
    return write()
"""
APP = "--- app.py\nfrom mill.big import Base, read, write\nR = read(), write(), type(Base().child()).__name__\n"


@pytest.fixture
def project(trial):
    trial.given(SOURCE + APP, "app.R, big.stays()")
    return trial


@pytest.fixture
def planned(trial):
    """A plan with the modules `reading` and `writing`."""
    code = (
        "LIMIT = 3\n\n\n" + functions("read", body="return LIMIT") + functions("write", body="return read_{number}()")
    )
    trial.given(
        code + "--- app.py\nfrom mill.big import read_1, write_2\nR = read_1(), write_2()\n", "app.R, big.LIMIT"
    )
    trial.plan(45, "--pin read_*=reading --pin LIMIT=reading --pin write_*=writing")
    return trial


def edit(trial, old, new, path=PLAN):
    text = trial.read(path)
    assert old in text
    trial.write({path: text.replace(old, new, 1).encode()})


def test_a_plan_is_the_same_each_time(planned):
    first = planned.read(PLAN)
    planned.plan(45, "--pin read_*=reading --pin LIMIT=reading --pin write_*=writing")
    assert planned.read(PLAN) == first and tomllib.loads(first)["version"] == 1
    assert list(planned.changed()) == [PLAN]


@pytest.mark.parametrize(
    "path", ["mill/big/input.py", "mill/big/io/input.py", "mill/input.py", "mill\\\\big\\\\input.py"]
)
def test_renaming_a_module(planned, path):
    edit(planned, "mill/big/reading.py", path)
    planned.apply()
    assert planned.home_of("read_1") == path.replace("\\\\", "/")


def test_moving_a_name_between_modules(planned):
    edit(planned, '    "write_3",\n', "")
    edit(planned, '"read_0",', '"read_0", "write_3",')
    planned.apply()
    assert planned.home_of("write_3") == "mill/big/reading.py"


@pytest.mark.parametrize("name", ["LIMIT", "read_1", "write_2"])
def test_a_name_taken_out_of_the_plan_stays(planned, name):
    edit(planned, f'    "{name}",\n', "")
    planned.apply()
    assert planned.home_of(name) == "mill/big/__init__.py"


def test_two_modules_given_one_path_are_explained(planned):
    edit(planned, "writing.py", "reading.py")
    planned.fails("apply", "reading.py", f"{PLAN}:")


@pytest.mark.parametrize(
    "modules",
    [
        {"mill/a.py": "Base", "mill/b.py": "Child"},
        {"mill/a.py": "Child"},
        {"mill/big/a.py": "Child"},
        {"mill/a.py": "LIMIT write", "mill/b.py": "read LOW HIGH"},
        {"mill/a.py": "LOW", "mill/b.py": ""},
    ],
    ids=["knot", "base stays", "base stays in the package", "calls both ways", "one of two targets"],
)
def test_a_plan_written_by_hand(project, modules):
    project.write({PLAN: plan_of(modules)})
    project.apply()
    assert all(project.home_of(name) == path for path in modules for name in modules[path].split())


def test_an_import_time_cycle_is_explained(trial):
    trial.given("class A: ...\nclass B(A): ...\nclass C(B): ...\n", "big.C.__name__")
    trial.write({PLAN: plan_of({"mill/one.py": "A C", "mill/two.py": "B"})})
    trial.fails("apply", "`B`", "mill/big.py:", "one", "two", exit_code=1)


@pytest.mark.parametrize(
    ("modules", "words"),
    [
        ({"mill/a.py": "raed"}, ["`read`", f"{PLAN}:6"]),
        ({"mill/a.py": "math"}, ["only imports `math`"]),
        ({"mill/a.py": "read", "mill/b.py": "read"}, ["mill/a.py", "mill/b.py"]),
        ({"mill/a.py": "LOW", "mill/b.py": "HIGH"}, ["HIGH", "LOW"]),
        ({"mill/a": "read"}, [".py"]),
        ({BIG: "read"}, ["source"]),
        ({"mill/a.py": "read", "mill/A.py": "write"}, ["A.py"]),
        ({"mill/import.py": "read"}, ["keyword"]),
        ({"mill/nul.py": "read"}, ["Windows"]),
        ({"mill/big/write.py": "read"}, ["`write`"]),
        ({"mill/a;import os.py": "read"}, ["name"]),
        ({"mill/a.b.py": "read"}, ["name"]),
        ({"../outside.py": "read"}, ["outside"]),
        ({"mill/../../outside.py": "read"}, ["outside"]),
        ({".git/hooks/a.py": "read"}, [".git"]),
        ({"mill/a.py": "read;print(1)"}, ["print(1)"]),
    ],
    ids=lambda value: " ".join(value),
)
def test_an_impossible_edit_is_explained(project, modules, words):
    project.write({PLAN: plan_of(modules)})
    project.fails("apply", *words)
    assert not (project.root.parent / "outside.py").exists()


def test_a_hand_written_plan_is_not_called_stale(project):
    project.write({PLAN: plan_of({"mill/a.py": "raed"})})
    assert "has changed" not in project.run("apply", 2).stderr


@pytest.mark.parametrize("link", ["mill/link", "mill/link/a.py"])
def test_no_link_leads_a_write_outside(project, tmp_path, link):
    outside = tmp_path / "outside"
    outside.mkdir()
    (project.root / link).parent.mkdir(exist_ok=True)
    (project.root / link).symlink_to(outside / "a.py" if link.endswith(".py") else outside)
    project.write({PLAN: plan_of({"mill/link/a.py": "read LIMIT"})})
    project.fails("apply", "mill/link", exit_code=1)
    assert not list(outside.iterdir())


@pytest.mark.parametrize(
    "summary", ['"""; print("code"); """', 'ends in "', "ends in \\", "a\nb\rc\0", "coding: utf-7", "\\N{x}"]
)
def test_a_summary_stays_text(project, summary):
    project.write({PLAN: plan_of({"mill/a.py": "read LIMIT"}) + f"summary = {json.dumps(summary)}\n"})
    project.apply()
    kinds = [type(node) for node in ast.parse(project.changed()["mill/a.py"]).body]
    assert kinds == [ast.Expr, ast.Import, ast.Assign, ast.FunctionDef]


def test_a_summary_that_the_encoding_cannot_hold(trial):
    trial.given("# coding: latin-1\ndef f():\n    return 1\n", "big.f()")
    trial.write({PLAN: plan_of({"mill/a.py": "f"}) + 'summary = "Prices in €."\n'})
    trial.apply()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b"", ["version"]),
        (b"version = 2\n", ["Upgrade"]),
        (b"version = 1\n[[split]\n", [f"{PLAN}:2"]),
        (b"version = 1\n[[split]]\nsorce = 'a'\n", [f"{PLAN}:3", "`source`"]),
        (b"version = 1\n[[split]]\nsource = 3\n", [f"{PLAN}:3", "string"]),
        (b"version = 1\n[[split]]\nsource = 'mill/gone.py'\n", ["mill/gone.py"]),
        (b"version = 1\n[[split]]\nsource = ''\n", [f"{PLAN}:3"]),
        (b'version = 1\n[[split]]\nsource = "mill\\ops.py"\n', [f"{PLAN}:3", "single quotes"]),
        (b"version = 1\n# caf\xe9\n", ["UTF-8"]),
    ],
)
def test_a_broken_plan(project, text, words):
    project.write({PLAN: text})
    project.fails("apply", *words)


def test_a_plan_saved_on_windows(planned):
    planned.write({PLAN: planned.read(PLAN).rstrip().replace("\n", "\r\n").encode("utf-8-sig")})
    planned.apply()
    assert planned.home_of("write_1") == "mill/big/writing.py"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 3\n", "# A note.\n\nLIMIT = 4\n"),
        ("LIMIT = 3\n", "import math\n\nLIMIT = math.pi\n"),
        ("LIMIT = 3\n", "def fresh():\n    return 5\n\n\nLIMIT = fresh()\n"),
        (
            "def write_2():\n    return read_2()",
            "def write_2():\n    return late()\n\n\ndef late():\n    return read_1()",
        ),
        ("def write_0", "read_1.marked = True\n\n\ndef write_0"),
    ],
    ids=["edited", "new import", "new helper", "new caller", "new statement"],
)
def test_a_changed_source_still_applies(planned, old, new):
    edit(planned, old, new, BIG)
    planned.start()
    planned.apply()
    assert planned.home_of("write_2") == "mill/big/writing.py"


def test_a_source_that_lost_a_name_says_so(planned):
    edit(planned, "def write_4", "def write_four", BIG)
    planned.fails("apply", "has changed", "`write_4`")


def test_a_destination_that_appeared_since_is_not_overwritten(project):
    project.write({PLAN: plan_of({"mill/a.py": "read LIMIT"}), "mill/a.py": "MINE = 1\n"})
    project.apply()
    assert "MINE = 1" in project.read("mill/a.py")


def test_applying_twice_changes_nothing_more(planned):
    planned.apply()
    done = planned.scratch.snapshot()
    planned.run("apply")
    assert planned.scratch.snapshot() == done


@pytest.mark.parametrize("first", ["reading", "writing", "mill.big.writing"])
def test_one_module_at_a_time(planned, first):
    planned.apply(f"--only {first}")
    assert f"mill/big/{first.rpartition('.')[2]}.py" in planned.new_files()
    planned.apply()
    assert [planned.home_of(name) for name in ("read_1", "write_1")] == ["mill/big/reading.py", "mill/big/writing.py"]


@pytest.mark.parametrize("folder", ["mill", "mill/big"])
@pytest.mark.parametrize("order", ["abc", "cba"])
def test_steps_in_any_order_leave_no_scaffolding(project, folder, order):
    modules = {"a": "Base LIMIT", "b": "Child read", "c": "write LOW HIGH"}
    project.write({PLAN: plan_of({f"{folder}/{name}.py": names for name, names in modules.items()})})
    for name in order:
        project.apply(f"--only {name}")
    spelled = "mill.b" if folder == "mill" else ".b"
    assert project.read(f"{folder}/c.py").startswith(f"from {spelled} import read\n")


def test_only_names_an_unknown_module(planned):
    planned.fails("apply --only raeding", "`reading`")


def test_a_dry_run_prints_a_patch_for_git(planned):
    planned.scratch.commit()
    before = planned.scratch.snapshot()
    patch = planned.run("apply --dry-run").stdout_bytes
    assert planned.scratch.snapshot() == before
    subprocess.run(["git", "apply"], input=patch, check=True)
    planned.holds()
    assert planned.home_of("read_1") == "mill/big/reading.py"


def test_a_package_can_be_split_again(planned):
    planned.apply()
    planned.plan(25, "--pin read_[0-2]=early --pin LIMIT=early", source="mill/big/reading.py")
    planned.apply()
    assert planned.home_of("read_1").endswith("early.py")


def test_a_later_step_keeps_a_variable_that_an_earlier_one_reads_on_the_source(trial):
    trial.given(
        """
        __all__ = ["Reader"]

        def read():
            return RATE

        def write():
            global RATE
            RATE = 3

        write()

        class Reader:
            size = read()
        """,
        "big.Reader.size, big.read()",
    )
    trial.write({PLAN: plan_of({"mill/big/a.py": "read", "mill/big/b.py": "write Reader"})})
    trial.apply("--only a")
    trial.apply()


def test_a_step_that_cannot_stand_alone_takes_the_next_module_too(trial):
    trial.given(
        """
        SIZE = 2

        def parse_token():
            return SIZE

        def load_user():
            return SIZE + SIZE

        def find_batch():
            return load_user()

        _ = load_user()

        _ = parse_token()
        """,
        "big._, big.find_batch()",
    )
    trial.plan(12, "--pin SIZE=a --pin parse_token=a --pin load_user=b --pin find_batch=b")
    trial.apply("--only a")
    assert "also makes mill/big/b.py" in trial.said


def test_a_second_split_adds_no_name_to_the_first_ones_star(trial):
    source = f"if len('a'):\n    SIZE = 1\n\n\n{functions('read', 'write', 'parse')}"
    trial.given(source, "names = {}\nexec('from mill.big import *', names)\nsorted(names)")
    trial.split(70, "--keep-module-names --pin read_*=text --pin write_*=text")
    trial.plan(40, source="mill/big/text.py")
    trial.apply()
    assert "mill/big/_text_" in trial.home_of("read_1")


@pytest.mark.parametrize(("tie", "advice"), [("global TOTAL; TOTAL += 1", "Shorten it by hand"), ("pass", "--allow")])
def test_a_waiver_is_advised_only_if_a_suspicion_is_in_the_way(scratch, tie, advice):
    body = f"    {tie}\n" + "    print(TOTAL)\n" * 10
    functions = "".join(f"\n\ndef count_{n}():\n{body}" for n in range(4))
    others = "".join(f"\n\ndef size_{n}():\n    return {n}\n" for n in range(9))
    client = "import importlib\n\nimport big\n\nimportlib.reload(big)\n"
    scratch.write({"big.py": f"TOTAL = len([])\n{functions}{others}", "client.py": client})
    said = " ".join(scratch.splitter("plan", "big.py", "--max-lines", "40").output.split())
    assert advice in said.partition("over the limit of 40")[2][:250]
