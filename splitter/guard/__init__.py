"""`check`: sizes, layers and placement. What the editing commands need is here, and is free when no rule is set."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from splitter.project import Project

if TYPE_CHECKING:
    from splitter.guard.findings import Finding


def forbidden(project: Project, importer: str, imported: str) -> str | None:
    """The rule that one file would break by importing another, in words. Neither has to exist yet."""
    if not project.settings.dependency_rules:
        return None
    from splitter.guard.layers import broken_rule

    return broken_rule(project, importer, imported)


def new_violations(before: Project, after: Project, paths: Iterable[str]) -> list["Finding"]:
    """The dependencies and cycles that break a rule only after a change to `paths`.

    An old violation that merely travels with moved code is not new.
    """
    if not after.settings.dependency_rules and not after.settings.cycle_rules:
        return []
    from splitter.guard.dependencies import introduced

    return introduced(before, after, set(paths))


def oversized(project: Project) -> list[str]:
    """The Python files that are over a limit, in the baseline or not. Generated files are left out."""
    from splitter.guard.selection import Selection
    from splitter.guard.sizes import check_sizes

    findings, _ = check_sizes(project, [path for path in Selection().files(project) if path.endswith(".py")])
    return sorted(
        {found.path for found in findings if found.severity == "error" and found.size and not found.generated}
    )
