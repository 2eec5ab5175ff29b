"""The state that running code changes and observes, and which of it lies behind a name.

State is named by tuples: `("<own>", name, attribute)` in the module at hand, `("<project>", name)` in another of the
project's modules, and a dotted name such as `("os", "environ")` beyond. A prefix stands for all that is under it.
"""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from splitter.model.definitions import DISPLAYS, CodeIndex, Definition
from splitter.model.references import Use, When
from splitter.model.statements import last_name

State = tuple[str, ...]
OWN, PROJECT, WORLD = "<own>", "<project>", "<world>"

_MAY_BE_VIEWS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)
_COPIERS = {"list", "dict", "set", "tuple", "sorted", "len", "copy", "deepcopy"}


@dataclass
class Effects:
    writes: set[State] = field(default_factory=set)
    reads: set[State] = field(default_factory=set)
    reenters: set[str] = field(default_factory=set)
    """Names that other modules' code fetches from this module meanwhile."""
    registers: bool = False
    """It hands something to code that can't be read, which may keep it."""
    uses_module_name: bool = False
    inspects_caller: bool = False
    changes_arguments: bool = False
    calls_unknown: bool = False

    @classmethod
    def of_all(cls, parts: Iterable["Effects"]) -> "Effects":
        total = cls()
        for part in parts:
            total.absorb(part)
        return total

    @property
    def changes_project(self) -> bool:
        """Whether it changes an object of another of the project's modules."""
        return any(state[0] == PROJECT for state in self.writes)

    def absorb(self, other: "Effects") -> None:
        self.writes |= other.writes
        self.reads |= other.reads
        self.reenters |= other.reenters
        self.registers |= other.registers
        self.uses_module_name |= other.uses_module_name
        self.inspects_caller |= other.inspects_caller
        self.changes_arguments |= other.changes_arguments
        self.calls_unknown |= other.calls_unknown


class States:
    def __init__(self, index: CodeIndex) -> None:
        self.index = index
        self._behind: dict[tuple[Definition, tuple[str, ...]], set[State]] = {}

    def of(self, definition: Definition, attribute: tuple[str, ...]) -> State:
        if definition.path != self.index.path:
            return PROJECT, definition.name
        return OWN, definition.name, *filter(None, attribute)

    def behind(self, definition: Definition, attribute: tuple[str, ...]) -> set[State]:
        """A name's own state, and that of the objects it may be another name for."""
        if (definition, attribute) not in self._behind:
            self._behind[definition, attribute] = self._find_behind(definition, attribute)
        return self._behind[definition, attribute]

    def in_contents(self, definition: Definition) -> set[State]:
        """The state of the objects that a list, tuple or dict was written with."""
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
        """The definitions of the same module that a value was made from, and others' that it calls or holds."""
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
