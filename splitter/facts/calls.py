"""Finds the project's functions that some code runs.

A callee is traced through `Values` where it can be. Since that loses what passes through parameters and items, callees
are also guessed by name. A guess may add to the state that a statement touches, and never shows it to be harmless.
"""

import ast
import posixpath
from collections.abc import Iterable, Iterator, Set
from functools import cache
from typing import NamedTuple

from splitter.facts.sites import Action, Site
from splitter.facts.state import States
from splitter.facts.values import Code, Instance, Value, Values, outer
from splitter.model import library
from splitter.model.definitions import DISPLAYS, Definition
from splitter.model.references import CALLS, LAMBDAS, Body, Use
from splitter.model.statements import certain_bindings, decorator_names, dotted_parts, last_name
from splitter.project.modules import absolute_name

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


class Step(NamedTuple):
    """Running a definition's function or method of some name; for a class, also those of its ancestors."""

    definition: Definition
    name: str
    closure: ast.AST | None = None
    """A function that is nested in it, if only that runs."""


class CallGraph:
    def __init__(self, values: Values, states: States) -> None:
        self.values, self.states, self.index = values, states, values.index
        self.module = self.index.project.modules.name_of(self.index.path)
        self._folders = {posixpath.dirname(self.index.path), self.index.path.removesuffix(".py")}
        self._of_use, self._listed_functions = cache(self._find_of_use), cache(self._find_listed_functions)
        self._held_by = cache(self._find_held_by)

    def run_by(self, action: Action, value: Value) -> Iterator[Value]:
        """Yields what calling a value or deriving from it runs: functions, outside names, or `None` for anything."""
        if not isinstance(value, Code | Instance):
            yield value
        elif action is Action.DERIVE:
            yield from self._run_by_deriving(value) if isinstance(value, Code) else [None]
        elif isinstance(value, Instance):
            yield from (each if isinstance(each, Code) else None for each in self.values.attribute(value, "__call__"))
        elif isinstance(value.node, ast.ClassDef):
            yield from self._methods(value, _CONSTRUCTORS)
            yield from self._field_factories(value)
            yield from (base for base in self.values.lineage(value) if isinstance(base, str))
            for metaclass in self.values.metaclasses(value):
                yield from self._methods(metaclass, ["__call__"])
        else:
            yield value
            if value.parent == Code(value.path):
                cases = self.index.registered_with(value.path, getattr(value.node, "name", ""))
                yield from (Code(path, case, Code(path)) for path, case in cases)

    def accessors(self, site: Site, links: list[ast.expr]) -> Iterator[Code]:
        """Yields the properties and special methods that using one of the project's objects may run."""
        for link in (link for link in links if isinstance(link, ast.Attribute)):
            for owner in (each for each in self.values.of(site.code, link.value) if isinstance(each, Instance)):
                members = list(self._methods(owner, [link.attr]))
                yield from filter(_is_property, members) if members else self._methods(owner, ["__getattr__"])
        for value in self.values.of(site.code, site.node) if site.action is Action.HAND_ON else ():
            if isinstance(value, Instance):
                yield from self._methods(value, ["__getitem__", "__iter__", "__next__"])

    def steps_of(self, traced: Iterable[Value]) -> Iterator[Step]:
        """Finds the definitions that hold some traced functions."""
        for code in (each for each in traced if isinstance(each, Code)):
            nesting = [code]
            while outer(nesting[-1]).node:
                nesting.append(outer(nesting[-1]))
            function = next((each for each in reversed(nesting) if not isinstance(each.node, ast.ClassDef)), None)
            top = nesting[-1].node
            definition = self.index.bound_by(code.path, getattr(top, "name", ""), top)
            if function and isinstance(definition, Definition):
                closure = None if function is code else code.node
                yield Step(definition, getattr(function.node, "name", LAMBDAS), closure)

    def steps_in(self, path: str, body: Body, at_top: bool = False) -> set[Step]:
        """Lists the functions that a body may call directly."""
        steps: set[Step] = set()
        classes: set[Definition] = set()
        passes_callbacks = any(takes_callback(*each) for each in body.distinct_uses)
        for name, attributes, use in body.distinct_uses:
            called, receivers = self._of_use(path, name, attributes, use)
            steps |= called
            classes |= receivers
            if use is Use.ARGUMENT and passes_callbacks:
                steps |= self._function_named(path, name, attributes)
            if body.calls_unknown:
                steps |= self._listed_functions(path, name)
        for found in self.imported_by(path, body) if not at_top else ():
            if found.is_function or found.is_class:
                steps |= self.steps_of_calling(found)
            classes.update([found] if found.is_class else self.classes_of(found))
        return steps.union(*(self.methods_named(each, body.attributes) for each in classes))

    def steps_of_calling(self, definition: Definition) -> set[Step]:
        """Lists the functions that run if a definition is called, by whatever code is handed it."""
        return self._of_use(definition.path, definition.name, (), Use.CALL)[0]

    def handed_on(self, body: Body) -> Iterator[Step]:
        """Yields the functions of other modules that a body of this one passes as arguments."""
        for name, attributes, use in body.distinct_uses:
            if use is Use.ARGUMENT and isinstance(self.index.local(self.index.path, name), str):
                yield from self._function_named(self.index.path, name, attributes)

    def imported_by(self, path: str, body: Body) -> Iterator[Definition]:
        """Yields what a function imports for itself: from this module, or from any if it lies near this one."""
        modules = self.index.project.modules
        for node in (each for each in body.imports if isinstance(each, ast.ImportFrom)):
            module = absolute_name(modules.package_of(path), node.level, node.module)
            if module and (self._is_near(path) or module == self.module) and (file := modules.find(module, path)):
                yield from filter(None, (self.index.resolve(file, alias.name, ()).definition for alias in node.names))

    def methods_named(self, definition: Definition, names: Set[str]) -> set[Step]:
        family = self.index.family(definition)
        steps = {Step(definition, name) for member in family for name in member.bodies.keys() & names}
        return steps.union(*(held[name] for held in map(self._held_by, family) for name in held.keys() & names))

    def functions_in(self, definition: Definition) -> set[Step]:
        """Lists the functions that a value holds, or that a function has as defaults."""
        return {Step(held, held.name) for held in self.states.made_from(definition) if held.is_function}

    def classes_of(self, variable: Definition) -> list[Definition]:
        """Lists the classes of which a variable may hold an object."""
        return [held for held in self.states.made_from(variable) if held.is_class] if variable.is_data else []

    def _run_by_deriving(self, parent: Code) -> Iterator[Value]:
        yield from self._methods(parent, ["__init_subclass__"])
        ancestors: list[Value] = [*self.values.lineage(parent)]
        for metaclass in self.values.metaclasses(parent):
            yield from self._methods(metaclass, [*_CONSTRUCTORS, "__prepare__"])
            ancestors += self.values.lineage(metaclass) if isinstance(metaclass, Code) else [metaclass]
        yield from (each if isinstance(each, str) else None for each in ancestors if not isinstance(each, Code))

    def _field_factories(self, owner: Code) -> Iterator[Value]:
        """Yields what a generated constructor calls, as for `field(default_factory=...)`."""
        for member in (each for each in self.values.lineage(owner) if isinstance(each, Code)):
            defaults = (getattr(each, "value", None) for each in getattr(member.node, "body", ()))
            keywords = (each for default in defaults for each in getattr(default, "keywords", ()))
            for keyword in (each for each in keywords if each.arg in ("default_factory", "factory")):
                for factory in self.values.of(member, keyword.value):
                    is_class = isinstance(factory, Code) and isinstance(factory.node, ast.ClassDef)
                    yield from self._methods(factory, _CONSTRUCTORS) if is_class else self.run_by(Action.CALL, factory)

    def _methods(self, owner: Value, names: Iterable[str]) -> Iterator[Code]:
        found = (method for name in names for method in self.values.attribute(owner, name))
        return (method for method in found if isinstance(method, Code))

    def _find_of_use(
        self, path: str, name: str, attributes: tuple[str, ...], use: Use
    ) -> tuple[set[Step], set[Definition]]:
        """Gives the functions that a use of a global runs, and the classes whose other methods come within reach."""
        if use in (Use.READ, Use.ARGUMENT):
            return self._operators(path, name, attributes), set()
        target = self.index.resolve(path, name, attributes)
        definition, parts = target.definition, target.parts
        if definition is None or use in (Use.MUTATE, Use.REBIND):
            return set(), set()
        action = Action.DERIVE if use is Use.INHERIT else Action.CALL
        values = self.values.of_global(path, name, attributes)
        steps = {step for value in values for step in self.steps_of(self.run_by(action, value))}
        if definition.is_class and use is Use.INHERIT:
            return steps | self.methods_named(definition, {"__init_subclass__"}), set()
        classes = {definition} if definition.is_class else set()
        calls_function = definition.is_function and not parts
        if definition.is_class:
            applied = ["__call__"] if use is Use.DECORATE else []
            steps |= self.methods_named(definition, {*applied, *(parts[:1] or _CONSTRUCTORS)})
        elif calls_function:
            steps.add(Step(definition, definition.name))
        if (definition.is_class or calls_function) and not definition.is_assigned:
            return steps, classes
        guessed, others = self._of_variable(definition, parts[-1] if parts else "__call__")
        return steps | guessed, classes | others

    def _of_variable(self, variable: Definition, method: str) -> tuple[set[Step], set[Definition]]:
        """Guesses what calling a variable or a method of it runs, from what its value was made from."""
        is_container = isinstance(variable.value, DISPLAYS) or len(variable.nodes) > 1
        if is_container and (method in library.READING_METHODS or method in library.MUTATING_METHODS):
            return set(), set()
        steps = {Step(variable, LAMBDAS)}
        makers = self.states.made_from(variable)
        for held in makers:
            if last_name(held.value) == "partial" or isinstance(held.value, ast.Name):  # Calling it calls another.
                makers += [each for each in self.states.made_from(held) if each not in makers]
            if held.is_class:
                steps |= self.methods_named(held, {method, *_CONSTRUCTORS})
            elif method not in library.READING_METHODS:
                steps.add(Step(held, held.name if held.is_function else LAMBDAS))
        return steps, {held for held in makers if held.is_class}

    def _find_held_by(self, owner: Definition) -> dict[str, set[Step]]:
        """Gives the attributes that a class makes from functions, as in `run = staticmethod(run)`, with those."""
        held: dict[str, set[Step]] = {}
        for statement in (each for node in owner.nodes if isinstance(node, ast.ClassDef) for each in node.body):
            value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
            if value and (steps := set(self._functions_within(owner, value))):
                held |= dict.fromkeys(certain_bindings([statement]), steps)
        return held

    def _functions_within(self, owner: Definition, node: ast.AST) -> Iterator[Step]:
        """Yields the functions that an expression in a class body names without calling them."""
        if isinstance(node, ast.Lambda):
            yield Step(owner, LAMBDAS)
        elif parts := dotted_parts(node):
            name, *attributes = parts
            is_method = name in owner.bodies
            yield from [Step(owner, name)] if is_method else self._function_named(owner.path, name, tuple(attributes))
        else:
            inner = (each for each in ast.iter_child_nodes(node) if each is not getattr(node, "func", None))
            yield from (step for each in inner for step in self._functions_within(owner, each))

    def _function_named(self, path: str, name: str, attributes: tuple[str, ...]) -> set[Step]:
        found = self.index.local(path, name) and self.index.resolve(path, name, attributes).definition
        return {Step(found, found.name)} if found and found.is_function else set()

    def _find_listed_functions(self, path: str, name: str) -> set[Step]:
        """Lists the functions in a plain list or dict, from which code that calls a variable may have taken it."""
        found = self.index.local(path, name)
        if not isinstance(found, Definition) or not isinstance(found.value, DISPLAYS):
            return set()
        return set() if any(each.use in CALLS for each in found.own_references) else self.functions_in(found)

    def _operators(self, path: str, name: str, attributes: tuple[str, ...]) -> set[Step]:
        """Lists the special methods and properties that merely using an object of a nearby class may run."""
        found = self.index.local(path, name) if self._is_near(path) else None
        if isinstance(found, str):
            file = self.index.project.modules.find(found.rpartition(".")[0], path)
            found = self.index.resolve(path, name, ()).definition if file and self._is_near(file) else None
        if not isinstance(found, Definition) or not isinstance(found.value, ast.Call):
            return set()
        steps: set[Step] = set()
        for held in (each for each in self.states.made_from(found) if each.is_class and self._is_near(each.path)):
            special = {key for member in self.index.family(held) for key in member.bodies if key.startswith("__")}
            steps |= self.methods_named(held, {*attributes[:1], *special} - {*_CONSTRUCTORS, "__call__"})
        return steps

    def _is_near(self, path: str) -> bool:
        """Whether a module is this one, or may come from an earlier split of it. These are read more closely."""
        return posixpath.dirname(path) in self._folders


def takes_callback(name: str, attributes: tuple[str, ...], use: Use) -> bool:
    return use in CALLS and (name, *attributes)[-1] in library.CALLBACK_TAKERS


def _is_property(code: Code) -> bool:
    return code.node is not None and any("property" in name for name in decorator_names(code.node))
