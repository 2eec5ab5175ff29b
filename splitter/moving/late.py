"""Binding a name late: at the foot of the module where a rehearsal of the imports shows that it holds, else in the
functions that use it, else by looking it up on the source."""

import ast
from collections import defaultdict
from dataclasses import replace

from splitter.analysis.bindings import Presence
from splitter.analysis.library import BUILTINS
from splitter.analysis.references import LAMBDAS, Reference
from splitter.analysis.running import BodyKey, run_at_shutdown
from splitter.analysis.statements import can_replace
from splitter.analysis.units import Unit
from splitter.moving.rehearsal import Rehearsal
from splitter.moving.schedule import Schedule, is_fixed_in_source
from splitter.moving.site import Site
from splitter.moving.use_sites import statements_using
from splitter.moving.wants import Binding, Want, Wants
from splitter.planning.placement import Knot


def bind_late(site: Site, wants: Wants, plan: Schedule) -> frozenset[str]:
    """Sets each late want's binding. Returns the modules in which the order of the imports now matters."""
    plan.late.extend(_needed_before_offered(site, wants))
    groups: dict[tuple[str, str | int], list[Want]] = defaultdict(list)
    runners = {want: _runners(site, want) for want in plan.late}
    last = run_at_shutdown(site.facts.units) if plan.late else set()
    obstacles = {want: _obstacles(site, want, runners[want], plan, last) for want in plan.late}
    for want in plan.late:
        if want.calls or obstacles[want]:
            groups[want.module, want.home or want.target].append(want)
    rehearsal = Rehearsal(site, wants, plan, runners)

    def urgency(group: list[Want]) -> tuple[bool, int]:
        return not any(obstacles[want] for want in group), -sum(len(want.calls) for want in group)

    knots: list[tuple[Want, int, str]] = []
    could_stay: set[int] = set()
    for group in sorted(groups.values(), key=urgency):
        stuck = [want for want in group if obstacles[want]]
        unhurried = [want for want in group if obstacles[want] or not runners[want]]
        # At the foot, any other import would depend on code that isn't rehearsed here, or that may yet move.
        is_rehearsed = group[0].home in site.pieces or all(is_fixed_in_source(site, want) for want in group)
        attempts = [group, unhurried, stuck] if is_rehearsed else [stuck]
        if group[0].module != site.source and any(rehearsal.holds(each, Binding.FOOT) for each in attempts):
            continue
        for want in stuck:
            can_look_up = _can_look_up(site, want, runners[want])
            if not (can_look_up and rehearsal.holds([want], Binding.LOOKUP)):
                knots += [(want, *obstacle) for obstacle in obstacles[want].items()]
                if can_look_up and min(obstacles[want]) < want.target:
                    could_stay.add(want.target)
    if knots:
        knot = _knot(site, knots)
        knot.found_in_source = frozenset(could_stay)
        raise knot
    for want in plan.late:
        if want.binding is Binding.LOOKUP:
            wants.look_up_on_source(want)
    is_ordered = any(want.binding in (Binding.FOOT, Binding.LOOKUP) for want in plan.late)
    return rehearsal.starters() if is_ordered else frozenset()


def _can_look_up(site: Site, want: Want, runners: list[int]) -> bool:
    """The last resort, since it edits the functions. Only in its own package is the source sure to have started."""
    facts = site.facts
    if want.home is None or want.whole_module or not site.inside.issuperset(site.pieces):
        return False
    if runners and facts.keeps_name_order:  # The source then binds the name later than it loads the module.
        return False
    name = want.uses[0][1].name
    return (
        facts.bindings.presence[name] is Presence.CERTAIN
        and name not in BUILTINS
        and not any(unit.index in facts.traits.resolves_annotations for unit, _ in want.annotations)
        and all(can_replace(facts.source, reference.node, name) for _, reference in want.calls)
        and not any(b"NameError" in facts.source.data[unit.start : unit.end] for unit, _ in want.calls)
    )


def _needed_before_offered(site: Site, wants: Wants) -> list[Want]:
    """A function that stays may be called by a module that is still loading, before the source has its names."""
    runs = site.facts.links.runs
    called = {key for index, run in runs.items() if _runs_in(site, index) != site.source for key in run}
    found = []
    for want in wants.of[site.source].values() if called else ():
        uses = [use for use in want.calls if _body_key(*use) in called]
        if uses and want.home and want.binding is Binding.TOP:
            found.append(replace(want, uses=uses, at_import=False, binding=Binding.FUNCTION, before={}))
    wants.of[site.source] |= {f"{want.name} in a function": want for want in found}
    return found


