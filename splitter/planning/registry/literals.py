"""Decides which literals are too big to move whole."""

from collections import Counter

from splitter.facts.module import ModuleFacts
from splitter.model.units import Unit

_HEADER_LINES = 10
_HEADER_BYTES = 200


def literals_to_split(facts: ModuleFacts, max_lines: int, max_bytes: int) -> list[int]:
    """Finds the units whose entries should leave. With none, the general layout suits the module."""
    return [unit.index for unit in facts.units if unit.entries and _is_too_big(facts, unit, max_lines, max_bytes)]


def _is_too_big(facts: ModuleFacts, literal: Unit, max_lines: int, max_bytes: int) -> bool:
    lines = literal.lines + sum(facts.units[entry].lines for entry in literal.entries)
    if literal.end - literal.lead + min(_HEADER_BYTES, max_bytes // 10) > max_bytes:
        return True
    links = facts.links
    users = Counter(
        helper
        for entry in literal.entries
        for helper in {*links.needs.get(entry, ()), *links.calls.get(entry, ())}
        if helper not in literal.entries and (entry, helper) not in links.ordered
    )
    # Whole, it would have to import every helper, a line each.
    if lines + len(users) + min(_HEADER_LINES, max_lines // 10) > max_lines:
        return True
    # Or most of its entries have helpers of their own, which would not fit one module.
    private = [facts.units[helper].lines for helper, count in users.items() if count == 1]
    return 2 * len(private) >= len(literal.entries) and 3 * lines > max_lines and sum(private) > max_lines
