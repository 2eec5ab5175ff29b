"""Tells why a definition may matter though nothing names it."""

import ast
from collections.abc import Iterator

from splitter.deadcode.grades import Grade, Verdict
from splitter.deadcode.modules import ScannedModule
from splitter.facts.effects import EffectReader
from splitter.facts.sites import Action
from splitter.model.bindings import read_bindings
from splitter.model.definitions import CodeIndex, Definition
from splitter.model.library import BUILTINS, CLASS_MAKERS, is_standard
from splitter.model.references import AT_IMPORT, CALLS, Function, Import, Reference, Use, When
from splitter.model.statements import last_name
from splitter.model.units import Unit
from splitter.project import Project

_ACTING_STATEMENTS = Import | ast.Global | ast.Assert | ast.Raise | ast.With
_FIND_SUBCLASSES = ("unittest.", "builtins.type")


class DefinitionEffects:
    """Judges definitions more strictly than the effect analysis, which only asks whether code may change places.

    Code that may do so can still be missed: it may log, or a framework may find it. So only the standard library's
    calls, decorators and bases can be harmless here.
    """

    def __init__(self, project: Project, lists_subclasses: bool) -> None:
        self._project = project
        self._lists_subclasses = lists_subclasses
        self._readers: dict[str, EffectReader] = {}

    def verdict(self, module: ScannedModule, unit: Unit) -> Verdict | None:
        parts = [unit, *(module.units[index] for index in unit.entries)]
        return max((verdict for part in parts for verdict in self._verdicts(module, part)), key=_grade, default=None)

    def _verdicts(self, module: ScannedModule, unit: Unit) -> Iterator[Verdict]:
        body = unit.scan.bodies[AT_IMPORT]
        running = [reference for reference in body.references if reference.when is When.IMPORT]
        if body.calls_unknown or _has_acting_syntax(unit):
            yield _runs_code(unit.line)
        if not running:
            return
        reader = self._reader(module)
        for reference in running:
            if verdict := self._of_reference(reader, module.path, reference):
                yield verdict
        effects = reader.of_unit(unit, module.units)
        for use in effects.acts:
            registers = use.action in (Action.DECORATE, Action.DERIVE)
            yield Verdict(Grade.POSSIBLE, f"{use.spelling} may register it") if registers else _runs_code(use.line)
        # Subscripting a third party's object, iterating it or using an operator on it runs its code.
        if effects.changes or any(
            use.action is Action.HAND_ON and not is_standard(use.name) for use in effects.outside
        ):
            yield _runs_code(unit.line)

    def _of_reference(self, reader: EffectReader, path: str, reference: Reference) -> Verdict | None:
        if reference.use not in (*CALLS, Use.INHERIT):
            return None
        written = ".".join((reference.name, *reference.attributes))
        target = reader.index.resolve(path, reference.name, reference.attributes)
        definition, parts = target.definition, target.parts
        if reference.use is Use.INHERIT:
            watches = self._watches(reader.index, definition) if definition else not _is_passive_base(parts)
            return Verdict(Grade.POSSIBLE, f"`{written}` may keep track of its subclasses") if watches else None
        if not definition and _is_standard(parts):
            return None
        is_applied = reference.use is Use.DECORATE or (definition and self._is_metaclass(reader.index, definition))
        return Verdict(Grade.POSSIBLE, f"`{written}` may register it") if is_applied else _runs_code(reference.line)

    def _watches(self, index: CodeIndex, base: Definition) -> bool:
        """Whether one of the project's classes may learn of a subclass."""
        return self._lists_subclasses or any(
            not member.is_class
            or "__init_subclass__" in member.bodies
            or any(getattr(node, "keywords", None) for node in member.nodes)
            or not all(map(_is_passive_base, _outside_bases(index, member)))
            for member in index.family(base)
        )

    def _is_metaclass(self, index: CodeIndex, definition: Definition) -> bool:
        return any(("builtins", "type") in _outside_bases(index, member) for member in index.family(definition))

    def _reader(self, module: ScannedModule) -> EffectReader:
        if module.path not in self._readers:
            project, units = self._project, list(module.units)
            index = CodeIndex(project, module.path, units, read_bindings(project, module.path, units))
            self._readers[module.path] = EffectReader(index)
        return self._readers[module.path]


def _grade(verdict: Verdict) -> Grade:
    return verdict.grade


def _has_acting_syntax(unit: Unit) -> bool:
    """Whether the code that runs as a definition is made imports, checks, calls a lambda, or makes a class."""
    pending = list(unit.nodes)
    for node in pending:
        if isinstance(node, _ACTING_STATEMENTS):
            return True
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.LShift | ast.RShift):
            if ast.Constant not in (type(node.left), type(node.right)):  # `extract >> load` wires a pipeline.
                return True
        elif isinstance(node, ast.Call):
            makes_class = last_name(node) in CLASS_MAKERS or (last_name(node) == "type" and len(node.args) > 1)
            if makes_class or isinstance(node.func, ast.Lambda):
                return True
        pending += [node.args] if isinstance(node, Function | ast.Lambda) else ast.iter_child_nodes(node)
    return False


def _runs_code(line: int) -> Verdict:
    return Verdict(Grade.LIKELY, f"line {line} runs code as it is defined")


def _outside_bases(index: CodeIndex, member: Definition) -> list[tuple[str, ...]]:
    bases = (each for each in member.own_references if each.use is Use.INHERIT)
    targets = (index.resolve(member.path, base.name, base.attributes) for base in bases)
    return [target.parts for target in targets if not target.definition]


def _is_standard(parts: tuple[str, ...]) -> bool:
    if parts[0] == "builtins" and parts[1:]:
        return parts[1] in BUILTINS  # Any other came by a `*` import.
    return is_standard(parts[0]) or parts[0] == "typing_extensions"


def _is_passive_base(parts: tuple[str, ...]) -> bool:
    return _is_standard(parts) and not ".".join(parts).startswith(_FIND_SUBCLASSES)
