"""How often each file has changed, and by how many people."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from time import time

from splitter.errors import UsageError
from splitter.history.blame import MARK
from splitter.history.log import OutOfTime, read_log
from splitter.history.repository import Repository

MOST_COMMITS = 10_000
MOST_SECONDS = 60.0
_MOVE = re.compile(r"(?m)^\W*From\s(\S+\.py)\sto\s(\S+\.py):")
"""How the commits of a split say what moved. Git takes a small piece of a big file for a new one."""


@dataclass(frozen=True)
class Churn:
    """The author of each commit to a file, under the file's name of today. A split's modules inherit the source's."""

    authors: Mapping[str, list[str]] = field(default_factory=dict)
    commits: int = 0
    notes: tuple[str, ...] = ()


def read_churn(repository: Repository, since: str | None, progress: Callable[[str], None]) -> Churn:
    if repository.head() is None:
        return Churn(notes=("There are no commits yet, so files are ranked by size alone.",))
    renames = "--find-renames=100%" if repository.is_partial_clone else "--find-renames"
    options = ["--date-order", "--root", "--name-status", "-z", renames, "-l200"]
    # Side commits that keep blame rename one file to many, and change nothing.
    options += ["--invert-grep", "--fixed-strings", f"--grep={MARK}", f"--max-count={MOST_COMMITS}"]
    options += [_age_option(repository, since)] if since is not None else []
    authors: dict[str, list[str]] = {}
    heirs: dict[str, set[str]] = {}
    """For a path as it was, the files that hold its code today."""
    read, commits, notes = 0, 0, []
    try:
        for read, record in enumerate(read_log(repository, [*options, "HEAD"], (), MOST_SECONDS), 1):
            files, moves = list(_files(record.body)), _MOVE.findall(record.message)
            touched = {*(new for _, new in files), *(path for move in moves for path in move)}
            for heir in {today for path in touched for today in heirs.get(path, [path])}:
                authors.setdefault(heir, []).append(record.author)
            heirs |= {old: heirs.get(new, {new}) for old, new in files}
            for source, destination in moves:
                holders = (source, destination, f"{source.removesuffix('.py')}/__init__.py")
                heirs[source] = {today for path in holders for today in heirs.get(path, [path])}
            commits += bool(touched)
            if read % 100 == 0:
                progress(f"Reading history: {read} commits")
    except OutOfTime:
        notes.append(f"Reading history was stopped after {MOST_SECONDS:.0f} seconds.")
    if read == MOST_COMMITS:
        notes.append(f"Only the latest {MOST_COMMITS:,} commits are counted.")
    if repository.is_shallow:
        notes.append("This is a shallow clone, so older commits are missing. `git fetch --unshallow` brings them.")
    return Churn(authors, commits, tuple(notes))


def _age_option(repository: Repository, since: str) -> str:
    option = repository.text("rev-parse", f"--since={since}")
    # Git takes any date that it can't read for the present moment.
    if abs(int(option.removeprefix("--max-age=")) - time()) < 5:
        raise UsageError(f"`{since}` is not a date in the past. Give one such as 2025-01-31, or '6 months ago'.")
    return option


def _files(body: bytes) -> Iterator[tuple[str, str]]:
    """Each file of a commit, by its name before and after."""
    fields = iter(os.fsdecode(body).lstrip("\0\n").split("\0"))
    for status in filter(None, fields):
        old = next(fields)
        yield old, next(fields) if status.startswith("R") else old
