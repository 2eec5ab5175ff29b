"""The order in which the modules load, and which imports must wait because they go against it."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx

from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportPosition, ImportRequest, ImportRequests
from splitter.errors import Refusal
from splitter.facts.imported import file_of, runs_statements
from splitter.model.statements import is_type_checking
from splitter.model.units import Kind
from splitter.planning.placement import Tangle

Node = str | int
"""A destination's path, or the index of a unit that stays."""


@dataclass(frozen=True)
class Schedule:
    order: list[str]
    """The destinations, each after those that it imports at its top."""
    positions: dict[str, int]
    """For each destination, the unit before which the source imports it."""
    late: list[ImportRequest]
    loads: dict[str, set[str]]
    """For each destination, the modules that have run by the time it does, itself included."""


def schedule(context: MoveContext, requests: ImportRequests, taken_from_source: dict[str, list[int]]) -> Schedule:
    """`taken_from_source`: for an existing destination, the staying units that it imports."""
    graph = _required_order(context)
    for path, indexes in taken_from_source.items():
        graph.add_edges_from((path, _node(context, index), {"why": (index, index)}) for index in indexes)
        for origin in context.facts.bindings.origins():
            runs = origin.unit in graph and not (origin.guard and is_type_checking(origin.guard))
            if runs and not indexes and file_of(context.project, context.source, origin) == path:
                graph.add_edge(origin.unit, path)
    _refuse_cycles(context, graph)
    late = _accept_imports(context, requests, graph)
    rank = {path: number for number, path in enumerate(context.destinations)}
    ordered = list(nx.lexicographical_topological_sort(graph.reverse(), key=lambda node: rank.get(str(node), -1)))
    loads = _load_required_first(context, requests, ordered)
    order = [node for node in ordered if isinstance(node, str)]
    return Schedule(order, _positions(context, graph, ordered), late, loads)


def _node(context: MoveContext, index: int) -> Node:
    return index if context.stays(index) else context.path_of(index)


def _required_order(context: MoveContext) -> "nx.DiGraph[Node]":
    """An edge leads from what runs later to what runs earlier."""
    facts = context.facts
    graph: nx.DiGraph[Node] = nx.DiGraph()
    staying = [unit.index for unit in context.units[context.source]]
    graph.add_nodes_from([*context.destinations, *staying])
    graph.add_edges_from((later, earlier) for earlier, later in pairwise(staying))
    for index, needed in [*facts.links.needs.items(), *facts.links.follows.items()]:
        for other in needed:
            ours, theirs = _node(context, index), _node(context, other)
            required = other in facts.links.needs.get(index, ())
            if required and isinstance(theirs, int) and isinstance(ours, str) and ours not in context.inside:
                raise _needs_the_source(context, index, other)
            both_stay = isinstance(ours, int) and isinstance(theirs, int)
            applies = required or isinstance(theirs, int)  # What a unit merely follows counts only if that stays.
            if applies and ours != theirs and not both_stay and not graph.has_edge(ours, theirs):
                graph.add_edge(ours, theirs, why=(index, other))
    return graph


def _describe(context: MoveContext, index: int, other: int) -> str:
    facts = context.facts
    what = facts.links.needs.get(index, {}).get(other)
    if (index, other) in facts.links.ordered:
        return f"{facts.place(index)} must run after {facts.place(other)}, as both touch {what}"
    if index == other:
        return f"{facts.place(other)} is imported from the source"
    return f"{facts.place(index)} needs {facts.place(other)} at import time"


def _needs_the_source(context: MoveContext, index: int, other: int) -> Refusal:
    unit = context.facts.units[index]
    return Refusal(
        f"{_describe(context, index, other)}, and the latter stays, so {context.path_of(index)} and "
        f"{context.source} would import "
        f"each other. Move both or neither, or choose a destination inside {context.source.removesuffix('.py')}/.",
        context.source,
        unit.line,
    )


def _refuse_cycles(context: MoveContext, graph: "nx.DiGraph[Node]") -> None:
    if nx.is_directed_acyclic_graph(graph):
        return
    cycle = [(edge[0], edge[1]) for edge in nx.find_cycle(graph)]
    reasons = [graph.edges[edge]["why"] for edge in cycle if "why" in graph.edges[edge]]
    files = [edge[0] if isinstance(edge[0], str) else context.source for edge in cycle if "why" in graph.edges[edge]]
    raise Tangle(
        f"these modules would need each other at import time ({' -> '.join([*files, files[0]])}): "
        f"{'; '.join(_describe(context, *reason) for reason in reasons)}. "
        "Put those in one module, or move one of them to a module of its own.",
        context.source,
        context.facts.units[reasons[0][0]].line,
        reasons,
    )


