"""Cuts a file into the blocks that a merge matches: statements, comments, members of classes, entries of literals.

Children and references are worked out on demand, since every version of a huge file needs its blocks.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from splitter.model import literals
from splitter.model.outline import Statement, outline
from splitter.model.references import Import, Reference, Scan
from splitter.model.scopes import scan
from splitter.model.statements import (
    is_main_guard,
    is_string_statement,
    is_type_checking,
    nested_statements,
    postpones_annotations,
)
from splitter.project.source import Edit, Source, splice

BlockKind = Literal["module", "definition", "statement", "import", "comment", "entry", "frame"]
DOCSTRING = "__doc__"

_KEYWORD = re.compile(rb"([\w\x80-\xff]+) *=\Z")
_BLANK_LINES = re.compile(rb"(?:[ \t\f]*(?:\r\n|\n|\r))*")
_MULTILINE_STRING = re.compile(rb"\"{3}|'{3}|\\$", re.M)


class Atom(NamedTuple):
    """A line of a block; or all the lines of an `import` or `global` statement, which merge as one."""

    start: int
    end: int
    declaration: Import | ast.Global | None


class Contents(NamedTuple):
    head: "Block"
    children: list["Block"]
    tail: "Block"


@dataclass(eq=False)
class Block:
    source: Source = field(repr=False)
    kind: BlockKind
    start: int
    end: int
    nodes: Sequence[ast.stmt | ast.expr] = field(default=(), repr=False)
    """The statement first, then any string that documents it; or an entry's key and value."""
    parent: "Block | None" = field(default=None, repr=False)
    gap: bytes = b""
    """The blank lines above it."""
    comma_at: int | None = None
    """Where the last entry of a literal would have its comma, if it has none."""
    statement: Statement | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()
    """What a definition binds."""

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def raw(self) -> bytes:
        return self.source.data[self.start : self.end]

    @property
    def line(self) -> int:
        return self.nodes[0].lineno if self.nodes else self.source.line_at(self.start)

    @property
    def opens_line(self) -> bool:
        return self.start == 0 or self.source.data[self.start - 1] in b"\r\n"

    @property
    def closes_line(self) -> bool:
        return self.source.data[self.end - 1 : self.end] in (b"\r", b"\n")

    @cached_property
    def indent(self) -> bytes:
        line = self.source.line(self.line) if self.source.data else b""
        return line[: len(line) - len(line.lstrip(b" \t"))]

    @cached_property
    def key(self) -> bytes:
        """Equal for the same text, wherever it stands and however it is indented."""
        return b"".join(splice(self.source.data, self._comma(), self.start, self.end).split())

    @cached_property
    def label(self) -> str:
        """What identifies the block when its text has changed; empty if nothing does."""
        first = self.nodes[0] if self.nodes else None
        if self.kind == "entry" and first:
            if self.parent and isinstance(self.parent.display, ast.Call) and (keyword := _KEYWORD.search(self._prefix)):
                return keyword[1].decode()
            if isinstance(first, ast.Call) and first.args and isinstance(first.args[0], ast.Constant):
                return f"{ast.unparse(first.func)}({first.args[0].value!r})"
            return ast.unparse(first) if len(self.nodes) == 2 else ""
        if isinstance(first, ast.AugAssign):
            return f"{ast.unparse(first.target)} +="
        if first and is_string_statement(first) and self.parent:
            return DOCSTRING if first is self.parent.statements[0] else ""
        return ", ".join(self.names)

    @property
    def title(self) -> str:
        """A name for people."""
        text = self.source.text(self.nodes[0]) if self.nodes and self.kind != "frame" else self.raw
        own = self.label or text.strip().decode().partition("\n")[0].strip()[:60]
        if not self.parent or self.parent.kind == "module":
            return own
        if self.kind == "frame":
            return self.parent.title
        return f"{self.parent.title}[{own}]" if self.kind == "entry" else f"{self.parent.title}.{own}"

    @property
    def is_class(self) -> bool:
        return self.kind == "definition" and isinstance(self.nodes[0], ast.ClassDef)

    @property
    def statements(self) -> Sequence[ast.stmt]:
        """The body of a module or class."""
        return self.source.tree.body if self.kind == "module" else getattr(self.nodes[0], "body", ())

    @cached_property
    def tables(self) -> list[literals.Table]:
        """The literals that a top-level statement assigns, returns or extends something with, or that an entry is."""
        if self.kind == "entry":
            value = self.nodes[-1]
            is_long = value.end_lineno != value.lineno
            return literals.tables_in(value, is_outermost=False) if is_long and isinstance(value, ast.expr) else []
        is_alone = self.is_top and self.nodes and all(map(is_string_statement, self.nodes[1:]))
        return _tables_of(self.nodes[0]) if is_alone else []

    @property
    def display(self) -> literals.Table | None:
        """The first of its `tables`."""
        return self.tables[0] if self.tables else None

    @property
    def unpacked(self) -> ast.AST | None:
        """What an entry such as `*NAME` or `**NAME()` unpacks."""
        node = self.nodes[0]
        return node.value if isinstance(node, ast.Starred) else node if self._prefix.endswith(b"**") else None

    @property
    def _prefix(self) -> bytes:
        return self.source.data[self.start : self.source.span(self.nodes[0])[0]].rstrip(b" (")

    @cached_property
    def body(self) -> Contents | None:
        if self.kind == "module":
            return _statement_contents(self, 1, outline(self.source))
        if self.is_class and self.statement and (suites := self.statement.suites):
            return _statement_contents(self, suites[0].heading_end + 1, suites[0].statements)
        return _entry_contents(self) if self.tables else None

    @property
    def children(self) -> list["Block"]:
        return self.body.children if self.body else []

    @property
    def top(self) -> "Block":
        """The top-level block that this one is, or lies in."""
        return self.parent.top if self.parent and self.parent.parent else self

    @property
    def is_top(self) -> bool:
        """Whether it stands directly in the module."""
        return self.parent is not None and self.parent.kind == "module"

    @property
    def is_dunder(self) -> bool:
        return self.label.startswith("__") and self.label.endswith("__")

    @property
    def is_optional_import(self) -> bool:
        """A `try` with nothing in it but imports and `pass`."""
        node = self.nodes[0] if self.nodes else None
        if not isinstance(node, ast.Try):
            return False
        return all(isinstance(each, Import | ast.Pass) for each in nested_statements([node]) if each is not node)

    @property
    def is_table(self) -> bool:
        """A literal whose entries run with the module, not in a function that returns it."""
        return bool(self.display and self.body) and not isinstance(self.nodes[0], ast.FunctionDef)

    @property
    def frame(self) -> bytes:
        """The text of a class or literal without its children, as a key."""
        return self.body.head.key + b" " + self.body.tail.key if self.body else self.key

    @property
    def is_code(self) -> bool:
        return self.kind not in ("import", "comment") and self.label != DOCSTRING

    @cached_property
    def scan(self) -> Scan:
        """The names that it binds and uses; for a member, those of its whole class, whose scope it shares."""
        if not self.is_top and self.top.is_class:
            return self.top.scan
        return scan(self.nodes, self._postpones_annotations)

    @cached_property
    def _postpones_annotations(self) -> bool:
        return self.parent._postpones_annotations if self.parent else postpones_annotations(self.source.tree)

    @cached_property
    def references(self) -> list[Reference]:
        """Its uses of global names."""
        return [reference for reference in self.scan.references if self.holds(reference.node)]

    @property
    def deleted(self) -> list[str]:
        """The names that it takes away, if it is a `del`."""
        targets = self.nodes[0].targets if self.nodes and isinstance(self.nodes[0], ast.Delete) else []
        return [target.id for target in targets if isinstance(target, ast.Name)]

    def holds(self, node: ast.AST) -> bool:
        return self.start <= self.source.span(node)[0] < self.end  # type: ignore[arg-type]

    @cached_property
    def declarations(self) -> list[Import | ast.Global]:
        """Its `import` and `global` statements, at any depth."""
        if b"import" not in self.key and b"global" not in self.key:
            return []
        statements = nested_statements(
            [node for node in self.nodes if isinstance(node, ast.stmt)], enter_definitions=True
        )
        return [node for node in statements if isinstance(node, Import | ast.Global)]

    @cached_property
    def atoms(self) -> list[Atom]:
        declarations = {node.lineno: node for node in self.declarations}
        atoms, at, starts = [], self.start, self.source.line_starts
        while at < self.end:
            line = self.source.line_at(at)
            node = declarations.get(line)
            end = min(starts[(node and node.end_lineno) or line], self.end)
            atoms.append(Atom(at, end, node))
            at = end
        return atoms

    def lines(self, indent: bytes | None = None, edits: Sequence[Edit] = ()) -> list[bytes]:
        """The text of each atom, with plain newlines. An entry reads as if it had its lines to itself."""
        edits = [*edits, *self._comma()]
        lines = []
        for start, end, _ in self.atoms:
            # What is inserted between two atoms goes with the first, as a new statement does with its import.
            inside = [
                edit._replace(end=min(edit.end, end))
                for edit in edits
                if start <= edit.start < end and start < edit.end or edit.start == edit.end == end
            ]
            lines.append(re.sub(rb"\r\n?", b"\n", splice(self.source.data, inside, start, end)))
        if lines and self.kind != "frame":
            lines[0] = lines[0] if self.opens_line else self.indent + lines[0].lstrip()
            lines[-1] += b"" if self.closes_line else b"\n"
        if indent is None or indent == self.indent:
            return lines
        fixed = set(self._lines_inside_strings())
        return [
            line
            if self.source.line_at(atom.start) in fixed or not line.strip() or not line.startswith(self.indent)
            else indent + line.removeprefix(self.indent)
            for atom, line in zip(self.atoms, lines, strict=True)
        ]

    def release(self) -> None:
        """Let go of the syntax tree, which would otherwise wait for the garbage collector. The block is then dead."""
        if body := vars(self).get("body"):
            for block in (body.head, *body.children, body.tail):
                block.release()
        vars(self.source).pop("tree", None)
        vars(self).clear()

    def _comma(self) -> list[Edit]:
        return [] if self.comma_at is None else [Edit(self.comma_at, self.comma_at, b",")]

    def _lines_inside_strings(self) -> Iterator[int]:
        for node in (node for root in self.nodes for node in ast.walk(root)):
            if isinstance(node, ast.Constant | ast.JoinedStr) and _MULTILINE_STRING.search(self.source.text(node)):
                yield from range(node.lineno + 1, (node.end_lineno or 0) + 1)


