"""Names the state that running code changes and reads, and finds which of it a name gives access to.

State is named by tuples: `("<own>", name, attribute)` in the module at hand, `("<project>", name)` in another of the
project's modules, and a dotted name such as `("os", "environ")` beyond. A prefix stands for all that is under it.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import attrgetter

from splitter.facts.verdicts import OutsideUse
from splitter.libraries import Behaviour
from splitter.model.aliasing import assignments_in, names_behind
from splitter.model.definitions import DISPLAYS, CodeIndex, Definition
from splitter.model.references import Use, When
from splitter.model.statements import last_name, nested_statements

State = tuple[str, ...]
OWN, PROJECT, WORLD = "<own>", "<project>", "<world>"
OUTSIDE: State = (WORLD,)
"""All that lies outside the project: the environment, files, loggers, the registries of libraries."""

_MAY_BE_VIEWS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)
_COPIERS = {"list", "dict", "set", "tuple", "sorted", "len", "copy", "deepcopy"}


@dataclass
class Effects:
    writes: set[State] = field(default_factory=set)
    """What the code visibly changes."""
    stores: set[State] = field(default_factory=set)
    """Those of a statement's writes that it makes itself or by the functions that it calls by name."""
    suspected: set[State] = field(default_factory=set)
    """What it may change besides."""
    reads: set[State] = field(default_factory=set)
    rebinds: set[str] = field(default_factory=set)
    """The variables of other modules that it gives a new value."""
    taken: set[str] = field(default_factory=set)
    """For a whole module, the names whose values it takes with `from`, and so keeps if they are rebound."""
    outside: list[OutsideUse] = field(default_factory=list)
    """Where a statement reads or may change the outside world, waived or not. The most serious come first."""
    sets_up: bool = False
    """It may change the outside world, and is a call or an assignment, not a definition."""
    reenters: set[str] = field(default_factory=set)
    """Names that other modules' code fetches from this module meanwhile."""
    imports: set[str] = field(default_factory=set)
    """The dotted names that the functions of other modules import meanwhile."""
    changes_arguments: bool = False
    """It runs a function of its own module that changes an argument."""
    may_change_arguments: bool = False
    """It runs such a function of any module."""
    calls_unknown: bool = False

    @classmethod
    def of_all(cls, parts: Iterable["Effects"]) -> "Effects":
        total, every = cls(), list(parts)
        for name, empty in vars(total).items():
            values = map(attrgetter(name), every)
            if isinstance(empty, set):
                empty.update(*values)
            elif isinstance(empty, list):
                empty.extend(chain.from_iterable(values))
            else:
                setattr(total, name, any(values))
        return total

    @property
    def changes(self) -> set[State]:
        return self.writes | self.suspected

    @property
    def changes_project(self) -> bool:
        """Whether it changes an object of another of the project's modules."""
        return any(state[0] == PROJECT for state in self.writes)

    @property
    def changes_outside(self) -> bool:
        return OUTSIDE in self.writes or OUTSIDE in self.suspected

    @property
    def touches_outside(self) -> bool:
        return OUTSIDE in self.reads or self.changes_outside

    @property
    def acts(self) -> list[OutsideUse]:
        """The uses that register something, or may do anything."""
        return [use for use in self.outside if use.behaviour is not Behaviour.READS]

    def absorb(self, other: "Effects") -> None:
        for name, value in vars(other).items():
            if isinstance(value, set):
                getattr(self, name).update(value)
            elif value:
                setattr(self, name, self.outside + value if isinstance(value, list) else True)


