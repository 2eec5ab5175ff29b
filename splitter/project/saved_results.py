"""Keeps results between runs, for as long as everything that they could have been computed from is the same."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from splitter.project import Project, once_per_project
from splitter.project.cache import CacheFile
from splitter.project.files import PLAN_FILE


class SavedResults:
    """One table of JSON values. They are keyed by content, so no clock or checkout can make one stale."""

    def __init__(self, name: str, project: Project) -> None:
        self._project = project
        self._file = CacheFile(name, project.root)

    def load(self, key: str) -> Any:
        """Returns `None` if there is no such result, or if it may be out of date."""
        with suppress(KeyError, TypeError, ValueError):
            others, digest, value = self._current_entries()[key]
            if digest == _digest_of_files(self._project, others):
                return value
        return None

    def save(self, key: str, value: object) -> None:
        project = self._project
        others = sorted(filter(_is_input, project.paths_read().difference(project.python_paths)))
        entries = {**self._current_entries(), key: (others, _digest_of_files(project, others), value)}
        self._file.save({digest_of_code(project): entries})

    def _current_entries(self) -> dict[str, Any]:
        stored = self._file.load()
        entries = stored.get(digest_of_code(self._project)) if stored else None
        return entries if isinstance(entries, dict) else {}


@once_per_project
def digest_of_code(project: Project) -> str:
    """Covers splitter itself, the import roots, which files the project has, and the text of the Python ones."""
    paths = list(filter(_is_input, project.paths()))
    parts = (_digest_of_splitter(), project.settings.roots, paths, _digest_of_files(project, project.python_paths))
    return sha256(ascii(parts).encode()).hexdigest()


@cache
def _digest_of_splitter() -> str:
    folders = (each for each in os.walk(Path(__file__).parents[1]) if not each[0].endswith("__pycache__"))
    files = sorted(f"{folder}/{name}" for folder, _, names in folders for name in names)
    return sha256(b"\0".join([sys.version.encode(), *(Path(file).read_bytes() for file in files)])).hexdigest()


def _digest_of_files(project: Project, paths: Iterable[str]) -> str:
    texts = map(project.read, paths)
    return sha256(b"".join(sha256(text or b"").digest() + bytes([text is None]) for text in texts)).hexdigest()


def _is_input(path: str) -> bool:
    """The plan is written between a run that saves and one that loads."""
    return path.rpartition("/")[2] != PLAN_FILE
