"""Keeping the user's text as text in what splitter prints."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_MOST_MARKDOWN = 60_000  # a comment or description on GitHub holds 65,536 characters


def count(number: int, noun: str) -> str:
    plural = {"class": "classes", "entry": "entries"}.get(noun, f"{noun}s")
    return f"{number:,} {noun if number == 1 else plural}"


def printable(text: str) -> str:
    """Control characters, which could steer a terminal or reverse a line, are spelled out."""
    if text.isprintable():
        return text
    return "".join(each if _is_harmless(each) else repr(each)[1:-1] for each in text)


def _is_harmless(character: str) -> bool:
    return character.isprintable() or character == "\t" or unicodedata.category(character) == "Zs"


def longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def code(text: str) -> str:
    """A Markdown code span."""
    ticks = "`" * (longest_ticks(text) + 1)
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{printable(text)}{padding}{ticks}"


def prose(message: str) -> str:
    """What stands in backticks stays code, and nothing else is read as Markdown."""
    return "".join(
        code(part) if number % 2 else re.sub(r"[\\*_\[\]<>&|~#@!$`]", r"\\\g<0>", part)
        for number, part in enumerate(code_spans(message))
    )


def code_spans(message: str) -> list[str]:
    """Plain text and text in backticks, by turns."""
    return re.split(r"`([^`]+)`", printable(message))


def table(head: str, rows: Iterable[Iterable[str]]) -> str:
    """A Markdown table. A bar ends a cell even inside a code span, and `prose` escapes only those outside."""
    cells = ((cell.replace("\\|", "|").replace("|", "\\|") for cell in row) for row in rows)
    return "\n".join([head, *(f"| {' | '.join(row)} |" for row in cells)])


def fitted(blocks: Sequence[str], apology: str) -> str:
    """As many blocks of Markdown as a pull request holds, and then `apology` if that is not all."""
    size = 0
    for kept, block in enumerate(blocks):
        size += len(block) + 2
        if size > _MOST_MARKDOWN:
            return "\n\n".join([*blocks[:kept], apology])
    return "\n\n".join(blocks)
