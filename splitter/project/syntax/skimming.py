"""Parses a file without the bodies of its functions and classes, each of which is parsed when it is first asked for.

Of a file that only uses the module under work, a few statements matter, and the rest would cost most of the time and
memory. The tree is the one that `parse` gives, but that the types of its definitions are subclasses of the usual ones.
"""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial

from splitter.errors import Refusal
from splitter.project.scanning import STRING
from splitter.project.syntax import parse

_COMMENT = rb"\#[^\n]*+"
_IN_LINE = rb"""[^"'\#\n\\]++|%b|\\.""" % STRING
_KEYWORD = rb"(?:def|class|async[ \t]++def)[ \t]"
_UP_TO_A_DEFINITION = re.compile(rb"(?:%b|%b|\n(?![ \t]*+%b))*+" % (_IN_LINE, _COMMENT, _KEYWORD), re.S)
_DEFINITION = re.compile(
    rb"""\n([ \t]*+)(?:[^"'\#\n\\:]++|:(?![ \t]*+[\#\n])|%b|%b|\\.|\n(?=\1[ \t)\]]|\n))*+:""" % (STRING, _COMMENT)
    + rb"([ \t]*+(?:(?:%b)?+(?:\n[ \t]*+(?:%b)?+(?=\n))*+\n\1[ \t](?:%b)*+)++)" % (_COMMENT, _COMMENT, _IN_LINE),
    re.S,
)
"""The indentation, the heading, and the lines below it that are indented further, up to their last code."""
_SHORTEST_BODY = 100
"""The bytes under which parsing a body at once is as quick as leaving it out."""


class _Skimmed:
    parse_body: Callable[[], list[ast.stmt]]

    @cached_property
    def body(self) -> list[ast.stmt]:
        return self.parse_body()


SKIMMED_TYPES: dict[type, type] = {
    kind: type(kind.__name__, (kind, _Skimmed), {}) for kind in (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
}


def is_put_off(node: ast.AST) -> bool:
    """Whether a node is a definition whose body has not been parsed yet."""
    return isinstance(node, _Skimmed) and "body" not in vars(node)


class Skimmer:
    """Skims one file. A body that doesn't parse reads as `pass`, and its error goes to `errors`."""

    def __init__(self, data: bytes, path: str) -> None:
        self.path = path
        self.errors: list[Refusal] = []
        self._skimmed: list[ast.AST] = []
        self.tree = self._read(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data)

    def finished(self) -> ast.Module:
        """Parses what is left, after which the tree is like any other. Raises the file's first syntax error."""
        for node in self._skimmed:  # Each class adds its methods to the list.
            if isinstance(node, _Skimmed) and node.body:
                del node.parse_body
                node.__class__ = type(node).__bases__[0]
        if self.errors:
            raise min(self.errors, key=lambda error: error.line or 0)
        return self.tree

    def _read(self, data: bytes) -> ast.Module:
        """Parses `data` but for the bodies. Brackets aren't counted, so a wrong cut is noticed by what it breaks."""
        outline, bodies = _without_bodies(data)
        with suppress(Refusal):
            tree = parse(outline, self.path)
            holes = [
                node for node, first in _definitions(tree) if isinstance(first, ast.Expr) and first.lineno in bodies
            ]
            if len(holes) == len(bodies):
                for node in holes:
                    self._put_off(node, bodies)
                return tree
        return parse(data, self.path)

    def _put_off(self, node: ast.AST, bodies: dict[int, bytes]) -> None:
        hole = vars(node).pop("body")[0]
        vars(node)["parse_body"] = partial(self._body, bodies[hole.lineno], hole, isinstance(node, ast.ClassDef))
        node.__class__ = SKIMMED_TYPES[type(node)]
        self._skimmed.append(node)

    def _body(self, text: bytes, hole: ast.stmt, is_class: bool) -> list[ast.stmt]:
        block = b"%bif 1:%b\n" % (b"\n" * (hole.lineno - 1), text)
        try:
            holder = (self._read(block) if is_class else parse(block, self.path)).body[0]
        except Refusal as error:
            self.errors.append(error)
            return [ast.copy_location(ast.Pass(), hole)]
        assert isinstance(holder, ast.If)
        return holder.body


def _without_bodies(data: bytes) -> tuple[bytes, dict[int, bytes]]:
    """Puts `()` around each outermost body's place, so that all positions stay. Gives the bodies by line as well."""
    parts, bodies = [], {}
    copied, line = 0, 1
    position = max(len(data) - len(data.lstrip(b"\n")) - 1, 0)  # A class's body comes with many blank lines above.
    while (skipped := _UP_TO_A_DEFINITION.match(data, position)) and skipped.end() < len(data):
        found = _DEFINITION.match(data, skipped.end())
        position = found.end() if found else skipped.end() + 1
        if found and len(text := found[2].rstrip()) >= _SHORTEST_BODY:
            line += data.count(b"\n", copied, found.start(2))
            bodies[line], below = text, text.count(b"\n")
            parts += [data[copied : found.start(2)], b"(", b"\n" * below, b")".rjust(len(text) - text.rfind(b"\n") - 1)]
            copied, line = found.start(2) + len(text), line + below
    return b"".join([*parts, data[copied:]]), bodies


def _definitions(tree: ast.Module) -> Iterator[tuple[ast.AST, ast.stmt]]:
    """Yields each function and class with its first statement."""
    pending: list[ast.AST] = [*tree.body]
    for node in pending:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node, node.body[0]
            pending += node.body
        elif "body" in node._fields or "cases" in node._fields:
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                pending += getattr(node, field, ())
