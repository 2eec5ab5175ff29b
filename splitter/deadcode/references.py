"""Finds which top-level names each statement uses, in its own module and in others."""

import ast
import re
from collections.abc import Iterator
from functools import cache

from splitter.deadcode.modules import Reached, ScannedModule, ScannedModules, reached
from splitter.model.imported_names import imported_names
from splitter.model.resolver import Symbol
from splitter.model.units import Unit
from splitter.model.variables import NameUse, Variables


class References:
    """Notes in `attribute_readers` which files reach a submodule as an attribute, and from which name."""

    def __init__(self, modules: ScannedModules, attribute_readers: dict[str, set[tuple[str, str]]]) -> None:
        self._resolver = modules.resolver
        self._follow = cache(modules.follow)
        self._attribute_readers = attribute_readers
        self.opened: dict[str, str] = {}
        """Modules that are handed around as objects, so that any name in them may be looked up, with the place."""

    def of(self, module: ScannedModule, unit: Unit) -> set[Symbol]:
        used: set[Symbol] = set()
        for reference in unit.scan.references:
            if reference.name in module.imports or "*" in module.imports:
                use = NameUse(reference.name, tuple(filter(None, reference.attributes)), reference.node)
                used.update(self._arrive(self._follow(module.path, use.name, use.attributes), module, use))
            else:
                used.add(Symbol(module.path, reference.name))
        return used | set(self._through_local_imports(module, unit))

    def _arrive(self, found: Reached, module: ScannedModule, use: NameUse) -> Iterator[Symbol]:
        yield from found.symbols
        for path in found.submodules:
            self._attribute_readers[path].add((module.path, use.name))
        for path in found.modules:
            assert isinstance(use.node, ast.expr | ast.stmt | ast.arg)
            if name := _attribute_asked_for(module.source.data, *module.source.span(use.node), len(use.attributes)):
                yield from self._follow(path, name, ()).symbols
            else:
                self.opened.setdefault(path, f"{module.path}:{use.node.lineno}")

    def _through_local_imports(self, module: ScannedModule, unit: Unit) -> Iterator[Symbol]:
        statements = (statement for body in unit.scan.bodies.values() for statement in body.imports)
        imports = (each for statement in statements for each in imported_names(statement, module.package))
        local = {
            each.node: each
            for each in imports
            if each.node and all(each.node is not other.node for other in module.imports.get(each.name, ()))
        }
        if not local:
            return
        variables = Variables(unit.nodes)
        for use, aliases in variables.uses_of_imports():
            for imported in filter(None, map(local.get, aliases)):
                found = reached(self._resolver.of_import(imported, module.path, use.attributes))
                yield from self._arrive(found, module, use)
        for alias, imported in local.items():
            found = reached(self._resolver.of_import(imported, module.path))
            yield from found.symbols
            # Under `global`, or in a class, other code can get at what it binds.
            if alias.name != "*" and (variables.scope_kind(alias) == "class" or unit.scan.global_statements):
                for path in found.modules:
                    self.opened.setdefault(path, f"{module.path}:{imported.line}")


def _attribute_asked_for(data: bytes, start: int, end: int, attributes: int) -> str | None:
    """`name` in `getattr(a.b, "name")` or `patch.object(a.b, "name")`, where `a` stands between the offsets."""
    if not re.search(rb"(attr|\.object)\(\s*\Z", data[max(start - 40, 0) : start]):
        return None
    found = re.compile(rb"""(?:\s*\.\s*\w+){%d}\s*,\s*["'](\w+)["']\s*[,)]""" % attributes).match(data, end)
    return found[1].decode() if found else None
