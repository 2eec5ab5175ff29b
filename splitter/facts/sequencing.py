"""Finds the dependencies that come from running a module: which effects keep their order, and at what risk."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from splitter.facts.effects import EffectReader, is_waived
from splitter.facts.findings import Dependency, DependencyKind, Finding, Precaution, pin
from splitter.facts.import_order import bound_in_time, with_import_order
from splitter.facts.linking import find_run_links
from splitter.facts.links import BodyKey
from splitter.facts.module import ModuleFacts
from splitter.facts.ordering import conflicts, describe
from splitter.facts.running import RunFinder, changed_by_functions
from splitter.facts.state import OUTSIDE, OWN, PROJECT, Effects, State
from splitter.facts.verdicts import OutsideUse
from splitter.libraries import Behaviour
from splitter.model.definitions import CodeIndex, Definition
from splitter.model.library import is_standard
from splitter.model.references import AT_IMPORT, Use, When
from splitter.model.statements import is_main_guard, last_name
from splitter.model.text_search import word_before
from splitter.model.units import Kind, Unit
from splitter.project import Project, once_per_project
from splitter.project.risks import Risk, RiskKind

_ASKS_FOR_SUBCLASSES = re.compile(rb"subclasses(?:(?<=\.__subclasses)__|\w*\(\s*(?:\w+\.)*(\w+))")
_ABSTRACT = re.compile(rb"abstract(?<!\wabstract) *= *True")


def with_effects(project: Project, facts: ModuleFacts, index: CodeIndex) -> ModuleFacts:
    """Adds what each unit does when it runs, and the order that the units and imports must keep."""
    effects, runs = _read_effects(facts, index)
    changes = {unit: _changed_units(facts, each) - {unit} for unit, each in effects.items()}
    # A runner imports test modules in an order of its own, so nothing can count on when a test is defined.
    tests = {unit for unit in facts.traits.tests if unit in effects and not effects[unit].changes_outside}
    pairs = [each for each in conflicts(effects) if each[2] != OUTSIDE or each[0] not in tests]
    order = [(facts.units[earlier], facts.units[later]) for earlier, later, _ in pairs]
    facts = replace(facts, links=replace(facts.links, runs=runs), order=order).adding(
        find_run_links(facts, runs),
        effects=effects,
        changes=changes,
        has_side_effects={index for index, each in effects.items() if _has_side_effects(facts, index, each)},
        reads_mutable_state={index for index, each in effects.items() if _reads_data(facts, index, each)},
    )
    facts = facts.adding(
        [*_link_units(facts), *_keep_order(facts, pairs), *_order_risks(facts), *_order_bases(facts, index)]
    )
    facts = with_import_order(project, facts)
    literals = (facts.units[index] for index in effects)
    return facts.adding(
        Dependency(u.index, entry, reason=facts.units[entry].label) for u in literals for entry in u.entries
    )


def is_check(facts: ModuleFacts, unit: Unit, effects: Effects) -> bool:
    """Whether a unit neither binds nor changes anything of the module's, and so may be there to raise."""
    return _is_bare(unit) and not _changed_units(facts, effects) and not is_main_guard(unit.node)


def _is_bare(unit: Unit) -> bool:
    """Whether a unit binds nothing that could be used, and so is there for its effect."""
    return unit.kind is not Kind.ENTRY and not any(name.strip("_") for name in unit.scan.binds)


