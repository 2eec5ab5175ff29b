"""Holds one version of the project: the blocks of its files, and what their global names mean."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from splitter.carry.blocks import Block, is_typing_guard
from splitter.errors import Refusal
from splitter.model.imported_names import ImportedName, imported_names
from splitter.model.references import Import, Reference, Use
from splitter.model.resolver import Found, Namespace, Resolution, Resolver, likeliest
from splitter.model.statements import certain_bindings, is_main_guard, string_value
from splitter.project import Project
from splitter.project.files import Files
from splitter.project.modules import ModuleIndex
from splitter.project.source import Source
from splitter.templates.boilerplate import REEXPORTED

_MOST_INDEXES = 4
_GLOBAL = re.compile(rb"global[ \t]")


class Meaning(NamedTuple):
    """A definition in a file; with no name, the module itself; with no path, a dotted name from outside."""

    path: str | None
    name: str


class OutlinedModule:
    def __init__(self, source: Source, package: str) -> None:
        self.source = source
        self.package = package
        self.root = Block(source, "module", 0, len(source.data))
        self.tree = source.tree

    @cached_property
    def blocks(self) -> list[Block]:
        return self.root.children

    @property
    def last_block(self) -> Block | None:
        """The last block, not counting a script's `__main__` block, which must find every name bound."""
        blocks = reversed(self.blocks)
        return next((block for block in blocks if not (block.nodes and is_main_guard(block.nodes[0]))), None)

    @cached_property
    def definitions(self) -> dict[str, Block]:
        """The last block that binds each name."""
        return {name: block for block in self.blocks for name in block.names}

    @cached_property
    def imports(self) -> list[ImportedName]:
        """What the plain imports at the top level bind."""
        return [imported for block in self.blocks if block.kind == "import" for imported in self.imports_in(block)]

    def imports_in(self, block: Block) -> list[ImportedName]:
        guarded = bool(block.nodes) and is_typing_guard(block.nodes[0])
        statements = (node for node in block.declarations if isinstance(node, Import))
        return [imported for node in statements for imported in self.imports_of(node, guarded)]

    def imports_of(self, node: Import, for_typing: bool = False) -> list[ImportedName]:
        return imported_names(node, self.package, for_typing)

    def block_of(self, imported: ImportedName) -> Block:
        return next(block for block in self.blocks if imported.statement and block.holds(imported.statement))

    @cached_property
    def imports_in_mid_file(self) -> list[ImportedName]:
        """The imports that run after some of its code has."""
        first = next((block.start for block in self.blocks if block.is_code and not block.is_dunder), None)
        below = (each for each in self.blocks if each.kind == "import" and first is not None and each.start > first)
        return [imported for block in below for imported in self.imports_in(block) if not imported.for_typing]

    def is_below_code(self, imported: ImportedName) -> bool:
        assert imported.statement is not None
        code = [block for block in self.blocks if block.is_code]
        return bool(code) and code[-1].line <= imported.statement.lineno

    def importing(self, name: str) -> Sequence[ImportedName]:
        return self.namespace.imports.get(name, ())

    @cached_property
    def namespace(self) -> Namespace:
        """An import under `try` or `if` counts as a definition, since it is merged as text."""
        imports: dict[str, list[ImportedName]] = {}
        for imported in self.imports:
            imports.setdefault(imported.name, []).append(imported)
        return Namespace({name: block.nodes for name, block in self.definitions.items()}, imports)

    def binds(self, name: str) -> bool:
        return name in self.definitions or bool(self.importing(name))

    def binders(self, name: str) -> list[Block]:
        """The blocks that bind a name when they run."""
        if not self.binds(name):
            return []
        imports = {imported.statement for imported in self.importing(name) if not imported.for_typing}
        return [block for block in self.blocks if name in block.names or imports.intersection(block.nodes)]

    def ends_with_deleting(self, name: str, deletion: Block) -> bool:
        return all(each.start < deletion.start for each in self.binders(name))

    def is_renamed_at(self, offset: int) -> bool:
        """Whether `__name__` has been given a string of its own at some place."""
        last = [block for block in self.binders("__name__") if block.start < offset][-1:]
        return any(string_value(node) for block in last for node in ast.walk(block.nodes[0]))

    def keeps_module_of(self, name: str) -> bool:
        """Whether a definition gets another `__module__` than this file's."""
        is_renamed = name in self.definitions and self.is_renamed_at(self.definitions[name].start)
        return is_renamed or f"{name}.__module__ =".encode() in self.source.data

    @cached_property
    def uncertain(self) -> set[str]:
        """The defined names that may be unbound once the module has run."""
        return self.definitions.keys() - certain_bindings(self.tree.body)

    def uses_of(self, name: str) -> Iterator[tuple[Block, Reference]]:
        """The uses of a global name. Only the blocks, or the entries, that hold the word are scanned."""
        word = name.encode()
        for block in (
            block for block in self.blocks if block.is_code and word in block.key and block.label != REEXPORTED
        ):
            parts = block.children if block.is_table and word not in block.frame else [block]
            for part in (part for part in parts if word in part.key):
                yield from ((part, reference) for reference in part.references if reference.name == name)

    def reads(self, name: str) -> bool:
        return any(self.uses_of(name))

    @cached_property
    def rebound(self) -> set[str]:
        """The names that functions assign under `global`."""
        code = (block for block in self.blocks if block.is_code)
        declaring = (block for block in code if _GLOBAL.search(self.source.data, block.start, block.end))
        return {use.name for block in declaring for use in block.references if use.use is Use.REBIND}

    def owner_of(self, name: str) -> Block | None:
        """The block that defines a name or, if only functions assign it, the first of those."""
        if name in self.definitions or name not in self.rebound or self.importing(name):
            return self.definitions.get(name)
        return next(block.top for block, use in self.uses_of(name) if use.use is Use.REBIND)

    def version_of(self, block: Block) -> Block | None:
        """The block here that another version's top-level block is an edit of, as far as its label tells."""
        namesakes = [other for other in self.blocks if other.label == block.label] if block.label else []
        alike = (other for other in namesakes if len(namesakes) > 1 and other.frame == block.frame)
        return next(alike, namesakes[-1] if namesakes else None)

    def fresh_since(self, older: "OutlinedModule") -> Iterator[Block]:
        """The code that an older version lacks: whole blocks, but single entries of a literal."""
        more = Counter(block.key for block in self.blocks) - Counter(block.key for block in older.blocks)
        for block in (block for block in self.blocks if block.is_code and block.key in more):
            before = older.version_of(block)
            if before and before.display and before.body and block.is_table and before.frame == block.frame:
                entries = {entry.key for entry in before.children}
                yield from (entry for entry in block.children if entry.key not in entries)
            else:
                yield block


