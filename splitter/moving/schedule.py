"""The order in which the modules load, and which imports must wait because they go against it."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx

from splitter.analysis.imported import file_of, runs_statements
from splitter.analysis.statements import is_type_checking
from splitter.analysis.units import Kind
from splitter.errors import Refusal
from splitter.moving.site import Site
from splitter.moving.wants import Binding, Want, Wants
from splitter.planning.placement import Tangle

Node = str | int
"""A destination's path, or the index of a unit that stays."""


@dataclass(frozen=True)
class Schedule:
    order: list[str]
    """The destinations, each after those that it imports at its top."""
    positions: dict[str, int]
    """For each destination, the unit before which the source imports it."""
    late: list[Want]
    loads: dict[str, set[str]]
    """For each destination, the modules that have run by the time it does, itself included."""


def schedule(site: Site, wants: Wants, taken_from_source: dict[str, list[int]]) -> Schedule:
    """`taken_from_source`: for an existing destination, the staying units that it imports."""
    graph = _required_order(site)
    for path, indexes in taken_from_source.items():
        graph.add_edges_from((path, _node(site, index), {"why": (index, index)}) for index in indexes)
        for origin in site.facts.bindings.origins():
            runs = origin.unit in graph and not (origin.guard and is_type_checking(origin.guard))
            if runs and not indexes and file_of(site.project, site.source, origin) == path:
                graph.add_edge(origin.unit, path)
    _refuse_cycles(site, graph)
    late = _accept_imports(site, wants, graph)
    rank = {path: number for number, path in enumerate(site.pieces)}
    ordered = list(nx.lexicographical_topological_sort(graph.reverse(), key=lambda node: rank.get(str(node), -1)))
    loads = _load_required_first(site, wants, ordered)
    order = [node for node in ordered if isinstance(node, str)]
    return Schedule(order, _positions(site, graph, ordered), late, loads)


def _node(site: Site, index: int) -> Node:
    return index if site.stays(index) else site.home(index)


def _required_order(site: Site) -> "nx.DiGraph[Node]":
    """An edge leads from what runs later to what runs earlier."""
    facts = site.facts
    graph: nx.DiGraph[Node] = nx.DiGraph()
    staying = [unit.index for unit in site.units[site.source]]
    graph.add_nodes_from([*site.pieces, *staying])
    graph.add_edges_from((later, earlier) for earlier, later in pairwise(staying))
    for index, needed in [*facts.links.needs.items(), *facts.links.follows.items()]:
        for other in needed:
            ours, theirs = _node(site, index), _node(site, other)
            required = other in facts.links.needs.get(index, ())
            if required and isinstance(theirs, int) and isinstance(ours, str) and ours not in site.inside:
                raise _needs_the_source(site, index, other)
            both_stay = isinstance(ours, int) and isinstance(theirs, int)
            applies = required or isinstance(theirs, int)  # What a unit merely follows counts only if that stays.
            if applies and ours != theirs and not both_stay and not graph.has_edge(ours, theirs):
                graph.add_edge(ours, theirs, why=(index, other))
    return graph


def _describe(site: Site, index: int, other: int) -> str:
    facts = site.facts
    what = facts.links.needs.get(index, {}).get(other)
    if (index, other) in facts.links.ordered:
        return f"{facts.place(index)} must run after {facts.place(other)}, as both touch {what}"
    if index == other:
        return f"{facts.place(other)} is imported from the source"
    return f"{facts.place(index)} needs {facts.place(other)} at import time"


def _needs_the_source(site: Site, index: int, other: int) -> Refusal:
    unit = site.facts.units[index]
    return Refusal(
        f"{_describe(site, index, other)}, and the latter stays, so {site.home(index)} and {site.source} would import "
        f"each other. Move both or neither, or choose a destination inside {site.source.removesuffix('.py')}/.",
        site.source,
        unit.line,
    )


def _refuse_cycles(site: Site, graph: "nx.DiGraph[Node]") -> None:
    if nx.is_directed_acyclic_graph(graph):
        return
    cycle = [(edge[0], edge[1]) for edge in nx.find_cycle(graph)]
    reasons = [graph.edges[edge]["why"] for edge in cycle if "why" in graph.edges[edge]]
    files = [edge[0] if isinstance(edge[0], str) else site.source for edge in cycle if "why" in graph.edges[edge]]
    raise Tangle(
        f"these modules would need each other at import time ({' -> '.join([*files, files[0]])}): "
        f"{'; '.join(_describe(site, *reason) for reason in reasons)}. "
        "Put those in one module, or move one of them to a module of its own.",
        site.source,
        site.facts.units[reasons[0][0]].line,
        reasons,
    )


