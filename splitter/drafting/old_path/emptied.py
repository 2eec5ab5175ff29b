"""Decides whether a test module that all its tests have left can be deleted."""

import ast

from splitter.drafting.import_plan import ImportPlan
from splitter.manifests import path_mentions
from splitter.model.library import is_standard
from splitter.model.statements import bound_name, dotted_parts, is_main_guard, nested_statements
from splitter.model.units import Kind, Unit

_RUNNERS = (["unittest", "main"], ["pytest", "main"])


def is_emptied(plan: ImportPlan, staying: list[Unit]) -> bool:
    """Whether the source is a test module with no code left, which nothing needs or names."""
    context, facts = plan.context, plan.context.facts
    tests = [path for path in context.destinations if context.facts.is_test_file(path)]
    if not context.facts.is_test_file(context.source) or context.inside or not tests or facts.outside.importers:
        return False
    if facts.traits.tests_collected_here:
        return False
    code = (
        unit for unit in staying if unit.kind is not Kind.PREAMBLE and unit.index not in facts.bindings.import_units
    )
    if not all(map(_only_starts_the_runner, code)):
        return False
    # A test that it imports is collected here, and a module that no test imports would no longer run.
    imported = (bound_name(origin.alias) for origin in (*facts.bindings.origins(), *facts.bindings.blind_stars))
    if any(name == "*" or ("test" in name.lower() and name not in facts.names_read) for name in imported):
        return False
    submodules = (each for each in facts.bindings.origins() if each.is_dotted and "." in each.target)
    if any(not is_standard(each.target) and not facts.is_read(bound_name(each.alias), each) for each in submodules):
        return False
    loaded = set().union(*(plan.schedule.loads[path] for path in (*tests, context.conftest) if path))
    skipped = (unit for path in context.destinations if path not in loaded for unit in context.units[path])
    if any(unit.index in facts.traits.has_side_effects or facts.traits.changes.get(unit.index) for unit in skipped):
        return False
    is_imported_back = any(each.provider == context.source for own in plan.requests.by_module.values() for each in own)
    is_named = context.placement.options.keep_module_names or facts.traits.keeps_module_names
    return not is_imported_back and not is_named and not path_mentions(context.project, context.source)


def _only_starts_the_runner(unit: Unit) -> bool:
    if not isinstance(unit.node, ast.If) or not is_main_guard(unit.node):
        return False
    statements = list(nested_statements(unit.node.body))
    calls = [node.value for node in statements if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)]
    return not unit.node.orelse and len(statements) == len(calls) == 1 and dotted_parts(calls[0].func) in _RUNNERS
