"""Renders what `verify` prints: text, JSON, or Markdown for a pull request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import click

from splitter.proof import Comparison, Finding, Move
from splitter.report.diff import coloured
from splitter.report.markup import code, count, fitted, longest_ticks, printable, prose, table

_TITLES = {
    "edited": "Edited",
    "vanished": "Vanished",
    "appeared": "Appeared",
    "resolves": "Names that now resolve elsewhere",
    "lost": "Names that an old path lost",
    "gained": "Names that an old path gained",
    "cycle": "New import cycles",
    "order": "Import-time order",
    "syntax": "Files that don't compile",
    "file": "Other files",
    "run": "Differences at run time",
}
_ADJUSTED = "Moved with the edits that a move needs"
_NAMES_IN_TEXT = 6


def as_json(comparison: Comparison) -> dict[str, object]:
    return {"version": 1, "pure": comparison.pure, **asdict(comparison)}


def as_text(comparison: Comparison) -> str:
    lines = []
    if routes := _routes(comparison):
        lines.append(click.style("Moved unchanged", bold=True))
        for (old, new), moves in routes.items():
            names = [move.symbol for move in moves[:_NAMES_IN_TEXT]]
            more = f" and {len(moves) - len(names)} more" if len(moves) > len(names) else ""
            lines.append(printable(f"  {old} -> {new} ({count(_lines(moves), 'line')}): {', '.join(names)}{more}"))
        lines.append("")
    for title, entries in _sections(comparison):
        lines.append(click.style(title, bold=True))
        for place, message, diff in entries:
            lines.append(printable(f"  {place}: {message}"))
            lines += [f"    {coloured(row)}" for row in diff.split("\n") if row]
        lines.append("")
    lines += [f"note: {printable(note)}" for note in comparison.notes]
    lines += [f"warning: {printable(warning)}" for warning in comparison.warnings]
    return "\n".join([*lines, click.style(_verdict(comparison), fg="green" if comparison.pure else "red", bold=True)])


def as_markdown(comparison: Comparison) -> str:
    blocks = [f"## {_verdict(comparison)}"]
    for title, entries in _sections(comparison):
        blocks.append(f"### {title}")
        for place, message, diff in entries:
            fence = "`" * max(3, longest_ticks(diff) + 1)
            shown = f"\n\n{fence}diff\n{diff}\n{fence}" if diff else ""
            blocks.append(f"{code(place)}: {prose(message)}{shown}")
    if comparison.warnings:
        blocks += ["### Warnings", *(f"- {prose(warning)}" for warning in comparison.warnings)]
    if comparison.notes:
        blocks += ["### Notes", *(f"- {prose(note)}" for note in comparison.notes)]
    if routes := _routes(comparison):
        rows = ((code(old), code(new), f"{_lines(moves):,}") for (old, new), moves in routes.items())
        blocks += ["### Moved unchanged", table("| From | To | Lines |\n|---|---|--:|", rows)]
        listed = (f"- {code(new)}: {', '.join(code(m.symbol) for m in moves)}" for (_, new), moves in routes.items())
        blocks.append("<details><summary>What went where</summary>\n\n" + "\n".join(listed) + "\n\n</details>")
    return fitted(blocks, "The rest is too long for a comment; `--format json` has all of it.")


def _verdict(comparison: Comparison) -> str:
    if not comparison.pure:
        return f"Not a pure move: {count(len(comparison.findings), 'finding')}."
    if not comparison.moves:
        return "No code moved, and none changed."
    files = len({move.path for move in comparison.moves})
    verdict = f"A pure move: {count(_lines(comparison.moves), 'line')} went to {count(files, 'file')}."
    return f"{verdict} It may still change behaviour: see the warnings." if comparison.warnings else verdict


def _routes(comparison: Comparison) -> dict[tuple[str, str], list[Move]]:
    routes = defaultdict(list)
    for move in comparison.moves:
        if not move.diff:
            routes[move.old_path, move.path].append(move)
    return routes


def _sections(comparison: Comparison) -> Iterator[tuple[str, list[tuple[str, str, str]]]]:
    """Yield each title with its places, messages and diffs."""
    by_kind: dict[str, list[Finding]] = defaultdict(list)
    for finding in comparison.findings:
        by_kind[finding.kind].append(finding)
    for kind, findings in by_kind.items():
        yield _TITLES[kind], [(f"{found.path}:{found.line}", _message(found), found.diff) for found in findings]
    if adjusted := [move for move in comparison.moves if move.diff]:
        yield (
            _ADJUSTED,
            [(f"{m.path}:{m.line}", f"`{m.symbol}`, from {m.old_path}:{m.old_line}", m.diff) for m in adjusted],
        )


def _message(finding: Finding) -> str:
    return f"{finding.message}. To waive: `--allow {finding.waiver}`" if finding.waiver else finding.message


def _lines(moves: Iterable[Move]) -> int:
    return sum(move.lines for move in moves)
