"""What each past commit touched in a file, in terms of the file as it is today.

Old versions are never parsed: today's line numbers are carried backwards through each commit's diff.
"""

import ast
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from splitter.errors import SplitterError
from splitter.history.log import OutOfTime, read_log
from splitter.history.repository import Repository, open_repository
from splitter.model.references import Function
from splitter.model.statements import first_line
from splitter.project import Project
from splitter.project.source import Source
from splitter.writing.alignment import shared_lines
from splitter.writing.patch import split_lines

NEARBY_DAYS = 14
MOST_COMMITS_WALKED = 5000
MOST_CHANGES = 300
# Git compares the whole file for each change, so a huge file gets fewer. Unlike a clock, this keeps plans repeatable.
MOST_BYTES_COMPARED = 100_000_000
MOST_SECONDS = 20.0

# How many lines away a rewritten line is looked for.
_REACH = 8
_WORD = re.compile(rb"\w+")
_HUNK = re.compile(rb"^@@ \S+ \+(\d+)(?:,(\d+))? @@.*\n((?:-.*\n)*)", re.MULTILINE)
_DIFF_OPTIONS = ("--patch", "--unified=0", "--inter-hunk-context=0", "--text", "--ignore-all-space", "--histogram")


class Change(NamedTuple):
    """A commit on the first-parent line. A merged branch counts as one change."""

    commit: str
    time: int
    author: str
    lines: tuple[int, ...]
    """The lines of today's file that it wrote, or whose forerunners it did."""
    names: frozenset[str]
    """The top-level definitions that hold those lines."""


class History(NamedTuple):
    changes: tuple[Change, ...] = ()
    """Newest first, without the commit that made the file."""
    note: str | None = None
    """Why history was skipped or cut short."""


class Contention(NamedTuple):
    """Pairs of changes, at most `days` apart, that touched the same file."""

    changes: int
    days: int
    before: int
    after: int


def read_changes(project: Project, path: str, progress: Callable[[str], None] = lambda message: None) -> History:
    """Never raises over git: whatever keeps history from being read becomes the note."""
    if (nothing := _without_history(project.root)) is not None:
        return nothing
    changes: list[Change] = []
    source = project.source(path)
    try:
        with open_repository(project.root) as repository:
            if repository.is_partial_clone:
                return History(note="History was not read: this is a partial clone, so git would have to download it.")
            for change in _changes(repository, source):
                changes.append(change)
                progress(f"Reading the history of {path}: {len(changes)} commits")
    except OutOfTime:
        return History(tuple(changes), f"Reading history was stopped after {MOST_SECONDS:.0f} seconds.")
    except SplitterError as error:
        return History(note=f"History was not read: {error}")
    return History(tuple(changes))


def contention(history: History, file_at: Callable[[int], str | None]) -> Contention:
    """How often nearby changes met in one file, and would have if each line had been in the file that it goes to.

    `file_at` gives `None` for lines that go to no one file, such as imports. A change to only those isn't counted.
    """
    touched = [(change.time, set(map(file_at, change.lines)) - {None}) for change in history.changes]
    counted = [(time, files) for time, files in touched if files]
    meetings = [
        not files.isdisjoint(other_files)
        for (time, files), (other_time, other_files) in combinations(counted, 2)
        if abs(time - other_time) <= NEARBY_DAYS * 86400
    ]
    return Contention(len(counted), NEARBY_DAYS, before=len(meetings), after=sum(meetings))


def _without_history(root: Path) -> History | None:
    """The answer, if there is nothing to read. It is found without GitPython, whose import would be the whole cost."""
    if not (root / ".git").exists():
        return History(note="History was not read: this is not a git repository.")
    command = ["git", "rev-parse", "--is-shallow-repository", "--verify", "--quiet", "HEAD~"]
    try:
        result = subprocess.run(command, cwd=root, capture_output=True)
    except OSError:
        return History(note="History was not read: git is not on PATH.")
    if result.stdout.startswith(b"true"):
        return History(note="History was not read: this is a shallow clone. `git fetch --unshallow` brings it.")
    return History() if result.returncode == 1 else None


