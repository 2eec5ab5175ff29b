"""Why a placement can't be drafted, and what another placement must do differently."""

from enum import Enum
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.facts.module import ModuleFacts
from splitter.model.units import Unit

CYCLIC = "can't leave without an import cycle"


class LayoutRule(Enum):
    LOADS_AFTER = "loads after"
    """The first unit's module must load after the second's, or be the same module."""
    STAYS = "stays"
    """The units stay in the source."""
    MAY_STAY = "may stay"
    """Leaving the units in the source would do instead of each `LOADS_AFTER` that waits for one of them."""


class LayoutConstraint(NamedTuple):
    units: tuple[int, ...]
    kind: LayoutRule
    reason: str
    """Worded to follow the first unit's name."""


class Conflict(NamedTuple):
    message: str
    """Names the symbol and the way out."""
    path: str
    line: int
    constraints: tuple[LayoutConstraint, ...] = ()
    """A placement that meets these avoids the conflict. Empty if only another destination would."""

    @classmethod
    def about(cls, facts: ModuleFacts, unit: Unit, message: str, reason: str = "can't join that module") -> "Conflict":
        """Makes the conflict that is avoided by leaving one unit in the source."""
        return cls(message, facts.path, unit.line, (LayoutConstraint((unit.index,), LayoutRule.STAYS, reason),))

    def of_kind(self, kind: LayoutRule) -> list[LayoutConstraint]:
        return [constraint for constraint in self.constraints if constraint.kind is kind]

    @property
    def units(self) -> dict[int, str]:
        """Every unit concerned, with the reason to give if it is left in the source as a last resort."""
        return {index: each.reason for each in reversed(self.constraints) for index in each.units}

    def refusal(self) -> Refusal:
        return Refusal(self.message, self.path, self.line)
