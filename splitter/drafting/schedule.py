"""Orders the loading of the modules, and finds the imports that must wait because they go against that order."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportRequest, ImportRequests, module_request
from splitter.facts.imported import file_of, runs_statements
from splitter.model.graphs import find_cycle, inverted, reach, topological_order
from splitter.model.statements import is_type_checking
from splitter.model.units import Kind
from splitter.planning.conflicts import CYCLIC, Conflict, LayoutConstraint, LayoutRule

Node = str | int
"""A destination's path, or the index of a unit that stays."""
_Graph = dict[Node, dict[Node, tuple[int, int] | None]]
"""An edge leads from what runs later to what runs earlier, and may hold the two units that call for it."""


class Schedule(NamedTuple):
    order: list[str]
    """The destinations, each after those that it imports at its top."""
    import_points: dict[str, int]
    """For each destination, the unit before which the source imports it."""
    late: list[ImportRequest]
    """The requests that can't be met at the top of their module."""
    loads: dict[str, set[str]]
    """For each destination, the modules that have run by the time it does, itself included."""
    preloads: list[ImportRequest]
    """Further requests, for modules that must run first though none of their names is used."""


def schedule_loading(
    context: MoveContext, requests: ImportRequests, taken_from_source: dict[str, list[int]]
) -> Schedule | Conflict:
    """Chooses the order in which the modules load, and the imports that must wait.

    `taken_from_source`: for an existing destination, the staying units that it imports.
    """
    if conflict := _check_needs_of_siblings(context):
        return conflict
    graph = _required_order(context, taken_from_source)
    if cycle := find_cycle(graph):
        return _cycle_conflict(context, graph, cycle)
    late = _add_imports(context, requests, graph)
    rank = {path: number for number, path in enumerate(context.destinations)}
    ordered = topological_order(graph, key=lambda node: rank.get(str(node), -1))
    order = [node for node in ordered if isinstance(node, str)]
    loads, preloads = _loads(context, requests, order, set(late))
    return Schedule(order, _import_points(context, graph, ordered), late, loads, preloads)


def _node(context: MoveContext, index: int) -> Node:
    return index if context.stays(index) else context.path_of(index)


def _check_needs_of_siblings(context: MoveContext) -> Conflict | None:
    """Checks that no module outside the source's package needs the source as it loads."""
    facts = context.facts
    for index, needed in facts.links.needs.items():
        if context.stays(index) or (path := context.path_of(index)) in context.inside:
            continue
        for other in filter(context.stays, needed):
            message = (
                f"{_describe(context, index, other)}, and the latter stays, so {path} and {context.source} would "
                "import each other. Move both or neither, or choose a destination inside "
                f"{context.source.removesuffix('.py')}/."
            )
            return Conflict.about(facts, facts.units[index], message, CYCLIC)
    return None


def _required_order(context: MoveContext, taken_from_source: dict[str, list[int]]) -> _Graph:
    facts = context.facts
    staying = [unit.index for unit in context.units[context.source]]
    nodes: list[Node] = [*context.destinations, *staying]
    graph: _Graph = {node: {} for node in nodes}
    for earlier, later in pairwise(staying):
        graph[later][earlier] = None
    for index, needed in [*facts.links.needs.items(), *facts.links.follows.items()]:
        for other in needed:
            ours, theirs = _node(context, index), _node(context, other)
            both_stay = isinstance(ours, int) and isinstance(theirs, int)
            # What a unit merely follows counts only if that stays.
            applies = other in facts.links.needs.get(index, ()) or isinstance(theirs, int)
            if applies and ours != theirs and not both_stay and ours in graph and theirs in graph:
                graph[ours].setdefault(theirs, (index, other))
    for path, indexes in taken_from_source.items():
        graph[path] |= {_node(context, index): (index, index) for index in indexes}
        for origin in (each for each in facts.bindings.origins() if each.unit > max(indexes, default=-1)):
            runs = origin.unit in graph and not (origin.guard and is_type_checking(origin.guard))
            if runs and file_of(context.project, context.source, origin) == path:
                graph[origin.unit].setdefault(path, None)
    return graph


def _describe(context: MoveContext, index: int, other: int) -> str:
    facts = context.facts
    what = facts.links.needs.get(index, {}).get(other)
    if (index, other) in facts.links.ordered:
        return f"{facts.place(index)} must run after {facts.place(other)}, as both touch {what}"
    if index == other:
        return f"{facts.place(other)} is imported from the source"
    return f"{facts.place(index)} needs {facts.place(other)} at import time"


def _cycle_conflict(context: MoveContext, graph: _Graph, cycle: list[Node]) -> Conflict:
    edges = {later: pair for later, earlier in pairwise(cycle) if (pair := graph[later][earlier])}
    files, pairs = [node if isinstance(node, str) else context.source for node in edges], list(edges.values())
    return Conflict(
        f"these modules would need each other at import time ({' -> '.join([*files, files[0]])}): "
        f"{'; '.join(_describe(context, *pair) for pair in pairs)}. "
        "Put those in one module, or move one of them to a module of its own.",
        context.source,
        context.facts.units[pairs[0][0]].line,
        tuple(LayoutConstraint(pair, LayoutRule.STAYS, CYCLIC) for pair in pairs),
    )


