"""Finds the containers that other objects hold or hand out, so that a use of those may be a use of them."""

import ast
from collections.abc import Iterable
from functools import cache

from splitter.facts.state import PROJECT, State, States
from splitter.model.aliasing import assignments_in, names_behind
from splitter.model.definitions import Definition
from splitter.model.references import AT_IMPORT, Body, Function, Reference, Use
from splitter.model.scopes import CONTAINER_DISPLAYS
from splitter.model.statements import decorator_names, last_name
from splitter.model.walking import walk

CONTAINERS = {"list", "dict", "set", "bytearray", "deque", "defaultdict", "OrderedDict", "Counter", "count", "iter"}
_PASS_IT_ON = (Use.READ, Use.ARGUMENT)


def is_container(value: ast.AST | None) -> bool:
    return isinstance(value, CONTAINER_DISPLAYS) or (isinstance(value, ast.Call) and last_name(value) in CONTAINERS)


class Holdings:
    def __init__(self, states: States) -> None:
        self._states, self._index = states, states.index
        self.held_by, self.handed_out_by = cache(self._find_held), cache(self._find_handed_out)

    def _find_held(self, definition: Definition) -> frozenset[State]:
        """Gives the containers that a variable or class was made with, however deeply, and an instance's class."""
        found: set[State] = set()
        holders = [definition]
        for holder in holders:
            for name, attributes, use in self._kept_by(holder):
                local = self._index.local(holder.path, name)
                if isinstance(local, str) and use in _PASS_IT_ON:
                    found.add((PROJECT, (local.rpartition(".")[2], *attributes)[-1]))
                elif isinstance(local, Definition) and local not in holders:
                    holders += [local] if (local.is_data if use in _PASS_IT_ON else local.is_class) else []
        containers = (each for each in holders[1:] if is_container(each.value))
        classes = (each for each in holders[1:] if each.is_class and each.path != self._index.path)
        return frozenset(found.union(self._states.of(each, ()) for each in (*containers, *classes)))

    def _kept_by(self, holder: Definition) -> set[tuple[str, tuple[str, ...], Use]]:
        if holder.is_function or last_name(holder.value) == "len":
            return set()
        uses = set[tuple[str, tuple[str, ...], Use]]().union(*(s.bodies[AT_IMPORT].distinct_uses for s in holder.scans))
        kept = self._references_to(holder, _kept_on_self(holder)) if holder.is_class else []
        return uses.union(each[:3] for each in kept)

    def on_self(self, owner: Definition, attributes: Iterable[str]) -> set[State]:
        """Gives the containers that a class's methods assign to some attributes of their instance."""
        return self._containers(owner, _kept_on_self(owner, frozenset(attributes)))

    def in_class_of(self, definition: Definition, attribute: str) -> set[State]:
        """Gives the attribute of a class that one of an instance or a subclass falls back on."""
        made_by = (each for each in definition.own_references if each.use is Use.CALL)
        makers = (self._index.resolve(definition.path, each.name, each.attributes).definition for each in made_by)
        classes = [definition] if definition.is_class else [each for each in makers if each and each.is_class]
        family = (member for each in classes for member in self._index.family(each))
        return {self._states.of(member, (attribute,)) for member in family if attribute in member.class_attributes}

    def in_defaults(self, definition: Definition) -> set[State]:
        functions = (node for root in definition.nodes for node in walk(root) if isinstance(node, ast.arguments))
        defaults = (each for node in functions for each in (*node.defaults, *node.kw_defaults))
        return self._containers(definition, {name for each in defaults for name in names_behind(each)})

    def _find_handed_out(self, definition: Definition) -> frozenset[State]:
        """Gives the containers that a function returns, and any that a generator uses as it is run through."""
        nodes = [node for root in definition.nodes if isinstance(root, Function) for node in walk(root)]
        if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes):
            return frozenset(self._containers(definition, {node for node in nodes if isinstance(node, ast.Name)}))
        results = (node.value for node in nodes if isinstance(node, ast.Return))
        returned = self._containers(definition, {name for each in results for name in names_behind(each)})
        is_cached = any("cache" in name for root in definition.nodes for name in decorator_names(root))
        return frozenset(returned | ({self._states.of(definition, ())} if is_cached else set()))

    def made_by_call(self, path: str, references: Iterable[Reference]) -> set[State]:
        """Gives what the functions that some code calls hand out."""
        calls = (each for each in references if each.use in (Use.CALL, Use.COMMAND))
        functions = (self._index.resolve(path, each.name, each.attributes).definition for each in calls)
        return {state for each in functions if each and each.is_function for state in self.handed_out_by(each)}

    def passed_by(self, path: str, body: Body) -> set[State]:
        """Gives the containers of its own module that a function passes as arguments."""
        passed = (self._index.local(path, name) for name, _, use in body.distinct_uses if use is Use.ARGUMENT)
        return {
            self._states.of(each, ()) for each in passed if isinstance(each, Definition) and is_container(each.value)
        }

    def _containers(self, user: Definition, names: set[ast.Name]) -> set[State]:
        references = self._references_to(user, names)
        found = (self._index.resolve(user.path, each.name, each.attributes).definition for each in references)
        return {self._states.of(each, ()) for each in found if each and is_container(each.value)}

    def _references_to(self, user: Definition, names: set[ast.Name]) -> list[Reference]:
        return [each for scan in user.scans for each in scan.references if each.node in names] if names else []


def _kept_on_self(owner: Definition, attributes: frozenset[str] | None = None) -> set[ast.Name]:
    """Finds the names that a class's methods assign to attributes; to some only, if those are given."""
    bodies = (body for bodies in owner.bodies.values() for body in bodies)
    methods = {each.function for body in bodies for each in body.references if each.use is Use.READ and each.function}
    statements = (node for method in methods for node in method.body)
    return {
        name
        for statement in statements
        for target, names in assignments_in(statement)
        if isinstance(target, ast.Attribute) and (attributes is None or target.attr in attributes)
        for name in names
    }
