"""Finds the quoted or postponed annotations that may be evaluated at run time, and whose names must then be bound."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from splitter import libraries
from splitter.facts.escapes import kept_as_values, methods_kept_as_values
from splitter.facts.findings import Dependency, Finding, Precaution
from splitter.facts.handovers import Handover, Handovers, definitions_in
from splitter.facts.module import ModuleFacts
from splitter.facts.places import line_of
from splitter.libraries import Column
from splitter.model.bindings import Presence
from splitter.model.library import is_standard
from splitter.model.references import AT_IMPORT, Body, Function, Reference, Use, When
from splitter.model.statements import decorator_names, last_name, nested_statements
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.modules import top_of
from splitter.project.reach import directly_loaded
from splitter.project.risks import Risk, RiskKind
from splitter.project.scanning import scan_imports

_RESOLVERS = ("get_type_hints", "eval_str", "resolve_types", "get_annotations", "model_rebuild", "update_forward_refs")
_RESOLVES = re.compile(
    rb"\b(?:get_type_hints|resolve_types)\(\s*\w|eval_str *= *True|\beval\([^\n]*(?:annotation|\.type\b)"
    rb"|\bget_type_hints as \w|%(annotation)b[\s\S]{0,400}?%(globals)b|%(globals)b[\s\S]{0,400}?%(annotation)b"
    % {
        b"annotation": rb"(?:\.annotation|__annotations__)\b",
        b"globals": rb"(?:__globals__|modules\[[\w.()]+__module__)",
    }
)
_START_RESOLVING = (
    b"get_type_hints",
    b"resolve_types",
    b"eval",
    b".annotation",
    b"__annotations__",
    b"__globals__",
    b"modules[",
)
_CALLED_ON_A_CLASS = ("__init__", "__new__", "__call__")


class _Reader(NamedTuple):
    """Something that may evaluate annotations."""

    cause: str
    references: list[Reference]
    is_certain: bool = False
    is_immediate: bool = False
    """It does so as the definition is made."""


def with_annotations(project: Project, facts: ModuleFacts, handovers: Handovers) -> ModuleFacts:
    """Adds which annotations are needed at run time. Those of plain functions and methods are not."""
    late = {unit: references for unit in facts.code if (references := _late_annotations(facts, unit))}
    resolver = _find_resolver(project, facts) if any(_may_cause_a_cycle(facts, unit) for unit in late) else None
    distant = _distant_readers(project, facts, handovers, late) if not resolver else {}
    findings: list[Finding] = []
    needed: dict[Unit, set[ast.AST]] = {}
    for unit, references in late.items():
        for reader in (*_readers(facts, handovers, unit, references, resolver), *distant.get(unit, ())):
            names = {each.name for each in reader.references if each.node not in needed.get(unit, ())}
            targets = sorted(facts.bindings.defined[name][-1] for name in names & facts.bindings.defined.keys())
            above = (index for index in targets if reader.is_immediate and index < unit.index)
            needs = tuple(Dependency(unit.index, index, reason=facts.units[index].label) for index in above)
            action = "what they name is imported at run time, not under TYPE_CHECKING"
            risk = Risk(RiskKind.ANNOTATIONS, (unit.label,), facts.path, unit.line, reader.cause, action)
            if reader.is_certain:
                findings += needs
            elif targets:
                findings.append(Precaution(risk, needs, frozenset(targets)))
            if reader.references and (reader.is_certain or not facts.allow.covers(risk.kind, *risk.names)):
                needed.setdefault(unit, set()).update(each.node for each in reader.references)
    facts = facts.adding(
        findings,
        resolved_annotations=frozenset().union(*needed.values()),
        resolves_annotations={unit.index for unit in needed},
    )
    early = list(_early_resolutions(facts))
    return facts.adding((each for _, each in early if each), resolving_at_import={index for index, _ in early})


def _late_annotations(facts: ModuleFacts, unit: Unit) -> list[Reference]:
    """The names in a unit's quoted or postponed annotations that the module binds at run time."""
    presence = facts.bindings.presence
    references = (each for each in unit.scan.bodies[AT_IMPORT].references if each.when is When.ANNOTATION)
    return [each for each in references if presence.get(each.name, Presence.TYPING) is not Presence.TYPING]


