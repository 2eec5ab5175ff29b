"""How likely each two blocks are to belong together, from all the signals at once.

Each signal adds to the log-odds of a pair. The weights were fitted to modules that maintainers split by hand and to
packages joined into one file. Those for tests, sections, exceptions, importers and commits were not: that sample had
too few of them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate

from splitter.model.graphs import inverted
from splitter.model.references import Function
from splitter.planning.brief import Brief
from splitter.planning.layout.profiles import Profile, Profiles, Role
from splitter.planning.layout.words import stems

Affinity = dict[int, dict[int, float]]
Traits = Sequence[Iterable[Hashable]]
"""Something that blocks can have in common, for each block in the file's order."""

# What it adds when two blocks have all their traits of one kind in common. Rare traits count for most.
_OWN_TRAITS: list[tuple[float, Callable[[Profile], Iterable[Hashable]]]] = [
    (1.2, lambda each: each.stems),
    (0.7, lambda each: each.stems[:1]),
    (0.9, lambda each: each.stems[-1:]),
    # A test's name begins with its subject, and ends with a case that other subjects have too.
    (2.0, lambda each: each.stems[:1] if each.role is Role.TEST else ()),
    (1.1, lambda each: stems(f"{each.name} {each.docstring}")),
    (0.9, lambda each: [each.section] if each.section else []),
    (1.4, lambda each: sorted(each.block.imports)),
    (0.9, lambda each: each.decorators),
    (1.0, lambda each: filter(None, each.unit.scan.bodies) if each.is_class else ()),
    (1.2, lambda each: sorted({name for body in each.unit.scan.bodies.values() for name in body.attributes})),
    (0.2, lambda each: [arg.arg for arg in node.args.args] if isinstance(node := each.unit.node, Function) else ()),
    (0.3, lambda each: [each.role] if each.role is Role.EXCEPTION else []),
]
_USERS, _USED, _CIRCLE = 1.6, 1.9, 2.1
"""Being used by the same blocks, using the same ones, and either of the two."""
_FAMILY, _FOREIGN_BASES = 1.5, 1.2
_TAKEN, _COMMITS = 0.3, 0.8
"""Being imported by the same files, and changed by the same commits."""

_USE, _PRIVATE_USE = 0.9, 1.0
"""One block uses the other, and has it to itself; and more so if that one is private."""
_NEXT_DOOR, _SAME_STRETCH = 1.0, 0.6
"""Standing within a few definitions of each other, and within about half a module's length."""
_ROLES = {(Role.FUNCTION, Role.FUNCTION): -0.1, (Role.CLASS, Role.CLASS): -0.2}
_ONE_EXCEPTION = -0.9
_BULK = -1.0
"""The larger of the two would fill a module by itself."""
_START, _CROWDING = -2.3, -0.8
"""The log-odds before any signal, which fall with the number of modules that the limit calls for."""

_ALL_PAIRS = 320
"""With more blocks than this, only those that are close together among the holders of a trait are compared."""
_COMPARISONS = 5000
_FAINT = 0.04


