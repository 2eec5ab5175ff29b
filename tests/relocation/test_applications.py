"""Whole-module moves in applications: strings, scripts, and code that goes by a module's place."""

import pytest

from splitter.errors import Refusal
from tests.relocation.moving import move

ORDERS = {"shop/__init__.py": "", "shop/orders.py": "def created():\n    return 1\n\n\nclass Order:\n    pass\n"}
LOADER = """
    from importlib import import_module

    def load(path):
        module, _, name = path.rpartition(".")
        return getattr(import_module(module), name)
"""


@pytest.mark.parametrize("loader", [{}, {"loader.py": LOADER}])
@pytest.mark.parametrize(
    "code",
    [
        'ORDER_TOPIC = "shop.orders.created"',
        'class Row:\n    __tablename__ = "shop.orders"',
        'def f(bus):\n    bus.publish("shop.orders.created")',
        'ROUTE = {"event": "shop.orders.created"}',
        'def f(user):\n    return user.has_perm("shop.orders")',
    ],
)
def test_a_string_that_is_data_is_left_and_listed(scratch, code, loader):
    scratch.write({**ORDERS, **loader, "events.py": f"{code}\n"})
    notes = move(scratch, "shop/orders.py", "shop/sales/orders.py")
    assert scratch.read("events.py") == f"{code}\n"
    assert f"events.py:{code.count(chr(10)) + 1}: left the string `shop.orders" in notes
    assert "still names" not in notes


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": "import importlib\nTOPIC = 'shop.orders'\nfound = importlib.import_module(TOPIC).created"},
        {"app.py": "import importlib\nfor tab in ['shop.orders']:\n found = importlib.import_module(tab).created"},
        {"app.py": "from loader import load\nNEXT = 'shop.orders.created'\nfound = load(NEXT)", "loader.py": LOADER},
        {"app.py": "import pkgutil\nEVENTS = {'a': 'shop.orders:created'}\nfound = pkgutil.resolve_name(EVENTS['a'])"},
        {"app.py": "from loader import load\nEVENT_HANDLERS = ['shop.orders.created']\nfound = load(*EVENT_HANDLERS)"}
        | {"loader.py": LOADER},
    ],
)
def test_a_string_that_is_imported_follows_and_is_listed(scratch, files):
    scratch.write({**ORDERS, **files})
    notes = move(scratch, "shop/orders.py", "shop/sales/orders.py")
    assert scratch.python("import app; print(app.found())") == "1\n"
    assert "app.py:2: rewrote the string `shop.orders" in notes


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("site/settings.py", 'SOCIAL_AUTH_PIPELINE = ["shop.orders.created"]\n'),
        ("beat.py", 'SCHEDULE = {"nightly": {"task": "shop.orders.created"}}\n'),
        ("worker.py", 'app = Celery(include=["shop.orders"])\n'),
        ("test_a.py", 'def test(monkeypatch):\n    monkeypatch.setattr("shop.orders.created", None)\n'),
        ("cron.py", 'from timers import Timer\n\nTIMER = Timer()\nTIMER.daily("shop.orders.created")\n'),
        ("settings.py", 'MESSAGE_STORAGE = "shop.orders.Order"\n'),
        ("hooks.py", 'install("shop.orders.Order")\n'),
    ],
)
def test_a_string_that_a_library_reads_follows(scratch, path, text):
    scratch.write({**ORDERS, path: text})
    move(scratch, "shop/orders.py", "shop/sales.py")
    assert scratch.read(path) == text.replace("shop.orders", "shop.sales")


def test_a_constant_that_another_file_imports_follows(scratch):
    app = "import importlib, names\nprint(importlib.import_module(names.EVENTS).created())\n"
    scratch.write({**ORDERS, "names.py": 'EVENTS = "shop.orders"\n', "app.py": app})
    move(scratch, "shop/orders.py", "shop/sales.py")
    assert scratch.python("import app") == "1\n"


def test_the_names_of_urls_are_no_modules(scratch):
    urls = 'include(("{}.orders", "shop"), namespace="shop")\nNEXT = "shop:orders"\n'
    scratch.write({**ORDERS, "settings.py": urls.format("shop")})
    move(scratch, "shop", "store")
    assert scratch.read("settings.py") == urls.format("store")


def test_a_string_that_nothing_could_import_is_left(scratch):
    scratch.write({**ORDERS, "app.py": 'print("shop.orders")\n', "bus.yaml": "topic: shop.orders.created\n"})
    notes = move(scratch, "shop/orders.py", "shop/sales.py")
    assert scratch.python("import app") == "shop.orders\n"
    assert "app.py:1: left" in notes and "bus.yaml:1: left" in notes