def _readers(
    facts: ModuleFacts, handovers: Handovers, unit: Unit, references: list[Reference], resolver: str | None
) -> Iterator[_Reader]:
    subject = f"the annotations of `{unit.label}`"
    for handover in handovers.at_definition(unit):
        yield from _receiver(handover, subject, references)
    for method, handover in handovers.on_methods(unit):
        yield from _receiver(handover, subject, _within(references, [method]))
    if _may_cause_a_cycle(facts, unit):
        for handover in handovers.as_argument(unit):
            yield from _receiver(handover, subject, references)
    if fields := _in_fields(unit, references):
        yield _Reader(f"a serialiser or validator may evaluate {subject}, which has fields", fields)
    if place := resolver or (_may_cause_a_cycle(facts, unit) and _resolver_among_users(facts, unit)):
        yield _Reader(f"{place} may evaluate {subject}", references)
    elif unit.kind is Kind.ASSIGNMENT and (user := _class_using_alias(facts, handovers, unit)):
        yield _Reader(f"`{user.label}` may evaluate the type `{unit.label}`", references)


def _distant_readers(
    project: Project, facts: ModuleFacts, handovers: Handovers, late: dict[Unit, list[Reference]]
) -> dict[Unit, list[_Reader]]:
    """Takes a function that is kept as a value to reach any library nearby that may evaluate its annotations."""
    units = [unit for unit in late if _may_cause_a_cycle(facts, unit) and definitions_in(unit)]
    if not units or not (library := _resolving_library(project, facts)):
        return {}
    methods = {unit: _plain_methods(unit) for unit in units}
    if not libraries.is_known(library):  # One that is built on annotations may take them one by one.
        methods = {unit: _resolvable(facts, unit, own) for unit, own in methods.items()}
    named = {method.name for unit in units for method in methods[unit] if _within(late[unit], [method])}
    kept = kept_as_values(facts, {unit.label for unit in units}) | methods_kept_as_values(facts, named)
    found = {}
    for unit in units:
        is_kept = unit.label in kept or any(each.code for each in handovers.at_definition(unit))
        reached = [each for each in methods[unit] if each.name in kept or (is_kept and each.name in _CALLED_ON_A_CLASS)]
        references = late[unit] if is_kept and unit.kind is Kind.FUNCTION else _within(late[unit], reached)
        cause = f"`{unit.label}` is passed around, and `{library}` may evaluate its annotations"
        found[unit] = [_Reader(cause, references)]
    return found


def _plain_methods(unit: Unit) -> list[Function]:
    members = unit.node.body if isinstance(unit.node, ast.ClassDef) else []
    functions = (node for node in members if isinstance(node, Function))
    return [node for node in functions if not any(name.endswith("property") for name in decorator_names(node))]


def _resolvable(facts: ModuleFacts, unit: Unit, methods: list[Function]) -> list[Function]:
    """Leaves out the methods whose signatures name what only type checkers see: evaluating those fails as it is."""
    references, presence = unit.scan.bodies[AT_IMPORT].references, facts.bindings.presence
    unbound = [each for each in references if presence.get(each.name) is Presence.TYPING]
    return [method for method in methods if not _within(unbound, [method])]


def _resolving_library(project: Project, facts: ModuleFacts) -> str | None:
    """Finds a package that is unknown or built on annotations, among those that the module or its neighbours import."""
    importers = (each.path for each in facts.outside.importers if each.taken or each.module_names)
    neighbours = (*directly_loaded(project, facts.path), *importers)
    for path in (facts.path, *sorted(path for path in neighbours if not facts.is_test_file(path))):
        imports = scan_imports(project.read(path) or b"", contexts=False)
        for package in (top_of(each.module) for each in imports if not each.level):
            is_foreign = not is_standard(package) and not project.modules.find(package, path)
            if is_foreign and (not libraries.is_known(package) or _is_known_resolver(f"{package}.any")):
                return package
    return None


def _in_fields(unit: Unit, references: list[Reference]) -> list[Reference]:
    """Those of the references that stand in a class's schema."""
    classes = [node for node in definitions_in(unit) if isinstance(node, ast.ClassDef)]
    statements = (each for node in classes for each in _members(node))
    fields = _within(references, [each for each in statements if isinstance(each, ast.AnnAssign)])
    return fields if fields and _declares_fields(classes) else []


def _receiver(handover: Handover, subject: str, references: list[Reference]) -> Iterator[_Reader]:
    is_immediate = handover.use is not Use.ARGUMENT
    resolving = next((code for code in handover.code if _RESOLVES.search(code.source.text(code.node))), None)
    if resolving or any(map(_is_known_resolver, handover.foreign)):
        yield _Reader("", references, is_certain=True, is_immediate=is_immediate)
    elif any(map(_may_resolve, handover.foreign)):
        yield _Reader(f"`{last_name(handover.receiver)}` may evaluate {subject}", references, is_immediate=is_immediate)


def _is_known_resolver(name: str) -> bool:
    return libraries.is_listed(Column.RESOLVES_ANNOTATIONS, name)


