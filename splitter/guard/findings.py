"""What a check finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

RULES = {
    "lines": "A file has too many lines.",
    "bytes": "A file has too many bytes.",
    "forbid": "A file depends on something that is forbidden to it.",
    "layers": "A file depends on a higher layer.",
    "cycle": "Files depend on each other in a circle.",
    "placement": "A definition or an entry belongs in another module.",
    "old-import": "A name is imported from its old home.",
    "baseline": "The baseline allows more than is needed.",
    "unreadable": "A file can't be read.",
}


class Link(NamedTuple):
    """One import or include."""

    path: str
    line: int
    target: str


@dataclass(frozen=True)
class Finding:
    rule: str
    """A key of `RULES`."""
    path: str
    line: int
    message: str
    severity: Literal["error", "warning"] = "error"
    subject: str = ""
    """Which of a file's offences this is: the file that it imports, or the misplaced name."""
    size: int | None = None
    limit: int | None = None
    chain: tuple[Link, ...] = ()
    generated: bool = False
    command: str | None = None
    """What to run about it, from the working folder."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


@dataclass(frozen=True)
class CheckResult:
    findings: tuple[Finding, ...]
    checked: int
    """How many files were looked at."""
    baselined: int = 0
    """How many offences the baseline allows, which are not among the findings."""
    written: tuple[str, ...] = ()
    """The files that `fix` changed, and the baseline if it was recorded or tightened."""
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Warnings don't fail a check."""
        return all(finding.severity != "error" for finding in self.findings)
