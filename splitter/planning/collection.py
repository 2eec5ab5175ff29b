"""Names the modules that a test module is split into, and checks that a test is run as before in its destination."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from splitter.facts.file_index import fixture_name, index_of
from splitter.facts.module import ModuleFacts
from splitter.facts.testing import conftests_of, is_autouse, new_test_file, requested_names
from splitter.model.library import TEST_HOOKS
from splitter.model.references import Function
from splitter.model.statements import bound_names
from splitter.model.units import Unit
from splitter.planning.risks import first_assert
from splitter.project import Project
from splitter.project.modules import as_module_word
from splitter.project.risks import RiskKind


def needs_test_name(facts: ModuleFacts, units: Collection[int]) -> bool:
    """Whether a new module must be named like a test module: to be collected, or to have its asserts rewritten."""
    traits = facts.traits
    if not traits.tests or traits.collects_moved_tests or not traits.tests_collected_here.isdisjoint(units):
        return False
    uses_pytest = any(not hasattr(facts.units[index].node, "bases") for index in traits.tests) or traits.fixtures
    has_asserts = (uses_pytest or facts.pytest.path) and any(first_assert(facts.units[index].node) for index in units)
    return not traits.tests.isdisjoint(units) or bool(has_asserts)


def sibling_path(facts: ModuleFacts, topic: str, is_test_module: bool) -> str:
    """Gives the path beside a test module for one of its topics."""
    folder, name = posixpath.split(facts.path)
    subject = re.sub(r"^tests?_?|_tests?$", "", as_module_word(name.removesuffix(".py")))
    words = "_".join(filter(None, [subject, topic.removeprefix("test_").removeprefix(f"{subject}_")]))
    return posixpath.join(folder, (is_test_module and new_test_file(facts, topic)) or f"_{words}.py")


def collection_problem(
    project: Project, facts: ModuleFacts, path: str, units: Sequence[Unit]
) -> tuple[Unit, str] | None:
    """Finds a test that would be collected twice in a destination, or run under other fixtures, and says why."""
    tests = [unit for unit in units if unit.index in facts.traits.tests]
    if not tests or not facts.is_test_file(path):
        return None
    if star := next((each.path for each in facts.outside.importers if "*" in each.taken), None):
        return tests[0], (
            f"reaches {star} through `import *`, and in {path} it would be collected once more. "
            "Choose a destination that isn't named like a test module."
        )
    for unit in tests:
        if not facts.allow.covers(RiskKind.LOCATION, unit.label, facts.module):
            for difference in _differences(project, facts, path, unit):
                way_out = f"Choose a new module beside the source, or give --allow location:{unit.label}."
                return unit, f"would be set up differently in {path}: {difference}. {way_out}"
    return None


def _differences(project: Project, facts: ModuleFacts, path: str, test: Unit) -> Iterator[str]:
    """Yields the hooks and fixtures that apply to a test in only one of its two places."""
    before, after = set(conftests_of(facts.path)), set(conftests_of(path))
    requested = requested_names(test.node)
    for file in (path, *sorted(before ^ after)):
        for node in index_of(project, file).body:
            fixture = fixture_name(node) if isinstance(node, Function) else None
            names = [name for name in bound_names(node) if name in TEST_HOOKS] if file == path else []
            if isinstance(node, Function) and fixture and (fixture in requested or is_autouse(node)):
                names.append(node.name)
            # What the source has too is checked as a clash of names.
            for name in (name for name in names if file != path or name not in facts.bindings.binders):
                yield f"`{name}` ({file}:{node.lineno}) would {'no longer' if file in before else 'also'} apply to it"
