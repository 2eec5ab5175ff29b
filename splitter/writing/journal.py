"""The journal: all that is needed to put a project back. Once its change is made, it is the record for undo."""

import hashlib
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from splitter.errors import SplitterError
from splitter.writing.files import Version, folders_above, sync_folder, write_file

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Commits:
    """Where a change's commits go. Without a branch, the head is detached; without a tip, they aren't all made."""

    branch: str | None
    base: str
    tip: str | None = None


@dataclass(frozen=True)
class JournalFile:
    before: Version | None
    written: tuple[str | None, ...]
    """The digest of each version that the change gives the file, the final one last."""
    executable: bool
    """Whether the final version is."""


@dataclass(frozen=True)
class Journal:
    titles: tuple[str, ...]
    files: Mapping[str, JournalFile]
    folders: Mapping[str, int]
    """The modes of the folders above the files. One that is not listed was not there."""
    commits: Commits | None = None


def digest(version: Version | None) -> str | None:
    return hashlib.sha256(version.content).hexdigest() if version else None


def save_journal(path: Path, journal: Journal) -> None:
    stored = {
        "version": FORMAT_VERSION,
        "titles": journal.titles,
        "files": {
            name: {
                "before": file.before and {"base64": b64encode(file.before.content).decode(), "mode": file.before.mode},
                "written": file.written,
                "executable": file.executable,
            }
            for name, file in journal.files.items()
        },
        "folders": journal.folders,
        "commits": journal.commits and asdict(journal.commits),
    }
    # It may hold copies of files that only their owner can read.
    write_file(path, json.dumps(stored).encode(), mode=0o600)
    sync_folder(path.parent)


def load_journal(path: Path) -> Journal:
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] != FORMAT_VERSION:
            raise SplitterError(
                f"{path} has format version {stored['version']}, and this splitter reads version {FORMAT_VERSION}. "
                "Use the splitter that wrote it, or delete it to keep the files as they are."
            )
        files = {name: _load_file(file) for name, file in stored["files"].items()}
        modes = stored["folders"]
        folders = {name: _load_mode(modes[name]) for name in folders_above(files) if name in modes}
        commits = _load_commits(stored["commits"]) if stored["commits"] else None
        return Journal(tuple(map(str, stored["titles"])), files, folders, commits)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise SplitterError(f"{path} is damaged. Delete it to keep the files as they are.") from None


def _load_file(stored: Any) -> JournalFile:
    old = stored["before"]
    before = Version(b64decode(old["base64"], validate=True), _load_mode(old["mode"])) if old else None
    *earlier, final = stored["written"]
    return JournalFile(before, (*earlier, final), bool(stored["executable"]))


def _load_mode(stored: Any) -> int:
    return int(stored) & 0o7777


def _load_commits(stored: Any) -> Commits:
    commits = Commits(**stored)
    ids = (commits.base, commits.tip or commits.base)
    if not all(re.fullmatch("[0-9a-f]{40,64}", commit) for commit in ids):
        raise ValueError(commits)
    return commits
