"""Binding a name late: at the foot of the module where a rehearsal of the imports shows that it holds, else in the
functions that use it, else by looking it up on the source."""

import ast
from collections import defaultdict
from dataclasses import replace

from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportPosition, ImportRequest, ImportRequests
from splitter.drafting.schedule import Schedule, is_fixed_in_source
from splitter.drafting.simulator import ImportSimulator
from splitter.drafting.use_sites import statements_using
from splitter.facts.running import BodyKey, run_at_shutdown
from splitter.model.bindings import Presence
from splitter.model.library import BUILTINS
from splitter.model.references import LAMBDAS, Reference
from splitter.model.statements import can_replace
from splitter.model.units import Unit
from splitter.planning.placement import Knot


def bind_late(context: MoveContext, requests: ImportRequests, plan: Schedule) -> frozenset[str]:
    """Sets each late want's binding. Returns the modules in which the order of the imports now matters."""
    plan.late.extend(_needed_before_offered(context, requests))
    groups: dict[tuple[str, str | int], list[ImportRequest]] = defaultdict(list)
    runners = {request: _runners(context, request) for request in plan.late}
    last = run_at_shutdown(context.facts.units) if plan.late else set()
    obstacles = {request: _obstacles(context, request, runners[request], plan, last) for request in plan.late}
    for request in plan.late:
        if request.calls or obstacles[request]:
            groups[request.module, request.provider or request.target].append(request)
    simulator = ImportSimulator(context, requests, plan, runners)

    def urgency(group: list[ImportRequest]) -> tuple[bool, int]:
        return not any(obstacles[request] for request in group), -sum(len(request.calls) for request in group)

    knots: list[tuple[ImportRequest, int, str]] = []
    could_stay: set[int] = set()
    for group in sorted(groups.values(), key=urgency):
        stuck = [request for request in group if obstacles[request]]
        unhurried = [request for request in group if obstacles[request] or not runners[request]]
        # At the foot, any other import would depend on code that isn't rehearsed here, or that may yet move.
        is_rehearsed = group[0].provider in context.destinations or all(
            is_fixed_in_source(context, request) for request in group
        )
        attempts = [group, unhurried, stuck] if is_rehearsed else [stuck]
        if group[0].module != context.source and any(simulator.holds(each, ImportPosition.END) for each in attempts):
            continue
        for request in stuck:
            can_look_up = _can_look_up(context, request, runners[request])
            if not (can_look_up and simulator.holds([request], ImportPosition.LOOKUP)):
                knots += [(request, *obstacle) for obstacle in obstacles[request].items()]
                if can_look_up and min(obstacles[request]) < request.target:
                    could_stay.add(request.target)
    if knots:
        knot = _knot(context, knots)
        knot.found_in_source = frozenset(could_stay)
        raise knot
    for request in plan.late:
        if request.binding is ImportPosition.LOOKUP:
            requests.look_up_on_source(request)
    is_ordered = any(request.binding in (ImportPosition.END, ImportPosition.LOOKUP) for request in plan.late)
    return simulator.starters() if is_ordered else frozenset()


def _can_look_up(context: MoveContext, request: ImportRequest, runners: list[int]) -> bool:
    """The last resort, since it edits the functions. Only in its own package is the source sure to have started."""
    facts = context.facts
    if request.provider is None or request.whole_module or not context.inside.issuperset(context.destinations):
        return False
    if runners and facts.keeps_name_order:  # The source then binds the name later than it loads the module.
        return False
    name = request.uses[0][1].name
    return (
        facts.bindings.presence[name] is Presence.CERTAIN
        and name not in BUILTINS
        and not any(unit.index in facts.traits.resolves_annotations for unit, _ in request.annotations)
        and all(can_replace(facts.source, reference.node, name) for _, reference in request.calls)
        and not any(b"NameError" in facts.source.data[unit.start : unit.end] for unit, _ in request.calls)
    )


