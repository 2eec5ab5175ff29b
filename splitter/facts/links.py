"""Indexes the findings of all passes by unit."""

from collections import Counter
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, TypeVar

from splitter.facts.findings import Constraint, ConstraintKind, Dependency, DependencyKind

BodyKey = tuple[int, str]
"""A unit's index, and the key of one of its bodies."""

_Row = TypeVar("_Row")


class Tie(NamedTuple):
    """Two units that only work in one module."""

    first: int
    second: int
    why: str


@dataclass(frozen=True)
class Links:
    """The edges between units, by index. Imports are not among the targets: they are repeated, not shared.

    `DependencyKind` and `ConstraintKind` say what each table means.
    """

    needs: dict[int, dict[int, str]] = field(default_factory=dict)
    """What must have run before a unit does, with the name that it reads there or the state that they share."""
    ordered: set[tuple[int, int]] = field(default_factory=set)
    """The `(unit, needed)` pairs that come from effects alone."""
    follows: dict[int, set[int]] = field(default_factory=dict)
    awaits: dict[int, int] = field(default_factory=dict)
    preludes: dict[int, list[int]] = field(default_factory=dict)
    calls: dict[int, Counter[int]] = field(default_factory=dict)
    annotates: dict[int, set[int]] = field(default_factory=dict)
    completes: dict[int, int] = field(default_factory=dict)
    ties: list[Tie] = field(default_factory=list)
    pins: dict[int, str] = field(default_factory=dict)
    waivers: dict[int, str] = field(default_factory=dict)
    """For a unit that is pinned only on a suspicion, the value of `--allow` that lifts its first pin."""
    deferred: set[int] = field(default_factory=set)
    runs: dict[int, set[BodyKey]] = field(default_factory=dict)
    """The functions that may be called while a unit runs."""

    def extended(self, findings: Iterable[Dependency | Constraint]) -> "Links":
        """A copy with more findings. Of several reasons for one need or pin, the first certain one is kept."""
        links = replace(
            self,
            needs=_copy_rows(self.needs),
            ordered=set(self.ordered),
            follows=_copy_rows(self.follows),
            awaits=dict(self.awaits),
            preludes=_copy_rows(self.preludes),
            calls=_copy_rows(self.calls),
            annotates=_copy_rows(self.annotates),
            completes=dict(self.completes),
            ties=list(self.ties),
            pins=dict(self.pins),
            waivers=dict(self.waivers),
            deferred=set(self.deferred),
        )
        for finding in findings:
            if isinstance(finding, Dependency):
                links._add_dependency(*finding)
            else:
                links._add_constraint(*finding)
        return links

    def _add_dependency(self, user: int, needed: int, kind: DependencyKind, reason: str) -> None:
        match kind:
            case DependencyKind.CALLS:
                (self.calls.get(user) or self.calls.setdefault(user, Counter()))[needed] += 1
            case DependencyKind.NEEDS:
                self.needs.setdefault(user, {}).setdefault(needed, reason)
            case DependencyKind.ORDER if needed not in self.needs.get(user, ()):
                self.needs.setdefault(user, {})[needed] = reason
                self.ordered.add((user, needed))
            case DependencyKind.ANNOTATES:
                self.annotates.setdefault(user, set()).add(needed)
            case DependencyKind.FOLLOWS:
                self.follows.setdefault(user, set()).add(needed)
            case DependencyKind.AWAITS:
                self.awaits[user] = needed
            case DependencyKind.PRELUDE if needed not in self.preludes.get(user, ()):
                self.preludes.setdefault(user, []).append(needed)
            case DependencyKind.COMPLETES:
                self.completes[user] = needed

    def _add_constraint(self, units: tuple[int, ...], kind: ConstraintKind, reason: str, waiver: str) -> None:
        match kind:
            case ConstraintKind.PIN:
                for index in units:
                    self._add_pin(index, reason, waiver)
            case ConstraintKind.TIE:
                self.ties.extend(Tie(first, second, reason) for first, second in pairwise(units))
            case ConstraintKind.DEFER:
                self.deferred.update(units)

    def _add_pin(self, index: int, reason: str, waiver: str) -> None:
        if index not in self.pins:
            self.pins[index] = reason
            self.waivers.update({index: waiver} if waiver else {})
        elif index in self.waivers and not waiver:
            self.pins[index] = reason
            del self.waivers[index]


def _copy_rows(table: dict[int, _Row]) -> dict[int, _Row]:
    return {index: copy(row) for index, row in table.items()}