def is_typing_guard(node: ast.AST) -> bool:
    return is_type_checking(node) and not node.orelse


def _statement_contents(parent: Block, line: int, statements: list[Statement]) -> Contents:
    source, starts = parent.source, parent.source.line_starts
    children: list[Block] = []
    head = Block(source, "frame", parent.start, starts[line - 1], _header_nodes(parent), parent)

    def add(kind: BlockKind, first: int, last: int) -> Block:
        gap = source.data[children[-1].end if children else head.end : starts[first - 1]]
        children.append(Block(source, kind, starts[first - 1], starts[last], (), parent, gap))
        return children[-1]

    def add_comments(first: int, end: int) -> None:
        for number in range(first, end):
            if not source.line(number).strip():
                continue
            if children and children[-1].kind == "comment" and children[-1].end == starts[number - 1]:
                children[-1].end = starts[number]
            else:
                add("comment", number, number)

    for statement in statements:
        node, names = statement.node, tuple(statement.names)
        kind, first, last = _kind_of(statement, bool(names)), statement.first, statement.last
        # A comment beside an import or a docstring is more often about the file.
        if kind == "import" or (is_string_statement(node) and statement is statements[0]):
            first, last = statement.line, statement.nodes[-1].end_lineno or last
        add_comments(line, first)
        block = add(kind, first, last)
        block.statement, block.names = statement, names if kind == "definition" else ()
        block.nodes = [node, *(other for other in statement.nodes if other is not node)]
        line = last + 1
    add_comments(line, source.line_at(parent.end - 1) + 1 if parent.end else 0)
    return Contents(head, children, Block(source, "frame", children[-1].end if children else 0, parent.end, (), parent))


