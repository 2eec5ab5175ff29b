"""Works out when each moved block loads, where moved code must wait for a literal or a statement of the source."""

from collections.abc import Mapping
from typing import NamedTuple

from splitter.planning.blocks import BlockGraph
from splitter.planning.registry.roles import Roles, first_users


class Phases(NamedTuple):
    of: Mapping[int, int]
    if_shared: Mapping[int, int]
    """A shared helper loads before all the entries, if it can."""
    first: int
    """That of the first entries."""


def find_phases(graph: BlockGraph, roles: Roles) -> Phases:
    """Finds when each moved block loads, counted in the literals and staying statements that moved code waits for.

    Entries that read an earlier literal can't share a module with that literal's entries. Modules that each hold
    one phase never form a cycle through the source.
    """
    moved = set(roles.uses)
    gates = {other for index in moved for other in graph.blocks[index].needs} - moved
    # Forwards: the phase of each block that doesn't move, and the earliest that each moved one could have.
    phase: dict[int, int] = {}
    earliest: dict[int, int] = {}
    passed = 0
    for block in graph.blocks:
        if block.index in moved:
            earliest[block.index] = max((earliest[other] for other in block.needs), default=0)
        else:
            phase[block.index] = passed
            passed += block.index in gates
            earliest[block.index] = passed
    # Backwards: the latest, for those that something which doesn't move is waiting for.
    latest = dict(phase)
    for block in reversed(graph.blocks):
        if block.index in latest:
            for other in block.needs & moved:
                latest[other] = min(latest.get(other, passed), latest[block.index])
    # Between those bounds, a helper loads with the first entry that uses it.
    anchors = {index: latest.get(index, earliest[index]) for index in sorted(moved - roles.helpers)}
    user = first_users(roles.uses, sorted(anchors, key=anchors.__getitem__))
    main = min(anchors.values(), default=0)
    for block in reversed(graph.blocks):
        if (index := block.index) in moved:
            wanted = anchors[user[index]] if index in user else main
            phase[index] = max(earliest[index], min(wanted, latest.get(index, passed)))
            for other in block.needs & moved:
                latest[other] = min(latest.get(other, passed), phase[index])
    return Phases(phase, {index: max(earliest[index], min(phase[index], main)) for index in roles.helpers}, main)
