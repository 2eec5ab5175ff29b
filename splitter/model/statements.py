"""Answers small questions about single statements."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import TypeGuard

from splitter.model.references import Function, Import
from splitter.project.source import Source
from splitter.project.syntax import TypeAlias

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_HAS_BLOCKS: tuple[type, ...] = (ast.Module, ast.ExceptHandler, ast.match_case)
_HAS_BLOCKS += (ast.If, ast.Try, ast.For, ast.With, ast.While, ast.Match, ast.TryStar, ast.AsyncFor, ast.AsyncWith)
_SIMPLE_BINDERS = Function | ast.ClassDef | Import | ast.Assign | TypeAlias


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def last_name(node: ast.AST | None) -> str:
    """`c` for `c`, `a.b.c` and `a.b.c(...)`; else empty."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def decorator_names(node: ast.AST) -> list[str]:
    return [last_name(decorator) for decorator in getattr(node, "decorator_list", ())]


def dotted_parts(node: ast.AST) -> list[str]:
    """`["a", "b"]` for `a.b`; empty for anything but a chain of names."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return [node.id, *reversed(parts)] if isinstance(node, ast.Name) else []


def string_value(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_string_statement(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and string_value(node.value) is not None


def is_type_checking(node: ast.AST) -> TypeGuard[ast.If]:
    return isinstance(node, ast.If) and dotted_parts(node.test)[-1:] == ["TYPE_CHECKING"]


def is_flat_for_checkers(node: ast.AST) -> bool:
    """Whether it is a `TYPE_CHECKING` block of plain imports, which joins a new module's one such block."""
    return is_type_checking(node) and not node.orelse and all(isinstance(each, Import) for each in node.body)


def is_main_guard(node: ast.AST) -> bool:
    """Whether it is an `if` that compares `__name__` with `"__main__"`, alone or among other conditions."""
    if not isinstance(node, ast.If):
        return False
    parts = list(ast.walk(node.test))
    return any(string_value(part) == "__main__" for part in parts) and "__name__" in map(last_name, parts)


def postpones_annotations(tree: ast.Module) -> bool:
    futures = (node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    return any(alias.name == "annotations" for node in futures for alias in node.names)


def can_replace(source: Source, node: ast.AST, text: str) -> bool:
    """Whether `text` is where the tree says that `node` is, and isn't itself printed, as in `f"{name=}"`."""
    if not isinstance(node, ast.Name | ast.Attribute) or source.text(node) != text.encode():
        return False
    line = source.line(node.lineno)
    in_braces = re.search(rb"\{[^}]*$", line[: node.col_offset])
    return not (in_braces and re.match(rb"[^{}]*(?<![=!<>])=\s*(![rsa])?(:[^}]*)?\}", line[node.end_col_offset :]))


def first_line(node: ast.stmt) -> int:
    """The line of the first decorator's expression, or of the statement."""
    return node.decorator_list[0].lineno if isinstance(node, _DEFINITIONS) and node.decorator_list else node.lineno


def top_line(source: Source, node: ast.stmt) -> int:
    """The line of the first `@`, or of the statement."""
    line = first_line(node)
    while getattr(node, "decorator_list", None) and not source.line(line).lstrip().startswith(b"@"):
        line -= 1
    return line


def blocks_of(node: ast.AST) -> list[list[ast.stmt]]:
    """The lists of statements directly inside a compound statement."""
    if isinstance(node, _DEFINITIONS):
        return [node.body]
    if not isinstance(node, _HAS_BLOCKS):
        return []
    clauses = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    found = (getattr(clause, name, None) for clause in clauses for name in ("body", "orelse", "finalbody"))
    return [block for block in found if isinstance(block, list) and block]


def nested_statements(statements: Sequence[ast.stmt], enter_definitions: bool = False) -> Iterator[ast.stmt]:
    """The statements and those in their blocks, in order."""
    pending = list(reversed(statements))
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, _HAS_BLOCKS) or (enter_definitions and isinstance(node, _DEFINITIONS)):
            pending += reversed([child for block in blocks_of(node) for child in block])


def target_names(target: ast.AST | None) -> set[str]:
    nodes = ast.walk(target) if target else ()
    return {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}


