"""Reads a destination that has code of its own: what it takes from the source, and when it may load."""

import ast

from splitter.drafting.context import MoveContext
from splitter.drafting.module_names import keeps_module_name, needs_real_module, old_name
from splitter.facts.outside import Outside, read_outside
from splitter.model.bindings import Origin, Presence, read_bindings
from splitter.model.references import AT_IMPORT, Import, When
from splitter.model.statements import (
    bound_name,
    is_main_guard,
    string_value,
)
from splitter.model.units import Kind, Unit, split_units
from splitter.planning.conflicts import Conflict
from splitter.project.reach import loaded_by


class ExistingModule:
    def __init__(self, context: MoveContext, path: str) -> None:
        self.context, self.path = context, path
        self.source = context.project.source(path)
        self.units = split_units(self.source)
        self.bindings = read_bindings(context.project, path, self.units)
        self.arriving = {name: unit for unit in context.units[path] for name in unit.scan.binds}
        self.from_source = [
            (name, origin)
            for name, origins in {**self.bindings.seeds, **self.bindings.imported}.items()
            for origin in origins
            if f"{origin.target}.".startswith(f"{context.facts.module}.") and not self._is_sibling(origin)
        ]
        self.own_now = [
            (name, origin) for name, origin in self.from_source if self.imported_name(origin) in self.arriving
        ]
        """Its imports of names that are about to be its own."""
        runtime = (pair for pair in self.from_source if self.bindings.presence[pair[0]] is not Presence.TYPING)
        self.circular = [pair for pair in runtime if pair not in self.own_now and path not in context.inside]
        # A package above the source always starts first, so the moved code need only stand above its import of it.
        self.is_parent = path.endswith("__init__.py") and context.source.startswith(path.removesuffix("__init__.py"))
        self.source_import = min((origin.unit for _, origin in self.circular), default=None) if self.is_parent else None
        self.circular = [] if self.is_parent else self.circular
        self.read_at = {reference.name: reference.line for unit in self.units for reference in unit.scan.references}
        user = self.first_user()
        self.above = self.units[: user.index] if user else self.units
        """Its units that will stand above the moved code."""

    @property
    def outside(self) -> Outside:
        """What other files do with it."""
        project = self.context.project
        return project.remembered((ExistingModule, self.path), lambda: read_outside(project, self.path))

    def check(self) -> Conflict | None:
        return self._check_circular() or self._check_writes() or self._check_pinned_name() or self._check_setters()

    def has_fallback(self, name: str) -> bool:
        """Whether it imports a name under `try`."""
        return any(isinstance(origin.guard, ast.Try) for origin in self.bindings.imported.get(name, ()))

    def needs_inner_import(self, node: ast.ImportFrom) -> bool:
        """Whether a function that imports an arriving name has a fallback for it, or binds it in another way too."""
        unit = next(unit for unit in reversed(self.units) if unit.line <= node.lineno and unit.literal is None)
        names = {bound_name(alias) for alias in node.names if alias.name in self.arriving}
        attempts = (each for each in ast.walk(unit.node) if isinstance(each, ast.Try | ast.TryStar))
        return bool(names) and (any(node in each.body for each in attempts) or bool(names & bound_within(unit, node)))

    def imported_name(self, origin: Origin) -> str:
        return origin.target.removeprefix(self.context.facts.module).lstrip(".").partition(".")[0]

    def _is_sibling(self, origin: Origin) -> bool:
        """Whether it imports another submodule of the source, where that is a package."""
        name = f"{self.context.facts.module}.{self.imported_name(origin)}"
        return bool(self.context.project.modules.find(name, self.path))

    def taken_from_source(self) -> list[int]:
        """Lists the source's units that this module will still import, and that must therefore run before it."""
        facts, origins = self.context.facts, self._still_imported()
        binders, names = facts.bindings.binders, map(self.imported_name, origins)
        taken = [index for name in names for index in sorted({*binders.get(name, [])[-1:], *self._setters(name)})]
        if any(origin.alias.name == "*" for origin in origins):
            taken += [unit.index for unit in facts.units if "__all__" in {*unit.scan.binds, *unit.names_read}]
        return taken

    def _still_imported(self) -> list[Origin]:
        kept = [
            origin for name, origin in self.from_source if (name, origin) not in self.own_now and not self.is_parent
        ]
        return [
            origin for origin in kept if self.bindings.presence.get(bound_name(origin.alias)) is not Presence.TYPING
        ]

    def _setters(self, name: str) -> list[int]:
        """Lists the source's units that may set a name through a function's `global`."""
        facts = self.context.facts
        rebinders = facts.bindings.rebinders.get(name, [])
        return [index for index, runs in facts.links.runs.items() if any(unit in rebinders for unit, _ in runs)]

    def _check_setters(self) -> Conflict | None:
        facts = self.context.facts
        for origin in self._still_imported():
            name = self.imported_name(origin)
            for unit in (facts.units[each] for each in self._setters(name) if self.context.path_of(each) == self.path):
                problem = f"`{unit.label}` sets `{name}`, which {self.path}:{origin.node.lineno} would import before"
                return Conflict.about(facts, unit, f"{problem} that. Choose another destination.")
        return None

    def _check_circular(self) -> Conflict | None:
        source = self.context.source
        arriving = (each for unit in self.context.units[self.path] for each in unit.scan.references)
        needed = {reference.name for reference in arriving if reference.when is When.IMPORT}
        for name, origin in self.circular:
            is_early = name in needed or self.first_use({name}) is not None or origin.guard or origin.alias.name == "*"
            if is_early or not self.context.placement.options.late_imports:
                way_out = "That import can't wait;" if is_early else "Use `--late-imports` to put that import last, or"
                message = (
                    f"`{next(iter(self.arriving), name)}` can't move here: that makes the cycle {source} -> "
                    f"{self.path} -> {source}, as this line imports `{name}`. {way_out} move `{name}` as well, or "
                    "choose another destination."
                )
                return Conflict(message, self.path, origin.node.lineno)
        return None

    def first_use(self, names: set[str]) -> Unit | None:
        """Finds the first unit that may need one of the names at import time, itself or through a function."""
        needing = set(names)
        for unit in self.units:
            whole = unit if unit.literal is None else self.units[unit.literal]
            at_import = {ref.name for ref in unit.scan.bodies[AT_IMPORT].references if ref.when is When.IMPORT}
            if not is_main_guard(unit.node) and at_import & (names if unit.kind is Kind.CLASS else needing):
                return whole
            if any(reference.name in needing for reference in unit.scan.references if reference.when is When.CALL):
                needing.update(whole.scan.binds)
        return None

    def _check_writes(self) -> Conflict | None:
        """Checks that an assignment to the source, which this module makes as it loads, still has its old effect."""
        context = self.context
        for name, writes in context.facts.outside.writes_by_name().items():
            for line in (write.line for importer, write in writes if importer.path == self.path):
                unit = next(unit for unit in reversed(self.units) if unit.line <= line)
                if unit.kind in (Kind.FUNCTION, Kind.CLASS) and not self.first_use(set(unit.scan.binds)):
                    continue
                if name in self.arriving:
                    message = (
                        f"`{name}` can't move to {self.path}: {self.path}:{line} replaces it while that module loads, "
                        "and the moved definition would undo that. Choose another destination."
                    )
                    return Conflict.about(context.facts, self.arriving[name], message)
                if self.path not in loaded_by(context.project, context.source):
                    first = context.units[self.path][0]
                    message = (
                        f"`{first.label}` can't move to {self.path}: {self.path}:{line} replaces `{name}` while that "
                        f"module loads, and {context.source} would load it. Choose another destination."
                    )
                    return Conflict.about(context.facts, first, message)
        return None

    def _check_pinned_name(self) -> Conflict | None:
        """Checks the `__name__` that is in force where the definitions land, since they take it."""
        pins = [unit for unit in self.units if tuple(unit.scan.binds) == ("__name__",)]
        values = [(unit, string_value(getattr(unit.node, "value", None))) for unit in pins]
        pin, value = next(((unit, value) for unit, value in reversed(values) if value), (None, None))
        if pin is None:
            return None
        for unit in self.context.units[self.path]:
            is_renamed = value != old_name(self.context) and not keeps_module_name(self.context, unit)
            if needs_real_module(self.context, unit):
                way_out = "which may not be loaded when its annotations are looked up. Choose"
            elif is_renamed and unit.kind in (Kind.FUNCTION, Kind.CLASS):
                way_out = "which it never had. Give `plan` or `move` the flag `--keep-module-names`, or choose"
            else:
                continue
            problem = f"`{unit.label}` would take the module name `{value}` from {self.path}:{pin.line}"
            return Conflict.about(self.context.facts, unit, f"{problem}, {way_out} another destination.")
        return None

    def renamed(self) -> dict[str, str]:
        """Lists the arriving names that this module imports under another, by that other name."""
        return {name: original for name, origin in self.own_now if (original := self.imported_name(origin)) != name}

    def place(self, name: str) -> str:
        binders = self.bindings.binders.get(name) or self.bindings.rebinders[name]
        return f"{self.path}:{self.units[binders[0]].line}"

    def first_user(self) -> Unit | None:
        """Finds the unit that the moved code must stand above."""
        user = self.first_use({name for name, _ in self.own_now})
        if self.source_import is not None and (not user or self.source_import < user.index):
            return self.units[self.source_import]
        return user


def bound_within(unit: Unit, but: Import | None = None) -> set[str]:
    """Collects every name that any scope inside a unit binds or declares."""
    names: set[str] = set()
    for node in (node for top in unit.nodes for node in ast.walk(top) if node is not but):
        if isinstance(node, ast.Name):
            names.update(() if isinstance(node.ctx, ast.Load) else [node.id])
        elif isinstance(node, Import):
            names.update(map(bound_name, node.names))
        elif not isinstance(node, ast.alias | ast.keyword):
            names.update(filter(None, (getattr(node, field, None) for field in ("name", "arg", "rest"))))
    return names
