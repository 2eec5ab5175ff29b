"""Describes what a scan of some top-level code finds."""

import ast
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
Import = ast.Import | ast.ImportFrom

AT_IMPORT = ""
"""The key of the code that runs when the statement does."""
LAMBDAS = "<lambda>"
"""The key of lambdas outside any function."""


class _Quick(Enum):
    __hash__ = object.__hash__  # Enum's own is written in Python, and these are hashed for every reference.


class When(_Quick):
    IMPORT = "import"
    CALL = "call"
    ANNOTATION = "annotation"


class Use(_Quick):
    """What is done with a name, or with the chain of attributes that starts at it."""

    READ = "read"
    CALL = "call"
    COMMAND = "command"
    """Called for its effect: the result is dropped."""
    DECORATE = "decorate"
    INHERIT = "inherit"
    ARGUMENT = "argument"
    MUTATE = "mutate"
    """An attribute or item is assigned or deleted."""
    REBIND = "rebind"
    """Assigned or deleted under `global`."""


CALLS = (Use.CALL, Use.COMMAND, Use.DECORATE)


class Reference(NamedTuple):
    """One use of a global name."""

    name: str
    attributes: tuple[str, ...]
    use: Use
    when: When
    node: ast.AST
    """The `Name`; or the string, statement or parameter that holds the name."""
    function: Function | None
    """The outermost function whose body holds the use."""

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)


@dataclass
class Body:
    """Code that runs together: a statement's own, or one outermost function's or method's."""

    is_method: bool = False
    references: list[Reference] = field(default_factory=list)
    attributes: set[str] = field(default_factory=set)
    imports: list[Import] = field(default_factory=list)
    changed_through_self: set[str] = field(default_factory=set)
    """Attributes that are changed in place through `self`, which may belong to the class."""
    changes_class: bool = False
    changes_arguments: bool = False
    changes_results: bool = False
    """It changes what a call returned, which may be anybody's."""
    calls_unknown: bool = False
    """It calls a parameter, a local or the result of an expression."""
    changed_locals: set[tuple[tuple[ast.AST, ...], str]] = field(default_factory=set)
    """The variables whose objects it changes, each with the code in which that is local."""

    @cached_property
    def distinct_uses(self) -> list[tuple[str, tuple[str, ...], Use]]:
        """Each way in which it uses a global as it runs: the name, its attributes and the use."""
        annotation = When.ANNOTATION  # Reading a member from an enum costs as much as a call.
        return list(dict.fromkeys([each[:3] for each in self.references if each.when is not annotation]))


@dataclass
class Scan:
    bodies: dict[str, Body]
    binds: dict[str, None] = field(default_factory=dict)
    """The global names that the statement may bind or delete when it runs, in order."""
    global_statements: list[ast.Global] = field(default_factory=list)
    local_names: set[str] = field(default_factory=set)
    """Every name that an inner scope binds: a new global of such a name could be hidden."""
    namespace_calls: list[tuple[ast.Call, str]] = field(default_factory=list)
    """Calls such as `globals()` and `eval(text)` that reach the module's namespace, with their body's key."""

    @cached_property
    def references(self) -> list[Reference]:
        if len(self.bodies) == 1:
            return self.bodies[AT_IMPORT].references
        found = []
        for body in self.bodies.values():
            found += body.references
        return found