def _accept_imports(site: Site, wants: Wants, graph: "nx.DiGraph[Node]") -> list[Want]:
    """Puts as many imports at the top as form no cycle. Returns the others."""
    cyclic = site.facts.traits.cyclic_imports
    candidates: dict[tuple[str, Node], list[Want]] = defaultdict(list)
    late = []
    for path in site.pieces:
        for want in wants.of[path].values():
            if want.binding is Binding.TYPING or (want.home is None and want.target not in cyclic):
                continue
            is_settled = want.at_import or want.target not in site.placement.leaving_later
            if want.home not in (None, site.source) or (path in site.inside and is_settled):
                if not (want.whole_module and want.home == site.source):
                    candidates[path, _node(site, want.target)].append(want)
            elif not want.at_import:
                late.append(want)
    rank = {path: number for number, path in enumerate(site.pieces)}

    def priority(edge: tuple[str, Node]) -> tuple[bool, bool, int]:
        goes_back = rank.get(str(edge[1]), len(rank)) > rank[edge[0]]
        required = any(want.at_import for want in candidates[edge])
        return not required, goes_back, -sum(len(want.calls) for want in candidates[edge])

    for ours, theirs in sorted(candidates, key=priority):
        if graph.has_edge(ours, theirs) or not nx.has_path(graph, theirs, ours):
            graph.add_edge(ours, theirs)
        else:
            late += [want for want in candidates[ours, theirs] if not want.at_import]
    for want in late:
        # Loaded after what stays for good, a module may be able to import it once, at its foot.
        if is_fixed_in_source(site, want) and want.calls and not nx.has_path(graph, want.target, want.module):
            graph.add_edge(want.module, want.target)
        want.binding = Binding.FUNCTION if want.calls else Binding.TYPING
    return late


def is_fixed_in_source(site: Site, want: Want) -> bool:
    """A plain definition that stays in a source which does nothing more when it is imported."""
    facts = site.facts
    is_plain = want.home == site.source and facts.units[want.target].kind is not Kind.STATEMENT
    return is_plain and want.target in facts.links.pins and not facts.traits.acting and not facts.traits.cyclic_imports


def _load_required_first(site: Site, wants: Wants, ordered: list[Node]) -> dict[str, set[str]]:
    """A destination that is needed only for its effects, or for what a called function reads, is imported anyway."""
    required: dict[str, dict[str, int]] = defaultdict(dict)
    for index, needed in site.facts.links.needs.items():
        required[site.home(index)] |= {site.home(other): other for other in needed}
    loads: dict[str, set[str]] = {}
    for path in (node for node in ordered if isinstance(node, str)):
        loads[path] = {path}
        for want in wants.of[path].values():
            if want.binding is Binding.TOP and want.home in loads:
                loads[path] |= loads[want.home]
        for home in reversed(list(loads)):
            if home in required[path] and home not in loads[path]:
                wants.load_first(path, home, required[path][home])
                loads[path] |= loads[home]
    return loads


def _positions(site: Site, graph: "nx.DiGraph[Node]", ordered: list[Node]) -> dict[str, int]:
    earliest: dict[Node, int] = {}
    for node in ordered:
        earliest[node] = node + 1 if isinstance(node, int) else max((earliest[each] for each in graph[node]), default=0)
    latest: dict[Node, int] = {}
    for node in reversed(ordered):
        needers = (latest[each] for each in graph.predecessors(node))
        latest[node] = node if isinstance(node, int) else min(needers, default=len(site.facts.units))
    usual = max(_after_header(site), _after_expected_lines(site))
    # An existing module that acts as it loads comes as late as it can, so that it doesn't overtake the source.
    acting = {path for path in site.existing if site.facts.traits.acting and runs_statements(site.project, path)}
    return {
        path: latest[path] if path in acting else max(earliest[path], min(usual, latest[path])) for path in site.pieces
    }


def _after_header(site: Site) -> int:
    units = site.facts.units
    moved = [units[index] for index in sorted(site.placement.homes)]
    first = next((unit for unit in moved if unit.kind in (Kind.FUNCTION, Kind.CLASS)), moved[0])
    imports = (unit for unit in units[: first.index] if unit.index in site.facts.bindings.import_units)
    header = [unit.index for unit in imports if not is_type_checking(unit.node)]
    if header:
        return header[-1] + 1
    opening = (unit for unit in units if unit.kind is not Kind.PREAMBLE and not unit.label.startswith("__"))
    return next(opening, moved[0]).index


def _after_expected_lines(site: Site) -> int:
    """New imports go below the lines that tests name, where everything down to those stays."""
    units = site.facts.units
    first_moved = units[min(site.placement.homes)]
    last = max((line for line in site.facts.traits.expected_lines if line < first_moved.line), default=0)
    return max((unit.index + 1 for unit in units if unit.line <= last), default=0)
