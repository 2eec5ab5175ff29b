"""Proposes a layout, measures the text that it gives, and proposes again until it fits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from splitter.model.graphs import inverted
from splitter.planning.conflicts import Conflict, LayoutConstraint, LayoutRule
from splitter.planning.fixtures import with_conftest
from splitter.planning.placement import Options, Placement
from splitter.planning.proposing import Layout, Proposer, Sizing

_MOST_RESIZINGS = 7
_LOCAL_RESIZINGS = 2
"""This many attempts are followed by one that mends only the modules that were over. After that, all get smaller."""
_MARGIN = 1 / 50
"""A module that was over aims this share below the limit, since its imports change as it loses code."""
_MOST_CONFLICTS = 40


class DraftedText(Protocol):
    """What fitting needs to know of the mover's draft."""

    @property
    def texts(self) -> Mapping[str, bytes]: ...

    @property
    def suggestions(self) -> Sequence[LayoutConstraint]: ...


Drafted = TypeVar("Drafted", bound=DraftedText)


@dataclass(frozen=True)
class Fit(Generic[Drafted]):
    layout: Layout
    drafted: Drafted | None
    """`None` if nothing can move."""
    excess: int
    """The lines and bytes beyond the limits, in the files that hold more than one definition."""


def fit(
    new_proposer: Callable[[], Proposer],
    options: Options,
    draft: Callable[[Placement], Drafted | Conflict],
    failing_to_load: Callable[[Drafted], dict[int, str]],
    progress: Callable[[str], None],
) -> Fit[Drafted]:
    """Finds the best layout that loads. Raises `Refusal` for a conflict that no layout avoids.

    `failing_to_load` gives the units of a draft that had better stay, each with the reason.
    """
    staying: dict[int, str] = {}
    while True:
        proposer = new_proposer()
        proposer.kept |= staying
        best = _best_fit(proposer, options, draft, progress)
        stuck = failing_to_load(best.drafted) if best.drafted and not proposer.request.pin else {}
        if stuck.keys() <= staying.keys():
            return best
        staying |= stuck


def _best_fit(
    proposer: Proposer,
    options: Options,
    draft: Callable[[Placement], Drafted | Conflict],
    progress: Callable[[str], None],
) -> Fit[Drafted]:
    kept = dict(proposer.kept)
    first = _Fitter(proposer, options, draft, progress, keeps_targets=False)
    best = first.run()
    if isinstance(best, Conflict):
        raise best.refusal()
    if best.excess and first.could_keep_targets:
        proposer.kept = dict(kept)
        other = _Fitter(proposer, options, draft, progress, keeps_targets=True).run()
        best = other if isinstance(other, Fit) and other.excess < best.excess else best
    suggested = best.drafted.suggestions if best.drafted else ()
    staying = {index: each.reason for each in suggested for index in each.units}
    # No layout helps if these lines alone put the source further over the limit.
    least_excess = sum(proposer.facts.units[index].lines for index in staying) - proposer.request.max_lines
    if staying and least_excess <= best.excess:
        proposer.kept = staying | kept
        plainer = _Fitter(proposer, options, draft, progress, keeps_targets=False).run()
        best = plainer if isinstance(plainer, Fit) and plainer.drafted and plainer.excess <= best.excess else best
    if options.tidy and best.drafted and (layout := with_conftest(proposer.project, proposer.facts, best.layout)):
        drafted = draft(_placement(proposer, layout, options))
        best = best if isinstance(drafted, Conflict) else Fit(layout, drafted, best.excess)
    return best


def _placement(proposer: Proposer, layout: Layout, options: Options) -> Placement:
    summaries = {module.path: module.summary for module in layout.modules}
    return Placement(proposer.facts, layout.destination_of, tuple(summaries), summaries, options)


