"""Builds the graph that layouts work on: units that only work together are merged into blocks, which form no cycle."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

from splitter.facts.module import ModuleFacts
from splitter.model.graphs import strong_components, topological_order
from splitter.model.units import Kind, Unit


@dataclass(frozen=True, eq=False)
class Block:
    """Numbered so that a block needs only blocks before it, and otherwise in the file's order."""

    index: int
    units: tuple[Unit, ...]
    names: tuple[str, ...]
    lines: int
    """With the blank lines that go between definitions."""
    size: int
    needs: frozenset[int]
    """Blocks that must be in the same module, or in one that is loaded earlier."""
    calls: Mapping[int, int]
    """Blocks that it uses when called, and how often. One in a later module costs a late import."""
    annotates: frozenset[int]
    completes: int | None
    """The block that this one finishes, and would best stand with."""
    imports: frozenset[str]
    """The imported names that it uses."""
    stays: str | None
    """Why it can't leave the source; empty for imports and the docstring, which need no explaining."""

    @property
    def is_entry(self) -> bool:
        return all(unit.kind is Kind.ENTRY for unit in self.units)


class BlockGraph(NamedTuple):
    facts: ModuleFacts
    blocks: list[Block]
    block_of: dict[int, int]
    """A unit's index, with its block's."""
    split_literals: frozenset[int]
    """Units whose entries are blocks of their own."""
    stays: Mapping[int, str]
    """Each unit that can't leave, with its own reason."""


def staying_units(facts: ModuleFacts) -> dict[int, str]:
    """Gives the units that stay for reasons of their own."""
    quiet = [u.index for u in facts.units if u.kind is Kind.PREAMBLE or u.index in facts.bindings.import_units]
    pins = facts.links.pins
    # Entries can leave a literal that stays, but none can stay behind when its literal leaves.
    holders = {
        literal: f"has the entry {facts.place(index)}, which {why}"
        for index, why in pins.items()
        if (literal := facts.units[index].literal) is not None
    }
    return {**holders, **pins, **dict.fromkeys(quiet, "")}


def build_blocks(
    facts: ModuleFacts,
    source_runs_first: bool,
    split_literals: Iterable[int] = (),
    kept: Mapping[int, str] | None = None,
    extra_needs: Iterable[tuple[int, int]] = (),
) -> BlockGraph:
    """Merges the units into blocks, and works out which must stay.

    `source_runs_first`: new modules lie inside the source's package, so they may import what stays in it.
    """
    links, split = facts.links, frozenset(split_literals)
    stays = {**(kept or {}), **staying_units(facts)}
    for index, awaited in links.awaits.items() if not source_runs_first else ():
        stays.setdefault(index, f"must run after the import at line {facts.units[awaited].line}, at import time")
    needs: dict[int, set[int]] = defaultdict(set, {index: set(needed) for index, needed in links.needs.items()})
    for index, needed in extra_needs:
        needs[index].add(needed)
    ties = [(tie.first, tie.second, tie.why) for tie in links.ties]
    whole = [unit for unit in facts.units if unit.index not in split]
    ties += [(entry, unit.index, "") for unit in whole for entry in unit.entries]
    _spread_stays(facts, stays, ties, needs, source_runs_first)
    while True:
        graph = _unit_graph(facts, stays, ties, needs)
        groups = [sorted(group) for group in strong_components(graph)]
        if not (caught := _on_a_cycle_with(facts, stays, groups)):
            return _as_blocks(facts, graph, groups, stays, split)
        stays |= caught
        _spread_stays(facts, stays, ties, needs, source_runs_first)


def _on_a_cycle_with(facts: ModuleFacts, stays: Mapping[int, str], groups: list[list[int]]) -> dict[int, str]:
    """Finds the units that share a cycle of needs with one that stays, with the reason."""
    caught: dict[int, str] = {}
    for group in groups:
        free = [index for index in group if index not in stays]
        if 0 < len(free) < len(group):
            anchor = max((index for index in group if index in stays), key=lambda index: len(stays[index]))
            caught |= dict.fromkeys(free, f"must run partly before and partly after {facts.place(anchor)}, which stays")
    return caught


