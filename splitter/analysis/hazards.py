"""Code that depends on which module it stands in."""

import ast
import re

from splitter.analysis.bindings import Presence
from splitter.analysis.facts import ModuleFacts
from splitter.analysis.frames import find_frame_hazards
from splitter.analysis.generated import Generated
from splitter.analysis.introspection import find_resolved_annotations, module_name_dependence
from splitter.analysis.library import BUILTINS, MUTATING_METHODS
from splitter.analysis.linking import can_replace
from splitter.analysis.references import AT_IMPORT, Use, When
from splitter.analysis.statements import is_main_guard, last_name, string_value
from splitter.analysis.units import Kind, Unit
from splitter.project import Project
from splitter.project.reach import directly_loaded

MODULE_ATTRIBUTES = {"__name__", "__file__", "__package__"}
"""A unit that reads one of these can move, with the old value pinned."""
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
    _pin_unknown_names(facts, injectors)
    _pin_for_outside_writes(facts)
    _pin_for_own_module_class(facts)
    _pin_variables_in_namespace(facts)
    facts.traits.keeps_module_names = module_name_dependence(project, facts)
    find_resolved_annotations(project, facts)


def parents_in(unit: Unit) -> dict[ast.AST, ast.AST]:
    return {child: node for top in unit.nodes for node in ast.walk(top) for child in ast.iter_child_nodes(node)}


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
            _wait_for_all(facts, last)


def _warn_of_second_run(project: Project, facts: ModuleFacts) -> None:
    if not facts.traits.is_script or not facts.traits.acting:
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


def _pin_variables_in_namespace(facts: ModuleFacts) -> None:
    """A variable that has moved is served by the forwarder, and so is not in `globals()`."""
    pins, bindings = facts.links.pins, facts.bindings
    for name, rebinders in bindings.rebinders.items():
        if name not in bindings.binders and not name.startswith("_") and "__all__" not in bindings.binders:
            pins.setdefault(rebinders[0], f"alone binds `{name}`, so `import *` finds that only after it has run")
    looking = [unit for unit in facts.units if unit.index in pins and unit.index not in facts.traits.generated]
    for unit, call in [(each, found) for each in looking for found, _ in each.scan.namespace_calls]:
        text = facts.source.data[unit.start : unit.end].decode()
        for name, rebinders in bindings.rebinders.items():
            # Text that `eval` gets from elsewhere is beyond reading, and is warned of.
            if last_name(call) not in ("eval", "exec") or name in text:
                pins.setdefault(rebinders[0], f"rebinds `{name}`, which line {call.lineno} may look up by its name")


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
        _pin_readers(
            facts, names, f"which is rebound, in a module that sets its own {'class' if sets_class else 'name'}"
        )


def _pin_unit(facts: ModuleFacts, unit: Unit) -> bool:
    """Pins a unit that can't leave. Returns whether it may bind names that the text doesn't show."""
    pins = facts.links.pins
    special = _MODULE_OWN.intersection(unit.scan.binds)
    if unit.index in facts.traits.generated:
        pins[unit.index] = ""
        return False
    if is_main_guard(unit.node):
        pins[unit.index] = "runs only when this file is the script"
        _wait_for_all(facts, unit)
    elif special and unit.index not in facts.bindings.import_units:
        pins[unit.index] = "belongs to the module itself"
    elif _pin_module_attributes(facts, unit):
        return True
    if "global_enum" in unit.scan.bodies[AT_IMPORT].attributes or any(
        last_name(decorator) == "global_enum" for decorator in getattr(unit.node, "decorator_list", ())
    ):
        pins.setdefault(unit.index, "puts its members into its module's namespace")
        return True
    reads_frames = any("f_globals" in body.attributes for body in unit.scan.bodies.values())
    if reads_frames and (own_frame := _OWN_FRAME.search(facts.source.data, unit.start, unit.end)):
        line = facts.source.line_at(own_frame.start())
        pins.setdefault(unit.index, f"reads its own frame's globals at line {line}")
        _reaches_namespace(facts, unit, line, lists_names=False)
        return True
    if any(ref.name == "__all__" and ref.when is When.IMPORT for ref in unit.scan.bodies[AT_IMPORT].references):
        pins.setdefault(unit.index, "builds `__all__`")
    calls = [call for call, _ in unit.scan.namespace_calls if not _is_harmless(facts, unit, call)]
    return bool(calls) and _pin_namespace_calls(facts, unit, calls)


