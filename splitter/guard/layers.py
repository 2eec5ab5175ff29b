"""Ordered layers and forbidden dependencies, direct or through files that belong to no layer."""

from collections import defaultdict, deque
from collections.abc import Iterator

from splitter.guard.counting import Links, ignorer
from splitter.guard.findings import Finding, Link
from splitter.guard.places import Places, Ranker
from splitter.project import Project
from splitter.project.settings import DependencyRule


def broken_rule(project: Project, importer: str, imported: str) -> str | None:
    places = Places(project)
    for rule in project.settings.dependency_rules:
        rank_of = places.ranker(rule.layers)
        lower, higher = rank_of(importer), rank_of(imported)
        if lower and higher and higher.layer < lower.layer and not ignorer(places, rule.counting)(importer, imported):
            return f"{_described(rule, lower.place, higher.place)} ({project.settings.path}:{rule.line})"
    return None


def violations(rule: DependencyRule, rank_of: Ranker, importers: list[str], links: Links) -> Iterator[Finding]:
    """One finding for each import that starts a chain to a higher layer, with the shortest such chain."""
    ranked = [(rank, link) for path in importers if (rank := rank_of(path)) and rank.layer for link in links(path)]
    outside = {link.target for _, link in ranked if not rank_of(link.target)} if rule.indirect else set()
    routes = _routes_into_layers(outside, rank_of, links, len(rule.layers) - 1)
    for lower, link in ranked:
        chain: tuple[Link, ...]
        if reached := rank_of(link.target):
            chain = (link,) if reached.layer < lower.layer else ()
        else:
            chains = (_follow(link, steps) for steps in routes[: lower.layer] if link.target in steps)
            chain = min(chains, key=len, default=())
        if chain and (higher := rank_of(chain[-1].target)):
            verb = "imports" if link.path.endswith(".py") else "includes"
            way = f"reaches {chain[-1].target} through {link.target}" if chain[1:] else f"{verb} {link.target}"
            message = f"{way}, but {_described(rule, lower.place, higher.place).rstrip('.')}."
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
            if rank := rank_of(link.target):
                entering[rank.layer].append(link)
                continue
            arriving[link.target].append(link)
            if link.target not in seen:
                seen.add(link.target)
                pending.append(link.target)
    routes = []
    for layer in range(layers):
        steps: dict[str, Link] = {}
        queue = deque(entering[layer])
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
