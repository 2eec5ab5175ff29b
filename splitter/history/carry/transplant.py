"""Landing the blocks that a commit changed on their counterparts, in whichever files those are now."""

from dataclasses import dataclass
from typing import Literal

from splitter import boilerplate
from splitter.history.carry import merging
from splitter.history.carry.crossing import Crossing
from splitter.history.carry.drafts import Draft, Insertion, Spot
from splitter.history.carry.loading import ImportGraph
from splitter.history.carry.merging import Clash, Merged
from splitter.history.carry.outcome import Landing
from splitter.history.carry.outline import DOCSTRING, Block
from splitter.history.carry.pairing import out_of_order, pair
from splitter.history.carry.placing import Placer, can_live_in_mixin
from splitter.history.carry.snapshot import Meaning
from splitter.history.carry.spelling import Speller
from splitter.history.carry.uncertain import is_optional_import

_SAME_BLOCK = 0.5
_GENERATED = (boilerplate.COPIES, boilerplate.OWNERS, boilerplate.FORWARDER)


@dataclass(eq=False)
class Change:
    """What the commit did to one block. With `ours` the block is there; with `spot` its new text goes elsewhere."""

    base: Block | None
    theirs: Block | None
    ours: Block | None = None
    spot: Spot | None = None

    @property
    def destination(self) -> str | None:
        return self.spot.anchor.path if self.spot else self.ours.path if self.ours else None


