"""What moved code needs and its destination has already, so that the module neither imports itself nor repeats it."""

import ast
from collections import defaultdict

from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.requests import ImportPosition, ImportRequest
from splitter.errors import Refusal
from splitter.facts.outside import read_outside
from splitter.model.bindings import Bindings, Origin, Presence
from splitter.model.references import Import, Reference
from splitter.model.statements import bound_name, dotted_parts
from splitter.model.units import Unit
from splitter.project.source import Edit

_INERT = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.expr_context)
_TYPE_VARIABLES = {
    f"{module}.{name}"
    for module in ("typing", "typing_extensions")
    for name in ("TypeVar", "ParamSpec", "TypeVarTuple")
}


class AlreadyBound:
    def __init__(self, import_plan: ImportPlan, path: str, above: list[Unit], bindings: Bindings) -> None:
        """`above`: the destination's units that will stand above the moved code."""
        self.context, self.path = import_plan.context, path
        self.above, self.bindings = above, bindings
        self.source = self.context.facts.source
        self.patched = self.context.facts.outside.writes_by_name().keys()
        self.edits: dict[int, list[Edit]] = defaultdict(list)
        """For the moved units."""
        self.met: frozenset[str] = frozenset()
        """The names that need no import."""
        self.renamed: dict[str, str] = {}
        """The source's `from destination import X as Y`, as `{Y: X}`."""
        self.repeated: set[str] = set()
        """Constants that both sides define alike. The destination's then serves both."""
        for request in import_plan.requests.of[path].values():
            origins = self.context.facts.bindings.imported.get(request.name, []) if request.provider is None else []
            if len(origins) == 1 and request.uses and request.binding is not ImportPosition.FUNCTION:
                self._meet(request, origins[0])
        for unit in self.context.units[path]:
            if self._lookalike(unit) and not self._why_apart(unit):
                self.repeated.update(unit.scan.binds)
                self.edits[unit.index].append(Edit(unit.lead, unit.end, b""))

    def _is_ready(self, name: str) -> bool:
        binders = self.bindings.binders.get(name, [])
        return self.bindings.presence.get(name) is Presence.CERTAIN and bool(binders) and binders[-1] < len(self.above)

    def _meet(self, request: ImportRequest, origin: Origin) -> None:
        module = self.context.names[self.path]
        owner, _, original = origin.target.rpartition(".")
        if origin.target == module and request.name not in self.patched:
            route = tuple(module.split(".")[1:]) if origin.is_dotted else ()
            edits = [(unit, self._unqualified(unit, reference, route)) for unit, reference in request.uses]
            if all(edit for _, edit in edits):
                self.met |= {request.name}
                for unit, edit in dict.fromkeys(edits):
                    self.edits[unit.index] += [edit] if edit else []
        elif owner == module and not origin.is_dotted and original != request.name and self._is_ready(original):
            self.met |= {request.name}
            self.renamed[request.name] = original

    def _unqualified(self, unit: Unit, reference: Reference, route: tuple[str, ...]) -> Edit | None:
        """Turns `destination.SIZE` into `SIZE`, where that reads the same variable."""
        parents, node = unit.parents, reference.node
        for _ in range(len(route) + 1):
            if not isinstance(parent := parents.get(node), ast.Attribute):
                return None
            node = parent
        assert isinstance(node, ast.Attribute)
        spelled = ".".join((reference.name, *route, node.attr)).encode()
        if self.source.text(node) != spelled or not isinstance(node.ctx, ast.Load) or node.attr.startswith("__"):
            return None
        outer: ast.AST | None = node
        while outer := outer and parents.get(outer):
            if isinstance(outer, ast.JoinedStr) and b"=" in self.source.text(outer):
                return None  # `{destination.SIZE=}` prints its own text
        is_visible = self._is_ready(node.attr) and node.attr not in bound_within(unit)
        return Edit(*self.source.span(node), node.attr.encode()) if is_visible else None

    def _lookalike(self, unit: Unit) -> Unit | None:
        """The destination's assignment that has the same text as a moved one."""
        if not isinstance(unit.node, ast.Assign | ast.AnnAssign) or len(unit.nodes) != 1 or len(unit.scan.binds) != 1:
            return None
        [name], text = unit.scan.binds, self.context.project.source(self.path).text
        others = (self.above[index] for index in self.bindings.binders.get(name, ()) if index < len(self.above))
        own = self.source.text(unit.node)
        return next((other for other in others if isinstance(other.node, ast.stmt) and text(other.node) == own), None)

    def _why_apart(self, unit: Unit) -> str:
        """Why a moved assignment can't give way to its lookalike; empty if it can."""
        [name], ours, theirs = unit.scan.binds, self.context.facts.bindings, self.bindings
        read = {reference.name for reference in unit.scan.references}
        if "__name__" in read:
            return (
                f"`__name__` makes one for `{self.context.facts.module}` and one for `{self.context.names[self.path]}`"
            )
        if not self._is_constant(unit):
            return "each makes an object of its own"
        for other in sorted(read):
            meanings = [[each.meaning for each in side.imported.get(other, ())] for side in (ours, theirs)]
            if meanings[0] != meanings[1] or other in ours.defined or other in theirs.defined:
                return f"`{other}` means something else in each"
        if (
            any(len(side.binders[name]) > 1 or name in side.rebinders for side in (ours, theirs))
            or name in self.patched
            or name in read_outside(self.context.project, self.path).writes_by_name()
        ):
            return "one of them is assigned again or patched"
        if all(map(self._lookalike, self.context.units[self.path])):
            return "there is nothing else to move"
        assert isinstance(unit.node, ast.stmt)
        text = self.source.text(unit.node)
        around = self.source.data[unit.lead : unit.end].replace(text, b"").strip()
        return "the comment on this one would be lost" if around or (unit.lines > 1 and b"#" in text) else ""

    def _is_constant(self, unit: Unit) -> bool:
        value = getattr(unit.node, "value", None)
        if not isinstance(value, ast.Call):
            return value is not None and all(isinstance(node, _INERT) for node in ast.walk(value))
        if sum(isinstance(node, ast.Call) for node in ast.walk(value)) > 1 or not (parts := dotted_parts(value.func)):
            return False
        origins = self.context.facts.bindings.imported.get(parts[0], [])
        return bool(origins) and all(".".join((each.meaning, *parts[1:])) in _TYPE_VARIABLES for each in origins)

    def refuse_lookalike(self, name: str, unit: Unit) -> None:
        """Says what to do where both sides have one statement that can't be shared, as `logger` mostly is."""
        if name not in unit.scan.binds or not (other := self._lookalike(unit)):
            return
        context = self.context
        users = (each for each in context.units[self.path] if any(ref.name == name for ref in each.scan.references))
        raise Refusal(
            f"`{next(users, unit).label}` can't move to {self.path}: it takes `{name}` along, and {self.path}:"
            f"{other.line} has the same line, but {self._why_apart(unit)}. To keep both, rename `{name}` in one of the "
            f"two files. To share one, replace this line with `from {context.names[self.path]} import {name}`. Then "
            "run the move again.",
            context.source,
            unit.line,
        )


def bound_within(unit: Unit, but: Import | None = None) -> set[str]:
    """Every name that any scope inside a unit binds or declares."""
    names: set[str] = set()
    for node in (node for top in unit.nodes for node in ast.walk(top) if node is not but):
        if isinstance(node, ast.Name):
            names.update(() if isinstance(node.ctx, ast.Load) else [node.id])
        elif isinstance(node, Import):
            names.update(map(bound_name, node.names))
        elif not isinstance(node, ast.alias | ast.keyword):
            names.update(filter(None, (getattr(node, field, None) for field in ("name", "arg", "rest"))))
    return names
