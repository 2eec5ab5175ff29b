"""Defines what a comparison reports, and what the proof's findings mean for a command."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from splitter.errors import ProofFailure, Refusal

Kind = Literal[
    "edited", "vanished", "appeared", "resolves", "lost", "gained", "cycle", "order", "syntax", "file", "run"
]
Command = Literal["apply", "move", "move --late-imports"]
"""The advice in a refusal depends on the options that the command has."""


@dataclass(frozen=True)
class Finding:
    """One way in which a change is more than a move. The place is in the new code, unless the code is gone."""

    kind: Kind
    symbol: str
    path: str
    line: int
    message: str
    diff: str = ""
    waiver: str = ""
    """For a suspicion, the value of `--allow` that waives it."""


@dataclass(frozen=True)
class Move:
    """A statement, or a group of entries or methods, that is now in another file."""

    symbol: str
    old_path: str
    old_line: int
    path: str
    line: int
    lines: int
    diff: str = ""
    """The allowed edits that it took; empty if it moved unchanged."""


@dataclass(frozen=True)
class Comparison:
    moves: tuple[Move, ...]
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    """Worth a reviewer's look, but part of a pure move."""
    warnings: tuple[str, ...] = ()
    """The precautions that `plan` would have taken and the change doesn't. Only `verify` looks for them."""

    @property
    def pure(self) -> bool:
        return not self.findings


@dataclass(frozen=True)
class Verdict:
    """What the proof found in a change that splitter built."""

    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    """What it took on trust."""

    def failing(self, paths: Iterable[str]) -> frozenset[str]:
        """Return those of the files that have a finding."""
        return frozenset(finding.path for finding in self.findings).intersection(paths)

    def require(self, command: Command) -> tuple[str, ...]:
        """Return the notes if the proof passed. Raise `Refusal` if the user has a way out, or else `ProofFailure`."""
        if bugs := [finding for finding in self.findings if not _way_out(finding, command)]:
            first = bugs[0]
            more = f" ({len(bugs) - 1} more findings)" if len(bugs) > 1 else ""
            message = (
                f"the change failed its proof: {first.message}{more}. This is a bug in splitter, and nothing was "
                f"written. Please report it; leaving `{first.symbol}` where it is may get round it."
            )
            raise ProofFailure(f"{message}\n{first.diff}".rstrip(), first.path, first.line)
        if self.findings:
            first = self.findings[0]
            raise Refusal(f"after this change, {first.message}. {_way_out(first, command)}", first.path, first.line)
        return self.notes


def _way_out(finding: Finding, command: Command) -> str:
    """Say what the user can do about a finding; empty if it can only be a bug in splitter."""
    if finding.kind not in ("cycle", "order") and not finding.waiver:
        return ""
    if command == "apply":
        advice = f"In the plan, give `{finding.symbol}` another module or leave it where it is."
        waiver = f'add "{finding.waiver}" to the plan\'s `allow`'
    else:
        flag = ", or use `--late-imports`" if command == "move" else ""
        advice = f"Move the code that belongs with it too, {'' if flag else 'or '}choose another destination{flag}."
        waiver = f"use `--allow {finding.waiver}`"
    return f"{advice} If you know that it is harmless, {waiver}." if finding.waiver else advice
