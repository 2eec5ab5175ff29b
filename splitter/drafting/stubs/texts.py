"""The text of each stub after a division."""

import ast
import posixpath
from collections import defaultdict
from functools import partial

from splitter.drafting.stubs.dividing import Division
from splitter.drafting.stubs.excerpt import Excerpt
from splitter.drafting.stubs.outline import Item, Outline, roots
from splitter.project.modules import absolute_name
from splitter.rewrite.rendering import spell_module


class StubTexts:
    def __init__(self, division: Division, relative: bool) -> None:
        self.division = division
        self.relative = relative
        self.old, self.places, self.declared = division.old, division.places, division.declared
        self.modules = division.project.modules
        self.newline = self.old.source.newline

    def rest(self) -> bytes:
        home = self.division.rest
        gone = {name for name, place in self.places.items() if place != home}
        staying = [item for item in self.old.items if not item.binds & gone]
        used_before = set().union(*(roots(item.reads) for item in self.old.items))
        spare = {item for item in staying if item.repeatable and item.binds & used_before and not self._offers(item)}
        offered = gone - self.division.helpers
        kept, borrowed, _ = self.division.needs([*(set(staying) - spare), *self._guards_for(offered)], home)
        imports, stand_ins = self._links(home, borrowed, offered)
        excerpt = Excerpt(self.old, kept, partial(self._respell, home), stand_ins, imports)
        return _whole(self.old, excerpt.text())

    def _offers(self, item: Item) -> bool:
        """Whether other files may take the item's name from the stub."""
        if item.alias:
            return item.alias.asname == item.alias.name or bool(item.binds & self.old.listed)
        return not item.binds <= self.division.helpers

    def new(self, home: str) -> bytes:
        imports, declarations = self._arrivals(home, None)
        header = self.old.lines(1, self.old.header_lines).rstrip()
        return self._paragraphs(header and header + self.newline, imports, declarations)

    def extended(self, home: str, there: Outline) -> bytes:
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
        arriving = {name for name, target in self.division.homes.items() if target == home} - bound
        only_imported = (arriving & set(self.old.binders)) - self.declared
        offered = (arriving & self.declared) - names
        start = [item for name in (names - bound) | only_imported for item in self.old.binders[name]]
        _, borrowed, _ = self.division.needs(start, home)
        start += self._guards_for(borrowed | offered)
        items, _, _ = self.division.needs(start, home)
        modules = {ast.dump(item.alias) for item in present if item.alias}
        # `import a.b` is wanted even where `a` is bound.
        items = {
            item
            for item in items
            if not item.binds & bound or (item.alias and "." in item.alias.name and ast.dump(item.alias) not in modules)
        }
        links, stand_ins = self._links(home, borrowed - bound, offered)
        respell = partial(self._respell, home)
        plain_imports = {item for item in items if item.is_import and not item.binds & self.declared}
        imports = Excerpt(self.old, plain_imports, respell).text()
        declarations = Excerpt(self.old, items - plain_imports, respell, stand_ins).text()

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

    def _links(self, home: str, borrowed: set[str], offered: set[str]) -> tuple[bytes, dict[str, tuple[str, str]]]:
        """Imports from the other stubs: as text, and for names that only some platforms have, as stand-ins."""
        clauses, stand_ins = defaultdict(list), {}
        for name in sorted(borrowed | offered):
            module = spell_module(self.modules.name_of(self.places[name]), self.modules.package_of(home), self.relative)
            is_listed = home == self.division.rest and name in self.old.listed
            clause = f"{name} as {name}" if name in offered and not is_listed else name
            if self.old.always_binds(name):
                clauses[module].append(clause)
            else:
                stand_ins[name] = (module, clause)
        style = self.old.style
        return style.render("".join(style.from_import(*each) for each in sorted(clauses.items()))), stand_ins

    def _respell(self, home: str, node: ast.ImportFrom) -> str | None:
        if not node.level or posixpath.dirname(home) == posixpath.dirname(self.division.source):
            return None
        module = absolute_name(self.modules.package_of(self.division.source), node.level, node.module)
        return module and spell_module(module, self.modules.package_of(home), relative=True)

    def _paragraphs(self, *texts: bytes) -> bytes:
        return self.newline.join(text for text in texts if text)


def _whole(outline: Outline, body: bytes) -> bytes:
    """The file's text with another body between its opening and closing comments."""
    last = outline.body[-1].last if outline.body else outline.header_lines
    return outline.lines(1, outline.header_lines) + body + outline.lines(last + 1, outline.source.line_count)
