"""Tokens with byte offsets, by the rules of Python 3.12 and later, which `tokenize` follows only from then on."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

_TOKEN = re.compile(
    rb"""(?:[ \t\f]+|\\(?:\r\n|\n|\r)|\#[^\r\n]*)*+
    (?: (?P<string>(?i:[ftb]r|r[ftb]|[ftbru])?(?:'''|\"\"\"|'|"))
      | (?P<name>[A-Za-z_\x80-\xff][\w\x80-\xff]*)
      | (?P<number>0[xX][\da-fA-F_]+|\d[\d_]*(?:\.[\d_]*)?)
      | (?P<newline>\r\n|\n|\r)
      | (?P<operator>\*\*|[=!<>:]=|.) )""",
    re.X | re.S,
)
_STRING_ENDS = {
    quote: re.compile(rb"(?:[^\\%s]++|\\\r\n|\\.)*+%s" % (quote + b"\r\n", quote), re.S)
    if len(quote) == 1
    else re.compile(rb"(?:[^\\%s]++|\\.|(?!%s).)*+%s" % (quote[:1], quote, quote), re.S)
    for quote in (b"'", b'"', b"'''", b'"""')
}
_NOTABLE = re.compile(rb"""[\\{}'"\r\n]""")
_ESCAPE = re.compile(rb"\\(?:N\{[^}'\"]*\}|\r\n|[^{}])?")
_RAW_ESCAPE = re.compile(rb"\\(?:\r\n|[^{}])?")
_DEEPEST_STRING = 150  # CPython's own limit
OPENING, CLOSING = (b"(", b"[", b"{"), (b")", b"]", b"}")


class Literal(NamedTuple):
    """A run of plain text in an f-string."""

    start: int
    end: int


@dataclass(frozen=True)
class Field:
    """`{expression=!conversion:spec}`."""

    start: int
    end: int
    tokens: list["Token"]
    echo_end: int | None
    """Where the text that `=` repeats ends."""
    conversion: bytes | None
    spec: list["Literal | Field"] | None
    spec_start: int


class Token(NamedTuple):
    kind: str
    text: bytes
    """For a string, only its prefix and opening quote."""
    start: int
    end: int
    parts: list[Literal | Field] | None = None
    """For an f-string or a t-string."""


class Scanner:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._line_starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
        if not data.endswith((b"\n", b"\r")) and data:
            self._line_starts.pop()

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1]

    def error(self, message: str, offset: int) -> SyntaxError:
        return SyntaxError(message, ("", self.position(min(offset, len(self.data) - 1))[0], 1, ""))

    def tokens(self, offset: int = 0, nesting: int = 0) -> Iterator[Token]:
        """Line ends inside brackets are left out. An unclosed plain string ends the tokens: `ast` will explain it."""
        depth = 1 if nesting else 0
        while found := _TOKEN.match(self.data, offset):
            kind = found.lastgroup or ""
            text, start, offset = found[kind], found.start(kind), found.end()
            parts = None
            if kind == "string":
                quote = text.lstrip(b"fFtTbBrRuU")
                if set(text.lower()) & set(b"ft"):
                    if nesting >= _DEEPEST_STRING:
                        raise self.error("too many nested f-strings", start)
                    parts, offset = self._parts(offset, text, nesting + 1, specs=0)
                    offset += len(quote)
                elif end := _STRING_ENDS[quote].match(self.data, offset):
                    offset = end.end()
                else:
                    return
            elif kind == "newline" and depth > 0:
                continue
            depth += (text in OPENING) - (text in CLOSING)
            yield Token(kind, text, start, offset, parts)

    def _parts(self, offset: int, opening: bytes, nesting: int, specs: int) -> tuple[list[Literal | Field], int]:
        """Up to the closing quote or, in a format spec, the closing brace."""
        data, quote = self.data, opening.lstrip(b"fFtTrR")
        escape = _RAW_ESCAPE if b"r" in opening.lower() else _ESCAPE
        parts: list[Literal | Field] = []
        begin = start = offset
        while found := _NOTABLE.search(data, offset):
            mark, here, offset = found[0], found.start(), found.end()
            if mark == b"\\" and (escaped := escape.match(data, here)):
                offset = escaped.end()
            elif mark in b"{}" and not specs and data.startswith(mark, offset):
                parts.append(Literal(start, offset))
                start = offset = offset + 1
            elif mark == b"{":
                field = self._field(here, opening, nesting, specs)
                parts += [Literal(start, here), field]
                start = offset = field.end
            elif mark == b"}" and not specs:
                raise self.error("f-string: single '}' is not allowed", here)
            elif mark == b"}" or (data.startswith(quote, here) and not specs):
                return [*parts, Literal(start, here)], here
            elif data.startswith(quote, here):
                raise self.error("f-string: expecting '}'", here)
            elif mark in b"\r\n" and len(quote) == 1:
                # Python 3.12 and 3.13 let a line's end close a format spec.
                if specs and (closing := re.compile(rb"\s*\}").match(data, here)):
                    return [*parts, Literal(start, here)], closing.end() - 1
                break
        raise self.error("unterminated f-string literal", begin)

    def _field(self, start: int, opening: bytes, nesting: int, specs: int) -> Field:
        if specs > 2:
            raise self.error("f-string: expressions nested too deeply", start)
        tokens: list[Token] = []
        depth = 0
        for token in self.tokens(start + 1, nesting):
            if depth == 0 and (token.text in CLOSING or token.text in (b":", b":=")):
                break
            depth += (token.text in OPENING) - (token.text in CLOSING)
            tokens.append(token)
        else:
            raise self.error("f-string: expecting '}'", start)
        conversion, echo_end, after = None, None, token.start
        if len(tokens) > 1 and tokens[-2].text == b"!":
            mark, letter = tokens[-2:]
            if letter.text not in (b"r", b"s", b"a") or letter.start != mark.end:
                raise self.error("f-string: invalid conversion character", mark.start)
            conversion, after, tokens = letter.text, mark.start, tokens[:-2]
        if tokens and tokens[-1].text == b"=":
            echo_end, tokens = after, tokens[:-1]
        if not tokens or token.text in (b")", b"]"):
            raise self.error("f-string: valid expression required before '}'", token.start)
        spec, end = None, token.start
        if token.text != b"}":
            spec, end = self._parts(token.start + 1, opening, nesting, specs + 1)
        return Field(start, end + 1, tokens, echo_end, conversion, spec, token.start)
