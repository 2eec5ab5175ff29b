"""Finds the edges that names give: what each unit needs, and which units share a name too closely to be parted."""

import ast
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import pairwise

from splitter.facts.findings import Constraint, Dependency, DependencyKind, pin, tie
from splitter.facts.links import BodyKey
from splitter.facts.module import ModuleFacts
from splitter.model.bindings import Presence
from splitter.model.references import AT_IMPORT, Reference, Use, When
from splitter.model.statements import can_replace, is_main_guard
from splitter.model.units import Unit

_Findings = Iterator[Dependency | Constraint]


def find_name_links(facts: ModuleFacts) -> _Findings:
    """Links each unit to the units whose names it binds too, reads or deletes."""
    imported = facts.bindings.imported
    for deletion in facts.bindings.deletions:
        yield pin(deletion.unit, f"deletes `{min(deletion.names)}` from this module")
    for name in {**facts.bindings.binders, **facts.bindings.rebinders}:
        yield from _link_binders(facts, name)
    linked = {name for name in facts.bindings.presence if _is_linked(facts, name)}
    for unit in facts.units:
        for reference in unit.scan.references:
            name = reference.name
            if name in linked or (name in imported and imported[name][0].unit > unit.index):
                yield from _link_reference(facts, unit, reference)
    for deletion in facts.bindings.deletions:
        if not deletion.names <= imported.keys():  # Only the source has such a name, until this deletes it.
            for index in sorted(deletion.users - facts.bindings.import_units):
                yield Dependency(deletion.unit, index, reason=facts.units[index].label)


def find_run_links(facts: ModuleFacts, runs: Mapping[int, set[BodyKey]]) -> _Findings:
    """Makes each unit need what is read by the functions that it may call at import time."""
    names_in = {body: _linked_names_in(facts, body) for body in set().union(*runs.values())}
    for runner, run in runs.items():
        for name in sorted(set().union(*(names_in[body] for body in run))):
            binders = facts.bindings.binders.get(name, [])
            earlier = binders[: bisect_left(binders, runner)]
            if earlier and name in facts.bindings.defined and earlier[-1] >= facts.bindings.defined[name][0]:
                yield Dependency(runner, earlier[-1], reason=name)
            elif earlier[1:] and not _always_the_same(facts, name, runner):
                yield Dependency(runner, earlier[-1], DependencyKind.FOLLOWS)
            if earlier and len(earlier) < len(binders) and not _is_set_by_script(facts, name):
                for reader in sorted({runner, *(body[0] for body in run if name in names_in[body])}):
                    yield from _bind_to_version(facts, reader, name, earlier[-1])


def _linked_names_in(facts: ModuleFacts, body: BodyKey) -> set[str]:
    index, key = body
    read = {name for name, _, _ in facts.units[index].scan.bodies[key].distinct_uses}
    return {name for name in read if _is_linked(facts, name)}


def _is_linked(facts: ModuleFacts, name: str) -> bool:
    """Whether a name gives edges. One that a single import binds doesn't, since the import is repeated."""
    return name in facts.bindings.defined or len(facts.bindings.binders.get(name, ())) > 1


def _is_set_by_script(facts: ModuleFacts, name: str) -> bool:
    """Whether the `__main__` block assigns a variable, which then stays in the source for functions to look up."""
    return any(is_main_guard(facts.units[index].node) for index in facts.bindings.rebinders.get(name, ()))


def _link_binders(facts: ModuleFacts, name: str) -> _Findings:
    bindings = facts.bindings
    binders = bindings.binders.get(name, [])
    own = [index for index in binders if index not in bindings.import_units]
    for version in bindings.versions.get(name, [own]):
        yield from (tie(*pair, f"both bind `{name}`") for pair in pairwise(version))
    for earlier in bindings.versions.get(name, [])[:-1]:
        yield Dependency(bindings.defined[name][0], earlier[-1], DependencyKind.FOLLOWS)
    writers = [*own[-1:], *bindings.rebinders.get(name, ())]
    yield from (tie(*pair, f"`{name}` is rebound under `global`") for pair in pairwise(writers))
    if own and (later_imports := [index for index in binders if index > own[0] and index not in own]):
        line = facts.units[later_imports[0]].line
        yield pin(own[0], f"binds `{name}`, which the import at line {line} binds again")
    if writers and any(origin.alias.name == "*" or origin.guard for origin in bindings.seeds.get(name, ())):
        # Such an import stays and binds the name too, so a definition that moved is imported back after it.
        yield Dependency(writers[0], bindings.seeds[name][-1].unit, DependencyKind.FOLLOWS)


