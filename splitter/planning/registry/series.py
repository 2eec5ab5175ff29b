"""Which entries belong together: a whole literal if its order is kept, or else a topic."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from splitter.planning.brief import Brief
from splitter.planning.layout.words import plural, stem
from splitter.planning.registry.keys import Entry, order_matters, stems, subject, words

_SMALL = 0.1
"""The share of a module below which a few entries are not worth one."""


@dataclass(frozen=True)
class Series:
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
    """What sets an entry's literal apart from the biggest one, which is called `main`."""
    if (label := entry.literal.label) == main:
        return ""
    return entry.shared_prefix or "_".join([word for word in subject(label) if word not in words(main)] or words(label))


def in_order(brief: Brief, literals: Sequence[Sequence[Entry]], main: str) -> list[Series]:
    series: list[Series] = []
    for entries in literals:
        # Under `regroup` the mover gathers each module's entries, which would change the value that a key ends with.
        is_fixed = brief.regroup and order_matters(entries[0].literal)
        named, left = ([], entries) if is_fixed else _asked_for(brief, entries)
        series += [*named, Series(left, title(entries[0], main))]
    return [each for each in series if each.entries]


def by_topic(brief: Brief, sizes: Mapping[int, float], entries: Sequence[Entry], main: str) -> list[Series]:
    """The surest signs of a topic are tried first, each on the entries that are left."""
    named, left = _asked_for(brief, entries)
    topics = _Topics(sizes, left)
    topics.gather(lambda entry: [entry.namespace], "entries under `{mark}`", many=5)
    topics.gather_literals(main)
    topics.gather(lambda entry: [entry.family], "entries made by `{first.constructor}`")
    if topics.overflows():
        # What is left under the title of a topic that is gathered already was only filed near it.
        known = {word for each in topics.found for word in words(each.name)}
        reason = "entries that comments file under {title}"
        topics.gather(lambda entry: [entry.section] if known.isdisjoint(words(entry.section)) else [], reason)
    topics.gather_words()
    series = [*named, *(part for topic in topics.found for part in _subtopics(sizes, topic))]
    if not series:
        return [Series(topics.left)]
    # In the alphabet's order, a range in a module's name tells where to look for an entry.
    left = sorted(topics.left, key=lambda entry: words(entry.namespace or entry.name))
    others = Series(left, reason="entries of no larger topic", is_alphabetical=True, is_remainder=True)
    return [*series, others] if left else series


def _subtopics(sizes: Mapping[int, float], topic: Series) -> list[Series]:
    """A topic that overflows is divided by words, if they account for enough of it."""
    if not topic.is_topic:
        return [topic]
    parts = _Topics(sizes, topic.entries)
    parts.gather_words()
    if parts.size(parts.left) > 0.7 * parts.size(topic.entries):
        return [topic]
    found = [
        replace(each, name=f"{topic.name}_{each.name}", reason=f"{topic.name} {each.reason}") for each in parts.found
    ]
    remainder = replace(topic, entries=parts.left, reason=f"other {topic.reason}", is_remainder=True)
    return [*found, remainder] if parts.left else found


def _phrase(series: Series) -> str:
    """A topic's word, with the next one if that is always the same: `cross_entropy`, not `cross`."""
    spelled = (stems(entry.name) for entry in series.entries)
    phrases = {"_".join(each[each.index(series.name) :][:2]) for each in spelled if series.name in each}
    return phrases.pop() if len(phrases) == 1 else series.name


def _asked_for(brief: Brief, entries: Sequence[Entry]) -> tuple[list[Series], Sequence[Entry]]:
    """The entries that bear the name of a module which the user asked for, and the others."""
    spelled = {path: words(path.rpartition("/")[2]) for path in brief.module_names}
    nouns = {form for word in subject(entries[0].literal.label) for form in (word, plural(word))}
    wanted = {path: {stem(word) for word in own if word not in nouns} for path, own in spelled.items()}
    found: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        borne = set(map(stem, words(f"{entry.key} {entry.family} {entry.section}"))) if wanted else set()
        matches = [path for path, own in wanted.items() if own and own <= borne]
        found[max(matches, key=lambda path: len(wanted[path]), default=None)].append(entry)
    left = found.pop(None, [])
    names = {path: "_".join(word for word in own if word not in nouns) for path, own in spelled.items()}
    return [Series(found[p], names[p], "entries that bear its name", True, p) for p in wanted if p in found], left


class _Topics:
    def __init__(self, sizes: Mapping[int, float], entries: Sequence[Entry]) -> None:
        self.left = list(entries)
        self.found: list[Series] = []
        self._sizes = sizes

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

    def gather_words(self) -> None:
        if self.overflows():
            least = min(1.5 * _SMALL, self.size(self.left) / 16)
            names = {entry.name for entry in self.left}
            counts = Counter(word for name in names for word in stems(name))
            telling = {word for word, count in counts.items() if 2 < count < 0.9 * len(names)}
            reason = "entries with `{mark}` in their names"
            known = len(self.found)
            self.gather(lambda entry: [w for w in stems(entry.name) if w in telling], reason, least)
            self.found[known:] = [replace(each, name=_phrase(each)) for each in self.found[known:]]

    def gather_literals(self, main: str) -> None:
        """A further literal is a topic, unless it mirrors the main one under a prefix."""
        apart: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.left:
            apart["" if entry.shared_prefix else title(entry, main)].append(entry)
        self.left = apart.pop("", [])
        self.found += [Series(entries, name, "entries of one literal") for name, entries in apart.items()]
