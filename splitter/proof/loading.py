"""Checks that each module can be the first one imported, if it could before."""

import posixpath
from collections.abc import Iterator, Set
from dataclasses import replace
from functools import cached_property

from splitter.project.modules import lineage
from splitter.project.reach import directly_loaded, on_cycle_with
from splitter.proof.change import ChangeMap
from splitter.proof.entry_points import check_entry_points
from splitter.proof.modules import ParsedModule
from splitter.proof.resolving import Side
from splitter.proof.simulation import Fault, ImportTrace, Simulator


class Loading:
    """The new code as it loads from each module that it matters for, beside the old."""

    def __init__(self, change: ChangeMap) -> None:
        self.change = change
        self._seeds = seeds = set() if _is_plain_rename(change) else _rewired(change)
        # Importing any other module only leads into these, one after another, and they never lead back.
        self._scope = seeds | on_cycle_with(change.after.project, seeds)
        self.after = Simulator(change.after, self._scope)
        self.traces = self._traces(sorted(seeds) + sorted(self._scope - seeds))
        self._old_traces: dict[str, ImportTrace] = {}

    @cached_property
    def before(self) -> Simulator:
        """Old faults matter only as excuses for new ones, so the same modules are enough."""
        earlier = {old for old, new in self.change.successors.items() if new in self._scope}
        return Simulator(self.change.before, {*earlier, *self.change.flows, *self._scope}, past_faults=True)

    def check(self) -> None:
        reported = set()
        for entry, trace in self.traces.items():
            if not trace.faults:
                continue
            imagined = self._imagined_faults(entry)
            old_faults = [
                each for old in self.old_traces(entry) for each in old.faults.values() if each.name not in imagined
            ]
            if any(fault.place.certain for fault in old_faults):
                self._check_new_importers(entry)
                continue
            # The old code loaded, so it never took the branches on which it would have met these faults.
            excused = {fault.name for fault in old_faults}
            for name, fault in trace.faults.items():
                is_new = name not in imagined and (fault.place.certain or name not in excused)
                if is_new and (name, fault.place) not in reported:
                    reported.add((name, fault.place))
                    self._report(entry, fault)
        check_entry_points(self.change, self._scope)

    def _imagined_faults(self, entry: str) -> Set[str]:
        """Return the names at which the old top-level package seems to fail, as it may at a compiled submodule.

        Nothing in it could be imported if it did, so they say nothing of whether `entry` could come first.
        """
        top = (*self.after.packages(entry), entry)[0]
        if not top.endswith("/__init__.py") or top not in self.change.before.paths:
            return set()
        return {name for name, fault in self.old_traces(top)[0].faults.items() if fault.place.certain}

    def _check_new_importers(self, entry: str) -> None:
        """Report a module that now imports one which could never be imported first."""
        change = self.change
        for module in change.new:
            if module.path in self._scope or entry not in directly_loaded(change.after.project, module.path):
                continue
            if entry not in directly_loaded(change.before.project, module.path):
                message = f"this module now imports {entry}, which fails when it is imported first"
                change.report("cycle", change.after.name_of(entry), module.path, 1, message)

    def note_harmless_cycles(self) -> None:
        change = self.change
        groups: list[set[str]] = []
        for entry, trace in self.traces.items():
            cycles = [set(cycle) for cycle in trace.cycles if len(cycle) > 1 and any(map(change.after.is_open, cycle))]
            old_cycles = [cycle for old in (self.old_traces(entry) if cycles else ()) for cycle in old.cycles]
            known = {change.successors.get(path, path) for cycle in old_cycles for path in cycle}
            for cycle in (cycle for cycle in cycles if not trace.faults and not cycle <= known):
                joined = cycle.union(*(group for group in groups if group & cycle))
                groups = [group for group in groups if not group & cycle] + [joined]
        for paths in sorted(map(sorted, groups)):
            change.notes.append(f"A new import cycle that works whichever module comes first: {', '.join(paths)}.")

    def old_traces(self, entry: str) -> list[ImportTrace]:
        """Return how the old code loaded from the same module or, for a new one, from those that it was made of."""
        change = self.change
        paths = [old for old, new in change.successors.items() if new == entry]
        paths = paths or ([entry] if entry in change.before.paths else [])
        paths = (
            paths
            or [source for source, destinations in change.flows.items() if entry in destinations]
            or list(change.flows)
        )
        for path in paths:
            if path not in self._old_traces:
                self._old_traces[path] = self.before.first(path)
        return [self._old_traces[path] for path in paths]

    def _traces(self, entries: list[str]) -> dict[str, ImportTrace]:
        """Simulate each module as the first import. One trace serves all those that their package loads."""
        traces: dict[str, ImportTrace] = {}
        served: dict[str, set[str]] = {}
        for entry in entries:
            packages = self.after.packages(entry)
            for package in packages:
                if package not in served and package == packages[0] and (start := self._settled_start(package)):
                    traces[package], served[package] = start, self._scope
                elif package not in served:
                    traces.setdefault(package, self.after.first(package))
                    served[package] = set(traces[package].marks)
                if entry in served[package]:
                    break
            else:
                if entry not in traces:
                    traces[entry] = self.after.first(entry)
        return traces

    def _settled_start(self, package: str) -> ImportTrace | None:
        """Simulate a top-level package only until the changed modules have loaded, if all is then as it used to be.

        With the same modules running and the same ones done, the rest of a large package loads as it did.
        """
        change = self.change
        if package not in self._scope - self._seeds or package not in change.before.paths or change.renamed:
            return None
        known = {package for source in change.flows for package in self.after.packages(source)}
        awaited = self._seeds | {each for path in self._seeds for each in self.after.packages(path)} - known
        awaited = (awaited | set(self._rearranged())) & self._scope
        new = self.after.then(ImportTrace(), package, awaited)
        if not new.unfinished:
            return None
        were_awaited = {path for path, now in change.successors.items() if now in awaited}
        old = self.before.then(ImportTrace(), package, were_awaited)
        loaded = {change.successors.get(path, path) for path in old.marks} | (awaited - change.before.paths)
        is_same = old.unfinished == new.unfinished and loaded == new.marks.keys()
        was, now = ({(name, each.place.certain) for name, each in trace.faults.items()} for trace in (old, new))
        return replace(new, faults={}) if is_same and now <= was else None

    def _rearranged(self) -> Iterator[str]:
        """Yield the other changed modules that do not run the same imports and statements in the same order."""
        change = self.change
        moved = {*self._seeds, *change.flows}
        for old in change.old:
            if (new := change.successor(old)) and new.path in self._scope and new.path not in moved:
                was, now = (
                    [each for each in _loads(side, module, {}) if each[0] not in moved]
                    for side, module in ((change.before, old), (change.after, new))
                )
                if was != now or not change.keeps_order(old):
                    yield new.path

    def _report(self, entry: str, fault: Fault) -> None:
        cycle = " -> ".join((*fault.cycle, fault.cycle[0]))
        message = f"`{fault.name}` is needed before {fault.cycle[0]} has bound it, when {entry} is imported first"
        message += f" (import cycle: {cycle})" if len(fault.cycle) > 1 else ""
        self.change.report("cycle", fault.name, fault.place.path, fault.place.line, message)


