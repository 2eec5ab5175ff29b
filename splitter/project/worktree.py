"""Asks git about a working tree: its files, what it ignores, and their attributes.

Git is run directly, since importing GitPython takes longer than a whole size check.
"""

import os
import subprocess
import weakref
from contextlib import suppress
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import NamedTuple

_SKIPPED = "S "


class IgnoreRule(NamedTuple):
    path: str
    line: int
    pattern: str


class WorkTree:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._processes: dict[tuple[object, ...], subprocess.Popen[bytes]] = {}
        self._binary: dict[str, bool] = {}
        weakref.finalize(self, _close, self._processes)

    @cached_property
    def _listing(self) -> list[str] | None:
        """Each path after its status letter; `None` if git doesn't answer for this folder."""
        if not (self._root / ".git").exists():
            return None
        command = ["git", "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"]
        try:
            output = subprocess.run(command, cwd=self._root, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return None
        return os.fsdecode(output).split("\0")

    def paths(self) -> set[str] | None:
        """Tracked and untracked files, without those that git ignores; `None` outside a repository."""
        if self._listing is None:
            return None
        root = str(self._root)
        return {row[2:] for row in self._listing if os.path.isfile(f"{root}/{row[2:]}")} | self.outside_checkout

    @cached_property
    def outside_checkout(self) -> frozenset[str]:
        """The tracked files that a sparse checkout leaves off the disk."""
        skipped = (row[2:] for row in self._listing or () if row.startswith(_SKIPPED))
        return frozenset(path for path in skipped if "\n" not in path and not os.path.lexists(self._root / path))

    def is_binary(self, path: str) -> bool:
        """Judges a file on the disk as git does, by a NUL near its start."""
        if path not in self._binary:
            self._binary[path] = False
            with suppress(OSError), open(f"{self._root}/{path}", "rb", buffering=0) as file:
                self._binary[path] = b"\0" in file.read(1000)
        return self._binary[path]

    def staged_bytes(self, path: str) -> bytes | None:
        answer = self._ask(("cat-file", "--batch"), os.fsencode(f":./{path}\n"))
        *_, kind, size = answer.readline().split() or [b"", b""]
        return answer.read(int(size) + 1)[:-1] if kind == b"blob" else None

    def ignoring_rule(self, path: str) -> IgnoreRule | None:
        """The rule by which git would ignore a new file at this path."""
        rules, line, pattern, _ = self._fields(("check-ignore", "--verbose", "--non-matching"), path, 4)
        return IgnoreRule(rules, int(line), pattern) if pattern and not pattern.startswith("!") else None

    def attribute(self, path: str, name: str) -> str:
        """`set`, `unset`, `unspecified` or the attribute's value."""
        return self._fields(("check-attr", name), path, 3)[2] or "unspecified"

    def _fields(self, command: tuple[str, ...], path: str, count: int) -> list[str]:
        """The fields of git's answer about one path; empty ones where it gives none."""
        data = b""
        if self._listing is not None:
            answer = self._ask((command[0], "-z", "--stdin", *command[1:]), os.fsencode(f"./{path}\0"))
            while data.count(b"\0") < count and (more := answer.read1()):
                data += more
        return [*os.fsdecode(data).split("\0"), *[""] * count][:count]

    def _ask(self, command: tuple[str, ...], question: bytes) -> BufferedReader:
        """One process answers all questions of a kind. Git ends it at a path that it objects to."""
        key = (os.getpid(), *command)  # A forked process must not talk to its parent's.
        process = self._processes.get(key)
        if process is None:
            pipe = subprocess.PIPE
            process = self._processes[key] = subprocess.Popen(
                ["git", *command],
                cwd=self._root,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "GIT_FLUSH": "1"},
            )
        assert process.stdin and isinstance(process.stdout, BufferedReader)
        process.stdin.write(question)
        process.stdin.flush()
        if not process.stdout.peek(1):
            self._processes.pop(key).communicate()
            return BufferedReader(BytesIO())
        return process.stdout


def _close(processes: dict[tuple[object, ...], subprocess.Popen[bytes]]) -> None:
    for process in processes.values():
        process.communicate()