def _add_imports(context: MoveContext, requests: ImportRequests, graph: _Graph) -> list[ImportRequest]:
    """Adds an edge for as many imports as form no cycle, and returns the others."""
    cyclic = context.facts.traits.cyclic_imports
    candidates: dict[tuple[str, Node], list[ImportRequest]] = defaultdict(list)
    late = []
    for path in context.destinations:
        for request in requests.by_module[path]:
            if request.never_runs or (request.provider is None and request.target not in cyclic):
                continue
            if request.provider is None and not _is_evaluated(context, request):
                late.append(request)  # It would hold the whole module back until the cycle has closed.
                continue
            is_settled = request.at_import or request.target not in context.placement.leaving_later
            if request.provider not in (None, context.source) or (path in context.inside and is_settled):
                if not (request.whole_module and request.provider == context.source):
                    candidates[path, _node(context, request.target)].append(request)
            elif not request.at_import:
                late.append(request)
    rank = {path: number for number, path in enumerate(context.destinations)}

    def priority(edge: tuple[str, Node]) -> tuple[bool, bool, int]:
        goes_back = rank.get(str(edge[1]), len(rank)) > rank[edge[0]]
        required = any(request.at_import for request in candidates[edge])
        return not required, goes_back, -sum(len(request.calls) for request in candidates[edge])

    for ours, theirs in sorted(candidates, key=priority):
        if theirs in graph[ours] or ours not in reach(graph, [theirs]):
            graph[ours].setdefault(theirs, None)
        else:
            late += [request for request in candidates[ours, theirs] if not request.at_import]
    for request in late:
        # A module that loads after what stays for good may be able to import it once, at its end.
        is_fixed = request.calls and is_fixed_in_source(context, request)
        if is_fixed and request.module not in reach(graph, [request.target]):
            graph[request.module].setdefault(request.target, None)
    return late


def _is_evaluated(context: MoveContext, request: ImportRequest) -> bool:
    """Whether more than a type checker needs the name."""
    resolved = (context.facts.is_needed_at_run_time(reference) for _, reference in request.annotations)
    return request.at_import or bool(request.calls) or any(resolved)


def is_fixed_in_source(context: MoveContext, request: ImportRequest) -> bool:
    """Whether the name is a plain definition that stays, in a source which does nothing more when it is imported."""
    facts = context.facts
    is_plain = request.provider == context.source and facts.units[request.target].kind is not Kind.STATEMENT
    return (
        is_plain
        and request.target in facts.links.pins
        and not facts.traits.has_side_effects
        and not facts.traits.cyclic_imports
    )


def _loads(
    context: MoveContext, requests: ImportRequests, order: list[str], late: set[ImportRequest]
) -> tuple[dict[str, set[str]], list[ImportRequest]]:
    """Finds what each destination loads, and the further imports by which it loads all that it needs."""
    required: dict[str, dict[str, int]] = defaultdict(dict)
    for index, needed in context.facts.links.needs.items():
        required[context.path_of(index)] |= {context.path_of(other): other for other in needed}
    loads: dict[str, set[str]] = {}
    preloads = []
    for path in order:
        loads[path] = {path}
        for request in requests.by_module[path]:
            if request.provider in loads and request not in late and not request.never_runs:
                loads[path] |= loads[request.provider]
        for other in reversed(list(loads)):
            if other in required[path] and other not in loads[path]:
                preloads.append(replace(module_request(context, path, other, required[path][other]), at_import=True))
                loads[path] |= loads[other]
    return loads, preloads


def _import_points(context: MoveContext, graph: _Graph, ordered: list[Node]) -> dict[str, int]:
    earliest: dict[Node, int] = {}
    for node in ordered:
        earliest[node] = node + 1 if isinstance(node, int) else max((earliest[each] for each in graph[node]), default=0)
    latest: dict[Node, int] = {}
    users = inverted(graph)
    for node in reversed(ordered):
        limits = (latest[each] for each in users[node])
        latest[node] = node if isinstance(node, int) else min(limits, default=len(context.facts.units))
    usual = max(_after_header(context), _after_expected_lines(context))
    # An existing module that acts as it loads comes as late as it can, so that it doesn't overtake the source.
    has_side_effects = {
        path
        for path in context.existing
        if context.facts.traits.has_side_effects and runs_statements(context.project, path)
    }
    return {
        path: latest[path] if path in has_side_effects else max(earliest[path], min(usual, latest[path]))
        for path in context.destinations
    }


def _after_header(context: MoveContext) -> int:
    """Finds the unit that follows the source's own imports."""
    units = context.facts.units
    moved = [units[index] for index in sorted(context.placement.destination_of)]
    first = next((unit for unit in moved if unit.kind in (Kind.FUNCTION, Kind.CLASS)), moved[0])
    imports = (unit for unit in units[: first.index] if unit.index in context.facts.bindings.import_units)
    header = [unit.index for unit in imports if not is_type_checking(unit.node)]
    if header:
        return header[-1] + 1
    opening = (unit for unit in units if unit.kind is not Kind.PREAMBLE and not unit.label.startswith("__"))
    return next(opening, moved[0]).index


def _after_expected_lines(context: MoveContext) -> int:
    """Finds the unit below the lines that tests name, where everything down to those stays."""
    units = context.facts.units
    first_moved = units[min(context.placement.destination_of)]
    last = max((line for line in context.facts.traits.expected_lines if line < first_moved.line), default=0)
    return max((unit.index + 1 for unit in units if unit.line <= last), default=0)
