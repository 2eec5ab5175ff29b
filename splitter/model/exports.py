"""Finds which names `from module import *` binds."""

import ast
import importlib
import warnings
from typing import NamedTuple

from splitter.errors import SplitterError
from splitter.model.library import is_standard
from splitter.model.scopes import scan
from splitter.model.statements import (
    certain_bindings,
    dotted_parts,
    is_type_checking,
    nested_statements,
    string_value,
    target_names,
)
from splitter.project import Project
from splitter.project.modules import absolute_name

_ACT_WHEN_IMPORTED = ("antigravity", "this", "idlelib", "turtledemo", "test", "__main__")


class Exports(NamedTuple):
    names: frozenset[str]
    exact: bool
    """The same names on every platform and every run, so that an import may list them."""


def star_exports(project: Project, importer: str, node: ast.ImportFrom, seen: tuple[str, ...] = ()) -> Exports | None:
    """The names that a star import binds; `None` if they can't be known."""
    module = absolute_name(project.modules.package_of(importer), node.level, node.module)
    path = project.modules.find(module, importer) if module else None
    if path is None:
        return _standard_exports(module) if module and not node.level else None
    if path in seen:
        return None
    try:
        body = project.source(path).tree.body
    except SplitterError:
        return None
    statements = list(nested_statements(body))
    found = scan(body, postponed_annotations=True, skip=_not_run(statements))
    if "__all__" in found.binds:
        listed = declared_all(body)
        return None if listed is None else Exports(frozenset(listed), exact=True)
    if found.namespace_calls:
        return None
    names = {name for name in found.binds if not name.startswith("_")} - _deleted_for_good(body)
    exact = names <= certain_bindings(body) and not path.endswith("__init__.py")
    for inner in statements:
        if isinstance(inner, ast.ImportFrom) and inner.names[0].name == "*":
            if not (more := star_exports(project, path, inner, (*seen, path))):
                return None
            names |= more.names
            exact &= more.exact and inner in body
    return Exports(frozenset(names), exact)


def _deleted_for_good(body: list[ast.stmt]) -> set[str]:
    """The names that a top-level `del` removes, and that no statement below it binds again."""
    deleted: set[str] = set()
    for node in body:
        if isinstance(node, ast.Delete):
            deleted.update(*map(target_names, node.targets))
        elif deleted:
            deleted -= scan([node], postponed_annotations=True).binds.keys()
    return deleted


def declared_all(body: list[ast.stmt]) -> list[str] | None:
    """The value of `__all__`, if top-level statements build it from plain strings alone."""
    listed: list[str] | None = None
    for node in nested_statements(body):
        if not (change := _change_to_all(node)):
            continue
        action, value = change
        items = value.elts if isinstance(value, ast.List | ast.Tuple) and action != "append" else [value]
        names = [name for item in items if (name := string_value(item)) is not None]
        if node not in body or len(names) != len(items) or action not in ("=", "extend", "append"):
            return None
        listed = names if action == "=" else [*(listed or ()), *names]
    return listed


def _change_to_all(node: ast.stmt) -> tuple[str, ast.expr] | None:
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if dotted_parts(target) == ["__all__"]:
            return "extend" if isinstance(node, ast.AugAssign) else "=", node.value
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call) and call.args:
        parts = dotted_parts(call.func)
        if parts[:1] == ["__all__"]:
            return parts[-1], call.args[0]
    return None


def _not_run(statements: list[ast.stmt]) -> list[ast.stmt]:
    """The blocks that bind no name of the module."""
    skipped = (
        node for node in statements if isinstance(node, ast.FunctionDef | ast.ClassDef) or is_type_checking(node)
    )
    return [inner for node in skipped for inner in node.body]


def _standard_exports(module: str) -> Exports | None:
    """Import a standard module to list its names: it is not the user's code, and may have no source to read."""
    if not is_standard(module) or set(module.split(".")) & set(_ACT_WHEN_IMPORTED):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            loaded = importlib.import_module(module)
    except ImportError:
        return None
    public = [name for name in vars(loaded) if not name.startswith("_")]
    return Exports(frozenset(getattr(loaded, "__all__", public)), exact=False)
