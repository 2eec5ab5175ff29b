"""Finds each `del` that tidies a helper away once the module is done with it.

Its readers need not share a module: the `del` stays after them in the source, which imports the name to delete it.
"""

import ast
from collections import defaultdict
from typing import NamedTuple

from splitter.model.references import When
from splitter.model.statements import certain_bindings, nested_statements, target_names
from splitter.model.units import Kind, Unit


class Deletion(NamedTuple):
    unit: int
    names: frozenset[str]
    users: frozenset[int]
    """The other units that bind or read one of the names."""


def closing_deletions(units: list[Unit]) -> list[Deletion]:
    """Finds the deletions of imports, and of names that other statements read. A scratch variable goes with its own."""
    candidates = [unit for unit in units if _only_deletes_names(unit)]
    deleted = {name for unit in candidates for name in unit.scan.binds}
    if not deleted:
        return []
    binders: dict[str, list[Unit]] = defaultdict(list)
    readers: dict[str, set[int]] = defaultdict(set)
    read_later = set()
    for unit in units:
        for name in deleted.intersection(unit.scan.binds):
            binders[name].append(unit)
        for reference in unit.scan.references:
            if reference.name in deleted:
                readers[reference.name].add(unit.index)
                if reference.when is not When.IMPORT:
                    read_later.add(reference.name)
    found = []
    for unit in candidates:
        names = frozenset(unit.scan.binds)
        binding = {binder.index for name in names for binder in binders[name]}
        reading = {index for name in names for index in readers[name]}
        is_last = max(binding | reading) == unit.index and names.isdisjoint(read_later)
        is_scratch = reading <= binding and not any(binders[name][0].kind is Kind.IMPORT for name in names)
        if is_last and not is_scratch and all(_is_always_there(name, binders[name][:-1]) for name in names):
            found.append(Deletion(unit.index, names, frozenset(binding | reading) - {unit.index}))
    return found


def _only_deletes_names(unit: Unit) -> bool:
    return all(
        isinstance(node, ast.Delete) and all(isinstance(target, ast.Name) for target in node.targets)
        for node in unit.nodes
    )


def _is_always_there(name: str, binders: list[Unit]) -> bool:
    statements = [node for unit in binders for node in unit.nodes if isinstance(node, ast.stmt)]
    deletes = (node for node in nested_statements(statements) if isinstance(node, ast.Delete))
    return name in certain_bindings(statements) and not any(name in target_names(node) for node in deletes)
