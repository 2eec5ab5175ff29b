"""Finds the dependencies that a module's own imports give: those that come back to it, and those below code."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from splitter.facts.findings import Dependency, DependencyKind, Finding, pin
from splitter.facts.imported import file_of, is_too_much_to_read, loading_effects, runs_statements
from splitter.facts.importer import Importer
from splitter.facts.module import ModuleFacts
from splitter.facts.ordering import shared_object, shared_state
from splitter.facts.state import OWN, WORLD, Effects
from splitter.facts.submodules import modules_loaded
from splitter.model.bindings import Origin, Presence
from splitter.model.imported_names import imported_names
from splitter.model.library import is_standard
from splitter.model.references import AT_IMPORT, Use, When
from splitter.model.statements import bound_name, is_main_guard, is_type_checking, nested_statements
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.modules import packages_above
from splitter.project.reach import edges_around, few_loaders_of, import_edges, loaded_by

_AFFECT_STANDARD_IMPORTS = {("sys", "modules"), ("sys", "meta_path"), ("os", "environ"), ("builtins",)}
_SEEN_BY_IMPORTS = "the state that imports see"


def with_import_order(project: Project, facts: ModuleFacts) -> ModuleFacts:
    """Adds the dependencies between the module's imports and its other units."""
    cycles = _Cycles(project, facts)
    taken = cycles.taken_by_import()
    facts = facts.adding([*_link_cycles(facts, taken), *cycles.pin_inner_imports()], cyclic_imports=set(taken))
    between = [*_link_imports_between_effects(project, facts), *_link_earlier_pieces(project, facts)]
    facts = facts.adding([*_link_preludes(facts), *between])
    return facts.adding(_link_readers_to_preludes(facts)) if facts.links.preludes else facts


def bound_in_time(facts: ModuleFacts, index: int, name: str) -> Iterator[Finding]:
    """Keeps `name` as it always was at the moment when a unit runs, for another module that takes it then."""
    rebinders, runs = facts.bindings.rebinders.get(name, []), facts.links.runs
    for rebinder in rebinders[:1]:  # A forwarder would come too late.
        yield pin(rebinder, f"rebinds `{name}`, which other modules read while this one loads")
    callers = (caller for caller, run in runs.items() if rebinders and any(key[0] in rebinders for key in run))
    own = facts.bindings.binders.get(name, []) if name in facts.bindings.defined else []
    yield from (Dependency(index, binder, reason=name) for binder in (*own, *callers) if binder < index)


class _Cycles:
    """Finds the imports that lead back to the module while it runs, when only some of its names are bound."""

    def __init__(self, project: Project, facts: ModuleFacts) -> None:
        self.project, self.facts = project, facts
        self.eager = [importer for importer in facts.outside.importers if _imports_as_it_loads(importer)]
        self._started = {facts.path, *packages_above(facts.path)}
        self._possible = few_loaders_of(project, facts.path) if self.eager else set()
        if self._possible is None:
            import_edges(project).update(edges_around(project, facts.path))
        self._coming_back: dict[str, list[Importer]] = {}

    def taken_by_import(self) -> dict[int, set[str]]:
        """Maps each import unit on a cycle to the names that are taken from the module meanwhile."""
        facts = self.facts
        taken: dict[int, set[str]] = defaultdict(set)
        for origin in facts.bindings.origins() if self.eager else ():
            path = file_of(self.project, facts.path, origin)
            importers = [] if _is_for_checkers(facts, origin) else self._importers_run_by(path)
            if importers or (path == facts.path and origin.target == facts.module):
                taken[origin.unit].update(*(importer.taken for importer in importers))
        return taken

    def pin_inner_imports(self) -> Iterator[Finding]:
        """Pins a unit that enters a cycle from its class body, or from a function that it calls."""
        facts, find = self.facts, self.project.modules.find
        package = self.project.modules.package_of(facts.path)
        by_name = {self.project.modules.name_of(each.path): each for each in self.eager if each.path != facts.path}
        importing = {(u.index, key) for u in facts.units for key, body in u.scan.bodies.items() if body.imports}
        for unit in facts.code if self.eager else ():
            bodies = [(unit.index, AT_IMPORT)] if unit.kind is Kind.CLASS else []
            # A function that is only handed to other code most likely imports late on purpose.
            if run := importing & facts.links.runs.get(unit.index, set()):
                called = {each.name for each in unit.scan.bodies[AT_IMPORT].references if each.use is not Use.ARGUMENT}
                bodies += sorted(body for body in run if body[1] in called)
            nodes = (node for index, key in bodies for node in facts.units[index].scan.bodies[key].imports)
            own = (each for node in nodes for each in imported_names(node, package))
            paths = (find(each.target, facts.path) or find(each.module, facts.path) for each in own)
            entered = {path: self._importers_run_by(path) for path in paths}
            # What other modules' functions import is not followed further: in a large package that is everything.
            theirs = facts.traits.effects[unit.index].imports if unit.index in facts.traits.effects else ()
            entered |= {by_name[name].path: [by_name[name]] for name in sorted(by_name.keys() & theirs)}
            for path, importers in entered.items():
                taken = {name for importer in importers for name in importer.taken}
                for name in sorted(taken & facts.bindings.defined.keys()):
                    runner = facts.runner_of(unit.index)
                    yield facts.deferral(unit.index)
                    yield pin(runner, f"imports {path}, which takes `{name}` from this module meanwhile")
                    yield from bound_in_time(facts, runner, name)

    def _importers_run_by(self, path: str | None) -> list[Importer]:
        if not path or path == self.facts.path or (self._possible is not None and path not in self._possible):
            return []
        if path not in self._coming_back:
            loaded = loaded_by(self.project, path, already=self._started)
            self._coming_back[path] = [importer for importer in self.eager if importer.path in loaded]
        return self._coming_back[path]


