"""Inserts generated statements, such as late imports, into the body of a function."""

import ast

from splitter.model.references import Function
from splitter.model.statements import first_line, is_string_statement
from splitter.project.source import Edit, Source
from splitter.rewrite.import_edits import insert_after, margin_of
from splitter.rewrite.rendering import Style


def at_start_of(source: Source, style: Style, function: Function, statements: str) -> Edit:
    """Inserts statements first in a function, below its docstring."""
    first = function.body[0]
    if margin_of(source, first) is None:
        start = source.span(first)[0]
        if is_string_statement(first):
            return insert_after(source, first, "; ".join(statements.splitlines()))
        outer = source.line(function.lineno)[: function.col_offset] + style.indent.encode()
        text = style.newline + style.render(statements + "\n", outer) + outer
        return Edit(len(source.data[:start].rstrip(b" \t")), start, text)
    if is_string_statement(first):
        last = first.end_lineno or 0
        is_spaced = last == source.line_count or not source.line(last + 1).strip()
        return insert_after(source, first, statements + ("" if is_spaced else "\n"))
    return above(source, style, first, statements)


def above(source: Source, style: Style, node: ast.stmt, statements: str) -> Edit:
    """Inserts statements above a statement and its comments."""
    line = first_line(node)
    while (previous := source.line(line - 1).strip())[:1] in (b"", b"#") and not previous.startswith(b"# type:"):
        line -= 1
    is_spaced = not source.line(line).strip()
    offset = source.line_starts[line - 1]
    return Edit(offset, offset, style.render(statements + ("" if is_spaced else "\n"), margin_of(source, node) or b""))
