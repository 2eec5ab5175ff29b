"""Single files: reading one with its mode, replacing one in a single step, and clearing up around it."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from splitter.errors import Refusal

EXECUTABLE = 0o111
_CACHE = "__pycache__"


class Version(NamedTuple):
    """What a file holds. Without a mode, it gets the one that new files get on this machine."""

    content: bytes
    mode: int | None = None

    @property
    def executable(self) -> bool:
        return bool((self.mode or 0) & stat.S_IXUSR)


def read_version(path: Path) -> Version | None:
    try:
        with open(path, "rb") as file:
            return Version(file.read(), stat.S_IMODE(os.fstat(file.fileno()).st_mode))
    except (FileNotFoundError, NotADirectoryError):
        return None


def write_file(path: Path, content: bytes, mode: int | None = None) -> None:
    """Write a whole file or nothing. A file that is there keeps its mode; a link is never followed."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise Refusal("this is a link, a folder or a device, so it is not written over. Name a plain file.", str(path))
    draft = path.with_name(f".splitter-{os.urandom(6).hex()}.tmp")
    with naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if mode is None and path.exists():
            mode = stat.S_IMODE(path.stat().st_mode)
        try:
            write_draft(draft, Version(content, mode), path)
            os.replace(draft, path)
        finally:
            remove(draft)


def write_draft(draft: Path, version: Version, target: Path) -> None:
    """Put on the disk a new file that is ready to be renamed to `target`."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    with open(os.open(draft, flags, 0o666 if version.mode is None else 0o600), "wb") as file:
        file.write(version.content)
        file.flush()
        os.fsync(file.fileno())
    if hasattr(os, "chown"):
        # Only some users may give a file away, and a new file has no owner to keep.
        with suppress(OSError):
            owner = target.stat()
            os.chown(draft, owner.st_uid, owner.st_gid)
    if version.mode is not None:
        os.chmod(draft, version.mode)


def remove(path: Path) -> None:
    if os.path.lexists(path):
        os.unlink(path)


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder survive a power cut, where the system offers that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Let a failure name the file that the user knows, rather than its draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def folders_above(paths: Iterable[str]) -> list[str]:
    """Every folder on the way from the root to the paths, outermost first."""
    return sorted({str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]})


def drop_bytecode(source: Path) -> None:
    """Deletes a file's bytecode, which Python trusts if the size and second of writing match, as after an undo."""
    if source.suffix == ".py":
        _drop_cached(source.parent, f"{source.stem}.")


def remove_if_empty(folder: Path) -> None:
    """Removes a folder that holds nothing but bytecode, and would still import as a namespace package."""
    if folder.is_dir() and set(os.listdir(folder)) <= {_CACHE}:
        _drop_cached(folder, "")
        with suppress(OSError):
            os.rmdir(folder / _CACHE)
        if not os.listdir(folder):
            os.rmdir(folder)


def _drop_cached(folder: Path, prefix: str) -> None:
    cache = folder / _CACHE
    if cache.is_dir() and not cache.is_symlink():
        # A cache that another user owns is no reason to stop.
        with suppress(PermissionError):
            for name in os.listdir(cache):
                if name.startswith(prefix) and name.endswith(".pyc"):
                    os.unlink(cache / name)
