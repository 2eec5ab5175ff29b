"""Warns where carried code asks for a precaution that the split didn't take, since it was made without that code.

The branch's own version of each split file is analysed as `plan` would, and the findings are held against the result.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from splitter.analyze import analyze
from splitter.carry.snapshot import Snapshot
from splitter.carry.tracing import Trace, Tracer
from splitter.errors import SplitterError
from splitter.facts.module import ModuleFacts
from splitter.model.units import Unit
from splitter.planning.destinations import why_it_must_stay_a_file
from splitter.project.modules import leaf_of

_BIGGEST_FILE_ALWAYS_READ = 200_000
_MORE_THAN_PLAIN_CODE = re.compile(
    rb"\b__(?:name|file|package|module|spec|path|doc|dict|all|globals|annotations)__\b|sys\.modules|>>>"
    rb"|\b(?:globals?|locals|vars|dir|eval|exec|reload|runpy|inspect|get_data|getmembers|DocTestSuite|testmod)\b"
    rb"|^(?!def |async def |import |from .* import [\w(])[\w@]"
)
"""A line that the analysis of a bigger file waits for, since that takes longer than the whole carry."""
_MOST_WARNINGS = 5


class _Demand(NamedTuple):
    """Something that the analysis asks of a layout."""

    key: str
    """The same in two versions of a file, whatever the lines."""
    warning: str | None
    """What to say, if the result doesn't meet it."""


def review(base: Snapshot, tracer: Tracer, changed: Sequence[str]) -> Iterator[str]:
    """`tracer` leads from the branch's tip to the result; `changed` are the files that the branch changed."""
    tip = tracer.old
    added = {path: _added_lines(base, tip, path) for path in changed}
    texts = {path: tip.read(path) or b"" for path in changed}
    for path in (path for path in tip.paths() if path.endswith(".py") and path in tracer.differing):
        word = leaf_of(tip.modules.name_of(path)).encode()
        lines = [line for file in changed if file == path or word in texts[file] for line in added[file]]
        size, size_now = (len(each.read(path) or b"") for each in (tip, tracer.new))
        if not lines or base.read(path) is None or size_now >= size:
            continue
        is_worth_it = size < _BIGGEST_FILE_ALWAYS_READ
        if (is_worth_it or any(map(_MORE_THAN_PLAIN_CODE.search, lines))) and tracer.is_split(path):
            with suppress(SplitterError):  # A version that doesn't parse has been refused, or was never carried.
                yield from _new_warnings(base, tracer, path)


def _added_lines(base: Snapshot, tip: Snapshot, path: str) -> set[bytes]:
    return set((tip.read(path) or b"").splitlines()) - set((base.read(path) or b"").splitlines())


def _new_warnings(base: Snapshot, tracer: Tracer, path: str) -> list[str]:
    """Leaves out what held before the branch too: the split has waived that, or has met it in another way."""
    unmet = {each.key: each.warning for each in _Demands(tracer.old, path, tracer).all() if each.warning}
    for each in _Demands(base, path, tracer).all() if unmet else ():
        unmet.pop(each.key, None)
    warnings = list(dict.fromkeys(unmet.values()))
    more = [f"{path}: {len(warnings) - _MOST_WARNINGS} more like these."] if warnings[_MOST_WARNINGS:] else []
    return [*warnings[:_MOST_WARNINGS], *more]


