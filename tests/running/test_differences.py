"""Splits made by hand, with faults that only show in the running program."""

import sys

import pytest

import splitter

REGISTRY = "HANDLERS = {}\ndef register(function):\n    HANDLERS[function.__name__] = function\n    return function\n"
WORK = "def work():\n    return 'worked'\n"


def moved(head, setup, definition, name):
    """`definition` leaves, and so comes to run before `setup`."""
    old = {"shop/big.py": f"{head}\n{setup}\n{definition}\n"}
    rest = f"{head}\nfrom shop.part import {name}\n{setup}\n"
    return old, {"shop/big.py": rest, "shop/part.py": f"{head}\n{definition}\n"}


@pytest.mark.parametrize(
    ("head", "setup", "definition", "expected"),
    [
        ("import os", "os.environ['SHOP'] = 'hunter2'", "X = os.getenv('SHOP')", "part.py:2: `shop.big.X` differs"),
        ("import os", "os.chdir('shop')", "X = [os.path.basename(os.getcwd())]", "`shop.big.X[0]` differs"),
        ("", "print('one')", "X = print('two')", "what is printed to stdout differs in its order"),
        ("import decimal", "decimal.getcontext().prec = 3", "X = decimal.Decimal(1) / 3", "`shop.big.X` differs"),
        (
            "import os",
            "os.environ['SHOP'] = 'hunter2'",
            "def X(url=os.getenv('SHOP')):\n    return url",
            "`shop.big.X.__defaults__[0]` differs",
        ),
        (
            "import logging.config",
            "logging.config.dictConfig({'version': 1})",
            "X = logging.getLogger('jobs')",
            "`shop.big.X.disabled` differs",
        ),
        (
            "from shop.registry import register",
            "@register\ndef first():\n    return 1",
            "@register\ndef X():\n    return 2",
            "`shop.registry.HANDLERS` differs in its order",
        ),
    ],
)
def test_code_that_runs_too_early(by_hand, head, setup, definition, expected):
    old, new = moved(head, setup, definition, "X")
    found, _ = by_hand({**old, "shop/registry.py": REGISTRY}, new)
    assert expected in found
    assert "hunter2" not in found


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        ("import os\nos.environ['MODE'] = 'hunter2'", "`os.environ` differs: it lost 'MODE'"),
        ("import logging\nlogging.basicConfig(level=20)", "`loggers['root']['level']` differs"),
        ("import warnings\nwarnings.simplefilter('error', UserWarning)", "`warnings.filters` differs"),
        ("import atexit\natexit.register(int)", "atexit handlers differs"),
        ("import json\ndef dumps(value):\n    return ''\njson.dumps = dumps", "`json.dumps` differs: it lost <dumps>"),
        ("from shop import settings\nsettings.DEBUG = True", "`shop.settings.DEBUG` differs"),
        ("from shop.registry import register\n@register\ndef ping():\n    pass", "it lost <ping> under 'ping'"),
    ],
)
def test_an_importer_that_no_longer_runs_the_old_module(by_hand, effect, expected):
    shared = {"shop/registry.py": REGISTRY, "shop/settings.py": "DEBUG = False\n"}
    app = "from shop import settings\nfrom shop.{} import work\n"
    found, _ = by_hand(
        {**shared, "shop/big.py": f"{effect}\n{WORK}", "app.py": app.format("big")},
        {"shop/big.py": f"from shop.jobs import work\n{effect}\n", "shop/jobs.py": WORK, "app.py": app.format("jobs")},
    )
    assert expected in found and "when `app` is imported first" in found
    assert "hunter2" not in found


def test_shared_state_that_was_copied_and_a_name_that_was_forgotten(by_hand):
    put = "def put(key):\n    SEEN[key] = LIMIT\n"
    found, _ = by_hand(
        {"shop/big.py": f"SEEN = {{}}\nLIMIT = 3\n{put}"},
        {"shop/big.py": "from shop.part import put\nSEEN = {}\nLIMIT = 3\n", "shop/part.py": f"SEEN = {{}}\n{put}"},
    )
    assert "`shop.big.put -> SEEN` differs: it was one object" in found
    assert "`shop.big.put -> LIMIT` differs: it is no longer defined" in found


def test_a_cycle_that_shows_from_one_side_only(by_hand):
    child = "class Child(Base):\n    size = 2\n"
    found, _ = by_hand(
        {"shop/big.py": f"class Base:\n    size = 1\n{child}"},
        {
            "shop/big.py": "class Base:\n    size = 1\nfrom shop.part import Child\n",
            "shop/part.py": f"from shop.big import Base\n{child}",
        },
    )
    assert "shop/big.py:3: after the change, importing `shop.part` raises ImportError" in found


@pytest.mark.parametrize(
    ("definition", "matters"),
    [
        ("@dataclass\nclass Order:\n    owner: 'User'\n", True),
        ("def Order(owner: 'list[User]'):\n    return 1\n", False),
    ],
)
def test_lost_annotations_fail_a_class_with_fields_and_only_warn_of_a_function(by_hand, definition, matters):
    head, user = "from dataclasses import dataclass\n", "class User:\n    pass\n"
    found, notes = by_hand(
        {"shop/big.py": head + user + definition},
        {"shop/big.py": f"{head}from shop.part import Order\n{user}", "shop/part.py": head + definition},
    )
    assert "for want of `User`" in (found if matters else notes)
    assert bool(found) == matters


