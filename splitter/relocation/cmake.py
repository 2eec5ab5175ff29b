"""Paths of moved files in `CMakeLists.txt`."""

import os
import posixpath
import re
from collections.abc import Iterator

from splitter.manifests.new_files import FILE_GLOB, inside, joined
from splitter.project import Project
from splitter.project.modules import lineage
from splitter.project.source import Edit, splice
from splitter.relocation.route import Route, way_from

_TOKEN = re.compile(rb'#\[(=*)\[.*?\]\1\]|#[^\n]*|(\w+)\s*\(|"((?:[^"\\]|\\.)*)"|([^\s()"#]+)', re.S)
_PATH = re.compile(r"(?P<lead>(?:\$<[^:]*:)?(?:\$\{(?P<variable>[\w-]+)\}/|\./)?)(?P<path>[^$<>]+)(?P<tail>>?)")
_TAKE_FOLDERS = (b"add_subdirectory", b"include_directories", b"target_include_directories", b"aux_source_directory")


def edited_cmake(project: Project, route: Route) -> dict[str, bytes]:
    texts = {}
    for path in project.paths():
        if posixpath.basename(path) == "CMakeLists.txt" or path.endswith(".cmake"):
            data = project.read(path) or b""
            if edits := list(_follow(project, route, path, data)):
                texts[path] = splice(data, edits)
    return texts


def _follow(project: Project, route: Route, file: str, data: bytes) -> Iterator[Edit]:
    command = b""
    words: list[bytes] = []
    for token in _TOKEN.finditer(data):
        if token[2]:
            command, words = token[2].lower(), []
        group = 3 if token[3] else 4
        for word in re.compile(rb"[^;]+").finditer(data, *token.span(group)) if token[group] else ():
            words.append(word[0])
            found = _PATH.fullmatch(os.fsdecode(word[0]))
            if not found or command == b"message":
                continue
            if command == b"file" and words[0].startswith(b"GLOB") and "*" in found["path"]:
                added = _left_out_of_glob(route, file, found, recursive=words[0] == b"GLOB_RECURSE")
                quote = '"' if token[3] else ""
                yield from (Edit(token.end(), token.end(), os.fsencode(f" {quote}{text}{quote}")) for text in added)
            elif text := _respelled(project, route, file, found, command in _TAKE_FOLDERS):
                yield Edit(*word.span(), os.fsencode(text))


def _bases(file: str, variable: str | None) -> list[str]:
    """The folders that a path may start from, likeliest first."""
    folders = lineage(posixpath.dirname(file))
    if variable and variable.startswith("CMAKE_CURRENT_"):
        return [] if "BINARY" in variable else folders[:1]
    if variable:
        return [] if re.search("BINARY|BUILD|INSTALL", variable) else folders[::-1]
    return folders if file.endswith(".cmake") else folders[:1]


def _respelled(project: Project, route: Route, file: str, found: re.Match[str], takes_folders: bool) -> str | None:
    if found["path"].startswith("/") or not (takes_folders or "/" in found[0] or "." in found["path"]):
        return None
    readings = [(base, joined(base, found["path"])) for base in _bases(file, found["variable"])]
    if all(route.moved(path) == path for reading in readings for path in reading):
        return None
    for base, old in readings:
        if project.read(old) is not None or (old and (project.root / old).is_dir()):
            new = way_from(route.moved(base), route.moved(old))
            return None if new == posixpath.normpath(found["path"]) else found["lead"] + new + found["tail"]
    return None


def _left_out_of_glob(route: Route, file: str, found: re.Match[str], recursive: bool) -> list[str]:
    """What must be added to a `file(GLOB)` for it to find what it did."""
    bases = _bases(file, found["variable"])
    if not bases:
        return []
    folder, name = posixpath.split(found["path"])
    base, new_base = bases[0], route.moved(bases[0])
    pattern = f"**/{name}" if recursive else name
    before, after = (joined(joined(start, folder), pattern) for start in (base, new_base))
    lost = [
        new for old, new in route.files.items() if FILE_GLOB.matches(before, old) and not FILE_GLOB.matches(after, new)
    ]
    if route.is_folder and lost and inside(before, route.old):
        lost = [joined(route.moved(joined(base, folder)), name)]
    return [found["lead"] + way_from(new_base, new) for new in lost]
