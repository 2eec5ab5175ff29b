"""Keeping the user's text as text in what splitter prints."""

import re


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
    """Control characters, which could steer a terminal or reverse a line, are spelled out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each == "\t" else repr(each)[1:-1] for each in text)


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