def _is_plain_rename(change: ChangeMap) -> bool:
    """Whether modules only got new names within their folders, and each loads the same files at the same points."""
    renames = change.renamed.items()
    if change.flows or change.after.aliases or len(change.old) != len(change.new) or not renames:
        return False
    if any(posixpath.dirname(old) != posixpath.dirname(new) for old, new in renames):
        return False
    versions = ((old, change.successor(old)) for old in change.old)
    return all(
        new and _loads(change.before, old, change.renamed) == _loads(change.after, new, {}) for old, new in versions
    )


def _loads(side: Side, module: ParsedModule, renamed: dict[str, str]) -> list[tuple[object, ...]]:
    """List in order the project's files that a module imports, what it takes from each, and its code between them."""
    found: list[tuple[object, ...]] = []
    for item in module.items:
        for entry in item.imports:
            target = side.find(module.path, entry.level, entry.module or "").path
            inner = side.submodule(target, entry.attribute) if target and entry.attribute else None
            if path := inner or target:
                found.append((renamed.get(path, path), None if inner else entry.attribute, entry.guard))
        found += [] if item.only_imports else [("code",)]
    return found


def _rewired(change: ChangeMap) -> set[str]:
    """Return the modules that code left or reached, and any other that now loads something besides those."""
    touched = {module.path for module in change.new}
    destinations = touched - (change.successors.keys() & change.successors.values())
    destinations |= {path for source, paths in change.flows.items() for path in (source, *paths)} & touched
    if not destinations:
        return touched
    expected = destinations | {f"{folder}/__init__.py" for path in destinations for folder in lineage(path)}
    before, after = change.before.project, change.after.project
    return destinations | {
        path
        for path in touched - destinations
        if directly_loaded(after, path) - directly_loaded(before, path) - expected
    }
