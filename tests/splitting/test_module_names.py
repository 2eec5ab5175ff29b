"""`__module__` is kept where something goes by it, pointed out where something may, and left to change elsewhere."""

import pytest

from tests.splitting.trial import functions

KEY = "f'{thing.__module__}.{thing.__name__}'"
REGISTRY = f"--- mill/jobs.py\nJOBS = {{}}\ndef add(thing):\n    JOBS[{KEY}] = thing\n    return thing\n"
JOBS = "import mill.big, mill.jobs\nlist(mill.jobs.JOBS)"

KEPT = {
    "a decorator": (f"from mill.jobs import add\n\n@add\ndef f(): ...\n{REGISTRY}", JOBS),
    "a decorator's helper": (
        f"from mill.jobs import job\n\n@job(1)\ndef f(): ...\n{REGISTRY}def job(n):\n    return lambda f: add(f)\n",
        JOBS,
    ),
    "a subclass hook": (
        f"from mill.jobs import Base\n\nclass f(Base): ...\n{REGISTRY}"
        "class Base:\n    def __init_subclass__(cls):\n        add(cls)\n",
        JOBS,
    ),
    "a metaclass": (
        f"from mill.jobs import Base\n\nclass f(Base): ...\n{REGISTRY}"
        "class Meta(type):\n    def __init__(cls, *rest):\n        add(cls)\nclass Base(metaclass=Meta): ...\n",
        JOBS,
    ),
    "a name in a settings file": (
        f"def f(): ...\n{REGISTRY}--- cron.yml\njob: mill.big.f\n"
        "--- app.py\nfrom mill import big, jobs\njobs.add(big.f)\n",
        f"import app\n{JOBS}",
    ),
    "a name in a setting, and a reader of any instance": (
        "class f(Exception): ...\n--- mill/retry.py\nRETRY_ON = ['mill.big.f']\ndef retries(error):\n"
        f"    thing = type(error)\n    return {KEY} in RETRY_ON\n",
        "import mill.retry\nmill.retry.retries(big.f())",
    ),
    "a base that looks into its subclass's module": (
        "from mill.base import View\n\nSIZE = 1\n\nclass f(View): ...\n--- mill/base.py\nimport importlib\n"
        "class View:\n    def size(self):\n        return importlib.import_module(type(self).__module__).SIZE\n",
        "big.f().size()",
    ),
    "a helper that reads its caller's name": (
        "from mill.logs import label\n\nf = label()\n--- mill/logs.py\nimport inspect\n"
        "def label():\n    return inspect.currentframe().f_back.f_globals['__name__']\n",
        "big.f",
    ),
}


@pytest.mark.parametrize("case", KEPT)
def test_the_name_is_kept_where_it_is_used(trial, case):
    trial.given(*KEPT[case])
    trial.move("f")
    assert "--allow module-name:f" in trial.said


def test_a_name_that_a_doctest_expects_is_kept_whatever_is_allowed(trial):
    document = "--- docs/use.md\n>>> from mill.big import f\n>>> f\n<class 'mill.big.f'>\n"
    trial.given(f"class f: ...\n{document}", "import doctest\ndoctest.testfile('docs/use.md', module_relative=False)")
    trial.move("f", flags="--allow all")


def test_a_task_keeps_its_name_through_the_projects_own_decorator(trial):
    jobs = "--- mill/jobs.py\nimport celery\ndef job(f):\n    return celery.shared_task(bind=False)(f)\n"
    trial.given(f"from mill.jobs import job\n\n@job\ndef f(): ...\n{jobs}", "big.f.name", site=True)
    trial.run("move mill/big.py f --to mill/new.py")
    assert trial.python(trial.probe) == trial.expected


def test_a_moved_doctest_still_has_the_names_that_it_uses(trial):
    source = 'def g():\n    return 1\n\ndef f():\n    """\n    >>> g()\n    1\n    """\n'
    probe = "import doctest, sys\ntuple(doctest.testmod(sys.modules[big.f.__module__]))"
    trial.given(f"{source}--- pytest.ini\n[pytest]\naddopts = --doctest-modules\n", probe)
    assert "__name__" not in trial.move("f")


def test_the_user_may_let_the_name_change(trial):
    trial.given(KEPT["a decorator"][0], "big.f()")
    assert "__name__" not in trial.move("f", flags="--allow module-name:f")


CHANGES_SILENTLY = {
    "copied to a wrapper": "def wrap(f):\n    def g(): ...\n    g.__module__ = f.__module__\n    return g\n",
    "in an error": "def wrap(f):\n    if not callable(f):\n        raise TypeError(f.__module__)\n    return f\n",
}


@pytest.mark.parametrize("case", CHANGES_SILENTLY)
def test_no_code_is_generated_where_nothing_needs_the_name(trial, case):
    trial.given(f"from mill.tools import wrap\n\n@wrap\ndef f(): ...\n--- mill/tools.py\n{CHANGES_SILENTLY[case]}", "1")
    assert "mill.big" not in trial.move("f") and "module-name" not in trial.said


