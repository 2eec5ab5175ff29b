"""Finds what a test runner adds to a module's meaning: tests are found by name, and fixtures by parameter."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain

from splitter.facts.findings import Constraint, Dependency, DependencyKind, Finding, Precaution, pin, tie
from splitter.facts.imported import file_of
from splitter.facts.module import ModuleFacts
from splitter.facts.namespace import readers_of
from splitter.facts.places import line_of, location_risk
from splitter.facts.state import OUTSIDE
from splitter.model.bindings import Origin
from splitter.model.definitions import CodeIndex, Definition
from splitter.model.graphs import inverted, reach, strong_components
from splitter.model.library import TEST_HOOKS
from splitter.model.references import AT_IMPORT, Function, Use
from splitter.model.scopes import parameters_of
from splitter.model.statements import is_main_guard, last_name, nested_statements, string_value
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.modules import as_module_word, lineage, top_of
from splitter.project.pytest_settings import PytestSettings
from splitter.project.reach import closure, directly_loaded
from splitter.project.risks import Risk, RiskKind
from splitter.project.scanning import scan_imports

_SKIPS = re.compile(r"skip|SkipTest|importorskip|requires\w*|import_module")
_READS_TEST_MODULE = re.compile(r"""\.module(?:\.|,\s*["'])(\w+)""")
_LARGEST_FAMILY = 1000
"""The lines up to which tests that use each other share a module. Beyond, they are collected through the source."""


def with_tests(project: Project, facts: ModuleFacts, index: CodeIndex) -> ModuleFacts:
    """Adds which units are tests, fixtures and hooks."""
    if not facts.is_test_file(facts.path):
        return facts
    hooks = set(facts.bindings.binders.keys() & TEST_HOOKS)
    tests: set[int] = set()
    fixtures: dict[str, int] = {}
    for unit in facts.units:
        if fixture := _fixture_decorator(unit):
            options = {keyword.arg: keyword.value for keyword in getattr(fixture, "keywords", ())}
            fixtures[string_value(options.get("name")) or unit.label] = unit.index
            if is_autouse(unit.node):
                hooks.add(unit.label)
        elif not is_main_guard(unit.node) and _holds_a_test(index, facts.pytest, unit):
            tests.add(unit.index)
    hooks.update(_imported_autouse_fixtures(project, facts, index))
    shared = b"".join(project.read(path) or b"" for path in conftests_of(facts.path)).decode("utf-8", "replace")
    # A fixture that overrides one of conftest.py's may be asked for there alone.
    words = set(re.findall(r"\w+", shared))
    hooks |= {facts.units[index].label for name, index in fixtures.items() if name in words}
    hooks |= facts.bindings.defined.keys() & _READS_TEST_MODULE.findall(shared)
    return facts.adding(tests=tests, fixtures=fixtures, test_hooks=hooks)


def _imported_autouse_fixtures(project: Project, facts: ModuleFacts, index: CodeIndex) -> Iterator[str]:
    """Yields the imported names that apply to every test."""
    for name, origins in facts.bindings.imported.items():
        origin = origins[-1]
        if path := project.modules.find(origin.module, facts.path):
            data = project.read(path) or b""
            may_be_one = b"autouse" in data or (name not in facts.names_read and origin.module != origin.target)
            found = index.resolve(facts.path, name, ()).definition if may_be_one else None
            if found and any(map(is_autouse, found.nodes)):
                yield name
        elif name not in facts.names_read and "fixture" in origin.target.lower():
            yield name


def conftests_of(path: str) -> list[str]:
    return [posixpath.join(folder, "conftest.py") for folder in lineage(posixpath.dirname(path))]


def is_autouse(fixture: ast.AST) -> bool:
    options = (option for each in getattr(fixture, "decorator_list", ()) for option in getattr(each, "keywords", ()))
    return any(each.arg == "autouse" and getattr(each.value, "value", True) for each in options)


def find_names_for_tests(facts: ModuleFacts, code: CodeIndex) -> dict[int, set[str]]:
    """Gives each test the names that pytest looks up in its module: hooks, and fixtures that it needs, however far."""
    asked = {unit.index: _asked_for(facts, code, unit) for unit in facts.units if facts.traits.tests}
    found = {}
    for index in sorted(facts.traits.tests):
        names = _with_imported_requests(facts, code, facts.traits.test_hooks)
        sources = [index, *(binder for name in sorted(names) for binder in facts.bindings.defined.get(name, ()))]
        for source in sources:
            names |= asked[source]
            own = facts.units[source].scan.bodies[AT_IMPORT].references
            related = asked[source] | {ref.name for ref in own if ref.use in (Use.INHERIT, Use.DECORATE)}
            binders = {binder for name in related for binder in facts.bindings.defined.get(name, ())}
            sources += sorted(binders.difference(sources))
        found[index] = names
    return found


def find_test_hazards(facts: ModuleFacts) -> Iterator[Finding]:
    """Keeps what a runner needs in the source, and each test behind a statement that may skip the whole module."""
    tests = sorted(facts.traits.tests)
    for index in tests:
        if facts.units[index].kind is Kind.STATEMENT:  # Its other names would have to be imported back, its tests not.
            yield pin(index, "defines tests under a condition")
    if tests and "load_tests" in facts.bindings.defined:
        yield pin(facts.bindings.defined["load_tests"][0], "is looked up on this module by unittest")
    for index, changed in facts.traits.changes.items() if tests else ():
        # A test file may run alone, and would then miss what another module registers with its helper.
        if index not in facts.traits.tests and facts.units[index].literal is None:
            yield from (
                tie(index, each, f"`{facts.units[each].label}` is changed as the module loads")
                for each in sorted(changed)
            )
    for unit in facts.code if tests else ():
        if may_skip_module(unit):
            reason = "whether the module is skipped"
            yield from (Dependency(index, unit.index, reason=reason) for index in tests if index > unit.index)


def may_skip_module(unit: Unit) -> bool:
    called = (ref for ref in unit.scan.bodies[AT_IMPORT].references if ref.use in (Use.CALL, Use.COMMAND))
    skips = any(_SKIPS.fullmatch((ref.name, *ref.attributes)[-1]) for ref in called if "mark" not in ref.attributes)
    return skips and unit.kind in (Kind.STATEMENT, Kind.ASSIGNMENT)


def with_collection(project: Project, facts: ModuleFacts) -> ModuleFacts:
    """Decides which moved tests are still collected through the source, and ties the others to their users."""
    traits = facts.traits
    if not traits.tests:
        return facts
    facts = facts.adding(Precaution(risk) for risk in _reasons_to_keep_file_name(project, facts))
    reasons = facts.traits.precautions[len(traits.precautions) :]
    is_starred = any("*" in importer.taken for importer in facts.outside.importers)
    keeps_all = is_starred or "load_tests" in facts.bindings.defined or any(not each.risk.allowed for each in reasons)
    ties = list(ties_for_collection(facts))
    through_source = traits.tests if keeps_all else _in_large_families(facts, ties)
    shared = {index for index in traits.fixtures.values() if _is_set_up_once(facts.units[index])}
    needed = (each for each in ties if each.units[1] not in through_source)
    return facts.adding(
        [
            *needed,
            *_set_up_for_tests(project, facts),
            *(() if keeps_all else _ties_to(facts, shared, "`{}` would be set up twice")),
        ],
        collects_moved_tests=keeps_all,
        tests_collected_here=frozenset(through_source),
    )


def _set_up_for_tests(project: Project, facts: ModuleFacts) -> Iterator[Precaution]:
    """Has each test load the set-up above it, since its file may run alone. Of set-up that can't follow, it warns."""
    links, tests = facts.links, facts.traits.tests
    users = inverted(links.needs)
    built_on_tests = reach(users, tests)
    for first, second, _ in links.ties:
        users[first].append(second)
        users[second].append(first)
    held, reaching = reach(users, [*links.pins, *links.awaits]), _units_reaching(project, facts)
    for index, effects in facts.traits.effects.items():
        unit = facts.units[index]
        if not effects.changes_outside or unit.kind in (Kind.ENTRY, Kind.FUNCTION) or index in built_on_tests:
            continue
        # What defines something is taken to set up only the libraries that it calls, and the environment.
        is_for_all = OUTSIDE in effects.writes or not any(name.strip("_") for name in unit.scan.binds)
        packages = {"os", *(top_of(use.name) for use in effects.acts)}
        readers = frozenset(tests if is_for_all else tests & set().union(*map(reaching, packages)))
        below = [] if index in held else sorted(each for each in readers if each > index)
        needs = tuple(Dependency(each, index, DependencyKind.ORDER, "the set-up") for each in below)
        cause = f"this may set something up for tests{'' if needs else ', and a new test file may run without it'}"
        names = (*(use.written for use in effects.acts[:1]), unit.label)
        risk = Risk(RiskKind.ORDER, names, facts.path, unit.line, cause, "their modules run it too" if needs else "")
        yield from [Precaution(risk, needs, about=readers)] if readers else []


def tests_about(facts: ModuleFacts, unit: Unit) -> set[int]:
    """Gives the tests below a unit that a risk at its line concerns, as where it sets something up for them."""
    standing = (each for each in facts.traits.precautions if each.risk.kind is RiskKind.ORDER and not each.risk.allowed)
    concerned = (each.about for each in standing if (each.risk.path, each.risk.line) == (facts.path, unit.line))
    return {index for index in facts.traits.tests.intersection(chain(*concerned)) if index > unit.index}


def _units_reaching(project: Project, facts: ModuleFacts) -> Callable[[str], set[int]]:
    """Gives a function that finds the units whose calls may lead to a use of a package, here or in a helper module."""
    callers, folder = inverted(facts.links.calls), posixpath.join(posixpath.dirname(facts.path), "")

    def helpers_loaded_by(path: str) -> Iterator[str]:
        return (each for each in directly_loaded(project, path) if each.startswith(folder) and each != facts.path)

    @cache
    def packages_behind(origin: Origin) -> set[str]:
        path = file_of(project, facts.path, origin)
        helpers = closure([path] if path and path.startswith(folder) else [], helpers_loaded_by)
        imports = (each for helper in helpers for each in scan_imports(project.read(helper) or b""))
        return {top_of(origin.target), *(top_of(each.module) for each in imports if each.module)}

    @cache
    def reaching(package: str) -> set[int]:
        names = {name for name, origins in facts.bindings.imported.items() if package in packages_behind(origins[-1])}
        return reach(callers, readers_of(facts, names))

    return reaching


def ties_for_collection(facts: ModuleFacts) -> Iterator[Constraint]:
    """Ties each test to its users, since a test that another test module imports would be collected there too."""
    uses = _ties_to(facts, facts.traits.tests, "importing `{}` would collect it twice")
    for each in uses:
        user, used = (facts.units[index] for index in each.units)
        if any(reference.name in used.scan.binds for reference in user.scan.references):
            yield each


def _ties_to(facts: ModuleFacts, targets: set[int], reason: str) -> Iterator[Constraint]:
    links = facts.links
    for unit in facts.units:
        if unit.index not in links.pins or unit.scan.binds:
            used = targets.intersection([*links.needs.get(unit.index, ()), *links.calls.get(unit.index, ())])
            yield from (tie(unit.index, index, reason.format(facts.units[index].label)) for index in sorted(used))


def _in_large_families(facts: ModuleFacts, ties: list[Constraint]) -> set[int]:
    """Finds the units whose ties would make a module too large, or would keep tests behind with a unit that stays."""
    edges: dict[int, list[int]] = defaultdict(list)
    for first, second in (*(each.units for each in ties), *((each.first, each.second) for each in facts.links.ties)):
        edges[first].append(second)
        edges[second].append(first)
    tied = {index for each in ties for index in each.units}
    found: set[int] = set()
    for family in strong_components(edges):
        lines = sum(facts.units[index].lines for index in family)
        room = _LARGEST_FAMILY // (3 if any(index in facts.links.pins for index in family) else 1)
        if lines > room * 0.9 and not tied.isdisjoint(family):
            found.update(family)
    return found


def _reasons_to_keep_file_name(project: Project, facts: ModuleFacts) -> Iterator[Risk]:
    """Finds what would treat a test differently if it were collected from another file."""
    action = f"moved tests are still collected through {facts.path}"
    folder, name = posixpath.split(facts.path)
    stem, settings = name.removesuffix(".py"), facts.pytest
    if not new_test_file(facts, "topic"):
        yield location_risk(facts, settings.path or facts.path, 1, "`python_files` would match no new file", action)
    for path in filter(None, [*conftests_of(facts.path), settings.path]):
        data = project.read(path) or b""
        words = rb"(?:--ignore\S*?|--deselect)[= ]([^\s\"',]+)" if path == settings.path else rb"[\"']([^\s\"']+)[\"']"
        for found in re.finditer(words, data):
            pattern = posixpath.basename(found[1].decode(errors="replace").partition("::")[0])
            names_it = fnmatchcase(name, pattern) and not fnmatchcase(new_test_file(facts, "topic") or name, pattern)
            if names_it or pattern.rpartition(".")[2] == stem:
                yield location_risk(facts, path, line_of(data, found.start()), f"this goes by the name {name}", action)
                break
    named_after_it = re.compile(rf"(?:^|/){re.escape(stem)}(?:/|\.(?!py))")
    for path in project.paths():
        if (
            stem in path
            and named_after_it.search(path.removeprefix(folder))
            and path.startswith(folder)
            and stem != "tests"
        ):
            yield location_risk(
                facts, facts.path, 1, f"{path} is named after this file, and tests may look for it so", action
            )
            break


def new_test_file(facts: ModuleFacts, topic: str) -> str | None:
    """Names a test module for a topic after the source, so that the same runners collect it."""
    folder, name = posixpath.split(facts.path)
    stem = as_module_word(name.removesuffix(".py"))
    subject = re.sub(r"^tests?_?|_tests?$", "", stem)
    topic = topic.removeprefix("test_").removeprefix(f"{subject}_")
    words = "_".join(filter(None, [subject, topic]))
    head, _, last = stem.rpartition("_")
    usual = [f"test_{words}"] if stem.startswith("test") else [f"{head}_{topic}_{last}"] * stem.endswith("_test")
    runners = facts.pytest.runners_of(facts.path)
    for candidate in (*usual, f"{stem}_{topic}", f"{head}_{topic}_{last}", f"{topic}_{stem}"):
        if runners <= facts.pytest.runners_of(posixpath.join(folder, f"{candidate}.py")):
            return f"{candidate}.py"
    return None


def _fixture_decorator(unit: Unit) -> ast.expr | None:
    decorators: list[ast.expr] = getattr(unit.node, "decorator_list", [])
    return next((each for each in decorators if last_name(each) in ("fixture", "yield_fixture")), None)


def _is_set_up_once(unit: Unit) -> bool:
    options = getattr(_fixture_decorator(unit), "keywords", ())
    return any(each.arg == "scope" and string_value(each.value) in ("session", "package") for each in options)


def _holds_a_test(index: CodeIndex, settings: PytestSettings, unit: Unit) -> bool:
    statements = nested_statements([node for node in unit.nodes if isinstance(node, ast.stmt)])
    for node in statements:
        if isinstance(node, Function) and settings.is_test_function(node.name):
            return True
        found = index.local(index.path, node.name) if isinstance(node, ast.ClassDef) else None
        if isinstance(found, Definition) and _is_test_class(index, settings, found):
            return True
    return False


def _is_test_class(index: CodeIndex, settings: PytestSettings, definition: Definition) -> bool:
    """Whether a class has tests, its own or inherited. A base that only sets tests up has none."""
    family = index.family(definition)
    bases = ((member, each) for member in family for each in member.own_references if each.use is Use.INHERIT)
    targets = (index.resolve(member.path, base.name, base.attributes) for member, base in bases)
    foreign = [target.parts[-1] for target in targets if target.definition is None]
    imported = [member.name for member in family if member.path != index.path]
    if not settings.is_test_class(definition.name) and not any("Test" in name for name in (*foreign, *imported)):
        return False
    return (
        any(name.startswith(("test", "runTest")) for member in family for name in member.class_attributes)
        or any(settings.is_test_function(key) for member in family for key in member.bodies)
        or any(member.path == index.path for member in family[1:])
        or any("Test" in name and not name.endswith("TestCase") for name in foreign)
    )


def requested_names(definition: ast.AST) -> set[str]:
    """The names of the fixtures that a definition may ask for, by parameter or by string."""
    asked: set[str] = set()
    for node in ast.walk(definition):
        if isinstance(node, Function):
            asked.update(parameter.arg for parameter in parameters_of(node.args))
        elif isinstance(node, ast.Call) and re.search("fixture|parametrize", last_name(node)):
            asked.update(filter(None, map(string_value, ast.walk(node))))
    return asked


def _asked_for(facts: ModuleFacts, code: CodeIndex, unit: Unit) -> set[str]:
    """The global names of the fixtures that a unit asks for."""
    return _with_imported_requests(facts, code, _globals_for(facts, requested_names(unit.node))) - {unit.label}


def _globals_for(facts: ModuleFacts, fixtures: set[str]) -> set[str]:
    defined = {facts.units[index].label for name, index in facts.traits.fixtures.items() if name in fixtures}
    return defined | (facts.bindings.imported.keys() & fixtures)


def _with_imported_requests(facts: ModuleFacts, code: CodeIndex, names: set[str]) -> set[str]:
    """Adds the fixtures that imported ones ask for, which pytest also looks up in the test's module."""
    found = sorted(names)
    for name in found:
        definition = code.resolve(facts.path, name, ()).definition if name in facts.bindings.imported else None
        for node in definition.nodes if definition and definition.is_function else ():
            found += sorted(_globals_for(facts, requested_names(node)).difference(found))
    return set(found)
