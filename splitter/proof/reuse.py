"""Parses a new file without the statements that an old one has byte for byte, whose trees are there already."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress, count
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.project.source import Source
from splitter.project.syntax import parse
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.statements import DEFINITIONS

_REUSED = (*DEFINITIONS, ast.Assign, ast.AnnAssign)


class _Match(NamedTuple):
    item: Item
    first: int
    last: int


class KnownStatements:
    """Indexes the old statements that have several lines to themselves."""

    def __init__(self) -> None:
        self._by_text: dict[bytes, Item] = {}
        self._extents: dict[bytes, dict[tuple[int, int], None]] = defaultdict(dict)
        """For each line that names a statement, how many lines such statements have above and below it."""

    def add(self, modules: Iterable[ParsedModule]) -> None:
        for item in (item for module in modules for item in module.items):
            if isinstance(item.node, _REUSED) and item.end_line > item.line and not item.node.col_offset:
                source, named = item.module.source, item.node.lineno
                if source.line(item.end_line)[item.node.end_col_offset :].strip()[:1] in (b"", b"#"):
                    self._by_text.setdefault(_lines(source, item.line, item.end_line), item)
                    self._extents[source.line(named)][named - item.line, item.end_line - named] = None

    def read(self, source: Source) -> ParsedModule:
        """Parse a file with `pass` in place of each known statement, and put the old trees in those places."""
        matches = self._find(source)
        parts, position = [], 0
        for _, first, last in matches.values():
            parts += [source.data[position : source.line_starts[first - 1]], b"pass", b"\n" * (last - first + 1)]
            position = source.line_starts[last]
        rest = b"".join([*parts, source.data[position:]])
        try:
            body = parse(rest, source.path).body if matches else []
        except Refusal:
            body = []
        holes = {
            index: matches[node.lineno]
            for index, node in enumerate(body)
            if isinstance(node, ast.Pass) and node.lineno in matches and not node.col_offset
        }
        if not matches or len(holes) != len(matches):
            return ParsedModule(source)
        module = ParsedModule(source, body)
        for index, (item, first, _) in holes.items():
            module.items[index] = Item(module, index, item.nodes, parsed_as=item, shift=first - item.line)
        return module

    def _find(self, source: Source) -> dict[int, _Match]:
        matches = {}
        free = 1
        lines = source.data.splitlines(keepends=True)
        for number in compress(count(1), map(self._extents.__contains__, lines)):
            for above, below in self._extents[lines[number - 1]]:
                first, last = number - above, number + below
                if first < free or last > source.line_count:
                    continue
                is_continued = first > 1 and source.line(first - 1).rstrip().endswith(b"\\")
                if not is_continued and (item := self._by_text.get(_lines(source, first, last))):
                    matches[first], free = _Match(item, first, last), last + 1
                    break
        return matches


def _lines(source: Source, first: int, last: int) -> bytes:
    return source.data[source.line_starts[first - 1] : source.line_starts[last]]
