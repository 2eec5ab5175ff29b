"""The edges that running a module gives: effects that keep their order, and imports that come back to it."""

import ast

from splitter.analysis.bindings import Origin, Presence
from splitter.analysis.definitions import CodeIndex
from splitter.analysis.effects import EffectReader
from splitter.analysis.facts import ModuleFacts
from splitter.analysis.imported import file_of, runs_statements
from splitter.analysis.importer import Importer
from splitter.analysis.library import is_standard
from splitter.analysis.linking import link_runs
from splitter.analysis.ordering import conflicts
from splitter.analysis.references import AT_IMPORT, Use, When
from splitter.analysis.running import BodyKey, RunFinder
from splitter.analysis.state import OWN, PROJECT, WORLD, Effects
from splitter.analysis.statements import bound_name, is_main_guard, is_type_checking, nested_statements
from splitter.analysis.units import Kind, Unit
from splitter.project import Project
from splitter.project.reach import few_loaders, loaded_by

_AFFECT_IMPORTS = {("sys", "path"), ("sys", "modules"), ("sys", "meta_path"), ("os", "environ"), ("builtins",)}


def link_effects(project: Project, facts: ModuleFacts) -> None:
    code = [unit for unit in facts.code if unit.index not in facts.traits.generated]
    reader = EffectReader(CodeIndex(project, facts.path, facts.units, facts.bindings))
    effects = {unit.index: Effects() if is_main_guard(unit.node) else reader.of_unit(unit) for unit in code}
    facts.traits.effects = effects
    finder = RunFinder(facts.units, facts.bindings)
    readers = [facts.source, *(importer.source for importer in facts.outside.importers)]
    lists_subclasses = any(b"__subclasses__" in source.data for source in readers)
    names_in: dict[BodyKey, set[str]] = {}
    for unit in code:
        if run := finder.run_by(unit, effects[unit.index].calls_unknown):
            link_runs(facts, unit, run, names_in)
            if effects[unit.index].calls_unknown:
                reader.add_indirect_calls(effects[unit.index], ((facts.units[index], key) for index, key in run))
        _note_effects(facts, unit, effects[unit.index], lists_subclasses)
    for earlier, later, state in conflicts(effects):
        facts.order.append((facts.units[earlier], facts.units[later]))
        _keep_order(facts, earlier, later, state)
    _link_cyclic_imports(project, facts)
    _link_preludes(facts, code, effects)
    _link_imports_between_effects(project, facts)
    for unit in code:
        for entry in unit.entries:
            facts.links.needs[unit.index].setdefault(entry, facts.units[entry].label)


def _note_effects(facts: ModuleFacts, unit: Unit, effects: Effects, lists_subclasses: bool) -> None:
    links, traits, defined = facts.links, facts.traits, facts.bindings.defined
    effects.writes.update(
        (OWN, name) for name in unit.scan.binds if name in facts.bindings.rebinders and not is_main_guard(unit.node)
    )
    if unit.kind is Kind.CLASS and lists_subclasses:
        bases = [ref.name for ref in unit.scan.bodies[AT_IMPORT].references if ref.use is Use.INHERIT]
        effects.writes.update((OWN, base, "__subclasses__") if base in defined else (PROJECT, base) for base in bases)
    changed = {defined[state[1]][0] for state in effects.writes if state[0] == OWN and state[1] in defined}
    traits.changes[unit.index] = changed - {unit.index}
    nameless = unit.kind is not Kind.ENTRY and not any(name.strip("_") for name in unit.scan.binds)
    checks = nameless and not changed and not is_main_guard(unit.node)
    if effects.registers or checks or any(state[0] != OWN for state in effects.writes):
        traits.acting.add(unit.index)
    if _reads_data(facts, unit.index):
        traits.observing.add(unit.index)
    if effects.uses_module_name:
        traits.named_by_module.add(unit.index)
    if effects.inspects_caller:
        links.pins.setdefault(_runner(facts, unit.index), "runs code that writes into its caller's module")
    for name in sorted(effects.reenters & facts.bindings.presence.keys()):
        runner = _runner(facts, unit.index)
        links.pins.setdefault(runner, f"runs code that imports `{name}` from this module meanwhile")
        _have_bound(facts, runner, name)
    if (nameless or unit.kind is Kind.STATEMENT) and (owners := _completed(facts, unit, changed)):
        links.completes[unit.index] = owners[0]


def _completed(facts: ModuleFacts, unit: Unit, changed: set[int]) -> list[int]:
    """The definitions that a statement changes, those that it names as its object first."""
    references = sorted(unit.scan.bodies[AT_IMPORT].references, key=lambda ref: (ref.line, ref.use is Use.ARGUMENT))
    named = [facts.bindings.defined[ref.name][0] for ref in references if ref.name in facts.bindings.defined]
    return [index for index in (*named, *sorted(changed)) if index in changed and index < unit.index]


def _runner(facts: ModuleFacts, index: int) -> int:
    """An entry whose effects matter is built when its literal is."""
    literal = facts.units[index].literal
    if literal is None:
        return index
    facts.links.deferred.add(literal)
    return literal


