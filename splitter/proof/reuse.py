"""Parsing a new file without the statements that an old one has byte for byte, whose trees are there already."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.project.source import Source
from splitter.project.syntax import parse
from splitter.proof.modules import Item, Module
from splitter.proof.statements import DEFINITIONS

_LENT = (*DEFINITIONS, ast.Assign, ast.AnnAssign)


class _Loan(NamedTuple):
    item: Item
    first: int
    last: int


class Lenders:
    """The old statements that have several lines to themselves, by the line that names them."""

    def __init__(self, modules: Iterable[Module]) -> None:
        self._by_line: dict[bytes, list[Item]] = defaultdict(list)
        for item in (item for module in modules for item in module.items):
            if isinstance(item.node, _LENT) and item.end_line > item.line and not item.node.col_offset:
                source = item.module.source
                if source.line(item.end_line)[item.node.end_col_offset :].strip()[:1] in (b"", b"#"):
                    self._by_line[source.line(item.node.lineno)].append(item)

    def read(self, source: Source) -> Module:
        """Each known statement is parsed as `pass`. Where that is a statement of the module, so is the text."""
        loans = self._find(source)
        parts, position = [], 0
        for _, first, last in loans.values():
            parts += [source.data[position : source.line_starts[first - 1]], b"pass", b"\n" * (last - first + 1)]
            position = source.line_starts[last]
        rest = b"".join([*parts, source.data[position:]])
        try:
            body = parse(rest, source.path).body if loans else []
        except Refusal:
            body = []
        holes = {
            index: loans[node.lineno]
            for index, node in enumerate(body)
            if isinstance(node, ast.Pass) and node.lineno in loans and not node.col_offset
        }
        if not loans or len(holes) != len(loans):
            return Module(source)
        module = Module(source, body)
        for index, (item, first, _) in holes.items():
            module.items[index] = Item(module, index, item.nodes, lender=item, shift=first - item.line)
        return module

    def _find(self, source: Source) -> dict[int, _Loan]:
        loans = {}
        free = 1
        for number, line in enumerate(source.data.splitlines(keepends=True), 1):
            for item in self._by_line.get(line, ()):
                first = number - item.node.lineno + item.line
                last = first + item.end_line - item.line
                if first < free or last > source.line_count:
                    continue
                is_continued = first > 1 and source.line(first - 1).rstrip().endswith(b"\\")
                old = _lines(item.module.source, item.line, item.end_line)
                if not is_continued and _lines(source, first, last) == old:
                    loans[first], free = _Loan(item, first, last), last + 1
                    break
        return loans


def _lines(source: Source, first: int, last: int) -> bytes:
    return source.data[source.line_starts[first - 1] : source.line_starts[last]]
