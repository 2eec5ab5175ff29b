"""Where a project begins, and which files belong to it."""

import os
import subprocess
from pathlib import Path
from typing import Protocol

PROJECT_MARKERS = ("splitter.toml", "pyproject.toml", "setup.py", "setup.cfg")
_NEVER_SOURCE = {"__pycache__", "node_modules", "site-packages"}


class Files(Protocol):
    """A tree of files, by POSIX paths from its root: the disk, a revision, or either with changes on top."""

    def paths(self) -> list[str]: ...

    def read(self, path: str) -> bytes | None: ...


class DiskFiles:
    def __init__(self, root: Path) -> None:
        self.root = root

    def paths(self) -> list[str]:
        """Tracked and untracked files, without those that git ignores."""
        listed = self._listed_by_git() if (self.root / ".git").exists() else None
        return sorted(self._walk() if listed is None else listed)

    def read(self, path: str) -> bytes | None:
        try:
            with open(os.path.join(self.root, path), "rb") as file:
                return file.read()
        except OSError:
            return None

    def _listed_by_git(self) -> set[str] | None:
        # Importing GitPython would take longer than a whole size check.
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        try:
            output = subprocess.run(command, cwd=self.root, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return None
        root = str(self.root)
        return {name for name in os.fsdecode(output).split("\0") if os.path.isfile(f"{root}/{name}")}

    def _walk(self) -> set[str]:
        found = set()
        for folder, folders, names in os.walk(self.root):
            if "pyvenv.cfg" in names and folder != str(self.root):
                folders.clear()
                continue
            folders[:] = [name for name in folders if not name.startswith(".") and name not in _NEVER_SOURCE]
            relative = Path(folder).relative_to(self.root)
            found |= {(relative / name).as_posix() for name in names}
        return found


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
    """The repository around `start`; else the nearest folder with project files; else the working folder."""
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
