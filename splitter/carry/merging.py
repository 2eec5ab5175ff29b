"""Merges lines three ways. The edits that a split makes give way to real ones."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple


class Hunk(NamedTuple):
    """`base[start:end]` became `lines`."""

    start: int
    end: int
    lines: tuple[bytes, ...]
    soft: bool = False
    """It only adapts the same code to its new file, and can be made again."""


class Clash(NamedTuple):
    base: bytes
    ours: bytes
    theirs: bytes


class _Sided(NamedTuple):
    hunk: Hunk
    is_ours: bool


Merged = list[bytes | Clash]


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int, int, int]]:
    """The ranges of `old` and `new` that differ. The common ends are cut first, since difflib is slow on them."""
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=shorter > 3000)
    for tag, *bounds in matcher.get_opcodes():
        if tag != "equal":
            yield head + bounds[0], head + bounds[1], head + bounds[2], head + bounds[3]


def hunks(base: Sequence[bytes], changed: Sequence[bytes], adapted: Sequence[bytes] | None = None) -> list[Hunk]:
    """What changed. `adapted` stands line for line for `changed`, and supplies the new text."""
    lines = changed if adapted is None else adapted
    return [Hunk(start, end, tuple(lines[first:last])) for start, end, first, last in differences(base, changed)]


def merge(base: Sequence[bytes], ours: list[Hunk], theirs: list[Hunk]) -> Merged:
    """Apply both sides' hunks. As in git, hard hunks clash when they overlap or touch, unless they agree."""
    kept = [hunk for hunk in ours if not (hunk.soft and any(_overlap(hunk, other) for other in theirs))]
    pending = sorted([*(_Sided(hunk, True) for hunk in kept), *(_Sided(hunk, False) for hunk in theirs)], key=_order)
    merged: Merged = []
    done = 0
    while pending:
        group = [first := pending.pop(0)]
        start, end = first.hunk.start, first.hunk.end
        while pending and not first.hunk.soft and _joins(pending[0].hunk, end):
            group.append(pending.pop(0))
            end = max(end, group[-1].hunk.end)
        merged += base[done:start]
        mine = _applied(base, start, end, [each.hunk for each in group if each.is_ours])
        yours = _applied(base, start, end, [each.hunk for each in group if not each.is_ours])
        if mine == yours or all(each.is_ours == first.is_ours for each in group):
            merged.append(mine if first.is_ours else yours)
        else:
            merged.append(Clash(b"".join(base[start:end]), mine, yours))
        done = end
    return [*merged, *base[done:]]


def side(merged: Merged, name: str) -> bytes:
    """The text with every clash settled for `base`, `ours` or `theirs`."""
    return b"".join(getattr(part, name) if isinstance(part, Clash) else part for part in merged)


def marked(merged: Merged, label: bytes, newline: bytes) -> bytes:
    """The text with git's conflict markers."""
    text = b""
    for part in merged:
        if isinstance(part, Clash):
            for marker, lines in ((b"<<<<<<< HEAD", part.ours), (b"=======", part.theirs), (b">>>>>>> " + label, b"")):
                text += (b"" if text[-1:] in b"\r\n" else newline) + marker + newline + lines
        else:
            text += part
    return text


def _overlap(soft: Hunk, other: Hunk) -> bool:
    return soft.start < other.end and other.start < soft.end


def _joins(hunk: Hunk, end: int) -> bool:
    """Whether a hunk belongs with those that reach to `end`. A soft one may touch them."""
    return hunk.start < end if hunk.soft else hunk.start <= end


def _order(item: _Sided) -> tuple[int, int, int]:
    """At one place, a late import goes before the new lines that may need it, but after a new docstring."""
    hunk = item.hunk
    is_docstring = b"".join(hunk.lines).lstrip().lstrip(b"r").startswith((b'"""', b"'''"))
    return hunk.start, hunk.end, 1 if hunk.soft else 0 if is_docstring else 2


def _applied(base: Sequence[bytes], start: int, end: int, changes: list[Hunk]) -> bytes:
    parts: list[bytes] = []
    for hunk in changes:
        parts += [*base[start : hunk.start], *hunk.lines]
        start = hunk.end
    return b"".join([*parts, *base[start:end]])
