"""Reads what a person would notice about each block: its role, its words, its bases and its section."""

import ast
import re
from collections.abc import Iterable, Set
from enum import StrEnum
from typing import NamedTuple

from splitter.facts.module import ModuleFacts
from splitter.model.graphs import inverted, reach
from splitter.model.references import Function, When
from splitter.model.statements import last_name, nested_statements
from splitter.model.units import Kind, Unit
from splitter.planning.blocks import Block, BlockGraph
from splitter.planning.layout.sections import Section, read_sections
from splitter.planning.layout.words import all_words, stems
from splitter.project.syntax import TypeAlias

_EXCEPTION = re.compile(r"(Error|Exception|Warning|Exit|Interrupt)$|^StopIteration$")
_TYPE_MAKERS = {"TypeVar", "NewType", "ParamSpec", "TypeVarTuple", "Union", "Optional", "Callable", "Literal"}
IDENTIFIER = re.compile(r"[^\W\d]\w+")
_QUOTED_CLASS = re.compile(r"""['"](?:\w+\.)?([A-Z]\w*)['"]""")
_DOCSTRING_START = 200
_DECORATED = {"cls", "f", "fn", "func", "function", "method"}
"""What decorators call their argument."""


class Role(StrEnum):
    TEST = "test"
    EXCEPTION = "exception"
    CLASS = "class"
    FUNCTION = "function"
    TYPE = "type"
    """An alias or a type variable."""
    VALUE = "value"
    STATEMENT = "statement"


class Profile(NamedTuple):
    block: Block
    name: str
    """Empty if it binds none."""
    role: Role
    unit: Unit
    """Its largest definition."""
    stems: tuple[str, ...]
    nouns: tuple[str, ...]
    """The stems of its name, less the verb that a function's begins with."""
    docstring: str
    """The start of its first paragraph."""
    vocabulary: frozenset[str]
    """The stems of all the words in its text."""
    uses: frozenset[int]
    """The blocks whose names its code reads. Unlike `Block.needs`, without those that only have to run first."""
    mentions: frozenset[int]
    """Those, and the blocks that it names in annotations and strings, as in `ForeignKey("Author")`."""
    parents: tuple[int, ...]
    """The blocks that hold its base classes."""
    bases: tuple[str, ...]
    """The names of its base classes that come from elsewhere."""
    decorators: tuple[str, ...]
    parameters: tuple[str, ...]
    """Those of a function that have no default."""
    section: Section | None
    sets_up: bool
    """Whether it is a statement that prepares something outside the module, as `load_dotenv()` does."""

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
    def is_decorator(self) -> bool:
        """Whether it is a function that returns a wrapper of its own, or the one argument that it has marked."""
        node = self.unit.node
        if not isinstance(node, Function) or not isinstance(last := node.body[-1], ast.Return):
            return False
        inner = {each.name for each in node.body if isinstance(each, Function)}
        is_marked = len(self.parameters) == 1 and self.parameters[0] in _DECORATED
        return last_name(last.value) in (*inner, *(self.parameters if is_marked else ()))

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
    functions = (all_words(unit.label) for unit in graph.facts.units if unit.kind is Kind.FUNCTION)
    nouns = {name[-1] for name in functions if len(name) > 1}
    profiles: Profiles = {}
    for index in sorted(members):
        profiles[index] = _profile(graph, graph.blocks[index], sections, nouns, profiles)
    return dict(sorted(profiles.items(), key=lambda item: item[1].unit.index))


def with_helpers(profiles: Profiles, group: Set[int], part: Iterable[int]) -> set[int]:
    """Adds to some of a group's blocks the values and private definitions of the group that they use."""
    minor = {index for index in group if not profiles[index].is_public_definition}
    return reach({index: profiles[index].uses & minor for index in group}, group & set(part))


def share_a_noun(profiles: Profiles, group: Set[int]) -> bool:
    """Tells whether several definitions have a noun in common, and are most of the group's with their helpers."""
    definitions = {index for index in group if profiles[index].is_definition}
    bearers = inverted({index: profiles[index].nouns for index in definitions}).values()
    served = (with_helpers(profiles, definitions, held) for held in bearers if len(held) > 1)
    return any(2 * len(each) > len(definitions) for each in served)


def _profile(
    graph: BlockGraph, block: Block, sections: dict[int, Section], nouns: Set[str], earlier: Profiles
) -> Profile:
    """`nouns` are the words that end a function's name. At the start of another, they are no verb."""
    facts = graph.facts

    def blocks_of(names: Iterable[str]) -> frozenset[int]:
        defined = facts.bindings.defined
        return frozenset(graph.block_of[index] for name in names for index in defined.get(name, ())) - {block.index}

    unit = max(block.units, key=lambda each: (each.kind in (Kind.CLASS, Kind.FUNCTION), each.lines))
    name = unit.label if unit.label in block.names else next(iter(block.names), "")
    bases = [_base_name(base) for base in unit.node.bases] if isinstance(unit.node, ast.ClassDef) else []
    parents = tuple(sorted(blocks_of(base for base in bases if _is_class(facts, base))))
    foreign = tuple(base for base in bases if base != "object" and not _is_class(facts, base))
    inherited = {earlier[parent].role for parent in parents if parent in earlier}
    if any(each.index in facts.traits.tests for each in block.units):
        role = Role.TEST
    elif Role.EXCEPTION in inherited or any(map(_EXCEPTION.search, foreign)):
        role = Role.EXCEPTION
    else:
        role = _role(unit, name)
    text = facts.source.data[unit.start : unit.end].decode(errors="replace")
    references = (reference for each in block.units for reference in each.scan.references)
    uses = blocks_of({reference.name for reference in references if reference.when is not When.ANNOTATION})
    first, *rest = all_words(name) or [""]
    has_verb = role is Role.FUNCTION and not (rest and first in nouns)
    return Profile(
        block=block,
        name=name,
        role=role,
        unit=unit,
        stems=stems(name),
        nouns=stems(" ".join(rest) if has_verb else name),
        docstring=_docstring_start(unit.node),
        vocabulary=frozenset().union(*map(stems, set(IDENTIFIER.findall(text)))),
        uses=uses,
        mentions=uses | block.annotates | blocks_of(_QUOTED_CLASS.findall(text)),
        parents=parents,
        bases=foreign,
        decorators=tuple(map(last_name, getattr(unit.node, "decorator_list", ()))),
        parameters=_required_parameters(unit.node),
        section=sections.get(unit.index),
        sets_up=any(each.sets_up for own in block.units if (each := facts.traits.effects.get(own.index))),
    )


def _required_parameters(node: ast.AST) -> tuple[str, ...]:
    if not isinstance(node, Function):
        return ()
    positional = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    return tuple(positional[: len(positional) - len(node.args.defaults)])


def _docstring_start(node: ast.AST) -> str:
    docstring = ast.get_docstring(node, clean=False) if isinstance(node, ast.ClassDef | Function) else None
    return re.split(r"\n\s*\n", (docstring or "").strip()[:_DOCSTRING_START])[0]


def _is_class(facts: ModuleFacts, name: str) -> bool:
    return any(facts.units[index].kind is Kind.CLASS for index in facts.bindings.defined.get(name, ()))


def _base_name(base: ast.expr) -> str:
    return last_name(base.value if isinstance(base, ast.Subscript) else base)


def _role(unit: Unit, name: str) -> Role:
    # A definition may stand under an `if` or a `try`.
    nested = nested_statements([unit.node]) if isinstance(unit.node, ast.If | ast.Try) else ()
    node = next((each for each in nested if isinstance(each, ast.ClassDef | Function)), unit.node)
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
