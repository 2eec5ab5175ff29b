"""`splitter edit`: changes a plan one edit at a time, and answers each as `apply` would, from facts kept in memory."""

import posixpath
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from splitter.analyze import analyze
from splitter.api.building import proved_change, with_mixins
from splitter.api.describing import describe
from splitter.api.opening import open_plan, under_plan
from splitter.api.outcome import Outcome
from splitter.api.stored_plans import check_paths, place_units, resolve_split
from splitter.api.write_and_commit import WriteOptions, land
from splitter.errors import Refusal, SplitterError, UsageError
from splitter.facts.module import ModuleFacts
from splitter.move import Draft, draft
from splitter.phrases import quoted, some_of
from splitter.planning.blocks import staying_units
from splitter.planning.conflicts import Conflict
from splitter.planning.destinations import choose_folder, module_word_problem, new_module_problem
from splitter.planning.layout.words import snake_case
from splitter.planning.listing import list_units
from splitter.planning.placement import Placement
from splitter.planning.plan_edits import edited_plan
from splitter.planning.rearranging import Companions, Rearranger
from splitter.planning.result import Split
from splitter.planning.stored import StoredModule, StoredPlan, StoredSplit
from splitter.project import Project, StrPath
from splitter.project.risks import Allowances, Risk, costliest_first
from splitter.writing import check_destination, write_file

_MOST_SUGGESTIONS = 6


class PlanChanged(Refusal):
    """Something else has written the plan file since the editor read it."""


@dataclass(frozen=True)
class Arrangement:
    """One split of the plan, with what the planner makes of it."""

    stored: StoredSplit
    planned: Project
    """The project under the plan's settings."""
    staged: Project
    """The same with the plan's mixins made."""
    placement: Placement
    described: Split
    problem: str = ""
    """Why `apply` would refuse it. Only a plan that was edited by hand starts out with one."""

    @property
    def facts(self) -> ModuleFacts:
        return self.placement.facts

    def path_of(self, index: int) -> str:
        return self.placement.destination_of.get(index, self.facts.path)


@dataclass(frozen=True)
class Revision:
    """The whole plan after one edit."""

    arrangements: tuple[Arrangement, ...]
    title: str = ""
    came_along: tuple[str, ...] = ()

    @property
    def splits(self) -> tuple[StoredSplit, ...]:
        return tuple(each.stored for each in self.arrangements)


