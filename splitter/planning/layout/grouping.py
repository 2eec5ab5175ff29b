"""The steps from single blocks to modules, strongest reasons first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from splitter.model.graphs import Edges, inverted, reach
from splitter.planning.brief import Brief
from splitter.planning.layout.affinity import Affinity, measure_affinity
from splitter.planning.layout.clusters import Cluster, Clusters
from splitter.planning.layout.profiles import Profiles, Role
from splitter.planning.layout.refining import refine
from splitter.planning.layout.steering import apply_pins, fill_named, seed_named

_TOPIC = 1.25
"""Clusters are one topic while their blocks are this many times closer than two blocks of the module on average."""
_KNOT = 3
"""Two modules are joined when at least this many blocks of each use the other."""
_CRUMB_LINES, _CRUMB_SHARE = 40, 1 / 20
"""Fewer lines than this, or than this share of the limit, are not worth a file."""
_HELPER_SHARE = 1 / 8
"""Anything longer than this share of the limit is a topic of its own, however few use it."""
ENOUGH_OF_A_KIND = 3
"""This many exceptions, or mixins, are worth a module."""
_SPARE_MODULES, _MODULES_PER_LIMIT = 5, 1.7
"""How many modules are too many: a few, and some more for each time that the code would fill the limit."""
_TEST_ROUNDS = 4


@dataclass(frozen=True)
class Group:
    blocks: tuple[int, ...]
    name: str | None
    """The user's name for it."""


def group_blocks(brief: Brief, profiles: Profiles, needs: Edges) -> list[Group]:
    affinity = measure_affinity(brief, profiles)
    shared: set[int] = set()
    clusters = _cluster(brief, profiles, needs, affinity, shared)
    # Taking helpers out of a test module regroups the tests, which may leave other helpers shared.
    for _ in range(_TEST_ROUNDS):
        if not (more := _shared_by_tests(clusters, profiles) - shared):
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


def _cluster(brief: Brief, profiles: Profiles, needs: Edges, affinity: Affinity, shared: set[int]) -> Clusters:
    clusters = Clusters(brief, profiles, affinity, needs)
    for index in shared:
        clusters.live[index].is_shared = True
    apply_pins(clusters, profiles)
    seed_named(clusters, profiles)
    _join_completions(clusters, profiles)
    _join_families(clusters, profiles)
    _join_mixins(clusters, profiles)
    _gather_exceptions(clusters, profiles)
    _join_helpers(clusters, profiles)
    parts = clusters.groups()
    clusters.agglomerate(_TOPIC)
    _pack_shared(clusters)
    _sweep_crumbs(clusters, profiles)
    refine(clusters, parts, _TOPIC)
    _sweep_crumbs(clusters, profiles)
    _join_knots(clusters)
    _thin_out(clusters)
    _house_test_helpers(clusters, profiles)
    fill_named(clusters, profiles)
    return clusters


def _join_completions(clusters: Clusters, profiles: Profiles) -> None:
    for index, profile in profiles.items():
        if profile.block.completes in profiles:
            clusters.merge(clusters.of(index), clusters.of(profile.block.completes))


def _join_families(clusters: Clusters, profiles: Profiles) -> None:
    """A class goes with all its descendants if they fit one module. Its parent is its largest base but for mixins."""
    parent_of = {
        index: max(parents, key=lambda parent: profiles[parent].block.lines)
        for index, profile in profiles.items()
        if (parents := [parent for parent in profile.parents if parent in profiles and not profiles[parent].is_mixin])
    }
    lines = {index: clusters.of(index).lines for index in {*parent_of, *parent_of.values()}}
    for index in sorted(parent_of, reverse=True):
        lines[parent_of[index]] += lines[index]
    for index, parent in parent_of.items():
        if lines[parent] <= clusters.brief.max_lines:
            clusters.merge(clusters.of(index), clusters.of(parent), with_between=True)


def _join_mixins(clusters: Clusters, profiles: Profiles) -> None:
    """Mixins that cut across families stand together. Otherwise a mixin of one family belongs to it."""
    heirs: dict[int, list[int]] = defaultdict(list)
    for index, profile in profiles.items():
        for parent in profile.parents:
            if parent in profiles and profiles[parent].is_mixin:
                heirs[parent].append(index)

    def cuts_across(mixin: int) -> bool:
        return len(set(map(clusters.of, heirs[mixin]))) > 1

    if len(heirs) >= ENOUGH_OF_A_KIND and sum(map(cuts_across, heirs)) > 1:
        _gather(clusters, list(heirs))
        return
    for mixin, classes in heirs.items():
        if not cuts_across(mixin):
            for index in classes:
                clusters.merge(clusters.of(mixin), clusters.of(index), with_between=True)


def _gather_exceptions(clusters: Clusters, profiles: Profiles) -> None:
    """Public exceptions that depend on little are expected in a module of their own, unless the user named them all."""
    exceptions = [index for index, each in profiles.items() if each.role is Role.EXCEPTION and each.is_public]
    if len(exceptions) >= ENOUGH_OF_A_KIND and not clusters.brief.module_names:
        _gather(clusters, exceptions)


