"""Keeping assignments to the old module in force: by pointing them at the new home, or by passing them on."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from splitter.drafting.context import MoveContext
from splitter.drafting.requests import ImportPosition, ImportRequest, ImportRequests
from splitter.errors import Refusal
from splitter.facts.importer import Importer, Write
from splitter.model.references import When
from splitter.model.statements import string_value
from splitter.project.modules import absolute_name
from splitter.templates import boilerplate


@dataclass
class Forwarding:
    copies: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """For a module's alias, the names that it holds a binding of."""
    owners: dict[str, str] = field(default_factory=dict)
    """For a variable that functions rebind, its module's alias."""
    modules: set[str] = field(default_factory=set)
    """The destinations among those modules."""
    retargeted: dict[str, str] = field(default_factory=dict)
    """Names whose every patch is pointed at the one module that reads them."""

    def text(self, context: MoveContext) -> str:
        style = context.style
        tables = ""
        if self.copies:
            rows = []
            for alias, names in self.copies.items():
                listed = [style.quoted(name) for name in sorted(names)]
                rows.append(f"{alias}: ({', '.join(listed)}{',' if len(listed) == 1 else ''})")
            tables += (
                "# Other code assigns these names on this module, and these modules have their own binding of them.\n"
            )
            tables += style.listing(f"{boilerplate.COPIES} = {{", rows, "}")
        if self.owners:
            rows = [f"{style.quoted(name)}: {alias}" for name, alias in self.owners.items()]
            tables += "# Functions rebind these variables, so only the module that owns each one has it.\n"
            tables += style.listing(f"{boilerplate.OWNERS} = {{", rows, "}")
        return f"{tables}\n\n{boilerplate.forwarder(bool(self.copies), bool(self.owners))}" if tables else ""


def plan_forwarding(context: MoveContext, requests: ImportRequests) -> Forwarding:
    facts, result = context.facts, _earlier_tables(context)
    for name in facts.bindings.rebinders:
        if (home := context.path_defining(name)) and home != context.source:
            _refuse_stale_copy(context, name, home)
            result.owners[name] = context.alias(home)
            result.modules.add(home)
    writes = facts.outside.writes_by_name()
    written = ({*writes} | {name for names in result.copies.values() for name in names}) - {*facts.bindings.rebinders}
    readers: dict[str, dict[str, None]] = defaultdict(dict)
    for path, units in context.units.items() if written else ():
        for name in {ref.name for unit in units for ref in unit.scan.references if ref.when is When.CALL} & written:
            readers[name][_where_read(context, requests.of[path].get(name)) or path] = None
    for request in requests.of[context.source].values():
        if request.name in written and request.provider and request.binding is ImportPosition.FUNCTION:
            readers[request.name][request.provider] = None
    for name, paths in sorted(readers.items()):
        if (
            len(paths) == 1
            and context.source not in paths
            and _can_retarget(context, result, name, writes.get(name, []))
        ):
            result.retargeted[name] = next(iter(paths))
            continue
        for path in paths.keys() - {context.source}:
            result.copies[context.alias(path)].add(name)
            result.modules.add(path)
    result.copies = dict(sorted(result.copies.items()))
    return result


def _where_read(context: MoveContext, request: ImportRequest | None) -> str | None:
    """The other module that a function takes a name from on each call."""
    if not request or not request.is_per_call:
        return None
    return context.source if request.binding is ImportPosition.LOOKUP else request.provider


def _refuse_stale_copy(context: MoveContext, name: str, home: str) -> None:
    facts = context.facts
    stars = [node for node in facts.source.tree.body if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"]
    for node in stars if not name.startswith("_") else ():
        if absolute_name(context.old_package, node.level, node.module) == context.names[home]:
            message = f"`{name}` is rebound under `global`, and this import would keep a stale copy of it. "
            raise Refusal(f"{message}Choose another destination, or import by name here.", context.source, node.lineno)


def _can_retarget(
    context: MoveContext, forwarding: Forwarding, name: str, writes: list[tuple[Importer, Write]]
) -> bool:
    """Only if nobody would look for the new value on the old module."""
    if context.placement.options.keep_importers or any(name in names for names in forwarding.copies.values()):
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
    """A string whose text is its value between quotes, so that it can be edited in place."""
    value = string_value(node)
    return node is not None and value is not None and importer.source.text(node)[1:-1] == value.encode()


def _earlier_tables(context: MoveContext) -> Forwarding:
    result = Forwarding()
    for index in context.facts.traits.generated:
        unit = context.facts.units[index]
        table = getattr(unit.node, "value", None)
        for key, value in zip(table.keys, table.values, strict=True) if isinstance(table, ast.Dict) else ():
            if unit.label == boilerplate.COPIES and key:
                result.copies[ast.unparse(key)] = {name for node in ast.walk(value) if (name := string_value(node))}
            elif name := string_value(key):
                result.owners[name] = ast.unparse(value)
    return result
