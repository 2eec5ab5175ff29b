"""What a comparison reports."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["edited", "vanished", "appeared", "resolves", "lost", "gained", "cycle", "order", "syntax", "file"]


@dataclass(frozen=True)
class Finding:
    """One way in which a change is more than a move. The place is in the new code, unless the code is gone."""

    kind: Kind
    symbol: str
    path: str
    line: int
    message: str
    diff: str = ""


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

    @property
    def pure(self) -> bool:
        return not self.findings
