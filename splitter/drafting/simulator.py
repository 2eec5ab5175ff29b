"""Playing the imports through, starting from each module that can be the first."""

from collections import defaultdict
from collections.abc import Iterator

from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportPosition, ImportRequest, ImportRequests
from splitter.drafting.schedule import Schedule
from splitter.model.statements import is_main_guard

_Step = int | str | ImportRequest
"""Run a unit, load a destination for the source, or meet a want."""


class ImportSimulator:
    def __init__(
        self, context: MoveContext, requests: ImportRequests, plan: Schedule, runners: dict[ImportRequest, list[int]]
    ) -> None:
        self.context, self.requests, self.plan = context, requests, plan
        self.rank = {path: number for number, path in enumerate(plan.order)}
        self._starters: set[str] = set()
        self.awaited: dict[int, list[ImportRequest]] = defaultdict(list)
        for request, indexes in runners.items():
            for index in indexes:
                self.awaited[index].append(request)

    def holds(self, group: list[ImportRequest], binding: ImportPosition) -> bool:
        """Binds the wants in that way, and leaves them so if all is well."""
        if not group:
            return True
        before = [request.binding for request in group]
        for request in group:
            request.binding = binding
        if self._all_play():
            return True
        for request, earlier in zip(group, before, strict=True):
            request.binding = earlier
        return False

    def starters(self) -> frozenset[str]:
        """The modules whose top imports may start another module."""
        self._starters.clear()
        self._all_play()
        return frozenset({self.context.source, *self._starters})

    def _all_play(self) -> bool:
        firsts = [self.context.source, *(path for path in self.context.destinations if path not in self.context.inside)]
        return all(map(self._plays, firsts))

    def _steps(self, path: str) -> Iterator[_Step]:
        units = [unit.index for unit in self.context.units[path]]
        if path == self.context.source:
            steps: list[str | int] = [*self.plan.order, *units]
            yield from sorted(steps, key=lambda step: self.plan.positions[step] if isinstance(step, str) else step)
            return
        own = sorted(self.requests.of[path].values(), key=lambda request: self.rank.get(request.provider or "", -1))
        yield from (request for request in own if request.binding is ImportPosition.TOP)
        yield from units
        yield from (request for request in own if request.binding is ImportPosition.END)

    def _plays(self, first: str) -> bool:
        done: set[_Step] = set()
        started = {first}
        stack: list[tuple[Iterator[_Step], _Step | None]] = [(self._steps(first), None)]
        while stack:
            step = next(stack[-1][0], None)
            if step is None:
                step = stack.pop()[1]
            elif not isinstance(step, int):
                target = step if isinstance(step, str) else step.provider
                if target and target not in started:
                    started.add(target)
                    if isinstance(step, ImportRequest) and step.binding is ImportPosition.TOP:
                        self._starters.add(step.module)
                    stack.append((self._steps(target), step))
                    continue
            if step is not None and not self._succeeds(step, done, first):
                return False
        return True

    def _succeeds(self, step: _Step, done: set[_Step], first: str) -> bool:
        context = self.context
        done.add(step)
        if isinstance(step, str):
            return context.units[step][-1].index in done
        if isinstance(step, ImportRequest):
            if step.provider is None:
                # A module that imports the source must find it as far along as it always did.
                needs_source = step.module in context.inside or step.target > context.facts.header_end
                is_cyclic = needs_source and step.target in context.facts.traits.cyclic_imports
                return not is_cyclic or step.target in done
            return step.target in done or (step.whole_module and not step.at_import)
        if first != context.source and is_main_guard(context.facts.units[step].node):
            return True
        links = context.facts.links
        after = [each for each in links.follows.get(step, ()) if first == context.source == context.path_of(each)]
        bound = [
            needed for request in self.awaited[step] if (needed := self._step_that_binds(request, step)) is not None
        ]
        return done.issuperset((*links.needs.get(step, ()), *after, *bound))

    def _step_that_binds(self, request: ImportRequest, runner: int) -> _Step | None:
        """What must be done before a unit may call the functions that have the want."""
        if request.binding is ImportPosition.END and (request.target < runner or request.whole_module):
            return request
        if request.binding is ImportPosition.LOOKUP and request.target < runner:
            return request.target if request.provider == self.context.source else request.provider
        return None
