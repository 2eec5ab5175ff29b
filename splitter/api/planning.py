"""`splitter.plan`."""

import os
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from splitter import guard
from splitter.analyze import analyze
from splitter.api.building import (
    open_source,
    options_of,
    risks_of_mixins,
    searches_around,
    units_loading_wrongly,
    unstyled_change,
    with_mixins,
)
from splitter.api.describing import describe
from splitter.api.opening import open_for_writing, open_plan, under_plan
from splitter.api.outcome import Progress
from splitter.api.proving import check_rules, verdict_on
from splitter.api.saved_change import LARGE_FILE_BYTES, is_worth_saving, save_change
from splitter.api.stored_plans import place_units, resolve_split
from splitter.deadcode.quick_scan import unused_in
from splitter.errors import SplitterError, UsageError
from splitter.facts.module import ModuleFacts
from splitter.facts.outside import read_users
from splitter.history.cochange import History, contention, read_changes
from splitter.manifests import path_mentions
from splitter.move import Draft, draft, draft_or_refuse, lines_saved_by_tidy
from splitter.phrases import some_of
from splitter.planning.blocks import staying_units
from splitter.planning.conflicts import Conflict
from splitter.planning.destinations import choose_folder
from splitter.planning.fitting import Fit, fit
from splitter.planning.listing import list_units
from splitter.planning.placement import Options
from splitter.planning.proposing import Proposer, Request
from splitter.planning.result import Plan, Split
from splitter.planning.stored import StoredPlan, StoredSplit, write_plan
from splitter.project import Project, StrPath
from splitter.project.changes import FileChange
from splitter.project.files import PLAN_FILE
from splitter.project.modules import packages_above
from splitter.project.reach import edges_around, few_loaders_of, loaded_by
from splitter.project.saved_results import digest_of_code
from splitter.project.settings import Settings
from splitter.project.syntax import deep_recursion
from splitter.writing import check_destination, write_file


@deep_recursion()
def plan(
    *files: StrPath,
    max_lines: int | None = None,
    max_bytes: int | None = None,
    into: StrPath | None = None,
    regroup: bool | None = None,
    keep_module_names: bool | None = None,
    keep_importers: bool | None = None,
    split_classes: bool | None = None,
    pin: Mapping[str, Sequence[str]] | None = None,
    keep: Sequence[str] = (),
    modules: Sequence[str] = (),
    roots: Sequence[StrPath] = (),
    tidy: bool | None = None,
    allow: Sequence[str] = (),
    force: bool = False,
    output: StrPath | None = None,
    progress: Progress = lambda message: None,
) -> Plan:
    """Proposes how to split the files, and writes the plan file. With no files, plans all that are over a limit.

    Options left at `None` come from the project's settings.
    """
    if any(limit is not None and limit < 1 for limit in (max_lines, max_bytes)):
        raise UsageError("a limit must be at least 1.")
    opened = open_for_writing(files[0] if files else ".", roots)
    settings = opened.settings.overruled(
        allow,
        max_lines=max_lines,
        max_bytes=max_bytes,
        regroup=regroup,
        split_classes=split_classes,
        keep_module_names=keep_module_names,
        keep_importers=keep_importers,
        tidy=tidy,
    )
    pins = {name.replace(".", "/"): tuple(patterns) for name, patterns in {**settings.pin, **(pin or {})}.items()}
    names = tuple(name.replace(".", "/") for name in modules or settings.modules)
    project = opened.with_settings(replace(settings, pin=pins, keep=(*settings.keep, *keep), modules=names))
    paths = list(dict.fromkeys(map(project.relative, files))) if files else guard.oversized(project)
    if not paths:
        raise UsageError("no Python file is over a limit, so there is nothing to plan.")
    target = _plan_file(project, output)
    with ExitStack() as searches:
        planner = _Planner(project, progress, searches, strict=len(paths) == 1 and bool(pin or keep))
        for path in paths:
            open_source(project, path, force)
            usual_lines, usual_bytes = project.settings.limits_for(path)
            planner.add(path, max_lines or usual_lines, max_bytes or usual_bytes, _folder(project, path, into))
        stored = StoredPlan(tuple(planner.stored), project.settings.roots)
        write_file(target.absolute(), write_plan(stored))
        if planner.last_draft and is_worth_saving(opened, stored):
            progress("Preparing the change")
            with suppress(SplitterError):  # `apply` meets it again, and reports it.
                _prepare_change(opened.settings, planner.project, stored, planner.last_draft)
    return Plan(str(target.absolute()), tuple(planner.splits))


@deep_recursion()
def review(plan_file: StrPath) -> Plan:
    """What a plan file, perhaps edited, would give."""
    project, stored = open_plan(plan_file)
    splits = []
    for split in stored.splits:
        planned = under_plan(project, split)
        staged, placement, notes = resolve_split(planned, stored, split)
        drafted = draft_or_refuse(staged, placement) if placement.destination_of else None
        splits.append(describe(placement.facts, split, drafted, staying_units(placement.facts), notes, planned))
    return Plan(str(Path(plan_file).absolute()), tuple(splits))


