"""All that has been decided about a change."""

from dataclasses import dataclass

from splitter.analysis.units import Unit
from splitter.moving.bodies import BodyEditor
from splitter.moving.runs import Run, literal_edits
from splitter.moving.schedule import Schedule
from splitter.moving.site import Site
from splitter.moving.text import leaves_title_behind
from splitter.moving.wants import Wants
from splitter.project.source import splice


@dataclass(frozen=True)
class Wiring:
    """Each file's text follows from this."""

    site: Site
    runs: list[Run]
    wants: Wants
    schedule: Schedule
    bodies: BodyEditor
    order_sensitive: frozenset[str]
    """Modules whose imports a sorter must leave alone, since which module starts first decides whether all load."""

    def unit_text(self, unit: Unit) -> bytes:
        site = self.site
        edits = list(self.bodies.edits.get(unit.index, ()))
        for entry in unit.entries:
            edits += self.bodies.edits.get(entry, ()) if site.home(entry) == site.home(unit.index) else ()
        edits += literal_edits(site, [run for run in self.runs if run.literal is unit]) if unit.entries else ()
        return splice(
            site.facts.source.data, edits, unit.start if leaves_title_behind(site, unit) else unit.lead, unit.end
        )
