"""A project's files, settings and import roots. Paths are POSIX strings from the project's root."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from splitter.errors import UsageError, suggestion
from splitter.project.files import ChangedFiles, DiskFiles, Files, find_root
from splitter.project.modules import ModuleIndex
from splitter.project.settings import Settings, load_settings
from splitter.project.worktree import WorkTree

if TYPE_CHECKING:
    from splitter.project.changes import FileChange
    from splitter.project.includes import IncludeIndex
    from splitter.project.source import Source

StrPath = str | os.PathLike[str]
Value = TypeVar("Value")


class Project:
    """A snapshot: what has been read once stays as it was read."""

    def __init__(self, root: Path, files: Files, settings: Settings, git: WorkTree | None = None) -> None:
        self.root = root
        self.git = git or WorkTree(root)
        self.settings = settings
        self._files = files
        self._sources: dict[str, Source] = {}
        self._texts: dict[str, bytes | None] = {}
        self._remembered: dict[Hashable, object] = {}

    @classmethod
    def open(cls, start: StrPath = ".", roots: Sequence[StrPath] = ()) -> "Project":
        """The project around a file or folder. `roots` overrides the import roots."""
        place = _absolute(start)
        root = find_root(place)
        files = DiskFiles(root)
        settings = replace(load_settings(root, place), outside_checkout=files.git.outside_checkout)
        project = cls(root, files, settings, files.git)
        for given in roots:
            if not _absolute(given).is_dir():
                raise UsageError(f"the import root `{given}` is not a folder.")
        if roots:
            project.settings = replace(project.settings, roots=tuple(map(project.relative, roots)))
        return project

    def after(self, changes: Iterable["FileChange"]) -> "Project":
        """The project as it would be after some changes. Nothing is written."""
        changed = {change.path: change.after for change in changes}
        later = Project(self.root, ChangedFiles(self, changed), self.settings, self.git)
        later._sources = {path: source for path, source in self._sources.items() if path not in changed}
        return later

    def with_settings(self, settings: Settings) -> "Project":
        """The same files under other settings. What has been read and parsed is shared."""
        if settings == self.settings:
            return self
        other = Project(self.root, self._files, settings, self.git)
        other._sources, other._texts = self._sources, self._texts
        return other

    def remembered(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Computes something about this snapshot once. It lives as long as the snapshot does."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(Value, self._remembered[key])

    def relative(self, path: StrPath) -> str:
        """A path as the user gave it, made relative to the root; the root itself is the empty string."""
        try:
            relative = _absolute(path).relative_to(self.root).as_posix()
        except ValueError:
            raise UsageError(f"`{path}` lies outside the project at {self.root}.") from None
        return "" if relative == "." else relative

    def paths(self) -> list[str]:
        return self._paths

    @cached_property
    def _paths(self) -> list[str]:
        return self._files.paths()

    @cached_property
    def python_paths(self) -> list[str]:
        return [path for path in self._paths if path.endswith(".py")]

    @cached_property
    def modules(self) -> ModuleIndex:
        return ModuleIndex(self._paths, self.read, self.settings.roots)

    @cached_property
    def includes(self) -> "IncludeIndex":
        from splitter.project.includes import IncludeIndex

        return IncludeIndex(self._paths, self.read, self.settings.include_roots)

    def read(self, path: str) -> bytes | None:
        if not path.endswith(".py"):
            return self._sources[path].raw if path in self._sources else self._files.read(path)
        if path not in self._texts:
            self._texts[path] = self._files.read(path)
        return self._texts[path]

    def read_text(self, path: str) -> bytes:
        """A file's bytes for a search; none for a binary file, of which only the start is read."""
        return b"" if not path.endswith(".py") and self.git.is_binary(path) else self.read(path) or b""

    def source(self, path: str) -> "Source":
        """A Python file. Its `tree` raises `Refusal` if it doesn't parse."""
        from splitter.project.source import Source

        if path not in self._sources:
            raw = self.read(path)
            if raw is None:
                problem = "can't be read" if (self.root / path).exists() else "does not exist"
                raise UsageError(f"`{path}` {problem}.{suggestion(path, set(self.python_paths) - {path})}")
            self._sources[path] = Source(path, raw)
        return self._sources[path]

    def mentioning(self, *words: str, suffixes: tuple[str, ...] = (".py", ".pyi")) -> list[str]:
        """Files whose bytes hold any of the words: the cheap way to find what is worth parsing."""
        needles = [word.encode() for word in words]
        texts = ((path, self.read(path) or b"") for path in self._paths if path.endswith(suffixes))
        return [path for path, text in texts if any(map(text.__contains__, needles))]


def _absolute(path: StrPath) -> Path:
    """Folders are resolved, but not the last part, so that a link to a file is still seen as a link."""
    given = Path(os.path.abspath(os.fspath(path).replace("\\", "/")))
    return given.resolve() if given.is_dir() else given.parent.resolve() / given.name
