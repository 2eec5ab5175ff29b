"""Gives another name to what moved code uses, where an existing destination has its own meaning for the name."""

import ast

from splitter.drafting.existing import ExistingModule
from splitter.drafting.lookalikes import shared_constants
from splitter.model.bindings import Origin
from splitter.model.library import BUILTINS
from splitter.model.statements import can_replace, string_value
from splitter.model.units import Kind, Unit
from splitter.project.modules import leaf_of


def find_aliases(module: ExistingModule) -> dict[str, str]:
    """Maps each name that clashes, and can be renamed in the moved code, to its alias."""
    context = module.context
    units = context.units[module.path]
    read = {reference.name for unit in units for reference in unit.scan.references}
    theirs = module.bindings.presence.keys() | module.read_at.keys()
    clashing = (name for name in sorted(read & theirs - shared_constants(module).keys()) if _differs(module, name))
    return {name: context.invent(_alias(module, name)) for name in clashing if _can_rename(module, name)}


def assigned_name(unit: Unit) -> ast.Name | None:
    """Finds the target of a plain assignment to one name."""
    match unit.node:
        case ast.Assign(targets=[ast.Name() as target]) | ast.AnnAssign(target=ast.Name() as target):
            return target if list(unit.scan.binds) == [target.id] else None
    return None


def _differs(module: ExistingModule, name: str) -> bool:
    """Whether the destination means something else by a name than the source does."""
    context, ours = module.context, module.context.facts.bindings
    if name not in ours.presence:
        return name in BUILTINS and name in module.bindings.presence and not ours.blind_stars
    meanings = {origin.meaning for origin in module.bindings.imported.get(name, ())}
    is_unsure = module.has_fallback(name) and name not in module.arriving
    same = set() if is_unsure else {f"{each}.{name}" for each in context.names.values()}
    own = {origin.meaning for origin in ours.imported.get(name, ())}
    is_from_there = any(f"{each}.".startswith(f"{context.names[module.path]}.") for each in own)
    is_alike = own == meanings and (not is_unsure or any(origin.guard for origin in ours.imported.get(name, ())))
    return not (meanings & same or is_from_there or (own and is_alike))


def _can_rename(module: ExistingModule, name: str) -> bool:
    context, facts = module.context, module.context.facts
    bindings = facts.bindings
    if name.startswith("__") or name in bindings.rebinders or name in facts.outside.writes_by_name():
        return False
    for unit in context.units[module.path]:
        uses = [reference for reference in unit.scan.references if reference.name == name]
        # A class body reads its own attribute where it has one, and the global where it doesn't.
        is_ambiguous = unit.kind is not Kind.FUNCTION and name in unit.scan.local_names
        is_declared = any(name in node.names for node in unit.scan.global_statements)
        if unit.scan.namespace_calls or (uses and (is_ambiguous or is_declared)):
            return False
        if not all(can_replace(facts.source, reference.node, name) for reference in uses):
            return False
    if name in bindings.imported:
        return all(map(_takes_an_alias, bindings.imported[name]))
    return context.path_defining(name) != module.path or _is_plain_variable(module, name)


def _takes_an_alias(origin: Origin) -> bool:
    is_named = origin.alias.name != "*" or bool(origin.spelled)
    return is_named and not (origin.is_dotted and "." in origin.target) and not isinstance(origin.guard, ast.Try)


def _is_plain_variable(module: ExistingModule, name: str) -> bool:
    """Whether a moved name is a variable that only came along, and whose value doesn't depend on what it is called."""
    context, facts = module.context, module.context.facts
    index, *others = facts.bindings.binders[name]
    unit = facts.units[index]
    if others or index not in context.placement.came_along or not assigned_name(unit) or unit.entries:
        return False
    is_told_its_name = any(string_value(node) == name for node in ast.walk(unit.node))  # as `TypeVar` is
    is_taken = any(each.path == module.path and each.taken & {name, "*"} for each in facts.outside.importers)
    return not is_told_its_name and not is_taken and index not in facts.traits.tests


def _alias(module: ExistingModule, name: str) -> str:
    """Prefixes the name with that of the module it comes from, in the name's own case."""
    facts = module.context.facts
    prefix = leaf_of(facts.module) if name in facts.bindings.presence else "builtin"
    if origins := facts.bindings.imported.get(name):
        if isinstance(origins[-1].node, ast.Import):
            return f"{leaf_of(origins[-1].target)}_module"
        prefix = leaf_of(origins[-1].module)
    prefix, bare = prefix.strip("_"), name.lstrip("_")
    underscore = "_" if bare != name else ""
    if bare.isupper():
        return f"{underscore}{prefix.upper()}_{bare}"
    return underscore + (f"{prefix.title().replace('_', '')}{bare}" if bare[:1].isupper() else f"{prefix}_{bare}")
