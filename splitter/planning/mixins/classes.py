"""A top-level class as a list of methods, each with its lines and what it touches."""

import ast
from dataclasses import dataclass
from functools import cached_property

from splitter.planning.mixins.lookup import Definition, Function, last_word, scope_bindings
from splitter.project.source import Source

_IMPLICIT_CLASS_METHODS = {"__new__", "__init_subclass__", "__class_getitem__"}


@dataclass(frozen=True)
class Mixin:
    """Methods of `owner` that become a base class of it."""

    owner: str
    name: str
    methods: tuple[str, ...]
    reason: str


@dataclass(frozen=True, eq=False)
class Method:
    """Every `def` of one name: overloads, or a property with its setter, move as one."""

    name: str
    defs: tuple[Function, ...]
    spans: tuple[tuple[int, int], ...]
    """The first and last line of each `def`, with the blank lines and comments above it."""

    @property
    def line(self) -> int:
        return self.defs[0].lineno

    @cached_property
    def size(self) -> int:
        return sum(last - first + 1 for first, last in self.spans)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for function in self.defs for node in ast.walk(function)]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(node.id for node in self.nodes if isinstance(node, ast.Name))

    @cached_property
    def decorators(self) -> frozenset[str]:
        return frozenset(last_word(node) for function in self.defs for node in function.decorator_list)

    @cached_property
    def selves(self) -> list[ast.Name]:
        """Each use of the first parameter."""
        return [
            node
            for function in self.defs
            if (name := receiver(function))
            for node in ast.walk(function)
            if isinstance(node, ast.Name) and node.id == name
        ]

    @cached_property
    def attributes(self) -> list[ast.Attribute]:
        """Each `self.name` and `cls.name`."""
        return [parent for node in self.selves if isinstance(parent := self.parents[node], ast.Attribute)]

    @cached_property
    def used(self) -> frozenset[str]:
        return frozenset(node.attr for node in self.attributes)

    @cached_property
    def stored(self) -> frozenset[str]:
        return frozenset(node.attr for node in self.attributes if isinstance(node.ctx, ast.Store))


class ClassBody:
    def __init__(self, source: Source, node: ast.ClassDef) -> None:
        self.source = source
        self.node = node
        self.name = node.name
        self.definition = Definition(source, node)
        self.other_statements = [statement for statement in node.body if not isinstance(statement, Function)]
        self.other_bindings = dict(reversed(list(scope_bindings(self.other_statements))))
        self.methods = self._methods()

    @property
    def size(self) -> int:
        return (self.node.end_lineno or 0) - first_line(self.node) + 1

    def text(self, first: int, last: int) -> bytes:
        return self.source.data[self.source.line_starts[first - 1] : self.source.line_starts[last]]

    def _methods(self) -> dict[str, Method]:
        found: dict[str, list[tuple[Function, tuple[int, int]]]] = {}
        previous_end = first_line(self.node.body[0], self.source) - 1
        while previous_end > self.node.lineno and self.source.line(previous_end).strip()[:1] in (b"", b"#"):
            previous_end -= 1
        for statement in self.node.body:
            end = self._last_line(statement)
            if isinstance(statement, Function):
                found.setdefault(statement.name, []).append((statement, (previous_end + 1, end)))
            previous_end = end
        return {
            name: Method(name, tuple(part[0] for part in parts), tuple(part[1] for part in parts))
            for name, parts in found.items()
        }

    def _last_line(self, statement: ast.stmt) -> int:
        """Comments that are indented under a statement belong to it."""
        last = statement.end_lineno or statement.lineno
        for number in range(last + 1, self.source.line_count + 1):
            before, mark, _ = self.source.line(number).partition(b"#")
            if before.strip() or (mark and len(before) <= statement.col_offset):
                break
            last = number if mark else last
        return last


def first_line(node: ast.stmt, source: Source | None = None) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    line = decorators[0].lineno if decorators else node.lineno
    while decorators and source and not source.line(line).lstrip().startswith(b"@"):
        line -= 1
    return line


def parameters(function: Function | ast.Lambda) -> list[ast.arg]:
    given = function.args
    return [*given.posonlyargs, *given.args, *given.kwonlyargs, *filter(None, (given.vararg, given.kwarg))]


def receiver(function: Function) -> str | None:
    """The name of `self` or `cls`."""
    positional = [*function.args.posonlyargs, *function.args.args]
    is_static = any(last_word(node) == "staticmethod" for node in function.decorator_list)
    return positional[0].arg if positional and not is_static else None


def receives_class(function: Function) -> bool:
    decorators = {last_word(node) for node in function.decorator_list}
    return "classmethod" in decorators or function.name in _IMPLICIT_CLASS_METHODS


def annotations(function: Function) -> list[ast.expr]:
    return [node for node in (*(arg.annotation for arg in parameters(function)), function.returns) if node]


def defaults(function: Function) -> list[ast.expr]:
    return [node for node in (*function.args.defaults, *function.args.kw_defaults) if node]


def names_in(*roots: ast.AST) -> set[str]:
    return {node.id for root in roots for node in ast.walk(root) if isinstance(node, ast.Name)}


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def is_mangled(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")
