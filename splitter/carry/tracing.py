"""Finds where the blocks of a file are in another version of the project, from the two versions alone."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property

from splitter.carry.blocks import DOCSTRING, Block
from splitter.carry.pairing import Likeness, Pairs, pair
from splitter.carry.snapshot import Meaning, Snapshot
from splitter.errors import Refusal

_SAME_BLOCK = 0.6
"""The likeness that makes two blocks one, when nothing else does."""
_NAME_ALONE = 0.3
"""What an equal name adds to the likeness, in a file that the old module doesn't import it from."""
_IMPORTS = (b"import ", b"from ")


class Tracer:
    """Traces files from `old` to `new`. `differing` are those that differ, each with a key into `known_gains`."""

    def __init__(
        self, old: Snapshot, new: Snapshot, differing: Mapping[str, Hashable], known_gains: dict[Hashable, set[bytes]]
    ) -> None:
        self.old = old
        self.new = new
        self.differing = differing
        self._known_gains = known_gains
        self._traces: dict[str, Trace] = {}

    def trace(self, path: str) -> "Trace":
        if path not in self._traces:
            self._traces[path] = Trace(self, path)
        return self._traces[path]

    def changed(self, path: str) -> bool:
        return self.old.read(path) not in (None, self.new.read(path))

    def is_split(self, path: str) -> bool:
        """Whether some of the file's code is now in another file. Nothing is known of a file that doesn't parse."""
        try:
            return self.changed(path) and self.trace(path).is_split
        except Refusal:
            return False

    def splits(self) -> list[str]:
        """The split files among those that were asked about."""
        return [path for path in list(self._traces) if self.is_split(path)]

    def follow(self, meaning: Meaning | None) -> Meaning | None:
        """The same module or definition in the new version."""
        if meaning is None or meaning.path is None or not self.changed(meaning.path):
            return meaning
        trace = self.trace(meaning.path)
        path = trace.location_of(meaning.name) if meaning.name else trace.facade
        return Meaning(path, meaning.name) if path else None

    @cached_property
    def gained_lines(self) -> dict[str, set[bytes]]:
        for path, key in self.differing.items():
            if key not in self._known_gains:
                self._known_gains[key] = _lines(self.new.read(path)) - _lines(self.old.read(path))
        return {path: self._known_gains[key] for path, key in self.differing.items()}


