"""`splitter.apply`."""

from collections.abc import Sequence
from dataclasses import replace

from splitter.api.opening import open_plan, under_plan
from splitter.api.outcome import Outcome, Progress
from splitter.api.proving import verdict_on
from splitter.api.saved_change import saved_change
from splitter.api.write_and_commit import WriteOptions, land
from splitter.planning.result import Plan
from splitter.project import StrPath
from splitter.project.syntax import deep_recursion


@deep_recursion()
def apply(
    plan: Plan | StrPath | None = None,
    *,
    dry_run: bool = False,
    commit: bool = False,
    keep_blame: bool = False,
    only: Sequence[str] = (),
    keep_importers: bool = False,
    test: str | None = None,
    message: str | None = None,
    run: bool | None = None,
    python: StrPath | None = None,
    progress: Progress = lambda message: None,
) -> Outcome:
    """Proves a plan's change, then writes it. The default plan is `splitter-plan.toml`."""
    writing = WriteOptions(dry_run, commit, keep_blame, test, message, run, python)
    progress("Reading the plan")
    project, stored = open_plan(plan.path if isinstance(plan, Plan) else plan)
    if keep_importers:
        stored = replace(stored, splits=tuple(replace(split, keep_importers=True) for split in stored.splits))
    start, planned = project, under_plan(project, stored.splits[0])
    if not (only or writing.commits) and (change := saved_change(project, planned, stored)):
        progress(f"Proving the split of {stored.splits[0].source}")
        start = planned  # It remembers the verdict, should the long way need it.
        if not (verdict := verdict_on(start, change)).findings:
            return land(project, [replace(change, notes=(*change.notes, *verdict.notes))], writing, progress=progress)
    from splitter.api.plan_steps import proved_steps

    steps, notes = proved_steps(start, stored, [only] if isinstance(only, str) else only, writing.commits, progress)
    outcome = land(project, steps, writing, progress=progress)
    return replace(outcome, notes=(*notes, *outcome.notes))
