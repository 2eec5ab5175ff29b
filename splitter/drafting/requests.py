"""Finds the names that each module must import: from another module of the change, or as the source does."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

from splitter.drafting.context import MoveContext
from splitter.drafting.runs import EntryChunk
from splitter.model.bindings import Presence
from splitter.model.library import BUILTINS
from splitter.model.references import Reference, When
from splitter.model.units import Unit

NameUse = tuple[Unit, Reference]


class ImportPosition(Enum):
    """Where an import is written. The values appear in a plan's JSON."""

    TOP = "top"
    END = "foot"
    FUNCTION = "function"
    TYPING = "typing"
    """Under `if TYPE_CHECKING:`."""
    LOOKUP = "lookup"
    """Nowhere: functions read the name on the source, which has it by the time they run."""

    @property
    def is_per_call(self) -> bool:
        """Whether the module gets no binding of the name."""
        return self in (ImportPosition.FUNCTION, ImportPosition.LOOKUP)


@dataclass(frozen=True, eq=False)
class ImportRequest:
    module: str
    """The path of the module that needs the name."""
    name: str
    provider: str | None
    """The path of the module that has it; `None` if one of the source's imports is repeated for it."""
    target: int
    """The unit that binds it."""
    uses: tuple[NameUse, ...] = ()
    whole_module: bool = False
    """The name stands for the provider itself, to read variables on, or to have it loaded."""
    original: str | None = None
    """Its name in the provider, where that differs."""
    at_import: bool = False
    is_for_checkers: bool = False
    """The source has the name only under `if TYPE_CHECKING:`."""
    is_for_annotations: bool = False
    """Only annotations use it here, and the project's linter asks for such imports to be under that guard."""

    @property
    def never_runs(self) -> bool:
        return self.is_for_checkers or self.is_for_annotations

    @cached_property
    def references(self) -> list[Reference]:
        return [reference for _, reference in self.uses]

    @cached_property
    def is_fixture(self) -> bool:
        """Whether a test runner or a library looks for it, so that no line need name it."""
        return any(unit.is_implicit(reference) for unit, reference in self.uses)

    @cached_property
    def calls(self) -> list[NameUse]:
        return [(unit, reference) for unit, reference in self.uses if reference.when is When.CALL]

    @cached_property
    def annotations(self) -> list[NameUse]:
        return [(unit, reference) for unit, reference in self.uses if reference.when is When.ANNOTATION]


Positions = Mapping[ImportRequest, ImportPosition]


@dataclass(frozen=True)
class ImportRequests:
    by_module: Mapping[str, tuple[ImportRequest, ...]]
    unknown: Mapping[str, frozenset[str]]
    """The builtins and unbound names that each module reads."""

    @cached_property
    def of(self) -> dict[str, dict[str, ImportRequest]]:
        """For each module, the first request for each name."""
        return {path: {each.name: each for each in reversed(own)} for path, own in self.by_module.items()}

    def adding(self, more: Iterable[ImportRequest]) -> "ImportRequests":
        by_module = dict(self.by_module)
        for request in more:
            by_module[request.module] += (request,)
        return replace(self, by_module=by_module)


def collect_requests(context: MoveContext, chunks: list[EntryChunk]) -> ImportRequests:
    collectors = {path: _Collector(context, path) for path in context.units}
    for path, units in context.units.items():
        for unit in units:
            collectors[path].add_unit(unit)
    for chunk in chunks:
        holder = context.path_of(chunk.literal.index)
        collectors[holder].found[chunk.alias] = ImportRequest(
            holder, chunk.alias, chunk.destination, chunk.entries[-1].index, original=chunk.name, at_import=True
        )
        for reference in _in_annotation(chunk):
            collectors[chunk.destination].add_use(chunk.entries[0], reference)
    return ImportRequests(
        {path: collector.requests() for path, collector in collectors.items()},
        {path: frozenset(collector.unknown) for path, collector in collectors.items()},
    )


def module_request(context: MoveContext, path: str, provider: str, target: int) -> ImportRequest:
    """Makes the request for the provider itself, under its private name."""
    return ImportRequest(path, context.module_alias(provider), provider, target, whole_module=True)


def _in_annotation(chunk: EntryChunk) -> list[Reference]:
    """Finds the names in the literal's annotation, which the chunk repeats."""
    inner = set(ast.walk(chunk.annotation)) if chunk.annotation else set()
    return [reference for reference in chunk.literal.scan.references if reference.node in inner] if inner else []


class _Collector:
    def __init__(self, context: MoveContext, path: str) -> None:
        self.context, self.path, self.bindings = context, path, context.facts.bindings
        self.found: dict[str, ImportRequest] = {}
        self.unknown: set[str] = set()
        self._uses: dict[str, list[NameUse]] = defaultdict(list)

    def requests(self) -> tuple[ImportRequest, ...]:
        return tuple(
            replace(
                request,
                uses=tuple(self._uses[name]),
                at_import=request.at_import or any(reference.when is When.IMPORT for _, reference in self._uses[name]),
            )
            for name, request in self.found.items()
        )

    def add_unit(self, unit: Unit) -> None:
        context, seeds = self.context, self.bindings.seeds
        for reference in unit.scan.references:
            self.add_use(unit, reference)
        for name in sorted(seeds):
            binds = name in unit.scan.binds or unit.index in self.bindings.rebinders.get(name, ())
            if binds and self.path != context.source and context.path_defining(name) == self.path:
                self.found[name] = ImportRequest(self.path, name, None, seeds[name][-1].unit, at_import=True)

    def add_use(self, unit: Unit, reference: Reference) -> None:
        context, bindings, name = self.context, self.bindings, reference.name
        provider = None
        if name in bindings.imported:
            target = bindings.imported[name][-1].unit
            if context.path_of(target) == self.path or name in unit.scan.binds:
                return
        elif (provider := context.path_defining(name)) is None:
            self.unknown.add(name)
            return
        elif provider == self.path or name in bindings.versions:
            return
        elif provider == context.conftest and reference.node is unit.node and reference.when is When.CALL:
            return  # pytest finds the fixture by the parameter's name.
        else:
            target = bindings.defined[name][-1]
        if provider and name in bindings.rebinders and reference.when is not When.ANNOTATION:
            name = context.module_alias(provider)
            self.found.setdefault(name, module_request(context, self.path, provider, target))
        elif name not in self.found:
            for_checkers = bindings.presence[name] is Presence.TYPING and name not in bindings.rebinders
            self.found[name] = ImportRequest(self.path, name, provider, target, is_for_checkers=for_checkers)
            if for_checkers and name in BUILTINS:
                self.unknown.add(name)
        self._uses[name].append((unit, reference))
