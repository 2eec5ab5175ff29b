"""Where splitter may write: inside the project, outside git's own files, and never through a link."""

import os
import unicodedata
from collections.abc import Collection
from pathlib import Path, PurePosixPath, PureWindowsPath

from splitter.errors import Refusal
from splitter.project import Project
from splitter.project.worktree import WorkTree
from splitter.writing.files import folders_above
from splitter.writing.state import STATE_FOLDER, find_git_dir

# `git~1` is the short name that Windows gives to `.git`.
_RESERVED = {".git", "git~1", STATE_FOLDER}


def check_destination(project: Project, path: str) -> None:
    """Raise `Refusal` unless a file may be written at this path from the project's root."""
    check_destinations(project.root, [path])


def check_destinations(root: Path, paths: Collection[str]) -> None:
    for path in paths:
        check_contained(root, path)
    _check_case(root, paths)
    _check_not_ignored(root, paths)


def check_contained(root: Path, path: str) -> None:
    """Raise `Refusal` unless the path leads straight to a plain file of the project, or to room for one."""
    parts = path.split("/")
    if "\0" in path or {"", ".", ".."} & set(path.replace("\\", "/").split("/")) or PureWindowsPath(path).drive:
        raise Refusal(f"`{path}` is not a plain path inside the project. Give a path from {root}, without `..`.")
    git_dir = find_git_dir(root)
    in_git_dir = git_dir is not None and git_dir not in root.parents and (root / path).is_relative_to(git_dir)
    if in_git_dir or any(_folded(part).rstrip(". ") in _RESERVED for part in parts):
        raise Refusal("this is among git's or splitter's own files. Choose a place in the project's code.", path)
    for step in [*folders_above([path]), path]:
        place = root / step
        if place.is_symlink():
            message = f"`{step}` is a symbolic link, and splitter never writes through one. Use the real path."
            raise Refusal(message, path)
        if place.exists() and not (place.is_file() if step == path else place.is_dir()):
            needed = "a plain file" if step == path else "a folder"
            raise Refusal(f"`{step}` exists and is not {needed}. Choose another name.", path)
        if git_dir and step != path and (place / ".git").exists():
            raise Refusal(f"`{step}` is another git repository. Choose a place in this one.", path)


def check_writable(root: Path, path: str) -> None:
    """Renaming over a read-only file would work, but whoever protected it meant it to stay."""
    target = root / path
    folder = next(parent for parent in target.parents if parent.exists())
    if target.exists() and not os.access(target, os.W_OK):
        raise Refusal("this file is read-only. Make it writable and run again.", path)
    if not os.access(folder, os.W_OK):
        raise Refusal(f"the folder {folder} is read-only. Make it writable and run again.", path)


def _check_case(root: Path, paths: Collection[str]) -> None:
    """Names that differ only by case are one file on macOS and Windows."""
    names_in: dict[PurePosixPath, set[str]] = {}
    for step in map(PurePosixPath, [*folders_above(paths), *paths]):
        if step.parent not in names_in:
            folder = root / step.parent
            names_in[step.parent] = set(os.listdir(folder)) if folder.is_dir() else set()
        names = names_in[step.parent]
        if step.name not in names:
            if twin := next((name for name in sorted(names) if _folded(name) == _folded(step.name)), None):
                message = f"this differs only by case from `{step.with_name(twin)}`. Choose another name."
                raise Refusal(message, str(step))
            names.add(step.name)


def _check_not_ignored(root: Path, paths: Collection[str]) -> None:
    tree = WorkTree(root)
    for path in paths:
        if rule := tree.ignoring_rule(path):
            rules, line, pattern = rule
            message = (
                f"git ignores `{path}` through the rule `{pattern}`, so its code would be missing from commits. "
                "Choose another name, or change the rule."
            )
            raise Refusal(message, rules, line)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
