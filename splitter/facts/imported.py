"""What importing another module does, beyond binding a name."""

import ast
import re
from collections.abc import Collection
from weakref import WeakKeyDictionary

from splitter.errors import SplitterError
from splitter.facts.effects import module_effects
from splitter.facts.module import ModuleFacts
from splitter.facts.ordering import shared_state
from splitter.facts.state import Effects
from splitter.model.bindings import Origin
from splitter.model.library import INERT_PACKAGES, is_standard
from splitter.model.references import Function, Import
from splitter.model.statements import (
    bound_name,
    dotted_parts,
    is_main_guard,
    is_type_checking,
    last_name,
    nested_statements,
)
from splitter.model.units import Unit
from splitter.project import Project

_WRAPS = re.compile(
    r"cache|deprecat|doc|wrap|compat|propert|module|skip|no_|with_|context|class|export|typed|final", re.I
)
"""Words in the names of decorators that only wrap or mark."""

_loading_effects: WeakKeyDictionary[Project, dict[str, Effects]] = WeakKeyDictionary()


def file_of(project: Project, importer: str, origin: Origin) -> str | None:
    """The project's module that an import loads last."""
    names = [origin.target, origin.target.rpartition(".")[0]]
    return next((found for name in names if name and (found := project.modules.find(name, importer))), None)


def _acts_when_imported(project: Project, importer: str, origin: Origin) -> bool:
    path = file_of(project, importer, origin)
    return path is not None and path != importer and module_acts(project, path)


def _statements(project: Project, path: str) -> list[ast.stmt]:
    """What runs when a module is imported."""
    try:
        body = project.source(path).tree.body
    except SplitterError:
        return []
    return list(nested_statements([node for node in body if not is_main_guard(node)]))


def runs_statements(project: Project, path: str) -> bool:
    """Whether a module calls or changes anything at all as it loads."""
    statements = _statements(project, path)
    statements += [inner for node in statements if isinstance(node, ast.ClassDef) for inner in node.body]
    if module_acts(project, path) or any(isinstance(node, ast.ClassDef) and node.bases for node in statements):
        return True
    evaluated = (
        node.args if isinstance(node, Function) else node
        for node in statements
        if isinstance(node, Function) or isinstance(getattr(node, "value", None), ast.expr)
    )
    return any(isinstance(each, ast.Call) for node in evaluated for each in ast.walk(node))


def module_acts(project: Project, path: str) -> bool:
    """Whether a module's top level changes or commands something that it imported, or registers with it."""
    statements = _statements(project, path)
    foreign = {
        bound_name(alias)
        for node in statements
        if isinstance(node, Import)
        for alias in node.names
        if getattr(node, "level", 0) or not _is_inert(getattr(node, "module", None) or alias.name)
    }
    foreign.add("print")
    for node in statements:
        acts: list[ast.expr] = [
            each for each in getattr(node, "decorator_list", ()) if not _WRAPS.search(last_name(each))
        ]
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            acts.append(node.value)
        elif isinstance(node, ast.Assign):
            acts += [target.value for target in node.targets if isinstance(target, ast.Attribute | ast.Subscript)]
        subjects = (each.func if isinstance(each, ast.Call) else each for each in acts)
        if any(foreign.intersection(dotted_parts(subject)[:1]) for subject in subjects):
            return True
    return False


def imports_for_effect(project: Project, facts: ModuleFacts, used_too: bool) -> list[tuple[str, Origin]]:
    """Imports that are there for what they do: whole modules that nothing reads, and the project's that act."""
    found = []
    for name, origins in facts.bindings.imported.items():
        is_unread = name not in facts.names_read
        for origin in origins if used_too or is_unread else ():
            if _can_be_repeated(facts, origin) and (
                (is_unread and _loads_a_module_with_code(project, facts.path, origin))
                or _acts_when_imported(project, facts.path, origin)
            ):
                found.append((name, origin))
    return found


def imports_to_follow(
    project: Project, facts: ModuleFacts, units: list[Unit], repeated: list[Origin], made_earlier: Collection[str]
) -> list[tuple[str, Origin]]:
    """One import for each module in the header that shares state with the units, and so must run before them.

    The pieces of an earlier split must also run before the `repeated` imports, as their code once stood above those.
    """
    ours = Effects.of_all(facts.traits.effects[unit.index] for unit in units if unit.index in facts.traits.effects)
    files = [file for origin in repeated if (file := file_of(project, facts.path, origin))]
    siblings = f"{facts.path.removesuffix('.py')}_"
    found: dict[str, tuple[str, Origin]] = {}
    for name, origins in facts.bindings.imported.items():
        for origin in origins:
            path = file_of(project, facts.path, origin)
            if not path or path == facts.path or path in found or not _can_be_repeated(facts, origin):
                continue
            is_piece = path in made_earlier or path.startswith(siblings)
            rivals = [ours, *(loading_effects(project, file) for file in files if is_piece and file != path)]
            # Nearly all code reads something of the project, and reading every imported module would take long.
            is_likely = is_piece or ours.changes_project or (origin.is_dotted and not facts.is_read(name, origin))
            if is_likely and any(shared_state(each, loading_effects(project, path)) for each in rivals):
                found[path] = name, origin
    return list(found.values())


def loading_effects(project: Project, path: str) -> Effects:
    """All that a module's own statements do as it loads."""
    known = _loading_effects.setdefault(project, {})
    if path not in known:
        known[path] = Effects.of_all(module_effects(project, path).values() if runs_statements(project, path) else ())
    return known[path]


def _can_be_repeated(facts: ModuleFacts, origin: Origin) -> bool:
    """Not one with code above it, since a copy would run before that code."""
    is_unrun = origin.guard is not None and is_type_checking(origin.guard)
    is_in_header = origin.unit <= facts.header_end
    return is_in_header and not (is_unrun or origin.alias.name == "*" or origin.unit in facts.traits.cyclic_imports)


def _loads_a_module_with_code(project: Project, importer: str, origin: Origin) -> bool:
    if path := project.modules.find(origin.target, importer):
        return path != importer and runs_statements(project, path)
    return isinstance(origin.node, ast.Import) and not _is_inert(origin.target)


def _is_inert(module: str) -> bool:
    return is_standard(module) or module.partition(".")[0] in INERT_PACKAGES
