"""Finds the idle imports that the old path keeps under `--tidy` for the sake of what they run."""

from collections.abc import Iterator, Set
from functools import cache

from splitter.drafting.context import MoveContext
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.requests import ImportPosition
from splitter.facts.imported import (
    file_of,
    imports_for_effect,
    imports_to_repeat,
    is_harmless_import,
    is_set_up,
    loading_effects,
    statement_effects,
)
from splitter.facts.ordering import shared_object
from splitter.model.needed_imports import needed_origins
from splitter.planning.placement import lies_inside
from splitter.project import Project
from splitter.project.modules import packages_above
from splitter.project.reach import directly_loaded, loaded_by


def kept_for_effect(plan: ImportPlan, idle: Set[str]) -> set[str]:
    """Picks one of the `idle` names for each module that would otherwise run too late, or not at all."""
    context, project, facts = plan.context, plan.context.project, plan.context.facts
    if idle.isdisjoint(facts.bindings.imported):
        return set()
    files = {origin: file_of(project, facts.path, origin) or "" for origin in facts.bindings.origins()}
    acting = {files[origin] for _, origin in imports_for_effect(project, facts, used_too=True)}

    @cache
    def reach(file: str) -> set[str]:
        return loaded_by(project, file, {facts.path, *packages_above(facts.path)})

    loads = {path: set().union(*map(reach, set(_imported_files(plan, path)))) for path in context.destinations}
    # A new module beside the source repeats such imports itself.
    awaited = {
        files[origin]
        for path in (context.source, *context.inside.intersection(context.destinations))
        for _, origin in imports_to_repeat(project, facts, context.units[path], path)
        if files.get(origin) and files[origin] not in loads.get(path, ())
    }
    loaded: set[str] = set()
    for name, origins in facts.bindings.imported.items():
        is_early = origins[0].unit <= facts.header_end and not origins[0].guard
        loaded |= reach(files[origins[0]]) if name not in idle and is_early and files[origins[0]] else set()
    started = {files[origins[0]] for name, origins in facts.bindings.imported.items() if name not in idle}
    kept = set(_loaded_before_set_up(plan, idle))
    for name, origin in ((name, facts.bindings.imported[name][0]) for name in facts.bindings.imported if name in idle):
        file = files[origin]
        if file not in started and _has_left(context, file) and _is_on_a_cycle(project, file, reach(file)):
            kept.add(name)  # An earlier step may count on this module being the first of its cycle to load.
            started.add(file)
            loaded |= reach(file)
        if file in loaded or file not in acting | awaited or not file:
            continue
        rivals = (other for other in acting - {file, ""} if file not in reach(other) and other not in reach(file))
        has_rival = any(_depend_on_order(plan, file, other) for other in rivals)
        if has_rival or file in awaited or not any(file in each for each in loads.values()):
            kept.add(name)
            loaded |= reach(file)
    return kept


def _loaded_before_set_up(plan: ImportPlan, idle: Set[str]) -> Iterator[str]:
    """Yields the names of unknown packages that load above a set-up, whose change they would otherwise see."""
    context, facts = plan.context, plan.context.facts
    origins = ((name, facts.bindings.imported[name][0]) for name in facts.bindings.imported.keys() & idle)
    unknown = [
        (name, origin.unit)
        for name, origin in origins
        if not is_harmless_import(origin.target) and not file_of(context.project, facts.path, origin)
    ]
    for index in _set_up_places(context) if unknown else ():
        path = context.path_of(index)
        own = {each.name for each in plan.requests.by_module[path] if plan.position(each) is ImportPosition.TOP}
        repeats_header = path != context.source and path not in context.inside
        above = ((name, unit) for name, unit in unknown if unit < index and name not in own)
        yield from (name for name, unit in above if not (repeats_header and unit <= facts.header_end))


def _set_up_places(context: MoveContext) -> Iterator[int]:
    """Yields the set-up statements, and the imports of those that left in an earlier step."""
    project, facts = context.project, context.facts
    yield from (index for index, effects in facts.traits.effects.items() if is_set_up(facts.units[index], effects))
    for origin in facts.bindings.origins():
        file = file_of(project, facts.path, origin) or ""
        if _has_left(context, file) and any(is_set_up(*each) for each in statement_effects(project, file)):
            yield origin.unit


def _has_left(context: MoveContext, file: str) -> bool:
    """Whether a file may hold code that an earlier step took out of the source."""
    is_near = context.facts.may_be_split_off(file) or lies_inside(context.source, file)
    return is_near or file in context.placement.made_earlier


def _is_on_a_cycle(project: Project, file: str, loaded: Set[str]) -> bool:
    return any(file in directly_loaded(project, other) for other in loaded - {file})


def _imported_files(plan: ImportPlan, path: str) -> Iterator[str]:
    """Yields the project's files that a destination, or another that it loads, imports at its top."""
    project, facts = plan.context.project, plan.context.facts
    for request in (each for other in plan.schedule.loads[path] for each in plan.requests.by_module[other]):
        if request.provider is None and plan.position(request) is ImportPosition.TOP:
            is_imported = request.name in facts.bindings.imported
            needed = needed_origins(facts.bindings, request.name, request.references) if is_imported else []
            origins = (origin for origin in needed if not origin.guard)
            yield from filter(None, (file_of(project, facts.path, origin) for origin in origins))


def _depend_on_order(plan: ImportPlan, one: str, other: str) -> bool:
    """Whether two modules visibly share an object, or one sets up what the other may read."""
    first, second = (loading_effects(plan.context.project, path) for path in (one, other))
    sets_up = (first.sets_up and second.touches_outside) or (second.sets_up and first.touches_outside)
    return sets_up or bool(shared_object(first, second))