class Transplant:
    """One file of the commit. Every file is planned before any is written, as imports depend on all the homes."""

    def __init__(self, crossing: Crossing, graph: ImportGraph, path: str) -> None:
        self._crossing = crossing
        self._path = path
        self._trace = crossing.tracer.trace(path)
        self._spots: dict[Block, Spot] = {}
        self._placer = Placer(crossing, graph, path, self._spots)
        self._unplaced: list[tuple[Change, Block | None]] = []
        self._gaps: dict[Block, bytes] = {}
        self.changes: list[Change] = []

    def plan(self) -> None:
        crossing = self._crossing
        base, theirs = crossing.base.module(self._path).root, crossing.theirs.module(self._path).root
        self._compare(base, theirs)
        for change in self.changes:
            self._record(change)
        # Entries and members come first: a new helper may have to go where they use it. Comments follow their code.
        ordered = sorted(self._unplaced, key=lambda item: _placing_order(item[0].theirs))
        for change, container in ordered:
            assert change.theirs is not None
            stays_home = change.ours and change.theirs.kind == "definition" and change.theirs.top is change.theirs
            change.spot = self._placer.place(
                change.theirs, container, change.ours.path if stays_home and change.ours else None
            )
            if change.spot is None and change.ours:
                self._spots[change.theirs] = Spot(change.ours, "after")
            elif change.spot is None:
                home = crossing.family(self._path)[0]
                crossing.stop(
                    home,
                    None,
                    f"`{change.theirs.title}` is new, and what it belongs in is gone upstream. Add it by hand.",
                )
                continue
            else:
                self._spots[change.theirs] = change.spot
                crossing.inserted.add(change.theirs)
            self.changes.append(change)
            self._record(change)

    def write(self, drafts: dict[str, Draft], speller: Speller) -> None:
        def draft_of(path: str) -> Draft:
            if path not in drafts:
                drafts[path] = Draft(self._crossing.ours.module(path).root)
            return drafts[path]

        for spot, insertion in self._placer.cuts:
            draft_of(spot.anchor.path).insert(spot, insertion)
        for block, gap in self._gaps.items():
            draft_of(block.path).set_gap(block, gap)
        for change in sorted(self.changes, key=lambda change: (change.theirs or change.base).start):  # type: ignore[union-attr]
            destination = change.destination
            assert destination is not None
            merged = self._merged(change, speller, destination)
            text = draft_of(destination).settled(merged)
            if change.ours:
                draft_of(change.ours.path).replace(change.ours, None if change.spot else text)
            if change.spot and change.theirs and text.strip():
                draft_of(destination).insert(change.spot, _insertion(change.theirs, text))
            self._report(change, destination, any(isinstance(part, Clash) for part in merged))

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
                if (
                    old.gap != new.gap
                    and old.gap == ours.gap
                    and index
                    and self._counterpart(olds[index - 1]) is _previous(ours)
                ):
                    self._gaps[ours] = new.gap
            elif ours:
                self._unplaced.append((Change(old, new, ours), container))
                continue
            elif old.kind == "entry":
                self._anchor_run(old, new)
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
            return None  # imports that were rewritten are mended name by name
        return ours

    def _can_move(self, block: Block) -> bool:
        return block.label != "__all__" and not self._trace.is_scattered(block)

    def _anchor_import(self, old: Block, new: Block) -> None:
        """An import that the split rewrote, or marked for linters, is still a neighbour."""
        if old.top is not old or not (face := self._crossing.face(self._path)):
            return
        module = self._crossing.ours.module(face)
        wanted = {binding.identity for binding in self._crossing.base.module(self._path).bindings_in(old)}
        same = {each.statement for name, *_ in wanted for each in module.importing(name) if each.identity in wanted}
        if block := next((block for block in reversed(module.blocks) if same.intersection(block.nodes)), None):
            self._spots[new] = Spot(block, "after")

    def _anchor_run(self, old: Block, new: Block) -> None:
        """A run that is inline in ours stands for its last entry."""
        run = self._crossing.base.run_of(old)
        last = run and run.children and self._crossing.tracer.trace(run.path).counterpart(run.children[-1])
        if last:
            self._spots[new] = Spot(last, "after")

    def _edit(self, old: Block, new: Block, ours: Block | None, container: Block | None) -> None:
        if old.kind == "import" and not ours or self._is_bookkeeping(old, ours):
            return
        if old.body and new.body and old.is_class == new.is_class and self._is_in_parts(old, ours):
            self._compare(old, new)
        elif ours is None:
            self._unplaced.append((Change(old, new), container))
        elif (
            ours.top is not ours
            and ours.parent is not container
            and container
            and old.top.is_class
            and can_live_in_mixin(old) > can_live_in_mixin(new)
        ):
            del self._spots[new]
            self._unplaced.append((Change(old, new, ours), container))
        else:
            self.changes += [Change(old, new, each) for each in (ours, *self._trace.copies(old))]

    def _is_in_parts(self, old: Block, ours: Block | None) -> bool:
        """Whether a class or literal is cut up differently on the two sides, so that its children go one by one."""
        crossing = self._crossing
        if self._trace.is_scattered(old):
            return True
        if not (ours and ours.body) or ours.key == old.key:
            return False
        if old.is_class:
            parts = list(crossing.base.bases_of(old))
        else:
            parts = [run for entry in old.children if (run := crossing.base.run_of(entry))]
        is_inlined = any(crossing.tracer.follow(Meaning(part.path, part.label)) is None for part in parts)
        return is_inlined or old.label == "__all__" or bool(old.display and crossing.face(self._path) is None)

    def _edit_frame(self, old: Block, new: Block) -> None:
        if ours := self._trace.counterpart(old):
            self.changes.append(Change(old, new, ours))
        elif (
            b"".join(old.key.split(b"]")) != b"".join(new.key.split(b"]"))
            and old.key.count(b"import") == new.key.count(b"import") == 0
        ):
            home = self._crossing.family(self._path)[0]
            self._crossing.stop(
                home,
                None,
                f"the first or last lines of `{new.title}` changed, and have no match here. Mend it by hand.",
            )

    def _delete(self, old: Block, ours: Block | None) -> None:
        if self._is_bookkeeping(old, ours):
            return
        if ours:
            self.changes += [Change(old, None, each) for each in (ours, *self._trace.copies(old))]
        elif self._trace.is_scattered(old):
            for child in old.children:
                self._delete(child, self._trace.counterpart(child))

    def _add(self, base: Block, new: Block, container: Block | None) -> None:
        """Upstream may have added the same thing, or something else of the same name."""
        crossing = self._crossing
        if new.kind == "import" and (crossing.face(self._path) is None or not self._is_plain_import(new)):
            return
        if self._only_joins_pieces(new) or (new.label == DOCSTRING and base.kind == "module" and not container):
            return
        is_unique = (
            new.label not in ("", "_") and (new.kind != "entry" or len(new.nodes) == 2) and new.kind != "statement"
        )
        is_unique &= not any(other.label == new.label for other in base.children)
        rivals = self._trace.additions(base)
        rival = next((other for other in rivals if other.key == new.key and new.kind != "comment"), None)
        rival = rival or next((other for other in rivals if is_unique and other.label == new.label), None)
        if rival is None:
            self._unplaced.append((Change(None, new), container))
        else:
            self._spots[new] = Spot(rival, "after")
            self.changes.append(Change(None, new, rival))

    def _only_joins_pieces(self, new: Block) -> bool:
        """Whether a new block is what a split module needs, and a whole one has no use for."""
        crossing, home = self._crossing, self._crossing.family(self._path)[0]
        if new.label in _GENERATED or boilerplate.FORWARDER.encode() in new.key:
            return True
        if is_optional_import(new):
            bindings = crossing.theirs.module(self._path).bindings_in(new)
            sources = {crossing.theirs.file_of(binding, self._path) for binding in bindings}
            return all(path and crossing.is_split(path) and crossing.family(path) == [home] for path in sources)
        extends_list = new.kind == "statement" and b"__all__+=" in new.key
        had_list = crossing.base.module(self._path).binds("__all__")
        return extends_list and had_list and not crossing.ours.module(home).binds("__all__")

    def _is_plain_import(self, block: Block) -> bool:
        """A new statement that can go in as it is; any other is added name by name."""
        crossing, face = self._crossing, self._crossing.face(self._path) or ""
        bindings = crossing.theirs.module(self._path).bindings_in(block)
        there = {binding.identity for binding in crossing.ours.module(face).bindings}
        return not any(
            binding.identity in there or crossing.is_split(crossing.theirs.file_of(binding, self._path))
            for binding in bindings
        )

    def _is_bookkeeping(self, old: Block, ours: Block | None) -> bool:
        """What only a split module needs, on the way to a tree that has none of it."""
        if old.label == "__all__":
            return ours is None or bool(old.display and not ours.display)
        is_run = old.kind == "entry" and self._crossing.base.run_of(old) is not None
        return ours is None and (
            old.label in _GENERATED
            or is_run
            or old.label == DOCSTRING
            and not self._trace.counterpart(old.parent or old)
        )

    def _record(self, change: Change) -> None:
        destination = change.destination
        assert destination is not None
        if self._path not in self._crossing.origins[destination]:
            self._crossing.origins[destination].append(self._path)
        if change.theirs:
            for name in change.theirs.names if change.theirs.top is change.theirs else ():
                self._crossing.placed.setdefault(Meaning(self._path, name), destination)
            self._placer.note_reads(change.theirs, destination)

    def _merged(self, change: Change, speller: Speller, destination: str) -> Merged:
        base, theirs, ours = change.base, change.theirs, change.ours
        beside = change.spot.anchor if change.spot and change.spot.side != "inside" else ours
        if change.spot and change.spot.side == "inside":
            beside = next(iter(change.spot.anchor.children), None)
        indent = (
            beside.indent if beside and (beside.opens_line and beside.kind != "comment" or beside is ours) else None
        )
        spelled = speller.lines(theirs, destination, indent) if theirs else []
        if not (base and ours):
            before, now = (b"".join(block.lines(indent)) if block else b"" for block in (base, ours))
            if (base or ours) and not (ours and theirs and ours.key == theirs.key):
                return [Clash(before, now, b"".join(spelled))]
            return [now] if ours else [*spelled]
        lines = base.lines(indent)
        mine = speller.our_hunks(base, ours, indent)
        if theirs is None:
            return [] if all(hunk.soft for hunk in mine) else [Clash(b"".join(lines), b"".join(ours.lines()), b"")]
        return merging.merge(lines, mine, merging.hunks(lines, theirs.lines(indent), spelled))

    def _report(self, change: Change, destination: str, clashes: bool) -> None:
        crossing, block = self._crossing, change.theirs or change.base
        assert block is not None
        if clashes:
            names = {
                name
                for each in (change.base, change.theirs, change.ours)
                if each and each.top is each
                for name in each.names
            }
            crossing.contested |= {Meaning(destination, name) for name in names}
            both = "was changed on both sides" if change.base else "was added on both sides"
            what = (
                "is deleted here and was changed upstream"
                if not change.theirs
                else both
                if change.ours
                else "is changed here and is gone upstream"
            )
            crossing.clashes[destination].append(f"`{block.title}` {what}")
        action: Literal["added", "edited", "deleted"] = (
            "deleted" if not change.theirs else "edited" if change.base else "added"
        )
        landing = Landing(action, block.title, destination)
        if block.is_code and crossing.is_split(self._path) and landing not in crossing.landings:
            crossing.landings.append(landing)


