"""Finds what a unit changes and reads when it runs, following its calls through the project's own code."""

import ast
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from splitter.facts.foreign import ForeignNames
from splitter.facts.purity import CONSTRUCTORS, OutsideUse, PurityReader
from splitter.facts.state import OUTSIDE, OWN, PROJECT, Effects, State, States
from splitter.facts.values import Code, Instance
from splitter.libraries import Behaviour, Column, behaviour_of, is_listed
from splitter.model import library
from splitter.model.bindings import read_bindings
from splitter.model.definitions import DISPLAYS, CodeIndex, Definition, Target
from splitter.model.imported_names import imported_names
from splitter.model.library import is_standard
from splitter.model.references import AT_IMPORT, CALLS, LAMBDAS, Body, Function, Import, Reference, Use, When
from splitter.model.scopes import parameters_of
from splitter.model.statements import is_main_guard, last_name, nested_statements, target_names
from splitter.model.units import Kind, Unit, split_units
from splitter.project import Project
from splitter.project.modules import absolute_name
from splitter.project.risks import Allowances, RiskKind

_MOST_ENTRIES_READ = 100
_CONTAINERS = {"list", "dict", "set", "bytearray", "deque", "defaultdict", "OrderedDict", "Counter", "count", "iter"}
_ONLY_STORE_OR_SHOW = {"print", *library.MUTATING_METHODS, *library.LOGGING_METHODS}


_Step = tuple[Definition, str]
"""Running a definition's function or method of that name; for a class, also those of its ancestors."""


def module_effects(project: Project, path: str) -> Iterator[tuple[Unit, Effects]]:
    """Yields what each statement of a module does as the module loads."""
    units = split_units(project.source(path))
    bindings = read_bindings(project, path, units)
    reader = EffectReader(CodeIndex(project, path, units, bindings))
    code = (unit for unit in units if unit.kind is not Kind.PREAMBLE and unit.index not in bindings.import_units)
    return ((unit, reader.of_unit(unit, units)) for unit in code)


def is_waived(allow: Allowances, kind: RiskKind, unit: Unit, use: OutsideUse) -> bool:
    return allow.covers(kind, *use.names, *unit.scan.binds)


