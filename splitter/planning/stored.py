"""`splitter-plan.toml`. It is a stranger's data: everything in it is checked before it is used."""

import json
import posixpath
from dataclasses import dataclass, field
from typing import Any

from splitter.errors import UsageError, suggestion
from splitter.project.tables import Document, Keys

FILE_NAME = "splitter-plan.toml"
VERSION = 1

_PREFACE = """\
# Edit this freely, then run `splitter apply --dry-run`. Paths start at the project's root.
# Rename a module by changing its path. Move a name from one list to another, or to `stay`.
"""
_FLAGS = ("regroup", "keep-module-names", "keep-importers")


@dataclass(frozen=True)
class Mixin:
    """Methods of `owner` that become a base class of it."""

    owner: str
    name: str
    methods: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class StoredModule:
    path: str
    summary: str = ""
    reason: str = ""
    names: tuple[str, ...] = ()
    statements: tuple[str, ...] = ()
    """Statements that bind no name, by their first words."""
    entries: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For a big literal, the keys of the entries that come here."""
    keys: Keys = ()
    """Where it stands in the plan file, for errors."""


@dataclass(frozen=True)
class StoredSplit:
    source: str
    digest: str = ""
    """Of the source when it was planned, to tell new code from names that were taken out of the plan."""
    max_lines: int = 1000
    max_bytes: int = 1_000_000
    regroup: bool = False
    keep_module_names: bool = False
    keep_importers: bool = False
    stay: tuple[str, ...] = ()
    modules: tuple[StoredModule, ...] = ()
    mixins: tuple[Mixin, ...] = ()
    keys: Keys = ()


@dataclass(frozen=True)
class StoredPlan:
    splits: tuple[StoredSplit, ...]
    roots: tuple[str, ...] = ()
    document: Document | None = None

    def error(self, message: str, keys: Keys) -> UsageError:
        return UsageError(message, *((self.document.path, self.document.line_of(keys)) if self.document else ()))


def write_plan(plan: StoredPlan, remarks: dict[str, list[str]]) -> bytes:
    """`remarks`: for each source, lines that are written as comments."""
    text = f"{_PREFACE}version = {VERSION}\n" + (_pair("roots", plan.roots) if plan.roots else "")
    for split in plan.splits:
        text += "\n[[split]]\n" + _pair("source", split.source) + _pair("digest", split.digest)
        text += _pair("max-lines", split.max_lines) + _pair("max-bytes", split.max_bytes)
        text += "".join(_pair(flag, getattr(split, flag.replace("-", "_"))) for flag in _FLAGS)
        text += _pair("stay", split.stay)
        text += "".join(f"# {''.join(filter(str.isprintable, line))}\n" for line in remarks.get(split.source, ()))
        for mixin in split.mixins:
            text += "\n[[split.mixin]]\n" + _pair("class", mixin.owner) + _pair("name", mixin.name)
            text += _pair("reason", mixin.reason) + _pair("methods", mixin.methods)
        for module in split.modules:
            text += "\n[[split.module]]\n" + _pair("path", module.path) + _pair("summary", module.summary)
            text += _pair("reason", module.reason) + _pair("names", module.names)
            text += _pair("statements", module.statements) if module.statements else ""
            text += "".join(_pair(f"entries.{_key(name)}", keys) for name, keys in module.entries.items())
    return text.encode("utf-8", "replace")


def _pair(key: str, value: str | int | tuple[str, ...]) -> str:
    if isinstance(value, tuple):
        rows = "".join(f"    {_quoted(item)},\n" for item in value)
        return f"{key} = [\n{rows}]\n" if rows else f"{key} = []\n"
    return f"{key} = {_quoted(value)}\n"


def _quoted(value: str | int) -> str:
    """JSON's strings, numbers and booleans are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _quoted(name)


