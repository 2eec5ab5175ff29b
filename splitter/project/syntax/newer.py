"""Parses syntax that is newer than the running interpreter.

Each new construct is overwritten with old syntax of the same length, `ast` parses that, and the construct's nodes are
put into the tree. So positions are exact, all else is as `ast` makes it, and a real error keeps its line. Converting
libcst's tree instead takes dozens of times as long, and overflows the stack on long chains.
"""

import ast
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

from splitter.project.syntax import nodes
from splitter.project.syntax.scanner import CLOSING, OPENING, Field, Literal, Scanner, Token

Node = TypeVar("Node", bound=ast.AST)
Repair = Callable[[Any], ast.AST | None]
"""Turns the node that old syntax gave into the right one, or into nothing."""

_BLANKS = bytes(byte if byte in b"\r\n" else 32 for byte in range(256))
_COMPREHENSIONS = {b"(": ast.GeneratorExp, b"[": ast.ListComp, b"{": ast.SetComp}
_PARAMETER_KINDS = {b"*": nodes.TypeVarTuple, b"**": nodes.ParamSpec}


def parse_newer(data: bytes) -> ast.Module:
    scanner = Scanner(data)
    rewrite = _Rewrite(scanner, list(scanner.tokens()), 0, len(data))
    rewrite.statements()
    return rewrite.repaired(ast.parse(rewrite.text.decode()))