def _link_cycles(facts: ModuleFacts, taken: dict[int, set[str]]) -> Iterator[Finding]:
    for index, names in taken.items():
        yield from _follow_import(facts, index, (When.IMPORT,))
        for name in sorted(facts.bindings.defined.keys() | names if "*" in names else names):
            yield from bound_in_time(facts, index, name)


def _imports_as_it_loads(importer: Importer) -> bool:
    body = [node for node in importer.source.skim().body if not is_main_guard(node)]
    run = [inner for node in body for inner in (node.orelse if is_type_checking(node) else [node])]
    lines = importer.import_lines
    classes = (node for node in run if isinstance(node, ast.ClassDef))
    holders = [node for node in classes if any(node.lineno <= line <= (node.end_lineno or 0) for line in lines)]
    run += [inner for node in holders for inner in node.body]
    is_run = set(nested_statements(run)).intersection
    return bool(is_run(importer.from_imports)) or any(
        not pairs or is_run(node for node, _ in pairs) for pairs in importer.aliases.values()
    )


def _follow_import(facts: ModuleFacts, index: int, times: tuple[When, ...]) -> Iterator[Dependency]:
    """Keeps what uses a name of this import, at one of these times, from running the import any earlier."""
    names = {name for name, origins in facts.bindings.imported.items() if origins[-1].unit == index}
    for unit in facts.units:
        uses = {reference.when for reference in unit.scan.references if reference.name in names}.intersection(times)
        if uses - {When.IMPORT} or (uses and unit.index > index):
            yield Dependency(unit.index, index, DependencyKind.FOLLOWS)
    bodies = (((unit.index, key), body) for unit in facts.units for key, body in unit.scan.bodies.items())
    readers = {key for key, body in bodies if any(r.name in names and r.when is When.CALL for r in body.references)}
    callers = (caller for caller, run in facts.links.runs.items() if caller > index and not run.isdisjoint(readers))
    yield from (Dependency(caller, index, DependencyKind.FOLLOWS) for caller in callers)


def _link_preludes(facts: ModuleFacts) -> Iterator[Finding]:
    """Links imports to the set-up statements above them, which usually stand there for their sake."""
    links, effects, imports = facts.links, facts.traits.effects, sorted(facts.bindings.import_units)
    code = [facts.units[index] for index in effects]
    above = [unit for unit in code if imports and unit.index < imports[-1] and unit.kind is not Kind.ENTRY]
    first_class = next((unit.index for unit in code if unit.kind is Kind.CLASS), len(facts.units))
    for unit in above:
        if is_main_guard(unit.node):
            later = (each.index for each in code if each.index > unit.index)
            yield from (Dependency(index, unit.index, DependencyKind.FOLLOWS) for index in later)
            used = {*links.needs.get(unit.index, ()), *(index for index, _ in links.runs.get(unit.index, ()))}
            yield from (pin(index, f"is used at line {unit.line}, before the imports") for index in used)
        for index in (index for index in imports if index > unit.index):
            if _prepares_for(facts, unit, facts.units[index], in_header=unit.index < first_class):
                yield Dependency(index, unit.index, DependencyKind.PRELUDE)
                yield Dependency(index, unit.index, reason=_SEEN_BY_IMPORTS)


