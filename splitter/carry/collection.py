"""Tells which blocks of a test module are tests, and which fixtures and hooks a runner looks up for them."""

import ast
import re
from collections.abc import Iterable

from splitter.carry.blocks import Block
from splitter.carry.snapshot import OutlinedModule, Snapshot
from splitter.facts.file_index import fixture_name
from splitter.facts.testing import is_autouse, requested_names
from splitter.model.library import TEST_HOOKS
from splitter.model.references import Function
from splitter.project.pytest_settings import pytest_settings

_TEST = re.compile(rb"^(?:async )?def test|^class (?:Test|\w+\(.*Test)", re.M)


def is_collected(snapshot: Snapshot, path: str) -> bool:
    """Whether a runner looks for tests in a file of this name."""
    return pytest_settings(snapshot.project, path).is_test_file(path)


def is_test(module: OutlinedModule, name: str) -> bool:
    is_near_tests = "test" in module.source.path.rpartition("/")[2] or "test" in module.package
    block = module.definitions.get(name)
    return bool(is_near_tests and block and _TEST.search(block.raw) and not _fixture_in(block))


def looked_up_for(module: OutlinedModule, tests: Iterable[str]) -> set[str]:
    """The global names of the hooks, and of the fixtures that some of a module's tests need, however indirectly."""
    pending = [module.definitions[name] for name in tests]
    if not pending:
        return set()
    fixtures = {fixture: block for block in module.definitions.values() if (fixture := _fixture_in(block))}
    found = {name for name in TEST_HOOKS if module.binds(name)}
    found |= {block.label for block in fixtures.values() if is_autouse(block.nodes[0])}
    pending += (module.definitions[name] for name in sorted(found & module.definitions.keys()))
    for block in pending:
        asked = {name for node in block.nodes for name in requested_names(node)}
        needed = [fixtures[name] for name in sorted(asked & fixtures.keys())]
        found |= {each.label for each in needed} | {name for name in asked if module.importing(name)}
        bases = (ast.unparse(base) for base in getattr(block.nodes[0], "bases", ()))
        related = (*needed, *(module.definitions[name] for name in bases if name in module.definitions))
        pending += [each for each in related if each not in pending]
    return found


def _fixture_in(block: Block) -> str | None:
    return fixture_name(block.nodes[0]) if block.nodes and isinstance(block.nodes[0], Function) else None
