"""Lists the mentions of the old place that a move leaves for the user: in documents, comments and build files."""

import os
import posixpath
import re
from collections.abc import Iterator

from splitter.manifests.mentions import PathFinder, may_be_text
from splitter.project import Project
from splitter.project.modules import leaf_of, parent_of
from splitter.relocation.naming import Naming, Renaming
from splitter.relocation.route import Route


def leftover_lines(before: Project, after: Project, route: Route, naming: Naming | None) -> Iterator[tuple[str, int]]:
    """Yields the file and line of each mention."""
    names = naming.names if naming else None
    shapes = _dotted_patterns(names) if names and names.old != names.new else []
    if route.is_folder:
        shapes.append(
            _whole(route.old, r"\w.-", r"\w-") if "/" in route.old else _whole(f"{route.old}/", r"\w./-", "/")
        )
    shape = re.compile(os.fsencode("|".join(shapes))) if shapes else None
    files = None if route.is_folder else _FileMentions(before, after, route)
    word = os.fsencode(posixpath.splitext(posixpath.basename(route.old))[0])
    # The new name may begin with the old one.
    new_names = (os.fsencode(route.new), os.fsencode(names.new if names else route.new))
    for path in after.paths():
        data = after.read_text(path) if may_be_text(path) else b""
        if word not in data:
            continue
        offsets = [found.start() for found in shape.finditer(data)] if shape else []
        if offsets and naming and naming.is_meant_in(path) is False:
            offsets = [at for at in offsets if data.startswith(os.fsencode(route.old), at)]
        offsets += files.offsets(path, data) if files else []
        lines = {data.count(b"\n", 0, at) + 1 for at in offsets if not data.startswith(new_names, at)}
        yield from ((path, line) for line in sorted(lines))


class _FileMentions:
    """Paths that led to a moved file, and no longer do."""

    def __init__(self, before: Project, after: Project, route: Route) -> None:
        self._route = route
        self._old = [PathFinder(before, path) for path in route.files]
        self._new = [PathFinder(after, path) for path in route.files.values()]

    def offsets(self, path: str, data: bytes) -> list[int]:
        if path in self._route.files.values():
            return []
        old = self._route.old
        current = {at for finder in self._new for at in finder.offsets(path, data)}
        found = (at for finder in self._old for at in finder.offsets(path, data))
        return [at for at in found if at not in current or ("/" in old and data.startswith(os.fsencode(old), at))]


def _whole(text: str, not_before: str, not_after: str) -> str:
    return rf"(?<![{not_before}]){re.escape(text)}(?![{not_after}])"


def _dotted_patterns(names: Renaming) -> list[str]:
    old = re.escape(names.old)
    if "." not in names.old:
        return [rf"(?<![\w.] )\b(?:import|from|-m|module::) {old}\b", rf"(?<=`){old}(?=\.\w|`)"]
    return [
        _whole(names.old, r"\w.", r"\w"),
        rf"from {re.escape(parent_of(names.old))} import (?:.*, )?{leaf_of(names.old)}\b",
    ]


def unlisted_files(project: Project, route: Route) -> Iterator[str]:
    """Files in the moved folder that the project doesn't list, such as those that git ignores."""
    for folder, folders, files in os.walk(project.root / route.old) if route.is_folder else ():
        folders[:] = [name for name in folders if name != "__pycache__"]
        paths = (posixpath.join(project.relative(folder), name) for name in files)
        yield from (path for path in paths if path not in route.files)
