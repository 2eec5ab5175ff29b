"""Committing a change step by step, through the user's own `git commit`, and taking the commits back."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from splitter.errors import Refusal, SplitterError
from splitter.history.blame import BlameKeeper
from splitter.history.repository import Repository
from splitter.writing.files import folders_above
from splitter.writing.journal import Commits
from splitter.writing.steps import Route, Step

# Without this, even asking for the status would rewrite the index.
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0"}


class CommitRejected(SplitterError):
    """A hook, or git itself, turned a commit down."""

    kind = "commit"


class Stack:
    """The commits of one change. Making one raises `Refusal` if they would hold anything but that change."""

    def __init__(self, repository: Repository, route: Route, keep_blame: bool, subject_prefix: str = "") -> None:
        self.repository = repository
        repository.check_idle()
        if (lock := repository.git_dir / "index.lock").exists():
            raise Refusal(f"git is busy, or has left {lock} behind. Wait for it, or remove that file.")
        base = repository.head()
        if base is None:
            raise Refusal("this branch has no commits yet. Commit the project first, or leave out --commit.")
        self.base = self.tip = base
        self.branch = repository.branch()
        self.untracked = _check_committable(repository, route)
        """Files that are changed, but stay out of the commits."""
        self.added_by_hooks: set[str] = set()
        self._blame = BlameKeeper(repository, route, base, subject_prefix) if keep_blame else None

    @property
    def commits(self) -> Commits:
        return Commits(self.branch, self.base, self.tip)

    def paths_of(self, step: Step) -> list[str]:
        return [file.path for file in step.change.files if file.path not in self.untracked]

    def commit(self, step: Step) -> str:
        """Commit a step whose files are on the disk. Whatever else is staged stays staged, and stays out."""
        repository, paths = self.repository, self.paths_of(step)
        if (repository.branch(), repository.head()) != (self.branch, self.tip):
            raise CommitRejected("something else moved the branch while splitter was committing.")
        side_commits = self._blame.side_commits(step) if self._blame else []
        env = {**_user_locale(), **(self._blame.environment() if self._blame else {})}
        # A commit that is about to be made again with more parents is signed then, not twice.
        options = ["--no-gpg-sign"] if side_commits else []
        with tempfile.TemporaryDirectory() as folder:
            message = Path(folder, "message")
            message.write_bytes(os.fsencode(f"{step.change.title}\n\n{step.change.details}\n"))
            env |= self._stage(step, paths, Path(folder, "index"))
            result = repository.attempt(
                "commit", *options, "--quiet", "--cleanup=whitespace", "-F", str(message), env=env
            )
        if result.returncode:
            said = (result.stdout + result.stderr).decode(errors="replace").strip() or f"exit {result.returncode}"
            raise CommitRejected(f'git, or one of its hooks, rejected the commit "{step.change.title}":\n{said}\n')
        parent, self.tip = self.tip, repository.resolve("HEAD")
        if self._blame and side_commits:
            self.tip = self._blame.join(self.tip, side_commits)
        if added := _changed_paths(repository, parent, self.tip) - set(paths):
            self.added_by_hooks |= added
            paths += added - staged_paths(repository, parent)
        _reset_index(repository, self.tip, paths)
        return self.tip

    def take_back(self, paths: Collection[str]) -> str:
        """Rewind after a failure. Returns a sentence, with a leading space, on where the branch stands."""
        if not can_rewind(self.repository, self.commits, paths):
            raise SplitterError(f"the branch, which was at {self.base[:10]}, has gained other work")
        rewind(self.repository, self.commits, paths)
        if self.tip == self.base:
            return " No commit was made."
        return f" The branch is back at {self.base[:10]}; the commits made until then ended at {self.tip[:10]}."

    def uncommitted(self) -> set[str]:
        return _uncommitted(self.repository)

    def _stage(self, step: Step, paths: list[str], index: Path) -> dict[str, str]:
        """Fill an index of its own with the tip and the step. Returns the environment in which git uses it."""
        repository, env = self.repository, {"GIT_INDEX_FILE": str(index)}
        # Starting from a copy spares git reading every file again, and keeps a sparse checkout's flags.
        shutil.copy2(repository.git_dir / "index", index)
        repository.run("read-tree", "--reset", self.tip, env=env)
        repository.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=_joined(paths), env=env)
        files = step.change.files
        renamed = {file.origin: file.path for file in files if file.renamed and file.origin and file.path in paths}
        # Where the disk has no executable bit, git's record of it is the only one.
        entries = repository.entries(self.tip, list(renamed)) if renamed else {}
        if scripts := [renamed[path] for path, entry in entries.items() if entry.mode == "100755"]:
            repository.run("update-index", "--chmod=+x", "-z", "--stdin", stdin=_joined(scripts), env=env)
        return env


def can_rewind(repository: Repository, commits: Commits, paths: Collection[str]) -> bool:
    """Whether going back to the base would take nothing off the branch but the change to these files."""
    head = repository.head()
    if head is None or repository.branch() != commits.branch or repository.operation_in_progress():
        return False
    if head in (commits.base, commits.tip):
        return True
    # A run that was killed could not record its last commit.
    return repository.is_ancestor(commits.base, head) and _changed_paths(repository, commits.base, head) <= set(paths)


def rewind(repository: Repository, commits: Commits, paths: Collection[str]) -> None:
    """Move the branch, and these paths of the index, back to the base. The working tree is left alone."""
    head = repository.resolve("HEAD")
    if head != commits.base:
        repository.run("update-ref", "-m", "splitter: take a change back", "HEAD", commits.base, head)
    _reset_index(repository, commits.base, paths)


def staged_paths(repository: Repository, commit: str) -> set[str]:
    return set(repository.names("diff-index", "--cached", "--name-only", "-z", commit))


def is_pushed(repository: Repository, commits: Commits) -> bool:
    """Whether a remote branch is known to hold any of the commits."""
    made = (f"{commits.base}..{commits.tip}", "--count")
    return repository.text("rev-list", *made) != repository.text("rev-list", *made, "--not", "--remotes")


def _changed_paths(repository: Repository, old: str, new: str) -> set[str]:
    return set(repository.names("diff-tree", "-r", "--name-only", "-z", old, new))


def _reset_index(repository: Repository, commit: str, paths: Collection[str]) -> None:
    if differing := staged_paths(repository, commit) & set(paths):
        literal = _joined(f":(literal){path}" for path in differing)
        repository.run("reset", "--quiet", commit, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=literal)


def _uncommitted(repository: Repository) -> set[str]:
    rows = repository.names("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", env=_READ_ONLY)
    return {row[3:] for row in rows}


def _check_committable(repository: Repository, route: Route) -> set[str]:
    """Refuse to sweep other work into the commits. Returns the untracked files that they can do without."""
    flags = {row[2:]: row[0] for row in repository.names("ls-files", "-v", "-z")}
    if path := min(_uncommitted(repository) & route.before.keys(), default=None):
        message = "this file has uncommitted changes, which the commits would sweep in. Commit or stash them first."
        raise Refusal(message, path, _first_changed_line(repository, path))
    for path in sorted(route.before):
        if flags.get(path, "H") != "H":
            message = "git is told to overlook changes to this file (assume-unchanged or skip-worktree). Clear the flag"
            raise Refusal(f"{message} with `git update-index`, or leave out --commit.", path)

    untracked = {path for path, version in route.before.items() if version and path not in flags}
    needed = {path for path in untracked if _is_needed(path, route)}
    created = [path for path, version in route.before.items() if version is None]
    packages = {f"{folder}/__init__.py" for folder in folders_above(created)} - set(created)
    needed |= {path for path in packages if path not in flags and (repository.root / path).exists()}
    if route.before and untracked == route.before.keys():
        needed = untracked
    if needed:
        raise Refusal("the commits need this file, which git doesn't track. Commit it first.", min(needed), 1)
    return untracked


def _is_needed(path: str, route: Route) -> bool:
    """Whether code leaves the file, or other files come to name it. If not, it only follows the change."""
    if route.after[path] is None or path in route.origins or path in route.origins.values():
        return True
    place = PurePosixPath(path)
    module = place.parent.name if place.stem == "__init__" else place.stem
    name = re.compile(rb"\b%s\b" % re.escape(os.fsencode(module)))
    for other, new in route.after.items():
        old = route.before[other] or route.before.get(route.origins.get(other, other))
        if other != path and new and len(name.findall(new.content)) > len(name.findall(old.content if old else b"")):
            return True
    return False


def _first_changed_line(repository: Repository, path: str) -> int:
    patch = repository.run("diff-index", "--patch", "--unified=0", "HEAD", paths=[path])
    hunk = re.search(rb"^@@ \S+ \+(\d+)", patch, re.MULTILINE)
    return max(int(hunk[1]), 1) if hunk else 1


def _user_locale() -> dict[str, str]:
    """GitPython runs git in the C locale, but hooks should get the user's."""
    return {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")}


def _joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