def _entry_contents(parent: Block) -> Contents | None:
    """The entries of all its tables. What stands between two of a sum, such as `] + [`, counts as an entry."""
    source = parent.source
    openings = [start for table in parent.tables if (start := literals.first_entry_start(source, table)) is not None]
    if len(openings) < len(parent.tables):
        return None
    children: list[Block] = []
    end = openings[0]
    for table, opening in zip(parent.tables, openings, strict=True):
        if opening > end:
            children.append(Block(source, "entry", end, opening, [_operands(parent, end, opening)], parent))
        end = opening
        for nodes, start, end, missing_comma in literals.literal_entries(source, table, opening):
            gap = blank[0] if (blank := _BLANK_LINES.match(source.data, start)) else b""
            children.append(Block(source, "entry", start + len(gap), end, nodes, parent, gap, missing_comma))
    head = Block(source, "frame", parent.start, openings[0], _header_nodes(parent), parent)
    return Contents(head, children, Block(source, "frame", end, parent.end, (), parent))


def _operands(parent: Block, start: int, end: int) -> ast.expr:
    """A node that stands for the names between two offsets."""
    source, line = parent.source, parent.source.line_at(end - 1)
    names = (node for root in parent.nodes for node in ast.walk(root) if isinstance(node, ast.Name))
    between: list[ast.expr] = [node for node in names if start <= source.span(node)[0] < end]
    return ast.Tuple(between, ast.Load(), lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)


def _header_nodes(block: Block) -> list[ast.expr]:
    node = block.nodes[0] if block.nodes else None
    if isinstance(node, ast.ClassDef):
        return [*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)]
    if block.kind == "entry":
        return [key for key in block.nodes[:-1] if isinstance(key, ast.expr)]
    return [node.annotation] if isinstance(node, ast.AnnAssign) else []


def _kind_of(statement: Statement, binds: bool) -> BlockKind:
    node = statement.node
    if all(
        isinstance(each, Import) for each in (getattr(node, "body", ()) if is_typing_guard(node) else statement.nodes)
    ):
        return "import"
    return "definition" if binds and not is_main_guard(node) else "statement"


def _tables_of(node: ast.AST) -> list[literals.Table]:
    if isinstance(node, ast.FunctionDef):
        only_returns = all(isinstance(statement, Import | ast.Expr) for statement in node.body[:-1])
        return _tables_of(node.body[-1]) if only_returns and isinstance(node.body[-1], ast.Return) else []
    holds_value = isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return | ast.Expr)
    return literals.tables_in(getattr(node, "value", None)) if holds_value else []
