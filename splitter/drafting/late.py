"""Places each import. One that can't stand at the top goes to the end of its module if a simulation shows that
this works, else into the functions that use it. As a last resort, those functions read the name on the source."""

import ast
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.drafting.early_loading import would_start_source_early
from splitter.drafting.requests import ImportPosition, ImportRequest, ImportRequests, Positions, module_request
from splitter.drafting.schedule import Schedule, is_fixed_in_source
from splitter.drafting.simulator import ImportSimulator
from splitter.drafting.use_sites import statements_using
from splitter.facts.running import BodyKey, run_at_shutdown
from splitter.model.bindings import Presence
from splitter.model.library import BUILTINS
from splitter.model.references import LAMBDAS, Function, Reference, Use
from splitter.model.statements import can_replace, innermost_function
from splitter.model.units import Unit
from splitter.planning.conflicts import CYCLIC, Conflict, LayoutConstraint, LayoutRule
from splitter.project.modules import can_be_imported

_FEW_FUNCTIONS = 4

UseSites = Mapping[BodyKey, list[ast.stmt]]
"""For each function whose start is too early for an import, the statements that the import precedes instead."""


class PlacedImports(NamedTuple):
    requests: ImportRequests
    schedule: Schedule
    positions: Positions
    use_sites: Mapping[ImportRequest, UseSites]
    order_sensitive: frozenset[str]
    """Modules whose imports a sorter must leave alone, since which module starts first decides whether all load."""


class _LateUse(NamedTuple):
    """How a late request's name is used."""

    callers: list[int]
    """The units that may, as they run, call a function that uses it."""
    obstacles: dict[int, str]
    """The units for which an import in a function or under `TYPE_CHECKING` won't do, and why."""
    sites: UseSites


def place_imports(context: MoveContext, requests: ImportRequests, schedule: Schedule) -> PlacedImports | Conflict:
    if conflict := _check_source_name(context, requests) or _check_hidden_modules(context, requests):
        return conflict
    early_calls = _called_before_reexport(context, requests)
    requests = requests.adding([*schedule.preloads, *early_calls])
    schedule = schedule._replace(late=[*schedule.late, *early_calls])
    at_shutdown = run_at_shutdown(context.facts.units) if schedule.late else set()
    uses = {request: _late_use(context, request, schedule, at_shutdown) for request in schedule.late}
    simulator = ImportSimulator(context, requests, schedule, {request: use.callers for request, use in uses.items()})
    positions = {
        request: _first_position(request, is_late=request in uses)
        for own in requests.by_module.values()
        for request in own
    }
    stuck = []
    for group in _in_groups(uses):
        at_end = (positions | dict.fromkeys(each, ImportPosition.END) for each in _candidates(context, group, uses))
        if found := next(filter(simulator.succeeds, at_end), None):
            positions = found
            continue
        for request in (request for request in group if uses[request].obstacles):
            looked_up = positions | {request: ImportPosition.LOOKUP}
            if _can_look_up(context, request, uses[request].callers) and simulator.succeeds(looked_up):
                positions = looked_up
            else:
                stuck.append(request)
    if stuck:
        return _conflict(context, stuck, uses)
    lookups = [
        replace(module_request(context, request.module, context.source, request.target), uses=tuple(request.calls))
        for request in uses
        if positions[request] is ImportPosition.LOOKUP and request.module != context.source
    ]
    is_ordered = any(positions[request] in (ImportPosition.END, ImportPosition.LOOKUP) for request in uses)
    return PlacedImports(
        requests.adding(lookups),
        schedule,
        positions | dict.fromkeys(lookups, ImportPosition.TOP),
        {request: use.sites for request, use in uses.items()},
        simulator.order_sensitive(positions) if is_ordered else frozenset(),
    )


def _check_source_name(context: MoveContext, requests: ImportRequests) -> Conflict | None:
    """Checks that no destination imports from a source whose name no import can spell."""
    if can_be_imported(context.source):
        return None
    moved = (request for path in context.destinations for request in requests.by_module[path])
    uses = [use for request in moved if request.provider == context.source for use in request.uses]
    if not uses:
        return None
    unit, reference = uses[0]
    message = (
        f"`{unit.label}` uses `{reference.name}`, which stays, and no import can spell the name of {context.source}. "
        f"Move `{reference.name}` too, or rename the file."
    )
    reasons = {unit.index: f"uses `{each.name}`, which can't be imported from this file" for unit, each in uses}
    constraints = tuple(LayoutConstraint((index,), LayoutRule.STAYS, why) for index, why in reasons.items())
    return Conflict(message, context.source, reference.line, constraints)


