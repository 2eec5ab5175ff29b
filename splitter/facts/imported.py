"""Finds what importing another module does beyond binding a name, and which imports moved code must repeat for it."""

import ast
from collections.abc import Collection
from functools import cache, partial
from weakref import WeakKeyDictionary

from splitter.errors import SplitterError
from splitter.facts.effects import module_effects
from splitter.facts.module import ModuleFacts
from splitter.facts.ordering import shared_object, shared_state
from splitter.facts.state import OWN, Effects
from splitter.facts.submodules import imports_of_submodules, modules_loaded
from splitter.libraries import Column, is_known, is_listed
from splitter.model.bindings import Origin
from splitter.model.library import is_standard
from splitter.model.references import Function, When
from splitter.model.statements import is_main_guard, is_type_checking, nested_statements
from splitter.model.units import Unit
from splitter.project import Project
from splitter.project.modules import lineage

MOST_MODULES_READ, _MOST_BYTES_READ, _BIGGEST_MODULE_READ = 40, 400_000, 60_000

_acting: WeakKeyDictionary[Project, dict[str, bool]] = WeakKeyDictionary()
_statement_effects: WeakKeyDictionary[Project, dict[str, list[tuple[Unit, Effects]]]] = WeakKeyDictionary()


def file_of(project: Project, importer: str, origin: Origin) -> str | None:
    """Finds the project's module that an import loads last."""
    names = [origin.target, origin.target.rpartition(".")[0]]
    return next((found for name in names if name and (found := project.modules.find(name, importer))), None)


def packages_above(path: str) -> set[str]:
    return {f"{folder}/__init__.py" for folder in lineage(path.rpartition("/")[0])} - {path}


def is_too_much_to_read(project: Project, paths: Collection[str]) -> bool:
    """Whether it would take long to find out what loading some modules does. They are then taken to have effects."""
    return len(paths) > MOST_MODULES_READ or sum(len(project.read(path) or b"") for path in paths) > _MOST_BYTES_READ


def runs_statements(project: Project, path: str) -> bool:
    """Whether a module calls or changes anything at all as it loads. It is quicker to ask than what."""
    try:
        body = project.source(path).tree.body
    except SplitterError:
        return False
    statements = list(nested_statements([node for node in body if not is_main_guard(node)]))
    for node in statements:
        if getattr(node, "decorator_list", None) or getattr(node, "bases", None) or isinstance(node, ast.AugAssign):
            return True
        if isinstance(node, ast.ClassDef):
            statements += node.body
        elif any(map(_calls_or_stores, ast.walk(node.args if isinstance(node, Function) else node))):
            return True
    return False


def _calls_or_stores(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load) or getattr(node.value, "attr", "") == "environ"
    return isinstance(node, ast.Call)


def statement_effects(project: Project, path: str) -> list[tuple[Unit, Effects]]:
    """Lists a module's statements with what they do as it loads; none if they all just bind names."""
    known = _statement_effects.setdefault(project, {})
    if path not in known:
        known[path] = list(module_effects(project, path)) if runs_statements(project, path) else []
    return known[path]


def loading_effects(project: Project, path: str) -> Effects:
    return Effects.of_all(effects for _, effects in statement_effects(project, path))


def affects_others(effects: Effects) -> bool:
    """Whether a statement may change or register with anything outside its own module."""
    return bool(effects.acts) or any(state[0] != OWN for state in effects.writes)


def module_acts(project: Project, path: str) -> bool:
    """Whether a module's own statements may affect others as it loads. A very big one is taken to, unread."""
    known = _acting.setdefault(project, {})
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
    header = [(name, each) for name, group in facts.bindings.imported.items() for each in group]
    header = [(name, origin) for name, origin in header if _can_be_repeated(facts, origin)]
    wanted = imports_for_effect(project, facts, used_too=False)
    ours = Effects.of_all(facts.traits.effects[unit.index] for unit in units if unit.index in facts.traits.effects)
    repeated = [path for _, origin in wanted if (path := locate(origin))]
    loaded = {locate(origin) for name, origin in header if name in read and not origin.is_dotted and not origin.guard}
    started = cache(partial(_loaded_first, project, facts.path, destination))
    for name, origin in header:
        path = locate(origin)
        if not path or path == facts.path or path in loaded or path in repeated:
            continue
        # What left in an earlier split also runs before the repeated imports, as its code once stood above them.
        left_earlier = path in made_earlier or path.startswith(f"{facts.path.removesuffix('.py')}_")
        rivals = [ours, *(loading_effects(project, file) for file in repeated if left_earlier)]
        # Nearly all code reads something of the project, and reading every imported module would take long.
        is_likely = left_earlier or ours.changes_project or (origin.is_dotted and not facts.is_read(name, origin))
        if ours.touches_outside and facts.path not in started():
            is_needed = _may_observe(project, ours, modules_loaded(project, path, facts.path) - started())
        else:
            is_needed = False
        if is_needed or (
            is_likely
            and (left_earlier or path not in started())
            and any(shared_object(each, loading_effects(project, path)) for each in rivals)
        ):
            wanted.append((name, origin))
        loaded.add(path)
    return wanted + imports_of_submodules(project, facts, references, header, locate)


def _loaded_first(project: Project, source: str, destination: str) -> set[str]:
    """Gives the modules that the packages above both files load."""
    packages = (each for each in packages_above(source) & packages_above(destination) if project.read(each))
    return set().union(*(modules_loaded(project, package) for package in packages))


def _may_observe(project: Project, ours: Effects, paths: Collection[str]) -> bool:
    """Whether it matters that some modules have run before code with these effects does."""
    if is_too_much_to_read(project, paths):
        return True
    return any(shared_state(ours, loading_effects(project, path)) for path in sorted(paths))


def _can_be_repeated(facts: ModuleFacts, origin: Origin) -> bool:
    """Whether an import stands in the header. A copy of one with code above it would run before that code."""
    is_unrun = origin.guard is not None and is_type_checking(origin.guard)
    is_in_header = origin.unit <= facts.header_end
    return is_in_header and not (is_unrun or origin.alias.name == "*" or origin.unit in facts.traits.cyclic_imports)


def _loads_a_module_with_code(project: Project, importer: str, origin: Origin) -> bool:
    if path := project.modules.find(origin.target, importer):
        return path != importer and runs_statements(project, path)
    return isinstance(origin.node, ast.Import) and not is_harmless_import(origin.target)
