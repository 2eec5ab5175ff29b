"""Modules whose contents are settled, and the choice of their names."""

import keyword
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from splitter.planning.brief import Brief, Proposal

_SUMMARY_WIDTH = 80


@dataclass(frozen=True)
class Draft:
    blocks: Sequence[int]
    names: Sequence[str]
    """What it could be called, best first."""
    summary: str
    reason: str
    holds_entries: bool = False


def fitting(summaries: Iterable[str], otherwise: str) -> str:
    """The first that makes a one-line docstring. Keys are the user's text, and may hold anything."""
    plain = (text for text in summaries if text.isascii() and '"' not in text and "\\" not in text)
    return next((text for text in plain if len(text) <= _SUMMARY_WIDTH), otherwise)


def name_drafts(brief: Brief, drafts: Sequence[Draft], folder: str, taken: set[str]) -> list[Proposal]:
    """`folder` is where entries go. The names that are chosen join `taken`."""
    proposals = []
    for draft in drafts:
        paths = (folder * draft.holds_entries + name for name in _candidates(draft))
        name = next(path for path in paths if path not in taken and brief.is_free(path))
        taken.add(name)
        proposals.append(Proposal(name, tuple(sorted(draft.blocks)), draft.summary, draft.reason))
    return proposals


def _candidates(draft: Draft) -> Iterator[str]:
    noun = "entries" if draft.holds_entries else "helpers"
    names = [name if name[0].isalpha() else f"{noun}_{name}" for name in draft.names if name] or [noun]
    yield from (name for name in names if not keyword.iskeyword(name))
    yield from (f"{name}_{noun}" for name in names)
    yield f"more_{names[0]}"
    yield from (f"{names[-1]}_{number}" for number in count(2))
