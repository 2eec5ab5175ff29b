"""Side commits that lead plain `git blame` and `git log --follow` from a new file to the old one's history.

Git follows only whole-file renames. So for each new file, a side commit renames the whole old file to it, and the
commit that really makes the file takes that side commit as a further parent.
"""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from splitter.history.repository import Entry, Repository
from splitter.writing.steps import Route, Step

MARK = "[blame only]"
_EXPLANATION = (
    "This side commit only leads `git blame` and `git log --follow` to the\n"
    "authors of moved code. Its tree does not work: use\n"
    "`git bisect start --first-parent` to keep clear of it."
)


class BlameKeeper:
    def __init__(self, repository: Repository, route: Route, base: str) -> None:
        self.repository = repository
        self.route = route
        self.base = base
        self._entries = repository.entries(base)
        self._base_time = int(repository.text("rev-list", "--timestamp", "--max-count=1", base).split()[0])
        signs = repository.attempt("config", "--type=bool", "commit.gpgSign").stdout.strip() == b"true"
        self._signing = ["--gpg-sign"] if signs else []

    def environment(self) -> dict[str, str]:
        """`git log --follow` walks by date, and has to meet every rename before the history that it leads to."""
        now, zone = self.repository.text("var", "GIT_COMMITTER_IDENT").split()[-2:]
        return {} if int(now) > self._base_time else {"GIT_COMMITTER_DATE": f"@{self._base_time + 1} {zone}"}

    def side_commits(self, step: Step) -> list[str]:
        """The further parents that a step's commit needs. They all start from the base."""
        origins = {
            file.path: origin
            for file in step.change.files
            if file.origin and file.after and (origin := self.route.origins.get(file.path)) in self._entries
        }
        gone = {file.before for file in step.change.files if file.after is None}
        if all(file.after in gone for file in step.change.files if file.path in origins):
            return []  # Git follows a file that is renamed whole.
        # A file can be renamed only once in a commit.
        groups: list[dict[str, str]] = []
        for path, origin in origins.items():
            if all(origin in group for group in groups):
                groups.append({})
            next(group for group in groups if origin not in group)[origin] = path
        return [self._rename(group) for group in groups]

    def join(self, commit: str, side_commits: Sequence[str]) -> str:
        """Replace the commit at the head, which has been through the user's hooks, by one with more parents."""
        message = self.repository.run("cat-file", "commit", commit).partition(b"\n\n")[2]
        joined = self._commit_tree(f"{commit}^{{tree}}", [f"{commit}^", *side_commits], message)
        self.repository.run("update-ref", "-m", "splitter: keep blame", "HEAD", joined, commit)
        return joined

    def _rename(self, renames: Mapping[str, str]) -> str:
        parent = self.base
        # Git sees a rename only to a name that was free.
        if taken := [path for path in renames.values() if path in self._entries]:
            parent = self._side_commit(parent, dict.fromkeys(taken), f"Make room at {', '.join(taken)}")
        entries = {**dict.fromkeys(renames), **{new: self._entries[old] for old, new in renames.items()}}
        (old, new), *others = renames.items()
        return self._side_commit(
            parent, entries, f"Rename {len(renames)} files" if others else f"Rename {old} to {new}"
        )

    def _side_commit(self, parent: str, entries: Mapping[str, Entry | None], title: str) -> str:
        absent = Entry("0", "0" * len(self.base))
        rows = "".join(f"{' '.join(entry or absent)}\t{path}\0" for path, entry in entries.items())
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            self.repository.run("read-tree", parent, env=env)
            self.repository.run("update-index", "-z", "--index-info", stdin=os.fsencode(rows), env=env)
            tree = self.repository.text("write-tree", env=env)
        return self._commit_tree(tree, [parent], os.fsencode(f"{MARK} {title}\n\n{_EXPLANATION}\n"))

    def _commit_tree(self, tree: str, parents: Sequence[str], message: bytes) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        return self.repository.text(
            "commit-tree", *self._signing, *options, tree, stdin=message, env=self.environment()
        )
