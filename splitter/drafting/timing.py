"""Moved code runs when its destination does. Where that module exists already, this may be at another time."""

from itertools import islice

from splitter.drafting.context import MoveContext
from splitter.drafting.existing import ExistingModule
from splitter.errors import Refusal
from splitter.facts.effects import module_effects
from splitter.facts.imported import file_of, loading_effects, runs_statements
from splitter.facts.ordering import shared_state
from splitter.facts.outside import read_outside
from splitter.model.bindings import Presence
from splitter.model.units import Unit
from splitter.project.reach import loaded_by

_MOST_IMPORTERS_READ = 20
"""For the others there is a note."""


def check_timing(module: ExistingModule, position: int) -> None:
    """`position`: the unit before which the source imports the module."""
    if module.is_parent:
        _check_parent(module)
    else:
        _check_its_statements(module, position)
        _check_its_importers(module)
        _check_its_copies(module)


def timing_notes(context: MoveContext) -> list[str]:
    """An existing module may be loaded long before the source is, which only its owner can judge."""
    arriving = ((path, unit) for path in sorted(context.existing) for unit in _sensitive_units(context, path))
    return [
        f"`{unit.label}` reads or changes shared state as it is defined. That now happens when {path} is first "
        "imported, which may be earlier."
        for path, unit in islice(arriving, 1)
    ]


def _sensitive_units(context: MoveContext, path: str) -> list[Unit]:
    sensitive = context.facts.traits.has_side_effects | context.facts.traits.reads_mutable_state
    return [unit for unit in context.units[path] if unit.index in sensitive]


def _check_parent(module: ExistingModule) -> None:
    """A package runs before all its modules, so what acts on them or samples them can't move up into it."""
    facts = module.context.facts
    ordered = {unit.index for pair in facts.order for unit in pair}
    for unit in _sensitive_units(module.context, module.path):
        if unit.index in facts.traits.has_side_effects or unit.index in ordered:
            raise Refusal(
                f"`{unit.label}` reads or changes shared state as it is defined, and in {module.path} it would run "
                "before the rest of the package. Choose another destination.",
                facts.path,
                unit.line,
            )


def _check_its_statements(module: ExistingModule, position: int) -> None:
    """They come to run before the moved units, and before those that stay below the new import."""
    context, facts, user = module.context, module.context.facts, module.first_user()
    if not runs_statements(context.project, module.path):
        return
    moved = {unit.index for unit in context.units[module.path]}
    loaded_at = _loaded_at(context, module.path)
    overtaken = [index for index in facts.traits.effects if index < loaded_at and (index >= position or index in moved)]
    for other, theirs in module_effects(context.project, module.path).items() if overtaken else ():
        for index in overtaken:
            stays_ahead = index in moved and user and user.index <= other.index
            if not stays_ahead and (state := shared_state(facts.traits.effects[index], theirs)):
                first = f"`{other.label}` ({module.path}:{other.line})"
                problem = f"importing {context.source} would then run {first} before {facts.place(index)}"
                raise _refusal(context, index, problem, state)


def _loaded_at(context: MoveContext, path: str) -> int:
    """How many of the source's units ran before it loaded a module, if it did."""
    project, facts = context.project, context.facts
    if path not in loaded_by(project, facts.path):
        return len(facts.units)
    files = ((origin.unit, file_of(project, facts.path, origin)) for origin in facts.bindings.origins())
    return min((unit for unit, file in files if file and path in loaded_by(project, file, {facts.path})), default=0)


def _check_its_importers(module: ExistingModule) -> None:
    """The moved units come to run before every module that imports the destination."""
    context, facts = module.context, module.context.facts
    units = [unit for unit in _sensitive_units(context, module.path) if unit.index in facts.traits.effects]
    if not units or module.path in context.placement.made_earlier:
        return
    # One that imports the source as well has always run after it.
    known = {context.source, module.path, *(each.path for each in facts.outside.importers)}
    others = (each.path for each in read_outside(context.project, module.path).importers if each.path not in known)
    for path in islice((path for path in others if runs_statements(context.project, path)), _MOST_IMPORTERS_READ):
        for unit in units:
            if state := shared_state(facts.traits.effects[unit.index], loading_effects(context.project, path)):
                raise _refusal(
                    context, unit.index, f"{facts.place(unit.index)} would then always run before {path}", state
                )


def _check_its_copies(module: ExistingModule) -> None:
    """It comes to take its names from the source before anybody can have assigned them."""
    context, writes = module.context, module.context.facts.outside.writes_by_name()
    for name, origin in module.from_source:
        original = module.imported_name(origin)
        is_copied = original not in module.arriving and module.bindings.presence[name] is not Presence.TYPING
        if is_copied and original in writes and module.path not in loaded_by(context.project, context.source):
            writer, write = writes[original][0]
            raise Refusal(
                f"this line would then take `{original}` before {writer.path}:{write.line} can assign it. Choose a "
                "new module as the destination.",
                module.path,
                origin.node.lineno,
            )


def _refusal(context: MoveContext, index: int, problem: str, state: str) -> Refusal:
    message = f"{problem}, and both touch `{state}`, so the order may matter. Choose a new module as the destination."
    return Refusal(message, context.source, context.facts.units[index].line)
