"""Compares a list, tuple, set or dict with its new form, which is rebuilt from runs of its entries."""

import ast
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from splitter.proof.change import ChangeMap, Pair
from splitter.proof.modules import Item
from splitter.proof.resolving import END, Side
from splitter.proof.statements import assignment, chain_of, is_docstring, last_name
from splitter.proof.trees import align, outline
from splitter.templates import boilerplate

_LITERALS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
_CONTAINERS = {"dict", "frozenset", "list", "set", "tuple", "OrderedDict", "MappingProxyType"}


class _Placed(NamedTuple):
    entry: Item
    evaluated_by: Item
    rank: tuple[int, ...]


def runs_in(side: Side, item: Item, unclaimed: Collection[Item]) -> dict[tuple[Any, Any], Item]:
    """Return the new statements that an item's literals unpack, by literal and entry."""
    if b"*" not in item.text:
        return {}
    found = {}
    is_function = isinstance(item.node, ast.FunctionDef)
    stack: list[ast.AST | None] = [_literal_of(item) if is_function else item.node, *item.nodes[1:]]
    while stack:
        node = stack.pop()
        if _is_table(item, node):
            for entry in _entries(item, node):
                if run := _run_of(side, entry, node, unclaimed, is_function):
                    found[node, entry.node] = run
                # Entries are many and hold no runs, except in a table of tables.
                elif not isinstance(entry.node, ast.Call) or last_name(entry.node.func) in _CONTAINERS:
                    stack.append(entry.node)
        elif node and not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            stack += ast.iter_child_nodes(node)
    return found


def rebuilt_in(side: Side, item: Item, unclaimed: Collection[Item]) -> set[ast.AST]:
    return {literal for literal, _ in runs_in(side, item, unclaimed)}


def compare_entries(
    change: ChangeMap, old: Item, old_literal: Any, new: Item, new_literal: Any, unclaimed: dict[Item, None]
) -> None:
    """Pair the entries of the old literal with those that the new one and its runs hold."""
    pending = [(old_literal, new_literal, _Placed(new, new, (new_literal.lineno, new_literal.col_offset)))]
    for was, now, place in pending:
        if isinstance(now, ast.Call) and (was.args or chain_of(was.func) != chain_of(now.func)):
            change.report_edit(old, new)
            continue
        olds = _entries(old, was)
        news = {placed.entry: placed for placed in _flatten(change, place, now, unclaimed)}
        partners = _partners(olds, list(news))
        regrouped = boilerplate.REGROUPED.encode() in place.entry.module.source.text(now)
        for entry in olds:
            if entry in partners:
                placed = news[partners[entry]]
                pending += [(*inner, placed) for inner in _pair(change, entry, placed, regrouped, unclaimed)]
            else:
                change.report_vanished(entry)
        for entry in sorted(news.keys() - set(partners.values()), key=lambda entry: news[entry].rank):
            change.report_appeared(entry)
        _check_order(change, new, [news[partners[entry]] for entry in olds if entry in partners], regrouped)


def _partners(olds: list[Item], news: list[Item]) -> dict[Item, Item]:
    """Find each old entry's new one: by its text, and then by ever looser likeness."""
    keys: list[Callable[[Item], Hashable]] = [
        lambda entry: entry.text,
        lambda entry: outline(entry.nodes),
        lambda entry: outline(entry.nodes, words=False),
        lambda entry: b"".join(entry.text.split())[:24],
        _kind_and_key,
    ]
    partners: dict[Item, Item] = {}
    for key in keys:
        waiting: dict[Hashable, deque[Item]] = defaultdict(deque)
        taken = set(partners.values())
        for entry in (entry for entry in news if entry not in taken):
            if key is not _kind_and_key or b"*" in entry.text:  # Only a rebuilt literal may differ that much.
                waiting[key(entry)].append(entry)
        for entry in (entry for entry in olds if entry not in partners):
            if queue := waiting.get(key(entry)):
                partners[entry] = queue.popleft()
    return partners


def _kind_and_key(entry: Item) -> Hashable:
    return type(entry.node), *map(entry.module.source.text, entry.nodes[:-1])


def _pair(
    change: ChangeMap, old: Item, placed: _Placed, regrouped: bool, unclaimed: Collection[Item]
) -> list[tuple[Any, Any]]:
    """Record two entries as a pair, or as an edit. Return the literals inside them that were rebuilt too."""
    new, evaluated_by, rank = placed
    if old.text == new.text:
        new.copy_of = old
        change.pairs.append(Pair(old, new, None, (), evaluated_by, rank, regrouped))
        return []
    if not (alignment := align(old.nodes, new.nodes, rebuilt_in(change.after, new, unclaimed))):
        change.report_edit(old, new)
        return []
    if alignment.holes:
        old_holes, new_holes = map(frozenset, zip(*alignment.holes, strict=True))
        old, new = replace(old, holes=old_holes), replace(new, holes=new_holes)
    change.pairs.append(Pair(old, new, alignment.leaves, (), evaluated_by, rank, regrouped))
    return alignment.holes


