"""Playing the imports through, starting from each module that can be the first."""

from collections import defaultdict
from collections.abc import Iterator

from splitter.analysis.statements import is_main_guard
from splitter.moving.schedule import Schedule
from splitter.moving.site import Site
from splitter.moving.wants import Binding, Want, Wants

_Step = int | str | Want
"""Run a unit, load a destination for the source, or meet a want."""


class Rehearsal:
    def __init__(self, site: Site, wants: Wants, plan: Schedule, runners: dict[Want, list[int]]) -> None:
        self.site, self.wants, self.plan = site, wants, plan
        self.rank = {path: number for number, path in enumerate(plan.order)}
        self._starters: set[str] = set()
        self.awaited: dict[int, list[Want]] = defaultdict(list)
        for want, indexes in runners.items():
            for index in indexes:
                self.awaited[index].append(want)

    def holds(self, group: list[Want], binding: Binding) -> bool:
        """Binds the wants in that way, and leaves them so if all is well."""
        if not group:
            return True
        before = [want.binding for want in group]
        for want in group:
            want.binding = binding
        if self._all_play():
            return True
        for want, earlier in zip(group, before, strict=True):
            want.binding = earlier
        return False

    def starters(self) -> frozenset[str]:
        """The modules whose top imports may start another module."""
        self._starters.clear()
        self._all_play()
        return frozenset({self.site.source, *self._starters})

    def _all_play(self) -> bool:
        firsts = [self.site.source, *(path for path in self.site.pieces if path not in self.site.inside)]
        return all(map(self._plays, firsts))

    def _steps(self, path: str) -> Iterator[_Step]:
        units = [unit.index for unit in self.site.units[path]]
        if path == self.site.source:
            steps: list[str | int] = [*self.plan.order, *units]
            yield from sorted(steps, key=lambda step: self.plan.positions[step] if isinstance(step, str) else step)
            return
        own = sorted(self.wants.of[path].values(), key=lambda want: self.rank.get(want.home or "", -1))
        yield from (want for want in own if want.binding is Binding.TOP)
        yield from units
        yield from (want for want in own if want.binding is Binding.FOOT)

    def _plays(self, first: str) -> bool:
        done: set[_Step] = set()
        started = {first}
        stack: list[tuple[Iterator[_Step], _Step | None]] = [(self._steps(first), None)]
        while stack:
            step = next(stack[-1][0], None)
            if step is None:
                step = stack.pop()[1]
            elif not isinstance(step, int):
                target = step if isinstance(step, str) else step.home
                if target and target not in started:
                    started.add(target)
                    if isinstance(step, Want) and step.binding is Binding.TOP:
                        self._starters.add(step.module)
                    stack.append((self._steps(target), step))
                    continue
            if step is not None and not self._succeeds(step, done, first):
                return False
        return True

    def _succeeds(self, step: _Step, done: set[_Step], first: str) -> bool:
        site = self.site
        done.add(step)
        if isinstance(step, str):
            return site.units[step][-1].index in done
        if isinstance(step, Want):
            if step.home is None:
                # A module that imports the source must find it as far along as it always did.
                needs_source = step.module in site.inside or step.target > site.facts.header_end
                is_cyclic = needs_source and step.target in site.facts.traits.cyclic_imports
                return not is_cyclic or step.target in done
            return step.target in done or (step.whole_module and not step.at_import)
        if first != site.source and is_main_guard(site.facts.units[step].node):
            return True
        links = site.facts.links
        after = [each for each in links.follows.get(step, ()) if first == site.source == site.home(each)]
        bound = [needed for want in self.awaited[step] if (needed := self._step_that_binds(want, step)) is not None]
        return done.issuperset((*links.needs.get(step, ()), *after, *bound))

    def _step_that_binds(self, want: Want, runner: int) -> _Step | None:
        """What must be done before a unit may call the functions that have the want."""
        if want.binding is Binding.FOOT and (want.target < runner or want.whole_module):
            return want
        if want.binding is Binding.LOOKUP and want.target < runner:
            return want.target if want.home == self.site.source else want.home
        return None
