"""Cutting a module's bytes into units: statements with their comments, and the entries of big literals."""

import ast
import re
from collections import Counter
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

from splitter.model.references import AT_IMPORT, Function, Import, Reference, Scan, Use, When
from splitter.model.scopes import scan
from splitter.model.statements import (
    is_main_guard,
    is_string_statement,
    last_name,
    postpones_annotations,
    string_value,
    top_line,
)
from splitter.project.source import Source

Literal = ast.List | ast.Tuple | ast.Set | ast.Dict

BIG_LITERAL_LINES = 30
PRAGMA = re.compile(
    rb"#\s*(mypy:|pyright:|pyre-(strict|unsafe|ignore-all)|pytype:|pyrefly: *ignore-errors|ruff: *noqa|flake8:|"
    rb"pylint: *(disable|skip-file)|type: *ignore|isort: *skip_file|cython:|Owner\(s\):|.*coding[:=])"
)
LICENCE = re.compile(rb"copyright|licen[sc]e|SPDX-|\(c\)", re.I)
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

    @property
    def node(self) -> ast.AST:
        return next((node for node in self.nodes if not is_string_statement(node)), self.nodes[0])

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for top in self.nodes for node in ast.walk(top) for child in ast.iter_child_nodes(node)}


def split_units(source: Source) -> list[Unit]:
    body = source.tree.body
    postponed = postpones_annotations(source.tree)
    groups = _statement_groups(body)
    units: list[Unit] = []
    free_line = _header_end(source, groups[0][0]) if groups else 1
    for number, nodes in enumerate(groups):
        top = _top_line(source, nodes[0])
        limit = _top_line(source, groups[number + 1][0]) if number + 1 < len(groups) else source.line_count + 1
        lead, start = _comments_above(source, top, free_line)
        free_line = _line_after(source, nodes[-1], limit)
        entries = _entries(source, nodes, len(units), postponed)
        found = scan(nodes, postponed, skip=[node for entry in entries for node in entry.nodes])
        kind = _kind(nodes, is_first=not number)
        named = found.binds and kind is not Kind.IMPORT and not is_main_guard(nodes[0])
        label = next(iter(found.binds)) if named else _first_words(source.line(top).decode())
        lines = free_line - lead - sum(entry.lines for entry in entries)
        lead, start, end = (source.line_starts[line - 1] for line in (lead, start, free_line))
        span = range(len(units), len(units) + len(entries))
        units += [replace(entry, label=f"{label}[{entry.label}]", literal=span.stop) for entry in entries]
        units.append(Unit(span.stop, kind, label, tuple(nodes), lead, start, end, top, lines, found, None, span))
        _add_type_comments(source, units[-1])
    return _with_distinct_entry_labels(units)


def big_literal(node: ast.AST) -> Literal | None:
    """The list, tuple, set or dict that a statement assigns, bare or as a call's first argument."""
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return None
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    value = node.value
    if isinstance(value, ast.Call) and value.args and all(_is_simple(each) for each in value.args[1:]):
        value = value.args[0]
    if not isinstance(target, ast.Name) or target.id == "__all__" or not isinstance(value, Literal):
        return None
    # One that an earlier split rebuilt from runs is short, and still takes new entries.
    has_runs = (
        None in value.keys if isinstance(value, ast.Dict) else any(isinstance(e, ast.Starred) for e in value.elts)
    )
    return value if has_runs or (value.end_lineno or 0) - value.lineno >= BIG_LITERAL_LINES else None


def _is_simple(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Attribute | ast.Constant)


