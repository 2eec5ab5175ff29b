"""What each module needs from the others, and which of the source's imports it repeats."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum

from splitter.analysis.bindings import Presence
from splitter.analysis.library import BUILTINS
from splitter.analysis.references import Reference, Use, When
from splitter.analysis.running import BodyKey
from splitter.analysis.units import Unit
from splitter.moving.runs import Run
from splitter.moving.site import Site


class Binding(Enum):
    """Where the import that meets a want is written."""

    TOP = "at the top"
    FOOT = "at the foot of the module"
    FUNCTION = "inside the function"
    TYPING = "under TYPE_CHECKING"
    LOOKUP = "nowhere: functions look the name up on the source, which offers it by the time they run"


@dataclass(eq=False)
class Want:
    module: str
    name: str
    """The name that the import binds."""
    home: str | None
    """The module that has it; `None` if one of the source's imports is repeated for it."""
    target: int
    """The unit that binds it."""
    uses: list[tuple[Unit, Reference]] = field(default_factory=list)
    whole_module: bool = False
    """It binds `home` itself, to look variables up on, or to have it loaded."""
    original: str | None = None
    """Its name in `home`, where that differs."""
    at_import: bool = False
    binding: Binding = Binding.TOP
    before: dict[BodyKey, list[ast.stmt]] = field(default_factory=dict)
    """For a function whose start is too early for the import, the statements that it precedes."""

    @property
    def references(self) -> list[Reference]:
        return [reference for _, reference in self.uses]

    @property
    def is_per_call(self) -> bool:
        """Its module gets no binding of the name."""
        return self.binding in (Binding.FUNCTION, Binding.LOOKUP)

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


class Wants:
    def __init__(self, site: Site, runs: list[Run]) -> None:
        self.site = site
        self.of: dict[str, dict[str, Want]] = {path: {} for path in site.units}
        self.unknown: dict[str, set[str]] = defaultdict(set)
        """The builtins and unbound names that each module reads."""
        for path, units in site.units.items():
            for unit in units:
                self._add_unit(path, unit)
        for run in runs:
            self._add_run(run)

    def _want(self, path: str, name: str, home: str | None, target: int) -> Want:
        return self.of[path].setdefault(name, Want(path, name, home, target))

    def _add_unit(self, path: str, unit: Unit) -> None:
        site, bindings = self.site, self.site.facts.bindings
        for reference in unit.scan.references:
            self.add_reference(path, unit, reference)
        for name in {*unit.scan.binds, *(ref.name for ref in unit.scan.references if ref.use is Use.REBIND)}:
            if name in bindings.seeds and path != site.source and site.home_of(name) == path:
                self._want(path, name, None, bindings.seeds[name][-1].unit).at_import = True

    def add_reference(self, path: str, unit: Unit, reference: Reference) -> None:
        site, bindings, name = self.site, self.site.facts.bindings, reference.name
        if name in bindings.imported:
            origin = bindings.imported[name][-1]
            if site.home(origin.unit) == path or name in unit.scan.binds:
                return
            want = self._want(path, name, None, origin.unit)
        elif (home := site.home_of(name)) is None:
            self.unknown[path].add(name)
            return
        elif home == path or name in bindings.versions:
            return
        elif name in bindings.rebinders and reference.when is not When.ANNOTATION:
            want = self._want(path, site.alias(home), home, bindings.defined[name][-1])
            want.whole_module = True
        else:
            want = self._want(path, name, home, bindings.defined[name][-1])
        want.uses.append((unit, reference))
        want.at_import |= reference.when is When.IMPORT
        if bindings.presence[name] is Presence.TYPING and name not in bindings.rebinders:
            want.binding = Binding.TYPING
            if name in BUILTINS:
                self.unknown[path].add(name)

    def _add_run(self, run: Run) -> None:
        holder = self.site.home(run.literal.index)
        want = self._want(holder, run.alias, run.home, run.entries[-1].index)
        want.original, want.at_import = run.name, True
        if annotation := run.annotation:
            for reference in run.literal.scan.references:
                if annotation.lineno == reference.line and getattr(reference.node, "col_offset", 0) < (
                    annotation.end_col_offset or 0
                ):
                    self.add_reference(run.home, run.entries[0], reference)

    def look_up_on_source(self, late: Want) -> None:
        """Has the functions that have a want read `source.name`."""
        source = self.site.source
        if late.module != source:
            want = self._want(late.module, self.site.alias(source), source, late.target)
            want.whole_module, want.binding = True, Binding.TOP
            want.uses += late.calls

    def load_first(self, path: str, home: str, target: int) -> None:
        """Has `home` loaded before `path` runs, though no name of it may be wanted."""
        wanted = (want for want in self.of[path].values() if want.home == home and want.binding is Binding.TOP)
        if not any(wanted):
            want = self._want(path, self.site.alias(home), home, target)
            want.whole_module = want.at_import = True
            want.binding = Binding.TOP
