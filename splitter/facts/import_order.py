"""The edges that a module's own imports give: those that come back to it, and those that code stands above."""

import ast
from collections import defaultdict

from splitter.facts.imported import file_of, loading_effects, runs_statements
from splitter.facts.importer import Importer
from splitter.facts.module import ModuleFacts
from splitter.facts.ordering import shared_state
from splitter.facts.state import OWN, PROJECT, WORLD, Effects
from splitter.model.bindings import Origin, Presence
from splitter.model.library import is_standard
from splitter.model.references import AT_IMPORT, When
from splitter.model.statements import bound_name, is_main_guard, is_type_checking, nested_statements
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.reach import few_loaders, loaded_by

_AFFECT_IMPORTS = {("sys", "path"), ("sys", "modules"), ("sys", "meta_path"), ("os", "environ"), ("builtins",)}
_SEEN_BY_IMPORTS = "the state that imports see"


def link_imports(project: Project, facts: ModuleFacts) -> None:
    _link_cyclic_imports(project, facts)
    _link_preludes(facts)
    _link_imports_between_effects(project, facts)
    if facts.links.preludes:
        _link_readers_to_preludes(facts)


def _link_cyclic_imports(project: Project, facts: ModuleFacts) -> None:
    """A module that imports this one while it runs finds only the names that are bound by then."""
    eager = [importer for importer in facts.outside.importers if _imports_as_it_loads(importer)]
    if not eager:
        return
    parents = {each.path for each in eager if facts.path.startswith(each.path.removesuffix("__init__.py"))}
    names_taken = {importer.path: importer.taken for importer in eager}
    taken: dict[int, set[str]] = defaultdict(set)
    reach: dict[str, set[str]] = {}
    possible = few_loaders(project, [facts.path])
    for origin in facts.bindings.origins():
        home = file_of(project, facts.path, origin)
        if home == facts.path and origin.target == facts.module:
            facts.traits.cyclic_imports.add(origin.unit)
        if not home or home == facts.path or _is_for_checkers(facts, origin):
            continue
        if possible is not None and home not in possible:
            continue
        if home not in reach:
            reach[home] = loaded_by(project, home, already=parents | {facts.path})
        if coming_back := [importer for importer in eager if importer.path in reach[home]]:
            facts.traits.cyclic_imports.add(origin.unit)
            taken[origin.unit].update(*(names_taken[importer.path] for importer in coming_back))
    for index, names in taken.items():
        _follow_import(facts, index, (When.IMPORT,))
        for name in sorted(facts.bindings.defined.keys() | names if "*" in names else names):
            have_bound(facts, index, name)


def have_bound(facts: ModuleFacts, index: int, name: str) -> None:
    """Another module takes `name` from this one while a unit runs, so it must be there as it always was."""
    links, rebinders = facts.links, facts.bindings.rebinders.get(name, [])
    for rebinder in rebinders[:1]:  # A forwarder would come too late.
        links.pins.setdefault(rebinder, f"rebinds `{name}`, which other modules read while this one loads")
    callers = (caller for caller, run in links.runs.items() if rebinders and any(key[0] in rebinders for key in run))
    own = facts.bindings.binders.get(name, []) if name in facts.bindings.defined else []
    for binder in (*own, *callers):
        if binder < index:
            links.needs[index].setdefault(binder, name)


def _imports_as_it_loads(importer: Importer) -> bool:
    body = [node for node in importer.source.tree.body if not is_main_guard(node)]
    run = [inner for node in body for inner in (node.orelse if is_type_checking(node) else [node])]
    run += [inner for node in run if isinstance(node, ast.ClassDef) for inner in node.body]
    is_run = set(nested_statements(run)).intersection
    return bool(is_run(importer.from_imports)) or any(
        not pairs or is_run(node for node, _ in pairs) for pairs in importer.aliases.values()
    )


def _follow_import(facts: ModuleFacts, index: int, times: tuple[When, ...]) -> None:
    """What uses a name of this import at one of these times may not run it any earlier."""
    names = {name for name, origins in facts.bindings.imported.items() if origins[-1].unit == index}
    for unit in facts.units:
        uses = {reference.when for reference in unit.scan.references if reference.name in names}.intersection(times)
        if When.CALL in uses or (uses and unit.index > index):
            facts.links.follows[unit.index].add(index)


