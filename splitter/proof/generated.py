"""Recognises the code that splitter writes itself. Each block is compared, as a tree, with its template."""

import ast
import copy
import posixpath
from collections.abc import Iterable
from functools import cache

from splitter.proof.modules import Item, ParsedModule
from splitter.proof.statements import (
    Chain,
    assignment,
    chain_of,
    is_docstring,
    is_platform_test,
    last_name,
    string_of,
    within,
)
from splitter.proof.trees import identical
from splitter.templates import boilerplate


def is_generated(item: Item, module_name: str) -> bool:
    """Whether it has the form of generated code. What it does is checked where it takes effect."""
    node = item.node
    if isinstance(node, ast.ClassDef):
        return is_forwarder_part(item)
    if isinstance(node, ast.If):
        stem = item.path.rpartition("/")[2].removesuffix(".py")
        depth = module_name.removesuffix(stem).count(".") + (stem == "__init__")
        openings = boilerplate.script_alias(module_name), boilerplate.script_path(depth), boilerplate.own_folder_path()
        return any(_matches(item, text) for text in openings)
    return isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and (
        is_forwarder_part(item)
        or is_reexport_list(item)
        or restores_name(item)
        or any(
            read(item) is not None
            for read in (pinned_name, pinned_file, pinned_module, hidden_submodules, _copies, _owners)
        )
    )


def pinned_name(item: Item) -> str | None:
    """Return the value in `__name__ = "old.module"`, alone or as the start of a bracket."""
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
    """Return the path that a stand-in for `__file__` leads to."""
    match item.node:
        case ast.Assign(
            targets=[ast.Name(id=name)], value=ast.Call(args=[ast.Call(args=[ast.Name("__file__"), *rest])])
        ):
            route = _strings(rest)
            if route and all(map(_is_plain, route)) and _matches(item, boilerplate.old_file(name, route)):
                return posixpath.normpath(posixpath.join(item.path, *route))
    return None


def pinned_module(item: Item) -> tuple[Chain, str] | None:
    """Return `X` and the value in `X.__module__ = "old.module"`."""
    match item.node:
        case ast.Assign(targets=[ast.Attribute(value=owner, attr="__module__")], value=ast.Constant(value=str(name))):
            return (chain, name) if (chain := chain_of(owner)) else None
    return None


def is_name_keeper(item: Item, owner: str, module_name: str) -> bool:
    """Whether it is the decorator that gives a mixin's methods the names that they had in a class."""
    name = getattr(item.node, "name", "")
    return bool(name) and _is_plain(module_name) and _matches(item, boilerplate.name_keeper(name, owner, module_name))


def is_reexport_list(item: Item) -> bool:
    """Whether it is the tuple that tells linters which imports are there to be exported."""
    match item.node:
        case ast.Assign(targets=[ast.Name(id=boilerplate.REEXPORTED)], value=ast.Tuple(elts=names)):
            return all(isinstance(name, ast.Name) for name in names)
    return False


def export_lists(module: ParsedModule) -> list[Item]:
    """Return the statements that build `__all__`, provided that each has a form that a split writes."""
    items = list(dict.fromkeys(binding.item for binding in module.bindings.get("__all__", ())))
    starts = not items or listed_all(items[0]) is not None or is_computed_all(items[0])
    return items if starts and all(is_added_to_all(item) or is_computed_all(item) for item in items[1:]) else []


def is_added_to_all(item: Item) -> bool:
    """Whether it is `__all__ += ["name"]`, perhaps under a test of the platform or for type checkers."""
    for node in within(item.node):
        match node:
            case ast.AugAssign(target=ast.Name(id="__all__"), op=ast.Add(), value=ast.List(elts=names)):
                if _strings(names) is None:
                    return False
            case ast.If(test=test) if is_platform_test(test) or last_name(test) == "TYPE_CHECKING":
                continue
            case _:
                return False
    return True


def is_computed_all(item: Item) -> bool:
    return hidden_submodules(item) is not None


def listed_all(item: Item) -> list[str] | None:
    name, value = assignment(item.node) or ("", None)
    return _strings(value.elts) if name == "__all__" and isinstance(value, ast.List | ast.Tuple) else None


def hidden_submodules(item: Item) -> list[str] | None:
    """Return the names that a computed `__all__` leaves out."""
    name, value = assignment(item.node) or ("", None)
    if isinstance(item.node, ast.AugAssign):
        name, value = last_name(item.node.target), item.node.value
    if name != "__all__" or not isinstance(value, ast.ListComp):
        return None
    sets = (node for node in ast.walk(value) if isinstance(node, ast.Set))
    hidden = [text for node in sets for text in map(string_of, node.elts) if text]
    template = boilerplate.more_names if isinstance(item.node, ast.AugAssign) else boilerplate.computed_all
    forms = (template(hidden, with_owners) for with_owners in (False, True))
    return hidden if all(map(_is_plain, hidden)) and any(_matches(item, form) for form in forms) else None


def forwarding(module: ParsedModule) -> tuple[list[tuple[Chain, str]], list[tuple[Chain, str]]]:
    """Return the copies and the owners, each a module and a name, that a complete forwarder serves."""
    classes = module.bindings.get(boilerplate.FORWARDER, [])
    for copies, owners in _FORWARDERS if classes else ():
        found = module.items[classes[-1].item.index :][:2]
        if identical([_without_docstring(item.node) for item in found], _forwarder(copies, owners)):
            copied, owned = (module.bindings.get(name, [])[-1:] for name in (boilerplate.COPIES, boilerplate.OWNERS))
            if bool(copied) >= copies and bool(owned) >= owners:
                return (
                    (copies and _copies(copied[0].item)) or [],
                    (owners and _owners(owned[0].item)) or [],
                )
    return [], []


_FORWARDERS = ((True, False), (False, True), (True, True))


def is_forwarder_part(item: Item) -> bool:
    """Whether it is the forwarder's class, or the statement that installs it."""
    name = last_name(item.node.value) if isinstance(item.node, ast.Assign) else getattr(item.node, "name", "")
    if name != boilerplate.FORWARDER:
        return False
    parts = (node for form in _FORWARDERS for node in _forwarder(*form))
    return any(
        isinstance(item.node, type(node)) and identical([_without_docstring(item.node)], [node]) for node in parts
    )


def _forwarder(copies: bool, owners: bool) -> list[ast.stmt]:
    return [_without_docstring(node) for node in _parsed(boilerplate.forwarder(copies, owners))]


def _without_docstring(node: ast.stmt) -> ast.stmt:
    """Strip a class of its docstring, whose wording differs between versions of splitter."""
    if isinstance(node, ast.ClassDef) and is_docstring(node.body[0]):
        node = copy.copy(node)
        node.body = node.body[1:]
    return node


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


def _table(item: Item, expected: str) -> list[tuple[ast.expr | None, ast.expr]] | None:
    name, value = assignment(item.node) or ("", None)
    return (
        list(zip(value.keys, value.values, strict=True)) if name == expected and isinstance(value, ast.Dict) else None
    )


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
