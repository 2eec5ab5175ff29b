"""A file that is found by its place is still found, and its new modules are not mistaken for more such files."""

import pytest

from tests.splitting.trial import functions

PLUGIN = "mill/plugins/sync.py"
CODE = functions("read", "write") + "def run():\n    return read_1(), write_2()\n"
HEAD = "import glob, importlib, importlib.util, os, pathlib, pkgutil, runpy\nHERE = os.path.dirname(__file__)\n"
RUN = "importlib.import_module(f'mill.plugins.{name}').run()"

LOADERS = {
    "glob of the folder": f"""
def load():
    names = [p.stem for p in pathlib.Path(__file__).with_name('plugins').glob('*.py') if p.stem != '__init__']
    return [{RUN} for name in sorted(names)]
""",
    "listdir of a constant": f"""
FOLDER = os.path.join(HERE, 'plugins')
def load():
    names = [f[:-3] for f in os.listdir(FOLDER) if f.endswith('.py') and not f.startswith('__')]
    return [{RUN} for name in sorted(names)]
""",
    "packages are skipped": f"""
from mill import plugins
def load():
    return [{RUN} for _, name, ispkg in pkgutil.iter_modules(plugins.__path__) if not ispkg]
""",
    "a recursive walk": """
import mill.plugins
def load():
    found = pkgutil.walk_packages(mill.plugins.__path__, 'mill.plugins.')
    return [importlib.import_module(each.name).run() for each in found]
""",
    "rglob": """
def load():
    files = sorted(p for p in (pathlib.Path(HERE) / 'plugins').rglob('*.py') if p.name != '__init__.py')
    return [importlib.import_module('.'.join(p.relative_to(os.path.dirname(HERE)).parts)[:-3]).run() for p in files]
""",
    "a helper that is given the package's name": """
def discover(package):
    module = importlib.import_module(package)
    names = [each.name for each in pkgutil.iter_modules(module.__path__) if not each.ispkg]
    return [importlib.import_module(f'{package}.{name}').run() for name in names]
def load():
    return discover('mill.plugins')
""",
    "a class that is given the folder": f"""
class Manager:
    def __init__(self, folder):
        self.folder = folder
    def load(self):
        names = [p.stem for p in self.folder.iterdir() if p.suffix == '.py' and p.stem[0] != '_']
        return [{RUN} for name in sorted(names)]
load = Manager(pathlib.Path(__file__).resolve().parents[1] / 'mill' / 'plugins').load
""",
    "files run by their path": """
def load():
    files = sorted(glob.glob('mill/plugins/[a-z]*.py'))
    return [runpy.run_path(file)['run']() for file in files]
""",
}


def given_plugins(trial, loader):
    files = f"--- mill/__init__.py\n--- mill/plugins/__init__.py\n--- {PLUGIN}\n{CODE}"
    trial.given(f"{files}--- mill/loader.py\n{HEAD}{loader}", "from mill.loader import load\nload()")


@pytest.mark.parametrize("loader", LOADERS)
def test_a_loader_finds_the_same_plugins(trial, loader):
    given_plugins(trial, LOADERS[loader])
    trial.split(40, source=PLUGIN)
    assert "mill/loader.py:" in trial.said


def test_a_plugin_becomes_a_package_where_the_loader_takes_packages(trial):
    listed = "pkgutil.iter_modules([HERE + '/plugins'])"
    given_plugins(trial, f"def load():\n    return [{RUN} for _, name, _ in {listed}]\n")
    trial.split(40, source=PLUGIN)
    assert "mill/plugins/sync/__init__.py" in trial.new_files()


def test_a_move_makes_no_new_plugin_unless_allowed(trial):
    given_plugins(trial, LOADERS["glob of the folder"])
    command = f"move {PLUGIN} read_1 --to mill/plugins/reading.py"
    trial.fails(command, "mill/loader.py:5", "--allow location", exit_code=1)
    trial.run(f"{command} --allow location")


def test_a_listing_of_another_folder_changes_nothing(trial):
    loader = LOADERS["glob of the folder"]
    trial.given(f"{CODE}--- mill/plugins/__init__.py\n--- mill/loader.py\n{HEAD}{loader}", "big.run()")
    trial.split(40)
    assert "mill/big/__init__.py" in trial.new_files()


def test_a_package_that_lists_itself_gets_no_new_members(trial):
    listing = (
        "import pkgutil\n\n\ndef names():\n    return [each.name for each in pkgutil.iter_modules(__path__)]\n\n\n"
    )
    files = f"--- mill/__init__.py\n--- mill/plugins/one.py\n--- mill/plugins/__init__.py\n{listing}{CODE}"
    trial.given(files, "from mill import plugins\nplugins.names(), plugins.run()")
    trial.split(45, source="mill/plugins/__init__.py")


def test_a_django_command_stays_the_only_one(trial):
    command = "mill/management/commands/sync.py"
    packages = "".join(f"--- mill/{each}__init__.py\n" for each in ("", "management/", "management/commands/"))
    probe = "from django.core.management import find_commands\nfind_commands('mill/management')"
    trial.given(f"{packages}--- {command}\nimport django\n\n\n{CODE}", probe, site=True)
    trial.split(40, source=command)


