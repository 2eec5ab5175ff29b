"""Indexes the definitions that a module's names lead to, in the module itself or elsewhere in the project."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from splitter.model.aliasing import aliased_by, assignments_in
from splitter.model.bindings import Bindings
from splitter.model.references import AT_IMPORT, Body, Function, Import, Reference, Scan, Use
from splitter.model.resolver import Found, Namespace, Resolution, Resolver, likeliest, read_namespace
from splitter.model.scopes import scan
from splitter.model.statements import (
    certain_bindings,
    decorator_names,
    dotted_parts,
    last_name,
    nested_statements,
    target_names,
)
from splitter.model.units import Kind, Unit
from splitter.project import Project

MOST_BYTES_FOLLOWED = 1_500_000
"""Beyond this much other source, the project's own code is judged as a third party's would be."""
DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
_STATELESS_MAKERS = {"partial", "namedtuple", "NamedTuple", "NewType", "TypeVar", "compile", "frozenset", "Struct"}


@dataclass(eq=False)
class Definition:
    path: str
    name: str
    nodes: list[ast.AST]
    known_scans: list[Scan] | None = None
    first_import: str | None = None
    """The dotted name of what it was imported as, before the module's own code bound it again."""

    @cached_property
    def scans(self) -> list[Scan]:
        return self.known_scans or [scan([node], postponed_annotations=True) for node in self.nodes]

    @cached_property
    def _statements(self) -> list[ast.stmt]:
        statements = nested_statements([node for node in self.nodes if isinstance(node, ast.stmt)])
        return [node for node in statements if self.name in certain_bindings([node])]

    @cached_property
    def is_class(self) -> bool:
        return any(isinstance(node, ast.ClassDef) for node in self._statements)

    @cached_property
    def is_function(self) -> bool:
        return not self.is_class and any(isinstance(node, Function) for node in self._statements)

    @cached_property
    def is_assigned(self) -> bool:
        """Whether an assignment binds it, perhaps before or after a definition does."""
        return any(isinstance(node, ast.Assign | ast.AnnAssign) for node in self._statements)

    @cached_property
    def is_import(self) -> bool:
        """Imported inside a block that does more than import."""
        return any(isinstance(node, Import) for node in self._statements)

    @cached_property
    def is_stateless(self) -> bool:
        if self.is_import:
            return True
        if isinstance(self.value, ast.Call):
            return last_name(self.value) in _STATELESS_MAKERS
        return isinstance(self.value, ast.Constant | ast.JoinedStr | ast.Lambda | ast.Compare)

    @property
    def is_data(self) -> bool:
        """An object that can be changed, other than a class or function."""
        return not (self.is_class or self.is_function or self.is_stateless)

    @property
    def is_mutable(self) -> bool:
        """Whether a variable's object can change. Tuples and arithmetic are taken not to."""
        value = self.value
        is_arithmetic = isinstance(value, ast.BinOp) and ast.Constant in (type(value.left), type(value.right))
        return self.is_data and not is_arithmetic and not isinstance(value, ast.Tuple | ast.UnaryOp)

    @property
    def is_dataclass(self) -> bool:
        return any("dataclass" in decorator_names(node) for node in self.nodes)

    @cached_property
    def value(self) -> ast.expr | None:
        """What the name is assigned, if it is assigned once and plainly."""
        only = self.nodes[0] if len(self.nodes) == 1 else None
        return only.value if isinstance(only, ast.Assign | ast.AnnAssign) else None

    @cached_property
    def aliased_references(self) -> list[Reference]:
        """The names whose objects, or parts of them, any of its statements may assign to it."""
        nodes: set[ast.Name] = set()
        if self.is_data and self.value:  # The usual case, which needs no walk through what may be a huge literal.
            pairs = assignments_in(self.nodes[0])
            nodes = {name for target, names in pairs if self.name in target_names(target) for name in names}
        elif self.is_data:
            statements = list(nested_statements([node for node in self.nodes if isinstance(node, ast.stmt)]))
            inside = [] if self._statements else [node for root in self.nodes for node in ast.walk(root)]
            nodes = aliased_by([*statements, *inside], [self.name])
        return [reference for reference in self.own_references if reference.node in nodes] if nodes else []

    @cached_property
    def own_references(self) -> list[Reference]:
        """What its statements use when they run."""
        return [reference for found in self.scans for reference in found.bodies[AT_IMPORT].references]

    @cached_property
    def class_attributes(self) -> set[str]:
        classes = [node for node in self._statements if isinstance(node, ast.ClassDef)]
        return {name for node in classes for name in certain_bindings(node.body)}

    @cached_property
    def bodies(self) -> dict[str, list[Body]]:
        """Its functions, methods and lambdas, by name."""
        found = defaultdict(list)
        for each in self.scans:
            for key, body in each.bodies.items():
                if key != AT_IMPORT:
                    found[key].append(body)
        return dict(found)


class Target(NamedTuple):
    """A definition and the attributes after it; or, for what the project doesn't define, a dotted name."""

    definition: Definition | None
    parts: tuple[str, ...]


