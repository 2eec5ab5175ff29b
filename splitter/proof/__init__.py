"""The proof that a change only moved code. It reads the old and new bytes afresh, and knows no plan."""

from collections.abc import Sequence
from typing import get_args

from splitter.errors import ProofFailure, Refusal
from splitter.project import Project
from splitter.project.changes import ChangeSet
from splitter.project.includes import C_SUFFIXES
from splitter.proof import other_files
from splitter.proof.additions import check_additions
from splitter.proof.change import Change
from splitter.proof.comments import check_comments
from splitter.proof.compiling import check_compiles
from splitter.proof.findings import Comparison, Finding, Kind, Move
from splitter.proof.loading import Loading
from splitter.proof.matching import match_statements
from splitter.proof.moves import list_moves
from splitter.proof.names import check_names
from splitter.proof.offers import check_offers
from splitter.proof.ordering import check_order
from splitter.proof.pairing import pair_modules, pair_other_files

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
    if findings:
        first = findings[0]
        raise Refusal(f"after this change, {first.message}. {_WAYS_OUT[first.kind]}", first.path, first.line)


def _findings(change: Change) -> list[Finding]:
    kinds = get_args(Kind)
    return sorted(
        set(change.findings), key=lambda found: (kinds.index(found.kind), found.path, found.line, found.message)
    )


def _examine(before: Project, after: Project, paths: Sequence[str]) -> tuple[Change, Loading | None, dict[str, str]]:
    """The change with its findings, how it loads, and the files other than modules that were renamed."""
    paths = sorted(path for path in set(paths) if before.read(path) != after.read(path))
    stubs = [path for path in paths if path.endswith(".pyi")]
    others = [path for path in paths if not path.endswith((".py", ".pyi"))]
    renames = pair_other_files(before, after, others)
    change = pair_modules(before, after, paths, renames)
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