def _runs_in(site: Site, index: int) -> str:
    literal = site.facts.units[index].literal
    return site.home(literal if literal is not None and literal in site.facts.links.deferred else index)


def _body_key(unit: Unit, reference: Reference) -> BodyKey:
    return unit.index, reference.function.name if reference.function else LAMBDAS


def _bodies(want: Want) -> dict[BodyKey, list[Reference]]:
    """The functions that have the want, with their uses."""
    found: dict[BodyKey, list[Reference]] = defaultdict(list)
    for unit, reference in want.calls:
        found[_body_key(unit, reference)].append(reference)
    return found


def _runners(site: Site, want: Want) -> list[int]:
    """The units that may call such a function at import time."""
    bodies = _bodies(want)
    return sorted(index for index, run in site.facts.links.runs.items() if not run.isdisjoint(bodies))


def _obstacles(site: Site, want: Want, runners: list[int], plan: Schedule, last: set[BodyKey]) -> dict[int, str]:
    """The units for which an import in a function or under TYPE_CHECKING won't do, and why. `last` run at shutdown."""
    facts = site.facts
    resolved = (unit.index for unit, _ in want.annotations if unit.index in facts.traits.resolves_annotations)
    found = dict.fromkeys(resolved, "in an annotation that is looked up at run time")
    found |= {
        key[0]: "in code that may run at shutdown, when nothing can be imported" for key in last & {*_bodies(want)}
    }
    found |= {unit.index: why for unit, ref in want.calls if (why := _no_room_for_import(site, unit, ref))}
    is_there = want.whole_module and want.home == site.source
    early = [index for index in runners if index <= want.target and not _loaded_before(site, plan, want, index)]
    for key, references in _bodies(want).items() if early and not is_there else ():
        runner = next((index for index in early if key in facts.links.runs[index]), None)
        if runner is None or key[0] in found:
            continue
        # The name didn't exist yet, so whatever ran so early can't have reached a statement that reads it.
        if (statements := statements_using(facts.source, facts.units[key[0]], references)) is None:
            found[key[0]] = f"in a function that {facts.place(runner)} may call before that exists"
        want.before[key] = statements or []
    return found


def _loaded_before(site: Site, plan: Schedule, want: Want, index: int) -> bool:
    if site.stays(index):
        return plan.positions.get(want.home or "", index + 1) <= index
    return want.home in plan.loads[site.home(index)] - {site.home(index)}


def _no_room_for_import(site: Site, unit: Unit, reference: Reference) -> str | None:
    function, name = reference.function, reference.name
    if function is None:
        return "in a lambda"
    if place := site.facts.outside.fresh_import:
        return f"in a function, where an import could mix up the copies of the module that {place} makes"
    if isinstance(reference.node, ast.Name) and reference.node.id != name:
        return "under a mangled name"
    if reference.node is unit.node:
        return "as a fixture"
    if name in BUILTINS and site.facts.bindings.presence[name] is not Presence.CERTAIN:
        return "which only sometimes hides the builtin"
    if name in site.facts.bindings.imported and name in site.facts.outside.writes_by_name():
        return "which is patched from outside"
    if name not in site.facts.bindings.rebinders and any(name in node.names for node in unit.scan.global_statements):
        return "under `global`"
    own = (each for each in unit.scan.references if each.function is function)
    if any(each.name in ("locals", "vars") and _takes_nothing(site, each.node) for each in own):
        return "in a function that reads its own locals"
    return None


def _takes_nothing(site: Site, node: ast.AST) -> bool:
    end = site.facts.source.span(node)[1] if isinstance(node, ast.Name) else 0
    return site.facts.source.data[end : end + 2] == b"()"


def _knot(site: Site, knots: list[tuple[Want, int, str]]) -> Knot:
    want, index, why = knots[0]
    facts, home = site.facts, want.home or "the module it comes from"
    message = (
        f"`{facts.units[index].label}` uses {facts.place(want.target)} {why}. That import can't wait, and "
        f"{want.module} and {home} would import each other. Put the two in one module."
    )
    return Knot(message, site.source, facts.units[index].line, [(index, want.target) for want, index, _ in knots])
