"""Which lines two texts share."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

# `difflib` takes quadratic time, so it gets only the short stretches that have no unique line.
_MOST_PAIRS_FOR_DIFFLIB = 250_000


def shared_lines(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """Pairs of indexes of equal lines, rising on both sides. This is patience diff: unique lines anchor the rest."""
    pairs = []
    pending = [(0, len(old), 0, len(new))]
    while pending:
        old_start, old_end, new_start, new_end = pending.pop()
        while old_start < old_end and new_start < new_end and old[old_start] == new[new_start]:
            pairs.append((old_start, new_start))
            old_start, new_start = old_start + 1, new_start + 1
        while old_start < old_end and new_start < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            pairs.append((old_end, new_end))
        if old_start == old_end or new_start == new_end:
            continue
        left, right = old[old_start:old_end], new[new_start:new_end]
        if anchors := longest_rising(unique_pairs(left, right)):
            anchors = [(old_start + i, new_start + j) for i, j in anchors]
            pairs += anchors
            starts = [(old_start, new_start), *((i + 1, j + 1) for i, j in anchors)]
            pending += [(a, i, b, j) for (a, b), (i, j) in zip(starts, [*anchors, (old_end, new_end)], strict=True)]
        elif len(left) * len(right) <= _MOST_PAIRS_FOR_DIFFLIB:
            blocks = SequenceMatcher(None, left, right).get_matching_blocks()
            pairs += [(old_start + i + k, new_start + j + k) for i, j, size in blocks for k in range(size)]
    return sorted(pairs)


def unique_pairs(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """The indexes of each line that is once in both texts, in the order of the new one."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: index for index, line in enumerate(old) if in_old[line] == 1}
    return [(places[line], index) for index, line in enumerate(new) if in_new[line] == 1 and line in places]


def longest_rising(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest selection of pairs whose first numbers rise."""
    tops: list[int] = []
    lengths = []
    for first, _ in pairs:
        length = bisect_left(tops, first)
        tops[length : length + 1] = [first]
        lengths.append(length)
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - len(chosen) - 1:
            chosen.append(pair)
    return chosen[::-1]
