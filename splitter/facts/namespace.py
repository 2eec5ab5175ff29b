"""Finds code that reaches the module's names indirectly: `globals()`, `exec` and star imports."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from splitter.facts.findings import Constraint, Dependency, DependencyKind, Finding, Precaution, pin, tie
from splitter.facts.module import ModuleFacts
from splitter.model.bindings import Bindings, Presence
from splitter.model.library import BUILTINS, MODULE_ATTRIBUTES
from splitter.model.references import AT_IMPORT, Reference, Use, When
from splitter.model.statements import can_replace, decorator_names, last_name, string_value
from splitter.model.units import Kind, Unit
from splitter.project.risks import Risk, RiskKind
from splitter.project.source import Source

_RUN_TEXT = ("eval", "exec")
_LOOK_NAMES_UP = {"eval", "get_type_hints", "getattr", "hasattr", "_evaluate"}
_LIST_NAMES = {"list", "set", "sorted", "dir", "vars", "getmembers", "loadTestsFromModule", "DocTestSuite", "testmod"}
_FIND_MODULES = {"import_module", "__import__", "get", "_convert_", "run_module", "files", "attach"}
_OWN_FRAME = re.compile(rb"(?:_getframe\(0?\)|currentframe\(\))\.f_globals")
_ASSIGNMENT = re.compile(rb"""["'](\w+)["']\s*(?:\]\s*\S?=[^=]|[,:])|(?:\]\.|[(,]\s*)(\w+)\s*\S?=[^=]""")


class NamespaceUse(NamedTuple):
    unit: Unit
    line: int
    key: str
    """The key of the body that holds it."""
    what: str
    """What the unit does, worded to follow its name."""
    runs_text: bool = False
    """It is `eval` or `exec`, whose text may or may not use the module's names."""
    lists_names: bool = False
    may_bind: bool = False


def find_namespace_uses(facts: ModuleFacts) -> list[NamespaceUse]:
    own = (unit for unit in facts.units if unit.index not in facts.traits.generated)
    return namespace_uses_in(facts.source, own, facts.bindings)


def namespace_uses_in(source: Source, units: Iterable[Unit], bindings: Bindings) -> list[NamespaceUse]:
    return [
        use for unit in units for use in (*_builtin_uses(source, bindings, unit), *_module_object_uses(source, unit))
    ]


def _builtin_uses(source: Source, bindings: Bindings, unit: Unit) -> Iterator[NamespaceUse]:
    for call, key in unit.scan.namespace_calls:
        if _is_harmless(bindings, unit, call):
            continue
        function, parent = last_name(call), unit.parents.get(call)
        what = f"uses `{function}()` at line {call.lineno}"
        if function in _RUN_TEXT:
            # In a function, what the text assigns is local unless it says otherwise.
            is_global = key == AT_IMPORT or b"global" in _text_around(source, unit, call.lineno)
            yield NamespaceUse(unit, call.lineno, key, what, True, may_bind=function == "exec" and is_global)
            continue
        attribute, receiver = getattr(parent, "attr", ""), last_name(parent) if isinstance(parent, ast.Call) else ""
        looks_up = isinstance(parent, ast.Compare) or attribute == "get" or receiver in _LOOK_NAMES_UP
        looks_up |= isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Load)
        assigns = isinstance(parent, ast.Subscript) or attribute in ("update", "setdefault", "pop")
        is_passed = isinstance(parent, ast.Call | ast.BinOp | ast.keyword) and receiver not in _LIST_NAMES
        iterates = attribute in ("items", "keys", "values", "copy") or isinstance(parent, ast.For | ast.comprehension)
        lists_names, may_bind = not (looks_up or assigns or is_passed), not (looks_up or iterates or function == "dir")
        yield NamespaceUse(unit, call.lineno, key, what, receiver in _RUN_TEXT, lists_names, may_bind)


