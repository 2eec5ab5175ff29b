"""Decides which block of one version is which block of another."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from splitter.carry.blocks import Block
from splitter.carry.merging import differences
from splitter.writing.alignment import longest_rising

Pairs = dict[Block, Block]

_WORD = re.compile(rb"\w+|[^\w\s]")
_MOST_COMPARISONS = 100_000


class Likeness:
    """From 0 to 1, the share of adjacent words that two blocks have in common."""

    def __init__(self) -> None:
        self._words: dict[Block, Counter[tuple[bytes, bytes]]] = {}

    def __call__(self, one: Block, other: Block) -> float:
        first, second = self._of(one), self._of(other)
        return 2 * (first & second).total() / (first.total() + second.total() or 1)

    def _of(self, block: Block) -> Counter[tuple[bytes, bytes]]:
        if block not in self._words:
            words = _WORD.findall(block.raw)
            self._words[block] = Counter(zip([b"", *words], words, strict=False))
        return self._words[block]


def pair(
    olds: Sequence[Block],
    news: Sequence[Block],
    threshold: float,
    trust: Callable[[Block, Block], float] = lambda old, new: 1,
) -> Pairs:
    """Pair by text, then by label, then by a likeness of at least `threshold`.

    `trust` says what an equal label is worth: a pair is made if that and its likeness add up to the threshold.
    """
    pairs = _pair_by_text(olds, news)
    likeness = Likeness()
    taken = set(pairs.values())

    def take(scored: list[tuple[float, Block, Block]]) -> None:
        for score, old, new in sorted(scored, key=lambda item: -item[0]):
            if score >= threshold and old not in pairs and new not in taken:
                pairs[old] = new
                taken.add(new)

    rivals: dict[str, tuple[list[Block], list[Block]]] = defaultdict(lambda: ([], []))
    for side, blocks in enumerate((olds, news)):
        for block in blocks:
            if block not in pairs and block not in taken and block.label:
                rivals[block.label][side].append(block)
    for before, after in rivals.values():
        if len(before) == len(after) == 1 and trust(before[0], after[0]) >= threshold:
            take([(1, before[0], after[0])])
        else:
            take([(trust(old, new) + likeness(old, new), old, new) for old in before for new in after])
    before, after = [old for old in olds if old not in pairs], [new for new in news if new not in taken]
    if len(before) * len(after) <= _MOST_COMPARISONS:
        take([(likeness(old, new), old, new) for old in before for new in after if _comparable(old, new)])
    return pairs


def out_of_order(olds: Sequence[Block], news: Sequence[Block], pairs: Pairs) -> set[Block]:
    """The fewest old blocks that must have moved, for the rest to have kept their order."""
    position = {block: index for index, block in enumerate(news)}
    paired = [old for old in olds if old in pairs]
    in_order = longest_rising([(position[pairs[old]], index) for index, old in enumerate(paired)])
    return set(paired) - {paired[index] for _, index in in_order}


def _pair_by_text(olds: Sequence[Block], news: Sequence[Block]) -> Pairs:
    """Pair the blocks of equal text. Their neighbours decide between duplicates."""
    pairs: Pairs = {}
    spare: dict[bytes, list[Block]] = defaultdict(list)
    old_at = new_at = 0
    for start, end, first, last in differences([old.key for old in olds], [new.key for new in news]):
        pairs.update(zip(olds[old_at:start], news[new_at:first], strict=True))
        for new in news[first:last]:
            spare[new.key].append(new)
        old_at, new_at = end, last
    pairs.update(zip(olds[old_at:], news[new_at:], strict=True))
    pairs.update({old: spare[old.key].pop(0) for old in olds if old not in pairs and spare[old.key]})
    return pairs


def _comparable(old: Block, new: Block) -> bool:
    """Whether two blocks may be one. A chunk is much like its literal, and a mixin like its class, but they aren't."""
    if old.path != new.path and (old.is_class or (old.is_top and old.display)) and old.label != new.label:
        return False
    sizes = sorted((len(old.key), len(new.key)))
    return old.kind == new.kind and old.is_class == new.is_class and sizes[1] <= 4 * sizes[0]
