"""Finds what moved code needs and its destination has already, so that the module doesn't import or repeat it."""

import ast
from collections import defaultdict

from splitter.drafting.existing import ExistingModule, bound_within
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.lookalikes import shared_constants
from splitter.drafting.requests import ImportPosition, ImportRequest
from splitter.model.bindings import Origin, Presence
from splitter.model.references import Reference
from splitter.model.units import Unit
from splitter.project.source import Edit


class AlreadyBound:
    def __init__(self, import_plan: ImportPlan, module: ExistingModule) -> None:
        self.context, self.path = import_plan.context, module.path
        self.above, self.bindings = module.above, module.bindings
        self.source = self.context.facts.source
        self.patched = self.context.facts.outside.writes_by_name().keys()
        self.edits: dict[int, list[Edit]] = defaultdict(list)
        """For the moved units."""
        self.met: frozenset[str] = frozenset()
        """The names that need no import."""
        self.renamed: dict[str, str] = {}
        """The source's `from destination import X as Y`, as `{Y: X}`."""
        self.repeated = shared_constants(module)
        """Constants that both sides define alike. The destination's then serves both."""
        for request in import_plan.requests.by_module[self.path]:
            origins = self.context.facts.bindings.imported.get(request.name, []) if request.provider is None else []
            if all(origin.is_dotted for origin in origins):  # Each binds the same package.
                origins = [origin for origin in origins if origin.target == self.context.names[self.path]][:1]
            if len(origins) == 1 and request.uses and import_plan.position(request) is not ImportPosition.FUNCTION:
                self._meet(request, origins[0])
        for unit in self.repeated.values():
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
            # A package has no attribute for a module that is still loading.
            for unit, edit in dict.fromkeys(edits) if route or request.name in self.met else ():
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
        written = ".".join((reference.name, *route, node.attr)).encode()
        if self.source.text(node) != written or not isinstance(node.ctx, ast.Load) or node.attr.startswith("__"):
            return None
        outer: ast.AST | None = node
        while outer := outer and parents.get(outer):
            if isinstance(outer, ast.JoinedStr) and b"=" in self.source.text(outer):
                return None  # `{destination.SIZE=}` prints its own text
        is_visible = self._is_ready(node.attr) and node.attr not in bound_within(unit)
        return Edit(*self.source.span(node), node.attr.encode()) if is_visible else None
