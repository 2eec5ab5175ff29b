"""The last stages of a change, which need no analysis: the project's style, its rules, and the proof."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from splitter import guard
from splitter.errors import Refusal
from splitter.project import Project
from splitter.project.changes import ChangeSet, FileChange
from splitter.style import restyle

if TYPE_CHECKING:
    from splitter.proof import Verdict


def styled(project: Project, staged: Project, change: ChangeSet) -> ChangeSet:
    """Has the project's tools arrange a change to `staged`, and makes it a change to `project`."""
    files, style_notes = restyle(staged, change.files)
    files = [replace(file, before=project.read(file.path)) for file in files]
    check_rules(project, files)
    return replace(change, files=tuple(files), notes=(*change.notes, *style_notes, *change.warnings))


def check_rules(project: Project, changes: Sequence[FileChange]) -> None:
    if hidden := sorted(project.git.outside_checkout.intersection(change.path for change in changes)):
        command = f"git sparse-checkout add {posixpath.dirname(hidden[0])}"
        raise Refusal(f"this file must change too, but the sparse checkout hides it. Run `{command}`.", hidden[0], 1)
    if findings := guard.new_violations(project, project.after(changes), [change.path for change in changes]):
        finding = findings[0]
        message = f"this would break the project's rules: {finding.message} Choose another destination."
        raise Refusal(message, finding.path, finding.line)


def verdict_on(project: Project, change: ChangeSet) -> "Verdict":
    from splitter.proof import judge

    return project.remembered(("verdict", change.files), lambda: judge(project, change))
