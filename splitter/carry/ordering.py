"""Stops a carry whose new code would run out of turn, or not at all, because of how the new modules load."""

from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from splitter.carry.blocks import Block
from splitter.carry.context import MergeContext
from splitter.carry.effects import block_effects, has_side_effects, newly_running, shared_by
from splitter.carry.snapshot import Snapshot
from splitter.facts.imported import affects_others, loading_effects, module_acts
from splitter.facts.ordering import shared_state
from splitter.facts.state import OWN, PROJECT, Effects, State
from splitter.project.modules import leaf_of, lineage
from splitter.project.reach import closure, directly_loaded, named_anywhere
from splitter.project.risks import RiskKind

_WAY_OUT = "If that doesn't matter, `git add` this file as it is."


class _Inversion(NamedTuple):
    first: Block
    second: Block
    state: State


def check_effects(context: MergeContext, origin: str) -> None:
    """Check the blocks of one file that the commit makes do more at import time."""
    if len(context.group(origin)) < 2:
        return
    fresh = list(newly_running(context.theirs.module(origin), context.base.module(origin)))
    _check_imports(context, origin, fresh)
    if not fresh:
        return
    effects = block_effects(context.theirs, origin)
    before, after = (_RunOrder(context, origin, snapshot) for snapshot in (context.ours, context.result))
    for block in (block for block in fresh if block in effects):
        if (carried := after.find(block)) is None:
            continue
        for first, second, state in after.inversions(block, effects):
            if not _upstream_reordered(context, origin, before, second if first is block else first):
                touched = f"`{'.'.join(state[1:])}`" if state[0] in (OWN, PROJECT) else "what lies outside the project"
                reason = f"`{first.title}` would no longer run before `{second.title}`, and both may touch {touched}."
                context.stop(carried.path, carried.line, f"{reason} Move one of them. {_WAY_OUT}")
                break
        if affects_others(effects[block]) and (importer := _importer_that_skips(context, origin, carried.path)):
            reason = f"{importer} imported {origin} before the split, and won't run `{block.title}`."
            context.stop(carried.path, carried.line, f"{reason} Import this module there. {_WAY_OUT}")


def _check_imports(context: MergeContext, origin: str, fresh: Collection[Block]) -> None:
    """Stop at a new import whose effect an importer would miss, or where an import and code change places."""
    theirs, project = context.theirs.module(origin), context.theirs.project
    known = {each.identity for each in context.base.module(origin).imports}
    new = [each for each in theirs.imports if each.identity not in known and not each.for_typing]
    old = [each for each in theirs.imports_in_mid_file if each.identity in known] if fresh else []
    effects = cache(partial(block_effects, context.theirs, origin))
    order = cache(partial(_RunOrder, context, origin, context.result))
    for imported in (*new, *old):
        start, file = theirs.block_of(imported).start, context.theirs.file_of(imported, origin)
        if not file or context.is_split(file):
            continue
        is_new = imported.identity not in known
        if is_new and module_acts(project, file) and (importer := _importer_that_skips(context, origin, file)):
            reason = f"{importer} imported {origin} before the split, and won't load {file}."
            context.stop(context.group(origin)[0], None, f"{reason} Import that module there. {_WAY_OUT}")
        if not any(block.is_code and block.start < start for block in theirs.blocks):
            continue
        for block in (block for block in effects() if is_new or block in fresh):
            state, found = shared_state(effects()[block], loading_effects(project, file)), order().find(block)
            if state and found and order().is_before_import(found, file) != (block.start < start):
                reason = f"`{block.title}` and the import of {file} would change places, and both touch {state}."
                context.stop(found.path, found.line, f"{reason} Move one of them. {_WAY_OUT}")
                break


