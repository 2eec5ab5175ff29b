"""Finds where each global name of a module comes from: an import that others can repeat, or the module's own code."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

from splitter.model.deletions import Deletion
from splitter.model.exports import star_exports
from splitter.model.imported_names import ImportedName, imported_names
from splitter.model.library import BUILTINS
from splitter.model.references import AT_IMPORT, Import, Use, When
from splitter.model.statements import (
    bound_name,
    certain_bindings,
    decorator_names,
    is_flat_for_checkers,
    is_main_guard,
    is_type_checking,
    nested_statements,
    target_names,
)
from splitter.model.units import Kind, Unit
from splitter.project import Project


class Presence(Enum):
    """Whether a name is bound once the module has run."""

    CERTAIN = "certain"
    MAYBE = "maybe"
    TYPING = "typing"
    DELETED = "deleted"


class Origin(NamedTuple):
    """An imported name of the module, with the unit and the guard that hold its import."""

    unit: int
    node: Import
    alias: ast.alias
    imported: ImportedName
    """For a name that arrives through `*`, as if it were imported by name."""
    guard: ast.stmt | None = None
    """The top-level `if` or `try` that holds the import."""
    spelled: str | None = None
    """The name, where it arrives through `*` and can be imported by name instead."""

    @property
    def target(self) -> str:
        return self.imported.target

    @property
    def is_dotted(self) -> bool:
        return self.imported.is_dotted

    @property
    def module(self) -> str:
        return self.imported.module

    @property
    def meaning(self) -> str:
        return self.imported.meaning


@dataclass
class Bindings:
    imported: dict[str, list[Origin]] = field(default_factory=dict)
    """Names that another module gets by repeating these imports."""
    defined: dict[str, list[int]] = field(default_factory=dict)
    """The other names, with the units that give them their final value."""
    binders: dict[str, list[int]] = field(default_factory=dict)
    """Every unit that binds a name at import time."""
    seeds: dict[str, list[Origin]] = field(default_factory=dict)
    """Imports that give a defined name its first value, and so go where its definition goes."""
    versions: dict[str, list[list[int]]] = field(default_factory=dict)
    """A scratch name that is bound afresh several times, such as `_` or a loop variable: each use's binders."""
    rebinders: dict[str, list[int]] = field(default_factory=dict)
    """Names that functions assign under `global`, or that the `__main__` block sets for them, with those units."""
    presence: dict[str, Presence] = field(default_factory=dict)
    import_units: set[int] = field(default_factory=set)
    """Units that only import. They stay, and other modules get copies."""
    blind_stars: list[Origin] = field(default_factory=list)
    """Star imports whose names aren't known exactly."""
    opaque_stars: list[Origin] = field(default_factory=list)
    """Those of them whose names aren't known at all."""
    deletions: Sequence[Deletion] = ()
    """These don't count among the binders of their names."""

    def origins(self) -> list[Origin]:
        """The origins of every imported name."""
        return [origin for group in self.imported.values() for origin in group]


def read_bindings(project: Project, path: str, units: list[Unit], deletions: Sequence[Deletion] = ()) -> Bindings:
    result = Bindings(deletions=deletions)
    deleting = {deletion.unit for deletion in deletions}
    package = project.modules.package_of(path)
    origins: dict[tuple[str, int], list[Origin]] = defaultdict(list)
    binders: dict[str, list[int]] = defaultdict(list)
    for unit in units:
        if unit.kind in (Kind.PREAMBLE, Kind.ENTRY) or unit.index in deleting:
            continue
        names = dict.fromkeys(name for name in unit.scan.binds if name != "__name__")
        for name, origin in _origins(project, path, package, unit, result):
            origins[name, unit.index].append(origin)
            names[name] = None
        # A guarded import that may replace a definition, such as a faster one in C, completes that definition.
        replaces = unit.kind is not Kind.IMPORT and any(set(binders[name]) - result.import_units for name in names)
        if not replaces and _only_imports(unit, binders, result.import_units):
            result.import_units.add(unit.index)
        for name in names:
            if not _repeats_import(unit, name, binders[name], origins, result.import_units):
                binders[name].append(unit.index)
    called_for = set()
    at_import, rebind = When.IMPORT, Use.REBIND  # Reading a member from an enum costs as much as a call.
    for unit in units:
        for reference in unit.scan.references:
            if reference.when is not at_import:
                called_for.add(reference.name)
            if reference.use is rebind and unit.index not in result.rebinders.setdefault(reference.name, []):
                result.rebinders[reference.name].append(unit.index)
    for unit in (unit for unit in units if is_main_guard(unit.node)):
        # What the script's own block assigns changes for the functions too, as with `global`.
        for name in called_for.intersection(unit.scan.binds):
            if unit.index in binders[name] and not origins.get((name, unit.index)):
                result.rebinders.setdefault(name, []).append(unit.index)
    result.binders = dict(binders)
    for name in {**binders, **result.rebinders}:
        _classify(name, units, origins, name in called_for, result)
    result.presence |= {name: Presence.DELETED for deletion in deletions for name in deletion.names}
    return result


