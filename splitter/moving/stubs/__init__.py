"""Splits the `.pyi` beside a module as the module is split. Stubs never run, so they may import each other freely."""

import ast
import builtins
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, partial

from splitter.changes import FileChange
from splitter.errors import Refusal
from splitter.moving.stubs.excerpt import Excerpt, import_line
from splitter.moving.stubs.outline import Item, Outline, bindings, roots
from splitter.project import Project
from splitter.project.modules import absolute_name

_SAME_TO_A_CHECKER = {"typing_extensions": "typing", "collections.abc": "typing"}


def split_stub(
    project: Project, source_path: str, new_source_path: str, homes: Mapping[str, str], relative: bool
) -> list[FileChange]:
    """The stub changes for a split in which each name in `homes` moves to the `.py` file given for it."""
    if project.read(source_path + "i") is None:
        return []
    return _StubSplit(project, source_path, new_source_path, homes, relative).changes()


class _StubSplit:
    """Modules go by the paths of their `.py` files. `rest` is what is left of the source."""

    def __init__(self, project: Project, source: str, rest: str, homes: Mapping[str, str], relative: bool) -> None:
        self.project = project
        self.source = source
        self.rest = rest
        self.relative = relative
        self.old = Outline(project.source(source + "i"))
        self.newline = self.old.source.newline
        self.homes = {name: home for name, home in homes.items() if home != rest and self._may_have_stub(home)}
        self.existing = {
            home: Outline(project.source(home + "i"))
            for home in set(self.homes.values())
            if project.read(home + "i") is not None
        }
        self.declared = {name for item in self.old.items if not _is_import(item) for name in item.binds}
        self.places = self._place()

    def changes(self) -> list[FileChange]:
        old_path, before = self.source + "i", self.old.source.raw
        after = self.old.source.encode(self._rest_text())
        if self.rest == self.source:
            changes = [FileChange(old_path, before, after)]
        else:
            changes = [FileChange(old_path, before, None), FileChange(self.rest + "i", None, after, old_path, True)]
        for home in sorted(set(self.homes.values())):
            if outline := self.existing.get(home):
                text = outline.source.encode(self._extended_text(home, outline))
                changes.append(FileChange(home + "i", outline.source.raw, text))
            else:
                # Even an empty stub matters: without one, checkers would start to read the module itself.
                changes.append(FileChange(home + "i", None, self.old.source.encode(self._new_text(home)), old_path))
        return [change for change in changes if change.before != change.after]

    def _may_have_stub(self, home: str) -> bool:
        """A first stub for a module that has names of its own would hide them."""
        if self.project.read(home) is None or self.project.read(home + "i") is not None:
            return True
        return not bindings(self.project.source(home).tree.body)

    # Where each declaration goes

    def _place(self) -> dict[str, str]:
        places = {name: self.homes.get(name, self.rest) for name in self.declared}
        settled = False
        while not settled:
            settled = True
            for item in self.old.items:
                targets = {places[name] for name in item.binds if name in places}
                if len(targets) > 1 or any(self._clashes(item, home, places) for home in targets):
                    places.update(dict.fromkeys(item.binds & self.declared, self.rest))
                    settled = False
        self._send_helpers_along(places)
        return places

    def _send_helpers_along(self, places: dict[str, str]) -> None:
        """A helper that only the stub has follows its users, if they all go to one new file."""
        waiting = {name for name in self._helpers if not self._is_repeatable(name)}
        while True:
            moves = {}
            for name in waiting:
                users = self._users(name)
                targets = {places.get(user, self.rest) for user in users}
                if len(targets) == 1 and not targets & {self.rest, *self.existing}:
                    moves[name] = targets.pop()
            if not moves:
                return
            places.update(moves)
            waiting -= set(moves)

    def _users(self, name: str) -> set[str]:
        """The declarations that read a name, directly or through type variables. The empty string is the module."""
        users, seen, pending = set(), {name}, [name]
        while pending:
            wanted = pending.pop()
            for item in self.old.items:
                for user in (item.binds or {""}) - seen if wanted in roots(item.reads) else ():
                    seen.add(user)
                    if user in self._helpers and item.repeatable:
                        pending.append(user)
                    else:
                        users.add(user)
        return users

    @cached_property
    def _helpers(self) -> set[str]:
        """Private names that the module doesn't have when it runs, and that no other file takes from the stub."""
        private = {name for name in self.declared if name.startswith("_") and not name.endswith("__")}
        names = private - self.old.listed - bindings(self.project.source(self.source).tree.body)
        names = {name for name in names if all(len(item.binds) == 1 for item in self.old.binders[name])}
        stem = self.project.modules.name_of(self.source).rpartition(".")[2]
        for path in self.project.mentioning(stem) if names else ():
            text = self.project.read(path) or b""
            if path not in (self.source, self.source + "i") and any(name.encode() in text for name in names):
                names -= self._taken_by(path, stem)
        return names

    def _taken_by(self, path: str, stem: str) -> set[str]:
        try:
            nodes = list(ast.walk(self.project.source(path).tree))
        except Refusal:
            return set()
        imports = (node for node in nodes if isinstance(node, ast.ImportFrom))
        taken = {alias.name for node in imports if (node.module or stem).endswith(stem) for alias in node.names}
        return taken | {node.attr for node in nodes if isinstance(node, ast.Attribute)}

    def _is_repeatable(self, name: str) -> bool:
        return all(item.repeatable for item in self.old.binders[name])

    def _clashes(self, item: Item, home: str, places: Mapping[str, str]) -> bool:
        """Whether the stub at `home` gives another meaning to a name that the item needs or binds."""
        if home not in self.existing:
            return False
        there = self.existing[home]
        items, _, unbound = self._needs([item], home, places)
        names = unbound.union(*(needed.binds | roots(needed.reads) for needed in items)) - {"*"}
        return any(name in there.binders and not self._means_the_same(name, home) for name in names)

    def _means_the_same(self, name: str, home: str) -> bool:
        modules = self.project.modules
        here = {self._meaning(item, self.source) for item in self.old.binders.get(name, ())}
        there = {self._meaning(item, home) for item in self.existing[home].binders[name]}
        if there == {f"{modules.name_of(self.source)}:{name}"} or here == {f"{modules.name_of(home)}:{name}"}:
            return True
        return here == there and (self._is_repeatable(name) or self.homes.get(name) == home)

    def _meaning(self, item: Item, path: str) -> str:
        if not item.alias:
            return ast.dump(item.node)
        if not isinstance(item.node, ast.ImportFrom):
            return item.alias.name if item.alias.asname else item.alias.name.partition(".")[0]
        module = absolute_name(self.project.modules.package_of(path), item.node.level, item.node.module) or ""
        return f"{_SAME_TO_A_CHECKER.get(module, module)}:{item.alias.name}"

    def _needs(
        self, start: Iterable[Item], home: str, places: Mapping[str, str]
    ) -> tuple[set[Item], set[str], set[str]]:
        """The items that `home` must hold, the declared names that it must import, and the names found nowhere."""
        items, pending = set(start), list(start)
        borrowed, unbound = set(), set()
        while pending:
            for read in pending.pop().reads:
                name = read.partition(".")[0]
                found = self.old.binders.get(name, [])
                if not found:
                    unbound.add(name)
                    found = [] if hasattr(builtins, name) else self.old.binders.get("*", [])
                elif not self._is_repeatable(name) or (name in self.homes and name in places):
                    borrowed |= {name} if places.get(name, self.rest) != home else set()
                    continue
                for item in _serving(read, found):
                    if item not in items:
                        items.add(item)
                        pending.append(item)
        return items, borrowed, unbound

    # The text of each stub

    def _rest_text(self) -> bytes:
        gone = {name for name, place in self.places.items() if place != self.rest}
        staying = [item for item in self.old.items if not item.binds & gone]
        used_before = set().union(*(roots(item.reads) for item in self.old.items))
        spare = {item for item in staying if item.repeatable and item.binds & used_before and not self._offers(item)}
        offered = gone - self._helpers
        kept, borrowed, _ = self._needs([*(set(staying) - spare), *self._guards_for(offered)], self.rest, self.places)
        imports, stand_ins = self._links(self.rest, borrowed, offered)
        excerpt = Excerpt(self.old, kept, partial(self._respell, self.rest), stand_ins, imports)
        return _whole(self.old, excerpt.text())

    def _offers(self, item: Item) -> bool:
        if item.alias:
            return item.alias.asname == item.alias.name or bool(item.binds & self.old.listed)
        return not item.binds <= self._helpers

    def _new_text(self, home: str) -> bytes:
        imports, declarations = self._arrivals(home, None)
        header = self.old.lines(1, self.old.header_lines).rstrip()
        return self._paragraphs(header and header + self.newline, imports, declarations)

    def _extended_text(self, home: str, there: Outline) -> bytes:
        imports, declarations = self._arrivals(home, there)
        imports, declarations = (text.replace(self.newline, there.source.newline) for text in (imports, declarations))
        kept = {item for item in there.items if not self._is_replaced(item, home)}
        text = _whole(there, Excerpt(there, kept, lambda node: None, after_imports=imports).text())
        return text + there.source.newline + declarations if text and declarations else text + declarations

    def _is_replaced(self, item: Item, home: str) -> bool:
        """An import, in the stub at `home`, of a name whose declaration now arrives there."""
        return bool(item.alias) and any(self.places.get(name) == home for name in item.binds)

    def _arrivals(self, home: str, there: Outline | None) -> tuple[bytes, bytes]:
        """The imports and the declarations that the stub at `home` gains."""
        present = [item for item in there.items if not self._is_replaced(item, home)] if there else []
        bound = {name for item in present for name in item.binds} - {"*"}
        names = {name for name, place in self.places.items() if place == home}
        arriving = {name for name, target in self.homes.items() if target == home} - bound
        only_imported = (arriving & set(self.old.binders)) - self.declared
        offered = (arriving & self.declared) - names
        start = [item for name in (names - bound) | only_imported for item in self.old.binders[name]]
        _, borrowed, _ = self._needs(start, home, self.places)
        start += self._guards_for(borrowed | offered)
        items, _, _ = self._needs(start, home, self.places)
        modules = {ast.dump(item.alias) for item in present if item.alias}
        items = {
            item
            for item in items
            if not item.binds & bound or (item.alias and "." in item.alias.name and ast.dump(item.alias) not in modules)
        }
        links, stand_ins = self._links(home, borrowed - bound, offered)
        respell = partial(self._respell, home)
        plain_imports = {item for item in items if _is_import(item) and not item.binds & self.declared}
        imports = Excerpt(self.old, plain_imports, respell).text()
        declarations = Excerpt(self.old, items - plain_imports, respell, stand_ins).text()

        # The old `__all__` or `__getattr__` excused these from being declared. The new module has neither.
        unknown = sorted(arriving - set(self.old.binders))
        unknown = [name for name in unknown if not name.startswith("_") or "__getattr__" in self.declared]
        if unknown and "Incomplete" not in bound.union(*(item.binds for item in items)):
            imports = import_line("from _typeshed import", ["Incomplete"], self.newline) + imports
        untyped = b"".join(f"{name}: Incomplete".encode() + self.newline for name in unknown)
        return self._paragraphs(imports, links), self._paragraphs(declarations, untyped)

    def _guards_for(self, names: set[str]) -> list[Item]:
        """Empty items that read what the guards around the names' stand-ins read."""
        guarded = (item for name in names if not self.old.always_binds(name) for item in self.old.binders[name])
        return [Item(item.node, frozenset(), item.guards, item.guards) for item in guarded]

    def _links(self, home: str, borrowed: set[str], offered: set[str]) -> tuple[bytes, dict[str, tuple[str, str]]]:
        """Imports from the other stubs: as text, and for names that only some platforms have, as stand-ins."""
        clauses, stand_ins = defaultdict(list), {}
        for name in sorted(borrowed | offered):
            module = self._spell(self.project.modules.name_of(self.places[name]), home, self.relative)
            is_listed = home == self.rest and name in self.old.listed
            clause = f"{name} as {name}" if name in offered and not is_listed else name
            if self.old.always_binds(name):
                clauses[module].append(clause)
            else:
                stand_ins[name] = (module, clause)
        lines = (import_line(f"from {module} import", clauses[module], self.newline) for module in sorted(clauses))
        return b"".join(lines), stand_ins

    def _respell(self, home: str, node: ast.ImportFrom) -> str | None:
        if not node.level or posixpath.dirname(home) == posixpath.dirname(self.source):
            return None
        module = absolute_name(self.project.modules.package_of(self.source), node.level, node.module)
        return module and self._spell(module, home, relative=True)

    def _spell(self, module: str, importer: str, relative: bool) -> str:
        package, target = self.project.modules.package_of(importer).split("."), module.split(".")
        shared = 0
        while shared < min(len(package), len(target)) and package[shared] == target[shared]:
            shared += 1
        return "." * (len(package) - shared + 1) + ".".join(target[shared:]) if relative and shared else module

    def _paragraphs(self, *texts: bytes) -> bytes:
        return self.newline.join(text for text in texts if text)


def _is_import(item: Item) -> bool:
    return item.repeatable and not isinstance(item.node, ast.Assign)


def _serving(read: str, binders: list[Item]) -> list[Item]:
    """Of `import a.b` and `import a.c`, only the first serves `a.b.X`."""
    dotted = [item for item in binders if item.alias and not item.alias.asname and "." in item.alias.name]
    fitting = [item for item in dotted if item.alias and f"{read}.".startswith(f"{item.alias.name}.")]
    return fitting or [item for item in binders if item not in dotted] or binders


def _whole(outline: Outline, body: bytes) -> bytes:
    """The file's text with another body between its opening and closing comments."""
    last = outline.body[-1].last if outline.body else outline.header_lines
    return outline.lines(1, outline.header_lines) + body + outline.lines(last + 1, outline.source.line_count)
