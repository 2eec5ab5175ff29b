"""Walks the commits of a carry: the only part that moves refs or touches the working tree.

Commits are made as loose objects first. Nothing that the user can see changes until the end, or a conflict.
"""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from splitter.carry.outcome import CarriedCommit, Outcome
from splitter.carry.replay import Replayed, Replayer
from splitter.errors import Refusal, UsageError
from splitter.history import trees
from splitter.history.repository import Repository
from splitter.writing import write_file

_VERSION = 1
_BRANCHES = "refs/heads/"
_MARKER = re.compile(rb"^(?:<{7} HEAD|>{7} [0-9a-f]{7} \()", re.M)


@dataclass(frozen=True)
class _State:
    branch: str | None
    old_tip: str
    tip: str
    """The last commit made so far."""
    todo: tuple[str, ...]
    """While the carry is stopped, the first of these is the one in conflict."""
    picking: bool
    conflicted: tuple[str, ...] = ()

    @property
    def checked_out(self) -> str | None:
        """The branch that a stopped carry is on. As in git, a pick stays on it, and a rebase detaches the head."""
        return self.branch if self.picking else None


class Session:
    def __init__(self, repository: Repository, replayer: Replayer, progress: Callable[[str], None]) -> None:
        self._git = repository
        self._replayer = replayer
        self._progress = progress
        self._state_file = repository.git_dir / "splitter-carry.json"

    def carry(self, upstream: str, branch: str | None, dry_run: bool) -> Outcome:
        onto = self._git.resolve(upstream)
        ref = self._git.branch() if branch is None or branch == "HEAD" else self._branch_named(branch)
        old_tip = self._git.resolve(ref or branch or "HEAD")
        if not dry_run:
            self._require_idle(ref)
        common = self._git.attempt("merge-base", onto, old_tip).stdout.decode().strip()
        if not common:
            way_out = "Run `git fetch --unshallow`." if self._git.is_shallow else "Use --pick for single commits."
            raise Refusal(f"`{upstream}` and `{_short(ref) or old_tip[:7]}` have no commit in common. {way_out}")
        if common == onto:
            if not dry_run and branch is not None:
                self._check_out(old_tip, ref)
            return Outcome("up-to-date", _short(ref), old_tip, old_tip, dry_run=dry_run)
        options = ["--reverse", "--topo-order", "--right-only", "--cherry-pick", "--no-merges"]
        todo = self._git.text("rev-list", *options, f"{onto}...{old_tip}").split()
        everything = self._git.text("rev-list", "--reverse", f"{onto}..{old_tip}").split()
        left_out = [trees.read_commit(self._git, commit) for commit in everything if commit not in todo]
        notes = [
            f"{commit.label} is a merge: as in a rebase, its parents' commits are carried and it is not."
            if len(commit.parents) > 1
            else f"{commit.label} is upstream already."
            for commit in left_out
        ]
        return self._run(_State(ref, old_tip, onto, tuple(todo), picking=False), dry_run, [], notes, onto)

    def pick(self, revision: str, dry_run: bool) -> Outcome:
        commit, head = trees.read_commit(self._git, self._git.resolve(revision)), self._git.resolve("HEAD")
        if len(commit.parents) > 1:
            raise UsageError(f"{commit.label} is a merge. Pick the commits that it brought in, one by one.")
        if commit.parents and not self._git.find_commit(commit.parents[0]):
            raise Refusal(f"the parent of {commit.label} is not in this clone. Run `git fetch --unshallow`.")
        if not dry_run:
            self._require_idle(None)
        return self._run(_State(self._git.branch(), head, head, (commit.id,), picking=True), dry_run, [], [], head)

    def resume(self, skip: bool) -> Outcome:
        state = self._load()
        self._git.check_idle()
        commit, head = trees.read_commit(self._git, state.todo[0]), self._git.resolve("HEAD")
        if self._git.branch() != state.checked_out or not self._git.is_ancestor(state.tip, head):
            raise Refusal(f"HEAD has left the carry, which stopped at {state.tip[:7]}. Go back there, or use --abort.")
        if skip:
            self._git.run("reset", "--quiet", "--hard", head)
            done = CarriedCommit(commit.id, None, commit.subject, "skipped")
        else:
            head = self._commit_resolution(state, commit, head)
            made = head if head != state.tip else None
            done = CarriedCommit(commit.id, made, commit.subject, "carried" if made else "empty")
        return self._run(replace(state, tip=head, todo=state.todo[1:], conflicted=()), False, [done], [], state.tip)

    def abort(self) -> Outcome:
        state = self._load()
        tip = (state.branch and self._git.find_commit(state.branch)) or state.old_tip
        # On another branch the user has walked away already, and what is there is theirs.
        if self._git.branch() == state.checked_out:
            self._git.run("reset", "--quiet", "--hard")
            self._check_out(tip, state.branch)
        self._state_file.unlink()
        return Outcome("aborted", _short(state.branch), state.old_tip)

    def _run(self, state: _State, dry_run: bool, done: list[CarriedCommit], notes: list[str], start: str) -> Outcome:
        """`start`: the commit on which the first of `done`, or else of those still to do, lands."""
        outcome = Outcome("done", _short(state.branch), state.old_tip, notes=tuple(notes), dry_run=dry_run)
        total = len(done) + len(state.todo)
        while state.todo:
            commit, onto = trees.read_commit(self._git, state.todo[0]), trees.read_commit(self._git, state.tip)
            self._progress(f"Carrying {len(done) + 1} of {total}: {commit.subject}")
            replayed = self._replayer.replay(commit, onto)
            outcome = replace(outcome, notes=tuple(dict.fromkeys((*outcome.notes, *replayed.notes))))
            report = CarriedCommit(commit.id, None, commit.subject, "carried", replayed.landings)
            if replayed.conflicts:
                if not dry_run:
                    self._stop(state, replayed)
                commits = (*done, replace(report, status="conflict"))
                outcome = replace(outcome, warnings=self._review(done, start, state.tip))
                return replace(outcome, status="conflict", commits=commits, conflicts=replayed.conflicts)
            tip = state.tip
            if replayed.tree == onto.tree and not self._began_empty(commit):
                report = replace(report, status="empty")
            elif dry_run:
                tip = trees.scaffold(self._git, replayed.tree, tip)
            else:
                tip = trees.recommit(self._git, commit, replayed.tree, tip)
                report = replace(report, new=tip)
            done.append(report)
            state = replace(state, tip=tip, todo=state.todo[1:])
        outcome = replace(outcome, warnings=self._review(done, start, state.tip))
        if not dry_run:
            outcome = replace(outcome, new_tip=state.tip, backup=self._finish(state))
        return replace(outcome, commits=tuple(done))

    def _review(self, done: list[CarriedCommit], onto: str, result: str) -> tuple[str, ...]:
        """Looks once at all that this run has carried, since an analysis for each commit would take far longer."""
        carried = [each.old for each in done if each.status != "skipped"]
        parents = trees.read_commit(self._git, carried[0]).parents if carried else ()
        return self._replayer.review(parents[0], carried[-1], onto, result) if parents else ()

    def _stop(self, state: _State, replayed: Replayed) -> None:
        # The first command refuses to overwrite untracked files, and then nothing has changed.
        self._git.run("read-tree", "-m", "-u", self._git.resolve("HEAD"), replayed.tree)
        self._save(replace(state, conflicted=tuple(replayed.stages)))
        if not state.picking:
            self._git.run("update-ref", "--no-deref", "-m", "splitter carry: conflict", "HEAD", state.tip)
        self._git.run("update-index", "-z", "--index-info", stdin=trees.index_lines(replayed.stages, len(state.tip)))

    def _finish(self, state: _State) -> str | None:
        """Move the branch, and return the ref that keeps its old tip."""
        backup = None if state.picking else f"refs/splitter/before-carry/{_short(state.branch) or 'HEAD'}"
        now = state.branch and self._git.find_commit(state.branch)
        if now and now not in (state.old_tip, state.tip):
            raise Refusal(
                f"`{_short(state.branch)}` has moved since the carry began. The carried commits end at {state.tip}; "
                "keep them with `git branch`, then run `splitter carry --abort`."
            )
        # A ref can't also be a folder of refs, as when `fix` was carried before `fix/typo`. ORIG_HEAD still has it.
        if backup and self._git.attempt("update-ref", "--create-reflog", backup, state.old_tip).returncode:
            backup = "ORIG_HEAD"
        self._check_out(state.tip, None)
        self._git.run("update-ref", "ORIG_HEAD", state.old_tip)
        if state.branch:
            self._git.run("update-ref", "-m", "splitter carry: finished", state.branch, state.tip, now or "")
            self._attach(state.branch)
        self._state_file.unlink(missing_ok=True)
        return backup

    def _check_out(self, commit: str, branch: str | None) -> None:
        # `checkout` would read a branch that begins with `-` as an option.
        self._git.run("checkout", "--quiet", "--detach", commit)
        if branch:
            self._attach(branch)

    def _attach(self, branch: str) -> None:
        self._git.run("symbolic-ref", "-m", f"splitter carry: returning to {branch}", "HEAD", branch)

    def _commit_resolution(self, state: _State, commit: trees.Commit, head: str) -> str:
        """Returns the new head, which is the old one if the user has committed already, or has left no change."""
        resolved = self._resolved_tree(state)
        tree = self._replayer.settle(commit, trees.read_commit(self._git, state.tip), resolved)
        self._git.run("read-tree", "-m", "-u", resolved, tree)
        if tree == trees.read_commit(self._git, head).tree:
            return head
        made = trees.recommit(self._git, commit, tree, head)
        self._git.run("update-ref", "-m", f"splitter carry: {commit.subject}", "HEAD", made, head)
        return made

    def _resolved_tree(self, state: _State) -> str:
        if unmerged := self._git.names("diff", "--name-only", "-z", "--diff-filter=U"):
            raise Refusal("this file is still in conflict. Edit it, `git add` it, then --continue.", unmerged[0])
        if unstaged := self._git.names("diff", "--name-only", "-z", "--ignore-submodules"):
            raise Refusal("this file has changes that are not staged. `git add` it, then --continue.", unstaged[0])
        tree = self._git.text("write-tree")
        for path, entry in self._git.entries(tree, state.conflicted).items():
            content = self._git.blob(entry.blob)
            if marker := _MARKER.search(content):
                line = content.count(b"\n", 0, marker.start()) + 1
                raise Refusal("a conflict marker is still here. Remove it, `git add`, then --continue.", path, line)
        return tree

    def _require_idle(self, branch: str | None) -> None:
        if self._state_file.exists():
            raise Refusal("a carry is in progress. End it with `splitter carry --continue` or `--abort`.")
        self._git.check_idle()
        status = ["status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules", "--no-renames"]
        if changed := self._git.names(*status):
            raise Refusal("this file has uncommitted changes. Commit or stash them first.", changed[0][3:])
        if branch and branch != self._git.branch():
            folder = self._git.text("for-each-ref", "--format=%(worktreepath)", branch)
            if folder.strip():
                raise Refusal(f"`{_short(branch)}` is checked out in {folder}. Run the carry there.")

    def _branch_named(self, name: str) -> str | None:
        ref = name if name.startswith(_BRANCHES) else _BRANCHES + name
        return None if self._git.attempt("show-ref", "--verify", "--quiet", ref).returncode else ref

    def _began_empty(self, commit: trees.Commit) -> bool:
        return any(trees.read_commit(self._git, parent).tree == commit.tree for parent in commit.parents)

    def _save(self, state: _State) -> None:
        write_file(self._state_file, json.dumps({"version": _VERSION, **asdict(state)}, indent=2).encode())

    def _load(self) -> _State:
        if not self._state_file.exists():
            raise UsageError("no carry is in progress.")
        try:
            stored = json.loads(self._state_file.read_text("utf-8"))
            if (version := stored.pop("version")) != _VERSION:
                raise UsageError(
                    f"{self._state_file} has version {version}. End this carry with the splitter that began it."
                )
            return _State(**{**stored, "todo": tuple(stored["todo"]), "conflicted": tuple(stored["conflicted"])})
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UsageError(
                f"{self._state_file} is damaged. Delete it, and `git checkout -f` your branch, which is intact."
            ) from None


def _short(ref: str | None) -> str | None:
    return ref and ref.removeprefix(_BRANCHES)