def _prepare_change(settings: Settings, planned: Project, plan: StoredPlan, drafted: Draft) -> None:
    """Saves what `apply` would build, while the analysis is at hand."""
    split, context = plan.splits[0], drafted.import_plan.context
    placement = place_units(context.project, context.facts, plan, split)[0]
    if placement.with_deletions() != context.placement:
        drafted = draft_or_refuse(context.project, placement)
    change = unstyled_change(planned, placement, drafted)
    risks = risks_of_mixins(planned, split) if split.mixins else []
    save_change(settings, planned, plan, context.project, replace(change, risks=(*change.risks, *risks)))


def _plan_file(project: Project, output: StrPath | None) -> Path:
    folder = Path.cwd() if Path.cwd().is_relative_to(project.root) else project.root
    target = Path(output) if output else folder / PLAN_FILE
    is_other_file = target.name != PLAN_FILE and target.exists() and b"[[split]]" not in target.read_bytes()
    if is_other_file or target.suffix == ".py":
        raise UsageError(f"`{target}` is not a plan, and would be overwritten. Give --output a name such as plan.toml.")
    return target


def _folder(project: Project, source: str, into: StrPath | None) -> str | None:
    """`into` is a folder or a dotted name."""
    text = os.fspath(into) if into is not None else project.settings.into
    if text is None:
        return None
    if text.endswith(".py"):
        raise UsageError(f"`--into` takes a package, and `{text}` is a file. Use `splitter move` for one module.")
    root = project.modules.root_of(source)
    as_dotted = "/".join(filter(None, [root, *text.split(".")]))
    is_dotted = all(part.isidentifier() for part in text.split("."))
    if into is None:
        return as_dotted if is_dotted and ("." in text or not (project.root / text).is_dir()) else text
    return as_dotted if is_dotted and not Path(text).is_dir() else project.relative(text)


class _Planner:
    def __init__(self, project: Project, progress: Progress, searches: ExitStack, strict: bool) -> None:
        """`searches` holds the work that goes on in the background for the latest file."""
        self.project, self.progress, self.searches, self.strict = project, progress, searches, strict
        self.settings: Settings = project.settings
        self.stored: list[StoredSplit] = []
        self.splits: list[Split] = []
        self.last_draft: Draft | None = None

    def add(self, path: str, max_lines: int, max_bytes: int, folder: str | None) -> None:
        settings = self.settings
        notes: list[str] = []
        stored = StoredSplit(
            path,
            max_lines=max_lines,
            max_bytes=max_bytes,
            regroup=settings.regroup,
            keep_module_names=settings.keep_module_names,
            keep_importers=settings.keep_importers,
            tidy=settings.tidy,
            allow=settings.allow,
        )
        self.progress(f"Reading {path}")
        self.project = self.project.with_settings(settings.limited_to(max_lines, max_bytes))
        self.searches.close()
        if settings.split_classes:
            stored = self._with_mixins(stored, notes)
        project = with_mixins(self.project, path, stored.mixins)
        questions = [*searches_around(project, path), (path_mentions, path), (digest_of_code,)]
        self.searches.enter_context(project.answering_ahead(questions))
        facts = analyze(project, path)
        is_steered = settings.pin or settings.modules or folder is not None
        if facts.source.line_count <= max_lines and len(facts.source.raw) <= max_bytes and not is_steered:
            self.stored.append(list_units(facts, stored, {}))
            self.splits.append(describe(facts, stored, None, {}, [f"{path} is within the limits, so nothing moves."]))
            return
        history = read_changes(project, path, self.progress)
        steering = (settings.regroup, settings.pin, settings.keep, settings.modules, self.strict)
        request = Request(max_lines, max_bytes, folder, *steering, commits=_touched_units(facts, history))
        best = self._lay_out(project, facts, request, options_of(settings, max_lines), notes)
        layout, drafted = best.layout, best.drafted
        if drafted:
            self._check(project, drafted)
            self.last_draft = _in_load_order(project, drafted)
            order = self.last_draft.import_plan.context.destinations
            stored = replace(stored, modules=tuple(sorted(layout.modules, key=lambda module: order.index(module.path))))
            if not settings.tidy and (saved := lines_saved_by_tidy(drafted)) > 0:
                notes.append(f"--tidy would save about {saved:,} lines at the old path, by dropping unused names.")
            notes += _history_notes(facts, history, drafted) + _dead_code_notes(project, facts, drafted)
        self.stored.append(list_units(facts, stored, layout.destination_of))
        self.splits.append(describe(facts, stored, drafted, layout.graph.stays, notes, self.project))

    def _with_mixins(self, stored: StoredSplit, notes: list[str]) -> StoredSplit:
        from splitter.mixins import propose_mixins, searches_for_mixins

        project, path = self.project, stored.source
        # Whichever process is free first scans the imports, which mixins leave as they are in all other files.
        with project.answering_ahead([*searches_for_mixins(project, path, stored.max_lines), (edges_around, path)]):
            read_users(project, path)  # The analysis will need these, and they fill the wait.
            few_loaders_of(project, path)
            mixins, kept = propose_mixins(project, path, stored.max_lines)
        for (owner, reason), alike in groupby(kept, key=lambda each: (each.owner, each.reason)):
            first, *others = alike
            subject = f"`{owner}.{first.method}` ({stored.source}:{first.line})"
            verb = f"and {len(others)} more methods stay in their" if others else "stays in its"
            notes.append(f"{subject} {verb} class: {reason}")
        return replace(stored, mixins=tuple(mixins))

    def _lay_out(
        self, project: Project, facts: ModuleFacts, request: Request, options: Options, notes: list[str]
    ) -> Fit[Draft]:
        """Unless the request names a folder, the source becomes a package if nothing speaks against that."""
        taken = [module.path for earlier in self.stored for module in earlier.modules]

        def fit_into(folder: str | None) -> Fit[Draft]:
            proposer = partial(Proposer, project, facts, replace(request, folder=folder), taken)
            return fit(proposer, options, partial(draft, project), partial(_failing_to_load, project), self.progress)

        if request.folder is not None:
            return fit_into(request.folder)
        mentions = [] if facts.path.endswith("__init__.py") else path_mentions(project, facts.path)
        choice = choose_folder(project, facts, next((f"{path}:{line}" for path, line in mentions), None))
        first = fit_into(choice.folder)
        if choice.fallback and first.excess and (other := fit_into(choice.fallback)).excess < first.excess / 2:
            return other
        if choice.note and not (first.drafted and first.drafted.deletes_source):
            notes.append(choice.note)
        return first

    def _check(self, project: Project, drafted: Draft) -> None:
        context = drafted.import_plan.context
        check_destination(project, context.destinations[0])
        changes = [FileChange(context.final_path(path), None, text) for path, text in drafted.texts.items()]
        changes += [FileChange(context.source, None, None)] if context.source_path != context.source else []
        check_rules(project, [*context.new_package_files(), *changes])


