"""Checks that whatever saw an assignment from another function or module still sees it.

`from module import name` makes a copy, which a later `global` statement or patch does not reach.
"""

import ast
from collections import defaultdict
from typing import NamedTuple

from splitter.proof.change import ChangeMap
from splitter.proof.modules import Item
from splitter.proof.references import Reference
from splitter.proof.resolving import Cell, Meaning, Side


class _Use(NamedTuple):
    cell: Cell
    """Where it lands in the new code."""
    reference: Reference
    item: Item
    line: int


class Variables:
    """Gathers the reads and writes of each old cell."""

    def __init__(self, change: ChangeMap) -> None:
        self.change = change
        self.reads: dict[Cell, dict[tuple[object, ...], _Use]] = defaultdict(dict)
        self.writes: dict[Cell, list[tuple[Reference, _Use]]] = defaultdict(list)
        self.repeats: dict[ast.AST, set[Cell]] = defaultdict(set)
        """For the target of a patch, the cells that its repetitions patch."""

    def record(self, old: Reference, was: Meaning, item: Item, line: int, new: Reference, now: Meaning) -> None:
        if old.time == "typing":
            return
        # Retargeting changes the start of a dotted name, so the two are lined up from the end.
        for distance, (cell, new_cell) in enumerate(zip(reversed(was.cells), reversed(now.cells), strict=False)):
            if not cell or not new_cell:
                continue
            use = _Use(new_cell, new, item, line)
            if distance == 0 and old.action in ("rebind", "assign"):
                self.writes[cell].append((old, use))
            else:
                is_late_copy = bool(new.via) and not old.via and distance == len(new.chain) - 1
                self.reads[cell].setdefault((new_cell, old.time, is_late_copy), use)

    def check(self) -> None:
        change = self.change
        for cell, writes in self.writes.items():
            for old, write in writes:
                is_global = old.action == "rebind"
                seen_at = {cell} if is_global else _reach(change.before, cell)
                reached = {write.cell} if write.reference.action == "rebind" else _reach(change.after, write.cell)
                reached |= self.repeats[write.reference.node]
                for (_, time, is_late), read in (
                    entry for old_cell in seen_at for entry in self.reads[old_cell].items()
                ):
                    if (read.cell not in reached and (is_global or time == "call")) or (is_late and is_global):
                        self._report(read, f"{write.item.path}:{write.line} assigns")
                if is_global:
                    self._check_old_path(cell, write, reached)
        for gone, kept in change.merged.items():
            name = gone.defines[0]
            for _, write in (*self.writes.get((gone.path, name), ()), *self.writes.get((kept.path, name), ())):
                message = f"{gone.path} and {kept.path} now share one `{name}`, though this assigns to one of them"
                change.report("resolves", name, write.item.path, write.line, message)
        for module in change.old:
            for name in change.before.forwarding(module.path)[0]:
                reached = _reach(change.after, (change.successors.get(module.path, ""), name))
                for cell in _reach(change.before, (module.path, name)):
                    for (_, time, _), read in self.reads[cell].items():
                        if time == "call" and read.cell not in reached:
                            self._report(read, f"an assignment to {module.path} replaces")
            self._check_untouched_modules(module.path)

    def _check_untouched_modules(self, path: str) -> None:
        """Report a module outside the change that a rewritten forwarder no longer serves."""
        change, successor = self.change, self.change.successors.get(path)
        before, after = change.everything_open
        for name in {name for table in before.forwarding(path) for name in table} if successor else ():
            for other, _ in _reach(before, (path, name)) - _reach(after, (successor or "", name)):
                if not change.before.is_open(other):
                    message = f"an assignment to `{name}` in this module no longer reaches {other}"
                    change.report("resolves", name, successor or "", 1, message)

    def _check_old_path(self, cell: Cell, write: _Use, reached: set[Cell]) -> None:
        path, name = self.change.successors.get(cell[0]), cell[1]
        module = self.change.after.module(path or "")
        is_dropped = self.change.is_tidy and module and not self.change.after.attribute(module.path, name)
        if path and not is_dropped and not _reach(self.change.after, (path, name)) & reached:
            message = (
                f"`{name}` in this module no longer follows the variable that {write.item.path}:{write.line} assigns"
            )
            self.change.report("resolves", name, path, 1, message)

    def _report(self, read: _Use, assigner: str) -> None:
        name = read.cell[1]
        message = f"`{read.item.symbol}` reads a copy of `{name}`, which goes stale when {assigner} it"
        self.change.report("resolves", name, read.item.path, read.line, message)


def _reach(side: Side, cell: Cell) -> set[Cell]:
    """Return the cells that `module.name = value` changes."""
    reached = set()
    pending = [cell]
    while pending:
        path, name = current = pending.pop()
        if current not in reached:
            reached.add(current)
            copies, owners = side.forwarding(path)
            pending += [owners[name]] if name in owners else copies.get(name, ())
    return reached