class States:
    def __init__(self, index: CodeIndex) -> None:
        self.index = index
        self._behind: dict[tuple[Definition, tuple[str, ...]], set[State]] = {}

    def of(self, definition: Definition, attribute: tuple[str, ...]) -> State:
        if definition.path != self.index.path:
            return PROJECT, definition.name
        return OWN, definition.name, *filter(None, attribute)

    def behind(self, definition: Definition, attribute: tuple[str, ...]) -> set[State]:
        """Gives a name's own state, and that of the objects it may be another name for."""
        if (definition, attribute) not in self._behind:
            self._behind[definition, attribute] = self._find_behind(definition, attribute)
        return self._behind[definition, attribute]

    def aliased(self, definition: Definition | None) -> set[State]:
        """Gives the state of the objects that a variable is plainly another name for."""
        return self.behind(definition, ()) if definition and definition.aliased_references else set()

    def in_contents(self, definition: Definition) -> set[State]:
        """Gives the state of the objects that a list, tuple or dict was written with."""
        if not isinstance(definition.value, DISPLAYS):
            return set()
        states: set[State] = set()
        for reference in definition.own_references:
            if reference.use is Use.READ and self.index.local(definition.path, reference.name):
                item = self.index.resolve(definition.path, reference.name, reference.attributes).definition
                if item and item.is_data:
                    states |= self.behind(item, ())
        return states

    def stored_in(self, definition: Definition, is_deep: bool) -> set[State]:
        """Gives the state of the objects that this module has put into one, as its items or attributes.

        Without `is_deep`, the change may only replace an item, and just plain containers are taken to be reached.
        """
        names = self._stores.get(definition.name, []) if definition.path == self.index.path else []
        items = (self.index.resolve(self.index.path, name, ()).definition for name in names)
        reached = (item for item in items if item and item.is_mutable and (is_deep or isinstance(item.value, DISPLAYS)))
        return {state for item in reached for state in self.behind(item, ())}

    @cached_property
    def _stores(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for statement in nested_statements(self.index.statements):
            members = statement.body if isinstance(statement, ast.ClassDef) else []
            for node in (statement, *members):
                for target, names in assignments_in(node):
                    holders = [] if isinstance(target, ast.Name) else [each.id for each in names_behind(target)]
                    for holder in [statement.name] if isinstance(statement, ast.ClassDef) else holders:
                        found[holder] += (name.id for name in names)
        return found

    def made_from(self, definition: Definition) -> list[Definition]:
        """Lists the definitions of the same module that a value was made from, and others' that it calls or holds."""
        value = definition.value
        is_holder = isinstance(value, (ast.Name, ast.Attribute, *DISPLAYS)) or last_name(value) == "partial"
        holds_them = is_holder or definition.is_function  # A function holds its defaults.
        found = []
        for reference in definition.own_references:
            local = self.index.local(definition.path, reference.name)
            if isinstance(local, str) and (reference.use is Use.CALL or holds_them):
                local = self.index.resolve(definition.path, reference.name, reference.attributes).definition
            if isinstance(local, Definition) and local is not definition and reference.when is When.IMPORT:
                found.append(local)
        return list(dict.fromkeys(found))

    def items_of(self, container: Definition) -> set[State]:
        """Gives the state of what a display plainly holds, for a name that may stand for one of its items."""
        is_display = isinstance(container.value, DISPLAYS)
        nodes = set(names_behind(container.value, takes_items=True)) if is_display else set()
        named = (each for each in container.own_references if each.node in nodes) if nodes else ()
        items = (self.index.resolve(container.path, each.name, each.attributes).definition for each in named)
        return {self.of(item, ()) for item in items if item and item.is_mutable}

    def _find_behind(self, definition: Definition, attribute: tuple[str, ...]) -> set[State]:
        if definition.is_class:
            return {self.of(member, attribute) for member in self.index.family(definition)}
        states = {self.of(definition, attribute if definition.is_function else ())}
        if parts := tuple(filter(None, (definition.first_import or "").split("."))):
            states |= {parts, (PROJECT, parts[-1])}
        views = [definition]
        for view in views:
            is_view = isinstance(view.value, _MAY_BE_VIEWS) and last_name(view.value) not in _COPIERS
            is_made = isinstance(view.value, ast.Call) and not view.aliased_references
            for reference in view.own_references if is_view else view.aliased_references:
                if reference.when is not When.IMPORT or self.index.local(view.path, reference.name) is None:
                    continue
                target = self.index.resolve(view.path, reference.name, reference.attributes)
                if (held := target.definition) is None:
                    states |= set() if is_made else {target.parts[:2]}
                elif held not in views and (held.is_data if is_made else not held.is_stateless):
                    states.add(self.of(held, ()))
                    views.append(held)
                    if not is_made and not isinstance(view.value, ast.Name) and held.name != definition.name:
                        states |= self.items_of(held)
        return states
