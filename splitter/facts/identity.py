"""Finds code that depends on which module it stands in: `__name__`, `__file__`, `__all__`, the `__main__` block."""

import ast
import re
from collections.abc import Iterable, Iterator

from splitter.facts.findings import Finding, Precaution, pin, tie
from splitter.facts.generated import Generated
from splitter.facts.module import ModuleFacts
from splitter.facts.namespace import code_around, wait_for_all, words_in_strings
from splitter.model.library import MODULE_ATTRIBUTES
from splitter.model.references import AT_IMPORT, CALLS, Reference, When
from splitter.model.statements import blocks_of, can_replace, is_main_guard, last_name, nested_statements, target_names
from splitter.model.units import Kind, Unit
from splitter.project.risks import Risk, RiskKind

_NOT_REPLACEABLE = {"__doc__", "__spec__", "__loader__", "__path__", "__annotations__", "__cached__"}
_MODULE_OWN = {"__all__", "__getattr__", "__dir__", "__test__", "__lazy_modules__", "__builtins__"}
_MODULE_OWN |= _NOT_REPLACEABLE | MODULE_ATTRIBUTES
_OWN_ANNOTATIONS = re.compile(rb"\[__name__\]\.__annotations__|(?:_hints|_annotations)\([\w.]*modules\[__name__\]")
_FINDS_FILES = re.compile(r"get_data|resource_\w+|files|(open|read)_(text|binary)|\w+_app|[A-Z]\w*")
"""Any class may be an application that takes its folder from the name, as Flask's, Quart's and Dash's do."""
_ONLY_KEEPS_A_NAME = re.compile(r".*(Log|Error|Exception|Warning|Module|Celery).*")


def find_identity_hazards(facts: ModuleFacts) -> Iterator[Finding]:
    yield from _pin_above_renaming(facts)
    yield from _pin_annotated_variables(facts)
    if any("TYPE_CHECKING" in facts.units[index].names_read for index in facts.bindings.import_units):
        yield from (pin(index, "guards the imports") for index in facts.bindings.defined.get("TYPE_CHECKING", ()))
    for unit in facts.units:
        if unit.index in facts.traits.generated:
            continue
        if is_main_guard(unit.node):
            yield pin(unit.index, "runs only when this file is the script")
            yield from wait_for_all(facts, unit)
        elif _MODULE_OWN.intersection(unit.scan.binds) and unit.index not in facts.bindings.import_units:
            yield pin(unit.index, "belongs to the module itself")
        else:
            for reference in _module_attributes(facts, unit):
                yield from _check_module_attribute(facts, unit, reference)


def _pin_annotated_variables(facts: ModuleFacts) -> Iterator[Finding]:
    """Keeps what fills the module's `__annotations__`, if anything reads that. An import adds nothing to it."""
    data = facts.source.data
    reads_its_own = "__annotations__" in facts.names_read or (b"[__name__]" in data and _OWN_ANNOTATIONS.search(data))
    others = (each.path for each in facts.outside.importers if "__annotations__" in each.taken)
    if reader := facts.path if reads_its_own else next(others, None):
        for unit in facts.code:
            statements = nested_statements([node for node in unit.nodes if isinstance(node, ast.stmt)])
            if any(isinstance(node, ast.AnnAssign) for node in statements):
                yield pin(unit.index, f"is in the module's `__annotations__`, which {reader} reads")


def _module_attributes(facts: ModuleFacts, unit: Unit) -> Iterator[Reference]:
    for reference in unit.scan.references:
        name = reference.name
        is_own = name[:2] == "__" and (name == "__all__" or name not in facts.bindings.binders)
        if is_own and reference.when is not When.ANNOTATION:
            yield reference


def _takes_a_string(facts: ModuleFacts, unit: Unit, reference: Reference) -> bool:
    """Whether a string may stand for the name: not as a docstring, in a pattern, or where f-strings use both quotes."""
    above = [reference.node]
    while above[-1] in unit.parents:
        above.append(unit.parents[above[-1]])
    is_statement = any(isinstance(node, ast.Expr) for node in above[1:2])
    is_in_pattern = any(isinstance(node, ast.pattern) for node in above)
    strings = [node for node in above[:-1] if isinstance(node, ast.JoinedStr)]
    strings = [node for node in strings if node is not getattr(unit.parents[node], "format_spec", None)]
    return not (is_statement or is_in_pattern or strings[1:]) and can_replace(facts.source, above[0], reference.name)