class _Fitter(Generic[Drafted]):
    def __init__(
        self,
        proposer: Proposer,
        options: Options,
        draft: Callable[[Placement], Drafted | Conflict],
        progress: Callable[[str], None],
        keeps_targets: bool,
    ) -> None:
        """`keeps_targets`: an import cycle is avoided by leaving the name in the source, not by loading it earlier."""
        self.proposer, self.options, self.draft, self.progress = proposer, options, draft, progress
        self.request, self.source = proposer.request, proposer.facts.source
        self.keeps_targets = keeps_targets
        self.could_keep_targets = False
        self.extra_needs: set[tuple[int, int]] = set()

    def run(self) -> Fit[Drafted] | Conflict:
        sizing = Sizing(self.request.max_lines, self.request.max_bytes)
        tried: list[tuple[int, Layout, Drafted]] = []
        for attempt in range(_MOST_RESIZINGS):
            self.progress(f"Laying out {self.source.path}" + (f", attempt {attempt + 1}" if attempt else ""))
            layout, drafted = self._without_conflicts(sizing)
            if isinstance(drafted, Conflict) and not tried:
                return drafted
            if drafted is None or isinstance(drafted, Conflict):
                break
            tried.append((sum(map(self._excess, drafted.texts.values())), layout, drafted))
            if not (resized := self._resized(sizing, layout, drafted.texts, attempt)):
                break
            sizing = resized
        if tried:
            _, layout, best = min(tried, key=lambda each: each[0])
            if not self._gains_nothing(best):
                units = Counter(layout.destination_of.values())
                divisible = [text for path, text in best.texts.items() if units[path] != 1]
                return Fit(layout, best, sum(map(self._excess, divisible)))
        return Fit(layout._replace(modules=(), destination_of={}), None, self._excess(self.source.raw))

    def _resized(self, sizing: Sizing, layout: Layout, texts: Mapping[str, bytes], attempt: int) -> Sizing | None:
        """Gives the sizes for the next attempt. Returns None if no file that could be made smaller is over."""
        request = self.request
        free = (block for block in layout.graph.blocks if block.stays is None)
        members = inverted(
            {block.index: [layout.destination_of.get(block.units[0].index, self.source.path)] for block in free}
        )
        can_shrink_source = members.pop(self.source.path, None) and sizing.source_slack < request.max_lines
        source_is_over = can_shrink_source and self._excess(texts[self.source.path])
        if source_is_over:
            sizing = replace(sizing, source_slack=request.max_lines)
        divisible = {path: blocks for path, blocks in members.items() if len(blocks) > 1}
        over_lines = max((len(texts[path].splitlines()) - request.max_lines for path in divisible), default=0)
        over_bytes = max((len(texts[path]) - request.max_bytes for path in divisible), default=0)
        if over_lines <= 0 and over_bytes <= 0:
            return sizing if source_is_over else None
        if attempt < _LOCAL_RESIZINGS:
            return self._corrected(sizing, layout, [(blocks, texts[path]) for path, blocks in divisible.items()])

        def lowered(limit: int, over: int) -> int:
            return limit - min(over + (attempt - _LOCAL_RESIZINGS) * limit // 30, limit // 4) if over > 0 else limit

        return replace(
            sizing, max_lines=lowered(sizing.max_lines, over_lines), max_bytes=lowered(sizing.max_bytes, over_bytes)
        )

    def _corrected(self, sizing: Sizing, layout: Layout, modules: Sequence[tuple[list[int], bytes]]) -> Sizing:
        """Charges each module's code with what its estimate missed. A module that fitted still does, and so stays."""
        brief = layout.brief
        extra_lines, extra_bytes = defaultdict(float, sizing.extra_lines), defaultdict(float, sizing.extra_bytes)
        for members, text in modules:
            blocks = [brief.graph.blocks[index] for index in members]
            lines = sum(block.lines for block in blocks) or 1
            for extra, measured, estimate, limit in (
                (extra_lines, len(text.splitlines()), brief.lines_of(members), sizing.max_lines),
                (extra_bytes, len(text), brief.bytes_of(members), sizing.max_bytes),
            ):
                missed = measured - estimate + (limit * _MARGIN if measured > limit else 0)
                for block in blocks if missed > 0 else ():
                    extra[block.units[0].index] += missed * block.lines / lines
        return replace(sizing, extra_lines=extra_lines, extra_bytes=extra_bytes)

    def _excess(self, text: bytes) -> int:
        return max(len(text.splitlines()) - self.request.max_lines, 0) + max(len(text) - self.request.max_bytes, 0)

    def _gains_nothing(self, drafted: Drafted) -> bool:
        """Whether the largest file would be no smaller, in a split that the user didn't steer."""
        size, lines = len(self.source.raw), self.source.raw.count(b"\n")
        is_as_large = (len(text) >= size and text.count(b"\n") >= lines for text in drafted.texts.values())
        return any(is_as_large) and not (self.request.pin or self.request.module_names)

    def _without_conflicts(self, sizing: Sizing) -> tuple[Layout, Drafted | Conflict | None]:
        """Lays out again under the constraints of each conflict, for as long as they change anything."""
        proposer = self.proposer
        for _ in range(_MOST_CONFLICTS):
            layout = proposer.propose(sizing, self.extra_needs)
            if not layout.destination_of:
                return layout, None
            result = self.draft(_placement(proposer, layout, self.options))
            if not isinstance(result, Conflict):
                break
            if self._orders_loading(result):
                continue
            if sizing.source_slack < self.request.max_lines:
                # What was left in the source may be in the way.
                sizing = replace(sizing, source_slack=self.request.max_lines)
            elif self.request.pin or not [unit for unit, why in result.units.items() if proposer.keep([unit], why)]:
                break
        return layout, result

    def _orders_loading(self, conflict: Conflict) -> bool:
        """Takes on the conflict's constraints on the load order. Returns whether the next layout will differ."""
        may_stay = conflict.of_kind(LayoutRule.MAY_STAY)
        self.could_keep_targets |= bool(may_stay)
        fresh = [each for each in may_stay if self.keeps_targets and self.proposer.keep(each.units, each.reason)]
        kept = {index for each in fresh for index in each.units}
        pairs = (each.units for each in conflict.of_kind(LayoutRule.LOADS_AFTER))
        needs = {(user, target) for user, target in pairs if target not in kept} - self.extra_needs
        self.extra_needs |= needs
        return bool(kept or needs)
