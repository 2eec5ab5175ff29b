"""Edits to import statements that leave their layout and comments alone."""

import ast
import re
from collections.abc import Iterable, Sequence

from splitter.model.references import Import
from splitter.project.source import Edit, Source
from splitter.rewrite.import_edits import insert_after, tool_comment


def spell_alias(name: str, bound: str | None) -> str:
    return f"{name} as {bound}" if bound else name


def add_after(source: Source, statement: Import, texts: Iterable[str]) -> list[Edit]:
    """New statements after an import, under the same guard and with the same pragma."""
    pragma = tool_comment(source, statement)
    return [insert_after(source, statement, f"{text}{'' if '#' in text else pragma}\n") for text in texts]


def comment_of(source: Source, statement: Import, alias: ast.alias) -> str:
    """The comment after a name that has a line to itself, with the space before it."""
    found = _own_line(source, statement, alias)
    return f"  {found[1].decode()}" if found and found[1] else ""


def remove_aliases(source: Source, statement: Import, aliases: Sequence[ast.alias]) -> list[Edit]:
    """Take some names, but not all, out of a statement. Only the comment on a name's own line goes with it."""
    edits = []
    last_kept = max(index for index, alias in enumerate(statement.names) if alias not in aliases)
    for index, alias in enumerate(statement.names):
        if alias not in aliases:
            continue
        start, end = source.span(alias)
        previous = source.span(statement.names[index - 1])[1]
        following = re.compile(rb"\s*,[ \t]*").match(source.data, end)
        if line := _own_line(source, statement, alias):
            edits.append(Edit(source.line_starts[alias.lineno - 1], line.end(), b""))
        elif index > last_kept and b"#" not in source.data[previous:start] and not _reaches(edits, previous):
            edits.append(Edit(previous, end, b""))
        elif following and source.data[following.end() : following.end() + 1] in (b"\r", b"\n") and index:
            stripped = len(source.data[:start].rstrip(b" \t"))
            edits.append(Edit(max([stripped, *(edit.end for edit in edits)]), following.end(), b""))
        else:
            edits.append(Edit(start, following.end() if following else end, b""))
    return edits


def _reaches(edits: Sequence[Edit], offset: int) -> bool:
    return any(edit.end > offset for edit in edits)


def _own_line(source: Source, statement: Import, alias: ast.alias) -> re.Match[bytes] | None:
    start, end = source.span(alias)
    if source.data[source.line_starts[alias.lineno - 1] : start].strip() or alias.end_lineno == statement.end_lineno:
        return None
    return re.compile(rb"[ \t]*,?[ \t]*(#[^\r\n]*)?(?:\r\n|\n|\r)").match(source.data, end)
