"""The modules that entries share: `core` for the classes, `utils` for the helpers."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import networkx as nx

from splitter.analysis.units import Kind
from splitter.planning.brief import Brief
from splitter.planning.registry.cutting import Item, cut
from splitter.planning.registry.drafts import Draft, fitting
from splitter.planning.registry.keys import stems, words
from splitter.planning.registry.roles import Roles, reach


def support_drafts(brief: Brief, roles: Roles, shared: Collection[int], label: str) -> list[Draft]:
    """`label` names the literal that they serve."""
    blocks = brief.graph.blocks
    classes = [
        index
        for index in shared
        if any(unit.kind is Kind.CLASS and not unit.label.startswith("_") for unit in blocks[index].units)
    ]
    core = reach(roles.uses, classes) & set(shared)
    drafts = [
        Draft(
            sorted(core),
            ["core", "base", "classes"],
            fitting([f"The classes that the entries of `{label}` share."], "The classes that entries share."),
            "the classes that several modules use, with what they need",
        ),
        Draft(
            sorted(set(shared) - core),
            ["utils", "helpers", "shared"],
            fitting([f"Helpers that the entries of `{label}` share."], "Helpers that entries share."),
            "helpers that no single module of entries owns",
        ),
    ]
    return [part for draft in drafts if draft.blocks for part in divide(brief, draft)]


def divide(brief: Brief, draft: Draft) -> list[Draft]:
    """Layers of a module that is over the limit, each using only those before it. The most used keeps the name."""
    if len(draft.blocks) == 1 or brief.fits(draft.blocks):
        return [draft]
    blocks = brief.graph.blocks
    items = [
        Item(tuple(knot), marks=[stem for name in blocks[knot[0]].names[:1] for stem in stems(name)])
        for knot in _layers(brief, draft.blocks)
    ]
    parts = [run.blocks for run in cut(brief, items)]
    users = Counter(other for block in blocks for other in (*block.needs, *block.calls))
    main = max(parts, key=lambda part: sum(blocks[i].is_entry * len(blocks) + users[i] for i in part))
    return [replace(draft, blocks=part) if part is main else describe(brief, part, draft.reason) for part in parts]


def describe(brief: Brief, members: Sequence[int], reason: str) -> Draft:
    """A module named for the word that most of its code bears, or else for its largest definition."""
    blocks = sorted((brief.graph.blocks[index] for index in members), key=lambda block: -block.lines)
    labels = [block.names[0] if block.names else block.units[0].label for block in blocks]
    borne: Counter[str] = Counter()
    for block, label in zip(blocks, labels, strict=True):
        borne.update(dict.fromkeys(stems(label), block.lines))
    total = sum(block.lines for block in blocks)
    common = [stem for stem, lines in borne.most_common(2) if 2 * lines > total]
    largest = "_".join(words(labels[0])[:4])
    listed = (", ".join(f"`{label}`" for label in labels[:shown]) for shown in (3, 2, 1))
    ending = [" and related code." if len(labels) > shown else "." for shown in (3, 2, 1)]
    summary = fitting(map(str.__add__, listed, ending), "Code that entries share.")
    return Draft(members, ["_".join(common), largest], summary, reason)


def _layers(brief: Brief, members: Sequence[int]) -> list[list[int]]:
    """Blocks in an order in which few call later ones. Those that call each other are kept together if they fit."""
    blocks, inside = brief.graph.blocks, set(members)
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(members)
    graph.add_edges_from((o, index) for index in members for o in inside & {*blocks[index].needs, *blocks[index].calls})
    condensed = nx.condensation(graph)
    knots = {node: sorted(data["members"]) for node, data in condensed.nodes(data=True)}
    layers = []
    for node in nx.lexicographical_topological_sort(condensed, key=lambda node: knots[node][0]):
        knot = knots[node]
        layers += [knot] if len(knot) == 1 or brief.fits(knot) else [[index] for index in knot]
    return layers
