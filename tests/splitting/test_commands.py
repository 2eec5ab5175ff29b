"""What the commands and the library say and return."""

import json

import pytest

import splitter
from tests.splitting.trial import BIG, NEW, PLAN, defined_in, functions

CODE = functions("read", "write", "audit")


@pytest.fixture
def project(trial):
    trial.given(f"import math\n\nPI = math.pi\n\n\n{CODE}", "big.read_1(), big.write_2(), big.PI")
    return trial


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("plan mill/bgi.py", ["mill/bgi.py"]),
        ("plan mill", ["mill"]),
        (f"plan {BIG} --into mill/a.py", ["--into"]),
        (f"plan {BIG} --max-lines 40 --pin raed_1=a", ["`read_1`"]),
        (f"plan {BIG} --max-lines 40 --keep raed_1", ["`read_1`"]),
        (f"plan {BIG} --max-lines 40 --pin read_1=class", ["keyword"]),
        (f"plan {BIG} --max-lines 40 --modules a-b,c", ["a-b"]),
        (f"plan {BIG} --max-lines 40 --into mill/my-parts", ["my-parts"]),
        (f"plan {BIG} --max-lines 40 -o {BIG}", [BIG]),
        ("apply", ["splitter plan"]),
        (f"apply {BIG}", ["not a plan"]),
        (f"move mill/gone.py f --to {NEW}", ["mill/gone.py"]),
        (f"move {BIG} raed_1 --to {NEW}", ["`read_1`"]),
        (f"move {BIG} math --to {NEW}", ["only imported"]),
        (f"move {BIG} read_1 --to {BIG}", ["both"]),
        (f"move {BIG} read_1 --to mill/new", ["mill/new.py"]),
        (f"move {BIG} read_1 --to ../outside.py", ["outside"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage_is_explained(project, command, words):
    project.fails(command, *words)


def test_a_method_is_not_a_top_level_name(trial):
    trial.given("class K:\n    def method(self): ...\n", "big.K.__name__")
    trial.fails(f"move {BIG} K.method --to {NEW}", "`K`")


@pytest.mark.parametrize("broken", [BIG, NEW])
@pytest.mark.parametrize("text", [b"A = 1\ndef f(:\n", b"A = 1\nB = '\xe9'\n"])
def test_a_file_that_python_rejects(project, broken, text):
    project.write({broken: text})
    project.fails(f"move {BIG} {'A' if broken == BIG else 'PI'} --to {NEW}", f"{broken}:2", exit_code=1)


@pytest.mark.parametrize(
    "text", ["", "# Only a comment.\n" * 50, "import os\n" * 50, '"""\n' + "Doc.\n" * 50 + '"""\n'], ids=len
)
def test_a_file_with_nothing_to_move(trial, text):
    trial.given("A = 1\n", "1", files={BIG: text.encode()})
    trial.plan(30)
    trial.apply()
    assert list(trial.changed()) == [PLAN]


def test_a_limit_that_cannot_be_met_is_a_warning(trial):
    trial.given("def giant():\n" + "    print\n" * 60 + "\n\n" + CODE, "big.giant(), big.read_1()")
    said = trial.plan(40).output
    assert "warning" in said and "`giant`" in said and "splitter apply" in said
    trial.apply()


def test_a_plan_that_cannot_help_moves_nothing(trial):
    trial.given("def giant():\n" + "    print\n" * 60, "big.giant()")
    assert "`giant`" in trial.plan(40).output
    trial.apply()
    assert list(trial.changed()) == [PLAN]


def test_the_byte_limit(trial):
    trial.given(functions("read", "write", body="return '" + "é" * 100 + "'"), "big.read_1()")
    trial.split(1000, "--max-bytes 1500")
    assert max(len(trial.changed()[path]) for path in trial.new_files()) <= 1500


def test_each_new_module_has_a_reason_and_no_idle_docstring(project):
    project.split(50)
    assert project.read(PLAN).count("\nreason = ") == len(project.new_files()) - 1
    assert not any("related" in project.read(path) for path in project.new_files())


def test_topics_stay_together_under_their_own_names(project):
    project.split(50)
    for topic in ("read", "write", "audit"):
        [home] = {project.home_of(f"{topic}_{number}") for number in range(6)}
        assert topic[:4] in home


def test_steering_by_settings(project):
    project.write({"splitter.toml": 'max-lines = 55\nkeep = ["PI", "audit_0"]\n[pin]\ninput = ["read_*"]\n'})
    project.run(f"plan {BIG}")
    project.apply()
    assert project.home_of("read_4") == "mill/big/input.py"
    assert {"PI", "audit_0"} <= defined_in(project.read("mill/big/__init__.py"))


def test_given_module_names_are_filled(project):
    project.split(50, "--modules reading,writing,auditing")
    assert [project.home_of(name) for name in ("read_3", "audit_3")] == ["mill/big/reading.py", "mill/big/auditing.py"]


def test_two_files_that_use_each_other(trial):
    other = "from mill.big import read_1\n\n\n" + functions("load", "save", body="return read_1()")
    big = CODE + "def late():\n    from mill.other import save_1\n    return save_1()\n"
    trial.given(f"{big}--- mill/other.py\n{other}", "big.late()")
    trial.split(45, source=f"{BIG} mill/other.py")


def test_json(project):
    [split] = json.loads(project.plan(50, "--format json").stdout)["splits"]
    outcome = json.loads(project.run("apply --format json").stdout)
    assert split["source"] == BIG and sorted(outcome["created"]) == project.new_files()
    assert outcome["deleted"] == [BIG]


def test_an_error_as_json(project):
    result = project.run(f"move {BIG} raed_1 --to {NEW} --format json", 2)
    assert "read_1" in json.dumps(json.loads(result.stdout))


def test_the_library(project, capsys):
    assert splitter.move(BIG, ["PI"], to=NEW, dry_run=True).created == (NEW,)
    assert not project.changed()
    assert splitter.move(project.root / BIG, ["PI"], to=project.root / NEW).changed == (BIG,)
    outcome = splitter.apply(splitter.plan(BIG, max_lines=50))
    assert outcome.deleted == (BIG,)
    project.holds()
    with pytest.raises(splitter.UsageError, match="read_1"):
        splitter.move("mill/big/__init__.py", ["read_1"], to=NEW)
    assert capsys.readouterr().out == ""


def test_the_library_from_another_folder(project, monkeypatch, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    splitter.apply(splitter.plan(project.root / BIG, max_lines=50))
    project.holds()
    assert project.new_files()