def _module_object_uses(source: Source, unit: Unit) -> Iterator[NamespaceUse]:
    """Finds where a unit gets hold of its own module, by its name or through a frame."""
    if "global_enum" in (*unit.scan.bodies[AT_IMPORT].attributes, *decorator_names(unit.node)):
        yield NamespaceUse(unit, unit.line, AT_IMPORT, "puts its members into its module's namespace", may_bind=True)
    for key, body in unit.scan.bodies.items():
        for found in _OWN_FRAME.finditer(source.data, unit.start, unit.end) if "f_globals" in body.attributes else ():
            line = source.line_at(found.start())
            yield NamespaceUse(unit, line, key, f"reads its own frame's globals at line {line}", may_bind=True)
        for reference in body.references if "__name__" in unit.names_read else ():
            if reference.name != "__name__" or reference.when is When.ANNOTATION:
                continue
            parent = unit.parents.get(reference.node)
            is_entry = isinstance(parent, ast.Subscript) and last_name(parent.value) == "modules"
            if is_entry or (isinstance(parent, ast.Call) and last_name(parent) in _FIND_MODULES):
                assert parent
                user = unit.parents.get(parent)
                by_name = last_name(user) in ("getattr", "setattr", "hasattr") or last_name(parent) == "_convert_"
                what = f"looks its own module up by `__name__` at line {reference.line}"
                yield NamespaceUse(unit, reference.line, key, what, lists_names=not by_name, may_bind=True)


def _is_harmless(bindings: Bindings, unit: Unit, call: ast.Call) -> bool:
    """Whether it isn't the builtin at all, or runs a fixed text that names nothing from the module's other units."""
    if last_name(call) in bindings.binders:
        return True
    code = call.args[0] if call.args else None
    if isinstance(code, ast.Call) and last_name(code) == "compile" and code.args:
        code = code.args[0]
    if (text := string_value(code)) is None:
        return False
    words = set(re.findall(r"\w+", text))
    defines = set(re.findall(r"(?:def|class|import|as) +(\w+)|(\w+) *=[^=]", text))
    own = set(unit.scan.binds)
    return words & bindings.binders.keys() <= own and all("".join(pair) in own for pair in defines)


def code_around(unit: Unit, line: int) -> ast.AST:
    """The method that holds a line, or else the whole unit."""
    members = unit.node.body if isinstance(unit.node, ast.ClassDef) else []
    return next((node for node in members if line <= (node.end_lineno or 0)), unit.node)


def _text_around(source: Source, unit: Unit, line: int) -> bytes:
    node = code_around(unit, line)
    return source.text(node) if isinstance(node, ast.stmt | ast.expr) else b""


def words_in_strings(node: ast.AST) -> set[str]:
    nodes = list(ast.walk(node))
    docstrings = {each.value for each in nodes if isinstance(each, ast.Expr)}
    texts = (string_value(each) or "" for each in nodes if each not in docstrings)
    return {word for text in texts for word in re.findall(r"\w+", text)}


def may_move(facts: ModuleFacts, use: NamespaceUse) -> bool:
    """Whether a use can do with the namespace of another module, given the names that it seems to need.

    In a test module, nothing else relies on that namespace, and a missing name only fails the test.
    """
    if use.key == AT_IMPORT and not (facts.traits.tests and use.runs_text and use.unit.kind is Kind.CLASS):
        return False
    if facts.traits.tests:
        return not use.lists_names or use.unit.index in facts.traits.tests
    if not (use.runs_text and facts.allow.covers(RiskKind.NAMESPACE, use.unit.label)):
        return False
    # Where other code reads a name that no statement binds, the text that binds it is more than a suspicion.
    return not (use.may_bind and any(unit is not use.unit for unit, _ in _unbound_references(facts)))


def _unbound_references(facts: ModuleFacts) -> Iterator[tuple[Unit, Reference]]:
    """Finds the uses of names that no statement binds."""
    known = {*facts.bindings.binders, *facts.bindings.rebinders, *BUILTINS, *MODULE_ATTRIBUTES}
    for unit in facts.code:
        for reference in unit.scan.references:
            if reference.name not in known and reference.when is not When.ANNOTATION:
                yield unit, reference


