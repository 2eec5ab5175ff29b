"""Replays one commit on another tree. The result is git objects; no file or ref changes."""

import gc
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, partial

from splitter.carry import exports, forwarding, ordering, uncertain
from splitter.carry.adapting import Adapter
from splitter.carry.context import MergeContext
from splitter.carry.drafts import FileDraft
from splitter.carry.import_fixing import ImportFixer
from splitter.carry.loading import ImportGraph
from splitter.carry.outcome import Conflict, Landing
from splitter.carry.review import review
from splitter.carry.snapshot import Outlines, Snapshot
from splitter.carry.tracing import Tracer
from splitter.carry.transplant import Transplant, join_moves
from splitter.errors import Refusal
from splitter.history import trees
from splitter.history.repository import LINK_MODE, Entry, Repository, RevisionFiles
from splitter.history.trees import Commit, MergedTree
from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.project.source import Source
from splitter.style import restyle
from splitter.writing.files import folders_above

_DOTTED_STRING = re.compile(rb"[\"'](\w+(?:\.\w+)*)[.:]\w+[\"']")
_PLAIN_FILE = "100644"
_COMMITS_BETWEEN_COLLECTIONS = 25


@dataclass(frozen=True)
class Replayed:
    tree: str
    stages: dict[str, dict[int, Entry]] = field(default_factory=dict)
    conflicts: tuple[Conflict, ...] = ()
    landings: tuple[Landing, ...] = ()
    notes: tuple[str, ...] = ()


class Replayer:
    def __init__(self, repository: Repository, open_checkout: Callable[[], Project]) -> None:
        self.git = repository
        # Read only when needed: while a carry is stopped, the settings may be among the files in conflict.
        self._open_checkout = cache(open_checkout)
        self._outlines = Outlines()
        self._count = 0
        self._mentioning: dict[str, set[str]] = {}
        self._files: dict[str, RevisionFiles] = {}
        self.touched: set[str] = set()
        """The files that carried commits have changed so far."""
        self.gained_lines: dict[Hashable, set[bytes]] = {}
        """Upstream may differ in thousands of files, and does so in the same way for each commit."""

    def replay(self, commit: Commit, onto: Commit) -> Replayed:
        self._outlines.age()
        self._files = {key: files for key, files in self._files.items() if key in commit.parents}
        self._count += 1
        if self._count % _COMMITS_BETWEEN_COLLECTIONS == 0:
            gc.collect()
        try:
            return _Replay(self, commit, onto).run()
        except Refusal as error:
            reason = f"{error.message} This is in {commit.label} or under it; a file that was split must parse."
            raise Refusal(reason, error.path, error.line) from None

    def settle(self, commit: Commit, onto: Commit, resolved: str) -> str:
        """The user's resolution, with re-exports that agree with which definitions they kept."""
        try:
            return _Replay(self, commit, onto).settle(resolved)
        except Refusal:
            return resolved  # what they staged doesn't parse, and is committed as git would

    def review(self, base: str, tip: str, onto: str, result: str) -> tuple[str, ...]:
        """Warns of what the changes from `base` to `tip` do otherwise as those from `onto` to `result`."""
        files = [self.files(each) for each in (base, tip, onto, result)]
        before, theirs, _, carried = (each.entries for each in files)
        differing = {path: (theirs.get(path), carried.get(path)) for path in _changed(theirs, carried)}
        changed = sorted({path for path, _ in theirs.items() - before.items()})
        old, new, upstream, landed = map(self.snapshot, files)
        return tuple(review(old, upstream, Tracer(new, landed, differing, self.gained_lines), changed))

    def mentioning(self, snapshot: Snapshot, module: str) -> set[str]:
        """The files that may name a module. The whole tree is read once; only carried commits change it since."""
        if module not in self._mentioning:
            word = snapshot.modules.name_of(module).rpartition(".")[2].encode()
            paths = (path for path in snapshot.paths() if path.endswith(".py"))
            self._mentioning[module] = {path for path in paths if word in (snapshot.read(path) or b"")}
        return self._mentioning[module] | self.touched

    def files(self, commit: str) -> RevisionFiles:
        if commit not in self._files:
            self._files[commit] = RevisionFiles(self.git, commit)
        return self._files[commit]

    def snapshot(self, files: RevisionFiles) -> Snapshot:
        return Snapshot(files, self._outlines, self._open_checkout())