def join_moves(transplants: list[Transplant]) -> None:
    """A definition that goes from one piece to another, where ours has the two in one file, is only edited."""
    deletions = {
        (change.ours.path, change.ours.label): (transplant, change)
        for transplant in transplants
        for change in transplant.changes
        if change.theirs is None and change.ours and change.ours.names and change.ours.top is change.ours
    }
    for change in (change for transplant in transplants for change in list(transplant.changes)):
        new = change.theirs
        if (
            change.base is None
            and new
            and new.top is new
            and (found := deletions.pop((change.destination or "", new.label), None))
        ):
            owner, deletion = found
            owner.changes.remove(deletion)
            change.base, change.ours, change.spot = deletion.base, deletion.ours, None


def _placing_order(block: Block | None) -> tuple[bool, bool, int]:
    assert block is not None
    return block.kind == "comment", block.top is block, block.start


def _previous(block: Block) -> Block | None:
    siblings = block.parent.children if block.parent else []
    index = siblings.index(block)
    return siblings[index - 1] if index else None


def _insertion(block: Block, text: bytes) -> Insertion:
    assert block.parent is not None
    siblings = block.parent.children
    index = siblings.index(block)
    following = siblings[index + 1].gap if index + 1 < len(siblings) else block.gap
    return Insertion(
        text,
        block.gap if index else following if block.kind != "entry" else b"",
        following,
        block.start,
        not (block.opens_line and block.closes_line),
    )
