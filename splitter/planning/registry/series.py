"""Decides which entries belong together: a whole literal if its order is kept, or else a topic."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from splitter.facts.ordering import can_be_regrouped
from splitter.model.graphs import inverted
from splitter.model.units import Unit
from splitter.planning.blocks import BlockGraph
from splitter.planning.brief import Brief
from splitter.planning.layout.candidates import VAGUE
from splitter.planning.layout.words import all_words, plural, stem
from splitter.planning.registry.clues import categories, helpers_of, origins_of
from splitter.planning.registry.keys import Entry, key_words, order_matters, subject

FOLDER = "definitions/"
_SMALL = 0.1
"""The share of a module below which a few entries are not worth one."""
_MOST_TOPICS = 60
_TINY = 0.025
"""The same, where the alternative is a module that no name speaks for."""


class Series(NamedTuple):
    """Entries that fill one module, or several in this order."""

    entries: Sequence[Entry]
    name: str = ""
    reason: str = "consecutive entries"
    is_topic: bool = False
    path: str | None = None
    """The module that the user named for them."""
    is_alphabetical: bool = False
    is_remainder: bool = False
    """Whether narrower topics were taken out of it."""


def title(entry: Entry, main: str) -> str:
    """Tells what sets an entry's literal apart from the biggest one, which is called `main`."""
    if (label := entry.literal.label) == main:
        return ""
    return entry.shared_prefix or "_".join(
        [word for word in subject(label) if word not in all_words(main)] or all_words(label)
    )


def may_regroup(brief: Brief, literal: Unit) -> bool:
    facts = brief.graph.facts
    tables = {facts.units[index].table for index in literal.entries}
    return not any(map(order_matters, tables)) and can_be_regrouped(facts.traits.effects, literal.entries)


def in_order(brief: Brief, literals: Sequence[Sequence[Entry]], main: str) -> list[Series]:
    series: list[Series] = []
    for entries in literals:
        # Under `regroup` the mover gathers each module's entries, which would change the value that a key ends with.
        is_fixed = brief.regroup and not may_regroup(brief, entries[0].literal)
        named, left = ([], entries) if is_fixed else _asked_for(brief, entries)
        series += [*named, Series(left, title(entries[0], main))]
    return [each for each in series if each.entries]


def by_topic(brief: Brief, sizes: Mapping[int, float], entries: Sequence[Entry], main: str) -> list[Series]:
    """Gathers entries by topic. The surest signs are tried first, each on the entries that are left."""
    named, left = _asked_for(brief, entries)
    topics = _Topics(brief.graph, sizes, left)
    topics.gather(lambda entry: [entry.namespace], "entries under `{mark}`", many=5)
    topics.gather_literals(main)
    topics.gather(lambda entry: [entry.family], "entries made by `{first.constructor}`")
    category = categories(brief.graph, topics.left)
    topics.gather(lambda entry: [category.get(entry.block, "")], "entries that are marked as {title}")
    if topics.overflows():
        # What is left under the title of a topic that is gathered already was only filed near it.
        known = {word for each in topics.found for word in all_words(each.name)}
        reason = "entries that comments file under {title}"
        topics.gather(lambda entry: [entry.section] if known.isdisjoint(all_words(entry.section)) else [], reason)
    if topics.overflows():
        topics.gather(_by_existing_module(brief, entries), "entries that use the module `{mark}`", _TINY)
    topics.gather_words(_TINY)
    series = [*named, *(part for topic in topics.found for part in _subtopics(brief.graph, sizes, topic))]
    if not series:
        return [Series(topics.left)]
    # In the alphabet's order, a range in a module's name tells where to look for an entry.
    left = sorted(topics.left, key=lambda entry: all_words(entry.namespace or entry.name))
    others = Series(left, reason="entries of no larger topic", is_alphabetical=True, is_remainder=True)
    return [*series, others] if left else series


