"""What a check finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Rule(NamedTuple):
    summary: str
    description: str
    advice: str


RULES = {
    "lines": Rule(
        "A file has too many lines.",
        "The file is longer than `max-lines`, or than the baseline allows it to be.",
        "Run `splitter plan FILE` to split it.",
    ),
    "bytes": Rule(
        "A file has too many bytes.",
        "The file is larger than `max-bytes`, or than the baseline allows it to be.",
        "Run `splitter plan FILE` to split it.",
    ),
    "forbid": Rule(
        "A file depends on something that is forbidden to it.",
        "An import or include, direct or through other files, breaks a `forbid` rule.",
        "Remove the dependency, or list it under the rule's `ignore`.",
    ),
    "layers": Rule(
        "A file depends on a higher layer.",
        "An import or include, direct or through other files, goes against the order of a `layers` rule.",
        "Move the shared code to a lower layer with `splitter move`.",
    ),
    "cycle": Rule(
        "Files depend on each other in a circle.",
        "The imports or includes of some files form a cycle, which an `acyclic` rule forbids.",
        "Move what both sides need to a module of its own with `splitter move`.",
    ),
    "placement": Rule(
        "A definition or an entry belongs in another module.",
        "Code that matches a `place` rule was added to the module that it was split from.",
        "Run `splitter check --fix` to move it.",
    ),
    "old-import": Rule(
        "A name is imported from the module that it has left.",
        "A name that a `place` rule puts in a new module is still imported through the old one.",
        "Run `splitter check --fix` to rewrite the import.",
    ),
    "baseline": Rule(
        "The baseline allows more than is needed.",
        "An offence in the baseline has shrunk or gone, so the file could grow back unnoticed.",
        "Run `splitter check` without `--frozen`, and commit the baseline.",
    ),
    "unreadable": Rule(
        "A file can't be read.",
        "The file could not be opened or parsed, so the rules were not checked on it.",
        "Mend the file, or list it under `exclude`.",
    ),
    "unused-ignore": Rule(
        "A rule ignores an import that doesn't exist.",
        "An entry of a rule's `ignore` matches no import, and would excuse a new one unnoticed.",
        "Remove the entry.",
    ),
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
