"""Finds the functions, classes and methods that are kept as values, after which any code may get hold of them."""

import ast
import re
from collections.abc import Iterable, Iterator, Set

from splitter.facts.module import ModuleFacts
from splitter.model.library import BUILTINS
from splitter.model.references import Function
from splitter.model.statements import last_name
from splitter.model.text_search import nodes_mentioning
from splitter.model.walking import walk
from splitter.project.source import Source


def kept_as_values(facts: ModuleFacts, names: Set[str]) -> set[str]:
    """Gives those of the names that the module, or an importer other than a test, stores, returns or passes on."""
    kept: set[str] = set()
    for source in _users(facts):
        kept |= _kept_in(nodes_mentioning(source, names - kept), (ast.Name, ast.Attribute)) & names
    return kept


def methods_kept_as_values(facts: ModuleFacts, names: Set[str]) -> set[str]:
    """Does the same for methods, which only their own class's body can name without a dot."""
    dotted = [rb"\.(?:\s|\\|#.*)*+(?:%b)(?!\w)" % "|".join(map(re.escape, sorted(names))).encode()] if names else []
    nodes = (node for source in _users(facts) for node in nodes_mentioning(source, (), dotted))
    members = (each for unit in facts.code if isinstance(unit.node, ast.ClassDef) for each in unit.node.body)
    own = (node for member in members if not isinstance(member, Function) for node in walk(member))
    return (_kept_in(nodes, (ast.Attribute,)) | _kept_in(own, (ast.Name,))) & names


def _users(facts: ModuleFacts) -> list[Source]:
    return [facts.source, *(each.source for each in facts.outside.importers if not facts.is_test_file(each.path))]


def _kept_in(nodes: Iterable[ast.AST], kinds: tuple[type[ast.expr], ...]) -> set[str]:
    return {last_name(value) for node in nodes for value in _values_in(node) if isinstance(value, kinds)}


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
