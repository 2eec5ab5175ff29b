"""Checks that a test runner collects moved tests as often as it did."""

from splitter.drafting.context import MoveContext
from splitter.model.library import is_test_file
from splitter.planning.conflicts import Conflict


def check_collection(context: MoveContext) -> Conflict | None:
    facts = context.facts
    star = next((each.path for each in facts.outside.importers if "*" in each.taken), None)
    for path in filter(is_test_file, context.destinations) if star else ():
        for unit in (unit for unit in context.units[path] if unit.index in facts.traits.tests):
            message = (
                f"`{unit.label}` reaches {star} through `import *`, and in {path} it would be collected once more. "
                "Choose a destination that isn't named like a test module."
            )
            return Conflict.about(facts, unit, message)
    return None