def _spread_stays(
    facts: ModuleFacts,
    stays: dict[int, str],
    ties: list[tuple[int, int, str]],
    needs: Mapping[int, set[int]],
    source_runs_first: bool,
) -> None:
    held: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for first, second, why in ties:
        held[first].append((second, why))
        held[second].append((first, why))
    if not source_runs_first:  # A module beside the source can't import from it.
        for index, needed in needs.items():
            for other in needed - facts.bindings.import_units:
                is_for_order = (index, other) in facts.links.ordered
                why = f"both touch {facts.links.needs[index][other]}" if is_for_order else "it needs that"
                held[other].append((index, f"{why} at import time"))
    pending = sorted(stays)
    for anchor in pending:
        for index, why in held[anchor]:
            if index not in stays:
                is_entry = facts.units[index].literal == anchor
                stays[index] = "" if is_entry else f"stays with {facts.place(anchor)}" + (f": {why}" if why else "")
                pending.append(index)


def _unit_graph(
    facts: ModuleFacts, stays: Mapping[int, str], ties: list[tuple[int, int, str]], needs: Mapping[int, set[int]]
) -> dict[int, set[int]]:
    """Gives each unit those that must run before it or share its module."""
    follows = facts.links.follows
    graph = {
        index: {*needs.get(index, ()), *(other for other in follows.get(index, ()) if other in stays)}
        for index in range(len(facts.units))
    }
    for earlier, later in pairwise(sorted(stays)):
        graph[later].add(earlier)
    for first, second, _ in ties:
        if first not in stays:
            graph[first].add(second)
            graph[second].add(first)
    return graph


def _as_blocks(
    facts: ModuleFacts,
    graph: dict[int, set[int]],
    groups: list[list[int]],
    stays: Mapping[int, str],
    split: frozenset[int],
) -> BlockGraph:
    order = _in_load_order(graph, groups)
    block_of = {index: position for position, members in enumerate(order) for index in members}
    links, imported, blocks = facts.links, frozenset(facts.bindings.imported), []
    for position, members in enumerate(order):
        units = tuple(facts.units[index] for index in members)
        calls: dict[int, int] = defaultdict(int)
        for index in members:
            for target, count in links.calls.get(index, {}).items():
                calls[block_of[target]] += count
        calls.pop(position, None)
        completed = (block_of[links.completes[index]] for index in members if index in links.completes)
        block = Block(
            index=position,
            units=units,
            names=tuple(dict.fromkeys(name for unit in units for name in facts.names_of(unit))),
            lines=sum(unit.lines + _GAP.get(unit.kind, 1) for unit in units),
            size=sum(_own_size(facts, unit) for unit in units),
            needs=frozenset(block_of[other] for index in members for other in graph[index]) - {position},
            calls=dict(calls),
            annotates=frozenset(block_of[other] for index in members for other in links.annotates.get(index, ()))
            - {position},
            completes=next((other for other in completed if other != position), None),
            imports=imported.intersection(chain.from_iterable(unit.names_read for unit in units)),
            stays=max((stays[index] for index in members if index in stays), key=len, default=None),
        )
        blocks.append(block)
    return BlockGraph(facts, blocks, block_of, split, stays)


def _in_load_order(graph: dict[int, set[int]], groups: list[list[int]]) -> list[list[int]]:
    """Sorts the groups so that each comes after those that it needs, and otherwise as in the file."""
    by_first = {group[0]: group for group in groups}
    first_of = {index: group[0] for group in groups for index in group}
    needs = {
        first: {first_of[other] for index in group for other in graph[index]} - {first}
        for first, group in by_first.items()
    }
    return [by_first[first] for first in topological_order(needs, key=int)]


_GAP = {Kind.FUNCTION: 2, Kind.CLASS: 2, Kind.ENTRY: 0, Kind.IMPORT: 0}


def _own_size(facts: ModuleFacts, unit: Unit) -> int:
    return unit.end - unit.lead - sum(facts.units[entry].end - facts.units[entry].start for entry in unit.entries)
