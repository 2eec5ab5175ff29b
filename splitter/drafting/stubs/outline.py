"""A stub file as a tree of guards and statements, with what each binds and reads."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from splitter.model.references import Function, Import
from splitter.model.statements import bound_name, dotted_parts, first_line, is_string_statement, last_name
from splitter.model.units import LICENCE, PRAGMA
from splitter.project.source import Source
from splitter.rewrite.rendering import Style

_VARIABLES = {"TypeVar", "ParamSpec", "TypeVarTuple"}


@dataclass(frozen=True, eq=False)
class Item:
    """One declaration, or one name of an import. `reads` holds dotted names, those of its guards included."""

    node: ast.stmt
    binds: frozenset[str]
    reads: frozenset[str]
    guards: frozenset[str]
    alias: ast.alias | None = None
    repeatable: bool = False
    """Each stub that needs it may have its own: imports and type variables have no identity."""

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


class Outline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.style = Style.of(source)
        self.items: list[Item] = []
        self.header_lines = self._header_lines()
        self.body = self._block(source.tree.body, self.header_lines + 1, frozenset())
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

    def _header_lines(self) -> int:
        """The comments that open the file, without those that sit on a first declaration."""
        body = self.source.tree.body
        if not body:
            return self.source.line_count
        line = first_line(body[0]) - 1
        if not isinstance(body[0], Import | ast.Expr):
            while (
                line and (text := self.source.line(line).strip()) and not (PRAGMA.match(text) or LICENCE.search(text))
            ):
                line -= 1
        return line

    def _block(self, body: list[ast.stmt], first: int, guards: frozenset[str]) -> tuple[Leaf | Guard, ...]:
        runs: list[list[ast.stmt]] = []
        for node in body:
            describes = runs and is_string_statement(node) and isinstance(runs[-1][-1], ast.Assign | ast.AnnAssign)
            if runs and (describes or runs[-1][-1].end_lineno == node.lineno):
                runs[-1].append(node)
            else:
                runs.append([node])
        parts: list[Leaf | Guard] = []
        for run in runs:
            if isinstance(run[0], ast.If) and not self._has_inline_arm(run[0]):
                parts.append(self._guard(run[0], first, guards))
            else:
                items = tuple(_items(run, guards))
                parts.append(Leaf(first, self._last_line(run), items))
                self.items += items
            first = parts[-1].last + 1
        return tuple(parts)

    def _last_line(self, run: list[ast.stmt]) -> int:
        """Comments that are indented under a class belong to it."""
        last = run[-1].end_lineno or run[-1].lineno
        for number in range(last + 1, self.source.line_count + 1):
            before, mark, _ = self.source.line(number).partition(b"#")
            if not mark or before.strip() or len(before) <= run[0].col_offset:
                break
            last = number
        return last

    def _arms(self, node: ast.If) -> list[tuple[ast.expr | None, list[ast.stmt]]]:
        arms: list[tuple[ast.expr | None, list[ast.stmt]]] = [(node.test, node.body)]
        while node.orelse and isinstance(inner := node.orelse[0], ast.If) and inner.col_offset == node.col_offset:
            node = inner
            arms.append((node.test, node.body))
        return [*arms, (None, node.orelse)] if node.orelse else arms

    def _has_inline_arm(self, node: ast.If) -> bool:
        return any(self.source.line(body[0].lineno)[: body[0].col_offset].strip() for _, body in self._arms(node))

    def _guard(self, node: ast.If, first: int, guards: frozenset[str]) -> Guard:
        arms, start = [], first
        for test, body in self._arms(node):
            guards |= frozenset(_reads(test) if test else ())
            heading = first_line(body[0]) - 1
            while self.source.line(heading).strip()[:1] in (b"", b"#"):
                heading -= 1
            arms.append(Arm(start, heading, self._block(body, heading + 1, guards)))
            start = arms[-1].body[-1].last + 1
        return Guard(first, start - 1, tuple(arms), has_else=test is None)


def roots(dotted_names: frozenset[str]) -> set[str]:
    return {name.partition(".")[0] for name in dotted_names}


def bindings(body: Sequence[ast.AST]) -> set[str]:
    """The names that statements bind in their own scope."""
    names, stack = set(), list(body)
    while stack:
        node = stack.pop()
        if isinstance(node, Function | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(bound_name(node))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            stack += ast.iter_child_nodes(node)
    return names


def _items(run: list[ast.stmt], guards: frozenset[str]) -> Iterator[Item]:
    node = run[0]
    if len(run) == 1 and isinstance(node, Import):
        for alias in node.names:
            yield Item(node, frozenset({bound_name(alias)}), guards, guards, alias, repeatable=True)
        return
    reads = guards.union(*map(_reads, run))
    inner = [part for statement in run for part in ast.walk(statement)]
    imports_only = any(isinstance(part, ast.alias) for part in inner) and not any(
        isinstance(part, ast.ClassDef) for part in inner
    )
    call = node.value if isinstance(node, ast.Assign) else None
    is_variable = isinstance(call, ast.Call) and last_name(call.func) in _VARIABLES
    yield Item(node, frozenset(bindings(run)), reads, guards, repeatable=imports_only or is_variable)


def _reads(root: ast.AST) -> Iterator[str]:
    """Dotted names that come from the module, those in quoted types too."""
    stack = [(root, frozenset[str](), True)]
    while stack:
        node, hidden, is_type = stack.pop()
        hidden |= {parameter.name for parameter in getattr(node, "type_params", ())}
        if parts := dotted_parts(node):
            if parts[0] not in hidden and isinstance(getattr(node, "ctx", None), ast.Load):
                yield ".".join(parts)
        elif isinstance(node, ast.Constant):
            if is_type and isinstance(node.value, str) and (quoted := _expression(node.value)):
                stack.append((quoted, hidden, False))
        elif isinstance(node, ast.ClassDef):
            # `def date(self) -> date` means the module's `date`; a nested class or an alias is the class's own.
            own = bindings([part for part in node.body if isinstance(part, ast.ClassDef)])
            earlier: set[str] = set()
            for part in node.body:
                borrowed = _borrowed(part) & earlier
                stack.append((part, hidden | own | borrowed, True))
                earlier |= bindings([part])
            heading = [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)]
            stack += [(child, hidden, True) for child in heading]
        elif not is_string_statement(node):
            values = _plain_values(node)
            stack += [(child, hidden, is_type and child not in values) for child in ast.iter_child_nodes(node)]


def _borrowed(statement: ast.stmt) -> set[str]:
    """Names that a class's statement may take from the members above it, as in `@size.setter`."""
    places = [statement.value] if isinstance(statement, ast.Assign) else getattr(statement, "decorator_list", [])
    return {node.id for place in places for node in ast.walk(place) if isinstance(node, ast.Name)}


def _plain_values(node: ast.AST) -> Sequence[ast.AST | None]:
    """The children in which a string is only a string."""
    if isinstance(node, ast.arguments):
        return [*node.defaults, *node.kw_defaults]
    if isinstance(node, ast.Subscript) and last_name(node.value) == "Literal":
        return [node.slice]
    if isinstance(node, ast.AnnAssign) and last_name(node.annotation) != "TypeAlias":
        return [node.value]
    if isinstance(node, ast.Assign | ast.AugAssign) and not isinstance(node.value, ast.Call | ast.Subscript):
        return [node.value]
    return node.args[:1] if isinstance(node, ast.Call) else []


def _expression(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return None
