"""Turns a placement into new bytes for every file that it touches, in memory.

`draft` writes the source and its destinations, which is enough to judge a plan by. `build_files` adds the rest.
"""

from typing import NamedTuple

from splitter.drafting.aliases import find_aliases
from splitter.drafting.annotations import with_annotation_imports
from splitter.drafting.bodies import check_file_reads, edit_bodies
from splitter.drafting.collection import check_collection
from splitter.drafting.context import MoveContext
from splitter.drafting.early_loading import check_arriving_imports, check_early_models, loading_risks
from splitter.drafting.existing import ExistingModule
from splitter.drafting.forwarding import (
    Forwarding,
    check_stale_copies,
    edit_patches,
    plan_forwarding,
    ways_without_forwarder,
)
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.late import place_imports
from splitter.drafting.merge_into_existing import Merge, merge_into_existing
from splitter.drafting.module_names import check_kept_names
from splitter.drafting.new_dependencies import check_optional_packages, dependency_risks
from splitter.drafting.new_modules import NewModule
from splitter.drafting.notes import notes_on, warnings_on
from splitter.drafting.old_path import OldPath, write_old_path
from splitter.drafting.onlookers import new_tests
from splitter.drafting.requests import collect_requests
from splitter.drafting.runs import check_entries, find_chunks
from splitter.drafting.schedule import schedule_loading
from splitter.drafting.timing import check_timing, skipping_risks, timing_notes
from splitter.imports import retarget_importers, rewritten
from splitter.manifests import follow_files
from splitter.model.bindings import Presence
from splitter.planning.conflicts import Conflict, LayoutConstraint
from splitter.planning.destinations import check_new_module
from splitter.planning.placement import Placement
from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.project.risks import Risk


class Draft(NamedTuple):
    import_plan: ImportPlan
    old_path: OldPath
    texts: dict[str, bytes]
    """The source, under its old path, and the new modules."""
    merges: dict[str, Merge]
    """The destinations that exist."""

    @property
    def forwarding(self) -> Forwarding:
        return self.old_path.forwarding

    @property
    def is_packed(self) -> bool:
        return self.old_path.is_packed

    @property
    def deletes_source(self) -> bool:
        return self.old_path.is_deleted

    @property
    def dropped(self) -> tuple[str, ...]:
        """The names that can no longer be imported from the old path."""
        presence = self.import_plan.context.facts.bindings.presence
        return tuple(sorted(n for n in self.old_path.dropped if presence[n] in (Presence.CERTAIN, Presence.MAYBE)))

    @property
    def suggestions(self) -> tuple[LayoutConstraint, ...]:
        """Constraints under which a placement would need less generated code."""
        return ways_without_forwarder(self.import_plan.context, self.forwarding)

    def text_of(self, path: str) -> bytes:
        return self.texts[path] if path in self.texts else self.merges[path].text()


class Carried(NamedTuple):
    files: list[FileChange]
    notes: list[str]
    warnings: list[str]
    risks: list[Risk]


def draft(project: Project, placement: Placement) -> Draft | Conflict:
    """Writes the source and its destinations, or says what another placement must do differently."""
    # 1. Name the modules, and read the destinations that exist.
    context = MoveContext(project, placement)
    for path in context.destinations:
        check_new_module(project, context.facts, path, context.units[path][0])
    paths = [path for path in context.destinations if path in context.existing]
    context = context.with_renamings({path: find_aliases(ExistingModule(context, path)) for path in paths})
    existing = {path: ExistingModule(context, path) for path in paths}
    if conflict := _check_placement(context, existing):
        return conflict

    # 2. Find what each module must import, and the order in which the modules load.
    chunks = find_chunks(context)
    requests = with_annotation_imports(context, collect_requests(context, chunks))
    schedule = schedule_loading(context, requests, {path: each.taken_from_source() for path, each in existing.items()})
    if isinstance(schedule, Conflict):
        return schedule
    for path, module in existing.items():
        if conflict := check_timing(module, schedule.import_points[path]):
            return conflict

    # 3. Place the imports that go against that order, and edit the moved text where it must change.
    placed = place_imports(context, requests, schedule)
    if isinstance(placed, Conflict):
        return placed
    bodies = edit_bodies(context, placed)
    plan = ImportPlan(
        context, chunks, placed.requests, placed.schedule, placed.positions, placed.order_sensitive, bodies
    )

    # 4. Write the destinations, then the old path.
    merges = {}
    for path, module in existing.items():
        if isinstance(merge := merge_into_existing(module, plan), Conflict):
            return merge
        merges[path] = merge
    new = (path for path in (*schedule.order, context.main_path) if path and path not in existing)
    texts = {path: NewModule(plan, path).new_file() for path in new}
    old_path = write_old_path(plan, plan_forwarding(plan))
    return Draft(plan, old_path, {**texts, context.source: old_path.text}, merges)