def _link_preludes(facts: ModuleFacts) -> None:
    """Statements that stand above imports usually stand there for the imports' sake."""
    links, effects, imports = facts.links, facts.traits.effects, sorted(facts.bindings.import_units)
    code = [facts.units[index] for index in effects]
    above = [unit for unit in code if imports and unit.index < imports[-1] and unit.kind is not Kind.ENTRY]
    first_class = next((unit.index for unit in code if unit.kind is Kind.CLASS), len(facts.units))
    for unit in above:
        if _prepares_imports(effects[unit.index], unit.index < first_class):
            beyond = {state[:2] for state in effects[unit.index].writes if state[0] not in (OWN, PROJECT, WORLD)}
            reaches_library = not beyond <= {("sys", "path")}
            for index in imports:
                if index > unit.index and (reaches_library or not _is_standard_import(facts.units[index])):
                    links.preludes[index].append(unit.index)
                    links.needs[index].setdefault(unit.index, _SEEN_BY_IMPORTS)
        elif is_main_guard(unit.node):
            for later in code:
                if later.index > unit.index:
                    links.follows[later.index].add(unit.index)
            for needed in links.needs[unit.index].keys() | {index for index, _ in links.runs.get(unit.index, ())}:
                links.pins.setdefault(needed, f"is used at line {unit.line}, before the imports")


def _link_readers_to_preludes(facts: ModuleFacts) -> None:
    """A module that repeats an import must run what prepares for it first."""
    for unit in (facts.units[index] for index in facts.traits.effects):
        for reference in unit.scan.references:
            for origin in facts.bindings.imported.get(reference.name, ()):
                for prelude in facts.links.preludes.get(origin.unit, ()):
                    if prelude != unit.index and (prelude < unit.index or reference.when is When.CALL):
                        _need_prelude(facts, unit, prelude)


def _link_imports_between_effects(project: Project, facts: ModuleFacts) -> None:
    """An import further down that runs code keeps its place among the units that change or read shared state."""
    traits = facts.traits
    sensitive = traits.has_side_effects | traits.reads_mutable_state
    touching = [index for index, each in traits.effects.items() if each.writes or index in sensitive]
    imports = [(name, origin) for name, origins in facts.bindings.imported.items() for origin in origins]
    read = {origin.unit for name, origin in imports if origin.unit > facts.header_end and facts.is_read(name, origin)}
    loads: dict[int, str] = {}
    for _, origin in imports:
        path = file_of(project, facts.path, origin) if origin.unit > facts.header_end else None
        if path and path != facts.path and not _is_for_checkers(facts, origin):
            loads[origin.unit] = path
    follows_a_change = False
    for unit, path in sorted(loads.items()):
        if follows_a_change and unit not in traits.cyclic_imports:
            _follow_import(facts, unit, (When.IMPORT, When.CALL))
        if runs_statements(project, path):
            theirs = loading_effects(project, path)
            follows_a_change |= theirs.changes_project
            for index in touching:
                _keep_place(facts, index, unit, theirs, unit in read)


def _keep_place(facts: ModuleFacts, index: int, unit: int, theirs: Effects, is_read: bool) -> None:
    """Keeps the unit at `index` on its side of the import at `unit`, whose module has the effects `theirs`."""
    links, ours = facts.links, facts.traits.effects[index]
    if index > unit:
        links.follows[facts.defer(index)].add(unit)
        if not is_read or shared_state(ours, theirs) or ours.changes_project:
            links.awaits[facts.defer(index)] = unit
        return
    links.needs[unit].setdefault(facts.units[index].literal or index, "the order of effects")
    if is_read and shared_state(ours, theirs) and (runner := facts.defer(index)) not in links.preludes.get(unit, ()):
        links.preludes[unit].append(runner)


def _is_for_checkers(facts: ModuleFacts, origin: Origin) -> bool:
    return facts.bindings.presence.get(bound_name(origin.alias)) is Presence.TYPING


def _need_prelude(facts: ModuleFacts, unit: Unit, prelude: int) -> None:
    links = facts.links
    if prelude in links.needs[unit.index]:
        return
    links.needs[unit.index][prelude] = _SEEN_BY_IMPORTS
    if unit.kind is not Kind.ENTRY:
        links.ordered.add((unit.index, prelude))


def _prepares_imports(effects: Effects, in_header: bool) -> bool:
    for state in effects.writes:
        if state[:2] in _AFFECT_IMPORTS or state[:1] in _AFFECT_IMPORTS:
            return True
        if in_header and (state[0] == PROJECT or (state[0] not in (OWN, WORLD) and not is_standard(state[0]))):
            return True
    return False


def _is_standard_import(unit: Unit) -> bool:
    imports = unit.scan.bodies[AT_IMPORT].imports
    return all(
        not node.level and is_standard(node.module or "")
        if isinstance(node, ast.ImportFrom)
        else all(is_standard(alias.name) for alias in node.names)
        for node in imports
    )
