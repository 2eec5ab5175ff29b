"""Keeps code in the source where other files replace its names in ways that can't be passed on, or run it again."""

import ast
import re
from collections.abc import Iterator

from splitter.facts.findings import Finding, Precaution, pin
from splitter.facts.importer import Importer
from splitter.facts.module import ModuleFacts
from splitter.facts.namespace import pin_readers
from splitter.facts.places import line_of, other_files_holding
from splitter.facts.submodules import is_imported_in
from splitter.model.library import MUTATING_METHODS, is_standard
from splitter.model.references import AT_IMPORT, CALLS, Reference, Use, When
from splitter.model.statements import is_main_guard
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.modules import leaf_of
from splitter.project.risks import Risk, RiskKind

_OWN_CLASS = re.compile(rb"modules\[__name__\]\.__class__\s*=[^=]")
_GIVE_THE_SAME_AGAIN = {"getLogger", "get_logger", "compile", "TypeVar", "NewType", "namedtuple", "frozenset", "tuple"}


def find_patch_hazards(project: Project, facts: ModuleFacts) -> Iterator[Finding]:
    module = (facts.module,)
    for importer in facts.outside.importers:
        path = importer.path
        replaced = _replaced_in_namespace(facts, importer)
        if line := importer.computed_write or (None if replaced else importer.namespace_write):
            cause = f"this assigns a computed name in {facts.module}; only those written in this file reach moved code"
            yield Precaution(Risk(RiskKind.PATCH, module, path, line, cause))
        if line := importer.lost:
            cause = (
                f"{facts.module} is handed to code that splitter can't read; what that assigns won't reach moved code"
            )
            yield Precaution(Risk(RiskKind.PATCH, module, path, line, cause))
        line = importer.namespace_write or 0
        if pins := pin_readers(facts, replaced, f"which {path}:{line} replaces in the module's `__dict__`"):
            cause = f"this replaces names in the `__dict__` of {facts.module}"
            yield Precaution(Risk(RiskKind.PATCH, (*module, *replaced), path, line, cause, "their readers stay"), pins)
        yield from _precautions_for_second_runs(facts, importer)
    for path, line in facts.outside.unreadable.items():
        cause = "this file doesn't parse, so its patches were not read; its imports of the old path still work"
        yield Precaution(Risk(RiskKind.PATCH, (path,), path, line, cause))
    yield from _pin_for_other_files(project, facts)
    yield from _pin_where_no_forwarder_works(facts)


def _pin_for_other_files(project: Project, facts: ModuleFacts) -> Iterator[Precaution]:
    """Keeps the readers of a name that a doctest in a document assigns, or a script without the suffix `.py`."""
    leaf = leaf_of(facts.module)
    writes = re.compile(
        rb"""(?m)^(?:\s*>>> )?\s*(?:\w+\.)*%b\.(\w+) *[-+]?=[^=]|patch\(["']%b\.(\w+)["']"""
        % (re.escape(leaf.encode()), re.escape(facts.module.encode()))
    )
    for path, data in other_files_holding(project, f"{leaf}."):
        is_code = data.startswith(b"#!") or b">>> " in data
        for found in writes.finditer(data) if is_code and is_imported_in(data, facts.module) else ():
            name, line = (found[1] or found[2]).decode(), line_of(data, found.end() - 2)
            if pins := pin_readers(facts, [name], f"which {path}:{line} replaces"):
                cause = f"this replaces `{name}` in {facts.module}"
                yield Precaution(
                    Risk(RiskKind.PATCH, (name, facts.module), path, line, cause, "its readers stay"), pins
                )


def _replaced_in_namespace(facts: ModuleFacts, importer: Importer) -> list[str]:
    """Guesses the names that a file changes in the module's `__dict__`: those on that line, or else in the file."""
    line, source = importer.namespace_write, importer.source
    return (_quoted_names(facts, source.line(line)) or _quoted_names(facts, source.data)) if line else []


def _quoted_names(facts: ModuleFacts, text: bytes) -> list[str]:
    """The module's names that stand in a text as a string or as a keyword."""
    return sorted(
        {word.decode() for word in re.findall(rb"""(\w+)(?:["']| ?=)""", text)} & facts.bindings.binders.keys()
    )


def _pin_where_no_forwarder_works(facts: ModuleFacts) -> Iterator[Finding]:
    """Keeps the readers of rebound names. A forwarder sets the class of the module that `sys.modules` has."""
    names = {*facts.bindings.rebinders, *facts.outside.writes_by_name()}
    own = (unit for unit in facts.units if unit.index not in facts.traits.generated)
    if not names:
        return
    if any(_OWN_CLASS.search(facts.source.data, unit.start, unit.end) for unit in own):
        yield from pin_readers(facts, names, "which is rebound, in a module that sets its own class")
    elif facts.is_renamed:
        yield from pin_readers(facts, names, "which is rebound, in a module that sets its own name")
    elif loader := facts.outside.loader:
        yield from pin_readers(facts, names, f"which is rebound, in a module that {loader} loads by its path")


