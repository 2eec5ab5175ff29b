"""Writes names, docstrings and reasons for the modules that hold entries."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from splitter.planning.layout.words import all_words, plural
from splitter.planning.registry.cutting import Chunk
from splitter.planning.registry.drafts import ModuleDraft, fitting, joined, name_range
from splitter.planning.registry.keys import Entry, key_words, subject
from splitter.planning.registry.series import Series, title

_MOSTLY = 0.7
_LONGEST_RANGE = 34

_Marks = dict[tuple[int, str], tuple[int, float]]
"""The count and size of the entries that bear each mark. A mark is a rank and a text: a literal's title ranks before
a topic, and that before a word."""


def label_runs(series: Series, runs: Sequence[Chunk], sizes: Mapping[int, float], main: str) -> list[ModuleDraft]:
    """Drafts a module for each run. `main` names the biggest literal."""
    totals = _weigh(series, series.entries, sizes, main)
    parts = [series.entries[run.items.start : run.items.stop] for run in runs]
    themes = [_theme(series, part, totals, sizes, main) if len(runs) > 1 else ("", True) for part in parts]
    # If just one run of a topic has no theme of its own, it bears the topic's plain name.
    if series.is_topic and themes.count(("", False)) == 1 and all(is_main or not theme for theme, is_main in themes):
        themes[themes.index(("", False))] = ("", True)
    names = [_names(series, part, *theme) for part, theme in zip(parts, themes, strict=True)]
    for shared in dict.fromkeys(theme for theme, _ in themes):
        alike = [number for number, (theme, _) in enumerate(themes) if theme == shared]
        if len(alike) > 1 and max(len(names[number][0]) for number in alike) > _LONGEST_RANGE:
            base = joined(series.name, shared) or _noun(parts[0][0])
            for number, ending in zip(alike, _short_ranges([parts[number] for number in alike]), strict=True):
                names[number].insert(0, joined(base, ending))
    drafts = []
    for run, part, (theme, _), own in zip(runs, parts, themes, names, strict=True):
        count = sum(entry.count for entry in part)
        reason = f"{count} {series.reason}" if count > 1 else "one entry"
        if theme:
            reason += f", mostly {theme.replace('_', ' ')}"
        if len(run.blocks) > len(part):
            reason += ", with their own helpers"
        summary = _summary(series, part, is_whole=len(runs) == 1)
        path = series.path if run is runs[0] else None
        drafts.append(ModuleDraft(run.blocks, own, summary, reason, holds_entries=True, path=path))
    return drafts


def _names(series: Series, part: Sequence[Entry], theme: str, is_main: bool) -> list[str]:
    """Lists names for a run. Only the main run of a theme is named for that alone; any may be for its range of keys."""
    base = joined(series.name, theme)
    # The ends of a range are entries of the topic that the name puts before it.
    ends = [entry for entry in part if theme and entry.topic == theme] or part
    ranged = joined(base, name_range([entry.key if series.is_alphabetical else entry.name for entry in ends], base))
    if not is_main:
        return [ranged]
    noun = _noun(part[0])
    if base:
        return [base, joined(base, noun), ranged]
    return [f"other_{noun}" if series.is_alphabetical else noun, ranged]


def _noun(entry: Entry) -> str:
    return plural("_".join(subject(entry.literal.label)) or "entry")


def _short_ranges(parts: Sequence[Sequence[Entry]]) -> list[str]:
    """Tells runs apart by their first letters, as in `a_to_g`, if they are in the alphabet's order; else by number."""
    initials = [["".join(all_words(entry.name))[:1] for entry in part] for part in parts]
    ranges = [f"{each[0]}_to_{each[-1]}" for each in initials]
    in_turn = [letter for each in initials for letter in each]
    is_sorted = in_turn == sorted(in_turn) and all(in_turn) and len(set(ranges)) == len(ranges)
    return ranges if is_sorted else [str(number) for number, _ in enumerate(parts, 1)]


def label_tables(labels: Sequence[str], blocks: Sequence[int], main: str) -> ModuleDraft:
    """Drafts a module of literals that moved whole."""
    own = [[word for word in subject(label) if word not in all_words(main)] or all_words(label) for label in labels]
    common = "_".join(word for word in own[0] if all(word in each for each in own))
    names = [common, joined(common, "tables"), name_range(["_".join(each) for each in own])]
    listed = ", ".join(f"`{label}`" for label in labels)
    summary = fitting([f"The entries of {listed}.", f"The {common.replace('_', ' ')} tables."], "")
    reason = f"{len(labels)} related tables" if len(labels) > 1 else f"the table {listed}"
    if len(blocks) > len(labels):
        reason += ", with their own helpers"
    return ModuleDraft(blocks, names, summary, reason, holds_entries=True)


def _weigh(series: Series, part: Sequence[Entry], sizes: Mapping[int, float], main: str) -> _Marks:
    """Counts how many of the entries, and how much of their code, bear each mark that could name them."""
    known = set(all_words(series.name))
    found: _Marks = defaultdict(lambda: (0, 0.0))
    for entry in part:
        topic = "" if series.is_topic else entry.topic
        for mark in [(0, title(entry, main)), (1, topic), *((2, word) for word in key_words(entry.name))]:
            if mark[1] and not known.issuperset(mark[1].split("_")):
                found[mark] = found[mark][0] + 1, found[mark][1] + sizes[entry.block]
    return found


def _theme(
    series: Series, part: Sequence[Entry], totals: _Marks, sizes: Mapping[int, float], main: str
) -> tuple[str, bool]:
    """Finds what most of a run is about beyond its series, and whether it is the main run about that."""
    borne, whole = _weigh(series, part, sizes, main), sum(sizes[entry.block] for entry in part)
    leading: dict[int, tuple[int, str]] = {}
    for mark, (count, size) in sorted(borne.items(), key=lambda item: -item[1][0]):
        if count >= max(2, _MOSTLY * len(part)) and size >= _MOSTLY * whole and totals[mark][0] < len(series.entries):
            leading.setdefault(mark[0], mark)
    chosen = sorted(leading.values())
    for length, mark in enumerate(chosen, 1):
        if 2 * borne[mark][0] > totals[mark][0]:
            return "_".join(dict.fromkeys(word for _, text in chosen[:length] for word in all_words(text))), True
    return (chosen[0][1] if chosen else ""), False


def _summary(series: Series, part: Sequence[Entry], is_whole: bool) -> str:
    labels = " and ".join(f"`{label}`" for label in dict.fromkeys(entry.literal.label for entry in part))
    if len(part) == 1 and part[0].count == 1:
        return fitting([f"The entry `{part[0].key}` of {labels}.", f"One entry of {labels}."], "")
    kind = f"{series.name.replace('_', ' ')} " if series.is_topic else ""
    kind = f"other {kind}" if series.is_remainder else kind
    whole = [f"The {kind}entries of {labels}.", f"The {kind}entries."]
    ends = [(part[0].key, part[-1].key), (part[0].name, part[-1].name)]
    extents = [f"`{first}` to `{last}`" for first, last in ends if first != last and part[-1].count == 1]
    partial = [f"{opening} from {extent}." for opening in (whole[0][:-1], whole[1][:-1]) for extent in extents]
    return fitting(whole if is_whole else [*partial, f"Some {kind}entries of {labels}."], "")
