"""Turns a plan into proved steps: one for each split, or one for each new module."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from splitter.api.building import (
    details_of,
    judged_change,
    proved_change,
    risks_of_mixins,
    step_title,
    units_loading_wrongly,
)
from splitter.api.opening import under_plan
from splitter.api.outcome import Progress
from splitter.api.stored_plans import resolve_split
from splitter.drafting.schedule import Schedule
from splitter.errors import Refusal, UsageError, suggestion
from splitter.move import draft, draft_or_refuse
from splitter.planning.conflicts import Conflict
from splitter.planning.placement import Placement, package_folder
from splitter.planning.stored import StoredPlan, StoredSplit
from splitter.project import Project
from splitter.project.changes import ChangeSet, FileChange


def proved_steps(
    project: Project, stored: StoredPlan, only: Sequence[str], by_module: bool, progress: Progress
) -> tuple[list[ChangeSet], list[str]]:
    """Returns the steps, and notes on them. `only` names the modules to make, if not all."""
    chosen = {_module_called(stored, name) for name in only}
    steps: list[ChangeSet] = []
    notes: list[str] = []
    current = project
    for split in stored.splits:
        if chosen and chosen.isdisjoint(module.path for module in split.modules):
            continue
        if _is_finished_and_deleted(current, split):
            notes.append(f"Nothing is left to move out of {split.source}.")
            continue
        progress(f"Reading {split.source}")
        planned = under_plan(current, split)
        staged, placement, remarks, change = _proved_split(current, planned, stored, split, chosen, progress)
        notes += remarks
        if change is None:
            notes.append(f"Nothing is left to move out of {placement.facts.path}.")
            continue
        change = replace(change, risks=(*change.risks, *risks_of_mixins(planned, split))) if split.mixins else change
        steps += _stack(current, staged, placement, change, progress) if by_module else [change]
        current = current.after(change.files)
    return steps, notes


def _proved_split(
    project: Project, planned: Project, stored: StoredPlan, split: StoredSplit, chosen: set[str], progress: Progress
) -> tuple[Project, Placement, list[str], ChangeSet | None]:
    """Resolves a split and proves its change, if anything moves.

    Where an import cycle fails, a step grows by another module. If the earlier steps left no way, some code stays.
    """
    staying: dict[int, str] = {}
    also: set[str] = set()
    while True:
        staged, placement, remarks = resolve_split(planned, stored, split, staying)
        placement = _with_only(staged, placement, chosen, also, remarks) if chosen else placement
        if not placement.destination_of:
            return staged, placement, remarks, None
        progress(f"Proving the split of {split.source}")
        change, verdict = judged_change(project, staged, placement)
        if placement.leaving_later and (cycles := [each for each in verdict.findings if each.kind == "cycle"]):
            later = placement.leaving_later
            awaited = later.keys() & placement.facts.bindings.defined.get(cycles[0].symbol, ())
            if (path := later[min(awaited or later)]) not in also:
                also.add(path)
                continue
        stuck = units_loading_wrongly(placement, verdict) if placement.made_earlier else {}
        if stuck.keys() <= staying.keys():
            return staged, placement, remarks, replace(change, notes=(*change.notes, *verdict.require("apply")))
        staying |= stuck


def _is_finished_and_deleted(project: Project, split: StoredSplit) -> bool:
    """Whether an earlier step made every module, and deleted the test module that this emptied."""
    sources = (split.source, f"{package_folder(split.source)}/__init__.py")
    is_made = split.modules and all(project.read(module.path) is not None for module in split.modules)
    return bool(is_made) and all(project.read(path) is None for path in sources)


def _module_called(stored: StoredPlan, name: str) -> str:
    """By its path, its dotted name, or the end of either."""
    paths = [module.path for split in stored.splits for module in split.modules]
    wanted = name.replace("\\", "/").removeprefix("./").removesuffix(".py").replace(".", "/")
    matches = [path for path in paths if path == f"{wanted}.py"] or [p for p in paths if p.endswith(f"/{wanted}.py")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UsageError(f"`{name}` could be {' or '.join(matches)}. Give the whole path.")
    stems = [path.rpartition("/")[2].removesuffix(".py") for path in paths]
    raise UsageError(f"the plan has no module `{name}`.{suggestion(name, [*paths, *stems])}")


def _in_steps(project: Project, placement: Placement) -> tuple[Placement, Schedule]:
    """A placement whose parts are set as the whole will be, though the source is longer until then; and its order."""
    whole = draft_or_refuse(project, placement)
    options = placement.options._replace(max_lines=0 if whole.is_packed else None)
    return replace(placement, options=options), whole.import_plan.schedule


def _restricted(placement: Placement, destinations: Collection[str]) -> Placement:
    destination_of = {
        index: destination for index, destination in placement.destination_of.items() if destination in destinations
    }
    for unit in placement.facts.units:
        # An entry whose own module isn't there yet goes with its literal.
        if unit.index in destination_of:
            destination_of |= {
                entry: destination_of[unit.index] for entry in unit.entries if entry not in destination_of
            }
    chosen = tuple(path for path in placement.destinations if path in destinations)
    return replace(
        placement,
        destination_of=destination_of,
        destinations=chosen,
        leaving_later={index: path for index, path in placement.destination_of.items() if index not in destination_of},
    )


def _with_only(project: Project, placement: Placement, chosen: set[str], also: set[str], notes: list[str]) -> Placement:
    """The chosen modules, with those in `also` and those that they import, if they aren't there yet."""
    if chosen.isdisjoint(placement.destinations):
        return _restricted(placement, ())
    placement, plan = _in_steps(project, placement)
    needed = {path for each in (chosen | also).intersection(plan.loads) for path in plan.loads[each]}
    while (rest := [path for path in plan.order if path not in needed]) and not _can_stand(project, placement, needed):
        bound_late = {request.provider for request in plan.late if request.module in needed}
        for path in [each for each in rest if each in bound_late] or rest[:1]:
            needed |= plan.loads[path]
    if first := sorted(needed - chosen):
        notes.append(f"This step also makes {', '.join(first)}, which it needs.")
    return _restricted(placement, needed)


