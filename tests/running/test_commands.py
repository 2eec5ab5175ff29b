"""`--run` on the commands that write, and code that misbehaves as it is imported."""

import ast
import json
import os
import sys
from pathlib import Path

import pytest

from splitter.project import Project
from splitter.running import probe, scope
from splitter.running.interpreter import interpreter_for
from tests.history.git import standing

MOVE = ("move", "shop/big.py", "work", "--to", "shop/jobs.py")
RUN = ("--run", "--python", sys.executable)


def fill(scratch, head="", **others):
    big = f"{head}\n\n\ndef work():\n    return 1\n\n\ndef rest():\n    return 2\n"
    scratch.write({"shop/__init__.py": "", "shop/big.py": big, **{f"{name}.py": text for name, text in others.items()}})
    scratch.commit()


def test_nothing_runs_unless_it_is_asked_for(scratch):
    fill(scratch, "open('../ran', 'w').close()")
    scratch.splitter(*MOVE)
    scratch.splitter("verify")
    scratch.splitter("undo")
    scratch.write({"splitter.toml": "run = true\n"})
    scratch.splitter(*MOVE, "--no-run", "--dry-run")
    assert not (scratch.root.parent / "ran").exists()
    scratch.splitter(*MOVE, "--python", sys.executable)
    assert (scratch.root.parent / "ran").exists()


@pytest.mark.parametrize("options", [(), ("--commit",), ("--dry-run",)])
def test_a_difference_leaves_everything_as_it_was(scratch, options):
    fill(scratch, app="from shop.big import work\n\nJOBS = {work.__module__: work}\n")
    before = standing(scratch)
    result = scratch.splitter(*MOVE, *RUN, *options, "--allow", "all", "--format", "json", exit_code=1)
    error = json.loads(result.stdout)["error"]
    assert error["kind"] == "run"
    assert "app.py:3: `app.JOBS` differs: it lost 'shop.big' and gained 'shop.jobs'" in error["message"]
    assert standing(scratch) == before


def test_files_that_an_import_writes_are_kept_and_not_committed(scratch, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(scratch.root.parent))
    scratch.write({"notes.log": "old\n"})
    fill(scratch, "for name in ('new.log', 'notes.log'):\n    with open(name, 'a') as log:\n        log.write('ran')")
    said = scratch.splitter(*MOVE, *RUN, "--dry-run").stdout
    assert scratch.git("status", "--porcelain") == ""
    kept = Path(said.partition("are kept in ")[2].splitlines()[0].removesuffix("."))
    assert (kept / "new.log").read_text().startswith("ran")
    assert "wrote new.log, notes.log" in scratch.splitter(*MOVE, *RUN, "--commit").stdout
    assert scratch.git("status", "--porcelain").split() == ["M", "notes.log", "??", "new.log"]
    assert scratch.read("notes.log").startswith("old\nran")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import no_such_package", "shop/big.py:1: nothing could be compared"),
        ("import sys; sys.exit(0)", "exits, by SystemExit(0)"),
        ("import os; os._exit(0)", "ends the process with exit 0"),
        ("input()", "waits for input"),
        (
            "import time\ntime.sleep(99)",
            "does not finish within 2 s",
        ),
        ("for _ in range(30): print('x' * 10**6)", "prints more than 20 MB"),
        ("import os; int(os.environ['SHOP_KEY'])", "'$SHOP_KEY'"),
    ],
)
def test_a_source_that_cannot_be_imported_never_passes(scratch, monkeypatch, code, expected):
    monkeypatch.setenv("SHOP_KEY", "correct horse")
    scratch.write({"splitter.toml": f"run-timeout = {2 if 'sleep' in code else 60}\n"})
    fill(scratch, code)
    before = standing(scratch)
    assert expected in scratch.splitter(*MOVE, *RUN, exit_code=1).stderr
    assert standing(scratch) == before


def test_threads_and_child_processes_do_not_outlive_the_run(scratch):
    head = """
import subprocess, threading, time
threading.Thread(target=time.sleep, args=[99]).start()
for apart in (False, True):
    child = subprocess.Popen(["sleep", "99"], start_new_session=apart)
    with open("../children", "a") as log:
        print(child.pid, file=log)
del child
"""
    fill(scratch, head)
    scratch.splitter(*MOVE, *RUN)
    children = (scratch.root.parent / "children").read_text().split()
    states = scratch.run("sh", "-c", f"ps -o stat= -p {','.join(children)} || true").split()
    assert children and all(state.startswith("Z") for state in states)


def test_importers_that_are_broken_or_left_out_are_named(scratch, monkeypatch):
    monkeypatch.setattr(scope, "MOST_IMPORTERS", 2)
    user = "from shop.big import work\n"
    fill(scratch, a=f"{user}import no_such_package\n", b=user, c=user, d=user)
    said = scratch.splitter(*MOVE, *RUN).stdout
    assert "a.py is unchecked: even before the change, importing it raises ModuleNotFoundError" in said
    assert "Of 4 importers, these 2 were sampled: a.py, c.py." in said


def test_the_interpreter_is_the_given_the_active_the_projects_or_that_on_path(scratch, monkeypatch):
    for folder in ("given", "active", ".venv", "path"):
        scratch.write({f"{folder}/bin/python": "#!/bin/sh\n"})
        os.chmod(f"{folder}/bin/python", 0o755)
    monkeypatch.setenv("PATH", f"{scratch.root}/path/bin")
    monkeypatch.setenv("VIRTUAL_ENV", f"{scratch.root}/active")
    monkeypatch.delenv("CONDA_PREFIX", raising=False)

    def chosen(given=None):
        return Path(interpreter_for(Project.open(), True, given)).parts[-3]

    assert (chosen("given"), chosen("given/bin/python"), chosen()) == ("given", "given", "active")
    monkeypatch.delenv("VIRTUAL_ENV")
    assert chosen() == ".venv"
    os.unlink(".venv/bin/python")
    assert chosen() == "path"


def test_a_wrong_interpreter_is_a_usage_error(scratch):
    fill(scratch)
    assert "not a Python interpreter" in scratch.splitter(*MOVE, "--run", "--python", "nowhere", exit_code=2).stderr
    assert "needs Python 3.9 or later" in scratch.splitter(*MOVE, "--run", "--python", "false", exit_code=2).stderr
    assert "Add --run" in scratch.splitter(*MOVE, "--python", sys.executable, exit_code=2).stderr


def test_the_probe_is_written_for_python_3_9_with_nothing_installed():
    for file in Path(probe.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 9))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names


def test_a_class_that_keeps_its_module_name_is_the_same_without_the_old_module(scratch):
    app = "from shop.big import Row\n"
    fill(scratch, "from collections import namedtuple\n\nRow = namedtuple('Row', 'a b')", app=app)
    scratch.splitter("move", "shop/big.py", "Row", "--to", "shop/rows.py", "--keep-module-names", *RUN)
    assert "shop.rows" in (scratch.root / "app.py").read_text()
