"""Decides whether an importer may stop running the old module: only if all that it would no longer run is inert."""

import ast
import re
from collections.abc import Collection, Iterator, Set
from functools import cached_property
from typing import NamedTuple

from splitter.facts.effects import EffectReader
from splitter.facts.entry_points import entry_points
from splitter.facts.imported import (
    file_of,
    files_in_order,
    imports_to_repeat,
    is_harmless_import,
    is_set_up,
    is_too_much_to_read,
    loading_effects,
    runs_statements,
    statement_effects,
)
from splitter.facts.importer import Importer
from splitter.facts.module import ModuleFacts
from splitter.facts.ordering import shared_object
from splitter.facts.running import changed_by_functions
from splitter.facts.sequencing import is_check
from splitter.facts.state import OWN, PROJECT, Effects
from splitter.facts.submodules import is_imported_in, is_used_without_import, may_be_submodule, modules_loaded
from splitter.libraries import Behaviour, is_known
from splitter.model.bindings import Origin
from splitter.model.definitions import CodeIndex
from splitter.model.imported_names import ImportedName
from splitter.model.library import READING_METHODS, is_standard
from splitter.model.needed_imports import imports_run_for
from splitter.model.references import AT_IMPORT, When
from splitter.model.resolver import Resolver
from splitter.model.statements import is_type_checking, last_name, nested_statements
from splitter.model.text_search import statements_at
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.modules import packages_above, top_of
from splitter.project.reach import directly_loaded, loaded_by
from splitter.project.risks import Risk, RiskKind


class Decision(NamedTuple):
    reason: str | None = None
    """Why the importer must go on importing the old module, as a clause; `None` if it needn't."""
    risk: Risk | None = None
    """The suspicion that decided it, or that the user waived."""


class _Loss(NamedTuple):
    """Something that would no longer happen."""

    reason: str
    path: str
    line: int
    names: tuple[str, ...] = ()
    """What `--allow importer:NAME` may name. Empty where the loss is certain."""
    cause: str = ""


class _Skipped(NamedTuple):
    """What importing only the new module leaves out, whoever does it."""

    losses: list[_Loss]
    modules: frozenset[str]
    kept_modules: set[str]
    kept_imports: list[Origin]
    units: set[int]


