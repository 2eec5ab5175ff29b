"""Finds the project's functions that a call runs. Only calls that name their function are followed."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from splitter.proof.modules import Item
from splitter.proof.references import Reference
from splitter.proof.resolving import Origin, Side
from splitter.proof.statements import chain_of

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")


class Function(NamedTuple):
    item: Item
    name: str
    """`f`, `Class.method`, `f.inner` or `<lambda>`; empty for what runs with the statement itself."""

    @property
    def node(self) -> ast.FunctionDef | None:
        name = self.name.rpartition(".")[2]
        nodes = (node for node in ast.walk(self.item.node) if isinstance(node, ast.FunctionDef))
        return next((node for node in nodes if node.name == name), None)


class CallGraph:
    def __init__(self, side: Side) -> None:
        self.side = side
        self._by_function: dict[Item, dict[str, list[Reference]]] = {}
        self.bases, self._methods_of = cache(self._find_bases), cache(_methods_of)

    def references(self, function: Function) -> list[Reference]:
        item = function.item
        if not function.name:
            return [reference for reference in item.usage.references if not reference.function]
        if item not in self._by_function:
            self._by_function[item] = defaultdict(list)
            for reference in item.usage.references:
                self._by_function[item][reference.function].append(reference)
        return self._by_function[item][function.name]

    def called_by(self, origin: Origin) -> Iterator[Function]:
        """Yield what runs when the thing that a name is bound to is called."""
        if origin.item and isinstance(origin.item.node, ast.ClassDef):
            method = origin.name.partition(".")[2]
            for name in [method] if method else _CONSTRUCTORS:
                yield from self.methods([origin.item], name)
        elif origin.item and isinstance(origin.item.node, ast.FunctionDef | ast.If | ast.Try):
            yield Function(origin.item, origin.name)
        elif (
            origin.item and "." not in origin.name and isinstance(getattr(origin.item.node, "value", None), ast.Lambda)
        ):
            yield Function(origin.item, "<lambda>")

    def called_on_self(self, function: Function) -> Iterator[Function]:
        for caller, method in function.item.usage.method_calls:
            if caller == function.name:
                yield from self.methods([function.item], method)

    def methods(self, classes: list[Item], name: str) -> Iterator[Function]:
        """Yield the method that a name finds from these classes up, and those that it may call through `super()`."""
        seen, classes = set(classes), list(classes)
        while classes:
            item = classes.pop(0)
            if not isinstance(item.node, ast.ClassDef):
                continue
            found = self._methods_of(item).get(name)
            if found:
                yield Function(item, f"{item.node.name}.{name}")
            if not found or f"super().{name}(".encode() in (item.parsed_as or item).module.source.text(found):
                classes += [base for base in self.bases(item) if base not in seen]
                seen.update(classes)

    def _find_bases(self, item: Item) -> list[Item]:
        chains = [chain_of(base.value if isinstance(base, ast.Subscript) else base) for base in item.node.bases]
        meanings = [self.side.follow(item.module, chain, item.index) for chain in chains if chain]
        return [origin.item for meaning in meanings for origin in meaning.origins if origin.item]

    def ancestry(self, item: Item) -> list[Item]:
        """Return a class and all the project's classes that it derives from."""
        family = [item]
        for member in family:
            classes = (base for base in self.bases(member) if isinstance(base.node, ast.ClassDef))
            family += [base for base in dict.fromkeys(classes) if base not in family]
        return family


def _methods_of(item: Item) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in item.node.body if isinstance(node, ast.FunctionDef)}
