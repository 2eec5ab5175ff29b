"""What the editing stages hand to the proof and the writer: new bytes for every touched file."""

from dataclasses import dataclass

from splitter.project.risks import Risk


@dataclass(frozen=True)
class FileChange:
    """One file, by its POSIX path from the project's root. `None` stands for a file that is not there."""

    path: str
    before: bytes | None
    after: bytes | None
    origin: str | None = None
    """For a new file, the old file whose text it holds: it takes that file's history and permissions."""
    renamed: bool = False
    """The new file replaces its origin, so it keeps the executable bit too."""


@dataclass(frozen=True)
class ChangeSet:
    """One step that leaves the project working."""

    title: str
    """An imperative line, fit for a commit's subject."""
    files: tuple[FileChange, ...]
    details: str = ""
    """What moved, fit for a commit's body."""
    notes: tuple[str, ...] = ()
    """What the user should know or look at."""
    warnings: tuple[str, ...] = ()
    """What may behave differently afterwards, each with its file and line."""
    risks: tuple[Risk, ...] = ()