def _is_future(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _statement_groups(body: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Statements that share a line are one unit, and so is an assignment with the string that documents it."""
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


def _kind(nodes: list[ast.stmt], is_first: bool) -> Kind:
    if _is_future(nodes[0]) or (is_first and is_string_statement(nodes[0])):
        return Kind.PREAMBLE
    code = [node for node in nodes if not is_string_statement(node)]
    shapes = {Kind.IMPORT: Import, Kind.FUNCTION: Function, Kind.CLASS: ast.ClassDef}
    for kind, shape in shapes.items():
        if code and all(isinstance(node, shape) for node in code):  # type: ignore[arg-type]
            return kind
    assigns = code and all(isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) for node in code)
    return Kind.ASSIGNMENT if assigns else Kind.STATEMENT


def _top_line(source: Source, node: ast.stmt) -> int:
    """Lines that hold only a backslash belong to the statement below."""
    line = top_line(source, node)
    while line > 1 and source.line(line - 1).strip() == b"\\":
        line -= 1
    return line


def _header_end(source: Source, first: ast.stmt) -> int:
    """The first line after the comments that speak of the whole file."""
    top = _top_line(source, first)
    if is_string_statement(first) or isinstance(first, Import):
        return top
    attached = _comments_above(source, top, 1)[1]
    if LICENCE.search(source.data[source.line_starts[attached - 1] : source.line_starts[top - 1]]):
        return top
    marked = [
        line for line in range(attached, top) if PRAGMA.match(source.line(line)) or source.line(line)[:2] == b"#!"
    ]
    return max(marked, default=attached - 1) + 1


def _comments_above(source: Source, top: int, free_line: int) -> tuple[int, int]:
    """The first line of all the comments above a statement, and of those that touch it."""
    start = top
    while start > free_line and source.line(start - 1).lstrip().startswith(b"#"):
        start -= 1
    return next((line for line in range(free_line, start) if source.line(line).strip()), start), start


def _line_after(source: Source, last: ast.stmt, limit: int) -> int:
    """The line after a statement and the comments that close it."""
    end = (last.end_lineno or last.lineno) + 1
    touching = True
    for line in range(end, limit):
        text = source.line(line)
        if not text.strip():
            end = line if touching else end
            touching = False
        elif text[:1] in b" \t":
            end = line + 1
        elif not touching:
            break
    return end


def _entries(source: Source, nodes: list[ast.stmt], first_index: int, postponed: bool) -> list[Unit]:
    literal = big_literal(nodes[0])
    if not literal or not all(map(is_string_statement, nodes[1:])):
        return []
    items: list[list[ast.expr]]
    if isinstance(literal, ast.Dict):
        items = [[key, value] if key else [value] for key, value in zip(literal.keys, literal.values, strict=True)]
    else:
        items = [[element] for element in literal.elts]
    rows = _rows(source, literal, items)
    if len(rows) < 2:
        return []
    entries = []
    for index, (row, start, end) in enumerate(rows, first_index):
        found = scan(row, postponed)
        if found.binds:
            return []
        lines = source.line_at(end - 1) - source.line_at(start) + 1
        entries.append(
            Unit(index, Kind.ENTRY, _key(row[0]), tuple(row), start, start, end, row[0].lineno, lines, found)
        )
    return entries


def _rows(source: Source, literal: Literal, items: list[list[ast.expr]]) -> list[tuple[list[ast.expr], int, int]]:
    """Runs of whole lines that hold whole items. Items on the lines of the brackets stay with the brackets."""
    opening, closing = source.span(literal)
    if source.data[opening : opening + 1] not in b"[({" or not items:
        return []
    if isinstance(literal, ast.Tuple) and source.data[closing - 1 : closing] != b")":
        return []
    rows = []
    row: list[ast.expr] = []
    start = _line_break_after(source, opening + 1, source.span(items[0][0])[0], needs_comma=False)
    for item, following in zip(items, [*items[1:], None], strict=True):
        row += item
        limit = source.span(following[0])[0] if following else closing - 1
        if (end := _line_break_after(source, source.span(item[-1])[1], limit, following is not None)) is not None:
            if start is not None:
                rows.append((row, start, end))
            row, start = [], end
    return rows


def _line_break_after(source: Source, start: int, limit: int, needs_comma: bool) -> int | None:
    """Where the next line begins, if the line's item ends cleanly: its brackets closed, and its comma set."""
    comma = rb"," if needs_comma else rb",?"
    closing = rb"(?:(?:\s|#[^\r\n]*)*\))*[ \t]*"
    found = re.compile(closing + comma + rb"[ \t]*(?:#[^\r\n]*)?(?:\r\n|\n|\r)").match(source.data, start, limit)
    rest = re.sub(rb"#[^\r\n]*", b"", source.data[found.end() : limit]) if found else b""
    return found.end() if found and b"," not in rest else None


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
    return "".join(filter(str.isprintable, " ".join(text.split())))[:60]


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