def _changes(repository: Repository, source: Source) -> Iterator[Change]:
    entry = repository.entries("HEAD", [source.path]).get(source.path)
    if entry is None:
        return
    today = [line.strip() for line in source.raw.splitlines()]
    committed = [line.strip() for line in split_lines(repository.blob(entry.blob))]
    # For each line of the version at hand, the line that it has become today, or 0.
    heirs = [0] * len(committed)
    for old, new in shared_lines(committed, today):
        heirs[old] = new + 1
    counts = Counter(today)
    unique = {text: number for number, text in enumerate(today, 1) if text and counts[text] == 1}
    names_at = _names_by_line(source.tree)

    oldest = repository.find_commit(f"HEAD~{MOST_COMMITS_WALKED}")
    most = min(MOST_CHANGES, MOST_BYTES_COMPARED // (len(source.raw) + 1) + 1)
    options = ["--first-parent", "--diff-merges=first-parent", "--follow", f"--max-count={most}", *_DIFF_OPTIONS]
    for record in read_log(repository, [*options, f"{oldest}.." if oldest else "HEAD"], [source.path], MOST_SECONDS):
        if b"\n--- /dev/null\n" in record.body.partition(b"\n@@")[0]:
            return
        touched, heirs = _step_back(record.body, heirs, today, unique)
        if lines := tuple(sorted(line for line in touched if line and today[line - 1])):
            names = frozenset(name for line in lines for name in names_at.get(line, ()))
            yield Change(record.commit, record.time, record.author, lines, names)


def _step_back(
    patch: bytes, heirs: list[int], today: Sequence[bytes], unique: Mapping[bytes, int]
) -> tuple[set[int], list[int]]:
    """Today's lines that a patch touched, and the heirs of the lines of the version before it."""
    touched: set[int] = set()
    earlier: list[int] = []
    at = 0
    for hunk in _HUNK.finditer(patch):
        added = int(hunk[2] or 1)
        start = int(hunk[1]) - (1 if added else 0)
        removed = split_lines(hunk[3])
        written = heirs[start : start + added]
        # Indented lines that are deleted were part of the definition above them.
        if not added and start and re.match(rb"(-[ \t\r]*\n)*-[ \t]+\S", hunk[3]):
            written = [next((line for line in reversed(heirs[max(start - 3, 0) : start]) if line), 0)]
        touched.update(written)
        earlier += heirs[at:start]
        earlier += _heirs_of_removed(removed, {line: today[line - 1] for line in written if line}, unique)
        at = start + added
    return touched, earlier + heirs[at:]


def _heirs_of_removed(removed: Sequence[bytes], written: Mapping[int, bytes], unique: Mapping[bytes, int]) -> list[int]:
    """A line that is still in the file was only moved. Any other lives on in the likest line that took its place."""
    words = {line: set(_WORD.findall(text)) for line, text in written.items() if text}
    candidates = list(words)
    heirs, heir = [], 0
    for index, line in enumerate(removed):
        if moved_to := unique.get(line[1:].strip()):
            heir = moved_to
        elif candidates:
            middle, own = index * len(candidates) // len(removed), set(_WORD.findall(line))
            near = [candidates[middle], *candidates[max(middle - _REACH, 0) : middle + _REACH]]
            heir = max(near, key=lambda other: len(own & words[other]))
        heirs.append(heir)
    return heirs


def _names_by_line(tree: ast.Module) -> dict[int, tuple[str, ...]]:
    found: dict[int, tuple[str, ...]] = {}
    for node in tree.body:
        names: tuple[str, ...] = ()
        if isinstance(node, Function | ast.ClassDef):
            names = (node.name,)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = tuple(part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))
        found.update(dict.fromkeys(range(first_line(node), (node.end_lineno or 0) + 1), names))
    return found