class PlanEditor:
    """Edits raise `SplitterError` if they can't be made, and then change nothing. `at` is the number of a split."""

    def __init__(self, plan_file: StrPath | None) -> None:
        self._given = plan_file
        self.reload()

    def reload(self) -> None:
        """Reads the plan and the code afresh, and forgets all edits."""
        project, plan = open_plan(self._given)
        assert plan.document
        path = Path(plan.document.path).absolute()
        on_disk = path.read_bytes()
        planned = ((split, under_plan(project, split)) for split in plan.splits)
        first = tuple(_arranged(split, own, *resolve_split(own, plan, split)) for split, own in planned)
        self.project, self.path, self._plan, self._on_disk = project, path, plan, on_disk
        self._saved = plan.splits
        self._analysed = {_analysis_key(each.stored): (each.planned, each.staged, each.facts) for each in first}
        self._risks_of_previews: dict[int, tuple[Risk, ...]] = {}
        self.done, self.undone = [Revision(first)], list[Revision]()

    @property
    def current(self) -> Revision:
        return self.done[-1]

    @property
    def is_saved(self) -> bool:
        return self.current.splits == self._saved

    def changed_on_disk(self) -> list[str]:
        """The plan file and the sources, where they are no longer as they were read."""
        files = {
            self.project.root / each.facts.path: self.project.read(each.facts.path)
            for each in self.done[0].arrangements
        }
        files[self.path] = self._on_disk
        return [path.name for path, known in files.items() if not path.is_file() or path.read_bytes() != known]

    def move(self, at: int, units: Sequence[int], target: str) -> None:
        """Moves units to a module of the plan, or back to the source."""
        now = self.current.arrangements[at]
        if target != now.facts.path:
            _module_at(now, target)
        self._move(at, now.stored, units, target, "Moved {what} to {where}")

    def add(self, at: int, name: str, units: Sequence[int] = ()) -> None:
        now = self.current.arrangements[at]
        path = self._new_path(at, name)
        stored = replace(now.stored, modules=(*now.stored.modules, StoredModule(path, reason="Added by hand.")))
        if units:
            self._move(at, stored, units, path, "Moved {what} to the new {where}")
        else:
            self._commit(
                at, self._arrange(at, stored, now.placement.destination_of), f"Added `{posixpath.basename(path)}`"
            )

    def merge(self, at: int, path: str, target: str) -> None:
        """Gives a module's units to another module, or back to the source, and removes it."""
        now = self.current.arrangements[at]
        module = _module_at(now, path)
        if target != now.facts.path and _module_at(now, target) is module:
            raise UsageError("a module can't be merged into itself.")
        stored = replace(now.stored, modules=tuple(each for each in now.stored.modules if each is not module))
        name = posixpath.basename(path)
        if units := [index for index, place in now.placement.destination_of.items() if place == path]:
            self._move(at, stored, units, target, f"Merged `{name}` into {{where}}")
        else:
            self._commit(at, self._arrange(at, stored, now.placement.destination_of), f"Removed `{name}`")

    def rename(self, at: int, path: str, name: str, summary: str) -> None:
        now = self.current.arrangements[at]
        module, new = _module_at(now, path), self._new_path(at, name, instead_of=path)
        old_stem, new_stem = (posixpath.basename(each).removesuffix(".py") for each in (path, new))
        others = tuple(each for each in dict.fromkeys((old_stem, *module.other_names)) if each != new_stem)
        renamed = replace(module, path=new, summary=" ".join(summary.split()), other_names=others)
        if renamed != module:
            stored = replace(now.stored, modules=tuple(renamed if m is module else m for m in now.stored.modules))
            places = {index: new if place == path else place for index, place in now.placement.destination_of.items()}
            title = f"Renamed `{old_stem}.py` to `{new_stem}.py`" if new != path else f"Described `{new_stem}.py`"
            self._commit(at, self._arrange(at, stored, places), title)

    def allow(self, at: int, waiver: str, is_allowed: bool) -> None:
        now = self.current.arrangements[at]
        allow = now.stored.allow | Allowances.parse([waiver])
        if not is_allowed:
            risks = self.risks(at)
            withdrawn = [risk for risk in risks if risk.waiver == waiver]
            covering = [e for e in allow.entries if any(_covers(Allowances((e,)), risk) for risk in withdrawn)]
            allow = Allowances(tuple(entry for entry in allow.entries if entry not in covering))
            # A wider entry, such as `all`, gives way to one for each other risk that it covered.
            others = [risk for risk in risks if _covers(now.stored.allow, risk) and not _covers(allow, risk)]
            allow |= Allowances(tuple(risk.waiver for risk in others if risk.names and risk not in withdrawn))
        title = f"Allowed `{waiver}`" if is_allowed else f"No longer allowed `{waiver}`"
        self._commit(at, self._arrange(at, replace(now.stored, allow=allow), now.placement.destination_of), title)

    def set_tidy(self, at: int, tidy: bool) -> None:
        now = self.current.arrangements[at]
        title = f"The old path keeps {'only its public names' if tidy else 'every name'}"
        self._commit(at, self._arrange(at, replace(now.stored, tidy=tidy), now.placement.destination_of), title)

    def undo(self) -> None:
        if len(self.done) > 1:
            self.undone.append(self.done.pop())

    def redo(self) -> None:
        if self.undone:
            self.done.append(self.undone.pop())

    def text(self) -> bytes:
        """The plan file as it would be saved."""
        return edited_plan(replace(self._plan, splits=self.current.splits))

    def save(self) -> None:
        text = self.text()
        if self.path.exists() and self.path.read_bytes() != self._on_disk:
            raise PlanChanged(f"{self.path.name} has changed on disk since it was opened, so it was not overwritten.")
        if b"\r\n" in self._on_disk:
            text = text.replace(b"\n", b"\r\n")
        write_file(self.path, text)
        self._on_disk, self._saved = text, self.current.splits

    def save_aside(self) -> Path:
        """Writes the plan to a new file outside the project, and returns that."""
        path = Path(tempfile.mkdtemp(prefix="splitter-unsaved-"), self.path.name)
        write_file(path, self.text())
        return path

    def preview(self, at: int) -> Outcome:
        """The dry run of one split, with its proof."""
        now = self.current.arrangements[at]
        changes = (
            [proved_change(self.project, now.staged, now.placement, "apply")] if now.placement.destination_of else []
        )
        outcome = land(self.project, changes, WriteOptions(dry_run=True, run=False))
        self._risks_of_previews[at] = outcome.risks
        return outcome

    def risks(self, at: int) -> tuple[Risk, ...]:
        """Those of the layout, and those that only a preview finds, since it reads the importers."""
        now = self.current.arrangements[at]
        known = {(risk.waiver, risk.path, risk.line) for risk in now.described.risks}
        later = [r for r in self._risks_of_previews.get(at, ()) if (r.waiver, r.path, r.line) not in known]
        allow = now.staged.settings.allow
        return costliest_first([*now.described.risks, *(replace(r, allowed=_covers(allow, r)) for r in later)])

    def is_allowed_by_settings(self, risk: Risk) -> bool:
        return _covers(self.project.settings.allow, risk)

    def folder(self, at: int) -> str:
        """Where a new module goes."""
        now = self.current.arrangements[at]
        for each in (now, self.done[0].arrangements[at]):
            if each.stored.modules:
                return posixpath.commonpath([posixpath.dirname(module.path) for module in each.stored.modules])
        folder = choose_folder(now.staged, now.facts).folder
        return posixpath.dirname(now.facts.path) if folder is None else folder

    def suggested_names(self, at: int, units: Sequence[int], path: str = "") -> list[str]:
        """Names that are free for a module of these units: the planner's own, then those of its largest definitions."""
        now = self.current.arrangements[at]
        largest = sorted((now.facts.units[index] for index in units), key=lambda unit: -unit.lines)
        own = [snake_case(name).strip("_") for unit in largest[:8] for name in now.facts.names_of(unit)[:1]]
        folder = posixpath.dirname(path) if path else self.folder(at)
        taken = {module.path for module in now.stored.modules}
        paths = (
            posixpath.join(folder, f"{name}.py")
            for name in (*(_module_at(now, path).other_names if path else ()), *own)
        )
        free = [p for p in dict.fromkeys(paths) if p not in taken and not new_module_problem(now.staged, now.facts, p)]
        return [
            posixpath.relpath(each, self.folder(at) or ".").removesuffix(".py") for each in free[:_MOST_SUGGESTIONS]
        ]

    def _new_path(self, at: int, name: str, instead_of: str = "") -> str:
        words = re.split(r"[./\\]", name.strip().removesuffix(".py"))
        if problem := next(filter(None, map(module_word_problem, words)), None):
            raise UsageError(f"{problem}." if name.strip() else "a module needs a name.")
        now, path = self.current.arrangements[at], posixpath.join(self.folder(at), *words) + ".py"
        if path != instead_of:
            taken = (module.path for split in self.current.splits for module in split.modules)
            if any(other.casefold() == path.casefold() for other in taken if other != instead_of):
                raise UsageError(f"the plan has a module `{path}` already. Merge the two, or choose another name.")
            if problem := new_module_problem(now.staged, now.facts, path):
                raise UsageError(f"a module can't be `{path}`: {problem}.")
            check_destination(self.project, path)
        return path

    def _move(self, at: int, stored: StoredSplit, units: Sequence[int], target: str, title: str) -> None:
        """Makes the smallest move that the planner accepts."""
        now = self.current.arrangements[at]
        facts = now.facts
        if not (chosen := [index for index in units if now.path_of(index) != target]):
            return
        tried = []
        for moving in Rearranger(facts, now.placement.destination_of, target).choices(chosen):
            places = {**now.placement.destination_of, **dict.fromkeys(moving, target)}
            places = {index: place for index, place in places.items() if place != facts.path}
            modules = tuple(
                _with_true_summary(module, facts, now.placement.destination_of, places) for module in stored.modules
            )
            tried.append((self._arrange(at, replace(stored, modules=modules), places), moving))
            if not tried[-1][0].problem:
                break
        arranged, moving = tried[0] if tried[-1][0].problem else tried[-1]
        what = some_of(quoted(facts.units[index].label for index in chosen), 2)
        where = "the old path" if target == facts.path else f"`{posixpath.basename(target)}`"
        self._commit(at, arranged, title.format(what=what, where=where), _came_along(facts, moving))

    def _arrange(self, at: int, stored: StoredSplit, places: Mapping[int, str]) -> Arrangement:
        """Lists the units as the plan file would, and reads that back as `apply` would."""
        if (key := _analysis_key(stored)) not in self._analysed:
            source = self.current.arrangements[at].facts.path
            planned = under_plan(self.project, stored)
            staged = with_mixins(planned, source, stored.mixins)
            self._analysed[key] = planned, staged, analyze(staged, source)
        planned, staged, facts = self._analysed[key]
        stored = list_units(facts, stored, places)
        unplaced = StoredPlan((stored,))  # Errors must not point at lines of a file that doesn't hold the edit.
        check_paths(staged, facts, unplaced, stored)
        return _arranged(stored, planned, staged, *place_units(staged, facts, unplaced, stored))

    def _commit(self, at: int, arranged: Arrangement, title: str, came_along: tuple[str, ...] = ()) -> None:
        arrangements = list(self.current.arrangements)
        if arranged.problem and not arrangements[at].problem:
            raise SplitterError(arranged.problem)
        arrangements[at] = arranged
        self.done.append(Revision(tuple(arrangements), title, came_along))
        self.undone.clear()


