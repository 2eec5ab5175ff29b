"""The edges that names give: what each unit needs, and which units share a name too closely to be parted."""

import ast
from bisect import bisect_left
from itertools import pairwise

from splitter.facts.module import ModuleFacts, Tie
from splitter.facts.running import BodyKey
from splitter.model.bindings import Presence
from splitter.model.references import AT_IMPORT, Reference, Use, When
from splitter.model.statements import can_replace, is_main_guard
from splitter.model.units import Unit


def link_names(facts: ModuleFacts) -> None:
    _tie_binders(facts)
    imported = facts.bindings.imported
    linked = {name for name in facts.bindings.presence if _is_linked(facts, name)}
    for unit in facts.units:
        for reference in unit.scan.references:
            name = reference.name
            if name in linked or (name in imported and imported[name][0].unit > unit.index):
                _link_reference(facts, unit, reference)
    for deletion in facts.bindings.deletions:
        facts.links.pins[deletion.unit] = f"deletes `{min(deletion.names)}` from this module"
        if not deletion.names <= imported.keys():  # Only the source has such a name, until this deletes it.
            for index in sorted(deletion.users - facts.bindings.import_units):
                facts.links.needs[deletion.unit].setdefault(index, facts.units[index].label)


def link_runs(facts: ModuleFacts, unit: Unit, run: set[BodyKey], names_in: dict[BodyKey, set[str]]) -> None:
    """What a function reads is needed at import time by every unit that may call it. `names_in` is a cache."""
    facts.links.runs[unit.index] = run
    needs = facts.links.needs[unit.index]
    for index, key in sorted(run):
        if (index, key) not in names_in:
            references = facts.units[index].scan.bodies[key].references
            read = {reference.name for reference in references if reference.when is not When.ANNOTATION}
            names_in[index, key] = {name for name in read if _is_linked(facts, name)}
        for name in sorted(names_in[index, key]):
            binders = facts.bindings.binders.get(name, [])
            earlier = binders[: bisect_left(binders, unit.index)]
            if earlier and name in facts.bindings.defined and earlier[-1] >= facts.bindings.defined[name][0]:
                needs.setdefault(earlier[-1], name)
            if earlier and len(earlier) < len(binders) and not _is_set_by_script(facts, name):
                for reader in (index, unit.index):
                    _bind_to_version(facts, reader, name, earlier[-1])


def _is_linked(facts: ModuleFacts, name: str) -> bool:
    """A name that one import alone binds gives no edge, since the import is repeated."""
    return name in facts.bindings.defined or len(facts.bindings.binders.get(name, ())) > 1


def _is_set_by_script(facts: ModuleFacts, name: str) -> bool:
    """Such a variable stays in the source, where functions look it up afresh."""
    return any(is_main_guard(facts.units[index].node) for index in facts.bindings.rebinders.get(name, ()))


def _tie_binders(facts: ModuleFacts) -> None:
    bindings, links = facts.bindings, facts.links
    for name in {**bindings.binders, **bindings.rebinders}:
        binders = bindings.binders.get(name, [])
        own = [index for index in binders if index not in bindings.import_units]
        for version in bindings.versions.get(name, [own]):
            links.ties += [Tie(*pair, f"both bind `{name}`") for pair in pairwise(version)]
        for earlier in bindings.versions.get(name, [])[:-1]:
            links.follows[bindings.defined[name][0]].add(earlier[-1])
        writers = [*own[-1:], *bindings.rebinders.get(name, ())]
        links.ties += [Tie(*pair, f"`{name}` is rebound under `global`") for pair in pairwise(writers)]
        if own and (later_imports := [index for index in binders if index > own[0] and index not in own]):
            line = facts.units[later_imports[0]].line
            links.pins.setdefault(own[0], f"binds `{name}`, which the import at line {line} binds again")
        if writers and any(origin.alias.name == "*" or origin.guard for origin in bindings.seeds.get(name, ())):
            # Such an import stays and binds the name too, so a definition that moved is imported back after it.
            links.follows[writers[0]].add(bindings.seeds[name][-1].unit)


def _link_reference(facts: ModuleFacts, unit: Unit, reference: Reference) -> None:
    name, links, bindings = reference.name, facts.links, facts.bindings
    binders = bindings.binders.get(name, [])
    earlier = binders[: bisect_left(binders, unit.index)]
    if reference.when is When.IMPORT:
        later = [index for index in binders[len(earlier) :] if index != unit.index]
        if later or name in bindings.versions:
            if name in bindings.versions and unit.index in binders:
                return
            _bind_to_version(facts, unit.index, name, earlier[-1] if earlier else binders[0])
        if name in bindings.defined:
            for index in earlier[-1:] or ([] if binders else bindings.defined[name][:1]):
                if index < unit.index and index not in bindings.import_units:
                    links.needs[unit.index].setdefault(index, name)
                elif index < unit.index and index in bindings.defined[name]:
                    links.needs[unit.index] |= {bindings.defined[name][0]: name, index: name}
    if name not in bindings.defined or unit.index in bindings.defined[name]:
        return
    target = bindings.defined[name][-1]
    if reference.when is When.ANNOTATION:
        links.annotates[unit.index].add(target)
    elif reference.when is When.CALL:
        links.calls[unit.index][target] += 1
        if bindings.presence[name] is Presence.DELETED:
            links.ties.append(Tie(unit.index, target, f"`{name}` is deleted again"))
    looks_up = name in bindings.rebinders and reference.when is not When.ANNOTATION and reference.use is not Use.REBIND
    if looks_up and not can_replace(facts.source, reference.node, name):
        links.ties.append(Tie(unit.index, target, f"`{name}` is rebound, and is read where its text must not change"))


def _bind_to_version(facts: ModuleFacts, reader: int, name: str, binder: int) -> None:
    """Only a name's last value can be imported, so a reader of an earlier one stays beside its binders."""
    bindings = facts.bindings
    if name in bindings.defined:
        binder = binder if binder not in bindings.import_units else bindings.defined[name][0]
        runner = facts.units[reader].literal or reader  # An entry may be built only when its literal is.
        for index in sorted({reader, runner} - {binder}):
            facts.links.ties.append(Tie(index, binder, f"`{name}` is read before it gets its final value"))
        if name in bindings.versions and bindings.defined[name][0] > reader:
            facts.links.follows[bindings.defined[name][0]].add(runner)
    elif reader not in bindings.import_units and not _always_the_same(facts, name, reader):
        facts.links.pins.setdefault(reader, f"reads `{name}` before an import binds it to something else")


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