def build_files(drafted: Draft) -> Carried:
    """Gives every file that changes, with what the user should know."""
    context = drafted.import_plan.context

    # 5. Point the importers and their patches at the new modules.
    importers = retarget_importers(drafted.import_plan, drafted.forwarding)
    patches = edit_patches(context, drafted.forwarding)
    edits = {path: [*importers.edits.get(path, ()), *patches.get(path, ())] for path in (*importers.edits, *patches)}
    texts = {path: merge.text(edits.get(path, ())) for path, merge in drafted.merges.items()}
    texts |= {path: rewritten(context, path, own) for path, own in edits.items() if path not in texts}

    # 6. Split the stub, and update the files that name the source.
    changes = [*_file_changes(drafted, drafted.texts | texts), *_split_stub(drafted)]
    manifests, remarks = follow_files(context.project, changes)
    existing = (merge.module for merge in drafted.merges.values())
    on_arrival = [*new_tests(context), *(risk for merge in drafted.merges.values() for risk in merge.risks)]
    by_path = {change.path: change for change in (*changes, *manifests)}
    return Carried(
        [by_path[path] for path in sorted(by_path)],
        [*importers.notes, *notes_on(drafted.import_plan, drafted.old_path, drafted.dropped)],
        [*visible_changes(drafted), *remarks],
        [*importers.risks, *dependency_risks(context), *loading_risks(context), *skipping_risks(existing), *on_arrival],
    )


def draft_or_refuse(project: Project, placement: Placement) -> Draft:
    """Drafts a placement that nobody will change, so that a conflict is a refusal."""
    drafted = draft(project, placement)
    if isinstance(drafted, Conflict):
        raise drafted.refusal()
    return drafted


def lines_saved_by_tidy(drafted: Draft) -> int:
    """Estimates the lines that the old path would lose under `--tidy`, without searching the repository."""
    return drafted.old_path.spare_lines


def visible_changes(drafted: Draft) -> list[str]:
    """Warns of the places in the project that look at what a split can't keep."""
    context = drafted.import_plan.context
    return [*timing_notes(context), *warnings_on(context, drafted.old_path)]


def _check_placement(context: MoveContext, existing: dict[str, ExistingModule]) -> Conflict | None:
    for check in (check_entries, check_collection, check_kept_names, check_file_reads, check_stale_copies):
        if conflict := check(context):
            return conflict
    for path, module in existing.items():
        if conflict := module.check() or check_optional_packages(context, path) or check_early_models(context, path):
            return conflict
        if conflict := check_arriving_imports(module):
            return conflict
    return None


def _file_changes(drafted: Draft, texts: dict[str, bytes]) -> list[FileChange]:
    context = drafted.import_plan.context
    project, source = context.project, context.source
    changes = context.new_package_files()
    if context.source_path != source or drafted.deletes_source:
        changes.append(FileChange(source, project.read(source), None))
        text = texts.pop(source)
        changes += [] if drafted.deletes_source else [FileChange(context.source_path, None, text, source, renamed=True)]
    for path, text in texts.items():
        before = project.read(path)
        changes.append(FileChange(path, before, text, source if before is None else None))
    return changes


def _split_stub(drafted: Draft) -> list[FileChange]:
    context = drafted.import_plan.context
    if context.project.read(f"{context.source}i") is None:
        return []
    from splitter.drafting.stubs import split_stub

    paths = {
        name: context.path_defining(name) for name in context.facts.bindings.defined.keys() - context.aliases.keys()
    }
    moved = {name: path for name, path in sorted(paths.items()) if path and path in context.destinations}
    dropped = drafted.old_path.dropped
    return split_stub(context.project, context.source, context.source_path, moved, context.is_relative, dropped)
