"""Small questions about the syntax of classes and their methods."""

import ast
from collections.abc import Iterator, Sequence

from splitter.model.references import Function
from splitter.model.scopes import parameters_of
from splitter.model.statements import bound_name, dotted_parts, last_name
from splitter.model.walking import children, walk

_IMPLICIT_CLASS_METHODS = {"__new__", "__init_subclass__", "__class_getitem__"}


def dotted_name(node: ast.AST) -> str:
    """`a.b.c` for a chain of attributes on a name, else the empty string."""
    return ".".join(dotted_parts(node))


def last_word(node: ast.AST) -> str:
    """`c` for `a.b.c`, `a.b.c(...)` and `a.b.c[...]`."""
    return last_name(node.value if isinstance(node, ast.Subscript) else node)


def scope_bindings(body: Sequence[ast.AST]) -> Iterator[tuple[str, ast.AST]]:
    """Each name that statements bind in their own scope, in order, with the statement that binds it."""
    stack = [(node, node) for node in reversed(body)]
    while stack:
        node, statement = stack.pop()
        statement = node if isinstance(node, ast.stmt) else statement
        if isinstance(node, Function | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.alias):
            yield bound_name(node), statement
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id, statement
        elif not isinstance(node, ast.Lambda):
            stack += [(child, statement) for child in reversed(children(node))]


def receiver(function: Function) -> str | None:
    """The name of `self` or `cls`."""
    positional = [*function.args.posonlyargs, *function.args.args]
    is_static = any(last_word(node) == "staticmethod" for node in function.decorator_list)
    return positional[0].arg if positional and not is_static else None


def receives_class(function: Function) -> bool:
    decorators = {last_word(node) for node in function.decorator_list}
    return "classmethod" in decorators or function.name in _IMPLICIT_CLASS_METHODS


def annotations(function: Function) -> list[ast.expr]:
    return [node for node in (*(arg.annotation for arg in parameters_of(function.args)), function.returns) if node]


def defaults(function: Function) -> list[ast.expr]:
    return [node for node in (*function.args.defaults, *function.args.kw_defaults) if node]


def names_in(*roots: ast.AST) -> set[str]:
    return {node.id for root in roots for node in walk(root) if isinstance(node, ast.Name)}


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def is_mangled(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")
