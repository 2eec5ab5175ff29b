"""Finds the project's code that looks at, or writes into, the module of whoever calls it or is decorated by it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from splitter.facts.findings import Constraint, Dependency, Finding, Precaution, pin
from splitter.facts.handovers import Code, Handovers, definitions_in
from splitter.facts.module import ModuleFacts
from splitter.model.definitions import Definition
from splitter.model.library import MUTATING_METHODS
from splitter.model.references import CALLS, Function, Reference, When
from splitter.model.statements import last_name, string_value
from splitter.model.units import Unit
from splitter.project.risks import Risk, RiskKind

_REACHES_A_MODULE = re.compile(
    rb"f_globals|f_locals|__globals__|modules\b[^\n]*__module__|getmodule\(|__module__[^\n]*modules"
)
_REACHES_OWN_GLOBALS = re.compile(rb"f_globals|f_locals|__globals__|getmodule\([^\n]*(?:frame|stack|caller)")
_SIGNS_OF_FRAMES = (b"f_globals", b"getmodule(", b"f_back", b"_getframe(", b"stack(")
_SETTERS = {"setattr", "exec", *MUTATING_METHODS}


class _Act(Enum):
    READS_NAME = auto()
    """It takes `__name__` from its caller's globals."""
    READS_VARIABLES = auto()
    BUILDS_ALL = auto()
    WRITES = auto()


class _Reach(NamedTuple):
    act: _Act
    function: str
    path: str
    line: int
    variables: frozenset[str] = frozenset()
    """The names that it reads there."""
    by_module_name: bool = False
    """It finds the module by `__module__`, which moved code can keep."""


def with_caller_hazards(facts: ModuleFacts, callees: "Callees") -> tuple[ModuleFacts, list[Unit]]:
    """Adds the precautions. Also gives the units that may bind names which the text doesn't show."""
    reaches = cache(_reach_of)
    early: dict[_Reach, list[Unit]] = defaultdict(list)
    late: dict[_Reach, list[Unit]] = defaultdict(list)
    for unit in facts.code:
        for code, when in callees.of(unit) if unit.index not in facts.traits.generated else ():
            if (reach := reaches(code)) and unit not in (table := early if when is When.IMPORT else late)[reach]:
                table[reach].append(unit)
    findings = [each for reach, units in early.items() for each in _at_import(facts, reach, units)]
    findings += [_when_called(reach, units) for reach, units in late.items() if reach.act is _Act.READS_NAME]
    findings += [
        each for reach, units in (*early.items(), *late.items()) for each in _keep_variables(facts, reach, units)
    ]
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
    if reach.act in (_Act.READS_NAME, _Act.READS_VARIABLES):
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


def _keep_variables(facts: ModuleFacts, reach: _Reach, units: list[Unit]) -> Iterator[Precaution]:
    """Keeps a variable where a function looks for it, as one may for a module's `PREFIX` or `logger`."""
    for name in sorted(reach.variables & facts.bindings.binders.keys()):
        binder = facts.bindings.binders[name][-1]
        why = f"`{reach.function}` looks for `{name}` in the module that uses it"
        is_own = name in facts.bindings.defined
        measures: list[Dependency | Constraint] = [pin(binder, f"must be here, as {why}")] if is_own else []
        for index in (facts.runner_of(unit.index) for unit in units):
            if reach.by_module_name and binder < index and is_own:
                measures.append(Dependency(index, binder, reason=name))
            else:
                measures.append(pin(index, f"must be here, as {why}"))
        risk = Risk(RiskKind.NAMESPACE, (reach.function,), reach.path, reach.line, why, "that stays")
        yield Precaution(risk, tuple(measures))


def _when_called(reach: _Reach, units: list[Unit]) -> Precaution:
    cause = f"`{reach.function}` reads its caller's `__name__`, which changes unless you give --keep-module-names"
    risk = Risk(RiskKind.MODULE_NAME, (reach.function,), reach.path, reach.line, cause)
    return Precaution(risk, about=frozenset(unit.index for unit in units))


class Callees:
    """Finds the project's functions that a unit calls, or that get its definitions."""

    def __init__(self, facts: ModuleFacts, handovers: Handovers) -> None:
        self.facts, self.handovers = facts, handovers
        self._known: dict[tuple[str, tuple[str, ...], When], tuple[Code, ...]] = {}
        self._has_any = cache(self._file_has_any)
        self.of = cache(lambda unit: list(self._find(unit)))

    def methods_of(self, unit: Unit, signs: tuple[bytes, ...]) -> Iterator[Code]:
        """Yields the methods of a class and of its ancestors in the project, from the files that hold a sign."""
        index = self.handovers.index
        definition = index.local(index.path, unit.label)
        for member in index.family(definition) if isinstance(definition, Definition) and definition.is_class else ():
            if self._has_any(member.path, signs):
                source = index.project.source(member.path)
                classes = (node for node in member.nodes if isinstance(node, ast.ClassDef))
                yield from (Code(source, each) for node in classes for each in node.body if isinstance(each, Function))

    def _find(self, unit: Unit) -> Iterator[tuple[Code, When]]:
        for handover in self.handovers.at_definition(unit):
            yield from ((code, When.IMPORT) for code in handover.code)
        calls = {(ref.name, ref.attributes, ref.when): ref for ref in unit.scan.references if ref.use in CALLS}
        for key, reference in calls.items():
            if key not in self._known:
                self._known[key] = self._called(reference)
            yield from ((code, reference.when) for code in self._known[key])

    def _file_has_any(self, path: str, signs: tuple[bytes, ...]) -> bool:
        return any(map((self.handovers.index.project.read(path) or b"").__contains__, signs))

    def _called(self, reference: Reference) -> tuple[Code, ...]:
        """Finds the functions that a call may run.

        A call inside a function is followed only into the files that the module names, if they look at frames.
        """
        facts, index = self.facts, self.handovers.index
        if reference.when is not When.IMPORT:
            origins = facts.bindings.imported.get(reference.name, ())
            files = (index.project.modules.find(name, facts.path) for o in origins for name in (o.target, o.module))
            if not any(
                self._has_any(path, _SIGNS_OF_FRAMES) for path in (filter(None, files) if origins else [facts.path])
            ):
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
    act = _Act.READS_NAME if reads_frame and not walks_the_stack(code) else _Act.READS_VARIABLES
    variables = frozenset(name for node in nodes if (name := _name_read(node, handles)) and name[:2] != "__")
    return _Reach(act, code.node.name, code.source.path, line, variables, not _REACHES_OWN_GLOBALS.search(text))


def walks_the_stack(code: Code) -> bool:
    """Whether a function loops over frames, and so is looking for the first one outside its own package."""
    loops = (node for node in ast.walk(code.node) if isinstance(node, ast.While | ast.For))
    return any(re.search(rb"f_back|frame|stack", code.source.text(loop)) for loop in loops)


def _name_read(node: ast.AST, handles: set[str]) -> str | None:
    """Gives the name that an expression looks up in another module or its namespace."""
    match node:
        case ast.Call(ast.Name("getattr" | "hasattr"), [owner, key, *_]) | ast.Call(
            ast.Attribute(owner, "get"), [key, *_]
        ):
            return string_value(key) if _is_module(owner, handles) else None
        case ast.Subscript(owner, key) if _is_module(owner, handles):
            return string_value(key)
        case ast.Attribute(owner, name) if _is_module(owner, handles) and not hasattr(dict, name):
            return name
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
