"""Asks the effect analysis what the blocks of a file do as it loads. It reads the whole file, so it is asked rarely."""

from bisect import bisect_right
from collections.abc import Iterator

from splitter.carry.blocks import Block
from splitter.carry.snapshot import OutlinedModule, Snapshot
from splitter.facts.imported import statement_effects
from splitter.facts.ordering import conflicts
from splitter.facts.state import Effects, State
from splitter.model.references import Use, When
from splitter.model.units import Kind


def block_effects(snapshot: Snapshot, path: str) -> dict[Block, Effects]:
    """What each top-level block and each entry of a big literal does, if anything."""
    module, found = snapshot.module(path), dict[Block, Effects]()
    for unit, effects in statement_effects(snapshot.project, path):
        if effects.reads or effects.changes or effects.outside:
            offset = module.source.line_starts[unit.line - 1] + getattr(unit.nodes[0], "col_offset", 0)
            block = _block_at(module.blocks, offset)
            block = _block_at(block.children, offset) if unit.kind is Kind.ENTRY and block.children else block
            found.setdefault(block, Effects()).absorb(effects)
    return found


def has_side_effects(snapshot: Snapshot, path: str) -> bool:
    """Whether loading a file may change or register anything."""
    return any(effects.changes or effects.acts for _, effects in statement_effects(snapshot.project, path))


def shared_by(one: Effects, other: Effects) -> State | None:
    """The state that makes the order of two blocks matter."""
    return next((state for _, _, state in conflicts({0: one, 1: other})), None)


def newly_running(module: OutlinedModule, older: OutlinedModule) -> Iterator[Block]:
    """The new and edited blocks that use more, as the module loads, than their older versions did."""
    for block in module.fresh_since(older):
        uses = uses_at_import(block)
        before = older.version_of(block.top)
        if before and block.is_top:
            uses -= uses_at_import(before)
        elif before:
            # Scanning a whole table is slow, and an entry that only hands on functions does what its neighbours do.
            named = (".".join(filter(None, chain)) for use, *chain in uses if use == Use.CALL.value or chain[1:])
            uses = {(name,) for name in named if name.encode() not in before.key}
        if uses:
            yield from block.children if block.is_top and block.is_table and not before else ()
            yield block


def uses_at_import(block: Block) -> set[tuple[str, ...]]:
    """How a block uses global names as it runs: the use, the name and its attributes."""
    running = (each for each in block.references if each.when is When.IMPORT) if block.is_code else ()
    return {(each.use.value, each.name, *each.attributes) for each in running}


def _block_at(blocks: list[Block], offset: int) -> Block:
    return blocks[max(bisect_right(blocks, offset, key=lambda block: block.start) - 1, 0)]
