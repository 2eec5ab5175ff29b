"""The front door of moving: from a placement to new bytes for every touched file, in memory."""

from dataclasses import dataclass

from splitter.changes import FileChange
from splitter.imports import follow_moved_names, rewritten
from splitter.moving.arrival import with_arrivals
from splitter.moving.bodies import BodyEditor
from splitter.moving.existing import ExistingModule
from splitter.moving.forwarding import Forwarding, plan_forwarding
from splitter.moving.late import bind_late
from splitter.moving.manifests import follow_files
from splitter.moving.module_names import check_kept_names
from splitter.moving.pieces import Piece
from splitter.moving.remainder import remainder
from splitter.moving.runs import find_runs
from splitter.moving.schedule import schedule
from splitter.moving.site import Site
from splitter.moving.timing import check_timing, timing_notes
from splitter.moving.wants import Wants
from splitter.moving.wiring import Wiring
from splitter.planning.placement import Placement
from splitter.project import Project


@dataclass(frozen=True)
class Draft:
    """The source and its new modules, which is enough to judge a plan by."""

    wiring: Wiring
    forwarding: Forwarding
    existing: dict[str, ExistingModule]
    texts: dict[str, bytes]
    """By path; the source under its old one. Existing destinations are not among them."""
    is_packed: bool
    """Whether the source has its names several to a line, to meet the limit."""


def draft(project: Project, placement: Placement) -> Draft:
    site = Site(project, placement)
    check_kept_names(site)
    existing = {path: ExistingModule(site, path) for path in site.pieces if path in site.existing}
    runs = find_runs(site)
    wants = Wants(site, runs)
    plan = schedule(site, wants, {path: module.taken_from_source() for path, module in existing.items()})
    for path, module in existing.items():
        check_timing(module, plan.positions[path])
    order_sensitive = bind_late(site, wants, plan)
    bodies = BodyEditor(site, wants)
    wiring = Wiring(site, runs, wants, plan, bodies, order_sensitive)
    forwarding = plan_forwarding(site, wants)
    texts = {path: Piece(wiring, path).new_file() for path in plan.order if path not in existing}
    left = remainder(wiring, forwarding, packed=False)
    limit = placement.options.max_lines
    if is_packed := limit is not None and len(left.splitlines()) > limit:
        left = remainder(wiring, forwarding, packed=True)
    return Draft(wiring, forwarding, existing, {**texts, site.source: left}, is_packed)


def carry_out(project: Project, placement: Placement) -> tuple[list[FileChange], list[str]]:
    """Every file that changes, and notes for the user."""
    drafted = draft(project, placement)
    site, texts = drafted.wiring.site, dict(drafted.texts)
    edits, notes = follow_moved_names(drafted.wiring, drafted.forwarding)
    for path, module in drafted.existing.items():
        texts[path] = with_arrivals(module, drafted.wiring, edits.pop(path, []))
    texts |= {path: rewritten(site, path, own) for path, own in edits.items()}
    notes += timing_notes(site) + visible_changes(drafted)
    changes = site.new_package_files()
    if site.source_path != site.source:
        changes.append(FileChange(site.source, project.read(site.source), None))
        changes.append(FileChange(site.source_path, None, texts.pop(site.source), site.source, renamed=True))
    for path, text in texts.items():
        before = project.read(path)
        changes.append(FileChange(path, before, text, site.source if before is None else None))
    changes += _split_stub(site)
    manifests, remarks = follow_files(project, changes)
    by_path = {change.path: change for change in (*changes, *manifests)}
    return sorted(by_path.values(), key=lambda change: change.path), [*notes, *remarks]


def visible_changes(drafted: Draft) -> list[str]:
    """Notes for the places in the project that look at what a split can't keep."""
    site = drafted.wiring.site
    notes = _shifted_line(drafted)
    if (place := site.facts.outside.listing) and site.inside - site.existing:
        notes.append(f"{place} lists the names in {site.facts.module}, and will find the new modules among them.")
    if place := site.facts.outside.fresh_import:
        notes.append(
            f"{place} imports {site.facts.module} afresh. Moved code runs again only if its module is dropped too."
        )
    return notes


def _shifted_line(drafted: Draft) -> list[str]:
    """A note on the first line that a test names, and that the change puts elsewhere."""
    site = drafted.wiring.site
    was, now = site.facts.source.raw.splitlines(), drafted.texts[site.source].splitlines()
    for line, place in sorted(site.facts.traits.expected_lines.items()):
        if site.source_path != site.source or now[line - 1 : line] != was[line - 1 : line]:
            return [f"{place} names line {line} of {site.source}, which moves. `splitter where` finds its new place."]
    return []


def _split_stub(site: Site) -> list[FileChange]:
    if site.project.read(f"{site.source}i") is None:
        return []
    from splitter.moving.stubs import split_stub

    moved = {name: home for name in site.facts.bindings.defined if (home := site.home_of(name)) and home != site.source}
    return split_stub(site.project, site.source, site.source_path, moved, site.is_relative)
