"""Second thoughts: merging is greedy, so each part may still move to a cluster that suits it better."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from splitter.model.graphs import inverted
from splitter.planning.layout.clusters import Clusters

_ROUNDS = 2


def refine(clusters: Clusters, parts: Sequence[Sequence[int]], least: float) -> None:
    """`parts` move as wholes. Two blocks gain from sharing a module as far as their closeness exceeds `least`."""
    homes = _Homes(clusters)
    fixed = clusters.seeds.union(*(cluster.members for cluster in clusters.apart()))
    movable = [part for part in parts if fixed.isdisjoint(part)]
    for _ in range(_ROUNDS):
        if not sum(homes.improve(part, least * clusters.usual) for part in movable):
            break
    clusters.reassign(homes.home)


class _Homes:
    def __init__(self, clusters: Clusters) -> None:
        self.clusters = clusters
        self.home = clusters.homes()
        self.members = {key: set(cluster.members) for key, cluster in clusters.live.items()}
        self.apart = {cluster.key for cluster in clusters.apart()}
        self.volume = {key: cluster.volume for key, cluster in clusters.live.items()}
        self.lines = {key: cluster.lines for key, cluster in clusters.live.items()}
        self.users = inverted(clusters.needs)
        self.edges: dict[int, Counter[int]] = defaultdict(Counter)
        """Needs between clusters, and blocks that are in none."""
        for index, needed in clusters.needs.items():
            for other in needed:
                self.edges[self._node(index)][self._node(other)] += 1

    def improve(self, part: Sequence[int], price: float) -> bool:
        """Moves a part to the cluster where it gains most, and says whether there was one."""
        clusters, home, own = self.clusters, self.home, self.home[part[0]]
        if len(self.members[own]) == len(part):
            return False
        inside = set(part)
        weight = sum(clusters.weights[index] for index in part)
        ties: dict[int, float] = defaultdict(float)
        for index in part:
            for other, tie in clusters.affinity[index].items():
                if other not in inside:
                    ties[home[other]] += tie
        staying = ties.pop(own, 0) - price * weight * (self.volume[own] - weight)
        gains = [
            (gain, key) for key, tie in ties.items() if (gain := tie - price * weight * self.volume[key]) > staying
        ]
        lines = sum(clusters.brief.graph.blocks[index].lines for index in part)
        for _, key in sorted(gains, reverse=True):
            if self._has_room(key, own, inside, lines):
                self._move(inside, key)
                if not self._is_in_cycle(key) and not self._is_in_cycle(own):
                    for each, sign in ((own, -1), (key, 1)):
                        self.volume[each] += sign * weight
                        self.lines[each] += sign * lines
                    return True
                self._move(inside, own)
        return False

    def _has_room(self, key: int, own: int, part: set[int], lines: int) -> bool:
        brief, live = self.clusters.brief, self.clusters.live
        if key in self.apart:
            return False
        if live[key].is_shared != live[own].is_shared or self.lines[key] + lines > brief.max_lines:
            return False
        # What a part leaves behind may have to import it, and so grow.
        return brief.fits(self.members[key] | part) and brief.fits(self.members[own] - part)

    def _node(self, index: int) -> int:
        return self.home.get(index, index)

    def _move(self, part: set[int], key: int) -> None:
        pairs = {(index, other) for index in part for other in self.clusters.needs[index]}
        pairs |= {(user, index) for index in part for user in self.users[index]}
        for user, needed in pairs:
            self.edges[self._node(user)][self._node(needed)] -= 1
        for index in part:
            self.members[self.home[index]].remove(index)
            self.members[key].add(index)
            self.home[index] = key
        for user, needed in pairs:
            self.edges[self._node(user)][self._node(needed)] += 1

    def _is_in_cycle(self, start: int) -> bool:
        seen, pending = {start}, [start]
        while pending:
            node = pending.pop()
            for other, count in self.edges[node].items():
                if count and other == start != node:
                    return True
                if count and other not in seen:
                    seen.add(other)
                    pending.append(other)
        return False
