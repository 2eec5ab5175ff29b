"""Decides which names the old path may lose under `--tidy`."""

import ast
import re
from collections.abc import Iterable, Set
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.drafting.forwarding import Forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.module_names import keeps_module_name
from splitter.drafting.old_path.effects import kept_for_effect
from splitter.drafting.outside_uses import names_in_text, taken_by_star, why_all_are_taken
from splitter.drafting.requests import ImportPosition
from splitter.facts.imported import file_of
from splitter.facts.module import ModuleFacts
from splitter.facts.namespace import words_in_strings
from splitter.imports import names_still_imported
from splitter.model.bindings import Origin
from splitter.model.exports import declared_all
from splitter.model.library import is_standard
from splitter.model.references import CALLS, Function, Import, When
from splitter.model.statements import bound_name, last_name, nested_statements, scope_bindings, string_value
from splitter.model.units import Kind, Unit
from splitter.rewrite.import_edits import comment_on


class Tidying(NamedTuple):
    droppable: frozenset[str]
    """Names that neither the code which stays nor the rest of the repository needs on the old path."""
    exported_imports: frozenset[str]
    """Imported names that are part of the module's interface."""
    taken_by_star: frozenset[str]
    has_star_importers: bool


def plan_tidying(plan: ImportPlan, forwarding: Forwarding, staying: list[Unit]) -> Tidying | None:
    """Returns `None` where some code may take any name, so that all must stay."""
    context, facts = plan.context, plan.context.facts
    if why_all_are_taken(context):
        return None
    bindings = facts.bindings
    has_all = "__all__" in bindings.binders
    by_star = frozenset() if has_all else taken_by_star(context.project, facts)
    exported = {name for name, origins in bindings.imported.items() if any(_is_export(facts, o) for o in origins)}
    exported |= _moved_earlier(context)
    candidates = _moved_internals(context) | _moved_imports(context) | (_idle_imports(plan) - exported)
    candidates -= by_star | _listed(facts) | _needed_by_the_change(plan, staying)
    candidates -= {name for names in forwarding.copies.values() for name in names}
    if candidates:
        candidates -= names_in_text(context.project, facts)
        candidates -= facts.outside.writes_by_name().keys() - forwarding.retargeted.keys()
        candidates -= names_still_imported(plan, forwarding, candidates)
        candidates -= kept_for_effect(plan, candidates)
    has_stars = any("*" in importer.taken for importer in facts.outside.importers)
    return Tidying(_in_whole_guards(facts, candidates, staying), frozenset(exported | by_star), by_star, has_stars)


def declared_names(facts: ModuleFacts) -> frozenset[str]:
    """Reads `__all__`. Where names are added in ways that can't be followed, gives those that it starts with."""
    first = [facts.units[index].node for index in facts.bindings.binders.get("__all__", [])[:1]]
    start = [node for node in first if isinstance(node, ast.stmt)]
    return frozenset(declared_all(facts.source.tree.body) or declared_all(start) or ())


def _listed(facts: ModuleFacts) -> Set[str]:
    """Finds every name that may be in `__all__`."""
    if facts.traits.built_all:
        return {*facts.traits.built_all, *declared_names(facts)}
    if "__all__" not in facts.bindings.binders or declared_all(facts.source.tree.body) is not None:
        return declared_names(facts)
    users = [unit for unit in facts.units if b"__all__" in facts.source.data[unit.start : unit.end]]
    # A function that adds to `__all__` may be a decorator, and then any definition may be in it.
    is_open = any(unit.kind in (Kind.FUNCTION, Kind.CLASS) for unit in users)
    decorated = (name for unit in facts.units if is_open and unit.kind is not Kind.IMPORT for name in unit.scan.binds)
    return {*decorated, *_words(facts.source.data[unit.start : unit.end] for unit in users)}


