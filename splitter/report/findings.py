"""The result of `check` as text, as JSON, as GitHub's annotations and as GitLab's report."""

from collections import Counter

import click

from splitter.guard.findings import CheckResult, Finding, Link
from splitter.report.markup import count, printable

_COLOURS = {"error": "red", "warning": "yellow"}


def as_text(result: CheckResult) -> str:
    lines = []
    for finding, following in zip(result.findings, (*result.findings[1:], None), strict=False):
        place = finding.path if finding.size else f"{finding.path}:{finding.line}"
        label = click.style(finding.severity, fg=_COLOURS[finding.severity], bold=True)
        lines.append(f"{click.style(printable(place), bold=True)}: {label}: {printable(finding.message)}")
        lines += [f"    {printable(step)}" for step in steps(finding)]
        if finding.command and not (following and following.command == finding.command):
            lines.append(f"    run: {click.style(printable(finding.command), fg='cyan')}")
    return "\n".join([*lines, *([""] if lines else []), *map(printable, result.notes), _summary(result)])


def as_json(result: CheckResult) -> dict[str, object]:
    return {
        "ok": result.ok,
        "checked": result.checked,
        "baselined": result.baselined,
        "findings": [{**vars(one), "chain": [link._asdict() for link in one.chain]} for one in result.findings],
        "written": result.written,
        "notes": result.notes,
    }


def as_annotations(result: CheckResult) -> str:
    """Workflow commands, which GitHub shows beside the lines of a pull request."""
    lines = []
    for finding in result.findings:
        file = _escaped(finding.path).replace(":", "%3A").replace(",", "%2C")
        properties = f"file={file},line={finding.line},title=splitter ({finding.rule})"
        lines.append(f"::{finding.severity} {properties}::{_escaped(in_full(finding))}")
    return "\n".join([*lines, *(f"::notice::{_escaped(note)}" for note in result.notes), _summary(result)])


def as_code_quality(result: CheckResult) -> list[dict[str, object]]:
    """GitLab's code quality report. A fingerprint leaves out sizes and lines, so that an old finding stays the same."""
    from hashlib import sha256

    seen = Counter[str]()
    issues: list[dict[str, object]] = []
    for finding in result.findings:
        identity = ascii((finding.rule, finding.path, finding.subject))
        seen[identity] += 1
        issues.append(
            {
                "description": in_full(finding),
                "check_name": finding.rule,
                "fingerprint": sha256(f"{identity}{seen[identity]}".encode()).hexdigest(),
                "severity": "major" if finding.severity == "error" else "minor",
                "location": {"path": finding.path, "lines": {"begin": finding.line}},
            }
        )
    return issues


def in_full(finding: Finding) -> str:
    """All that there is to say, for formats that show one message."""
    advice = [f"Run: {finding.command}"] if finding.command else []
    return "\n".join([f"{finding.path}: {finding.message}", *steps(finding), *advice])


def steps(finding: Finding) -> list[str]:
    return [f"{link.path}:{link.line} {action(link)}" for link in finding.chain] if finding.chain[1:] else []


def action(link: Link) -> str:
    return f"{'imports' if link.path.endswith('.py') else 'includes'} {link.target}"


def _summary(result: CheckResult) -> str:
    errors = sum(finding.severity == "error" for finding in result.findings)
    parts = [count(errors, "error") if errors else "no errors"]
    parts += [count(len(result.findings) - errors, "warning")] if len(result.findings) > errors else []
    parts += [f"{count(result.baselined, 'offence')} in the baseline"] if result.baselined else []
    return f"Checked {count(result.checked, 'file')}: {', '.join(parts)}."


def _escaped(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