def measure_affinity(brief: Brief, profiles: Profiles) -> Affinity:
    """The chance that two blocks belong together, times their weights. Pairs that aren't listed have none."""
    order = list(profiles.values())
    count = len(order)
    window = count if count <= _ALL_PAIRS else max(2, _COMPARISONS // count)
    # Blocks go by their numbers in `order` here, and each has a row of log-odds with later ones.
    odds: list[dict[int, float]] = [dict.fromkeys(range(n + 1, min(n + window + 1, count)), 0.0) for n in range(count)]
    place = {index: number for number, index in enumerate(profiles)}
    used = [sorted(place[other] for other in each.uses | each.block.annotates if other in place) for each in order]
    users_of = inverted(dict(enumerate(used)))
    users = [users_of[number] for number in range(count)]
    for weight, traits in _traits(brief, profiles, used, users):
        _add_shared(odds, traits, weight, window)
    for number, profile in enumerate(order):
        for other in (place[index] for index in sorted(profile.uses) if index in place):
            share = 1 / len(users[other])
            gain = _USE * math.sqrt(share / len(used[number])) + _PRIVATE_USE * share * (not order[other].is_public)
            row, later = odds[min(number, other)], max(number, other)
            row[later] = row.get(later, 0) + gain
    return _as_chances(brief, order, odds)


def _traits(
    brief: Brief, profiles: Profiles, used: list[list[int]], users: list[list[int]]
) -> Iterator[tuple[float, Traits]]:
    for weight, read in _OWN_TRAITS:
        yield weight, [read(profile) for profile in profiles.values()]
    yield _USERS, users
    yield _USED, used
    yield _CIRCLE, [[number, *used[number], *users[number]] for number in range(len(used))]
    roots: dict[int, list[int]] = {}
    bases: dict[int, list[str]] = {}
    for index, profile in profiles.items():
        lineage = [each for each in profile.parents if each not in profiles or not profiles[each].is_mixin]
        roots[index] = sorted({root for each in lineage for root in roots.get(each, [each])}) or [index]
        bases[index] = sorted({*profile.bases, *(base for each in profile.parents for base in bases.get(each, ()))})
    yield _FAMILY, list(roots.values())
    yield _FOREIGN_BASES, list(bases.values())
    owner = {name: index for index, profile in profiles.items() for name in profile.block.names}
    taken = [{owner[name] for name in each.taken if name in owner} for each in brief.graph.facts.outside.importers]
    yield _TAKEN, _memberships(taken, profiles)
    yield _COMMITS, _memberships(brief.commits, profiles)


def _memberships(sets: Iterable[Collection[int]], profiles: Profiles) -> Traits:
    """For each block, the numbers of the sets that hold it."""
    found: dict[int, list[int]] = {index: [] for index in profiles}
    for number, members in enumerate(sets):
        for index in members:
            if index in found:
                found[index].append(number)
    return list(found.values())


def _add_shared(odds: list[dict[int, float]], traits: Traits, weight: float, window: int) -> None:
    """Adds the cosine of each two blocks' traits, each trait weighed by how rare it is."""
    held = [dict.fromkeys(each) for each in traits]
    spread = Counter(trait for each in held for trait in each)
    rarity = {trait: math.log((len(held) + 1) / count) for trait, count in spread.items()}
    holders: dict[Hashable, list[tuple[int, float]]] = defaultdict(list)
    faint = _FAINT if window < len(held) else 0
    for number, each in enumerate(held):
        length = math.hypot(*map(rarity.__getitem__, each))
        for trait in each:
            if spread[trait] > 1 and weight * (value := rarity[trait] / length) ** 2 > faint:
                holders[trait].append((number, value))
    for members in holders.values():
        for position, (number, value) in enumerate(members, 1):
            row, scaled = odds[number], weight * value
            for other, other_value in members[position : position + window]:
                row[other] = row.get(other, 0) + scaled * other_value


def _as_chances(brief: Brief, order: list[Profile], odds: list[dict[int, float]]) -> Affinity:
    limit = max(brief.max_lines, 1)
    start = _START + _CROWDING * math.log(max(sum(each.block.lines for each in order), 1) / limit)
    indexes = [each.block.index for each in order]
    roles = [each.role for each in order]
    weights = [each.weight for each in order]
    steps = [total / 2 for total in accumulate(weights)]
    stretches = [2 * each.unit.line / limit for each in order]
    bulks = [_BULK * math.sqrt(min(1, each.block.lines / limit)) for each in order]
    affinity: Affinity = {index: {} for index in indexes}
    exp = math.exp
    by_role = {role: {other: _role_odds(role, other) for other in Role} for role in Role}
    for number, row in enumerate(odds):
        index, step, stretch, bulk = indexes[number], steps[number], stretches[number], bulks[number]
        ties, weight, role_odds = affinity[index], weights[number], by_role[roles[number]]
        for other, value in row.items():
            value += start + role_odds[roles[other]] + min(bulk, bulks[other])
            value += _NEXT_DOOR * exp(step - steps[other]) + _SAME_STRETCH * exp(-abs(stretch - stretches[other]))
            ties[indexes[other]] = affinity[indexes[other]][index] = weight * weights[other] / (1 + exp(-value))
    return affinity


def _role_odds(first: Role, second: Role) -> float:
    is_one_exception = (first is Role.EXCEPTION) != (second is Role.EXCEPTION)
    return _ONE_EXCEPTION if is_one_exception else _ROLES.get((first, second), 0)
