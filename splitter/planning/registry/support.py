"""Drafts the modules that entries share: `core` for the classes, `utils` for the helpers."""

import ast
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from os.path import commonprefix

from splitter.model.graphs import Edges, inverted, reach, strong_components, topological_order
from splitter.model.units import Kind
from splitter.planning.blocks import Block
from splitter.planning.brief import Brief
from splitter.planning.layout.words import all_words
from splitter.planning.registry.cutting import Item, cut, weight
from splitter.planning.registry.drafts import ModuleDraft, fitting, joined, name_range
from splitter.planning.registry.keys import key_of, key_words

WORTH_A_MODULE = 0.1
_FAMILIES_TRIED = 20


def support_drafts(brief: Brief, uses: Edges, shared: Collection[int], served: str) -> list[ModuleDraft]:
    """Drafts `core` and `utils`. `served` says whose helpers they are, such as "the entries of `codec_table`"."""
    core = reach(uses, (index for index in shared if _is_public_class(brief.graph.blocks[index]))) & set(shared)
    drafts = [
        ModuleDraft(
            sorted(core),
            ["core", "base", "classes"],
            fitting([f"The classes that {served} share."], "The classes that entries share."),
            "the classes that several modules use, with what they need",
        ),
        ModuleDraft(
            sorted(set(shared) - core),
            ["utils", "helpers", "shared"],
            fitting([f"Helpers that {served} share."], "Helpers that entries share."),
            "helpers that no single module of entries owns",
        ),
    ]
    return [part for draft in drafts if draft.blocks for part in divide(brief, draft)]


def divide(brief: Brief, draft: ModuleDraft) -> list[ModuleDraft]:
    """Divides a module that is over the limit into layers, each using only those before it."""
    if len(draft.blocks) == 1 or draft.is_pinned:
        return [draft]
    left, upper = set(draft.blocks), list[ModuleDraft]()
    while not brief.fits(left) and not draft.holds_entries and (family := _top_family(brief, left)):
        left -= family
        reason = f"shared code for which `{draft.names[0]}` has no room"
        upper = _slices(brief, describe(brief, sorted(family), reason), keeps_name=False) + upper
    return _slices(brief, draft._replace(blocks=sorted(left)), keeps_name=True) + upper


def describe(brief: Brief, members: Sequence[int], reason: str) -> ModuleDraft:
    """Drafts a module named for its main class or table, its names' common prefix, or its largest name."""
    blocks = sorted((brief.graph.blocks[index] for index in members), key=_prominence, reverse=True)
    labels = [_label(block) for block in blocks]
    has_class = _is_public_class(blocks[0])
    if not has_class and (table := _central_table(blocks)):
        labels = [table, *(label for label in labels if label != table)]
    names = ["_".join(_telling(labels[0])[:4])]
    prefix = _prefix(labels)
    if prefix and not has_class:
        return ModuleDraft(
            members, [prefix, f"shared_{prefix}", *names], fitting([f"The `{prefix}` helpers."], ""), reason
        )
    return ModuleDraft(members, names, "", reason)


def _label(block: Block) -> str:
    return min(block.names, key=lambda name: name.startswith("_")) if block.names else key_of(block)


def _central_table(blocks: Sequence[Block]) -> str | None:
    """Finds a public dict or list that several of the module's statements fill or read."""
    units = [unit for block in blocks for unit in block.units]
    tables = {
        unit.label
        for unit in units
        if isinstance(getattr(unit.node, "value", None), ast.Dict | ast.List) and not unit.label.startswith("_")
    }
    statements = (unit for unit in units if unit.kind not in (Kind.FUNCTION, Kind.CLASS, Kind.ENTRY))
    uses = Counter(ref.name for unit in statements for ref in unit.scan.references if ref.name in tables)
    return next((name for name, count in uses.most_common(1) if count > 1), None)


def _prominence(block: Block) -> tuple[bool, bool, int]:
    return _is_public_class(block), any(not name.startswith("_") for name in block.names), block.lines


