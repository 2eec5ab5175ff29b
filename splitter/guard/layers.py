"""Ordered layers and forbidden dependencies, direct or through files that belong to no layer."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator

from splitter.guard.counting import Links, ignorer
from splitter.guard.findings import Finding, Link
from splitter.guard.places import Places
from splitter.project import Project
from splitter.project.settings import DependencyRule

Ranker = Callable[[str], tuple[int, str] | None]


def broken_rule(project: Project, importer: str, imported: str) -> str | None:
    places = Places(project)
    for rule in project.settings.dependency_rules:
        rank_of = places.ranker(rule.layers)
        lower, higher = rank_of(importer), rank_of(imported)
        if lower and higher and higher[0] < lower[0] and not ignorer(places, rule.counting)(importer, imported):
            return f"{_described(rule, lower[1], higher[1])} ({project.settings.path}:{rule.line})"
    return None


def violations(rule: DependencyRule, rank_of: Ranker, importers: list[str], links: Links) -> Iterator[Finding]:
    """One finding for each import that starts a chain to a higher layer, with the shortest such chain."""
    ranked = [(place, link) for path in importers if (place := rank_of(path)) and place[0] for link in links(path)]
    outside = {link.target for _, link in ranked if not rank_of(link.target)} if rule.indirect else set()
    routes = _routes_into_layers(outside, rank_of, links, len(rule.layers) - 1)
    for (rank, lower), link in ranked:
        chain: tuple[Link, ...]
        if reached := rank_of(link.target):
            chain = (link,) if reached[0] < rank else ()
        else:
            chains = (_follow(link, steps) for steps in routes[:rank] if link.target in steps)
            chain = min(chains, key=len, default=())
        if chain and (higher := rank_of(chain[-1].target)):
            verb = "imports" if link.path.endswith(".py") else "includes"
            way = f"reaches {chain[-1].target} through {link.target}" if chain[1:] else f"{verb} {link.target}"
            message = f"{way}, but {_described(rule, lower, higher[1]).rstrip('.')}."
            yield Finding(rule.kind, link.path, link.line, message, subject=link.target, chain=chain)


def _described(rule: DependencyRule, lower: str, higher: str) -> str:
    target = f"the higher layer `{higher}`" if rule.kind == "layers" else f"`{higher}`"
    return f"`{lower}` must not depend on {target}" + (f": {rule.reason}" if rule.reason else "")


def _routes_into_layers(starts: set[str], rank_of: Ranker, links: Links, layers: int) -> list[dict[str, Link]]:
    """For each layer, the files in no layer that lead to it, each with the first step of its shortest way."""
    arriving: dict[str, list[Link]] = defaultdict(list)
    entering: dict[int, list[Link]] = defaultdict(list)
    seen, pending = set(starts), sorted(starts)
    while pending:
        for link in links(pending.pop()):
            if place := rank_of(link.target):
                entering[place[0]].append(link)
                continue
            arriving[link.target].append(link)
            if link.target not in seen:
                seen.add(link.target)
                pending.append(link.target)
    routes = []
    for rank in range(layers):
        steps: dict[str, Link] = {}
        queue = deque(entering[rank])
        while queue:
            link = queue.popleft()
            if link.path not in steps:
                steps[link.path] = link
                queue += arriving[link.path]
        routes.append(steps)
    return routes


def _follow(first: Link, steps: dict[str, Link]) -> tuple[Link, ...]:
    chain = [first]
    while chain[-1].target in steps:
        chain.append(steps[chain[-1].target])
    return tuple(chain)
