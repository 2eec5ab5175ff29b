"""A project's files, settings and import roots. Paths are POSIX strings from the project's root."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial, wraps
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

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
Arguments = ParamSpec("Arguments")
Question = tuple[Any, ...]
"""A function that is `once_per_project`, and its arguments after the project."""

_BYTES_WORTH_A_PROCESS = 5_000_000
_PYTHON = (".py", ".pyi")


class Project:
    """A snapshot: what has been read once stays as it was read."""

    def __init__(self, root: Path, files: Files, settings: Settings, git: WorkTree | None = None) -> None:
        self.root = root
        self.git = git or WorkTree(root)
        self.settings = settings
        self._other_paths_read: set[str] = set()
        """The files other than `.py` that this snapshot, or a related one, has been asked for."""
        self._files = files
        self._sources: dict[str, Source] = {}
        self._texts: dict[str, bytes | None] = {}
        self.searches: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = {}
        """What `mentioning` has found so far, by words and suffixes."""
        self._remembered: dict[Hashable, object] = {}
        self._on_its_way: dict[Hashable, Callable[[], object]] = {}
        self._base: tuple[Project, Set[str]] | None = None
        """The snapshot that this one was made from, and the paths at which the two differ."""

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
        """The project as it would be after some changes. Nothing is written, and other files are parsed once."""
        changed = {change.path: change.after for change in changes}
        later = Project(self.root, ChangedFiles(self, changed), self.settings, self.git)
        later._base, later._other_paths_read = (self, changed.keys()), self._other_paths_read
        return later

    def before_edit_of(self, path: str) -> "Project":
        """The snapshot that differs from this one only in the text of a file, if it was made from one; else itself."""
        is_edit = self._base and self._base[1] == {path} and self.read(path) and self._base[0].read(path)
        return self._base[0] if self._base and is_edit else self

    def with_settings(self, settings: Settings) -> "Project":
        """The same files under other settings. What has been read and parsed is shared."""
        if settings == self.settings:
            return self
        other = Project(self.root, self._files, settings, self.git)
        other._sources, other._texts, other._paths = self._sources, self._texts, self._paths
        other.searches, other._base, other._other_paths_read = self.searches, self._base, self._other_paths_read
        return other

    def remembered(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Computes something about this snapshot once. It lives as long as the snapshot does."""
        if key not in self._remembered:
            self._remembered[key] = self._on_its_way.pop(key, compute)()
        return cast(Value, self._remembered[key])

    @contextmanager
    def answering_ahead(self, questions: Sequence[Question]) -> Iterator[None]:
        """Has a second core work on questions about a large project, in the order in which they will be asked."""
        from splitter.project.background import in_background

        def answer(function: Callable[..., object], *arguments: Hashable) -> tuple[object, set[str]]:
            self._on_its_way.pop((function, *arguments), None)  # This process may have taken the question over.
            value = self.remembered((function, *arguments), lambda: function(self, *arguments))
            return value, self.paths_read().difference(self.python_paths)

        def receive(number: int) -> object:
            value, paths = result(number)
            self._other_paths_read |= paths
            return value

        with in_background([partial(answer, *question) for question in questions], self.is_large) as result:
            self._on_its_way = {question: partial(receive, number) for number, question in enumerate(questions)}
            try:
                yield
            finally:
                self._on_its_way = {}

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

    def has_more_code_than(self, size: int) -> bool:
        """Whether its Python files hold more than `size` bytes. Only as many are read as it takes to tell."""
        return any(total > size for total in accumulate(len(self.read(path) or b"") for path in self.python_paths))

    @property
    def is_large(self) -> bool:
        """Whether work on it takes long enough to share with a second process."""
        return self.has_more_code_than(_BYTES_WORTH_A_PROCESS)

    @cached_property
    def modules(self) -> ModuleIndex:
        return ModuleIndex(self._paths, self.read, self.settings.roots)

    @cached_property
    def includes(self) -> "IncludeIndex":
        from splitter.project.includes import IncludeIndex

        return IncludeIndex(self._paths, self.read, self.settings.include_roots)

    def read(self, path: str) -> bytes | None:
        if not path.endswith(".py"):
            self._other_paths_read.add(path)
            return self._sources[path].raw if path in self._sources else self._files.read(path)
        if path not in self._texts:
            self._texts[path] = self._files.read(path)
        return self._texts[path]

    def paths_read(self) -> set[str]:
        """The files that have been asked for so far, whether or not they exist."""
        return {*self._texts, *self._other_paths_read}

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
            is_shared = self._base and path not in self._base[1]
            self._sources[path] = self._base[0].source(path) if self._base and is_shared else Source(path, raw)
        return self._sources[path]

    def mentioning(self, *words: str, suffixes: tuple[str, ...] = _PYTHON) -> list[str]:
        """Files whose bytes hold any of the words: the cheap way to find what is worth parsing."""
        if (words, suffixes) not in self.searches:
            question = search_for(*words, suffixes=suffixes)
            self.searches[words, suffixes] = self.remembered(question, lambda: self._search(words, suffixes))
        return list(self.searches[words, suffixes])

    def _search(self, words: tuple[str, ...], suffixes: tuple[str, ...]) -> list[str]:
        needles = [word.encode() for word in words]

        def holds(path: str) -> bool:
            return path.endswith(suffixes) and any(map((self.read(path) or b"").__contains__, needles))

        if self._base is None:
            return list(filter(holds, self._paths))
        base, changed = self._base
        earlier = set(base.mentioning(*words, suffixes=suffixes))
        return [path for path in self._paths if (holds(path) if path in changed else path in earlier)]


def search_for(*words: str, suffixes: tuple[str, ...] = _PYTHON) -> Question:
    """The question that `Project.mentioning` answers, to be asked ahead."""
    return Project._search, words, suffixes


def once_per_project(
    function: Callable[Concatenate[Project, Arguments], Value],
) -> Callable[Concatenate[Project, Arguments], Value]:
    """Makes the project remember a function's result for each set of arguments."""

    @wraps(function)
    def remembering(project: Project, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        key = (remembering, *arguments, *named.items())
        return project.remembered(key, lambda: function(project, *arguments, **named))

    return remembering


def _absolute(path: StrPath) -> Path:
    """Folders are resolved, but not the last part, so that a link to a file is still seen as a link."""
    given = Path(os.path.abspath(os.fspath(path).replace("\\", "/")))
    return given.resolve() if given.is_dir() else given.parent.resolve() / given.name
