"""Merges the blocks that a commit changed into their counterparts, in whichever files those are now."""

from dataclasses import dataclass
from typing import Literal

from splitter.carry import merging
from splitter.carry.adapting import Adapter
from splitter.carry.blocks import DOCSTRING, Block
from splitter.carry.context import MergeContext
from splitter.carry.drafts import FileDraft, Insertion, Spot
from splitter.carry.loading import ImportGraph
from splitter.carry.merging import Clash, Merged
from splitter.carry.outcome import Landing
from splitter.carry.pairing import out_of_order, pair
from splitter.carry.placing import Placer, can_live_in_mixin
from splitter.carry.snapshot import Meaning
from splitter.templates import boilerplate

_SAME_BLOCK = 0.5
_GENERATED = (boilerplate.COPIES, boilerplate.OWNERS, boilerplate.FORWARDER, boilerplate.REEXPORTED)


@dataclass(eq=False)
class BlockChange:
    """What the commit did to one block. With `ours` the block is there; with `spot` its new text goes elsewhere."""

    base: Block | None
    theirs: Block | None
    ours: Block | None = None
    spot: Spot | None = None

    @property
    def block(self) -> Block:
        """The block as the commit leaves it or, if it is deleted, as it was."""
        block = self.theirs or self.base
        assert block is not None
        return block

    @property
    def destination(self) -> str:
        """The file that takes the change, once that is planned."""
        anchor = self.spot.anchor if self.spot else self.ours
        assert anchor is not None
        return anchor.path

    @property
    def action(self) -> Literal["added", "edited", "deleted"]:
        if not self.theirs:
            return "deleted"
        return "edited" if self.base else "added"

    @property
    def disagreement(self) -> str:
        """What a clash over it is about."""
        if not self.theirs:
            return "is deleted here and was changed upstream"
        if not self.ours:
            return "is changed here and is gone upstream"
        return "was changed on both sides" if self.base else "was added on both sides"


