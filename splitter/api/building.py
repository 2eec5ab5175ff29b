"""The way through that `apply` and `move` share: placement, new bytes, the project's rules, the proof."""

import re
from collections.abc import Sequence
from dataclasses import replace
from textwrap import fill
from typing import TYPE_CHECKING

from splitter.api.original_lines import OriginalLines
from splitter.api.proving import styled, verdict_on
from splitter.errors import Refusal, UsageError
from splitter.facts.computed_imports import files_with_computed_imports, writes_by_loaders
from splitter.facts.listings import listings_of_folder, python_folder_of
from splitter.facts.outside import second_hand_users
from splitter.facts.sequencing import asked_for_subclasses
from splitter.manifests.unfollowed import plain_mentions, unfollowed_mentions
from splitter.model.bindings import Presence
from splitter.move import Draft, build_files, draft_or_refuse
from splitter.phrases import some_of
from splitter.planning.conflicts import CYCLIC
from splitter.planning.placement import Options, Placement
from splitter.planning.risks import risks_of
from splitter.planning.stored import Mixin, StoredSplit
from splitter.project import Project, Question, search_for
from splitter.project.changes import ChangeSet, FileChange
from splitter.project.generated import generated_marker
from splitter.project.modules import leaf_of
from splitter.project.reach import edges_around, few_loaders_of
from splitter.project.risks import Risk
from splitter.project.settings import Settings

if TYPE_CHECKING:
    from splitter.proof.findings import Command, Verdict

_WHY_IT_STAYS = {"cycle": CYCLIC, "order": "can't leave without running out of turn"}


def open_source(project: Project, path: str, force: bool) -> None:
    """Checks that a file is one that can be split."""
    if (project.root / path).is_dir():
        raise UsageError(f"`{path or '.'}` is a folder. Name a Python file, or use `splitter plan --all`.")
    project.source(path)
    if not path.endswith(".py"):
        raise UsageError(f"`{path}` is not a Python module: its name doesn't end in `.py`.")
    if not force and (marker := generated_marker(project, path)):
        message = f"this file is generated ({marker[1].strip()}). Change its generator instead, or use --force."
        raise Refusal(message, path, marker[0])


def searches_around(project: Project, path: str) -> list[Question]:
    """Lists the searches of the whole project that analysing a file and building its change will need."""
    return [
        search_for(leaf_of(project.modules.name_of(path))),
        (second_hand_users, path),
        (files_with_computed_imports,),
        (writes_by_loaders,),
        (asked_for_subclasses,),
        search_for("__module__", suffixes=(".py",)),
        (few_loaders_of, path),
        (edges_around, path),
        (listings_of_folder, python_folder_of(project, path)),
        (plain_mentions, path),
    ]


def options_of(settings: Settings, max_lines: int | None = None, late_imports: bool = True) -> Options:
    return Options(
        regroup=settings.regroup,
        keep_module_names=settings.keep_module_names,
        keep_importers=settings.keep_importers,
        tidy=settings.tidy,
        late_imports=late_imports,
        max_lines=max_lines,
    )


def with_mixins(project: Project, path: str, mixins: Sequence[Mixin]) -> Project:
    """The project with the mixins made in the source, but for those that an earlier step made."""
    text = project.source(path).data.decode() if mixins else ""
    pending = [mixin for mixin in mixins if not _is_made(mixin, text)]
    if not pending:
        return project
    from splitter.mixins.extraction import extract_mixins

    return project.after([FileChange(path, project.read(path), extract_mixins(project, path, pending))])


def _is_made(mixin: Mixin, source: str) -> bool:
    """Whether it is among its class's bases or, if that class has left, is imported."""
    heading = re.search(rf"(?ms)^class {re.escape(mixin.owner)}\b.*?:\s*(#.*?)?$", source)
    return bool(re.search(rf"\b{re.escape(mixin.name)}\b", heading[0] if heading else source))


def risks_of_mixins(project: Project, split: StoredSplit) -> list[Risk]:
    """`project` has the plan's settings, and no mixins made yet."""
    from splitter.mixins import mixin_risks

    is_there = project.read(split.source) is not None
    question = (split.source, split.max_lines, split.mixins)
    return project.remembered((mixin_risks, question), lambda: mixin_risks(project, *question)) if is_there else []