def bound_names(node: ast.AST) -> list[str]:
    """The names that one statement binds or declares itself, in order, without those of the blocks inside it."""
    if isinstance(node, _DEFINITIONS):
        return [node.name]
    if isinstance(node, Import):
        return [bound_name(alias) for alias in node.names]
    return [name for target in _targets(node) for name in _unpacked(target)]


def scope_bindings(statements: Sequence[ast.stmt]) -> dict[str, list[ast.stmt]]:
    """The names that statements bind or declare in their own scope, each with the statements that do."""
    found: dict[str, list[ast.stmt]] = {}
    for node in nested_statements(statements):
        for name in bound_names(node):
            found.setdefault(name, []).append(node)
    return found


def _targets(node: ast.AST) -> Sequence[ast.expr | None]:
    if isinstance(node, ast.Assign):
        return node.targets
    if isinstance(node, ast.AnnAssign | ast.For):
        return [node.target]
    if isinstance(node, ast.With):
        return [item.optional_vars for item in node.items]
    return [node.name] if isinstance(node, TypeAlias) else []


def _unpacked(target: ast.expr | None) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for element in target.elts for name in _unpacked(element)]
    if isinstance(target, ast.Starred):
        return _unpacked(target.value)
    return [target.id] if isinstance(target, ast.Name) else []


def certain_bindings(statements: Sequence[ast.AST], before: frozenset[str] = frozenset()) -> set[str]:
    """The names that are bound after the statements, on every path that doesn't raise."""
    return _after(statements, set(before)) or set()


def _after(statements: Sequence[ast.AST], bound: set[str]) -> set[str] | None:
    """The names that are certainly bound after some statements; `None` if those always raise."""
    bound = set(bound)
    for node in statements:
        if isinstance(node, _SIMPLE_BINDERS) or (isinstance(node, ast.AnnAssign) and node.value):
            bound.update(bound_names(node))
        elif isinstance(node, ast.Delete):
            bound = bound.difference(*map(target_names, node.targets))
        elif isinstance(node, ast.Raise):
            return None
        elif blocks_of(node):
            bound = bound.union(*map(target_names, _certain_targets(node)))
            ends = [end for path in _paths(node) if (end := _after(path, bound)) is not None]
            if not ends:
                return None
            bound = set.intersection(*ends) - {handler.name for handler in getattr(node, "handlers", ())}
    return bound


def _certain_targets(node: ast.AST) -> list[ast.expr | None]:
    if isinstance(node, ast.With):
        return [item.optional_vars for item in node.items]
    return [node.target] if isinstance(node, ast.For) and _always_loops(node) else []


def _always_loops(node: ast.For) -> bool:
    items = node.iter
    if isinstance(items, ast.Call) and last_name(items) == "range" and len(items.args) == 1:
        return isinstance(items.args[0], ast.Constant) and bool(items.args[0].value)
    if isinstance(items, ast.List | ast.Tuple | ast.Set):
        return any(not isinstance(each, ast.Starred) for each in items.elts)
    return bool(string_value(items))


def _paths(node: ast.AST) -> list[list[ast.stmt]]:
    if isinstance(node, ast.Try | ast.TryStar):
        return [path + node.finalbody for path in (node.body + node.orelse, *(each.body for each in node.handlers))]
    if isinstance(node, ast.If):
        paths = [node.body]
        while len(node.orelse) == 1 and isinstance(following := node.orelse[0], ast.If):
            node = following
            paths.append(node.body)
        return [*paths, node.orelse]
    if isinstance(node, ast.With) and not any(last_name(item.context_expr) == "suppress" for item in node.items):
        return [node.body]
    return [[], *blocks_of(node)]


def innermost_function(function: Function, node: ast.AST) -> Function | None:
    """Finds the function whose call runs a node of another; `None` if a lambda or a generator expression does."""
    found: Function | None = function
    for scope in ast.walk(function):
        match scope:
            case ast.FunctionDef() | ast.AsyncFunctionDef() if any(node in ast.walk(each) for each in scope.body):
                found = scope
            case ast.Lambda(_, body) if node in ast.walk(body):
                return None
            case ast.GeneratorExp(_, loops) if node in ast.walk(scope) and node not in ast.walk(loops[0].iter):
                return None
    return found