def _failing_to_load(project: Project, drafted: Draft) -> dict[int, str]:
    """Asks the proof about a source on an import cycle, since the mover simulates only the files that it writes.

    Code that leaves a package which imports the source may close such a cycle too.
    A large file is left to `apply`, as its proof takes as long as its plan.
    """
    placement = drafted.import_plan.context.placement
    facts = placement.facts
    if len(facts.source.raw) >= LARGE_FILE_BYTES:
        return {}
    left = {each for path in placement.destinations for each in packages_above(facts.path) - packages_above(path)}
    if not facts.traits.cyclic_imports and not any(facts.path in loaded_by(project, each) for each in left):
        return {}
    return units_loading_wrongly(placement, verdict_on(project, unstyled_change(project, placement, drafted)))


def _in_load_order(project: Project, drafted: Draft) -> Draft:
    """Lists the modules as they load. `apply` schedules them afresh from that list, so it has to work too."""
    placement, order = drafted.import_plan.context.placement, tuple(drafted.import_plan.schedule.order)
    again = drafted if order == placement.destinations else draft(project, replace(placement, destinations=order))
    return drafted if isinstance(again, Conflict) else again


def _units_by_line(facts: ModuleFacts) -> Callable[[int], int | None]:
    """The unit that holds a line, unless it only imports."""
    ordered = sorted(facts.units, key=lambda unit: unit.lead)
    starts = [facts.source.line_at(unit.lead) for unit in ordered]

    def unit_at(line: int) -> int | None:
        index = ordered[max(bisect_right(starts, line) - 1, 0)].index
        return None if index in facts.bindings.import_units else index

    return unit_at


def _touched_units(facts: ModuleFacts, history: History) -> list[set[int]]:
    unit_at = _units_by_line(facts)
    return [{index for line in change.lines if (index := unit_at(line)) is not None} for change in history.changes]


def _history_notes(facts: ModuleFacts, history: History, drafted: Draft) -> list[str]:
    unit_at, context = _units_by_line(facts), drafted.import_plan.context
    found = contention(history, lambda line: None if (index := unit_at(line)) is None else context.path_of(index))
    notes = [history.note] if history.note else []
    if found.before:
        notes.append(
            f"In its last {found.changes:,} changes, two changes within {found.days} days met in the same file "
            f"{found.before:,} times; with this layout they would have {found.after:,} times."
        )
    return notes


def _dead_code_notes(project: Project, facts: ModuleFacts, drafted: Draft) -> list[str]:
    context = drafted.import_plan.context
    dead = [
        f"`{name}` (line {line})"
        for name, line in unused_in(project, facts.path)
        if context.path_defining(name) != facts.path
    ]
    if not dead:
        return []
    listed = some_of(dead, 5)
    return [f"Nothing uses {listed}. `splitter unused --fix {facts.path}` would remove dead code before it moves."]