class EffectReader:
    def __init__(self, index: CodeIndex) -> None:
        self.index = index
        self.module = index.project.modules.name_of(index.path)
        self._folders = {posixpath.dirname(index.path), index.path.removesuffix(".py")}
        self._direct: dict[_Step, tuple[Effects, set[_Step]]] = {}
        self.states = States(index)
        self.foreign = ForeignNames(index)
        self._purity = PurityReader(self.foreign.values)
        self._first_unknown: dict[int | None, OutsideUse] = {}
        self._consumable: dict[Definition, bool] = {}
        self._listed: dict[Definition, set[_Step]] = {}
        self._operators = cache(self._find_operators)
        self._steps_in, self._combined_once = cache(self._find_steps_in), cache(self._find_combined)

    def of_unit(self, unit: Unit, units: Sequence[Unit]) -> Effects:
        """`units` are all those of the module."""
        body = unit.scan.bodies[AT_IMPORT]
        effects = Effects()
        if is_main_guard(unit.node):
            return effects
        steps = self._read_body(self.index.path, body, effects, at_top=True)
        if any(each.name == "type" and each.use in CALLS for each in body.references):  # It may make a subclass.
            named = (self.index.resolve(self.index.path, each.name, ()).definition for each in body.references)
            steps.update(*(self._subclass(each, effects) for each in named if each and each.is_class))
        effects.absorb(self._combined(steps))
        effects.stores = set(effects.writes)
        used = [reference for reference in body.references if reference.when is When.IMPORT]
        commands = [reference for reference in used if reference.use is Use.COMMAND]
        may_call = body.calls_unknown or any(
            (each.name, *each.attributes)[-1] not in _ONLY_STORE_OR_SHOW for each in commands
        )
        if may_call or effects.calls_unknown or any(_takes_callback(reference) for reference in used):
            self._run_callbacks(unit, used, effects)
        if commands or effects.changes_arguments:
            effects.writes |= self._arguments(used, classes_too=bool(commands))
        if isinstance(unit.node, ast.For):
            self._change_items(unit.node, used, effects)
        if body.changes_results:
            effects.writes |= {state for state in effects.reads if state[0] == OWN and self._is_data(state[1])}
        self._add_suspicions(unit, units, used, effects)
        return effects

    def _add_suspicions(self, unit: Unit, units: Sequence[Unit], used: list[Reference], effects: Effects) -> None:
        allow, path = self.index.project.settings.allow, self.index.path
        effects.outside = self._outside_uses(unit, units)
        unknown = (use for use in effects.outside if use.behaviour is Behaviour.UNKNOWN)
        if not all(is_waived(allow, RiskKind.ORDER, unit, use) for use in unknown):
            effects.suspected.add(OUTSIDE)
        imported = (each for node in unit.scan.bodies[AT_IMPORT].imports for each in imported_names(node, ""))
        if effects.outside or any(not is_standard(each.module) for each in imported):
            effects.reads.add(OUTSIDE)
        if effects.may_change_arguments:
            effects.suspected |= self._arguments(used, classes_too=False)
            passed = (each for each in used if each.use is Use.ARGUMENT)
            names = (name for each in passed for name in self.foreign.of_name(path, each.name, each.attributes))
            effects.suspected |= {OUTSIDE for name in names if is_listed(Column.VARIABLES, name)}
        effects.sets_up = effects.changes_outside and unit.kind not in (Kind.FUNCTION, Kind.CLASS)

    def _outside_uses(self, unit: Unit, units: Sequence[Unit]) -> list[OutsideUse]:
        """Reads a unit. Unless it may be waived, a huge literal's first unknown call stands for all below it."""
        if unit.literal in self._first_unknown:
            return [self._first_unknown[unit.literal]]
        entries = (node for index in unit.entries for node in units[index].nodes)
        uses = self._purity.outside_uses(self.index.path, unit.nodes, skip=entries)
        is_huge = unit.literal is not None and len(units[unit.literal].entries) > _MOST_ENTRIES_READ
        if (
            is_huge
            and uses
            and uses[0].behaviour is Behaviour.UNKNOWN
            and not self.index.project.settings.allow.entries
        ):
            self._first_unknown[unit.literal] = uses[0]
        return uses

    def add_indirect_calls(self, effects: Effects, bodies: Iterable[tuple[Unit, str]]) -> None:
        """Adds the effects of every function within reach of code that calls a variable."""
        steps: set[_Step] = set().union(*(self._steps_in(*body) for body in bodies))
        effects.absorb(self._combined(steps))

    def _find_steps_in(self, unit: Unit, key: str) -> set[_Step]:
        own = (self.index.local(self.index.path, name) for name in unit.scan.binds)
        steps = {(each, key) for each in own if isinstance(each, Definition)}
        return steps.union(self._imported_functions(unit.scan.bodies[key]))

    def _imported_functions(self, body: Body) -> Iterator[_Step]:
        """Yields the project's functions that a body hands on."""
        path = self.index.path
        for reference in body.references:
            if reference.use is Use.ARGUMENT and isinstance(self.index.local(path, reference.name), str):
                found = self.index.resolve(path, reference.name, reference.attributes).definition
                if found and found.is_function:
                    yield found, found.name

    def _is_data(self, name: str) -> bool:
        found = self.index.local(self.index.path, name)
        return isinstance(found, Definition) and found.is_data

    def _run_callbacks(self, unit: Unit, used: list[Reference], effects: Effects) -> None:
        steps: set[_Step] = set()
        for reference in used:
            if isinstance(found := self.index.local(self.index.path, reference.name), Definition):
                steps |= self._call(Target(found, ()), Use.READ, set(), effects)
        for key, body in unit.scan.bodies.items():
            if key != AT_IMPORT and not body.is_method and (key == LAMBDAS or effects.calls_unknown):
                steps |= self._read_body(self.index.path, body, effects)
        effects.absorb(self._combined(steps))

    def _change_items(self, loop: ast.For, used: list[Reference], effects: Effects) -> None:
        """Counts what is done to a loop's variable as done to the things that it runs over."""
        variables, listed = target_names(loop.target), set(ast.walk(loop.iter))
        has_command = any(reference.use is Use.COMMAND for reference in used)
        changes = (Use.MUTATE, Use.COMMAND, *([Use.ARGUMENT] if has_command else []))
        if not any(reference.name in variables and reference.use in changes for reference in used):
            return
        for reference in used:
            if reference.node in listed and reference.use not in CALLS and (found := self._changeable(reference)):
                items = [] if found.is_class or found.is_function else self.states.made_from(found)
                for item in (each for each in (found, *items) if not each.is_stateless):
                    effects.writes |= self.states.behind(item, ())

    def _arguments(self, used: list[Reference], classes_too: bool) -> set[State]:
        states: set[State] = set()
        for reference in used:
            found = self._changeable(reference) if reference.use is Use.ARGUMENT else None
            if found and (found.is_data or (classes_too and not found.is_stateless)):
                states |= self.states.behind(found, reference.attributes[:1])
        return states

    def _changes_when_read(self, definition: Definition) -> bool:
        """Whether a variable holds an iterator, a `defaultdict` or the like."""
        if definition not in self._consumable:
            values, value, top = self.foreign.values, definition.value, Code(definition.path)
            made = values.of(top, value) if value else ()
            makers = values.of(top, value.func) if isinstance(value, ast.Call) else ()
            instances = (each for each in made if isinstance(each, Instance))
            hooks = (
                hook
                for each in instances
                for name in ("__next__", "__missing__")
                for hook in values.attribute(each, name)
            )
            self._consumable[definition] = (
                isinstance(value, ast.GeneratorExp)
                or any(isinstance(each, str) and is_listed(Column.CHANGES_WHEN_READ, each) for each in made)
                or any(isinstance(each, Code) and _is_generator(each.node) for each in makers)
                or any(isinstance(hook, Code) for hook in hooks)
            )
        return self._consumable[definition]

    def _changeable(self, reference: Reference) -> Definition | None:
        """Finds the module's own definition of a name, or the data of another module that it is imported from."""
        found = self.index.local(self.index.path, reference.name)
        if not isinstance(found, str):
            return found
        theirs = self.index.resolve(self.index.path, reference.name, reference.attributes).definition
        return theirs if theirs and theirs.is_data else None

    def _find_combined(self, steps: frozenset[_Step]) -> Effects:
        seen, pending = set(steps), set(steps)
        parts = []
        while pending:
            effects, following = self._run(pending.pop())
            parts.append(effects)
            pending |= following - seen
            seen |= following
        return Effects.of_all(parts)

    def _combined(self, steps: set[_Step]) -> Effects:
        """Gives the effects of some functions and of all that they call."""
        return self._combined_once(frozenset(steps))

    def _run(self, step: _Step) -> tuple[Effects, set[_Step]]:
        if step not in self._direct:
            definition, key = step
            effects = Effects()
            following: set[_Step] = set()
            family = self.index.family(definition) if definition.is_class else [definition]
            for member in family:
                for body in member.bodies.get(key, ()):
                    following |= self._read_body(member.path, body, effects)
                    following |= self._methods(definition, body.attributes) if body.is_method else set()
                    if body.calls_unknown and member.is_function:  # It may call a parameter's default.
                        following |= self._functions_in(member)
                    if body.changes_arguments and _has_mutable_default(member, key):
                        effects.writes.add(self.states.of(member, ()))
                    for owner in family if body.is_method else ():
                        shared = body.changed_through_self & owner.class_attributes
                        if body.changes_class or (shared and not owner.is_dataclass):
                            effects.writes.add(self.states.of(owner, ()))
            if definition.path != self.index.path and _only_remembers(definition):
                effects.writes.clear()
            self._direct[step] = effects, following
        return self._direct[step]

    def _read_body(self, path: str, body: Body, effects: Effects, at_top: bool = False) -> set[_Step]:
        steps: set[_Step] = set()
        is_own = path == self.index.path
        effects.changes_arguments |= body.changes_arguments and is_own
        effects.may_change_arguments |= body.changes_arguments
        effects.calls_unknown |= body.calls_unknown and is_own and not at_top
        for node in body.imports if not at_top else ():
            if self._binds_this_module(path, node):
                effects.reenters |= body.attributes
            if isinstance(node, ast.ImportFrom):
                steps |= self._read_local_import(path, node, body, effects)
        seen = set()
        passes_callbacks = any(map(_takes_callback, body.references))
        for name, attributes, use, when, _, _ in body.references:
            if when is When.ANNOTATION or (name, attributes, use) in seen:
                continue
            seen.add((name, attributes, use))
            self._note_read(path, name, attributes, use, effects)
            if use is Use.ARGUMENT and passes_callbacks and self.index.local(path, name):
                passed = self.index.resolve(path, name, attributes).definition
                steps |= {(passed, passed.name)} if passed and passed.is_function else set()
            if body.calls_unknown:
                steps |= self._listed_functions(path, name)
            if use in (Use.READ, Use.ARGUMENT):
                steps |= self._operators(path, name, attributes)
                held = self.index.local(path, name)
                if at_top and isinstance(held, str) and (not attributes or "." in held):  # Not a whole library's names.
                    held = self.index.resolve(path, name, attributes).definition
                if isinstance(held, Definition) and held.is_data and self._changes_when_read(held):
                    effects.writes |= self.states.behind(held, ())
                continue
            target = self.index.resolve(path, name, attributes)
            if target.definition is None:
                _note_outside_change(target.parts, use, effects)
            elif use in (Use.MUTATE, Use.REBIND):
                effects.writes |= self.states.behind(target.definition, target.parts[:1])
                effects.writes |= self.states.in_contents(target.definition) if target.parts else set()
            else:
                steps |= self._call(target, use, body.attributes, effects)
        return steps

    def _is_near(self, path: str) -> bool:
        """Whether a module is this one, or may come from an earlier split of it. These are read more closely."""
        return posixpath.dirname(path) in self._folders

    def _listed_functions(self, path: str, name: str) -> set[_Step]:
        """Lists the functions in a plain list or dict, from which code that calls a variable may have taken it."""
        found = self.index.local(path, name)
        if not isinstance(found, Definition) or not isinstance(found.value, DISPLAYS):
            return set()
        if found not in self._listed:
            is_plain = not any(reference.use in CALLS for reference in found.own_references)
            self._listed[found] = self._functions_in(found) if is_plain else set()
        return self._listed[found]

    def _functions_in(self, definition: Definition) -> set[_Step]:
        return {(held, held.name) for held in self.states.made_from(definition) if held.is_function}

    def _find_operators(self, path: str, name: str, attributes: tuple[str, ...]) -> set[_Step]:
        """Lists the special methods and properties that merely using an object of a nearby class may run."""
        found = self.index.local(path, name) if self._is_near(path) else None
        if isinstance(found, str):
            file = self.index.project.modules.find(found.rpartition(".")[0], path)
            found = self.index.resolve(path, name, ()).definition if file and self._is_near(file) else None
        if not isinstance(found, Definition) or not isinstance(found.value, ast.Call):
            return set()
        classes = [held for held in self.states.made_from(found) if held.is_class and self._is_near(held.path)]
        special = {
            key
            for held in classes
            for member in self.index.family(held)
            for key in member.bodies
            if key.startswith("__")
        }
        return {
            step
            for held in classes
            for step in self._methods(held, {*attributes[:1], *special} - {*CONSTRUCTORS, "__call__"})
        }

    def _binds_this_module(self, path: str, node: Import) -> bool:
        if isinstance(node, ast.Import):
            return any(alias.name == self.module for alias in node.names)
        package = absolute_name(self.index.project.modules.package_of(path), node.level, node.module)
        return any(f"{package}.{alias.name}" == self.module for alias in node.names)

    def _read_local_import(self, path: str, node: ast.ImportFrom, body: Body, effects: Effects) -> set[_Step]:
        """Takes what a function imports for itself to be called or, if the function changes anything, changed."""
        modules = self.index.project.modules
        module = absolute_name(modules.package_of(path), node.level, node.module)
        if module == self.module:
            effects.reenters.update(alias.name for alias in node.names)
        file = modules.find(module, path) if module else None
        steps: set[_Step] = set()
        for alias in node.names if file and (self._is_near(path) or module == self.module) else ():
            if (found := self.index.resolve(file or "", alias.name, ()).definition) is None:
                continue
            if found.is_function or found.is_class:
                steps |= self._call(Target(found, ()), Use.CALL, body.attributes, effects)
            elif not found.is_stateless:
                effects.reads |= self.states.behind(found, ())
                classes = (held for held in self.states.made_from(found) if held.is_class)
                methods = {step for held in classes for step in self._methods(held, body.attributes)}
                steps |= methods
                if methods or body.attributes & {"", *library.MUTATING_METHODS}:
                    effects.writes |= self.states.behind(found, ())
        return steps

    def _note_read(self, path: str, name: str, attributes: tuple[str, ...], use: Use, effects: Effects) -> None:
        found = self.index.local(path, name)
        if isinstance(found, Definition):
            # Naming a class or function, as a base or a value, sees its identity and none of its state.
            if attributes or use in CALLS or not (found.is_class or found.is_function):
                effects.reads |= self.states.behind(found, attributes[:1])
        elif found:
            dotted = ".".join([found, *attributes])
            inside = f"{self.module}."
            # What a top-level `from` import took is not fetched again.
            if path != self.index.path and dotted.startswith(inside) and not found.startswith(inside):
                effects.reenters.add(dotted.removeprefix(inside).partition(".")[0])
            effects.reads.add(tuple(dotted.split(".")))
            effects.reads.update((PROJECT, word) for word in (found.rpartition(".")[2], *attributes))

    def _call(self, target: Target, use: Use, mentioned: set[str], effects: Effects) -> set[_Step]:
        definition, attributes = target.definition, target.parts
        assert definition is not None
        if use is Use.INHERIT and definition.is_class:
            return self._subclass(definition, effects)
        if definition.is_function and not attributes:
            return {(each, each.name) for each in (definition, *self.index.registered_with(definition))}
        if definition.is_class:
            applied = ["__call__"] if use is Use.DECORATE else []
            methods = self._methods(definition, {*mentioned, *applied, *(attributes[:1] or CONSTRUCTORS)})
            if attributes and (definition, attributes[0]) not in methods and attributes[-1] in library.MUTATING_METHODS:
                effects.writes.add(self.states.of(definition, attributes[:1]))
            return methods
        method = attributes[-1] if attributes else "__call__"
        if use in CALLS and self._changes_its_object(definition, attributes):
            effects.writes |= self.states.behind(definition, ())
        is_container = isinstance(definition.value, DISPLAYS) or len(definition.nodes) > 1
        if is_container and (method in library.READING_METHODS or method in library.MUTATING_METHODS):
            return set()
        steps = {(definition, LAMBDAS)}
        makers = self.states.made_from(definition)
        for held in makers:
            if last_name(held.value) == "partial" or isinstance(held.value, ast.Name):  # Calling it calls another.
                makers += [each for each in self.states.made_from(held) if each not in makers]
            if held.is_class:
                steps |= self._methods(held, {method, *mentioned, *CONSTRUCTORS})
            elif method not in library.READING_METHODS:
                steps.add((held, held.name if held.is_function else LAMBDAS))
        return steps

    def _changes_its_object(self, definition: Definition, attributes: tuple[str, ...]) -> bool:
        method = attributes[-1] if attributes else "__call__"
        if definition.is_function or method in library.MUTATING_METHODS:
            return True
        if method in library.LOGGING_METHODS or definition.is_stateless:
            return False
        if theirs := self.foreign.third_parties(definition.path, definition.name, attributes):
            return any(behaviour_of(name) in (Behaviour.UNKNOWN, Behaviour.REGISTERS) for name in theirs)
        return method not in library.READING_METHODS or self._changes_when_read(definition)

    def _subclass(self, base: Definition, effects: Effects) -> set[_Step]:
        steps = self._methods(base, {"__init_subclass__"})
        for member in self.index.family(base):
            if any("__subclasses__" in body.attributes for each in member.scans for body in each.bodies.values()) or (
                member.path != self.index.path
                and f"{member.name}.__subclasses__".encode() in (self.index.project.read(member.path) or b"")
            ):
                effects.writes.add(self.states.of(member, ("__subclasses__",)))
            metaclasses = {last_name(each.value) for node in member.nodes for each in getattr(node, "keywords", ())}
            for reference in member.own_references:
                if (reference.name, *reference.attributes)[-1] in metaclasses:
                    target = self.index.resolve(member.path, reference.name, reference.attributes)
                    if target.definition:
                        steps |= self._methods(target.definition, {"__new__", "__init__", "__prepare__"})
        return steps

    def _methods(self, definition: Definition, names: set[str]) -> set[_Step]:
        return {(definition, name) for member in self.index.family(definition) for name in member.bodies.keys() & names}


