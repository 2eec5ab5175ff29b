"""Groups blocks into modules: firm reasons first, then affinity, and last a place for what is left over."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from splitter.model.graphs import Edges, inverted, reach
from splitter.planning.brief import Brief
from splitter.planning.layout.affinity import Affinity, measure_affinity
from splitter.planning.layout.clusters import Cluster, Clusters
from splitter.planning.layout.profiles import Profiles, Role, share_a_noun
from splitter.planning.layout.relatives import HELPER_SHARE, join_relatives
from splitter.planning.layout.steering import apply_pins, fill_named, seed_named

_MUTUAL_CALLERS = 2
"""Two modules are joined when at least this many blocks of each use the other."""
_SMALL_LINES, _TINY_LINES = 80, 20
"""A small cluster needs a reason to be a file, and a tiny one never is. Neither is over a fifth of the limit."""
_NEARLY, _NEARLY_BY_NAME = -0.04, -0.15
"""The closeness from which a small cluster joins another, and from which its functions join one with their noun."""
_MOSTLY_CLASSES = 0.7
_COHESIVE = 0.5
"""Among classes, functions with a common noun are a topic only from this cohesion on."""
_TEST_ROUNDS = 4


class Group(NamedTuple):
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
    """Makes one group of the clusters of one name, even if it can't load: the caller explains why a pin can't hold."""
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
    join_relatives(clusters, profiles)
    clusters.agglomerate()
    _pack_shared(clusters)
    _join_mutual_callers(clusters)
    _join_only_users(clusters, profiles)
    _pack(clusters, _place_small_clusters(clusters, profiles))
    _place_test_helpers(clusters, profiles)
    fill_named(clusters, profiles)
    return clusters


def _join_mutual_callers(clusters: Clusters) -> None:
    """Merges clusters that call each other back and forth, since parting them would cost many late imports."""
    blocks = clusters.brief.graph.blocks
    key_of = clusters.cluster_keys()
    callers: Counter[tuple[int, int]] = Counter()
    for index, key in key_of.items():
        used = {key_of[other] for other in (*blocks[index].calls, *blocks[index].needs) if other in key_of}
        callers.update((key, other) for other in used - {key})
    mutual = [(min(count, callers[b, a]), a, b) for (a, b), count in callers.items() if a < b]
    for count, first, second in sorted(mutual, reverse=True):
        if count >= _MUTUAL_CALLERS:
            clusters.merge(clusters.of(first), clusters.of(second))


def _join_only_users(clusters: Clusters, profiles: Profiles) -> None:
    """Merges a small cluster that only one other uses into that one, unless it is a topic of its own."""
    users, apart = inverted({index: profile.uses for index, profile in profiles.items()}), clusters.apart()
    for cluster in sorted(clusters.live.values(), key=lambda each: each.lines):
        if (
            cluster.key in clusters.live
            and not cluster.name
            and cluster.lines <= clusters.brief.max_lines * HELPER_SHARE
        ):
            hosts = {clusters.of(user) for index in cluster.members for user in users[index]} - {cluster}
            is_used = all(users[index] for index in cluster.members if profiles[index].is_definition)
            is_helper = is_used and not clusters.is_worth_a_file(cluster)
            if is_helper and len(hosts) == 1 and apart.isdisjoint({cluster, *hosts}):
                clusters.merge(hosts.pop(), cluster)


def _place_small_clusters(clusters: Clusters, profiles: Profiles) -> list[Cluster]:
    """Merges clusters that are hardly worth a file into close ones. Returns the loose functions that are left."""
    brief = clusters.brief
    small, tiny = (min(lines, brief.max_lines / 5) for lines in (_SMALL_LINES, _TINY_LINES))
    alone = set()
    for cluster in sorted(clusters.live.values(), key=lambda each: each.lines):
        named = [profiles[index] for index in cluster.members if profiles[index].name]
        if cluster.key not in clusters.live or cluster.name or (named and cluster.lines >= small):
            continue
        apart = clusters.apart()
        if cluster in apart or clusters.is_worth_a_file(cluster):
            continue
        hosts = [each for each in clusters.live.values() if not each.name or each.name in brief.module_names]
        topical = [each for each in hosts if each not in apart]
        if _join_a_topic(clusters, cluster, topical, is_tiny=cluster.lines < tiny):
            continue
        # A function whose name is one word, such as a view or a command, says what its module is.
        is_subject = len(named) == 1 and not named[0].nouns and cluster.lines >= tiny
        if {each.role for each in named if each.is_definition} == {Role.FUNCTION} and not is_subject:
            alone.add(cluster.key)
        elif (cluster.lines < tiny or not named) and not clusters.absorb(cluster, topical):
            clusters.absorb(cluster, hosts, with_between=True)
    # Among classes, any functions without a topic are helpers, however many they are.
    lines = Counter[bool]()
    for profile in profiles.values():
        lines[profile.is_class] += profile.block.lines
    is_among_classes = lines[True] > _MOSTLY_CLASSES * lines.total()
    return [
        cluster
        for cluster in clusters.live.values()
        if (cluster.key in alone and cluster.lines < small) or (is_among_classes and _is_loose(clusters, cluster))
    ]


def _join_a_topic(clusters: Clusters, cluster: Cluster, hosts: Sequence[Cluster], is_tiny: bool) -> Cluster | None:
    """Merges a small cluster into one whose topic its functions are named for, or else into a close one."""
    members = (clusters.profiles[index] for index in cluster.members)
    named = {word for each in members if each.role is Role.FUNCTION for word in each.stems}
    topics = {each: clusters.topics(each) for each in hosts if clusters.closeness(cluster, each) > _NEARLY_BY_NAME}
    namesakes = [each for each in topics if topics[each] & named]
    close = [each for each in topics if clusters.closeness(cluster, each) > _NEARLY and (is_tiny or not topics[each])]
    return clusters.absorb(cluster, namesakes) or clusters.absorb(cluster, close)


def _is_loose(clusters: Clusters, cluster: Cluster) -> bool:
    """Tells whether it defines only functions, which share no noun or little else."""
    profiles = clusters.profiles
    roles = {profiles[index].role for index in cluster.members if profiles[index].is_definition}
    if roles != {Role.FUNCTION} or cluster.name:
        return False
    return not share_a_noun(profiles, set(cluster.members)) or clusters.cohesion(cluster) < _COHESIVE


def _place_test_helpers(clusters: Clusters, profiles: Profiles) -> None:
    """Puts the helpers of one test module into it if they fit, and else with the shared ones."""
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
    _pack(clusters, [each for each in clusters.live.values() if each.is_shared])


def _pack(clusters: Clusters, chosen: Sequence[Cluster]) -> None:
    """Merges the chosen clusters into as few as will hold them."""
    hosts: list[Cluster] = []
    for cluster in chosen:
        merged = clusters.absorb(cluster, hosts)
        hosts = [host for host in hosts if host.key in clusters.live and host is not merged] + [merged or cluster]


def _shared_by_tests(clusters: Clusters, profiles: Profiles) -> set[int]:
    """Finds the helpers that more than one test module would use, and all that these use in turn."""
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
