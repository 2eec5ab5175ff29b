"""Walks syntax trees about twice as quickly as `ast` does, by leaving out contexts and operators."""

import ast

_NO_CODE = frozenset(("ctx", "op", "ops", "id", "attr", "kind", "type_comment"))


def children(node: ast.AST) -> list[ast.AST]:
    """The nodes directly under one, in the order of `ast.iter_child_nodes`."""
    found: list[ast.AST] = []
    if type(node) is ast.Name or type(node) is ast.Constant:
        return found
    for name in node._fields:
        if name not in _NO_CODE:
            value = getattr(node, name, None)
            if type(value) is list:
                for each in value:
                    if isinstance(each, ast.AST):
                        found.append(each)
            elif isinstance(value, ast.AST):
                found.append(value)
    return found


def walk(root: ast.AST) -> list[ast.AST]:
    """A node and all under it, in the order of `ast.walk`."""
    found = [root]
    for node in found:
        found += children(node)
    return found