class _Rewrite:
    """A whole file, or one expression of it."""

    def __init__(self, scanner: Scanner, tokens: Sequence[Token], start: int, end: int) -> None:
        self.scanner = scanner
        self.tokens = tokens
        self.start = start
        self.text = bytearray(scanner.data[start:end])
        self.repairs: dict[tuple[type, int, int], tuple[Repair, int]] = {}
        self.partners = _partners(tokens)

    def statements(self) -> None:
        index = 0
        while index < len(self.tokens):
            word, following = self.tokens[index].text, self._text(index + 1)
            opens = index == 0 or self.tokens[index - 1].kind == "newline" or self._text(index - 1) in (b";", b":")
            if word in (b"def", b"class") and self._text(index + 2) == b"[" and index + 2 in self.partners:
                index = self._generic_definition(index)
            elif word == b"type" and opens and self._is_alias(index):
                index = self._alias(index)
            elif word == b"lazy" and opens and following in (b"import", b"from"):
                index = self._lazy_import(index)
            elif word == b"case" and opens:
                index = self._pattern(index)
            elif word == b"except":
                index = self._handler(index + 1 + (following == b"*"))
            else:
                index = self._expression_part(index)

    def repaired(self, tree: Node) -> Node:
        pending: list[ast.AST] = [tree]
        while pending and self.repairs:
            parent = pending.pop()
            for field, value in ast.iter_fields(parent):
                if isinstance(value, list):
                    value[:] = [new for old in value if (new := self._repair(old)) is not None or old is None]
                elif isinstance(value, ast.expr):
                    setattr(parent, field, self._repair(value))
            pending += ast.iter_child_nodes(parent)
        if self.repairs:
            _, offset = next(iter(self.repairs.values()))
            raise self.scanner.error("invalid syntax", offset)
        return tree

    def _repair(self, node: Any) -> Any:
        key = (type(node), getattr(node, "lineno", 0), getattr(node, "col_offset", 0))
        if key in self.repairs and not (type(node) is ast.List and type(node.ctx) is not ast.Load):
            return self.repairs.pop(key)[0](node)
        return node

    # Overwriting

    def _text(self, index: int) -> bytes:
        return self.tokens[index].text if index < len(self.tokens) else b""

    def _write(self, offset: int, text: bytes) -> None:
        self.text[offset - self.start : offset - self.start + len(text)] = text

    def _blank(self, start: int, end: int, opening: bytes, closing: bytes) -> None:
        self._write(start, opening + self.scanner.data[start + 1 : end - 1].translate(_BLANKS) + closing)

    def _expect(self, kind: type, offset: int, repair: Repair) -> None:
        self.repairs[kind, *self.scanner.position(offset)] = (repair, offset)

    def _stand_in(self, start: int, end: int, node: ast.expr) -> None:
        self._blank(start, end, b"[", b"]")
        self._expect(ast.List, start, lambda _: node)

    def _placed(self, node: Node, start: int, end: int) -> Node:
        position = (*self.scanner.position(start), *self.scanner.position(end))
        vars(node).update(zip(("lineno", "col_offset", "end_lineno", "end_col_offset"), position, strict=True))
        return node

    # Statements. Each returns the index of the first token that it has not dealt with.

    def _generic_definition(self, index: int) -> int:
        opening, closing = index + 2, self.partners[index + 2]
        parameters = self._type_parameters(opening)
        if self._text(closing + 1) == b"(":
            self._blank(self.tokens[opening].start, self.tokens[closing + 1].end, b"(", b" ")
            closing += 1
        elif self._text(index) == b"class":
            self._blank(self.tokens[opening].start, self.tokens[closing].end, b"(", b")")
        is_async = index > 0 and self._text(index - 1) == b"async"
        kind = ast.ClassDef if self._text(index) == b"class" else ast.AsyncFunctionDef if is_async else ast.FunctionDef
        self._expect(kind, self.tokens[index - is_async].start, partial(_with_field, "type_params", parameters))
        return closing + 1

    def _is_alias(self, index: int) -> bool:
        after = self.partners.get(index + 2, index) + 1 if self._text(index + 2) == b"[" else index + 2
        return self._text(after) == b"=" and self.tokens[index + 1].kind == "name"

    def _alias(self, index: int) -> int:
        """`type X[T] = v` is read as `typ. X[0] = v`."""
        keyword, name = self.tokens[index : index + 2]
        self._write(keyword.end - 1, b".")
        parameters, after = [], index + 2
        if self._text(after) == b"[":
            parameters, bracket, after = self._type_parameters(after), self.tokens[after], self.partners[after] + 1
            self._blank(bracket.start, self.tokens[after - 1].end, b"[", b"]")
            self._write(self.tokens[index + 3].start, b"0")

        def repair(node: ast.Assign) -> ast.AST:
            is_bare_tuple = isinstance(node.value, ast.Tuple) and self._text(after + 1) != b"("
            if len(node.targets) > 1 or is_bare_tuple or isinstance(node.value, ast.Starred):
                raise self.scanner.error("invalid syntax", keyword.start)
            target = self._placed(ast.Name(_identifier(name), ast.Store()), name.start, name.end)
            fields: dict[str, Any] = {"name": target, "type_params": parameters, "value": node.value}
            return ast.copy_location(nodes.TypeAlias(**fields), node)

        self._expect(ast.Assign, keyword.start, repair)
        return after

    def _lazy_import(self, index: int) -> int:
        lazy, keyword = self.tokens[index : index + 2]

        def repair(node: ast.stmt) -> ast.AST:
            node.lineno, node.col_offset = self.scanner.position(lazy.start)
            return _with_field("is_lazy", 1, node)

        self._write(lazy.start, b"0;  ")
        self._expect(ast.Expr, lazy.start, lambda _: None)
        self._expect(ast.Import if keyword.text == b"import" else ast.ImportFrom, keyword.start, repair)
        return index + 1

    def _handler(self, first: int) -> int:
        level = []
        for index in self._level(first, len(self.tokens)):
            if self._text(index) in (b":", b"as") or self.tokens[index].kind == "newline":
                break
            level.append(index)
        if not any(self._text(inner) == b"," for inner in level[1:]) or self._text(index) != b":":
            return first
        self._stand_in(self.tokens[first].start, self.tokens[index - 1].end, self._parsed(self.tokens[first:index]))
        return index

    def _pattern(self, first: int) -> int:
        """`case +1:` is read as `case -1:`."""
        level = self._level(first, len(self.tokens))
        end = next((i for i in level if self._text(i) in (b":", b"if") or self.tokens[i].kind == "newline"), first)
        for before, sign in pairwise(self.tokens[first:end] if self._text(end) in (b":", b"if") else ()):
            if sign.text == b"+" and before.text in (b"case", b",", b"|", b"=", b":", *OPENING):
                self._write(sign.start, b"-")
                self._expect(ast.UnaryOp, sign.start, partial(_with_field, "op", ast.UAdd()))
        return first + 1

    def _level(self, index: int, end: int) -> Iterator[int]:
        """The tokens from `index` on that no further bracket encloses."""
        while index < end:
            yield index
            index = self.partners.get(index, index) + 1

    def _type_parameters(self, opening: int) -> list[ast.AST]:
        closing = self.partners[opening]
        commas = [index for index in self._level(opening + 1, closing) if self._text(index) == b","]
        bounds = list(zip([opening, *commas], [*commas, closing], strict=True))
        if commas and commas[-1] == closing - 1:
            bounds.pop()
        return [self._type_parameter(before + 1, end) for before, end in bounds]

    def _type_parameter(self, first: int, end: int) -> ast.AST:
        kind: Any = _PARAMETER_KINDS.get(self._text(first), nodes.TypeVar)
        name = first + (kind is not nodes.TypeVar)
        equals = next((index for index in self._level(name, end) if self._text(index) == b"="), end)
        has_bound = kind is nodes.TypeVar and self._text(name + 1) == b":"
        if name >= end or self.tokens[name].kind != "name" or not (has_bound or equals == name + 1):
            raise self.scanner.error("invalid type parameter", self.tokens[first].start)
        node: ast.AST = kind(name=_identifier(self.tokens[name]))
        if has_bound:
            nodes.set_field(node, "bound", self._parsed(self.tokens[name + 2 : equals], self.tokens[name]))
        if equals < end:
            is_starred = kind is nodes.TypeVarTuple and self._text(equals + 1) == b"*"
            default = self._parsed(self.tokens[equals + 1 + is_starred : end], self.tokens[equals])
            if is_starred:
                star = self.tokens[equals + 1]
                default = self._placed(ast.Starred(default, ast.Load()), star.start, self.tokens[end - 1].end)
            nodes.set_field(node, "default_value", default)
        return self._placed(node, self.tokens[first].start, self.tokens[end - 1].end)

    # Expressions

    def _parsed(self, tokens: Sequence[Token], before: Token | None = None) -> ast.expr:
        """One expression, with the positions that it has in the file."""
        if not tokens:
            raise self.scanner.error("expected an expression", before.start if before else self.start)
        start, end = tokens[0].start, tokens[-1].end
        inner = _Rewrite(self.scanner, tokens, start, end)
        index = 0
        while index < len(tokens):
            index = inner._expression_part(index)
        line, column = self.scanner.position(start)
        try:
            tree = ast.parse(f"({inner.text.decode()})", mode="eval")
        except SyntaxError as error:
            error.lineno = line + (error.lineno or 1) - 1
            raise
        takes_brackets = (tree.body.lineno, tree.body.col_offset) == (1, 0)
        _shift(tree, line - 1, column - 1)
        if takes_brackets:
            self._placed(tree.body, start, end)
        return inner.repaired(tree).body

    def _expression_part(self, index: int) -> int:
        token = self.tokens[index]
        if token.kind == "string":
            end = index + 1
            while end < len(self.tokens) and self.tokens[end].kind == "string":
                end += 1
            run = self.tokens[index:end]
            if any(map(_is_newer_string, run)):
                self._stand_in(token.start, run[-1].end, self._joined(run))
            return end
        if token.text in OPENING and self._text(index + 1) in (b"*", b"**") and index in self.partners:
            self._unpacking_comprehension(index)
        return index + 1

    def _unpacking_comprehension(self, opening: int) -> None:
        """`[*each for each in lists]` and `{**each for each in dicts}`."""
        bracket, star = self.tokens[opening : opening + 2]
        level = self._level(opening + 1, self.partners[opening])
        loop = next((index for index in level if self._text(index) in (b"for", b"async")), None)
        if loop is None or (star.text == b"**" and bracket.text != b"{"):
            return

        def repair(node: ast.SetComp) -> ast.AST:
            if star.text == b"**":
                fields: dict[str, Any] = {"key": node.elt, "value": None, "generators": node.generators}
                return ast.copy_location(ast.DictComp(**fields), node)
            node.elt = self._placed(ast.Starred(node.elt, ast.Load()), star.start, self.tokens[loop - 1].end)
            return node

        self._write(star.start, b" " * len(star.text))
        self._expect(_COMPREHENSIONS[bracket.text], bracket.start, repair)

    def _joined(self, run: Sequence[Token]) -> ast.expr:
        prefixes = [token.text.lower() for token in run]
        templates = sum(b"t" in prefix for prefix in prefixes)
        if any(b"b" in prefix for prefix in prefixes) or 0 < templates < len(run):
            raise self.scanner.error("these kinds of string literal can't be joined", run[0].start)
        values: list[ast.expr] = []
        for token in run:
            if token.parts is None:
                self._add_text(values, self._evaluated(self.scanner.data[token.start : token.end], token.start), token)
            else:
                self._add_parts(values, token.parts, token.text)
        node = self._placed(ast.JoinedStr(values), run[0].start, run[-1].end)
        for part in values if run[0].text.startswith(b"u") else ():
            if isinstance(part, ast.Constant):
                part.kind = "u"
        return _with_field("is_template", 1, node) if templates else node

    def _add_parts(self, values: list[ast.expr], parts: Sequence[Literal | Field], opening: bytes) -> None:
        for part in parts:
            if isinstance(part, Literal):
                self._add_text(values, self._literal_text(part, is_raw=b"r" in opening.lower()), part)
                continue
            conversion = part.conversion
            if part.echo_end:
                self._add_text(values, self._echo(part), Literal(part.start + 1, part.echo_end))
                conversion = conversion or (b"r" if part.spec is None else None)
            spec = None
            if part.spec is not None:
                spec = self._placed(ast.JoinedStr([]), part.spec_start, part.end - 1)
                self._add_parts(spec.values, part.spec, opening)
            value = ast.FormattedValue(self._parsed(part.tokens), ord(conversion) if conversion else -1, spec)
            values.append(self._placed(value, part.start, part.end))

    def _add_text(self, values: list[ast.expr], text: str, place: Literal | Token) -> None:
        if not text:
            return
        if values and isinstance(last := values[-1], ast.Constant) and isinstance(last.value, str):
            last.value += text
            last.end_lineno, last.end_col_offset = self.scanner.position(place.end)
        else:
            values.append(self._placed(ast.Constant(text), place.start, place.end))

    def _echo(self, field: Field) -> str:
        """The text of `{expression=}`, without its comments."""
        data, offset, text = self.scanner.data, field.start + 1, b""
        for start, end in [*((token.start, token.end) for token in field.tokens), (field.echo_end, field.echo_end)]:
            text += re.sub(rb"#[^\r\n]*", b"", data[offset:start]) + data[start:end]
            offset = end or offset
        return re.sub(rb"\r\n?", b"\n", text).decode()

    def _literal_text(self, part: Literal, is_raw: bool) -> str:
        text = re.sub(rb"\r\n?", b"\n", self.scanner.data[part.start : part.end])
        if is_raw or b"\\" not in text:
            return text.decode()
        # Quotes, and a backslash that stood before a brace, would end the string that is evaluated here.
        text = re.sub(rb'(\\.)|("|\\\Z)', lambda found: found[1] or b"\\" + found[2], text, flags=re.S)
        return self._evaluated(b'"""' + text + b'"""', part.start)

    def _evaluated(self, literal: bytes, offset: int) -> str:
        try:
            return str(ast.literal_eval(literal.decode()))
        except SyntaxError as error:
            raise self.scanner.error(error.msg, offset) from None


