"""Proposing a layout, measuring the text that it gives, and proposing again until it fits."""

from collections import Counter
from dataclasses import dataclass, replace

from splitter.api.outcome import Progress
from splitter.errors import Refusal
from splitter.move import Draft, draft
from splitter.planning.placement import Knot, Options, Placement, units_behind
from splitter.planning.proposing import Layout, Proposer

_MOST_RESIZINGS = 6
_MOST_UNTYINGS = 40


@dataclass(frozen=True)
class Fit:
    layout: Layout
    drafted: Draft | None
    """`None` if nothing can move."""
    excess: int
    """The lines and bytes beyond the limits, in the files that hold more than one definition."""


def fit(proposer: Proposer, options: Options, progress: Progress) -> Fit:
    """The best layout found."""
    kept = dict(proposer.kept)
    merging = _Fitter(proposer, options, progress, keeps_targets=False)
    best = merging.run()
    if best.excess and merging.could_keep_targets:
        proposer.kept = kept
        best = min(best, _Fitter(proposer, options, progress, keeps_targets=True).run(), key=lambda each: each.excess)
    return best


class _Fitter:
    def __init__(self, proposer: Proposer, options: Options, progress: Progress, keeps_targets: bool) -> None:
        """`keeps_targets`: a knot is untied by leaving the name in the source, not by loading it before its user."""
        self.proposer, self.options, self.progress = proposer, options, progress
        self.request, self.source = proposer.request, proposer.facts.source
        self.keeps_targets = keeps_targets
        self.could_keep_targets = False
        self.extra_needs: set[tuple[int, int]] = set()

    def run(self) -> Fit:
        request = self.request
        max_lines, max_bytes, source_slack = request.max_lines, request.max_bytes, 0
        tried: list[tuple[int, Layout, Draft]] = []
        for attempt in range(_MOST_RESIZINGS):
            self.progress(f"Laying out {self.source.path}" + (f", attempt {attempt + 1}" if attempt else ""))
            layout, drafted = self._untied(max_lines, max_bytes, source_slack)
            if drafted is None:
                break
            free = (block for block in layout.graph.blocks if block.stays is None)
            blocks = Counter(layout.homes.get(block.units[0].index) for block in free)
            lines = {path: len(text.splitlines()) - request.max_lines for path, text in drafted.texts.items()}
            sizes = {path: len(text) - request.max_bytes for path, text in drafted.texts.items()}
            tried.append((sum(map(self._excess, drafted.texts.values())), layout, drafted))
            divisible = [module.path for module in layout.modules if blocks[module.path] > 1]
            over_lines = max((lines[path] for path in divisible), default=0)
            over_bytes = max((sizes[path] for path in divisible), default=0)
            can_shrink_source = blocks[None] and source_slack < request.max_lines
            source_is_over = can_shrink_source and self._excess(drafted.texts[self.source.path])
            if over_lines <= 0 and over_bytes <= 0 and not source_is_over:
                break
            max_lines -= min(over_lines + attempt * max_lines // 30, max_lines // 4) if over_lines > 0 else 0
            max_bytes -= min(over_bytes + attempt * max_bytes // 30, max_bytes // 4) if over_bytes > 0 else 0
            source_slack += request.max_lines if source_is_over else 0
        if tried:
            _, layout, drafted = min(tried, key=lambda each: each[0])
        if drafted is None or self._gains_nothing(drafted):
            return Fit(replace(layout, modules=(), homes={}), None, self._excess(self.source.raw))
        units = drafted.import_plan.context.units
        divisible = [path for path in drafted.texts if path == self.source.path or len(units[path]) > 1]
        return Fit(layout, drafted, sum(self._excess(drafted.texts[path]) for path in divisible))

    def _excess(self, text: bytes) -> int:
        return max(len(text.splitlines()) - self.request.max_lines, 0) + max(len(text) - self.request.max_bytes, 0)

    def _gains_nothing(self, drafted: Draft) -> bool:
        """Whether the largest file would be no smaller, in a split that the user didn't steer."""
        raw = self.source.raw
        is_as_large = (
            text.count(b"\n") >= raw.count(b"\n") and len(text) >= len(raw) for text in drafted.texts.values()
        )
        return any(is_as_large) and not (self.request.pin or self.request.module_names)

    def _untied(self, max_lines: int, max_bytes: int, source_slack: int) -> tuple[Layout, Draft | None]:
        """Where the mover refuses a layout, its objection becomes a need or a pin, and the layout is made again."""
        proposer, untyings = self.proposer, 0
        while True:
            layout = proposer.propose(max_lines, max_bytes, source_slack, self.extra_needs)
            if not layout.homes:
                return layout, None
            summaries = {module.path: module.summary for module in layout.modules}
            placement = Placement(proposer.facts, layout.homes, tuple(summaries), summaries, self.options)
            try:
                return layout, draft(proposer.project, placement)
            except Refusal as refusal:
                untyings += 1
                if untyings == _MOST_UNTYINGS:
                    raise
                if isinstance(refusal, Knot) and self._learn(refusal):
                    continue
                if source_slack < self.request.max_lines:
                    source_slack = self.request.max_lines  # What was left in the source may be in the way.
                elif self.request.pin or not proposer.keep(
                    units_behind(proposer.facts, refusal), "can't leave without an import cycle"
                ):
                    raise

    def _learn(self, knot: Knot) -> bool:
        """Returns whether the next layout will differ."""
        self.could_keep_targets |= bool(knot.found_in_source)
        targets = knot.found_in_source - self.proposer.kept.keys() if self.keeps_targets else set()
        self.proposer.keep(targets, "is looked up here by code that runs as the new modules load")
        needs = {(user, target) for user, target in knot.needs if target not in targets} - self.extra_needs
        self.extra_needs |= needs
        return bool(targets or needs)