def _needed_before_offered(context: MoveContext, requests: ImportRequests) -> list[ImportRequest]:
    """A function that stays may be called by a module that is still loading, before the source has its names."""
    runs = context.facts.links.runs
    called = {key for index, run in runs.items() if _runs_in(context, index) != context.source for key in run}
    found = []
    for request in requests.of[context.source].values() if called else ():
        uses = [use for use in request.calls if _body_key(*use) in called]
        if uses and request.provider and request.binding is ImportPosition.TOP:
            found.append(replace(request, uses=uses, at_import=False, binding=ImportPosition.FUNCTION, before={}))
    requests.of[context.source] |= {f"{request.name} in a function": request for request in found}
    return found


def _runs_in(context: MoveContext, index: int) -> str:
    literal = context.facts.units[index].literal
    return context.path_of(literal if literal is not None and literal in context.facts.links.deferred else index)


def _body_key(unit: Unit, reference: Reference) -> BodyKey:
    return unit.index, reference.function.name if reference.function else LAMBDAS


def _bodies(request: ImportRequest) -> dict[BodyKey, list[Reference]]:
    """The functions that have the want, with their uses."""
    found: dict[BodyKey, list[Reference]] = defaultdict(list)
    for unit, reference in request.calls:
        found[_body_key(unit, reference)].append(reference)
    return found


def _runners(context: MoveContext, request: ImportRequest) -> list[int]:
    """The units that may call such a function at import time."""
    bodies = _bodies(request)
    return sorted(index for index, run in context.facts.links.runs.items() if not run.isdisjoint(bodies))


def _obstacles(
    context: MoveContext, request: ImportRequest, runners: list[int], plan: Schedule, last: set[BodyKey]
) -> dict[int, str]:
    """The units for which an import in a function or under TYPE_CHECKING won't do, and why. `last` run at shutdown."""
    facts = context.facts
    resolved = (unit.index for unit, _ in request.annotations if unit.index in facts.traits.resolves_annotations)
    found = dict.fromkeys(resolved, "in an annotation that is looked up at run time")
    found |= {
        key[0]: "in code that may run at shutdown, when nothing can be imported" for key in last & {*_bodies(request)}
    }
    found |= {unit.index: why for unit, ref in request.calls if (why := _no_room_for_import(context, unit, ref))}
    is_there = request.whole_module and request.provider == context.source
    early = [
        index for index in runners if index <= request.target and not _loaded_before(context, plan, request, index)
    ]
    for key, references in _bodies(request).items() if early and not is_there else ():
        runner = next((index for index in early if key in facts.links.runs[index]), None)
        if runner is None or key[0] in found:
            continue
        # The name didn't exist yet, so whatever ran so early can't have reached a statement that reads it.
        if (statements := statements_using(facts.source, facts.units[key[0]], references)) is None:
            found[key[0]] = f"in a function that {facts.place(runner)} may call before that exists"
        request.before[key] = statements or []
    return found


def _loaded_before(context: MoveContext, plan: Schedule, request: ImportRequest, index: int) -> bool:
    if context.stays(index):
        return plan.positions.get(request.provider or "", index + 1) <= index
    return request.provider in plan.loads[context.path_of(index)] - {context.path_of(index)}


def _no_room_for_import(context: MoveContext, unit: Unit, reference: Reference) -> str | None:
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
    if name in context.facts.bindings.imported and name in context.facts.outside.writes_by_name():
        return "which is patched from outside"
    if name not in context.facts.bindings.rebinders and any(name in node.names for node in unit.scan.global_statements):
        return "under `global`"
    own = (each for each in unit.scan.references if each.function is function)
    if any(each.name in ("locals", "vars") and _takes_nothing(context, each.node) for each in own):
        return "in a function that reads its own locals"
    return None


def _takes_nothing(context: MoveContext, node: ast.AST) -> bool:
    end = context.facts.source.span(node)[1] if isinstance(node, ast.Name) else 0
    return context.facts.source.data[end : end + 2] == b"()"


def _knot(context: MoveContext, knots: list[tuple[ImportRequest, int, str]]) -> Knot:
    request, index, why = knots[0]
    facts, home = context.facts, request.provider or "the module it comes from"
    message = (
        f"`{facts.units[index].label}` uses {facts.place(request.target)} {why}. That import can't wait, and "
        f"{request.module} and {home} would import each other. Put the two in one module."
    )
    return Knot(
        message, context.source, facts.units[index].line, [(index, request.target) for request, index, _ in knots]
    )
