"""Walks over graphs held as plain dicts. Importing networkx would take longer than a small plan does."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from itertools import count
from typing import Any, TypeVar

Node = TypeVar("Node", bound=Hashable)
Target = TypeVar("Target", bound=Hashable)
Edges = Mapping[int, Collection[int]]
"""Each node, with those that it leads to. In every function here, a node that leads nowhere may be left out."""


def reach(edges: Mapping[Node, Iterable[Node]], starts: Iterable[Node]) -> set[Node]:
    """Finds the starts, and all that they lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        for other in edges.get(pending.pop(), ()):
            if other not in found:
                found.add(other)
                pending.append(other)
    return found


def inverted(edges: Mapping[Node, Iterable[Target]]) -> defaultdict[Target, list[Node]]:
    """Gives each node those that lead to it, in the order of `edges`."""
    users = defaultdict(list)
    for user, used in edges.items():
        for other in used:
            users[other].append(user)
    return users


def strong_components(edges: Mapping[Node, Iterable[Node]]) -> list[list[Node]]:
    """Groups the nodes that all lead to each other. Each group comes after those that it leads to."""
    finished: list[Node] = []
    seen: set[Node] = set()
    users = inverted(edges)
    for root in (*edges, *users):
        path = [] if root in seen else [(root, iter(users.get(root, ())))]
        seen.add(root)
        while path:
            for other in path[-1][1]:
                if other not in seen:
                    seen.add(other)
                    path.append((other, iter(users.get(other, ()))))
                    break
            else:
                finished.append(path.pop()[0])
    components = []
    for root in reversed(finished):
        if root in seen:
            seen.remove(root)
            component = [root]
            for node in component:
                for other in edges.get(node, ()):
                    if other in seen:
                        seen.remove(other)
                        component.append(other)
            components.append(component)
    return components


def find_cycle(edges: Mapping[Node, Iterable[Node]]) -> list[Node]:
    """Finds nodes that each lead to the next, with the first repeated at the end. Empty if there is no cycle."""
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def topological_order(needs: Mapping[Node, Iterable[Node]], key: Callable[[Node], Any]) -> list[Node]:
    """Sorts the nodes so that each follows those that it needs, and otherwise by `key`. Raises `CycleError`."""
    sorter = TopologicalSorter(needs)
    sorter.prepare()
    ready: list[tuple[Any, int, Node]] = []
    order: list[Node] = []
    arrivals = count()
    while sorter.is_active():
        for node in sorter.get_ready():
            heappush(ready, (key(node), next(arrivals), node))
        order.append(heappop(ready)[-1])
        sorter.done(order[-1])
    return order
