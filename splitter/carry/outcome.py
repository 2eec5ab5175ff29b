"""What a carry reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Landing:
    """One change of a commit, and the file that took it."""

    action: Literal["added", "edited", "deleted"]
    name: str
    path: str


@dataclass(frozen=True)
class Conflict:
    path: str
    line: int | None
    reason: str


@dataclass(frozen=True)
class CarriedCommit:
    old: str
    new: str | None
    """`None` in a dry run, and for a commit that was not made."""
    subject: str
    status: Literal["carried", "empty", "skipped", "conflict"]
    landings: tuple[Landing, ...] = ()


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "up-to-date", "conflict", "aborted"]
    branch: str | None
    old_tip: str
    new_tip: str | None = None
    commits: tuple[CarriedCommit, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    notes: tuple[str, ...] = ()
    dry_run: bool = False
    backup: str | None = None
    """The ref that keeps the old tip."""
    warnings: tuple[str, ...] = ()
    """Where carried code may behave otherwise than it did on the branch."""
