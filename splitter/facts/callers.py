"""Finds the project's code that looks at, or writes into, the module of whoever calls it or is decorated by it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from splitter.facts.findings import Finding, Precaution, pin
from splitter.facts.handovers import Code, Handovers, definitions_in
from splitter.facts.module import ModuleFacts
from splitter.model.library import MUTATING_METHODS
from splitter.model.references import CALLS, Reference, When
from splitter.model.statements import last_name, string_value
from splitter.model.units import Unit
from splitter.project.risks import Risk, RiskKind

_REACHES_A_MODULE = re.compile(
    rb"f_globals|f_locals|__globals__|modules\b[^\n]*__module__|getmodule\(|__module__[^\n]*modules"
)
_SETTERS = {"setattr", "exec", *MUTATING_METHODS}


class _Act(Enum):
    READS_NAME = auto()
    """It takes `__name__` from its caller's globals."""
    BUILDS_ALL = auto()
    WRITES = auto()


@dataclass(frozen=True)
class _Reach:
    act: _Act
    function: str
    path: str
    line: int


def with_caller_hazards(facts: ModuleFacts, handovers: Handovers) -> tuple[ModuleFacts, list[Unit]]:
    """Adds the precautions. Also gives the units that may bind names which the text doesn't show."""
    reaches = cache(_reach_of)
    early: dict[_Reach, list[Unit]] = defaultdict(list)
    late: dict[_Reach, list[Unit]] = defaultdict(list)
    finder = _Callees(facts, handovers)
    for unit in facts.code:
        for code, when in finder.of(unit) if unit.index not in facts.traits.generated else ():
            if (reach := reaches(code)) and unit not in (table := early if when is When.IMPORT else late)[reach]:
                table[reach].append(unit)
    findings = [each for reach, units in early.items() for each in _at_import(facts, reach, units)]
    findings += [_when_called(reach, units) for reach, units in late.items() if reach.act is _Act.READS_NAME]
    by_act = {act: [unit for reach in early if reach.act is act for unit in early[reach]] for act in _Act}
    named = (unit.index for unit in by_act[_Act.READS_NAME] if not facts.allow.covers(RiskKind.MODULE_NAME, unit.label))
    exported = (node.name for unit in by_act[_Act.BUILDS_ALL] for node in definitions_in(unit))
    facts = facts.adding(
        findings,
        named_by_module={*facts.traits.named_by_module, *named},
        built_all=() if "__all__" in facts.bindings.binders else tuple(dict.fromkeys(exported)),
    )
    return facts, [unit for unit in by_act[_Act.WRITES] if facts.runner_of(unit.index) in facts.links.pins]


def _at_import(facts: ModuleFacts, reach: _Reach, units: list[Unit]) -> Iterator[Finding]:
    if reach.act is _Act.READS_NAME:
        cause, action = (
            f"`{reach.function}` reads its caller's `__name__`",
            "calls at import time run under the old one",
        )
        for unit in units:
            risk = Risk(RiskKind.MODULE_NAME, (unit.label,), reach.path, reach.line, cause, action)
            yield Precaution(risk, about=frozenset([unit.index]))
        return
    what = "adds names to `__all__` in" if reach.act is _Act.BUILDS_ALL else "may write into"
    why = f"runs `{reach.function}`, which {what} its caller's module"
    measures = tuple(
        each for unit in units for each in (pin(facts.runner_of(unit.index), why), facts.deferral(unit.index))
    )
    is_listed_again = "__all__" not in facts.bindings.binders and all(map(definitions_in, units))
    if reach.act is _Act.BUILDS_ALL and not is_listed_again:
        yield from measures
    else:
        cause = f"`{reach.function}` {what} the module that uses it"
        risk = Risk(RiskKind.NAMESPACE, (reach.function,), reach.path, reach.line, cause, "code that uses it stays")
        yield Precaution(risk, measures)


def _when_called(reach: _Reach, units: list[Unit]) -> Precaution:
    cause = f"`{reach.function}` reads its caller's `__name__`, which changes unless you give --keep-module-names"
    risk = Risk(RiskKind.MODULE_NAME, (reach.function,), reach.path, reach.line, cause)
    return Precaution(risk, about=frozenset(unit.index for unit in units))


