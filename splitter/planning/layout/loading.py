"""Keeps groups of blocks loadable as they merge, and finds the order to load them in."""

import math
from collections import Counter
from collections.abc import Collection, Sequence, Set
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from splitter.model.graphs import Edges
from splitter.planning.blocks import BlockGraph

LATE_IMPORT, TYPING_IMPORT = 6, 1
"""What a reference to a later module costs: a call needs a late import, an annotation only a guarded one."""
_OFTEN = 5
"""A block that calls another in this many places pays double."""


class Link(NamedTuple):
    """How one block depends on another."""

    price: int
    """What it costs if the other is loaded later."""
    is_needed: bool
    is_indirect: bool
    """It is needed by way of code that stays, so the two can't even share a module."""


def hard_needs(graph: BlockGraph, left: Collection[int] = ()) -> dict[int, set[int]]:
    """Lists for each block those that must run before it. What stays in the source keeps its order."""
    needs = {block.index: set(block.needs) for block in graph.blocks}
    staying = [block for block in graph.blocks if block.stays is not None or block.index in left]
    for earlier, later in pairwise(sorted(staying, key=lambda block: block.units[-1].index)):
        needs[later.index].add(earlier.index)
    return needs


class Dependencies:
    """An acyclic graph whose nodes merge. A topological order is kept up, so a search for a cycle stays local."""

    def __init__(self, needs: Edges) -> None:
        """`needs` lists every node, from 0 on."""
        self.needs = [set(needed) for needed in needs.values()]
        self.users: list[set[int]] = [set() for _ in needs]
        for user, needed in needs.items():
            for other in needed:
                self.users[other].add(user)
        self.rank = list(range(len(needs)))
        if any(other > user for user, needed in needs.items() for other in needed):
            for rank, node in enumerate(TopologicalSorter(needs).static_order()):
                self.rank[node] = rank

    def between(self, first: int, second: int) -> set[int]:
        """Finds the nodes that need one of the two and are needed by the other."""
        early, late = sorted((first, second), key=self.rank.__getitem__)
        before = self._within(late, self.needs, early, late)
        return before & self._within(early, self.users, early, late) if before else before

    def merge(self, kept: int, gone: int) -> bool:
        """Merges two nodes. Returns False, and does nothing, if the merged one would be part of a cycle."""
        rank = self.rank
        early, late = sorted((kept, gone), key=rank.__getitem__)
        before = self._within(late, self.needs, early, late)
        if not before:
            rank[kept] = rank[early]
        elif not self.users[early].isdisjoint(before):
            return False
        else:
            # The same ranks are dealt out again: to what `late` needs, the merged node, and what needs `early`.
            after = self._within(early, self.users, early, late)
            free = sorted(rank[node] for node in (*before, *after, early, late))
            del free[len(before)]
            nodes = [*sorted(before, key=rank.__getitem__), kept, *sorted(after, key=rank.__getitem__)]
            for node, place in zip(nodes, free, strict=True):
                rank[node] = place
        for forward, backward in ((self.needs, self.users), (self.users, self.needs)):
            for other in forward[gone]:
                backward[other].discard(gone)
                if other != kept:
                    backward[other].add(kept)
                    forward[kept].add(other)
            forward[gone] = set()
        return True

    def _within(self, start: int, edges: list[set[int]], early: int, late: int) -> set[int]:
        """Finds what `start` leads to among the nodes that rank between `early` and `late`."""
        rank, low, high = self.rank, self.rank[early], self.rank[late]
        found: set[int] = set()
        pending = [start]
        while pending:
            for other in edges[pending.pop()]:
                if low < rank[other] < high and other not in found:
                    found.add(other)
                    pending.append(other)
        return found


