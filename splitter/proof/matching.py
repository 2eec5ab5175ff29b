"""Checks that each old statement is in the new code exactly once. Bytes are tried first, then trees."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from math import inf

from splitter.proof import generated, literals, local_forms, mixins
from splitter.proof.change import ChangeMap, Pair
from splitter.proof.modules import Item
from splitter.proof.patches import repeated_patches
from splitter.proof.statements import DEFINITIONS, chain_of
from splitter.proof.trees import align, outline, without_name_lists

Key = Callable[[Item], Hashable]


def match_statements(change: ChangeMap) -> None:
    matcher = _Matcher(change)
    # A forwarder may keep its text while the tables that it reads are written anew.
    forwarders = {
        item
        for item in (*matcher.old, *matcher.new)
        if generated.is_forwarder_part(item) or generated.is_reexport_list(item) or generated.is_computed_all(item)
    }
    matcher.set_rewritten_exports_aside()
    for old, new in matcher.take(lambda item: item.text, forwarders):
        new.copy_of = old
        change.pairs.append(Pair(old, new))
    for item in matcher.new:
        item.parse_for_itself()
    matcher.set_generated_aside()
    local_forms.take_renamings(change, matcher.new)
    local_forms.take_aliases(change, matcher.old, matcher.new)
    local_forms.take_repeats(change, matcher.old)
    # A run may have the name of the literal that it came from, and must not be taken for it.
    parts = {run for item in matcher.new for run in literals.runs_in(change.after, item, matcher.new).values()}
    candidates = matcher.take(lambda item: (item.defines, outline(item.nodes)), parts, only=matcher.ambiguous())
    candidates += matcher.take(_label, parts) + matcher.take(_label)
    candidates += matcher.take(lambda item: None if item.defines else outline(item.nodes, words=False))
    candidates += matcher.take(_opening)
    for old, new in candidates:
        _compare(change, old, new, matcher.new)
    for item in matcher.old:
        if not _went_with_its_module(change, item):
            change.report_vanished(item)
    for item in matcher.new:
        change.report_appeared(item)


def _went_with_its_module(change: ChangeMap, item: Item) -> bool:
    """Whether it is the docstring of a test module that `--tidy` deleted, or the block that ran its tests."""
    is_deleted = change.is_tidy and change.before.is_test_file(item.path) and item.path not in change.successors
    return is_deleted and (item is item.module.docstring or item.is_script_block)


def _compare(change: ChangeMap, old: Item, new: Item, unclaimed: dict[Item, None]) -> None:
    are_classes = isinstance(old.node, ast.ClassDef) and isinstance(new.node, ast.ClassDef)
    if are_classes and len(new.node.bases) > len(old.node.bases) and mixins.compare_class(change, old, new, unclaimed):
        return
    if posixpath.basename(new.path) == "setup.py" and not change.has_moved(old, new):
        old, new = (replace(item, nodes=(without_name_lists(item.node),)) for item in (old, new))
        change.notes.append(f"Settings changed, and were not compared: {new.path}.")
    holes = literals.rebuilt_in(change.after, new, unclaimed)
    repeats = repeated_patches(old, new)
    alignment = align(old.nodes, new.nodes, holes, repeats)
    if alignment is None:
        change.report_edit(old, new)
        return
    if alignment.holes:
        old_holes, new_holes = map(frozenset, zip(*alignment.holes, strict=True))
        old, new = replace(old, holes=old_holes), replace(new, holes=new_holes)
    change.pairs.append(Pair(old, new, alignment.leaves, repeats=tuple(repeats.values())))
    for old_literal, new_literal in alignment.holes:
        literals.compare_entries(change, old, old_literal, new, new_literal, unclaimed)


def _label(item: Item) -> Hashable:
    if item is item.module.docstring:
        return "__doc__"
    return (isinstance(item.node, DEFINITIONS), item.defines) if item.defines else None


def _opening(item: Item) -> Hashable:
    """Return enough of a statement without a name to recognise an edited form of it."""
    match item.node:
        case ast.Expr(value=ast.Call(func=subject)) | ast.Assign(targets=[subject]) | ast.AugAssign(target=subject):
            return chain_of(subject.value if isinstance(subject, ast.Subscript) else subject)
    return item.text.partition(b"\n")[0]


class _Matcher:
    """The statements that have no partner yet, in order."""

    def __init__(self, change: ChangeMap) -> None:
        self.change = change
        self.old = dict.fromkeys(item for module in change.old for item in module.code)
        self.new = dict.fromkeys(item for module in change.new for item in module.code)

    def take(self, key: Key, spared: set[Item] | None = None, only: set[Item] | None = None) -> list[tuple[Item, Item]]:
        """Pair statements that have the same key. A key of `None` pairs with nothing."""
        groups: dict[Hashable, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((self.old, self.new)):
            for item in items:
                if item not in (spared or ()) and (only is None or item in only) and (value := key(item)) is not None:
                    groups[value][side].append(item)
        taken: list[tuple[Item, Item]] = []
        unclear = []
        for olds, news in groups.values():
            olds, news = self._take_unmoved(olds, news, taken)
            if len(olds) == len(news) == 1:
                self._pair(olds[0], news[0], taken)
            elif olds and news:
                unclear.append((olds, news))
        for olds, news in unclear:
            self._take_by_neighbours(olds, news, taken)
        return taken

    def set_rewritten_exports_aside(self) -> None:
        """Accept an `__all__` that a split wrote anew. `check_exports` compares what it exports."""
        for old in self.change.old:
            new = self.change.successor(old)
            was, now = generated.export_lists(old), generated.export_lists(new) if new else []
            if not (new and was and now) or [item.text for item in was] == [item.text for item in now]:
                continue
            if old.defined_names - new.defined_names or any(map(generated.is_computed_all, was)):
                for item in now:
                    item.parse_for_itself()
                    del self.new[item]
                for item in was:
                    del self.old[item]
                self.change.generated += now
                self.change.retired += was

    def set_generated_aside(self) -> None:
        change = self.change
        lazy_lists = {each.item.text for old in change.old for each in old.bindings.get("__lazy_modules__", ())}
        for item in list(self.old):
            if generated.is_generated(item, change.before.name_of(item.path)):
                change.retired.append(item)
                del self.old[item]
        for item in list(self.new):
            old = change.predecessor(item.module)
            had_list = old and "__all__" in old.bindings
            if (
                generated.is_generated(item, change.after.name_of(item.path))
                or (item is item.module.docstring and old is None)
                or (item.defines == ("__lazy_modules__",) and item.text in lazy_lists)
                or (not had_list and item in generated.export_lists(item.module))
            ):
                change.generated.append(item)
                del self.new[item]

    def ambiguous(self) -> set[Item]:
        """Return the statements that their names don't tell apart."""
        groups = defaultdict(list)
        for side, items in enumerate((self.old, self.new)):
            for item in items:
                groups[side, _label(item)].append(item)
        labels = {label for (_, label), items in groups.items() if label is None or len(items) > 1}
        return {item for (_, label), items in groups.items() if label in labels for item in items}

    def _take_unmoved(
        self, olds: list[Item], news: list[Item], taken: list[tuple[Item, Item]]
    ) -> tuple[list[Item], list[Item]]:
        """Pair in order where a module has as many as it had, and return the rest."""
        by_module: dict[str | None, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
        for item in olds:
            by_module[self.change.successors.get(item.path)][0].append(item)
        for item in news:
            by_module[item.path][1].append(item)
        for had, has in by_module.values():
            for old, new in zip(had, has, strict=True) if len(had) == len(has) else ():
                self._pair(old, new, taken)
        return [item for item in olds if item in self.old], [item for item in news if item in self.new]

    def _take_by_neighbours(self, olds: list[Item], news: list[Item], taken: list[tuple[Item, Item]]) -> None:
        """Pair each of several equal statements with the old one that lay nearest to its neighbours."""
        chosen: dict[tuple[str, str], list[tuple[Item, Item]]] = defaultdict(list)
        candidates = sorted(news, key=lambda item: not self.change.predecessor(item.module))[: len(olds)]
        for new in sorted(candidates, key=lambda item: self._doubt_about(item, olds)):
            best = min(olds, key=self._distance_to(new))
            olds.remove(best)
            self.change.twins[new.path, new.index] = best
            chosen[best.path, new.path].append((best, new))
        for pairs in chosen.values():  # Those that went the same way did so in order.
            for old, new in zip(
                *(sorted(side, key=lambda item: item.index) for side in zip(*pairs, strict=True)), strict=True
            ):
                self._pair(old, new, taken)

    def _doubt_about(self, new: Item, olds: list[Item]) -> tuple[bool, tuple[float, int]]:
        """Rank first a statement that only one old one fits, and last one that has no neighbours to go by."""
        distances = list(map(self._distance_to(new), olds))
        return sum(gap < inf for gap, _ in distances) != 1, min(distances)

    def _distance_to(self, new: Item) -> Callable[[Item], tuple[float, int]]:
        """Measure how far an old statement lay from the old forms of the paired statements around a new one."""
        twins = ((self.change.twins.get((new.path, new.index + offset)), offset) for offset in (-1, 1, -2, 2, -3, 3))
        near = [(twin, offset) for twin, offset in twins if twin]

        def distance(old: Item) -> tuple[float, int]:
            beside = ((twin.index - old.index, offset) for twin, offset in near if twin.module is old.module)
            gaps = ((max(gap / offset, 1), abs(offset)) for gap, offset in beside if gap / offset > 0)
            return min(gaps, default=(inf, 0))

        return distance

    def _pair(self, old: Item, new: Item, taken: list[tuple[Item, Item]]) -> None:
        del self.old[old], self.new[new]
        self.change.twins[new.path, new.index] = old
        taken.append((old, new))
