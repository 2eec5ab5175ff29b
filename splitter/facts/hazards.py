"""Code that depends on which module it stands in."""

import ast
import re

from splitter.facts.frames import find_frame_hazards
from splitter.facts.generated import Generated
from splitter.facts.introspection import find_resolved_annotations, module_name_dependence
from splitter.facts.module import ModuleFacts
from splitter.facts.namespace import (
    note_namespace_use,
    pin_for_star_imports,
    pin_namespace_calls,
    pin_readers,
    pin_unknown_names,
    pin_variables_in_namespace,
    wait_for_all,
)
from splitter.model.library import MODULE_ATTRIBUTES, MUTATING_METHODS
from splitter.model.references import AT_IMPORT, When
from splitter.model.statements import can_replace, decorator_names, is_main_guard, last_name
from splitter.model.units import Kind, Unit
from splitter.project import Project
from splitter.project.reach import directly_loaded

_UNPINNABLE = {"__doc__", "__spec__", "__loader__", "__path__", "__annotations__", "__cached__"}
_FIND_MODULES = {"import_module", "__import__", "get", "_convert_", "run_module", "files", "attach"}
_MODULE_OWN = {"__all__", "__getattr__", "__dir__", "__test__", "__lazy_modules__", "__builtins__"}
_MODULE_OWN |= _UNPINNABLE | MODULE_ATTRIBUTES
_PLAIN_VALUES = (ast.Constant, ast.Tuple, ast.List, ast.JoinedStr)
_FINDS_FILES = re.compile(r"get_data|resource_\w+|files|(open|read)_(text|binary)|Flask|Blueprint|PackageLoader")
_PACKAGING = ("setup.py", "setup.cfg", "pyproject.toml")
_OWN_CLASS = re.compile(rb"modules\[__name__\]\.__class__\s*=[^=]")
_OWN_FRAME = re.compile(rb"(?:_getframe\(0?\)|currentframe\(\))\.f_globals")


def find_hazards(project: Project, facts: ModuleFacts) -> None:
    _find_script(facts)
    _warn_of_second_run(project, facts)
    _pin_metadata(project, facts)
    _pin_above_renaming(facts)
    find_frame_hazards(facts)
    injectors = [unit for unit in facts.units if _pin_unit(facts, unit)]
    pin_unknown_names(facts, [*injectors, *pin_for_star_imports(facts)])
    _pin_for_outside_writes(facts)
    _pin_for_own_module_class(facts)
    pin_variables_in_namespace(facts)
    facts.traits.keeps_module_names = module_name_dependence(project, facts)
    find_resolved_annotations(project, facts)


def _find_script(facts: ModuleFacts) -> None:
    """A file with a `__main__` block; or one that nothing imports, outside any package, and that ends in a call."""
    traits, last = facts.traits, facts.units[-1] if facts.units else None
    traits.is_script = facts.path.endswith("__main__.py") or any(is_main_guard(unit.node) for unit in facts.units)
    stands_alone = facts.source.data.startswith(b"#!") or ("." not in facts.module and not facts.outside.importers)
    if last and stands_alone and not facts.path.endswith("__init__.py") and last.index not in traits.generated:
        call = last.node.value if isinstance(last.node, ast.Expr) else None
        if isinstance(call, ast.Call) and last_name(call) not in MUTATING_METHODS:
            traits.is_script = True
            facts.links.pins[last.index] = "starts the script"
            wait_for_all(facts, last)


def _warn_of_second_run(project: Project, facts: ModuleFacts) -> None:
    if not facts.traits.is_script or not facts.traits.has_side_effects:
        return
    loaded = directly_loaded(project, facts.path) - {facts.path}
    if importer := next((each for each in facts.outside.importers if each.path in loaded), None):
        facts.traits.warnings.append(
            f"{importer.path} imports this script, which runs it a second time. Code that moves will run only once."
        )


def _pin_metadata(project: Project, facts: ModuleFacts) -> None:
    """Build tools read `__version__` and the like out of the file's text."""
    packaging = [path for path in project.paths() if path.rpartition("/")[2] in _PACKAGING]
    for name, binders in facts.bindings.defined.items():
        is_text = all(isinstance(getattr(facts.units[index].node, "value", None), _PLAIN_VALUES) for index in binders)
        if re.fullmatch(r"__\w+__", name) and name not in _MODULE_OWN and (is_text or "version" in name):
            facts.traits.metadata.update(binders)
            readers = (path for path in packaging if re.search(f"{name}|dynamic".encode(), project.read(path) or b""))
            if reader := next(readers, None):
                facts.links.pins[binders[0]] = f"may be read from this file by {reader}"


def _pin_above_renaming(facts: ModuleFacts) -> None:
    """Moved code gets the `__name__` that the module ends up with, so what ran under another one stays."""
    renamings = [index for index, kind in facts.traits.generated.items() if kind is Generated.PINNED_NAME] or [0]
    first, last = renamings[0], renamings[-1]
    for unit in facts.units[0 if facts.is_renamed else first : last]:
        if unit.kind in (Kind.FUNCTION, Kind.CLASS) or any(ref.name == "__name__" for ref in unit.scan.references):
            facts.links.pins.setdefault(
                unit.index, f"runs under another `__name__` than line {facts.units[last].line} sets"
            )