class Transplant:
    """One file of the commit. All are planned before any is written, as imports depend on where things go."""

    def __init__(self, context: MergeContext, graph: ImportGraph, path: str) -> None:
        self._context = context
        self._path = path
        self._trace = context.tracer.trace(path)
        self._spots: dict[Block, Spot] = {}
        self._placer = Placer(context, graph, path, self._spots)
        self._unplaced: list[tuple[BlockChange, Block | None]] = []
        self._gaps: dict[Block, bytes] = {}
        self.changes: list[BlockChange] = []

    def plan(self) -> None:
        context = self._context
        base, theirs = context.base.module(self._path).root, context.theirs.module(self._path).root
        self._compare(base, theirs)
        for change in self.changes:
            self._record(change)
        # Entries and members come first: a new helper may have to go where they use it. Comments follow their code.
        for change, container in sorted(self._unplaced, key=lambda item: _placing_order(item[0].block)):
            self._place(change, container)

    def write(self, drafts: dict[str, FileDraft], adapter: Adapter) -> None:
        def draft_of(path: str) -> FileDraft:
            if path not in drafts:
                drafts[path] = FileDraft(self._context.ours.module(path).root)
            return drafts[path]

        for spot, insertion in self._placer.cuts:
            draft_of(spot.anchor.path).insert(spot, insertion)
        for block, gap in self._gaps.items():
            draft_of(block.path).set_gap(block, gap)
        for change in sorted(self.changes, key=lambda change: change.block.start):
            merged = _merged(change, adapter)
            text = draft_of(change.destination).settled(merged)
            if change.ours:
                draft_of(change.ours.path).replace(change.ours, None if change.spot else text)
            if change.spot and change.theirs and text.strip():
                draft_of(change.destination).insert(change.spot, _insertion(change.theirs, text))
            self._report(change, any(isinstance(part, Clash) for part in merged))

    def _place(self, change: BlockChange, container: Block | None) -> None:
        block = change.block
        location = change.ours.path if change.ours and block.kind == "definition" and block.is_top else None
        change.spot = self._placer.place(block, container, only_in=location)
        if change.spot:
            self._spots[block] = change.spot
            self._context.inserted.add(block)
        elif change.ours:
            self._spots[block] = Spot(change.ours, "after")
        else:
            self._stop(f"`{block.title}` is new, and what it belongs in is gone upstream. Add it by hand.")
            return
        self.changes.append(change)
        self._record(change)

    def _stop(self, reason: str) -> None:
        self._context.stop(self._context.group(self._path)[0], None, reason)

    def _compare(self, base: Block, theirs: Block) -> None:
        olds, news = base.children, theirs.children
        pairs = pair(olds, news, _SAME_BLOCK)
        moved = out_of_order(olds, news, pairs)
        container = self._trace.counterpart(base)
        if base.body and theirs.body and base.kind != "module":
            for before, after in ((base.body.head, theirs.body.head), (base.body.tail, theirs.body.tail)):
                if before.raw.splitlines() != after.raw.splitlines():
                    self._edit_frame(before, after)
        for index, old in enumerate(olds):
            ours, new = self._counterpart(old), pairs.get(old)
            if new is None:
                self._delete(old, ours)
                continue
            if ours and not (old in moved and self._can_move(old)):
                self._spots[new] = Spot(ours, "after")
                is_respaced = index > 0 and ours.gap == old.gap != new.gap
                if is_respaced and self._counterpart(olds[index - 1]) is _previous(ours):
                    self._gaps[ours] = new.gap
            elif ours:
                self._unplaced.append((BlockChange(old, new, ours), container))
                continue
            elif old.kind == "entry":
                self._anchor_chunk(old, new)
            elif old.kind == "import":
                self._anchor_import(old, new)
            if old.raw != new.raw and (old.key != new.key or old.lines() != new.lines()):
                self._edit(old, new, ours, container)
        added = set(news) - set(pairs.values())
        for new in (new for new in news if new in added):
            self._add(base, new, container)

    def _counterpart(self, block: Block) -> Block | None:
        ours = self._trace.counterpart(block)
        if block.kind == "import" and ours and ours.key != block.key:
            return None  # imports that were rewritten are fixed name by name
        return ours

    def _can_move(self, block: Block) -> bool:
        return block.label != "__all__" and not self._trace.is_scattered(block)

    def _anchor_import(self, old: Block, new: Block) -> None:
        """Keep as a neighbour an import that the split rewrote, or marked for linters."""
        if not old.is_top or not (facade := self._context.facade(self._path)):
            return
        module = self._context.ours.module(facade)
        wanted = {imported.identity for imported in self._context.base.module(self._path).imports_in(old)}
        same = {each.statement for name, *_ in wanted for each in module.importing(name) if each.identity in wanted}
        if block := next((block for block in reversed(module.blocks) if same.intersection(block.nodes)), None):
            self._spots[new] = Spot(block, "after")

    def _anchor_chunk(self, old: Block, new: Block) -> None:
        """Anchor a chunk that is inline in ours at its last entry."""
        chunk = self._context.base.chunk_of(old)
        last = chunk and chunk.children and self._context.tracer.trace(chunk.path).counterpart(chunk.children[-1])
        if last:
            self._spots[new] = Spot(last, "after")

    def _edit(self, old: Block, new: Block, ours: Block | None, container: Block | None) -> None:
        if (old.kind == "import" and not ours) or self._is_bookkeeping(old, ours):
            return
        if old.body and new.body and old.is_class == new.is_class and self._is_in_parts(old, ours):
            self._compare(old, new)
        elif ours is None:
            self._unplaced.append((BlockChange(old, new), container))
        elif container and ours.parent is not container and _must_leave_mixin(old, new):
            del self._spots[new]
            self._unplaced.append((BlockChange(old, new, ours), container))
        else:
            self.changes += [BlockChange(old, new, each) for each in (ours, *self._trace.copies(old))]

    def _is_in_parts(self, old: Block, ours: Block | None) -> bool:
        """Whether a class or literal is cut up differently on the two sides, so that its children go one by one."""
        context = self._context
        if self._trace.is_scattered(old):
            return True
        if not (ours and ours.body) or ours.key == old.key:
            return False
        if old.is_class:
            parts = list(context.base.bases_of(old))
        else:
            parts = [chunk for entry in old.children if (chunk := context.base.chunk_of(entry))]
        is_inlined = any(context.tracer.follow(Meaning(part.path, part.label)) is None for part in parts)
        return is_inlined or old.label == "__all__" or bool(old.display and context.facade(self._path) is None)

    def _edit_frame(self, old: Block, new: Block) -> None:
        if ours := self._trace.counterpart(old):
            self.changes.append(BlockChange(old, new, ours))
        elif old.key.replace(b"]", b"") != new.key.replace(b"]", b"") and b"import" not in old.key + b" " + new.key:
            self._stop(f"the first or last lines of `{new.title}` changed, and have no match here. Change it by hand.")

    def _delete(self, old: Block, ours: Block | None) -> None:
        if self._is_bookkeeping(old, ours):
            return
        if ours:
            self.changes += [BlockChange(old, None, each) for each in (ours, *self._trace.copies(old))]
        elif self._trace.is_scattered(old):
            for child in old.children:
                self._delete(child, self._trace.counterpart(child))

    def _add(self, base: Block, new: Block, container: Block | None) -> None:
        """Plan a new block. Upstream may have added the same thing, or something else of the same name."""
        if new.kind == "import" and not self._is_plain_import(new):
            return
        if self._only_joins_modules(new) or (new.label == DOCSTRING and base.kind == "module" and not container):
            return
        is_named = new.kind == "definition" or (new.kind == "entry" and len(new.nodes) == 2)
        is_unique = is_named and new.label not in ("", "_") and all(other.label != new.label for other in base.children)
        rivals = self._trace.additions(base)
        rival = next((other for other in rivals if other.key == new.key and new.kind != "comment"), None)
        rival = rival or next((other for other in rivals if is_unique and other.label == new.label), None)
        if rival is None:
            self._unplaced.append((BlockChange(None, new), container))
        else:
            self._spots[new] = Spot(rival, "after")
            self.changes.append(BlockChange(None, new, rival))

    def _only_joins_modules(self, new: Block) -> bool:
        """Whether a new block is what a split module needs, and a whole one has no use for."""
        context, location = self._context, self._context.group(self._path)[0]
        if new.label in _GENERATED or boilerplate.FORWARDER.encode() in new.key:
            return True
        if new.is_optional_import:
            imports = context.theirs.module(self._path).imports_in(new)
            sources = {context.theirs.file_of(imported, self._path) for imported in imports}
            return all(path and context.is_split(path) and context.group(path) == [location] for path in sources)
        extends_list = new.kind == "statement" and b"__all__+=" in new.key
        had_list = context.base.module(self._path).binds("__all__")
        return extends_list and had_list and not context.ours.module(location).binds("__all__")

    def _is_plain_import(self, block: Block) -> bool:
        """A new statement that can go in as it is; any other is added name by name."""
        context, facade = self._context, self._context.facade(self._path)
        if facade is None or context.is_tidy(self._path):
            return False
        imports = context.theirs.module(self._path).imports_in(block)
        there = {imported.identity for imported in context.ours.module(facade).imports}
        return not any(
            imported.identity in there or context.is_split(context.theirs.file_of(imported, self._path))
            for imported in imports
        )

    def _is_bookkeeping(self, old: Block, ours: Block | None) -> bool:
        """What only a split module needs, on the way to a tree that has none of it."""
        if old.label in ("__all__", "__all__ +="):
            return ours is None or bool(old.display and not ours.display)
        if ours:
            return False
        is_chunk = old.kind == "entry" and self._context.base.chunk_of(old) is not None
        documents_new_module = old.label == DOCSTRING and not self._trace.counterpart(old.parent or old)
        return old.label in _GENERATED or is_chunk or documents_new_module

    def _record(self, change: BlockChange) -> None:
        destination = change.destination
        if self._path not in self._context.origins[destination]:
            self._context.origins[destination].append(self._path)
        if change.theirs:
            for name in change.theirs.names if change.theirs.is_top else ():
                self._context.placed.setdefault(Meaning(self._path, name), destination)
            self._placer.note_reads(change.theirs, destination)

    def _report(self, change: BlockChange, clashes: bool) -> None:
        context, block, destination = self._context, change.block, change.destination
        if clashes:
            versions = (each for each in (change.base, change.theirs, change.ours) if each and each.is_top)
            context.contested |= {Meaning(destination, name) for each in versions for name in each.names}
            context.clashes[destination].append(f"`{block.title}` {change.disagreement}")
        landing = Landing(change.action, block.title, destination)
        if block.is_code and context.is_split(self._path) and landing not in context.landings:
            context.landings.append(landing)


