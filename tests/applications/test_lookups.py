"""What frameworks find by a module's name, by its variables, or by the order of its classes."""

import pytest

from tests.applications.support import assert_unchanged
from tests.splitting.trial import BIG, NEW, functions

DJANGO = (
    "import django\nfrom django.conf import settings\nsettings.configure(INSTALLED_APPS=['mill'])\ndjango.setup()\n"
)
TASKS = "import mill.big, mill.queue\nsorted(mill.queue.app.tasks)"
QUEUE = """--- mill/queue.py
import functools
from celery import Celery, shared_task

app = Celery("mill")

class Holder:
    def __init__(self):
        self.app = app

    def background(self, **options):
        return self.app.task(**options)

holder = Holder()

def slow(**options):
    return shared_task(queue="slow", **options)

def tracked(function):
    @app.task
    @functools.wraps(function)
    def wrapper(): ...
    return wrapper
"""


@pytest.mark.parametrize(
    "definition",
    [
        "@queue.holder.app.task\ndef send(): ...",
        "@queue.holder.background(bind=True)\ndef send(self): ...",
        "@queue.slow()\ndef send(): ...",
        "@queue.tracked\ndef send(): ...",
        "@queue.app.task(name=None)\ndef send(): ...",
        "def send(): ...\n\nTASK = queue.app.task(bind=False)(send)",
        "def send(): ...\n\nTASKS = [queue.app.task(each) for each in [send]]",
        "class send:\n    @staticmethod\n    @queue.app.task\n    def run(): ...",
    ],
)
def test_a_task_keeps_its_name_however_it_reaches_the_queue(application, definition):
    trial = application(f"from mill import queue\n\n{definition}\n{QUEUE}", TASKS)
    trial.run(f"move {BIG} send --to {NEW}")
    assert_unchanged(trial)


def test_a_function_that_defines_tasks_stays(application):
    trial = application("def register(app):\n    @app.task\n    def send(): ...\n", "1")
    trial.fails(f"move {BIG} register --to {NEW}", "`send`", "--allow module-name:register", exit_code=1)
    trial.move("register", flags="--allow module-name:register")


OWNER = "from pydantic import BaseModel, TypeAdapter\n\nclass Owner(BaseModel):\n    name: str = ''\n\n"
PAGE = "class Page(BaseModel):\n    owners: Owners = []\n"
QUOTED = {
    "an alias": (f"Owners = list['Owner']\n{OWNER}{PAGE}", "big.Page(owners=[{}])"),
    "an alias from elsewhere": (
        f"from mill.kinds import Owners\n{OWNER}{PAGE}--- mill/kinds.py\nAll = list['Owner']\nOwners = All | None\n",
        "big.Page(owners=[{}])",
    ),
    "an adapter": (
        f"{OWNER}def Page():\n    return TypeAdapter('list[Owner]').validate_python([{{}}])\n",
        "big.Page()",
    ),
    "a rebuilt model": (
        f"from mill.users import User\n{OWNER}Page = User.model_rebuild()\n--- mill/users.py\n"
        "from pydantic import BaseModel\n\nclass User(BaseModel):\n    boss: 'Owner'\n",
        "big.User(boss={})",
    ),
}


@pytest.mark.parametrize("case", QUOTED)
def test_pydantic_finds_a_quoted_name_in_the_module_of_its_user(application, case):
    trial = application(*QUOTED[case])
    trial.plan(40, "--pin Owner=owners --pin Page=pages")
    trial.run("apply")
    assert_unchanged(trial)
    assert b"noqa: F401" in (trial.root / trial.home_of("Page")).read_bytes()


TABLES = """\
from __future__ import annotations
import enum
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

class Base(DeclarativeBase): ...

class Role(enum.Enum):
    GUEST = 1

class User(Base):
    __tablename__ = "users"
    role: Mapped[Role] = mapped_column(primary_key=True)
"""


def test_a_table_that_keeps_its_module_still_finds_the_types_of_its_columns(application):
    trial = application(TABLES, "big.User.__module__, big.User.__table__.c.role.type")
    trial.run(f"move {BIG} User --to mill/big/users.py --keep-module-names")
    assert_unchanged(trial)


def test_a_class_stays_if_it_needs_both_its_old_module_name_and_that_module(application):
    base = "--- mill/base.py\nclass Event:\n    def __init_subclass__(cls):\n        cls.kind = cls.__module__\n"
    header = "from __future__ import annotations\nfrom dataclasses import dataclass\nfrom mill.base import Event\n"
    trial = application(f"{header}\n@dataclass\nclass Paid(Event):\n    total: int = 1\n{base}", "big.Paid()")
    trial.fails(f"move {BIG} Paid --to {NEW}", "big.py:", "--allow module-name:Paid", exit_code=1)
    trial.move("Paid", to="mill/big/paid.py")


def test_inherited_fields_keep_their_order(application):
    abstract = "class {}(models.Model):\n    {} = models.IntegerField()\n    class Meta:\n        abstract = True\n\n"
    bases = abstract.format("Stamped", "created") + abstract.format("Owned", "owner")
    text = f"from django.db import models\n\n{bases}class Order(Stamped, Owned): ...\n"
    trial = application(text, f"{DJANGO}from mill.big import Order\n[each.name for each in Order._meta.fields]")
    trial.run(f"move {BIG} Owned --to {NEW}")
    assert_unchanged(trial)


