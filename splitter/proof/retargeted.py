"""Proves by their changed lines alone that some importers are as they were, so that the rest need not be read.

It covers the commonest edit, from `from big import name` to `from big.part import name`. That still loads `big` first,
so all that is left to show is that both give one object, for good. Any other importer gets the whole proof.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from splitter.errors import Refusal
from splitter.project import Project
from splitter.project.scanning import scan_imports
from splitter.project.syntax import parse
from splitter.proof.affected_importers import assigned_names
from splitter.proof.resolving import Side

_STATEMENT = rb"from (?:[\w.]*\.)?%b(?:\.\w+)* import (?:\([\w\s,]+\)|[\w ,]+)(?=\r?\n)"


class Retarget(NamedTuple):
    """A name that an importer took from `module`, and now takes from `submodule`."""

    level: int
    module: str
    submodule: str
    name: str


def find_retargets(before: Project, after: Project, paths: Sequence[str]) -> dict[str, set[Retarget]]:
    """Return the files in which nothing has changed but that names come from new submodules of their module."""
    added = (path for path in paths if path.endswith(".py") and before.read(path) is None)
    packages = {path.split("/")[-2] for path in added if "/" in path}
    if len(packages) != 1:
        return {}
    statement = _STATEMENT % re.escape(packages.pop().encode())
    # The indentation, and the statements that follow one another at it. A fixed first byte makes the search quick.
    runs = re.compile(rb"\n([ \t]*+)(%b(?:\r?\n\1%b)*)" % (statement, statement))
    found = {}
    for path in paths:
        old, new = before.read(path), after.read(path)
        # What reads `__module__` is looked for in the files that are opened.
        is_candidate = old and new and path.endswith(".py") and b".__module__" not in old
        if old and new and is_candidate:
            found[path] = _retargets(old, runs.split(b"\n" + old), runs.split(b"\n" + new))
    return {path: retargets for path, retargets in found.items() if retargets}


def _retargets(text: bytes, old: list[bytes], new: list[bytes]) -> set[Retarget]:
    """Compare two versions, each cut into other text, an indentation and a run of imports, again and again."""
    if old[0::3] != new[0::3] or old[1::3] != new[1::3]:
        return set()
    import_lines = {each.line for each in scan_imports(text, contexts=False)}
    found: set[Retarget] = set()
    line = 0
    for above, was, now in zip(old[0::3], old[2::3], new[2::3], strict=False):
        line += above.count(b"\n") + 1
        if was != now:
            # In a string, or after a backslash, the same line would not be a statement of its own.
            if line not in import_lines or above.endswith((b"\\", b"\\\r")) or not (moved := _moved(was, now)):
                return set()
            found |= moved
        line += was.count(b"\n")
    return found


def _moved(was: bytes, now: bytes) -> set[Retarget]:
    """Return what two runs take from different modules; nothing if they differ in another way."""
    try:
        old, new = sorted(_imports(was)), sorted(_imports(now))
    except Refusal:
        return set()
    if [each[:3] for each in old] != [each[:3] for each in new] or len({each[0] for each in old}) < len(old):
        return set()
    if len({each[2:] for each in old}) > 1:  # Imports of several modules may have changed places.
        return set()
    pairs = ((one, other[3]) for one, other in zip(old, new, strict=True) if one != other)
    return {Retarget(level, module, submodule, name) for (_, name, level, module), submodule in pairs}


def _imports(run: bytes) -> Iterator[tuple[str, str, int, str]]:
    """Yield each name that is bound, with the name and the level and module that it is taken from."""
    for node in parse(re.sub(rb"(?m)^[ \t]+", b"", run), "").body:
        assert isinstance(node, ast.ImportFrom)
        yield from ((alias.asname or alias.name, alias.name, node.level, node.module or "") for alias in node.names)


def proved_importers(before: Side, after: Side, retargets: dict[str, set[Retarget]]) -> set[str]:
    """Return the importers all of whose names are the old module's own, and are never assigned again.

    That the old module's names mean what they meant is left to the check of its exports.
    """

    @cache
    def assigned(path: str) -> set[bytes]:
        return assigned_names(before, path)

    @cache
    def holds(old_path: str, path: str, part: str, name: str) -> bool:
        old = before.module(old_path) if before.is_open(old_path) else None
        is_inside = path.endswith("/__init__.py") and part.startswith(path.removesuffix("__init__.py"))
        if not old or not is_inside or part in before.paths or any(before.forwarding(old_path)):
            return False
        declared = re.search(rb"global[\w\s,\\]*\b%b\b" % name.encode(), old.source.data) if old.rebinding else None
        is_variable = bool(declared) or name.encode() in assigned(old_path)
        is_plain = [each.defined and each.certain for each in old.bindings.get(name, ())] == [True]
        origins = after.attribute(part, name)
        is_defined_there = len(origins) == 1 and all(each.path == part and each.item for each in origins)
        return is_plain and not is_variable and is_defined_there and origins == after.attribute(path, name)

    def is_proved(importer: str, each: Retarget) -> bool:
        old, new = (side.find(importer, each.level, each.module).path for side in (before, after))
        return holds(old, new, after.find(importer, each.level, each.submodule).path, each.name)

    return {path for path, own in retargets.items() if all(is_proved(path, each) for each in own)}