def _telling(label: str) -> list[str]:
    """Finds the words that tell what a name holds: `ops` for `ops_by_kind`."""
    return all_words(label.partition("_by_")[0]) or all_words(label)


def _is_public_class(block: Block) -> bool:
    return any(unit.kind is Kind.CLASS and not unit.label.startswith("_") for unit in block.units)


def _prefix(labels: Sequence[str]) -> str:
    """Finds the words that most of several names begin with."""
    split = sorted(map(all_words, labels))
    most = max(2, 2 * len(split) // 3 + 1)
    shared = (commonprefix([first, last]) for first, last in zip(split, split[most - 1 :], strict=False))
    return "_".join(max(shared, key=len, default=[])[:3])


def _inner_edges(brief: Brief, members: Collection[int]) -> dict[int, set[int]]:
    blocks, inside = brief.graph.blocks, set(members)
    return {index: inside & {*blocks[index].needs, *blocks[index].calls} for index in sorted(members)}


def _top_family(brief: Brief, members: set[int]) -> set[int]:
    """Finds the largest class or set of namesakes that the others don't use, with its own helpers."""
    blocks, edges = brief.graph.blocks, _inner_edges(brief, members)
    users = inverted(edges)
    seeds: dict[str, set[int]] = defaultdict(set)
    classes = {index for index in members if _is_public_class(blocks[index])}
    for index in sorted(classes or members):
        label = _label(blocks[index])
        seeds[label if classes else "".join(all_words(label)[:1])].add(index)
    best: set[int] = set()
    for seed in sorted(seeds.values(), key=lambda seed: -weight(brief, seed))[:_FAMILIES_TRIED]:
        above = reach(users, seed)
        below = reach(edges, above) - classes - above
        family = members - reach(edges, members - above - below)
        is_pure = weight(brief, above - seed) < weight(brief, seed) / 2
        if is_pure and family != members and weight(brief, family) > max(WORTH_A_MODULE, weight(brief, best)):
            best = family
    return best


def _slices(brief: Brief, draft: ModuleDraft, keeps_name: bool) -> list[ModuleDraft]:
    """Cuts a module until each part fits. With `keeps_name`, the part with the entries, or the first, keeps it."""
    if len(draft.blocks) == 1 or brief.fits(draft.blocks):
        return [draft]
    blocks = brief.graph.blocks
    items = [Item(tuple(layer), marks=key_words(_label(blocks[layer[0]]))) for layer in _layers(brief, draft.blocks)]
    parts = [run.blocks for run in cut(brief, items)]
    main = max(parts, key=lambda part: any(blocks[index].is_entry for index in part)) if keeps_name else None
    drafts = []
    for part in parts:
        described = describe(brief, part, f"code for which `{draft.names[0]}` has no room")
        labels = [_label(blocks[index]) for index in part]
        prefix = _prefix(labels)
        if prefix and prefix == described.names[0]:
            skipped = len(all_words(prefix))
            ends = ["".join(all_words(label)[skipped : skipped + 1]) for label in labels if prefix in label.lower()]
            described = described._replace(names=[joined(prefix, name_range(ends))])
        drafts.append(draft._replace(blocks=part) if part is main else described)
    return drafts


def _layers(brief: Brief, members: Sequence[int]) -> list[list[int]]:
    """Sorts blocks so that few call later ones. Those that call each other are kept together if they fit."""
    edges = _inner_edges(brief, members)
    cycles = {min(each): sorted(each) for each in strong_components(edges)}
    first_of = {index: first for first, cycle in cycles.items() for index in cycle}
    uses = {first: {first_of[used] for index in cycles[first] for used in edges[index]} - {first} for first in cycles}
    layers = []
    for cycle in (cycles[first] for first in topological_order(uses, key=int)):
        layers += [cycle] if len(cycle) == 1 or brief.fits(cycle) else [[index] for index in cycle]
    return layers
