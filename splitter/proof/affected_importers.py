"""Untouched modules that a change could break all the same. Their bytes say which are worth parsing."""

import posixpath
import re
from collections.abc import Iterable

from splitter.proof.modules import Module
from splitter.proof.resolving import Side

_NAMED_ATTRIBUTE = re.compile(rb"(?:object|setattr|delattr)\(\s*[\w.]+\s*,\s*[\"'](\w+)")


def find_bystanders(before: Side, after: Side, old: Iterable[Module], successors: dict[str, str]) -> list[str]:
    found: dict[str, None] = {}
    texts: dict[str, bytes] = {}
    for module in old:
        new = after.module(successors.get(module.path, ""))
        is_gone = new is None or after.name_of(new.path) != before.name_of(module.path)
        had = before.bound_names(module)
        lost = {name.encode() for name in had - after.bound_names(new)} if new else set()
        has_shrunk = new is None or _lines(new) < _lines(module) or not _defined(module) <= _defined(new)
        has_grown = new is not None and _lines(new) > _lines(module) and not _defined(new) <= _defined(module)
        if not (is_gone or lost or has_shrunk or has_grown or (new and after.bound_names(new) != had)):
            continue
        texts = texts or {path: after.project.read(path) or b"" for path in after.paths if not after.is_open(path)}
        for path in _possible_importers(before.name_of(module.path), module.path, texts):
            text = texts[path]
            if (
                is_gone
                or any(name in text for name in lost)
                or (
                    _imports_all(text, module.path)
                    and new
                    and before.star_names(module.path) != after.star_names(new.path)
                )
                or ((has_shrunk or has_grown) and _assigned(text, module.path) & {name.encode() for name in had})
            ):
                found[path] = None
    return sorted(path for path in found if before.module(path) and after.module(path))


def _lines(module: Module) -> int:
    return sum(item.end_line - item.line + 1 for item in module.code)


def _defined(module: Module) -> set[str]:
    return {name for item in module.code for name in item.defines}


def _possible_importers(name: str, path: str, texts: dict[str, bytes]) -> list[str]:
    """A file names the module and its package, or lies near enough for a relative import."""
    *packages, stem = name.encode().split(b".")
    near = posixpath.dirname(path.removesuffix("/__init__.py"))
    inside = path.removesuffix("__init__.py") if path.endswith("/__init__.py") else path
    return [
        other
        for other, text in texts.items()
        if other.startswith(inside)
        or (stem in text and (not packages or packages[-1] in text or other.startswith(near)))
    ]


def _stem(path: str) -> bytes:
    return re.escape(posixpath.basename(path.removesuffix(".py").removesuffix("/__init__")).encode())


def _imports_all(text: bytes, path: str) -> bool:
    return bool(re.search(rb"(?:%b|\.)\s+import\s*\*" % _stem(path), text))


def _assigned(text: bytes, path: str) -> set[bytes]:
    """The names that a file seems to patch or assign on the module."""
    aliases = b"|".join([_stem(path), *re.findall(rb"%b\s+as\s+(\w+)" % _stem(path), text)])
    names = re.findall(rb"\b(?:%b)\.(\w+)(?:[\"']|\s*[-+|]?=(?!=))" % aliases, text)
    return {*names, *_NAMED_ATTRIBUTE.findall(text)}
