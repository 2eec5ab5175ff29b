"""Proves that a change only moved code. It reads the old and new bytes afresh, and knows no plan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

from splitter.project import Project
from splitter.project.background import in_background
from splitter.project.changes import ChangeSet
from splitter.project.includes import C_SUFFIXES
from splitter.project.reach import directly_loaded, on_cycle_with, scanning_imports_ahead
from splitter.project.risks import RiskKind
from splitter.proof import other_files
from splitter.proof.additions import check_additions
from splitter.proof.affected_importers import assigned_names
from splitter.proof.change import ChangeMap
from splitter.proof.collection import check_tests
from splitter.proof.comments import check_comments
from splitter.proof.compiling import check_compiles
from splitter.proof.effects import EffectReader
from splitter.proof.exports import check_exports
from splitter.proof.findings import Command, Comparison, Finding, Kind, Move, Verdict
from splitter.proof.importers import check_importers
from splitter.proof.introspection import check_introspection
from splitter.proof.loading import Loading
from splitter.proof.matching import match_statements
from splitter.proof.moves import list_moves
from splitter.proof.names import check_names
from splitter.proof.ordering import check_order
from splitter.proof.pairing import pair_modules, pair_other_files
from splitter.proof.resolving import Side
from splitter.proof.retargeted import Retarget, find_retargets

__all__ = ["Comparison", "Finding", "Move", "Verdict", "compare", "judge", "prove", "read_ahead"]


def compare(before: Project, after: Project, paths: Sequence[str]) -> Comparison:
    """Report what became of the code in `paths`, which are the files that differ between the two versions."""
    change, renames = _paired(before, after, paths, {})
    if change.old or change.new:
        _check_uses(change)
        _check_contents(change)
        _check_loading(change).note_harmless_cycles()
    change.notes += [f"The module {old} is now {new}." for old, new in change.renamed.items()]
    notes = dict.fromkeys([*change.notes, *change.trust_notes()])
    return Comparison(tuple(list_moves(change, renames)), tuple(_findings(change)), tuple(notes))


def judge(before: Project, changes: ChangeSet) -> Verdict:
    """Check a change that splitter built, and return everything that is wrong with it."""
    after, paths = before.after(changes.files), [file.path for file in changes.files]
    retargets = find_retargets(before, after, paths)
    with scanning_imports_ahead(before, after, [path for path in paths if path not in retargets]):
        change = _paired(before, after, paths, retargets)[0]
    if change.old or change.new:
        _check_side_by_side(change)
    # splitter may bring any file up to date that is not code; which ones is no matter for the proof.
    findings = (found for found in _findings(change) if found.kind != "file" or found.path.endswith(C_SUFFIXES))
    return Verdict(tuple(findings), tuple(change.trust_notes()))


def prove(before: Project, changes: ChangeSet, command: Command = "move") -> tuple[str, ...]:
    """Raise if a change that splitter built is not a pure move. Return notes on what was taken on trust."""
    return judge(before, changes).require(command)


def read_ahead(before: Project, source: str, paths: Iterable[str]) -> Iterator[None]:
    """Read, a file at a time, the old modules that the proof of a split will need. `paths` are about to change."""
    side = Side(before, None)
    for path in paths:
        if path != source and (module := side.module(path)):
            _ = module.bindings, directly_loaded(before, path)
        yield
    for path in sorted(on_cycle_with(before, [source]) - {source}):
        if module := side.module(path):
            _ = module.bindings, [item.usage_without_bodies for item in module.code]
        yield
    assigned_names(side, source)
    yield
    for item in module.code if (module := side.module(source)) else ():
        _ = item.usage, item.usage_without_bodies
        yield


def _findings(change: ChangeMap) -> list[Finding]:
    kinds = get_args(Kind)
    return sorted(
        set(change.findings), key=lambda found: (kinds.index(found.kind), found.path, found.line, found.message)
    )


def _paired(
    before: Project, after: Project, paths: Sequence[str], retargets: dict[str, set[Retarget]]
) -> tuple[ChangeMap, dict[str, str]]:
    """Pair the files and their statements. Return the change, and the other files that were renamed."""
    paths = sorted(path for path in set(paths) if before.read(path) != after.read(path))
    stubs = [path for path in paths if path.endswith(".pyi")]
    others = [path for path in paths if not path.endswith((".py", ".pyi"))]
    renames = pair_other_files(before, after, others)
    change = pair_modules(before, after, paths, renames, retargets)
    other_files.check_stubs(change, stubs)
    other_files.check_other_files(change, others, renames)
    if change.old or change.new:
        match_statements(change)
    return change, renames


def _check_side_by_side(change: ChangeMap) -> None:
    """Run the three groups of checks, on two cores if that pays. None needs what another finds."""

    def apart(check: Callable[[ChangeMap], object]) -> tuple[list[Finding], dict[RiskKind, dict[str, None]]]:
        own = replace(change, findings=[], trusted={})
        check(own)
        return own.findings, own.trusted

    tasks = [partial(apart, _check_loading), partial(apart, _check_contents)]
    with in_background(tasks, change.before.project.is_large) as result:
        _check_uses(change)
        of_loading, of_contents = result(0), result(1)
    for findings, trusted in (of_contents, of_loading):
        change.findings += findings
        for risk, names in trusted.items():
            change.trusted.setdefault(risk, {}).update(names)


def _check_uses(change: ChangeMap) -> None:
    """Check what the code inside each statement means, and what it can count on having been loaded."""
    check_names(change)
    check_additions(change)
    check_importers(change, EffectReader(change.everything_open[0]))


def _check_contents(change: ChangeMap) -> None:
    """Check what each module holds and exports."""
    for check in (check_comments, check_exports, check_tests, check_compiles):
        check(change)


def _check_loading(change: ChangeMap) -> Loading:
    """Check what happens as each module loads."""
    loading = Loading(change)
    loading.check()
    reader = EffectReader(change.everything_open[0])
    check_order(change, loading, reader)
    check_introspection(change, reader)
    return loading
