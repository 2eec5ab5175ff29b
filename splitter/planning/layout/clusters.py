"""Groups of blocks that grow by merging, and always fit a module and can be loaded."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass
from itertools import combinations

from splitter.model.graphs import Edges
from splitter.planning.brief import Brief
from splitter.planning.layout.affinity import Affinity
from splitter.planning.layout.loading import Dependencies
from splitter.planning.layout.profiles import Profile, Profiles
from splitter.planning.layout.sections import Section

_TOPIC_LINES, _TOPIC_DEFINITIONS = 20, 3
"""A topic has at least these many lines. These many public definitions are one even without a noun in common."""
_CLOSER_THAN_TOPICS = 0.05
"""Two clusters that each have a topic of their own merge only if they are closer than this."""


@dataclass(eq=False)
class Cluster:
    key: int
    """One of its blocks."""
    members: list[int]
    ties: dict[int, float]
    """Its affinity with other clusters."""
    volume: float
    """The weights of its blocks."""
    lines: int
    size: int
    most_lines: int
    """An upper bound on its module's length, imports included. Adding these up saves most exact counts."""
    name: str | None = None
    """The user's name for it."""
    is_shared: bool = False
    """It holds helpers of several test modules, and takes nothing else."""


class Clusters:
    def __init__(self, brief: Brief, profiles: Profiles, affinity: Affinity, needs: Edges) -> None:
        self.brief = brief
        self.needs = needs
        self.affinity = affinity
        self.dependencies = Dependencies(needs)
        self.profiles = profiles
        self.live = {index: self._new_cluster([index], dict(ties)) for index, ties in affinity.items()}
        self._merged_into: dict[int, int] = {}
        self.set_apart: set[int] = set()
        """Blocks whose clusters hold one kind of definition, whatever the topic."""

    def _new_cluster(self, members: list[int], ties: dict[int, float]) -> Cluster:
        blocks = self.brief.graph.blocks
        return Cluster(
            key=members[0],
            members=members,
            ties=ties,
            volume=sum(self.profiles[index].weight for index in members),
            lines=sum(blocks[index].lines for index in members),
            size=self.brief.bytes_of(members),
            most_lines=self.brief.lines_of(members),
        )

    def of(self, index: int) -> Cluster:
        while index in self._merged_into:
            index = self._merged_into[index]
        return self.live[index]

    def cluster_keys(self) -> dict[int, int]:
        """Gives each block its cluster's key."""
        return {index: key for key, cluster in self.live.items() for index in cluster.members}

    def apart(self) -> set[Cluster]:
        """Finds the clusters that hold one kind of definition, whatever the topic."""
        return set(map(self.of, self.set_apart))

    def merge(
        self, first: Cluster, second: Cluster, any_size: bool = False, with_between: bool = False
    ) -> Cluster | None:
        """Merges two clusters. Returns None if the two can't be one module.

        `with_between`: take along whatever needs one of them and is needed by the other.
        """
        if first is second:
            return None
        between = self.dependencies.between(first.key, second.key) if with_between else set()
        if not between <= self.live.keys():
            return None
        parts = [first, second, *(self.live[key] for key in between)]
        if len({part.name for part in parts if part.name}) > 1:
            return None
        most_lines = self.brief.max_lines + 1 if any_size else self._most_lines(parts)
        if most_lines is None:
            return None
        if between:
            parts.sort(key=lambda part: self.dependencies.rank[part.key])
        merged = parts[0]
        for part in parts[1:]:
            if not (joined := self._join(merged, part)):
                return None
            merged = joined
        merged.most_lines = most_lines
        return merged

    def _most_lines(self, parts: list[Cluster]) -> int | None:
        """Bounds the length of a module with these parts. Returns None if they may not share one."""
        brief = self.brief
        lines = size = most_lines = 0
        for part in parts:
            if part.is_shared != parts[0].is_shared:
                return None
            lines, size, most_lines = lines + part.lines, size + part.size, most_lines + part.most_lines
        if lines > brief.max_lines or size > brief.max_bytes:
            return None
        if most_lines > brief.max_lines:
            most_lines = brief.lines_of([index for part in parts for index in part.members])
        return most_lines if most_lines <= brief.max_lines else None

    def _join(self, first: Cluster, second: Cluster) -> Cluster | None:
        kept, gone = (first, second) if len(first.members) >= len(second.members) else (second, first)
        if not self.dependencies.merge(kept.key, gone.key):
            return None
        kept.members += gone.members
        kept.volume += gone.volume
        kept.lines += gone.lines
        kept.size += gone.size
        kept.name = kept.name or gone.name
        for key, tie in gone.ties.items():
            other = self.live[key]
            del other.ties[gone.key]
            if other is not kept:
                other.ties[kept.key] = kept.ties[key] = kept.ties.get(key, 0) + tie
        del self.live[gone.key]
        self._merged_into[gone.key] = kept.key
        return kept

    def reassign(self, key_for: Mapping[int, int]) -> None:
        """Moves blocks to the clusters with these keys. The result must fit and be loadable."""
        members: dict[int, list[int]] = {}
        for index, key in sorted(key_for.items()):
            members.setdefault(key, []).append(index)
        key_of = {index: members[key][0] for index, key in key_for.items()}
        old, self.live = self.live, {}
        for key, group in members.items():
            ties: dict[int, float] = defaultdict(float)
            for index in group:
                for other, tie in self.affinity[index].items():
                    ties[key_of[other]] += tie
            ties.pop(group[0], None)
            cluster = self.live[group[0]] = self._new_cluster(group, dict(ties))
            cluster.name, cluster.is_shared = old[key].name, old[key].is_shared
        self._merged_into = {index: key for index, key in key_of.items() if index != key}
        needs: dict[int, set[int]] = {index: set() for index in self.needs}
        for index, needed in self.needs.items():
            needs[key_of.get(index, index)].update(key_of.get(other, other) for other in needed)
        self.dependencies = Dependencies({index: needed - {index} for index, needed in needs.items()})

    def scattered(self, chosen: Collection[Cluster]) -> "Clusters":
        """Makes a copy in which the chosen clusters have fallen apart into their blocks."""
        loose = {index: cluster for cluster in chosen for index in cluster.members}
        trial = copy(self)
        trial.live = self.live | loose
        trial.reassign(self.cluster_keys() | {index: index for index in loose})
        return trial

    def closeness(self, first: Cluster, second: Cluster) -> float:
        """Measures what two of their blocks gain on average by sharing a module."""
        return first.ties.get(second.key, 0) / (first.volume * second.volume)

    def cohesion(self, cluster: Cluster) -> float:
        """Measures what two of its definitions gain on average by sharing it."""
        definitions = [index for index in cluster.members if self.profiles[index].is_definition]
        gains = [self.affinity[one].get(other, 0) for one, other in combinations(definitions, 2)]
        return sum(gains) / (len(gains) or 1)

    def agglomerate(self) -> None:
        """Merges the closest two clusters again and again, while that is a gain."""
        queue: list[tuple[float, int, int]] = []
        refused: dict[int, set[int]] = defaultdict(set)
        live, limit = self.live, self.brief.max_lines
        apart = {cluster.key for cluster in self.apart()}

        def queue_with_closest(cluster: Cluster) -> None:
            best, partner = 0.0, None
            barred, room = refused[cluster.key], limit - cluster.lines
            for key, tie in cluster.ties.items() if cluster.key not in apart else ():
                is_closer = tie > 0 and tie > best * live[key].volume
                if is_closer and live[key].lines <= room and key not in barred and key not in apart:
                    best, partner = tie / live[key].volume, live[key]
            if partner:
                heapq.heappush(queue, (-self.closeness(cluster, partner), cluster.key, partner.key))

        for cluster in live.values():
            queue_with_closest(cluster)
        while queue:
            score, key, partner_key = heapq.heappop(queue)
            if key not in live:
                continue
            cluster, partner = live[key], live.get(partner_key)
            # The entry is stale if either side has merged since.
            if partner and -score == self.closeness(cluster, partner):
                is_close = not self._are_two_topics(cluster, partner) and not self._may_get_a_name(cluster, partner)
                if is_close and (merged := self.merge(cluster, partner) or self._merge_across(cluster, partner, apart)):
                    refused.pop(merged.key, None)
                    cluster = merged
                else:
                    refused[key].add(partner_key)
            queue_with_closest(cluster)

    def topics(self, cluster: Cluster) -> set[str]:
        """Finds the nouns that several of its public names share. One too short for a file has none."""
        counts = Counter(noun for each in self._public(cluster) for noun in each.nouns)
        return {noun for noun, count in counts.items() if count > 1}

    def is_worth_a_file(self, cluster: Cluster) -> bool:
        """Tells whether it has a topic, several public definitions, or a class with a public subclass."""
        definitions = [each for each in self._public(cluster) if each.is_definition]
        is_family = any(parent in cluster.members for each in definitions for parent in each.parents)
        return is_family or len(definitions) >= _TOPIC_DEFINITIONS or bool(self.topics(cluster))

    def _public(self, cluster: Cluster) -> list[Profile]:
        """Lists its public members, or none if it is too short for a file."""
        if cluster.lines < min(_TOPIC_LINES, self.brief.max_lines / 5):
            return []
        return [each for index in cluster.members if (each := self.profiles[index]).is_public]

    def _may_get_a_name(self, first: Cluster, second: Cluster) -> bool:
        """Tells whether one is the user's module, and the other may still become one that the user asked for."""
        if bool(first.name) == bool(second.name) or not self.brief.module_names:
            return False
        unused = set(self.brief.module_names).difference(each.name for each in self.live.values())
        return bool(unused) and self.is_worth_a_file(second if first.name else first)

    def _are_two_topics(self, first: Cluster, second: Cluster) -> bool:
        """Tells whether they stand under two headings, or have two nouns and are not very close."""
        headings = {self._heading(first), self._heading(second)}
        if len(headings) == 2 and None not in headings:
            return True
        if self.closeness(first, second) > _CLOSER_THAN_TOPICS:
            return False
        ours, theirs = self.topics(first), self.topics(second)
        our_classes, their_classes = (
            {noun for each in self._public(cluster) if each.is_class for noun in each.nouns}
            for cluster in (first, second)
        )
        if not (our_classes and their_classes):  # Beside functions, a single class is a topic too.
            ours, theirs = ours | our_classes, theirs | their_classes
        return bool(ours and theirs) and ours.isdisjoint(theirs)

    def _heading(self, cluster: Cluster) -> Section | None:
        """Finds the titled section that all its public definitions stand in, if they are several."""
        sections = [each.section for index in cluster.members if (each := self.profiles[index]).is_public_definition]
        first = sections[0] if len(sections) > 1 else None
        return first if first and first.title and sections.count(first) == len(sections) else None

    def _merge_across(self, first: Cluster, second: Cluster, apart: set[int]) -> Cluster | None:
        """Merges two clusters with those that must load between them, if the whole is still a gain."""
        between = self.dependencies.between(first.key, second.key)
        if not between or not between <= self.live.keys() or between & apart:
            return None
        keys = sorted({first.key, second.key, *between})
        if sum(self.live[key].lines for key in keys) > self.brief.max_lines:
            return None
        gain = sum(self.live[one].ties.get(other, 0) for one, other in combinations(keys, 2))
        return self.merge(first, second, with_between=True) if gain > 0 else None

    def absorb(self, cluster: Cluster, hosts: Collection[Cluster], with_between: bool = False) -> Cluster | None:
        """Merges a cluster with the closest host that can take it."""
        roomy = [host for host in hosts if host.lines + cluster.lines <= self.brief.max_lines]
        for host in sorted(roomy, key=lambda host: (-self.closeness(cluster, host), abs(host.key - cluster.key))):
            if merged := self.merge(host, cluster, with_between=with_between):
                return merged
        return None
