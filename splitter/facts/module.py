"""Holds all that is known about one module, before any destination is."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from splitter.facts.findings import Constraint, ConstraintKind, Dependency, Finding, Precaution
from splitter.facts.generated import Generated
from splitter.facts.links import Links
from splitter.facts.outside import Outside
from splitter.facts.state import Effects
from splitter.model.bindings import Bindings, Origin
from splitter.model.library import MODULE_ATTRIBUTES
from splitter.model.references import AT_IMPORT, CALLS, Reference, When
from splitter.model.units import Kind, Unit
from splitter.project.pytest_settings import PytestSettings
from splitter.project.risks import Allowances, Risk
from splitter.project.source import Source
from splitter.templates.boilerplate import OWN_NAME


@dataclass(frozen=True)
class Traits:
    """What a module does that limits how it can be split."""

    is_script: bool = False
    generated: dict[int, Generated] = field(default_factory=dict)
    """Units that an earlier split wrote."""
    metadata: set[int] = field(default_factory=set)
    """Units such as `__version__ = ...`, which people look for in the module itself."""
    namespace_line: int | None = None
    """Where it lists its own names, so that their number and order matter."""
    namespace_users: frozenset[int] = frozenset()
    """Units that reach the module's names without spelling them, as through `globals()`."""
    resource_line: int | None = None
    """Where it hands `__name__` to something that looks for files in the module's folder."""
    bound_to_folder: dict[int, str] = field(default_factory=dict)
    """Units that look for files beside their own, each with the place that does so."""
    expected_lines: dict[int, str] = field(default_factory=dict)
    """Lines that a test names together with the file, each with the place in that test."""
    keeps_module_names: str | None = None
    """Why every `__module__` must stay as it is."""
    named_by_module: set[int] = field(default_factory=set)
    """Units that must keep their `__module__`, or run under the old `__name__`."""
    named_by_app: frozenset[int] = frozenset()
    """Django models, which must keep their `__module__` only if they leave their app."""
    follows_module_name: frozenset[int] = frozenset()
    """Tests in which `__name__` is left to mean whichever module holds them."""
    built_all: tuple[str, ...] = ()
    """The names that decorators put into an `__all__` which no statement of the module binds."""
    resolved_annotations: frozenset[ast.AST] = frozenset()
    """The nodes of the quoted or postponed annotations that may be evaluated at run time."""
    resolves_annotations: set[int] = field(default_factory=set)
    """The units that hold those."""
    resolving_at_import: set[int] = field(default_factory=set)
    """Units that may look up the annotations of a class above them as they run."""
    made_from_annotations: dict[int, bool] = field(default_factory=dict)
    """Classes that look into their `__module__` as they are made, each with whether for every name in its fields."""
    effects: dict[int, Effects] = field(default_factory=dict)
    has_side_effects: set[int] = field(default_factory=set)
    """Units that change something beyond this module when they run."""
    reads_mutable_state: set[int] = field(default_factory=set)
    """Units that work out a value from objects that others may change."""
    changes: dict[int, set[int]] = field(default_factory=dict)
    """For a unit, the units whose objects it changes."""
    cyclic_imports: set[int] = field(default_factory=set)
    """Imports of modules that import this one in turn."""
    tests: set[int] = field(default_factory=set)
    collects_moved_tests: bool = False
    """All its tests are found through it, as with `load_tests` or another module's `import *`."""
    tests_collected_here: frozenset[int] = frozenset()
    """Tests, and their users, that go to modules which no runner collects, to be found through the source."""
    fixtures: dict[str, int] = field(default_factory=dict)
    test_hooks: set[str] = field(default_factory=set)
    """Names that apply to every test of the module that holds them."""
    precautions: tuple[Precaution, ...] = ()

    @property
    def risks(self) -> list[Risk]:
        return [precaution.risk for precaution in self.precautions]