def read_plan(data: bytes, path: str) -> StoredPlan:
    document = Document(data, path)
    version = document.values.get("version")
    if type(version) is not int or version != VERSION:
        advice = "Upgrade splitter." if type(version) is int and version > VERSION else "Run `splitter plan` again."
        advice = "Write the number without quotes." if version == str(VERSION) else advice
        message = f"this is not a plan of `version = {VERSION}`, which is what this splitter reads. {advice}"
        raise UsageError(message, path, document.line_of(("version",)))
    top = _Fields(document, (), document.values, ["version", "roots", "split"])
    known = ["source", "digest", "max-lines", "max-bytes", *_FLAGS, "stay", "module", "mixin"]
    splits = tuple(_read_split(fields) for fields in top.tables("split", known))
    if not splits:
        raise UsageError("this plan has no `[[split]]`. Run `splitter plan` again.", path, 1)
    return StoredPlan(splits, tuple(top.inner_path("roots", root) for root in top.texts("roots")), document)


def _read_split(fields: "_Fields") -> StoredSplit:
    modules = fields.tables("module", ["path", "summary", "reason", "names", "statements", "entries"])
    mixins = fields.tables("mixin", ["class", "name", "reason", "methods"])
    source = fields.inner_path("source", fields.get("source", str))
    if not source:
        raise fields.error("source", "`source` must name the file to split.")
    return StoredSplit(
        source=source,
        digest=fields.get("digest", str, ""),
        max_lines=fields.get("max-lines", int, StoredSplit.max_lines),
        max_bytes=fields.get("max-bytes", int, StoredSplit.max_bytes),
        regroup=fields.get("regroup", bool, False),
        keep_module_names=fields.get("keep-module-names", bool, False),
        keep_importers=fields.get("keep-importers", bool, False),
        stay=fields.texts("stay"),
        modules=tuple(map(_read_module, modules)),
        mixins=tuple(
            Mixin(each.get("class", str), each.get("name", str), each.texts("methods"), each.get("reason", str, ""))
            for each in mixins
        ),
        keys=fields.keys,
    )


def _read_module(fields: "_Fields") -> StoredModule:
    table = fields.get("entries", dict, {})
    entries = _Fields(fields.document, (*fields.keys, "entries"), table, list(table))
    return StoredModule(
        path=fields.inner_path("path", fields.get("path", str)),
        summary=fields.get("summary", str, ""),
        reason=fields.get("reason", str, ""),
        names=fields.texts("names"),
        statements=fields.texts("statements"),
        entries={name: entries.texts(name) for name in table},
        keys=fields.keys,
    )


class _Fields:
    _KINDS = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "a table"}

    def __init__(self, document: Document, keys: Keys, values: dict[str, Any], known: list[str]) -> None:
        self.document, self.keys, self.values = document, keys, values
        for key in values:
            if key not in known:
                raise self.error(key, f"`{key}` is not a key of a plan.{suggestion(key, known)}")

    def error(self, key: str, message: str) -> UsageError:
        return UsageError(message, self.document.path, self.document.line_of((*self.keys, key)))

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.values.get(key, default)
        if type(value) is not kind:
            raise self.error(key, f"`{key}` {'is missing; it ' if value is None else ''}must be {self._KINDS[kind]}.")
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        if not all(isinstance(item, str) for item in self.get(key, list, [])):
            raise self.error(key, f"`{key}` must be a list of strings.")
        return tuple(self.values.get(key, ()))

    def tables(self, key: str, known: list[str]) -> list["_Fields"]:
        items = self.get(key, list, [])
        if not all(isinstance(item, dict) for item in items):
            raise self.error(key, f"`{key}` must be a list of tables.")
        return [_Fields(self.document, (*self.keys, key, number), item, known) for number, item in enumerate(items)]

    def inner_path(self, key: str, text: str) -> str:
        path = posixpath.normpath(text.replace("\\", "/"))
        if path.startswith("/") or path.split("/")[0] == ".." or ":" in path or not path.isprintable():
            raise self.error(key, f"the path {text!r} leads outside the project. Write it from the project's root.")
        return "" if path == "." else path
