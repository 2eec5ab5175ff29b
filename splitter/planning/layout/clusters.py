"""Groups of blocks that grow by merging, and always fit a module and can be loaded."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass

from splitter.model.graphs import Edges
from splitter.planning.brief import Brief
from splitter.planning.layout.affinity import Affinity
from splitter.planning.layout.loading import Dependencies
from splitter.planning.layout.profiles import Profiles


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
        self.weights = {index: profile.weight for index, profile in profiles.items()}
        self.live = {index: self._new_cluster([index], dict(ties)) for index, ties in affinity.items()}
        pairs = sum(self.weights.values()) ** 2 - sum(weight**2 for weight in self.weights.values())
        tied = sum(sum(ties.values()) for ties in affinity.values())
        self.usual = tied / pairs if tied else 1.0
        """The affinity of two blocks on average."""
        self._merged_into: dict[int, int] = {}
        self.set_apart: set[int] = set()
        """Blocks whose clusters hold one kind of definition, whatever the topic."""
        self.seeds: set[int] = set()
        """Blocks that are where the user's words put them."""

    def _new_cluster(self, members: list[int], ties: dict[int, float]) -> Cluster:
        blocks = self.brief.graph.blocks
        return Cluster(
            key=members[0],
            members=members,
            ties=ties,
            volume=sum(self.weights[index] for index in members),
            lines=sum(blocks[index].lines for index in members),
            size=sum(blocks[index].size for index in members),
            most_lines=self.brief.lines_of(members),
        )

    def of(self, index: int) -> Cluster:
        while index in self._merged_into:
            index = self._merged_into[index]
        return self.live[index]

    def homes(self) -> dict[int, int]:
        """Each block, with its cluster's key."""
        return {index: key for key, cluster in self.live.items() for index in cluster.members}

    def apart(self) -> set[Cluster]:
        """The clusters that hold one kind of definition, whatever the topic."""
        return set(map(self.of, self.set_apart))

    def related(self, cluster: Cluster) -> list[Cluster]:
        """Those that it has any affinity with, and that are open to topics."""
        apart = self.apart()
        return [self.live[key] for key in cluster.ties if self.live[key] not in apart]

    def groups(self) -> list[list[int]]:
        return sorted(sorted(cluster.members) for cluster in self.live.values())

    def merge(
        self, first: Cluster, second: Cluster, any_size: bool = False, with_between: bool = False
    ) -> Cluster | None:
        """The merged cluster, or None if the two can't be one module.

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
        """None unless the parts may share a module."""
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

    def reassign(self, home: Mapping[int, int]) -> None:
        """Moves blocks to the clusters with these keys. The result must fit and be loadable."""
        members: dict[int, list[int]] = {}
        for index, key in sorted(home.items()):
            members.setdefault(key, []).append(index)
        key_of = {index: members[key][0] for index, key in home.items()}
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
        """A copy in which the chosen clusters have fallen apart into their blocks."""
        loose = {index: cluster for cluster in chosen for index in cluster.members}
        trial = copy(self)
        trial.live = self.live | loose
        trial.reassign(self.homes() | {index: index for index in loose})
        return trial

    def closeness(self, first: Cluster, second: Cluster) -> float:
        """How many times closer their blocks are than two blocks on average."""
        return first.ties.get(second.key, 0) / (self.usual * first.volume * second.volume)

    def agglomerate(self, least: float) -> None:
        """Merges the closest two clusters again and again, while their closeness is at least `least`."""
        queue: list[tuple[float, int, int]] = []
        refused: dict[int, set[int]] = {}
        live, limit = self.live, self.brief.max_lines
        apart = {cluster.key for cluster in self.apart()}

        def offer(cluster: Cluster) -> None:
            """Queues the cluster with its closest partner."""
            if cluster.key in apart:
                return
            best, partner = least * cluster.volume * self.usual, None
            barred, room = refused.get(cluster.key, ()), limit - cluster.lines
            for key, tie in cluster.ties.items():
                other = live[key]
                if tie > best * other.volume and other.lines <= room and key not in barred and key not in apart:
                    best, partner = tie / other.volume, other
            if partner:
                heapq.heappush(queue, (-self.closeness(cluster, partner), cluster.key, partner.key))

        for cluster in live.values():
            offer(cluster)
        while queue:
            score, key, partner_key = heapq.heappop(queue)
            if key not in live:
                continue
            cluster, partner = live[key], live.get(partner_key)
            # An offer is stale if either side has merged since.
            if partner and -score == self.closeness(cluster, partner):
                if merged := self.merge(cluster, partner):
                    refused.pop(merged.key, None)
                    if merged is partner:
                        offer(merged)
                        continue
                else:
                    refused.setdefault(key, set()).add(partner_key)
            offer(cluster)

    def absorb(self, cluster: Cluster, hosts: Collection[Cluster]) -> Cluster | None:
        """Merges a cluster with the closest host that can take it, and else with the nearest in the file."""
        roomy = [host for host in hosts if host.lines + cluster.lines <= self.brief.max_lines]
        for host in sorted(roomy, key=lambda host: (-self.closeness(cluster, host), abs(host.key - cluster.key))):
            if merged := self.merge(host, cluster):
                return merged
        return None
