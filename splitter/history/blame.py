"""Side commits that lead plain `git blame` and `git log --follow` from a new file to the old one's history.

Git follows only whole-file renames. So for each new file, a side commit renames the whole old file to it, and the
commit that really makes the file takes that side commit as a further parent.

Blame then compares the two with a diff that gives up on long gaps full of common lines, and that knows nothing of
reordering. Where that would lose authors, further side commits thin the old file out first.
"""

import os
import re
from collections.abc import Mapping, Sequence

from splitter.history import trees
from splitter.history.repository import Entry, Repository
from splitter.writing.alignment import longest_rising, shared_lines, unique_pairs
from splitter.writing.patch import split_lines
from splitter.writing.steps import Route, Step

MARK = "[blame only]"
_EXPLANATION = (
    "This side commit only leads `git blame` and `git log --follow` to the\n"
    "authors of moved code. Its tree does not work: use\n"
    "`git bisect start --first-parent` to keep clear of it."
)
# Git's diff stops being exact at 256 edits, and well before that it credits a common line to its twin.
_MOST_HARMLESS_LOOKALIKES = 50
_MOST_ORDERS = 8
# Imports in another order, or a stray bracket, are not worth a commit.
_TRIVIAL = re.compile(rb"\s*(import |from |\w*\W*$)")


class BlameKeeper:
    def __init__(self, repository: Repository, route: Route, base: str, subject_prefix: str) -> None:
        self.repository = repository
        self.route = route
        self.base = base
        self._subject_prefix = subject_prefix
        self._entries = repository.entries(base)
        self._base_time = int(repository.text("rev-list", "--timestamp", "--max-count=1", base).split()[0])

    def environment(self) -> dict[str, str]:
        """Dates new commits after the base, since `git log --follow` must meet a rename before its history."""
        now, zone = self.repository.text("var", "GIT_COMMITTER_IDENT").split()[-2:]
        return {} if int(now) > self._base_time else {"GIT_COMMITTER_DATE": f"@{self._base_time + 1} {zone}"}

    def side_commits(self, step: Step) -> list[str]:
        """The further parents that a step's commit needs. They all start from the base."""
        origins = {path: origin for path, origin in self._origins(step).items() if origin in self._entries}
        texts = {file.path: file.after for file in step.change.files if file.after and file.path in origins}
        if set(texts.values()) <= {file.before for file in step.change.files if file.after is None}:
            return []  # Git follows a file that is renamed whole.
        # A file can be renamed only once in a commit.
        groups: list[dict[str, str]] = []
        for path in texts:
            origin = origins[path]
            if all(origin in group for group in groups):
                groups.append({})
            next(group for group in groups if origin not in group)[origin] = path
        return [commit for group in groups for commit in self._thin_out(self._rename(group), group, texts)]

    def join(self, commit: str, side_commits: Sequence[str]) -> str:
        """Replace the commit at the head, which has been through the user's hooks, by one with more parents."""
        message = self.repository.run("cat-file", "commit", commit).partition(b"\n\n")[2]
        joined = self._commit_tree(f"{commit}^{{tree}}", [f"{commit}^", *side_commits], message)
        self.repository.run("update-ref", "-m", "splitter: keep blame", "HEAD", joined, commit)
        return joined

    def _origins(self, step: Step) -> dict[str, str]:
        """The file of the base that each file takes text from. For one that was there already, its new lines tell."""
        files, known = step.change.files, self.route.origins
        origins = {file.path: known[file.path] for file in files if file.origin and file.path in known}
        lost = {file.path: lines for file in files if (lines := _code_only_in(file.before, file.after))}
        for file in files:
            if file.before is not None and file.path not in origins:
                gained = _code_only_in(file.after, file.before)
                shared, donor = max(((len(gained & lines), path) for path, lines in lost.items()), default=(0, ""))
                if shared:
                    origins[file.path] = donor if donor in self._entries else known.get(donor, donor)
        return origins

    def _rename(self, renames: Mapping[str, str]) -> str:
        parent = self.base
        # Git sees a rename only to a name that was free.
        if taken := [path for path in renames.values() if path in self._entries]:
            parent = self._side_commit(parent, dict.fromkeys(taken), f"Make room at {_listed(taken)}")
        entries = {**dict.fromkeys(renames), **{new: self._entries[old] for old, new in renames.items()}}
        pairs = [f"{old} to {new}" for old, new in renames.items()]
        return self._side_commit(parent, entries, f"Rename {_listed(pairs)}")

    def _thin_out(self, renamed: str, renames: Mapping[str, str], texts: Mapping[str, bytes]) -> list[str]:
        layers: list[dict[str, Entry]] = [{} for _ in range(_MOST_ORDERS)]
        for origin, path in renames.items():
            mode, blob = self._entries[origin]
            for layer, text in zip(layers, _thinned(self.repository.blob(blob), texts[path]), strict=False):
                layer[path] = Entry(mode, trees.write_blob(self.repository, text))
        commits = [self._side_commit(renamed, layer, f"Thin out {_listed(list(layer))}") for layer in layers if layer]
        return commits or [renamed]

    def _side_commit(self, parent: str, entries: Mapping[str, Entry | None], title: str) -> str:
        tree = trees.edited_tree(self.repository, parent, entries)
        message = f"{self._subject_prefix}{MARK} {title}\n\n{_EXPLANATION}\n"
        return self._commit_tree(tree, [parent], os.fsencode(message))

    def _commit_tree(self, tree: str, parents: Sequence[str], message: bytes) -> str:
        return trees.commit_tree(self.repository, tree, parents, message, self.environment())