def _moved_internals(context: MoveContext) -> set[str]:
    """Finds the moved definitions that are private, as type variables are. A test module has no public ones."""
    defined = context.facts.bindings.defined
    moved = (name for name in defined if context.path_defining(name) != context.source and context.is_reexported(name))
    traits, is_test_file = context.facts.traits, context.facts.is_test_file
    is_test = is_test_file(context.source)
    collected = {*traits.tests_collected_here, *(i for i in traits.tests if not is_test_file(context.path_of(i)))}
    moved = (name for name in moved if defined[name][-1] not in collected)
    variables = {unit.label for unit in context.facts.units if _is_type_variable(unit)}
    return {name for name in moved if is_test or name in variables or (name[0] == "_" and not name.endswith("__"))}


def _moved_imports(context: MoveContext) -> set[str]:
    """Finds the names that a moved block, such as a `try` that sets a flag, only imports for the module's own use."""
    facts, found = context.facts, set()
    for unit in (unit for unit in facts.code if unit.kind is Kind.STATEMENT and not context.stays(unit.index)):
        for name, binders in scope_bindings([node for node in unit.nodes if isinstance(node, ast.stmt)]).items():
            aliases = (alias for node in binders if isinstance(node, Import) for alias in node.names)
            is_marked = any(alias.asname == alias.name == name for alias in aliases)
            is_imported = all(isinstance(node, Import) for node in binders) and not is_marked
            if is_imported and facts.bindings.defined.get(name) == [unit.index] and name in facts.names_read:
                found.add(name)
    return found


def _is_type_variable(unit: Unit) -> bool:
    call = getattr(unit.node, "value", None)
    return isinstance(call, ast.Call) and last_name(call) in ("TypeVar", "ParamSpec", "TypeVarTuple")


def _moved_earlier(context: MoveContext) -> set[str]:
    """Finds the public definitions that an earlier step or split took out, and that the module imports back."""
    facts = context.facts
    public = ((name, origins[-1]) for name, origins in facts.bindings.imported.items() if not name.startswith("_"))
    paths = ((name, file_of(context.project, facts.path, origin) or "") for name, origin in public)
    is_test = facts.is_test_file(context.source)
    return {
        name
        for name, path in paths
        if not is_test and (path in context.placement.made_earlier or facts.may_be_split_off(path))
    }


def _idle_imports(plan: ImportPlan) -> set[str]:
    """Finds the imported names that were there to be used, and whose statements no code must follow."""
    context, facts = plan.context, plan.context.facts
    ordering = {*facts.links.preludes, *facts.links.awaits.values(), *facts.traits.cyclic_imports}
    copied = {
        request.name
        for path in context.destinations
        for request in plan.requests.by_module[path]
        if plan.position(request) is ImportPosition.TOP or request.is_for_checkers
    }

    def can_go(name: str, origin: Origin) -> bool:
        is_plain = origin.alias.name != "*" and origin.unit in facts.bindings.import_units
        # `import a.b` also makes `b` an attribute of `a`, for everybody.
        is_loaded = not origin.is_dotted or "." not in origin.target or is_standard(origin.target) or name in copied
        return is_plain and is_loaded and origin.unit not in ordering and facts.is_read(name, origin)

    imported = facts.bindings.imported
    return {name for name in imported if all(can_go(name, origin) for origin in imported[name])}


def _is_export(facts: ModuleFacts, origin: Origin) -> bool:
    """Whether an import is there, at least in part, for other modules to take the name from this one."""
    if not isinstance(origin.node, ast.ImportFrom) or origin.alias.name == "*":
        return origin.alias.asname == origin.alias.name or bool(origin.spelled)
    comments = (comment_on(facts.source, line) for line in (origin.node.lineno, origin.alias.lineno))
    is_marked = origin.alias.asname == origin.alias.name or any(re.search(r"F401|unused-import", c) for c in comments)
    is_from_own_package = facts.path.endswith("__init__.py") and origin.target.startswith(f"{facts.module}.")
    name = bound_name(origin.alias)
    return is_marked or (is_from_own_package and not name.startswith("_")) or name not in facts.names_read


