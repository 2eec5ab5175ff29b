"""Checks the imports and generated statements that a move wrote: each must work, and do no more than that."""

import ast
import sys
from collections import defaultdict
from collections.abc import Container, Iterable

from splitter.proof import generated
from splitter.proof.change import ChangeMap
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.names import agree
from splitter.proof.resolving import Origin, Side
from splitter.proof.statements import (
    ATTEMPT,
    DEFINITIONS,
    TYPING,
    Imported,
    condition_label,
    is_platform_test,
    is_script_test,
    last_name,
    within,
)

_FOR_GENERATED_CODE = {"__future__", "os", "sys", "types", "typing"}


def check_additions(change: ChangeMap) -> None:
    _check_imports(change)
    _check_guards(change)
    _check_module_names(change)
    for item in change.generated:
        _check_bound(change, item)
    for pair in (pair for pair in change.pairs if pair.mixins):
        # No statement showed these before either: only functions bind them.
        early = (each for each in pair.old.usage.references if each.time == "import")
        unseen = {each.chain[-1] for each in early if not change.before.meaning(pair.old, each).origins}
        for mixin in pair.mixins:
            _check_bound(change, mixin, unseen)


def _target(side: Side, module: ParsedModule, entry: Imported) -> Origin:
    """Return the innermost module that an import loads."""
    name = entry.module or ""
    inner = side.find(module.path, entry.level, ".".join(filter(None, (name, entry.attribute))))
    return inner if inner.kind == "module" else side.find(module.path, entry.level, name)


def _imports(modules: list[ParsedModule]) -> list[tuple[ParsedModule, Imported]]:
    every = ((module, entry) for module in modules for item in module.items for entry in item.imports)
    return [(module, entry) for module, entry in every if entry.module is not None]


def _check_imports(change: ChangeMap) -> None:
    before, after = change.before, change.after
    olds = {(module, entry): _target(before, module, entry) for module, entry in _imports(change.old)}
    news = {(module, entry): _target(after, module, entry) for module, entry in _imports(change.new)}
    were_loaded = {change.successors.get(target.path, target.path) or target.name for target in olds.values()}
    are_loaded = {target.path or target.name for target in news.values()}
    removed = {module.path for module in change.old} - after.paths - (change.successors.keys() - change.renamed.keys())
    taken = ((module, entry) for module, entry in olds if entry.attribute)
    were_missing = {
        entry.attribute for module, entry in taken if not before.imported(module, entry, TYPING in entry.guard)
    }
    for (module, entry), target in news.items():
        place = entry.name, module.path, entry.line
        name = target.path or target.name
        if removed and (gone := _target(before, module, entry).path) in removed and _is_broken(change, module, entry):
            change.report("resolves", *place, f"this imports {gone}, which is gone")
        elif target.kind == "module" and after.is_open(target.path):
            is_needed = entry.attribute not in (None, "*", *were_missing) and ATTEMPT not in entry.guard
            found = after.imported(module, entry, TYPING in entry.guard, after.reached_in(target.path, module.path))
            if (
                is_needed
                and not found
                and not _is_rebound(after, target, entry)
                and not _is_declared(after, target, entry)
            ):
                change.report("resolves", *place, f"`{entry.attribute}` can't be imported from {name}")
        elif name not in were_loaded and name not in _FOR_GENERATED_CODE and not _serves(change, module, entry):
            change.report("appeared", *place, f"the import of `{name}` is new, and nothing uses it")
    for (module, entry), target in olds.items():
        # Other imports bind a name of their own, whose loss is reported.
        name = target.path or target.name
        if entry.binds_root and "." in (entry.module or "") and TYPING not in entry.guard:
            is_implied = any(other.startswith((f"{name}.", name.removesuffix("__init__.py"))) for other in are_loaded)
            may_go = change.is_tidy and entry.name in sys.stdlib_module_names
            if not is_implied and not may_go and not before.is_open(target.path):
                change.report("vanished", entry.name, module.path, entry.line, f"`import {entry.module}` is gone")


def _is_rebound(side: Side, target: Origin, entry: Imported) -> bool:
    """Whether a function binds the imported name through `global`."""
    module = side.module(target.path)
    uses = (reference for item in (module.code if module else ()) for reference in item.usage.references)
    return any(use.action == "rebind" and use.chain == (entry.attribute,) for use in uses)


def _is_declared(side: Side, target: Origin, entry: Imported) -> bool:
    """Whether an import for type checkers takes a name that has an annotation and no value."""
    module = side.module(target.path) if TYPING in entry.guard else None
    nodes = (item.node for item in (module.code if module else ()))
    return any(isinstance(node, ast.AnnAssign) and last_name(node.target) == entry.attribute for node in nodes)


