"""Saves the change that a plan of a large file gives, so that `apply` needn't analyse and draft it again.

Nothing of the proof is saved, nor of the project's formatter, which may be another by then.
"""

from contextlib import suppress
from dataclasses import astuple, replace
from functools import partial
from typing import Any

from splitter.api.proving import styled
from splitter.planning.stored import StoredPlan, plan_values
from splitter.project import Project
from splitter.project.background import in_background
from splitter.project.changes import ChangeSet, FileChange
from splitter.project.risks import Risk, RiskKind
from splitter.project.saved_results import SavedResults, digest_of_code
from splitter.project.settings import Settings
from splitter.style import project_style

LARGE_FILE_BYTES = 100_000


def is_worth_saving(project: Project, plan: StoredPlan) -> bool:
    """Whether it splits one large file. Any further split would start from the formatted result of the first."""
    return len(plan.splits) == 1 and len(project.read(plan.splits[0].source) or b"") >= LARGE_FILE_BYTES


def save_change(settings: Settings, project: Project, plan: StoredPlan, staged: Project, change: ChangeSet) -> None:
    """`settings` are the project's own, and `change` is the unstyled change to `staged`, which has the mixins made."""
    split = plan.splits[0]
    value = {
        "question": _question(settings, plan),
        "staged": _as_text(staged.read(split.source)) if split.mixins else None,
        "files": [(file.path, _as_text(file.after), file.origin, file.renamed) for file in change.files],
        "texts": (change.title, change.details, change.notes, change.warnings),
        "risks": list(map(astuple, change.risks)),
    }
    SavedResults("change", project).save("change", value)


def saved_change(project: Project, planned: Project, plan: StoredPlan) -> ChangeSet | None:
    """Returns the styled but unproved change, if it was saved for this very plan, settings and files.

    `planned` is the project under the plan's settings.
    """
    if not is_worth_saving(project, plan):
        return None
    split = plan.splits[0]
    with project.answering_ahead([(digest_of_code,)]):
        _ = project.source(split.source).tree  # It is needed either way.
        value = SavedResults("change", project).load("change")
    staged, change = planned, None
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        if value["question"] == _question(project.settings, plan):
            if split.mixins:
                staged = planned.after([FileChange(split.source, None, _as_bytes(value["staged"]))])
            change = _decoded(staged, value)
    if not change:
        return None
    from splitter.proof import read_ahead

    has_tools = bool(project_style(planned, split.source).tools)
    reading = read_ahead(planned, split.source, [file.path for file in change.files])
    with in_background([partial(styled, planned, staged, change)], has_tools and project.is_large, reading) as result:
        return result(0)


def _decoded(staged: Project, value: dict[str, Any]) -> ChangeSet:
    title, details, notes, warnings = value["texts"]
    files = (FileChange(path, staged.read(path), _as_bytes(after), *rest) for path, after, *rest in value["files"])
    risks = (Risk(RiskKind(kind), tuple(names), *rest) for kind, names, *rest in value["risks"])
    return ChangeSet(title, tuple(files), details, tuple(notes), tuple(warnings), tuple(risks))


def _question(settings: Settings, plan: StoredPlan) -> str:
    hidden = sorted(settings.outside_checkout)
    return ascii((plan_values(plan), replace(settings, outside_checkout=frozenset()), hidden))


def _as_text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("latin-1")


def _as_bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
