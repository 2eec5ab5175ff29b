"""Holds all that has been decided about a change."""

from collections.abc import Mapping
from typing import NamedTuple

from splitter.drafting.bodies import BodyEdits
from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportPosition, ImportRequest, ImportRequests, Positions
from splitter.drafting.runs import EntryChunk, literal_edits
from splitter.drafting.schedule import Schedule
from splitter.drafting.text import leaves_title_behind
from splitter.model.units import Unit
from splitter.project.source import Edit, splice


class ImportPlan(NamedTuple):
    """Each file's text follows from this."""

    context: MoveContext
    runs: list[EntryChunk]
    requests: ImportRequests
    schedule: Schedule
    positions: Positions
    order_sensitive: frozenset[str]
    """Modules whose imports a sorter must leave alone."""
    bodies: BodyEdits

    def position(self, request: ImportRequest) -> ImportPosition:
        return self.positions[request]

    def unit_text(self, unit: Unit, more_edits: Mapping[int, list[Edit]] | None = None) -> bytes:
        """Gives a unit's text with its edits, and with those of the entries that stay in it."""
        context = self.context
        own = [index for index in (unit.index, *unit.entries) if context.path_of(index) == context.path_of(unit.index)]
        edits = [
            edit for table in (self.bodies.edits, more_edits or {}) for index in own for edit in table.get(index, ())
        ]
        edits += literal_edits(context, [each for each in self.runs if each.literal is unit]) if unit.entries else ()
        start = unit.start if leaves_title_behind(context, unit) else unit.lead
        return splice(context.facts.source.data, edits, start, unit.end)