def _shift(tree: ast.AST, lines: int, columns: int) -> None:
    """Moves every node down by `lines`, and what stands on the first line to the right by `columns`."""
    for place in map(vars, ast.walk(tree)):
        for line, column in (("lineno", "col_offset"), ("end_lineno", "end_col_offset")):
            if line in place:
                place[column] += columns if place[line] == 1 else 0
                place[line] += lines


def _partners(tokens: Sequence[Token]) -> dict[int, int]:
    """The index of each opening bracket, with that of the bracket that closes it."""
    partners, open_brackets = {}, []
    for index, token in enumerate(tokens):
        if token.text in OPENING:
            open_brackets.append(index)
        elif token.text in CLOSING and open_brackets:
            opening = open_brackets.pop()
            if OPENING.index(tokens[opening].text) == CLOSING.index(token.text):
                partners[opening] = index
    return partners


def _is_newer_string(token: Token) -> bool:
    if token.parts is None:
        return False
    return sys.version_info < (3, 12) or b"t" in token.text.lower() or _holds_newer_syntax(token.parts)


def _holds_newer_syntax(parts: Sequence[Literal | Field]) -> bool:
    fields = (part for part in parts if isinstance(part, Field))
    return any(
        _holds_newer_syntax(field.spec or ())
        or any(map(_is_newer_string, field.tokens))
        or any(one.text in OPENING and two.text in (b"*", b"**") for one, two in pairwise(field.tokens))
        for field in fields
    )


def _identifier(token: Token) -> str:
    return unicodedata.normalize("NFKC", token.text.decode())


def _with_field(name: str, value: object, node: Node) -> Node:
    nodes.set_field(node, name, value)
    return node