def _is_broken(change: ChangeMap, module: ParsedModule, entry: Imported) -> bool:
    """Whether an import finds nothing in the place of a file that is gone: no package, nor a name in its parent."""
    whole = entry._replace(binds_root=False, attribute=None if entry.attribute == "*" else entry.attribute)
    return all(origin.kind == "outside" for origin in change.everything_open[1].imported(module, whole, True))


def _serves(change: ChangeMap, module: ParsedModule, entry: Imported) -> bool:
    """Whether an import's name is read, or is one that the module exported before."""
    if (old := change.predecessor(module)) and entry.name in change.before.bound_names(old):
        return True
    users = (item for item in module.items if not generated.is_reexport_list(item))
    return any(reference.chain[0] == entry.name for item in users for reference in item.usage.references)


def _check_guards(change: ChangeMap) -> None:
    """Report a copied guard whose condition is new, or has another meaning in its new module."""
    known = defaultdict(list)
    for item, test in _conditions(item for module in change.old for item in module.items):
        known[condition_label(test)].append((item, test))
    guards = [item for module in change.new for item in module.items if item.only_imports]
    for item, test in _conditions([*guards, *filter(generated.is_added_to_all, change.generated)]):
        olds = known[condition_label(test)]
        if last_name(test) == "TYPE_CHECKING" or is_script_test(test):
            if not any(old.text == item.text and not change.has_moved(old, item) for old, _ in olds):
                _check_bound(change, item)
            continue
        if not any(
            _same_condition(change, Item(old.module, old.index, (was,)), Item(item.module, item.index, (test,)))
            for old, was in olds
        ):
            message = "the condition of these imports is new, or has another meaning here"
            change.report("resolves" if olds else "appeared", item.symbol, item.path, test.lineno, message)


def _conditions(items: Iterable[Item]) -> list[tuple[Item, ast.expr]]:
    """Return the conditions that may be copied: those that guard only imports, and tests of the platform."""
    tests = ((item, node.test) for item in items for node in within(item.node) if isinstance(node, ast.If))
    return [(item, test) for item, test in tests if item.only_imports or is_platform_test(test)]


def _same_condition(change: ChangeMap, old: Item, new: Item) -> bool:
    was, now = old.usage.references, new.usage.references
    return len(was) == len(now) and all(
        not change.before.meaning(old, one).origins
        or (
            change.after.meaning(new, other).origins
            and (one.chain == ("__name__",) or agree(change, (old.module, one.chain), (new.module, other.chain)))
        )
        for one, other in zip(was, now, strict=True)
    )


def _check_bound(change: ChangeMap, item: Item, excused: Container[str] = ()) -> None:
    for reference in (each for each in item.usage.references if each.chain[-1] not in excused):
        if reference.time == "import" and not change.after.meaning(item, reference).origins:
            name = ".".join(reference.chain)
            change.report("resolves", name, item.path, reference.node.lineno, f"`{name}` is not defined at this point")


def _check_module_names(change: ChangeMap) -> None:
    """Report a definition that gets a module name which is neither its old one nor that of its new module."""
    before, after = change.before, change.after

    def had(item: Item) -> set[str]:
        return {origin.name for origin in before.follow(item.module, ("__name__",), item.index).origins}

    for pair in change.pairs:
        new = pair.new
        if "__name__" in new.module.bindings and isinstance(new.node, DEFINITIONS):
            has = {origin.name for origin in after.follow(new.module, ("__name__",), new.index).origins}
            if not has <= had(pair.old) | {after.name_of(new.path)}:
                message = f"`{new.symbol}` would get the module name {', '.join(sorted(has))}, which it never had"
                change.report("resolves", new.symbol, new.path, new.line, message)
    old_names = {name for module in change.old for item in module.items[-1:] for name in had(item)}
    for item in change.generated:
        if pin := generated.pinned_module(item):
            found = [origin.item for origin in after.follow(item.module, pin[0], item.index).origins if origin.item]
            twins = [twin for new in found if (twin := change.twins.get((new.path, new.index)))]
            if any(pin[1] not in had(twin) for twin in twins) or (not twins and pin[1] not in old_names):
                change.report_appeared(item)
    pins = [generated.pinned_module(item) for item in change.generated]
    for item in change.retired:
        if (pin := generated.pinned_module(item)) and pin not in pins:
            change.report_vanished(item)
