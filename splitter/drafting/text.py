"""Sets units and generated blocks one after another, with the blank lines that a person would leave."""

import re
from collections.abc import Set
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.model.outline import LICENCE, PRAGMA
from splitter.model.units import Kind, Unit
from splitter.rewrite.rendering import sort_key

_FORMATTER_SWITCH = re.compile(rb"(?m)^# ?fmt: ?(on|off)\b")
_OWN_PRAGMA = re.compile(rb"# ruff: noqa: \w+ \((parameters name imported fixtures|other modules use these private)")
"""What an earlier split wrote for one module's sake."""


class Chunk(NamedTuple):
    text: bytes
    room: int = 1
    """The blank lines that it needs around it."""
    unit: Unit | None = None
    touches: bool = False
    """It belongs to the paragraph above."""


def unit_chunk(unit: Unit, text: bytes) -> Chunk:
    return Chunk(text, 2 if unit.kind in (Kind.FUNCTION, Kind.CLASS) else 1, unit)


def join(context: MoveContext, chunks: list[Chunk]) -> bytes:
    """Joins chunks. Units that were neighbours keep the blank lines that they had."""
    newline, data = context.style.newline, context.facts.source.data
    parts: list[bytes] = []
    previous: Chunk | None = None
    switches = context.project.remembered(("formatter switches", data), lambda: _formatter_switches(data))
    state = b"on"
    for chunk in (chunk for chunk in chunks if chunk.text):
        if previous:
            parts.append(b"" if previous.text.endswith((b"\n", b"\r")) else newline)
            before, after = previous.unit, chunk.unit
            if before and after and before.index + 1 == (after.entries.start if after.entries else after.index):
                parts.append(data[before.end : after.lead])
            else:
                packed = chunk.touches or (before and after and _is_packed(data, before, after))
                parts.append(newline * (0 if packed else max(previous.room, chunk.room)))
        if switches and chunk.unit:
            # A unit keeps the formatter on or off, though the comment that switched it went elsewhere.
            needed = next((word for offset, word in reversed(switches) if offset < chunk.unit.lead), b"on")
            parts.append(b"# fmt: " + needed + newline if needed != state else b"")
            state = [needed, *_FORMATTER_SWITCH.findall(chunk.text)][-1]
        parts.append(chunk.text)
        previous = chunk
    return b"".join(parts)


def _formatter_switches(data: bytes) -> list[tuple[int, bytes]]:
    return [(found.start(), found[1]) for found in _FORMATTER_SWITCH.finditer(data)] if b"fmt:" in data else []


def _is_packed(data: bytes, before: Unit, after: Unit) -> bool:
    """Whether two units come from one paragraph of the source."""
    return after.index - before.index < 50 and not re.search(rb"\n[ \t\r]*\n", data[before.end - 1 : after.start + 1])


def leaves_title_behind(context: MoveContext, unit: Unit) -> bool:
    """Whether the comments that head a moved unit's section stay, as they do if most of that section does."""
    if unit.lead == unit.start or context.stays(unit.index):
        return False
    section = [unit]
    for later in context.facts.units[unit.index + 1 : unit.index + 200]:
        if later.lead != later.start:
            break
        section += [later] if later.literal is None else []
    return sum(context.stays(each.index) for each in section) * 2 >= len(section)


def file_header(context: MoveContext) -> bytes:
    """Collects the comments that speak of the whole source file: its encoding, licence and pragmas."""
    facts, newline = context.facts, context.style.newline
    data = facts.source.data
    opening = [unit for unit in facts.units[:3] if unit.kind in (Kind.PREAMBLE, Kind.IMPORT)]
    regions = [data[: min(unit.lead for unit in facts.units)], *(data[unit.lead : unit.start] for unit in opening)]
    regions += [b"".join(re.findall(rb"(?m)^#.*\n", data[unit.start : unit.end])) for unit in opening]
    paragraphs = []
    for paragraph in (each for region in regions for each in re.split(rb"(?:\r?\n|\r(?!\n))\s*[\r\n]", region)):
        lines = [line for line in paragraph.splitlines() if line.startswith(b"#") and not line.startswith(b"#!")]
        kept = (
            lines
            if LICENCE.search(paragraph)
            else [line for line in lines if PRAGMA.match(line) and not _OWN_PRAGMA.match(line)]
        )
        paragraphs += [b"".join(line + newline for line in kept)] if kept else []
    if facts.source.encoding != "utf-8" and not any(
        b"coding" in line for line in b"".join(paragraphs).splitlines()[:2]
    ):
        paragraphs.insert(0, f"# -*- coding: {facts.source.encoding} -*-".encode() + newline)
    return newline.join(paragraphs)


def bracketed(context: MoveContext, opening: str, items: list[str], closing: str, packed: bool) -> str:
    """Writes a list or tuple on one line, one item to a line, or packed so that a formatter leaves it."""
    line = f"{opening}{', '.join(items)}{',' if closing == ')' and len(items) == 1 else ''}{closing}\n"
    if len(line) <= context.line_length:
        return line
    comment = "  # fmt: skip" if packed and context.tools.has_formatter else ""
    return context.style.listing(opening, items, closing + comment, packed=packed)


def all_statement(context: MoveContext, operator: str, names: Set[str], packed: bool = False) -> str:
    quoted = [context.style.quoted(name) for name in sorted(names, key=_natural_order)]
    return bracketed(context, f"__all__ {operator} [", quoted, "]", packed)


def _natural_order(name: str) -> tuple[int, list[str]]:
    """Sorts as linters sort `__all__`: by kind, then with numbers by their value."""
    return sort_key(name)[0], [part.zfill(20) if part.isdigit() else part for part in re.findall(r"\d+|\D", name)]
