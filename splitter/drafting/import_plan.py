"""All that has been decided about a change."""

from dataclasses import dataclass

from splitter.drafting.bodies import BodyEditor
from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportPosition, ImportRequest, ImportRequests
from splitter.drafting.runs import EntryChunk, literal_edits
from splitter.drafting.schedule import Schedule
from splitter.drafting.text import leaves_title_behind
from splitter.model.units import Unit
from splitter.project.source import splice


@dataclass(frozen=True)
class ImportPlan:
    """Each file's text follows from this."""

    context: MoveContext
    runs: list[EntryChunk]
    requests: ImportRequests
    schedule: Schedule
    bodies: BodyEditor
    order_sensitive: frozenset[str]
    """Modules whose imports a sorter must leave alone, since which module starts first decides whether all load."""

    def position(self, request: ImportRequest) -> ImportPosition:
        return request.binding

    def unit_text(self, unit: Unit) -> bytes:
        context = self.context
        edits = list(self.bodies.edits.get(unit.index, ()))
        for entry in unit.entries:
            edits += self.bodies.edits.get(entry, ()) if context.path_of(entry) == context.path_of(unit.index) else ()
        edits += literal_edits(context, [run for run in self.runs if run.literal is unit]) if unit.entries else ()
        return splice(
            context.facts.source.data, edits, unit.start if leaves_title_behind(context, unit) else unit.lead, unit.end
        )