def _read_effects(facts: ModuleFacts, index: CodeIndex) -> tuple[dict[int, Effects], dict[int, set[BodyKey]]]:
    """Gives each unit's effects, and the module's own functions that it may call."""
    reader, finder = EffectReader(index), RunFinder(facts.units, facts.bindings)
    lists_subclasses = _lists_subclasses(index.project, facts)
    listed = _listed_bases(index.project, facts)
    by_name = _read_by_name(facts)
    effects, runs = {}, {}
    callbacks: set[int] = set()
    for unit in (unit for unit in facts.code if unit.index not in facts.traits.generated):
        own = effects[unit.index] = reader.of_unit(unit, facts.units)
        if unit.index in facts.traits.tests and unit.kind in (Kind.FUNCTION, Kind.CLASS):
            own.suspected.discard(OUTSIDE)
        # Another module that fetches a name meanwhile may call what it gets.
        reached = {index for name in own.reenters for index in facts.bindings.defined.get(name, ())}
        reached |= callbacks if own.sets_up and own.suspected else set()
        if run := finder.run_by(unit, own.calls_unknown, reached):
            runs[unit.index] = run
            if own.calls_unknown:
                reader.add_indirect_calls(own, [(unit, AT_IMPORT), *((facts.units[i], key) for i, key in run)])
        for body in (*(by_name.keys() & run), (unit.index, AT_IMPORT)):
            own.reads.update(by_name.get(body, ()))
        own.writes |= _written_by_binding(facts, unit, lists_subclasses or _is_listed(index, unit, listed))
        callbacks |= _handed_over(facts, unit, own)
    for mixin, heir in _private_mixins(facts):
        if mixin in effects and heir in effects:  # The proof takes a class and its new mixins for one statement.
            effects[heir].reads |= effects[mixin].reads
    exposed = _exposed_states(facts, index, effects)
    for own in effects.values() if exposed else ():
        if any(state[:2] in exposed for state in own.reads):
            own.reads.add(OUTSIDE)
    return effects, runs


def _private_mixins(facts: ModuleFacts) -> Iterator[tuple[int, int]]:
    """Yields each private class that has just one subclass, as `--split-classes` makes them, with that subclass."""
    heirs = defaultdict(list)
    for unit in facts.code:
        for base in unit.node.bases if isinstance(unit.node, ast.ClassDef) else ():
            if isinstance(base, ast.Name) and base.id.startswith("_") and base.id in facts.bindings.defined:
                heirs[facts.bindings.defined[base.id][0]].append(unit.index)
    return ((mixin, found[0]) for mixin, found in heirs.items() if len(found) == 1)


def _handed_over(facts: ModuleFacts, unit: Unit, effects: Effects) -> set[int]:
    """Gives the functions that a unit hands to a third party, whose later calls may run them."""
    if unit.kind is Kind.ENTRY or not any(use.name and not is_standard(use.name) for use in effects.acts):
        return set()
    passed = (each.name for each in unit.scan.bodies[AT_IMPORT].references if each.use is Use.ARGUMENT)
    given = {unit.index, *(index for name in passed for index in facts.bindings.defined.get(name, ()))}
    return {index for index in given if facts.units[index].kind is Kind.FUNCTION}


def _lists_subclasses(project: Project, facts: ModuleFacts) -> bool:
    readers = [facts.source, *(importer.source for importer in facts.outside.importers)]
    # The code that asks for them may have left in an earlier split.
    siblings = filter(facts.may_be_split_off, project.python_paths)
    texts = (*(source.data for source in readers), *(project.read(path) or b"" for path in siblings))
    return any(b"__subclasses__" in text for text in texts)


def _listed_bases(project: Project, facts: ModuleFacts) -> set[str]:
    """Names what other code under the same import root asks for its subclasses, be it a class or a variable."""
    root, asked = project.modules.root_of(facts.path), asked_for_subclasses(project)
    near = (path for path in asked if not facts.is_test_file(path) and project.modules.root_of(path) == root)
    return {name for path in near for name in asked[path]}


@once_per_project
def asked_for_subclasses(project: Project) -> dict[str, set[str]]:
    """Gives, by file, the names in `name.__subclasses__` and in calls such as `all_subclasses(name)`."""
    asked: dict[str, set[str]] = defaultdict(set)
    for path in project.mentioning("subclasses", suffixes=(".py",)):
        data = project.read(path) or b""
        for found in _ASKS_FOR_SUBCLASSES.finditer(data):
            if name := found[1].decode() if found[1] else word_before(data, found.start() - len(".__")):
                asked[path].add(name)
    return asked


