"""What a test runner adds to a module's meaning: tests are found by name, and fixtures by parameter."""

import ast
import posixpath
import re

from splitter.analysis.facts import ModuleFacts, Tie
from splitter.analysis.library import TEST_HOOKS, is_test_file
from splitter.analysis.references import AT_IMPORT, Function, Reference, Use, When
from splitter.analysis.scopes import parameters_of
from splitter.analysis.statements import last_name, string_value
from splitter.analysis.units import Kind, Unit
from splitter.project import Project
from splitter.project.modules import lineage

_SKIPS = re.compile(r"skip|SkipTest|importorskip|requires\w*|import_module")


def read_tests(project: Project, facts: ModuleFacts) -> None:
    """Adds each use of a fixture or hook as a reference, so it must run before the names are linked."""
    if not is_test_file(facts.path):
        return
    traits = facts.traits
    traits.test_hooks = facts.bindings.binders.keys() & TEST_HOOKS
    for unit in facts.units:
        if fixture := _fixture_decorator(unit):
            options = {keyword.arg: keyword.value for keyword in getattr(fixture, "keywords", ())}
            traits.fixtures[string_value(options.get("name")) or unit.label] = unit.index
            if getattr(options.get("autouse"), "value", False):
                traits.test_hooks.add(unit.label)
        elif _is_test(facts, unit):
            traits.tests.add(unit.index)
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
        for used in {*links.needs.get(unit.index, ()), *links.calls.get(unit.index, ())}:
            if used in traits.tests and (unit.index, used) not in links.ordered:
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


def _is_test(facts: ModuleFacts, unit: Unit) -> bool:
    if unit.kind is Kind.FUNCTION:
        return unit.label.startswith("test")
    if not isinstance(unit.node, ast.ClassDef):
        return False
    bases = [last_name(base) for base in unit.node.bases]
    own_bases = [facts.units[index] for base in bases for index in facts.bindings.defined.get(base, ())]
    if any(base.index in facts.traits.tests for base in own_bases):
        return True
    has_tests = any(key.startswith("test") for each in (unit, *own_bases) for key in each.scan.bodies)
    return (has_tests or bool(own_bases)) and (unit.label.startswith("Test") or _is_case(facts, unit))


def _is_case(facts: ModuleFacts, unit: Unit) -> bool:
    for name in map(last_name, getattr(unit.node, "bases", ())):
        own = [index for index in facts.bindings.defined.get(name, ()) if index < unit.index]
        if any(_is_case(facts, facts.units[index]) for index in own) or (not own and "Test" in name):
            return True
    return False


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
