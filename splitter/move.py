"""The front door of moving: from a placement to new bytes for every touched file, in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

from splitter.drafting.bodies import BodyEditor
from splitter.drafting.context import MoveContext
from splitter.drafting.existing import ExistingModule
from splitter.drafting.forwarding import Forwarding, plan_forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.late import bind_late
from splitter.drafting.merge_into_existing import merge_into_existing
from splitter.drafting.module_names import check_kept_names
from splitter.drafting.new_modules import NewModule
from splitter.drafting.remainder import remainder
from splitter.drafting.requests import ImportRequests
from splitter.drafting.runs import find_chunks
from splitter.drafting.schedule import schedule
from splitter.drafting.timing import check_timing, timing_notes
from splitter.errors import Refusal
from splitter.imports import follow_moved_names, rewritten
from splitter.manifests import follow_files
from splitter.planning.conflicts import Conflict, Constraint, ConstraintKind
from splitter.planning.placement import Knot, Placement, units_behind
from splitter.project import Project
from splitter.project.changes import FileChange


@dataclass(frozen=True)
class Draft:
    """The source and its new modules, which is enough to judge a plan by."""

    import_plan: ImportPlan
    forwarding: Forwarding
    existing: dict[str, ExistingModule]
    texts: dict[str, bytes]
    """By path; the source under its old one. Existing destinations are not among them."""
    is_packed: bool
    """Whether the source has its names several to a line, to meet the limit."""
    dropped: tuple[str, ...] = ()
    """The names that the old path loses under `--tidy`."""
    deletes_source: bool = False
    """Nothing is left of the source, so its file goes, and its text is empty."""
    suggestions: tuple[Constraint, ...] = ()
    """A placement that also met these would need less generated code."""

    def text_of(self, path: str) -> bytes:
        """Gives the new text of the source or of a destination."""
        return (
            self.texts[path] if path in self.texts else merge_into_existing(self.existing[path], self.import_plan, [])
        )


def lines_saved_by_tidy(drafted: Draft) -> int:
    """Counts the lines that the old path would lose under `--tidy`."""
    context = drafted.import_plan.context
    tidy = replace(context.placement, options=replace(context.placement.options, tidy=True))
    return drafted.texts[context.source].count(b"\n") - draft(context.project, tidy).texts[context.source].count(b"\n")


def draft_or_refuse(project: Project, placement: Placement) -> Draft:
    """Drafts a placement that nobody will change, so that a conflict is a refusal."""
    return draft(project, placement)


def draft_or_conflict(project: Project, placement: Placement) -> Draft | Conflict:
    facts, cyclic = placement.facts, "can't leave without an import cycle"
    try:
        drafted = draft(project, placement)
        for path in drafted.existing:
            drafted.text_of(path)
        return drafted
    except Refusal as refusal:
        found = [Constraint(tuple(units_behind(facts, refusal)), ConstraintKind.STAYS, cyclic)]
        if isinstance(refusal, Knot):
            found = [Constraint(pair, ConstraintKind.LOADS_AFTER, cyclic) for pair in refusal.needs]
            why = "is looked up here by code that runs as the new modules load"
            found += [Constraint((index,), ConstraintKind.MAY_STAY, why) for index in refusal.found_in_source]
        return Conflict(refusal.message, refusal.path or facts.path, refusal.line or 1, tuple(found))


def draft(project: Project, placement: Placement) -> Draft:
    context = MoveContext(project, placement)
    if conflict := cast("Callable[..., Conflict | None]", check_kept_names)(context):
        raise conflict.refusal()
    existing = {path: ExistingModule(context, path) for path in context.destinations if path in context.existing}
    runs = find_chunks(context)
    requests = ImportRequests(context, runs)
    plan = schedule(context, requests, {path: module.taken_from_source() for path, module in existing.items()})
    for path, module in existing.items():
        if conflict := cast("Callable[..., Conflict | None]", check_timing)(module, plan.positions[path]):
            raise conflict.refusal()
    order_sensitive = bind_late(context, requests, plan)
    bodies = BodyEditor(context, requests)
    import_plan = ImportPlan(context, runs, requests, plan, bodies, order_sensitive)
    forwarding = plan_forwarding(context, requests)
    texts = {path: NewModule(import_plan, path).new_file() for path in plan.order if path not in existing}
    left = remainder(import_plan, forwarding, packed=False)
    limit = placement.options.max_lines
    if is_packed := limit is not None and len(left.splitlines()) > limit:
        left = remainder(import_plan, forwarding, packed=True)
    return Draft(import_plan, forwarding, existing, {**texts, context.source: left}, is_packed)


def carry_out(project: Project, placement: Placement) -> tuple[list[FileChange], list[str]]:
    """Every file that changes, and notes for the user."""
    drafted = draft(project, placement)
    context, texts = drafted.import_plan.context, dict(drafted.texts)
    edits, notes = follow_moved_names(drafted.import_plan, drafted.forwarding)
    for path, module in drafted.existing.items():
        texts[path] = merge_into_existing(module, drafted.import_plan, edits.pop(path, []))
    texts |= {path: rewritten(context, path, own) for path, own in edits.items()}
    notes += timing_notes(context) + visible_changes(drafted)
    changes = context.new_package_files()
    if context.source_path != context.source:
        changes.append(FileChange(context.source, project.read(context.source), None))
        changes.append(FileChange(context.source_path, None, texts.pop(context.source), context.source, renamed=True))
    for path, text in texts.items():
        before = project.read(path)
        changes.append(FileChange(path, before, text, context.source if before is None else None))
    changes += _split_stub(context)
    manifests, remarks = follow_files(project, changes)
    by_path = {change.path: change for change in (*changes, *manifests)}
    return sorted(by_path.values(), key=lambda change: change.path), [*notes, *remarks]


def visible_changes(drafted: Draft) -> list[str]:
    """Notes for the places in the project that look at what a split can't keep."""
    context = drafted.import_plan.context
    notes = _shifted_line(drafted)
    if (place := context.facts.outside.listing) and context.inside - context.existing:
        notes.append(f"{place} lists the names in {context.facts.module}, and will find the new modules among them.")
    if place := context.facts.outside.fresh_import:
        notes.append(
            f"{place} imports {context.facts.module} afresh. Moved code runs again only if its module is dropped too."
        )
    return notes


def _shifted_line(drafted: Draft) -> list[str]:
    """A note on the first line that a test names, and that the change puts elsewhere."""
    context = drafted.import_plan.context
    was, now = context.facts.source.raw.splitlines(), drafted.texts[context.source].splitlines()
    for line, place in sorted(context.facts.traits.expected_lines.items()):
        if context.source_path != context.source or now[line - 1 : line] != was[line - 1 : line]:
            return [
                f"{place} names line {line} of {context.source}, which moves. `splitter where` finds its new place."
            ]
    return []


def _split_stub(context: MoveContext) -> list[FileChange]:
    if context.project.read(f"{context.source}i") is None:
        return []
    from splitter.drafting.stubs import split_stub

    moved = {
        name: home
        for name in context.facts.bindings.defined
        if (home := context.path_defining(name)) and home != context.source
    }
    return split_stub(context.project, context.source, context.source_path, moved, context.is_relative)
