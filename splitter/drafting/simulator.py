"""Plays the imports through, starting from each module that can be the first."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping

from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportPosition, ImportRequest, ImportRequests, Positions
from splitter.drafting.schedule import Schedule
from splitter.model.statements import is_main_guard

_Step = int | str | ImportRequest
"""Run a unit, load a destination for the source, or meet a request."""
_Orders = Mapping[str, list[str]]
"""For some modules, the order of their top imports, where that isn't the schedule's."""


class ImportSimulator:
    def __init__(
        self,
        context: MoveContext,
        requests: ImportRequests,
        schedule: Schedule,
        callers: Mapping[ImportRequest, list[int]],
    ) -> None:
        """`callers`: for each late request, the units that may call a function that has it, as they run."""
        self.context, self.requests, self.schedule = context, requests, schedule
        self.rank = {path: number for number, path in enumerate(schedule.order)}
        self.awaited: dict[int, list[ImportRequest]] = defaultdict(list)
        for request, indexes in callers.items():
            for index in indexes:
                self.awaited[index].append(request)

    def succeeds(self, positions: Positions, reordered: _Orders | None = None) -> bool:
        """Whether all modules load with their imports in these positions, whichever comes first."""
        for first in self._entry_points():
            done: set[_Step] = set()
            for step, _ in self._play(first, positions, reordered or {}):
                done.add(step)
                if not self._can_run(step, done, first, positions):
                    return False
        return True

    def order_sensitive(self, positions: Positions) -> frozenset[str]:
        """Finds the modules in which a sorter could break the loading, by changing the order of the top imports."""
        steps = (step for first in self._entry_points() for step, starts in self._play(first, positions, {}) if starts)
        requests = (step for step in steps if isinstance(step, ImportRequest))
        starters = {request.module for request in requests if positions[request] is ImportPosition.TOP}
        # The others start no module as yet, but may come to once a starter's imports are sorted.
        free = {path: self._by_name(path) for path in self.context.destinations if path not in starters}
        for path in sorted(starters):
            by_name = {**free, path: self._by_name(path)}
            # Sorters differ in where `from . import module` goes, so the opposite order must work too.
            if all(self.succeeds(positions, each) for each in (by_name, {**free, path: by_name[path][::-1]})):
                free = by_name
        return frozenset({self.context.source, *starters - free.keys()})

    def _by_name(self, importer: str) -> list[str]:
        return sorted(self.context.names, key=lambda path: self.context.module_text(importer, path))

    def _entry_points(self) -> list[str]:
        context = self.context
        return [context.source, *(path for path in context.destinations if path not in context.inside)]

    def _steps(self, path: str, positions: Positions, reordered: _Orders) -> Iterator[_Step]:
        units = [unit.index for unit in self.context.units[path]]
        if path == self.context.source:
            steps: list[str | int] = [*self.schedule.order, *units]
            points = self.schedule.import_points
            yield from sorted(steps, key=lambda step: points[step] if isinstance(step, str) else step)
            return
        own = sorted(self.requests.by_module[path], key=lambda request: self.rank.get(request.provider or "", -1))
        tops = [request for request in own if positions[request] is ImportPosition.TOP]
        if order := reordered.get(path):
            tops.sort(key=lambda request: order.index(request.provider) if request.provider else -1)
        yield from tops
        yield from units
        yield from (request for request in own if positions[request] is ImportPosition.END)

    def _play(self, first: str, positions: Positions, reordered: _Orders) -> Iterator[tuple[_Step, bool]]:
        """Yields the steps in the order they finish, each with whether it started a module."""
        started = {first}
        stack: list[tuple[Iterator[_Step], _Step | None]] = [(self._steps(first, positions, reordered), None)]
        while stack:
            step = next(stack[-1][0], None)
            target = step.provider if isinstance(step, ImportRequest) else step
            if step is None:
                if (finished := stack.pop()[1]) is not None:
                    yield finished, True
            elif isinstance(target, str) and target not in started:
                started.add(target)
                stack.append((self._steps(target, positions, reordered), step))
            else:
                yield step, False

    def _can_run(self, step: _Step, done: set[_Step], first: str, positions: Positions) -> bool:
        context = self.context
        if isinstance(step, str):
            return context.units[step][-1].index in done
        if isinstance(step, ImportRequest):
            if step.provider is None:
                return step.target in done or not self._needs_source_first(step)
            return step.target in done or (step.whole_module and not step.at_import)
        if first != context.source and is_main_guard(context.facts.units[step].node):
            return True
        links = context.facts.links
        after = [each for each in links.follows.get(step, ()) if first == context.source == context.path_of(each)]
        binders = (self._step_that_binds(request, positions[request], step) for request in self.awaited[step])
        return done.issuperset((*links.needs.get(step, ()), *after, *(each for each in binders if each is not None)))

    def _needs_source_first(self, request: ImportRequest) -> bool:
        """Whether a repeated import leads back to the source, and works only once the source has run its own."""
        context, facts = self.context, self.context.facts
        if request.target not in facts.traits.cyclic_imports:
            return False
        is_used = is_used_as_it_loads(context, request.name)
        return is_used or request.module in context.inside or request.target > facts.header_end

    def _step_that_binds(self, request: ImportRequest, position: ImportPosition, caller: int) -> _Step | None:
        """Finds what must be done before a unit may call the functions that use the name."""
        if position is ImportPosition.END and (request.target < caller or request.whole_module):
            return request
        if position is ImportPosition.LOOKUP and request.target < caller:
            return request.target if request.provider == self.context.source else request.provider
        return None


def is_used_as_it_loads(context: MoveContext, name: str) -> bool:
    """Whether the source needs the contents of a module that it imports under a name, before it has loaded itself.

    If that module is on a cycle with the source and starts first, they aren't there yet.
    """
    facts = context.facts
    return name in facts.names_read_at_import or any(
        isinstance(origin.node, ast.ImportFrom) and not context.project.modules.find(origin.target, facts.path)
        for origin in facts.bindings.imported.get(name, ())
    )
