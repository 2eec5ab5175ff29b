"""Unused code, as text and as JSON."""

from collections import Counter
from dataclasses import asdict

import click

from splitter.api.deadcode import UnusedReport
from splitter.deadcode.listing import Unused
from splitter.report.markup import count, printable
from splitter.report.outcome import outcome_json

_COLOURS = {"certain": "red", "likely": "yellow", "possible": "cyan"}


def unused_text(report: UnusedReport) -> str:
    lines = [*map(_line, report.findings), *(f"note: {printable(note)}" for note in report.notes), _summary(report)]
    return "\n".join(lines)


def unused_json(report: UnusedReport) -> dict[str, object]:
    return {**asdict(report), "fixed": report.fixed and outcome_json(report.fixed)}


def _line(found: Unused) -> str:
    confidence = click.style(found.confidence, fg=_COLOURS[found.confidence])
    size = f" ({found.lines} lines)" if found.lines > 1 else ""
    place = f"{printable(found.path)}:{found.line}"
    return f"{place}: {confidence}: {found.kind} `{found.name}`{size}: {printable(found.reason)}"


def _summary(report: UnusedReport) -> str:
    counts = Counter(found.confidence for found in report.findings)
    files = count(report.files, "file")
    listed = ", ".join(f"{counts[confidence]} {confidence}" for confidence in _COLOURS if counts[confidence])
    sentences = [f"Unused in {files}: {listed}." if listed else f"Nothing found in {files}."]
    if report.hidden:
        sentences.append(f"`--confidence possible` lists {report.hidden} more.")
    if counts["certain"] and not report.fixed:
        sentences.append("`--fix` removes the certain ones.")
    return " ".join(sentences)