def _origins(project: Project, path: str, package: str, unit: Unit, result: Bindings) -> Iterator[tuple[str, Origin]]:
    for top in unit.nodes:
        for node in nested_statements([top]) if isinstance(top, ast.stmt) else ():
            if not isinstance(node, Import):
                continue
            guard = top if top is not node and isinstance(top, ast.stmt) else None
            for alias, imported in zip(node.names, imported_names(node, package), strict=True):
                origin = Origin(unit.index, node, alias, imported, guard)
                if alias.name != "*":
                    yield imported.name, origin
                    continue
                assert isinstance(node, ast.ImportFrom)
                exports = star_exports(project, path, node)
                exact = bool(exports and exports.exact and not guard)
                result.blind_stars += [] if exact else [origin]
                result.opaque_stars += [] if exports else [origin]
                for name in sorted(exports.names) if exports else ():
                    yield (
                        name,
                        origin._replace(imported=replace(imported, member=name), spelled=name if exact else None),
                    )


def _only_imports(unit: Unit, binders: dict[str, list[int]], import_units: set[int]) -> bool:
    """Whether a unit is an import, or a guard around imports that means the same wherever it is repeated."""
    if unit.kind is Kind.IMPORT:
        return True
    if len(unit.nodes) > 1 or not isinstance(unit.node, ast.If | ast.Try):
        return False
    statements = list(nested_statements([unit.node]))
    imported = {bound_name(alias) for node in statements if isinstance(node, Import) for alias in node.names}
    for node in statements:
        is_fallback = isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) and node.value.value is None
        if not (is_fallback or isinstance(node, Import | ast.If | ast.Try | ast.Pass)):
            return False
        if isinstance(node, ast.Try) and len(imported) > 1:
            return False
    # Such a block is never repeated as it stands, so it may as well test the module's own `TYPE_CHECKING = False`.
    tested = set() if is_flat_for_checkers(unit.node) else {reference.name for reference in unit.scan.references}
    repeatable = all(set(binders[name]) <= import_units if binders.get(name) else name in BUILTINS for name in tested)
    return bool(imported) and set(unit.scan.binds) <= imported and repeatable


def _repeats_import(
    unit: Unit, name: str, earlier: list[int], origins: dict[tuple[str, int], list[Origin]], import_units: set[int]
) -> bool:
    """Whether a block of code merely imports again what the module has imported, as `__main__` blocks often do."""
    if unit.index in import_units or not earlier or earlier[-1] not in import_units:
        return False
    if any(origin.guard for origin in origins.get((name, earlier[-1]), ())):
        return False
    known = {origin.target for index in earlier for origin in origins.get((name, index), ()) if not origin.guard}
    own = origins.get((name, unit.index), [])
    assigned = any(name in target_names(node) for node in unit.nodes)
    return bool(own) and not assigned and all(origin.target in known for origin in own)


