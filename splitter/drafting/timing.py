"""Checks the cases in which moved code runs at another time: an existing destination, and a regrouped literal."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from splitter.drafting.context import MoveContext
from splitter.drafting.existing import ExistingModule
from splitter.facts.imported import file_of, loading_effects, statement_effects
from splitter.facts.ordering import conflicts, describe, entries_in_fixed_order, shared_state
from splitter.facts.skipping import Decision, Skipping
from splitter.facts.state import OUTSIDE
from splitter.model.bindings import Presence
from splitter.model.units import Unit
from splitter.planning.conflicts import Conflict
from splitter.project.modules import packages_above
from splitter.project.reach import loaded_by
from splitter.project.risks import Risk, RiskKind

_MOST_IMPORTERS_READ = 20
"""For the others there is a note."""


def check_timing(module: ExistingModule, position: int) -> Conflict | None:
    """Finds an effect that moving into a module would reorder. The source imports it before the unit `position`."""
    if module.is_parent:
        return next(chain(_conflicts_in_parent(module), _conflicts_with_importers(module)), None)
    checks = (
        _conflicts_with_statements(module, position),
        _conflicts_with_later_imports(module),
        _conflicts_with_importers(module),
        _early_copies(module),
        _conflicts_with_skipping(module),
    )
    return next((conflict for check in checks for conflict in check), None)


def timing_notes(context: MoveContext) -> list[str]:
    """Warns of changes in timing that only the user can judge."""
    arriving = ((path, unit) for path in sorted(context.existing) for unit in _sensitive_units(context, path))
    notes = [
        f"{context.facts.place(unit.index)} reads or changes shared state as it is defined. That now happens when "
        f"{path} is first imported, which may be earlier."
        for path, unit in islice(arriving, 1)
    ]
    return [*notes, *(_regrouping_notes(context) if context.placement.options.regroup else ())]


def skipping_risks(destinations: Iterable[ExistingModule]) -> Iterator[Risk]:
    """Warns of what a destination may miss, where it stops loading the source."""
    for module in destinations:
        if risk := _skipping_source(module).risk:
            cause = f"{module.path} no longer imports {module.context.facts.module}, and {risk.cause}"
            yield replace(risk, cause=cause, action="")


def _regrouping_notes(context: MoveContext) -> Iterator[str]:
    """Warns of one suspicion for each literal. Entries that visibly share state keep their order anyway."""
    facts, effects = context.facts, context.facts.traits.effects
    for literal in (unit for unit in facts.units if not all(map(context.stays, unit.entries))):
        fixed = entries_in_fixed_order(effects, literal.entries)
        pairs = conflicts({index: effects[index] for index in literal.entries})
        for earlier, later, state in islice((pair for pair in pairs if pair[1] not in fixed), 1):
            if state == OUTSIDE or not facts.allow.covers(RiskKind.ORDER, literal.label):
                yield (
                    f"{facts.path}:{facts.units[earlier].line}: the entries of `{literal.label}` are built in another "
                    f"order, and several touch {describe(state, effects[earlier], effects[later])}. Leave out "
                    "`--regroup` if their order matters."
                )


def _sensitive_units(context: MoveContext, path: str) -> list[Unit]:
    sensitive = context.facts.traits.has_side_effects | context.facts.traits.reads_mutable_state
    return [unit for unit in context.units[path] if unit.index in sensitive]


def _conflicts_in_parent(module: ExistingModule) -> Iterator[Conflict]:
    """Keeps what acts on a package's modules, or samples them, out of its `__init__.py`, which runs before them."""
    facts = module.context.facts
    ordered = {unit.index for pair in facts.order for unit in pair}
    for unit in _sensitive_units(module.context, module.path):
        if unit.index in facts.traits.has_side_effects or unit.index in ordered:
            message = (
                f"`{unit.label}` reads or changes shared state as it is defined, and in {module.path} it would run "
                "before the rest of the package. Choose another destination."
            )
            yield Conflict.about(facts, unit, message)


def _conflicts_with_statements(module: ExistingModule, position: int) -> Iterator[Conflict]:
    """Checks the destination's statements, which come to run before the moved units and those below the new import."""
    context, facts, user = module.context, module.context.facts, module.first_user()
    moved = {unit.index for unit in context.units[module.path]}
    loaded_at = _loaded_at(context, module.path)
    earlier = (index for index in facts.traits.effects if index < loaded_at)
    # No import can stand inside a literal, so one that an entry needs overtakes all of them.
    overtaken = [index for index in earlier if facts.runner_of(index) >= position or index in moved]
    for other, theirs in statement_effects(context.project, module.path) if overtaken else ():
        for index in overtaken:
            stays_ahead = index in moved and user and user.index <= other.index
            if not stays_ahead and (state := shared_state(facts.traits.effects[index], theirs)):
                first = f"`{other.label}` ({module.path}:{other.line})"
                problem = f"importing {context.source} would then run {first} before {facts.place(index)}"
                yield _conflict(context, index, problem, state)


