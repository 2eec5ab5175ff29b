"""Cuts a file and a tool's version of it at the same statements, so that each change can be taken or left."""

import ast
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from splitter.model.references import Function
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
    cuts = [(0, 0), *_shared_cuts(old, new, old.skim().body, new.skim().body, is_anchor)]
    if None in cuts:
        return
    for (start, new_start), (end, new_end) in pairwise([*filter(None, cuts), (old.line_count, new.line_count)]):
        if between(old, start, end).splitlines() != between(new, new_start, new_end).splitlines():
            yield Segment(start, end, new_start, new_end)


def _shared_cuts(
    old: Source, new: Source, block: list[ast.stmt], new_block: list[ast.stmt], is_anchor: Callable[[ast.stmt], bool]
) -> Iterator[tuple[int, int] | None]:
    """Yields the lines at which both versions of a block can be cut, and `None` where their anchors differ."""
    ours, theirs = ([node for node in nested_statements(each) if is_anchor(node)] for each in (block, new_block))
    if list(map(type, ours)) != list(map(type, theirs)):
        yield None
        return
    for one, other in zip(ours, theirs, strict=True):
        for cut, new_cut in zip(_cuts(old, one), _cuts(new, other), strict=True):
            if cut is not None and new_cut is not None:
                yield cut, new_cut
        if isinstance(one, Function | ast.ClassDef) and isinstance(other, Function | ast.ClassDef):
            ends = one.end_lineno or 0, other.end_lineno or 0
            if between(old, first_line(one) - 1, ends[0]) == between(new, first_line(other) - 1, ends[1]):
                yield ends  # Its body need not be parsed.
            else:
                yield from _shared_cuts(old, new, one.body, other.body, is_anchor)


def _cuts(source: Source, node: ast.stmt) -> tuple[int | None, int | None]:
    """How many lines precede a statement, and its end, where these fall between lines. Of a block, only its header."""
    begins_line = not source.line(node.lineno)[: node.col_offset].strip()
    last = node.end_lineno or node.lineno
    is_block = isinstance(node, Function | ast.ClassDef) or any(blocks_of(node))
    ends_line = not is_block and source.line(last)[node.end_col_offset :].strip()[:1] in (b"", b"#")
    return first_line(node) - 1 if begins_line else None, last if ends_line else None
