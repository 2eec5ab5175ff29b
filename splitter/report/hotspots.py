"""The ranking of files, as a table and as JSON."""

import os
import shlex
from dataclasses import asdict

import click

from splitter.api.ranking import Ranking
from splitter.report.markup import printable


def ranking_text(ranking: Ranking) -> str:
    rows = [("score", "lines", "commits", "authors")]
    rows += [(f"{file.score:,}", f"{file.lines:,}", f"{file.commits:,}", f"{file.authors:,}") for file in ranking.files]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heading, *figures = ("  ".join(map(str.rjust, row, widths)) for row in rows)
    lines = [click.style(f"{heading}  file", bold=True)]
    for row, file in zip(figures, ranking.files, strict=True):
        mark = click.style("  (over the limit)", fg="red") if file.over_limit else ""
        lines.append(f"{row}  {printable(file.path)}{mark}")
    lines += ["", f"Score: lines x commits x sqrt(authors). Commits read: {ranking.commits:,}.", *ranking.notes]
    if first := next((file for file in ranking.files if file.over_limit), None):
        path = os.path.relpath(ranking.root / first.path)
        lines.append(f"Next: splitter plan {printable(shlex.quote(f'./{path}' if path.startswith('-') else path))}")
    return "\n".join(lines)


def ranking_json(ranking: Ranking) -> dict[str, object]:
    return {"files": [asdict(file) for file in ranking.files], "commits": ranking.commits, "notes": ranking.notes}
