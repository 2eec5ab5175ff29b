"""Keeps assignments to the old module in force, by pointing them at the new module or by passing them on."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

from splitter.drafting.context import MoveContext
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.requests import ImportPosition
from splitter.facts.importer import Importer, Write
from splitter.model.references import When
from splitter.model.statements import string_value
from splitter.planning.conflicts import Conflict, Constraint, ConstraintKind
from splitter.project.modules import absolute_name
from splitter.templates import boilerplate


@dataclass(frozen=True)
class Forwarding:
    copies: Mapping[str, set[str]]
    """For a module's alias, the names that it holds a binding of."""
    owners: Mapping[str, str]
    """For a variable that functions rebind, its module's alias."""
    paths: Mapping[str, str]
    """For the aliases of destinations, their paths."""
    retargeted: Mapping[str, str]
    """Names whose every patch is pointed at the one module that reads them."""

    @property
    def modules(self) -> set[str]:
        """The destinations that the tables name."""
        return {self.paths[alias] for alias in (*self.copies, *self.owners.values()) if alias in self.paths}

    def without(self, names: Set[str]) -> "Forwarding":
        """Leaves out the variables that the old module no longer exports."""
        return replace(self, owners={name: alias for name, alias in self.owners.items() if name not in names})

    def text(self, context: MoveContext) -> str:
        style = context.style
        tables = ""
        if self.copies:
            rows = []
            for alias, names in self.copies.items():
                listed = [style.quoted(name) for name in sorted(names)]
                rows.append(f"{alias}: ({', '.join(listed)}{',' if len(listed) == 1 else ''})")
            tables += context.comment("Other code assigns these names here, and these modules have their own copies.")
            tables += style.listing(f"{boilerplate.COPIES} = {{", rows, "}")
        if self.owners:
            rows = [f"{style.quoted(name)}: {alias}" for name, alias in self.owners.items()]
            tables += context.comment("Functions rebind these variables, so each lives only in its own module.")
            tables += style.listing(f"{boilerplate.OWNERS} = {{", rows, "}")
        width = context.tools.line_length or 100
        return tables and f"{tables}\n\n{boilerplate.forwarder(bool(self.copies), bool(self.owners), width)}"


def plan_forwarding(plan: ImportPlan) -> Forwarding:
    context, facts = plan.context, plan.context.facts
    copies, owners = _earlier_tables(context)
    paths, retargeted = {}, {}
    for name, path in _moved_variables(context).items():
        owners[name] = context.module_alias(path)
        paths[owners[name]] = path
    writes = facts.outside.writes_by_name()
    forwarded = {name for names in copies.values() for name in names}
    for name, readers in sorted(_readers(plan, ({*writes} | forwarded) - {*facts.bindings.rebinders}).items()):
        has_one_reader = len(readers) == 1 and context.source not in readers
        if has_one_reader and name not in forwarded and _can_retarget(context, name, writes[name]):
            [retargeted[name]] = readers
            continue
        for path in sorted(readers - {context.source}):
            copies[context.module_alias(path)].add(name)
            paths[context.module_alias(path)] = path
    return Forwarding(dict(sorted(copies.items())), owners, paths, retargeted)


def ways_without_forwarder(context: MoveContext, forwarding: Forwarding) -> tuple[Constraint, ...]:
    """Lists the units that would have to stay for the old module to need no forwarder."""
    patched = {name for names in forwarding.copies.values() for name in names}
    rebound = forwarding.owners.keys()
    found = []
    for unit in (unit for path in context.destinations for unit in context.units[path]) if patched or rebound else ():
        if names := patched & {each.name for each in unit.scan.references if each.when is When.CALL}:
            reason = f"reads `{min(names)}`, which other code replaces in this module"
            found.append(Constraint((unit.index,), ConstraintKind.STAYS, reason))
        elif names := {name for name in rebound if unit.index in context.facts.bindings.rebinders.get(name, ())}:
            found.append(Constraint((unit.index,), ConstraintKind.STAYS, f"rebinds this module's `{min(names)}`"))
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
    # Nothing may import `__main__.py`, and it takes its names only once the package has loaded.
    return {name: paths - {context.main_path or ""} for name, paths in readers.items()}


def _can_retarget(context: MoveContext, name: str, writes: list[tuple[Importer, Write]]) -> bool:
    """Whether the patches can name the new module, since nobody would look for the new value on the old one."""
    if context.placement.options.keep_importers:
        return False
    for importer in context.facts.outside.importers:
        imports_it = name in importer.taken and not any(writer is importer for writer, _ in writes)
        looks_it_up = name in importer.late_names or any(node.attr == name for node in importer.reads)
        if imports_it or looks_it_up or importer.stand_in:
            return False
        if any(str(node.value).startswith(f"{context.facts.module}.{name}.") for node in importer.patch_strings):
            return False
    fixed = {*context.names, *context.placement.options.left_alone}
    fixed |= {importer.path for importer, _ in writes if context.project.settings.excludes(importer.path)}
    return all(importer.path not in fixed and is_plain_string(importer, write.node) for importer, write in writes)


def is_plain_string(importer: Importer, node: ast.expr | None) -> bool:
    """Whether a string's text is its value between quotes, so that it can be edited in place."""
    value = string_value(node)
    return node is not None and value is not None and importer.source.text(node)[1:-1] == value.encode()


def _earlier_tables(context: MoveContext) -> tuple[dict[str, set[str]], dict[str, str]]:
    """Reads the copies and the owners that an earlier split listed."""
    copies: dict[str, set[str]] = defaultdict(set)
    owners = {}
    for index in context.facts.traits.generated:
        unit = context.facts.units[index]
        table = getattr(unit.node, "value", None)
        for key, value in zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ():
            if unit.label == boilerplate.COPIES and key:
                copies[ast.unparse(key)] = {name for node in ast.walk(value) if (name := string_value(node))}
            elif name := string_value(key):
                owners[name] = ast.unparse(value)
    return copies, owners
