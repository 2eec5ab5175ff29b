"""Keeps the readers of patched names in the source, where that is cheap, so that no forwarder has to be generated."""

from collections import defaultdict
from collections.abc import Set

from splitter.facts.module import ModuleFacts
from splitter.model.references import When
from splitter.model.statements import string_value

_SHARE_OF_THE_LIMIT = 0.4


def kept_for_patches(facts: ModuleFacts, max_lines: int, pinned: Set[int]) -> dict[int, str]:
    """Gives the units to keep, with the reason. It is all or none, since one name is enough to need a forwarder.

    `pinned`: the units that the user has placed.
    """
    writes = facts.outside.writes_by_name()
    readers: dict[str, set[int]] = defaultdict(set)
    for unit in facts.code if writes else ():
        for reference in unit.scan.references:
            if reference.name in writes and reference.when is When.CALL:
                readers[reference.name].add(facts.runner_of(unit.index))
    kept: dict[int, str] = {}
    for name, units in sorted(readers.items()):
        importer, write = writes[name][0]
        # A patch that is a plain string can follow a name's only reader.
        can_follow = len(units) == 1 and all(string_value(each.node) for _, each in writes[name])
        if not can_follow:
            kept |= dict.fromkeys(sorted(units), f"reads `{name}`, which {importer.path}:{write.line} patches here")
    lines = sum(facts.units[index].lines for index in kept if index not in facts.links.pins)
    return kept if lines <= max_lines * _SHARE_OF_THE_LIMIT and pinned.isdisjoint(kept) else {}
