"""The proof that a change only moved code. It reads the old and new bytes afresh, and knows no plan."""

from collections.abc import Sequence
from typing import get_args

from splitter.changes import ChangeSet
from splitter.errors import ProofFailure, Refusal
from splitter.project import Project
from splitter.project.includes import C_SUFFIXES
from splitter.proof import other_files
from splitter.proof.additions import check_additions
from splitter.proof.bystanders import find_bystanders
from splitter.proof.change import Change
from splitter.proof.comments import check_comments
from splitter.proof.compiling import check_compiles
from splitter.proof.findings import Comparison, Finding, Kind, Move
from splitter.proof.loading import Loading
from splitter.proof.matching import match_statements
from splitter.proof.modules import Module
from splitter.proof.moves import list_moves
from splitter.proof.names import check_names
from splitter.proof.offers import check_offers
from splitter.proof.ordering import check_order
from splitter.proof.renames import find_renames, shim_target
from splitter.proof.resolving import Side
from splitter.proof.reuse import Lenders
from splitter.proof.strings import spellings

__all__ = ["Comparison", "Finding", "Move", "compare", "prove"]

_WAYS_OUT = {
    "cycle": "Use `--late-imports`, choose another destination, or move what it needs along with it.",
    "order": "Move the two together, leave both in place, or choose another destination; `--late-imports` may help.",
}


def compare(before: Project, after: Project, paths: Sequence[str]) -> Comparison:
    """What became of the code in `paths`, which are the files that differ between the two."""
    change, loading, renames = _examine(before, after, paths)
    if loading:
        loading.note_harmless_cycles()
    change.notes += [f"The module {old} is now {new}." for old, new in change.renamed.items()]
    moves = list_moves(change, renames)
    return Comparison(tuple(moves), tuple(_findings(change)), tuple(dict.fromkeys(change.notes)))


def prove(before: Project, changes: ChangeSet) -> None:
    """Raise `Refusal` if the new modules can't load as the old did, and `ProofFailure` for any other difference."""
    paths = [file.path for file in changes.files]
    findings = _findings(_examine(before, before.after(changes.files), paths)[0])
    # splitter may bring any file up to date that is not code; which ones is no matter for the proof.
    findings = [found for found in findings if found.kind != "file" or found.path.endswith(C_SUFFIXES)]
    if bugs := [finding for finding in findings if finding.kind not in _WAYS_OUT]:
        first = bugs[0]
        more = f" ({len(bugs) - 1} more findings)" if len(bugs) > 1 else ""
        message = (
            f"the change failed its proof: {first.message}{more}. This is a bug in splitter, and nothing was written. "
            f"Please report it; leaving `{first.symbol}` where it is may get round it."
        )
        raise ProofFailure(f"{message}\n{first.diff}".rstrip(), first.path, first.line)
    for first in findings[:1]:
        raise Refusal(f"after this change, {first.message}. {_WAYS_OUT[first.kind]}", first.path, first.line)


def _findings(change: Change) -> list[Finding]:
    kinds = get_args(Kind)
    return sorted(
        set(change.findings), key=lambda found: (kinds.index(found.kind), found.path, found.line, found.message)
    )


def _examine(before: Project, after: Project, paths: Sequence[str]) -> tuple[Change, Loading | None, dict[str, str]]:
    """The change with its findings, how it loads, and the files other than modules that were renamed."""
    paths = sorted(path for path in set(paths) if before.read(path) != after.read(path))
    modules = [path for path in paths if path.endswith(".py")]
    stubs = [path for path in paths if path.endswith(".pyi")]
    others = sorted(set(paths) - {*modules, *stubs})
    renames = _renames(before, after, others)
    renames |= {path: header for path in others if (header := _forwards_to_new(before, after, path))}
    old, new = Side(before, set(modules)), Side(after, set(modules))
    new.same_as = before, set(paths)
    new.read = Lenders(filter(None, map(old.module, modules))).read
    change = _pair_modules(old, new, modules, renames)
    other_files.check_stubs(change, stubs)
    other_files.check_other_files(change, others, renames)
    if not change.old and not change.new:
        return change, None, renames
    match_statements(change)
    for check in (check_names, check_comments, check_offers, check_additions, check_compiles):
        check(change)
    loading = Loading(change)
    loading.check()
    check_order(change, loading)
    return change, loading, renames


def _renames(before: Project, after: Project, paths: Sequence[str]) -> dict[str, str]:
    gone = [path for path in paths if after.read(path) is None]
    return find_renames(before, after, gone, [path for path in paths if before.read(path) is None]) if gone else {}


def _forwards_to_new(before: Project, after: Project, path: str) -> str | None:
    header = other_files.forwarded_header(after, path) if before.read(path) is not None else None
    return header if header and before.read(header) is None and not other_files.forwarded_header(before, path) else None


def _pair_modules(before: Side, after: Side, paths: list[str], other_renames: dict[str, str]) -> Change:
    """Open the changed modules and their bystanders, and find what each old one is now."""
    errors = [error for side in (before, after) for path in paths if (error := _parse_error(side, path))]
    paths = [path for path in paths if all(error.path != path for error in errors)]
    old, new = ([module for path in paths if (module := side.module(path))] for side in (before, after))
    successors, renamed, shims = _successors(before, after, old, new)
    bystanders = find_bystanders(before, after.opening(after.opened), old, successors)
    old += filter(None, map(before.module, bystanders))
    new = [module for module in (*new, *map(after.module, bystanders)) if module and module.path not in shims]
    successors |= {path: path for path in bystanders}
    opened = {*paths, *bystanders}
    new_names = spellings(before, after, renamed | other_renames)
    change = Change(before.opening(opened), after.opening(opened), old, new, successors, renamed, new_names)
    for error in errors:
        change.report("syntax", error.path or "", error.path or "", error.line or 1, error.message)
    return change


def _successors(
    before: Side, after: Side, old: list[Module], new: list[Module]
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    added = {module.path for module in new} - before.paths
    shims = {module.path: target for module in new if (target := shim_target(after, module)) and target in added}
    after.aliases.update(shims)
    successors = {}
    for module in old:
        stem = module.path.removesuffix(".py").removesuffix("/__init__")
        same = (path for path in (module.path, f"{stem}/__init__.py", f"{stem}.py") if path in after.paths)
        # An empty package in a module's place only makes room for it further down.
        if (path := next(same, None)) and (path == module.path or after.project.read(path) or not module.items):
            successors[module.path] = path
    renamed = {path: shims[now] for path, now in successors.items() if now in shims}
    gone = [module.path for module in old if module.path not in successors]
    free = sorted(added - {*successors.values(), *renamed.values()})
    renamed |= find_renames(before.project, after.project, gone, free) if gone else {}
    return successors | renamed, renamed, shims


def _parse_error(side: Side, path: str) -> Refusal | None:
    try:
        _ = side.module(path) or (side.project.read(path) is not None and side.project.source(path).tree)
    except Refusal as error:
        return error
    return None
