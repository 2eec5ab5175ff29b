"""Estimates how likely each two blocks are to belong together.

Each signal adds to the log-odds of a pair, times its weight. To add one, give it a line in `Signals`, and run
`benchmarks/layouts.py --write` to fit the weights again.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from itertools import accumulate, groupby

from splitter.model.graphs import inverted
from splitter.planning.brief import Brief
from splitter.planning.layout import weights
from splitter.planning.layout.profiles import Profile, Profiles, Role
from splitter.planning.layout.words import stems

Affinity = dict[int, dict[int, float]]
"""What two blocks gain by sharing a module. It is negative for strangers, and missing if they weren't compared."""
Traits = list[Collection[Hashable]]
"""What each block has that others may have too, in the file's order."""
Rows = list[list[float]]
"""For each block in the file's order, a number for each of the blocks that follow it."""

_UNFITTED = {"section": 1.5, "test subject": 2.0, "importers": 0.3, "commits": 0.8, "nouns of functions": 1.5}
"""The weights of signals that too few examples have. The last one makes groups that are easier to name."""
_MARGIN = 0.07
"""Two blocks attract each other if their chance exceeds the file's average: by this much, or by being over a half."""
_MOST_PAIRS = 150_000
"""In a file with more pairs than this, each block is compared only with those near it."""
_FAINT = 0.005
"""A trait that counts for less than this is skipped. Those are the common ones, which take most of the time."""


def measure_affinity(brief: Brief, profiles: Profiles) -> Affinity:
    rows = Signals(brief, profiles).log_odds({**weights.PAIRS, **_UNFITTED})
    indexes, sizes = list(profiles), [profile.weight for profile in profiles.values()]
    pairs = [
        (first, second, sizes[first] * sizes[second], 1 / (1 + math.exp(-odds)))
        for first, row in enumerate(rows)
        for second, odds in enumerate(row, first + 1)
    ]
    average = sum(size * chance for _, _, size, chance in pairs) / (sum(size for _, _, size, _ in pairs) or 1)
    threshold = max(average, min(average + _MARGIN, 0.5))
    affinity: Affinity = {index: {} for index in indexes}
    for first, second, size, chance in pairs:
        one, other = indexes[first], indexes[second]
        affinity[one][other] = affinity[other][one] = size * (chance - threshold)
    return affinity


