"""Moved code still finds the files beside it, and the modules of a change can still get at each other."""

import pytest

from tests.splitting.trial import BIG, functions

FINDERS = {
    "a base that asks for its subclass's file": (
        "from mill.kit import Base\n\nclass f(Base): ...\n",
        "class Base:\n    def __new__(cls):\n"
        "        return (Path(inspect.getfile(cls)).parent / 'a.txt').read_text()\n",
    ),
    "a helper that asks for its caller's file": (
        "from mill.kit import load\n\ndef f():\n    return load('a.txt')\n",
        "def load(name):\n    return Path(inspect.stack()[1].filename).with_name(name).read_text()\n",
    ),
    "code that asks for its own frame's file": (
        "import inspect, pathlib\n\ndef f():\n"
        "    return (pathlib.Path(inspect.getfile(inspect.currentframe())).parent / 'a.txt').read_text()\n",
        "",
    ),
}


@pytest.mark.parametrize("case", FINDERS)
def test_code_that_looks_beside_its_file_stays_in_the_folder(trial, case):
    code, kit = FINDERS[case]
    others = f"--- mill/kit.py\nimport inspect\nfrom pathlib import Path\n{kit}--- mill/a.txt\ntext\n"
    trial.given(f"{code}\n\n{functions('read', 'write')}{others}", "big.f()")
    trial.fails(f"move {BIG} f --to mill/sub/new.py", "`f`", "--allow location", exit_code=1)
    trial.split(40)


def test_a_search_for_the_env_file_may_start_lower_but_not_elsewhere(trial):
    code = "from dotenv import find_dotenv\n\ndef f():\n    return find_dotenv()\n--- mill/.env\nA=1\n"
    trial.given(code, "big.f().endswith('.env')", site=True)
    trial.fails(f"move {BIG} f --to barn/new.py", "mill/.env", exit_code=1)
    trial.run(f"move {BIG} f --to mill/sub/new.py")


def test_a_folder_of_scripts_is_no_destination_for_others(trial):
    trial.given("def f(): ...\n--- tools/run.py\n", "big.f()")
    trial.fails(f"move {BIG} f --to tools/new.py", "can't import from tools/", exit_code=1)


def test_a_script_that_comes_to_need_a_package_is_pointed_out(trial):
    trial.given("def f(): ...\n--- tools/run.py\ndef g(): ...\n", "1")
    assert "./ must be on the import path" in trial.run("move tools/run.py g --to mill/new.py").output


COUNTER = "COUNT = 0\n\ndef big():\n    global COUNT\n    COUNT += 1\n\ndef show():\n    return COUNT\n\n"
HIDING = "--- mill/__init__.py\nfrom .big import big as big\n"
COUNTING = "import mill; from mill.big import show\nmill.big(), show()"


def test_no_variable_is_read_on_a_module_that_its_package_hides(trial):
    trial.given(f"{COUNTER}{functions('read', 'write')}{HIDING}", COUNTING)
    trial.fails(f"move {BIG} show --to mill/new.py --late-imports", "`COUNT`", "mill/__init__.py:1", exit_code=1)
    trial.split(40, "--keep big")


def test_a_script_that_extends_the_path_does_not_become_a_package(trial):
    trial.given("def f(): ...\n\ndef g(): ...\n\nif __name__ == '__main__':\n    g()\n", "big.f()")
    trial.move("f")
    trial.fails(f"move {BIG} g --to mill/big/new.py", "runs as a script", exit_code=1)


RUN = "def run():\n    return read_1() + write_1()\n"
LOADERS = {
    "a computed path": (
        "import pathlib, runpy\ndef load(name):\n"
        "    return runpy.run_path(str(pathlib.Path(__file__).parent / 'mill' / f'{name}.py'))['run']()"
    ),
    "a folder from a file of settings": (
        "import glob, json\ndef load(name):\n    folder = json.load(open('app.json'))['plugin_dir']\n"
        "    files = [each for each in glob.glob(folder + '/*.py') if '_' not in each]\n"
        "    return [__import__(each[:-3].replace('/', '.'), fromlist='_').run() for each in files]\n"
        '--- app.json\n{\n  "plugin_dir": "mill"\n}'
    ),
    "the names of a module with a computed name": (
        "import importlib\ndef load(name):\n"
        "    return [each for each in vars(importlib.import_module('mill.' + name)) if each[0] != '_']"
    ),
    "a private name in such a module": (
        "import importlib\ndef load(name):\n"
        "    return getattr(importlib.import_module(f'mill.{name}'), f'_do_{name}')()"
    ),
}


@pytest.mark.parametrize("case", LOADERS)
def test_a_loader_that_never_names_the_module_finds_what_it_did(trial, case):
    code = f"{functions('read', 'write')}def _do_big(): ...\n\n\n{RUN}"
    trial.given(f"{code}--- app.py\n{LOADERS[case]}\n", "app.load('big')")
    trial.split(40, "--tidy --pin _do_*=doing", fits=False)


def test_a_module_that_a_command_runs_by_its_path_is_a_script(trial):
    code = f"{functions('read', 'write')}print(read_1() + write_1())\n--- Makefile\nall:\n\tpython {BIG}\n"
    trial.given(code, f"import subprocess\nsubprocess.check_output([sys.executable, '-BE', '{BIG}'])")
    trial.split(45)


def test_a_reader_of_the_modules_text_is_pointed_out(trial):
    trial.given("def f(): ...\n--- app.py\nimport inspect\nfrom mill import big\nTEXT = inspect.getsource(big)\n", "1")
    trial.move("f")
    assert "app.py:3" in trial.said


@pytest.mark.parametrize(
    "lookup",
    [
        "pkgutil.get_data('mill.big', 'a.txt')",
        "open(os.path.join(os.path.dirname(big.__file__), 'a.txt')).read()",
        "pathlib.Path(inspect.getfile(big.read_1)).with_name('a.txt').read_text()",
    ],
)
def test_another_file_still_finds_what_lies_beside_the_module(trial, lookup):
    app = f"--- app.py\nimport inspect, os, pathlib, pkgutil\nfrom mill import big\nTEXT = {lookup}\n"
    trial.given(f"{functions('read', 'write')}{app}--- mill/a.txt\ntext\n", "app.TEXT")
    trial.split(40)


def test_a_moved_helper_still_hides_its_frames(trial):
    trial.given("__tracebackhide__ = True\n\ndef f(): ...\n", "big.f.__globals__['__tracebackhide__']")
    trial.move("f")


def test_a_filter_of_log_records_by_the_files_name_is_pointed_out(trial):
    app = "--- app.py\nimport logging\nlogging.root.addFilter(lambda record: record.module == 'big')\n"
    trial.given(f"import logging\n\ndef f():\n    logging.info('x')\n{app}", "big.f()")
    trial.move("f")
    assert "app.py:2" in trial.said