def join_moves(transplants: list[Transplant]) -> None:
    """Turn a definition's move between two files into an edit, where ours has the two as one file."""
    deletions = {
        (change.ours.path, change.ours.label): (transplant, change)
        for transplant in transplants
        for change in transplant.changes
        if change.theirs is None and change.ours and change.ours.names and change.ours.is_top
    }
    for change in (change for transplant in transplants for change in list(transplant.changes)):
        is_new = change.base is None and change.block.is_top
        if is_new and (found := deletions.pop((change.destination, change.block.label), None)):
            owner, deletion = found
            owner.changes.remove(deletion)
            change.base, change.ours, change.spot = deletion.base, deletion.ours, None


def _merged(change: BlockChange, adapter: Adapter) -> Merged:
    base, theirs, ours, indent = change.base, change.theirs, change.ours, _indent(change)
    adapted = adapter.lines(theirs, change.destination, indent) if theirs else []
    if base and ours:
        lines, mine = base.lines(indent), adapter.our_hunks(base, ours, indent)
        if theirs:
            return merging.merge(lines, mine, merging.hunks(lines, theirs.lines(indent), adapted))
        return [] if all(hunk.soft for hunk in mine) else [Clash(b"".join(lines), b"".join(ours.lines()), b"")]
    if not base and not ours:
        return [*adapted]
    before, now = (b"".join(block.lines(indent)) if block else b"" for block in (base, ours))
    return [now] if ours and theirs and ours.key == theirs.key else [Clash(before, now, b"".join(adapted))]


