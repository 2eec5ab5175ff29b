"""Chooses which blocks share a module, and what the modules are called."""

from collections.abc import Collection

from splitter.planning.brief import Brief, Proposal
from splitter.planning.layout.affinity import measure_affinity
from splitter.planning.layout.clusters import Clusters
from splitter.planning.layout.loading import hard_needs, load_order
from splitter.planning.layout.profiles import read_profiles
from splitter.planning.layout.words import words


def propose_layout(brief: Brief, members: Collection[int] | None = None) -> list[Proposal]:
    """New modules for the movable blocks, or for all the movable ones among `members`, in the order to load them."""
    graph = brief.graph
    movable = [b.index for b in graph.blocks if b.stays is None and (members is None or b.index in members)]
    if not movable:
        return []
    profiles = read_profiles(graph, movable)
    needs = hard_needs(graph)
    clusters = Clusters(brief, measure_affinity(brief, profiles), needs)
    clusters.agglomerate(0.7)
    for cluster in sorted(clusters.live.values(), key=lambda each: each.lines):
        if cluster.key in clusters.live and cluster.lines < min(brief.max_lines // 8, 60):
            clusters.absorb(cluster, list(clusters.live.values()))
    groups = clusters.groups()
    proposals: list[Proposal] = []
    for number in load_order(graph, needs, groups):
        largest = sorted((profiles[index] for index in groups[number]), key=lambda each: -each.block.lines)
        names = [each.name for each in largest if each.name] or ["setup"]
        options = ["_".join(words(name)) for name in names if words(name)] + ["definitions"]
        options += [options[0] + "_more" * count for count in range(1, len(groups) + 9)]
        name = next(each for each in options if brief.is_free(each) and all(each != p.name for p in proposals))
        summary = f"`{names[0]}` and related code."
        proposals.append(Proposal(name, tuple(groups[number]), summary, "they use each other"))
    return proposals
