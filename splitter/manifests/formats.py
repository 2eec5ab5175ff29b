"""Finds the settings in TOML, INI and `setup.py`. The parsers at hand don't tell where each value stands."""

import ast
import codecs
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from splitter.errors import Refusal
from splitter.manifests.document import Entry, Form, Setting, Span, decoded
from splitter.project.source import Source

_TOML_TOKEN = re.compile(
    rb"#[^\r\n]*|\"\"\"(?:\\.|[^\\])*?\"{3,5}|'''.*?'{3,5}|\"(?:\\.|[^\"\\])*\"|'[^']*'|[\[\]{}=,.\n]|[\w+:-]+", re.S
)
_INI_SECTION = re.compile(rb"^\[([^\]\r\n]+)\]", re.M)
_INI_OPTION = re.compile(
    rb"^([^\s#;=:\[][^=:\r\n]*?)[ \t]*[=:]([^\r\n]*(?:(?:\s*\n[#;].*)*\s*\n[ \t]+\S[^\r\n]*)*)", re.M
)
_INI_WORD = re.compile(rb"[#;][^\r\n]*|([^\s,]+)")
_INI_IGNORE = re.compile(rb"#[^\r\n]*|([^\s,:]+)(?:[ \t]*:\s*[A-Z]+\d*\b(?:[ \t]*,?[ \t]*[A-Z]+\d*\b(?![./:]))*)?")


def _without_bom(data: bytes) -> bytes:
    """The same places, with blank lines where the mark was."""
    return b"\n\n\n" + data[3:] if data.startswith(codecs.BOM_UTF8) else data


def scan_toml(data: bytes, tool: tuple[str, ...] = ()) -> list[Setting]:
    """`tool` names the owner of a file that has no `[tool.NAME]` tables."""
    data = _without_bom(data)
    try:
        tomllib.loads(data.decode())
    except (ValueError, RecursionError):
        return []
    return _TomlScanner(data).scan(tool)


def _without_tool(key: tuple[str, ...]) -> tuple[str, ...]:
    return key[1:] if key[0] == "tool" and len(key) > 1 else key


class _TomlScanner:
    """Reads TOML that is known to be valid."""

    def __init__(self, data: bytes) -> None:
        tokens = [token for token in _TOML_TOKEN.finditer(data + b"\n") if not token[0].startswith(b"#")]
        self._tokens = tokens[::-1]
        """Those that are left, the next one last."""
        self._end = 0
        self._found: list[Setting] = []

    def scan(self, tool: tuple[str, ...]) -> list[Setting]:
        table = tool
        while self._tokens:
            if self._next() == b"[":
                parts = self._take_until(b"\n")
                names = tuple(self._entry(part).text for part in parts if part[0] not in b"[].")
                table = tool + names
            elif self._next() == b"\n":
                self._take()
            else:
                self._pair(table, b"\n")
        return [replace(found, key=_without_tool(found.key)) for found in self._found]

    def _next(self) -> bytes:
        return self._tokens[-1][0]

    def _take(self) -> re.Match[bytes]:
        self._end = self._tokens[-1].end()
        return self._tokens.pop()

    def _take_until(self, *stops: bytes) -> list[re.Match[bytes]]:
        taken = []
        while self._next() not in stops:
            taken.append(self._take())
        return taken

    @staticmethod
    def _entry(token: re.Match[bytes]) -> Entry:
        if token[0][:1] not in b"\"'":
            return Entry(token[0].decode(), token.span(), token.span())
        quotes = 3 if token[0][:3] in (b'"""', b"'''") else 1
        text = tomllib.loads(f"text = {token[0].decode()}")["text"]
        return Entry(text, (token.start() + quotes, token.end() - quotes), token.span())

    def _pair(self, table: tuple[str, ...], separator: bytes) -> None:
        names = [self._entry(part) for part in self._take_until(b"=") if part[0] != b"."]
        self._take()
        key, start = (*table, *(name.text for name in names)), self._tokens[-1].start()
        form, entries = self._value(key)
        name = replace(names[-1], whole=(names[0].whole[0], self._end), separator=separator)
        self._found.append(Setting(key, name, tuple(entries), (start, self._end), form))

    def _value(self, key: tuple[str, ...]) -> tuple[Form, list[Entry]]:
        first = self._take()
        if first[0][:1] in b"\"'":
            return "string", [self._entry(first)]
        if first[0] not in (b"[", b"{"):
            self._take_until(b",", b"]", b"}", b"\n")
            return "other", []
        entries, known = [], len(self._found)
        while self._next() not in (b"]", b"}"):
            if self._next() in (b",", b"\n"):
                self._take()
            elif first[0] == b"{":
                self._pair(key, b", ")
            else:
                entries += self._value(key)[1]
        self._take()
        if first[0] == b"[":
            return "list", entries
        braces = first.start(), self._end
        self._found[known:] = [replace(found, table=found.table or braces) for found in self._found[known:]]
        return "other", []