class Signals:
    """The evidence on each pair of blocks. Here a block goes by its position in the file."""

    def __init__(self, brief: Brief, profiles: Profiles) -> None:
        self.brief, self.profiles, self.order = brief, profiles, list(profiles.values())
        self.lines = [each.block.lines for each in self.order]
        self.position = {index: position for position, index in enumerate(profiles)}
        self.used = [self._positions(each.mentions) for each in self.order]
        users = inverted(dict(enumerate(self.used)))
        self.users = [users[position] for position in range(len(profiles))]
        self.neighbourhoods: Traits = [[n, *used, *users[n]] for n, used in enumerate(self.used)]
        self.window = max(4, _MOST_PAIRS // len(profiles))
        self.shared, self.shared_if_few = self._traits(), self._traits_of_a_module()

    def _each(self, read: Callable[[Profile], Collection[Hashable]]) -> Traits:
        return [read(profile) for profile in self.order]

    def _positions(self, blocks: Iterable[int]) -> list[int]:
        return sorted(self.position[index] for index in blocks if index in self.position)

    def _traits(self) -> dict[str, Traits]:
        """Lists the traits that count the more, the rarer they are."""
        owner = {name: index for index, profile in self.profiles.items() for name in profile.block.names}
        importers = self.brief.graph.facts.outside.importers
        imported = inverted(
            {n: {owner[name] for name in each.taken if name in owner} for n, each in enumerate(importers)}
        )
        changed = inverted(dict(enumerate(self.brief.commits)))
        return {
            "description": self._each(lambda each: stems(f"{each.name} {each.docstring}")),
            "vocabulary": self._each(lambda each: each.vocabulary),
            "local names": self._each(lambda each: each.unit.scan.local_names),
            "decorators": self._each(lambda each: each.decorators),
            "used": list(self.used),
            "neighbourhood": self.neighbourhoods,
            # A test's name begins with its subject, and ends with a case that other subjects have too.
            "test subject": self._each(lambda each: each.stems[:1] if each.role is Role.TEST else ()),
            "importers": self._each(lambda each: imported[each.block.index]),
            "commits": self._each(lambda each: changed[each.block.index]),
        }

    def _traits_of_a_module(self) -> dict[str, Traits]:
        """Lists the traits that count only as far as the blocks that have them would fit one module."""
        imports = self.brief.graph.facts.bindings.imported
        roots: dict[int, set[int]] = {}
        bases: dict[int, set[str]] = {}
        for index, profile in sorted(self.profiles.items()):
            roots[index] = {root for parent in profile.parents for root in roots.get(parent, [parent])} or {index}
            bases[index] = {*profile.bases, *(base for parent in profile.parents for base in bases.get(parent, ()))}
        return {
            "first word": self._each(lambda each: each.stems[:1]),
            "last word": self._each(lambda each: each.stems[-1:]),
            "nouns of functions": self._each(lambda each: each.nouns if each.role is Role.FUNCTION else ()),
            "imports": self._each(lambda each: {imports[name][-1].unit for name in each.block.imports}),
            "users": list(self.users),
            "small neighbourhood": self.neighbourhoods,
            "family": self._each(lambda each: roots[each.block.index]),
            "foreign bases": self._each(lambda each: bases[each.block.index]),
            "section": self._each(lambda each: [each.section] if each.section else []),
            "role": self._each(lambda each: [each.role]),
            "run with one prefix": self._runs(lambda each: each.stems[:1]),
            "run of one kind": self._runs(lambda each: each.is_class),
        }

    def _runs(self, key: Callable[[Profile], Hashable]) -> Traits:
        """Numbers the runs of definitions that agree in `key`. Values between them belong to none."""
        runs = groupby((each for each in self.order if each.is_definition), key)
        run_of = {each.block.index: [number] for number, (_, run) in enumerate(runs) for each in run}
        return self._each(lambda each: run_of.get(each.block.index, ()))

    def log_odds(self, given: Mapping[str, float]) -> Rows:
        """Adds up the signals. One that has no weight in `given` is left out."""
        weight = defaultdict(float, given)
        rows = self._by_place_and_kind(weight)
        for name, traits in (self.shared | self.shared_if_few).items():
            if weight[name]:
                self._add_shared(rows, traits, weight[name], name in self.shared_if_few)
        for user, profile in enumerate(self.order):
            for used in self._positions(profile.uses):
                if self.order[used].role is Role.FUNCTION:
                    self._add(rows, user, used, weight["calls"] / len(self.users[used]))
        if weight["named in text"]:
            self._add_named_in_text(rows, weight["named in text"])
        return rows

    def _add(self, rows: Rows, one: int, other: int, amount: float) -> None:
        if 0 < (distance := abs(one - other)) <= self.window:
            rows[min(one, other)][distance - 1] += amount

    def _by_place_and_kind(self, weight: Mapping[str, float]) -> Rows:
        """Starts each pair from what holds for any two blocks: their distance, their sizes and their kinds."""
        limit, total, exp = max(self.brief.max_lines, 1), sum(self.lines) or 1, math.exp
        start = weight["start"] + weight["crowding"] * math.log(total / limit)
        steps = [step / 8 for step in accumulate(each.weight for each in self.order)]
        ends = [2 * end / limit for end in accumulate(self.lines)]
        sizes = [weight["size"] * math.log(lines or 1) / 3 for lines in self.lines]
        is_loose = [
            each.role is Role.FUNCTION and not any(self.order[other].is_class for other in used)
            for each, used in zip(self.order, self.used, strict=True)
        ]
        loose_lines = sum(lines for lines, loose in zip(self.lines, is_loose, strict=True) if loose)
        kinds = [(each.role, loose) for each, loose in zip(self.order, is_loose, strict=True)]
        # For each kind of block, what it adds to meet each of the blocks.
        meeting = {
            (role, loose): [
                size
                + weight["function and class"] * ({role, other} == {Role.FUNCTION, Role.CLASS})
                + weight["one exception"] * ((role is Role.EXCEPTION) != (other is Role.EXCEPTION))
                + weight["loose functions"] * (loose and other_loose) * self._fit(loose_lines)
                for size, (other, other_loose) in zip(sizes, kinds, strict=True)
            ]
            for role, loose in set(kinds)
        }
        near, stretch, rows = weight["near"], weight["same stretch"], []
        for n, kind in enumerate(kinds):
            own, step, begin = start + sizes[n], steps[n], ends[n] - 2 * self.lines[n] / limit
            later = slice(n + 1, n + 1 + self.window)
            others = zip(meeting[kind][later], steps[later], ends[later], strict=True)
            rows.append([own + met + near * exp(step - at) + stretch * exp(begin - end) for met, at, end in others])
        return rows

    def _fit(self, lines: int) -> float:
        """Is 1 for code that fits a module, and falls quickly for more."""
        return min(1.0, self.brief.max_lines / max(lines, 1)) ** 2

    def _add_shared(self, rows: Rows, traits: Traits, weight: float, must_fit: bool) -> None:
        """Adds the cosine of each two blocks' traits, each trait weighed by how rare it is."""
        holders = inverted(dict(enumerate(map(set, traits))))
        rarity = {trait: math.log((len(traits) + 1) / len(held)) for trait, held in holders.items()}
        lengths = [math.sqrt(math.fsum(rarity[trait] ** 2 for trait in set(own))) for own in traits]
        # Sets of strings have no fixed order, and a sum's last digit must not depend on it.
        for held, rare in sorted((held, rarity[trait]) for trait, held in holders.items() if len(held) > 1):
            fit = self._fit(sum(self.lines[n] for n in held)) if must_fit else 1
            values = [(n, rare / lengths[n]) for n in held]
            if fit * sum(value for _, value in values) ** 2 < _FAINT * len(held) ** 2 and len(held) > 30:
                continue
            for rank, (n, value) in enumerate(values, 1):
                row, scaled = rows[n], weight * fit * value
                for other, other_value in values[rank : bisect_right(held, n + self.window)]:
                    row[other - n - 1] += scaled * other_value

    def _add_named_in_text(self, rows: Rows, weight: float) -> None:
        """Adds for the rare words of one block's name that the other's text has."""
        holders = inverted({n: each.vocabulary for n, each in enumerate(self.order)})
        most = math.log(len(self.order) + 1)
        for n, profile in enumerate(self.order):
            for held in filter(None, map(holders.get, profile.stems)):
                amount = weight * (1 - math.log(len(held)) / most) / len(profile.stems) / 2
                for other in held[bisect_right(held, n - self.window - 1) : bisect_right(held, n + self.window)]:
                    self._add(rows, n, other, amount)