def test_a_namesake_in_another_project_keeps_its_strings(scratch):
    settings = '[project.scripts]\nrun = "app.main:run"\n'
    for service in ("billing", "search"):
        files = {"pyproject.toml": settings, "app/__init__.py": "", "app/main.py": "def run(): ...\n"}
        scratch.write({f"{service}/{name}": text for name, text in files.items()})
    scratch.write({"deploy.yaml": "serve: app.main:run\n"})
    notes = move(scratch, "billing/app/main.py", "billing/app/server.py")
    assert scratch.read("billing/pyproject.toml") == settings.replace("main", "server")
    assert scratch.read("search/pyproject.toml") == settings and "search/" not in notes
    assert scratch.read("deploy.yaml") == "serve: app.main:run\n" and "deploy.yaml:1:" in notes


@pytest.mark.parametrize(("path", "first_line"), [("bin/run", "#!/usr/bin/env python3"), ("site.wsgi", "")])
def test_a_script_without_the_suffix_follows(scratch, path, first_line):
    scratch.write({**ORDERS, path: f"{first_line}\nfrom shop import orders\nprint(orders.created())\n"})
    scratch.write({"bin/deploy": "#!/bin/sh\necho from shop import orders\n"})
    (scratch.root / path).chmod(0o755)
    move(scratch, "shop/orders.py", "shop/sales/book.py")
    assert scratch.python(f"import runpy; runpy.run_path({path!r})") == "1\n"
    assert (scratch.root / path).stat().st_mode & 0o100
    assert "from shop import orders" in scratch.read("bin/deploy")


FLASK = """
    import os
    import sys

    class Flask:
        def __init__(self, name):
            self.folder = os.path.join(os.path.dirname(sys.modules[name].__file__), "templates")
"""


def test_an_application_keeps_its_templates(scratch):
    web = "from flask import Flask\napp = Flask(__name__)\n"
    scratch.write({**ORDERS, "flask.py": FLASK, "shop/web.py": web, "shop/templates/a.html": "", "web.py": web})
    said = scratch.splitter("move", "shop/web.py", "--to", "shop/http/web.py").output
    assert "shop/http/web.py:2: the application is now given `shop`" in said
    assert scratch.python("import os, shop.http.web as web; print(os.listdir(web.app.folder))") == "['a.html']\n"
    scratch.write({"templates/a.html": ""})
    with pytest.raises(Refusal, match=r"web\.py:2.*root_path"):
        move(scratch, "web.py", "shop/main.py")


APP = {
    "settings.py": 'INSTALLED_APPS = ["blog"]\n',
    "blog/__init__.py": "",
    "blog/models.py": "from django.db import models\n\nclass Post(models.Model):\n    pass\n",
    "blog/apps.py": 'from django.apps import AppConfig\n\nclass BlogConfig(AppConfig):\n    name = "blog"\n',
}


def test_an_app_that_would_lose_its_label_is_refused(scratch):
    scratch.write(APP)
    said = scratch.splitter("move", "blog", "--to", "news", exit_code=1).output
    assert "blog/models.py:3" in said and 'label = "blog"' in said
    scratch.splitter("move", "blog", "--to", "news", "--allow", "module-name")
    assert scratch.read("settings.py") == 'INSTALLED_APPS = ["news"]\n'


@pytest.mark.parametrize(("new", "label"), [("apps/blog", ""), ("news", '    label = "blog"\n')])
def test_an_app_that_keeps_its_label_moves(scratch, new, label):
    scratch.write({**APP, "blog/apps.py": APP["blog/apps.py"] + label})
    move(scratch, "blog", new)
    assert scratch.read(f"{new}/apps.py").endswith(f'name = "{new.replace("/", ".")}"\n{label}')


