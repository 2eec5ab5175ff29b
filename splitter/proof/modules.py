"""Reads a module as the proof sees it: its statements, and which of them bind each name."""

import ast
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from splitter.project.source import Source
from splitter.project.syntax import parse
from splitter.proof import statements
from splitter.proof.references import Usage, survey
from splitter.proof.statements import Guard, Imported

_MAY_ONLY_IMPORT = (*statements.IMPORTS, *statements.TRIES, ast.If)


@dataclass(eq=False)
class Item:
    """A top-level statement, or an entry of a literal in one."""

    module: "ParsedModule"
    index: int
    """The statement's place in the module."""
    nodes: tuple[Any, ...]
    """The statement, the entry, or a key and its value."""
    holes: frozenset[ast.AST] = frozenset()
    """Literals whose entries are compared one by one, and so are no part of this item."""
    copy_of: "Item | None" = None
    """An item with the same text, whose survey serves for this one too."""
    parsed_as: "Item | None" = None
    """An old item with the same text, whose nodes these are."""
    shift: int = 0
    """How many lines further down it stands than its nodes say."""

    def __post_init__(self) -> None:
        self.node: Any = self.nodes[-1]

    def parse_for_itself(self) -> None:
        """Replace reused nodes with some that have this file's positions."""
        if self.parsed_as:
            self.nodes = tuple(parse(b"\n" * (self.line - 1) + self.text, self.path).body)
            self.node, self.parsed_as, self.shift = self.nodes[-1], None, 0

    @property
    def path(self) -> str:
        return self.module.path

    @cached_property
    def line(self) -> int:
        first = self.nodes[0]
        decorators = getattr(first, "decorator_list", None)
        return int((decorators[0] if decorators else first).lineno) + self.shift

    @property
    def end_line(self) -> int:
        return int(self.node.end_lineno) + self.shift

    @property
    def span(self) -> tuple[int, int]:
        """The offsets of its text in its own file, decorators included."""
        starts, first = self.module.source.line_starts, self.nodes[0]
        column = 0 if getattr(first, "decorator_list", None) else first.col_offset
        return (starts[self.line - 1] + column, starts[self.end_line - 1] + self.node.end_col_offset)

    @cached_property
    def text(self) -> bytes:
        if self.parsed_as:
            return self.parsed_as.text
        text = self.module.source.data[slice(*self.span)]
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text

    @cached_property
    def only_imports(self) -> bool:
        if isinstance(self.node, statements.IMPORTS):
            return True
        return isinstance(self.node, _MAY_ONLY_IMPORT) and statements.only_imports(self.node)

    @property
    def is_script_block(self) -> bool:
        """Whether it is `if __name__ == "__main__": ...`."""
        return isinstance(self.node, ast.If) and statements.is_script_test(self.node.test)

    @cached_property
    def defines(self) -> tuple[str, ...]:
        """The names that it binds other than by import."""
        if isinstance(self.node, statements.DEFINITIONS):
            return (self.node.name,)
        if not isinstance(self.node, ast.stmt) or isinstance(self.node, statements.IMPORTS):
            return ()
        if self.parsed_as:
            return self.parsed_as.defines
        inner = (node for node, _, copyable in statements.guarded(self.node) if not copyable)
        names = [name for node in inner for name in statements.defined_by(node)]
        if b":=" in self.text:
            names += _assigned_in_expressions(self.node)
        return tuple(dict.fromkeys(names))

    @cached_property
    def imports(self) -> list[Imported]:
        """Those that bind names of the module."""
        if self.parsed_as:
            return self.parsed_as.imports
        if not statements.blocks(self.node):
            return statements.imported_by(self.node, statements.UNGUARDED, False)
        return [entry for found in statements.guarded(self.node) for entry in statements.imported_by(*found)]

    def platform_guards(self, name: str) -> list[Guard]:
        """Return the tests of the platform under which each definition or import of a name stands."""
        found = []
        pending = [(self.node, statements.UNGUARDED)]
        for node, guard in pending:
            if isinstance(node, ast.If) and statements.is_platform_test(node.test):
                pending += [(inner, under) for block, under in statements.arms(node, guard, True) for inner in block]
            elif any(name in statements.bound_by(inner) for inner in statements.within(node)):
                found.append(guard)
        return found

    @property
    def symbol(self) -> str:
        """What to call it in a report."""
        if self.defines:
            return ", ".join(self.defines[:3])
        words = " ".join(self.text[:400].decode(errors="ignore").split())
        return words if len(words) <= 48 else f"{words[:45]}..."

    @cached_property
    def usage(self) -> Usage:
        original = self.surveyed_as
        return original.usage if original else survey(self.nodes, self.module.lazy_annotations, self.holes)

    @cached_property
    def usage_without_bodies(self) -> Usage:
        """What it uses as it runs, outside the bodies of its functions, which is far less to survey."""
        if original := self.surveyed_as:
            return original.usage_without_bodies
        return survey(self.nodes, self.module.lazy_annotations, bodies=False)

    @property
    def surveyed_as(self) -> "Item | None":
        """The old item whose survey serves for this one."""
        original = self.copy_of or self.parsed_as
        return original if original and original.module.lazy_annotations == self.module.lazy_annotations else None

    def line_of(self, surveyed_line: int) -> int:
        """Return where a line that `usage` names is in this item's file."""
        return surveyed_line + (self.line - original.line if (original := self.surveyed_as) else self.shift)


