"""Picks the risks that bear on a placement, and adds those that depend on its destinations."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from splitter.facts.findings import Constraint, Precaution
from splitter.facts.module import ModuleFacts
from splitter.facts.places import location_risk
from splitter.model.graphs import strong_components
from splitter.planning.placement import Placement, lies_inside
from splitter.project.risks import Risk, RiskKind


def risks_of(placement: Placement) -> list[Risk]:
    """Lists what the user should hear of, leaving out the risks about code that stays anyway."""
    facts = placement.facts
    standing = [each.risk for each in facts.traits.precautions if _bears_on(placement, each)]
    added = (risk for risk in _risks_of_destinations(placement) if not facts.allow.covers(risk.kind, *risk.names))
    return [*standing, *added]


def lines_held_for_certain(facts: ModuleFacts, code: Sequence[int]) -> int:
    """Counts the lines of the largest group among the units that no waiver would divide."""
    links, measures = facts.links, (each for precaution in facts.traits.precautions for each in precaution.measures)
    suspected = {pair for each in measures if isinstance(each, Constraint) for pair in pairwise(each.units)}
    ties = (each[:2] for each in links.ties if each[:2] not in suspected)
    edges: dict[int, list[int]] = defaultdict(list)
    for index in code:
        edges[index] += (each for each in links.needs.get(index, ()) if (index, each) not in links.ordered)
    for first, second in (*ties, *pairwise(links.pins.keys() - links.waivers.keys())):
        edges[first].append(second)
        edges[second].append(first)
    groups = (set(code).intersection(group) for group in strong_components(edges))
    return max((sum(facts.units[index].lines for index in group) for group in groups), default=0)


def _bears_on(placement: Placement, precaution: Precaution) -> bool:
    risk, moved = precaution.risk, precaution.about & placement.destination_of.keys()
    if not precaution.about:
        return True
    if risk.kind is RiskKind.RELOAD and placement.facts.traits.is_script:
        # A script that becomes a package leaves `__main__` as a whole.
        return bool(moved) or any(lies_inside(placement.facts.path, path) for path in placement.destinations)
    if risk.kind is RiskKind.ANNOTATIONS:
        # It costs nothing where the annotation names what stands above it, and so loads earlier anyway.
        is_forward = any(placement.facts.units[index].line > risk.line for index in moved)
        return is_forward or not moved.isdisjoint(placement.came_along)
    return bool(moved) and not (risk.kind is RiskKind.MODULE_NAME and placement.options.keep_module_names)


def _risks_of_destinations(placement: Placement) -> Iterator[Risk]:
    facts = placement.facts
    if "pytest" not in facts.pytest.runners_of(facts.path) or not (facts.traits.tests or facts.traits.fixtures):
        return
    for index, path in sorted(placement.destination_of.items()):
        unit = facts.units[index]
        if "pytest" not in facts.pytest.runners_of(path) and (line := first_assert(unit.node)):
            cause = (
                f"pytest won't rewrite the asserts that move to {path}, so a failure there shows no values "
                "unless conftest.py calls `pytest.register_assert_rewrite`"
            )
            yield location_risk(facts, facts.path, line, cause)
            return


def first_assert(node: ast.AST) -> int | None:
    return next((each.lineno for each in ast.walk(node) if isinstance(each, ast.Assert)), None)