def _by_existing_module(brief: Brief, entries: Sequence[Entry]) -> Callable[[Entry], list[str]]:
    """Marks entries with the modules of the destination that they import from, unless many entries do."""
    origins = {entry.block: origins_of(brief.graph, entry) for entry in entries}
    counts = Counter(name for each in origins.values() for name in set(each))
    rare = (name for name, count in counts.items() if count < len(entries) / 10 and name.removesuffix("s") not in VAGUE)
    topics = {
        name for name in rare if name in brief.neighbours and not (brief.is_free(name) and brief.is_free(FOLDER + name))
    }
    return lambda entry: [name.strip("_") for name in origins[entry.block] if name in topics]


def _subtopics(graph: BlockGraph, sizes: Mapping[int, float], topic: Series) -> list[Series]:
    """Divides a topic that overflows by words, if they account for enough of it."""
    if not topic.is_topic:
        return [topic]
    parts = _Topics(graph, sizes, topic.entries)
    parts.gather_words(_SMALL)
    if parts.size(parts.left) > 0.7 * parts.size(topic.entries):
        return [topic]
    found = [
        each._replace(name=f"{topic.name}_{each.name}", reason=f"{topic.name} {each.reason}") for each in parts.found
    ]
    remainder = topic._replace(entries=parts.left, reason=f"other {topic.reason}", is_remainder=True)
    return [*found, remainder] if parts.left else found


def _phrase(series: Series) -> str:
    """Extends a topic's word with the next one if that is always the same: `cross_entropy`, not `cross`."""
    split = (key_words(entry.name) for entry in series.entries)
    phrases = {"_".join(each[each.index(series.name) :][:2]) if series.name in each else series.name for each in split}
    return phrases.pop() if len(phrases) == 1 else series.name


def _asked_for(brief: Brief, entries: Sequence[Entry]) -> tuple[list[Series], Sequence[Entry]]:
    """Parts the entries that bear the name of a module which the user asked for from the others."""
    split = {path: all_words(path.rpartition("/")[2]) for path in brief.module_names}
    nouns = {form for word in subject(entries[0].literal.label) for form in (word, plural(word))}
    wanted = {path: {stem(word) for word in own if word not in nouns} for path, own in split.items()}
    found: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        borne = set(map(stem, all_words(f"{entry.key} {entry.family} {entry.section}"))) if wanted else set()
        matches = [path for path, own in wanted.items() if own and own <= borne]
        found[max(matches, key=lambda path: len(wanted[path]), default=None)].append(entry)
    left = found.pop(None, [])
    names = {path: "_".join(word for word in own if word not in nouns) for path, own in split.items()}
    return [Series(found[p], names[p], "entries that bear its name", True, p) for p in wanted if p in found], left


def _with_parts(own: Sequence[str], known: Set[str]) -> set[str]:
    """Adds the whole keys that others begin or end with: `split` for `vsplit`, and `flip` for `flipud`."""
    endings = (word[start:] for word in own for start in range(1, len(word) - 1))
    beginnings = (word[:stop] for word in own for stop in range(4, len(word)))
    return {*own, *(part for part in (*endings, *beginnings) if part in known)}


