"""Groups of blocks that grow by merging, and always fit a module and can be loaded."""

import heapq
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from splitter.planning.brief import Brief
from splitter.planning.layout.affinity import Affinity
from splitter.planning.layout.loading import Dependencies


@dataclass(eq=False)
class Cluster:
    key: int
    """One of its blocks."""
    members: list[int]
    ties: dict[int, float]
    """Its affinity with other clusters."""
    volume: float
    """All the affinity of its blocks, inside and out."""
    lines: int
    size: int
    most_lines: int
    """No fewer than its module would have. Adding these up saves most exact counts."""
    name: str | None = None
    """The user's name for it."""
    is_shared: bool = False
    """It holds helpers of several test modules, and takes nothing else."""


class Clusters:
    def __init__(self, brief: Brief, affinity: Affinity, needs: Sequence[Collection[int]]) -> None:
        self.brief = brief
        self.dependencies = Dependencies(needs)
        self.live: dict[int, Cluster] = {}
        for index, ties in affinity.items():
            block = brief.graph.blocks[index]
            volume = sum(ties.values()) or 1e-6
            self.live[index] = Cluster(
                index, [index], dict(ties), volume, block.lines, block.size, brief.lines_of([index])
            )
        self.total = sum(cluster.volume for cluster in self.live.values())
        self._merged_into: dict[int, int] = {}

    def of(self, index: int) -> Cluster:
        while index in self._merged_into:
            index = self._merged_into[index]
        return self.live[index]

    def groups(self) -> list[list[int]]:
        return sorted(sorted(cluster.members) for cluster in self.live.values())

    def merge(self, first: Cluster, second: Cluster, any_size: bool = False) -> Cluster | None:
        """The merged cluster, or None if the two can't be one module."""
        brief = self.brief
        if first is second or (first.name and second.name and first.name != second.name):
            return None
        most_lines = first.most_lines + second.most_lines
        if not any_size:
            if first.is_shared != second.is_shared:
                return None
            if first.lines + second.lines > brief.max_lines or first.size + second.size > brief.max_bytes:
                return None
            if most_lines > brief.max_lines:
                most_lines = brief.lines_of(first.members + second.members)
                if most_lines > brief.max_lines:
                    return None
        kept, gone = (first, second) if len(first.members) >= len(second.members) else (second, first)
        if not self.dependencies.merge(kept.key, gone.key):
            return None
        kept.members += gone.members
        kept.volume += gone.volume
        kept.lines += gone.lines
        kept.size += gone.size
        kept.most_lines = most_lines
        kept.name = kept.name or gone.name
        for key, tie in gone.ties.items():
            other = self.live[key]
            del other.ties[gone.key]
            if other is not kept:
                other.ties[kept.key] = kept.ties[key] = kept.ties.get(key, 0) + tie
        del self.live[gone.key]
        self._merged_into[gone.key] = kept.key
        return kept

    def closeness(self, first: Cluster, second: Cluster) -> float:
        """How many times more affinity the two have than chance would give them."""
        return first.ties.get(second.key, 0) * self.total / (first.volume * second.volume)

    def agglomerate(self, least: float, allowed: Callable[[Cluster, Cluster], bool] = lambda *_: True) -> None:
        """Merges the closest two clusters again and again, while their closeness is at least `least`."""
        queue: list[tuple[float, int, int]] = []
        refused: dict[int, set[int]] = {}
        live, limit = self.live, self.brief.max_lines

        def offer(cluster: Cluster) -> None:
            best, partner = least * cluster.volume / self.total, None
            barred, room = refused.get(cluster.key, ()), limit - cluster.lines
            for key, tie in cluster.ties.items():
                other = live[key]
                if tie > best * other.volume and other.lines <= room and key not in barred:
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
            if partner and -score == self.closeness(cluster, partner):
                if allowed(cluster, partner) and (merged := self.merge(cluster, partner)):
                    refused.pop(merged.key, None)
                    if merged is partner:
                        offer(merged)
                        continue
                else:
                    refused.setdefault(key, set()).add(partner_key)
            offer(cluster)

    def absorb(self, cluster: Cluster, hosts: Collection[Cluster]) -> Cluster | None:
        """Merges a cluster with the closest host that can take it, and else with the nearest in the file."""
        for host in sorted(hosts, key=lambda host: (-self.closeness(cluster, host), abs(host.key - cluster.key))):
            if merged := self.merge(host, cluster):
                return merged
        return None
