"""The picture of a split, in SVG: the old file flows into the new ones, whose imports are arcs beside them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import groupby

from splitter.project.settings import NO_LIMIT
from splitter.report.markup import count, printable
from splitter.report.plan_outline import Outline

_WIDTH, _TOP, _ROW = 1120, 34, 24
_STRIP, _STRIP_END = 56, 84
_ROWS, _BARS, _BARS_END, _ROWS_END = 330, 690, 880, 950
_LEAST_HEIGHT = 240
_LEAST_TICK_GAP = 50
_NAME_CHARACTERS = 44
_HUES = (212, 28, 152, 330, 262, 48, 188, 4, 96, 292)


@dataclass(frozen=True)
class _Stretch:
    """Consecutive lines of the old file that go to one module."""

    module: int
    line: int
    lines: int


def colour(shown: Outline, number: int) -> str:
    """A style that sets `--c`. Neighbours differ widely, and the old path is grey."""
    if number == len(shown.modules) - 1:
        return "--c:var(--stays)"
    return f"--c:hsl({_HUES[number % len(_HUES)]} 62% {(54, 42, 66)[number // len(_HUES) % 3]}%)"


def figure(shown: Outline, prefix: str) -> str:
    """A module's row links to the element whose id is `prefix` and its position."""
    height = max(_LEAST_HEIGHT, _ROW * len(shown.modules))
    pitch = height / len(shown.modules)
    middles = [_TOP + pitch * (number + 0.5) for number in range(len(shown.modules))]
    limit = 0 if shown.split.max_lines == NO_LIMIT else shown.split.max_lines
    most = max(1, limit, *(module.lines for module in shown.modules))
    parts = [
        f'<text class="head" x="{_STRIP}" y="18">Old file</text>',
        f'<text class="head" x="{_ROWS + 16}" y="18">New files, in load order</text>',
        f'<text class="head" x="{_ROWS_END + 8}" y="18">Imports</text>',
        *_ruler(shown.split.lines, height),
        *_flows(shown, prefix, height, middles),
        *_arcs(shown, prefix, middles),
        *(_row(shown, prefix, number, middle, most) for number, middle in enumerate(middles)),
        *(_limit(limit, most, height) if limit else ()),
        f'<path class="marker" d="M{_STRIP - 6} 0h{_STRIP_END - _STRIP + 12}" visibility="hidden"/>',
    ]
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_TOP + height + 12}" role="group" aria-label="Where the old file goes" '
        f'data-top="{_TOP}" data-scale="{height / max(1, shown.split.lines):.6f}">\n' + "\n".join(parts) + "\n</svg>"
    )


def _limit(limit: int, most: int, height: int) -> Iterator[str]:
    x = _BARS + (_BARS_END - _BARS) * limit / most
    yield f'<text class="head" x="{x:.0f}" y="18" text-anchor="middle">Limit: {limit:,}</text>'
    yield f'<path class="limit" d="M{x:.1f} {_TOP - 8}v{height + 8}"/>'


def _ruler(lines: int, height: int) -> Iterator[str]:
    round_numbers = (first * 10**power for power in range(10) for first in (1, 2, 5))
    step = next(step for step in round_numbers if step * height >= lines * _LEAST_TICK_GAP)
    for line in dict.fromkeys((1, *range(step, lines + 1, step))):
        y = _TOP + height * (line - 1) / max(1, lines)
        yield f'<text class="tick" x="{_STRIP - 8}" y="{y + 4:.0f}" text-anchor="end">{line:,}</text>'


def _stretches(shown: Outline) -> list[_Stretch]:
    starts = sorted((each.line, number) for number, module in enumerate(shown.modules) for each in module.members)
    runs = [(next(run)[0], number) for number, run in groupby(starts, key=lambda start: start[1])]
    edges = [1, *(line for line, _ in runs[1:]), shown.split.lines + 1]
    return [_Stretch(number, edges[at], edges[at + 1] - edges[at]) for at, (_, number) in enumerate(runs)]