class _Topics:
    def __init__(self, graph: BlockGraph, sizes: Mapping[int, float], entries: Sequence[Entry]) -> None:
        self.left = list(entries)
        self.found: list[Series] = []
        self._sizes = sizes
        self._helpers = {entry.block: helpers_of(graph, entry) for entry in entries}

    def size(self, entries: Iterable[Entry]) -> float:
        return sum(self._sizes[entry.block] for entry in entries)

    def gather(
        self, marks: Callable[[Entry], Iterable[str]], reason: str, least: float = _SMALL, many: int = 10
    ) -> None:
        """Makes a topic of each mark that enough entries bear. Entries with one key go where the first marked does.

        A topic fills `least` of a module: a third of that will do for `many` keys, and one or two need three times it.
        """
        marks_of: dict[str, list[str]] = {}
        for entry in self.left:
            marks_of[entry.key] = marks_of.get(entry.key) or list(filter(None, marks(entry)))
        bearers: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.left:
            for mark in marks_of[entry.key]:
                bearers[mark].append(entry)
        taken: set[int] = set()
        for mark in sorted(bearers, key=lambda mark: -self.size(bearers[mark])):
            members = [entry for entry in bearers[mark] if entry.block not in taken]
            size, count = self.size(members), len({entry.key for entry in members})
            if size >= least * (1 / 3 if count >= many else 1 if count > 2 else 3):
                first = next((entry for entry in members if mark in marks(entry)), members[0])
                why = reason.format(mark=mark, first=first, title=mark.replace("_", " "))
                self.found.append(Series(members, mark, why, is_topic=True))
                taken.update(entry.block for entry in members)
        self.left = [entry for entry in self.left if entry.block not in taken]

    def overflows(self) -> bool:
        return self.size(self.left) > 1 - _SMALL

    def gather_words(self, least: float) -> None:
        """Makes topics of the words in entries' keys and in their helpers' names, until the rest fit one module."""
        if not self.overflows():
            return
        known = {entry.name for entry in self.left}
        marks: dict[str, set[str]] = defaultdict(set)
        for entry in self.left:
            marks[entry.key] |= _with_parts(key_words(entry.name), known)
        spread = Counter(word for each in marks.values() for word in each)
        in_keys = {key: [word for word in sorted(own) if spread[word] < 0.9 * len(marks)] for key, own in marks.items()}
        self._gather_largest(in_keys, "entries with `{mark}` in their names", least)
        helpers = {
            entry.key: key_words(" ".join(name.lstrip("_").partition("_")[2] for name in self._helpers[entry.block]))
            for entry in reversed(self.left)
            if self._helpers[entry.block]
        }
        spread = Counter(word for each in helpers.values() for word in each)
        rare = {key: [word for word in own if spread[word] < len(marks) / 10] for key, own in helpers.items()}
        self._gather_largest(rare, "entries with `{mark}` in the names of their helpers", least)
        self._follow_helpers(len(marks) / 10)

    def _follow_helpers(self, most_users: float) -> None:
        """Adds each entry that is left to the one topic that it shares a rare helper with."""
        users = inverted(self._helpers)
        topics = inverted(
            {n: {name for e in topic.entries for name in self._helpers[e.block]} for n, topic in enumerate(self.found)}
        )
        topic_of: dict[str, int] = {}
        for entry in self.left if self.overflows() else ():
            near = {
                number
                for name in self._helpers[entry.block]
                if len(users[name]) < most_users
                for number in topics[name]
            }
            if len(near) == 1 and self.size(self.found[min(near)].entries) < 0.5:
                topic_of.setdefault(entry.key, near.pop())
        for number, topic in enumerate(self.found):
            if more := [entry for entry in self.left if topic_of.get(entry.key) == number]:
                self.found[number] = topic._replace(
                    entries=sorted([*topic.entries, *more], key=lambda each: each.block)
                )
        self.left = [entry for entry in self.left if entry.key not in topic_of]

    def _gather_largest(self, marks: Mapping[str, Sequence[str]], reason: str, least: float) -> None:
        while self.left:
            bearers: dict[str, list[Entry]] = defaultdict(list)
            for entry in self.left:
                for mark in marks.get(entry.key, ()):
                    bearers[mark].append(entry)
            sizes = {
                mark: self.size(members)
                for mark, members in bearers.items()
                if mark not in VAGUE and len({entry.key for entry in members}) > 1
            }
            mark = max(sizes, key=sizes.__getitem__, default="")
            # In a long literal, the pairs of entries that happen to share a word would make countless files.
            if not mark or sizes[mark] < max(
                least if self.overflows() else _SMALL, self.size(self.left) / _MOST_TOPICS
            ):
                return
            topic = Series(bearers[mark], mark, reason.format(mark=mark), is_topic=True)
            self.found.append(topic._replace(name=_phrase(topic)))
            self.left = [entry for entry in self.left if mark not in marks.get(entry.key, ())]

    def gather_literals(self, main: str) -> None:
        """Makes a topic of each further literal, unless it mirrors the main one under a prefix."""
        apart: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.left:
            apart["" if entry.shared_prefix else title(entry, main)].append(entry)
        self.left = apart.pop("", [])
        self.found += [Series(entries, name, "entries of one literal") for name, entries in apart.items()]
