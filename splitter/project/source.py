"""A Python file's bytes, its syntax tree, and edits that leave every other byte alone."""

import ast
import codecs
import io
import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Protocol

from splitter.errors import Refusal
from splitter.project.syntax import parse
from splitter.project.syntax.skimming import Skimmer

_SHORTEST_SKIMMED = 3_000


class Positioned(Protocol):
    lineno: int
    col_offset: int
    end_lineno: int | None
    end_col_offset: int | None


class Edit(NamedTuple):
    """Replace `data[start:end]` with `text`."""

    start: int
    end: int
    text: bytes


class Source:
    """`data` is the text as UTF-8 without a BOM, which is what the columns of `ast` count."""

    def __init__(self, path: str, raw: bytes) -> None:
        self.path = path
        self.raw = raw
        self._skimmer: Skimmer | None = None
        self.has_bom = raw.startswith(codecs.BOM_UTF8)
        try:
            first_lines = b"\n".join(raw[:2000].splitlines()[:2]).decode("utf-8", "ignore").encode()
            self.encoding = tokenize.detect_encoding(io.BytesIO(first_lines).readline)[0].removesuffix("-sig")
            body = raw.removeprefix(codecs.BOM_UTF8)
            text = body.decode(self.encoding)
        except UnicodeDecodeError as error:
            line = len(error.object[: error.start + 1].splitlines())
            message = f"this line is not valid {error.encoding}. Save the file as UTF-8, or declare its encoding."
            raise Refusal(message, path, line) from None
        except (SyntaxError, LookupError) as error:
            raise Refusal(f"the declared encoding can't be used: {error}.", path, 1) from None
        self.data = body if self.encoding == "utf-8" else text.encode()

    @cached_property
    def tree(self) -> ast.Module:
        return self._skimmer.finished() if self._skimmer else parse(self.data, self.path)

    def skim(self) -> ast.Module:
        """Returns the nodes of `tree`, but parses a body only when it is asked for: for a file that is little read.

        A body with a syntax error reads as `pass`, and sets `is_broken`.
        """
        if not self._skimmer and "tree" not in vars(self) and len(self.data) >= _SHORTEST_SKIMMED:
            self._skimmer = Skimmer(self.data, self.path)
        return self._skimmer.tree if self._skimmer else self.tree

    @property
    def is_broken(self) -> bool:
        return bool(self._skimmer and self._skimmer.errors)

    @cached_property
    def newline(self) -> bytes:
        found = re.search(rb"\r\n|\n|\r", self.data)
        return found[0] if found else b"\n"

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line, then the end of the data."""
        return [0, *accumulate(map(len, self.data.splitlines(keepends=True)))]

    @property
    def line_count(self) -> int:
        return len(self.line_starts) - 1

    def line(self, number: int) -> bytes:
        return self.data[self.line_starts[number - 1] : self.line_starts[number]]

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self.line_starts, offset), max(self.line_count, 1))

    def span(self, node: Positioned) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        starts = self.line_starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    def text(self, node: Positioned) -> bytes:
        start, end = self.span(node)
        return self.data[start:end]

    def encode(self, data: bytes) -> bytes:
        """Turn edited `data` back into bytes as this file stores them."""
        if self.encoding == "utf-8":
            return codecs.BOM_UTF8 + data if self.has_bom else data
        # Some encodings have two codes for one character, so untouched lines keep their own bytes.
        stored = dict(zip(self.data.splitlines(keepends=True), self.raw.splitlines(keepends=True), strict=False))
        try:
            lines = data.splitlines(keepends=True)
            return b"".join(stored.get(line) or line.decode().encode(self.encoding) for line in lines)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            message = f"{character!r} can't be written in {self.encoding}. Convert this file to UTF-8 first."
            raise Refusal(message, self.path, 1) from None


def splice(data: bytes, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> bytes:
    """`data[start:end]` with the edits made. Insertions at one offset keep the order they were given in."""
    parts = []
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        assert edit.start >= start, "edits overlap"
        parts += [data[start : edit.start], edit.text]
        start = edit.end
    return b"".join([*parts, data[start:end]])
