"""splitter's own folder, with the lock, the journal and the records for undo."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from splitter.errors import Refusal
from splitter.project import StrPath
from splitter.project.files import PROJECT_MARKERS, find_root
from splitter.writing.files import remove, sync_folder, write_file

STATE_FOLDER = ".splitter"
UNDO_DEPTH = 10


class Busy(Refusal):
    """Another run holds the lock."""


class State:
    """Kept in git's folder, where `git status` doesn't look; outside git, in a folder that ignores itself."""

    def __init__(self, root: Path) -> None:
        git_dir = find_git_dir(root)
        self.root = root
        self.folder = git_dir / "splitter" if git_dir else root / STATE_FOLDER
        self.journal = self.folder / "journal.json"

    def undo_records(self) -> list[Path]:
        """Oldest first."""
        records = [path for path in self.folder.glob("undo-*.json") if _number(path)]
        return sorted(records, key=_number)

    def keep_journal_for_undo(self) -> None:
        """Turns the journal into a record for `undo`.

        This one rename is the moment at which a change counts as made.
        """
        earlier = self.undo_records()
        os.replace(self.journal, self.folder / f"undo-{_number(earlier[-1]) + 1 if earlier else 1}.json")
        sync_folder(self.folder)
        with suppress(OSError):
            for record in earlier[: 1 - UNDO_DEPTH]:
                remove(record)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The system lets go of the lock when a process dies, so none is ever stale."""
        if self.folder.is_symlink() or (self.folder / "lock").is_symlink():
            raise Refusal(f"{self.folder} is or holds a symbolic link, but splitter needs it for itself. Remove it.")
        lock, ignore = self.folder / "lock", self.folder / ".gitignore"
        descriptor = None
        try:
            descriptor = self._acquire(lock)
            if self.folder.name == STATE_FOLDER and not ignore.exists():
                write_file(ignore, b"*\n")
            yield
        finally:
            if descriptor is not None:
                with suppress(OSError):
                    for draft in self.folder.glob(".splitter-*.tmp"):
                        remove(draft)
                    if set(os.listdir(self.folder)) <= {lock.name, ignore.name}:
                        remove(ignore)
                    remove(lock)
                os.close(descriptor)
            with suppress(OSError):
                os.rmdir(self.folder)

    def _acquire(self, lock: Path) -> int:
        # A run that is ending deletes the lock file and its folder, so what was opened may be gone once it is held.
        for _ in range(3):
            self.folder.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
                if _try_lock(descriptor) and _is_at(descriptor, lock):
                    return descriptor
                os.close(descriptor)
        raise Busy(f"another splitter run is changing {self.root}. Wait for it to end, and run again.")


def state_around(start: StrPath) -> State:
    """Finds a project's state. With no file to mark the root, it may lie in a folder above."""
    place = Path(os.path.abspath(start))
    place = place.resolve() if place.is_dir() else place.parent.resolve() / place.name
    root = find_root(place)
    if not any((root / marker).exists() for marker in (".git", *PROJECT_MARKERS)):
        root = next((folder for folder in (place, *place.parents) if _holds_own_state(folder)), root)
    return State(root)


def find_git_dir(root: Path) -> Path | None:
    """Found without running git, since every command looks here for a journal."""
    git_dir = root / ".git"
    if git_dir.is_file():
        git_dir = root / os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip()
    return git_dir.resolve() if (git_dir / "HEAD").exists() else None


def _holds_own_state(folder: Path) -> bool:
    state = folder / STATE_FOLDER
    return state.is_dir() and (not hasattr(os, "getuid") or state.stat().st_uid == os.getuid())


def _number(record: Path) -> int:
    digits = record.stem.removeprefix("undo-")
    return int(digits) if digits.isdecimal() else 0


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
