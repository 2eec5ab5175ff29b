"""Import cycles. Each import on a cycle is an offence of its own, so that a known tangle can't grow unseen."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import networkx as nx

from splitter.guard.counting import Links
from splitter.guard.findings import Finding, Link


class Cycles:
    def __init__(self, files: Iterable[str], links: Links) -> None:
        inside = dict.fromkeys(files)
        self._links = {
            (path, link.target): link for path in inside for link in reversed(links(path)) if link.target in inside
        }
        self._graph: nx.DiGraph[str] = nx.DiGraph(list(self._links))
        tangles = nx.strongly_connected_components(self._graph)
        self._tangle_of = {path: number for number, tangle in enumerate(tangles) for path in tangle}

    def findings(self) -> list[Finding]:
        """Bare offences, for the baseline to sift before `explain` says what is left."""
        return [
            Finding("cycle", link.path, link.line, "", subject=link.target, chain=(link,))
            for link in sorted(self._links.values())
            if self.holds(link)
        ]

    def holds(self, link: Link) -> bool:
        known = (link.path, link.target) in self._links
        return known and self._tangle_of[link.path] == self._tangle_of[link.target]

    def explain(self, findings: Iterable[Finding]) -> list[Finding]:
        """One finding for each tangle, with the shortest cycle through its first offence."""
        by_tangle: dict[int, list[Finding]] = defaultdict(list)
        for finding in findings:
            by_tangle[self._tangle_of[finding.path]].append(finding)
        explained = []
        for first, *others in by_tangle.values():
            route = [first.path, *nx.shortest_path(self._graph, first.subject, first.path)]
            chain = tuple(self._links[step] for step in nx.utils.pairwise(route))
            more = sum(other.chain[0] not in chain for other in others)
            message = f"this starts a cycle of {len(chain)} files."
            message += f" Other imports on cycles through them: {more:,}." if more else ""
            explained.append(replace(first, message=message, chain=chain))
        return explained