def _arranged(
    stored: StoredSplit, planned: Project, staged: Project, placement: Placement, notes: list[str]
) -> Arrangement:
    drafted = draft(staged, placement) if placement.destination_of else None
    problem = str(drafted.refusal()) if isinstance(drafted, Conflict) else ""
    facts, sound = placement.facts, drafted if isinstance(drafted, Draft) else None
    described = describe(facts, stored, sound, staying_units(facts), notes, planned)
    return Arrangement(stored, planned, staged, placement, described, problem)


def _analysis_key(split: StoredSplit) -> tuple[object, ...]:
    return split.source, split.allow, split.tidy


def _covers(allow: Allowances, risk: Risk) -> bool:
    return allow.covers(risk.kind, *risk.names)


def _module_at(arrangement: Arrangement, path: str) -> StoredModule:
    for module in arrangement.stored.modules:
        if module.path == path:
            return module
    raise UsageError(f"the plan has no module `{path}`.")


def _with_true_summary(
    module: StoredModule, facts: ModuleFacts, old: Mapping[int, str], new: Mapping[int, str]
) -> StoredModule:
    """Gives a module a new summary, which becomes its docstring, if it has none or that names what has left."""
    own = [facts.units[index] for index, place in new.items() if place == module.path]
    left = [facts.units[index] for index, place in old.items() if place == module.path != new.get(index)]
    is_new = not module.summary and module.path not in old.values()
    if not is_new and not any(f"`{name}`" in module.summary for unit in left for name in facts.names_of(unit)):
        return module
    names = [name for unit in sorted(own, key=lambda unit: -unit.lines) for name in facts.names_of(unit)]
    shown = [*quoted(names[:2]), *["related code"] * (len(names) > 2)]
    listed = " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
    return replace(module, summary=f"Defines {listed}." if names else "")


def _came_along(facts: ModuleFacts, moving: Companions) -> tuple[str, ...]:
    """One sentence for each reason."""
    by_reason: dict[str, list[str]] = {}
    for index, why in moving.items():
        if why:
            by_reason.setdefault(why, []).append(facts.units[index].label)
    return tuple(
        f"{some_of(quoted(labels), 3)} came along: {'each' if labels[1:] else 'it'} {why}."
        for why, labels in by_reason.items()
    )
