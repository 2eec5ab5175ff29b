"""Decides what each block is to the split literals: an entry, a helper, or better left in the source."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from splitter.model.graphs import Edges, inverted, reach
from splitter.planning.blocks import Block, BlockGraph
from splitter.planning.brief import Brief
from splitter.planning.layout.words import all_words
from splitter.planning.registry.keys import key_of


class Roles(NamedTuple):
    entries: list[int]
    tables: list[int]
    """Smaller literals, which move whole and take their helpers along as an entry does."""
    literals: list[int]
    """The blocks of split literals that must leave the source, because moved code reads them."""
    helpers: set[int]
    pinned: dict[str, list[int]]
    """The blocks that the user sent to each module. They have no other role."""
    rest: list[int]
    """Code that has nothing to do with the literals, and is too much to stay."""
    uses: Edges
    """For a block, the helpers that belong with it unless they are shared."""


def first_users(edges: Edges, starts: Iterable[int]) -> dict[int, int]:
    """Gives each block the first of `starts` that reaches it."""
    first: dict[int, int] = {}
    for start in starts:
        first.setdefault(start, start)
        pending = [start]
        while pending:
            for other in edges.get(pending.pop(), ()):
                if other not in first:
                    first[other] = start
                    pending.append(other)
    return first


def find_roles(brief: Brief) -> Roles:
    graph, blocks = brief.graph, brief.graph.blocks
    movable = {block.index for block in blocks if block.stays is None}
    literals = {graph.block_of[unit] for unit in graph.split_literals}
    entries = {graph.block_of[entry] for unit in graph.split_literals for entry in graph.facts.units[unit].entries}
    entries = (entries & movable) - literals
    edges = {index: movable & {*blocks[index].needs, *blocks[index].calls} for index in movable}
    required = reach(edges, entries)
    derived = _derived(graph, literals) & (movable - required)
    sent = movable & brief.pinned.keys()
    moved, rest = _leaving(brief, edges, entries, literals, required, derived)
    pinned = _pinned(brief, sent & moved, moved - entries - literals)
    free = moved.difference(*pinned.values())
    body = free - entries - literals
    tables = {index for index in body - required if _is_table(blocks[index])}
    tables -= {other for index in moved - literals - tables for other in edges[index]}
    helpers = body - tables
    uses = {index: helpers & (edges[index] | blocks[index].annotates) for index in moved - (literals & free)}
    _adopt_unused(graph, uses, sorted(uses.keys() - helpers), helpers, derived)
    return Roles(sorted(entries & free), sorted(tables), sorted(free & literals), helpers, pinned, sorted(rest), uses)


def _leaving(
    brief: Brief, edges: Edges, entries: set[int], literals: set[int], required: set[int], derived: set[int]
) -> tuple[set[int], set[int]]:
    """Finds the blocks that leave as part of the registry, and those that leave to be laid out like any other code.

    `edges` has every block that can move, and `required` those that the entries can't do without.
    """
    graph, movable = brief.graph, set(edges)
    optional, sent = movable - required, movable & brief.pinned.keys()
    unrelated = _lines(graph, (index for index in optional - literals if not _is_table(graph.blocks[index])))
    is_ordinary = unrelated > _lines(graph, required - entries)
    if is_ordinary and _lines(graph, optional) <= brief.source_room:
        return reach(edges, required | sent), set()
    if is_ordinary and 2 * unrelated > brief.max_lines:
        return required, reach(edges, (optional - literals) | sent) - required
    last = max(literals, default=len(graph.blocks))
    trailing = {index for index in optional - derived if index > last}
    return _moved(brief, edges, (movable - derived - trailing) | sent, derived - literals, trailing), set()


def _pinned(brief: Brief, sent: set[int], helpers: set[int]) -> dict[str, list[int]]:
    """Fills the pinned modules. One with a helper takes in what that needs, so that `utils` may import it."""
    imported = {brief.pinned[index] for index in sent & helpers}
    pulling = helpers | {index for index in sent if brief.pinned[index] in imported}
    needs = {index: (brief.graph.blocks[index].needs & helpers) - sent for index in pulling}
    first_user = first_users(needs, sorted(sent))
    pinned: dict[str, list[int]] = defaultdict(list)
    for index, user in sorted(first_user.items()):
        pinned[brief.pinned[user]].append(index)
    return dict(pinned)


def _lines(graph: BlockGraph, members: Iterable[int]) -> int:
    return sum(graph.blocks[index].lines for index in members)


def _is_table(block: Block) -> bool:
    return any(unit.entries for unit in block.units)


def _derived(graph: BlockGraph, literals: set[int]) -> set[int]:
    """Finds the literals, and what depends on them or on anything else that stays."""
    users = inverted({block.index: (*block.needs, *block.calls) for block in graph.blocks})
    return reach(users, literals | {block.index for block in graph.blocks if block.stays})


def _moved(brief: Brief, edges: Edges, leaving: set[int], derived: set[int], trailing: set[int]) -> set[int]:
    """Finds what leaves, once the source keeps as much as it has room for of the code that follows its literals."""
    blocks = brief.graph.blocks
    moved = reach(edges, leaving)
    kept = _lines(brief.graph, edges.keys() - moved)
    by_size = sorted(derived, key=lambda index: (not _is_table(blocks[index]), -blocks[index].lines, index))
    # A line or two would cost as much to import back as to keep.
    for batch in [trailing, *([index] for index in by_size if blocks[index].lines > 3)]:
        if kept <= brief.source_room:
            break
        more = reach(edges, set(batch) - moved) - moved
        kept -= _lines(brief.graph, more)
        moved |= more
    return moved


def _adopt_unused(
    graph: BlockGraph, uses: dict[int, set[int]], anchors: Sequence[int], helpers: set[int], derived: set[int]
) -> None:
    """Lets a helper that no entry uses follow what it completes, the entry that it is named after, or its neighbour."""
    blocks = graph.blocks
    for index in sorted(helpers - derived):
        if (completed := blocks[index].completes) in uses:
            uses[completed].add(index)
    used = reach(uses, anchors)
    namesakes = {tuple(all_words(key_of(blocks[index]).rpartition(".")[2])): index for index in reversed(anchors)}
    callers = Counter(other for index in helpers - used for other in uses[index])
    last_anchor = max(anchors, default=0)
    neighbour = min(helpers & used, default=None)
    for index in sorted(helpers - derived):
        if index in used:
            neighbour = index
        elif not callers[index] and blocks[index].names:
            own = tuple(all_words(blocks[index].names[0]))
            endings = (own[start:] for start in range(len(own)))
            nearby = neighbour if index < last_anchor else None
            host = next((namesakes[ending] for ending in endings if ending in namesakes), nearby)
            if host is not None:
                uses[host].add(index)