def _thinned(origin: bytes, text: bytes) -> list[bytes]:
    """Versions of the origin that git's diff matches rightly with both it and the new file; none if it needs no help.

    Each keeps a set of the new file's lines that are in the same order in both, and blots out their lookalikes. The
    other lines stay: they guide the diff from the origin, and cost nothing in the diff to the new file.
    """
    lines = split_lines(origin)
    old, new = ([line.rstrip(b"\r\n") for line in each] for each in (lines, split_lines(text)))
    pending = _sources(old, new)
    orders: list[set[int]] = []
    while len(orders) < _MOST_ORDERS and (order := longest_rising(pending)):
        taken = set(order)
        pending = [pair for pair in pending if pair not in taken]
        if not orders or any(not _TRIVIAL.match(old[index]) for index, _ in order):
            orders.append({index for index, _ in order})
    in_new = set(new)
    if len(orders) == 1 and sum(line in in_new for line in old) - len(orders[0]) <= _MOST_HARMLESS_LOOKALIKES:
        return []
    others = {index for index, line in enumerate(old) if line not in in_new}
    # Git's diff skips lines that the other side lacks: this one keeps it in step with the origin, and is free after.
    filler = next((lines[index] for index in sorted(others) if lines[index].endswith(b"\n")), b"")
    layers = (order | others for order in orders)
    return [b"".join(line if index in kept else filler for index, line in enumerate(lines)) for kept in layers]


def _sources(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """Where each new line comes from, in any order: blocks grow around the lines that are unique."""
    anchors = unique_pairs(old, new)
    source = {new_index: old_index for old_index, new_index in anchors}
    for way in (1, -1):
        for i, j in anchors:
            i, j = i + way, j + way
            while 0 <= i < len(old) and 0 <= j < len(new) and j not in source and old[i] == new[j]:
                source[j] = i
                i, j = i + way, j + way
    for i, j in shared_lines(old, new):
        source.setdefault(j, i)
    return [(source[j], j) for j in sorted(source)]


def _code_only_in(text: bytes | None, other: bytes | None) -> set[bytes]:
    lines = set((text or b"").splitlines()) - set((other or b"").splitlines())
    return {line for line in lines if not _TRIVIAL.match(line)}


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]}, and {len(names) - 1} more"
