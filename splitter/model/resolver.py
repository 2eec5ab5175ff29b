"""Follows a name through imports and re-exports to what it may mean. Callers choose among the candidates."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cache, partial
from typing import NamedTuple, Protocol

from splitter.errors import SplitterError
from splitter.model.imported_names import ImportedName, imported_names
from splitter.model.references import Import
from splitter.model.statements import bound_names, is_type_checking, nested_statements
from splitter.project import Project
from splitter.project.modules import ModuleIndex, top_of

_STAR = re.compile(rb"import[\s\\]*\*")


class Symbol(NamedTuple):
    """A global name of a file. The empty name stands for the module itself."""

    path: str
    name: str


class Found(Enum):
    DEFINITION = "definition"
    """`name` is defined in `path`, and `attributes` are read on it."""
    MODULE = "module"
    """The module at `path` itself."""
    EXTERNAL = "external"
    """`name` is the whole dotted name of something outside the project, or of a namespace package."""
    UNBOUND = "unbound"
    """`path` doesn't bind `name`, or doesn't parse. Where the search began, it may be a builtin."""


class Resolution(NamedTuple):
    kind: Found
    path: str
    name: str
    attributes: tuple[str, ...]
    via: tuple[Symbol, ...]
    """Every global name on the way, the last included, and each submodule that was reached as an attribute."""
    is_guess: bool = False
    """It comes by a `*` import that may not supply the name, or by an unlikely reading."""


@dataclass
class Namespace:
    """The global names of a module, those bound under `if` and `try` too."""

    definitions: Mapping[str, Sequence[ast.AST]] = field(default_factory=dict)
    """The statements, other than imports, that give each name a value."""
    imports: Mapping[str, Sequence[ImportedName]] = field(default_factory=dict)
    """The imports of each name, in order. Star imports are under `*`."""


class Code(Protocol):
    """What the resolver needs of a project."""

    @property
    def modules(self) -> ModuleIndex: ...

    def read(self, path: str) -> bytes | None: ...


def read_namespace(project: Project, path: str) -> Namespace:
    """The namespace of a file; an empty one if it doesn't parse."""
    try:
        statements = list(nested_statements(project.source(path).skim().body))
    except SplitterError:
        return Namespace()
    package = project.modules.package_of(path)
    unrun = {inner for node in statements if is_type_checking(node) for inner in nested_statements(node.body)}
    definitions: dict[str, list[ast.AST]] = {}
    imports: dict[str, list[ImportedName]] = {}
    for node in statements:
        if isinstance(node, Import):
            for imported in imported_names(node, package, for_typing=node in unrun):
                imports.setdefault(imported.name, []).append(imported)
        elif not isinstance(node, ast.AnnAssign) or node.value:
            for name in bound_names(node):
                definitions.setdefault(name, []).append(node)
    return Namespace(definitions, imports)


