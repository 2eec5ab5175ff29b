"""The dependencies that one rule counts."""

from collections.abc import Callable

from splitter.guard.findings import Link
from splitter.guard.graph import DependencyGraph
from splitter.guard.places import Places
from splitter.project.settings import Counting

Links = Callable[[str], list[Link]]


def ignorer(places: Places, counting: Counting) -> Callable[[str, str], bool]:
    """A test for whether the rule ignores what one file imports from another."""
    pairs = [(places.ranker([[importer]]), places.ranker([[imported]])) for importer, imported in counting.ignore]
    return lambda path, target: any(importer(path) and imported(target) for importer, imported in pairs)


def counted_links(graph: DependencyGraph, places: Places, counting: Counting) -> Links:
    ignored = ignorer(places, counting)

    def links(path: str) -> list[Link]:
        return [
            edge.link
            for edge in graph.edges(path)
            if (counting.type_checking or not edge.type_checking)
            and (counting.function_imports or not edge.in_function)
            and not (counting.ignore and ignored(path, edge.link.target))
        ]

    return links
