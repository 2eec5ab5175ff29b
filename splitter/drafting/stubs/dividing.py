"""Decides which stub each declaration goes to, and what it needs there."""

import ast
import builtins
from collections.abc import Iterable, Mapping
from functools import cached_property

from splitter.drafting.stubs.reading import Item, Stub, roots
from splitter.errors import Refusal
from splitter.model.statements import nested_statements, scope_bindings
from splitter.project import Project

_SAME_TO_A_CHECKER = {"typing_extensions": "typing", "collections.abc": "typing"}


class Division:
    """Divides a stub. Modules go by the paths of their `.py` files, and `rest` is what is left of the source."""

    def __init__(self, project: Project, source: str, rest: str, destinations: Mapping[str, str]) -> None:
        self.project = project
        self.source = source
        self.rest = rest
        self.old = Stub(project, source)
        self.destinations = {
            name: destination
            for name, destination in destinations.items()
            if destination != rest and self._may_have_stub(destination)
        }
        self.existing = {
            destination: Stub(project, destination)
            for destination in set(self.destinations.values())
            if project.read(destination + "i") is not None
        }
        self.declared = {name for item in self.old.items if not item.is_import for name in item.binds}
        self.places = {name: self.destinations.get(name, rest) for name in self.declared}
        """Where each declaration goes, which is not always where its name does."""
        self._keep_what_cannot_go()
        self._send_helpers_along()

    def _may_have_stub(self, destination: str) -> bool:
        """Whether a module has a stub or can get one. A first stub would hide any names of its own."""
        if self.project.read(destination) is None or self.project.read(destination + "i") is not None:
            return True
        return not scope_bindings(self.project.source(destination).tree.body)

    def _keep_what_cannot_go(self) -> None:
        """Keep a declaration if its names would part ways, or would mean something else in an existing stub."""
        places = self.places
        settled = False
        while not settled:
            settled = True
            for item in self.old.items:
                targets = {places[name] for name in item.binds if name in places}
                if len(targets) > 1 or any(self._clashes(item, destination) for destination in targets):
                    places.update(dict.fromkeys(item.binds & self.declared, self.rest))
                    settled = False

    def _send_helpers_along(self) -> None:
        """Send a helper that only the stub has after its users, if they all go to one new file."""
        waiting = {name for name in self.helpers if not self.old.is_repeatable(name)}
        while True:
            moves = {}
            for name in waiting:
                users = self._users(name)
                targets = {self.places.get(user, self.rest) for user in users}
                if len(targets) == 1 and not targets & {self.rest, *self.existing}:
                    moves[name] = targets.pop()
            if not moves:
                return
            self.places.update(moves)
            waiting -= set(moves)

    def _users(self, name: str) -> set[str]:
        """The declarations that read a name, directly or through type variables. The empty string is the module."""
        users, seen, pending = set(), {name}, [name]
        while pending:
            wanted = pending.pop()
            for item in (item for item in self.old.items if wanted in roots(item.reads)):
                for user in (item.binds or {""}) - seen:
                    seen.add(user)
                    if user in self.helpers and item.repeatable:
                        pending.append(user)
                    else:
                        users.add(user)
        return users

    @cached_property
    def helpers(self) -> set[str]:
        """Private names that the module doesn't have when it runs, and that no other file takes from the stub."""
        private = {name for name in self.declared if name.startswith("_") and not name.endswith("__")}
        tree = self.project.source(self.source).tree
        names = private - self.old.listed - scope_bindings(tree.body).keys()
        statements = nested_statements(tree.body, enter_definitions=True) if names else ()
        names -= {name for node in statements if isinstance(node, ast.Global) for name in node.names}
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

    def _clashes(self, item: Item, destination: str) -> bool:
        """Whether the stub at `destination` gives another meaning to a name that the item needs or binds."""
        if destination not in self.existing:
            return False
        there = self.existing[destination]
        items, _, unbound = self.needs([item], destination)
        names = unbound.union(*(needed.binds | roots(needed.reads) for needed in items)) - {"*"}
        return any(name in there.binders and not self._means_the_same(name, destination) for name in names)

    def _means_the_same(self, name: str, destination: str) -> bool:
        name_of = self.project.modules.name_of
        here = {_meaning(item) for item in self.old.binders.get(name, ())}
        there = {_meaning(item) for item in self.existing[destination].binders[name]}
        if there == {f"{name_of(self.source)}:{name}"} or here == {f"{name_of(destination)}:{name}"}:
            return True
        return here == there and (self.old.is_repeatable(name) or self.destinations.get(name) == destination)

    def needs(self, start: Iterable[Item], destination: str) -> tuple[set[Item], set[str], set[str]]:
        """The items that a stub must hold, the declared names that it must import, and the names found nowhere."""
        items, pending = set(start), list(start)
        borrowed, unbound = set(), set()
        while pending:
            for read in pending.pop().reads:
                name = read.partition(".")[0]
                found = self.old.binders.get(name, [])
                if not found:
                    unbound.add(name)
                    found = [] if hasattr(builtins, name) else self.old.binders.get("*", [])
                elif not self.old.is_repeatable(name) or (name in self.destinations and name in self.places):
                    if self.places.get(name, self.rest) != destination:
                        borrowed.add(name)
                    continue
                for item in _serving(read, found):
                    if item not in items:
                        items.add(item)
                        pending.append(item)
        return items, borrowed, unbound


def _meaning(item: Item) -> str:
    if not (imported := item.imported):
        return ast.dump(item.node)
    module = _SAME_TO_A_CHECKER.get(imported.module, imported.module)
    return f"{module}:{imported.member}" if imported.member else imported.meaning


def _serving(read: str, binders: list[Item]) -> list[Item]:
    """The binders that a dotted name needs: of `import a.b` and `import a.c`, only the first serves `a.b.X`."""
    dotted = [item for item in binders if item.alias and not item.alias.asname and "." in item.alias.name]
    fitting = [item for item in dotted if item.alias and f"{read}.".startswith(f"{item.alias.name}.")]
    return fitting or [item for item in binders if item not in dotted] or binders
