"""What a change did, as text and as JSON."""

from dataclasses import asdict

import click

from splitter.api.outcome import Outcome
from splitter.report.markup import printable
from splitter.report.risks import risk_rows


def outcome_text(outcome: Outcome) -> str:
    """Users' text only ever stands indented, so `git apply` can't take a line of it for the start of a patch."""
    kinds = (
        ("created", "create", "green", outcome.created),
        ("changed", "change", "yellow", outcome.changed),
        ("deleted", "delete", "red", outcome.deleted),
    )
    commits = [f"{click.style(commit.id[:10], fg='yellow')} {_indented(commit.subject)}" for commit in outcome.commits]
    files = [
        f"{click.style(verb if outcome.dry_run else done, fg=colour)} {_indented(path)}"
        for done, verb, colour, paths in kinds
        for path in paths
    ]
    sections = (
        ("Commits", commits) if commits else ("Steps", [_indented(step) for step in outcome.steps]),
        ("Files", files),
        ("Notes", [_indented(note) for note in outcome.notes if note not in outcome.warnings]),
        ("Risks", [_indented(row) for row in risk_rows(outcome.risks)]),
        ("Warnings", [_indented(warning) for warning in outcome.warnings]),
    )
    lines = []
    for heading, rows in sections:
        if rows:
            lines += [click.style(heading, bold=True), *(f"  {row}" for row in rows)]
    counts = ", ".join(f"{len(paths)} {done}" for done, _, _, paths in kinds if paths)
    verdict = "Dry run, nothing written." if outcome.dry_run else "Done."
    return "\n".join([*lines, f"{verdict} Files: {counts}." if counts else "No file needs to change."])


def outcome_json(outcome: Outcome) -> dict[str, object]:
    """Bytes of the diff that are not UTF-8 become lone surrogates, which `surrogateescape` turns back."""
    return {**asdict(outcome), "diff": outcome.diff.decode(errors="surrogateescape")}


def _indented(text: str) -> str:
    return "\n    ".join(map(printable, text.split("\n")))