def proved_change(project: Project, staged: Project, placement: Placement, command: "Command") -> ChangeSet:
    """Builds the change and proves it. `staged` is `project` with the plan's settings, and its mixins made."""
    change, verdict = judged_change(project, staged, placement)
    return replace(change, notes=(*change.notes, *verdict.require(command)))


def judged_change(project: Project, staged: Project, placement: Placement) -> tuple[ChangeSet, "Verdict"]:
    """Builds the change, and returns it with what the proof finds."""
    project = project.with_settings(staged.settings)
    change = _built(project, staged, placement)
    verdict = verdict_on(project, change)
    importers = {importer.path for importer in placement.facts.outside.importers}
    # The old path still works, so an importer whose new form is in doubt can keep the old one.
    if doubtful := verdict.failing(importers - {placement.facts.path, *placement.destinations}):
        change = _built(project, staged, replace(placement, options=placement.options._replace(left_alone=doubtful)))
        verdict = verdict_on(project, change)
    doubts = [
        f"{path} is left as it is: splitter could not prove that its imports may change." for path in sorted(doubtful)
    ]
    return replace(change, notes=(*change.notes, *doubts)), verdict


def units_loading_wrongly(placement: Placement, verdict: "Verdict") -> dict[int, str]:
    """Finds the units that had better stay, with the reason, where the proof found that the modules load wrongly."""
    moved = placement.destination_of
    for finding in (each for each in verdict.findings if each.kind in _WHY_IT_STAYS and not each.waiver):
        named = moved.keys() & placement.facts.bindings.defined.get(finding.symbol, ())
        involved = (index for index, path in moved.items() if path == finding.path or path in finding.message)
        if units := sorted(named or involved):
            return dict.fromkeys(units, _WHY_IT_STAYS[finding.kind])
    return {}


def _built(project: Project, staged: Project, placement: Placement) -> ChangeSet:
    return styled(project, staged, unstyled_change(project, placement, draft_or_refuse(staged, placement)))


def unstyled_change(project: Project, placement: Placement, drafted: Draft) -> ChangeSet:
    """Builds the whole change around a draft of the placement."""
    source, built = placement.facts.path, build_files(drafted)
    is_kept = not any(file.path == source and file.after is None for file in built.files)
    lines = OriginalLines(project.source(source), placement.facts.source)
    warnings = (
        *map(lines.text, built.warnings),
        *unfollowed_mentions(project, source, placement.destinations, is_kept),
    )
    return ChangeSet(
        title_of(placement),
        tuple(built.files),
        details_of(placement, placement.destinations),
        notes=tuple(map(lines.text, built.notes)),
        warnings=warnings,
        risks=tuple(map(lines.risk, (*risks_of(placement), *built.risks))),
    )


def title_of(placement: Placement) -> str:
    source, destinations = placement.facts.path, placement.destinations
    if len(destinations) > 1:
        return f"Split {source} into {len(destinations)} modules"
    return step_title(placement, destinations)


def step_title(placement: Placement, destinations: Sequence[str]) -> str:
    names = [name for path in destinations for name in _moved_names(placement, path)]
    what = some_of(names, 1) if len(names) > 2 else " and ".join(names) or "statements"
    return f"Move {what} to {', '.join(destinations)}"


def details_of(placement: Placement, destinations: Sequence[str]) -> str:
    paragraphs = []
    for path in destinations:
        names = ", ".join(_moved_names(placement, path)) or "statements"
        text = f"From {placement.facts.path} to {path}: {names}."
        paragraphs.append(fill(text, 72, break_long_words=False, break_on_hyphens=False))
    return "\n\n".join(paragraphs)


def _moved_names(placement: Placement, path: str) -> list[str]:
    """The largest first."""
    facts = placement.facts
    names: dict[str, None] = {}
    units = (
        facts.units[index] for index, destination in sorted(placement.destination_of.items()) if destination == path
    )
    for unit in sorted(units, key=lambda unit: -unit.lines):
        if unit.literal is None:
            names |= {
                name: None for name in facts.names_of(unit) if facts.bindings.presence[name] is not Presence.DELETED
            }
        elif placement.destination_of.get(unit.literal) != path:
            names[f"entries of {facts.units[unit.literal].label}"] = None
    return list(names)
