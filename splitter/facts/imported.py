"""Finds what importing another module does beyond binding a name, and which imports moved code must repeat for it."""

import ast
import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from splitter.errors import SplitterError
from splitter.facts.effects import module_effects
from splitter.facts.entry_points import cycle_openers
from splitter.facts.module import ModuleFacts
from splitter.facts.ordering import shared_object, shared_state
from splitter.facts.state import OWN, Effects
from splitter.facts.submodules import imports_of_submodules, modules_loaded
from splitter.libraries import Column, is_known, is_listed
from splitter.model.bindings import Origin
from splitter.model.library import is_standard
from splitter.model.references import Function, When
from splitter.model.resolver import read_namespace
from splitter.model.statements import is_main_guard, is_type_checking, nested_statements
from splitter.model.units import Unit
from splitter.project import Project, once_per_project
from splitter.project.modules import packages_above

MOST_MODULES_READ, _MOST_BYTES_READ, _BIGGEST_MODULE_READ = 40, 400_000, 60_000


def file_of(project: Project, importer: str, origin: Origin) -> str | None:
    """Finds the project's module that an import loads last."""
    names = [origin.target, origin.target.rpartition(".")[0]]
    return next((found for name in names if name and (found := project.modules.find(name, importer))), None)


def is_too_much_to_read(project: Project, paths: Collection[str]) -> bool:
    """Whether it would take long to find out what loading some modules does. They are then taken to have effects."""
    return len(paths) > MOST_MODULES_READ or sum(len(project.read(path) or b"") for path in paths) > _MOST_BYTES_READ


def runs_statements(project: Project, path: str) -> bool:
    """Whether a module calls or changes anything at all as it loads. It is quicker to ask than what."""
    return any(map(_calls_or_stores, _nodes_run(project, path)))


def _nodes_run(project: Project, path: str) -> Iterator[ast.AST]:
    """Yields the syntax that runs as a module loads; none if it doesn't parse, since that never blocks the work."""
    try:
        body = project.source(path).tree.body
    except SplitterError:
        return
    statements = list(nested_statements([node for node in body if not is_main_guard(node)]))
    for node in statements:
        yield node
        if isinstance(node, ast.ClassDef):
            statements += node.body
        else:
            yield from ast.walk(node.args if isinstance(node, Function) else node)


def _calls_or_stores(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load) or getattr(node.value, "attr", "") == "environ"
    hands_over = getattr(node, "decorator_list", None) or getattr(node, "bases", None)
    return bool(hands_over) or isinstance(node, ast.Call | ast.AugAssign)


@once_per_project
def statement_effects(project: Project, path: str) -> list[tuple[Unit, Effects]]:
    """Lists a module's statements with what they do as it loads; none if they only bind functions and literals."""
    reads = (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) for node in _nodes_run(project, path))
    return list(module_effects(project, path)) if runs_statements(project, path) or any(reads) else []


@once_per_project
def loading_effects(project: Project, path: str) -> Effects:
    """Gives what a module's statements do as it loads, and the names whose values its imports take."""
    total = Effects.of_all(effects for _, effects in statement_effects(project, path))
    imports = read_namespace(project, path).imports.values()
    total.taken = {each.member for group in imports for each in group if each.member and not each.for_typing}
    return total


def affects_others(effects: Effects) -> bool:
    """Whether a statement may change or register with anything outside its own module."""
    return bool(effects.acts) or any(state[0] != OWN for state in effects.writes)


def module_acts(project: Project, path: str) -> bool:
    """Whether a module's own statements may affect others as it loads. A very big one is taken to, unread."""
    known: dict[str, bool] = project.remembered("modules that act", dict)
    if path not in known:
        known[path] = len(project.read(path) or b"") > _BIGGEST_MODULE_READ or (
            runs_statements(project, path) and any(affects_others(each) for _, each in module_effects(project, path))
        )
    return known[path]


def is_harmless_import(module: str) -> bool:
    """Whether importing a module from outside the project is known to do no more than define names."""
    return (is_standard(module) or is_known(module)) and not is_listed(Column.ACTS_WHEN_IMPORTED, module)


def imports_for_effect(project: Project, facts: ModuleFacts, used_too: bool) -> list[tuple[str, Origin]]:
    """Lists imports that are there for what they do: whole modules that nothing reads, and the project's that act."""
    found = []
    for name, origins in facts.bindings.imported.items():
        is_unread = name not in facts.names_read
        for origin in (each for each in origins if (used_too or is_unread) and _can_be_repeated(facts, each)):
            path = file_of(project, facts.path, origin)
            if (is_unread and _loads_a_module_with_code(project, facts.path, origin)) or (
                path and path != facts.path and module_acts(project, path)
            ):
                found.append((name, origin))
    return found


