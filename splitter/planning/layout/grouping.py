"""The steps from single blocks to modules, strongest reasons first."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from splitter.planning.brief import Brief
from splitter.planning.layout.affinity import Affinity, measure_affinity
from splitter.planning.layout.clusters import Cluster, Clusters
from splitter.planning.layout.loading import reach
from splitter.planning.layout.profiles import Profiles, Role
from splitter.planning.layout.refining import refine
from splitter.planning.layout.steering import apply_pins, fill_named, seed_named

_TOPIC = 1.2
"""Clusters are one topic while their blocks are this many times closer than two blocks of the module on average."""
_KNOT = 3
"""Two modules are joined when at least this many blocks of each use the other."""
_CRUMB_LINES, _CRUMB_SHARE = 40, 1 / 4
"""Fewer lines than this, or than this share of a small limit, are not worth a file."""
_HELPER_SHARE = 1 / 8
"""Anything longer than this share of the limit is a topic of its own, however few use it."""
_TEST_ROUNDS = 4


@dataclass(frozen=True)
class Group:
    blocks: tuple[int, ...]
    name: str | None
    """The user's name for it."""


def group_blocks(brief: Brief, profiles: Profiles, needs: Sequence[Collection[int]]) -> list[Group]:
    affinity = measure_affinity(brief, profiles)
    shared: set[int] = set()
    clusters = _cluster(brief, profiles, needs, affinity, shared)
    # Taking helpers out of a test module regroups the tests, which may leave other helpers shared.
    for _ in range(_TEST_ROUNDS):
        if not (more := _shared_by_tests(clusters, profiles, needs) - shared):
            break
        shared |= more
        clusters = _cluster(brief, profiles, needs, affinity, shared)
    return _groups(clusters)


def _groups(clusters: Clusters) -> list[Group]:
    """Clusters of one name are one module even if that can't be loaded: the caller explains why a pin can't hold."""
    blocks: dict[str | int, list[int]] = defaultdict(list)
    for cluster in clusters.live.values():
        blocks[cluster.name or cluster.key] += cluster.members
    groups = [Group(tuple(sorted(each)), key if isinstance(key, str) else None) for key, each in blocks.items()]
    return sorted(groups, key=lambda group: group.blocks)


def _cluster(
    brief: Brief, profiles: Profiles, needs: Sequence[Collection[int]], affinity: Affinity, shared: set[int]
) -> Clusters:
    clusters = Clusters(brief, profiles, affinity, needs)
    for index in shared:
        clusters.live[index].is_shared = True
    apply_pins(clusters, profiles)
    seed_named(clusters, profiles)
    _join_completions(clusters, profiles)
    _join_families(clusters, profiles)
    _join_helpers(clusters, profiles)
    parts = clusters.groups()
    clusters.agglomerate(_TOPIC)
    _pack(clusters, [cluster for cluster in clusters.live.values() if cluster.is_shared])
    _sweep_crumbs(clusters, profiles)
    refine(clusters, parts, _TOPIC)
    _sweep_crumbs(clusters, profiles)
    _join_knots(clusters)
    fill_named(clusters, profiles)
    return clusters


def _join_completions(clusters: Clusters, profiles: Profiles) -> None:
    for index, profile in profiles.items():
        if profile.block.completes in profiles:
            clusters.merge(clusters.of(index), clusters.of(profile.block.completes))


def _join_families(clusters: Clusters, profiles: Profiles) -> None:
    """A class goes with all its descendants if they fit one module. Of several bases the largest is the parent."""
    parent_of = {
        index: max(parents, key=lambda parent: profiles[parent].block.lines)
        for index, profile in profiles.items()
        if (parents := [parent for parent in profile.parents if parent in profiles])
    }
    lines = {index: clusters.of(index).lines for index in {*parent_of, *parent_of.values()}}
    for index in sorted(parent_of, reverse=True):
        lines[parent_of[index]] += lines[index]
    for index, parent in parent_of.items():
        if lines[parent] <= clusters.brief.max_lines:
            clusters.merge(clusters.of(index), clusters.of(parent), with_between=True)


def _join_helpers(clusters: Clusters, profiles: Profiles) -> None:
    """A value or a private definition goes with the only block that uses it."""
    users = defaultdict(list)
    for index, profile in profiles.items():
        for used in profile.uses & profiles.keys():
            users[used].append(index)
    for index, profile in profiles.items():
        is_minor = profile.role is not Role.TEST and not (profile.is_definition and profile.is_public)
        if is_minor and len(users[index]) == 1 and profile.block.lines < clusters.brief.max_lines * _HELPER_SHARE:
            clusters.merge(clusters.of(index), clusters.of(users[index][0]))


def _sweep_crumbs(clusters: Clusters, profiles: Profiles) -> None:
    least = min(_CRUMB_LINES, clusters.brief.max_lines * _CRUMB_SHARE)
    for cluster in sorted(clusters.live.values(), key=lambda each: each.lines):
        if cluster.key not in clusters.live or cluster.name:
            continue
        roles = {profiles[index].role for index in cluster.members}
        is_small = cluster.lines < (least / 3 if roles == {Role.EXCEPTION} and len(cluster.members) > 2 else least)
        if is_small or roles == {Role.STATEMENT}:
            brief = clusters.brief
            hosts = [each for each in clusters.live.values() if not each.name or each.name in brief.module_names]
            related = [each for each in map(clusters.live.__getitem__, cluster.ties) if not each.name]
            if not (len(hosts) > len(related) * 4 and clusters.absorb(cluster, related)):
                clusters.absorb(cluster, hosts)


def _join_knots(clusters: Clusters) -> None:
    """Cutting between clusters that call each other back and forth would cost many late imports."""
    blocks = clusters.brief.graph.blocks
    home = {index: cluster.key for cluster in clusters.live.values() for index in cluster.members}
    callers: dict[tuple[int, int], int] = defaultdict(int)
    for index, key in home.items():
        for other in {home[used] for used in (*blocks[index].calls, *blocks[index].needs) if used in home} - {key}:
            callers[key, other] += 1
    knots = [(min(count, callers.get((b, a), 0)), a, b) for (a, b), count in callers.items() if a < b]
    for count, first, second in sorted(knots, reverse=True):
        if count >= _KNOT:
            clusters.merge(clusters.of(first), clusters.of(second))


def _pack(clusters: Clusters, chosen: Sequence[Cluster]) -> None:
    hosts: list[Cluster] = []
    for cluster in chosen:
        merged = clusters.absorb(cluster, hosts)
        hosts = [host for host in hosts if host.key in clusters.live and host is not merged] + [merged or cluster]


def _shared_by_tests(clusters: Clusters, profiles: Profiles, needs: Sequence[Collection[int]]) -> set[int]:
    """The helpers that more than one test module would use, and all that these use in turn."""
    tests = {index for index, profile in profiles.items() if profile.role is Role.TEST}
    if not tests:
        return set()
    blocks = clusters.brief.graph.blocks
    uses = [{*needs[block.index], *block.calls, *block.annotates} - tests for block in blocks]
    for index, profile in profiles.items():
        if profile.block.completes is not None:
            uses[profile.block.completes].add(index)
    seen: set[int] = set()
    shared: set[int] = set()
    for cluster in clusters.live.values():
        if own := tests.intersection(cluster.members):
            reached = reach(own, uses)
            shared |= reached & seen
            seen |= reached
    return (shared & profiles.keys()) - tests - clusters.brief.pinned.keys()
