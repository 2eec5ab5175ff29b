"""Keeps what a search of a large project found out about a class, so that `apply` needn't repeat that of `plan`."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from splitter.mixins.classes import ClassBody
from splitter.mixins.readers import Sighting
from splitter.planning.stored import FILE_NAME
from splitter.project import Project
from splitter.project.cache import CacheFile

_BYTES_WORTH_SAVING = 2_000_000


def cached_sightings(project: Project, owner: ClassBody, search: Callable[[], Iterable[Sighting]]) -> list[Sighting]:
    """Returns an earlier search's result if all that it could have read is the same, and else searches."""
    if sum(len(project.read(path) or b"") for path in project.python_paths) < _BYTES_WORTH_SAVING:
        return list(search())
    file, key = CacheFile("mixins", project.root), f"{owner.source.path}:{owner.node.lineno}"
    code = project.remembered("digest of the code", lambda: _digest_of_code(project))
    entries = file.load().get(code, {})
    with suppress(KeyError, TypeError, ValueError):
        others, digest, rows = entries[key]
        if digest == _digest_of(project, others):
            return [Sighting(method, reason, place and (place[0], place[1])) for method, reason, place in rows]
    found = list(search())
    others = sorted(filter(_is_input, project.other_paths_read))
    file.save({code: {**entries, key: (others, _digest_of(project, others), found)}})
    return found


def _digest_of_code(project: Project) -> str:
    """Covers splitter itself, the import roots, which files the project has, and the text of the Python ones."""
    paths = list(filter(_is_input, project.paths()))
    parts = (_digest_of_splitter(), project.settings.roots, paths, _digest_of(project, project.python_paths))
    return sha256(ascii(parts).encode()).hexdigest()


@cache
def _digest_of_splitter() -> str:
    files = sorted(file for pattern in ("*.py", "*.toml") for file in Path(__file__).parents[1].rglob(pattern))
    return sha256(b"\0".join([sys.version.encode(), *map(Path.read_bytes, files)])).hexdigest()


def _digest_of(project: Project, paths: Iterable[str]) -> str:
    texts = map(project.read, paths)
    return sha256(b"".join(sha256(text or b"").digest() + bytes([text is None]) for text in texts)).hexdigest()


def _is_input(path: str) -> bool:
    """The plan is written between the two searches."""
    return path.rpartition("/")[2] != FILE_NAME