@pytest.mark.parametrize(
    ("files", "old", "new", "place"),
    [
        (
            {"shop/a.py": "import inspect\nH = inspect.getfile(inspect.currentframe())\n"},
            "shop/a.py",
            "b.py",
            "b.py:2:",
        ),
        ({"shop/a.py": "from celery import shared_task\n@shared_task\ndef f(): ...\n"}, "shop/a.py", "b.py", "b.py:3:"),
        ({"shop/a.py": "import dotenv\ndotenv.load_dotenv()\n", "shop/.env": ""}, "shop/a.py", "b.py", "b.py:2:"),
        ({"t/x/conftest.py": "X = 1\n", "t/x/test_a.py": ""}, "t/x/test_a.py", "t/test_a.py", "t/x/conftest.py:1:"),
        ({"a.py": "__lazy_modules__ = ['shop']\nfrom shop import orders\n"}, "shop/orders.py", "b/c.py", "a.py:1:"),
    ],
)
def test_what_can_not_follow_gets_a_warning(scratch, files, old, new, place):
    scratch.write({**ORDERS, **files})
    assert place in scratch.splitter("move", old, "--to", new).output.partition("Warnings")[2]


PLUGINS = {
    "shop/plugins/__init__.py": "",
    "shop/plugins/csv_out.py": "NAME = 'csv'\n",
    "shop/load.py": """
        import importlib
        import pkgutil

        from shop import plugins

        FOUND = [
            importlib.import_module(f"{plugins.__name__}.{m.name}") for m in pkgutil.iter_modules(plugins.__path__)
        ]
    """,
}
COMMANDS = {"blog/management/commands/tidy.py": "from django.core.management import BaseCommand\n"}
TASKS = {"blog/tasks.py": "X = 1\n", "worker.py": "app.autodiscover_tasks()\n"}


@pytest.mark.parametrize(
    ("files", "old", "new", "place"),
    [
        (PLUGINS, "shop/plugins/csv_out.py", "shop/csv_out.py", "shop/load.py:7"),
        ({**APP, **COMMANDS}, "blog/management/commands/tidy.py", "blog/tidy.py", "tidy.py:1"),
        (APP, "blog/models.py", "blog/db/models.py", "blog/models.py:1"),
        ({**APP, **TASKS}, "blog/tasks.py", "blog/jobs.py", "blog/tasks.py:1"),
        ({**APP, "blog/templatetags/tags.py": "X = 1\n"}, "blog/templatetags/tags.py", "blog/tags.py", "tags.py:1"),
        ({"t/conftest.py": "X = 1\n"}, "t/conftest.py", "t/fixtures.py", "t/conftest.py:1"),
    ],
)
def test_a_module_that_is_found_by_place_moves_only_when_allowed(scratch, files, old, new, place):
    scratch.write({**ORDERS, **files})
    said = scratch.splitter("move", old, "--to", new, exit_code=1).output
    assert place in said and "--allow location" in said
    scratch.splitter("move", old, "--to", new, "--allow", "location")
    assert (scratch.root / new).exists()


@pytest.mark.parametrize(
    "arguments", [["shop/plugins", "--to", "shop/addons"], ["shop/plugins/csv_out.py", "--to", "shop/out.py", "--shim"]]
)
def test_plugins_are_still_found(scratch, arguments):
    scratch.write({**ORDERS, **PLUGINS})
    scratch.splitter("move", *arguments)
    assert scratch.python("from shop.load import FOUND; print([each.NAME for each in FOUND])") == "['csv']\n"


def test_a_name_that_only_looks_special_moves_quietly(scratch):
    scratch.write({**ORDERS, **APP, "shop/conf.py": "X = 1\n", "shop/models.py": "Y = 1\n"})
    for old, new in [("shop/conf.py", "shop/options.py"), ("shop/models.py", "shop/db/rows.py")]:
        assert "Warnings" not in scratch.splitter("move", old, "--to", new).output


def test_lazy_imports_stay_lazy(scratch):
    listed = "__lazy_modules__ = ['shop.orders']\nimport shop.orders\n"
    scratch.write({**ORDERS, "a.py": "lazy from shop import orders, other\nlazy import shop.orders\n", "b.py": listed})
    move(scratch, "shop/orders.py", "shop/sales/orders.py")
    assert [line[:5] for line in scratch.read("a.py").splitlines()] == ["lazy "] * 3
    assert scratch.read("b.py") == listed.replace("shop.", "shop.sales.")


@pytest.mark.parametrize("call", ['import_module(f"{PACKAGE}.{kind}")', '__import__("shop.%s" % kind)'])
def test_an_import_by_a_computed_name_is_pointed_out(scratch, call):
    loader = f'from importlib import import_module\nPACKAGE = "shop"\ndef load(kind):\n    return {call}\n'
    scratch.write({"shop/__init__.py": "", "shop/redis.py": "", "main.py": loader})
    assert "main.py:4: picks modules" in scratch.splitter("move", "shop/redis.py", "--to", "cache.py").output
