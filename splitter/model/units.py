"""Cuts a module's bytes into units: statements with their comments, and the entries of big literals."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from splitter.model.literals import (
    LiteralEntry,
    Table,
    first_entry_start,
    is_simple,
    literal_entries,
    tables_in,
)
from splitter.model.outline import main_node, outline
from splitter.model.references import AT_IMPORT, Function, Import, Reference, Scan, Use, When
from splitter.model.scopes import scan
from splitter.model.statements import (
    is_main_guard,
    is_string_statement,
    last_name,
    postpones_annotations,
    scope_bindings,
    string_value,
)
from splitter.project.source import Source

BIG_LITERAL_LINES = 30
_FULL = 0.9
"""The share of a file that one entry may take, which leaves room for imports."""
_TYPE_COMMENT = re.compile(rb"#\s*type:(?!\s*ignore)([^#\r\n]*)")


class Kind(Enum):
    PREAMBLE = "preamble"
    """The docstring, or a `__future__` import."""
    IMPORT = "import"
    FUNCTION = "function"
    CLASS = "class"
    ASSIGNMENT = "assignment"
    ENTRY = "entry"
    STATEMENT = "statement"


@dataclass(frozen=True, eq=False)
class Unit:
    """Whole lines of a module. Units are numbered in the order they run, so entries come before their literal."""

    index: int
    kind: Kind
    label: str
    """The first name that it binds; else its first words; for an entry, `table[key]`."""
    nodes: tuple[ast.AST, ...]
    lead: int
    """The offset of comments that stand apart above it, such as a section's title; else `start`."""
    start: int
    end: int
    line: int
    lines: int
    """Counted from `lead`, without the entries of a literal."""
    scan: Scan
    literal: int | None = None
    """For an entry, the unit that it is an entry of."""
    entries: range = range(0)
    table: Table | None = None
    """For an entry, the brackets that it stands in: its literal may be a sum, or hold others."""

    @cached_property
    def node(self) -> ast.AST:
        return main_node(self.nodes)

    @cached_property
    def names_read(self) -> frozenset[str]:
        """Every global name that it uses."""
        return frozenset([reference.name for reference in self.scan.references])

    def is_implicit(self, reference: Reference) -> bool:
        """Whether no line shows this use of a name: a test runner, a library or `eval` looks it up."""
        return reference.node is self.node and reference.when is not When.ANNOTATION

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for top in self.nodes for node in ast.walk(top) for child in ast.iter_child_nodes(node)}


def split_units(source: Source, max_lines: int = sys.maxsize) -> list[Unit]:
    """Cuts a module into units. An entry that is too long for a file of `max_lines` is cut further, if it can be."""
    postponed = postpones_annotations(source.tree)
    units: list[Unit] = []
    for number, statement in enumerate(outline(source)):
        nodes = statement.nodes
        rows = _scanned_rows(source, nodes, postponed, max_lines)
        found = scan(nodes, postponed, skip=[node for row in rows for node in row.entry.nodes])
        kind = _kind(nodes, is_first=not number)
        named = found.binds and kind is not Kind.IMPORT and not is_main_guard(nodes[0])
        label = next(iter(found.binds)) if named else _first_words(source.line(statement.line).decode())
        entries = range(len(units), len(units) + len(rows))
        units += [_entry(source, row, index, label, entries.stop) for index, row in zip(entries, rows, strict=True)]
        lines = statement.last + 1 - statement.lead - sum(units[index].lines for index in entries)
        lead, start, end = (
            source.line_starts[line - 1] for line in (statement.lead, statement.first, statement.last + 1)
        )
        units.append(
            Unit(entries.stop, kind, label, nodes, lead, start, end, statement.line, lines, found, None, entries)
        )
        _add_type_comments(source, units[-1])
    return _with_distinct_entry_labels(units)


def _big_tables(source: Source, node: ast.AST) -> list[Table]:
    """The tables that a statement assigns to a name, if they are long enough to be worth splitting."""
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return []
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    if not isinstance(target, ast.Name) or target.id == "__all__":
        return []
    tables = _usable_tables(source, node.value, is_outermost=True)
    # One that an earlier split rebuilt from chunks is short, and still takes new entries.
    has_chunks = any(
        None in each.keys
        if isinstance(each, ast.Dict)
        else any(isinstance(e, ast.Starred) for e in getattr(each, "elts", ()))
        for each in tables
    )
    return tables if has_chunks or sum(map(_length, tables)) > BIG_LITERAL_LINES else []


def _usable_tables(source: Source, value: ast.expr | None, is_outermost: bool) -> list[Table]:
    """Keywords that leave a call are gathered with `dict`, which must then be Python's own."""
    tables = tables_in(value, is_outermost)
    has_call = any(isinstance(each, ast.Call) for each in tables)
    return [] if has_call and "dict" in scope_bindings(source.tree.body) else tables