def _check_hidden_modules(context: MoveContext, requests: ImportRequests) -> Conflict | None:
    """Checks that no variable has to be read on a module whose package hides it, or passed on to one."""
    facts, changing = context.facts, {*context.facts.bindings.rebinders, *context.facts.outside.writes_by_name()}
    for path, place in context.hidden.items():
        own = (each for group in requests.by_module.values() for each in group if each.provider == path)
        uses = [use for request in own if request.whole_module for use in request.uses]
        arriving = context.units[path] if path != context.source else ()
        uses += [(unit, each) for unit in arriving for each in unit.scan.references if each.name in changing]
        for unit, reference in uses[:1]:
            name = reference.name
            message = (
                f"`{unit.label}` uses `{name}`, which gets new values and so must be reached through {path}, "
                f"but {place} gives that module's name another meaning. Move `{name}` along, to a new module."
            )
            return Conflict.about(facts, unit, message, f"uses `{name}`, in a module that {place} hides")
    return None


def _first_position(request: ImportRequest, is_late: bool) -> ImportPosition:
    if is_late:
        return ImportPosition.FUNCTION if request.calls else ImportPosition.TYPING
    return ImportPosition.TYPING if request.never_runs else ImportPosition.TOP


def _in_groups(uses: dict[ImportRequest, _LateUse]) -> list[list[ImportRequest]]:
    """Groups the requests that one statement would meet, with the groups that most need a good position first."""
    groups: dict[tuple[str, str | int], list[ImportRequest]] = defaultdict(list)
    for request, use in uses.items():
        if request.calls or use.obstacles:
            groups[request.module, request.provider or request.target].append(request)

    def urgency(group: list[ImportRequest]) -> tuple[bool, int]:
        return not any(uses[request].obstacles for request in group), -sum(len(request.calls) for request in group)

    return sorted(groups.values(), key=urgency)


def _candidates(
    context: MoveContext, group: list[ImportRequest], uses: dict[ImportRequest, _LateUse]
) -> list[list[ImportRequest]]:
    """Lists the parts of a group that might go to the end of the module, the largest first."""
    blocked = [request for request in group if uses[request].obstacles]
    if group[0].module == context.source or (not blocked and _reads_better_in_functions(context, group)):
        return []
    if group[0].provider == context.source and would_start_source_early(context, group[0].module):
        return []
    unhurried = [request for request in group if uses[request].obstacles or not uses[request].callers]
    # Any other import would depend on code that isn't simulated here, or that may yet move.
    is_simulated = group[0].provider in context.destinations or all(is_fixed_in_source(context, r) for r in group)
    return [each for each in ([group, unhurried, blocked] if is_simulated else [blocked]) if each]


def _reads_better_in_functions(context: MoveContext, group: list[ImportRequest]) -> bool:
    """Whether a few imports in functions would spare a linted or tidy module the suppressions at its end."""
    tools = context.tools
    is_linted = tools.enables("E402") or tools.flake8_enables("E402")
    functions = {reference.function for request in group for _, reference in request.calls}
    is_preferred = (is_linted or context.placement.options.tidy) and not tools.enables("PLC0415")
    return is_preferred and len(functions) <= _FEW_FUNCTIONS


def _can_look_up(context: MoveContext, request: ImportRequest, callers: list[int]) -> bool:
    """Whether functions can read the name on the source. Only in its own package is that sure to have started."""
    facts = context.facts
    if request.provider is None or request.whole_module or not context.inside.issuperset(context.destinations):
        return False
    if context.source in context.hidden:
        return False
    if callers and facts.keeps_name_order:  # The source then binds the name later than it loads the module.
        return False
    name = request.uses[0][1].name
    return (
        facts.bindings.presence[name] is Presence.CERTAIN
        and name not in BUILTINS
        and not any(facts.is_needed_at_run_time(reference) for _, reference in request.annotations)
        and all(can_replace(facts.source, reference.node, name) for _, reference in request.calls)
        and not any(b"NameError" in facts.source.data[unit.start : unit.end] for unit, _ in request.calls)
    )


def _called_before_reexport(context: MoveContext, requests: ImportRequests) -> list[ImportRequest]:
    """Makes requests for the staying functions that a loading module may call before the source has their names."""
    runs = context.facts.links.runs
    called = {key for index, run in runs.items() if _runs_in(context, index) in context.destinations for key in run}
    found = []
    for request in requests.by_module[context.source] if called else ():
        uses = tuple(use for use in request.calls if _body_key(*use) in called)
        if uses and request.provider and not request.is_for_checkers:
            found.append(replace(request, uses=uses, at_import=False))
    return found


def _runs_in(context: MoveContext, index: int) -> str:
    literal = context.facts.units[index].literal
    return context.path_of(literal if literal is not None and literal in context.facts.links.deferred else index)


def _body_key(unit: Unit, reference: Reference) -> BodyKey:
    return unit.index, reference.function.name if reference.function else LAMBDAS


