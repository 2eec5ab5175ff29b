"""Reads and validates a settings file."""

import posixpath
import re
from pathlib import Path

from splitter.errors import UsageError
from splitter.project.globs import matcher, rebased
from splitter.project.risks import Allowances
from splitter.project.settings import (
    NO_LIMIT,
    Counting,
    CycleRule,
    DependencyRule,
    Limit,
    PlacementRule,
    Settings,
)
from splitter.project.tables import Document, Table, is_texts

_SIZE_KEYS = ("max-lines", "max-bytes")
_PLAN_KEYS = ("into", "regroup", "keep-module-names", "keep-importers", "split-classes", "pin", "keep", "modules")
_CARE_KEYS = ("tidy", "allow", "run", "run-setup", "run-timeout", "run-ignore")
_FILE_KEYS = ("include", "exclude", "roots", "include-roots", "baseline")
_RULE_KEYS = ("limits", "forbid", "layers", "acyclic", "place")
_KEYS = ("version", *_SIZE_KEYS, "warn-percent", *_FILE_KEYS, *_PLAN_KEYS, *_CARE_KEYS, *_RULE_KEYS)
_COUNTING_KEYS = ("type-checking", "function-imports", "ignore")
_DEPENDENCY_KEYS = ("indirect", "reason", *_COUNTING_KEYS)


def parse_settings(data: bytes, path: str, root: Path) -> Settings | None:
    """Reads a settings file; `None` for a `pyproject.toml` with no `[tool.splitter]`."""
    shared = posixpath.basename(path) == "pyproject.toml"
    try:
        document = Document(data, path)
    except UsageError:
        if shared and not re.search(rb"tool\W+splitter", data):
            return None  # broken, but none of it is ours
        raise
    tools = document.values.get("tool")
    nested = isinstance(tools, dict) and "splitter" in tools
    if shared and not nested:
        return None
    keys = ("tool", "splitter") if shared or (nested and len(document.values) == 1) else ()
    Table(document, keys, None).require_version(1, default=1)
    return _settings(Table(document, keys, _KEYS), path, root)


def _settings(top: Table, path: str, root: Path) -> Settings:
    folder = posixpath.dirname(path)
    defaults = Settings()
    if (warn_percent := top.number("warn-percent", defaults.warn_percent)) > 100:
        raise top.wrong_type("warn-percent", "between 1 and 100")
    into = top.text("into") if "into" in top.values else None
    pins = top.table("pin", None) if "pin" in top.values else None
    forbidden = [_forbid(table) for table in top.tables("forbid", ("from", "to", *_DEPENDENCY_KEYS))]
    layered = [_layers(table) for table in top.tables("layers", ("order", *_DEPENDENCY_KEYS))]
    return Settings(
        path=path,
        max_lines=_size(top, "max-lines") or defaults.max_lines,
        max_bytes=_size(top, "max-bytes") or defaults.max_bytes,
        warn_percent=warn_percent,
        include=_globs(top, "include", top.texts("include"), folder),
        exclude=_globs(top, "exclude", top.texts("exclude"), folder),
        roots=_folders(top, "roots", folder, root),
        include_roots=_folders(top, "include-roots", folder, root),
        baseline=_path(top, "baseline", top.text("baseline", defaults.baseline), folder),
        into=_path(top, "into", into, folder) if into and re.search(r"[/\\]", into) else into,
        regroup=top.flag("regroup", False),
        keep_module_names=top.flag("keep-module-names", False),
        keep_importers=top.flag("keep-importers", False),
        split_classes=top.flag("split-classes", False),
        tidy=top.flag("tidy", False),
        allow=read_allowances(top),
        run=top.flag("run", False),
        run_setup=top.text("run-setup", ""),
        run_timeout=top.number("run-timeout", defaults.run_timeout),
        run_ignore=top.texts("run-ignore"),
        pin={module: pins.some_texts(module) for module in pins.values} if pins else {},
        keep=top.texts("keep"),
        modules=top.texts("modules"),
        limits=tuple(_limit(table, folder) for table in top.tables("limits", ("paths", *_SIZE_KEYS))),
        dependency_rules=(*forbidden, *layered),
        cycle_rules=tuple(map(_acyclic, top.tables("acyclic", ("paths", *_COUNTING_KEYS)))),
        placement_rules=tuple(map(_placement, top.tables("place", ("from", "to", "names", "imports")))),
    )


def read_allowances(table: Table) -> Allowances:
    """The `allow` key of settings or of a plan."""
    entries = table.some_texts("allow") if table.values.get("allow", []) != [] else ()
    try:
        return Allowances.parse(entries)
    except UsageError as error:
        raise table.error(error.message, "allow") from None


