"""Collects changes to the blocks of a file, and renders them. Until then, new text has plain newlines."""

import ast
import re
from collections import defaultdict
from typing import Literal, NamedTuple

from splitter.carry import merging
from splitter.carry.blocks import Block
from splitter.carry.merging import Merged

_OPEN, _CLOSE = b"#<splitter-conflict-%d", b"#>splitter-conflict-%d"
_FENCED = re.compile(rb"#<splitter-conflict-(\d+)(?:\r\n|\n|\r)(.*?)#>splitter-conflict-\1(?:\r\n|\n|\r)", re.S)


class Spot(NamedTuple):
    """Beside a block, or at the end of the blocks inside it."""

    anchor: Block
    side: Literal["before", "after", "inside"]

    @property
    def container(self) -> Block:
        return self.anchor if self.side == "inside" or not self.anchor.parent else self.anchor.parent


class Insertion(NamedTuple):
    text: bytes
    gap_before: bytes = b""
    gap_after: bytes = b""
    rank: int = 0
    """Orders the insertions at one spot."""
    shares_line: bool = False


class FileDraft:
    def __init__(self, root: Block) -> None:
        self._root = root
        self._newline = root.source.newline
        self._replaced: dict[Block, bytes | None] = {}
        self._inserted: dict[Spot, list[Insertion]] = defaultdict(list)
        self._gaps: dict[Block, bytes] = {}
        self._opened: set[Block] = set()
        self._twice: list[Block] = []
        self.clashes: list[Merged] = []

    def replace(self, block: Block, text: bytes | None) -> None:
        """Give a block new text, or delete it if there is none."""
        if self._replaced.get(block, text or None) != (text or None):
            self._twice.append(block)
        self._replaced[block] = text or None
        self._open(block.parent)

    def insert(self, spot: Spot, insertion: Insertion) -> None:
        self._inserted[spot].append(insertion)
        self._open(spot.container)

    def set_gap(self, block: Block, gap: bytes) -> None:
        self._gaps[block] = gap
        self._open(block.parent)

    def overwritten(self) -> list[Block]:
        """Blocks on which one change hides another."""
        return [*self._twice, *(block for block in self._replaced if block in self._opened)]

    def settled(self, merged: Merged) -> bytes:
        """The merged text. A clash stands as the commit has it, between comments, so that imports can be fixed."""
        text = merging.side(merged, "theirs")
        if not any(isinstance(part, merging.Clash) for part in merged):
            return text
        self.clashes.append(merged)
        number = len(self.clashes) - 1
        return b"%b\n%b%b%b\n" % (_OPEN % number, text, b"" if text[-1:] in b"\n" else b"\n", _CLOSE % number)

    def render(self) -> bytes:
        data = self._root.source.data
        text = self._rendered(self._root)
        return text if data[-1:] in b"\r\n" or self.clashes else text.removesuffix(self._newline)

    def with_clashes(self, data: bytes, view: str, label: bytes = b"") -> bytes:
        """Rendered text, perhaps edited since, with each clash as `markers`, `base`, `ours` or `theirs`."""

        def expand(fenced: re.Match[bytes]) -> bytes:
            merged = self.clashes[int(fenced[1])]
            shown = merging.marked(merged, label, b"\n") if view == "markers" else merging.side(merged, view)
            stood = merging.side(merged, "theirs").splitlines(keepends=True)
            since = merging.hunks(stood, re.sub(rb"\r\n?", b"\n", fenced[2]).splitlines(keepends=True))
            mended = [hunk._replace(soft=True) for hunk in since]
            both = merging.merge(stood, mended, merging.hunks(stood, shown.splitlines(keepends=True)))
            return self._native(merging.side(both, "theirs"))

        return _FENCED.sub(expand, data)

    def _open(self, block: Block | None) -> None:
        while block:
            self._opened.add(block)
            block = block.parent

    def _native(self, text: bytes) -> bytes:
        return re.sub(rb"\r\n|\n|\r", self._newline, text)

    def _rendered(self, block: Block) -> bytes:
        if block in self._replaced:
            return self._native(self._replaced[block] or b"")
        if block not in self._opened or not block.body:
            return block.raw
        head, _, tail = block.body
        if block.display:
            return self._entries(block, self._rendered(head)) + self._rendered(tail)
        return self._rendered(head) + self._statements(block) + self._rendered(tail)

    def _at(self, anchor: Block, side: Literal["before", "after", "inside"]) -> list[Insertion]:
        return sorted(self._inserted.get(Spot(anchor, side), ()), key=lambda insertion: insertion.rank)

    def _statements(self, block: Block) -> bytes:
        parts: list[bytes] = []
        wanted = b""

        def add(gap: bytes, text: bytes) -> None:
            if not parts:
                gap = block.children[0].gap if block.children else b""
            parts.extend([gap, text if text[-1:] in b"\r\n" else text + self._newline])

        def insert(insertions: list[Insertion]) -> None:
            nonlocal wanted
            for insertion in insertions:
                add(_wider(wanted, self._native(insertion.gap_before)), self._native(insertion.text))
                wanted = self._native(insertion.gap_after)

        for child in block.children:
            gap = child.gap
            if before := self._at(child, "before"):
                wanted, gap = _wider(wanted, gap), b""
                insert(before)
            wanted = self._native(self._gaps[child]) if child in self._gaps else _wider(wanted, gap)
            if text := self._rendered(child):
                add(wanted, text)
                wanted = b""
            insert(self._at(child, "after"))
        insert(self._at(block, "inside"))
        if block.is_class and all(line.strip()[:1] in (b"", b"#") for line in b"".join(parts).splitlines()):
            parts.append(block.children[0].indent + b"pass" + self._newline)
        return b"".join(parts)

    def _entries(self, block: Block, head: bytes) -> bytes:
        """Render a literal's entries. Those that share a line go on sharing it."""
        parts = [head]

        def add(gap: bytes, text: bytes, opens: bool, closes: bool) -> None:
            at_line_start = parts[-1][-1:] in b"\r\n"
            closes |= b"#" in text.rstrip().splitlines()[-1].rpartition(b",")[2] or text.startswith(b"#<")
            if not at_line_start and (opens or text.lstrip().startswith(b"#")):
                parts.append(self._newline)
            elif not at_line_start:
                gap, text = b"", (b" " if len(parts) > 1 else b"") + text.lstrip()
            parts.append(gap + (text if closes else text.rstrip()))

        def insert(insertions: list[Insertion], inline: bool) -> None:
            for new in insertions:
                own_line = not (inline and new.shares_line)
                add(self._native(new.gap_before), self._native(new.text), own_line, own_line)

        for child in block.children:
            inline = not (child.opens_line and child.closes_line)
            insert(self._at(child, "before"), inline)
            after = self._at(child, "after")
            changed = child in self._replaced or inline or child.comma_at is not None
            text = self._native(self._replaced.get(child, b"".join(child.lines())) or b"") if changed else child.raw
            if child in self._opened and child not in self._replaced:
                text = self._rendered(child)
                comma = len(text) - (child.end - (child.comma_at or child.end))
                text = text[:comma] + b"," * (child.comma_at is not None) + text[comma:]
            if text:
                gap = self._native(self._gaps[child]) if child in self._gaps else child.gap
                add(gap, text, child.opens_line and not inline, child.closes_line and not (inline and after))
            insert(after, inline)
            if child.closes_line and parts[-1][-1:] not in b"\r\n":
                parts.append(self._newline)
        insert(self._at(block, "inside"), inline=head[-1:] not in b"\r\n")
        had_comma = bool(block.children) and block.children[-1].comma_at is None
        is_one_tuple = isinstance(block.display, ast.Tuple) and sum(bool(part.strip()) for part in parts[1:]) == 1
        if len(parts) > 1 and not had_comma and not is_one_tuple:
            last = -2 if parts[-1] == self._newline else -1
            if b"#" not in parts[last]:
                parts[last] = re.sub(rb",(\s*)\Z", rb"\1", parts[last])
        return b"".join(parts)


def _wider(one: bytes, other: bytes) -> bytes:
    return max(other, one, key=lambda gap: len(gap.splitlines()))
