"""What a command that changes files reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from splitter.project.risks import Risk

if TYPE_CHECKING:
    from splitter.writing.steps import Tree

Progress = Callable[[str], None]
"""Is told what is being done, a line at a time."""


@dataclass(frozen=True)
class Commit:
    id: str
    subject: str


@dataclass(frozen=True)
class Outcome:
    """What was done or, in a dry run, would be. Paths are POSIX strings from the project's root."""

    steps: tuple[str, ...] = ()
    """One line for each step."""
    created: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    commits: tuple[Commit, ...] = ()
    """The commits made, oldest first, without the side commits that keep blame."""
    dry_run: bool = False
    diff: bytes = field(default=b"", repr=False)
    """In a dry run, a patch for `git apply`."""
    warnings: tuple[str, ...] = ()
    """What may behave differently afterwards, each with its file and line. They are among the notes too."""
    risks: tuple[Risk, ...] = ()


def outcome_of(before: "Tree", after: "Tree", steps: Iterable[str], notes: Iterable[str]) -> Outcome:
    paths = [path for path in sorted(before) if before[path] != after[path]]
    return Outcome(
        steps=tuple(steps),
        created=tuple(path for path in paths if before[path] is None),
        changed=tuple(path for path in paths if before[path] and after[path]),
        deleted=tuple(path for path in paths if after[path] is None),
        notes=tuple(dict.fromkeys(notes)),
    )