class Trace:
    """One old file, and what became of it."""

    def __init__(self, tracer: Tracer, path: str) -> None:
        self._tracer = tracer
        self._old, self._new = tracer.old, tracer.new
        self.path = path
        self._children: dict[Block, Pairs] = {}

    @cached_property
    def facade(self) -> str | None:
        """The new file that answers to the old module's name, or that the whole of it was renamed to."""
        if self._namesake:
            return self._namesake
        locations = {block.path for block in self._pairs.values()}
        if len(locations) == 1 and self._old.read(location := locations.pop()) is None:
            code = [block for block in self._new.module(location).blocks if block.kind != "import"]
            return location if len(self._pairs) >= 0.8 * len(code) else None
        return None

    @cached_property
    def is_split(self) -> bool:
        return self.facade not in (self.path, None) or any(path != self.path for path in self.locations)

    @cached_property
    def locations(self) -> list[str]:
        """The files that hold its code, the facade first."""
        blocks = [*self._pairs.values()]
        scattered = list(filter(self.is_scattered, self._old.module(self.path).blocks))
        for block in scattered:
            blocks += self._child_pairs(block).values()
            scattered += filter(self.is_scattered, block.children)
        code = [block.path for block in blocks if block.kind != "comment"]
        return list(dict.fromkeys([*([self.facade] if self.facade else []), *code]))

    def location_of(self, name: str) -> str | None:
        block = self._old.module(self.path).owner_of(name)
        found = block and self.counterpart(block)
        return found.path if found and (name in found.names or name in self._new.module(found.path).rebound) else None

    def counterpart(self, block: Block) -> Block | None:
        if block.parent is None:
            return self._new.module(self.facade).root if self.facade else None
        if block.is_top:
            return self._pairs.get(block)
        if block.kind == "frame":
            whole = self.counterpart(block.parent)
            if not (whole and whole.body and block.parent.body):
                return None
            return whole.body.head if block is block.parent.body.head else whole.body.tail
        return self._child_pairs(block.parent).get(block)

    def copies(self, block: Block) -> list[Block]:
        """More blocks with the same text, as when each new module has the licence, or a logger of its own."""
        spare = [other for other in self._unclaimed if other.key == block.key and other.path in self.locations]
        return spare if block.is_top and block.kind != "import" else []

    def additions(self, block: Block) -> list[Block]:
        """What the new version has added to the blocks inside this one."""
        if block.parent is None:
            return [other for other in self._unclaimed if other.path in self.locations and not self._was_there(other)]
        whole, claimed = self.counterpart(block), set(self._child_pairs(block).values())
        return [child for child in self._gathered(whole, {whole}) if child not in claimed] if whole else []

    def is_scattered(self, block: Block) -> bool:
        """Whether some members of a class, or entries of a literal, are now outside it."""
        whole = self.counterpart(block)
        if not self._unclaimed or (whole and whole.key == block.key) or not block.children:
            return False
        has_left = any(child.parent is not whole for child in self._child_pairs(block).values())
        return has_left or (bool(block.tables) and any(map(self.is_scattered, block.children)))

    @cached_property
    def _namesake(self) -> str | None:
        stem = self.path.removesuffix(".py").removesuffix("/__init__")
        candidates = self.path, f"{stem}/__init__.py", f"{stem}.py"
        return next((path for path in candidates if self._new.read(path) is not None), None)

    @cached_property
    def _pool(self) -> list[Block]:
        """The blocks that the old ones may have become."""
        pool = list(self._new.module(self._namesake).blocks) if self._namesake else []
        lost = _lines(self._old.read(self.path)) - _lines(self._new.read(self._namesake) if self._namesake else None)
        named = set(self._imported_back.values())
        for path, gained in self._tracer.gained_lines.items() if lost or named else ():
            if path != self._namesake and (path in named or not lost.isdisjoint(gained)):
                pool += self._arrivals(path)
        return pool

    def _arrivals(self, path: str) -> list[Block]:
        """The blocks of another file that it didn't have before, and those that have taken in members or entries."""
        try:
            before, blocks = self._old.module(path).blocks, self._new.module(path).blocks
        except Refusal:
            return []
        known = {block.key for block in before}
        return [block for block in blocks if block.kind != "import" and block.key not in known]

    @cached_property
    def _imported_back(self) -> dict[str, str]:
        """For names that the old module defined and now imports, the file that defines them."""
        if not self._namesake:
            return {}
        facade = self._new.module(self._namesake)
        found = {}
        for name in self._old.module(self.path).definitions.keys() - facade.definitions.keys():
            if (meaning := self._new.meaning(self._namesake, name)) and meaning.path:
                found[name] = meaning.path
        return found

    @cached_property
    def _pairs(self) -> Pairs:
        def trust(old: Block, new: Block) -> float:
            if new.path == self._namesake:
                # Where a wrapper stays behind, the likeness finds the code; a literal stays to gather its chunks.
                return 2 if old.display and new.display else 1
            if old.label == DOCSTRING:
                return -1
            return 1 if any(self._imported_back.get(name) == new.path for name in old.names) else _NAME_ALONE

        olds = self._old.module(self.path).blocks
        return pair(olds, [block for block in self._pool if not self._was_there(block)], _SAME_BLOCK, trust)

    def _was_there(self, block: Block) -> bool:
        """Whether a block is another file's own definition, edited."""
        if block.path == self._namesake or not block.names:
            return False
        return block.names[0] in self._old.module(block.path).definitions

    @cached_property
    def _unclaimed(self) -> list[Block]:
        claimed = set(self._pairs.values())
        return [block for block in self._pool if block not in claimed]

    def _child_pairs(self, block: Block) -> Pairs:
        if block not in self._children:
            whole = self.counterpart(block)
            inside = list(self._gathered(whole, {whole})) if whole else []
            pairs = pair(block.children, inside, _SAME_BLOCK)
            if block.is_top or block.tables:
                self._find_strays(block, pairs, {child.parent for child in inside})
            self._children[block] = pairs
        return self._children[block]

    def _gathered(self, whole: Block, seen: set[Block]) -> Iterator[Block]:
        """The entries of a literal with its new chunks unpacked, or the members of a class and of its new bases."""

        def is_new(block: Block | None) -> bool:
            return block is not None and block not in seen and block in self._unclaimed and not self._was_there(block)

        for child in whole.children:
            chunk = self._new.chunk_of(child) if child.kind == "entry" else None
            yield from self._gathered(chunk, seen | {chunk}) if chunk and is_new(chunk) else [child]
        for base in filter(is_new, self._new.bases_of(whole) if whole.is_class else ()):
            yield from (member for member in self._gathered(base, seen | {base}) if member.label != DOCSTRING)

    def _find_strays(self, block: Block, pairs: Pairs, searched: set[Block | None]) -> None:
        """Add the children that lie in a class or literal which nothing ties to the old one but its contents."""
        likeness = Likeness()
        containers = list(self._unclaimed)
        for other in containers:
            left = [child for child in block.children if child not in pairs and child.label != DOCSTRING]
            if not left:
                return
            containers += (child for child in other.children if child.kind == "entry" and child.tables)
            if other in searched or other.is_class != block.is_class or "__all__" in (block.label, other.label):
                continue
            older = self._old.module(other.path).definitions.get(other.label) if self._was_there(other) else None
            known = {child.key for child in older.children} if older else set()
            fresh = [child for child in other.children if child.key not in known and child.label != DOCSTRING]
            found = pair(left, fresh, _SAME_BLOCK, lambda old, new: _NAME_ALONE) if fresh else {}
            alike = sum(old.key == new.key or likeness(old, new) >= _SAME_BLOCK for old, new in found.items())
            if 2 * alike > min(len(left), len(fresh)):
                pairs.update(found)


def _lines(raw: bytes | None) -> set[bytes]:
    """The lines that can tell where code went."""
    lines = set(map(bytes.strip, (raw or b"").splitlines()))
    return {line for line in lines if len(line) > 3 and not line.startswith(_IMPORTS)}
