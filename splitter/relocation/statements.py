"""Edits to import statements that leave their layout and comments alone."""

import ast
import re
from collections.abc import Sequence

from splitter.analysis.references import Import
from splitter.project.source import Edit, Source

_REST_OF_LINE = re.compile(rb"[ \t]*(#[^\r\n]*)?(?=[\r\n]|\Z)")
_PRAGMA = re.compile(rb"#\s*(noqa|type:|pylint:|pyright:|isort:)")


def spell_alias(name: str, bound: str | None) -> str:
    return f"{name} as {bound}" if bound else name


def spell_module(module: str, package: str, relative: bool) -> str:
    """`module` as a file in `package` writes it after `from`."""
    own, parts = package.split("."), module.split(".")
    shared = next((index for index, pair in enumerate(zip(own, parts, strict=False)) if pair[0] != pair[1]), None)
    shared = min(len(own), len(parts)) if shared is None else shared
    return "." * (len(own) - shared + 1) + ".".join(parts[shared:]) if relative and package and shared else module


def replace_module(source: Source, statement: ast.ImportFrom, text: str) -> Edit:
    start = source.span(statement)[0]
    found = re.compile(rb"from[\s\\]*(.*?)[\s\\]*\bimport[\s\\(]*(#[^\r\n]*\s*)*\Z", re.S)
    written = found.match(source.data, start, source.span(statement.names[0])[0])
    assert written
    before = b" " if written.start(1) == start + len(b"from") else b""
    after = b" " if source.data.startswith(b"import", written.end(1)) else b""
    return Edit(written.start(1), written.end(1), before + text.encode() + after)


def add_after(source: Source, statement: ast.stmt, texts: Sequence[str]) -> list[Edit]:
    """New statements after an import, under the same guard and with the same pragma."""
    start, end = source.span(statement)
    indent = source.data[source.line_starts[statement.lineno - 1] : start]
    rest = _REST_OF_LINE.match(source.data, end)
    if indent.strip() or not rest:
        return [Edit(end, end, b"; " + text.partition("  #")[0].encode()) for text in texts]
    pragma = rest[0] if rest[1] and _PRAGMA.match(rest[1]) else b""
    lines = (text.encode() + (b"" if "#" in text else pragma) for text in texts)
    return [Edit(rest.end(), rest.end(), source.newline + indent + line) for line in lines]


def comment_of(source: Source, statement: Import, alias: ast.alias) -> str:
    """The comment after a name that has a line to itself, with the space before it."""
    found = _own_line(source, statement, alias)
    return f"  {found[1].decode()}" if found and found[1] else ""


def remove_aliases(source: Source, statement: Import, aliases: Sequence[ast.alias]) -> list[Edit]:
    """Take some names, but not all, out of a statement."""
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
