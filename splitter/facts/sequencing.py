"""The edges that running a module gives: effects that keep their order."""

import re

from splitter.facts.effects import EffectReader
from splitter.facts.import_order import have_bound, link_imports
from splitter.facts.linking import link_runs
from splitter.facts.module import ModuleFacts
from splitter.facts.ordering import conflicts
from splitter.facts.running import BodyKey, RunFinder
from splitter.facts.state import OWN, PROJECT, Effects, State
from splitter.model.definitions import CodeIndex
from splitter.model.library import is_standard
from splitter.model.references import AT_IMPORT, Use, When
from splitter.model.statements import is_main_guard
from splitter.model.units import Kind, Unit
from splitter.project import Project


def link_effects(project: Project, facts: ModuleFacts) -> None:
    code = [unit for unit in facts.code if unit.index not in facts.traits.generated]
    reader = EffectReader(CodeIndex(project, facts.path, facts.units, facts.bindings))
    effects = {unit.index: reader.of_unit(unit) for unit in code}
    facts.traits.effects = effects
    finder = RunFinder(facts.units, facts.bindings)
    readers = [facts.source, *(importer.source for importer in facts.outside.importers)]
    # The code that asks for them may have left in an earlier split.
    pieces = (path for path in project.python_paths if path.startswith(f"{facts.path.removesuffix('.py')}_"))
    texts = (*(source.data for source in readers), *(project.read(path) or b"" for path in pieces))
    lists_subclasses = any(b"__subclasses__" in text for text in texts)
    names_in: dict[BodyKey, set[str]] = {}
    for unit in code:
        if run := finder.run_by(unit, effects[unit.index].calls_unknown):
            link_runs(facts, unit, run, names_in)
            if effects[unit.index].calls_unknown:
                reader.add_indirect_calls(
                    effects[unit.index], [(unit, AT_IMPORT), *((facts.units[i], key) for i, key in run)]
                )
        effects[unit.index].reads |= _read_by_name(facts, {(unit.index, AT_IMPORT), *run})
        _note_effects(facts, unit, effects[unit.index], lists_subclasses)
    for earlier, later, state in conflicts(effects):
        facts.order.append((facts.units[earlier], facts.units[later]))
        _keep_order(facts, earlier, later, state)
    link_imports(project, facts)
    for unit in code:
        for entry in unit.entries:
            facts.links.needs[unit.index].setdefault(entry, facts.units[entry].label)


def _read_by_name(facts: ModuleFacts, bodies: set[BodyKey]) -> set[State]:
    """What `globals()` and the like may give these bodies: any variable, and the names that they spell out."""
    states: set[State] = set()
    for index, key in bodies:
        unit = facts.units[index]
        if any(key == within for _, within in unit.scan.namespace_calls):
            words = set(re.findall(r"\w+", facts.source.data[unit.start : unit.end].decode()))
            states.update((OWN, name) for name in (*facts.bindings.rebinders, *(words & facts.bindings.defined.keys())))
    return states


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
        traits.has_side_effects.add(unit.index)
    if _reads_data(facts, unit.index):
        traits.reads_mutable_state.add(unit.index)
    if effects.uses_module_name:
        traits.named_by_module.add(unit.index)
    if effects.inspects_caller:
        links.pins.setdefault(facts.defer(unit.index), "runs code that writes into its caller's module")
    for name in sorted(effects.reenters & facts.bindings.presence.keys()):
        runner = facts.defer(unit.index)
        links.pins.setdefault(runner, f"runs code that imports `{name}` from this module meanwhile")
        have_bound(facts, runner, name)
    if (nameless or unit.kind is Kind.STATEMENT) and (owners := _completed(facts, unit, changed)):
        links.completes[unit.index] = owners[0]


def _completed(facts: ModuleFacts, unit: Unit, changed: set[int]) -> list[int]:
    """The definitions that a statement changes, those that it names as its object first."""
    references = sorted(unit.scan.bodies[AT_IMPORT].references, key=lambda ref: (ref.line, ref.use is Use.ARGUMENT))
    named = [facts.bindings.defined[ref.name][0] for ref in references if ref.name in facts.bindings.defined]
    return [index for index in (*named, *sorted(changed)) if index in changed and index < unit.index]


def _keep_order(facts: ModuleFacts, earlier: int, later: int, state: str) -> None:
    # An entry is always built before its literal is, so it has to wait only if something must come before it.
    earlier, later = facts.units[earlier].literal or earlier, facts.defer(later)
    if earlier != later and earlier not in facts.links.needs[later]:
        facts.links.needs[later][earlier] = state
        facts.links.ordered.add((later, earlier))


def _reads_data(facts: ModuleFacts, index: int) -> bool:
    """Whether a unit works out a value from the project's or its own objects."""
    own = (ref for ref in facts.units[index].scan.bodies[AT_IMPORT].references if ref.when is When.IMPORT)
    known = (ref for ref in own if ref.use is not Use.INHERIT and ref.name in facts.bindings.presence)
    origins = (facts.bindings.imported.get(reference.name) for reference in known)
    return any(not each or not is_standard(each[-1].target) for each in origins)
