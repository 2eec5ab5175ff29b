"""Cuts a file into statements, each with the comments that belong to it.

An outline looks only at the top of the syntax tree. What lies inside a statement is worked out when it is asked for.
"""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from splitter.model.references import Import
from splitter.model.statements import is_string_statement, scope_bindings, top_line
from splitter.project.source import Source

PRAGMA = re.compile(
    rb"#\s*(mypy:|pyright:|pyre-(strict|unsafe|ignore-all)|pytype:|pyrefly: *ignore-errors|ruff: *noqa|flake8:|"
    rb"pylint: *(disable|skip-file)|type: *ignore|isort: *skip_file|cython:|Owner\(s\):|.*coding[:=])"
)
LICENCE = re.compile(rb"copyright|licen[sc]e|SPDX-|\(c\)", re.I)
_Node = TypeVar("_Node", bound=ast.AST)


class Suite(NamedTuple):
    """The body of a class, or one arm of an `if`."""

    test: ast.expr | None
    heading_end: int
    """The line of the colon."""
    statements: list["Statement"]


@dataclass(frozen=True, eq=False)
class Statement:
    """Whole lines that hold a statement, those that share a line with it, and the string that documents it."""

    source: Source = field(repr=False)
    nodes: tuple[ast.stmt, ...]
    lead: int
    """The first line of the comments that stand apart above it, such as a section's title; else `first`."""
    first: int
    """The first line of the comments that touch it; else `line`."""
    line: int
    last: int
    """The last line, that of any comments which close it."""

    @property
    def node(self) -> ast.stmt:
        return main_node(self.nodes)

    @property
    def names(self) -> list[str]:
        """What it binds or declares, in order."""
        return list(scope_bindings(self.nodes))

    @cached_property
    def suites(self) -> list[Suite]:
        """What a class or an `if` holds. Empty for other statements, and if a body shares its heading's line."""
        arms = _arms(self.node)
        if any(self.source.line(body[0].lineno)[: body[0].col_offset].strip() for _, body in arms):
            return []
        ends = [_heading_end(self.source, body[0]) for _, body in arms]
        starts = [_heading_start(self.source, body[-1]) for _, body in arms[:-1]]
        return [
            Suite(test, end, _statements(self.source, body, end + 1, limit))
            for (test, body), end, limit in zip(arms, ends, [*starts, self.last + 1], strict=False)
        ]


def outline(source: Source) -> list[Statement]:
    """The top-level statements. Comments that speak of the whole file belong to none."""
    return _statements(source, source.tree.body, header_lines(source) + 1, source.line_count + 1)


def header_lines(source: Source) -> int:
    """How many lines open the file and speak of all of it: a shebang, a licence, pragmas."""
    if not source.tree.body:
        return source.line_count
    first = source.tree.body[0]
    top = _top_line(source, first)
    if is_string_statement(first) or isinstance(first, Import):
        return top - 1
    attached = _comments_above(source, top, 1)[1]
    if LICENCE.search(source.data[source.line_starts[attached - 1] : source.line_starts[top - 1]]):
        return top - 1
    lines = range(attached, top)
    marked = [line for line in lines if PRAGMA.match(source.line(line)) or source.line(line)[:2] == b"#!"]
    return max(marked, default=attached - 1)


def main_node(nodes: Sequence[_Node]) -> _Node:
    """The first of a statement's nodes that is not a documenting string."""
    return nodes[0] if len(nodes) == 1 else next((node for node in nodes if not is_string_statement(node)), nodes[0])


def _statements(source: Source, body: list[ast.stmt], free_line: int, limit: int) -> list[Statement]:
    groups = _groups(body)
    tops = [_top_line(source, nodes[0]) for nodes in groups]
    found = []
    for nodes, top, following in zip(groups, tops, [*tops[1:], limit], strict=False):
        lead, first = _comments_above(source, top, free_line)
        free_line = _line_after(source, nodes, following)
        found.append(Statement(source, tuple(nodes), lead, first, top, free_line - 1))
    return found


def _groups(body: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Group the statements that share a line, and a string with what it documents or introduces."""
    groups: list[list[ast.stmt]] = []
    for node in body:
        previous = groups[-1][-1] if groups else None
        documents = is_string_statement(node) and isinstance(previous, ast.Assign | ast.AnnAssign)
        introduced = len(groups) > 1 and all(map(is_string_statement, groups[-1])) and not isinstance(node, Import)
        if previous and (node.lineno == previous.end_lineno or documents or introduced):
            groups[-1].append(node)
        else:
            groups.append([node])
    return groups


def _top_line(source: Source, node: ast.stmt) -> int:
    """A statement's first line, counting any above it that hold only a backslash."""
    line = top_line(source, node)
    while line > 1 and source.line(line - 1).strip() == b"\\":
        line -= 1
    return line


def _comments_above(source: Source, top: int, free_line: int) -> tuple[int, int]:
    """The first line of all the comments above a statement, and of those that touch it."""
    start = top
    while start > free_line and source.line(start - 1).lstrip().startswith(b"#"):
        start -= 1
    return next((line for line in range(free_line, start) if source.line(line).strip()), start), start


def _line_after(source: Source, nodes: list[ast.stmt], limit: int) -> int:
    """The line after a statement and the comments that close it: those under it, or between it and a blank line."""
    end = (nodes[-1].end_lineno or 0) + 1
    touching = True
    for line in range(end, limit):
        text = source.line(line)
        if not text.strip():
            end = line if touching else end
            touching = False
        elif len(text) - len(text.lstrip(b" \t")) > nodes[0].col_offset:
            end = line + 1
        elif not touching:
            break
    return end


def _arms(node: ast.stmt) -> list[tuple[ast.expr | None, list[ast.stmt]]]:
    if not isinstance(node, ast.If):
        return [(None, node.body)] if isinstance(node, ast.ClassDef) else []
    arms: list[tuple[ast.expr | None, list[ast.stmt]]] = [(node.test, node.body)]
    while node.orelse and isinstance(inner := node.orelse[0], ast.If) and inner.col_offset == node.col_offset:
        node = inner
        arms.append((node.test, node.body))
    return [*arms, (None, node.orelse)] if node.orelse else arms


def _heading_end(source: Source, first: ast.stmt) -> int:
    line = _top_line(source, first) - 1
    while _holds_no_code(source.line(line)):
        line -= 1
    return line


def _heading_start(source: Source, last_above: ast.stmt) -> int:
    line = (last_above.end_lineno or 0) + 1
    while _holds_no_code(source.line(line)):
        line += 1
    return line


def _holds_no_code(line: bytes) -> bool:
    return line.strip()[:1] in (b"", b"#")
