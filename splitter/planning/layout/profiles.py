"""What a reader would notice about each block: its role, its words, its bases and its section."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from splitter.facts.module import ModuleFacts
from splitter.model.references import Function
from splitter.model.statements import last_name
from splitter.model.units import Kind, Unit
from splitter.planning.blocks import Block, BlockGraph
from splitter.planning.layout.sections import Section, read_sections
from splitter.planning.layout.words import stems
from splitter.project.syntax import TypeAlias

_EXCEPTION = re.compile(r"(Error|Exception|Warning|Exit|Interrupt)$|^StopIteration$")
_TYPE_MAKERS = {"TypeVar", "NewType", "ParamSpec", "TypeVarTuple", "Union", "Optional", "Callable", "Literal"}
_DOCSTRING_START = 200


class Role(StrEnum):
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

    @property
    def is_public_definition(self) -> bool:
        return self.is_definition and self.is_public


Profiles = dict[int, Profile]
"""By block, in the file's order."""


def read_profiles(graph: BlockGraph, members: Iterable[int]) -> Profiles:
    sections = read_sections(graph.facts)
    profiles: Profiles = {}
    for index in sorted(members):
        profiles[index] = _profile(graph, graph.blocks[index], sections, profiles)
    return dict(sorted(profiles.items(), key=lambda item: item[1].unit.index))


def _profile(graph: BlockGraph, block: Block, sections: dict[int, Section], earlier: Profiles) -> Profile:
    facts = graph.facts
    unit = max(block.units, key=lambda each: (each.kind in (Kind.CLASS, Kind.FUNCTION), each.lines))
    name = unit.label if unit.label in block.names else next(iter(block.names), "")
    bases = [_base_name(base) for base in unit.node.bases] if isinstance(unit.node, ast.ClassDef) else []
    owners = dict.fromkeys(graph.block_of[index] for base in bases for index in _class_units(facts, base))
    parents = tuple(owner for owner in owners if owner != block.index)
    foreign = tuple(base for base in bases if base != "object" and not _class_units(facts, base))
    inherited = {earlier[parent].role for parent in parents if parent in earlier}
    if any(each.index in facts.traits.tests for each in block.units):
        role = Role.TEST
    elif Role.EXCEPTION in inherited or any(map(_EXCEPTION.search, foreign)):
        role = Role.EXCEPTION
    else:
        role = _role(unit, name)
    return Profile(
        block=block,
        name=name,
        role=role,
        unit=unit,
        stems=tuple(stems(name)),
        docstring=_docstring_start(unit.node),
        parents=parents,
        bases=foreign,
        decorators=tuple(map(last_name, getattr(unit.node, "decorator_list", ()))),
        section=sections.get(unit.index),
    )


def _docstring_start(node: ast.AST) -> str:
    docstring = ast.get_docstring(node, clean=False) if isinstance(node, ast.ClassDef | Function) else None
    return re.split(r"\n\s*\n", (docstring or "").strip()[:_DOCSTRING_START])[0]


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
    is_alias = isinstance(node, TypeAlias) or last_name(getattr(node, "annotation", None)) == "TypeAlias"
    is_made = isinstance(value, ast.Call | ast.Subscript) and _base_name(value) in _TYPE_MAKERS
    return Role.TYPE if is_alias or is_made or (is_camel and isinstance(value, ast.Subscript)) else Role.VALUE
