"""A module's outline as text or JSON, with as much detail as fits a tenth of the file's size."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from textwrap import shorten

from splitter.api.outlining import ModuleOutline, OutlineRow
from splitter.report.markup import count, printable

_ALWAYS_FITS = 4000
"""Bytes. Less than this is not worth shortening."""
_DETAIL = ((120, 12), (70, 6), (50, 4), (30, 2), (0, 1), (0, 0))
"""The longest docstring, and the most names in a list, from the fullest outline to the barest."""
_KEYWORDS = {"function": "def ", "class": "class "}


def outline_text(outline: ModuleOutline, full: bool = False) -> str:
    return _fitted(outline, _as_text, full)


def outline_json(outline: ModuleOutline, full: bool = False) -> str:
    return _fitted(outline, _as_json, full)


def _fitted(outline: ModuleOutline, render: Callable[[ModuleOutline, bool], str], full: bool) -> str:
    """Renders an outline with less detail until it is short enough. No definition is ever left out."""
    text = render(outline, False)
    for detail in () if full else _DETAIL:
        if len(text.encode(errors="replace")) < max(outline.bytes // 10, _ALWAYS_FITS):
            break
        text = render(
            replace(outline, definitions=tuple(_shortened(row, *detail) for row in outline.definitions)), True
        )
    return text


def _shortened(row: OutlineRow, doc_width: int, most_names: int) -> OutlineRow:
    doc = shorten(row.doc, doc_width, placeholder="...") if doc_width else ""
    stays = shorten(row.stays, max(doc_width, 30), placeholder="...")
    return replace(row, doc=doc, stays=stays, uses=row.uses[:most_names], tied=row.tied[: most_names + 1])


def _as_text(outline: ModuleOutline, is_shortened: bool) -> str:
    lines = [f"{outline.path}: {count(outline.lines, 'line')}, {count(len(outline.definitions), 'definition')}"]
    lines += ["Docstrings and lists are shortened; --full shows them whole."] if is_shortened else []
    for row in outline.definitions:
        entries = ", ".join(f"{number} [{pattern}]" for pattern, number in row.entries.items())
        details = {"uses": ", ".join(row.uses), "tied to": ", ".join(row.tied), "stays:": row.stays, "entries": entries}
        parts = [f"{row.line}: {_KEYWORDS.get(row.kind, '')}{row.name} ({row.lines}) {row.doc}".rstrip()]
        lines.append(" | ".join([*parts, *(f"{label} {text}" for label, text in details.items() if text)]))
    return "\n".join(map(printable, lines))


def _as_json(outline: ModuleOutline, is_shortened: bool) -> str:
    rows = [{key: value for key, value in asdict(row).items() if value} for row in outline.definitions]
    return json.dumps({**vars(outline), "shortened": is_shortened, "definitions": rows}, separators=(",", ":"))
