"""A destination that has code of its own: what it takes from the source, and when it may load."""

from splitter.drafting.context import MoveContext
from splitter.drafting.module_names import keeps_module_name, needs_real_module, old_name
from splitter.errors import Refusal
from splitter.model.bindings import Origin, Presence, read_bindings
from splitter.model.references import AT_IMPORT, When
from splitter.model.statements import (
    bound_name,
    is_main_guard,
    string_value,
)
from splitter.model.units import Kind, Unit, split_units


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
        self._check_circular()
        self._check_writes()
        self._check_pinned_name()

    def imported_name(self, origin: Origin) -> str:
        return origin.target.removeprefix(self.context.facts.module).lstrip(".").partition(".")[0]

    def _is_sibling(self, origin: Origin) -> bool:
        """An import of another submodule of the source, where that is a package."""
        name = f"{self.context.facts.module}.{self.imported_name(origin)}"
        return bool(self.context.project.modules.find(name, self.path))

    def taken_from_source(self) -> list[int]:
        """The source's units that this module will still import, and that must therefore run before it."""
        if self.is_parent:
            return []
        kept = [origin for name, origin in self.from_source if (name, origin) not in self.own_now]
        runtime = [
            origin for origin in kept if self.bindings.presence.get(bound_name(origin.alias)) is not Presence.TYPING
        ]
        return [index for origin in runtime for index in self._givers(origin)]

    def _givers(self, origin: Origin) -> list[int]:
        """The units that give an imported name its value, themselves or through a function's `global`."""
        facts, name = self.context.facts, self.imported_name(origin)
        rebinders = facts.bindings.rebinders.get(name, [])
        callers = [index for index, runs in facts.links.runs.items() if any(unit in rebinders for unit, _ in runs)]
        for unit in (facts.units[index] for index in callers if self.context.path_of(index) == self.path):
            message = f"`{unit.label}` sets `{name}`, which {self.path}:{origin.node.lineno} would import before that. "
            raise Refusal(message + "Choose another destination.", self.context.source, unit.line)
        return sorted({*facts.bindings.binders.get(name, [])[-1:], *callers})

    def _check_circular(self) -> None:
        for name, origin in self.circular:
            early = self.first_use({name}) is not None or origin.guard or origin.alias.name == "*"
            if early or not self.context.placement.options.late_imports:
                way_out = (
                    "Even `--late-imports` can't put that off;"
                    if early
                    else "Use `--late-imports` to put that import last, or"
                )
                raise Refusal(
                    f"`{next(iter(self.arriving), name)}` can't move here: that makes the cycle "
                    f"{self.context.source} -> "
                    f"{self.path} -> {self.context.source}, as this line imports `{name}`. "
                    f"{way_out} move `{name}` as well, or choose another destination.",
                    self.path,
                    origin.node.lineno,
                )

    def first_use(self, names: set[str]) -> Unit | None:
        """The first unit that may need one of the names at import time, itself or through this module's functions."""
        needing = set(names)
        for unit in self.units:
            at_import = {ref.name for ref in unit.scan.bodies[AT_IMPORT].references if ref.when is When.IMPORT}
            if not is_main_guard(unit.node) and at_import & (names if unit.kind is Kind.CLASS else needing):
                return unit
            if any(reference.name in needing for reference in unit.scan.references if reference.when is When.CALL):
                needing.update(unit.scan.binds)
        return None

    def _check_writes(self) -> None:
        """An assignment to the source's name while this module loads would be undone by the moved definition."""
        for name, writes in self.context.facts.outside.writes_by_name().items():
            lines = [write.line for importer, write in writes if importer.path == self.path and name in self.arriving]
            for line in lines:
                unit = next(unit for unit in reversed(self.units) if unit.line <= line)
                if unit.kind not in (Kind.FUNCTION, Kind.CLASS) or self.first_use(set(unit.scan.binds)):
                    raise Refusal(
                        f"`{name}` can't move to {self.path}: {self.path}:{line} replaces it while that module loads, "
                        "and the moved definition would undo that. Choose another destination.",
                        self.context.source,
                        self.arriving[name].line,
                    )

    def _check_pinned_name(self) -> None:
        """Definitions take the `__name__` that is in force where they land."""
        pins = [unit for unit in self.units if tuple(unit.scan.binds) == ("__name__",)]
        values = [(unit, string_value(getattr(unit.node, "value", None))) for unit in pins]
        pin, value = next(((unit, value) for unit, value in reversed(values) if value), (None, None))
        if pin is None:
            return
        for unit in self.context.units[self.path]:
            is_renamed = value != old_name(self.context) and not keeps_module_name(self.context, unit)
            if needs_real_module(self.context, unit):
                way_out = "which may not be loaded when its annotations are looked up. Choose"
            elif is_renamed and unit.kind in (Kind.FUNCTION, Kind.CLASS):
                way_out = "which it never had. Use `--keep-module-names`, or choose"
            else:
                continue
            raise Refusal(
                f"`{unit.label}` would take the module name `{value}` from {self.path}:{pin.line}, {way_out} another "
                "destination.",
                self.context.source,
                unit.line,
            )

    def renamed(self) -> dict[str, str]:
        """The arriving names that this module imports under another, by that other name."""
        return {name: original for name, origin in self.own_now if (original := self.imported_name(origin)) != name}

    def place(self, name: str) -> str:
        binders = self.bindings.binders.get(name) or self.bindings.rebinders[name]
        return f"{self.path}:{self.units[binders[0]].line}"

    def first_user(self) -> Unit | None:
        """The unit that the moved code must stand above."""
        user = self.first_use({name for name, _ in self.own_now})
        if self.source_import is not None and (not user or self.source_import < user.index):
            return self.units[self.source_import]
        return user