WARNED = {
    "passed on": (
        f"def f(): ...\n{REGISTRY}--- app.py\nfrom mill import big, jobs\njobs.add(big.f)\n",
        "mill/jobs.py:3",
    ),
    "an instance passed on": (
        "class f: ...\n--- mill/keys.py\ndef key(thing):\n    return type(thing).__module__\n"
        "--- app.py\nfrom mill import big, keys\nkeys.key(big.f())\n",
        "mill/keys.py:2",
    ),
    "listed among a base's subclasses": (
        "from mill.base import Base\n\nclass f(Base): ...\n--- mill/base.py\nclass Base: ...\n"
        "def names():\n    return [each.__module__ for each in Base.__subclasses__()]\n",
        "mill/base.py:3",
    ),
    "kept by a decorator, and read elsewhere": (
        "from mill.jobs import add\n\n@add\ndef f(): ...\n"
        "--- mill/jobs.py\nJOBS = []\ndef add(f):\n    JOBS.append(f)\n"
        "--- run.py\nfrom mill.jobs import JOBS\ndef names():\n    return [each.__module__ for each in JOBS]\n",
        "run.py:3",
    ),
    "read by a base": (
        "from mill.base import Base\n\nclass f(Base): ...\n"
        "--- mill/base.py\nclass Base:\n    def key(self):\n        return self.__module__\n",
        "mill/base.py:3",
    ),
    "a caller's name, in a function": (
        "from mill.logs import label\n\ndef f():\n    return label()\n"
        "--- mill/logs.py\nimport sys\ndef label():\n    return sys._getframe(1).f_globals['__name__']\n",
        "mill/logs.py:3",
    ),
}


@pytest.mark.parametrize("case", WARNED)
def test_other_reads_are_pointed_out_if_the_definition_moves(trial, case):
    text, place = WARNED[case]
    trial.given(f"def other(): ...\n\n{text}", "1", sortable=False)
    trial.move("other", "mill/other.py")
    assert place not in trial.said
    trial.move("f")
    assert place in trial.said and "--keep-module-names" in trial.said


MODELS = """
--- mill/__init__.py
--- mill/models.py
from django.db import models

class Cage(models.Model):
    size = models.IntegerField()
--- barn/__init__.py
--- barn/apps.py
"""
LABEL = """
import django.conf
django.conf.settings.configure(INSTALLED_APPS=["mill", "barn"])
django.setup()
from mill.models import Cage
Cage._meta.label
"""


@pytest.mark.parametrize(("destination", "is_kept"), [("mill/models/cage.py", False), ("barn/cage.py", True)])
def test_a_django_model_keeps_its_module_only_outside_its_app(trial, destination, is_kept):
    trial.given(MODELS, LABEL, site=True)
    trial.run(f"move mill/models.py Cage --to {destination}")
    assert trial.python(trial.probe) == trial.expected
    assert ("__name__" in trial.read(destination)) == is_kept


PUBLIC = """--- mill/tools.py
def public(f):
    names = f.__globals__
    names.setdefault("__all__", []).append(f.__name__)
    return f
"""


def test_decorators_that_build_dunder_all_stay_unless_allowed(trial):
    code = functions("read", "write").replace("def read", "@public\ndef read")
    trial.given(f"from mill.tools import public\n\n\n{code}{PUBLIC}", "sorted(big.__all__)")
    trial.fails("move mill/big.py read_1 --to mill/new.py", "`__all__`", "--allow namespace:public", exit_code=1)
    trial.plan(55)
    trial.apply()
    trial.run("undo")
    trial.split(40, "--allow namespace:public")
    assert not trial.home_of("read_1").endswith("__init__.py")


def test_names_that_a_helper_binds_in_its_caller_are_still_found(trial):
    helper = (
        "import sys\ndef define(name):\n    setattr(sys.modules[sys._getframe(1).f_globals['__name__']], name, 1)\n"
    )
    trial.given(
        f"from mill.tools import define\n\ndefine('LOW')\n\ndef f():\n    return LOW\n--- mill/tools.py\n{helper}",
        "big.f(), big.LOW",
    )
    trial.move_or_refuse("f")


def test_pickles_still_name_a_module_that_an_unpickler_allows(trial):
    store = (
        "--- mill/store.py\nimport io, pickle\nclass Safe(pickle.Unpickler):\n    def find_class(self, module, name):\n"
        "        assert module in ['mill.big']\n        return super().find_class(module, name)\n"
        "def copy(thing):\n    return Safe(io.BytesIO(pickle.dumps(thing))).load()\n"
    )
    trial.given(f"class f: ...\n{store}", "from mill.store import copy\ncopy(big.f) is big.f")
    trial.move("f")


@pytest.mark.parametrize(
    "lookup", ["f.__globals__.get('PREFIX', '')", "getattr(sys.modules[f.__module__], 'PREFIX', '')"]
)
def test_a_decorator_still_finds_a_variable_of_its_users_module(trial, lookup):
    tools = f"--- mill/tools.py\nimport sys\ndef view(f):\n    f.prefix = {lookup}\n    return f\n"
    code = f"from mill.tools import view\n\nPREFIX = '/a'\n\n@view\ndef f(): ...\n\n{functions('read', 'write')}"
    trial.given(code + tools, "big.f.prefix")
    trial.split(40)
    assert "--allow namespace:view" in trial.said


def test_a_warning_filter_still_matches_the_moved_code(trial):
    app = "--- app.py\nimport warnings\nwarnings.filterwarnings('error', module=r'mill\\.big$')\n"
    trial.given(f"import warnings\n\ndef f():\n    warnings.warn('old')\n{app}", "big.f.__module__")
    trial.move("f")
    assert "app.py:2" in trial.said


@pytest.mark.parametrize("expected", ["mill.big.Oops: no", "<mill.big.Oops object at"])
def test_a_name_that_a_test_expects_in_output_is_kept(trial, expected):
    trial.given(f"class Oops(Exception): ...\n--- test_f.py\nimport mill.big\nOUTPUT = {expected!r}\n", "big.Oops")
    trial.move("Oops")
