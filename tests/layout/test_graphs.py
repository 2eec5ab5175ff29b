import random
from itertools import pairwise

import networkx as nx
import pytest

from splitter.model.graphs import find_cycle, reach, strong_components, topological_order


def random_edges(seed):
    chance = random.Random(seed)
    return {node: chance.sample(range(14), chance.randint(0, 2)) for node in chance.sample(range(14), 9)}


@pytest.mark.parametrize("seed", range(20))
def test_walks_agree_with_networkx(seed):
    edges = random_edges(seed)
    graph = nx.DiGraph(edges)
    components = strong_components(edges)
    assert sorted(map(sorted, components)) == sorted(map(sorted, nx.strongly_connected_components(graph)))
    place = {node: number for number, component in enumerate(components) for node in component}
    assert all(place[user] >= place[used] for user, used in graph.edges)
    assert all(reach(edges, [node]) == {node, *nx.descendants(graph, node)} for node in graph)
    cycle = find_cycle(edges)
    assert bool(cycle) != nx.is_directed_acyclic_graph(graph)
    assert all(graph.has_edge(*step) for step in pairwise(cycle))


def test_an_order_follows_needs_and_then_the_key():
    assert topological_order({"a": ["d"], "b": [], "c": ["a"]}, key=str) == ["b", "d", "a", "c"]
