"""Chooses the names of modules whose contents are settled."""

import keyword
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

from splitter.planning.brief import OTHER_NAMES, Brief, Proposal
from splitter.planning.layout.words import all_words

_SUMMARY_WIDTH = 80
_END_WIDTH = 16


class ModuleDraft(NamedTuple):
    blocks: Sequence[int]
    names: Sequence[str]
    """What it could be called, best first."""
    summary: str
    reason: str
    holds_entries: bool = False
    path: str | None = None
    """The name that the user gave it."""
    is_pinned: bool = False


def fitting(summaries: Iterable[str], otherwise: str) -> str:
    """Picks the first that makes a one-line docstring. Keys are the user's text, and may hold anything."""
    plain = (text for text in summaries if text.isascii() and '"' not in text and "\\" not in text)
    return next((text for text in plain if len(text) <= _SUMMARY_WIDTH), otherwise)


def joined(*parts: str) -> str:
    return "_".join(filter(None, parts))


def name_range(names: Sequence[str], said: str = "") -> str:
    """Makes `abs_to_cumsum` from the first and the last of the names that say more than `said`."""
    ends = ((_shortened(name, said) for name in each) for each in (names, reversed(names)))
    return "_to_".join(dict.fromkeys(next(filter(None, each), "") for each in ends))


def _shortened(name: str, said: str) -> str:
    """Shortens one end of a range, in which a `to` of its own would mislead."""
    found = [word for word in all_words(name) if word not in all_words(said)]
    if found == ["to"]:
        return ""
    found[1:] = [word for word in found[1:] if word not in ("to", "with")]
    while len(found) > 1 and len("_".join(found)) > _END_WIDTH:
        del found[-2 if found[-1].isdigit() and len(found) > 2 else -1]
    return "_".join(found)[: 2 * _END_WIDTH]


def name_drafts(brief: Brief, drafts: Sequence[ModuleDraft], folder: str) -> list[Proposal]:
    """Names the modules, with entries in `folder`. One that would have a pinned one's name joins it, if it fits."""
    pinned = {draft.path: list(draft.blocks) for draft in drafts if draft.is_pinned}
    taken = {folder.rstrip("/"), *brief.pinned.values(), *brief.module_names}
    named: dict[str, Proposal] = {}
    other_names: dict[str, list[str]] = {}
    for draft in sorted(drafts, key=lambda draft: draft.is_pinned):
        prefix = folder if draft.holds_entries else ""
        name = draft.path or prefix + next(_candidates(draft))
        may_have_it = brief.fits([*pinned[name], *draft.blocks]) if name in pinned else bool(draft.path)
        if not draft.is_pinned and (name in named or not may_have_it):
            paths = (prefix + candidate for candidate in _candidates(draft))
            name = next(path for path in paths if path not in taken and brief.is_free(path))
        taken.add(name)
        other_names[name] = (
            [] if draft.path else [prefix + each for each in dict.fromkeys(draft.names) if each and "_to_" not in each]
        )
        known = named.get(name, Proposal(name, (), draft.summary, draft.reason))
        named[name] = known._replace(blocks=tuple(sorted([*known.blocks, *draft.blocks])))
    proposals = []
    for name, proposal in named.items():
        others = (path for path in other_names.get(name, ()) if path not in taken and brief.is_free(path))
        proposals.append(proposal._replace(other_names=tuple(islice(others, OTHER_NAMES))))
    return proposals


def _candidates(draft: ModuleDraft) -> Iterator[str]:
    noun = "entries" if draft.holds_entries else "helpers"
    names = [name if name[0].isalpha() else f"{noun}_{name}" for name in draft.names if name] or [noun]
    yield from (name for name in names if not keyword.iskeyword(name))
    yield from (f"{name}_{noun}" for name in names)
    yield f"more_{names[0]}"
    yield from (f"{names[-1]}_{number}" for number in count(2))