class CodeIndex:
    """The definitions that the names of one module lead to, with what their code does."""

    def __init__(self, project: Project, path: str, units: list[Unit], bindings: Bindings) -> None:
        self.project = project
        self.path = path
        self._bytes_left = MOST_BYTES_FOLLOWED
        self._targets: dict[tuple[str, str, tuple[str, ...]], Target] = {}
        self._families: dict[Definition, list[Definition]] = {}
        # Where the project holds Python's own library, its other modules are judged as they are anywhere.
        holds_library = all(project.modules.find(name, path) for name in ("os", "re"))
        top = project.modules.name_of(path).partition(".")[0]
        self._resolver = Resolver(
            project, self._namespace, sys.stdlib_module_names - {top} if holds_library else frozenset()
        )
        own: dict[str, Definition] = {}
        read = {name for unit in units for name in unit.names_read} if bindings.versions else set()
        for name, last in bindings.defined.items():
            # Code that reads a name may get any of its values.
            indexes = bindings.binders[name] if name in bindings.versions and name in read else last
            members = [units[index] for index in indexes]
            scans = [units[index].scan for unit in members for index in (unit.index, *unit.entries)]
            seed = bindings.seeds[name][-1].target if name in bindings.seeds else None
            own[name] = Definition(path, name, [unit.node for unit in members], scans, seed)
        imports = {name: [origins[-1].imported] for name, origins in bindings.imported.items()}
        self._definitions = {path: own}
        self._namespaces = {path: Namespace({name: definition.nodes for name, definition in own.items()}, imports)}
        functions = (unit for unit in units if unit.kind is Kind.FUNCTION)
        self._replaced = {
            unit.node: Definition(path, unit.label, [unit.node], [unit.scan])
            for unit in functions
            if unit.index not in bindings.defined.get(unit.label, ())
        }
        """The module's functions whose names are bound again, as `_` is. A registry may still hold them."""
        self.statements = [unit.node for unit in units if unit.literal is None and isinstance(unit.node, ast.stmt)]
        """The module's own, at its top level."""
        self._registered = cache(self._find_registered)

    def registered_with(self, path: str, function: str) -> Iterator[tuple[str, Function]]:
        """The cases that its own module and this one give a `singledispatch` function, each with its module."""
        yield from ((path, case) for case in self._registered(path).get(function, ()))
        for owner, cases in self._registered(self.path).items() if path != self.path else ():
            name, *attributes = owner.split(".")
            found = self.resolve(self.path, name, tuple(attributes)).definition
            if found and (found.path, found.name) == (path, function):
                yield from ((self.path, case) for case in cases)

    def _find_registered(self, path: str) -> dict[str, list[Function]]:
        """A module's functions, by the dotted names of what their decorators register them with."""
        nodes = [node for definition in self._definitions.get(path, {}).values() for node in definition.nodes]
        nodes += self._replaced if path == self.path else ()
        found = defaultdict(list)
        for node in (node for node in nodes if isinstance(node, Function)):
            for decorator in node.decorator_list:
                parts = dotted_parts(getattr(decorator, "func", decorator))
                if len(parts) > 1 and parts[-1] == "register":
                    found[".".join(parts[:-1])].append(node)
        return found

    def local(self, path: str, name: str) -> Definition | str | None:
        """A module's own definition of a name, or the dotted name that it imports under it. Parses nothing more."""
        if definition := self._definitions[path].get(name):
            return definition
        imports = self._namespaces[path].imports.get(name)
        return imports[-1].meaning if imports else None

    def bound_by(self, path: str, name: str, node: ast.AST | None) -> Definition | str | None:
        """What a top-level statement binds to a name, even if it is a function that a later one replaces."""
        return (node and self._replaced.get(node)) or self.local(path, name)

    def resolve(self, path: str, name: str, attributes: tuple[str, ...]) -> Target:
        key = (path, name, attributes)
        if key not in self._targets:
            self._targets[key] = self._target(likeliest(self._resolver.of_name(path, name, attributes)))
        return self._targets[key]

    def family(self, definition: Definition) -> list[Definition]:
        """A class, then its ancestors in the project."""
        if definition not in self._families:
            found = [definition]
            for member in found:
                bases = (ref for ref in member.own_references if ref.use is Use.INHERIT)
                resolved = (self.resolve(member.path, base.name, base.attributes).definition for base in bases)
                found += [base for base in dict.fromkeys(resolved) if base and base not in found]
            self._families[definition] = found
        return self._families[definition]

    def _target(self, found: Resolution) -> Target:
        if found.kind is Found.DEFINITION:
            return Target(self._definitions[found.path][found.name], found.attributes)
        if found.kind is Found.EXTERNAL:
            return Target(None, tuple(found.name.split(".")))
        is_builtin = found.kind is Found.UNBOUND and len(found.via) == 1
        module = "builtins" if is_builtin else self.project.modules.name_of(found.path)
        return Target(None, (*module.split("."), *filter(None, [found.name]), *found.attributes))

    def _namespace(self, path: str) -> Namespace:
        if path not in self._namespaces:
            size = len(self.project.read(path) or b"")
            namespace = Namespace()
            if size <= self._bytes_left:
                self._bytes_left -= size
                namespace = read_namespace(self.project, path)
            self._namespaces[path] = namespace
            self._definitions[path] = {
                name: Definition(path, name, list(nodes)) for name, nodes in namespace.definitions.items()
            }
        return self._namespaces[path]
