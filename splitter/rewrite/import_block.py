"""Adds an import to the block of imports at the top of a file, where a sorter would put it."""

import ast
from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple

from splitter.model.library import is_standard
from splitter.model.references import Function, Import
from splitter.model.statements import first_line, is_string_statement, is_type_checking, nested_statements
from splitter.project.modules import top_of
from splitter.project.source import Edit, Source
from splitter.rewrite.import_edits import ImportEditor, has_own_lines, insert_after
from splitter.rewrite.rendering import ImportClause, Style, guarded, is_lazy, written_module


class _Section(IntEnum):
    FUTURE, STANDARD, THIRD_PARTY, OWN, RELATIVE = range(5)


class _Rank(NamedTuple):
    """The order of import statements."""

    section: _Section
    is_from: bool
    minus_dots: int
    module: str


def add_import(
    source: Source, clause: ImportClause, package: str, *, for_typing: bool = False, join: bool = True
) -> list[Edit]:
    """Edits that give a file in `package` one more import.

    `for_typing` puts it under `if TYPE_CHECKING:`, and the caller sees that this name is bound.
    Without `join` it stays out of existing statements, where it could load a module before its turn.
    """
    header = _header(source)
    guard = next(filter(is_type_checking, header), None)
    block = (guard.body if guard else []) if for_typing else header
    imports = [node for node in block if isinstance(node, Import) and has_own_lines(source, node)]
    for node in imports if join and clause.module and clause.name != "*" else ():
        is_open = written_module(node) == clause.module and node.names[0].name != "*" and not is_lazy(node)
        if isinstance(node, ast.ImportFrom) and is_open:
            editor = ImportEditor(source)
            editor.add_to(node, clause)
            return editor.edits()
    style = Style.of(source)
    text = style.from_import(clause.module, [clause.text]) if clause.module else f"{clause.statement}\n"
    if imports:
        return [_among(source, imports, clause, package, text)]
    if for_typing and guard:
        return [insert_after(source, guard.body[-1], text)]
    if for_typing:
        return [add_below_imports(source, guarded("TYPE_CHECKING", text))]
    return [_paragraph_after(source, list(takewhile(is_string_statement, header)), text)]


def can_guard_imports(source: Source) -> bool:
    """Whether the imports at the top bind `TYPE_CHECKING`, or have a block under it."""
    return any(b"TYPE_CHECKING" in source.text(node) for node in _header(source) if not is_string_statement(node))


def add_below_imports(source: Source, text: str) -> Edit:
    """Adds generated statements as a paragraph below the file's docstring and leading imports."""
    return _paragraph_after(source, _header(source), text)


def _header(source: Source) -> list[ast.stmt]:
    """The docstring and the imports above the first code, with any guards and dunder assignments between them."""
    body = source.skim().body
    docstring = body[:1] if body and is_string_statement(body[0]) else []
    header = list(takewhile(lambda node: _holds_imports(node) or _sets_dunder(node), body[len(docstring) :]))
    while header and _sets_dunder(header[-1]):
        header.pop()
    return docstring + header


def _holds_imports(node: ast.stmt) -> bool:
    is_guard = isinstance(node, ast.If | ast.Try)
    inner = [each for each in nested_statements([node]) if each is not node] if is_guard else [node]
    allowed = Import | ast.If | ast.Try | ast.Pass | ast.Assign
    return any(isinstance(each, Import) for each in inner) and all(isinstance(each, allowed) for each in inner)


def _sets_dunder(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "").startswith("__")


def _among(source: Source, imports: list[Import], clause: ImportClause, package: str, text: str) -> Edit:
    rank = _rank(clause, package)
    ranks = {node: _rank(ImportClause.of(node, node.names[0]), package) for node in imports}
    above = next((node for node in reversed(imports) if ranks[node] <= rank), None)
    below = next((node for node in imports if ranks[node] > rank), imports[0])
    joins_below = ranks[below] > rank and ranks[below].section == rank.section
    if above and (ranks[above].section == rank.section or not joins_below):
        return insert_after(source, above, text if ranks[above].section == rank.section else f"\n{text}")
    is_first = below is source.skim().body[0]  # The comments above it head the file.
    offset = source.line_starts[(below.lineno if is_first else _first_comment_line(source, below)) - 1]
    margin = source.line(below.lineno)[: below.col_offset]
    return Edit(offset, offset, Style.of(source).render(text if joins_below else f"{text}\n", margin))


def _rank(clause: ImportClause, package: str) -> _Rank:
    module = clause.module or clause.name
    if module.startswith("."):
        section = _Section.RELATIVE
    elif module == "__future__":
        section = _Section.FUTURE
    elif is_standard(module):
        section = _Section.STANDARD
    else:
        section = _Section.OWN if top_of(module) == top_of(package) else _Section.THIRD_PARTY
    return _Rank(section, bool(clause.module), len(module.lstrip(".")) - len(module), module.lower())


def _first_comment_line(source: Source, node: ast.stmt) -> int:
    line = first_line(node)
    while line > 1 and source.line(line - 1).lstrip().startswith(b"#"):
        line -= 1
    return line


def _paragraph_after(source: Source, header: list[ast.stmt], text: str) -> Edit:
    """Inserts text below some leading statements, or below the comments that head the file."""
    following = source.skim().body[len(header) :]
    if header:
        last = header[-1].end_lineno or 0
    else:
        comments = takewhile(lambda line: source.line(line).startswith(b"#"), range(1, source.line_count + 1))
        last = max(comments, default=0)
        if following and last == first_line(following[0]) - 1 and not source.data.startswith(b"#!"):
            last = 0 if b"coding" not in source.data[: source.line_starts[min(last, 2)]] else last
    start = end = source.line_starts[last]
    while end < len(source.data) and not source.line(source.line_at(end)).strip():
        end = source.line_starts[source.line_at(end)]
    before = "" if not last else "\n" if source.data[:start].endswith((b"\n", b"\r")) else "\n\n"
    is_definition = following and isinstance(following[0], Function | ast.ClassDef)
    after = "" if end == len(source.data) else "\n\n" if is_definition else "\n"
    return Edit(start, end, Style.of(source).render(before + text + after))