def scan_ini(data: bytes, tool: tuple[str, ...] = ()) -> list[Setting]:
    data = _without_bom(data)
    sections = list(_INI_SECTION.finditer(data))
    found = []
    for section, end in zip(sections, [*(later.start() for later in sections[1:]), len(data)], strict=False):
        title = decoded(section[1])
        if title.startswith("mypy-"):
            span = section.start(1) + len("mypy-"), section.end(1)
            modules = tuple(replace(word, separator=b",") for word in _words(data, span))
            found.append(Setting(("mypy", "overrides", "module"), Entry(title, span, span), modules, span, "words"))
            continue
        table = tool + tuple(re.split("[:.]", re.sub(r"^options\b", "setuptools", title.removeprefix("tool:"))))
        for option in _INI_OPTION.finditer(data, section.end(), end):
            name = Entry(decoded(option[1]), option.span(1), option.span(), b"\n")
            ignores = name.text.replace("_", "-").endswith("per-file-ignores")
            entries = _ignores(data, option.span(2)) if ignores else _words(data, option.span(2))
            found.append(Setting((*table, name.text), name, tuple(entries), option.span(2), "words"))
    return found


def _words(data: bytes, span: Span) -> Iterator[Entry]:
    value = data[span[0] : span[1]]
    separator = b", " if b"," in value else b"\n    "
    for word in _INI_WORD.finditer(data, *span):
        if word[1]:
            yield Entry(decoded(word[1]), word.span(), word.span(), separator)


def _ignores(data: bytes, span: Span) -> Iterator[Entry]:
    """The entries of flake8's `path:CODE,CODE`."""
    for found in _INI_IGNORE.finditer(data, *span):
        if found[1]:
            yield Entry(decoded(found[1]), found.span(1), found.span(), b" ")


def scan_setup(data: bytes) -> list[Setting]:
    """The arguments of `setup()`, given in the call or gathered in a dictionary first."""
    try:
        source = Source("setup.py", data)
        return list(_SetupScanner(source).scan()) if source.encoding == "utf-8" or data.isascii() else []
    except Refusal:
        return []


class _SetupScanner:
    _ARGUMENTS = ("name", "packages", "py_modules", "package_dir", "package_data", "scripts")

    def __init__(self, source: Source) -> None:
        self._source = source
        values: dict[str, list[ast.expr]] = defaultdict(list)
        self._changed: set[str] = set()
        """Variables that may come to hold more than they were assigned."""
        for node in ast.walk(source.tree):
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    values[name].append(value)
                case ast.AugAssign(ast.Name(name)) | ast.Attribute(ast.Name(name), "append" | "extend" | "insert"):
                    self._changed.add(name)
        # Of several lists that one variable is given, an edit would reach only one.
        self._variables = {
            name: first
            for name, (first, *others) in values.items()
            if not (others and isinstance(first, ast.List | ast.Tuple))
        }

    def scan(self) -> Iterator[Setting]:
        for node in ast.walk(self._source.tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup":
                for holder in [node, *(self._resolve(word.value) for word in node.keywords if not word.arg)]:
                    for name, value in self._pairs(holder):
                        if name.text in self._ARGUMENTS:
                            yield from self._settings(("setuptools", name.text), name, value)

    def _span(self, node: ast.expr | ast.keyword) -> Span:
        start, end = self._source.span(node)
        shift = len(codecs.BOM_UTF8) * self._source.has_bom
        return start + shift, end + shift

    def _resolve(self, node: ast.expr) -> ast.expr:
        return self._variables.get(node.id, node) if isinstance(node, ast.Name) else node

    def _entry(self, node: ast.expr) -> Entry | None:
        value = self._resolve(node)
        if not (isinstance(value, ast.Constant) and isinstance(value.value, str)):
            return None
        start, end = self._span(node)
        is_plain = re.fullmatch(rb"u?(\"[^\"]*\"|'[^']*')", self._source.text(node))
        place = (start + is_plain.start(1) + 1, end - 1) if is_plain else (start, end)
        return Entry(value.value, place, (start, end))

    def _pairs(self, node: ast.expr) -> Iterator[tuple[Entry, ast.expr]]:
        if isinstance(node, ast.Call):
            for word in node.keywords:
                if word.arg:
                    start, end = self._span(word)
                    yield Entry(word.arg, (start, start + len(word.arg)), (start, end)), word.value
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if key and (name := self._entry(key)):
                    yield replace(name, whole=(name.whole[0], self._span(value)[1])), value

    def _settings(self, key: tuple[str, ...], name: Entry, given: ast.expr) -> Iterator[Setting]:
        node = self._resolve(given)
        if node is not given and isinstance(given, ast.Name) and given.id in self._changed:
            yield Setting(key, name, (), self._span(given), "other")
        if isinstance(node, ast.BinOp):
            for side in (node.left, node.right):
                if side is not given and not isinstance(self._resolve(side), ast.BinOp):
                    yield from self._settings(key, name, side)
        elif isinstance(node, ast.List | ast.Tuple):
            entries = tuple(filter(None, map(self._entry, node.elts)))
            yield Setting(key, name, entries, self._span(node), "list" if entries or not node.elts else "other")
        elif entry := self._entry(node):
            yield Setting(key, name, (entry,), self._span(node), "string")
        else:
            yield Setting(key, name, (), self._span(node), "other")
            if isinstance(node, ast.Call) and re.search(r"find_\w*packages$", ast.unparse(node.func)):
                key = (*key, "find")
                yield Setting(key, name, (), self._span(node), "other")
                for word, value in zip(("where", "exclude", "include"), node.args, strict=False):
                    yield from self._settings((*key, word), name, value)
            for inner, value in self._pairs(node):
                yield from self._settings((*key, inner.text), inner, value)