def _classify(
    name: str, units: list[Unit], origins: dict[tuple[str, int], list[Origin]], read_later: bool, result: Bindings
) -> None:
    indexes = result.binders.get(name, [])
    result.presence[name] = _presence(name, [units[index] for index in indexes], origins)
    own = [index for index in indexes if index not in result.import_units]
    imports = [origin for index in indexes for origin in origins.get((name, index), ())]
    trailing = [origin for origin in imports if not own or origin.unit > own[-1]]
    final = _still_matter(trailing)
    overridden = any(not origin.guard and (origin.alias.name != "*" or origin.spelled) for origin in final)
    for_checkers = len(indexes) == 1 and imports and result.presence[name] is Presence.TYPING
    if name not in result.rebinders and (not own or overridden or for_checkers):
        result.imported[name] = final or imports
        return
    result.defined[name] = indexes[indexes.index(own[0]) :] if own else result.rebinders[name]
    if len(own) == len(indexes) > 1 and not read_later:
        versions = _versions(name, [units[index] for index in own], result.presence[name] is Presence.DELETED)
        if len(versions) > 1:
            result.versions[name], result.defined[name] = versions, versions[-1]
    first = [origin for origin in imports if origin.unit in result.import_units and (not own or origin.unit < own[0])]
    if first:
        result.seeds[name] = _still_matter(first)


def _still_matter(origins: list[Origin]) -> list[Origin]:
    """Drops imports that a later one replaces, or that repeat an earlier one."""
    kept: list[Origin] = []
    for origin in origins:
        # `import a.b` adds to `import a`, and doesn't replace it.
        standing = kept if all(each.is_dotted for each in kept) else kept[-1:]
        alike = [each for each in standing if each.target == origin.target]
        has_fallback = bool(alike) and isinstance(alike[-1].guard, ast.Try)
        repeats = not origin.guard and not has_fallback and any(not each.guard for each in alike)
        if repeats and origin.alias.name != "*":
            continue
        if not origin.guard and (origin.alias.name != "*" or origin.spelled):
            kept = [each for each in kept if each.is_dotted and origin.is_dotted and each.target != origin.target]
        kept.append(origin)
    return kept


def _presence(name: str, binders: list[Unit], origins: dict[tuple[str, int], list[Origin]]) -> Presence:
    presence = Presence.MAYBE
    for position, unit in enumerate(binders):
        node = unit.node
        run = node.orelse if is_type_checking(node) else unit.nodes
        before = frozenset([name] if presence is Presence.CERTAIN else [])
        starred = any(origin.spelled for origin in origins.get((name, unit.index), ()))
        if starred or name in certain_bindings(run, before) or _always_names(node, name):
            presence = Presence.CERTAIN
        elif isinstance(node, ast.Delete) or (not position and name in _handler_names(node)):
            presence = Presence.DELETED
        elif is_type_checking(node) and not node.orelse or isinstance(node, ast.AnnAssign):
            presence = presence if position else Presence.TYPING
        else:
            presence = Presence.MAYBE
    return presence


def _always_names(node: ast.AST, name: str) -> bool:
    """Whether a plain statement is `name += ...`, or has a `name := ...` outside any condition, loop or lambda."""
    if isinstance(node, ast.AugAssign) and name in target_names(node.target):
        return True
    pending: list[ast.AST] = [node] if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr) else []
    while pending:
        match pending.pop():
            case ast.NamedExpr(target=target) if target.id == name:
                return True
            case ast.BoolOp(values=[first, *_]) | ast.IfExp(test=first) | ast.Compare(left=first):
                pending.append(first)
            case ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                pass
            case other:
                pending += ast.iter_child_nodes(other)
    return False


def _handler_names(node: ast.AST) -> set[str | None]:
    """The names that `except ... as name` binds, and then deletes again."""
    return {handler.name for handler in getattr(node, "handlers", ())} - target_names(node)


def _versions(name: str, binders: list[Unit], ends_deleted: bool) -> list[list[int]]:
    """Groups a name's binders by value. If none is to remain, each value goes with the `del` that follows it."""
    versions: list[list[int]] = []
    continues = False
    for unit in binders:
        node = unit.node
        reads = any(reference.name == name for reference in unit.scan.bodies[AT_IMPORT].references)
        loops = isinstance(node, ast.For) and name in target_names(node.target) and name not in _read_in(node.iter)
        if not versions or (not continues and (loops or (not reads and name in certain_bindings(unit.nodes)))):
            versions.append([])
        versions[-1].append(unit.index)
        continues = "overload" in decorator_names(node) or (ends_deleted and not isinstance(node, ast.Delete))
    return versions


def _read_in(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}
