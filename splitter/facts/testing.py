"""What a test runner adds to a module's meaning: tests are found by name, and fixtures by parameter."""

import ast
import posixpath
import re

from splitter.facts.links import Tie
from splitter.facts.module import ModuleFacts
from splitter.model.definitions import CodeIndex, Definition
from splitter.model.library import TEST_HOOKS, is_test_file
from splitter.model.references import AT_IMPORT, Function, Reference, Use, When
from splitter.model.scopes import parameters_of
from splitter.model.statements import is_main_guard, last_name, nested_statements, string_value
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.modules import lineage

_SKIPS = re.compile(r"skip|SkipTest|importorskip|requires\w*|import_module")


def read_tests(project: Project, facts: ModuleFacts) -> None:
    """Adds each use of a fixture or hook as a reference, so it must run before the names are linked."""
    if not is_test_file(facts.path):
        return
    traits = facts.traits
    traits.test_hooks = facts.bindings.binders.keys() & TEST_HOOKS
    traits.collects_moved_tests = "load_tests" in facts.bindings.defined or any(
        "*" in importer.taken for importer in facts.outside.importers
    )
    code_index = CodeIndex(project, facts.path, facts.units, facts.bindings)
    for unit in facts.units:
        if fixture := _fixture_decorator(unit):
            options = {keyword.arg: keyword.value for keyword in getattr(fixture, "keywords", ())}
            traits.fixtures[string_value(options.get("name")) or unit.label] = unit.index
            if getattr(options.get("autouse"), "value", False):
                traits.test_hooks.add(unit.label)
        elif not is_main_guard(unit.node) and _holds_a_test(code_index, unit):
            traits.tests.add(unit.index)
            if unit.kind is Kind.STATEMENT:  # Its other names would have to be imported back, and its tests not.
                facts.links.pins[unit.index] = "defines tests under a condition"
    folders = lineage(facts.path.rpartition("/")[0])
    shared = b"".join(project.read(posixpath.join(folder, "conftest.py")) or b"" for folder in folders)
    # A fixture that overrides one of conftest.py's may be asked for there alone.
    words = set(re.findall(r"\w+", shared.decode("utf-8", "replace")))
    traits.test_hooks |= {facts.units[index].label for name, index in traits.fixtures.items() if name in words}
    _wait_for_skips(facts)
    asked = {
        unit.index: _asked_for(facts, unit) for unit in facts.units if unit.index not in facts.bindings.import_units
    }
    for index in sorted(traits.tests):
        # pytest looks everything up in the test's module: also what its fixtures, hooks and base classes ask for.
        names = set(traits.test_hooks)
        sources = [index, *(binder for name in sorted(names) for binder in facts.bindings.defined.get(name, ()))]
        for source in sources:
            names |= asked[source]
            own = facts.units[source].scan.bodies[AT_IMPORT].references
            related = asked[source] | {ref.name for ref in own if ref.use in (Use.INHERIT, Use.DECORATE)}
            binders = {binder for name in related for binder in facts.bindings.defined.get(name, ())}
            sources += sorted(binders.difference(sources))
        unit = facts.units[index]
        references = unit.scan.bodies[AT_IMPORT].references
        references += [Reference(name, (), Use.READ, When.CALL, unit.node, None) for name in sorted(names)]


def _wait_for_skips(facts: ModuleFacts) -> None:
    """A statement that may skip the whole module must still run before each test is defined."""
    for unit in facts.units:
        called = (ref for ref in unit.scan.bodies[AT_IMPORT].references if ref.use in (Use.CALL, Use.COMMAND))
        skips = any(_SKIPS.fullmatch((ref.name, *ref.attributes)[-1]) for ref in called if "mark" not in ref.attributes)
        if skips and unit.kind in (Kind.STATEMENT, Kind.ASSIGNMENT) and unit.index not in facts.bindings.import_units:
            for index in facts.traits.tests:
                facts.links.needs[index] |= {unit.index: "whether the module is skipped"} if index > unit.index else {}


def tie_tests(facts: ModuleFacts) -> None:
    """A test that another test module imports would be collected there too, and a shared fixture set up twice."""
    links, traits = facts.links, facts.traits
    shared = {index for index in traits.fixtures.values() if _is_set_up_once(facts.units[index])}
    for unit in facts.units:
        if unit.index in links.pins and not unit.scan.binds:
            continue
        names = {reference.name for reference in unit.scan.references}
        for used in sorted({*links.needs.get(unit.index, ()), *links.calls.get(unit.index, ())}):
            if used in traits.tests and not names.isdisjoint(facts.units[used].scan.binds):
                links.ties.append(
                    Tie(unit.index, used, f"importing `{facts.units[used].label}` would collect it twice")
                )
            elif used in shared:
                links.ties.append(Tie(unit.index, used, f"`{facts.units[used].label}` would be set up twice"))
    if "load_tests" in facts.bindings.defined:
        links.pins.setdefault(facts.bindings.defined["load_tests"][0], "is looked up on this module by unittest")


def _fixture_decorator(unit: Unit) -> ast.expr | None:
    decorators: list[ast.expr] = getattr(unit.node, "decorator_list", [])
    return next((each for each in decorators if last_name(each) in ("fixture", "yield_fixture")), None)


def _is_set_up_once(unit: Unit) -> bool:
    options = getattr(_fixture_decorator(unit), "keywords", ())
    return any(each.arg == "scope" and string_value(each.value) in ("session", "package") for each in options)


def _holds_a_test(index: CodeIndex, unit: Unit) -> bool:
    statements = nested_statements([node for node in unit.nodes if isinstance(node, ast.stmt)])
    for node in statements:
        if isinstance(node, Function) and node.name.startswith("test"):
            return True
        found = index.local(index.path, node.name) if isinstance(node, ast.ClassDef) else None
        if isinstance(found, Definition) and _is_test_class(index, found):
            return True
    return False


def _is_test_class(index: CodeIndex, definition: Definition) -> bool:
    """A base that only sets tests up is not one. What derives from such a base may get its tests from it."""
    family = index.family(definition)
    bases = ((member, each) for member in family for each in member.own_references if each.use is Use.INHERIT)
    targets = (index.resolve(member.path, base.name, base.attributes) for member, base in bases)
    foreign = [target.parts[-1] for target in targets if target.definition is None]
    imported = [member.name for member in family if member.path != index.path]
    if not definition.name.startswith("Test") and not any("Test" in name for name in (*foreign, *imported)):
        return False
    return (
        any(name.startswith(("test", "runTest")) for member in family for name in member.class_attributes)
        or any(key.startswith("test") for member in family for key in member.bodies)
        or any(member.path == index.path for member in family[1:])
        or any("Test" in name and not name.endswith("TestCase") for name in foreign)
    )


def _asked_for(facts: ModuleFacts, unit: Unit) -> set[str]:
    """The global names of the fixtures that a unit asks for, by parameter or by string."""
    asked: set[str | None] = set()
    for node in ast.walk(unit.node):
        if isinstance(node, Function):
            asked.update(parameter.arg for parameter in parameters_of(node.args))
        elif isinstance(node, ast.Call) and re.search("fixture|parametrize", last_name(node)):
            asked.update(map(string_value, ast.walk(node)))
    defined = {facts.units[index].label for name, index in facts.traits.fixtures.items() if name in asked}
    return (defined | {name for name in facts.bindings.imported if name in asked}) - {unit.label}