class _Callees:
    """Finds the project's functions that a unit calls, or that get its definitions."""

    def __init__(self, facts: ModuleFacts, handovers: Handovers) -> None:
        self.facts, self.handovers = facts, handovers
        self._known: dict[tuple[str, tuple[str, ...], When], tuple[Code, ...]] = {}
        self._looking: dict[str, bool] = {}

    def of(self, unit: Unit) -> Iterator[tuple[Code, When]]:
        for handover in self.handovers.at_definition(unit):
            yield from ((code, When.IMPORT) for code in handover.code)
        calls = {(ref.name, ref.attributes, ref.when): ref for ref in unit.scan.references if ref.use in CALLS}
        for key, reference in calls.items():
            if key not in self._known:
                self._known[key] = self._called(reference)
            yield from ((code, reference.when) for code in self._known[key])

    def _looks_at_frames(self, path: str) -> bool:
        if path not in self._looking:
            text = self.handovers.index.project.read(path) or b""
            self._looking[path] = b"f_globals" in text or b"getmodule(" in text
        return self._looking[path]

    def _called(self, reference: Reference) -> tuple[Code, ...]:
        """A call inside a function is followed only into the files that the module names, if they look at frames."""
        facts, index = self.facts, self.handovers.index
        if reference.when is not When.IMPORT:
            origins = facts.bindings.imported.get(reference.name, ())
            files = (index.project.modules.find(name, facts.path) for o in origins for name in (o.target, o.module))
            if not any(map(self._looks_at_frames, filter(None, files) if origins else [facts.path])):
                return ()
        target = index.resolve(facts.path, reference.name, reference.attributes)
        if not target.definition:
            return ()
        code = self.handovers.code_run_by(target.definition, frozenset(target.parts[-1:] or ["__init__", "__new__"]))
        return tuple(
            each for each in code if reference.when is When.IMPORT or each.source.path == target.definition.path
        )


def _reach_of(code: Code) -> _Reach | None:
    """Works out what a function does to the module of its caller, or of what it is given."""
    text = code.source.text(code.node)
    if not (found := _REACHES_A_MODULE.search(text)):
        return None
    line = code.source.line_at(code.source.span(code.node)[0] + found.start())
    nodes = list(ast.walk(code.node))
    handles = {""}
    for node in nodes:
        if isinstance(node, ast.Assign) and _is_module(node.value, handles):
            handles.update(target.id for target in node.targets if isinstance(target, ast.Name))
    if any(_writes_into(node, handles) for node in nodes):
        lists_names = any("__all__" in (string_value(node), getattr(node, "attr", "")) for node in nodes)
        return _Reach(_Act.BUILDS_ALL if lists_names else _Act.WRITES, code.node.name, code.source.path, line)
    reads_frame = re.search(rb"f_globals[^\n]*__name__|getmodule\([^\n]*(?:frame|stack|caller)", text)
    # Code that walks up the stack is looking for the first frame outside its own package.
    if reads_frame and not any(isinstance(node, ast.While | ast.For) for node in nodes):
        return _Reach(_Act.READS_NAME, code.node.name, code.source.path, line)
    return None


def _is_module(node: ast.AST | None, handles: set[str]) -> bool:
    """Whether an expression is another module, its namespace or its `__all__`. `handles`: variables that are."""
    match node:
        case ast.Name(name):
            return name in handles
        case ast.Attribute(_, "f_globals" | "f_locals" | "__globals__"):
            return True
        case ast.Attribute(owner, "__dict__" | "__all__") | ast.Subscript(owner, ast.Constant("__all__")):
            return _is_module(owner, handles)
        case ast.Subscript(owner):
            return last_name(owner) == "modules"
        case ast.Call(ast.Attribute(owner, "get" | "setdefault")) if last_name(owner) == "modules":
            return True
        case ast.Call(_, [first, *_]):
            return last_name(node) == "getmodule" or (last_name(node) == "vars" and _is_module(first, handles))
    return False


def _writes_into(node: ast.AST, handles: set[str]) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return _is_module(node.value, handles)
    if isinstance(node, ast.Call) and last_name(node) in _SETTERS:
        subjects = node.args[:2] if isinstance(node.func, ast.Name) else [getattr(node.func, "value", None)]
        return any(_is_module(each, handles) for each in subjects[: 1 if last_name(node) == "setattr" else 2])
    return False