def _is_harmless(facts: ModuleFacts, unit: Unit, call: ast.Call) -> bool:
    """Not the builtin at all; or it runs a fixed text that names nothing from the module's other units."""
    if last_name(call) in facts.bindings.binders:
        return True
    code = call.args[0] if call.args else None
    if isinstance(code, ast.Call) and last_name(code) == "compile" and code.args:
        code = code.args[0]
    if (text := string_value(code)) is None:
        return False
    words = set(re.findall(r"\w+", text))
    defines = set(re.findall(r"(?:def|class|import|as) +(\w+)|(\w+) *=[^=]", text))
    own = set(unit.scan.binds)
    return words & facts.bindings.binders.keys() <= own and all("".join(pair) in own for pair in defines)


def _pin_module_attributes(facts: ModuleFacts, unit: Unit) -> bool:
    """Returns whether the unit gets hold of its own module object."""
    for reference in unit.scan.references:
        name, pins = reference.name, facts.links.pins
        if name[0] != "_" or name in facts.bindings.binders or reference.when is When.ANNOTATION:
            continue
        if name in _UNPINNABLE or (name in MODULE_ATTRIBUTES and not can_replace(facts.source, reference.node, name)):
            pins.setdefault(unit.index, f"reads `{name}` at line {reference.line}")
        elif name == "__name__":
            parent = parents_in(unit)[reference.node]
            if isinstance(parent, ast.Call) and _FINDS_FILES.fullmatch(last_name(parent)):
                facts.traits.resource_line = reference.line
            subscript = isinstance(parent, ast.Subscript) and last_name(parent.value) == "modules"
            if subscript or (isinstance(parent, ast.Call) and last_name(parent) in _FIND_MODULES):
                pins.setdefault(unit.index, f"looks its own module up by `__name__` at line {reference.line}")
                _reaches_namespace(facts, unit, reference.line, lists_names=last_name(parent) != "_convert_")
                return True
            if facts.traits.is_script:
                pins.setdefault(unit.index, f"reads `__name__` at line {reference.line}, which differs in a script")
    return False


def _pin_namespace_calls(facts: ModuleFacts, unit: Unit, calls: list[ast.Call]) -> bool:
    parents = parents_in(unit)
    injects = False
    for call in calls:
        function, parent = last_name(call), parents.get(call)
        if function in ("eval", "exec"):
            injects |= function == "exec"
            facts.traits.warnings.append(
                f"{facts.path}:{call.lineno}: `{function}` runs text that splitter can't read. It stays in the old "
                "module, which still has every name."
            )
        looks_up = isinstance(parent, ast.Compare) or getattr(parent, "attr", "") == "get" or function == "eval"
        looks_up |= isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Load)
        assigns = isinstance(parent, ast.Subscript) or getattr(parent, "attr", "") in ("update", "setdefault")
        lists_names = not (looks_up or assigns or function == "exec" or isinstance(parent, ast.Call | ast.BinOp))
        iterates = getattr(parent, "attr", "") in ("items", "keys", "values", "copy")
        injects |= not (looks_up or iterates or isinstance(parent, ast.For | ast.comprehension) or function == "dir")
        facts.links.pins.setdefault(unit.index, f"uses `{function}()` at line {call.lineno}")
        _reaches_namespace(facts, unit, call.lineno, lists_names or last_name(parent) in ("list", "set", "sorted"))
    return injects


def _reaches_namespace(facts: ModuleFacts, unit: Unit, line: int, lists_names: bool) -> None:
    if lists_names:
        facts.traits.namespace_line = facts.traits.namespace_line or line
    keys = {key for call, key in unit.scan.namespace_calls if call.lineno == line}
    keys |= {key for key, body in unit.scan.bodies.items() for ref in body.references if ref.line == line}
    bodies = {(unit.index, key) for key in keys}
    runners = [index for index, run in facts.links.runs.items() if run & bodies]
    for index in [unit.index, *runners] if AT_IMPORT in keys else runners:
        facts.links.pins.setdefault(index, f"may run code that reaches the module's namespace at line {line}")
        _wait_for_all(facts, facts.units[index])


def _wait_for_all(facts: ModuleFacts, unit: Unit) -> None:
    needs = facts.links.needs[unit.index]
    for earlier in facts.units[: unit.index]:
        if earlier.scan.binds and earlier.index not in facts.bindings.import_units:
            needs.setdefault(earlier.index, earlier.label)
    for name, binders in facts.bindings.defined.items():
        if binders[0] < unit.index < binders[-1]:  # Only a name's last value could be imported back.
            for index in binders:
                facts.links.pins.setdefault(index, f"binds `{name}`, which line {unit.line} may look up midway")


