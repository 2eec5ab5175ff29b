"""Finds the test of the platform under which a name is bound, so that generated code can repeat it."""

import ast
from typing import NamedTuple

from splitter.facts.module import ModuleFacts
from splitter.model.statements import certain_bindings, dotted_parts

_NEVER_CHANGE = ("sys.platform.", "sys.version_info.", "os.name.")


class PlatformTest(NamedTuple):
    text: str
    names: frozenset[str]
    """The imported names that it reads."""
    after: int
    """The last unit that binds one of those."""


def platform_test(facts: ModuleFacts, name: str) -> PlatformTest | None:
    """Gives the test of the one `if` that binds a name exactly when it is true, if it can be repeated."""
    bindings = facts.bindings
    index, *others = bindings.binders.get(name) or [-1]
    node = facts.units[index].node
    if others or index < 0 or name in bindings.rebinders or not isinstance(node, ast.If):
        return None
    is_bound_otherwise = any(name.encode() in facts.source.text(each) for each in node.orelse)
    if is_bound_otherwise or name not in certain_bindings(node.body) or node.test.lineno != node.test.end_lineno:
        return None
    roots = [each for each in ast.walk(node.test) if isinstance(each, ast.Name)]
    chains = [dotted_parts(each) for each in ast.walk(node.test) if isinstance(each, ast.Attribute)]
    names = frozenset(root.id for root in roots)
    for root in names:
        origins = bindings.imported.get(root, [])
        if len(origins) != 1 or origins[0].guard or origins[0].meaning != root:
            return None
    is_constant = all(f"{'.'.join(chain)}.".startswith(_NEVER_CHANGE) for chain in chains)
    if not names or not is_constant or len(roots) != sum(len(chain) == 2 for chain in chains):
        return None
    after = max(bindings.imported[root][0].unit for root in names)
    return PlatformTest(facts.source.text(node.test).decode(), names, after)
