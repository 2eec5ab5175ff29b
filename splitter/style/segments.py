"""Cuts a file and a tool's version of it at the same statements, so that each change can be taken or left."""

import ast
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from splitter.model.statements import blocks_of, first_line, nested_statements
from splitter.project.source import Edit, Source
from splitter.style.files import between


class Segment(NamedTuple):
    """The lines after line `start`, up to line `end`, and where the tool's version has them."""

    start: int
    end: int
    new_start: int
    new_end: int

    def edit(self, old: Source, new: Source) -> Edit:
        return Edit(old.line_starts[self.start], old.line_starts[self.end], between(new, self.new_start, self.new_end))


def changed_segments(old: Source, new: Source, is_anchor: Callable[[ast.stmt], bool]) -> Iterator[Segment]:
    """The anchor statements that differ, and the stretches between anchors that do. The tool must keep each anchor."""
    if old is new:
        return
    ours, theirs = (
        [node for node in nested_statements(source.tree.body, enter_definitions=True) if is_anchor(node)]
        for source in (old, new)
    )
    if list(map(type, ours)) != list(map(type, theirs)):
        return
    cuts = [(0, 0)]
    for one, other in zip(ours, theirs, strict=True):
        for cut, new_cut in zip(_cuts(old, one), _cuts(new, other), strict=True):
            if cut is not None and new_cut is not None:
                cuts.append((cut, new_cut))
    for (start, new_start), (end, new_end) in pairwise([*cuts, (old.line_count, new.line_count)]):
        if between(old, start, end).splitlines() != between(new, new_start, new_end).splitlines():
            yield Segment(start, end, new_start, new_end)


def _cuts(source: Source, node: ast.stmt) -> tuple[int | None, int | None]:
    """How many lines precede a statement, and its end, where these fall between lines. Of a block, only its header."""
    begins_line = not source.line(node.lineno)[: node.col_offset].strip()
    last = node.end_lineno or node.lineno
    ends_line = not any(blocks_of(node)) and source.line(last)[node.end_col_offset :].strip()[:1] in (b"", b"#")
    return first_line(node) - 1 if begins_line else None, last if ends_line else None
