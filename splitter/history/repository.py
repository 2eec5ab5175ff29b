"""Running git through GitPython, and reading the files of a revision.

GitPython's object model fails on SHA-256 repositories and on index version 4, so only its command runner is used.
"""

import os
import posixpath
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from splitter.errors import Refusal, SplitterError, UsageError
from splitter.project import Project

LINK_MODE = "120000"
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_MOST_LINK_HOPS = 8


class GitError(SplitterError):
    """Git failed. The message holds what it said."""

    kind = "git"


class Entry(NamedTuple):
    """A file in a tree: its octal mode and the id of its blob."""

    mode: str
    blob: str


class Repository:
    """A working tree and its history. Close it, or use it in a `with`, once blobs have been read."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._runner = _command_runner(root)
        self._reader: Any = None

    def __enter__(self) -> "Repository":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._reader is not None:
            reader, self._reader = self._reader, None
            reader.communicate()

    def attempt(
        self, *args: str, paths: Sequence[str] = (), stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        """Run git, whatever comes of it. `paths` are never read as options or globs.

        Give revisions as ids from `resolve`, and branches as `refs/heads/NAME`, so that they too stay names.
        """
        process = self._start(args, paths, env)
        try:
            output, errors = process.communicate(stdin)
        except KeyboardInterrupt:
            # Asked to stop, git removes its lock files; it must be gone before the caller tidies up.
            process.terminate()
            process.wait()
            raise
        return subprocess.CompletedProcess(args, process.returncode, output, errors)

    def run(
        self, *args: str, paths: Sequence[str] = (), stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        """The exact output of a command that has to succeed."""
        result = self.attempt(*args, paths=paths, stdin=stdin, env=env)
        if result.returncode:
            said = (result.stderr or result.stdout).decode(errors="replace").strip()
            command = args[2] if args[0] == "-c" else args[0]
            raise GitError(f"`git {command}` failed: {said or f'exit {result.returncode}'}")
        return result.stdout

    def text(
        self, *args: str, paths: Sequence[str] = (), stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        """The output without its last newline."""
        return os.fsdecode(self.run(*args, paths=paths, stdin=stdin, env=env)).removesuffix("\n")

    def names(self, *args: str, paths: Sequence[str] = (), env: Mapping[str, str] | None = None) -> list[str]:
        """The fields that a command prints under `-z`."""
        return [name for name in os.fsdecode(self.run(*args, paths=paths, env=env)).split("\0") if name]

    @contextmanager
    def stream(self, *args: str, paths: Sequence[str] = ()) -> Iterator["subprocess.Popen[bytes]"]:
        """A running command, for output that is read as it comes. It is stopped when the block ends."""
        process = self._start(args, paths, None)
        try:
            yield process.proc
        finally:
            process.kill()
            process.wait()

    def find_commit(self, revision: str) -> str | None:
        """The id of the commit that a name stands for, even a name that begins with `-`."""
        result = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        if result.returncode or result.stdout.startswith(b"^"):
            return None
        # Peeled in a second step, since a search such as `:/text` would take the suffix for part of its text.
        peeled = self.attempt("rev-parse", "--verify", "--quiet", result.stdout.decode().strip() + "^{commit}")
        return peeled.stdout.decode().strip() or None

    def resolve(self, revision: str) -> str:
        if commit := self.find_commit(revision):
            return commit
        if self.head() is None:
            raise UsageError(f"`{revision}` names no commit: this branch has no commits yet.")
        raise UsageError(f"`{revision}` is not a commit, branch or tag in this repository.")

    def head(self) -> str | None:
        """The current commit, unless the branch has none yet."""
        return self.attempt("rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip() or None

    def branch(self) -> str | None:
        """The current branch as `refs/heads/NAME`, unless the head is detached."""
        return os.fsdecode(self.attempt("symbolic-ref", "--quiet", "HEAD").stdout).strip() or None

    @cached_property
    def git_dir(self) -> Path:
        """The folder for this working tree's own state; each linked worktree has another."""
        return Path(self.text("rev-parse", "--absolute-git-dir"))

    @cached_property
    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def is_partial_clone(self) -> bool:
        """Whether git would have to download each old version of a file that it is asked about."""
        keys = r"^(extensions\.partialclone|remote\..*\.promisor)$"
        return self.attempt("config", "--get-regexp", keys).returncode == 0

    @cached_property
    def signs_commits(self) -> bool:
        return self.attempt("config", "--type=bool", "commit.gpgSign").stdout.strip() == b"true"

    def is_ancestor(self, ancestor: str, commit: str) -> bool:
        """A commit counts as its own ancestor."""
        return self.attempt("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def check_idle(self) -> None:
        if operation := self.operation_in_progress():
            raise Refusal(f"a git {operation} is in progress. End it with `git {operation} --continue` or `--abort`.")

    def operation_in_progress(self) -> str | None:
        """The git command that waits for `--continue` or `--abort`, if any."""
        return next((name for marker, name in _OPERATIONS.items() if (self.git_dir / marker).exists()), None)

    def entries(self, tree: str, paths: Sequence[str] = ()) -> dict[str, Entry]:
        """The files and links of a commit or tree, given by id. Submodules are left out."""
        rows = (row.partition("\t") for row in self.names("ls-tree", "-r", "-z", "--full-tree", tree, paths=paths))
        fields = ((path, facts.split()) for facts, _, path in rows)
        return {path: Entry(mode, blob) for path, (mode, kind, blob) in fields if kind == "blob"}

    def blob(self, blob: str) -> bytes:
        """The stored bytes of a blob, given by id. One git process serves every read."""
        if self._reader is None:
            self._reader = self._start(("cat-file", "--batch"), (), None)
        self._reader.stdin.write(blob.encode() + b"\n")
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if len(header) != 3:
            raise GitError(f"git can't read the object {blob}. Run `git fsck`, or fetch the missing history.")
        content: bytes = self._reader.stdout.read(int(header[2]) + 1)
        return content[:-1]

    def _start(self, args: Sequence[str], paths: Sequence[str], env: Mapping[str, str] | None) -> Any:
        command = ["--literal-pathspecs", *args, "--", *paths] if paths else args
        program = self._runner.GIT_PYTHON_GIT_EXECUTABLE
        return self._runner.execute([program, *command], as_process=True, istream=subprocess.PIPE, env=env)


class RevisionFiles:
    """The files of a commit, as git stores them: line endings are not converted. Links inside it are followed."""

    def __init__(self, repository: Repository, revision: str) -> None:
        self.repository = repository
        self.commit = repository.resolve(revision)
        self.entries = repository.entries(self.commit)

    def paths(self) -> list[str]:
        return sorted(path for path in self.entries if self._blob_at(path))

    def read(self, path: str) -> bytes | None:
        blob = self._blob_at(path)
        return self.repository.blob(blob) if blob else None

    def _blob_at(self, path: str) -> str | None:
        for _ in range(_MOST_LINK_HOPS):
            entry = self.entries.get(path)
            if entry is None or entry.mode != LINK_MODE:
                return entry.blob if entry else None
            target = os.fsdecode(self.repository.blob(entry.blob))
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return None


def open_repository(root: Path) -> Repository:
    """The repository around a folder. Raises `UsageError` if there is none, or no git to read it."""
    found = Repository(root).attempt("rev-parse", "--show-toplevel")
    if found.returncode:
        said = found.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        if said.startswith("not a git repository"):
            raise UsageError(f"this needs git history, but {root} is not in a git repository.")
        raise UsageError(f"git can't open the repository at {root}: {said}")
    return Repository(Path(os.fsdecode(found.stdout).removesuffix("\n")))


def project_at(project: Project, repository: Repository, revision: str) -> Project:
    """The project as it was at a revision, with today's settings."""
    return Project(project.root, RevisionFiles(repository, revision), project.settings)


def _command_runner(root: Path) -> Any:
    if shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git")) is None:
        raise UsageError("this needs git, which is not on PATH. Install git and run again.")
    try:
        from git import Git
    except ImportError as error:
        raise UsageError(f"this needs git, which doesn't start: {str(error).splitlines()[0]}") from None
    return Git(root)
