"""Writes the `__all__` of a new module whose moved block imports names for other modules, as a `_compat.py` does."""

from collections.abc import Set

from splitter.drafting.context import MoveContext
from splitter.drafting.text import all_statement
from splitter.model.bindings import Presence
from splitter.model.references import AT_IMPORT
from splitter.model.statements import bound_name
from splitter.model.units import Kind
from splitter.rewrite.rendering import guarded
from splitter.style.configuration import mypy_settings

_MOST_SUPPRESSIONS = 2


def passed_on(context: MoveContext, path: str) -> Set[str]:
    """Finds the imported names to list. Checkers would call them unused here, and private elsewhere."""
    facts, units = context.facts, context.units[path]
    if path in (context.source, context.main_path, *context.existing):
        return set()
    blocks = (unit for unit in units if unit.kind is Kind.STATEMENT)
    imports = [{*map(bound_name, node.names)} for unit in blocks for node in unit.scan.bodies[AT_IMPORT].imports]
    names = {name for name in set().union(*imports) if context.path_defining(name) == path}
    if not names:
        return names
    used = {reference.name for unit in units for reference in unit.scan.references}
    if context.placement.options.tidy:
        others = (unit for unit in facts.units if context.path_of(unit.index) != path)
        wanted = {reference.name for unit in others for reference in unit.scan.references}
        wanted.update(*(importer.taken for importer in facts.outside.importers))
        names &= wanted | (names - used)
    idle = sum(bool(own & names - used) for own in imports)
    return names if idle > _MOST_SUPPRESSIONS or mypy_settings(context.project) else set()


def uncertain(context: MoveContext, names: Set[str]) -> set[str]:
    return {name for name in names if context.facts.bindings.presence[name] is not Presence.CERTAIN}


def all_of(context: MoveContext, path: str, imported: Set[str], marker: str) -> str:
    """Lists the module's public names beside the `imported` ones. `marker` is the test for type checkers."""
    if not imported:
        return ""
    presence = context.facts.bindings.presence
    own = (name for unit in context.units[path] for name in context.facts.names_of(unit) if name[0] != "_")
    names = {*imported, *(name for name in own if presence[name] is Presence.CERTAIN)}
    text = all_statement(context, "=", names - uncertain(context, names))
    if rest := uncertain(context, names):
        # At run time, `import *` would fail on one that is missing.
        text += guarded(marker, "# These are not always defined.\n" + all_statement(context, "+=", rest))
    return text