def _can_stand(project: Project, placement: Placement, destinations: Collection[str]) -> bool:
    return not isinstance(draft(project, _restricted(placement, destinations)), Conflict)


def _stack(
    project: Project, staged: Project, placement: Placement, whole: ChangeSet, progress: Progress
) -> list[ChangeSet]:
    """One step for each destination. One that can't stand before the next is there shares the next one's step."""
    placement, plan = _in_steps(staged, placement)
    order = plan.order
    steps: list[ChangeSet] = []
    previous: dict[str, FileChange] = {}
    done = 0
    for count in range(1, len(order) + 1):
        progress(f"Proving step {count} of {len(order)}")
        try:
            so_far = (
                whole
                if count == len(order)
                else proved_change(project, staged, _restricted(placement, order[:count]), "apply")
            )
        except Refusal:
            continue
        files = {change.path: change for change in so_far.files}
        added = order[done:count]
        step = ChangeSet(step_title(placement, added), _between(project, previous, files), details_of(placement, added))
        steps.append(
            replace(whole, title=step.title, files=step.files, details=step.details) if so_far is whole else step
        )
        previous, done = files, count
    return steps


def _between(project: Project, earlier: dict[str, FileChange], later: dict[str, FileChange]) -> tuple[FileChange, ...]:
    """From one changed state of the project to another."""
    renamed = {change.origin: change.path for change in earlier.values() if change.renamed}
    changes = []
    for path in sorted({*earlier, *later}):
        before, after = (state[path].after if path in state else project.read(path) for state in (earlier, later))
        if before is None and path in later:
            origin = later[path].origin
            changes.append(replace(later[path], before=None, origin=renamed.get(origin, origin)))
        elif before != after:
            changes.append(FileChange(path, before, after))
    return tuple(change for change in changes if change.before != change.after)
