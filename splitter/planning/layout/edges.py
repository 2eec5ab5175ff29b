"""Walks over plain graphs of blocks. Layouts make too many of them to build a networkx graph for each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

Edges = Mapping[int, Collection[int]]
"""Each node, with those that it leads to. One that leads nowhere may be left out."""


def reach(edges: Edges, starts: Iterable[int]) -> set[int]:
    """The starts, and all that they lead to."""
    found = set(starts)
    pending = list(found)
    while pending:
        for other in edges.get(pending.pop(), ()):
            if other not in found:
                found.add(other)
                pending.append(other)
    return found


def inverted(edges: Edges) -> defaultdict[int, list[int]]:
    """Each node, with those that lead to it, in the order of `edges`."""
    users = defaultdict(list)
    for user, used in edges.items():
        for other in used:
            users[other].append(user)
    return users
