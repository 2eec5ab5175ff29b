"""What `splitter carry` prints."""

from dataclasses import asdict

from splitter.carry.outcome import CarriedCommit, Outcome
from splitter.report.markup import count, printable

_STATUS = {
    "carried": "",
    "empty": "  (dropped: nothing is left to change)",
    "skipped": "  (skipped)",
    "conflict": "  (conflict)",
}
_MOST_LANDINGS = 12


def carry_json(outcome: Outcome) -> dict[str, object]:
    return asdict(outcome)


def carry_text(outcome: Outcome) -> str:
    lines = [line for commit in outcome.commits for line in _commit_lines(commit)]
    lines += [f"note: {note}" for note in outcome.notes]
    lines += [f"warning: {warning}" for warning in outcome.warnings]
    for conflict in outcome.conflicts:
        lines.append(f"CONFLICT {conflict.path}{f':{conflict.line}' if conflict.line else ''}: {conflict.reason}")
    return "\n".join(map(printable, [*lines, _summary(outcome)]))


def _commit_lines(commit: CarriedCommit) -> list[str]:
    lines = [f"{commit.old[:7]} {commit.subject}{_STATUS[commit.status]}"]
    lines += [f"    {each.action} {each.name} in {each.path}" for each in commit.landings[:_MOST_LANDINGS]]
    more = len(commit.landings) - _MOST_LANDINGS
    return [*lines, f"    and {more} more"] if more > 0 else lines


def _summary(outcome: Outcome) -> str:
    branch = outcome.branch or "HEAD"
    if outcome.status == "aborted":
        return f"Aborted. {branch} is as it was."
    if outcome.status == "up-to-date":
        return f"{branch} is up to date."
    if outcome.status == "conflict" and outcome.dry_run:
        return "The carry would stop here. Nothing was changed."
    if outcome.status == "conflict":
        return "Fix these files, `git add` them, and run `splitter carry --continue`, or else --skip or --abort."
    commits = count(sum(commit.status == "carried" for commit in outcome.commits), "commit")
    if outcome.dry_run:
        return f"{commits} would be carried with no conflict. Nothing was changed."
    kept = f" Its old tip, {outcome.old_tip[:7]}, is kept as {outcome.backup}." if outcome.backup else ""
    return f"Carried {commits}; {branch} is now at {(outcome.new_tip or '')[:7]}.{kept}"
