"""Pairs statements that changed form because their destination already had their names."""

import ast

from splitter.proof.change import ChangeMap, Pair
from splitter.proof.modules import Item
from splitter.proof.statements import assignment
from splitter.proof.trees import align

_INERT = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.expr_context)
_TYPE_VARIABLES = {
    f"{module}.{name}"
    for module in ("typing", "typing_extensions")
    for name in ("TypeVar", "ParamSpec", "TypeVarTuple")
}


def take_renamings(change: ChangeMap, unclaimed: dict[Item, None]) -> None:
    """Accept `one = f` in place of `from ... import f as one`. Its value is checked wherever `one` is used."""
    imported = {
        (entry.name, entry.attribute)
        for module in change.old
        for item in module.items
        for entry in item.imports
        if entry.attribute and entry.name != entry.attribute
    }
    for item in list(unclaimed):
        match item.node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Name(id=original)) if (name, original) in imported:
                if len(item.module.bindings[name]) == 1 and _is_needed(change, item, name):
                    change.after.renamings[item] = original
                    change.generated.append(item)
                    del unclaimed[item]


def _is_needed(change: ChangeMap, item: Item, name: str) -> bool:
    """Whether the module imported the name before, or has code that reads it."""
    if (old := change.predecessor(item.module)) and (bindings := old.bindings.get(name)):
        return not any(binding.defined for binding in bindings)
    return any(use.chain[0] == name for other in item.module.code for use in other.usage.references)


def take_aliases(change: ChangeMap, olds: dict[Item, None], news: dict[Item, None]) -> None:
    """Pair `log = x` with the `big_log = x` that it became in a destination with its own meaning for `log`."""
    still_defined = {name for item in news for name in item.defines}
    were_defined = {name for item in olds for name in item.defines}
    renamed = [new for new in news if assignment(new.node) and not were_defined.intersection(new.defines)]
    for old in [old for old in olds if assignment(old.node) and not still_defined.intersection(old.defines)]:
        name = old.defines[0]
        for new in (new for new in renamed if new in news and _is_alias(change, old, new)):
            if alignment := align(old.nodes, new.nodes):
                leaves = [leaf for leaf in alignment.leaves if not _is_target(leaf[0], name)]
                change.pairs.append(Pair(old, new, leaves))
                change.twins[new.path, new.index] = old
                change.aliases[new.path, new.defines[0]] = name
                del olds[old], news[new]
                break


def _is_alias(change: ChangeMap, old: Item, new: Item) -> bool:
    name, destination = old.defines[0], change.predecessor(new.module)
    if not destination or destination is old.module or name.encode() not in destination.source.data:
        return False
    successor = change.successor(old.module)
    if exported := successor and change.after.lookup(successor, name):
        return all(origin.item is new for origin in exported)
    return name.strip("_") in new.defines[0]


def _is_target(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)


def take_repeats(change: ChangeMap, unclaimed: dict[Item, None]) -> None:
    """Accept a constant or type variable that gave way to the same one in the module that it now comes from."""
    for old in list(unclaimed):
        name, value = assignment(old.node) or ("", None)
        successor = change.successor(old.module)
        if not value or not successor or not _is_constant(change, old, value):
            continue
        holders = [origin.item for origin in change.after.lookup(successor, name)]
        kept = change.twins.get((holders[0].path, holders[0].index)) if len(holders) == 1 and holders[0] else None
        if (
            kept
            and kept.text == old.text
            and len(old.module.bindings[name]) == len(kept.module.bindings[name]) == 1
            and change.reads_the_same(old, kept)
        ):
            change.merged[old] = kept
            del unclaimed[old]


def _is_constant(change: ChangeMap, item: Item, value: ast.expr) -> bool:
    if not isinstance(value, ast.Call):
        return all(isinstance(node, _INERT) for node in ast.walk(value))
    makers = [use for use in item.usage.references if use.action == "call"]
    origins = [origin for use in makers for origin in change.before.meaning(item, use).origins]
    return bool(origins) and all(origin.kind == "outside" and origin.name in _TYPE_VARIABLES for origin in origins)
