"""Proposing a layout, measuring the text that it gives, and proposing again until it fits."""

from collections import Counter
from dataclasses import replace

from splitter.api.outcome import Progress
from splitter.errors import Refusal
from splitter.move import Draft, draft
from splitter.planning.placement import Knot, Options, Placement, units_behind
from splitter.planning.proposing import Layout, Proposer, Request

_MOST_RESIZINGS = 6
_MOST_UNTYINGS = 40


def fit(proposer: Proposer, options: Options, progress: Progress) -> tuple[Layout, Draft | None]:
    """The best layout found. It has no draft if nothing can move."""
    request = proposer.request
    max_lines, max_bytes, source_slack = request.max_lines, request.max_bytes, 0
    extra_needs: set[tuple[int, int]] = set()
    tried: list[tuple[int, Layout, Draft | None]] = []
    for attempt in range(_MOST_RESIZINGS):
        progress(f"Laying out {proposer.facts.path}" + (f", attempt {attempt + 1}" if attempt else ""))
        layout, drafted = _untied(proposer, options, (max_lines, max_bytes, source_slack), extra_needs)
        if drafted is None:
            return min(tried, key=lambda each: each[0])[1:] if tried else (layout, None)
        blocks = Counter(layout.homes.get(block.units[0].index) for block in layout.graph.blocks if block.stays is None)
        lines = {path: len(text.splitlines()) - request.max_lines for path, text in drafted.texts.items()}
        sizes = {path: len(text) - request.max_bytes for path, text in drafted.texts.items()}
        tried.append((sum(max(0, over) for over in (*lines.values(), *sizes.values())), layout, drafted))
        divisible = [module.path for module in layout.modules if blocks[module.path] > 1]
        over_lines = max((lines[path] for path in divisible), default=0)
        over_bytes = max((sizes[path] for path in divisible), default=0)
        source = proposer.facts.path
        source_is_over = blocks[None] and max(lines[source], sizes[source]) > 0 and source_slack < request.max_lines
        if over_lines <= 0 and over_bytes <= 0 and not source_is_over:
            break
        max_lines -= min(over_lines + attempt * max_lines // 30, max_lines // 4) if over_lines > 0 else 0
        max_bytes -= min(over_bytes + attempt * max_bytes // 30, max_bytes // 4) if over_bytes > 0 else 0
        source_slack += request.max_lines if source_is_over else 0
    _, layout, drafted = min(tried, key=lambda each: each[0])
    raw = proposer.facts.source.raw
    is_steered = request.pin or request.module_names
    texts = drafted.texts.values() if drafted and not is_steered else ()
    if any(text.count(b"\n") >= raw.count(b"\n") and len(text) >= len(raw) for text in texts):
        return replace(layout, modules=(), homes={}), None  # The largest file would be no smaller.
    return layout, drafted


def count_over(drafted: Draft | None, request: Request) -> int:
    """How many files are over a limit, but for those that hold one definition and so can't be helped."""
    if drafted is None:
        return 1
    site = drafted.wiring.site
    return sum(
        len(text.splitlines()) > request.max_lines or len(text) > request.max_bytes
        for path, text in drafted.texts.items()
        if path == site.source or len(site.units[path]) > 1
    )


def _untied(
    proposer: Proposer, options: Options, limits: tuple[int, int, int], extra_needs: set[tuple[int, int]]
) -> tuple[Layout, Draft | None]:
    """Where the mover refuses a layout, its objection becomes a need or a pin, and the layout is made again."""
    untyings = 0
    while True:
        layout = proposer.propose(*limits, extra_needs)
        if not layout.homes:
            return layout, None
        summaries = {module.path: module.summary for module in layout.modules}
        try:
            return layout, draft(
                proposer.project, Placement(proposer.facts, layout.homes, tuple(summaries), summaries, options)
            )
        except Refusal as refusal:
            untyings += 1
            if isinstance(refusal, Knot) and not extra_needs.issuperset(refusal.needs):
                extra_needs.update(refusal.needs)
            elif limits[2] < proposer.request.max_lines:
                limits = (*limits[:2], proposer.request.max_lines)  # What was left in the source may be in the way.
            elif proposer.request.pin or not proposer.keep(
                units_behind(proposer.facts, refusal), "can't leave without an import cycle"
            ):
                raise
            if untyings == _MOST_UNTYINGS:
                raise