def guess_needed_names(facts: ModuleFacts, uses: Sequence[NamespaceUse]) -> dict[int, set[str]]:
    """Gives each unit that may move the names that its `eval` or `globals()` may look up.

    Those are the words in its strings and in the tables that it reads, and the imports of the units that use it, since
    these may hand it text or objects to print.
    """
    needed: dict[int, set[str]] = {}
    bindings = facts.bindings
    for unit in dict.fromkeys(use.unit for use in uses if may_move(facts, use)):
        read = {reference.name for reference in unit.scan.references}
        tables = [facts.units[index] for name in read for index in bindings.defined.get(name, ())]
        users = [each for each in facts.code if any(ref.name in unit.scan.binds for ref in each.scan.references)]
        related = [unit, *(each for each in tables if each.kind is Kind.ASSIGNMENT), *users]
        words = set().union(*(words_in_strings(each.node) for each in related))
        words |= {ref.name for each in users for ref in each.scan.references if ref.name in bindings.imported}
        present = {name for name in words - read if bindings.presence.get(name) is Presence.CERTAIN}
        tests = {name for index in facts.traits.tests for name in facts.units[index].scan.binds}
        needed[unit.index] = present - tests - set(unit.scan.binds)
    return needed


def with_references(facts: ModuleFacts, names: dict[int, set[str]], at_once: bool = False) -> ModuleFacts:
    """Makes units use names that their code doesn't show. `at_once`: as they run, if the name is bound by then."""
    units = list(facts.units)
    for index, extra in names.items():
        unit, body = units[index], units[index].scan.bodies[AT_IMPORT]
        early = {name for name in extra if at_once and facts.bindings.binders[name][-1] < index}
        times = ((name, When.IMPORT if name in early else When.CALL) for name in sorted(extra))
        added = [Reference(name, (), Use.READ, when, unit.node, None) for name, when in times]
        bodies = {**unit.scan.bodies, AT_IMPORT: replace(body, references=[*body.references, *added])}
        units[index] = replace(unit, scan=replace(unit.scan, bodies=bodies))
    return replace(facts, units=units) if names else facts


def find_namespace_hazards(facts: ModuleFacts, uses: Sequence[NamespaceUse]) -> Iterator[Finding]:
    for use in uses:
        runners = [index for index, run in facts.links.runs.items() if (use.unit.index, use.key) in run]
        if may_move(facts, use) and (facts.traits.tests or not runners):
            yield from _let_move(facts, use)
            continue
        early = [use.unit.index, *runners] if use.key == AT_IMPORT else runners
        if use.runs_text and not early:
            cause = f"`{use.unit.label}` runs text that splitter can't read, and that may use any name of the module"
            risk = Risk(RiskKind.NAMESPACE, (use.unit.label,), facts.path, use.line, cause, "such code stays")
            yield Precaution(risk, (pin(use.unit.index, use.what),))
        else:
            yield pin(use.unit.index, use.what)
        for index in early:
            yield pin(index, f"may run code that reaches the module's namespace at line {use.line}")
            yield from wait_for_all(facts, facts.units[index])
        if use.may_bind:
            yield from _keep_readers_of_assigned_names(facts, use)
        yield from _keep_variables_in_namespace(facts, use)
    yield from _keep_readers_of_given_names(facts)
    yield from _keep_variables_for_star_imports(facts)
    yield from _follow_star_imports(facts)


def _let_move(facts: ModuleFacts, use: NamespaceUse) -> Iterator[Finding]:
    index = use.unit.index
    cause = "this looks names up at run time; a new module imports only those that stand in its code and strings"
    risk = Risk(RiskKind.NAMESPACE, (use.unit.label,), facts.path, use.line, cause)
    yield Precaution(risk, about=frozenset([index]))
    assigned = _assigned_names(facts, _text_around(facts.source, use.unit, use.line)) if use.may_bind else set()
    for reader, name in readers_of(facts, assigned - BUILTINS & facts.bindings.defined.keys()).items():
        if reader != index:
            yield tie(reader, index, f"line {use.line} may rebind `{name}`")