def _may_resolve(name: str) -> bool:
    return not is_standard(name) and not libraries.is_listed(Column.IGNORES_ANNOTATIONS, name)


def _within(references: list[Reference], nodes: list[Function] | list[ast.AnnAssign]) -> list[Reference]:
    lines = {line for node in nodes for line in range(node.lineno, (node.end_lineno or 0) + 1)}
    return [reference for reference in references if reference.line in lines]


def _may_cause_a_cycle(facts: ModuleFacts, unit: Unit) -> bool:
    """Whether an annotation names anything that could be imported late. If not, its readers needn't be looked for."""
    return bool(facts.links.annotates.get(unit.index) or facts.traits.cyclic_imports)


def _members(node: ast.ClassDef) -> Iterator[ast.stmt]:
    """Yields the statements of a class and of the classes in it, but not those of its methods."""
    for member in nested_statements(node.body):
        yield from _members(member) if isinstance(member, ast.ClassDef) else [member]


def _declares_fields(classes: list[ast.ClassDef]) -> bool:
    """Whether a class's annotations may be its schema. Not so in a plain class with a hand-written `__init__`."""
    bases = {
        last_name(base.value if isinstance(base, ast.Subscript) else base) for node in classes for base in node.bases
    }
    is_plain = bases <= {"object", "ABC", "Generic", "Protocol"} and not any(
        node.decorator_list or node.keywords for node in classes
    )
    methods = {each.name for node in classes for each in node.body if isinstance(each, Function)}
    return not is_plain or not ("Protocol" in bases or "__init__" in methods)


def _class_using_alias(facts: ModuleFacts, handovers: Handovers, alias: Unit) -> Unit | None:
    """Finds a definition that may resolve an alias such as `Optional["Order"]`, which it does in its own module."""
    for unit in (unit for unit in facts.code if unit.kind is Kind.CLASS):
        uses = [reference for reference in unit.scan.references if reference.name in alias.scan.binds]
        receivers = handovers.at_definition(unit) if uses else []
        if receivers and (_in_fields(unit, uses) or any(any(_receiver(each, "", uses)) for each in receivers)):
            return unit
    return None


def _find_resolver(project: Project, facts: ModuleFacts) -> str | None:
    """Finds code under the same import root, other than a test, that evaluates the annotations of what it is given."""
    root = project.modules.root_of(facts.path)
    files = project.mentioning(
        "get_type_hints", "eval_str", "resolve_types", "__annotations__", ".annotation", suffixes=(".py",)
    )
    near = (path for path in files if not facts.is_test_file(path) and project.modules.root_of(path) == root)
    return next(filter(None, (_resolver_in(path, project.read(path) or b"") for path in (facts.path, *near))), None)


def _resolver_among_users(facts: ModuleFacts, unit: Unit) -> str | None:
    users = (each for each in facts.outside.importers if each.listing or not each.taken.isdisjoint(unit.scan.binds))
    return next(filter(None, (_resolver_in(each.path, each.source.data) for each in users)), None)


@lru_cache(maxsize=256)
def _resolver_in(path: str, data: bytes) -> str | None:
    """Gives the place where a file evaluates annotations, if it does."""
    # A search of the whole text for so many alternatives is slow, and each begins with one of a few words.
    starts = sorted(each.start() for word in _START_RESOLVING for each in re.finditer(re.escape(word), data))
    found = next(filter(None, (_RESOLVES.match(data, start) for start in starts)), None)
    return found and f"{path}:{line_of(data, found.end())}"


def _early_resolutions(facts: ModuleFacts) -> Iterator[tuple[int, Dependency | None]]:
    """Yields the units that may evaluate a class's annotations at import time, with what must be there by then."""
    resolving = {(unit.index, key) for unit in facts.units for key, body in unit.scan.bodies.items() if _resolves(body)}
    classes = [index for index in sorted(facts.traits.resolves_annotations) if facts.units[index].kind is Kind.CLASS]
    for unit in facts.code if resolving else ():
        run = {(unit.index, AT_IMPORT), *facts.links.runs.get(unit.index, ())}
        if run.isdisjoint(resolving):
            continue
        names = {reference.name for index, key in run for reference in facts.units[index].scan.bodies[key].references}
        for index in classes:
            if index < unit.index and not names.isdisjoint(facts.units[index].scan.binds):
                yield unit.index, None
                for target in sorted(each for each in facts.links.annotates.get(index, ()) if each < unit.index):
                    yield unit.index, Dependency(unit.index, target, reason=facts.units[target].label)


def _resolves(body: Body) -> bool:
    return not body.attributes.union(reference.name for reference in body.references).isdisjoint(_RESOLVERS)
