"""Drafts the modules that hold entries, each with the helpers that no other module uses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

from splitter.model.graphs import reach
from splitter.planning.blocks import Block
from splitter.planning.brief import Brief
from splitter.planning.layout.words import all_words
from splitter.planning.registry.cutting import Item, Span, cut, weight
from splitter.planning.registry.drafts import ModuleDraft
from splitter.planning.registry.keys import Entry, key_words
from splitter.planning.registry.labels import label_runs, label_tables
from splitter.planning.registry.roles import Roles, first_users
from splitter.planning.registry.series import Series, by_topic, in_order, may_regroup
from splitter.planning.registry.support import describe


def definition_drafts(
    brief: Brief, roles: Roles, phase: Mapping[int, int], literals: Sequence[Sequence[Entry]], main: str
) -> list[ModuleDraft]:
    """Drafts modules of entries, tables and pins. `literals` holds the entries of each; `main` names the biggest."""
    blocks = brief.graph.blocks
    sizes = _sizes(brief, roles)
    series = _series(brief, sizes, phase, literals, main)
    by_family = groupby(roles.tables, key=lambda index: (phase[index], all_words(_table_name(blocks[index]))[:1]))
    families = [list(family) for _, family in by_family]
    rows = [_items(each.entries) for each in series]
    rows += [[Item((table,)) for table in family] for family in families]
    rows += [[Item(tuple(members))] for members in roles.pinned.values()]
    # The rows are cut in one go, since a helper belongs to a row only if no other uses it.
    runs = (cut(brief, items, spans) for items, spans in zip(rows, _spans(roles, phase, rows), strict=True))
    drafts = [draft for each in series for draft in label_runs(each, next(runs), sizes, main)]
    for family in families:
        for run in next(runs):
            drafts.append(label_tables([_table_name(blocks[family[at]]) for at in run.items], run.blocks, main))
    for path, members in roles.pinned.items():
        [run] = next(runs)
        pinned = describe(brief, run.blocks if brief.fits(run.blocks) else members, "pinned here")
        drafts.append(pinned._replace(path=path, is_pinned=True))
    return drafts


def _sizes(brief: Brief, roles: Roles) -> dict[int, float]:
    """Measures the share of a module that each entry fills, with the helpers that it has to itself."""
    first, last = first_users(roles.uses, roles.entries), first_users(roles.uses, reversed(roles.entries))
    sizes = dict.fromkeys(roles.entries, 0.0)
    for block, user in sorted(first.items()):
        if last[block] == user:
            sizes[user] += weight(brief, [block])
    return sizes


def _series(
    brief: Brief, sizes: Mapping[int, float], phase: Mapping[int, int], literals: Sequence[Sequence[Entry]], main: str
) -> list[Series]:
    ordered: list[Sequence[Entry]] = []
    free: dict[int, list[Entry]] = defaultdict(list)
    for entries in literals:
        if brief.regroup and may_regroup(brief, entries[0].literal):
            for entry in entries:
                free[phase[entry.block]].append(entry)
        else:
            ordered += [list(part) for _, part in groupby(entries, key=lambda entry: phase[entry.block])]
    topics = [each for _, entries in sorted(free.items()) for each in by_topic(brief, sizes, entries, main)]
    return topics + in_order(brief, ordered, main)


def _table_name(block: Block) -> str:
    return next(unit.label for unit in block.units if unit.entries)


def _items(entries: Sequence[Entry]) -> list[Item]:
    """Prices the cut before each entry: more between entries that are alike, less at a title or new brackets."""
    items, before, words_before = [], entries[0], set[str]()
    for entry in entries:
        own = set(key_words(entry.name))
        border = 0.3 * (entry.topic == before.topic) + 0.4 * bool(own & words_before) + (entry.key == before.key)
        border -= 0.5 * entry.opens_section
        if entry.literal is before.literal and entry.table is not before.table:
            border = -1.0
        items.append(Item((entry.block,), border, (f"{entry.topic}.", f"{entry.literal.label}[]", *sorted(own))))
        before, words_before = entry, own
    return items


def _spans(roles: Roles, phase: Mapping[int, int], rows: Sequence[Sequence[Item]]) -> list[list[Span]]:
    """Finds for each row of items the helpers that no other row uses."""
    place = {
        block: (row, at) for row, items in enumerate(rows) for at, item in enumerate(items) for block in item.blocks
    }
    first, last = first_users(roles.uses, place), first_users(roles.uses, reversed(place))
    owned = {
        helper
        for helper in roles.helpers & first.keys()
        if place[first[helper]][0] == place[last[helper]][0] and phase[helper] == phase[first[helper]]
    }
    spans: list[list[Span]] = [[] for _ in rows]
    for helper in sorted(owned - reach(roles.uses, roles.helpers - owned)):
        (row, start), (_, end) = place[first[helper]], place[last[helper]]
        spans[row].append(Span(helper, start, end))
    return spans
