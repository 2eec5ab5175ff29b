"""Which top-level names each statement uses, in its own module and in others."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from splitter.deadcode.grades import Symbol
from splitter.deadcode.modules import Destination, Module, Modules
from splitter.model.statements import bound_name, dotted_parts
from splitter.model.units import Unit


class References:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._follow = cache(modules.follow_name)
        self.opened: dict[str, str] = {}
        """Modules that are handed around as objects, so that any name in them may be looked up, with the place."""

    def of(self, module: Module, unit: Unit) -> set[Symbol]:
        used: set[Symbol] = set()
        for reference in unit.scan.references:
            if reference.name in module.imports or "*" in module.imports:
                attributes = tuple(filter(None, reference.attributes))
                found = self._follow(module.path, reference.name, attributes)
                used.update(self._arrive(found, module, reference.node, len(attributes)))
            else:
                used.add(Symbol(module.path, reference.name))
        return used | set(self._through_local_imports(module, unit))

    def _arrive(self, found: Destination, module: Module, node: ast.AST, attributes: int) -> Iterator[Symbol]:
        yield from found.symbols
        for path in found.modules:
            assert isinstance(node, ast.expr | ast.stmt | ast.arg)
            if name := _attribute_asked_for(module.source.data, *module.source.span(node), attributes):
                yield from self._follow(path, name, ()).symbols
            else:
                self.opened.setdefault(path, f"{module.path}:{node.lineno}")

    def _through_local_imports(self, module: Module, unit: Unit) -> Iterator[Symbol]:
        statements = [statement for body in unit.scan.bodies.values() for statement in body.imports]
        imports = [one for statement in statements for one in module.imported_by(statement)]
        local = [one for one in imports if one not in module.imports.get(bound_name(one.alias), ())]
        chains = list(_chains(unit)) if local else []
        for imported in local:
            yield from self._modules.follow_import(imported, module.path).symbols
            for root, parts in chains:
                if parts[0] == bound_name(imported.alias):
                    found = self._modules.follow_import(imported, module.path, parts[1:])
                    yield from self._arrive(found, module, root, len(parts) - 1)
            # Under `global`, or in a class, other code can get at what it binds.
            in_class = isinstance(unit.node, ast.ClassDef) and imported.statement in unit.node.body
            if in_class or unit.scan.global_statements:
                for path in self._modules.follow_import(imported, module.path).modules:
                    self.opened.setdefault(path, f"{module.path}:{imported.statement.lineno}")


def _attribute_asked_for(data: bytes, start: int, end: int, attributes: int) -> str | None:
    """`name` in `getattr(a.b, "name")` or `patch.object(a.b, "name")`, where `a` stands between the offsets."""
    if not re.search(rb"(attr|\.object)\(\s*\Z", data[max(start - 40, 0) : start]):
        return None
    found = re.compile(rb"""(?:\s*\.\s*\w+){%d}\s*,\s*["'](\w+)["']\s*[,)]""" % attributes).match(data, end)
    return found[1].decode() if found else None


def _chains(unit: Unit) -> Iterator[tuple[ast.AST, list[str]]]:
    """Each longest chain of attributes, with the name that it starts at."""
    pending = list(unit.nodes)
    for node in pending:
        if parts := dotted_parts(node):
            while isinstance(node, ast.Attribute):
                node = node.value
            yield node, parts
        else:
            pending += ast.iter_child_nodes(node)