def wait_for_all(facts: ModuleFacts, unit: Unit) -> Iterator[Dependency | Constraint]:
    """Makes a unit need every name that is bound above it."""
    for earlier in facts.units[: unit.index]:
        if earlier.scan.binds and earlier.index not in facts.bindings.import_units:
            yield Dependency(unit.index, earlier.index, reason=earlier.label)
    for name, binders in facts.bindings.defined.items():
        if binders[0] < unit.index < binders[-1]:  # Only a name's last value could be imported back.
            yield from (pin(index, f"binds `{name}`, which line {unit.line} may look up midway") for index in binders)


def readers_of(facts: ModuleFacts, names: Iterable[str]) -> dict[int, str]:
    """Finds the units whose functions read any of the names, each with the first that it reads."""
    wanted = set(names)
    found: dict[int, str] = {}
    for unit in facts.units if wanted else ():
        for reference in unit.scan.references:
            if reference.name in wanted and reference.when is When.CALL:
                found.setdefault(unit.index, reference.name)
    return found


def pin_readers(facts: ModuleFacts, names: Iterable[str], why: str) -> tuple[Constraint, ...]:
    return tuple(pin(index, f"reads `{name}`, {why}") for index, name in readers_of(facts, names).items())


def _assigned_names(facts: ModuleFacts, text: bytes) -> set[str]:
    """Finds the names that a text seems to assign in a namespace: `["name"] = `, `"name",`, `].name = `, `(name=`."""
    return {b"".join(groups).decode() for groups in _ASSIGNMENT.findall(text)} & facts.bindings.binders.keys()


def _keep_readers_of_assigned_names(facts: ModuleFacts, use: NamespaceUse) -> Iterator[Precaution]:
    unit = use.unit
    assigned = _assigned_names(facts, _text_around(facts.source, unit, use.line))
    handles = unit.scan.binds if unit.kind is Kind.ASSIGNMENT else {}
    for other in facts.units if handles else ():
        changed = (ref for ref in other.scan.references if ref.name in handles and ref.use is Use.MUTATE)
        assigned.update(reference.attributes[0] for reference in changed)
        if any(ref.name in handles for ref in other.scan.references):
            assigned |= _assigned_names(facts, facts.source.data[other.start : other.end])
    if pins := pin_readers(facts, assigned, f"which line {use.line} may rebind through the module's namespace"):
        cause = f"`{unit.label}` may rebind `{min(assigned)}` through the module's namespace"
        names = (unit.label, *sorted(assigned))
        yield Precaution(Risk(RiskKind.NAMESPACE, names, facts.path, use.line, cause, "its readers stay"), pins)


def _keep_variables_in_namespace(facts: ModuleFacts, use: NamespaceUse) -> Iterator[Precaution]:
    """Keeps rebound variables in the source. One that moves is served by the forwarder, and isn't in `globals()`."""
    text = facts.source.data[use.unit.start : use.unit.end].decode()
    variables = {name: units for name, units in facts.bindings.rebinders.items() if not use.runs_text or name in text}
    if variables:
        why = f"which line {use.line} may look up by its name"
        pins = tuple(pin(units[0], f"rebinds `{name}`, {why}") for name, units in variables.items())
        cause = f"`{use.unit.label}` may look `{min(variables)}` up by its name"
        risk = Risk(RiskKind.NAMESPACE, (use.unit.label,), facts.path, use.line, cause, "code that rebinds it stays")
        yield Precaution(risk, pins)


