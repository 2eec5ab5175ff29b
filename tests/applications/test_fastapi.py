"""A FastAPI application keeps its schema, and the order in which its routes match."""

from tests.applications.support import each, split

TOPIC = """
class TopicLine(Schema):
    amount: int = Field(gt=0)


class Topic(Schema):
    lines: list[TopicLine]


@router.get("/TOPICs/latest")
def latest_TOPIC(shop: Annotated[str, Depends(current_shop)]) -> str:
    return shop


@router.get("/TOPICs/{number}")
def read_TOPIC(number: int) -> Topic:
    return Topic(lines=[TopicLine(amount=number)])

"""
PROJECT = """
--- shop/__init__.py
--- shop/api.py
from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI
from pydantic import BaseModel, Field

app = FastAPI()
router = APIRouter()


class Schema(BaseModel):
    model_config = {"frozen": True}


def current_shop() -> str:
    return "corner"

$topics

app.include_router(router)
"""
PROBE = """
import json
from shop.api import app
print(json.dumps(app.openapi()))
"""


def test_the_application_is_split(application):
    trial = application(PROJECT, PROBE, topics=each(TOPIC))
    assert trial.expected.index("/invoices/latest") < trial.expected.index("/invoices/{number}")
    split(trial, "shop/api.py", limit=35)