class Outlines:
    """Parsed files, shared between snapshots. Those that a commit didn't need are let go, as trees are large."""

    def __init__(self) -> None:
        self.indexes: dict[tuple[str, ...], ModuleIndex] = {}
        self._recent: dict[tuple[str, str, bytes], OutlinedModule] = {}
        self._older: dict[tuple[str, str, bytes], OutlinedModule] = {}

    def get(self, path: str, package: str, raw: bytes) -> OutlinedModule:
        key = path, package, raw
        if key not in self._recent:
            self._recent[key] = self._older.get(key) or OutlinedModule(Source(path, raw), package)
        return self._recent[key]

    def age(self) -> None:
        for key in self._older.keys() - self._recent.keys():
            self._older[key].root.release()
            vars(self._older[key]).clear()
        self.indexes = dict(list(self.indexes.items())[-_MOST_INDEXES:])
        self._older, self._recent = self._recent, {}


class Snapshot:
    """Files that can be written in memory, with the settings of `checkout`. `module` refuses one that doesn't parse."""

    def __init__(self, files: Files, outlines: Outlines, checkout: Project) -> None:
        self._files = files
        self._outlines = outlines
        self.root, self.settings = checkout.root, checkout.settings
        self._read: dict[str, bytes | None] = {}
        self._outlined: dict[str, OutlinedModule] = {}
        self.resolver = Resolver(self, self._namespace)
        self.written: dict[str, bytes] = {}

    @cached_property
    def modules(self) -> ModuleIndex:
        """The index of its modules. Snapshots with the same files share one, as neighbouring commits mostly do."""
        paths, known = tuple(self._files.paths()), self._outlines.indexes
        if paths not in known:
            known[paths] = ModuleIndex(paths, self._files.read, self.settings.roots)
        return known[paths]

    @cached_property
    def project(self) -> "ProjectView":
        return ProjectView(self)

    def paths(self) -> list[str]:
        return self._files.paths()

    def read(self, path: str) -> bytes | None:
        if path not in self._read:
            self._read[path] = self._files.read(path)
        return self.written.get(path, self._read[path])

    def write(self, path: str, data: bytes, like: Source | None = None) -> None:
        """Store UTF-8 `data` in the file's own encoding."""
        raw = (like or self.module(path).source).encode(data)
        if raw != self.read(path):
            self.written[path] = raw
            self._outlined.pop(path, None)
            vars(self).pop("project", None)

    def data(self, path: str) -> bytes:
        return Source(path, self.read(path) or b"").data

    def parses(self, path: str) -> bool:
        try:
            self.module(path)
        except Refusal:
            return False
        return True

    def name_for(self, path: str, importer: str) -> str | None:
        """What a file already calls another module."""
        imports = (imported for imported in self.module(importer).imports if not imported.for_typing)
        names = (
            imported.module if imported.is_dotted else imported.name
            for imported in imports
            if self.file_of(imported, importer) == path
        )
        return next((name for name in names if self.meaning(importer, name) == Meaning(path, "")), None)

    def module(self, path: str) -> OutlinedModule:
        """A file's blocks and names. One that isn't there reads as empty."""
        if path not in self._outlined:
            self._outlined[path] = self._outlines.get(path, self.modules.package_of(path), self.read(path) or b"")
        return self._outlined[path]

    def file_of(self, imported: ImportedName, importer: str) -> str | None:
        """The file that an import takes its name from, or the submodule that it names."""
        parent, loaded = self.modules.find(imported.module, importer), self.resolver.loaded_by(imported, importer)
        is_shadowed = parent and parent != loaded and self.meaning_of(imported, importer) != (loaded, "")
        return parent if is_shadowed else loaded

    def names_a_module(self, imported: ImportedName, importer: str) -> bool:
        path = self.file_of(imported, importer)
        return not imported.member or path not in (None, self.modules.find(imported.module, importer))

    def meaning(self, path: str, dotted: str) -> Meaning | None:
        """What a global name, or an attribute of a module, leads to once imports are followed."""
        first, *rest = dotted.split(".")
        return _meaning(self.resolver.of_name(path, first, rest))

    def meaning_of(self, imported: ImportedName, importer: str) -> Meaning | None:
        return _meaning(self.resolver.of_import(imported, importer))

    def meaning_of_path(self, dotted: str, importer: str) -> Meaning | None:
        """What an absolute dotted name, such as a patch target, leads to."""
        return _meaning(self.resolver.of_dotted(dotted.split("."), importer))

    def definition(self, meaning: Meaning | None) -> Block | None:
        return self.module(meaning.path).definitions.get(meaning.name) if meaning and meaning.path else None

    def chunk_of(self, entry: Block) -> Block | None:
        """The literal that an entry such as `*NAME` or `**NAME()` unpacks."""
        node = entry.unpacked
        node = node.func if isinstance(node, ast.Call) else node
        if not isinstance(node, ast.Name | ast.Attribute):
            return None
        chunk = self.definition(self.meaning(entry.path, ast.unparse(node)))
        return chunk if chunk and chunk.display and chunk is not entry.parent else None

    def bases_of(self, block: Block) -> Iterator[Block]:
        for node in getattr(block.nodes[0], "bases", ()):
            node = node.value if isinstance(node, ast.Subscript) else node
            base = self.definition(self.meaning(block.path, ast.unparse(node)))
            if base and base.is_class and base is not block:
                yield base

    def _namespace(self, path: str) -> Namespace:
        return self.module(path).namespace if self.parses(path) else Namespace()


class ProjectView(Project):
    """A snapshot as it is now, for the stages that read projects. A search reads `only` the files given."""

    def __init__(self, snapshot: Snapshot, only: list[str] | None = None) -> None:
        super().__init__(snapshot.root, snapshot, snapshot.settings)
        self.modules = snapshot.modules
        self._snapshot = snapshot
        if only is not None:
            self._paths = only

    def source(self, path: str) -> Source:
        """The snapshot's own, so that no file is parsed twice."""
        if path not in self._sources and path.endswith(".py") and self.read(path) is not None:
            self._sources[path] = self._snapshot.module(path).source
        return super().source(path)


def _meaning(candidates: Iterator[Resolution]) -> Meaning | None:
    found = likeliest(candidates)
    return None if found.kind is Found.UNBOUND or found.attributes else Meaning(found.path or None, found.name)
