"""Simulates imports: what runs when, and which names are asked for before they are bound.

Only calls that name their function are followed, so a fault found here is one that the code can really meet.
"""

import ast
import posixpath
from bisect import bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from splitter.project.modules import lineage
from splitter.proof import statements
from splitter.proof.calls import CallGraph, Function
from splitter.proof.modules import Item
from splitter.proof.references import Reference
from splitter.proof.resolving import END, Side
from splitter.proof.statements import Imported
from splitter.templates import boilerplate


class Step(NamedTuple):
    """Load the module `path`, need its `name`, or call the function `name` of the statement at `index`."""

    action: Literal["load", "need", "call"]
    path: str
    name: str = ""
    position: int = 0


class Place(NamedTuple):
    path: str
    line: int
    certain: bool
    """An import that nothing guards: if it fails, so does the module."""


Steps = dict[Step, Place]


@dataclass(frozen=True)
class Fault:
    """`name` is asked for while the first module of `cycle` has not got to it."""

    name: str
    place: Place
    cycle: tuple[str, ...]


@dataclass
class ImportTrace:
    """What has happened in one interpreter."""

    faults: dict[str, Fault] = field(default_factory=dict)
    cycles: set[tuple[str, ...]] = field(default_factory=set)
    marks: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """For each module that was started: from which statement on, and at what tick of the clock."""
    called: set[Step] = field(default_factory=set)
    clock: int = 0
    unfinished: tuple[str, ...] = ()
    """The modules that were running when the simulation was stopped early."""

    def moment(self, path: str, index: int) -> tuple[int, int] | None:
        """Return when a statement ran, as something to compare; `None` if it has not."""
        marks = self.marks.get(path)
        return (marks[bisect_right(marks, (index, END)) - 1][1], index) if marks else None

    def copy(self) -> "ImportTrace":
        return ImportTrace(dict(self.faults), set(self.cycles), dict(self.marks), set(self.called), self.clock)

    def mark(self, path: str, index: int) -> None:
        self.clock += 1
        self.marks.setdefault(path, []).append((index, self.clock))


