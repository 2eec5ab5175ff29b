"""Checks that a test runner collects moved tests as often as it did."""

from splitter.drafting.context import MoveContext
from splitter.planning.collection import collection_problem
from splitter.planning.conflicts import Conflict


def check_collection(context: MoveContext) -> Conflict | None:
    for path in context.destinations:
        if problem := collection_problem(context.project, context.facts, path, context.units[path]):
            unit, why = problem
            return Conflict.about(context.facts, unit, f"`{unit.label}` {why}")
    return None