VIEW = """\
from mill.models import Order

def label():
    return Order.__name__
--- mill/models.py
from django.db import models
class Order(models.Model): ...
--- mill/utils.py
def env(): ...
"""


@pytest.mark.parametrize(
    "starter",
    [
        "--- settings.py\nfrom mill.utils import env\nINSTALLED_APPS = ['mill']\n",
        "--- mill/apps.py\nfrom django.apps import AppConfig\nfrom . import utils\nclass Mill(AppConfig): ...\n",
    ],
)
def test_no_model_is_imported_before_django_allows_it(application, starter):
    trial = application(VIEW + starter, "1")
    trial.fails(f"move {BIG} label --to mill/utils.py", "`label`", "big.py:3", "another destination", exit_code=1)


def test_what_a_destination_now_loads_is_pointed_out(application):
    trial = application(VIEW, "1")
    said = " ".join(trial.run(f"move {BIG} label --to mill/utils.py").output.split())
    assert "mill/models.py:2" in said and "runs whenever mill/utils.py is imported" in said


@pytest.mark.parametrize("call", ["Flask(import_name=__name__)", "Site(__name__)", "Flask('mill.big')"])
def test_an_application_keeps_its_folder(application, call):
    text = f"from flask import Flask\n\nclass Site(Flask): ...\n\ndef create():\n    return {call}\n\n"
    trial = application(text + functions("price", "stock"), "big.create().root_path")
    trial.plan()
    trial.run("apply")
    assert_unchanged(trial)


@pytest.mark.parametrize(
    "naming", ["--- app.py\nSETTINGS = 'mill.big'\n", "--- pytest.ini\n[pytest]\nDJANGO_SETTINGS_MODULE = mill.big\n"]
)
def test_tidy_keeps_what_a_library_finds_by_looking_through_the_module(application, naming):
    text = "from functools import cache\nfrom math import inf as LIMIT\n\n@cache\ndef _hook():\n    return LIMIT\n"
    trial = application(text + naming, "big.LIMIT, big._hook()")
    trial.move("_hook", flags="--tidy")


def test_a_script_is_warned_that_its_tasks_leave_main(application):
    trial = application(
        f"from mill import queue\n\n@queue.app.task\ndef send(): ...\n\nif __name__ == '__main__':\n    pass\n{QUEUE}",
        "1",
    )
    assert "not `__main__`" in " ".join(trial.run(f"move {BIG} send --to {NEW}").output.split())


@pytest.mark.parametrize(
    "listing",
    [
        "class Rule: ...\ndef rules():\n    return Rule.__subclasses__()\n",
        "class Rule: ...\ndef subclasses(kind):\n    return kind.__subclasses__()\nrules = lambda: subclasses(Rule)\n",
        "class Rule:\n    @classmethod\n    def every(cls):\n        return cls.__subclasses__()\nrules = Rule.every\n",
    ],
)
def test_subclasses_keep_their_order_where_another_module_lists_them(application, listing):
    text = (
        f"from mill.base import Rule\n\nclass First(Rule): ...\n\nclass Second(Rule): ...\n--- mill/base.py\n{listing}"
    )
    trial = application(text, "import mill.big, mill.base\n[each.__name__ for each in mill.base.rules()]")
    trial.move("Second")


def test_a_definition_that_is_named_after_its_file_stays(application):
    plugins = "import inspect, os\ndef plugin(c):\n    c.name = os.path.basename(inspect.getfile(c))\n    return c\n"
    trial = application(
        f"from mill.base import plugin\n\n@plugin\nclass Csv: ...\n--- mill/base.py\n{plugins}", "big.Csv.name"
    )
    trial.fails(f"move {BIG} Csv --to {NEW}", "`Csv`", "mill/base.py:3", "--allow location", exit_code=1)


@pytest.mark.parametrize(
    "loader",
    [
        "from mill import big\nFOUND = hasattr(big, 'setup')\n",
        "import importlib, pkgutil, mill\nnames = [each.name for each in pkgutil.iter_modules(mill.__path__)]\n"
        "FOUND = any(hasattr(importlib.import_module(f'mill.{name}'), 'setup') for name in names)\n",
    ],
)
def test_tidy_keeps_a_name_that_a_loader_asks_for(application, loader):
    text = f"from math import floor as setup\n\ndef run():\n    return setup(1)\n--- app.py\n{loader}"
    application(text, "app.FOUND").move("run", to="mill/big/running.py", flags="--tidy")


def test_an_importer_still_has_settings_read_before_its_own_set_up(application):
    main = "import os\nfrom mill.big import size\nos.environ['MILL'] = 'a'\n"
    text = f"import os\n\nHOST = os.getenv('MILL')\n\ndef size(): ...\n--- app.py\n{main}"
    application(text, "import app, mill.big\nmill.big.HOST").move("size")


@pytest.mark.parametrize(("text", "is_kept"), [("'big.Field.name'", True), ("'It must be a ' 'big.Field.'", False)])
def test_a_message_that_ends_in_a_class_does_not_keep_its_module(application, text, is_kept):
    source = f"from pathspec import PathSpec\n\nclass Field(PathSpec): ...\n\nNOTE = {text}\n"
    trial = application(source, "big.Field.__name__")
    trial.move("Field")
    assert trial.python("from mill import big; print(big.Field.__module__)") == f"mill.{'big' if is_kept else 'new'}\n"
