"""Finds the untouched modules that a change could break all the same. Their bytes say which are worth parsing."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from splitter.proof.modules import ParsedModule
from splitter.proof.resolving import Side

_NAMED_ATTRIBUTE = rb"\(\s*[\w.]+\s*,\s*[\"'](\w+)"
_ATTRIBUTE_OR_QUOTED = re.compile(rb"""(?:\.\s*|["'])([\w\x80-\xff]+)|,\s*(\w+)=""")
_IMPORT_LIST = rb"[\s\\]*import\s*(\((?:#[^\n]*+|[^)])*|(?:\\\r?\n|[^\n])*)"
_STAR_IMPORT = re.compile(rb"import\s*\*")


def find_affected_importers(
    before: Side, after: Side, old: Iterable[ParsedModule], successors: dict[str, str]
) -> list[str]:
    search = _Search(before, after)
    found: dict[str, None] = {}
    pending = [(module, after.module(successors.get(module.path, ""))) for module in old]
    for module, successor in pending:
        for path in search.affected_by(module, successor):
            if path not in found and (was := before.module(path)) and (now := after.module(path)):
                found[path] = None
                if "*" in was.bindings:  # It may pass on other names than it did.
                    pending.append((was, now))
    return sorted(found)


def imports_everything(text: bytes, path: str) -> bool:
    """Whether a file seems to use `import *` on the module at `path`."""
    return bool(_STAR_IMPORT.search(text) and re.search(rb"(?:%b|\.)\s+import\s*\*" % _stem(path), text))


def assigned_names(side: Side, path: str) -> set[bytes]:
    """Return the names that any file seems to patch or assign on the module at `path`."""
    texts = {other: side.project.read(other) or b"" for other in side.paths}
    return set().union(*(_assigned(texts[each], path) for each in _possible_importers(side.name_of(path), path, texts)))


class _Search:
    def __init__(self, before: Side, after: Side) -> None:
        self.before, self.after = before, after

    @cached_property
    def untouched(self) -> dict[str, bytes]:
        after = self.after
        return {path: after.project.read(path) or b"" for path in after.paths if not after.is_open(path)}

    @cached_property
    def starred(self) -> dict[str, bytes]:
        """The untouched files that may hold an `import *`."""
        return {path: text for path, text in self.untouched.items() if _STAR_IMPORT.search(text)}

    def affected_by(self, old: ParsedModule, new: ParsedModule | None) -> Iterator[str]:
        before, after = self.before, self.after
        name = before.name_of(old.path)
        if new is None or after.name_of(new.path) != name:
            yield from _possible_importers(name, old.path, self.untouched)
            return
        had, has = before.bound_names(old), after.bound_names(new)
        has_shrunk = _lines(new) < _lines(old) or not old.defined_names <= new.defined_names
        has_grown = _lines(new) > _lines(old) and not new.defined_names <= old.defined_names
        lost = {name.encode() for name in had - has}
        assignable = {name.encode() for name in had} if has_shrunk or has_grown else set()
        importers = _possible_importers(name, old.path, self.untouched) if lost or assignable else []
        for path in importers:
            text = self.untouched[path]
            if (lost and lost & _taken(text, old.path)) or (assignable and assignable & _assigned(text, old.path)):
                yield path
        if had != has and not (
            lost or assignable
        ):  # There may be thousands of these, so only a few files are searched.
            importers = _possible_importers(name, old.path, self.starred)
        for path in importers:
            is_importer = imports_everything(self.untouched[path], old.path)
            if is_importer and before.star_names(old.path) != after.star_names(new.path):
                yield path


def _lines(module: ParsedModule) -> int:
    return sum(item.end_line - item.line + 1 for item in module.code)


def _possible_importers(name: str, path: str, texts: dict[str, bytes]) -> list[str]:
    """Return the files that name the module and its package, or lie near enough for a relative import."""
    *packages, stem = name.encode().split(b".")
    word = re.compile(rb"%b(?!\w)(?<!\w%b)" % (re.escape(stem), re.escape(stem)))
    near = posixpath.dirname(path.removesuffix("/__init__.py"))
    inside = path.removesuffix("__init__.py") if path.endswith("/__init__.py") else path
    return [
        other
        for other, text in texts.items()
        if other.startswith(inside)
        or (stem in text and (not packages or packages[-1] in text or other.startswith(near)) and word.search(text))
    ]


def _stem(path: str) -> bytes:
    return re.escape(posixpath.basename(path.removesuffix(".py").removesuffix("/__init__")).encode())


def _taken(text: bytes, path: str) -> set[bytes]:
    """Return the names that a file may take from the module: as attributes, in strings or in its imports."""
    lists = re.findall(rb"(?:%b|\.)%b" % (_stem(path), _IMPORT_LIST), text)
    imported = re.findall(rb"[\w\x80-\xff]+", b" ".join(lists))
    return {*imported, *(word or keyword for word, keyword in _ATTRIBUTE_OR_QUOTED.findall(text))}


@lru_cache(maxsize=10_000)  # Several checks ask, and most files are the same before and after a change.
def _assigned(text: bytes, path: str) -> frozenset[bytes]:
    """Return the names that a file seems to patch or assign on the module."""
    aliases = {_stem(path), *re.findall(rb"%b\s+as\s+(\w+)" % _stem(path), text)}
    # A pattern that begins with fixed text is searched for many times more quickly.
    patterns = [rb"%b(?<!\w%b)\.(\w+)(?:[\"']|\s*[-+|]?=(?!=))" % (alias, alias) for alias in aliases]
    patterns += [word + _NAMED_ATTRIBUTE for word in (b"object", b"setattr", b"delattr") if word in text]
    return frozenset(name for pattern in patterns for name in re.findall(pattern, text))
