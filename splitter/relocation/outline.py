"""A file's imports, the chains of attributes that start at imported names, and its strings."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.model.library import TYPE_CONSTRUCTORS, TYPE_FUNCTIONS
from splitter.model.references import Function, Import
from splitter.model.statements import bound_name, last_name, string_value
from splitter.project.modules import absolute_name
from splitter.project.source import Source
from splitter.project.syntax import ParamSpec, TypeVar, TypeVarTuple

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_DOTTED = re.compile(rb"(?<![\w.\x80-\xff])[A-Za-z_\x80-\xff][\w\x80-\xff]*(?:\.[\w\x80-\xff]+)*")


class Chain(NamedTuple):
    """`a.b.c`, in code or in a quoted annotation."""

    parts: list[str]
    start: int
    ends: list[int]
    """Where each part ends."""
    node: ast.expr
    """The outermost node."""
    aliases: list[ast.alias]
    """The imports that may have bound the first part."""


class Outline:
    def __init__(self, source: Source, package: str) -> None:
        self.source = source
        self.package = package
        self.parents: dict[ast.AST, ast.AST] = {}
        self.imports: list[Import] = []
        self.names: list[ast.Name] = []
        self.strings: list[ast.Constant] = []
        self.bindings: dict[str, list[ast.AST]] = defaultdict(list)
        """The nodes that bind each name, in any scope."""
        self._globals: set[tuple[ast.AST, str]] = set()
        self._nonlocals: set[tuple[ast.AST, str]] = set()
        self._scoped: dict[str, dict[ast.AST, list[ast.AST]]] = {}
        for node in ast.walk(source.tree):
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            self._note(node)
        self.imports.sort(key=source.span)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Name(name, context):
                if isinstance(context, ast.Store):
                    self.bindings[name].append(node)
                else:
                    self.names.append(node)
            case ast.Constant(str()):
                self.strings.append(node)
            case ast.Import() | ast.ImportFrom():
                self.imports.append(node)
            case ast.alias():
                self.bindings[bound_name(node)].append(node)
            case ast.arg(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                self.bindings[name].append(node)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                self.bindings[name].append(node)
            case ast.MatchMapping(rest=str(name)) | TypeVar(name=name) | TypeVarTuple(name=name) | ParamSpec(name=name):
                self.bindings[name].append(node)
            case ast.Global(names) | ast.Nonlocal(names):
                declared = self._globals if isinstance(node, ast.Global) else self._nonlocals
                declared.update((self.scope_of(node), name) for name in names)

    def scope_of(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.arg):
            return self.parents[self.parents[node]]
        parent = self.parents.get(node)
        is_walrus = isinstance(parent, ast.NamedExpr) and parent.target is node
        child = node
        while node in self.parents:
            grandchild, child, node = child, node, self.parents[node]
            # Decorators, defaults, annotations, bases and a comprehension's first iterable belong to the scope outside.
            if isinstance(node, Function | ast.ClassDef) and isinstance(child, ast.stmt):
                break
            if isinstance(node, ast.Lambda) and child is node.body:
                break
            if isinstance(node, _Comprehension) and not is_walrus and grandchild is not node.generators[0].iter:
                break
        return node

    def binders(self, name: str, place: ast.AST) -> list[ast.AST]:
        """The nodes that bind the variable which `name` means at a place."""
        if name not in self._scoped:
            self._scoped[name] = defaultdict(list)
            for node in self.bindings.get(name, ()):
                scope = self.scope_of(node)
                if (scope, name) not in self._nonlocals:
                    self._scoped[name][self.source.tree if (scope, name) in self._globals else scope].append(node)
        first = scope = self.scope_of(place)
        while scope in self.parents and (scope, name) not in self._globals:
            found = self._scoped[name].get(scope, [])
            if isinstance(scope, ast.ClassDef):
                found = [node for node in found if scope is first and line_of(node) < line_of(place)]
            if found:
                return found
            scope = self.scope_of(scope)
        return self._scoped[name].get(self.source.tree, [])

    def global_binders(self, name: str) -> list[ast.AST]:
        return self.binders(name, self.source.tree)

    def statement_of(self, alias: ast.alias) -> Import:
        statement = self.parents[alias]
        assert isinstance(statement, Import)
        return statement

    def module_of(self, statement: ast.ImportFrom) -> str:
        """Empty for a relative import that climbs out of the top package."""
        return absolute_name(self.package, statement.level, statement.module) or ""

    def meaning(self, alias: ast.alias) -> str:
        """The dotted name of what an import binds."""
        statement = self.statement_of(alias)
        if isinstance(statement, ast.ImportFrom):
            return f"{self.module_of(statement)}.{alias.name}"
        return alias.name if alias.asname else bound_name(alias)

    def meanings(self, chain: Chain) -> list[str]:
        """The dotted names that a chain may stand for."""
        return [".".join([self.meaning(alias), *chain.parts[1:]]) for alias in chain.aliases]

    @cached_property
    def chains(self) -> list[Chain]:
        imported = {name for name, nodes in self.bindings.items() if any(type(node) is ast.alias for node in nodes)}
        found = [self._chain(node) for node in self.names if node.id in imported]
        found += [chain for node in self.strings if self.is_annotation(node) for chain in self._quoted_chains(node)]
        return [chain for chain in found if chain.aliases]

    def _aliases(self, name: str, place: ast.AST) -> list[ast.alias]:
        return [node for node in self.binders(name, place) if isinstance(node, ast.alias)]

    def _chain(self, root: ast.Name) -> Chain:
        parts, ends = [root.id], [self.source.span(root)[1]]
        node: ast.expr = root
        while isinstance(parent := self.parents[node], ast.Attribute):
            node = parent
            parts.append(parent.attr)
            ends.append(self.source.span(parent)[1])
        return Chain(parts, self.source.span(root)[0], ends, node, self._aliases(root.id, root))

    def _quoted_chains(self, node: ast.Constant) -> Iterator[Chain]:
        for found in _DOTTED.finditer(self.source.data, *self.source.span(node)):
            parts = found[0].decode().split(".")
            ends = [found.start() + len(".".join(parts[: index + 1]).encode()) for index in range(len(parts))]
            yield Chain(parts, found.start(), ends, node, self._aliases(parts[0], node))

    def is_annotation(self, node: ast.AST) -> bool:
        while node in self.parents:
            child, node = node, self.parents[node]
            if child in (getattr(node, "annotation", None), getattr(node, "returns", None)):
                return True
            if isinstance(node, ast.AnnAssign):
                return last_name(node.annotation) == "TypeAlias"
            if isinstance(node, ast.Call):
                arguments = [*node.args, *node.keywords]
                return child in arguments[TYPE_FUNCTIONS.get(last_name(node), slice(0))]
            if isinstance(node, ast.Subscript) and last_name(node.value) in {*TYPE_CONSTRUCTORS, "Literal"}:
                return last_name(node.value) != "Literal"
            if not isinstance(node, ast.Subscript | ast.Tuple | ast.List | ast.BinOp | ast.keyword):
                break
        return False

    def call_around(self, node: ast.AST) -> ast.Call | None:
        """The call that takes `node` as an argument."""
        parent = self.parents[node]
        parent = self.parents[parent] if isinstance(parent, ast.keyword) else parent
        return parent if isinstance(parent, ast.Call) and parent.func is not node else None

    @cached_property
    def listed_in_all(self) -> set[str]:
        statements = (self._statement_around(node) for node in self.bindings.get("__all__", ()))
        values = (string_value(node) for statement in statements for node in ast.walk(statement))
        return {value for value in values if value}

    def _statement_around(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def checked_span(self, chain: Chain, length: int) -> tuple[int, int]:
        """The place of a chain's first parts. Inside some f-strings, `ast` gives wrong ones."""
        start, end = chain.start, chain.ends[length - 1]
        name = ".".join(chain.parts[:length])
        if re.sub(rb"[\s\\]", b"", self.source.data[start:end]) != name.encode():
            message = f"`{name}` can't be rewritten in this spelling. Assign it to a name first."
            raise Refusal(message, self.source.path, chain.node.lineno)
        return start, end


def line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 1)
