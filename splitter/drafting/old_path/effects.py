"""Finds the idle imports that the old path keeps under `--tidy` for the sake of what they run."""

from collections.abc import Iterator, Set
from functools import cache

from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.requests import ImportPosition
from splitter.facts.imported import file_of, imports_for_effect, imports_to_repeat, loading_effects, packages_above
from splitter.facts.ordering import shared_object
from splitter.project.reach import loaded_by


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
        for path in context.inside.intersection(context.destinations)
        for _, origin in imports_to_repeat(project, facts, context.units[path], path)
        if files.get(origin) and files[origin] not in loads[path]
    }
    loaded: set[str] = set()
    for name, origins in facts.bindings.imported.items():
        is_early = origins[0].unit <= facts.header_end and not origins[0].guard
        loaded |= reach(files[origins[0]]) if name not in idle and is_early and files[origins[0]] else set()
    kept = set()
    for name, origin in ((name, facts.bindings.imported[name][0]) for name in facts.bindings.imported if name in idle):
        file = files[origin]
        if file in loaded or file not in acting | awaited or not file:
            continue
        rivals = (other for other in acting - {file, ""} if file not in reach(other) and other not in reach(file))
        has_rival = any(_depend_on_order(plan, file, other) for other in rivals)
        if has_rival or file in awaited or not any(file in each for each in loads.values()):
            kept.add(name)
            loaded |= reach(file)
    return kept


def _imported_files(plan: ImportPlan, path: str) -> Iterator[str]:
    """Yields the project's files that a destination, or another that it loads, imports at its top."""
    project, facts = plan.context.project, plan.context.facts
    for request in (each for other in plan.schedule.loads[path] for each in plan.requests.by_module[other]):
        if request.provider is None and plan.position(request) is ImportPosition.TOP:
            origins = (origin for origin in facts.bindings.imported.get(request.name, ()) if not origin.guard)
            yield from filter(None, (file_of(project, facts.path, origin) for origin in origins))


def _depend_on_order(plan: ImportPlan, one: str, other: str) -> bool:
    """Whether two modules visibly share an object, or one sets up what the other may read."""
    first, second = (loading_effects(plan.context.project, path) for path in (one, other))
    sets_up = (first.sets_up and second.touches_outside) or (second.sets_up and first.touches_outside)
    return sets_up or bool(shared_object(first, second))