def _keep_order(facts: ModuleFacts, earlier: int, later: int, state: str) -> None:
    # An entry is always built before its literal is, so it has to wait only if something must come before it.
    earlier, later = facts.units[earlier].literal or earlier, _runner(facts, later)
    if earlier != later and earlier not in facts.links.needs[later]:
        facts.links.needs[later][earlier] = state
        facts.links.ordered.add((later, earlier))


def _link_cyclic_imports(project: Project, facts: ModuleFacts) -> None:
    """A module that imports this one while it runs finds only the names that are bound by then."""
    eager = [importer for importer in facts.outside.importers if _imports_as_it_loads(importer)]
    if not eager:
        return
    parents = {each.path for each in eager if facts.path.startswith(each.path.removesuffix("__init__.py"))}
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
        for importer in eager:
            if importer.path in reach[home]:
                facts.traits.cyclic_imports.add(origin.unit)
                _follow_import(facts, origin.unit)
                wanted = facts.bindings.defined if "*" in importer.taken else importer.taken
                for name in sorted(wanted):
                    _have_bound(facts, origin.unit, name)


def _have_bound(facts: ModuleFacts, index: int, name: str) -> None:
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


def _follow_import(facts: ModuleFacts, index: int) -> None:
    """What needs a name of this import at import time may not run it any earlier."""
    names = {name for name, origins in facts.bindings.imported.items() if origins[-1].unit == index}
    for unit in facts.units[index + 1 :]:
        if index not in facts.links.follows.get(unit.index, ()):
            own = unit.scan.bodies[AT_IMPORT].references
            if any(reference.name in names and reference.when is When.IMPORT for reference in own):
                facts.links.follows[unit.index].add(index)


def _link_preludes(facts: ModuleFacts, code: list[Unit], effects: dict[int, Effects]) -> None:
    """Statements that stand above imports usually stand there for the imports' sake."""
    links, imports = facts.links, sorted(facts.bindings.import_units)
    above = [unit for unit in code if imports and unit.index < imports[-1] and unit.kind is not Kind.ENTRY]
    first_definition = next((unit.index for unit in code if unit.kind is Kind.CLASS), len(facts.units))
    for unit in above:
        if _prepares_imports(effects[unit.index], unit.index < first_definition):
            only_path = {state[:2] for state in effects[unit.index].writes} <= {("sys", "path"), (WORLD,)}
            for index in imports:
                if index > unit.index and not (only_path and _is_standard_import(facts.units[index])):
                    links.preludes[index].append(unit.index)
                    links.needs[index].setdefault(unit.index, "the state that imports see")
        elif is_main_guard(unit.node):
            for later in code:
                if later.index > unit.index:
                    links.follows[later.index].add(unit.index)
            for needed in links.needs[unit.index].keys() | {index for index, _ in links.runs.get(unit.index, ())}:
                links.pins.setdefault(needed, f"is used at line {unit.line}, before the imports")
    for unit in code:
        for reference in unit.scan.references if links.preludes else ():
            for origin in facts.bindings.imported.get(reference.name, ()):
                for prelude in links.preludes.get(origin.unit, ()):
                    if prelude != unit.index and (prelude < unit.index or reference.when is When.CALL):
                        _need_prelude(facts, unit, prelude)


def _link_imports_between_effects(project: Project, facts: ModuleFacts) -> None:
    """An import further down that runs code keeps its place among the units that change or read shared state."""
    links, traits, imported = facts.links, facts.traits, facts.bindings.imported
    sensitive = traits.acting | traits.observing
    touching = [index for index, each in traits.effects.items() if each.writes or index in sensitive]
    if not touching:
        return
    read = {origin.unit for name in facts.names_read for origin in imported.get(name, ())}
    for unit, origin in {origin.unit: origin for origin in facts.bindings.origins()}.items():
        if unit <= facts.header_end or _is_for_checkers(facts, origin):
            continue
        path = file_of(project, facts.path, origin)
        if not path or path == facts.path or not runs_statements(project, path):
            continue
        for index in touching:
            if index < unit:
                links.needs[unit].setdefault(facts.units[index].literal or index, "the order of effects")
                continue
            links.follows[_runner(facts, index)].add(unit)
            if unit not in read or any(state[0] == PROJECT for state in traits.effects[index].writes):
                links.awaits[_runner(facts, index)] = unit


def _is_for_checkers(facts: ModuleFacts, origin: Origin) -> bool:
    return facts.bindings.presence.get(bound_name(origin.alias)) is Presence.TYPING


def _reads_data(facts: ModuleFacts, index: int) -> bool:
    """Whether a unit works out a value from the project's or its own objects."""
    own = (ref for ref in facts.units[index].scan.bodies[AT_IMPORT].references if ref.when is When.IMPORT)
    known = (ref for ref in own if ref.use is not Use.INHERIT and ref.name in facts.bindings.presence)
    origins = (facts.bindings.imported.get(reference.name) for reference in known)
    return any(not each or not is_standard(each[-1].target) for each in origins)


def _need_prelude(facts: ModuleFacts, unit: Unit, prelude: int) -> None:
    links = facts.links
    if prelude in links.needs[unit.index]:
        return
    links.needs[unit.index][prelude] = "the state that imports see"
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
