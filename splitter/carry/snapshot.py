"""One version of the project: the outlines of its files, and what their global names mean."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from splitter.carry.outline import Block, is_typing_guard, outline
from splitter.errors import Refusal
from splitter.model.references import Import, Reference, Use
from splitter.model.statements import certain_bindings, is_main_guard
from splitter.project.files import Files
from splitter.project.modules import ModuleIndex, absolute_name
from splitter.project.source import Source

_GLOBAL = re.compile(rb"global[ \t]")


@dataclass(frozen=True)
class Binding:
    """One name of an import statement: `from module import member as alias`, or `import module as alias`."""

    module: str
    member: str | None = None
    alias: str | None = None
    relative: bool = field(default=False, compare=False)
    for_typing: bool = field(default=False, compare=False)
    statement: Import | None = field(default=None, compare=False, repr=False)
    node: ast.alias | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.alias or self.member or self.module.partition(".")[0]

    @property
    def is_dotted(self) -> bool:
        """`import a` or `import a.b`, either of which binds `a`."""
        return not self.member and not self.alias

    @property
    def identity(self) -> tuple[str, str, str | None]:
        """Equal for `import a` and `import a as a`."""
        return self.name, self.module, self.member


class Meaning(NamedTuple):
    """A definition in a file; with no name, the module itself; with no path, a dotted name from outside."""

    path: str | None
    name: str


class Module:
    def __init__(self, source: Source, package: str) -> None:
        self.source = source
        self.package = package
        self.root = outline(source)
        self.blocks = self.root.children

    @property
    def foot(self) -> Block | None:
        """The last block, not counting a script's `__main__` block, which must find every name bound."""
        blocks = reversed(self.blocks)
        return next((block for block in blocks if not (block.nodes and is_main_guard(block.nodes[0]))), None)

    @cached_property
    def definitions(self) -> dict[str, Block]:
        """The last block that binds each name."""
        return {name: block for block in self.blocks for name in block.names}

    @cached_property
    def bindings(self) -> list[Binding]:
        """What the plain imports at the top level bind."""
        return [binding for block in self.blocks if block.kind == "import" for binding in self.bindings_in(block)]

    def bindings_in(self, block: Block) -> list[Binding]:
        guarded = bool(block.nodes) and is_typing_guard(block.nodes[0])
        statements = [atom.declaration for atom in block.atoms if isinstance(atom.declaration, Import)]
        if len(block.nodes) > 1 and block.kind == "import":
            statements = [node for node in block.nodes if isinstance(node, Import)]
        return [binding for node in statements for binding in self.bindings_of(node, guarded)]

    def bindings_of(self, node: Import, for_typing: bool = False) -> list[Binding]:
        if isinstance(node, ast.Import):
            return [Binding(alias.name, None, alias.asname, False, for_typing, node, alias) for alias in node.names]
        module = absolute_name(self.package, node.level, node.module) or "." * node.level + (node.module or "")
        return [
            Binding(module, alias.name, alias.asname, node.level > 0, for_typing, node, alias) for alias in node.names
        ]

    def block_of(self, binding: Binding) -> Block:
        return next(block for block in self.blocks if binding.statement and block.holds(binding.statement))

    def importing(self, name: str) -> list[Binding]:
        return self._bindings_by_name.get(name, [])

    @cached_property
    def _bindings_by_name(self) -> dict[str, list[Binding]]:
        found: dict[str, list[Binding]] = {}
        for binding in self.bindings:
            found.setdefault(binding.name, []).append(binding)
        return found

    def binds(self, name: str) -> bool:
        return name in self.definitions or bool(self.importing(name))

    def binders(self, name: str) -> list[Block]:
        """The blocks that bind a name when they run."""
        if not self.binds(name):
            return []
        imports = {binding.statement for binding in self.importing(name) if not binding.for_typing}
        return [block for block in self.blocks if name in block.names or imports.intersection(block.nodes)]

    @cached_property
    def uncertain(self) -> set[str]:
        """The defined names that may be unbound once the module has run."""
        return self.definitions.keys() - certain_bindings(self.source.tree.body)

    def uses_of(self, name: str) -> Iterator[tuple[Block, Reference]]:
        """Only the blocks, or the entries, that spell the name are scanned."""
        word = name.encode()
        for block in (block for block in self.blocks if block.is_code and word in block.key):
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

    def fresh_since(self, older: "Module") -> Iterator[Block]:
        """The code that an older version lacks: whole blocks, but single entries of a literal."""
        known = {block.key for block in older.blocks}
        for block in (block for block in self.blocks if block.is_code and block.key not in known):
            before = older.definitions.get(block.label)
            if before and before.display and before.body and block.is_table and before.frame == block.frame:
                entries = {entry.key for entry in before.children}
                yield from (entry for entry in block.children if entry.key not in entries)
            else:
                yield block


class Outlines:
    """Parsed files, shared between snapshots. Those that a commit didn't need are let go, as trees are large."""

    def __init__(self) -> None:
        self._recent: dict[tuple[str, str, bytes], Module] = {}
        self._older: dict[tuple[str, str, bytes], Module] = {}

    def get(self, path: str, package: str, raw: bytes) -> Module:
        key = path, package, raw
        if key not in self._recent:
            self._recent[key] = self._older.get(key) or Module(Source(path, raw), package)
        return self._recent[key]

    def age(self) -> None:
        for key in self._older.keys() - self._recent.keys():
            self._older[key].root.release()
        self._older, self._recent = self._recent, {}


