"""Recognises the ways in which a function keeps state of its own, which others may or may not notice."""

import ast

from splitter.facts.holding import CONTAINERS
from splitter.model import library
from splitter.model.definitions import Definition
from splitter.model.references import Use
from splitter.model.scopes import parameters_of
from splitter.model.statements import last_name, nested_statements

_LABELLING_CALLS = {"super", "__init_subclass__", "getattr", "hasattr", "issubclass", *library.READING_METHODS}


def has_mutable_default(definition: Definition, function: str) -> bool:
    statements = [node for node in definition.nodes if isinstance(node, ast.stmt)]
    functions = (
        node for node in nested_statements(statements, enter_definitions=True) if isinstance(node, ast.FunctionDef)
    )
    defaults = (
        each for node in functions if node.name == function for each in (*node.args.defaults, *node.args.kw_defaults)
    )
    return any(isinstance(each, ast.List | ast.Dict | ast.Set) or last_name(each) in CONTAINERS for each in defaults)


def only_labels_subclass(base: Definition) -> bool:
    """Tells whether a class's `__init_subclass__` just assigns attributes of the new class, which no other shares."""

    def is_harmless(node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return last_name(node.func) in _LABELLING_CALLS
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            return isinstance(node, ast.Attribute) and ast.unparse(node.value) == "cls"
        if isinstance(node, ast.Name) and node.id == "cls":
            return isinstance(node.ctx, ast.Load)
        return not isinstance(node, ast.AugAssign)

    members = nested_statements([node for node in base.nodes if isinstance(node, ast.stmt)], enter_definitions=True)
    hooks = (node for node in members if isinstance(node, ast.FunctionDef) and node.name == "__init_subclass__")
    return all(is_harmless(node) for hook in hooks for node in ast.walk(hook))


def only_remembers(definition: Definition) -> bool:
    """Whether a function without parameters only finds an answer and caches it, whoever asks first."""
    node = definition.nodes[-1]
    if not isinstance(node, ast.FunctionDef) or parameters_of(node.args):
        return False
    references = [reference for body in definition.bodies.get(node.name, ()) for reference in body.references]
    rebound = {(reference.name, reference.line) for reference in references if reference.use is Use.REBIND}
    returns = any(isinstance(each, ast.Return) and each.value for each in nested_statements(node.body))
    return (
        returns
        and bool(rebound or node.decorator_list)
        and not any(
            reference.use is Use.MUTATE
            or (reference.use is not Use.REBIND and (reference.name, reference.line) in rebound)
            or library.MUTATING_METHODS.intersection(reference.attributes[-1:])
            or reference.name in ("print", "random")
            for reference in references
        )
    )
