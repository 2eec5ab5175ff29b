"""Grades how sure it is that a name is unused, and spreads any doubt to what the name uses."""

from collections import defaultdict
from enum import IntEnum
from typing import NamedTuple

from splitter.model.resolver import Symbol

_THROUGH = "it goes with "


class Grade(IntEnum):
    """The higher, the more reason to keep a name."""

    CERTAIN = 0
    LIKELY = 1
    POSSIBLE = 2
    USED = 3


class Verdict(NamedTuple):
    grade: Grade
    reason: str


class Reachability:
    def __init__(self) -> None:
        self.uses: dict[Symbol, set[Symbol]] = defaultdict(set)
        self._verdicts: dict[Symbol, Verdict] = {}

    def link(self, user: Symbol, used: Symbol) -> None:
        self.uses[user].add(used)
        if user in self._verdicts:
            self.keep(used, self._verdicts[user].grade, _through(user))

    def keep(self, symbol: Symbol, grade: Grade = Grade.USED, reason: str = "") -> None:
        """Raise the grade of a name, and of all that it uses."""
        pending = [(symbol, reason)]
        for symbol, reason in pending:
            if self.grade(symbol) < grade:
                self._verdicts[symbol] = Verdict(grade, reason)
                pending += [(used, _through(symbol)) for used in sorted(self.uses.get(symbol, ()))]

    def doubt(self, symbol: Symbol, grade: Grade, reason: str) -> None:
        """Raises a symbol's grade for a reason of its own, which says more than one that it has from its users."""
        self.keep(symbol, grade, reason)
        if self.grade(symbol) == grade and self.reason(symbol).startswith(_THROUGH):
            self._verdicts[symbol] = Verdict(grade, reason)

    def grade(self, symbol: Symbol) -> Grade:
        return self._verdicts[symbol].grade if symbol in self._verdicts else Grade.CERTAIN

    def reason(self, symbol: Symbol) -> str:
        return self._verdicts[symbol].reason if symbol in self._verdicts else ""


def _through(user: Symbol) -> str:
    return f"{_THROUGH}`{user.name}` in {user.path}, which uses it"