def _prepares_for(facts: ModuleFacts, unit: Unit, statement: Unit, in_header: bool) -> bool:
    effects = facts.traits.effects[unit.index]
    if not effects.writes and not effects.suspected:
        return False
    written = {state[:length] for state in effects.writes for length in (1, 2)}
    if written & _AFFECT_STANDARD_IMPORTS:
        return True
    imported = [each for node in statement.scan.bodies[AT_IMPORT].imports for each in imported_names(node, "")]
    if all(is_standard(each.module) for each in imported):
        return False
    if ("sys", "path") in written or (effects.sets_up and statement.index not in facts.traits.cyclic_imports):
        return True
    return in_header and (effects.sets_up or any(state[0] not in (OWN, WORLD) for state in effects.writes))


def _link_readers_to_preludes(facts: ModuleFacts) -> Iterator[Dependency]:
    """Has a module that repeats an import run what prepares for it first."""
    for unit in (facts.units[index] for index in facts.traits.effects):
        kind = DependencyKind.NEEDS if unit.kind is Kind.ENTRY else DependencyKind.ORDER
        for name, when in dict.fromkeys((reference.name, reference.when) for reference in unit.scan.references):
            for origin in facts.bindings.imported.get(name, ()):
                for prelude in facts.links.preludes.get(origin.unit, ()):
                    if prelude != unit.index and (prelude < unit.index or when is When.CALL):
                        yield Dependency(unit.index, prelude, kind, _SEEN_BY_IMPORTS)


def _link_imports_between_effects(project: Project, facts: ModuleFacts) -> Iterator[Finding]:
    """Keeps an import further down, if it runs code, in its place among the units that touch shared state."""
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
    follows_a_change, loaded = False, partial(modules_loaded, project, started=facts.path)
    for unit, path in sorted(loads.items()):
        above = (other for index, other in loads.items() if index < unit and other != path)
        # A cycle may work only when it is entered where it was.
        joins_a_cycle = any(path in loaded(other) and other in loaded(path) for other in above)
        if (follows_a_change or joins_a_cycle) and unit not in traits.cyclic_imports:
            yield from _follow_import(facts, unit, (When.IMPORT, When.CALL, When.ANNOTATION))
        theirs, runs = loading_effects(project, path), runs_statements(project, path)
        follows_a_change |= theirs.changes_project or theirs.changes_outside
        taken = {origin.alias.name for _, origin in imports if origin.unit == unit}
        for index in touching:
            if runs or shared_object(traits.effects[index], theirs) or traits.effects[index].rebinds & taken:
                yield from _keep_place(facts, index, unit, theirs, unit in read)


def _link_earlier_pieces(project: Project, facts: ModuleFacts) -> Iterator[Finding]:
    """Keeps units after a module that imports this one, since no new module can repeat that import.

    It counts if it is a piece of an earlier split, or if it acts through the same function as the unit does.
    """
    cyclic = (each for each in facts.bindings.origins() if each.unit in facts.traits.cyclic_imports)
    files = {each.unit: file_of(project, facts.path, each) for each in cyclic if each.unit <= facts.header_end}
    for unit, path in files.items():
        if not path or path == facts.path:
            continue
        is_piece = facts.may_be_split_off(path) or facts.path in packages_above(path)
        if is_piece or (facts.traits.has_side_effects and not is_too_much_to_read(project, [path])):
            theirs = loading_effects(project, path)
            acts = {use.name for use in theirs.acts if use.name}
            for index, ours in facts.traits.effects.items():
                is_related = is_piece or any(use.name in acts for use in ours.acts)
                if index > unit and is_related and shared_state(ours, theirs):
                    yield from _keep_place(facts, index, unit, theirs, True)


def _keep_place(facts: ModuleFacts, index: int, unit: int, theirs: Effects, is_read: bool) -> Iterator[Finding]:
    """Keeps the unit at `index` on its side of the import at `unit`, whose module has the effects `theirs`."""
    ours, runner = facts.traits.effects[index], facts.runner_of(index)
    if index > unit:
        yield facts.deferral(index)
        yield Dependency(runner, unit, DependencyKind.FOLLOWS)
        # A runner imports test modules in its own order, so a test waits only for what it visibly shares.
        is_test = index in facts.traits.tests
        waits = shared_object(ours, theirs) if is_test else not is_read or shared_state(ours, theirs)
        # The import may stand for code that was here, and whose reading of the environment came first.
        overtakes = not is_test and ours.changes_outside and theirs.touches_outside
        if waits or overtakes or ours.changes_project:
            yield Dependency(runner, unit, DependencyKind.AWAITS)
        return
    yield Dependency(unit, runner, reason="the order of effects")
    if is_read and shared_state(ours, theirs):
        yield facts.deferral(index)
        yield Dependency(unit, runner, DependencyKind.PRELUDE)


def _is_for_checkers(facts: ModuleFacts, origin: Origin) -> bool:
    return facts.bindings.presence.get(bound_name(origin.alias)) is Presence.TYPING
