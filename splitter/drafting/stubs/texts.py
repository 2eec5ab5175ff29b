"""Renders each stub after a division."""

import ast
import posixpath
from collections import defaultdict
from collections.abc import Set
from functools import partial

from splitter.drafting.stubs.dividing import Division
from splitter.drafting.stubs.excerpt import Excerpt
from splitter.drafting.stubs.reading import Item, Stub, roots
from splitter.project.modules import absolute_name
from splitter.rewrite.rendering import render_module


class StubTexts:
    def __init__(self, division: Division, relative: bool) -> None:
        self.division = division
        self.relative = relative
        self.old, self.places, self.declared = division.old, division.places, division.declared
        self.modules = division.project.modules
        self.newline = self.old.source.newline

    def rest(self, dropped: Set[str]) -> bytes:
        """The old stub, which imports back what has moved, but for the `dropped` names."""
        destination = self.division.rest
        gone = {name for name, place in self.places.items() if place != destination}
        staying = [item for item in self.old.items if not item.binds & gone]
        lost = {item for item in staying if item.imported and item.binds <= dropped}
        used_before = set().union(*(roots(item.reads) for item in self.old.items))
        spare = {item for item in staying if item.repeatable and item.binds & used_before and not self._exports(item)}
        exported = gone - self.division.helpers - dropped
        kept, borrowed, _ = self.division.needs(
            [*(set(staying) - spare - lost), *self._guards_for(exported)], destination
        )
        imports, stand_ins = self._links(destination, borrowed, exported)
        excerpt = Excerpt(self.old, kept, partial(self._rebased, destination), stand_ins, imports)
        return _whole(self.old, excerpt.text())

    def _exports(self, item: Item) -> bool:
        """Whether other files may take the item's name from the stub."""
        if item.alias:
            return item.alias.asname == item.alias.name or bool(item.binds & self.old.listed)
        return not item.binds <= self.division.helpers

    def new(self, destination: str) -> bytes:
        imports, declarations = self._arrivals(destination, None)
        header = self.old.lines(1, self.old.header_lines).rstrip()
        return self._paragraphs(header and header + self.newline, imports, declarations)

    def extended(self, destination: str, there: Stub) -> bytes:
        imports, declarations = self._arrivals(destination, there)
        imports, declarations = (text.replace(self.newline, there.source.newline) for text in (imports, declarations))
        kept = {item for item in there.items if not self._is_replaced(item, destination)}
        text = _whole(there, Excerpt(there, kept, lambda node: None, after_imports=imports).text())
        return text + there.source.newline + declarations if text and declarations else text + declarations

    def _is_replaced(self, item: Item, destination: str) -> bool:
        """An import, in the stub at `destination`, of a name whose declaration now arrives there."""
        return bool(item.alias) and any(self.places.get(name) == destination for name in item.binds)

    def _arrivals(self, destination: str, there: Stub | None) -> tuple[bytes, bytes]:
        """The imports and the declarations that the stub at `destination` gains."""
        present = [item for item in there.items if not self._is_replaced(item, destination)] if there else []
        bound = {name for item in present for name in item.binds} - {"*"}
        names = {name for name, place in self.places.items() if place == destination}
        arriving = {name for name, target in self.division.destinations.items() if target == destination} - bound
        only_imported = (arriving & set(self.old.binders)) - self.declared
        exported = (arriving & self.declared) - names
        start = [item for name in (names - bound) | only_imported for item in self.old.binders[name]]
        _, borrowed, _ = self.division.needs(start, destination)
        start += self._guards_for(borrowed | exported)
        items, _, _ = self.division.needs(start, destination)
        modules = {ast.dump(item.alias) for item in present if item.alias}
        # `import a.b` is wanted even where `a` is bound.
        items = {
            item
            for item in items
            if not item.binds & bound or (item.alias and "." in item.alias.name and ast.dump(item.alias) not in modules)
        }
        links, stand_ins = self._links(destination, borrowed - bound, exported)
        rebased = partial(self._rebased, destination)
        plain_imports = {item for item in items if item.is_import and not item.binds & self.declared}
        imports = Excerpt(self.old, plain_imports, rebased).text()
        declarations = Excerpt(self.old, items - plain_imports, rebased, stand_ins).text()

        # The old `__all__` or `__getattr__` excused these from being declared. The new module has neither.
        unknown = sorted(arriving - set(self.old.binders))
        unknown = [name for name in unknown if not name.startswith("_") or "__getattr__" in self.declared]
        if unknown and "Incomplete" not in bound.union(*(item.binds for item in items)):
            imports = b"from _typeshed import Incomplete" + self.newline + imports
        untyped = b"".join(f"{name}: Incomplete".encode() + self.newline for name in unknown)
        return self._paragraphs(imports, links), self._paragraphs(declarations, untyped)

    def _guards_for(self, names: set[str]) -> list[Item]:
        """Empty items that read what the guards around the names' stand-ins read."""
        guarded = (item for name in names if not self.old.always_binds(name) for item in self.old.binders[name])
        return [Item(item.node, frozenset(), item.guards, item.guards) for item in guarded]

    def _links(
        self, destination: str, borrowed: set[str], exported: set[str]
    ) -> tuple[bytes, dict[str, tuple[str, str]]]:
        """Imports from the other stubs: as text, and for names that only some platforms have, as stand-ins."""
        clauses, stand_ins = defaultdict(list), {}
        for name in sorted(borrowed | exported):
            module = render_module(
                self.modules.name_of(self.places[name]), self.modules.package_of(destination), self.relative
            )
            is_listed = destination == self.division.rest and name in self.old.listed
            clause = f"{name} as {name}" if name in exported and not is_listed else name
            if self.old.always_binds(name):
                clauses[module].append(clause)
            else:
                stand_ins[name] = (module, clause)
        style = self.old.style
        return style.render("".join(style.from_import(*each) for each in sorted(clauses.items()))), stand_ins

    def _rebased(self, destination: str, node: ast.ImportFrom) -> str | None:
        if not node.level or posixpath.dirname(destination) == posixpath.dirname(self.division.source):
            return None
        module = absolute_name(self.modules.package_of(self.division.source), node.level, node.module)
        return module and render_module(module, self.modules.package_of(destination), relative=True)

    def _paragraphs(self, *texts: bytes) -> bytes:
        return self.newline.join(text for text in texts if text)


def _whole(stub: Stub, body: bytes) -> bytes:
    """The file's text with another body between its opening and closing comments."""
    last = stub.body[-1].last if stub.body else stub.header_lines
    return stub.lines(1, stub.header_lines) + body + stub.lines(last + 1, stub.source.line_count)