class _Replay:
    def __init__(self, replayer: Replayer, commit: Commit, onto: Commit) -> None:
        self._replayer, self._git, self._commit, self._onto = replayer, replayer.git, commit, onto
        parent = commit.parents[0] if commit.parents else trees.scaffold(self._git, trees.empty_tree(self._git))
        self._base_tree = trees.read_commit(self._git, parent).tree
        files = [replayer.files(each) for each in (parent, commit.id, onto.id)]
        self._base, self._theirs, self._ours = (each.entries for each in files)
        base, theirs, ours = map(replayer.snapshot, files)
        differing = {
            path: (self._base.get(path), self._ours[path])
            for path in _changed(self._base, self._ours)
            if path in self._ours
        }
        self._context = context = MergeContext(Tracer(base, ours, differing, replayer.gained_lines), theirs)
        changed = _changed(self._base, self._theirs)
        context.hosts = {path: host for path in changed if path not in self._base and (host := self._host_of(path))}
        concerned = [path for path in changed if context.is_split(path) or self._imports_a_split(path)]
        # A file that upstream left alone keeps the commit's own text, and only its new lines are adapted.
        self._importers = [
            path for path in concerned if not context.is_split(path) and not context.tracer.changed(path)
        ]
        self._lost = [path for path in concerned if path not in self._theirs and context.facade(path)]
        self._transplanted = [path for path in concerned if path not in self._importers and path not in self._lost]
        self._drafts: dict[str, FileDraft] = {}
        self._adapter = Adapter(context)
        self._notes: list[str] = []

    def run(self) -> Replayed:
        context = self._context
        withheld = {path: self._base.get(path) for path in self._transplanted}
        rest = trees.edited_tree(self._git, self._commit.tree, withheld)
        merged = trees.merge_trees(self._git, self._base_tree, self._onto.tree, rest, self._commit.label)
        for path in self._lost:
            locations = context.group(path)
            reason = f"the commit deletes or renames {path}, whose code is now in {', '.join(locations)}."
            context.stop(locations[0], None, f"{reason} Do the same to those.")
        if self._transplanted or self._importers:
            self._work_on(merged.tree)
            self._transplant()
            for path, draft in self._drafts.items():
                for block in draft.overwritten():
                    reason = f"two changes land on `{block.title}`, and only one is in. Add the other."
                    context.stop(path, None, reason)
                context.result.write(path, draft.render(), like=context.ours.module(path).source)
            for path in self._importers:
                self._adapt(path)
            self._fix_imports()
        return self._finished(merged)

    def settle(self, resolved: str) -> str:
        context = self._context
        self._work_on(resolved)
        self._transplant()
        fixer = ImportFixer(context, self._adapter, [])
        for path in filter(context.is_split, self._transplanted if context.contested else ()):
            fixer.drop_lost(path, contested=True)
            exports.export(context, path, only=context.contested)
            exports.mark_exports(context, path)
        changes = {path: self._entry(path, raw) for path, raw in context.result.written.items()}
        return trees.edited_tree(self._git, resolved, changes)

    def _work_on(self, tree: str) -> None:
        commit = self._onto.id if tree == self._onto.tree else trees.scaffold(self._git, tree)
        self._context.result = self._replayer.snapshot(self._replayer.files(commit))

    def _host_of(self, path: str) -> str | None:
        """The module that a new file's package still is, in ours."""
        for folder in folders_above([path]):
            module = f"{folder}.py"
            if module in self._ours and module not in self._base and f"{folder}/__init__.py" in self._base:
                return module
        return None

    def _imports_a_split(self, path: str) -> bool:
        context = self._context
        if path not in self._theirs or (path in self._base) != (path in self._ours):
            return False
        if not all(side.parses(path) for side in (context.base, context.theirs, context.ours)):
            return False
        for side in (context.theirs, context.base):
            module = side.module(path)
            imports = [imported for block in module.blocks for imported in module.imports_in(block)]
            named = [name.decode() for name in set(_DOTTED_STRING.findall(module.source.data))]
            files = {side.file_of(imported, path) for imported in imports}
            files |= {side.modules.find(name, path) for name in named}
            if any(map(context.is_split, files)):
                return True
        return False

    def _scope(self) -> list[str]:
        return list(dict.fromkeys(location for path in self._transplanted for location in self._context.group(path)))

    def _transplant(self) -> None:
        graph = ImportGraph(self._context.ours, self._scope())
        transplants = [Transplant(self._context, graph, path) for path in self._transplanted]
        for transplant in transplants:
            transplant.plan()
        join_moves(transplants)
        for transplant in transplants:
            transplant.write(self._drafts, self._adapter)

    def _adapt(self, path: str) -> None:
        context = self._context
        if context.result.read(path) != context.theirs.read(path):
            return
        module = context.theirs.module(path)
        draft, known = FileDraft(module.root), {block.key for block in context.base.module(path).blocks}
        context.origins[path].append(path)
        for block in (block for block in module.blocks if block.key not in known):
            if (lines := self._adapter.lines(block, path)) != block.lines():
                draft.replace(block, b"".join(lines))
        context.result.write(path, draft.render())

    def _fix_imports(self) -> None:
        context = self._context
        for path in list(context.result.written):
            try:
                context.result.module(path)
            except Refusal as error:
                reason = "the two sides' changes, each valid alone, don't make valid Python together."
                context.stop(path, error.line, reason)
                return
        fixer = ImportFixer(context, self._adapter, self._scope())
        split = [path for path in self._transplanted if context.is_split(path)]
        for path in self._transplanted:
            fixer.follow_imports(path)
        for path in split:
            fixer.drop_lost(path)
            exports.export(context, path)
        files = [path for path, origins in context.origins.items() if origins and context.result.parses(path)]
        for path in files:
            fixer.declare_globals(path)
            fixer.supply(path)
        for path in split:
            fixer.supply_fixtures(path)
            fixer.lift_late_imports(path)
            uncertain.guard_imports(context, path)
        for path in files:
            if path not in context.clashes:
                fixer.prune(path)
            fixer.check_order(path)
        for path in list(context.taken):
            exports.export_taken(context, path)
        touched = [path for path in files if context.result.read(path) != context.ours.read(path)]
        self._replayer.touched.update(touched)
        for path in context.tracer.splits():
            forwarding.forward_writes(context, path, touched, partial(self._replayer.mentioning, context.ours))
            exports.mark_exports(context, path)
        if not context.clashes:
            self._restyle()
            fixer.check_loading(split)
            for path in split:
                ordering.check_effects(context, path)

    def _restyle(self) -> None:
        """Have the project's own tools arrange the lines that neither side wrote."""
        context = self._context
        changes = [FileChange(path, context.ours.read(path), raw) for path, raw in context.result.written.items()]
        written_by_user = (context.theirs.data(path) for path in (*self._transplanted, *self._importers))
        restyled, self._notes = restyle(context.ours.project, changes, users_texts=written_by_user)
        for change in restyled:
            context.result.write(change.path, Source(change.path, change.after or b"").data)

    def _finished(self, merged: MergedTree) -> Replayed:
        context, stages = self._context, dict(merged.stages)
        conflicts = [Conflict(path, None, _what_git_found(found)) for path, found in stages.items()]
        written = context.result.written
        changes = {path: self._entry(path, raw) for path, raw in written.items() if path not in context.clashes}
        for facade, mode in self._new_modes().items():
            changes[facade] = Entry(mode, (changes.get(facade) or self._ours[facade]).blob)
        for path, subjects in context.clashes.items():
            draft, source, data = self._drafts[path], context.ours.module(path).source, context.result.data(path)
            shown = draft.with_clashes(data, "markers", self._commit.label.encode())
            changes[path] = self._entry(path, source.encode(shown))
            versions = (source.encode(draft.with_clashes(data, view)) for view in ("base", "ours", "theirs"))
            stages[path] = {stage: self._entry(path, raw) for stage, raw in enumerate(versions, 1)}
            line = shown[: shown.find(b"<<<<<<< HEAD")].count(source.newline) + 1
            conflicts.append(Conflict(path, line, f"{'; '.join(subjects)}."))
        for problem in context.problems:
            if entry := changes.get(problem.path) or self._ours.get(problem.path):
                ours = self._ours.get(problem.path, entry)
                stages.setdefault(problem.path, {1: ours, 2: ours, 3: entry})
        tree = trees.edited_tree(self._git, merged.tree, changes)
        return Replayed(tree, stages, (*conflicts, *context.problems), tuple(context.landings), tuple(self._notes))

    def _new_modes(self) -> dict[str, str]:
        """The modes that the commit changed, each for the file that answers to the module's name."""
        kept = (path for path in self._transplanted if path in self._base and path in self._theirs)
        changed = (path for path in kept if self._base[path].mode != self._theirs[path].mode)
        return {facade: self._theirs[path].mode for path in changed if (facade := self._context.facade(path))}

    def _entry(self, path: str, raw: bytes) -> Entry:
        is_ours = path not in self._importers and path in self._ours
        known = self._ours[path] if is_ours else self._theirs.get(path)
        return Entry(known.mode if known else _PLAIN_FILE, trees.write_blob(self._git, raw))


def _changed(one: dict[str, Entry], other: dict[str, Entry]) -> list[str]:
    """The Python files that differ, links aside."""
    differing = one.items() ^ other.items()
    links = {path for path, entry in differing if entry.mode == LINK_MODE}
    return sorted({path for path, _ in differing if path.endswith(".py")} - links)


def _what_git_found(stages: dict[int, Entry]) -> str:
    if 2 in stages and 3 in stages:
        return "both sides changed this file." if 1 in stages else "both sides added this file."
    if 1 not in stages:
        return "the two sides disagree on where this file goes."
    if 2 in stages:
        return "the commit deletes this file, and upstream changed it."
    return "the commit changes this file, which is gone upstream."
