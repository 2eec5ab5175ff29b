"""Putting a registry's modules together, in an order that loads."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import networkx as nx

from splitter.planning.brief import Brief, Proposal
from splitter.planning.registry.cutting import Item, cut
from splitter.planning.registry.definitions import Definitions
from splitter.planning.registry.drafts import Draft, fitting, name_drafts
from splitter.planning.registry.keys import subject
from splitter.planning.registry.roles import Roles, find_phases, find_roles
from splitter.planning.registry.support import describe, divide, support_drafts

_FEW_MODULES = 3


def propose_registry_layout(brief: Brief) -> list[Proposal]:
    """New modules for a graph with split literals, in load order."""
    roles = find_roles(brief)
    phase = find_phases(brief.graph, roles)
    for regroup in (True, False) if brief.regroup else (False,):
        proposals = _propose(brief, roles, phase, regroup)
        if _is_loadable(brief, proposals):
            return _in_load_order(brief, proposals)
    return _in_file_order(brief, sorted(index for proposal in proposals for index in proposal.blocks))


def _propose(brief: Brief, roles: Roles, phase: Mapping[int, int], regroup: bool) -> list[Proposal]:
    definitions = Definitions(brief, roles, phase)
    holders = [part for draft in definitions.drafts(regroup) for part in divide(brief, draft)]
    shared: dict[int, list[int]] = defaultdict(list)
    for index in sorted(roles.helpers.difference(*(draft.blocks for draft in holders))):
        shared[phase[index]].append(index)
    main = shared.pop(min((phase[index] for index in roles.entries), default=0), [])
    drafts = support_drafts(brief, roles, main, definitions.main)
    is_plain = not (regroup or drafts) and sum(draft.holds_entries for draft in holders) <= _FEW_MODULES
    if is_plain:
        noun = "_".join(subject(definitions.main))
        holders = [replace(d, names=[n if noun in n else f"{noun}_{n}" for n in d.names]) for d in holders]
    for members in shared.values():
        drafts += divide(brief, describe(brief, members, "code that can't load at the same time as the other helpers"))
    drafts += holders + [_literal_draft(brief, index) for index in roles.literals]
    if roles.rest:
        drafts += divide(brief, describe(brief, roles.rest, "code that no entry uses"))
    has_folder = not is_plain and brief.is_free("definitions/entries")
    return name_drafts(brief, drafts, "definitions/" * has_folder, {"definitions"})


def _literal_draft(brief: Brief, index: int) -> Draft:
    label = next(u.label for u in brief.graph.blocks[index].units if u.index in brief.graph.split_literals)
    noun = "_".join(subject(label))
    summary = fitting([f"`{label}`, gathered from the modules that hold its entries."], "The gathered entries.")
    return Draft([index], [f"{noun}_registry", f"all_{noun}"], summary, f"other new modules read `{label}`")


def _is_loadable(brief: Brief, proposals: Sequence[Proposal]) -> bool:
    return brief.graph.is_loadable({index: proposal.name for proposal in proposals for index in proposal.blocks})


def _in_load_order(brief: Brief, proposals: Sequence[Proposal]) -> list[Proposal]:
    """As near to the given order as their needs allow, those that pass through the source included."""
    blocks = brief.graph.blocks
    node = {index: number for number, proposal in enumerate(proposals) for index in proposal.blocks}
    staying = sorted((block for block in blocks if block.index not in node), key=lambda block: block.units[-1].index)
    node |= {block.index: number for number, block in enumerate(staying, -len(staying))}
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(node.values())
    nx.add_path(graph, range(-len(staying), 0))
    edges = {(node[other], node[block.index]) for block in blocks for other in block.needs}
    graph.add_edges_from(edge for edge in edges if edge[0] != edge[1])
    return [proposals[number] for number in nx.lexicographical_topological_sort(graph) if number >= 0]


def _in_file_order(brief: Brief, moved: Sequence[int]) -> list[Proposal]:
    """The layout that always loads: stretches of the file, none of which reaches across code that stays."""
    stretches: dict[int, list[Item]] = defaultdict(list)
    for position, index in enumerate(moved):
        stretches[index - position].append(Item((index,)))
    runs = [run for items in stretches.values() for run in cut(brief, items)]
    return name_drafts(
        brief, [describe(brief, run.blocks, "code that must run in this order") for run in runs], "", set()
    )
