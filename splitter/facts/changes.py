"""Finds the state that one use of a global name visibly changes."""

import ast
from functools import cache

from splitter.facts.calls import CallGraph
from splitter.facts.foreign import ForeignNames
from splitter.facts.holding import Holdings, is_container
from splitter.facts.state import OUTSIDE, OWN, PROJECT, State
from splitter.facts.values import Code, Instance
from splitter.libraries import Behaviour, Column, behaviour_of, is_listed
from splitter.model import library
from splitter.model.definitions import Definition
from splitter.model.library import is_standard
from splitter.model.references import CALLS, Function, Use

_RUN_BY_A_VISIBLE_CALL = {"__init__", "__new__", "__post_init__", "__init_subclass__", "__call__", "__del__"}


class Changes:
    def __init__(self, foreign: ForeignNames, calls: CallGraph, holdings: Holdings) -> None:
        self.foreign, self.values, self.calls, self.holdings = foreign, foreign.values, calls, holdings
        self.states, self.index = calls.states, calls.index
        self.when_read, self._in_special_methods = cache(self._find_when_read), cache(self._find_in_special_methods)

    def by_use(self, path: str, name: str, attributes: tuple[str, ...], use: Use) -> set[State]:
        """Gives the state that a store, a call or a subclass changes, apart from what the functions that it runs do."""
        target = self.index.resolve(path, name, attributes)
        definition, parts = target.definition, target.parts
        if definition is None and use is Use.REBIND:  # A variable that only functions bind.
            return {(PROJECT, name)}
        if definition is None:
            return _changed_outside(parts, use)
        inside = self.states.stored_in(definition, is_deep=bool(parts[1:])) if parts[1:] or "" in parts else set()
        inside |= self.holdings.in_class_of(definition, parts[0]) if parts[1:] else set()
        if "" in parts and definition.is_data:  # A shallow copy holds what its original does.
            inside |= {state for state in self.holdings.held_by(definition) if state[0] == OWN}
        if use in (Use.MUTATE, Use.REBIND):
            contents = self.states.in_contents(definition) if parts else set()
            return self.behind(definition, parts[:1]) | contents | inside
        if definition.is_class and use is Use.INHERIT:
            listing = filter(self._lists_subclasses, self.index.family(definition))
            return {self.states.of(member, ("__subclasses__",)) for member in listing}
        if definition.is_class:
            is_mutating = parts and parts[-1] in library.MUTATING_METHODS
            changes = is_mutating and not self.calls.methods_named(definition, {parts[0]})
            return {self.states.of(definition, parts[:1]), *inside} if changes else set()
        changes = use in CALLS and self._changes_its_object(definition, parts)
        return self.behind(definition, ()) | inside if changes else set()

    def behind(self, definition: Definition, attribute: tuple[str, ...]) -> set[State]:
        """Gives a name's state, with that of what the function which made it may have handed out."""
        is_made = definition.is_data and isinstance(definition.value, ast.Call)
        made = self.holdings.made_by_call(definition.path, definition.own_references) if is_made else set()
        return self.states.behind(definition, attribute) | made

    def _changes_its_object(self, definition: Definition, attributes: tuple[str, ...]) -> bool:
        method = attributes[-1] if attributes else "__call__"
        if definition.is_function:
            return bool(attributes)
        if method in library.MUTATING_METHODS:
            return True
        if method in library.LOGGING_METHODS or definition.is_stateless:
            return False
        if theirs := self.foreign.third_parties(definition.path, definition.name, attributes):
            return any(behaviour_of(name) in (Behaviour.UNKNOWN, Behaviour.REGISTERS) for name in theirs)
        return method not in library.READING_METHODS or self.when_read(definition)

    def _lists_subclasses(self, base: Definition) -> bool:
        if any("__subclasses__" in body.attributes for each in base.scans for body in each.bodies.values()):
            return True
        text = self.index.project.read(base.path) if base.path != self.index.path else None
        return f"{base.name}.__subclasses__".encode() in (text or b"")

    def _find_when_read(self, definition: Definition) -> bool:
        """Whether a variable holds an iterator, a `defaultdict` or the like."""
        values, value, top = self.values, definition.value, Code(definition.path)
        made = values.of(top, value) if value else ()
        makers = values.of(top, value.func) if isinstance(value, ast.Call) else ()
        instances = [each for each in made if isinstance(each, Instance)]
        hooks = (values.attribute(each, name) for each in instances for name in ("__next__", "__missing__"))
        return (
            isinstance(value, ast.GeneratorExp)
            or any(isinstance(each, str) and is_listed(Column.CHANGES_WHEN_READ, each) for each in made)
            or any(isinstance(each, Code) and _is_generator(each.node) for each in makers)
            or any(isinstance(hook, Code) for found in hooks for hook in found)
        )

    def by_special_methods(self, path: str, name: str, attributes: tuple[str, ...]) -> set[State]:
        """Gives what Python may change by itself for a class or its instance, for an operator, an item or a `repr`."""
        found = self.index.resolve(path, name, attributes).definition
        classes = [] if not found else [found] if found.is_class else self.calls.classes_of(found)
        return {state for each in classes for state in self._in_special_methods(each)}

    def _find_in_special_methods(self, owner: Definition) -> set[State]:
        """Only their own changes of plain containers count. A class may have many such methods, and few of them run."""
        states: set[State] = set()
        for member in self.index.family(owner):
            special = (key for key in member.bodies if key.startswith("__") and key.endswith("__"))
            bodies = (body for key in special if key not in _RUN_BY_A_VISIBLE_CALL for body in member.bodies[key])
            for name, attributes, use in (each for body in bodies for each in body.distinct_uses):
                is_change = use is Use.MUTATE or not library.MUTATING_METHODS.isdisjoint(attributes[-1:])
                found = self.index.local(member.path, name) if is_change else None
                if isinstance(found, Definition) and is_container(found.value):
                    states |= self.states.behind(found, ())
        return states


def _is_generator(node: ast.AST | None) -> bool:
    return isinstance(node, Function) and any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node))


def _changed_outside(parts: tuple[str, ...], use: Use) -> set[State]:
    """Gives what a use visibly changes of something that the project doesn't define, such as `os.environ`."""
    parts = tuple(filter(None, parts))
    if use in CALLS and parts[-1] in library.MUTATING_METHODS and is_listed(Column.VARIABLES, ".".join(parts[:-1])):
        return {parts[:-1], OUTSIDE}
    if use is Use.MUTATE and (parts[0] != "builtins" or parts[1:]):
        return {parts, OUTSIDE} if is_standard(parts[0]) else {parts}
    return set()