def _size(table: Table, key: str) -> int | None:
    if key not in table.values:
        return None
    return NO_LIMIT if table.values[key] == float("inf") else table.number(key)


def _slashed(table: Table, key: str, text: str) -> str:
    if re.search(r"[\x00-\x1f]", text):
        raise table.error(f"`{key}` holds a control character: {text!r}. Write paths with `/`.", key)
    return text.strip().replace("\\", "/")


def _globs(table: Table, key: str, patterns: tuple[str, ...], folder: str) -> tuple[str, ...]:
    found = tuple(rebased(re.sub(r"^\./", "/", _slashed(table, key, pattern)), folder) for pattern in patterns)
    _require_readable(table, key, found)
    return found


def _require_readable(table: Table, key: str, patterns: tuple[str, ...]) -> None:
    try:
        matcher(patterns)
    except (ValueError, re.error) as error:
        raise table.error(f"`{key}` holds a pattern that can't be read: {error}.", key) from None


def _path(table: Table, key: str, text: str, folder: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, _slashed(table, key, text)))
    if re.match(r"/|\.\.(/|$)|\w:", path) or ".git" in path.lower().split("/"):
        raise table.error(f"`{key}` must lie inside the project, and `{text}` does not.", key)
    return "" if path == "." else path


def _folders(table: Table, key: str, folder: str, root: Path) -> tuple[str, ...]:
    found = tuple(_path(table, key, text, folder) for text in table.texts(key))
    for index, path in enumerate(found):
        if not (root / path).is_dir():
            raise table.error(f"`{key}` names `{path}`, which is not a folder.", key, index)
    return found


def _limit(table: Table, folder: str) -> Limit:
    paths = _globs(table, "paths", table.some_texts("paths"), folder)
    if not any(key in table.values for key in _SIZE_KEYS):
        raise table.error("these limits set nothing. Add `max-lines` or `max-bytes`.")
    return Limit(table.line, paths, _size(table, "max-lines"), _size(table, "max-bytes"))


def _place(table: Table, key: str, text: str) -> str:
    """A folder, a file, a dotted name or a glob, as rules name them."""
    place = _slashed(table, key, text)
    if "*" in place:
        _require_readable(table, key, (place,))
    return place


def _places(table: Table, key: str) -> tuple[str, ...]:
    return tuple(_place(table, key, text) for text in table.some_texts(key))


def _counting(table: Table, default: bool) -> Counting:
    ignored = []
    for index, text in enumerate(table.texts("ignore")):
        importer, _, imported = (_place(table, "ignore", part) for part in text.partition("->"))
        if not importer or not imported:
            raise table.error(f'`ignore` takes "importer -> imported", not "{text}".', "ignore", index)
        ignored.append((importer, imported))
    return Counting(table.flag("type-checking", default), table.flag("function-imports", default), tuple(ignored))


def _dependency_rule(table: Table, kind: str, layers: tuple[tuple[str, ...], ...]) -> DependencyRule:
    places = [place for layer in layers for place in layer]
    if repeated := [place for place in places if places.count(place) > 1]:
        raise table.error(f"this rule names `{repeated[0]}` twice.")
    counting = _counting(table, default=True)
    return DependencyRule(table.line, kind, layers, table.flag("indirect", True), counting, table.text("reason", ""))


def _forbid(table: Table) -> DependencyRule:
    importers = _places(table, "from")
    return _dependency_rule(table, "forbid", (_places(table, "to"), importers))


def _layers(table: Table) -> DependencyRule:
    order = table.values.get("order")
    layers = [[layer] if isinstance(layer, str) else layer for layer in order] if isinstance(order, list) else []
    if len(layers) < 2 or not all(layer and is_texts(layer) for layer in layers):
        raise table.wrong_type("order", "a list of two or more layers, highest first, each a string or a list of them")
    places = tuple(tuple(_place(table, "order", place) for place in layer) for layer in layers)
    return _dependency_rule(table, "layers", places)


def _acyclic(table: Table) -> CycleRule:
    paths = _places(table, "paths") if "paths" in table.values else (".",)
    return CycleRule(table.line, paths, _counting(table, default=False))


def _placement(table: Table) -> PlacementRule:
    old, destination = (_place(table, key, table.text(key)) for key in ("from", "to"))
    names = table.some_texts("names") if "names" in table.values else ()
    rule = PlacementRule(table.line, old, destination, names, table.flag("imports", True))
    if not rule.names and not rule.imports:
        raise table.error("this rule checks nothing. Add `names`, or drop `imports = false`.")
    return rule
