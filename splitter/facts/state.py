"""Names the state that running code changes and reads, and finds which of it a name gives access to.

State is named by tuples: `("<own>", name, attribute)` in the module at hand, `("<project>", name)` in another of the
project's modules, and a dotted name such as `("os", "environ")` beyond. A prefix stands for all that is under it.
"""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

from splitter.facts.verdicts import OutsideUse
from splitter.libraries import Behaviour
from splitter.model.definitions import DISPLAYS, CodeIndex, Definition
from splitter.model.references import Use, When
from splitter.model.statements import last_name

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
        is_alias = definition and isinstance(definition.value, ast.Name | ast.Attribute)
        return self.behind(definition, ()) if definition and is_alias else set()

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

    def _find_behind(self, definition: Definition, attribute: tuple[str, ...]) -> set[State]:
        if definition.is_class:
            return {self.of(member, attribute) for member in self.index.family(definition)}
        states = {self.of(definition, attribute if definition.is_function else ())}
        if parts := tuple(filter(None, (definition.first_import or "").split("."))):
            states |= {parts, (PROJECT, parts[-1])}
        views = [definition]
        for view in views:
            if not isinstance(view.value, _MAY_BE_VIEWS) or last_name(view.value) in _COPIERS:
                continue
            is_made = isinstance(view.value, ast.Call)
            for reference in view.own_references:
                if reference.when is not When.IMPORT or self.index.local(view.path, reference.name) is None:
                    continue
                target = self.index.resolve(view.path, reference.name, reference.attributes)
                if (held := target.definition) is None:
                    states |= set() if is_made else {target.parts[:2]}
                elif held not in views and (held.is_data if is_made else not held.is_stateless):
                    states.add(self.of(held, ()))
                    views.append(held)
        return states