def _precautions_for_second_runs(facts: ModuleFacts, importer: Importer) -> Iterator[Precaution]:
    """Yields the precautions for an importer that runs the module again.

    A reload is there to run the code again, so that code stays. A second copy is often the only one.
    """
    if not (line := importer.reload or importer.fresh_import or importer.load_by_path):
        return
    changing = _may_differ_next_time(facts, importer)
    # A reload in the module's own `__main__` block is a developer's scratch code.
    is_scratch = importer.path == facts.path and any(is_main_guard(u.node) and u.line <= line for u in facts.units[-1:])
    if not importer.reload or is_scratch:
        how = "runs" if importer.load_by_path else "imports"
        cause = f"this {how} {facts.module} afresh, but moved code runs again only if its module leaves `sys.modules`"
        if changing:
            risk = Risk(RiskKind.RELOAD, (facts.module,), importer.path, line, cause)
            yield Precaution(risk, about=frozenset(unit.index for unit in changing))
        return
    place = f"{importer.path}:{line}"
    names = {name for unit in changing for name in facts.names_of(unit)} | _imports_at_stake(facts, importer)
    pins = [pin(unit.index, f"must run again when {place} reloads the module") for unit in changing]
    if measures := (*pins, *pin_readers(facts, names, f"which gets a new value when {place} reloads the module")):
        action = "code that may then give another result stays, with its readers"
        cause = f"this reloads {facts.module}, which wouldn't run the new modules again"
        yield Precaution(Risk(RiskKind.RELOAD, (facts.module,), importer.path, line, cause, action), measures)


def _imports_at_stake(facts: ModuleFacts, importer: Importer) -> set[str]:
    """The names that the module takes from others, where the file that runs it again mentions them or their module."""
    words = set(re.findall(r"\w+", importer.source.data.decode()))
    imports = ((name, origins[-1]) for name, origins in facts.bindings.imported.items())
    return {
        name
        for name, origin in imports
        if isinstance(origin.node, ast.ImportFrom)
        and (leaf_of(origin.target) in words or origin.guard)
        or (leaf_of(origin.module) in words and origin.module != origin.target and not is_standard(origin.module))
    }


def _may_differ_next_time(facts: ModuleFacts, importer: Importer) -> list[Unit]:
    """Finds the units that could give another result, or reset something, if the module ran again."""
    references = (reference for unit in facts.units for reference in unit.scan.references)
    changed = {each.name for each in references if each.use is Use.MUTATE or MUTATING_METHODS & {*each.attributes}}
    changed |= {*facts.bindings.rebinders, *facts.outside.writes_by_name()}
    changed |= {node.attr for node in importer.reads if _is_container(facts, node.attr)}
    unstable = _imports_at_stake(facts, importer)
    found = []
    for unit in facts.code:
        used = [each for each in unit.scan.bodies[AT_IMPORT].references if each.when is When.IMPORT]
        is_reset = unit.kind is Kind.ASSIGNMENT and not changed.isdisjoint(unit.scan.binds)
        is_entry = unit.kind is Kind.ENTRY
        if is_reset or any(each.name in unstable or _may_vary(facts, unit, each) for each in used):
            found += [unit, facts.units[facts.runner_of(unit.index)]] if is_entry else [unit]
            unstable.update(found[-1].scan.binds)
    return found


def _is_container(facts: ModuleFacts, name: str) -> bool:
    values = (getattr(facts.units[index].node, "value", None) for index in facts.bindings.defined.get(name, ()))
    return any(isinstance(value, ast.List | ast.Dict | ast.Set) for value in values)


def _may_vary(facts: ModuleFacts, unit: Unit, reference: Reference) -> bool:
    """Whether what a unit calls or reads as it is defined may be different the second time."""
    origins = facts.bindings.imported.get(reference.name)
    is_standard_name = is_standard(origins[-1].target) if origins else reference.name not in facts.bindings.defined
    words = (reference.name, *reference.attributes)
    if words[-1] in _GIVE_THE_SAME_AGAIN or reference.use is Use.INHERIT:
        return False
    if unit.kind in (Kind.FUNCTION, Kind.CLASS) and is_standard_name:
        return bool({"environ", "getenv", "cache", "lru_cache"}.intersection(words))
    is_data = bool(origins and reference.attributes) and not words[-1].istitle()
    return reference.use in (*CALLS, Use.MUTATE) or is_data
