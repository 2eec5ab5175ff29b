"""A patch for a person to read. A pipe gets the exact bytes instead."""

import re

import click

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def diff_for_terminal(patch: bytes) -> str:
    shown = []
    in_header = False
    for line in patch.decode(errors="backslashreplace").removesuffix("\n").split("\n"):
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        text = printable(line.removesuffix("\r"))
        shown.append(click.style(text, bold=True) if in_header else click.style(text, fg=_COLOURS.get(line[:1])))
    return "\n".join(shown)


def printable(text: str) -> str:
    """Text from a user's files, with nothing left in it that a terminal would obey."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
