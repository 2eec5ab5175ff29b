"""Handles an assignment that moved code brings along, and that its destination has word for word."""

import ast

from splitter.drafting.existing import ExistingModule
from splitter.model.statements import dotted_parts
from splitter.model.units import Unit
from splitter.planning.conflicts import Conflict

_INERT = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.expr_context)
_TYPE_VARIABLES = {
    f"{module}.{name}"
    for module in ("typing", "typing_extensions")
    for name in ("TypeVar", "ParamSpec", "TypeVarTuple")
}


def shared_constants(module: ExistingModule) -> dict[str, Unit]:
    """Finds the moved constants that both sides define alike, so that the destination's can serve both."""
    units = module.context.units[module.path]
    return {unit.label: unit for unit in units if _lookalike(module, unit) and not _why_apart(module, unit)}


def lookalike_conflict(module: ExistingModule, name: str, unit: Unit) -> Conflict | None:
    """Says what to do where both sides have one statement that can neither be shared nor renamed."""
    if name not in unit.scan.binds or not (other := _lookalike(module, unit)):
        return None
    context, path = module.context, module.path
    users = (each for each in context.units[path] if any(ref.name == name for ref in each.scan.references))
    message = (
        f"`{next(users, unit).label}` can't move to {path}: it takes `{name}` along, and {path}:{other.line} has the "
        f"same line, but {_why_apart(module, unit)}. To keep both, rename `{name}` in one of the two files. To share "
        f"one, replace this line with `from {context.names[path]} import {name}`. Then run the move again."
    )
    return Conflict.about(context.facts, unit, message)


def _lookalike(module: ExistingModule, unit: Unit) -> Unit | None:
    """Finds the destination's assignment that has the same text as a moved one."""
    if not isinstance(unit.node, ast.Assign | ast.AnnAssign) or len(unit.nodes) != 1 or len(unit.scan.binds) != 1:
        return None
    [name], text = unit.scan.binds, module.context.project.source(module.path).text
    others = (module.above[index] for index in module.bindings.binders.get(name, ()) if index < len(module.above))
    own = module.context.facts.source.text(unit.node)
    return next((other for other in others if isinstance(other.node, ast.stmt) and text(other.node) == own), None)


def _why_apart(module: ExistingModule, unit: Unit) -> str:
    """Says why a moved assignment can't give way to its lookalike; empty if it can."""
    [name], ours, theirs = unit.scan.binds, module.context.facts.bindings, module.bindings
    read = {reference.name for reference in unit.scan.references}
    if "__name__" in read:
        names = module.context.names
        return f"`__name__` makes one for `{names[module.context.source]}` and one for `{names[module.path]}`"
    if not _is_constant(module, unit):
        return "each makes an object of its own"
    for other in sorted(read):
        meanings = [[each.meaning for each in side.imported.get(other, ())] for side in (ours, theirs)]
        if meanings[0] != meanings[1] or other in ours.defined or other in theirs.defined:
            return f"`{other}` means something else in each"
    if (
        any(len(side.binders[name]) > 1 or name in side.rebinders for side in (ours, theirs))
        or name in module.context.facts.outside.writes_by_name()
        or name in module.outside.writes_by_name()
    ):
        return "one of them is assigned again or patched"
    if all(_lookalike(module, each) for each in module.context.units[module.path]):
        return "there is nothing else to move"
    assert isinstance(unit.node, ast.stmt)
    text = module.context.facts.source.text(unit.node)
    around = module.context.facts.source.data[unit.lead : unit.end].replace(text, b"").strip()
    return "the comment on this one would be lost" if around or (unit.lines > 1 and b"#" in text) else ""


def _is_constant(module: ExistingModule, unit: Unit) -> bool:
    value = getattr(unit.node, "value", None)
    if not isinstance(value, ast.Call):
        return value is not None and all(isinstance(node, _INERT) for node in ast.walk(value))
    if sum(isinstance(node, ast.Call) for node in ast.walk(value)) > 1 or not (parts := dotted_parts(value.func)):
        return False
    origins = module.context.facts.bindings.imported.get(parts[0], [])
    return bool(origins) and all(".".join((each.meaning, *parts[1:])) in _TYPE_VARIABLES for each in origins)
