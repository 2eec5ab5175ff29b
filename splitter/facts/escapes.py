"""Finds the functions, classes and methods that are kept as values, after which any code may get hold of them."""

import ast
from collections.abc import Iterator, Set

from splitter.facts.module import ModuleFacts
from splitter.model.library import BUILTINS
from splitter.model.references import Function
from splitter.model.statements import last_name
from splitter.model.text_search import nodes_mentioning
from splitter.model.walking import walk


def kept_as_values(facts: ModuleFacts, names: Set[str]) -> set[str]:
    """Gives those of the names that the module, or an importer other than a test, stores, returns or passes on."""
    importers = (each.source for each in facts.outside.importers if not facts.is_test_file(each.path))
    nodes = (node for source in {facts.source, *importers} for node in nodes_mentioning(source, set(names)))
    values = (value for node in nodes for value in _values_in(node) if isinstance(value, ast.Name | ast.Attribute))
    return {name for name in map(last_name, values) if name in names}


def _values_in(node: ast.AST) -> Iterator[ast.AST | None]:
    match node:
        case ast.Call(function, arguments, keywords) if getattr(function, "id", "") not in BUILTINS - {"dict"}:
            yield from (*arguments, *(keyword.value for keyword in keywords))
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
            yield from items
        case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.Return(value):
            yield value
    if isinstance(node, Function) and node.decorator_list:  # A framework may make an instance for such a parameter.
        yield from walk(node.args)
