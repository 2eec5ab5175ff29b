"""Reads a stub file into a tree of guards and statements, with what each binds and reads."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from splitter.model.imported_names import ImportedName, imported_names
from splitter.model.outline import Statement, Suite, header_lines, outline
from splitter.model.references import Import, Use, When
from splitter.model.scopes import scan
from splitter.model.statements import last_name, nested_statements, target_names
from splitter.project import Project
from splitter.rewrite.rendering import Style

_VARIABLES = {"TypeVar", "ParamSpec", "TypeVarTuple"}


@dataclass(frozen=True, eq=False)
class Item:
    """One declaration, or one name of an import. `reads` holds dotted names, those of its guards included."""

    node: ast.stmt
    binds: frozenset[str]
    reads: frozenset[str]
    guards: frozenset[str]
    imported: ImportedName | None = None
    repeatable: bool = False
    """Each stub that needs it may have its own: imports and type variables have no identity."""

    @property
    def alias(self) -> ast.alias | None:
        return self.imported.node if self.imported else None

    @property
    def is_import(self) -> bool:
        return self.repeatable and not isinstance(self.node, ast.Assign)


@dataclass(frozen=True)
class Leaf:
    """Whole lines, from the comments above a statement to its end."""

    first: int
    last: int
    items: tuple[Item, ...]


@dataclass(frozen=True)
class Arm:
    first: int
    last: int
    body: tuple["Leaf | Guard", ...]


@dataclass(frozen=True)
class Guard:
    """An `if` with its `elif`s and `else`. An arm's lines are those of its heading."""

    first: int
    last: int
    arms: tuple[Arm, ...]
    has_else: bool


class Stub:
    """The `.pyi` beside the module at `path`."""

    def __init__(self, project: Project, path: str) -> None:
        self.source = source = project.source(path + "i")
        self._package = project.modules.package_of(path)
        self.style = Style.of(source)
        self.items: list[Item] = []
        self.header_lines = header_lines(source)
        self.body = self._parts(outline(source), self.header_lines + 1, frozenset())
        self.binders: dict[str, list[Item]] = {}
        for item in self.items:
            for name in item.binds:
                self.binders.setdefault(name, []).append(item)
        self.listed = {
            node.value
            for item in self.items
            if "__all__" in item.binds | roots(item.reads)
            for node in ast.walk(item.node)
            if isinstance(node, ast.Constant)
        }
        """The names in `__all__`."""

    def lines(self, first: int, last: int) -> bytes:
        starts = self.source.line_starts
        text = self.source.data[starts[first - 1] : starts[last]]
        return text + self.source.newline if text and text[-1:] not in b"\r\n" else text

    def is_repeatable(self, name: str) -> bool:
        return all(item.repeatable for item in self.binders[name])

    def always_binds(self, name: str, body: Sequence[Leaf | Guard] | None = None) -> bool:
        return any(
            any(name in item.binds for item in part.items)
            if isinstance(part, Leaf)
            else part.has_else and all(self.always_binds(name, arm.body) for arm in part.arms)
            for part in (self.body if body is None else body)
        )

    def _parts(self, statements: list[Statement], first: int, guards: frozenset[str]) -> tuple[Leaf | Guard, ...]:
        parts: list[Leaf | Guard] = []
        for statement in statements:
            if isinstance(statement.node, ast.If) and statement.suites:
                parts.append(self._guard(statement.suites, first, guards))
            else:
                items = tuple(self._items(statement, guards))
                parts.append(Leaf(first, statement.last, items))
                self.items += items
            first = parts[-1].last + 1
        return tuple(parts)

    def _guard(self, suites: list[Suite], first: int, guards: frozenset[str]) -> Guard:
        arms, start = [], first
        for test, heading_end, statements in suites:
            guards |= _reads([test] if test else [])
            arms.append(Arm(start, heading_end, self._parts(statements, heading_end + 1, guards)))
            start = arms[-1].body[-1].last + 1
        return Guard(first, start - 1, tuple(arms), has_else=test is None)

    def _items(self, statement: Statement, guards: frozenset[str]) -> Iterator[Item]:
        node = statement.node
        if len(statement.nodes) == 1 and isinstance(node, Import):
            for imported in imported_names(node, self._package):
                yield Item(node, frozenset({imported.name}), guards, guards, imported, repeatable=True)
            return
        inner = list(nested_statements(statement.nodes))
        only_imports = any(isinstance(each, Import) for each in inner) and not any(
            isinstance(each, ast.ClassDef) for each in inner
        )
        is_variable = (
            isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and last_name(node.value) in _VARIABLES
        )
        binds = {*statement.names, *(target_names(node.target) if isinstance(node, ast.AugAssign) else ())}
        yield Item(node, frozenset(binds), guards | _reads(statement.nodes), guards, None, only_imports or is_variable)


def roots(dotted_names: frozenset[str]) -> set[str]:
    return {name.partition(".")[0] for name in dotted_names}


def _reads(nodes: Sequence[ast.AST]) -> frozenset[str]:
    """The dotted names that come from the module, those in quoted types too."""
    # To a type checker, a nested class hides the module's name even in an annotation.
    members = (member for node in nodes if isinstance(node, ast.ClassDef) for member in node.body)
    nested = {member.name for member in members if isinstance(member, ast.ClassDef)}
    return frozenset(
        ".".join([use.name, *use.attributes])
        for use in scan(nodes, postponed_annotations=True).references
        if use.use is not Use.MUTATE and not (use.name in nested and use.when is When.ANNOTATION)
    )