def _is_listed(index: CodeIndex, unit: Unit, listed: set[str]) -> bool:
    """Whether a class has an ancestor in the project whose subclasses are listed, by its name or by its own methods."""
    own = index.local(index.path, unit.label) if listed and unit.kind is Kind.CLASS else None
    ancestors = index.family(own)[1:] if isinstance(own, Definition) else []
    bodies = (body for each in ancestors for bodies in each.bodies.values() for body in bodies)
    return any(each.name in listed for each in ancestors) or any("__subclasses__" in each.attributes for each in bodies)


def _read_by_name(facts: ModuleFacts) -> dict[BodyKey, set[State]]:
    """Gives what `globals()` and the like may hand a body: any variable, and the names in its unit's text."""
    states: dict[BodyKey, set[State]] = {}
    for unit in facts.units:
        for _, key in unit.scan.namespace_calls:
            words = set(re.findall(r"\w+", facts.source.data[unit.start : unit.end].decode()))
            names = (*facts.bindings.rebinders, *(words & facts.bindings.defined.keys()))
            states[unit.index, key] = {(OWN, name) for name in names}
    return states


def _written_by_binding(facts: ModuleFacts, unit: Unit, lists_subclasses: bool) -> set[State]:
    rebound = () if is_main_guard(unit.node) else facts.bindings.rebinders.keys() & unit.scan.binds
    states: set[State] = {(OWN, name) for name in rebound}
    if unit.kind is Kind.CLASS and lists_subclasses:
        for base in (ref.name for ref in unit.scan.bodies[AT_IMPORT].references if ref.use is Use.INHERIT):
            states.add((OWN, base, "__subclasses__") if base in facts.bindings.defined else (PROJECT, base))
    return states


def _exposed_states(facts: ModuleFacts, index: CodeIndex, effects: dict[int, Effects]) -> set[State]:
    """Gives the module's objects that unread code may change: it was handed them, or may call back a writer."""
    acting = [unit for unit, each in effects.items() if OUTSIDE in each.suspected]
    if not acting:
        return set()
    seen = {state[1] for unit in acting for state in effects[unit].reads if state[0] == OWN}
    own = {each for unit in acting for each in facts.units[unit].scan.bodies[AT_IMPORT].distinct_uses}
    passed = {name for name, _, use in own if use is Use.ARGUMENT}
    changed = {chain[0] for chain in changed_by_functions(facts.units, facts.bindings)}
    found = (index.local(facts.path, name) for name in seen | passed | changed)
    return {
        (OWN, each.name)
        for each in found
        if isinstance(each, Definition)
        and (each.name in changed or each.is_mutable or (each.is_class and each.name in passed))
    }


def _changed_units(facts: ModuleFacts, effects: Effects) -> set[int]:
    defined = facts.bindings.defined
    return {defined[state[1]][0] for state in effects.writes if state[0] == OWN and state[1] in defined}


def _has_side_effects(facts: ModuleFacts, index: int, effects: Effects) -> bool:
    registers = any(use.behaviour is Behaviour.REGISTERS for use in effects.outside)
    changes_others = effects.changes_outside or any(state[0] != OWN for state in effects.writes)
    return registers or changes_others or is_check(facts, facts.units[index], effects)


def _reads_data(facts: ModuleFacts, index: int, effects: Effects) -> bool:
    """Whether a unit works out a value from the outside world, or from the project's or its own objects."""
    own = (ref for ref in facts.units[index].scan.bodies[AT_IMPORT].references if ref.when is When.IMPORT)
    known = (ref for ref in own if ref.use is not Use.INHERIT and ref.name in facts.bindings.presence)
    origins = (facts.bindings.imported.get(reference.name) for reference in known)
    return OUTSIDE in effects.reads or any(not each or not is_standard(each[-1].target) for each in origins)