class Skipping:
    def __init__(self, project: Project, facts: ModuleFacts) -> None:
        self.project, self.facts = project, facts
        self._resolver = Resolver.of(project)
        self._skipped: dict[str, _Skipped] = {}

    def decide(self, importer: Importer, destination: str, loaded: Collection[int]) -> Decision:
        """`loaded`: the source's units that still run when only `destination` is imported."""
        if destination not in self._skipped:
            self._skipped[destination] = self._find_skipped(destination, set(loaded))
        decision = Decision()
        for loss in self._losses(importer, self._skipped[destination]):
            if not loss.names:
                return Decision(loss.reason)
            aliases = (importer.path, self.project.modules.name_of(importer.path))
            allowed = self.facts.allow.covers(RiskKind.IMPORTER, *loss.names, *aliases)
            action = f"importers go on importing {self.facts.module}"
            risk = Risk(RiskKind.IMPORTER, loss.names, loss.path, loss.line, loss.cause, action, allowed=allowed)
            if not allowed:
                return Decision(loss.reason, risk)
            decision = decision if decision.risk else Decision(None, risk)
        return decision

    def _find_skipped(self, destination: str, loaded: set[int]) -> _Skipped:
        project, facts = self.project, self.facts
        units = [facts.units[index] for index in sorted(loaded)]
        origins = imports_run_for(facts.bindings, (each for unit in units for each in unit.scan.references))
        origins += [origin for _, origin in imports_to_repeat(project, facts, units, destination)]
        origins = [origin for origin in origins if origin.unit not in facts.traits.cyclic_imports]
        files = {destination, *packages_above(destination), *(file_of(project, facts.path, each) for each in origins)}
        existing = (file for file in files if file and project.read(file) is not None)
        kept = {each for file in existing for each in modules_loaded(project, file, facts.path)}
        # A deferred entry's text is in the new module, but it runs with its literal.
        loaded -= {unit.index for unit in units if unit.literal in facts.links.deferred - loaded}
        losses = sorted([*self._own_losses(loaded), *self._overtaken(loaded, kept)], key=lambda loss: bool(loss.names))
        return _Skipped(
            losses,
            modules_loaded(project, facts.path) - kept - {facts.path},
            kept,
            origins,
            facts.traits.effects.keys() - loaded,
        )

    def _own_losses(self, loaded: set[int]) -> Iterator[_Loss]:
        facts = self.facts
        sampling = _sampling_units(facts, loaded) | self._sampling_others(loaded)
        for unit in (facts.units[index] for index in facts.traits.effects if index not in loaded):
            reason = f"doing otherwise would skip {facts.place(unit.index)}, which may have side effects"
            if unit.index in sampling or facts.traits.changes[unit.index] & loaded:
                yield _Loss(reason, facts.path, unit.line)
            elif losses := list(_effects_lost(reason, facts.path, unit, facts.traits.effects[unit.index])):
                yield from losses
            elif is_check(facts, unit, facts.traits.effects[unit.index]):
                yield _Loss(reason, facts.path, unit.line, (unit.label,), "importers may rely on this statement")

    def _sampling_others(self, loaded: set[int]) -> set[int]:
        """Finds the skipped units that read another module's object, which a call of the loaded code may change."""
        facts, called = self.facts, Effects()
        reading = ((index, each) for index, each in facts.traits.effects.items() if index not in loaded)
        readers = {index: each for index, each in reading if any(state[0] == PROJECT for state in each.reads)}
        if readers:
            units = (facts.units[index] for index in sorted(loaded))
            bodies = ((unit, key) for unit in units for key in unit.scan.bodies if key != AT_IMPORT)
            self._effect_reader.add_indirect_calls(called, bodies)
        changed = {state for state in called.writes if state[0] == PROJECT}
        return {index for index, each in readers.items() if changed & each.reads}

    @cached_property
    def _effect_reader(self) -> EffectReader:
        facts = self.facts
        return EffectReader(CodeIndex(self.project, facts.path, facts.units, facts.bindings))

    def _overtaken(self, loaded: set[int], kept: set[str]) -> Iterator[_Loss]:
        """Finds the skipped units that share an object with a kept module, which the source imports below them."""
        facts = self.facts
        for origin in (each for each in facts.bindings.origins() if each.unit > facts.header_end):
            if (file := file_of(self.project, facts.path, origin)) and file in kept:
                theirs = loading_effects(self.project, file)
                for index, effects in facts.traits.effects.items():
                    if index < origin.unit and index not in loaded and shared_object(effects, theirs):
                        reason = f"{facts.place(index)} would then run after {file} has loaded"
                        yield _Loss(reason, facts.path, facts.units[index].line)

    def _losses(self, importer: Importer, skipped: _Skipped) -> Iterator[_Loss]:
        project, source = self.project, self.facts.path
        yield from skipped.losses
        yield from self._early_readings(importer, skipped.units)
        yield from self._changed_first(importer, skipped.units)
        own = loaded_by(project, importer.path, {source}) if skipped.modules else set()
        yield from self._other_entries(importer, skipped.modules & own)
        modules = sorted(skipped.modules - own)
        if is_too_much_to_read(project, modules):
            cause = f"importers may rely on any of {len(modules)} modules that it loads, such as {modules[0]}"
            yield _Loss(f"{source} loads modules that may have to run", source, 1, (self.facts.module,), cause)
            modules = []
        for path in modules:
            yield from self._module_losses(path)
        for path in [source, *modules]:
            for imported in self._imports_of(path):
                yield from self._import_losses(importer, skipped, path, imported)

    def _other_entries(self, importer: Importer, shared: Set[str]) -> Iterator[_Loss]:
        """Finds a cycle among the `shared` modules that the importer's own imports would enter at another point."""
        project, source = self.project, self.facts.path
        for file in sorted(directly_loaded(project, importer.path) - {source}) if shared else ():
            for point in sorted((entry_points(project, source, [file]).keys() & shared) - self._entry_points):
                yield _Loss(f"it would enter an import cycle at {point}, where {source} doesn't", source, 1)

    @cached_property
    def _entry_points(self) -> Set[str]:
        project, facts = self.project, self.facts
        origins = (
            origin for origin in facts.bindings.origins() if not (origin.guard and is_type_checking(origin.guard))
        )
        return entry_points(project, facts.path, files_in_order(project, facts.path, origins)).keys()

    def _early_readings(self, importer: Importer, skipped: set[int]) -> Iterator[_Loss]:
        """Finds a reading that would come after a set-up of the importer, where the import stood above that."""
        facts = self.facts
        first = min((index for index in skipped if facts.traits.effects[index].touches_outside), default=None)
        if first is not None and not facts.is_test_file(importer.path):
            statements = statement_effects(self.project, importer.path)
            if later := next(
                (unit for unit, each in statements if unit.line > importer.line and is_set_up(unit, each)), None
            ):
                reason = f"{facts.place(first)} would then run after the set-up at {importer.path}:{later.line}"
                yield _Loss(reason, importer.path, later.line, (facts.units[first].label,), "this may set something up")

    def _changed_first(self, importer: Importer, skipped: set[int]) -> Iterator[_Loss]:
        """Finds a skipped unit that takes a value from an object which the importer itself may change."""
        facts = self.facts
        for name in sorted(importer.taken & facts.bindings.defined.keys()):
            index = facts.bindings.defined[name][-1]
            if index in skipped or facts.units[index].kind is not Kind.ASSIGNMENT or not _may_change(importer, name):
                continue
            readers = (each for each in sorted(skipped) if (OWN, name) in facts.traits.effects[each].reads)
            if (reader := next(readers, None)) is not None:
                reason = f"it may change `{name}` before {facts.place(reader)} has read that"
                yield _Loss(reason, facts.path, facts.units[reader].line)

    def _module_losses(self, path: str) -> Iterator[_Loss]:
        project, source = self.project, self.facts.path
        reason, name = f"doing otherwise would skip {path}, which {source} loads", project.modules.name_of(path)
        for unit, effects in statement_effects(project, path):
            for loss in _effects_lost(reason, path, unit, effects):
                yield loss._replace(names=loss.names and (*loss.names, name))
        is_part = path.startswith(f"{source.removesuffix('.py').removesuffix('/__init__')}/")
        if (is_part or path in self._loaded_unread) and runs_statements(project, path):
            yield _Loss(reason, path, 1, (name,), f"{source} may import this module for its effect")

    def _import_losses(self, importer: Importer, skipped: _Skipped, path: str, one: ImportedName) -> Iterator[_Loss]:
        text, kept = importer.source.data, {origin.module for origin in skipped.kept_imports}
        # `import a` gives `a.b` only once somebody has imported `a.b`.
        for module in dict.fromkeys((one.module, one.target)):
            is_kept = any(f"{origin.target}.".startswith(f"{module}.") for origin in skipped.kept_imports)
            is_kept |= self._resolver.find(module, path) in skipped.kept_modules
            if not is_kept and is_used_without_import(text, module) and may_be_submodule(self.project, path, module):
                yield _Loss(f"it uses `{module}`, which {path} imports for it", path, one.line)
        if one.module in kept or self._resolver.loaded_by(one, path) or is_imported_in(text, one.module):
            return
        may_be_missing = not (is_standard(one.module) and is_known(one.module)) and top_of(one.module) not in kept
        others = (self.project.read(each) or b"" for each in skipped.kept_modules)
        if may_be_missing and catches_import_errors(importer):
            yield _Loss(f"it may be testing whether `{one.module}` is installed", path, one.line)
        elif not is_harmless_import(one.module) and not any(is_imported_in(each, one.module) for each in others):
            names, cause = (top_of(one.module), one.module), f"importing `{one.module}` may set something up"
            yield _Loss(f"`{one.module}`, which {path} imports, may have to run", path, one.line, names, cause)

    def _imports_of(self, path: str) -> Iterator[ImportedName]:
        groups = self._resolver.namespace(path).imports.values()
        return (each for group in groups for each in group if not each.for_typing)

    @cached_property
    def _loaded_unread(self) -> set[str | None]:
        """The modules that the source imports whole, and never reads."""
        facts = self.facts
        unread = facts.bindings.imported.keys() - facts.names_read
        origins = (origin for name in unread for origin in facts.bindings.imported[name])
        return {self.project.modules.find(origin.target, facts.path) for origin in origins}