def _needed_by_the_change(plan: ImportPlan, staying: list[Unit]) -> set[str]:
    """Finds the names that staying or moved code looks up on the old module."""
    context, facts = plan.context, plan.context.facts
    code = [unit for unit in staying if unit.index not in facts.bindings.import_units]
    needed = {reference.name for unit in code for reference in unit.scan.references}
    needed -= {name for name in facts.bindings.rebinders if context.path_defining(name) != context.source}
    needed.update(name for unit in code for name in unit.scan.binds)  # or it would keep an earlier value
    needed |= _words(re.findall(rb"(?:>>>|\.\.\.) .*", b"".join(facts.source.data[u.start : u.end] for u in code)))
    needed |= {name for deletion in facts.bindings.deletions if context.stays(deletion.unit) for name in deletion.names}
    if facts.traits.is_script:  # `timeit` and `cProfile.run` look the names in a text up in `__main__`.
        needed.update(*(words_in_strings(unit.node) for unit in facts.code))
    only_called = _only_called(facts)
    for path in context.existing:
        if any(importer.path == path and "*" in importer.taken for importer in facts.outside.importers):
            read = {reference.name for unit in context.units[path] for reference in unit.scan.references}
            needed |= read & facts.bindings.imported.keys()
    for path in context.destinations:
        lookups = (each for each in plan.requests.by_module[path] if plan.position(each) is ImportPosition.LOOKUP)
        needed.update(request.name for request in lookups)
        for unit in (unit for unit in context.units[path] if keeps_module_name(context, unit)):
            # Pickles and a class's annotations are resolved in the module that `__module__` names.
            needed.update(unit.scan.binds if _has_a_module(unit) and unit.label not in only_called else ())
            needed |= _in_field_annotations(unit)
    return needed


def _only_called(facts: ModuleFacts) -> set[str]:
    """Finds the plain functions that the module never hands on, so that none can end up in a pickle."""
    passed = {each.name for unit in facts.units for each in unit.scan.references if each.use not in CALLS}
    functions = (unit.node for unit in facts.units if isinstance(unit.node, Function))
    plain = {node.name for node in functions if not node.decorator_list}
    return plain - passed - {name for importer in facts.outside.importers for name in importer.taken}


def _in_field_annotations(unit: Unit) -> set[str]:
    """Finds the names in the annotations of a unit's classes. A method's are resolved in its own globals."""
    annotations = [each for each in unit.scan.references if each.when is When.ANNOTATION]
    classes = (node for node in ast.walk(unit.node) if isinstance(node, ast.ClassDef)) if annotations else ()
    fields = (node for each in classes for node in nested_statements(each.body) if isinstance(node, ast.AnnAssign))
    lines = {line for node in fields for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)}
    return {each.name for each in annotations if each.line in lines}


def _has_a_module(unit: Unit) -> bool:
    """Whether a unit may make a function or class, as `Point = namedtuple("Point", ...)` does."""
    if unit.kind is not Kind.ASSIGNMENT:
        return True
    call = getattr(unit.node, "value", None)
    if not isinstance(call, ast.Call) or _is_type_variable(unit):
        return False
    return unit.label in map(string_value, call.args[:1])


def _in_whole_guards(facts: ModuleFacts, names: Set[str], staying: list[Unit]) -> frozenset[str]:
    """Keeps what an `if` or `try` around imports binds and reads, unless all of it can go."""
    result = set(names)
    guards = [unit for unit in staying if unit.index in facts.bindings.import_units and unit.kind is not Kind.IMPORT]
    while kept := [unit for unit in guards if not result.issuperset(unit.scan.binds)]:
        guards = [unit for unit in guards if unit not in kept]
        result -= {name for unit in kept for name in (*unit.scan.binds, *(ref.name for ref in unit.scan.references))}
    return frozenset(result)


def _words(texts: Iterable[bytes]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text.decode())}