@dataclass(frozen=True)
class ModuleFacts:
    source: Source
    module: str
    units: list[Unit]
    bindings: Bindings
    outside: Outside
    allow: Allowances
    pytest: PytestSettings
    links: Links = field(default_factory=Links)
    traits: Traits = field(default_factory=Traits)
    order: list[tuple[Unit, Unit]] = field(default_factory=list)
    """`(earlier, later)`: units whose import-time effects could observe each other."""

    def adding(self, findings: Iterable[Finding] = (), **traits: Any) -> "ModuleFacts":
        """A copy with a pass's findings, and with the given fields of `Traits` set.

        A precaution is recorded with its cost, and its measures are taken unless the user has waived it.
        """
        certain: list[Dependency | Constraint] = []
        precautions: list[Precaution] = []
        for finding in findings:
            if isinstance(finding, Precaution):
                precautions.append(self._assess(finding))
            else:
                certain.append(finding)
        suspected = [
            measure._replace(waiver=each.risk.waiver) if isinstance(measure, Constraint) else measure
            for each in precautions
            if not each.risk.allowed
            for measure in each.measures
        ]
        return replace(
            self,
            links=self.links.extended([*certain, *suspected]) if certain or suspected else self.links,
            traits=replace(self.traits, precautions=(*self.traits.precautions, *precautions), **traits),
        )

    def _assess(self, precaution: Precaution) -> Precaution:
        """Fills in whether the risk is waived and, unless the pass did, the lines that its pins and ties hold."""
        risk = precaution.risk
        constraints = (each for each in precaution.measures if isinstance(each, Constraint))
        held = {index for each in constraints if each.kind is not ConstraintKind.DEFER for index in each.units}
        lines = risk.lines or sum(self.units[index].lines for index in held)
        allowed = risk.allowed or self.allow.covers(risk.kind, *risk.names)
        return precaution._replace(risk=replace(risk, lines=lines, allowed=allowed))

    def is_test_file(self, path: str) -> bool:
        """Whether a test runner, with the settings that apply to this module, would look into a file."""
        return self.pytest.is_test_file(path)

    def may_be_split_off(self, path: str) -> bool:
        """Whether a file is named like the modules that a split puts beside this one, and so may hold its old code."""
        return path.startswith(f"{self.path.removesuffix('.py').removesuffix('/__init__')}_")

    def is_needed_at_run_time(self, annotation: Reference) -> bool:
        """Whether something may evaluate a quoted or postponed annotation, so that its name must be bound."""
        return annotation.node in self.traits.resolved_annotations

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def depth(self) -> int:
        """How many packages the file lies in. A dot in its own name, as in `gunicorn.conf.py`, makes none."""
        stem = self.path.rpartition("/")[2].removesuffix(".py")
        return self.module.count(".") - stem.count(".") + (stem == "__init__")

    @property
    def is_renamed(self) -> bool:
        """Whether it assigns its own `__name__` for good."""
        return Generated.PINNED_NAME in self.traits.generated.values() and OWN_NAME not in self.bindings.binders

    @property
    def keeps_name_order(self) -> bool:
        """Whether some code may see the order in which the module binds its names."""
        return bool(self.traits.namespace_line) or any(each.sees_order for each in self.outside.importers)

    @cached_property
    def code(self) -> list[Unit]:
        """The units other than the docstring and the imports."""
        preamble, imports = Kind.PREAMBLE, self.bindings.import_units
        return [unit for unit in self.units if unit.kind is not preamble and unit.index not in imports]

    @cached_property
    def names_read(self) -> frozenset[str]:
        """Every global name that some unit uses."""
        return frozenset[str]().union(*(unit.names_read for unit in self.units))

    @cached_property
    def names_read_at_import(self) -> frozenset[str]:
        """The global names that the module's own statements use as it loads."""
        uses = (each for unit in self.units for each in unit.scan.bodies[AT_IMPORT].references)
        return frozenset(each.name for each in uses if each.when is When.IMPORT)

    def is_read(self, name: str, origin: Origin) -> bool:
        """Whether any code reads an imported name. `import a.b` is read only by code that goes on to `b`."""
        if not origin.is_dotted or "." not in origin.target:
            return name in self.names_read
        return tuple(origin.target.split(".")[:2]) in self._chains_read

    @cached_property
    def _chains_read(self) -> set[tuple[str, ...]]:
        references = (each for unit in self.units for each in unit.scan.references if each.attributes)
        return {(each.name, each.attributes[0]) for each in references}

    @cached_property
    def header_end(self) -> int:
        """The first unit that is more than an import or a constant, which may hold the module's own name."""

        def is_constant(unit: Unit) -> bool:
            reads = unit.scan.references
            is_known = all(each.name in {*MODULE_ATTRIBUTES, "__spec__"} and each.use not in CALLS for each in reads)
            return unit.kind in (Kind.ASSIGNMENT, Kind.ENTRY) and is_known

        return next((unit.index for unit in self.code if not is_constant(unit)), len(self.units))

    def names_of(self, unit: Unit) -> list[str]:
        """The names that get their final value from a unit."""
        return [name for name in unit.scan.binds if unit.index in self.bindings.defined.get(name, ())]

    def runner_of(self, index: int) -> int:
        """The literal that builds an entry; any other unit runs by itself."""
        return self.units[index].literal or index

    def run_with(self, units: Sequence[Unit]) -> list[Unit]:
        """The units that run as a module of these loads: a deferred entry does so with its literal."""
        deferred = self.links.deferred
        entries = (self.units[entry] for unit in units if unit.index in deferred for entry in unit.entries)
        return [*(unit for unit in units if unit.literal not in deferred), *entries]

    def deferral(self, index: int) -> Constraint:
        """Has an entry built when its literal is, and no earlier. Says nothing of any other unit."""
        literal = self.units[index].literal
        return Constraint(() if literal is None else (literal,), ConstraintKind.DEFER)

    def place(self, index: int) -> str:
        return f"`{self.units[index].label}` ({self.path}:{self.units[index].line})"
