"""What an analysis pass returns: dependencies between units, constraints on their placement, and precautions."""

from enum import Enum, auto
from typing import NamedTuple

from splitter.project.risks import Risk


class DependencyKind(Enum):
    NEEDS = auto()
    """The user reads the other unit's name at import time, or must otherwise run after it."""
    ORDER = auto()
    """The same, from side effects alone."""
    FOLLOWS = auto()
    """The user must run after the other only if that stays in the module, as an early `__main__` block does."""
    AWAITS = auto()
    """The user changes shared state, and so does the other, an import above it in mid-file."""
    PRELUDE = auto()
    """The user is an import, and the other prepares for it, as a change to `sys.path` does."""
    CALLS = auto()
    """The user's functions read the other's name when they are called. One for each use."""
    ANNOTATES = auto()
    COMPLETES = auto()
    """The user finishes the other's definition, as `Cls.attr = ...` does."""


class Dependency(NamedTuple):
    """An edge between two units, by index."""

    user: int
    needed: int
    kind: DependencyKind = DependencyKind.NEEDS
    reason: str = ""
    """The name that is read, or the state that they share."""


class ConstraintKind(Enum):
    PIN = auto()
    """The units must stay in the source. The reason is worded to follow a unit's name."""
    TIE = auto()
    """The units only work in one module."""
    DEFER = auto()
    """The units are literals whose entries must be built at the literal's own place, wherever their text goes."""


class Constraint(NamedTuple):
    units: tuple[int, ...]
    kind: ConstraintKind
    reason: str = ""
    waiver: str = ""
    """The value of `--allow` that lifts it, once it has been taken as a precaution's measure."""


def pin(index: int, reason: str) -> Constraint:
    return Constraint((index,), ConstraintKind.PIN, reason)


def tie(first: int, second: int, reason: str) -> Constraint:
    return Constraint((first, second), ConstraintKind.TIE, reason)


class Precaution(NamedTuple):
    """A risk, with the measures that are taken unless the user waives it. Without measures it is a warning."""

    risk: Risk
    measures: tuple[Dependency | Constraint, ...] = ()
    about: frozenset[int] = frozenset()
    """If given, the risk is worth reporting only when one of these units moves."""


Finding = Dependency | Constraint | Precaution