def _has_mutable_default(definition: Definition, function: str) -> bool:
    statements = [node for node in definition.nodes if isinstance(node, ast.stmt)]
    functions = (
        node for node in nested_statements(statements, enter_definitions=True) if isinstance(node, ast.FunctionDef)
    )
    defaults = (
        each for node in functions if node.name == function for each in (*node.args.defaults, *node.args.kw_defaults)
    )
    return any(isinstance(each, ast.List | ast.Dict | ast.Set) or last_name(each) in _CONTAINERS for each in defaults)


def _only_remembers(definition: Definition) -> bool:
    """Whether a function without parameters only finds an answer and caches it, whoever asks first."""
    node = definition.nodes[-1]
    if not isinstance(node, ast.FunctionDef) or parameters_of(node.args):
        return False
    references = [reference for body in definition.bodies.get(node.name, ()) for reference in body.references]
    rebound = {(reference.name, reference.line) for reference in references if reference.use is Use.REBIND}
    returns = any(isinstance(each, ast.Return) and each.value for each in nested_statements(node.body))
    return returns and not any(
        reference.use is Use.MUTATE
        or (reference.use is not Use.REBIND and (reference.name, reference.line) in rebound)
        or library.MUTATING_METHODS.intersection(reference.attributes[-1:])
        or reference.name in ("print", "random")
        for reference in references
    )


def _takes_callback(reference: Reference) -> bool:
    return reference.use in CALLS and (reference.name, *reference.attributes)[-1] in library.CALLBACK_TAKERS


def _is_generator(node: ast.AST | None) -> bool:
    return isinstance(node, Function) and any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node))


def _note_outside_change(parts: tuple[str, ...], use: Use, effects: Effects) -> None:
    """Records a visible change to something that the project doesn't define, such as `os.environ`."""
    parts = tuple(filter(None, parts))
    if use in CALLS and parts[-1] in library.MUTATING_METHODS and is_listed(Column.VARIABLES, ".".join(parts[:-1])):
        effects.writes |= {parts[:-1], OUTSIDE}
    elif use is Use.MUTATE and (parts[0] != "builtins" or parts[1:]):
        effects.writes |= {parts, OUTSIDE} if library.is_standard(parts[0]) else {parts}
