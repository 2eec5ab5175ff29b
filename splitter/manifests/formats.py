"""Finds the settings in TOML, INI and `setup.py`, with the place of each value."""

import ast
import codecs
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile

from splitter.errors import Refusal
from splitter.manifests.document import Form, ListedName, Setting, Span, decoded
from splitter.project.source import Source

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
    """Finds a TOML file's settings. `tool` names the owner of a file that has no `[tool.NAME]` tables."""
    from splitter.project.toml_places import places

    try:
        text = _without_bom(data).decode()
        found = places(text)
    except (ValueError, RecursionError):
        return []

    def in_bytes(span: Span) -> Span:
        return span if text.isascii() else (len(text[: span[0]].encode()), len(text[: span[1]].encode()))

    def entry(value: str, span: Span) -> ListedName:
        start, end = span
        quotes = 3 if text[start : start + 3] in ('"""', "'''") else int(text[start] in "\"'")
        return ListedName(value, in_bytes((start + quotes, end - quotes)), in_bytes(span))

    settings = []
    braces = {place.keys: in_bytes(place.value) for place in found if text.startswith("{", place.value[0])}
    strings: dict[tuple[str | int, ...], list[ListedName]] = defaultdict(list)
    for place in found:
        owner = tuple(dropwhile(lambda key: isinstance(key, int), reversed(place.keys)))[::-1]
        if isinstance(place.item, str):
            strings[owner].append(entry(str(place.item), place.value))
        if place.name[0] < place.name[1]:
            table = next(
                filter(None, (braces.get(place.keys[:end]) for end in range(len(place.keys) - 1, 0, -1))), None
            )
            whole = in_bytes((place.start, place.value[1]))
            name = entry(str(place.keys[-1]), place.name)._replace(whole=whole, separator=b", " if table else b"\n")
            key = (*tool, *(part for part in place.keys if isinstance(part, str)))
            form: Form = (
                "string" if isinstance(place.item, str) else "list" if isinstance(place.item, list) else "other"
            )
            key = key[1:] if key[0] == "tool" and len(key) > 1 else key
            settings.append(Setting(key, name, tuple(strings[owner]), in_bytes(place.value), form, table))
    return settings


def scan_ini(data: bytes, tool: tuple[str, ...] = ()) -> list[Setting]:
    data = _without_bom(data)
    sections = list(_INI_SECTION.finditer(data))
    found = []
    for section, end in zip(sections, [*(later.start() for later in sections[1:]), len(data)], strict=False):
        title = decoded(section[1])
        if title.startswith("mypy-"):
            span = section.start(1) + len("mypy-"), section.end(1)
            modules = tuple(word._replace(separator=b",") for word in _words(data, span))
            found.append(
                Setting(("mypy", "overrides", "module"), ListedName(title, span, span), modules, span, "words")
            )
            continue
        table = tool + tuple(re.split("[:.]", re.sub(r"^options\b", "setuptools", title.removeprefix("tool:"))))
        for option in _INI_OPTION.finditer(data, section.end(), end):
            name = ListedName(decoded(option[1]), option.span(1), option.span(), b"\n")
            ignores = name.text.replace("_", "-").endswith("per-file-ignores")
            entries = _ignores(data, option.span(2)) if ignores else _words(data, option.span(2))
            found.append(Setting((*table, name.text), name, tuple(entries), option.span(2), "words"))
    return found


def _words(data: bytes, span: Span) -> Iterator[ListedName]:
    value = data[span[0] : span[1]]
    separator = b", " if b"," in value else b"\n    "
    for word in _INI_WORD.finditer(data, *span):
        if word[1]:
            yield ListedName(decoded(word[1]), word.span(), word.span(), separator)


def _ignores(data: bytes, span: Span) -> Iterator[ListedName]:
    """The entries of flake8's `path:CODE,CODE`."""
    for found in _INI_IGNORE.finditer(data, *span):
        if found[1]:
            yield ListedName(decoded(found[1]), found.span(1), found.span(), b" ")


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

    def _entry(self, node: ast.expr) -> ListedName | None:
        value = self._resolve(node)
        if not (isinstance(value, ast.Constant) and isinstance(value.value, str)):
            return None
        start, end = self._span(node)
        is_plain = re.fullmatch(rb"u?(\"[^\"]*\"|'[^']*')", self._source.text(node))
        place = (start + is_plain.start(1) + 1, end - 1) if is_plain else (start, end)
        return ListedName(value.value, place, (start, end))

    def _pairs(self, node: ast.expr) -> Iterator[tuple[ListedName, ast.expr]]:
        if isinstance(node, ast.Call):
            for word in node.keywords:
                if word.arg:
                    start, end = self._span(word)
                    yield ListedName(word.arg, (start, start + len(word.arg)), (start, end)), word.value
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                if key and (name := self._entry(key)):
                    yield name._replace(whole=(name.whole[0], self._span(value)[1])), value

    def _settings(self, key: tuple[str, ...], name: ListedName, given: ast.expr) -> Iterator[Setting]:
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
