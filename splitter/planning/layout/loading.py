"""Keeps groups of blocks loadable as they merge, and finds the order to load them in."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from splitter.planning.blocks import BlockGraph

_LATE_IMPORT, _TYPING_IMPORT = 3, 1
"""What a reference to a later module costs: a call needs a late import, an annotation only a guarded one."""


def hard_needs(graph: BlockGraph, left: Collection[int] = ()) -> list[set[int]]:
    """For each block, those that must run before it. What stays in the source keeps its order."""
    needs = [set(block.needs) for block in graph.blocks]
    staying = [block for block in graph.blocks if block.stays is not None or block.index in left]
    for earlier, later in pairwise(sorted(staying, key=lambda block: block.units[-1].index)):
        needs[later.index].add(earlier.index)
    return needs


def is_acyclic(needs: Mapping[int, Iterable[int]]) -> bool:
    try:
        TopologicalSorter(needs).prepare()
    except CycleError:
        return False
    return True


def reach(starts: Iterable[int], edges: Sequence[Iterable[int]]) -> set[int]:
    """The starts, and all that they lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        for other in edges[pending.pop()]:
            if other not in found:
                found.add(other)
                pending.append(other)
    return found


class Dependencies:
    """An acyclic graph whose nodes merge. A topological order is kept up, so a search for a cycle stays local."""

    def __init__(self, needs: Sequence[Collection[int]]) -> None:
        self.needs = [set(each) for each in needs]
        self.users: list[set[int]] = [set() for _ in needs]
        for user, needed in enumerate(needs):
            for other in needed:
                self.users[other].add(user)
        self.rank = list(range(len(needs)))
        if any(other > user for user, needed in enumerate(needs) for other in needed):
            for rank, node in enumerate(TopologicalSorter(dict(enumerate(needs))).static_order()):
                self.rank[node] = rank

    def between(self, first: int, second: int) -> set[int]:
        """The nodes that need one of the two and are needed by the other."""
        early, late = sorted((first, second), key=self.rank.__getitem__)
        before = self._within(late, self.needs, early, late)
        return before & self._within(early, self.users, early, late) if before else before

    def merge(self, kept: int, gone: int) -> bool:
        """Does nothing, and says so, if the merged node would be part of a cycle."""
        rank = self.rank
        early, late = sorted((kept, gone), key=rank.__getitem__)
        before = self._within(late, self.needs, early, late)
        if not before:
            rank[kept] = rank[early]
        elif not self.users[early].isdisjoint(before):
            return False
        else:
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
        rank, low, high = self.rank, self.rank[early], self.rank[late]
        found: set[int] = set()
        pending = [start]
        while pending:
            for other in edges[pending.pop()]:
                if low < rank[other] < high and other not in found:
                    found.add(other)
                    pending.append(other)
        return found


def load_order(graph: BlockGraph, needs: Sequence[Collection[int]], groups: Sequence[Sequence[int]]) -> list[int]:
    """The groups' positions, so that each follows what it needs and few refer to a later one."""
    required = _required(needs, groups)
    cost = _costs(graph, groups)
    owed = [sum(cost[number].values()) for number in range(len(groups))]
    due = [sum(each[number] for each in cost) for number in range(len(groups))]
    order: list[int] = []
    waiting = set(range(len(groups)))
    while waiting:
        ready = [number for number in waiting if required[number].isdisjoint(waiting)] or list(waiting)
        chosen = min(ready, key=lambda each: (owed[each] and 1 + owed[each] / (1 + due[each]), groups[each][0]))
        order.append(chosen)
        waiting.remove(chosen)
        for other in waiting:
            owed[other] -= cost[other][chosen]
            due[other] -= cost[chosen][other]
    while any([_shift(order, number, required, cost) for number in list(order)]):  # noqa: C419
        pass
    return order


def _shift(order: list[int], number: int, required: list[set[int]], cost: list[Counter[int]]) -> bool:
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


def _required(needs: Sequence[Collection[int]], groups: Sequence[Sequence[int]]) -> list[set[int]]:
    """The groups that each group needs, directly or through blocks that are in none."""
    group_of = {index: number for number, group in enumerate(groups) for index in group}
    through: dict[int, frozenset[int]] = {index: frozenset([number]) for index, number in group_of.items()}
    loose = {index: needed for index, needed in enumerate(needs) if index not in group_of}
    for index in TopologicalSorter(loose).static_order():
        if index in loose:
            through[index] = frozenset().union(*(through[other] for other in loose[index]))
    return [
        {found for index in group for other in needs[index] for found in through[other]} - {number}
        for number, group in enumerate(groups)
    ]


def _costs(graph: BlockGraph, groups: Sequence[Sequence[int]]) -> list[Counter[int]]:
    """What each group would pay for each other group being loaded after it."""
    group_of = {index: number for number, group in enumerate(groups) for index in group}
    cost: list[Counter[int]] = [Counter() for _ in groups]
    for number, group in enumerate(groups):
        prices: dict[int, int] = defaultdict(int)
        for block in (graph.blocks[index] for index in group):
            for other in block.annotates:
                prices[other] = prices[other] or _TYPING_IMPORT
            for other in block.calls:
                prices[other] += _LATE_IMPORT
        for other, price in prices.items():
            if group_of.get(other, number) != number:
                cost[number][group_of[other]] += price
    return cost
