"""Keeps assignments to the old module in force, by pointing them at the new module or by passing them on."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Set
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.patches import can_repeat, can_retarget, repeating_edits, retargeting_edits
from splitter.drafting.requests import ImportPosition
from splitter.model.references import When
from splitter.planning.conflicts import Conflict, LayoutConstraint, LayoutRule
from splitter.project.modules import absolute_name
from splitter.project.source import Edit
from splitter.rewrite.forwarder import forwarder_text, read_tables


class Forwarding(NamedTuple):
    copies: Mapping[str, set[str]]
    """For a module's alias, the names that it holds a binding of."""
    owners: Mapping[str, str]
    """For a variable that functions rebind, its module's alias."""
    paths: Mapping[str, str]
    """For the aliases of destinations, their paths."""
    retargeted: Mapping[str, str]
    """Names whose every patch is pointed at the one module that reads them."""
    repeated: Mapping[str, set[str]]
    """Names whose every patch is written once more for each of these modules."""

    @property
    def modules(self) -> set[str]:
        """The destinations that the tables name."""
        return {self.paths[alias] for alias in (*self.copies, *self.owners.values()) if alias in self.paths}

    def without(self, names: Set[str]) -> "Forwarding":
        """Leaves out the variables that the old module no longer exports."""
        return self._replace(owners={name: alias for name, alias in self.owners.items() if name not in names})

    def text(self, context: MoveContext) -> str:
        return forwarder_text(self.copies, self.owners, context.style, context.tools.line_length)


def plan_forwarding(plan: ImportPlan) -> Forwarding:
    context, facts = plan.context, plan.context.facts
    earlier, owners = read_tables(facts.units[index].node for index in facts.traits.generated)
    copies = defaultdict(set, earlier)
    paths, retargeted, repeated = {}, {}, {}
    for name, path in _moved_variables(context).items():
        owners[name] = context.module_alias(path)
        paths[owners[name]] = path
    writes = facts.outside.writes_by_name()
    forwarded = {name for names in copies.values() for name in names}
    for name, readers in sorted(_readers(plan, ({*writes} | forwarded) - {*facts.bindings.rebinders}).items()):
        if not (moved := readers - {context.source}):
            continue
        if name not in forwarded and len(readers) == 1 and can_retarget(context, name, writes[name], min(moved)):
            retargeted[name] = min(moved)
        elif name not in forwarded and can_repeat(context, writes[name]):
            repeated[name] = moved
        else:
            for path in sorted(moved):
                copies[context.module_alias(path)].add(name)
                paths[context.module_alias(path)] = path
    return Forwarding(dict(sorted(copies.items())), owners, paths, retargeted, repeated)


def edit_patches(context: MoveContext, forwarding: Forwarding) -> dict[str, list[Edit]]:
    """Gives, by file, the edits by which patches reach the new modules themselves."""
    edits: dict[str, list[Edit]] = defaultdict(list)
    for name, patches in context.facts.outside.writes_by_name().items():
        for patch in patches:
            if name in forwarding.retargeted:
                edits[patch[0].path] += retargeting_edits(context, patch, forwarding.retargeted[name])
            elif name in forwarding.repeated:
                edits[patch[0].path] += repeating_edits(context, patch, forwarding.repeated[name])
    return {path: list(dict.fromkeys(own)) for path, own in edits.items() if own}


def ways_without_forwarder(context: MoveContext, forwarding: Forwarding) -> tuple[LayoutConstraint, ...]:
    """Lists the units that would have to stay for the old module to need no forwarder."""
    patched = {name for names in forwarding.copies.values() for name in names}
    rebound = forwarding.owners.keys()
    found = []
    for unit in (unit for path in context.destinations for unit in context.units[path]) if patched or rebound else ():
        references = () if patched.isdisjoint(unit.names_read) else unit.scan.references
        if names := patched & {each.name for each in references if each.when is When.CALL}:
            reason = f"reads `{min(names)}`, which other code replaces in this module"
            found.append(LayoutConstraint((unit.index,), LayoutRule.STAYS, reason))
        elif names := {name for name in rebound if unit.index in context.facts.bindings.rebinders.get(name, ())}:
            found.append(LayoutConstraint((unit.index,), LayoutRule.STAYS, f"rebinds this module's `{min(names)}`"))
    return tuple(found)


def check_stale_copies(context: MoveContext) -> Conflict | None:
    """Checks that the source doesn't take a rebound variable from its destination with `*`."""
    body = context.facts.source.tree.body
    stars = [node for node in body if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"]
    for name, path in _moved_variables(context).items():
        for node in stars if not name.startswith("_") else ():
            if absolute_name(context.old_package, node.level, node.module) == context.names[path]:
                message = f"`{name}` is rebound under `global`, and this import would keep a stale copy of it. "
                return Conflict(f"{message}Choose another destination, or import by name.", context.source, node.lineno)
    return None


def _moved_variables(context: MoveContext) -> dict[str, str]:
    """Finds the destination of each moved variable that functions rebind."""
    paths = {name: context.path_defining(name) for name in context.facts.bindings.rebinders}
    return {name: path for name, path in paths.items() if path and path != context.source}


def _readers(plan: ImportPlan, names: set[str]) -> dict[str, set[str]]:
    """Finds, for each of the names, the modules on which functions look it up when they are called."""
    context = plan.context
    readers: dict[str, set[str]] = defaultdict(set)
    for path, units in context.units.items() if names else ():
        for name in {ref.name for unit in units for ref in unit.scan.references if ref.when is When.CALL} & names:
            request = plan.requests.of[path].get(name)
            if not request or not plan.position(request).is_per_call:
                readers[name].add(path)
            elif plan.position(request) is ImportPosition.LOOKUP:
                readers[name].add(context.source)
            else:
                readers[name].add(request.provider or path)
    for request in plan.requests.by_module[context.source]:
        if request.name in names and request.provider and plan.position(request) is ImportPosition.FUNCTION:
            readers[request.name].add(request.provider)
    if any(map(context.stays, context.facts.traits.namespace_users)):  # Such code may look up any name.
        for paths in readers.values():
            paths.add(context.source)
    # Nothing may import `__main__.py`, and it takes its names only once the package has loaded.
    return {name: paths - {context.main_path or ""} for name, paths in readers.items()}
