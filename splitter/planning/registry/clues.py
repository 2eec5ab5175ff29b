"""Reads what an entry's arguments say about its topic, for when its key and constructor say nothing."""

import ast
from collections import Counter
from collections.abc import Sequence

from splitter.model.units import Kind, Unit
from splitter.planning.blocks import BlockGraph
from splitter.planning.registry.keys import Entry, first_entry, key_words


def helpers_of(graph: BlockGraph, entry: Entry) -> list[str]:
    """Lists the module's own functions that an entry names."""
    facts = graph.facts
    names = dict.fromkeys(each.name for unit in graph.blocks[entry.block].units for each in unit.scan.references)
    return [
        name
        for name in names
        if any(facts.units[i].kind is Kind.FUNCTION for i in facts.bindings.defined.get(name, ()))
    ]


def origins_of(graph: BlockGraph, entry: Entry) -> list[str]:
    """Lists the modules that an entry uses something from, by their last names."""
    targets = (graph.facts.bindings.imported[name][-1].target for name in sorted(graph.blocks[entry.block].imports))
    return [target.split(".")[-2] for target in targets if "." in target]


def categories(graph: BlockGraph, entries: Sequence[Entry]) -> dict[int, str]:
    """Finds the argument that sorts most entries into a few kinds, like `group="audio"`. Gives each block's value."""
    arguments = {entry.block: _named_values(first_entry(graph.blocks[entry.block])) for entry in entries}
    for name, count in Counter(name for each in arguments.values() for name in each).most_common():
        values = {block: each[name] for block, each in arguments.items() if name in each}
        spread = Counter(values.values())
        if count > 0.8 * len(entries) and len(spread) <= count / 5 and max(spread.values()) < 0.7 * count:
            return values
    return {}


def _named_values(unit: Unit) -> dict[str, str]:
    """Reads the keyword arguments or dict items of an entry whose values are short strings or enum members."""
    pairs: list[tuple[object, ast.expr]] = []
    for node in unit.nodes[:2]:
        if isinstance(node, ast.Call):
            pairs += [(each.arg, each.value) for each in node.keywords]
        elif isinstance(node, ast.Dict):
            pairs += [(getattr(key, "value", None), value) for key, value in zip(node.keys, node.values, strict=True)]
    texts = ((name, getattr(value, "attr", None) or getattr(value, "value", None)) for name, value in pairs)
    found = ((name, key_words(text)) for name, text in texts if isinstance(text, str))
    return {name: "_".join(parts) for name, parts in found if isinstance(name, str) and 0 < len(parts) <= 2}
