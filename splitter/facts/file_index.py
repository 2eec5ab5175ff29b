"""Looks up a file's calls, functions and assignments by name, walking only the statements that mention the name."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from splitter.errors import SplitterError
from splitter.model.references import Function
from splitter.model.scopes import position
from splitter.model.statements import decorator_names, first_line, last_name, nested_statements, string_value
from splitter.model.walking import children
from splitter.project import Project

Located = tuple[ast.AST, Function | None]
"""A node, with the innermost function that holds it."""


def index_of(project: Project, path: str) -> "FileIndex":
    return project.remembered(("file index", path), lambda: FileIndex(project, path))


class FileIndex:
    """A file that is missing or doesn't parse counts as empty."""

    def __init__(self, project: Project, path: str) -> None:
        try:
            self.source = project.source(path) if project.read(path) is not None else None
            self.body = self.source.skim().body if self.source else []
        except SplitterError:
            self.source, self.body = None, []
        self.statements = list(nested_statements(self.body))
        self.enclosing: dict[Function, Function | None] = {}
        """For each function that has been looked up, the one that holds it."""
        self._calls: dict[str, list[tuple[ast.Call, Function | None]]] = {}
        self._walked: dict[ast.stmt, list[Located]] = {}
        self._mentions: dict[str, set[ast.stmt]] = {}

    def nodes(self, *words: str) -> Iterator[Located]:
        """Yields the nodes of each top-level statement or class member that holds one of the words."""
        for part in sorted(set().union(*map(self._parts_mentioning, words)), key=position):
            if part not in self._walked:
                self._walked[part] = self._walk(part)
            yield from self._walked[part]

    def calls(self, name: str) -> Iterable[tuple[ast.Call, Function | None]]:
        if name not in self._calls:
            nodes = self.nodes(f"{name}(")
            self._calls[name] = [(n, owner) for n, owner in nodes if isinstance(n, ast.Call) and last_name(n) == name]
        return self._calls[name]

    def functions(self, name: str) -> list[Function]:
        return [
            node
            for node, _ in self.nodes(f"def {name}(", f"def {name}[")
            if isinstance(node, Function) and node.name == name
        ]

    def fixtures(self, name: str) -> list[Function]:
        return [node for node, _ in self.nodes("fixture") if isinstance(node, Function) and fixture_name(node) == name]

    def attribute_values(self, name: str) -> Iterator[tuple[ast.expr | None, Function | None]]:
        """Yields what is assigned to an attribute, in a class body or in a method."""
        for node, function in self.nodes(f"{name} =", f"{name}:", f"{name}="):
            if isinstance(node, ast.Assign | ast.AnnAssign):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                if last_name(target) == name and (function is None or isinstance(target, ast.Attribute)):
                    yield node.value, function

    def _parts_mentioning(self, word: str) -> set[ast.stmt]:
        if word not in self._mentions and self.source:
            found = re.finditer(re.escape(word.encode()), self.source.data) if word.encode() in self.source.data else ()
            lines = (self.source.line_at(each.start()) for each in found)
            self._mentions[word] = {part for line in lines for part in self._part_at(line)}
        return self._mentions.get(word, set())

    def _part_at(self, line: int) -> list[ast.stmt]:
        found = _last_from(self.body, line)
        return _last_from(found[0].body, line) if found and isinstance(found[0], ast.ClassDef) else found

    def _walk(self, part: ast.stmt) -> list[Located]:
        found: list[Located] = [(part, None)]
        for node, function in found:
            if isinstance(node, Function):
                self.enclosing[node], function = function, node
            found += [(child, function) for child in children(node)]
        return found


def _last_from(block: list[ast.stmt], line: int) -> list[ast.stmt]:
    """Gives the last statement that begins on a line or above it, if there is one."""
    end = bisect_right(block, line, key=first_line)
    return block[end - 1 : end]


def fixture_name(function: Function) -> str | None:
    """Gives the name by which tests ask for a function, if it is a pytest fixture."""
    if not any(name.endswith("fixture") for name in decorator_names(function)):
        return None
    keywords = (keyword for each in function.decorator_list for keyword in getattr(each, "keywords", ()))
    return next((string_value(keyword.value) for keyword in keywords if keyword.arg == "name"), function.name)