def _accept_imports(context: MoveContext, requests: ImportRequests, graph: "nx.DiGraph[Node]") -> list[ImportRequest]:
    """Puts as many imports at the top as form no cycle. Returns the others."""
    cyclic = context.facts.traits.cyclic_imports
    candidates: dict[tuple[str, Node], list[ImportRequest]] = defaultdict(list)
    late = []
    for path in context.destinations:
        for request in requests.of[path].values():
            if request.binding is ImportPosition.TYPING or (request.provider is None and request.target not in cyclic):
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
        if graph.has_edge(ours, theirs) or not nx.has_path(graph, theirs, ours):
            graph.add_edge(ours, theirs)
        else:
            late += [request for request in candidates[ours, theirs] if not request.at_import]
    for request in late:
        # Loaded after what stays for good, a module may be able to import it once, at its foot.
        if (
            is_fixed_in_source(context, request)
            and request.calls
            and not nx.has_path(graph, request.target, request.module)
        ):
            graph.add_edge(request.module, request.target)
        request.binding = ImportPosition.FUNCTION if request.calls else ImportPosition.TYPING
    return late


def is_fixed_in_source(context: MoveContext, request: ImportRequest) -> bool:
    """A plain definition that stays in a source which does nothing more when it is imported."""
    facts = context.facts
    is_plain = request.provider == context.source and facts.units[request.target].kind is not Kind.STATEMENT
    return (
        is_plain
        and request.target in facts.links.pins
        and not facts.traits.has_side_effects
        and not facts.traits.cyclic_imports
    )


def _load_required_first(context: MoveContext, requests: ImportRequests, ordered: list[Node]) -> dict[str, set[str]]:
    """A destination that is needed only for its effects, or for what a called function reads, is imported anyway."""
    required: dict[str, dict[str, int]] = defaultdict(dict)
    for index, needed in context.facts.links.needs.items():
        required[context.path_of(index)] |= {context.path_of(other): other for other in needed}
    loads: dict[str, set[str]] = {}
    for path in (node for node in ordered if isinstance(node, str)):
        loads[path] = {path}
        for request in requests.of[path].values():
            if request.binding is ImportPosition.TOP and request.provider in loads:
                loads[path] |= loads[request.provider]
        for home in reversed(list(loads)):
            if home in required[path] and home not in loads[path]:
                requests.load_first(path, home, required[path][home])
                loads[path] |= loads[home]
    return loads


def _positions(context: MoveContext, graph: "nx.DiGraph[Node]", ordered: list[Node]) -> dict[str, int]:
    earliest: dict[Node, int] = {}
    for node in ordered:
        earliest[node] = node + 1 if isinstance(node, int) else max((earliest[each] for each in graph[node]), default=0)
    latest: dict[Node, int] = {}
    for node in reversed(ordered):
        needers = (latest[each] for each in graph.predecessors(node))
        latest[node] = node if isinstance(node, int) else min(needers, default=len(context.facts.units))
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
    units = context.facts.units
    moved = [units[index] for index in sorted(context.placement.homes)]
    first = next((unit for unit in moved if unit.kind in (Kind.FUNCTION, Kind.CLASS)), moved[0])
    imports = (unit for unit in units[: first.index] if unit.index in context.facts.bindings.import_units)
    header = [unit.index for unit in imports if not is_type_checking(unit.node)]
    if header:
        return header[-1] + 1
    opening = (unit for unit in units if unit.kind is not Kind.PREAMBLE and not unit.label.startswith("__"))
    return next(opening, moved[0]).index


def _after_expected_lines(context: MoveContext) -> int:
    """New imports go below the lines that tests name, where everything down to those stays."""
    units = context.facts.units
    first_moved = units[min(context.placement.homes)]
    last = max((line for line in context.facts.traits.expected_lines if line < first_moved.line), default=0)
    return max((unit.index + 1 for unit in units if unit.line <= last), default=0)