def _keep_readers_of_given_names(facts: ModuleFacts) -> Iterator[Precaution]:
    """Keeps the readers of a name that no statement binds, where what runs the file may put it there beforehand."""
    readers: dict[str, dict[int, int]] = {}
    for unit, reference in _unbound_references(facts) if facts.outside.loader else ():
        readers.setdefault(reference.name, {}).setdefault(unit.index, reference.line)
    for name, lines in readers.items():
        cause = f"`{name}` is bound nowhere, and {facts.outside.loader} may supply it as it runs this file"
        risk = Risk(RiskKind.NAMESPACE, (name,), facts.path, min(lines.values()), cause, "its readers stay")
        yield Precaution(risk, tuple(pin(index, f"reads `{name}`, which only this file is given") for index in lines))


def _keep_variables_for_star_imports(facts: ModuleFacts) -> Iterator[Constraint]:
    bindings = facts.bindings
    if "__all__" in bindings.binders or facts.traits.tests:
        return
    for name, rebinders in bindings.rebinders.items():
        if name not in bindings.binders and not name.startswith("_"):
            yield pin(rebinders[0], f"alone binds `{name}`, so `import *` finds that only after it has run")


def _follow_star_imports(facts: ModuleFacts) -> Iterator[Finding]:
    yield from (pin(unit.index, "holds a star import") for unit in _star_holders(facts))
    for star in facts.bindings.opaque_stars:
        line = star.node.lineno
        for unit in facts.units[star.unit + 1 :]:
            yield Dependency(unit.index, star.unit, DependencyKind.FOLLOWS)
        above = (unit for unit in facts.units[: star.unit] if any(name[0] != "_" for name in facts.names_of(unit)))
        if pins := tuple(pin(unit.index, f"may be replaced by the star import at line {line}") for unit in above):
            cause = "this star import may replace any public name above it"
            yield Precaution(Risk(RiskKind.NAMESPACE, (star.module,), facts.path, line, cause, "those stay"), pins)


def _star_holders(facts: ModuleFacts) -> list[Unit]:
    """The blocks of code that hold a star import, and so may bind any name."""
    bindings = facts.bindings
    return [facts.units[star.unit] for star in bindings.blind_stars if star.unit not in bindings.import_units]


def with_dynamic_names(facts: ModuleFacts, uses: Sequence[NamespaceUse], others: Iterable[Unit]) -> ModuleFacts:
    """Treats the names that functions read and no statement binds as variables of the source, where anything may.

    `others`: further units that may bind names.
    """
    staying = (use for use in uses if not may_move(facts, use))
    binding = (use.unit for use in staying if use.may_bind or "`exec" in use.what)
    binders = sorted({*binding, *others, *_star_holders(facts)}, key=lambda unit: unit.index)
    bindings = facts.bindings
    findings: list[Finding] = []
    variables: dict[str, list[int]] = {}
    for unit, reference in _unbound_references(facts) if binders else ():
        name = reference.name
        expects_absence = facts.source.data.find(b"NameError", unit.start, unit.end) >= 0
        if reference.when is When.CALL and not expects_absence and can_replace(facts.source, reference.node, name):
            variables[name] = [binders[-1].index]
            findings += _link_to_binder(facts, unit, name, binders[-1])
        elif not (expects_absence and unit.index in facts.traits.tests):
            findings.append(pin(unit.index, f"reads `{name}`, which line {binders[0].line} may bind dynamically"))
    if variables:
        presence = {**bindings.presence, **dict.fromkeys(variables, Presence.MAYBE)}
        defined, rebinders = {**bindings.defined, **variables}, {**bindings.rebinders, **variables}
        facts = replace(facts, bindings=replace(bindings, defined=defined, rebinders=rebinders, presence=presence))
        findings.append(pin(binders[-1].index, f"may bind `{min(variables)}`, which other code reads"))
    return facts.adding(findings)


def _link_to_binder(facts: ModuleFacts, reader: Unit, name: str, binder: Unit) -> Iterator[Dependency]:
    if reader is not binder:
        yield Dependency(reader.index, binder.index, DependencyKind.CALLS)
    for index, run in facts.links.runs.items():
        if index > binder.index and any(key[0] == reader.index for key in run):
            yield Dependency(index, binder.index, reason=name)
