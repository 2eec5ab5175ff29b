"""What each module needs from the others, and which of the source's imports it repeats."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum

from splitter.drafting.context import MoveContext
from splitter.drafting.runs import EntryChunk
from splitter.facts.running import BodyKey
from splitter.model.bindings import Presence
from splitter.model.library import BUILTINS
from splitter.model.references import Reference, Use, When
from splitter.model.units import Unit


class ImportPosition(Enum):
    """Where the import that meets a want is written."""

    TOP = "top"
    FOOT = "foot"
    END = FOOT
    FUNCTION = "function"
    TYPING = "typing"
    LOOKUP = "lookup"


@dataclass(eq=False)
class ImportRequest:
    module: str
    name: str
    """The name that the import binds."""
    provider: str | None
    """The module that has it; `None` if one of the source's imports is repeated for it."""
    target: int
    """The unit that binds it."""
    uses: list[tuple[Unit, Reference]] = field(default_factory=list)
    whole_module: bool = False
    """It binds `home` itself, to look variables up on, or to have it loaded."""
    original: str | None = None
    """Its name in `home`, where that differs."""
    at_import: bool = False
    binding: ImportPosition = ImportPosition.TOP
    before: dict[BodyKey, list[ast.stmt]] = field(default_factory=dict)
    """For a function whose start is too early for the import, the statements that it precedes."""

    @property
    def home(self) -> str | None:
        return self.provider

    @property
    def references(self) -> list[Reference]:
        return [reference for _, reference in self.uses]

    @property
    def is_per_call(self) -> bool:
        """Its module gets no binding of the name."""
        return self.binding in (ImportPosition.FUNCTION, ImportPosition.LOOKUP)

    @property
    def is_fixture(self) -> bool:
        """A test runner looks for it, and no line of the test need name it."""
        return any(reference.node is unit.node for unit, reference in self.calls)

    @property
    def calls(self) -> list[tuple[Unit, Reference]]:
        return [(unit, reference) for unit, reference in self.uses if reference.when is When.CALL]

    @property
    def annotations(self) -> list[tuple[Unit, Reference]]:
        return [(unit, reference) for unit, reference in self.uses if reference.when is When.ANNOTATION]


class ImportRequests:
    def __init__(self, context: MoveContext, runs: list[EntryChunk]) -> None:
        self.context = context
        self.of: dict[str, dict[str, ImportRequest]] = {path: {} for path in context.units}
        self.unknown: dict[str, set[str]] = defaultdict(set)
        """The builtins and unbound names that each module reads."""
        for path, units in context.units.items():
            for unit in units:
                self._add_unit(path, unit)
        for run in runs:
            self._add_run(run)

    def _want(self, path: str, name: str, home: str | None, target: int) -> ImportRequest:
        return self.of[path].setdefault(name, ImportRequest(path, name, home, target))

    def _add_unit(self, path: str, unit: Unit) -> None:
        context, bindings = self.context, self.context.facts.bindings
        for reference in unit.scan.references:
            self.add_reference(path, unit, reference)
        for name in {*unit.scan.binds, *(ref.name for ref in unit.scan.references if ref.use is Use.REBIND)}:
            if name in bindings.seeds and path != context.source and context.path_defining(name) == path:
                self._want(path, name, None, bindings.seeds[name][-1].unit).at_import = True

    def add_reference(self, path: str, unit: Unit, reference: Reference) -> None:
        context, bindings, name = self.context, self.context.facts.bindings, reference.name
        if name in bindings.imported:
            origin = bindings.imported[name][-1]
            if context.path_of(origin.unit) == path or name in unit.scan.binds:
                return
            request = self._want(path, name, None, origin.unit)
        elif (home := context.path_defining(name)) is None:
            self.unknown[path].add(name)
            return
        elif home == path or name in bindings.versions:
            return
        elif name in bindings.rebinders and reference.when is not When.ANNOTATION:
            request = self._want(path, context.alias(home), home, bindings.defined[name][-1])
            request.whole_module = True
        else:
            request = self._want(path, name, home, bindings.defined[name][-1])
        request.uses.append((unit, reference))
        request.at_import |= reference.when is When.IMPORT
        if bindings.presence[name] is Presence.TYPING and name not in bindings.rebinders:
            request.binding = ImportPosition.TYPING
            if name in BUILTINS:
                self.unknown[path].add(name)

    def _add_run(self, run: EntryChunk) -> None:
        holder = self.context.path_of(run.literal.index)
        request = self._want(holder, run.alias, run.home, run.entries[-1].index)
        request.original, request.at_import = run.name, True
        if annotation := run.annotation:
            for reference in run.literal.scan.references:
                if annotation.lineno == reference.line and getattr(reference.node, "col_offset", 0) < (
                    annotation.end_col_offset or 0
                ):
                    self.add_reference(run.home, run.entries[0], reference)

    def look_up_on_source(self, late: ImportRequest) -> None:
        """Has the functions that have a want read `source.name`."""
        source = self.context.source
        if late.module != source:
            request = self._want(late.module, self.context.alias(source), source, late.target)
            request.whole_module, request.binding = True, ImportPosition.TOP
            request.uses += late.calls

    def load_first(self, path: str, home: str, target: int) -> None:
        """Has `home` loaded before `path` runs, though no name of it may be wanted."""
        wanted = (
            request
            for request in self.of[path].values()
            if request.provider == home and request.binding is ImportPosition.TOP
        )
        if not any(wanted):
            request = self._want(path, self.context.alias(home), home, target)
            request.whole_module = request.at_import = True
            request.binding = ImportPosition.TOP
