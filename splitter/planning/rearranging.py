"""Works out what must come along when a person moves units from one module of a plan to another."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import networkx as nx

from splitter.errors import Refusal
from splitter.facts.module import ModuleFacts
from splitter.planning.blocks import staying_units

Companions = dict[int, str]
"""The units that move. Each has the reason why it comes along, or none if it was chosen."""


class Rearranger:
    """`places` has the module of each unit that leaves the source. `target` is a module, or the source's path."""

    def __init__(self, facts: ModuleFacts, places: Mapping[int, str], target: str) -> None:
        self._facts, self._target = facts, target
        self._places = {unit.index: places.get(unit.index, facts.path) for unit in facts.units}
        self._fixed = staying_units(facts)

    def choices(self, chosen: list[int]) -> Iterator[Companions]:
        """Ways to move the chosen units, the smallest first. Raises `Refusal` if one of them must stay."""
        least = self._with_partners(dict.fromkeys(chosen, ""))
        for index, why in least.items():
            if index in self._fixed and self._target != self._facts.path:
                unit = self._facts.units[index]
                link = f" It would have to come along, since it {why}." if why else ""
                reason = self._fixed[index] or "is an import or the module's docstring"
                raise Refusal(f"`{unit.label}` can't move: it {reason}.{link}", self._facts.path, unit.line)
        yield least
        wider = (self._without_cycles(least, takes_needs) for takes_needs in (True, False))
        yield from sorted((each for each in wider if len(each) > len(least)), key=len)

    def _with_partners(self, moving: Companions) -> Companions:
        """Adds the units that only work beside these, and the statements and entries that belong to them."""
        facts, places = self._facts, self._places
        partners: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for first, second, why in facts.links.ties:
            for one, other in ((first, second), (second, first)):
                partners[one].append((other, f"must be in one module with `{facts.units[one].label}`, because {why}"))
        owners = {**facts.links.completes, **{u.index: u.literal for u in facts.units if u.literal is not None}}
        for part, owner in owners.items():
            if places[part] == places[owner] and part not in self._fixed:
                partners[owner].append((part, f"belongs to `{facts.units[owner].label}`"))
        moving, pending = dict(moving), list(moving)
        for index in pending:
            for other, why in partners[index]:
                if other not in moving and places[other] != self._target:
                    moving[other] = why
                    pending.append(other)
        return moving

    def _without_cycles(self, moving: Companions, takes_needs: bool) -> Companions:
        """Adds what the units need at import time, or else what needs them, wherever modules would need each other."""
        facts, target = self._facts, self._target
        needs = [(user, needed) for user, row in facts.links.needs.items() for needed in row]
        while True:
            places = {**self._places, **dict.fromkeys(moving, target)}
            graph: nx.DiGraph[str] = nx.DiGraph([(places[user], places[needed]) for user, needed in needs])
            graph.add_edges_from((facts.path, module) for module in set(places.values()))
            cycle = (nx.ancestors(graph, target) & nx.descendants(graph, target)) - {target}
            more = {}
            for user, needed in needs:
                own, other = (user, needed) if takes_needs else (needed, user)
                if own in moving and places[other] in cycle and other not in self._fixed:
                    more[other] = f"must run {'before' if takes_needs else 'after'} `{facts.units[own].label}`"
            wider = self._with_partners({**more, **moving})
            if len(wider) == len(moving) or (target != facts.path and wider.keys() & self._fixed.keys()):
                return moving
            moving = wider
