"""A top-level class as a list of methods, each with its lines and what it touches."""

import ast
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from splitter.mixins.lookup import Definition
from splitter.mixins.nodes import (
    dotted_name,
    last_word,
    receiver,
    scope_bindings,
)
from splitter.model.references import Function
from splitter.model.statements import first_line, top_line
from splitter.model.walking import children, walk
from splitter.project.source import Source


@dataclass(frozen=True, eq=False)
class Method:
    """Every `def` of one name, such as a property with its setter, and the lines that finish it: they move as one."""

    name: str
    defs: tuple[Function, ...]
    spans: tuple[tuple[int, int], ...]
    """The first and last line of each statement, with the blank lines and comments above it."""
    aliases: tuple[str, ...]

    @property
    def line(self) -> int:
        return self.defs[0].lineno

    @cached_property
    def size(self) -> int:
        return sum(last - first + 1 for first, last in self.spans)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for function in self.defs for node in walk(function)]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in children(node)}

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
            for node in walk(function)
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
        self._aliases = _aliases(node.body)
        self.other_statements = [
            statement
            for statement in node.body
            if not isinstance(statement, Function) and statement not in self._aliases
        ]
        self.other_bindings = dict(reversed(list(scope_bindings(self.other_statements))))
        """Each name that those bind, with the first that does."""
        self.methods = self._methods()
        self.members = {name: method for method in self.methods.values() for name in (method.name, *method.aliases)}

    @property
    def size(self) -> int:
        return (self.node.end_lineno or 0) - first_line(self.node) + 1

    def text(self, first: int, last: int) -> bytes:
        """Whole lines, the last included."""
        return self.source.data[self.source.line_starts[first - 1] : self.source.line_starts[last]]

    def _methods(self) -> dict[str, Method]:
        statements: dict[str, list[ast.stmt]] = defaultdict(list)
        spans = defaultdict(list)
        previous_end = top_line(self.source, self.node.body[0]) - 1
        while previous_end > self.node.lineno and self.source.line(previous_end).strip()[:1] in (b"", b"#"):
            previous_end -= 1
        for statement in self.node.body:
            end = self._last_line(statement)
            if name := statement.name if isinstance(statement, Function) else self._aliases.get(statement):
                statements[name].append(statement)
                spans[name].append((previous_end + 1, end))
            previous_end = end
        return {
            name: Method(
                name,
                defs=tuple(part for part in parts if isinstance(part, Function)),
                spans=tuple(spans[name]),
                aliases=tuple(alias for alias, _ in scope_bindings(parts) if alias != name),
            )
            for name, parts in statements.items()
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


def _aliases(body: list[ast.stmt]) -> dict[ast.stmt, str]:
    """Lines such as `alias = method` and `method.flag = True`, each with the name of that method above them."""
    counts = Counter(name for name, _ in scope_bindings(body))
    lines = Counter(line for statement in body for line in {statement.lineno, statement.end_lineno})
    found: dict[ast.stmt, str] = {}
    defined = set()
    for statement in body:
        if isinstance(statement, Function):
            defined.add(statement.name)
        elif isinstance(statement, ast.Assign) and lines[statement.lineno] == lines[statement.end_lineno] == 1:
            name, targets = dotted_name(statement.value), statement.targets
            if name in defined and all(counts[dotted_name(target)] == 1 for target in targets):
                found[statement] = name
            match statement:
                case ast.Assign([ast.Attribute(ast.Name(name))], ast.Constant()) if name in defined:
                    found[statement] = name
    return found
