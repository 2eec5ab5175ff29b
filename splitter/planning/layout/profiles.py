"""What a reader would notice about each block: its role, its words, its bases and its section."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from splitter.analysis.facts import ModuleFacts
from splitter.analysis.references import Function
from splitter.analysis.statements import last_name
from splitter.analysis.units import Kind, Unit
from splitter.planning.blocks import Block, BlockGraph
from splitter.planning.layout.sections import Section, read_sections
from splitter.planning.layout.words import stems

_EXCEPTION = re.compile(r"(Error|Exception|Warning|Exit|Interrupt)$|^StopIteration$")
_TYPE_MAKERS = {"TypeVar", "NewType", "ParamSpec", "TypeVarTuple", "Union", "Optional", "Callable", "Literal"}
_DOCSTRING_START = 200


class Role(Enum):
    TEST = "test"
    EXCEPTION = "exception"
    CLASS = "class"
    FUNCTION = "function"
    TYPE = "type"
    """An alias or a type variable."""
    VALUE = "value"
    STATEMENT = "statement"


@dataclass(frozen=True)
class Profile:
    block: Block
    name: str
    """Empty if it binds none."""
    role: Role
    unit: Unit
    """Its largest definition."""
    stems: tuple[str, ...]
    docstring: str
    """The start of its first paragraph."""
    parents: tuple[int, ...]
    """The blocks that hold its base classes."""
    bases: tuple[str, ...]
    """The names of its base classes that come from elsewhere."""
    decorators: tuple[str, ...]
    section: Section | None

    @property
    def uses(self) -> set[int]:
        return {*self.block.needs, *self.block.calls}

    @property
    def weight(self) -> float:
        """How much it counts towards a topic: values and statements follow the definitions."""
        return 1.0 if self.is_definition else 0.3

    @property
    def is_class(self) -> bool:
        return self.role in (Role.CLASS, Role.EXCEPTION)

    @property
    def is_definition(self) -> bool:
        return self.role in (Role.CLASS, Role.EXCEPTION, Role.FUNCTION, Role.TEST)

    @property
    def is_mixin(self) -> bool:
        return self.is_class and self.name.lower().endswith("mixin")

    @property
    def is_public(self) -> bool:
        return bool(self.name) and not self.name.startswith("_")


Profiles = dict[int, Profile]
"""By block, in the file's order."""


def read_profiles(graph: BlockGraph, members: Iterable[int]) -> Profiles:
    facts = graph.facts
    sections = read_sections(facts)
    profiles: Profiles = {}
    for index in sorted(members):
        block = graph.blocks[index]
        unit = max(block.units, key=lambda each: (each.kind in (Kind.CLASS, Kind.FUNCTION), each.lines))
        name = unit.label if unit.label in block.names else next(iter(block.names), "")
        node = unit.node
        bases = [_base_name(base) for base in node.bases] if isinstance(node, ast.ClassDef) else []
        own = {base: found for base in bases if (found := _class_units(facts, base))}
        owners = (graph.block_of[each] for found in own.values() for each in found)
        parents = tuple(dict.fromkeys(owner for owner in owners if owner != index))
        inherited = {profiles[parent].role for parent in parents if parent in profiles}
        foreign = [base for base in bases if base not in own and base != "object"]
        if any(each.index in facts.traits.tests for each in block.units):
            role = Role.TEST
        elif Role.EXCEPTION in inherited or any(map(_EXCEPTION.search, foreign)):
            role = Role.EXCEPTION
        else:
            role = _role(unit, name)
        docstring = ast.get_docstring(node, clean=False) if isinstance(node, ast.ClassDef | Function) else None
        opening = re.split(r"\n\s*\n", (docstring or "").strip()[:_DOCSTRING_START])[0]
        section = sections.get(unit.index)
        decorators = tuple(map(last_name, getattr(node, "decorator_list", ())))
        profiles[index] = Profile(
            block, name, role, unit, tuple(stems(name)), opening, parents, tuple(foreign), decorators, section
        )
    return dict(sorted(profiles.items(), key=lambda item: item[1].unit.index))


def _class_units(facts: ModuleFacts, name: str) -> list[int]:
    return [index for index in facts.bindings.defined.get(name, ()) if facts.units[index].kind is Kind.CLASS]


def _base_name(base: ast.expr) -> str:
    return last_name(base.value if isinstance(base, ast.Subscript) else base)


def _role(unit: Unit, name: str) -> Role:
    node = unit.node
    if isinstance(node, ast.ClassDef):
        return Role.CLASS
    if isinstance(node, Function):
        return Role.FUNCTION
    if not name:
        return Role.STATEMENT
    value = getattr(node, "value", None)
    is_camel = bool(re.fullmatch(r"_*[A-Z]\w*[a-z]\w*", name))
    is_alias = type(node).__name__ == "TypeAlias" or last_name(getattr(node, "annotation", None)) == "TypeAlias"
    is_made = isinstance(value, ast.Call | ast.Subscript) and _base_name(value) in _TYPE_MAKERS
    return Role.TYPE if is_alias or is_made or (is_camel and isinstance(value, ast.Subscript)) else Role.VALUE