def _pin_unknown_names(facts: ModuleFacts, injectors: list[Unit]) -> None:
    bindings, pins = facts.bindings, facts.links.pins
    for star in bindings.blind_stars:
        if star.unit not in bindings.import_units:
            pins.setdefault(star.unit, "holds a star import")
            injectors = [*injectors, facts.units[star.unit]]
    for star in bindings.opaque_stars:
        line = star.node.lineno
        for unit in facts.units[star.unit + 1 :]:
            facts.links.follows[unit.index].add(star.unit)
        for unit in facts.units[: star.unit]:
            if any(not name.startswith("_") for name in facts.names_of(unit)):
                pins.setdefault(unit.index, f"may be replaced by the star import at line {line}")
    if not injectors:
        return
    known = {*bindings.binders, *bindings.rebinders, *BUILTINS, *MODULE_ATTRIBUTES}
    for unit in (unit for unit in facts.units if unit.index not in bindings.import_units):
        unknown = [ref for ref in unit.scan.references if ref.name not in known and ref.when is not When.ANNOTATION]
        expects_absence = b"NameError" in facts.source.data[unit.start : unit.end]
        for reference in unknown:
            if (
                reference.when is When.CALL
                and not expects_absence
                and can_replace(facts.source, reference.node, reference.name)
            ):
                _look_up_on_source(facts, unit, reference.name, injectors[-1])
            else:
                pins.setdefault(
                    unit.index, f"reads `{reference.name}`, which line {injectors[0].line} may bind dynamically"
                )
    assigned = {text.decode() for unit in injectors for text in _assigned_names(facts, unit)} & bindings.binders.keys()
    handles = {name for unit in injectors if unit.kind is Kind.ASSIGNMENT for name in unit.scan.binds}
    for unit in facts.units:
        changed = (ref for ref in unit.scan.references if ref.name in handles and ref.use is Use.MUTATE)
        assigned.update(reference.attributes[0] for reference in changed)
    _pin_readers(facts, assigned, f"which may be rebound through the module's namespace (line {injectors[0].line})")


def _look_up_on_source(facts: ModuleFacts, unit: Unit, name: str, binder: Unit) -> None:
    """Has a name that no statement shows treated as a variable of the source."""
    bindings = facts.bindings
    bindings.defined[name] = bindings.rebinders[name] = [binder.index]
    bindings.presence[name] = Presence.MAYBE
    if unit is not binder:
        facts.links.calls[unit.index][binder.index] += 1
    for index, run in facts.links.runs.items():
        if index > binder.index and any(key[0] == unit.index for key in run):
            facts.links.needs[index].setdefault(binder.index, name)


def _assigned_names(facts: ModuleFacts, unit: Unit) -> list[bytes]:
    """What a unit seems to assign in a namespace: `["name"] = `, `"name",`, `].name = ` or `(name=`."""
    pattern = rb"""["'](\w+)["']\s*(?:\]\s*\S?=[^=]|[,:])|(?:\]\.|[(,]\s*)(\w+)\s*\S?=[^=]"""
    return [b"".join(groups) for groups in re.findall(pattern, facts.source.data[unit.start : unit.end])]


def _pin_readers(facts: ModuleFacts, names: set[str], why: str) -> None:
    for unit in facts.units if names else ():
        for reference in unit.scan.references:
            if reference.name in names and reference.when is When.CALL:
                facts.links.pins.setdefault(unit.index, f"reads `{reference.name}`, {why}")


def _pin_for_outside_writes(facts: ModuleFacts) -> None:
    for importer in facts.outside.importers:
        if line := importer.computed_write:
            facts.traits.warnings.append(
                f"{importer.path}:{line} assigns a computed name in {facts.module}. Only the names that this file "
                "spells out are passed on to the moved code."
            )
        if line := importer.namespace_write:
            place = f"{importer.path}:{line}"
            if b"reload" in importer.source.line(line):
                state = [unit for unit in facts.units if unit.kind in (Kind.ASSIGNMENT, Kind.STATEMENT)]
                for unit in state:
                    facts.links.pins.setdefault(unit.index, f"must run again when {place} reloads the module")
                names = {name for unit in state for name in facts.names_of(unit)}
            else:
                texts = (importer.source.line(line), importer.source.data)
                spelled = ({word.decode() for word in re.findall(rb"""(\w+)(?:["']|=)""", text)} for text in texts)
                names = next((each for each in spelled if not each.isdisjoint(facts.bindings.binders)), set())
            _pin_readers(facts, names & facts.bindings.binders.keys(), f"which {place} replaces behind its back")
    for path in facts.outside.unreadable:
        facts.traits.warnings.append(
            f"{path} doesn't parse, so it was not read. Its imports of the old path still work."
        )
