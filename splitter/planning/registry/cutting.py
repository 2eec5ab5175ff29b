"""Cuts a sequence into few runs that each fit a module, at its most natural borders."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from splitter.planning.brief import Brief

_STEPS = 40
"""About how many places to cut are weighed within a module's length. This keeps the search linear."""
_FULL = 0.92
"""A module that is filled to the limit would be over it with the next entry."""
_UNEVENNESS, _PURITY, _TOGETHERNESS = 1.2, 1.6, 2.0
"""A run costs by the square of its size, and gains by how much of it bears one mark and by the helpers it takes in."""


class Item(NamedTuple):
    blocks: tuple[int, ...]
    border: float = 0.0
    """What a cut before it costs, where 1 is the cost of another module."""
    marks: Collection[str] = ()
    """A run is the better, the more of it bears one mark."""


class Span(NamedTuple):
    """A helper that joins the run which holds the items `first` to `last`, if one run does."""

    block: int
    first: int
    last: int


class Chunk(NamedTuple):
    items: range
    blocks: list[int]


def weight(brief: Brief, members: Iterable[int]) -> float:
    """Measures the share of a module that blocks fill."""
    blocks = (brief.graph.blocks[index] for index in members)
    return sum(max(block.lines / brief.max_lines, block.size / brief.max_bytes) for block in blocks)


def cut(brief: Brief, items: Sequence[Item], spans: Sequence[Span] = ()) -> list[Chunk]:
    """Cuts items into runs. Every run fits, unless it is a single item."""
    whole = _runs(items, spans, [0, len(items)])
    if len(items) < 2 or brief.fits(whole[0].blocks):
        return whole
    # Only one module can import the literal late. Such entries that it has no room for stay in the literal.
    is_one_allowed = 2 * sum(brief.reads_literal_late(item.blocks[0]) for item in items) > len(items)
    runs = (_filled_runs if is_one_allowed else _natural_runs)(brief, items, spans)
    # Without the helpers that these runs would share, the items may fit one module after all.
    blocks = [block for run in runs for block in run.blocks]
    return [Chunk(range(len(items)), blocks)] if brief.fits(blocks) else runs


def _filled_runs(brief: Brief, items: Sequence[Item], spans: Sequence[Span]) -> list[Chunk]:
    """Makes each run as long as it can be."""
    cuts = [0]

    def overflows(stop: int) -> bool:
        helpers = (span.block for span in spans if cuts[-1] <= span.first and span.last < stop)
        return not brief.fits([*helpers, *(block for item in items[cuts[-1] : stop] for block in item.blocks)])

    while cuts[-1] < len(items):
        cuts.append(cuts[-1] + max(1, bisect_left(range(cuts[-1] + 1, len(items) + 1), True, key=overflows)))
    return _runs(items, spans, cuts)


def _natural_runs(brief: Brief, items: Sequence[Item], spans: Sequence[Span]) -> list[Chunk]:
    room = _FULL
    # Imports take room too, and how much is known only once the runs are.
    while True:
        runs = _runs(items, spans, _best_cuts(brief, items, spans, room))
        if all(len(run.items) == 1 or brief.fits(run.blocks) for run in runs):
            return runs
        room *= 0.95 if room > 0.6 else 0.8


def _runs(items: Sequence[Item], spans: Sequence[Span], cuts: Sequence[int]) -> list[Chunk]:
    ranges = [range(start, stop) for start, stop in pairwise(cuts)]
    runs = [Chunk(each, [block for position in each for block in items[position].blocks]) for each in ranges]
    run_at = [run for run in runs for _ in run.items]
    for span in spans:
        if run_at[span.first] is run_at[span.last]:
            run_at[span.first].blocks.append(span.block)
    return runs


def _best_cuts(brief: Brief, items: Sequence[Item], spans: Sequence[Span], room: float) -> list[int]:
    weights = [weight(brief, item.blocks) for item in items]
    for span in spans:
        if span.first == span.last:
            weights[span.first] += weight(brief, [span.block])
    places = _places(items, weights, room / _STEPS)
    steps = [range(start, stop) for start, stop in pairwise(places)]
    step_at = [number for number, step in enumerate(steps) for _ in step]
    closing: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for span in spans:
        if span.first != span.last:
            closing[step_at[span.last]].append((step_at[span.first], weight(brief, [span.block])))
    sizes = [sum(weights[position] for position in step) for step in steps]
    marks = _marks(items, weights, steps)
    # For each place: the least cost of all that comes before it, and where the last run then starts.
    best = [(0.0, 0)] + [(float("inf"), 0)] * len(steps)
    for start in range(len(steps)):
        base = best[start][0] + 1 + items[places[start]].border
        own = joined = purest = 0.0
        borne: dict[str, float] = {}
        for step in range(start, len(steps)):
            own += sizes[step]
            if step in closing:
                joined += sum([size for first, size in closing[step] if first >= start])
            if own + joined > room and step > start:
                break
            for mark, size in marks[step].items():
                borne[mark] = total = borne.get(mark, 0.0) + size
                if total > purest:
                    purest = total
            cost = _UNEVENNESS * ((own + joined) / room) ** 2 - (_PURITY * purest + _TOGETHERNESS * joined) / room
            if base + cost < best[step + 1][0]:
                best[step + 1] = (base + cost, start)
    chosen = [len(steps)]
    while chosen[-1]:
        chosen.append(best[chosen[-1]][1])
    return [places[step] for step in reversed(chosen)]


def _places(items: Sequence[Item], weights: Sequence[float], stride: float) -> list[int]:
    """Finds the cheapest border of each stretch of about `stride`, and both borders of any item that is longer."""
    places, best, filled = [0], 0, 0.0
    for position in range(1, len(items)):
        filled += weights[position - 1]
        if not best or items[position].border <= items[best].border:
            best = position
        is_long = weights[position] >= stride
        if filled >= stride or is_long:
            places += [best, position] if is_long and best != position else [best]
            best, filled = 0, 0.0
    return [*places, len(items)]


def _marks(items: Sequence[Item], weights: Sequence[float], steps: Sequence[range]) -> list[dict[str, float]]:
    """Measures how much of each step bears each mark. Marks that nearly all items bear, or just one, tell nothing."""
    counts = Counter(mark for item in items for mark in item.marks)
    found = []
    for step in steps:
        borne: dict[str, float] = defaultdict(float)
        for position in step:
            for mark in items[position].marks:
                if 1 < counts[mark] < 0.9 * len(items):
                    borne[mark] += weights[position]
        found.append(borne)
    return found