NOISY = """
    import dataclasses, enum, functools, logging, os, random, re, tempfile, threading, time, typing, uuid
    NOW, SECOND, PID, TOKEN = time.time(), int(time.time()), os.getpid(), uuid.uuid4()
    BY_ID = {id(each): each for each in (object(), [], {})}
    KINDS = list({type(name, (), {}) for name in "abcdefgh"})
    TWINS = {type("Twin", (), {"sizes": [[[[size]]]]}) for size in range(40)}
    SHUFFLED = random.sample(range(50), 50)
    LOCK, MISSING, WORD, T = threading.Lock(), object(), re.compile("a+"), typing.TypeVar("T")
    import traceback
    STACKS = traceback.format_stack(), traceback.extract_stack(), "".join(traceback.format_stack())
    print("started at", time.time())
    Pair = typing.NamedTuple("Pair", [("left", int)])
    class Colour(enum.Enum):
        RED = 1
    @dataclasses.dataclass
    class Box(typing.Generic[T]):
        colour: Colour = Colour.RED
    @functools.lru_cache
    def cached(box: Box):
        return BY_ID, MISSING
    class Touchy:
        @property
        def __dict__(self):
            os._exit(3)
        __class__ = size = __dict__
        __getattr__ = __repr__ = __eq__ = __len__ = __iter__ = __bool__ = lambda *_: os._exit(3)
        __hash__ = object.__hash__
    TOUCHY = [Touchy(), {Touchy(): 1}, functools.partial(print, Touchy())]
"""


def test_chance_and_new_module_names_are_no_difference_and_objects_are_not_asked(by_hand):
    found, notes = by_hand({"shop/big.py": NOISY}, {"shop/big.py": "from shop.part import *\n", "shop/part.py": NOISY})
    assert found == ""
    assert "Imported 2 modules" in notes


def test_a_module_that_moves_whole_may_change_its_name_but_not_its_folder(by_hand):
    text = "import logging, os\nlog = logging.getLogger(__name__)\nlog.setLevel(10)\nHERE = os.path.dirname(__file__)\n"
    found, _ = by_hand(
        {"shop/big.py": text}, {"shop/big.py": None, "shop/deep/__init__.py": "", "shop/deep/big.py": text}
    )
    assert found == "shop/deep/big.py:4: `shop.big.HERE` differs"


def test_a_task_that_celery_now_knows_by_another_name(by_hand):
    task = "from shop.worker import app\n@app.task\ndef send():\n    return 1\n"
    worker = """
        from celery import Celery
        app = Celery("shop")
        app.conf.beat_schedule = {"nightly": {"task": "shop.tasks.send", "schedule": 3}}
    """
    found, _ = by_hand(
        {"shop/worker.py": worker, "shop/tasks.py": task},
        {"shop/mail.py": task, "shop/tasks.py": "from shop.mail import app, send\n"},
    )
    assert "now knows it as `shop.mail.send`" in found


def test_django_models_are_imported_after_the_setup_code(by_hand):
    setup = "import django.conf; django.conf.settings.configure(INSTALLED_APPS=['shop']); django.setup()"
    head = "from django.db import models\n"
    tag = "class Tag(models.Model):\n    name = models.CharField(max_length=9)\n"
    item = "class Item(models.Model):\n    tags = models.ManyToManyField(Tag)\n"
    found, notes = by_hand(
        {"splitter.toml": f'run-setup = "{setup}"\n', "shop/models.py": head + tag + item},
        {
            "shop/models.py": None,
            "shop/models/__init__.py": f"{head}from .tags import Tag\nfrom .items import Item\n",
            "shop/models/tags.py": head + tag,
            "shop/models/items.py": f"{head}from .tags import Tag\n{item}",
        },
    )
    assert (found, "found no difference" in notes) == ("", True)


def test_a_setting_passes_over_a_known_difference(by_hand):
    old, new = moved("import os", "os.environ['SHOP'] = 'x'", "X = {'a': os.getenv('SHOP')}", "X")
    assert by_hand({**old, "splitter.toml": 'run-ignore = ["shop.*.X"]\n'}, new)[0] == ""


def test_a_terminal_shows_the_values(by_hand, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    found, _ = by_hand(*moved("import os", "os.environ['SHOP'] = 'live'", "X = os.getenv('SHOP')", "X"))
    assert "it was 'live', and is now None" in found


def test_a_range_is_run_whatever_the_working_tree_holds(by_hand, scratch):
    old, new = moved("from shop.mode import os", "os.environ['SHOP'] = 'x'", "X = os.getenv('SHOP')", "X")
    assert by_hand({**old, "shop/mode.py": "import os\n"}, new)[0]
    scratch.commit("Split")
    scratch.write({"shop/mode.py": "raise RuntimeError\n"})
    findings = splitter.verify("HEAD~1..HEAD", run=True, python=sys.executable).findings
    assert [each.symbol for each in findings if each.kind == "run"] == ["shop.big.X"]


def test_what_a_destinations_own_libraries_do_as_they_load_is_no_difference(by_hand):
    head = "import logging, multiprocessing.util\n"
    found, _ = by_hand(
        {"shop/big.py": WORK, "shop/jobs.py": head},
        {"shop/big.py": "from shop.jobs import work\n", "shop/jobs.py": head + WORK},
    )
    assert found == ""


def test_a_change_of_which_nothing_can_be_imported_does_not_pass(by_hand):
    found, _ = by_hand({"shop/big.py": "import no_such_package\n"}, {"shop/big.py": "import no_such_package  # why\n"})
    assert "nothing could be compared" in found


def test_a_module_that_an_importer_takes_out_of_sys_modules_is_still_compared_as_itself(by_hand):
    drops = "import sys\nfrom shop.big import work\ndel sys.modules['shop.big']\nJOBS = [work]\n"
    found, _ = by_hand(
        {"shop/big.py": WORK, "shop/user.py": drops},
        {"shop/big.py": "from shop.jobs import work\n", "shop/jobs.py": WORK, "shop/user.py": drops + "# changed\n"},
    )
    assert found == ""
