"""`--run` for the commands: in the project itself while a change is written, and else in a scratch copy."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from splitter.api.outcome import Outcome, Progress
from splitter.project import Project
from splitter.running.checking import RunFailed, RunReport, check_by_running
from splitter.running.scope import Scope
from splitter.running.trees import in_place, scratch_copy

_MOST_DIFFERENCES_SHOWN = 20


def run_both(
    before: Project,
    after: Project,
    paths: Sequence[str],
    python: str,
    progress: Progress,
    write: Callable[[bool], None] | None = None,
) -> RunReport:
    """Compares the running code. `write` puts the new or the old files into the project; without it, a copy is used."""
    scope = Scope(before, after, paths)
    if not scope.checks:
        return RunReport(notes=["--run had nothing to import: no module has changed."])
    written: list[str] = []
    with in_place(before, paths, write, written) if write else scratch_copy(before, after, paths, written) as tree:
        report = check_by_running(scope, tree, python, progress)
    return replace(report, notes=[*report.notes, *written], written=written)


def with_report(outcome: Outcome, report: RunReport) -> Outcome:
    """Adds what running has shown to an outcome. Raises `RunFailed` if the change may not be made."""
    if report.differences:
        rows = [f"  {difference}." for difference in report.differences[:_MOST_DIFFERENCES_SHOWN]]
        if more := len(report.differences) - len(rows):
            rows.append(f"  and {more:,} more.")
        heading, advice = "--run could not show that the code does the same after this change:", []
        if report.has_compared:
            heading = "the code doesn't do the same after this change:"
            advice = [
                "Leave that code where it is, or move it together with what it depends on. If a difference is "
                "harmless, name it in the `run-ignore` setting."
            ]
            waived = [f"{risk.path}:{risk.line}: {risk.cause}." for risk in outcome.risks if risk.allowed]
            if causes := [*waived, *outcome.warnings][:5]:
                rows += ["Reading the code had raised these doubts:", *(f"  {cause}" for cause in causes)]
        raise RunFailed("\n".join([heading, *rows, *advice, *report.written, ""]))
    warnings = tuple(f"{warning}." for warning in report.warnings)
    return replace(outcome, warnings=(*outcome.warnings, *warnings), notes=(*outcome.notes, *warnings, *report.notes))