def _sampling_units(facts: ModuleFacts, loaded: Collection[int]) -> set[int]:
    """Finds the units outside `loaded` that take a value from an object which an importer could change first."""
    changed = changed_by_functions(facts.units, facts.bindings)
    found = set()
    for index in (index for index in facts.traits.effects if changed and index not in loaded):
        needed: set[tuple[str, ...]] = {
            (name,) for at, name in facts.links.needs.get(index, {}).items() if at in loaded
        }
        for each in facts.units[index].scan.bodies[AT_IMPORT].references:
            if each.when is When.IMPORT and each.name in facts.bindings.imported:
                needed |= {(each.name,), (each.name, *each.attributes[:1])}
        if needed & changed:
            found.add(index)
    return found


def _may_change(importer: Importer, name: str) -> bool:
    """Whether a file assigns an item or attribute of a name, or calls a method that isn't known only to read."""
    uses = re.finditer(rb"\b%b(?:\.(\w+)\(|(?:\.\w+|\[.*\]) *[-+|]?=(?!=))" % name.encode(), importer.source.data)
    return any(not use[1] or use[1].decode() not in READING_METHODS for use in uses)


def _effects_lost(reason: str, path: str, unit: Unit, effects: Effects) -> Iterator[_Loss]:
    for use in effects.acts:
        does = "registers something" if use.behaviour is Behaviour.REGISTERS else "may set something up"
        yield _Loss(reason, path, use.line, (*use.names, *unit.scan.binds), f"{use.spelling} {does}")
    # A call of a third party's object is a suspicion, though it counts as changing that object.
    if not effects.acts and any(state[0] != OWN for state in effects.writes):
        yield _Loss(reason, path, unit.line)


def catches_import_errors(importer: Importer) -> bool:
    imports = {*importer.from_imports, *(node for pairs in importer.aliases.values() for node, _ in pairs)}
    around = statements_at(importer.source, (node.lineno for node in imports if node.col_offset))
    tries = (node for node, _ in around if isinstance(node, ast.Try | ast.With))
    guarded = (node for node in tries if isinstance(node, ast.Try) and node.handlers or _suppresses(node))
    return any(not imports.isdisjoint(nested_statements(node.body)) for node in guarded)


def _suppresses(node: ast.AST) -> bool:
    return any(last_name(item.context_expr) == "suppress" for item in getattr(node, "items", ()))
