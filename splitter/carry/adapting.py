"""Adapts code to another file: retargets its imports, and makes explicit the names that depend on their module."""

import ast
import posixpath
import re
from collections import defaultdict
from dataclasses import replace

from splitter.carry import merging
from splitter.carry.blocks import Atom, Block
from splitter.carry.context import MergeContext
from splitter.carry.import_changes import retargeting
from splitter.carry.merging import Hunk
from splitter.carry.snapshot import Meaning, OutlinedModule
from splitter.model.imported_names import ImportedName
from splitter.model.references import Import, Reference, Use
from splitter.model.statements import innermost_function, is_main_guard
from splitter.project.source import Edit

OLD_FILE = "_OLD_FILE"
_FILE_STAND_IN = b".path.normpath(_os.path.join(__file__,"
_DOTTED_STRING = re.compile(rb"[\"'](\w+(?:[.:]\w+)+)[\"']")
_TOKEN = re.compile(rb"""[\w.\x80-\xff]+|"[\w.:]+"|'[\w.:]+'|\S""")


class Adapter:
    def __init__(self, context: MergeContext) -> None:
        self._context = context
        self.assigned_globals: dict[str, set[tuple[str, str]]] = defaultdict(set)
        """For each file, the functions that assigned `module.name` and now need `global name`, with the name."""
        self.old_files: dict[str, str] = {}
        """The files that need `OLD_FILE`, and the path that it stands for."""

    def lines(self, block: Block, destination: str, indent: bytes | None = None) -> list[bytes]:
        """Gives the `Block.lines` of a block of the commit, as `destination` must have them."""
        edits = [edit for atom in block.atoms for edit in self._import_edits(block, atom, destination)]
        if block.is_code:
            edits += self._name_edits(block, destination) + self._string_edits(block)
        return block.lines(indent, edits)

    def our_hunks(self, base: Block, ours: Block, indent: bytes | None) -> list[Hunk]:
        """How ours differs from the base. Lines that only adapt the same code to another file are soft."""
        before, after = base.lines(indent), ours.lines(indent)
        found: list[Hunk] = []
        for start, end, first, last in merging.differences(before, after):
            while start < end or first < last:
                old, new = (base.atoms[start] if start < end else None), (ours.atoms[first] if first < last else None)
                old_count, new_count, soft = end - start, last - first, True
                if old and new and self._is_adapted(base, old, before[start], ours, new, after[first]):
                    old_count, new_count = 1, 1
                elif new and self._only_binds_late(ours, new, base):
                    old_count, new_count = 0, 1
                elif old and self._was_bound_late(base, old, ours):
                    old_count, new_count = 1, 0
                elif old_count == new_count:
                    old_count, new_count, soft = 1, 1, False
                else:
                    # Only the blank line after a late import is the split's.
                    soft = bool(found) and not old and not b"".join(after[first:last]).strip()
                found.append(Hunk(start, start + old_count, tuple(after[first : first + new_count]), soft))
                start, first = start + old_count, first + new_count
        return found

    def _import_edits(self, block: Block, atom: Atom, destination: str) -> list[Edit]:
        context, node = self._context, atom.declaration
        if not isinstance(node, Import):
            return []
        module = context.theirs.module(block.path)
        targets = [(each, context.retarget(each, block.path, destination)) for each in module.imports_of(node)]
        return retargeting(module.source, targets, context.ours.modules.package_of(destination))

    def _name_edits(self, block: Block, destination: str) -> list[Edit]:
        edits: dict[int, Edit] = {}
        through_owner = set()
        for reference in block.references:
            if not isinstance(reference.node, ast.Name):
                continue
            start = block.source.span(reference.node)[0]
            if not (change := self._adapted(block, reference, destination)):
                continue
            old, new = change
            if not block.source.data.startswith(old.encode(), start):
                self._context.stop(destination, None, f"in `{block.title}`, write `{new}` for `{old}`.")
                continue
            edits[start] = Edit(start, start + len(old.encode()), new.encode())
            if new.endswith(f".{reference.name}"):
                through_owner.add(reference.name)
            elif "." in old and "." not in new and reference.use is Use.MUTATE and reference.function:
                function = innermost_function(reference.function, reference.node) or reference.function
                self.assigned_globals[destination].add((function.name, new))
        return [*edits.values(), *self._without_globals(block, through_owner)]

    def _adapted(self, block: Block, reference: Reference, destination: str) -> tuple[str, str] | None:
        """The text at the start of a reference, and what must stand in its place."""
        context, name = self._context, reference.name
        module = context.theirs.module(block.path)
        if name == "__package__" and name not in module.definitions:
            is_same = module.package == context.ours.modules.package_of(destination)
            return None if is_same else (name, _as_string(block, reference, module.package))
        if name in ("__name__", "__file__") or _is_file_stand_in(module, name):
            pinned = destination != block.path and self._pinned(block, reference, destination)
            return (name, pinned) if pinned else None
        if module.owner_of(name):
            location = context.follow(Meaning(block.path, name))
            if location and location.path and location.path != destination and name in module.rebound:
                return name, f"{self._module_name(location.path, destination, block)}.{name}"
            return None
        return self._adapted_attribute(block, reference, destination) if module.importing(name) else None

    def _adapted_attribute(self, block: Block, reference: Reference, destination: str) -> tuple[str, str] | None:
        """The same for `module.name`, where that module no longer has the name."""
        context, dotted = self._context, reference.name
        for attribute in reference.attributes:
            owner = context.theirs.meaning(block.path, dotted)
            if not owner or (owner.path and owner.name) or not attribute:
                return None
            dotted += f".{attribute}"
            path = owner.path
            if path and context.is_split(path) and context.theirs.module(path).binds(attribute):
                is_assigned = reference.use is Use.MUTATE and attribute == reference.attributes[-1]
                if (location := self._new_location(path, attribute, is_assigned)) is None:
                    return None
                prefix = "" if location == destination else f"{self._module_name(location, destination, block)}."
                return dotted, prefix + attribute
        return None

    def _new_location(self, path: str, name: str, is_assigned: bool) -> str | None:
        """The file on which a name of the old module must now be read; `None` if the old module will do."""
        context, theirs = self._context, self._context.theirs.module(path)
        facade = context.facade(path)
        is_named_alike = facade and context.ours.modules.name_of(facade) == context.theirs.modules.name_of(path)
        if name not in theirs.definitions:
            context.taken[path].add(name)
            return None
        location = (context.follow(Meaning(path, name)) or Meaning(None, name)).path
        if not is_named_alike or (name in theirs.rebound and location != facade):
            return location
        # An assignment must reach every module that has a copy of the name, which only the old one can see to.
        if is_assigned and context.reexports(path):
            context.taken[path].add(name)
            return None
        return None if context.facade_has(path, name) else location

    def _string_edits(self, block: Block) -> list[Edit]:
        """Dotted names in strings, such as patch targets, whose module is gone or no longer has the name."""
        context, edits = self._context, []
        for found in _DOTTED_STRING.finditer(block.source.data, block.start, block.end):
            parts = re.split(r"[.:]", found[1].decode())
            modules = (".".join(parts[:end]) for end in range(len(parts) - 1, 0, -1))
            module = next((name for name in modules if context.theirs.modules.find(name, block.path)), "")
            path = context.theirs.modules.find(module, block.path) if module else None
            if path is None or not context.is_split(path):
                continue
            name = parts[module.count(".") + 1]
            if not context.theirs.module(path).binds(name):
                continue
            target = self._new_location(path, name, is_assigned=True) or context.group(path)[0]
            start = found.start(1)
            edits.append(Edit(start, start + len(module.encode()), context.ours.modules.name_of(target).encode()))
        return edits

    def _pinned(self, block: Block, reference: Reference, destination: str) -> str | None:
        """What keeps the value of `__name__` or `__file__`."""
        context, target = self._context, self._context.ours.module(destination)
        facade = context.facade(block.path)
        if reference.name == "__name__":
            if facade in (None, destination) or "__name__" in target.definitions or is_main_guard(block.top.nodes[0]):
                return None
            return _as_string(block, reference, context.theirs.modules.name_of(block.path))
        if stand_in := next((name for name in target.definitions if _is_file_stand_in(target, name)), None):
            return stand_in
        if reference.name != "__file__":
            return "__file__"
        if posixpath.dirname(destination) == posixpath.dirname(block.path) and facade in (None, destination):
            return None
        self.old_files[destination] = block.path
        return OLD_FILE

    def _module_name(self, path: str, destination: str, block: Block) -> str:
        """How `destination` refers to another module."""
        module = self._context.ours.module(destination)
        if name := self._context.ours.name_for(path, destination):
            return name
        imported = self._context.import_of(Meaning(path, ""), destination)
        taken = block.scan.local_names | {reference.name for reference in block.references}
        while module.binds(imported.name) or imported.name in taken:
            imported = replace(imported, alias=f"_{imported.name}")
        self._context.new_imports[destination][imported.name] = imported
        return imported.name

    def _without_globals(self, block: Block, names: set[str]) -> list[Edit]:
        edits = []
        for atom in block.atoms:
            if isinstance(node := atom.declaration, ast.Global) and names.intersection(node.names):
                left = ", ".join(name for name in node.names if name not in names)
                alone = block.source.data[atom.start : atom.end].strip() == block.source.text(node)
                kept = Edit(*block.source.span(node), f"global {left}".encode() if left else b"pass")
                edits.append(Edit(atom.start, atom.end, b"") if alone and not left else kept)
        return edits

    def _is_adapted(self, base: Block, old: Atom, before: bytes, ours: Block, new: Atom, after: bytes) -> bool:
        context = self._context
        if isinstance(old.declaration, ast.Global) and isinstance(new.declaration, ast.Global):
            gone = set(old.declaration.names) ^ set(new.declaration.names)
            return not any(name in context.ours.module(ours.path).definitions for name in gone)
        if isinstance(old.declaration, Import) and isinstance(new.declaration, Import):
            was = context.base.module(base.path).imports_of(old.declaration)
            meanings = {(each.name, context.tracer.follow(context.base.meaning_of(each, base.path))) for each in was}
            now = context.ours.module(ours.path).imports_of(new.declaration)
            return {(each.name, context.ours.meaning_of(each, ours.path)) for each in now} <= meanings
        olds, news = _TOKEN.findall(before), _TOKEN.findall(after)
        changed = [(one.decode(), other.decode()) for one, other in zip(olds, news, strict=False) if one != other]
        if len(olds) != len(news) or not changed:
            return False
        return all(self._means_the_same(base, ours, *words) for words in changed)

    def _means_the_same(self, base: Block, ours: Block, old: str, new: str) -> bool:
        context = self._context
        if "__name__" in (old, new):
            names = context.base.modules.name_of(base.path), context.ours.modules.name_of(ours.path)
            return (new if old == "__name__" else old).strip("\"'") in names
        if "__package__" in (old, new):
            packages = context.base.module(base.path).package, context.ours.module(ours.path).package
            return (new if old == "__package__" else old).strip("\"'") in packages
        if "__file__" in (old, new):
            before, after = context.base.module(base.path), context.ours.module(ours.path)
            return _is_file_stand_in(after, new) or _is_file_stand_in(before, old)
        olds, news = (re.split(r"[.:]", word.strip("\"'")) for word in (old, new))
        while olds and news and olds[-1] == news[-1]:
            if old[0] in "\"'":
                was = context.base.meaning_of_path(".".join(olds), base.path)
                now = context.ours.meaning_of_path(".".join(news), ours.path)
            else:
                was = context.base.meaning(base.path, ".".join(olds))
                now = context.ours.meaning(ours.path, ".".join(news))
            if was and now:
                return context.tracer.follow(was) == now
            olds, news = olds[:-1], news[:-1]
        return False

    def _only_binds_late(self, ours: Block, atom: Atom, base: Block) -> bool:
        """An import that ours has in a function, of what the base had at the top of the module."""
        context, node = self._context, atom.declaration
        if isinstance(node, ast.Global):
            return ours.path != base.path and _reads_as_attributes(base, node.names)
        if node is None or not ours.is_code:
            return False
        local = {each.name: each for each in context.base.module(base.path).imports_in(base)}
        new_modules = [Meaning(path, "") for path in context.group(base.path)]

        def is_as_before(imported: ImportedName) -> bool:
            now = context.ours.meaning_of(imported, ours.path)
            was = context.base.meaning_of(local[imported.name], base.path) if imported.name in local else None
            was = was or context.base.meaning(base.path, imported.name)
            return now is not None and (now in new_modules or now == context.tracer.follow(was))

        return all(map(is_as_before, context.ours.module(ours.path).imports_of(node)))

    def _was_bound_late(self, base: Block, atom: Atom, ours: Block) -> bool:
        """A declaration of the base that ours has no need of."""
        context, node = self._context, atom.declaration
        if isinstance(node, ast.Global):
            return ours.path != base.path and _reads_as_attributes(ours, node.names)
        if node is None or not base.is_code:
            return False
        imports = context.base.module(base.path).imports_of(node)
        meanings = [context.base.meaning_of(imported, base.path) for imported in imports]
        return all(meaning and meaning.path and context.is_split(meaning.path) for meaning in meanings)


def _as_string(block: Block, reference: Reference, text: str) -> str:
    """Quotes a text so that it can stand in the place of a reference, which may lie in an f-string."""
    quote = "'" if re.search(rb"(?i)\b[rf]{1,2}\"", block.source.line(reference.line)) else '"'
    return f"{quote}{text}{quote}"


def _reads_as_attributes(block: Block, names: list[str]) -> bool:
    return all(f".{name}".encode() in block.key for name in names)


def _is_file_stand_in(module: OutlinedModule, name: str) -> bool:
    return name in module.definitions and _FILE_STAND_IN in module.definitions[name].key