class _RunOrder:
    """The order in which the blocks of a group run, in one version of the project."""

    def __init__(self, context: MergeContext, origin: str, snapshot: Snapshot) -> None:
        self._snapshot, self._facade, self._group = snapshot, context.facade(origin), context.group(origin)
        self._files = {*self._group, *context.inner_facades(origin)}
        self._positions: dict[str, dict[Block, int]] = {}
        blocks = [block for path in self._group for block in _with_entries(snapshot.module(path).blocks)]
        self._by_key = {block.key: block for block in blocks}
        self._by_label = {block.label: block for block in blocks if block.label}

    def find(self, block: Block) -> Block | None:
        """What a block of the whole module is here."""
        return self._by_key.get(block.key) or self._by_label.get(block.label)

    def inversions(self, block: Block, effects: dict[Block, Effects]) -> Iterator[_Inversion]:
        """The blocks that share state with one, and may change places with it."""
        for other in effects:
            first, second = sorted((block, other), key=lambda each: each.start)
            is_swapped = other.top is not block.top and self._may_run_first(self.find(second), self.find(first))
            if is_swapped and (state := shared_by(effects[first], effects[second])):
                yield _Inversion(first, second, state)

    def is_before_import(self, block: Block, file: str) -> bool:
        """Whether a block has run by the time that the old module, or one that it loads, first imports a file."""
        for each in self._run(self._facade or block.path, set()):
            imports = self._snapshot.module(each.path).imports_in(each) if each.kind == "import" else ()
            if each is block or any(self._snapshot.file_of(imported, each.path) == file for imported in imports):
                return each is block
        return True

    def _may_run_first(self, one: Block | None, other: Block | None) -> bool:
        if not one or not other:
            return False
        # Importing a module of a package runs the package first, but a sibling may be imported on its own.
        is_inside = self._facade and one.path.startswith(self._facade.removesuffix("__init__.py"))
        entries = {self._facade, None if is_inside else one.path}
        orders = (self._positions_from(entry) for entry in entries if entry)
        return any(one in order and order[one] < order.get(other, len(order)) for order in orders)

    def _positions_from(self, entry: str) -> dict[Block, int]:
        if entry not in self._positions:
            self._positions[entry] = {block: index for index, block in enumerate(self._run(entry, set()))}
        return self._positions[entry]

    def _run(self, path: str, started: set[str]) -> Iterator[Block]:
        started.add(path)
        module = self._snapshot.module(path)
        for block in module.blocks:
            for imported in module.imports_in(block) if block.kind == "import" or block.is_optional_import else ():
                file = None if imported.for_typing else self._snapshot.file_of(imported, path)
                packages = [f"{folder}/__init__.py" for folder in reversed(lineage(file or "")[1:])]
                for loaded in (*packages, file):
                    if loaded in self._files and loaded not in started:
                        yield from self._run(loaded, started)
            yield from _with_entries([block]) if block.is_code else [block]


def _with_entries(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in (block for block in blocks if block.is_code):
        yield from block.children if block.is_table else ()
        yield block


def _upstream_reordered(context: MergeContext, origin: str, ours: _RunOrder, block: Block) -> bool:
    """Whether the split itself didn't keep a block's order, which shows that the order doesn't matter."""
    effects = block_effects(context.base, origin)
    old = next((each for each in effects if each.key == block.key), None)
    return old is not None and any(ours.inversions(old, effects))


def _importer_that_skips(context: MergeContext, origin: str, location: str) -> str | None:
    """A file that the split pointed at other modules of the group, unless it already missed effects at `location`."""
    group, result = context.group(origin), context.result
    was_missed = location in group and has_side_effects(context.ours, location)
    if was_missed or context.ours.settings.allow.covers(RiskKind.IMPORTER, origin):
        return None
    stem = leaf_of(context.base.modules.name_of(origin)).encode()
    mentioning = (path for path in context.tracer.differing if stem in (context.base.read(path) or b""))
    for path in (path for path in mentioning if origin in named_anywhere(context.base.project, path)):
        loaded = closure({path, *named_anywhere(result.project, path)}, partial(directly_loaded, result.project))
        if path not in group and location not in loaded and loaded.intersection(group):
            return path
    return None
