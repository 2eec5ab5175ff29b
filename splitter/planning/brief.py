"""What a layout is asked for, and what it answers."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from splitter.planning.blocks import BlockGraph

OTHER_NAMES = 3
"""How many other names a plan offers for a module."""
_ENOUGH_NAMES = 5
_LONGEST_SUMMARY = 72
_LATE_IMPORT_LINES = 5


@dataclass(frozen=True)
class Brief:
    graph: BlockGraph
    max_lines: int
    max_bytes: int
    is_free: Callable[[str], bool]
    """Whether a new module may have this name, such as `parsing` or `definitions/audio`."""
    source_room: int = 0
    """How many lines of movable blocks the source could keep and still meet the limit."""
    regroup: bool = False
    pinned: Mapping[int, str] = field(default_factory=dict)
    """Blocks that the user sent to a module, with its name."""
    module_names: Sequence[str] = ()
    """Modules that the user named, for splitter to fill."""
    commits: Sequence[Collection[int]] = ()
    """The blocks that each past commit touched."""
    neighbours: Sequence[str] = ()
    """The names of the modules that the new ones will stand among, or that the source does."""
    extra_lines: Mapping[int, float] = field(default_factory=dict)
    """What each block adds to its module beyond the estimate, as measured in earlier drafts."""
    extra_bytes: Mapping[int, float] = field(default_factory=dict)

    def lines_of(self, members: Collection[int]) -> int:
        """Estimates how long a module with these blocks would be, with its header and imports."""
        blocks, facts = self.graph.blocks, self.graph.facts
        inside = set(members)
        imported = {name for index in inside for name in blocks[index].imports}
        statements: dict[int, list[int]] = {}
        for name in imported:
            for origin in facts.bindings.imported[name][-1:]:
                statements.setdefault(origin.unit, []).append(len(name) + 2)
        copied = sum(min(len(widths) + 2, facts.units[unit].lines) for unit, widths in statements.items())
        used = {other for index in inside for other in (*blocks[index].calls, *blocks[index].needs)} - inside
        shared = sum(1 for other in used if blocks[other].names)
        late = _LATE_IMPORT_LINES * any(map(self.reads_literal_late, inside))
        own = sum(blocks[index].lines + self.extra_lines.get(index, 0) for index in inside)
        return round(own) + copied + min(shared, 4 + shared // 2) + late + 4

    def bytes_of(self, members: Collection[int]) -> int:
        """Estimates how large a module with these blocks would be."""
        return round(sum(self.graph.blocks[index].size + self.extra_bytes.get(index, 0) for index in members))

    def reads_literal_late(self, index: int) -> bool:
        """Tells whether it is an entry whose lambda reads the literal, which only a late import can serve."""
        graph = self.graph
        literal = graph.blocks[index].units[0].literal
        return literal is not None and graph.block_of[literal] in graph.blocks[index].calls

    def fits(self, members: Collection[int]) -> bool:
        return self.lines_of(members) <= self.max_lines and self.bytes_of(members) <= self.max_bytes


class Proposal(NamedTuple):
    """One new module."""

    name: str
    """Its path in the destination folder, without `.py`."""
    blocks: tuple[int, ...]
    summary: str
    """Its docstring: one sentence on what it is for. Empty if that isn't known."""
    reason: str
    """One line on why these belong together."""
    other_names: tuple[str, ...] = ()


def share_with(names: Sequence[str], habit: Callable[[str], bool]) -> float | None:
    """Measures the share of the names that follow a habit. Returns None if they are too few to tell."""
    return sum(map(habit, names)) / len(names) if len(names) >= _ENOUGH_NAMES else None


def sentence(text: str) -> str:
    """Makes a one-line docstring of a phrase. Empty if it is too long, or has characters that would need escapes."""
    if not text or len(text) >= _LONGEST_SUMMARY or not re.fullmatch(r"[\w ,.`/&'-]+", text, re.ASCII):
        return ""
    text = text.lower() if text.isupper() or text.istitle() else text
    return f"{text[0].upper()}{text[1:].rstrip('.')}."