def _conflicts_with_later_imports(module: ExistingModule) -> Iterator[Conflict]:
    """Checks what the source imports between a destination and the units that come to run with that.

    Only where the source always starts first. Elsewhere the destination repeats such imports.
    """
    context, facts, project = module.context, module.context.facts, module.context.project
    units = [unit for unit in _sensitive_units(context, module.path) if unit.index in facts.traits.effects]
    started = (loaded_by(project, each) for each in packages_above(context.source) & packages_above(module.path))
    if not units or not (module.path in context.inside or any(context.source in each for each in started)):
        return
    loaded_at, earlier = _loaded_at(context, module.path), loaded_by(project, module.path, {context.source})
    for origin in (each for each in facts.bindings.origins() if each.unit > loaded_at):
        file = file_of(project, facts.path, origin)
        if file and file not in {*earlier, context.source} and _loaded_at(context, file) > loaded_at:
            for unit in (unit for unit in units if unit.index > origin.unit):
                if state := shared_state(facts.traits.effects[unit.index], loading_effects(project, file)):
                    yield _conflict(
                        context, unit.index, f"{facts.place(unit.index)} would then run before {file}", state
                    )


def _loaded_at(context: MoveContext, path: str) -> int:
    """Counts the source's units that ran before it loaded a module; all, if it didn't."""
    project, facts = context.project, context.facts
    if path not in loaded_by(project, facts.path):
        return len(facts.units)
    files = ((origin.unit, file_of(project, facts.path, origin)) for origin in facts.bindings.origins())
    return min((unit for unit, file in files if file and path in loaded_by(project, file, {facts.path})), default=0)


def _conflicts_with_importers(module: ExistingModule) -> Iterator[Conflict]:
    """Checks the modules that import the destination, before which the moved units come to run."""
    context, facts = module.context, module.context.facts
    units = [unit for unit in _sensitive_units(context, module.path) if unit.index in facts.traits.effects]
    if not units or module.path in context.placement.made_earlier:
        return
    others = (path for path in _loading_it_first(module) if path not in (context.source, module.path))
    also_import_source = {each.path for each in facts.outside.importers}
    for path in islice((path for path in others if statement_effects(context.project, path)), _MOST_IMPORTERS_READ):
        # One that imports the source as well has always run after it, but for what stands above that import.
        for unit in units if path not in also_import_source or _sets_up_first(context, path) else ():
            if state := shared_state(facts.traits.effects[unit.index], loading_effects(context.project, path)):
                problem = f"{facts.place(unit.index)} would then always run before {path}"
                yield _conflict(context, unit.index, problem, state)


def _loading_it_first(module: ExistingModule) -> list[str]:
    """Lists a module's importers, and for a package above the source the modules in it that moved code doesn't need."""
    project, facts, folder = module.context.project, module.context.facts, module.path.removesuffix("__init__.py")
    importers = {each.path for each in module.outside.importers}
    if not module.is_parent:
        return sorted(importers)
    read = {name for unit in module.context.units[module.path] for name in unit.names_read}
    files = (file_of(project, facts.path, each) for name in read for each in facts.bindings.imported.get(name, ()))
    needed = {each for file in files if file for each in loaded_by(project, file, {module.path})}
    return sorted((importers | {path for path in project.python_paths if path.startswith(folder)}) - needed)


def _sets_up_first(context: MoveContext, path: str) -> bool:
    importer = next(each for each in context.facts.outside.importers if each.path == path)
    imports = [*importer.from_imports, *(node for pairs in importer.aliases.values() for node, _ in pairs)]
    first = min((node.lineno for node in imports), default=0)
    return any(effects.sets_up and unit.line < first for unit, effects in statement_effects(context.project, path))


def _early_copies(module: ExistingModule) -> Iterator[Conflict]:
    """Checks the names that the destination comes to take from the source before anybody can have assigned them."""
    context, facts = module.context, module.context.facts
    for name, origin in module.from_source:
        original = module.imported_name(origin)
        places = [(writer.path, write.line) for writer, write in facts.outside.writes_by_name().get(original, ())]
        places += [(facts.path, facts.units[index].line) for index in facts.bindings.rebinders.get(original, ())]
        if places and original in module.arriving:  # The assignment then reaches the name itself, but no copy of it.
            is_copied = name != original or module.first_use({name})
            places = [(path, line) for path, line in places if is_copied and not facts.is_test_file(path)]
        is_run = module.bindings.presence[name] is not Presence.TYPING
        if places and is_run and module.path not in loaded_by(context.project, context.source):
            message = (
                f"this line would then take `{original}` before {places[0][0]}:{places[0][1]} can assign it. Choose a "
                "new module as the destination."
            )
            yield Conflict(message, module.path, origin.node.lineno)


def _skipping_source(module: ExistingModule) -> Decision:
    """Judges a destination that stops loading the source, since all that it took from there becomes its own."""
    context, facts = module.context, module.context.facts
    is_own = module.path in context.inside or module.path in context.placement.made_earlier
    importer = next((each for each in facts.outside.importers if each.path == module.path), None)
    if is_own or not importer or not module.own_now or module.circular or module.source_import is not None:
        return Decision()
    if context.source not in loaded_by(context.project, module.path):
        return Decision()
    arriving = [unit.index for unit in context.units[module.path]]
    return Skipping(context.project, facts).decide(importer, module.path, arriving)


def _conflicts_with_skipping(module: ExistingModule) -> Iterator[Conflict]:
    """Checks for what the destination is certain to miss without the source. A suspicion only gives a warning."""
    context, first = module.context, module.context.units[module.path][0]
    reason, risk = _skipping_source(module)
    if reason and not risk:
        message = (
            f"`{first.label}` can't move to {module.path}, which must go on importing {context.facts.module}, because "
            f"{reason}. Choose a new module as the destination."
        )
        yield Conflict.about(context.facts, first, message)


def _conflict(context: MoveContext, index: int, problem: str, state: str) -> Conflict:
    message = f"{problem}, and both touch {state}, so the order may matter. Choose a new module as the destination."
    return Conflict.about(context.facts, context.facts.units[index], message)
