"""How strongly each two blocks belong together, from all the signals at once."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping

from splitter.planning.brief import Brief
from splitter.planning.layout.profiles import Profile, Profiles, Role
from splitter.planning.layout.words import stems

Affinity = dict[int, dict[int, float]]

W = dict(
    use=1.0,
    note=0.3,
    inherit=2.0,
    completes=5.0,
    near=0.6,
    word=1.0,
    doc=0.3,
    section=1.0,
    imports=0.3,
    base=0.7,
    exception=2.0,
    taken=0.3,
    commit=0.5,
    upow=0.5,
    spow=0.25,
    decay=0.6,
)
_WINDOW = 5


def measure_affinity(brief: Brief, profiles: Profiles) -> Affinity:
    affinity: Affinity = {index: {} for index in profiles}
    for first, second, weight in (*_references(profiles), *_neighbours(profiles), *_shared_traits(brief, profiles)):
        affinity[first][second] = affinity[second][first] = affinity[first].get(second, 0) + weight
    return affinity


def uses_of(profile: Profile) -> set[int]:
    return {*profile.block.needs, *profile.block.calls}


def _references(profiles: Profiles) -> Iterator[tuple[int, int, float]]:
    used = {i: (uses_of(p) | p.block.annotates) & profiles.keys() for i, p in profiles.items()}
    users = Counter(other for others in used.values() for other in others)
    for index, profile in profiles.items():
        real = uses_of(profile)
        for other in sorted(used[index]):
            weight = W["use"] if other in real else W["note"]
            yield index, other, weight / users[other] ** W["upow"] / len(used[index]) ** W["spow"]
        for parent in profile.parents:
            if parent in profiles:
                yield index, parent, W["inherit"] / len(profile.parents)
        if profile.block.completes in profiles:
            yield index, profile.block.completes, W["completes"]


def _neighbours(profiles: Profiles) -> Iterator[tuple[int, int, float]]:
    order = list(profiles)
    for distance in range(1, 4):
        for first, second in zip(order, order[distance:], strict=False):
            if profiles[first].section == profiles[second].section:
                yield first, second, W["near"] * W["decay"] ** (distance - 1)


def _shared_traits(brief: Brief, profiles: Profiles) -> Iterator[tuple[int, int, float]]:
    facts = brief.graph.facts
    traits: dict[str, Mapping[int, Iterable[Hashable]]] = {
        "word": {i: p.stems for i, p in profiles.items()},
        "doc": {i: stems(f"{p.name} {p.docstring}") for i, p in profiles.items()},
        "section": {i: [p.section] for i, p in profiles.items() if p.section},
        "imports": {i: sorted(p.block.imports) for i, p in profiles.items()},
        "base": {i: p.bases for i, p in profiles.items()},
        "exception": {i: [0] for i, p in profiles.items() if p.role is Role.EXCEPTION},
    }
    owner = {name: i for i, p in profiles.items() for name in p.block.names}
    taken = [{owner[name] for name in each.taken if name in owner} for each in facts.outside.importers]
    traits["taken"] = _memberships(taken, profiles)
    traits["commit"] = _memberships(brief.commits, profiles)
    for kind, held in traits.items():
        holders: dict[Hashable, list[int]] = defaultdict(list)
        for index, each in held.items():
            for trait in each:
                holders[trait].append(index)
        shared = {trait: members for trait, members in holders.items() if len(members) > 1}
        counts = Counter(index for members in shared.values() for index in members)
        for members in shared.values():
            rarity = math.log(len(profiles) / len(members)) / math.log(len(profiles))
            weight = W[kind] * rarity / min(len(members) - 1, _WINDOW)
            for distance in range(1, _WINDOW + 1):
                for first, second in zip(members, members[distance:], strict=False):
                    yield first, second, weight / math.sqrt(counts[first] * counts[second])


def _memberships(sets: Iterable[Collection[int]], profiles: Profiles) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {index: [] for index in profiles}
    for number, members in enumerate(sets):
        for index in members:
            if index in found:
                found[index].append(number)
    return found
