"""Making blobs, trees and commits without touching the index or the working tree."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from splitter.history.repository import Entry, GitError, Repository

_SCAFFOLD_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "splitter"), ("EMAIL", "splitter@invalid"))
}


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    author: bytes
    encoding: str
    message: bytes

    @property
    def subject(self) -> str:
        try:
            return self.message.decode(self.encoding, "replace").partition("\n")[0]
        except LookupError:
            return self.message.decode(errors="replace").partition("\n")[0]

    @property
    def label(self) -> str:
        return f"{self.id[:7]} ({self.subject})"


@dataclass(frozen=True)
class MergedTree:
    tree: str
    """Its conflicted files hold markers."""
    stages: dict[str, dict[int, Entry]] = field(default_factory=dict)
    """For each conflicted path, the index's base (1), ours (2) and theirs (3)."""


def read_commit(repository: Repository, commit: str) -> Commit:
    header, _, message = repository.blob(commit).partition(b"\n\n")
    fields = [line.partition(b" ")[::2] for line in header.split(b"\n")]
    parents = tuple(value.decode() for key, value in fields if key == b"parent")
    last = dict(fields)
    encoding = last.get(b"encoding", b"UTF-8").decode()
    return Commit(commit, last[b"tree"].decode(), parents, last[b"author"], encoding, message)


def recommit(repository: Repository, original: Commit, tree: str, parent: str) -> str:
    """A commit of `tree` with the author, date and message of `original`."""
    author = re.fullmatch(rb"(.*?) ?<(.*?)> (.*)", original.author)
    if not author:
        raise GitError(f"the author of {original.label} can't be read. Mend it with `git commit --amend --author`.")
    name, email, date = map(os.fsdecode, author.groups())
    env = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}
    return commit_tree(repository, tree, [parent], original.message, env, original.encoding)


def commit_tree(
    repository: Repository,
    tree: str,
    parents: Sequence[str],
    message: bytes,
    env: Mapping[str, str],
    encoding: str | None = None,
) -> str:
    """A commit by the user, signed if theirs are. No hook runs."""
    settings = ["-c", f"i18n.commitEncoding={encoding}"] if encoding else []
    options = [*(["--gpg-sign"] if repository.signs_commits else []), *_parent_options(parents)]
    return repository.text(*settings, "commit-tree", *options, tree, stdin=message, env=env)


def scaffold(repository: Repository, tree: str, *parents: str) -> str:
    """A commit that no branch will hold, and that needs no identity from the user."""
    return repository.text("commit-tree", "-m", "scaffold", *_parent_options(parents), tree, env=_SCAFFOLD_IDENTITY)


def write_blob(repository: Repository, content: bytes) -> str:
    return repository.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)


def empty_tree(repository: Repository) -> str:
    return repository.text("mktree")


def index_lines(stages: Mapping[str, Mapping[int, Entry]], id_length: int) -> bytes:
    """Input for `update-index -z --index-info` that leaves each path with just the given stages."""
    rows = [f"0 {'0' * id_length}\t{path}" for path in stages]
    rows += [f"{mode} {blob} {n}\t{path}" for path in stages for n, (mode, blob) in sorted(stages[path].items())]
    return os.fsencode("".join(f"{row}\0" for row in rows))


def edited_tree(repository: Repository, tree: str, changes: Mapping[str, Entry | None]) -> str:
    if not changes:
        return tree
    lines = index_lines({path: {0: entry} if entry else {} for path, entry in changes.items()}, len(tree))
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        repository.run("read-tree", tree, env=env)
        repository.run("update-index", "-z", "--index-info", stdin=lines, env=env)
        return repository.text("write-tree", env=env)


def merge_trees(repository: Repository, base: str, ours: str, theirs: str, label: str) -> MergedTree:
    """Git's own merge, with its rename detection and merge drivers."""
    if base in (ours, theirs):
        return MergedTree(theirs if base == ours else ours)
    # Before git 2.40 `merge-tree` takes no base, so the three trees get a small history of their own.
    root = scaffold(repository, base)
    tips = [scaffold(repository, tree, root) for tree in (ours, theirs)]
    result = repository.attempt("merge-tree", "--write-tree", "-z", "--no-messages", *tips)
    if result.returncode not in (0, 1):
        said = result.stderr.decode(errors="replace").strip()
        raise GitError("carry needs git 2.38 or later." if "usage:" in said else f"`git merge-tree` failed: {said}")
    tree, *rows = filter(None, os.fsdecode(result.stdout).split("\0"))
    stages: dict[str, dict[int, Entry]] = {}
    for row in rows:
        facts, _, path = row.partition("\t")
        mode, blob, stage = facts.split()
        stages.setdefault(path, {})[int(stage)] = Entry(mode, blob)
    relabelled = {}
    for path, (mode, blob) in repository.entries(tree, list(stages)).items() if stages else ():
        content = repository.blob(blob).replace(tips[0].encode(), b"HEAD").replace(tips[1].encode(), label.encode())
        relabelled[path] = Entry(mode, write_blob(repository, content))
    return MergedTree(edited_tree(repository, tree, relabelled), stages)


def _parent_options(parents: Sequence[str]) -> list[str]:
    return [word for parent in parents for word in ("-p", parent)]
