"""The folders in which old and new code run: the project's own, or a scratch copy of it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from splitter.phrases import some_of
from splitter.project import Project
from splitter.project.files import DiskFiles
from splitter.writing.files import folders_above, remove, remove_if_empty

_LARGEST_COPY = 1_000_000


@dataclass(frozen=True)
class Tree:
    """One folder that holds the old or the new code in turn, so that paths are the same for both."""

    root: Path
    show: Callable[[bool], None]
    """Puts the new code there if given `True`, and else the old."""


@contextmanager
def in_place(project: Project, paths: Sequence[str], write: Callable[[bool], None], notes: list[str]) -> Iterator[Tree]:
    """The project's own folder. Files that get written there, other than `paths`, are named in `notes`."""

    def stamps() -> set[tuple[str, int]]:
        return {(path, _stamp(project.root / path)) for path in set(DiskFiles(project.root).paths()) - set(paths)}

    earlier = stamps()
    yield Tree(project.root, write)
    if written := sorted(path for path, _ in stamps() - earlier):
        notes.append(f"The imports wrote {some_of(written, 5)}, which splitter neither commits nor takes back.")


@contextmanager
def scratch_copy(before: Project, after: Project, paths: Sequence[str], notes: list[str]) -> Iterator[Tree]:
    """A copy of the project in which `paths` can be switched. Files written there are kept, and named in `notes`.

    Folders without Python code, ignored folders and large files are links to the real ones.
    """
    real = before.root
    with tempfile.TemporaryDirectory(prefix="splitter-") as scratch:
        root = Path(scratch).resolve() / real.name
        root.mkdir()
        for neighbour in _listed(real.parent):
            if neighbour != real and not root.is_relative_to(neighbour):
                (root.parent / neighbour.name).symlink_to(neighbour)
        switched = set(paths)
        folders = set(folders_above([*switched, *before.python_paths, *after.python_paths]))
        copies = dict(_copy(real, root, "", folders, switched))

        def show(is_new: bool) -> None:
            for path in switched:
                remove(root / path)
            for folder in reversed(folders_above(switched)):
                remove_if_empty(root / folder)
            for path in switched:
                if (content := (after if is_new else before).read(path)) is not None:
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                    (root / path).write_bytes(content)

        try:
            yield Tree(root, show)
        finally:
            if written := [
                path for path in _files(root) if path not in switched and _stamp(root / path) != copies.get(path)
            ]:
                kept = Path(tempfile.mkdtemp(prefix="splitter-written-"))
                for path in written:
                    (kept / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(root / path, kept / path)
                notes.append(f"The imports wrote {some_of(written, 5)} in a scratch copy. These are kept in {kept}.")


def _copy(real: Path, root: Path, folder: str, folders: set[str], left_out: set[str]) -> Iterator[tuple[str, int]]:
    """Copies a folder, and yields each file that it copied with its time."""
    for source in _listed(real / folder):
        path = f"{folder}/{source.name}".lstrip("/")
        if path in left_out or source.name == "__pycache__":
            continue
        if path in folders and source.is_dir():
            (root / path).mkdir()
            yield from _copy(real, root, path, folders, left_out)
        elif source.is_file() and os.access(source, os.R_OK) and _is_worth_copying(source):
            shutil.copy2(source, root / path)
            yield path, _stamp(root / path)
        else:
            (root / path).symlink_to(source)


def _is_worth_copying(file: Path) -> bool:
    return file.suffix == ".py" or (not file.is_symlink() and file.stat().st_size < _LARGEST_COPY)


def _listed(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if os.access(folder, os.R_OK) else []


def _files(root: Path) -> list[str]:
    found = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return sorted(path.relative_to(root).as_posix() for path in found if not path.is_symlink())


def _stamp(file: Path) -> int:
    return file.stat().st_mtime_ns