def _late_use(context: MoveContext, request: ImportRequest, schedule: Schedule, at_shutdown: set[BodyKey]) -> _LateUse:
    facts = context.facts
    bodies: dict[BodyKey, list[Reference]] = defaultdict(list)
    for unit, reference in request.calls:
        bodies[_body_key(unit, reference)].append(reference)
    resolved = [unit for unit, reference in request.annotations if facts.is_needed_at_run_time(reference)]
    needing = bodies.keys() | _bodies_handing_on(context, resolved)
    callers = sorted(
        index
        for index, run in facts.links.runs.items()
        if not run.isdisjoint(needing) and context.path_of(index) != context.main_path
    )
    obstacles = dict.fromkeys((unit.index for unit in resolved), "in an annotation that is looked up at run time")
    for index, _ in at_shutdown.intersection(bodies):
        obstacles[index] = "in code that may run at shutdown, when nothing can be imported"
    obstacles |= {unit.index: why for unit, ref in request.calls if (why := _no_room_for_import(context, unit, ref))}
    is_there = request.whole_module and request.provider == context.source
    early = [each for each in callers if each <= request.target and not _is_loaded(context, schedule, request, each)]
    sites = {}
    for key, references in bodies.items() if early and not is_there else ():
        caller = next((index for index in early if key in facts.links.runs[index]), None)
        if caller is None or key[0] in obstacles:
            continue
        # The name didn't exist yet, so whatever ran so early can't have reached a statement that reads it.
        if (statements := statements_using(facts.source, facts.units[key[0]], references)) is None:
            obstacles[key[0]] = f"in a function that {facts.place(caller)} may call before that exists"
        sites[key] = statements or []
    return _LateUse(callers, obstacles, sites)


def _bodies_handing_on(context: MoveContext, units: list[Unit]) -> set[BodyKey]:
    """Finds the functions that pass one of the definitions to other code, which may then resolve its annotations."""
    names = {name for unit in units for name in unit.scan.binds}
    users = [unit for unit in context.facts.code if not names.isdisjoint(unit.names_read)] if names else []
    passed = ((unit, each) for unit in users for each in unit.scan.references if each.use is Use.ARGUMENT)
    return {_body_key(unit, each) for unit, each in passed if each.name in names and each.function}


def _is_loaded(context: MoveContext, schedule: Schedule, request: ImportRequest, index: int) -> bool:
    """Whether the provider has loaded by the time a unit runs."""
    if context.stays(index):
        return schedule.import_points.get(request.provider or "", index + 1) <= index
    return request.provider in schedule.loads[context.path_of(index)] - {context.path_of(index)}


def _no_room_for_import(context: MoveContext, unit: Unit, reference: Reference) -> str | None:
    """Says why no import inside the function can serve this use, if none can."""
    function, name = reference.function, reference.name
    if function is None:
        return "in a lambda"
    if place := context.facts.outside.fresh_import:
        return f"in a function, where an import could mix up the copies of the module that {place} makes"
    if isinstance(reference.node, ast.Name) and reference.node.id != name:
        return "under a mangled name"
    if reference.node is unit.node:
        return "as a fixture"
    if name in BUILTINS and context.facts.bindings.presence[name] is not Presence.CERTAIN:
        return "which only sometimes hides the builtin"
    is_patched = name in context.facts.outside.writes_by_name()
    if is_patched and (name in context.facts.bindings.imported or not importing_function(context, reference)):
        return "which is patched from outside"
    if name not in context.facts.bindings.rebinders and any(name in node.names for node in unit.scan.global_statements):
        return "under `global`"
    own = (each for each in unit.scan.references if each.function is function)
    if any(each.name in ("locals", "vars") and _takes_nothing(context, each.node) for each in own):
        return "in a function that reads its own locals"
    return None


def importing_function(context: MoveContext, reference: Reference) -> Function | None:
    """Finds the function that imports a name for a use. A closure would miss a patch unless it imports it itself."""
    if reference.function and reference.name in context.facts.outside.writes_by_name():
        return innermost_function(reference.function, reference.node)
    return reference.function


def _takes_nothing(context: MoveContext, node: ast.AST) -> bool:
    end = context.facts.source.span(node)[1] if isinstance(node, ast.Name) else 0
    return context.facts.source.data[end : end + 2] == b"()"


def _conflict(context: MoveContext, stuck: list[ImportRequest], uses: dict[ImportRequest, _LateUse]) -> Conflict:
    constraints = []
    for request in stuck:
        use = uses[request]
        constraints += [
            LayoutConstraint((user, request.target), LayoutRule.LOADS_AFTER, CYCLIC) for user in use.obstacles
        ]
    for request in stuck:
        if min(uses[request].obstacles) < request.target and _can_look_up(context, request, uses[request].callers):
            reason = "is looked up here by code that runs as the new modules load"
            constraints.append(LayoutConstraint((request.target,), LayoutRule.MAY_STAY, reason))
    facts, request = context.facts, stuck[0]
    index, why = next(iter(uses[request].obstacles.items()))
    message = (
        f"`{facts.units[index].label}` uses {facts.place(request.target)} {why}. That import can't wait, and "
        f"{request.module} and {request.provider or 'the module it comes from'} would import each other. "
        "Put the two in one module."
    )
    return Conflict(message, context.source, facts.units[index].line, tuple(constraints))