def _check_order(change: ChangeMap, host: Item, in_old_order: list[_Placed], regrouped: bool) -> None:
    if all(one.rank < other.rank for one, other in pairwise(in_old_order)):
        return
    bound_together: dict[Hashable, list[_Placed]] = defaultdict(list)
    for placed in in_old_order:
        entry = placed.entry
        bound_together[(entry.path, entry.index) if regrouped else None].append(placed)
        if len(entry.nodes) == 2:  # of two values for one key, the later wins
            bound_together[entry.module.source.text(entry.nodes[0])].append(placed)
    if regrouped:
        change.notes.append(f"The entries of `{host.symbol}` ({host.path}:{host.line}) are regrouped by topic.")
    for group in bound_together.values():
        for one, other in pairwise(group):
            if one.rank > other.rank:
                message = f"in `{host.symbol}`, `{other.entry.symbol}` now comes before `{one.entry.symbol}`"
                change.report("order", host.symbol, other.entry.path, other.entry.line, message)
                return


def _flatten(change: ChangeMap, place: _Placed, literal: Any, unclaimed: dict[Item, None]) -> list[_Placed]:
    """List the entries in the order that the literal will have them. Each run is used up, so none counts twice."""
    found: list[_Placed] = []
    stack = [(entry, literal, place.evaluated_by) for entry in reversed(_entries(place.entry, literal))]
    while stack:
        entry, container, evaluated_by = stack.pop()
        is_deferred = isinstance(entry.module.items[entry.index].node, ast.FunctionDef)
        if run := _run_of(change.after, entry, container, unclaimed, is_deferred):
            del unclaimed[run]
            inner = _literal_of(run)
            change.generated.append(Item(run.module, run.index, run.nodes, frozenset([inner])))
            by = evaluated_by if isinstance(run.node, ast.FunctionDef) else run
            stack += [(part, inner, by) for part in reversed(_entries(run, inner))]
        else:
            found.append(_Placed(entry, evaluated_by, (*place.rank, len(found))))
    return found


def _is_table(item: Item, node: Any) -> bool:
    """Whether it is a literal, or a call that keeps its keywords as a dict does."""
    if not isinstance(node, ast.Call):
        return isinstance(node, _LITERALS)
    return not node.args and last_name(node.func) in ("dict", "OrderedDict") and "dict" not in item.module.bindings


def _entries(item: Item, literal: Any) -> list[Item]:
    if isinstance(literal, ast.Call):
        return [Item(item.module, item.index, (each if each.arg else each.value,)) for each in literal.keywords]
    if isinstance(literal, ast.Dict):
        pairs = zip(literal.keys, literal.values, strict=True)
        return [Item(item.module, item.index, (key, value) if key else (value,)) for key, value in pairs]
    return [Item(item.module, item.index, (entry,)) for entry in literal.elts]


def _run_of(side: Side, entry: Item, container: Any, unclaimed: Collection[Item], is_deferred: bool) -> Item | None:
    """Return the statement that holds the entries which `*NAME`, `*NAME()`, `**NAME` or `**NAME()` stands for."""
    node = entry.node
    if isinstance(node, ast.Starred):
        node = node.value
    elif not isinstance(container, ast.Dict | ast.Call) or len(entry.nodes) == 2 or isinstance(node, ast.keyword):
        return None
    is_called = isinstance(node, ast.Call) and not node.args and not node.keywords
    chain = chain_of(node.func if is_called else node)
    origins = list(side.follow(entry.module, chain, END if is_deferred else entry.index).origins) if chain else []
    run = origins[0].item if len(origins) == 1 else None
    if run is None or run not in unclaimed or run.defines != (origins[0].name,):
        return None
    inner, is_mapping = _literal_of(run), isinstance(container, ast.Dict | ast.Call)
    fits = type(inner) is type(container) or (not is_mapping and isinstance(inner, ast.List | ast.Tuple))
    return run if fits and _is_table(run, inner) and isinstance(run.node, ast.FunctionDef) == is_called else None


def _literal_of(run: Item) -> Any:
    """Return what a statement in the form of a run holds."""
    node = run.node
    if isinstance(node, ast.FunctionDef) and not node.decorator_list and not any(ast.iter_child_nodes(node.args)):
        match node.body[is_docstring(node.body[0]) :]:
            case [ast.Return(value=value)]:
                return value
    return (assignment(node) or (None, None))[1]
