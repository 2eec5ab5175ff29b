"""Writes the imports of names that their module may not have bound."""

import ast
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.facts.module import ModuleFacts
from splitter.model.statements import blocks_of, bound_names, nested_statements, target_names
from splitter.rewrite.rendering import optional


class _Binding(NamedTuple):
    block: ast.stmt
    """The first statement of the block that binds the name."""
    position: tuple[int, int]
    may_stop: bool
    """The block may end early, so that only its first names are bound."""


def optional_imports(context: MoveContext, module: str, clauses: Mapping[str, str]) -> str:
    """Writes one `try` for the names of each block. `clauses` gives the text that imports each name."""
    found = {name: _only_binding(context.facts, name) for name in clauses}
    groups: dict[object, list[str]] = defaultdict(list)
    for name, binding in found.items():
        groups[binding.block if binding else name].append(name)
    text = ""
    for names in groups.values():
        # In the order of their block, the import stops at the name at which the block did.
        stopping = {name: each.position for name in names if (each := found[name]) and each.may_stop}
        ordered = sorted(stopping, key=stopping.__getitem__) or names
        may_be_sorted = len(stopping) > 1 and (context.tools.has_sorter or not context.tools.tools)
        style = context.style._replace(width=context.style.width - 4)
        style = style._replace(one_name_each=False) if may_be_sorted else style
        comment = "  # isort: skip" if may_be_sorted else ""
        text += optional(style.from_import(module, [clauses[name] for name in ordered], comment))
    return text


def _only_binding(facts: ModuleFacts, name: str) -> _Binding | None:
    """Finds the one statement that binds a name, provided that nothing else binds or deletes it."""
    binders = facts.bindings.binders.get(name, [])
    unit = facts.units[binders[0]] if len(binders) == 1 and name not in facts.bindings.rebinders else None
    if not unit or not isinstance(unit.node, ast.If | ast.Try):
        return None
    statements = list(nested_statements([unit.node]))
    own = [node for node in statements if name in bound_names(node)]
    simple = (node for node in statements if not blocks_of(node) and node not in own)
    if len(own) != 1 or isinstance(own[0], ast.AnnAssign) and not own[0].value or isinstance(own[0], ast.For):
        return None
    handled = {handler.name for node in statements for handler in getattr(node, "handlers", ())}
    if name in handled or any(name in target_names(node) for node in simple):
        return None
    block = next(block for node in statements for block in blocks_of(node) if own[0] in block)
    # An error in an `if`, or after a `try` has done its work, would stop the whole module.
    around = (node for node in statements if own[0] in nested_statements([node]) and node is not own[0])
    may_stop = any(_may_leave_early(node, own[0]) for node in around)
    return _Binding(block[0], (block.index(own[0]), bound_names(own[0]).index(name)), may_stop)


def _may_leave_early(outer: ast.stmt, inner: ast.stmt) -> bool:
    if isinstance(outer, ast.Try):
        return inner in nested_statements(outer.body)
    return not isinstance(outer, ast.If)
