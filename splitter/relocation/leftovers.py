"""Mentions of the old place that the move leaves for the user: in documents, comments and build files."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator

from splitter.moving.manifests.mentions import PathFinder, may_be_text
from splitter.project import Project
from splitter.relocation.naming import Renaming, leaf_of, parent_of
from splitter.relocation.route import Route

_MOST_LINES = 8


def leftover_notes(
    before: Project, after: Project, route: Route, names: Renaming | None, skip: Collection[str]
) -> list[str]:
    finders = [] if route.is_folder else [PathFinder(before, path) for path in route.files]
    shapes = [
        _whole(route.old, r"\w.-", r"\w-") if "/" in route.old else _whole(f"{route.old}/", r"\w./-", "/")
    ] * route.is_folder
    shapes += _spellings(names) if names and names.old != names.new else []
    shape = re.compile(os.fsencode("|".join(shapes))) if shapes else None
    word = os.fsencode(posixpath.splitext(posixpath.basename(route.old))[0])
    new_spellings = [os.fsencode(text) for text in (*route.files.values(), route.new, *([names.new] if names else []))]
    origins = {new: old for old, new in route.files.items()}
    notes = []
    for path in after.paths():
        if (
            path in skip
            or not may_be_text(path)
            or word not in (data := after.read(path) or b"")
            or b"\0" in data[:1000]
        ):
            continue
        offsets = [found.start() for found in shape.finditer(data)] if shape else []
        moved_finders = (PathFinder(after, new) for new in route.files.values()) if finders else ()
        current = {offset for finder in moved_finders for offset in finder.offsets(path, data)}
        if path not in origins:
            offsets += [
                offset
                for finder in finders
                for offset in finder.offsets(path, data)
                if offset not in current or _names_folder(data, offset, route)
            ]
        lines = sorted(
            {data.count(b"\n", 0, at) + 1 for at in offsets if not data.startswith(tuple(new_spellings[-2:]), at)}
        )
        if lines:
            listed = ", ".join(map(str, lines[:_MOST_LINES])) + (", ..." if lines[_MOST_LINES:] else "")
            notes.append(f"{path}:{listed}: still names {route.old}.")
    return notes


def _names_folder(data: bytes, offset: int, route: Route) -> bool:
    return "/" in route.old and data.startswith(os.fsencode(route.old), offset)


def _whole(text: str, not_before: str, not_after: str) -> str:
    return rf"(?<![{not_before}]){re.escape(text)}(?![{not_after}])"


def _spellings(names: Renaming) -> list[str]:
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
