"""Cuts a list, tuple, set or dict literal into its entries, each with its comments and its comma."""

import ast
import re
from itertools import takewhile
from typing import NamedTuple

from splitter.model.statements import last_name
from splitter.project.source import Source

Literal = ast.List | ast.Tuple | ast.Set | ast.Dict
Table = Literal | ast.Call
"""A literal, or a call such as `dict(key=value)`."""

_TAKE_ONE_LITERAL = {"dict", "frozenset", "list", "set", "tuple", "OrderedDict", "MappingProxyType"}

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


def tables_in(value: ast.expr | None, is_outermost: bool = True) -> list[Table]:
    """The tables that a value is put together from, in order. Nothing else in it may act before the last is built."""
    match value:
        case ast.List() | ast.Tuple() | ast.Set() | ast.Dict():
            return [value]
        case ast.Call(args=[], keywords=[_, *_]) if last_name(value) in ("dict", "OrderedDict"):
            return [value]
        case ast.Call(args=[first, *rest]) if all(map(is_simple, rest)):
            return tables_in(first, False) if is_outermost or last_name(value) in _TAKE_ONE_LITERAL else []
        case ast.BinOp():
            operands: list[ast.expr] = []
            while isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add | ast.BitOr):
                operands.insert(0, value.right)
                value = value.left
            parts = [tables_in(each, False) for each in (value, *operands) if operands and not is_simple(each)]
            return [table for part in parts for table in part] if all(parts) else []
    return []


def is_simple(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Attribute | ast.Constant)


def first_entry_start(source: Source, literal: Table) -> int | None:
    """The offset after the opening bracket, and after the rest of its line; `None` for a tuple without brackets."""
    opening, closing = source.span(literal)
    if isinstance(literal, ast.Call):
        opening = source.data.index(b"(", source.span(literal.func)[1])
    elif isinstance(literal, ast.Tuple) and literal.elts:
        # In `(a), b` the bracket is the first element's own.
        start, end = source.span(literal.elts[0])
        opened = re.sub(rb"#[^\r\n]*", b"", source.data[opening:start]).count(b"(")
        tokens = (token[0] for token in _BETWEEN_ENTRIES.finditer(source.data, end, closing))
        if opened <= list(takewhile(lambda token: token != b",", tokens)).count(b")"):
            return None
    return _past_line_end(source.data, opening + 1)


def literal_entries(source: Source, literal: Table, start: int) -> list[LiteralEntry]:
    """The entries of a literal, given its `first_entry_start`."""
    data, closing = source.data, source.span(literal)[1]
    items: list[tuple[ast.expr, ...]]
    if isinstance(literal, ast.Dict):
        items = [(key, value) if key else (value,) for key, value in zip(literal.keys, literal.values, strict=True)]
    elif isinstance(literal, ast.Call):
        items = [(keyword.value,) for keyword in literal.keywords]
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
