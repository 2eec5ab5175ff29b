"""Calls that resemble harmless ones of the same library, and aren't."""

import pytest

DJANGO = """
import django
from django.conf import settings

APPS = ["django.contrib." + each for each in ("admin.apps.SimpleAdminConfig", "auth", "contenttypes")]
settings.configure(INSTALLED_APPS=[*APPS, "mill"])
django.setup()
"""


@pytest.mark.parametrize(
    "steps",
    [
        "from urllib import parse\n\nparse.uses_relative.append('s3')\nSEEN = parse.urljoin('s3://a/b', 'c')",
        "import os\nimport time\nfrom datetime import datetime\n\n"
        "os.environ['TZ'] = 'AAA-7'\ntime.tzset()\nSEEN = datetime(2020, 1, 1).timestamp()",
        "import os\nimport time\n\nos.environ['TZ'] = 'AAA-7'\ntime.tzset()\nSEEN = time.timezone",
        "import argparse\nimport sys\n\nsys.argv[0] = 'mill'\nSEEN = argparse.ArgumentParser().prog",
        "import os\nfrom urllib import request\n\n"
        "os.environ['mill_proxy'] = 'a'\nSEEN = 'mill' in request.ProxyHandler().proxies",
        "import operator\n\nITEMS = {1, 2}\nLESS = operator.isub(ITEMS, {1})\nSEEN = len(ITEMS)",
        "ITEMS = [1, 2]\nLAST = list.pop(ITEMS)\nSEEN = len(ITEMS)",
        "import ipaddress\n\nHOSTS = ipaddress.ip_network('10.0.0.0/30').hosts()\nFIRST = list(HOSTS)\nSEEN = [*HOSTS]",
        "import decimal\n\nONE = decimal.Decimal(1)\ndecimal.getcontext().prec = 3\nSEEN = ONE / 3",
        "import mimetypes\n\nmimetypes.add_type('a/b', '.mill')\nSEEN = '.mill' in mimetypes.types_map",
        "import os\nfrom dataclasses import dataclass, field\n\n@dataclass\nclass Config:\n"
        "    host: str = field(default_factory=lambda: os.getenv('MILL'))\n\n"
        "os.environ['MILL'] = 'a'\nSEEN = Config().host",
    ],
    ids=[
        "schemes",
        "timestamp",
        "zone",
        "program",
        "proxies",
        "in-place",
        "unbound",
        "hosts",
        "precision",
        "types",
        "factory",
    ],
)
def test_a_reading_stays_after_what_changes_its_answer(trial, steps):
    trial.given(steps + "\n", "big.SEEN", sortable=False)
    trial.move("SEEN")


def test_an_importer_still_gets_the_admin_that_django_registers_on_import(trial):
    text = """
        from django.contrib.auth.admin import UserAdmin

        def fields():
            return UserAdmin.list_display

        def size():
            return 1
        --- app.py
        from django.contrib import admin

        from mill.big import size

        SEEN = size(), len(admin.site._registry)
    """
    trial.given(text, f"{DJANGO}import app\napp.SEEN", site=True)
    trial.run("move mill/big.py size --to mill/new.py")
    assert trial.python(trial.probe) == trial.expected


def test_an_importer_still_gets_a_proxy_of_the_user_model(trial):
    text = """
        from django.contrib.auth import get_user_model

        class Miller(get_user_model()):
            class Meta:
                proxy = True

        def size():
            return 1
        --- app.py
        from django.apps import apps

        from mill.big import size

        SEEN = size(), sorted(apps.all_models["mill"])
    """
    trial.given(text, f"{DJANGO}import app\napp.SEEN", site=True)
    trial.run("move mill/big.py size --to mill/new.py")
    assert trial.python(trial.probe) == trial.expected


def test_a_relationship_still_finds_a_class_by_its_module(trial):
    text = """
        from sqlalchemy import Column, ForeignKey, Integer
        from sqlalchemy.orm import declarative_base, relationship

        Base = declarative_base()

        class Sack(Base):
            __tablename__ = "sack"
            id = Column(Integer, primary_key=True)

        class Grain(Base):
            __tablename__ = "grain"
            id = Column(ForeignKey("sack.id"), primary_key=True)
            sack = relationship("big.Sack")
    """
    trial.given(text, "big.Grain().sack", site=True)
    trial.run("move mill/big.py Sack --to mill/new.py")
    assert trial.python(trial.probe) == trial.expected


def test_the_urls_of_the_admin_are_listed_after_its_models_are_registered(trial):
    text = """
        from django.contrib import admin
        from django.contrib.auth.models import Group

        @admin.register(Group)
        class GroupAdmin(admin.ModelAdmin):
            pass

        URLS = admin.site.urls
    """
    trial.given(
        text,
        f"{DJANGO}import mill.big as big\nlen(big.URLS[0])",
        site=True,
        sortable=False,
    )
    trial.run("move mill/big.py URLS --to mill/new.py")
    assert trial.python(trial.probe) == trial.expected


def test_an_importer_still_gets_a_constraint_that_attaches_itself(trial):
    text = """
        from sqlalchemy import UniqueConstraint

        from mill.tables import sacks

        ONE_EACH = UniqueConstraint(sacks.c.label)

        def size():
            return 1
        --- mill/tables.py
        from sqlalchemy import Column, MetaData, String, Table

        sacks = Table("sacks", MetaData(), Column("label", String))
        --- app.py
        from mill.big import size
        from mill.tables import sacks

        SEEN = size(), len(sacks.constraints)
    """
    trial.given(text, "app.SEEN", site=True)
    trial.run("move mill/big.py size --to mill/new.py")
    assert trial.python(trial.probe) == trial.expected


def test_a_metaclass_that_six_applies_may_resolve_annotations(trial):
    text = """
        from __future__ import annotations

        import six

        from mill.meta import Wired

        @six.add_metaclass(Wired)
        class Hopper:
            def fill(self, sack: Sack): ...

        class Sack(Hopper): ...
        --- mill/meta.py
        from typing import get_type_hints as hints_of

        class Wired(type):
            def needs(cls):
                return sorted(hints_of(cls.fill))
    """
    trial.given(text, "big.Hopper.needs()", site=True, sortable=False)
    trial.split(40, "--pin Hopper=hopper --pin Sack=sack")