class Resolver:
    """`namespace` gives a file's names. The top-level packages in `external` are never looked for in the project."""

    def __init__(self, code: Code, namespace: Callable[[str], Namespace], external: frozenset[str] = frozenset()):
        self._code = code
        self._external = external
        self.namespace = namespace

    @classmethod
    def of(cls, project: Project, external: frozenset[str] = frozenset()) -> "Resolver":
        """A resolver that parses each file when a name first leads to it."""
        return cls(project, cache(partial(read_namespace, project)), external)

    def of_name(self, path: str, name: str, attributes: Sequence[str] = ()) -> Iterator[Resolution]:
        """The candidates for a file's global name: its definition, then its imports, last first, then stars."""
        return self._global(path, name, tuple(attributes), ())

    def of_import(self, imported: ImportedName, importer: str, attributes: Sequence[str] = ()) -> Iterator[Resolution]:
        """The candidates for the name that an import binds, wherever in `importer` it stands."""
        return self._imported(imported, importer, tuple(attributes), ())

    def of_dotted(self, parts: Sequence[str], importer: str) -> Iterator[Resolution]:
        """The candidates for an absolute dotted name, such as a patch's target."""
        return self._in_module(parts[0], tuple(parts[1:]), importer, ())

    def find(self, module: str, importer: str) -> str | None:
        """The file of a module; `None` for one from outside."""
        return None if top_of(module) in self._external else self._code.modules.find(module, importer)

    def loaded_by(self, imported: ImportedName, importer: str) -> str | None:
        """The innermost file of the project that an import loads."""
        return self.find(imported.target, importer) or self.find(imported.module, importer)

    def _global(
        self, path: str, name: str, attributes: tuple[str, ...], via: tuple[Symbol, ...]
    ) -> Iterator[Resolution]:
        namespace = Namespace() if (path, name) in via else self.namespace(path)
        via = (*via, Symbol(path, name))
        if name in namespace.definitions:
            yield Resolution(Found.DEFINITION, path, name, attributes, via)
        for imported in reversed(namespace.imports.get(name, ())):
            yield from self._imported(imported, path, attributes, via)
        is_bound = name in namespace.definitions or name in namespace.imports
        for star in reversed(namespace.imports.get("*", ())):
            for found in self._through_star(star.module, name, attributes, path, via):
                yield found._replace(is_guess=True) if is_bound else found
        if not is_bound:
            yield Resolution(Found.UNBOUND, path, name, attributes, via)

    def _through_star(
        self, module: str, name: str, attributes: tuple[str, ...], importer: str, via: tuple[Symbol, ...]
    ) -> Iterator[Resolution]:
        path = self.find(module, importer)
        if path is None:
            yield Resolution(Found.EXTERNAL, "", ".".join((module, name, *attributes)), (), via, is_guess=True)
        elif self._mentions(path, name) or _STAR.search(self._code.read(path) or b""):
            yield from _doubting_dead_ends(self._in_module(module, (name, *attributes), importer, via))

    def _imported(
        self, imported: ImportedName, importer: str, attributes: tuple[str, ...], via: tuple[Symbol, ...]
    ) -> Iterator[Resolution]:
        if imported.member:
            return self._in_module(imported.module, (imported.member, *attributes), importer, via)
        return self._in_module(imported.meaning, attributes, importer, via)

    def _in_module(
        self, module: str, attributes: tuple[str, ...], importer: str, via: tuple[Symbol, ...]
    ) -> Iterator[Resolution]:
        path = self.find(module, importer)
        if not attributes:
            yield (
                Resolution(Found.MODULE, path, "", (), via) if path else Resolution(Found.EXTERNAL, "", module, (), via)
            )
            return
        name, rest = attributes[0], attributes[1:]
        is_package = path is None or path.endswith("__init__.py")
        submodule = self.find(f"{module}.{name}", importer) if is_package and name else None
        if path and not submodule:
            yield from self._global(path, name, rest, via)
            return
        # A package may bind a submodule's name to something else. Its own `from . import name` comes before that.
        if path and self._mentions(path, name):
            for found in _doubting_dead_ends(self._global(path, name, rest, via)):
                yield found._replace(is_guess=True) if path == importer else found
        passed = (*via, Symbol(submodule, "")) if submodule else via
        yield from self._in_module(f"{module}.{name}", rest, importer, passed)

    def _mentions(self, path: str, text: str) -> bool:
        """Whether a file's bytes hold the text. It spares parsing the files that can't bind a name."""
        return not text.isascii() or text.encode() in (self._code.read(path) or b"")


def likeliest(candidates: Iterator[Resolution]) -> Resolution:
    """The first candidate that is not a guess. There always is one, and no further file is read."""
    return next(found for found in candidates if not found.is_guess)


def _doubting_dead_ends(candidates: Iterator[Resolution]) -> Iterator[Resolution]:
    return (found._replace(is_guess=True) if found.kind is Found.UNBOUND else found for found in candidates)