def _pin_for_own_module_class(facts: ModuleFacts) -> None:
    """A forwarder can't be given to a module that sets its own class, or that goes by another's `__name__`."""
    own = (unit for unit in facts.units if unit.index not in facts.traits.generated)
    sets_class = any(_OWN_CLASS.search(facts.source.data, unit.start, unit.end) for unit in own)
    if sets_class or facts.is_renamed:
        names = {*facts.bindings.rebinders, *facts.outside.writes_by_name()}
        what = "class" if sets_class else "name"
        pin_readers(facts, names, f"which is rebound, in a module that sets its own {what}")


def _pin_unit(facts: ModuleFacts, unit: Unit) -> bool:
    """Pins a unit that can't leave. Returns whether it may bind names that the text doesn't show."""
    pins = facts.links.pins
    special = _MODULE_OWN.intersection(unit.scan.binds)
    if unit.index in facts.traits.generated:
        pins[unit.index] = ""
        return False
    if is_main_guard(unit.node):
        pins[unit.index] = "runs only when this file is the script"
        wait_for_all(facts, unit)
    elif special and unit.index not in facts.bindings.import_units:
        pins[unit.index] = "belongs to the module itself"
    elif _pin_module_attributes(facts, unit):
        return True
    if "global_enum" in (*unit.scan.bodies[AT_IMPORT].attributes, *decorator_names(unit.node)):
        pins.setdefault(unit.index, "puts its members into its module's namespace")
        return True
    reads_frames = any("f_globals" in body.attributes for body in unit.scan.bodies.values())
    if reads_frames and (own_frame := _OWN_FRAME.search(facts.source.data, unit.start, unit.end)):
        line = facts.source.line_at(own_frame.start())
        pins.setdefault(unit.index, f"reads its own frame's globals at line {line}")
        note_namespace_use(facts, unit, line, lists_names=False)
        return True
    if any(ref.name == "__all__" and ref.when is When.IMPORT for ref in unit.scan.bodies[AT_IMPORT].references):
        pins.setdefault(unit.index, "builds `__all__`")
    return pin_namespace_calls(facts, unit)


def _pin_module_attributes(facts: ModuleFacts, unit: Unit) -> bool:
    """Returns whether the unit gets hold of its own module object."""
    for reference in unit.scan.references:
        name, pins = reference.name, facts.links.pins
        if name[0] != "_" or name in facts.bindings.binders or reference.when is When.ANNOTATION:
            continue
        if name in _UNPINNABLE or (name in MODULE_ATTRIBUTES and not can_replace(facts.source, reference.node, name)):
            pins.setdefault(unit.index, f"reads `{name}` at line {reference.line}")
        elif name == "__name__":
            parent = unit.parents[reference.node]
            if isinstance(parent, ast.Call) and _FINDS_FILES.fullmatch(last_name(parent)):
                facts.traits.resource_line = reference.line
            subscript = isinstance(parent, ast.Subscript) and last_name(parent.value) == "modules"
            if subscript or (isinstance(parent, ast.Call) and last_name(parent) in _FIND_MODULES):
                pins.setdefault(unit.index, f"looks its own module up by `__name__` at line {reference.line}")
                note_namespace_use(facts, unit, reference.line, lists_names=last_name(parent) != "_convert_")
                return True
            if facts.traits.is_script:
                pins.setdefault(unit.index, f"reads `__name__` at line {reference.line}, which differs in a script")
    return False


def _pin_for_outside_writes(facts: ModuleFacts) -> None:
    for importer in facts.outside.importers:
        if line := importer.computed_write:
            facts.traits.warnings.append(
                f"{importer.path}:{line} assigns a computed name in {facts.module}. Only the names that this file "
                "spells out are passed on to the moved code."
            )
        if line := importer.namespace_write:
            place, text = f"{importer.path}:{line}", importer.source.line(line)
            if b"reload" in text:
                names = _pin_for_reload(facts, place)
            else:
                names = _spelled_names(facts, text) or _spelled_names(facts, importer.source.data)
            pin_readers(facts, names, f"which {place} replaces behind its back")
    for path in facts.outside.unreadable:
        facts.traits.warnings.append(
            f"{path} doesn't parse, so it was not read. Its imports of the old path still work."
        )


def _pin_for_reload(facts: ModuleFacts, place: str) -> set[str]:
    """Returns the names that a reload sets afresh."""
    state = [unit for unit in facts.units if unit.kind in (Kind.ASSIGNMENT, Kind.STATEMENT)]
    for unit in state:
        facts.links.pins.setdefault(unit.index, f"must run again when {place} reloads the module")
    return {name for unit in state for name in facts.names_of(unit)}


def _spelled_names(facts: ModuleFacts, text: bytes) -> set[str]:
    """The module's names that stand in a text as a string or as a keyword."""
    return {word.decode() for word in re.findall(rb"""(\w+)(?:["']|=)""", text)} & facts.bindings.binders.keys()
