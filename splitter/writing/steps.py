"""From change sets to the versions of files that have to be on the disk, checked against what is there."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from splitter.errors import ProofFailure, Refusal
from splitter.project.changes import ChangeSet, FileChange
from splitter.writing.destinations import check_contained, check_destinations, check_writable
from splitter.writing.files import EXECUTABLE, Version, read_version

Tree = Mapping[str, Version | None]
"""Some of a project's files. `None` stands for a file that is not there."""


@dataclass(frozen=True)
class Step:
    change: ChangeSet
    tree: Tree
    """Every file that any step touches, as it is after this one."""


@dataclass(frozen=True)
class Route:
    """The way from today's files to the changed ones."""

    before: Tree
    steps: tuple[Step, ...]
    origins: Mapping[str, str]
    """For a file that takes in moved text, the file of today that the text comes from."""
    renames: Mapping[str, str]
    """For a new file, the file of today that it replaces."""

    @property
    def after(self) -> Tree:
        return self.steps[-1].tree if self.steps else self.before


def find_route(root: Path, changes: Sequence[ChangeSet]) -> Route:
    """Works out the steps of a write. Raises `Refusal` if a file may not be written, or has changed since."""
    changes = [kept for change in changes if (kept := _without_echoes(root, change)).files]
    files = [file for change in changes for file in change.files]
    check_destinations(root, sorted({file.path for file in files if file.after is not None}))
    before: dict[str, Version | None] = {}
    for file in files:
        if file.path not in before:
            check_contained(root, file.path)
            check_writable(root, file.path)
            before[file.path] = version = read_version(root / file.path)
            if _content(version) != file.before:
                raise edited_meanwhile(file.path)

    tree, steps = before, []
    origins: dict[str, str] = {}
    renames: dict[str, str] = {}
    for change in changes:
        for file in change.files:
            if _content(tree[file.path]) != file.before:
                raise ProofFailure("a step doesn't start where the last one ended. Please report this bug.", file.path)
            if file.origin and file.origin != file.path:
                is_new = file.origin in before and before[file.origin] is None
                origins[file.path] = origins.get(file.origin, file.origin) if is_new else file.origin
                if file.renamed:
                    renames[file.path] = renames.pop(file.origin, file.origin)
        tree = {**tree, **{file.path: _version_after(root, file, tree) for file in change.files}}
        steps.append(Step(change, tree))
    return Route(before, tuple(steps), origins, renames)


def edited_meanwhile(path: str) -> Refusal:
    return Refusal("this file changed after splitter read it. Run the command again.", path)


def _content(version: Version | None) -> bytes | None:
    return version.content if version else None


def _version_after(root: Path, file: FileChange, tree: Tree) -> Version | None:
    if file.after is None:
        return None
    if existing := tree[file.path]:
        return Version(file.after, existing.mode)
    origin = file.origin and (tree.get(file.origin) or read_version(root / file.origin))
    if not origin or origin.mode is None:
        return Version(file.after)
    return Version(file.after, origin.mode if file.renamed else origin.mode & ~EXECUTABLE)


def _without_echoes(root: Path, change: ChangeSet) -> ChangeSet:
    """Drop what changes nothing, and edits to a link whose target gets the very same edit."""
    edits = {root / file.path: file.after for file in change.files if file.before is not None}

    def is_echo(file: FileChange) -> bool:
        if file.before is None or file.after is None or not os.path.islink(root / file.path):
            return file.before == file.after
        return file.before == file.after or edits.get((root / file.path).resolve()) == file.after

    return replace(change, files=tuple(file for file in change.files if not is_echo(file)))