def _length(node: ast.expr) -> int:
    return (node.end_lineno or 0) + 1 - node.lineno


def _is_future(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _kind(nodes: Sequence[ast.stmt], is_first: bool) -> Kind:
    if _is_future(nodes[0]) or (is_first and is_string_statement(nodes[0])):
        return Kind.PREAMBLE
    code = [node for node in nodes if not is_string_statement(node)]
    shapes = {Kind.IMPORT: Import, Kind.FUNCTION: Function, Kind.CLASS: ast.ClassDef}
    for kind, shape in shapes.items():
        if code and all(isinstance(node, shape) for node in code):  # type: ignore[arg-type]
            return kind
    assigns = code and all(isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) for node in code)
    return Kind.ASSIGNMENT if assigns else Kind.STATEMENT


class _Row(NamedTuple):
    entry: LiteralEntry
    table: Table
    key: str
    scan: Scan


def _scanned_rows(source: Source, nodes: Sequence[ast.stmt], postponed: bool, max_lines: int) -> list[_Row]:
    """The rows of a big literal, if they can part ways. One that fills a file gives way to the rows inside it."""

    def rows_of(tables: list[Table], prefix: str) -> Iterator[_Row]:
        for table in tables:
            keywords = {each.value: each.arg for each in getattr(table, "keywords", ())}
            for row in _rows(source, table):
                *keys, value = row.nodes
                key = keywords.get(row.nodes[0]) or _key(row.nodes[0])
                is_huge = _length(value) > max_lines * _FULL and len(keys) <= isinstance(table, ast.Dict)
                inner = (
                    _usable_tables(source, value, is_outermost=False) if is_huge and all(map(is_simple, keys)) else []
                )
                found = list(rows_of(inner, prefix + nested_prefix(key)))
                yield from found if len(found) > 1 else [_Row(row, table, prefix + key, scan(row.nodes, postponed))]

    rows = list(rows_of(_big_tables(source, nodes[0]), "")) if all(map(is_string_statement, nodes[1:])) else []
    return rows if len(rows) > 1 and not any(row.scan.binds for row in rows) else []


def nested_prefix(key: str) -> str:
    """How the keys of the entries inside an entry begin."""
    return re.sub(r"\W+", "_", key) + "."


def _rows(source: Source, literal: Table) -> list[LiteralEntry]:
    """Runs of whole lines that hold whole entries. Entries on the lines of the brackets stay with the brackets."""
    if (start := first_entry_start(source, literal)) is None:
        return []
    rows = []
    nodes: list[ast.expr] = []
    for entry in literal_entries(source, literal, start):
        nodes += entry.nodes
        if source.data[entry.end - 1] in b"\r\n":
            if source.data[start - 1] in b"\r\n":
                rows.append(entry._replace(nodes=tuple(nodes), start=start))
            nodes, start = [], entry.end
    return rows


def _entry(source: Source, row: _Row, index: int, name: str, literal: int) -> Unit:
    nodes, start, end, _ = row.entry
    lines = source.line_at(end - 1) - source.line_at(start) + 1
    label, line = f"{name}[{row.key}]", nodes[0].lineno
    return Unit(index, Kind.ENTRY, label, nodes, start, start, end, line, lines, row.scan, literal, table=row.table)


def _key(node: ast.expr) -> str:
    """What a person would call an entry: its key, or the first string or name in it."""
    while True:
        if isinstance(node, ast.Call) and (node.args or node.keywords):
            inner = node.args[0] if node.args else node.keywords[0].value
            if string_value(inner) is None and not isinstance(inner, ast.Name | ast.Attribute):
                return last_name(node) or "entry"
            node = inner
        elif isinstance(node, ast.Tuple | ast.List) and node.elts:
            node = node.elts[0]
        elif isinstance(node, ast.Dict) and node.values:
            node = node.values[0]
        elif isinstance(node, ast.Starred):
            node = node.value
        else:
            return _first_words(str(node.value) if isinstance(node, ast.Constant) else last_name(node) or "entry")


def _first_words(text: str) -> str:
    words = " ".join(text.split())
    return (words if words.isprintable() else "".join(filter(str.isprintable, words)))[:60]


def _with_distinct_entry_labels(units: list[Unit]) -> list[Unit]:
    seen: Counter[str] = Counter()
    for position, unit in enumerate(units):
        if not unit.scan.binds:
            seen[unit.label] += 1
            if seen[unit.label] > 1:
                units[position] = replace(unit, label=f"{unit.label}#{seen[unit.label]}")
    return units


def _add_type_comments(source: Source, unit: Unit) -> None:
    for comment in _TYPE_COMMENT.findall(source.data, unit.start, unit.end):
        for name in re.findall(r"(?<![\w.])[^\W\d]\w*", comment.decode()):
            reference = Reference(name, (), Use.READ, When.ANNOTATION, unit.node, None)
            unit.scan.bodies[AT_IMPORT].references.append(reference)