class NameBinding(NamedTuple):
    """What one statement does to one name."""

    item: Item
    imports: tuple[Imported, ...]
    defined: bool
    certain: bool
    for_checkers: bool = False
    """The definition stands under `TYPE_CHECKING`."""

    @property
    def deletes(self) -> bool:
        return not self.imports and not self.defined

    @property
    def runs(self) -> bool:
        """Whether importing the module binds the name."""
        return (self.defined and not self.for_checkers) or any(entry.runs for entry in self.imports)


class ParsedModule:
    def __init__(self, source: Source, body: list[ast.stmt] | None = None) -> None:
        body = source.tree.body if body is None else body
        self.source = source
        self.path = source.path
        self.items = [Item(self, index, (node,)) for index, node in enumerate(body)]
        self.futures = {
            alias.name
            for node in body
            if isinstance(node, ast.ImportFrom) and node.module == "__future__"
            for alias in node.names
        }
        self.lazy_annotations = "annotations" in self.futures
        self.docstring = self.items[0] if self.items and statements.is_docstring(self.items[0].node) else None

    @classmethod
    def skimmed(cls, source: Source) -> "ParsedModule":
        return cls(source, source.skim().body)

    def unchanged(self) -> "ParsedModule":
        """Return the module as part of another version. What is read from the text alone is read once for both."""
        other = ParsedModule(self.source, [item.node for item in self.items])
        for item, original in zip(other.items, self.items, strict=True):
            item.parsed_as = original
        return other

    @cached_property
    def code(self) -> list[Item]:
        """Every statement but the imports."""
        return [item for item in self.items if not item.only_imports]

    @cached_property
    def defined_names(self) -> set[str]:
        return {name for item in self.code for name in item.defines}

    @cached_property
    def rebound_names(self) -> set[str]:
        """The names whose meaning may change as the module runs."""
        return {name for name, found in self.bindings.items() if len(found) > 1 or "*" in self.bindings}

    @cached_property
    def replacing_imports(self) -> dict[str, list[Item]]:
        """For each name that has any, the import statements that give it another meaning than it had."""
        found = defaultdict(list)
        for name, bindings in self.bindings.items():
            for old, new in pairwise(bindings) if name != "*" and bindings[1:] else ():
                if isinstance(new.item.node, statements.IMPORTS) and _origins(old) != _origins(new):
                    found[name].append(new.item)
        return dict(found)

    @cached_property
    def rebinding(self) -> list[Item]:
        """The statements that may hold a `global`."""
        return [item for item in self.code if b"global" in item.text] if b"global" in self.source.data else []

    @cached_property
    def bindings(self) -> dict[str, list[NameBinding]]:
        """In order. Star imports are under `*`."""
        found = defaultdict(list)
        if self.docstring:
            found["__doc__"].append(NameBinding(self.docstring, (), True, True))
        for item in self.items:
            node = item.node
            if isinstance(node, statements.DEFINITIONS):
                found[node.name].append(NameBinding(item, (), True, True))
                continue
            if isinstance(node, statements.IMPORTS) and len({entry.name for entry in item.imports}) == len(node.names):
                for entry in item.imports:
                    found[entry.name].append(NameBinding(item, (entry,), False, True))
                continue
            if isinstance(node, ast.Delete):
                for name in statements.target_names(node.targets):
                    found[name].append(NameBinding(item, (), False, True))
                continue
            imports = defaultdict(list)
            for entry in item.imports:
                imports[entry.name].append(entry)
            certain = statements.certainly_bound(item.node) if statements.blocks(item.node) else None
            unrun = _only_for_checkers(item.node) if certain is not None else set()
            for name in dict.fromkeys([*item.defines, *imports]):
                is_certain = certain is None or name in certain
                found[name].append(
                    NameBinding(item, tuple(imports[name]), name in item.defines, is_certain, name in unrun)
                )
        return dict(found)

    @cached_property
    def first_lines(self) -> dict[bytes, int]:
        """Statements with one text are interchangeable, so each goes by the line of the first."""
        return {item.text: item.line for item in reversed(self.code)}


def _origins(binding: NameBinding) -> set[tuple[object, ...]]:
    """What a statement imports under a name. `import a.b` and `import a` give `a` the same meaning."""
    return {() if each.binds_root else (each.level, each.module, each.attribute) for each in binding.imports}


def _only_for_checkers(statement: ast.stmt) -> set[str]:
    names: dict[bool, set[str]] = {False: set(), True: set()}
    for node, guard, _ in statements.guarded(statement):
        names[statements.TYPING in guard].update(statements.defined_by(node))
    return names[True] - names[False]


def _assigned_in_expressions(statement: ast.stmt) -> list[str]:
    names = []
    stack: list[ast.AST] = [statement]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.NamedExpr):
            names.append(node.target.id)
        if not isinstance(node, (*statements.DEFINITIONS, ast.Lambda)):
            stack += ast.iter_child_nodes(node)
    return names