def _link_units(facts: ModuleFacts) -> Iterator[Finding]:
    """Links a unit to the definition that it completes, and pins one whose callee imports the module back."""
    for index, effects in facts.traits.effects.items():
        unit, runner = facts.units[index], facts.runner_of(index)
        for name in sorted(effects.reenters & facts.bindings.presence.keys()):
            yield facts.deferral(index)
            yield pin(runner, f"runs code that imports `{name}` from this module meanwhile")
            yield from bound_in_time(facts, runner, name)
        if (_is_bare(unit) or unit.kind is Kind.STATEMENT) and (owners := _completed(facts, unit)):
            yield Dependency(index, owners[0], DependencyKind.COMPLETES)


def _completed(facts: ModuleFacts, unit: Unit) -> list[int]:
    """Lists the definitions that a statement changes, those that it names as its object first."""
    changed = facts.traits.changes[unit.index]
    references = sorted(unit.scan.bodies[AT_IMPORT].references, key=lambda ref: (ref.line, ref.use is Use.ARGUMENT))
    named = [facts.bindings.defined[ref.name][0] for ref in references if ref.name in facts.bindings.defined]
    return [index for index in (*named, *sorted(changed)) if index in changed and index < unit.index]


def _keep_order(facts: ModuleFacts, pairs: list[tuple[int, int, State]]) -> Iterator[Finding]:
    effects = facts.traits.effects

    def follows_set_up(earlier: int, state: State) -> bool:
        return state == OUTSIDE and facts.runner_of(earlier) == earlier and earlier not in facts.links.pins

    # An entry is always built before its literal is, so it has to wait only if something must come before it.
    waiting = {facts.runner_of(later) for earlier, later, state in pairs if not follows_set_up(earlier, state)}
    for earlier, later, state in pairs:
        first, second = facts.runner_of(earlier), facts.runner_of(later)
        if second in waiting:
            yield facts.deferral(later)
        else:
            second = later  # Its module can import that of the set-up, which needs no generated function.
        if first != second:
            yield Dependency(second, first, DependencyKind.ORDER, describe(state, effects[earlier], effects[later]))


def _order_bases(facts: ModuleFacts, index: CodeIndex) -> Iterator[Dependency]:
    """Keeps the order of abstract models, since Django lists inherited fields in the order that they were made."""
    if not _ABSTRACT.search(facts.source.data):
        return
    classes = (unit for unit in facts.code if unit.kind is Kind.CLASS)
    abstract = {unit.label: unit.index for unit in classes if _ABSTRACT.search(facts.source.data, unit.start, unit.end)}
    sources = (facts.source, *(each.source for each in facts.outside.importers if each.taken & abstract.keys()))
    for node in (node for source in sources for node in source.skim().body if isinstance(node, ast.ClassDef)):
        bases = (index.local(facts.path, last_name(base)) for base in node.bases)
        ancestors = (each for base in bases if isinstance(base, Definition) for each in index.family(base))
        places = sorted({abstract[each.name] for each in ancestors if each.name in abstract})
        reason = f"the order of the fields of `{node.name}`"
        yield from (Dependency(later, earlier, DependencyKind.ORDER, reason) for earlier, later in pairwise(places))


def _order_risks(facts: ModuleFacts) -> Iterator[Precaution]:
    """Reports each unread callee once, if the module has anything for it to keep its order with."""
    touching = frozenset(index for index, each in facts.traits.effects.items() if each.touches_outside)
    users: dict[tuple[str, bool], list[tuple[Unit, OutsideUse]]] = defaultdict(list)
    for unit in (facts.units[index] for index in sorted(touching) if len(touching) > 1):
        for use in facts.traits.effects[unit.index].outside:
            if use.behaviour is Behaviour.UNKNOWN and unit.index not in facts.traits.tests:
                users[use.written, is_waived(facts.allow, RiskKind.ORDER, unit, use)].append((unit, use))
    for (written, waived), found in users.items():
        first = found[0][1]
        risk = Risk(
            RiskKind.ORDER,
            (written,),
            facts.path,
            first.line,
            f"{first.spelling} may change what other statements read",
            "the statements keep their order",
            lines=sum(unit.lines for unit in {unit for unit, _ in found}),
            allowed=waived,
        )
        yield Precaution(risk, about=touching)
