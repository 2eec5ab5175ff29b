"""Finds where a file may name a module that moves: in imports, in chains of attributes, and in strings."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.model.imported_names import ImportedName, imported_names
from splitter.model.references import Function, Import
from splitter.model.statements import first_line, nested_statements, string_value
from splitter.model.variables import Variables
from splitter.project.source import Source

_DOTTED = re.compile(rb"(?<![\w.\x80-\xff])[A-Za-z_\x80-\xff][\w\x80-\xff]*(?:\.[\w\x80-\xff]+)*")


class Chain(NamedTuple):
    """`a.b.c`, in code or in a quoted annotation."""

    parts: list[str]
    start: int
    ends: list[int]
    """Where each part ends."""
    node: ast.AST
    """The outermost node."""
    imports: list[ImportedName]
    """Those that may have bound the first part."""

    @property
    def meanings(self) -> list[str]:
        """The dotted names that it may stand for."""
        return [".".join([each.meaning, *self.parts[1:]]) for each in self.imports]


class FileReferences:
    def __init__(self, source: Source, package: str, words: re.Pattern[bytes] | None = None) -> None:
        """With `words`, functions and methods whose text has none of them are not read."""
        self.source = source
        self.package = package
        self._body = source.tree.body
        if words:
            self._body = _holding([source.line_at(found.start()) for found in words.finditer(source.data)], self._body)
        self.variables = Variables(self._body)
        self.statements = [node for node in nested_statements(self._body, True) if isinstance(node, Import)]
        self.imports = {
            name.node: name for node in self.statements for name in imported_names(node, package) if name.node
        }
        self.names = [use.node for use in self.variables.uses if isinstance(use.node, ast.Name)]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        parents: dict[ast.AST, ast.AST] = dict.fromkeys(self._body, self.source.tree)
        pending: list[ast.AST] = list(self._body)
        for node in pending:
            for child in ast.iter_child_nodes(node):
                parents[child] = node
                pending += [child] if child._fields else []
        return parents

    @cached_property
    def strings(self) -> list[ast.Constant]:
        return [node for node in self.parents if isinstance(node, ast.Constant) and isinstance(node.value, str)]

    def meaning(self, node: ast.AST) -> str:
        """The dotted name of what a node imports. Empty for any other binding."""
        return self.imports[node].meaning if isinstance(node, ast.alias) else ""

    def uses_of(self, target: ast.Name) -> list[ast.Name]:
        """The places that may read what is assigned to a name."""
        return [use for use in self.names if use.id == target.id and target in self.variables.binders(use.id, use)]

    @cached_property
    def chains(self) -> list[Chain]:
        """Those that start at an imported name."""
        found: dict[int, Chain] = {}
        for use, aliases in self.variables.uses_of_imports():
            imports = [self.imports[alias] for alias in aliases]
            found |= {chain.start: chain for chain in self._chains_at(use.node, use.name, imports)}
        return list(found.values())

    def _chains_at(self, root: ast.AST, name: str, imports: list[ImportedName]) -> Iterator[Chain]:
        if isinstance(root, ast.Name):
            parts, ends = [name], [self.source.span(root)[1]]
            node: ast.AST = root
            while isinstance(parent := self.parents[node], ast.Attribute):
                node = parent
                parts.append(parent.attr)
                ends.append(self.source.span(parent)[1])
            yield Chain(parts, self.source.span(root)[0], ends, node, imports)
        for found in (
            _DOTTED.finditer(self.source.data, *self.source.span(root)) if isinstance(root, ast.Constant) else ()
        ):
            parts = found[0].decode().split(".")
            ends = [found.start() + len(".".join(parts[: index + 1]).encode()) for index in range(len(parts))]
            yield from [Chain(parts, found.start(), ends, root, imports)] if parts[0] == name else []

    def call_around(self, node: ast.AST) -> ast.Call | None:
        """The call that takes `node` as an argument."""
        parent = self.parents[node]
        parent = self.parents[parent] if isinstance(parent, ast.keyword) else parent
        return parent if isinstance(parent, ast.Call) and parent.func is not node else None

    def enclosing(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes around one, innermost first, up to its statement."""
        while not isinstance(node, ast.stmt):
            yield (node := self.parents[node])

    @cached_property
    def listed_in_all(self) -> set[str]:
        around = (each for node in self.variables.bindings.get("__all__", ()) for each in self.enclosing(node))
        return {value for statement in around for node in ast.walk(statement) if (value := string_value(node))}

    def checked_span(self, chain: Chain, length: int) -> tuple[int, int]:
        """The place of a chain's first parts. Inside some f-strings, `ast` gives wrong ones."""
        start, end = chain.start, chain.ends[length - 1]
        name = ".".join(chain.parts[:length])
        if re.sub(rb"[\s\\]", b"", self.source.data[start:end]) != name.encode():
            message = f"`{name}` can't be rewritten as it is written here. Assign it to a name first."
            raise Refusal(message, self.source.path, line_of(chain.node))
        return start, end


def _holding(lines: list[int], statements: list[ast.stmt]) -> list[ast.stmt]:
    """The statements without the definitions that hold none of some sorted lines."""
    kept = []
    for node in statements:
        following = bisect_left(lines, first_line(node))
        is_wanted = following < len(lines) and lines[following] <= (node.end_lineno or 0)
        if is_wanted and isinstance(node, ast.ClassDef):
            node = copy(node)
            node.body = _holding(lines, node.body)
        if is_wanted or not isinstance(node, Function | ast.ClassDef | ast.Assign | ast.AnnAssign):
            kept.append(node)
    return kept


def line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 1)