def _flows(shown: Outline, prefix: str, height: int, middles: list[float]) -> Iterator[str]:
    """Two paths a module, however many stretches it gets: its part of the strip, and its ribbons."""
    stretches, scale = _stretches(shown), height / max(1, shown.split.lines)
    totals: Counter[int] = Counter()
    for stretch in stretches:
        totals[stretch.module] += stretch.lines
    narrowed = min(scale, (_ROW - 4) / max([1, *totals.values()]))
    ends = [middle - totals[number] * narrowed / 2 for number, middle in enumerate(middles)]
    strips: list[list[str]] = [[] for _ in middles]
    ribbons: list[list[str]] = [[] for _ in middles]
    bend = (_STRIP_END + _ROWS) // 2
    for stretch in stretches:
        top, size = _TOP + (stretch.line - 1) * scale, stretch.lines * scale
        start = ends[stretch.module]
        end = ends[stretch.module] = start + stretch.lines * narrowed
        strips[stretch.module].append(f"M{_STRIP} {top:.2f}H{_STRIP_END}v{size:.2f}H{_STRIP}z")
        ribbons[stretch.module].append(
            f"M{_STRIP_END} {top:.2f}C{bend} {top:.2f} {bend} {start:.2f} {_ROWS} {start:.2f}V{end:.2f}"
            f"C{bend} {end:.2f} {bend} {top + size:.2f} {_STRIP_END} {top + size:.2f}z"
        )
    for number, module in enumerate(shown.modules):
        yield (
            f'<g class="flow" data-modules="{prefix}{number}" style="{colour(shown, number)}">'
            f"<title>{escape(printable(module.path))}</title>"
            f'<path class="ribbon" d="{"".join(ribbons[number])}"/><path d="{"".join(strips[number])}"/></g>'
        )


def _arcs(shown: Outline, prefix: str, middles: list[float]) -> Iterator[str]:
    last = len(shown.modules) - 1
    for each in sorted(shown.dependencies, key=lambda each: each.is_late):
        start, end = middles[each.user] + 2, middles[each.used] - 2
        reach = _ROWS_END + 24 + 190 * (abs(each.user - each.used) / last) ** 0.7
        kind = "late" if each.is_late else "offers" if each.user == last else ""
        yield (
            f'<g class="arc {kind}" data-modules="{prefix}{each.user} {prefix}{each.used}">'
            f'<path d="M{_ROWS_END} {start:.1f}C{reach:.0f} {start:.1f} '
            f'{reach:.0f} {end:.1f} {_ROWS_END + 6} {end:.1f}"/>'
            f'<path class="tip" d="M{_ROWS_END} {end:.1f}l7 -3.5v7z"/></g>'
        )


def _row(shown: Outline, prefix: str, number: int, middle: float, most: int) -> str:
    module = shown.modules[number]
    name, is_over = printable(shown.name(module.path)), shown.is_over(module)
    said = f"{name}, {count(module.lines, 'line')}{', over the limit' * is_over}"
    name = name if len(name) <= _NAME_CHARACTERS else "…" + name[1 - _NAME_CHARACTERS :]
    return (
        f'<a class="row{" over" * is_over}" href="#{prefix}{number}" data-modules="{prefix}{number}" '
        f'style="{colour(shown, number)}" aria-label="{escape(said)}" transform="translate(0 {middle:.1f})">'
        f"<title>{escape(printable(module.reason))}</title>"
        f'<rect class="back" x="{_ROWS}" y="{-_ROW // 2}" width="{_ROWS_END - _ROWS}" height="{_ROW}" rx="3"/>'
        f'<rect x="{_ROWS}" y="{2 - _ROW // 2}" width="8" height="{_ROW - 4}"/>'
        f'<text class="name" x="{_ROWS + 16}" y="4">{escape(name)}</text>'
        f'<rect x="{_BARS}" y="-6" width="{max(1, (_BARS_END - _BARS) * module.lines / most):.1f}" height="12" rx="2"/>'
        f'<text class="size" x="{_ROWS_END - 8}" y="4" text-anchor="end">{"▲ " * is_over}{module.lines:,}</text></a>'
    )
