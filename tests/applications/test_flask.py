"""A Flask application with SQLAlchemy keeps its settings, routes and tables."""

from tests.applications.support import assert_unchanged, each, split

TOPIC = """
class Topic(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    name = db.Column(db.String(40), default=SHOP_NAME)


@app.get("/TOPICs")
def list_TOPICs():
    return [row.name for row in Topic.query.all()]


@app.post("/TOPICs")
def add_TOPIC():
    db.session.add(Topic())
    db.session.commit()
    return {}

"""
PROJECT = """
--- .env
SHOP_NAME=corner
--- shop/__init__.py
--- shop/web.py
import os

from dotenv import load_dotenv
from flask import Flask
from flask_sqlalchemy import SQLAlchemy

load_dotenv(".env")

SHOP_NAME = os.getenv("SHOP_NAME", "nameless")
app = Flask(__name__)
app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite://"
db = SQLAlchemy(app)

$topics

with app.app_context():
    db.create_all()
--- migrations.py
from shop.web import db

metadata = db.metadata
"""
PROBE = """
from migrations import metadata
print({name: table.columns.keys() for name, table in sorted(metadata.tables.items())})
from shop.web import app
print(app.name, [(rule.rule, rule.endpoint) for rule in app.url_map.iter_rules()])
print(app.test_client().post("/invoices").status, app.test_client().get("/invoices").json)
"""


def test_the_application_is_split(application):
    trial = application(PROJECT, PROBE, topics=each(TOPIC))
    assert "['corner']" in trial.expected
    split(trial, "shop/web.py", limit=35)


def test_migrations_still_see_the_tables_when_the_database_moves(application):
    trial = application(PROJECT, PROBE, topics=each(TOPIC))
    trial.run("move shop/web.py db --to shop/database.py")
    assert_unchanged(trial)