def _link_reference(facts: ModuleFacts, unit: Unit, reference: Reference) -> _Findings:
    name, bindings = reference.name, facts.bindings
    if reference.when is When.IMPORT:
        if name in bindings.versions and unit.index in bindings.binders[name]:
            return
        yield from _link_import_time_read(facts, unit, name)
    if name not in bindings.defined or unit.index in bindings.defined[name]:
        return
    target = bindings.defined[name][-1]
    if reference.when is When.ANNOTATION:
        yield Dependency(unit.index, target, DependencyKind.ANNOTATES)
    elif reference.when is When.CALL:
        yield Dependency(unit.index, target, DependencyKind.CALLS)
        if bindings.presence[name] is Presence.DELETED:
            yield tie(unit.index, target, f"`{name}` is deleted again")
    looks_up = name in bindings.rebinders and reference.when is not When.ANNOTATION and reference.use is not Use.REBIND
    if looks_up and not can_replace(facts.source, reference.node, name):
        yield tie(unit.index, target, f"`{name}` is rebound, and is read where its text must not change")


def _link_import_time_read(facts: ModuleFacts, unit: Unit, name: str) -> _Findings:
    bindings = facts.bindings
    binders = bindings.binders.get(name, [])
    earlier = binders[: bisect_left(binders, unit.index)]
    if name in bindings.versions or any(index != unit.index for index in binders[len(earlier) :]):
        yield from _bind_to_version(facts, unit.index, name, earlier[-1] if earlier else binders[0])
    if name not in bindings.defined:
        return
    for index in earlier[-1:] or ([] if binders else bindings.defined[name][:1]):
        if index < unit.index and index not in bindings.import_units:
            yield Dependency(unit.index, index, reason=name)
        elif index < unit.index and index in bindings.defined[name]:
            yield from (Dependency(unit.index, each, reason=name) for each in (bindings.defined[name][0], index))


def _bind_to_version(facts: ModuleFacts, reader: int, name: str, binder: int) -> _Findings:
    """Keeps a reader of a name's earlier value beside its binders, since only the last value can be imported."""
    bindings = facts.bindings
    if name in bindings.defined:
        binder = binder if binder not in bindings.import_units else bindings.defined[name][0]
        runner = facts.runner_of(reader)
        for index in sorted({reader, runner} - {binder}):
            yield tie(index, binder, f"`{name}` is read before it gets its final value")
        if name in bindings.versions and bindings.defined[name][0] > reader:
            yield Dependency(bindings.defined[name][0], runner, DependencyKind.FOLLOWS)
    elif reader not in bindings.import_units and not _always_the_same(facts, name, reader):
        yield pin(reader, f"reads `{name}` before an import binds it to something else")


def _always_the_same(facts: ModuleFacts, name: str, reader: int) -> bool:
    """Whether a name is merely imported again further down."""
    binders = [facts.units[index] for index in facts.bindings.binders[name]]
    spellings = {
        (getattr(node, "module", None), alias.name if alias.asname else name)
        for unit in binders
        for node in unit.scan.bodies[AT_IMPORT].imports
        for alias in node.names
        if (alias.asname or alias.name.partition(".")[0]) in (name, "*")
    }
    only_imports = all(unit.index in facts.bindings.import_units for unit in binders)
    may_fall_back = any(isinstance(unit.node, ast.Try) and unit.index > reader for unit in binders)
    return only_imports and not may_fall_back and len(spellings) == 1 and binders[0].index < reader
