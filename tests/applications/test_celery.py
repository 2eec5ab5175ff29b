"""A Celery application keeps the names of its tasks, so that its schedule and its queued messages find them."""

from tests.applications.support import assert_unchanged, each, split

TASKS = """
@app.task
def send_TOPIC(number):
    return f"TOPIC {number} sent"


@app.task(bind=True, max_retries=2)
def retry_TOPIC(self, number):
    return send_TOPIC(number), self.max_retries


@shared_task
def purge_TOPICs():
    return 0

"""
PROJECT = """
--- shop/__init__.py
--- shop/worker.py
from celery import Celery

app = Celery("shop", include=["shop.tasks"])
app.conf.beat_schedule = {"nightly": {"task": "shop.tasks.purge_invoices", "schedule": 60}}
--- shop/tasks.py
from celery import shared_task

from shop.worker import app

$tasks
"""
PROBE = """
from shop.worker import app
app.loader.import_default_modules()
print(sorted(name for name in app.tasks if not name.startswith("celery.")))
print(app.tasks[app.conf.beat_schedule["nightly"]["task"]](), app.tasks["shop.tasks.retry_order"](7))
"""


def test_the_tasks_are_split(application):
    trial = application(PROJECT, PROBE, tasks=each(TASKS))
    assert "shop.tasks.send_customer" in trial.expected
    split(trial, "shop/tasks.py")


def test_a_task_keeps_its_name_in_another_module(application):
    trial = application(PROJECT, PROBE, tasks=each(TASKS))
    trial.run("move shop/tasks.py purge_invoices --to shop/cleaning.py")
    assert_unchanged(trial)