def imports_to_repeat(
    project: Project, facts: ModuleFacts, units: list[Unit], destination: str, made_earlier: Collection[str] = ()
) -> list[tuple[str, Origin]]:
    """Lists the imports that must run before the units though these don't read their names, one for each module."""
    locate = partial(file_of, project, facts.path)
    references = [each for unit in units for each in unit.scan.references if each.when is not When.ANNOTATION]
    read = {reference.name for reference in references}
    imports = ((name, origin) for name, origins in facts.bindings.imported.items() for origin in origins)
    header = [(name, origin) for name, origin in imports if _can_be_repeated(facts, origin)]
    needed = [origin for name, origin in header if name in read and not origin.is_dotted and not origin.guard]
    # In a module that others import already, these would run earlier than they did.
    is_new = project.read(destination) is None or destination in made_earlier
    for_effect = imports_for_effect(project, facts, used_too=False) if is_new else []
    effects = _effects_on_loading(facts, units)
    total = Effects.of_all(effects.values())
    has_tests = any(unit.index in facts.traits.tests for unit in units)
    rules = _Prerequisites(project, facts, destination, total, needed, [origin for _, origin in for_effect], has_tests)
    # A package that loaded before a set-up statement may read, as it loads, what that statement changes.
    sets_up = any(is_set_up(facts.units[index], each) for index, each in effects.items())

    def is_unknown(origin: Origin) -> bool:
        return not origin.guard and not is_harmless_import(origin.target)

    in_order = partial(files_in_order, project, facts.path)
    openers = cycle_openers(project, facts.path, in_order(origin for _, origin in header), in_order(needed))
    wanted, seen = [], {facts.path, destination, *map(locate, needed)}
    for name, origin in (*for_effect, *header):
        path = locate(origin)
        if (path or origin.target) not in seen:
            seen.add(path or origin.target)
            is_needed = (
                rules.must_run(name, origin, path, path in made_earlier) if path else sets_up and is_unknown(origin)
            )
            if is_needed or path in openers or (name, origin) in for_effect:
                wanted.append((name, origin))
    return wanted + imports_of_submodules(project, facts, references, header, locate)


def files_in_order(project: Project, importer: str, origins: Iterable[Origin]) -> list[str]:
    """Lists the project's modules that some of a file's imports name, each once, from the top down."""
    files = (file_of(project, importer, origin) for origin in sorted(origins, key=lambda origin: origin.unit))
    return list(dict.fromkeys(filter(None, files)))


def _effects_on_loading(facts: ModuleFacts, units: list[Unit]) -> dict[int, Effects]:
    """Gives what a module of these units does as it loads."""
    running = (unit.index for unit in facts.run_with(units))
    return {index: facts.traits.effects[index] for index in running if index in facts.traits.effects}


def is_set_up(unit: Unit, effects: Effects) -> bool:
    """Whether a statement is there only to change the outside world."""
    return effects.sets_up and not unit.scan.binds and unit.literal is None


