"""Risks, which are precautions taken on a suspicion, and the user's word that waives them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from splitter.errors import UsageError, suggestion


class RiskKind(StrEnum):
    ORDER = "order"
    """Code that splitter can't read may depend on the order in which statements run."""
    IMPORTER = "importer"
    """An importer may rely on what the old module does as it loads."""
    ANNOTATIONS = "annotations"
    """Something may evaluate a definition's annotations at run time."""
    MODULE_NAME = "module-name"
    """Something may go by a definition's `__module__`, or by the module's `__name__`."""
    LOCATION = "location"
    """Something may find the file by its place, or tell code by its file or line."""
    PATCH = "patch"
    """Other code may assign the module's names."""
    RELOAD = "reload"
    """The module is reloaded or imported afresh."""
    NAMESPACE = "namespace"
    """Code reaches the module's names without spelling them, as `globals()` and `eval` do."""
    STRING = "string"
    """A string may name the moved code."""
    MIXIN = "mixin"
    """A decorator or other code may notice that a method is now inherited."""


@dataclass(frozen=True)
class Risk:
    kind: RiskKind
    names: tuple[str, ...]
    """What `--allow KIND:NAME` may name: the definitions concerned, or the call that gave rise to it."""
    path: str
    line: int
    cause: str
    """What was seen there, as a clause: "`load_dotenv()` may change what later statements read"."""
    action: str = ""
    """What splitter did about it, as a clause: "those statements keep their order". Empty for a mere warning."""
    lines: int = 0
    """What that cost: the lines that it keeps in the source or together."""
    allowed: bool = False
    """The user has waived it, so the action was not taken."""

    @property
    def waiver(self) -> str:
        """The value of `--allow` that waives it."""
        return f"{self.kind}:{self.names[0]}" if self.names else self.kind


def costliest_first(risks: Iterable[Risk]) -> tuple[Risk, ...]:
    """Each risk once, and the waived ones last."""
    return tuple(sorted(set(risks), key=lambda risk: (risk.allowed, -risk.lines, risk.path, risk.line, repr(risk))))


@dataclass(frozen=True)
class Allowances:
    """The values of `--allow`: `all`, `KIND` or `KIND:NAME`, where the name may be a pattern."""

    entries: tuple[str, ...] = ()

    @classmethod
    def parse(cls, entries: Iterable[str]) -> "Allowances":
        found = tuple(dict.fromkeys(entry.strip() for entry in entries))
        known = ["all", *RiskKind]
        for entry in found:
            kind, colon, name = entry.partition(":")
            if kind not in known:
                advice = suggestion(kind, known) or f" The kinds are {', '.join(known)}."
                raise UsageError(f"`{kind}` is not a kind of risk.{advice}")
            if colon and not name:
                raise UsageError(f"`{entry}` lacks a name. Write `{kind}` or `{kind}:NAME`.")
        return cls(found)

    def __or__(self, other: "Allowances") -> "Allowances":
        return Allowances(tuple(dict.fromkeys((*self.entries, *other.entries))))

    def covers(self, kind: RiskKind, *names: str) -> bool:
        """Whether the user has waived a risk of this kind that goes by any of these names."""
        parts = (entry.partition(":") for entry in self.entries)
        return any(
            given in ("all", kind) and (not pattern or any(n == pattern or fnmatchcase(n, pattern) for n in names))
            for given, _, pattern in parts
        )
