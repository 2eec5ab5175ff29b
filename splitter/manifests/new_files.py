"""Which new files hold which old file's code, and what that means for a list of paths or modules."""

import posixpath
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.project.globs import matcher
from splitter.project.modules import lineage


class Dialect(NamedTuple):
    """How one tool reads path patterns."""

    matches: Callable[[str, str], bool]
    """Takes a pattern and a path."""
    folder: str | None
    """What follows a folder's name to take in all it holds; `None` if each file must be named."""


def _gitignore(pattern: str, path: str) -> bool:
    try:
        return matcher((pattern,))(path)
    except (ValueError, re.error):
        return False


def _fnmatches(pattern: str, path: str) -> bool:
    pattern = pattern.removeprefix("./").rstrip("/")
    forms = (form for place in lineage(path)[:-1] for form in (place, f"/{place}", posixpath.basename(place)))
    return any(fnmatchcase(form, pattern) or fnmatchcase(form, pattern.replace("**/", "")) for form in forms)


def _globs(pattern: str, path: str) -> bool:
    return pattern in (".", "./") or _gitignore("/" + pattern.removeprefix("./").lstrip("/"), path)


def _globs_file(pattern: str, path: str) -> bool:
    return _globs(pattern, path) and ("**" in pattern or pattern.removeprefix("./").count("/") == path.count("/"))


GITIGNORE = Dialect(_gitignore, "/")
FNMATCH = Dialect(_fnmatches, "/*")
GLOB = Dialect(_globs, "")
FILE_GLOB = Dialect(_globs_file, None)


def inside(path: str, folder: str) -> str | None:
    """Gives a path relative to a folder, if it lies there."""
    if not folder:
        return path
    return path[len(folder) + 1 :] if path.startswith(f"{folder}/") else None


def top_part(path: str, folder: str) -> str:
    """The file or folder in `folder` that is or holds `path`; empty if it lies elsewhere."""
    return (inside(path, folder) or "").partition("/")[0]


def joined(folder: str, path: str) -> str:
    normal = posixpath.normpath(posixpath.join(folder, path))
    return "" if normal == "." else normal


class NewFiles:
    def __init__(self, project: Project, changes: Sequence[FileChange], folder: tuple[str, str] | None) -> None:
        self.project = project
        self.later = project.after(changes)
        self.moved_folder = folder
        self.created = [change.path for change in changes if change.before is None and change.after is not None]
        self.gone = {change.path for change in changes if change.after is None}
        self.renamed = {change.origin: change.path for change in changes if change.origin and change.renamed}
        self.of: dict[str, list[str]] = {}
        """The new files of each origin, its successor first."""
        for change in sorted(changes, key=lambda change: (not change.renamed, change.path)):
            if change.origin and change.path in self.created:
                self.of.setdefault(change.origin, []).append(change.path)
        self.notes: list[str] = []

    @cached_property
    def _old_folders(self) -> set[str]:
        folders = {path.rpartition("/")[0] for path in self.project.paths()}
        return {ancestor for folder in folders for ancestor in lineage(folder)}

    def is_new_folder(self, folder: str) -> bool:
        return folder not in self._old_folders

    def is_emptied(self, folder: str) -> bool:
        return any(inside(path, folder) for path in self.gone) and not any(
            inside(path, folder) for path in self.later.paths()
        )

    def widest(self, origin: str, new_file: str) -> str:
        """The outermost new folder around `new_file` that holds only this origin's code; else `new_file` itself."""
        if self.renamed.get(origin) == new_file and posixpath.basename(new_file) != "__init__.py":
            return new_file
        foreign = [path for other, paths in self.of.items() if other != origin for path in paths]
        folders = (folder for folder in reversed(lineage(new_file)[1:]) if self.is_new_folder(folder))
        return next((folder for folder in folders if not any(inside(path, folder) for path in foreign)), new_file)

    def follow_patterns(self, patterns: Sequence[str], base: str, dialect: Dialect) -> list[list[str]]:
        """For each pattern of a list, those to put in its place so that the list covers what it did."""
        result = [self.moved_pattern(pattern, base) for pattern in patterns]
        for index, pattern in enumerate(patterns):
            # A rule for every `__init__.py` is about that role, which the new files don't take over.
            if pattern.startswith("!") or re.fullmatch(r"[*/]*(__init__|__main__|conftest)\.pyi?", pattern):
                continue
            for origin, files in self.of.items():
                if not (old := inside(origin, base)) or not dialect.matches(pattern, old):
                    continue
                for new_file in files:
                    new = inside(new_file, base)
                    if new and not any(dialect.matches(kept, new) for group in result for kept in group):
                        result[index].append(self.pattern_for(origin, new_file, base, dialect, like=pattern))
                if origin in self.gone and pattern in result[index] and self._is_spent(pattern, old, base, dialect):
                    result[index].remove(pattern)
        return result

    def moved_pattern(self, pattern: str, base: str) -> list[str]:
        """Updates a pattern that names the moved folder."""
        if not self.moved_folder:
            return [pattern]
        old, new = (inside(folder, base) for folder in self.moved_folder)
        found = old and new and re.fullmatch(rf"(!?(?:\.?/|\*+/)?){re.escape(old)}(/.*)?", pattern)
        if not found:
            return [pattern]
        moved = f"{found[1]}{new}{found[2] or ''}"
        names_the_rest = not (found[2] or "").strip("/*") and not self.is_emptied(self.moved_folder[0])
        return [pattern, moved] if names_the_rest else [moved]

    def pattern_for(self, origin: str, new_file: str, base: str, dialect: Dialect, like: str) -> str:
        """A pattern that covers `new_file`, and begins as the pattern `like` does."""
        widest = new_file if dialect.folder is None else self.widest(origin, new_file)
        lead = re.match(r"\.?/|\*+/(?=.*/)|", like)
        assert lead
        return f"{lead[0]}{inside(widest, base)}{'' if widest == new_file else dialect.folder}"

    def _is_spent(self, pattern: str, old: str, base: str, dialect: Dialect) -> bool:
        """Whether a pattern names the old file, and no other."""
        name = posixpath.basename(old)
        if posixpath.basename(pattern) != name:
            return False
        others = (inside(path, base) for path in self.later.paths() if path.endswith(name))
        return not any(dialect.matches(pattern, other) for other in others if other)

    def follow_modules(self, patterns: Sequence[str], wildcards: bool) -> list[list[str]]:
        """Does `follow_patterns` for dotted names. Without `wildcards`, a package's name covers its modules."""

        def matches(pattern: str, name: str) -> bool:
            expression = re.escape(pattern).replace(r"\.\*", r"(\..+)?").replace(r"\*", ".+")
            return bool(re.fullmatch(expression if wildcards else rf"{expression}(\..+)?", name))

        result = [[pattern] for pattern in patterns]
        for origin, files in self.of.items():
            if not origin.endswith(".py"):
                continue
            old = self.project.modules.name_of(origin)
            successor = self.later.modules.name_of(self.renamed.get(origin, origin))
            for pattern, group in zip(patterns, result, strict=True):
                if not matches(pattern, old):
                    continue
                if successor != old and pattern in (old, f"{old}.*"):
                    group.append(successor + pattern.removeprefix(old))
                    if origin in self.gone and pattern in group:
                        group.remove(pattern)
                for name in map(self.later.modules.name_of, files):
                    if any(matches(kept, name) for other in result for kept in other):
                        continue
                    if old in group and name.startswith(f"{old}.") and not origin.endswith("__init__.py"):
                        group[group.index(old)] = f"{old}.*"
                    else:
                        group.append(name)
        return result
