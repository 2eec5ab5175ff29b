"""Recognising the code that splitter writes itself. Each block is compared, as a tree, with its template."""

import ast
import posixpath
from collections.abc import Iterable
from functools import cache

from splitter.proof.modules import Item, Module
from splitter.proof.statements import Chain, assignment, chain_of, last_name, string_of
from splitter.proof.trees import identical
from splitter.templates import boilerplate


def is_generated(item: Item, module_name: str) -> bool:
    """Whether it has the form of generated code. What it does is checked where it takes effect."""
    node = item.node
    if isinstance(node, ast.ClassDef):
        return is_forwarder_part(item)
    if isinstance(node, ast.If):
        parts = module_name.split(".")
        depth = len(parts) - 1 + item.path.endswith("__init__.py")
        return _matches(item, boilerplate.script_alias(module_name)) or _matches(item, boilerplate.script_path(depth))
    return isinstance(node, ast.Assign | ast.AnnAssign) and (
        is_forwarder_part(item)
        or restores_name(item)
        or any(
            read(item) is not None
            for read in (pinned_name, pinned_file, pinned_module, hidden_submodules, _copies, _owners)
        )
    )


def pinned_name(item: Item) -> str | None:
    """The value in `__name__ = "old.module"`, alone or as the start of a bracket."""
    match item.node:
        case ast.Assign(targets=[ast.Name(id="__name__")], value=value):
            return string_of(value)
        case ast.Assign(
            targets=[ast.Tuple(elts=[ast.Name(id=boilerplate.OWN_NAME), ast.Name(id="__name__")])],
            value=ast.Tuple(elts=[ast.Name(id="__name__"), value]),
        ):
            return string_of(value)
    return None


def restores_name(item: Item) -> bool:
    name, value = assignment(item.node) or ("", None)
    return name == "__name__" and isinstance(value, ast.Name) and value.id == boilerplate.OWN_NAME


def pinned_file(item: Item) -> str | None:
    """The path that a stand-in for `__file__` leads to."""
    match item.node:
        case ast.Assign(
            targets=[ast.Name(id=name)], value=ast.Call(args=[ast.Call(args=[ast.Name("__file__"), *rest])])
        ):
            route = _strings(rest)
            if route and all(map(_is_plain, route)) and _matches(item, boilerplate.old_file(name, route)):
                return posixpath.normpath(posixpath.join(item.path, *route))
    return None


def pinned_module(item: Item) -> tuple[Chain, str] | None:
    """`X` and the value in `X.__module__ = "old.module"`."""
    match item.node:
        case ast.Assign(targets=[ast.Attribute(value=owner, attr="__module__")], value=ast.Constant(value=str(name))):
            return (chain, name) if (chain := chain_of(owner)) else None
    return None


def listed_all(item: Item) -> list[str] | None:
    name, value = assignment(item.node) or ("", None)
    return _strings(value.elts) if name == "__all__" and isinstance(value, ast.List | ast.Tuple) else None


def hidden_submodules(item: Item) -> list[str] | None:
    """The names that a computed `__all__` leaves out."""
    name, value = assignment(item.node) or ("", None)
    if name != "__all__" or not isinstance(value, ast.ListComp):
        return None
    hidden = [text for node in ast.walk(value) if isinstance(node, ast.Set) for text in _strings(node.elts) or ()]
    forms = (boilerplate.computed_all(hidden, with_owners) for with_owners in (False, True))
    return hidden if all(map(_is_plain, hidden)) and any(_matches(item, form) for form in forms) else None


def forwarding(module: Module) -> tuple[list[tuple[Chain, str]], list[tuple[Chain, str]]]:
    """The copies and the owners, each a module and a name, that a complete forwarder serves."""
    classes = module.bindings.get(boilerplate.FORWARDER, [])
    for copies, owners in _FORWARDERS if classes else ():
        found = module.items[classes[-1].item.index :][:2]
        if identical([item.node for item in found], _parsed(boilerplate.forwarder(copies, owners))):
            copied, owned = (module.bindings.get(name, [])[-1:] for name in (boilerplate.COPIES, boilerplate.OWNERS))
            if bool(copied) >= copies and bool(owned) >= owners:
                return (
                    (copies and _copies(copied[0].item)) or [],
                    (owners and _owners(owned[0].item)) or [],
                )
    return [], []


_FORWARDERS = ((True, False), (False, True), (True, True))


def is_forwarder_part(item: Item) -> bool:
    """The class, or the statement that installs it."""
    name = last_name(item.node.value) if isinstance(item.node, ast.Assign) else getattr(item.node, "name", "")
    if name != boilerplate.FORWARDER:
        return False
    parts = (node for form in _FORWARDERS for node in _parsed(boilerplate.forwarder(*form)))
    return any(type(item.node) is type(node) and identical([item.node], [node]) for node in parts)


def _copies(item: Item) -> list[tuple[Chain, str]] | None:
    found = []
    for key, value in (table := _table(item, boilerplate.COPIES)) or ():
        module, names = key and chain_of(key), _strings(value.elts) if isinstance(value, ast.Tuple) else None
        if not module or names is None:
            return None
        found += [(module, name) for name in names]
    return None if table is None else found


def _owners(item: Item) -> list[tuple[Chain, str]] | None:
    found = []
    for key, value in (table := _table(item, boilerplate.OWNERS)) or ():
        module, name = chain_of(value), string_of(key)
        if not module or not name:
            return None
        found.append((module, name))
    return None if table is None else found


def _table(item: Item, wanted: str) -> list[tuple[ast.expr | None, ast.expr]] | None:
    name, value = assignment(item.node) or ("", None)
    return list(zip(value.keys, value.values, strict=True)) if name == wanted and isinstance(value, ast.Dict) else None


def _strings(nodes: Iterable[ast.AST]) -> list[str] | None:
    values = [string_of(node) for node in nodes]
    return None if None in values else [value for value in values if value is not None]


def _is_plain(text: str) -> bool:
    """Whether it can stand between the quotes of a template."""
    return text.isprintable() and '"' not in text and "\\" not in text


def _matches(item: Item, template: str) -> bool:
    # The size keeps deep trees away from `ast.dump`, which recurses.
    return len(item.text) < 4 * len(template) and identical([item.node], _parsed(template))


@cache
def _parsed(template: str) -> list[ast.stmt]:
    return ast.parse(template).body
