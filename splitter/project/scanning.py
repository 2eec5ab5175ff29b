"""Finds a Python file's imports without parsing it: many times quicker than `ast`, and blind to syntax errors."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import NamedTuple

from splitter.errors import Refusal

STRING = (
    rb'"(?:""[^"\\]*+(?:(?:\\.|"(?!""))[^"\\]*+)*+"""|(?!"")[^"\\\n]*+(?:\\.[^"\\\n]*+)*+["\n])'
    rb"|'(?:''[^'\\]*+(?:(?:\\.|'(?!''))[^'\\]*+)*+'''|(?!'')[^'\\\n]*+(?:\\.[^'\\\n]*+)*+['\n])"
)
_STRING_OR_COMMENT = rb"\#[^\n]*+\n|" + STRING
_NOT_CODE = re.compile(_STRING_OR_COMMENT, re.S)
_WHOLE_TOKENS = re.compile(rb"[^\"'\#]*+(?:(?:%b)[^\"'\#]*+)*+" % _STRING_OR_COMMENT, re.S)
_KEYWORD = re.compile(rb"import(?<![\w\x80-\xff]import)(?![\w\x80-\xff])")
_FROM = re.compile(rb"from(?<![\w\x80-\xff]from)(?![\w\x80-\xff])((?:[\w\x80-\xff. \t\f]++|\\\n)*+)\Z")
_NAMES = re.compile(rb"(?:[ \t\f]|\\\n)*+\((?:[^)#]++|\#[^\n]*+)*+|(?:[\w\x80-\xff.,* \t\f]++|\\\n)*+")
_NOT_A_NAME = re.compile(r"\#.*|(?<=[\s\\])as[\s\\]+[^\s,#]+|[\s\\(]+?")
_DECLARES_ENCODING = re.compile(rb"(?:[^\n]*\n)?[ \t\f]*\#[^\n]*?coding[:=][ \t]*+(?!utf-?8)", re.I)
_FUNCTION = re.compile(rb"\s*(?:async\s+)?def\s")
_TYPE_CHECKING = re.compile(rb"\s*(?:el)?if[\s(]+(?:\w+\s*\.\s*)*TYPE_CHECKING[\s)]*(?::|and\b(?![^:]*\bor\b))")
_MAIN_BLOCK = re.compile(rb"""\s*if[\s(]+__name__\s*==\s*["']__main__["'][\s)]*(?::|and\b(?![^:]*\bor\b))""")
_TOP_LEVEL = False, False, False
_BLANK = re.compile(rb"[ \t]*+\n")
_INDENT = re.compile(rb"[ \t]*")


class ScannedImport(NamedTuple):
    """`from <level dots><module> import <names>`; or `import <module>`, with no names."""

    line: int
    level: int
    module: str
    names: tuple[str, ...]
    type_checking: bool = False
    in_function: bool = False
    in_main_block: bool = False
    """It is under `if __name__ == "__main__"`."""

    @property
    def runs_at_import(self) -> bool:
        return not (self.type_checking or self.in_function or self.in_main_block)


class _Statement(NamedTuple):
    anchor: int
    """The start of an earlier top-level statement: no block that encloses this one begins above it."""
    start: int
    end: int
    origin: bytes | None
    """What stands between `from` and `import`."""
    names: bytes


def scan_imports(raw: bytes, contexts: bool = True) -> list[ScannedImport]:
    """Find the imports in a file's bytes. Without `contexts`, which takes time, the last three fields stay false."""
    data = _plain(raw)
    found = []
    counted = line = 0
    for anchor, group in groupby(_statements(data), key=lambda statement: statement.anchor):
        statements = list(group)
        blocks = _Blocks(data, anchor, statements[-1].end) if contexts else None
        for _, start, _, origin, names in statements:
            line += data.count(b"\n", counted, start)
            counted = start
            context = blocks.context(start) if blocks else _TOP_LEVEL
            if origin is None:
                found += [ScannedImport(line, 0, name, (), *context) for name in _names(names)]
            else:
                dotted = "".join(_names(origin))
                module = dotted.lstrip(".")
                found.append(ScannedImport(line, len(dotted) - len(module), module, _names(names), *context))
    return found


