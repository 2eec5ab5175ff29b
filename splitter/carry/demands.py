"""Holds what the analysis of a module asks of a layout against a layout that `plan` didn't choose."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from splitter.analyze import analyze
from splitter.carry.forwarding import forwarding_tables
from splitter.carry.snapshot import Snapshot
from splitter.carry.tracing import Tracer
from splitter.facts.imported import file_of, imports_to_repeat
from splitter.facts.namespace import words_in_strings
from splitter.manifests.mentions import working_mentions
from splitter.model.references import AT_IMPORT
from splitter.model.units import Kind, Unit
from splitter.planning.destinations import why_it_must_stay_a_file
from splitter.project.reach import loaded_by

_MOST_WARNINGS = 5


class Demand(NamedTuple):
    key: str
    """The same in two versions of a file, whatever the lines."""
    warning: str | None
    """What to say, if the layout doesn't meet it."""


class _Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def first_few(path: str, warnings: Iterable[str | None]) -> list[str]:
    found = list(dict.fromkeys(filter(None, warnings)))
    rest = found[_MOST_WARNINGS:]
    return [*found[:_MOST_WARNINGS], *([f"{path}: {len(rest)} more like these."] if rest else [])]


class Demands:
    """The demands of one version of a split file. Only those of the tracer's old version can be found unmet."""

    def __init__(self, snapshot: Snapshot, path: str, tracer: Tracer) -> None:
        self._project, self._result = snapshot.project, tracer.new
        self._facts = analyze(snapshot.project, path)
        self._trace = tracer.trace(path)
        self._blocks = [each for each in tracer.old.module(path).blocks if each.is_code and snapshot is tracer.old]
        self._facade = self._trace.facade

    def all(self) -> Iterator[Demand]:
        yield from self._of_the_file()
        yield from self._pins()
        yield from self._ties()
        yield from self._module_names()
        yield from self._folders()
        yield from self._hidden_reads()
        yield from self._patched_builtins()
        yield from self._paths()

    def doubts(self) -> Iterator[Demand]:
        """Yields what `plan` would only have warned of, or would have solved in a way that can't be told afterwards."""
        facts = self._facts
        imports = ((name, each.unit) for name, origins in facts.bindings.imported.items() for each in origins)
        cyclic = {name for name, index in imports if index in facts.traits.cyclic_imports}
        for unit in facts.code if cyclic else ():
            for name in sorted(cyclic & unit.names_read):
                place, problem = self._moved(unit.index), f"`{unit.label}` uses `{name}`"
                is_at_top = place and self._result.module(place.path).binders(name)
                advice = f"whose module imports {facts.module} in turn. See that this file can still be imported"
                yield _demand(problem, is_at_top and f"{place}: {problem}, {advice}.")
        for risk, measures, about in self._facts.traits.precautions:
            if not (risk.action or measures or risk.allowed):
                applies = not about or any(map(self._moved, about))
                yield _demand(risk.cause, applies and f"{risk.path}:{risk.line}, as it was: {risk.cause}.")

    def missed_imports(self, older: bytes) -> Iterator[str]:
        """Warns of the imports that a split would repeat for code which the `older` text of the file lacks."""
        facts, result = self._facts, self._result
        for unit in (facts.units[index] for index in facts.traits.effects):
            place = facts.source.data[unit.start : unit.end].strip() not in older and self._place(unit.index)
            if not place:
                continue
            loaded = loaded_by(result.project, place.path)
            importers = loaded & {place.path, self._facade or place.path}
            for name, origin in imports_to_repeat(self._project, facts, [unit], place.path):
                is_loaded = file_of(self._project, facts.path, origin) in loaded
                if not is_loaded and origin.unit < unit.index and not any(self._has(each, name) for each in importers):
                    problem = f"`{unit.label}` ran after the import of `{origin.target}`, which may matter"
                    yield f"{place}: {problem}. Import that in this file too."

    def _place(self, index: int) -> _Place | None:
        unit = self._facts.units[index]
        block = next((each for each in self._blocks if each.holds(unit.node)), None)
        if block and unit.literal is not None:
            block = next((each for each in block.children if each.holds(unit.node)), block)
        found = block and index not in self._facts.bindings.import_units and self._trace.counterpart(block)
        return _Place(found.path, found.line) if found else None

    def _moved(self, index: int) -> _Place | None:
        place = self._place(index)
        is_own = place and (place.path == self._facade or place.path.endswith("/__main__.py"))
        return None if is_own else place

    def _of_the_file(self) -> Iterator[Demand]:
        facts, facade = self._facts, self._facade
        if not facade or facade == facts.path or not facade.endswith("/__init__.py"):
            return
        folder = posixpath.dirname(facade)
        if why := why_it_must_stay_a_file(self._project, facts):
            problem = f"{facts.path} had to be a file, because {why.partition(' (--allow')[0]}"
            yield _demand(why, f"{facade}:1: {problem}. Adapt that code to the package.")
        if facts.traits.is_script and self._result.read(f"{folder}/__main__.py") is None:
            yield _demand("script", f"{facade}:1: a package runs as a script only with a {folder}/__main__.py.")
        for path in self._trace.locations:
            name = posixpath.relpath(path, folder).removesuffix(".py").partition("/")[0]
            if name in facts.bindings.presence:
                yield _demand(path, f"{path}:1: importing this module replaces `{name}` in {facade}. Rename one.")

    def _pins(self) -> Iterator[Demand]:
        links, home = self._facts.links, self._facade or "one file with the rest"
        for index, reason in links.pins.items():
            problem = f"`{self._facts.units[index].label}` {re.sub(r' at line [0-9]+', '', reason)}"
            waiver = f", or allow `{links.waivers[index]}`" if index in links.waivers else ""
            # A split may repeat a `del` beside the copies of the name.
            unit = self._facts.units[index]
            is_repeated = isinstance(unit.node, ast.Delete) and self._is_in_facade(self._facts.source.text(unit.node))
            place = None if is_repeated else self._moved(index)
            yield _demand(problem, place and f"{place}: {problem}. It may work only in {home}; move it there{waiver}.")

    def _is_in_facade(self, text: bytes) -> bool:
        return self._facade is not None and text in self._result.data(self._facade)

    def _ties(self) -> Iterator[Demand]:
        for first, second, why in self._facts.links.ties:
            units = self._facts.units[first], self._facts.units[second]
            one, other = self._place(first), self._place(second)
            # A variable that functions rebind may be reached through its module, and entries part by design.
            is_exempt = any(unit.literal is not None or unit.scan.global_statements for unit in units)
            is_parted = one and other and one.path != other.path and not is_exempt
            problem = f"`{units[0].label}` belongs in one file with `{units[1].label}`"
            yield _demand(problem, is_parted and f"{one}: {problem} ({other}), because {why}. Move one of them.")

    def _module_names(self) -> Iterator[Demand]:
        facts = self._facts
        if why := facts.traits.keeps_module_names:
            is_any_lost = not all(self._keeps_name(place.path, unit.label) for unit, place in self._moved_definitions())
            problem = f"{why}, and that of a moved definition is no longer `{facts.module}`"
            yield _demand(why, is_any_lost and f"{problem}. Have that code accept the new modules too.")
        for index in sorted(facts.traits.named_by_module):
            label, place = facts.units[index].label, self._moved(index)
            causes = (each.risk for each in facts.traits.precautions if index in each.about and each.risk.action)
            reader = next((f"{risk.path}:{risk.line}" for risk in causes), "other code")
            problem = f"{reader} goes by the `__module__` of `{label}`, which is no longer `{facts.module}`"
            is_lost = place and not self._keeps_name(place.path, label)
            advice = "Give it that name outright, or use the new one everywhere"
            yield _demand(f"{label} module", is_lost and f"{place}: {problem}. {advice}.")

    def _moved_definitions(self) -> Iterator[tuple[Unit, _Place]]:
        definitions = (unit for unit in self._facts.code if unit.kind in (Kind.FUNCTION, Kind.CLASS))
        return ((unit, place) for unit in definitions if (place := self._moved(unit.index)))

    def _keeps_name(self, path: str, label: str) -> bool:
        return self._result.module(path).keeps_module_of(label)

    def _folders(self) -> Iterator[Demand]:
        folder = posixpath.dirname(self._facts.path)
        for index in self._facts.traits.bound_to_folder:
            place = self._place(index)
            problem = f"`{self._facts.units[index].label}` may look for files beside its own"
            has_left = place and posixpath.dirname(place.path) != folder
            advice = f"See that it still finds those in {folder or '.'}/"
            yield _demand(problem, has_left and f"{place}: {problem}. {advice}.")

    def _hidden_reads(self) -> Iterator[Demand]:
        """Yields the names that code uses without showing them, other than what a test runner supplies."""
        traits = self._facts.traits
        for unit in (unit for unit in self._facts.code if unit.index not in traits.tests):
            hidden = {each.name for each in unit.scan.bodies[AT_IMPORT].references if each.node is unit.node}
            if unit.scan.namespace_calls:
                hidden |= words_in_strings(unit.node) & self._facts.bindings.defined.keys()
            place = self._place(unit.index) if hidden else None
            for name in sorted(hidden - {*traits.fixtures.keys(), *traits.test_hooks}):
                problem = f"a doctest, an annotation or a string in `{unit.label}` may look `{name}` up"
                is_missing = place and not self._has(place.path, name)
                yield _demand(problem, is_missing and f"{place}: {problem}. Import it in this file.")

    def _has(self, path: str, name: str) -> bool:
        """Whether a file of the result binds a name, or takes it with `*`."""
        return self._result.module(path).binds(name) or self._result.meaning(path, name) is not None

    def _patched_builtins(self) -> Iterator[Demand]:
        """Yields the readers of names that only a patch binds."""
        facts = self._facts
        copies = forwarding_tables(self._result, self._facade)[0] if self._facade else {}
        for name, [(writer, write), *_] in facts.outside.writes_by_name().items():
            is_still_patched = writer.source.line(write.line).strip() in self._result.data(writer.path)
            readers = (unit for unit in facts.code if name in unit.names_read)
            for unit in readers if name not in facts.bindings.presence else ():
                place, problem = self._moved(unit.index), f"`{unit.label}` reads `{name}`"
                is_missed = place and is_still_patched and name not in copies.get(place.path, ())
                advice = f"which {writer.path} patches in the old module. Patch it in this one"
                yield _demand(problem, is_missed and f"{place}: {problem}, {advice}.")

    def _paths(self) -> Iterator[Demand]:
        path, read = self._facts.path, self._result.read
        for file, line in working_mentions(self._project, path):
            text = (self._project.read(file) or b"").splitlines()[line - 1]
            is_left = read(path) is None and text in (read(file) or b"").splitlines()
            yield _demand(file, is_left and f"{file}:{line}: this names {path}, which is gone. Name the new files.")
        if self._project.read(f"{path}i") is not None:
            is_left = read(path) is None and read(f"{path}i") is not None
            yield _demand("stub", is_left and f"{path}i:1: this is the stub of a file that is gone. Move it.")


def _demand(words: str, warning: object) -> Demand:
    """`warning`: a text if the demand is unmet, and anything else if it is met."""
    return Demand(re.sub(r"(?:line |:)\d+", "", words), warning if isinstance(warning, str) else None)