class Simulator:
    """Modules outside `scope` can't lead back into it, so they count as loaded at once."""

    def __init__(self, side: Side, scope: Collection[str], past_faults: bool = False) -> None:
        """With `past_faults`, a function that is called before it is defined is followed all the same."""
        self._past_faults = past_faults
        self.side = side.opening(scope)
        self.graph = CallGraph(self.side)
        self._of_modules: dict[str, list[tuple[int, Step, Place]]] = {}
        self._of_functions: dict[Step, Steps] = {}
        self._bound_at: dict[tuple[str, str], int] = {}
        self._after: dict[str, ImportTrace] = {}
        self._packages: dict[str, list[str]] = {}
        self._loaded_with: dict[str, list[Step]] = {}

    def first(self, path: str) -> ImportTrace:
        """Import a module in a fresh interpreter. What its packages do is worked out once."""
        trace = ImportTrace()
        for each in (*self.packages(path), path):
            if each not in self._after:
                self._after[each] = self.then(trace.copy(), each)
            trace = self._after[each]
        return trace.copy()

    def then(self, trace: ImportTrace, path: str, until: Collection[str] = ()) -> ImportTrace:
        """Import one more module. Stop early once the modules in `until` have all finished, if there are any."""
        running: dict[str, int] = {}
        awaited = set(until)
        start = Place(path, 1, True)
        stack: list[tuple[str | None, Iterator[tuple[int, Step, Place]]]]
        stack = [(None, iter([(0, step, start) for step in self._loads(path)]))]
        while stack:
            module, steps = stack[-1]
            for index, step, place in steps:
                if module:
                    running[module] = index
                if step.action == "need":
                    self._need(trace, running, step, place)
                elif step.action == "call" and self._is_too_early(step, running):
                    continue  # That definition has not run yet, so the name still means an earlier one.
                elif step.action == "call" and step not in trace.called:
                    trace.called.add(step)
                    stack.append((None, iter([(0, *found) for found in self._function_steps(step).items()])))
                    break
                elif step.action == "load" and step.path not in trace.marks:
                    running[step.path] = 0
                    trace.mark(step.path, 0)
                    stack.append((step.path, iter(self._module_steps(step.path))))
                    break
                elif step.action == "load" and step.path in running and step.path not in self.packages(place.path):
                    trace.cycles.add(_cycle(running, step.path))
            else:
                stack.pop()
                if module:
                    del running[module]
                    if importer := next(reversed(running), None):
                        trace.mark(importer, running[importer])
                    awaited.discard(module)
                    if until and not awaited:
                        trace.unfinished = tuple(running)
                        break
        return trace

    def _is_too_early(self, call: Step, running: dict[str, int]) -> bool:
        now = running.get(call.path, END)
        if call.position <= now:
            return False
        return not self._past_faults or self._first_bound(call.path, call.name.partition(".")[0]) <= now

    def packages(self, path: str) -> list[str]:
        """Return the `__init__.py` files that run before a module, outermost first."""
        if path not in self._packages:
            root = self.side.project.modules.root_of(path)
            folders = [folder for folder in lineage(posixpath.dirname(path)) if len(folder) > len(root)]
            inits = [f"{folder}/__init__.py" for folder in reversed(folders)]
            self._packages[path] = [init for init in inits if init in self.side.paths and init != path]
        return self._packages[path]

    def _need(self, trace: ImportTrace, running: dict[str, int], step: Step, place: Place) -> None:
        if step.name == "*":
            if step.path in running and self._is_half_listed(step.path, running[step.path]):
                trace.faults.setdefault("__all__", Fault("__all__", place, _cycle(running, step.path)))
            return
        if step.path in running and (bound_at := self._first_bound(step.path, step.name)) >= 0:
            unfinished = step.path if bound_at > running[step.path] else None
        elif not step.path.endswith("__init__.py"):
            return
        else:  # a package gets its submodule as an attribute only when that has finished
            inner = self.side.submodule(step.path, step.name)
            unfinished = inner if inner in running and self._first_bound(step.path, step.name) < 0 else None
        if unfinished:
            trace.faults.setdefault(step.name, Fault(step.name, place, _cycle(running, unfinished)))

    def _is_half_listed(self, path: str, position: int) -> bool:
        """Whether a module has an `__all__` at that statement, and adds to it further down."""
        module = self.side.module(path)
        assert module
        is_added_to = any(item.text.startswith(b"__all__") for item in module.items[position + 1 :])
        return is_added_to and 0 <= self._first_bound(path, "__all__") <= position

    def _first_bound(self, path: str, name: str) -> int:
        """Return the first statement that can count on a name; -1 if the module never binds it."""
        if (path, name) not in self._bound_at:
            module = self.side.module(path)
            assert module
            key = boilerplate.FORWARDER if name in self.side.forwarding(path)[1] else name
            items = [binding.item for binding in module.bindings.get(key, ()) if binding.runs]
            for binding in module.bindings.get("*", ()):
                if self.side.lookup(module, name, binding.item.index + 1):
                    items.append(binding.item)
            # A name that only functions bind can't be there before one of them is.
            items = items or [item for item in module.rebinding if _rebinds(item, name)]
            places = (item.index + (not statements.blocks(item.node)) for item in items)
            self._bound_at[path, name] = min(places, default=-1)
        return self._bound_at[path, name]

    def _loads(self, path: str) -> list[Step]:
        if path not in self._loaded_with:
            paths = (each for each in (*self.packages(path), path) if self.side.is_open(each))
            self._loaded_with[path] = [Step("load", each) for each in paths if self.side.module(each)]
        return self._loaded_with[path]

    def _module_steps(self, path: str) -> list[tuple[int, Step, Place]]:
        if path not in self._of_modules:
            module = self.side.module(path)
            found: dict[Step, tuple[int, Step, Place]] = {}
            for item in module.items if module else ():
                if not item.is_script_block:
                    for step, place in self._statement_steps(item).items():
                        found.setdefault(step, (item.index, step, place))
            self._of_modules[path] = list(found.values())
        return self._of_modules[path]

    def _statement_steps(self, item: Item) -> Steps:
        if isinstance(item.node, statements.IMPORTS):
            return self._steps(item, item.imports, [])
        usage = item.usage_without_bodies
        imports = [entry for entry, within in usage.imports if not within]
        steps = self._steps(item, imports, [each for each in usage.references if not each.function])
        if isinstance(item.node, ast.ClassDef):
            hooks = map(_call, self.graph.methods(self.graph.bases(item), "__init_subclass__"))
            steps |= dict.fromkeys(hooks, Place(item.path, item.line, False))
        return steps

    def _function_steps(self, call: Step) -> Steps:
        if call not in self._of_functions:
            module = self.side.module(call.path)
            assert module
            item = module.items[call.position]
            imports = [entry for entry, within in item.usage.imports if within == call.name]
            references = self.graph.references(Function(item, call.name))
            steps = self._of_functions[call] = self._steps(item, imports, references, call.name)
            methods = map(_call, self.graph.called_on_self(Function(item, call.name)))
            steps |= dict.fromkeys(methods, Place(item.path, item.line, False))
        return self._of_functions[call]

    def _steps(self, item: Item, imports: list[Imported], references: list[Reference], function: str = "") -> Steps:
        steps: Steps = {}
        for entry in imports:
            for step in self._import_steps(item, entry) if entry.runs else ():
                if step not in steps:
                    line = entry.line if isinstance(item.node, statements.IMPORTS) else item.line_of(entry.line)
                    steps[step] = Place(item.path, line, not function and not entry.guard)
        seen = set()
        for reference in references:
            is_plain = len(reference.chain) == 1 and reference.action != "call"
            if reference.time == "typing" or (is_plain and not function) or reference[:4] in seen:
                continue
            seen.add(reference[:4])
            for step in self._reference_steps(item, reference):
                if step not in steps:
                    steps[step] = Place(item.path, item.line_of(reference.node.lineno), False)
        return steps

    def _import_steps(self, item: Item, entry: Imported) -> list[Step]:
        if entry.module is None:
            return []
        side = self.side
        target = side.find(item.path, entry.level, entry.module)
        if target.kind != "module":  # perhaps a namespace package, which has no file
            inner = ".".join(filter(None, (entry.module, entry.attribute)))
            target = side.find(item.path, entry.level, inner)
            return self._loads(target.path) if target.kind == "module" else []
        steps = self._loads(target.path)
        if not entry.attribute:
            return steps
        if inner_path := side.submodule(target.path, entry.attribute):
            return steps + self._loads(inner_path)
        if not side.is_open(target.path):
            return steps
        names = [*sorted(side.star_names(target.path)), "*"] if entry.attribute == "*" else [entry.attribute]
        return steps + [Step("need", target.path, name) for name in names]

    def _reference_steps(self, item: Item, reference: Reference) -> Iterator[Step]:
        origins, cells = self.side.meaning(item, reference)
        # The first name was checked with its import, or is the module's own at a known point.
        first = 0 if reference.function and not reference.via else 1
        last = len(cells) - (reference.action in ("rebind", "assign"))
        yield from (Step("need", *cell) for cell in cells[first:last] if cell)
        for origin in sorted(origins, key=lambda origin: origin[:3]) if reference.action == "call" else ():
            yield from map(_call, self.graph.called_by(origin))


def _call(function: Function) -> Step:
    return Step("call", function.item.path, function.name, function.item.index)


def _rebinds(item: Item, name: str) -> bool:
    uses = item.usage.references if name.encode() in item.text else ()
    return any(use.action == "rebind" and use.chain == (name,) for use in uses)


def _cycle(running: dict[str, int], start: str) -> tuple[str, ...]:
    paths = list(running)
    return tuple(paths[paths.index(start) :])
