"""Cuts a list, tuple, set or dict literal into its entries, each with its comments and its comma."""

import ast
import re
from itertools import takewhile
from typing import NamedTuple

from splitter.project.source import Source

Literal = ast.List | ast.Tuple | ast.Set | ast.Dict

_BETWEEN_ENTRIES = re.compile(rb"#[^\r\n]*|[,)]")
_REST_OF_LINE = re.compile(rb"[ \t]*(?:#[^\r\n]*)?(?:\r\n|\n|\r)")


class LiteralEntry(NamedTuple):
    nodes: tuple[ast.expr, ...]
    """An element, or a key and its value."""
    start: int
    """Where the entry before it ends."""
    end: int
    """After its comma, and after the rest of its line unless more code stands there."""
    missing_comma: int | None
    """Where the last entry would have its comma, if it has none."""


def first_entry_start(source: Source, literal: Literal) -> int | None:
    """The offset after the opening bracket, and after the rest of its line; `None` for a tuple without brackets."""
    opening, closing = source.span(literal)
    if isinstance(literal, ast.Tuple) and literal.elts:
        # In `(a), b` the bracket is the first element's own.
        start, end = source.span(literal.elts[0])
        opened = re.sub(rb"#[^\r\n]*", b"", source.data[opening:start]).count(b"(")
        tokens = (token[0] for token in _BETWEEN_ENTRIES.finditer(source.data, end, closing))
        if opened <= list(takewhile(lambda token: token != b",", tokens)).count(b")"):
            return None
    return _past_line_end(source.data, opening + 1)


def literal_entries(source: Source, literal: Literal, start: int) -> list[LiteralEntry]:
    """The entries of a literal, given its `first_entry_start`."""
    data, closing = source.data, source.span(literal)[1]
    items: list[tuple[ast.expr, ...]]
    if isinstance(literal, ast.Dict):
        items = [(key, value) if key else (value,) for key, value in zip(literal.keys, literal.values, strict=True)]
    else:
        items = [(element,) for element in literal.elts]
    entries = []
    for nodes in items:
        end = source.span(nodes[-1])[1]
        missing_comma: int | None = end
        for token in _BETWEEN_ENTRIES.finditer(data, end, closing - 1):
            if token[0] == b",":
                end, missing_comma = token.end(), None
                break
            if token[0] == b")":
                end = missing_comma = token.end()
        entries.append(LiteralEntry(nodes, start, _past_line_end(data, end), missing_comma))
        start = entries[-1].end
    return entries


def _past_line_end(data: bytes, at: int) -> int:
    rest = _REST_OF_LINE.match(data, at)
    return rest.end() if rest else at