def _check_module_attribute(facts: ModuleFacts, unit: Unit, reference: Reference) -> Iterator[Finding]:
    name, line = reference.name, reference.line
    if name == "__all__" and reference.when is When.IMPORT:
        yield pin(unit.index, "builds `__all__`")
    elif name == "__name__" and unit.index in facts.traits.follows_module_name:
        why = f"line {line} may compare its `__module__` with `__name__`"
        yield from (tie(unit.index, other, why) for other in _definitions_near(facts, unit, line))
    elif name in _NOT_REPLACEABLE or (name in MODULE_ATTRIBUTES and not _takes_a_string(facts, unit, reference)):
        yield pin(unit.index, f"reads `{name}` at line {line}")
    elif name == "__name__" and facts.traits.is_script:
        cause = f"`{unit.label}` reads `__name__`, which is `__main__` when the file runs as a script"
        risk = Risk(RiskKind.MODULE_NAME, (unit.label,), facts.path, line, cause, "such code stays")
        yield Precaution(risk, (pin(unit.index, f"reads `__name__` at line {line}, which differs in a script"),))


def find_name_followers(facts: ModuleFacts) -> frozenset[int]:
    """Finds the definitions of a test module in which `__name__` should mean whichever module holds them.

    Tests compare it with the `__module__` of their own classes, which changes when they move. Not so those that use a
    variable made from `__name__`, which keeps the old one.
    """
    if not facts.traits.tests or "__name__" not in facts.names_read or facts.is_renamed:
        return frozenset()
    lines = {unit: [ref.line for ref in unit.scan.references if ref.name == "__name__"] for unit in facts.code}
    definitions = {unit for unit in lines if lines[unit] and unit.kind in (Kind.FUNCTION, Kind.CLASS)}
    variables = {unit.index for unit in lines if lines[unit] and unit not in definitions}
    return frozenset(
        unit.index
        for unit in definitions
        if not any(variables.intersection(_used_near(facts, unit, line)) for line in lines[unit])
    )


def _used_near(facts: ModuleFacts, unit: Unit, line: int) -> set[int]:
    """Finds the other units that a line's statement names, itself or through the variables of its method.

    If the statement only stores `__name__`, the whole method counts.
    """
    method = code_around(unit, line)
    statements = [node for node in ast.walk(method) if isinstance(node, ast.stmt) and not blocks_of(node)]
    own = [node for node in statements if node.lineno <= line <= (node.end_lineno or 0)]
    is_stored = any(isinstance(node, ast.Assign) and last_name(node.value) != "getLogger" for node in own)
    names = _words_in([method] if is_stored or not own else own)
    names |= _words_in(node for node in statements if not names.isdisjoint(target_names(node)))
    defined = facts.bindings.defined
    names -= {*facts.bindings.rebinders, *(unit.scan.local_names - {each.name for each in unit.scan.references})}
    return {defined[name][-1] for name in names & defined.keys()} - {unit.index}


def _words_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {
        word
        for node in nodes
        for word in (*words_in_strings(node), *(each.id for each in ast.walk(node) if isinstance(each, ast.Name)))
    }


def _definitions_near(facts: ModuleFacts, unit: Unit, line: int) -> list[int]:
    """Lists the definitions near a line, without constants and helper functions that the unit only calls."""
    as_values = {reference.name for reference in unit.scan.references if reference.use not in CALLS}
    called = {reference.name for reference in unit.scan.references} - as_values
    near = (facts.units[index] for index in sorted(_used_near(facts, unit, line)))
    return [
        each.index for each in near if not (_is_constant(each) or (each.kind is Kind.FUNCTION and each.label in called))
    ]


def _is_constant(unit: Unit) -> bool:
    return unit.kind is Kind.ASSIGNMENT and not unit.scan.bodies[AT_IMPORT].references


def _pin_above_renaming(facts: ModuleFacts) -> Iterator[Finding]:
    """Keeps what ran under another `__name__` than the module ends up with, since moved code gets that one."""
    renamings = [index for index, kind in facts.traits.generated.items() if kind is Generated.PINNED_NAME] or [0]
    first, last = renamings[0], renamings[-1]
    for unit in facts.units[0 if facts.is_renamed else first : last]:
        if unit.kind in (Kind.FUNCTION, Kind.CLASS) or any(ref.name == "__name__" for ref in unit.scan.references):
            yield pin(unit.index, f"runs under another `__name__` than line {facts.units[last].line} sets")


def find_resource_line(facts: ModuleFacts) -> int | None:
    """Finds where the module hands `__name__` to something that looks for files in its folder."""
    references = (each for unit in facts.code for each in unit.scan.references if each.use in CALLS)
    # The name may reach one of these through a variable, or be written out.
    applications = (each.line for each in references if (each.name, *each.attributes)[-1] in ("Flask", "Quart"))
    if line := next(applications, None):
        return line
    for unit in facts.code if "__name__" in facts.names_read else ():
        for reference in _module_attributes(facts, unit):
            parent = unit.parents.get(reference.node) if reference.name == "__name__" else None
            call = unit.parents.get(parent) if isinstance(parent, ast.keyword) else parent
            called = last_name(call) if isinstance(call, ast.Call) else ""
            if _FINDS_FILES.fullmatch(called) and not _ONLY_KEEPS_A_NAME.fullmatch(called):
                return reference.line
    return None
