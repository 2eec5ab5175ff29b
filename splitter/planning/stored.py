"""Reads and writes `splitter-plan.toml`. Anyone may have edited it, so all of it is checked before use."""

import json
import posixpath
from dataclasses import dataclass, field
from typing import Any

from splitter.errors import UsageError
from splitter.project.risks import Allowances
from splitter.project.settings_file import read_allowances
from splitter.project.tables import Document, Keys, Table

VERSION = 1

ONE_LINE_KEYS = ("other-names", "allow")

_PREFACE = """\
# Edit this freely, then run `splitter apply --dry-run`. Paths start at the project's root.
# Rename a module by changing its path. Move a name from one list to another, or to `stay`.
"""
_SPLIT_KEYS = (
    *("source", "digest", "max-lines", "max-bytes", "regroup", "keep-module-names", "keep-importers", "tidy"),
    *("allow", "stay", "module", "mixin"),
)
_MODULE_KEYS = ("path", "other-names", "summary", "reason", "names", "statements", "entries")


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
    other_names: tuple[str, ...] = ()
    """Names that would suit it too, without folder or suffix."""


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
    tidy: bool = False
    allow: Allowances = Allowances()


@dataclass(frozen=True)
class StoredPlan:
    splits: tuple[StoredSplit, ...]
    roots: tuple[str, ...] = ()
    document: Document | None = None

    def error(self, message: str, keys: Keys) -> UsageError:
        return UsageError(message, *((self.document.path, self.document.line_of(keys)) if self.document else ()))


def write_plan(plan: StoredPlan) -> bytes:
    """The text of a new plan file. tomlkit would take several times as long over thousands of entries."""
    return (_PREFACE + _table_text(plan_values(plan), "")).encode("utf-8", "replace")


def _table_text(values: dict[str, Any], prefix: str) -> str:
    text = ""
    for key, value in values.items():
        if isinstance(value, list):
            text += "".join(f"\n[[{prefix}{key}]]\n{_table_text(each, f'{prefix}{key}.')}" for each in value)
        elif isinstance(value, dict):
            text += _table_text({f"{key}.{_key(name)}": inner for name, inner in value.items()}, prefix)
        elif isinstance(value, tuple) and value and key not in ONE_LINE_KEYS:
            text += f"{key} = [\n" + "".join(f"    {_quoted(item)},\n" for item in value) + "]\n"
        else:
            text += f"{key} = {_quoted(value)}\n"
    return text


def _quoted(value: object) -> str:
    """JSON's strings, numbers, booleans and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _quoted(name)


def plan_values(plan: StoredPlan) -> dict[str, Any]:
    """The plan as the tables of its file. Keys that came after the first release are left out where they are unset."""
    return {"version": VERSION, **_unless_empty(roots=plan.roots), "split": list(map(_split_values, plan.splits))}


def _split_values(split: StoredSplit) -> dict[str, Any]:
    mixins = [
        {"class": each.owner, "name": each.name, "reason": each.reason, "methods": each.methods}
        for each in split.mixins
    ]
    return {
        "source": split.source,
        "digest": split.digest,
        "max-lines": split.max_lines,
        "max-bytes": split.max_bytes,
        "regroup": split.regroup,
        "keep-module-names": split.keep_module_names,
        "keep-importers": split.keep_importers,
        **_unless_empty(tidy=split.tidy, allow=split.allow.entries),
        "stay": split.stay,
        **_unless_empty(mixin=mixins, module=list(map(_module_values, split.modules))),
    }


def _module_values(module: StoredModule) -> dict[str, Any]:
    return {
        "path": module.path,
        **_unless_empty(other_names=module.other_names),
        "summary": module.summary,
        "reason": module.reason,
        "names": module.names,
        **_unless_empty(statements=module.statements, entries=module.entries),
    }


def _unless_empty(**values: Any) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in values.items() if value}


def read_plan(data: bytes, path: str) -> StoredPlan:
    document = Document(data, path)
    version = document.values.get("version")
    if type(version) is not int or version != VERSION:
        advice = "Upgrade splitter." if type(version) is int and version > VERSION else "Run `splitter plan` again."
        advice = "Write the number without quotes." if version == str(VERSION) else advice
        message = f"this is not a plan of `version = {VERSION}`, which is what this splitter reads. {advice}"
        raise UsageError(message, path, document.line_of(("version",)))
    top = Table(document, (), ["version", "roots", "split"])
    splits = tuple(map(_read_split, top.tables("split", _SPLIT_KEYS)))
    if not splits:
        raise UsageError("this plan has no `[[split]]`. Run `splitter plan` again.", path, 1)
    roots = tuple(_inner_path(top, "roots", root) for root in top.texts("roots", allow_blank=True))
    return StoredPlan(splits, roots, document)


def _read_split(table: Table) -> StoredSplit:
    modules = table.tables("module", _MODULE_KEYS)
    mixins = table.tables("mixin", ["class", "name", "reason", "methods"])
    source = _inner_path(table, "source", table.text("source"))
    if not source:
        raise table.error("`source` must name the file to split.", "source")
    return StoredSplit(
        source=source,
        digest=table.text("digest", ""),
        max_lines=table.number("max-lines", StoredSplit.max_lines),
        max_bytes=table.number("max-bytes", StoredSplit.max_bytes),
        regroup=table.flag("regroup", False),
        keep_module_names=table.flag("keep-module-names", False),
        keep_importers=table.flag("keep-importers", False),
        tidy=table.flag("tidy", False),
        allow=read_allowances(table),
        stay=table.texts("stay"),
        modules=tuple(map(_read_module, modules)),
        mixins=tuple(
            Mixin(each.text("class"), each.text("name"), each.texts("methods"), each.text("reason", ""))
            for each in mixins
        ),
        keys=table.keys,
    )


def _read_module(table: Table) -> StoredModule:
    entries = table.table("entries", None) if "entries" in table.values else None
    return StoredModule(
        path=_inner_path(table, "path", table.text("path")),
        summary=table.text("summary", ""),
        reason=table.text("reason", ""),
        names=table.texts("names"),
        statements=table.texts("statements"),
        entries={name: entries.texts(name, allow_blank=True) for name in entries.values} if entries else {},
        keys=table.keys,
        other_names=table.texts("other-names"),
    )


def _inner_path(table: Table, key: str, text: str) -> str:
    path = posixpath.normpath(text.replace("\\", "/"))
    if path.startswith("/") or path.split("/")[0] == ".." or ":" in path or not path.isprintable():
        raise table.error(f"the path {text!r} leads outside the project. Write it from the project's root.", key)
    return "" if path == "." else path