@dataclass
class _Prerequisites:
    """Tells which of the source's imports must run before a new module, if that is the first to be imported."""

    project: Project
    facts: ModuleFacts
    destination: str
    effects: Effects
    needed: list[Origin]
    """The imports whose names the new module reads."""
    for_effect: list[Origin]
    has_tests: bool
    """Its file may run alone, and then needs all the set-up that the source had."""

    def must_run(self, name: str, origin: Origin, path: str, is_made_earlier: bool) -> bool:
        project, facts = self.project, self.facts
        # A test module's helpers may have left another test module, and so bear that one's name.
        is_test_helper = bool(facts.traits.tests) and posixpath.dirname(path) == posixpath.dirname(facts.path)
        if is_made_earlier or facts.may_be_split_off(path) or is_test_helper:
            # What left in an earlier split also runs before the repeated imports, as its code once stood above them.
            rivals = [self.effects, *(loading_effects(project, file) for file in self._files(self.for_effect))]
            theirs = self._with_fellow_pieces(path)
            if self.has_tests and theirs.changes_outside:
                return True
            if any(shared_object(each, theirs) or _shares_outside_state(each, theirs) for each in rivals):
                return True
        if path in self._started:
            return False
        # Nearly all code reads something of the project, and reading every imported module would take long.
        is_likely = self.effects.changes_project or (origin.is_dotted and not facts.is_read(name, origin))
        if is_likely and shared_object(self.effects, loading_effects(project, path)):
            return True
        is_overtaken = self._reads_what_a_repeated_import_changes(origin, path)
        return is_overtaken or self._shares_the_outside(path) or self._configures_a_later_import(origin, path)

    def _reads_what_a_repeated_import_changes(self, origin: Origin, path: str) -> bool:
        """Whether a module shares an object with one below it that the new module imports for its effect."""
        below = self._files(each for each in self.for_effect if each.unit > origin.unit)
        changing = [theirs for file in below if (theirs := loading_effects(self.project, file)).changes_project]
        if not changing or path in self._loaded_anyway or is_too_much_to_read(self.project, [path]):
            return False
        return any(shared_object(each, loading_effects(self.project, path)) for each in changing)

    def _with_fellow_pieces(self, path: str) -> Effects:
        """Gives what a piece of an earlier split does as it loads, with the others that a tidy source left to it."""
        loaded = modules_loaded(self.project, path, self.facts.path) - self._started - self._loaded_anyway
        pieces = {path, *(each for each in loaded if posixpath.dirname(each) == posixpath.dirname(path))}
        readable = [path] if is_too_much_to_read(self.project, pieces) else sorted(pieces)
        return Effects.of_all(loading_effects(self.project, each) for each in readable)

    def _shares_the_outside(self, path: str) -> bool:
        if not self.effects.touches_outside:
            return False
        paths = modules_loaded(self.project, path, self.facts.path) - self._started - self._loaded_anyway
        theirs = (loading_effects(self.project, each) for each in sorted(paths))
        return is_too_much_to_read(self.project, paths) or any(shared_state(self.effects, each) for each in theirs)

    def _configures_a_later_import(self, origin: Origin, path: str) -> bool:
        """Whether a module has a bare set-up call, and one that is needed below it reads settings as it loads."""
        loaded = partial(modules_loaded, self.project, started=self.facts.path)
        below = self._files(each for each in self.needed if each.unit >= origin.unit)
        # Where one of the two loads the other, that settles their order.
        later = [file for file in below if path not in loaded(file) and file not in loaded(path)]
        if not later or not any(is_set_up(unit, each) for unit, each in self._statements(path)):
            return False
        uses = (use for file in later for _, each in self._statements(file) for use in each.outside)
        return any(not use.name.startswith("logging.") for use in uses)

    def _statements(self, path: str) -> list[tuple[Unit, Effects]]:
        """Lists the statements that importing a module runs; only its own, if the others are too much to read."""
        paths = modules_loaded(self.project, path, self.facts.path) - self._started
        readable = next((each for each in (paths, [path]) if not is_too_much_to_read(self.project, each)), ())
        return [found for each in sorted(readable) for found in statement_effects(self.project, each)]

    def _files(self, origins: Iterable[Origin]) -> list[str]:
        return files_in_order(self.project, self.facts.path, origins)

    @cached_property
    def _loaded_anyway(self) -> set[str]:
        """The modules that the new module's own imports load, ahead of all its code."""
        files = self._files([*self.needed, *self.for_effect])
        return set().union(*(modules_loaded(self.project, each, self.facts.path) for each in files))

    @cached_property
    def _started(self) -> set[str]:
        """The modules that the packages above both files load."""
        packages = packages_above(self.facts.path) & packages_above(self.destination)
        return set().union(*(modules_loaded(self.project, each) for each in packages if self.project.read(each)))


def _shares_outside_state(one: Effects, other: Effects) -> bool:
    return (one.changes_outside and other.touches_outside) or (other.changes_outside and one.touches_outside)


def _can_be_repeated(facts: ModuleFacts, origin: Origin) -> bool:
    """Whether an import stands in the header. A copy of one with code above it would run before that code."""
    is_unrun = origin.guard is not None and is_type_checking(origin.guard)
    is_in_header = origin.unit <= facts.header_end
    return is_in_header and not (is_unrun or origin.alias.name == "*" or origin.unit in facts.traits.cyclic_imports)


def _loads_a_module_with_code(project: Project, importer: str, origin: Origin) -> bool:
    if path := project.modules.find(origin.target, importer):
        return path != importer and runs_statements(project, path)
    return isinstance(origin.node, ast.Import) and not is_harmless_import(origin.target)
