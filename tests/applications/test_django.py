"""A Django project keeps its tables, migrations, URLs and signal handlers."""

from tests.applications.support import assert_unchanged, each, split

MODELS = """
class TopicManager(models.Manager):
    def open(self):
        return self.filter(closed=False)


class Topic(Stamped):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, on_delete=models.CASCADE)
    closed = models.BooleanField(default=False)
    objects = TopicManager()


class TopicNote(models.Model):
    TOPIC = models.ForeignKey(Topic, on_delete=models.CASCADE)


@receiver(post_save, sender=Topic)
def note_TOPIC(instance, **kwargs):
    TopicNote.objects.create(TOPIC=instance)

"""
VIEWS = """
@require_GET
def count_TOPICs(request):
    return JsonResponse({"open": models.Topic.objects.open().count()})


@login_required
def close_TOPICs(request):
    return JsonResponse({"closed": models.Topic.objects.update(closed=True)})

"""
PROJECT = """
--- config.py
SECRET_KEY = "test"
ALLOWED_HOSTS = ["*"]
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
ROOT_URLCONF = "shop.urls"
--- shop/__init__.py
--- shop/models.py
from django.conf import settings
from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver


class Stamped(models.Model):
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

$models
--- shop/views.py
from django.contrib.auth.decorators import login_required
from django.http import JsonResponse
from django.views.decorators.http import require_GET

from shop import models

$views
--- shop/urls.py
from django.urls import path

from shop import views

urlpatterns = [
$urls
]
"""
PROBE = """
import os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "config"
django.setup()
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.state import ProjectState
from django.db.migrations.writer import OperationWriter
from django.db.migrations.questioner import MigrationQuestioner
from django.test import Client
from django.urls import get_resolver
detector = MigrationAutodetector(ProjectState(), ProjectState.from_apps(apps), MigrationQuestioner())
for migration in detector._detect_changes()["shop"]:
    print(*sorted(OperationWriter(operation).serialize()[0] for operation in migration.operations))
call_command("migrate", run_syncdb=True, verbosity=0)
user = apps.get_model("auth.User").objects.create()
apps.get_model("shop.Invoice").objects.create(owner=user)
print(connection.introspection.table_names(), apps.get_model("shop.InvoiceNote").objects.count())
print([str(pattern.pattern) for pattern in get_resolver().url_patterns], Client().get("/invoices/").json())
"""
PARTS = {"models": each(MODELS), "views": each(VIEWS), "urls": each('    path("TOPICs/", views.count_TOPICs),\n')}


def test_models_and_views_are_split(application):
    trial = application(PROJECT, PROBE, **PARTS)
    assert "shop_invoicenote" in trial.expected and "CreateModel" in trial.expected and "'open': 1" in trial.expected
    split(trial, "shop/models.py", "shop/views.py")


def test_one_view_moves_by_itself(application):
    trial = application(PROJECT, PROBE, **PARTS)
    trial.run("move shop/views.py count_customers --to shop/customers.py")
    assert trial.read("shop/customers.py").count("def ") == 1
    assert_unchanged(trial)
