"""Rule 5: import-time effects that could observe each other keep their order, whichever module comes first.

Which statements those are is the one thing that the proof takes from the analysis.
"""

import ast
from collections import defaultdict
from collections.abc import Set
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from splitter.project.reach import directly_loaded, loaded_by
from splitter.proof.change import Change, Pair
from splitter.proof.loading import Loading
from splitter.proof.modules import Module, is_test_file
from splitter.proof.resolving import END

if TYPE_CHECKING:
    from splitter.facts.module import ModuleFacts
    from splitter.model.units import Unit


class _Slot(NamedTuple):
    """The new statement that runs a unit, and how far into it."""

    path: str
    statement: int
    rank: int


def check_order(change: Change, loading: Loading) -> None:
    by_node = {pair.old.node: pair for pair in change.pairs}
    for module in change.old:
        stayed = [by_node[item.node].new.index for item in module.code if item.node in by_node]
        if module.path in change.flows or any(one > other for one, other in pairwise(stayed)):
            from splitter.analyze import analyze

            facts = analyze(change.before.project, module.path)
            found = {unit.index: pair for unit in facts.units if (pair := _pair_of(unit, facts, by_node))}
            _pair_equals_as_they_run(change, loading, module, found)
            _check_pairs(change, loading, module, facts, found)
            _check_still_run(change, module, facts, found)


def _pair_of(unit: "Unit", facts: "ModuleFacts", by_node: dict[object, Pair]) -> Pair | None:
    """An entry of a literal that was not rebuilt runs with its literal."""
    nodes = unit.nodes if unit.literal is None else (*unit.nodes, *facts.units[unit.literal].nodes)
    return by_node.get(unit.node) or next((by_node[node] for node in nodes if node in by_node), None)


def _slot(pair: Pair) -> _Slot:
    item = pair.evaluated_by or pair.new
    return _Slot(item.path, item.index, pair.rank if pair.evaluated_by else END)


def _pair_equals_as_they_run(change: Change, loading: Loading, module: Module, found: dict[int, Pair]) -> None:
    """Statements with one text and one meaning can't be told apart, so the first to run is taken for the first."""
    alike: dict[bytes, list[int]] = defaultdict(list)
    for index, pair in sorted(found.items()):
        if isinstance(pair.old.node, ast.Expr):
            alike[pair.old.text].append(index)
    source = change.successors.get(module.path)
    for indexes in alike.values():
        pairs = [found[index] for index in indexes]
        if source and pairs[1:] and all(change.reads_the_same(pairs[0].old, pair.old) for pair in pairs[1:]):
            run = loading.after.first(source)
            pairs.sort(key=lambda pair: run.moment(pair.new.path, pair.new.index) or (END, END))
            found.update(zip(indexes, pairs, strict=True))


def _check_pairs(
    change: Change, loading: Loading, module: Module, facts: "ModuleFacts", found: dict[int, Pair]
) -> None:
    apart: dict[tuple[str, int, str, int], tuple[Pair, Pair]] = {}
    for earlier, later in facts.order:
        one, other = found.get(earlier.index), found.get(later.index)
        if not one or not other or (one.regrouped and earlier.literal == later.literal):
            continue
        first, second = _slot(one), _slot(other)
        if first.path != second.path:
            apart.setdefault((*first[:2], *second[:2]), (one, other))
        elif first > second:
            _report(change, one, other, "")
    source = change.successors.get(module.path)
    cycles = {finding.symbol for finding in change.findings if finding.kind == "cycle"}
    for entry, run in loading.runs.items() if apart else ():
        if run.faults.keys() & cycles:
            continue
        # Once the old path has been imported too, all that it used to run has run.
        run = loading.after.then(run, source) if source else run
        for place, (one, other) in list(apart.items()):
            first_at, second_at = run.moment(*place[:2]), run.moment(*place[2:])
            if second_at and (not first_at or first_at > second_at):
                _report(change, one, other, f" when {entry} is imported first")
                del apart[place]


def _check_still_run(change: Change, module: Module, facts: "ModuleFacts", found: dict[int, Pair]) -> None:
    """An importer that was pointed past the old module may have relied on what running it did."""
    before, after = change.before.project, change.after.project
    has_side_effects = {index for index in facts.traits.has_side_effects if index in found}
    if is_test_file(module.path):  # a test runner imports each test file by itself
        has_side_effects = {index for index in has_side_effects if not is_test_file(found[index].new.path)}
    changed = {
        index: {_slot(found[other]).path for other in others if other in found}
        for index, others in facts.traits.changes.items()
        if others and index in found
    }

    def first_skipped(loaded: Set[str]) -> Pair | None:
        matter = has_side_effects.union(index for index, homes in changed.items() if homes & loaded)
        return next((found[index] for index in sorted(matter) if _slot(found[index]).path not in loaded), None)

    for importer in change.old if has_side_effects or changed else ():
        path = change.successors.get(importer.path)
        if not path or (importer is not module and module.path not in directly_loaded(before, importer.path)):
            continue
        near = directly_loaded(after, path) | {path}
        if first_skipped(near) and (pair := first_skipped(near | loaded_by(after, path))):
            message = f"importing {path} no longer runs `{pair.old.symbol}`, which has an effect on other modules"
            change.report("order", pair.old.symbol, pair.new.path, pair.new.line, message)


def _report(change: Change, earlier: Pair, later: Pair, when: str) -> None:
    message = (
        f"`{later.old.symbol}` runs before `{earlier.old.symbol}` ({earlier.new.path}:{earlier.new.line}){when}, "
        "and one can observe the other"
    )
    change.report("order", later.old.symbol, later.new.path, later.new.line, message)