def _statements(data: bytes) -> Iterator[_Statement]:
    position, anchor = 0, 1
    while keyword := _KEYWORD.search(data, position):
        start, after = keyword.span()
        line_start = data.rfind(b"\n", position, start)
        while line_start > position and data[line_start - 1] == ord("\\"):
            line_start = data.rfind(b"\n", position, line_start)
        origin = _FROM.search(data, max(line_start, position), start)
        start = origin.start() if origin else start
        heading = max(data.rfind(b"\ndef ", position, start), data.rfind(b"\nclass ", position, start)) + 1
        if heading and (position := _end(_WHOLE_TOKENS.match(data, position, heading))) == heading:
            anchor = heading
        if (reached := _end(_WHOLE_TOKENS.match(data, position, start))) < start:
            enclosing = _NOT_CODE.match(data, reached)
            position = enclosing.end() if enclosing else len(data)
            continue
        position = _end(_NAMES.match(data, after))
        yield _Statement(anchor, start, position, origin[1] if origin else None, data[after:position])


def _end(match: re.Match[bytes] | None) -> int:
    assert match, "the pattern matches the empty string"
    return match.end()


def _plain(raw: bytes) -> bytes:
    """UTF-8, in which every line has an LF on both sides."""
    data = raw.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if _DECLARES_ENCODING.match(data):
        from splitter.project.source import Source

        with suppress(Refusal):  # most of a file that can't be decoded is still ASCII
            data = Source("", data).data
    return b"".join((b"\n", data, b"\n"))


@cache
def _names(listed: bytes) -> tuple[str, ...]:
    text = _NOT_A_NAME.sub("", listed.decode("utf-8", "replace"))
    return tuple(filter(None, unicodedata.normalize("NFKC", text).split(",")))


class _Blocks:
    """Tells which blocks enclose a statement, by going back to ever less indented lines."""

    def __init__(self, data: bytes, start: int, end: int) -> None:
        self._offset = start - 1
        self._data = data[self._offset : end] + b"\n"
        self._code = self._backwards = b""

    def context(self, start: int) -> tuple[bool, bool, bool]:
        """Whether the statement at `start` is under `if TYPE_CHECKING`, in a function, and in a `__main__` block."""
        start -= self._offset
        if self._data[start - 1] == ord("\n") and self._data[start - 2 : start - 1] != b"\\":
            return _TOP_LEVEL
        if not self._code:
            self._blank_out()
        type_checking = in_function = in_main_block = False
        indent = None
        start += 1  # so that the first line found is the statement's own
        while indent != 0 and (start := self._line_before(start, indent)) > 0:
            type_checking = type_checking or bool(_TYPE_CHECKING.match(self._code, start))
            in_function = in_function or bool(_FUNCTION.match(self._code, start))
            in_main_block = in_main_block or bool(_MAIN_BLOCK.match(self._data, start))
            indent = _end(_INDENT.match(self._code, start)) - start
        return type_checking, in_function, in_main_block

    def _blank_out(self) -> None:
        """Leave only code, at its old offsets, with no line break inside a string or after a backslash."""

        def blank(match: re.Match[bytes]) -> bytes:
            text = match[0]
            return b"\n".rjust(len(text)) if text[0] == ord("#") else b"0" * len(text)

        code = _NOT_CODE.sub(blank, self._data).replace(b"\\\n", b"  ")
        self._code = code.translate(bytes.maketrans(b"[{]}\f", b"(())\n"))
        self._backwards = self._code[::-1]

    def _line_before(self, offset: int, indent: int | None) -> int:
        """The start of the nearest logical line that is indented by less than `indent`; 0 if there is none."""
        size, depth = len(self._code), 0
        for found in _reversed_line_start(indent).finditer(self._backwards, size - offset):
            start = size - found.start()
            if start >= offset or _BLANK.match(self._code, start):
                continue
            depth += self._code.count(b")", start, offset) - self._code.count(b"(", start, offset)
            if depth <= 0:
                return start
            offset = start
        return 0


@cache
def _reversed_line_start(below: int | None) -> re.Pattern[bytes]:
    """A pattern that begins with a fixed byte is searched for many times more quickly than one that doesn't."""
    return re.compile(rb"\n" if below is None else rb"\n(?<![ \t]{%d}\n)(?<!\n\n)" % below)