class Traffic:
    """What groups of blocks need and use of each other, kept up as blocks move between them."""

    def __init__(self, graph: BlockGraph, needs: Edges, groups: Sequence[Collection[int]]) -> None:
        self.members = [set(group) for group in groups]
        self.group_of = {index: number for number, group in enumerate(groups) for index in group}
        self.uses = _links(graph, needs, self.group_of.keys())
        self.users: dict[int, dict[int, Link]] = {index: {} for index in self.group_of}
        self.required: list[Counter[int]] = [Counter() for _ in groups]
        self.cost: list[Counter[int]] = [Counter() for _ in groups]
        """What each group would pay for each other group being loaded after it."""
        for index, links in self.uses.items():
            for other, link in links.items():
                self.users[other][index] = link
                self._count(index, other, link, 1)

    def vacancy(self) -> int:
        """Finds or adds an empty group."""
        if all(self.members):
            self.members.append(set())
            self.required.append(Counter())
            self.cost.append(Counter())
        return self.members.index(set())

    def move(self, part: Collection[int], number: int) -> None:
        links = [(index, other, link) for index in part for other, link in self.uses[index].items()]
        links += [(user, index, link) for index in part for user, link in self.users[index].items() if user not in part]
        for each in links:
            self._count(*each, -1)
        for index in part:
            self.members[self.group_of[index]].remove(index)
            self.members[number].add(index)
            self.group_of[index] = number
        for each in links:
            self._count(*each, 1)

    def _count(self, user: int, used: int, link: Link, sign: int) -> None:
        ours, theirs = self.group_of[user], self.group_of[used]
        needed = link.is_indirect or (link.is_needed and ours != theirs)
        price = link.price if ours != theirs else 0
        for counts, amount in ((self.required[ours], needed), (self.cost[ours], price)):
            if amount:
                counts[theirs] += sign * amount
                if not counts[theirs]:
                    del counts[theirs]

    def order(self) -> list[int]:
        """Sorts the groups so that each follows what it needs and few refer to a later one."""
        required, cost = self.required, self.cost
        first = {number: min(members) for number, members in enumerate(self.members) if members}
        # Among the waiting groups: what each would pay for loading next, and what the others would save by it.
        owed = [sum(each.values()) for each in cost]
        due = [0] * len(cost)
        for each in cost:
            for number, price in each.items():
                due[number] += price
        order: list[int] = []
        waiting = set(first)
        while waiting:
            ready = [number for number in waiting if waiting.isdisjoint(required[number])] or list(waiting)
            chosen = min(ready, key=lambda each: (owed[each] / (1 + due[each]), first[each]))
            order.append(chosen)
            waiting.remove(chosen)
            for other in waiting:
                owed[other] -= cost[other].get(chosen, 0)
                due[other] -= cost[chosen].get(other, 0)
        shifted = True
        while shifted:
            shifted = False
            for number in list(order):
                shifted |= _shift(order, number, required, cost)
        return order

    def price(self, order: Sequence[int]) -> float:
        """Adds up what late imports cost in this order: infinitely much if it can't be loaded."""
        waiting, total = set(order), 0
        for number in order:
            if not waiting.isdisjoint(self.required[number]):
                return math.inf
            total += sum(price for other, price in self.cost[number].items() if other in waiting)
            waiting.remove(number)
        return total


def _shift(order: list[int], number: int, required: list[Counter[int]], cost: list[Counter[int]]) -> bool:
    """Moves one group to its cheapest place, if that is cheaper than where it is."""
    start = order.index(number)
    best, best_change = start, 0
    for step, places in ((-1, range(start - 1, -1, -1)), (1, range(start + 1, len(order)))):
        change = 0
        for place in places:
            other = order[place]
            if other in required[number] or number in required[other]:
                break
            change += step * (cost[other].get(number, 0) - cost[number].get(other, 0))
            if change < best_change:
                best, best_change = place, change
    order.insert(best, order.pop(start))
    return best != start


def _links(graph: BlockGraph, needs: Edges, placed: Set[int]) -> dict[int, dict[int, Link]]:
    """Lists each placed block's links to the others."""
    # For each block, the nearest placed blocks that it stands for: itself, or those that it needs.
    through = {index: frozenset([index]) for index in placed}
    loose = {index: needed for index, needed in needs.items() if index not in placed}
    for index in TopologicalSorter(loose).static_order():
        if index in loose:
            through[index] = frozenset().union(*(through[other] for other in loose[index]))
    links = {}
    for index in sorted(placed):
        block = graph.blocks[index]
        indirect = {found for other in needs[index] if other in loose for found in through[other]}
        prices = dict.fromkeys(block.annotates, TYPING_IMPORT)
        prices |= {other: LATE_IMPORT * (2 if count >= _OFTEN else 1) for other, count in block.calls.items()}
        links[index] = {
            other: Link(prices.get(other, 0), other in needs[index], other in indirect)
            for other in sorted({*prices, *needs[index], *indirect})
            if other in placed
        }
    return links