def _gather(clusters: Clusters, kind: Sequence[int]) -> None:
    """Sets blocks of one kind apart, in a cluster that topics don't merge with."""
    free = [index for index in kind if not clusters.of(index).name]
    for index in free[1:]:
        clusters.merge(clusters.of(free[0]), clusters.of(index))
    if free and len(clusters.of(free[0]).members) >= ENOUGH_OF_A_KIND:
        clusters.set_apart.add(free[0])


def _join_helpers(clusters: Clusters, profiles: Profiles) -> None:
    """A value or a private definition goes with the only block that uses it, unless the user asked for its kind."""
    asked_for = {index for cluster in clusters.apart() if cluster.name for index in cluster.members}
    users = inverted({index: profile.uses for index, profile in profiles.items()})
    for index, profile in profiles.items():
        is_minor = profile.role is not Role.TEST and not profile.is_public_definition
        is_small = profile.block.lines < clusters.brief.max_lines * _HELPER_SHARE
        if is_minor and is_small and len(users[index]) == 1 and index not in asked_for:
            clusters.merge(clusters.of(index), clusters.of(users[index][0]))


def _sweep_crumbs(clusters: Clusters, profiles: Profiles) -> None:
    """A cluster that is not worth a file joins a related one, or else any that has room."""
    limit, asked_for = clusters.brief.max_lines, clusters.brief.module_names
    least = max(min(_CRUMB_LINES, limit / 4), limit * _CRUMB_SHARE)
    for cluster in sorted(clusters.live.values(), key=lambda each: each.lines):
        if cluster.key not in clusters.live or cluster.name:
            continue
        roles = {profiles[index].role for index in cluster.members}
        is_small = cluster.lines < least and cluster not in clusters.apart()
        if is_small or roles == {Role.STATEMENT}:
            for hosts in (clusters.related(cluster), clusters.live.values()):
                if clusters.absorb(cluster, [host for host in hosts if not host.name or host.name in asked_for]):
                    break


def _join_knots(clusters: Clusters) -> None:
    """Cutting between clusters that call each other back and forth would cost many late imports."""
    blocks = clusters.brief.graph.blocks
    home = clusters.homes()
    callers: dict[tuple[int, int], int] = defaultdict(int)
    for index, key in home.items():
        for other in {home[used] for used in (*blocks[index].calls, *blocks[index].needs) if used in home} - {key}:
            callers[key, other] += 1
    knots = [(min(count, callers.get((b, a), 0)), a, b) for (a, b), count in callers.items() if a < b]
    for count, first, second in sorted(knots, reverse=True):
        if count >= _KNOT:
            clusters.merge(clusters.of(first), clusters.of(second))


def _thin_out(clusters: Clusters) -> None:
    """Loosely related code falls into many small topics, and a reader is better served by fewer files."""
    needed = sum(cluster.lines for cluster in clusters.live.values()) / clusters.brief.max_lines
    apart = clusters.apart()
    free = [cluster for cluster in clusters.live.values() if not cluster.name and cluster not in apart]
    for cluster in sorted(free, key=lambda each: each.lines):
        if len(clusters.live) <= _SPARE_MODULES + _MODULES_PER_LIMIT * needed:
            break
        if cluster.key in clusters.live and cluster.lines < clusters.brief.max_lines / 3:
            clusters.absorb(cluster, [each for each in clusters.related(cluster) if not each.name])


def _house_test_helpers(clusters: Clusters, profiles: Profiles) -> None:
    """Helpers of one test module go into it if they fit, and else to the shared ones."""
    holders = {clusters.of(index) for index, profile in profiles.items() if profile.role is Role.TEST}
    if not holders:
        return
    loose = [each for each in clusters.live.values() if not (each in holders or each.is_shared or each.name)]
    for members in [set(each.members) for each in loose]:
        users = [index for index, profile in profiles.items() if index not in members and profile.uses & members]
        cluster, hosts = clusters.of(min(members)), list(dict.fromkeys(map(clusters.of, users)))
        if not (len(hosts) == 1 and clusters.merge(hosts[0], cluster)):
            cluster.is_shared = all(profiles[index].role is not Role.TEST for index in cluster.members)
    _pack_shared(clusters)


def _pack_shared(clusters: Clusters) -> None:
    """The helpers that test modules share fill as few modules as they can."""
    hosts: list[Cluster] = []
    for cluster in [each for each in clusters.live.values() if each.is_shared]:
        merged = clusters.absorb(cluster, hosts)
        hosts = [host for host in hosts if host.key in clusters.live and host is not merged] + [merged or cluster]


def _shared_by_tests(clusters: Clusters, profiles: Profiles) -> set[int]:
    """The helpers that more than one test module would use, and all that these use in turn."""
    tests = {index for index, profile in profiles.items() if profile.role is Role.TEST}
    if not tests:
        return set()
    blocks = clusters.brief.graph.blocks
    uses = {block.index: {*clusters.needs[block.index], *block.calls, *block.annotates} - tests for block in blocks}
    for index, profile in profiles.items():
        if profile.block.completes is not None:
            uses[profile.block.completes].add(index)
    seen: set[int] = set()
    shared: set[int] = set()
    for cluster in clusters.live.values():
        if own := tests.intersection(cluster.members):
            reached = reach(uses, own)
            shared |= reached & seen
            seen |= reached
    return (shared & profiles.keys()) - tests - clusters.brief.pinned.keys()