@pytest.mark.parametrize(
    ("file", "line"),
    [("Procfile", "worker: python -m mill.big"), ("Dockerfile", 'CMD ["python", "-m", "mill.big"]')],
)
def test_a_module_without_a_main_block_still_runs_with_dash_m(trial, file, line):
    probe = "import subprocess, sys\nsubprocess.check_output([sys.executable, '-m', 'mill.big'])"
    trial.given(f"{CODE}\n\nprint(run())\n--- {file}\n{line}\n--- app.py\nimport mill.big\n", probe)
    trial.split(40)


def test_a_version_that_a_script_searches_for_stays_in_the_file(trial):
    reader = "import re\nFOUND = re.findall('^VERSION = .*', open('mill/big.py').read(), re.M)\n"
    trial.given(f"VERSION = '1.4'\n\n\ndef f():\n    return VERSION\n--- app.py\n{reader}", "app.FOUND")
    trial.fails("move mill/big.py VERSION --to mill/new.py", "app.py:2", "--allow location:VERSION", exit_code=1)


def test_a_configuration_file_that_a_tool_runs_by_its_path_finds_its_modules(trial):
    probe = "import runpy\nrunpy.run_path('docs/conf.py')['run']()"
    trial.given(f"--- docs/conf.py\n{CODE}", probe, roots=["docs"])
    trial.split(45, source="docs/conf.py")
    trial.roots = ["."]
    assert trial.python(trial.probe) == trial.expected


def test_an_alembic_revision_stays_the_only_file_in_its_folder(trial):
    probe = "import glob\nglob.glob('db/versions/*.py')"
    trial.given(f"--- alembic.ini\n--- db/versions/a1_init.py\n{CODE}", probe, roots=["db/versions"])
    trial.split(45, source="db/versions/a1_init.py")


def test_nothing_leaves_the_setup_script(trial):
    trial.given(f"--- setup.py\n{CODE}\n\ndef setup(): ...\n\n\nsetup()\n", "1")
    trial.fails("move setup.py read_1 --to helpers.py", "source distribution", "--allow location", exit_code=1)


@pytest.mark.parametrize("name", ["01_load", "load-all", "gunicorn.conf", "import", "1_📈_Plot"])
def test_a_file_that_no_import_can_name_is_split_beside_itself(trial, name):
    path = f"jobs/{name}.py"
    code = f"{CODE}\n\ndef own():\n    return __doc__\n\n\ndef read_own():\n    return own(), read_2()\n"
    probe = f"import runpy\ng = runpy.run_path({path!r})\ng['run'](), g['read_own']()"
    trial.given(f"--- {path}\n{code}", probe, roots=["jobs"])
    trial.split(45, source=path)
    trial.roots = ["."]
    assert trial.python(trial.probe) == trial.expected
    trial.fails(f"move {path} read_own --to jobs/own.py --late-imports", "`own`", "rename the file", exit_code=1)


def test_a_test_file_with_a_dash_in_its_name_is_split(scratch):
    scratch.write({"test_big-one.py": functions("test_read", "test_write", body="assert {number} >= 0")})
    scratch.splitter("plan", "test_big-one.py", "--max-lines", "30")
    scratch.splitter("apply")
    assert "12 passed" in scratch.python("import pytest; pytest.main(['-q', '-p', 'no:cacheprovider'])")


@pytest.mark.parametrize("path", ["docs/conf.py", "jupyterhub_config.py"])
def test_code_that_reads_a_name_which_its_tool_supplies_stays(trial, path):
    code = f"{CODE}\n\nEARLY = given + 1\n\n\ndef late():\n    return given\n"
    probe = f"import runpy\ng = runpy.run_path({path!r}, {{'given': 3}})\ng['EARLY'], g['late']()"
    trial.given(f"--- {path}\n{code}", probe, roots=[".", "docs"])
    trial.split(45, source=path)
    assert "--allow namespace:given" in trial.said


def test_alembic_can_still_run_its_environment_by_path(trial):
    probe = "import runpy\nrunpy.run_path('migrations/env.py')['run']()"
    trial.given(f"--- migrations/env.py\n{CODE}", probe, roots=["migrations"])
    trial.split(45, source="migrations/env.py")
    trial.roots = ["."]
    assert trial.python(trial.probe) == trial.expected


def test_each_dag_is_still_found_in_one_file(trial):
    probe = "import glob, runpy\nfiles = glob.glob('dags/**/*.py', recursive=True)\n"
    probe += "[name for file in files for name in runpy.run_path(file) if name == 'nightly']"
    code = f"import airflow\n\n\n{CODE}\n\nnightly = airflow.DAG()\n"
    trial.given(
        f"--- dags/etl.py\n{code}--- airflow.py\nfrom logging import basicConfig as DAG\n", probe, roots=[".", "dags"]
    )
    trial.split(45, source="dags/etl.py")


def test_code_that_takes_the_text_of_its_own_file_is_pointed_out(trial):
    trial.given("def f(): ...\n\n\ndef text():\n    return open(__file__).read()\n", "1")
    trial.move("f")
    assert "mill/big.py:5: this takes the text" in trial.said


def test_a_script_that_a_function_imports_again_is_warned_that_it_may_run_once(trial):
    peer = "--- mill/peer.py\ndef visit():\n    from mill.big import g\n    return g()\n"
    script = "def f():\n    return g()\n\ndef g(): ...\n\nprint(1)\n\nif __name__ == '__main__':\n    visit()\n"
    trial.given(f"from mill.peer import visit\n\n{script}{peer}", "big.f()")
    trial.move("f", flags="--late-imports")
    assert "will run only once" in trial.said
