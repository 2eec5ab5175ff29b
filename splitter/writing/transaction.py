"""Changing many files as one: the journal is written first, and stays until the change is made or taken back."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path

from splitter.writing.destinations import check_contained
from splitter.writing.files import (
    Version,
    drop_bytecode,
    folders_above,
    naming,
    read_version,
    remove,
    remove_if_empty,
    sync_folder,
    write_draft,
    write_file,
)
from splitter.writing.journal import Commits, Journal, JournalFile, digest, save_journal
from splitter.writing.state import State
from splitter.writing.steps import Route, Tree, edited_meanwhile


class Transaction:
    """One change in the making. The caller holds the lock."""

    def __init__(self, state: State, route: Route, commits: Commits | None) -> None:
        self.state = state
        self.journal = _journal_of(state.root, route, commits)
        self._expected = dict(route.before)
        self._meant = dict(route.before)
        self._touched: set[str] = set()

    def begin(self) -> None:
        save_journal(self.state.journal, self.journal)

    def write(self, tree: Tree) -> None:
        """Bring the files to these versions. Raises `Refusal` rather than write over someone's edit."""
        root = self.state.root
        changed = {path: version for path, version in tree.items() if version != self._meant[path]}

        def claim(path: str) -> None:
            check_contained(root, path)
            self._check_unedited(path)
            self._touched.add(path)

        _replace_files(root, changed, claim)
        self._meant.update(changed)
        self._expected.update(changed)
        for folder in reversed(folders_above(path for path, version in changed.items() if version is None)):
            remove_if_empty(root / folder)

    def check_unedited(self) -> None:
        """Raises `Refusal` if any file of the change is no longer as it was written."""
        for path in self._expected:
            self._check_unedited(path)

    def _check_unedited(self, path: str) -> None:
        found, expected = read_version(self.state.root / path), self._expected[path]
        if (found and found.content) != (expected and expected.content):
            raise edited_meanwhile(path)

    def adopt(self, paths: Iterable[str]) -> None:
        """Count what a commit hook made of these files as part of the change."""
        files = dict(self.journal.files)
        for path in paths:
            self._expected[path] = found = read_version(self.state.root / path)
            written, meant = files[path].written, digest(self._meant[path])
            is_final = written[-1] == meant
            written = (*written, digest(found)) if is_final else (digest(found), *written)
            files[path] = replace(files[path], written=written)
        self._update(replace(self.journal, files=files))

    def finish(self, commits: Commits | None) -> None:
        self._update(replace(self.journal, commits=commits))
        self.state.keep_journal_for_undo()

    def roll_back(self) -> Path | None:
        """Put back what was written. Edits made since then are first copied to a folder, which is returned."""
        root = self.state.root
        edited = edited_files(root, self.journal, self._touched)
        saved = Path(tempfile.mkdtemp(prefix="saved-", dir=self.state.folder)) if edited else None
        for path in edited:
            if saved and (version := read_version(root / path)):
                write_file(saved / path, version.content, version.mode)
        restore(self.state, self.journal, self._touched)
        return saved

    def _update(self, journal: Journal) -> None:
        if journal != self.journal:
            save_journal(self.state.journal, journal)
            self.journal = journal


def edited_files(root: Path, journal: Journal, paths: Collection[str]) -> list[str]:
    """Those of the files that hold something which is neither their old text nor any that the change gave them."""
    edited = []
    for path in sorted(paths):
        check_contained(root, path)
        file, found = journal.files[path], read_version(root / path)
        if found and digest(found) not in (digest(file.before), *file.written):
            edited.append(path)
    return edited


def restore(state: State, journal: Journal, paths: Collection[str]) -> None:
    """Give these files their old versions, and drop the journal. If this is cut short, it can be done again."""
    root = state.root
    for path in journal.files:
        if path in paths:
            check_contained(root, path)
        if not any((root / folder).is_symlink() for folder in folders_above([path])):
            remove(_draft_of(root / path))
    old = {path: journal.files[path].before for path in sorted(paths)}
    differing = {path: version for path, version in old.items() if read_version(root / path) != version}
    for folder in folders_above(paths):
        if folder in journal.folders and not (root / folder).exists():
            os.mkdir(root / folder, journal.folders[folder])
            os.chmod(root / folder, journal.folders[folder])
    # New files go first: on a full disk, the old ones need their room.
    _replace_files(root, {path: None for path, version in differing.items() if version is None})
    _replace_files(root, {path: version for path, version in differing.items() if version})
    for folder in reversed(folders_above(journal.files)):
        if folder not in journal.folders and (root / folder).resolve() == root / folder:
            remove_if_empty(root / folder)
    remove(state.journal)


def _replace_files(root: Path, tree: Tree, claim: Callable[[str], None] = lambda path: None) -> None:
    """Write drafts of all files before renaming any, so that a full disk shows while the tree is still whole."""
    for path, version in tree.items():
        if version:
            check_contained(root, path)
            with naming(Path(path)):
                _write_draft_of(root / path, version)
    for path, version in sorted(tree.items(), key=lambda item: item[1] is None):
        claim(path)
        with naming(Path(path)):
            drop_bytecode(root / path)
            if version:
                os.replace(_draft_of(root / path), root / path)
            else:
                remove(root / path)
    for folder in ["", *folders_above(tree)] if tree else []:
        sync_folder(root / folder)


def _write_draft_of(target: Path, version: Version) -> None:
    if not target.parent.exists():
        target.parent.mkdir(parents=True)
    remove(_draft_of(target))
    write_draft(_draft_of(target), version, target)


def _draft_of(target: Path) -> Path:
    """The name follows from the target's, so that the run after a crash can find it."""
    return target.with_name(f".splitter-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:12]}.tmp")


def _journal_of(root: Path, route: Route, commits: Commits | None) -> Journal:
    steps = route.steps if commits else route.steps[-1:]
    files = {}
    for path, before in route.before.items():
        final = route.after[path]
        earlier = dict.fromkeys(step.tree[path] for step in steps if step.tree[path] not in (before, final))
        files[path] = JournalFile(before, (*map(digest, earlier), digest(final)), bool(final and final.executable))
    present = (folder for folder in folders_above(files) if (root / folder).exists())
    folders = {folder: stat.S_IMODE((root / folder).stat().st_mode) for folder in present}
    return Journal(tuple(step.change.title for step in route.steps), files, folders, commits)
