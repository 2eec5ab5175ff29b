"""A patch for a person to read. A pipe gets the exact bytes instead."""

import click

from splitter.report.markup import printable

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def diff_for_terminal(patch: bytes) -> str:
    shown = []
    in_header = False
    for line in patch.decode(errors="backslashreplace").removesuffix("\n").split("\n"):
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        line = line.removesuffix("\r")
        shown.append(click.style(printable(line), bold=True) if in_header else coloured(line))
    return "\n".join(shown)


def coloured(line: str) -> str:
    return click.style(printable(line), fg=_COLOURS.get(line[:1]))