class _Demands:
    def __init__(self, snapshot: Snapshot, path: str, tracer: Tracer) -> None:
        self._project, self._result = snapshot.project, tracer.new
        self._facts: ModuleFacts = analyze(snapshot.project, path)
        self._trace: Trace = tracer.trace(path)
        self._blocks = tracer.old.module(path).blocks if snapshot is tracer.old else []
        self._facade = self._trace.facade

    def all(self) -> Iterator[_Demand]:
        yield from self._of_the_file()
        yield from self._pins()
        yield from self._ties()
        yield from self._module_names()
        yield from self._folders()
        yield from self._warnings()

    def _place(self, unit: Unit) -> tuple[str, int] | None:
        """Finds a unit of the branch's tip in the result."""
        block = next((each for each in reversed(self._blocks) if each.is_code and each.line <= unit.line), None)
        found = block and self._trace.counterpart(block)
        return (found.path, found.line) if found else None

    def _moved(self, index: int) -> tuple[str, int] | None:
        unit = self._facts.units[index]
        place = self._place(unit) if unit.index not in self._facts.bindings.import_units else None
        return place if place and place[0] != self._facade else None

    def _of_the_file(self) -> Iterator[_Demand]:
        facts, facade = self._facts, self._facade
        if not facade or facade == facts.path or not facade.endswith("/__init__.py"):
            return
        folder = posixpath.dirname(facade)
        if why := why_it_must_stay_a_file(self._project, facts):
            problem = f"the branch needs {facts.path} to be a file, because {why.partition(' (--allow')[0]}"
            yield _demand(why, f"{facade}:1: {problem}. Adapt that code to the package.")
        if facts.traits.is_script and self._result.read(f"{folder}/__main__.py") is None:
            yield _demand("script", f"{facade}:1: a package runs as a script only with a {folder}/__main__.py.")
        for path in self._trace.locations:
            name = posixpath.relpath(path, folder).removesuffix(".py").partition("/")[0]
            if name in facts.bindings.presence:
                yield _demand(path, f"{path}:1: importing this module replaces `{name}` in {facade}. Rename one.")

    def _pins(self) -> Iterator[_Demand]:
        for index, reason in self._facts.links.pins.items():
            label, place = self._facts.units[index].label, self._moved(index)
            reason = re.sub(r" at line \d+", "", reason)
            advice = f"so it may work only in {self._facade or 'one file with the rest'}. Move it there, or change that"
            yield _demand(f"{label} {reason}", place and f"{place[0]}:{place[1]}: `{label}` {reason}, {advice}.")

    def _ties(self) -> Iterator[_Demand]:
        for first, second, why in self._facts.links.ties:
            units = self._facts.units[first], self._facts.units[second]
            one, other = map(self._place, units)
            # Carry has its own ways with a variable that functions rebind, and with the entries of a literal.
            is_handled = any(unit.literal is not None or unit.scan.global_statements for unit in units)
            warning = None
            if one and other and one[0] != other[0] and not is_handled:
                warning = f"{one[0]}:{one[1]}: `{units[0].label}` belongs in one file with `{units[1].label}`"
                warning += f" ({other[0]}:{other[1]}), because {why}. Move one of them."
            yield _demand(" ".join(unit.label for unit in units), warning)

    def _module_names(self) -> Iterator[_Demand]:
        facts = self._facts
        if why := facts.traits.keeps_module_names:
            is_kept = all(map(self._keeps_name, self._trace.locations[1:]))
            problem = f"{why}, and that of a moved definition is no longer `{facts.module}`"
            yield _demand(why, None if is_kept else f"{problem}. Have that code accept the new modules too.")
        for index in sorted(facts.traits.named_by_module):
            label, place = facts.units[index].label, self._moved(index)
            causes = (each.risk for each in facts.traits.precautions if index in each.about and each.risk.action)
            seen = next((f" ({risk.path}:{risk.line} on the branch)" for risk in causes), "")
            warning = None
            if place and not self._keeps_name(place[0], label):
                warning = f"{place[0]}:{place[1]}: something goes by the `__module__` of `{label}`{seen}, which is no"
                warning += f" longer `{facts.module}`. Give it that name outright, or use the new one everywhere."
            yield _demand(f"{label} module", warning)

    def _keeps_name(self, path: str, label: str = "") -> bool:
        module = self._result.module(path)
        return "__name__" in module.definitions or f"{label}.__module__ =".encode() in module.source.data

    def _folders(self) -> Iterator[_Demand]:
        folder = posixpath.dirname(self._facts.path)
        for index in self._facts.traits.bound_to_folder:
            unit, warning = self._facts.units[index], None
            if (place := self._place(unit)) and posixpath.dirname(place[0]) != folder:
                warning = f"{place[0]}:{place[1]}: `{unit.label}` may look for files beside its own, which was in "
                warning += f"{folder or '.'}/. See that it finds them."
            yield _demand(f"{unit.label} folder", warning)

    def _warnings(self) -> Iterator[_Demand]:
        """Yields what `plan` would only have warned of."""
        for risk, measures, about in self._facts.traits.precautions:
            if not (risk.action or measures or risk.allowed):
                applies = not about or any(map(self._moved, about))
                yield _demand(risk.cause, f"{risk.path}:{risk.line} on the branch: {risk.cause}." if applies else None)


def _demand(words: str, warning: str | None) -> _Demand:
    return _Demand(re.sub(r"(?:line |:)\d+", "", words), warning)