class Snapshot:
    """Files that can be written in memory. `module` raises `Refusal` for one that doesn't parse."""

    def __init__(self, files: Files, outlines: Outlines, roots: Sequence[str] = ()) -> None:
        self._files = files
        self._outlines = outlines
        self._roots = roots
        self._read: dict[str, bytes | None] = {}
        self._modules: dict[str, Module] = {}
        self._found: dict[tuple[str, str], str | None] = {}
        self.written: dict[str, bytes] = {}

    @cached_property
    def index(self) -> ModuleIndex:
        return ModuleIndex(self._files.paths(), self.read, self._roots)

    def paths(self) -> list[str]:
        return self._files.paths()

    def read(self, path: str) -> bytes | None:
        if path not in self._read:
            self._read[path] = self._files.read(path)
        return self.written.get(path, self._read[path])

    def write(self, path: str, data: bytes, like: Source | None = None) -> None:
        """`data` is UTF-8, and is stored in the file's own encoding."""
        raw = (like or self.module(path).source).encode(data)
        if raw != self.read(path):
            self.written[path] = raw
            self._modules.pop(path, None)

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
        bindings = (binding for binding in self.module(importer).bindings if not binding.for_typing)
        names = (
            binding.module if binding.is_dotted else binding.name
            for binding in bindings
            if self.file_of(binding, importer) == path
        )
        return next((name for name in names if self.meaning(importer, name) == Meaning(path, "")), None)

    def module(self, path: str) -> Module:
        """A file that isn't there reads as empty."""
        if path not in self._modules:
            self._modules[path] = self._outlines.get(path, self.index.package_of(path), self.read(path) or b"")
        return self._modules[path]

    def file_of(self, binding: Binding, importer: str) -> str | None:
        """The file that an import takes its name from, or the submodule that it names."""
        parent = self._find(binding.module, importer)
        is_package = binding.member and (parent is None or parent.endswith("__init__.py"))
        submodule = self._find(f"{binding.module}.{binding.member}", importer) if is_package else None
        if submodule and parent and parent != importer and self.parses(parent):
            module, name = self.module(parent), binding.member or ""
            shadowing = [other for other in module.importing(name) if other.identity[1:] != binding.identity[1:]]
            if name in module.definitions or any(other.member for other in shadowing):
                return parent
        return submodule or parent

    def names_a_module(self, binding: Binding, importer: str) -> bool:
        path = self.file_of(binding, importer)
        return not binding.member or (path is not None and path != self._find(binding.module, importer))

    def meaning(self, path: str, dotted: str) -> Meaning | None:
        """What a global name, or an attribute of a module, leads to once imports are followed."""
        first, *rest = dotted.split(".")
        return self._attributes(self._global(path, first, set()), rest, path)

    def meaning_of(self, binding: Binding, importer: str) -> Meaning | None:
        return self._imported(binding, importer, set())

    def meaning_of_path(self, dotted: str, importer: str) -> Meaning | None:
        """What an absolute dotted name, such as a patch target, leads to."""
        first, *rest = dotted.split(".")
        return self._attributes(self._named_module(first, importer), rest, importer)

    def definition(self, meaning: Meaning | None) -> Block | None:
        return self.module(meaning.path).definitions.get(meaning.name) if meaning and meaning.path else None

    def run_of(self, entry: Block) -> Block | None:
        """The literal that an entry such as `*NAME` or `**NAME()` unpacks."""
        assert entry.parent is not None
        node = entry.nodes[0]
        if isinstance(node, ast.Starred):
            node = node.value
        elif len(entry.nodes) == 2 or not isinstance(entry.parent.display, ast.Dict):
            return None
        node = node.func if isinstance(node, ast.Call) else node
        if not isinstance(node, ast.Name | ast.Attribute):
            return None
        run = self.definition(self.meaning(entry.path, ast.unparse(node)))
        return run if run and run.display and run is not entry.parent else None

    def bases_of(self, block: Block) -> Iterator[Block]:
        for node in getattr(block.nodes[0], "bases", ()):
            node = node.value if isinstance(node, ast.Subscript) else node
            base = self.definition(self.meaning(block.path, ast.unparse(node)))
            if base and base.is_class and base is not block:
                yield base

    def _find(self, module: str, importer: str) -> str | None:
        if (module, importer) not in self._found:
            self._found[module, importer] = self.index.find(module, importer)
        return self._found[module, importer]

    def _global(self, path: str, name: str, seen: set[Meaning]) -> Meaning | None:
        if Meaning(path, name) in seen or not self.parses(path):
            return None
        seen.add(Meaning(path, name))
        module = self.module(path)
        if name in module.definitions:
            return Meaning(path, name)
        if bindings := module.importing(name):
            return self._imported(bindings[-1], path, seen)
        for star in reversed(module.importing("*")):
            if (found := self.index.find(star.module, path)) and (meaning := self._global(found, name, seen)):
                return meaning
        return None

    def _imported(self, binding: Binding, importer: str, seen: set[Meaning]) -> Meaning | None:
        if not binding.member:
            return self._named_module(binding.module if binding.alias else binding.name, importer)
        path = self.file_of(binding, importer)
        if path is None:
            return Meaning(None, f"{binding.module}.{binding.member}")
        return Meaning(path, "") if self.names_a_module(binding, importer) else self._global(path, binding.member, seen)

    def _named_module(self, name: str, importer: str) -> Meaning:
        path = self.index.find(name, importer)
        return Meaning(path, "" if path else name)

    def _attributes(self, meaning: Meaning | None, names: list[str], importer: str) -> Meaning | None:
        for name in names:
            if meaning is None or (meaning.path and meaning.name):
                return None
            module = self.index.name_of(meaning.path) if meaning.path else meaning.name
            meaning = self.meaning_of(Binding(module, name), importer)
        return meaning