def _indent(change: BlockChange) -> bytes | None:
    """The indentation where the text lands, if a block there tells it."""
    beside = change.ours
    if spot := change.spot:
        beside = next(iter(spot.anchor.children), None) if spot.side == "inside" else spot.anchor
    tells = beside and (beside is change.ours or (beside.opens_line and beside.kind != "comment"))
    return beside.indent if beside and tells else None


def _must_leave_mixin(old: Block, new: Block) -> bool:
    return not old.is_top and old.top.is_class and can_live_in_mixin(old) and not can_live_in_mixin(new)


def _placing_order(block: Block) -> tuple[bool, bool, int]:
    return block.kind == "comment", block.is_top, block.start


def _previous(block: Block) -> Block | None:
    siblings = block.parent.children if block.parent else []
    index = siblings.index(block)
    return siblings[index - 1] if index else None


def _insertion(block: Block, text: bytes) -> Insertion:
    assert block.parent is not None
    siblings = block.parent.children
    index = siblings.index(block)
    following = siblings[index + 1].gap if index + 1 < len(siblings) else block.gap
    # The first statement has no gap above it to bring along, so it takes the one below.
    first_gap = b"" if block.kind == "entry" else following
    shares_line = not (block.opens_line and block.closes_line)
    return Insertion(text, block.gap if index else first_gap, following, block.start, shares_line)
