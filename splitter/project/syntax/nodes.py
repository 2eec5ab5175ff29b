"""The node classes of Python 3.12's type syntax, on every interpreter."""

import ast
import sys

if sys.version_info >= (3, 12):
    from ast import ParamSpec, TypeAlias, TypeVar, TypeVarTuple
else:

    class _TypeParameter(ast.AST):
        _attributes = ("lineno", "col_offset", "end_lineno", "end_col_offset")
        name: str
        default_value: ast.expr | None = None
        lineno: int
        col_offset: int
        end_lineno: int
        end_col_offset: int

    class TypeVar(_TypeParameter):
        _fields = ("name", "bound", "default_value")
        bound: ast.expr | None = None

    class ParamSpec(_TypeParameter):
        _fields = ("name", "default_value")

    class TypeVarTuple(_TypeParameter):
        _fields = ("name", "default_value")

    class TypeAlias(ast.stmt):
        _fields = ("name", "type_params", "value")
        name: ast.Name
        type_params: list[ast.AST]
        value: ast.expr


__all__ = ["ParamSpec", "TypeAlias", "TypeVar", "TypeVarTuple", "set_field"]


def set_field(node: ast.AST, name: str, value: object) -> None:
    """Give one node a field that its class may lack, so that `ast.walk` and `ast.dump` see it.

    Other nodes stay as this interpreter makes them: a definition must compare equal whichever way its file was read.
    """
    setattr(node, name, value)
    if name not in node._fields:
        vars(node)["_fields"] = (*node._fields, name)
