"""Where a project begins, and which files belong to it."""

import os
from pathlib import Path
from typing import Protocol

from splitter.project.globs import ignore_patterns, is_ignored
from splitter.project.worktree import WorkTree

PROJECT_MARKERS = ("splitter.toml", "pyproject.toml", "setup.py", "setup.cfg")
PLAN_FILE = "splitter-plan.toml"
_NEVER_SOURCE = {"__pycache__", "node_modules", "site-packages"}


class Files(Protocol):
    """A tree of files, by POSIX paths from its root: the disk, a revision, or either with changes on top."""

    def paths(self) -> list[str]: ...

    def read(self, path: str) -> bytes | None: ...


class DiskFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.git = WorkTree(root)

    def paths(self) -> list[str]:
        """Tracked and untracked files, without those that git ignores."""
        listed = self.git.paths()
        return sorted(self._walk() if listed is None else listed)

    def read(self, path: str) -> bytes | None:
        try:
            with open(os.path.join(self.root, path), "rb", buffering=0) as file:
                return file.readall()
        except OSError:
            return self.git.staged_bytes(path) if path in self.git.outside_checkout else None

    def _walk(self) -> set[str]:
        """What git would list, without dot-folders and environments."""
        found = set()
        pending: list[tuple[str, tuple[str, ...]]] = [("", ())]
        while pending:
            prefix, patterns = pending.pop()
            try:
                entries = {entry.name: entry for entry in os.scandir(os.path.join(self.root, prefix))}
            except OSError:
                continue
            if prefix and "pyvenv.cfg" in entries:
                continue
            if ".gitignore" in entries:
                patterns += ignore_patterns(self.read(f"{prefix}.gitignore") or b"", prefix.rstrip("/"))
            for name, entry in entries.items():
                path = prefix + name
                if entry.is_dir(follow_symlinks=False):
                    if not name.startswith(".") and name not in _NEVER_SOURCE and not is_ignored(patterns, f"{path}/"):
                        pending.append((f"{path}/", patterns))
                elif _is_file(entry) and not is_ignored(patterns, path):
                    found.add(path)
        return found


def _is_file(entry: os.DirEntry[str]) -> bool:
    """Whether an entry is a file. Its own test is quicker, but raises on a loop of links."""
    return os.path.isfile(entry) if entry.is_symlink() else entry.is_file()


class ChangedFiles:
    """`base` as it would be after some files are written or, with `None`, deleted."""

    def __init__(self, base: Files, changed: dict[str, bytes | None]) -> None:
        self.base = base
        self.changed = changed

    def paths(self) -> list[str]:
        return sorted(path for path in {*self.base.paths(), *self.changed} if self.changed.get(path, b"") is not None)

    def read(self, path: str) -> bytes | None:
        return self.changed[path] if path in self.changed else self.base.read(path)


def find_root(start: Path) -> Path:
    """The repository around `start`; else the nearest folder with settings or project files; else the working one."""
    folder = start if start.is_dir() else start.parent
    ancestors = [folder, *folder.parents]
    for markers in ((".git",), PROJECT_MARKERS):
        for ancestor in ancestors:
            if any((ancestor / marker).exists() for marker in markers):
                return ancestor
    root = Path.cwd() if Path.cwd() in ancestors else folder
    while (root / "__init__.py").exists() and root.parent != root:
        root = root.parent
    return root
