"""The modules that hold entries: which entries go together, and what to call them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from splitter.planning.brief import Brief
from splitter.planning.registry.cutting import Item, Run, Span, cut, weight
from splitter.planning.registry.drafts import Draft, fitting
from splitter.planning.registry.keys import Entry, order_matters, read_entries, stems, subject, words
from splitter.planning.registry.roles import Roles, first_users

_MOSTLY = 0.7
_SMALL_TOPIC = 0.1
"""The share of a module below which a topic is not worth one."""


@dataclass(frozen=True)
class _Series:
    """Entries that keep their order among themselves, and fill one module or several."""

    entries: Sequence[Entry]
    name: str = ""
    reason: str = "consecutive entries"


class Definitions:
    def __init__(self, brief: Brief, roles: Roles, phase: Mapping[int, int]) -> None:
        self.brief, self.roles, self.phase = brief, roles, phase
        self.literals = read_entries(brief.graph, roles.entries)
        self.main = max(self.literals, key=len)[0].literal.label if self.literals else ""

    def drafts(self, regroup: bool) -> list[Draft]:
        """Each holds entries, and the helpers that no other module uses."""
        series = self._by_topic() if regroup else [_Series(each, self._title(each)) for each in self.literals]
        series = [replace(each, entries=part) for each in series for part in self._by_phase(each.entries)]
        tables = self._table_families()
        rows = [self._items(each.entries) for each in series] + [[Item((t,)) for t in each] for each in tables]
        runs = [cut(self.brief, items, spans) for items, spans in zip(rows, self._spans(rows), strict=True)]
        drafts = [draft for each, parts in zip(series, runs, strict=False) for draft in self._name(each, parts)]
        for family, parts in zip(tables, runs[len(series) :], strict=True):
            drafts += [self._name_tables([family[position] for position in run.items], run.blocks) for run in parts]
        return drafts

    def _title(self, entries: Sequence[Entry]) -> str:
        """What sets a literal apart from the biggest one."""
        if (label := entries[0].literal.label) == self.main:
            return ""
        own = [word for word in subject(label) if word not in words(self.main)]
        return entries[0].shared_prefix or "_".join(own or words(label))

    def _by_phase(self, entries: Sequence[Entry]) -> list[list[Entry]]:
        return [list(part) for _, part in groupby(entries, key=lambda entry: self.phase[entry.block])]

    def _table_families(self) -> list[list[int]]:
        def family(index: int) -> tuple[int, list[str]]:
            return self.phase[index], words(self._table_name(index))[:1]

        return [list(part) for _, part in groupby(self.roles.tables, key=family)]

    def _table_name(self, index: int) -> str:
        return next(unit.label for unit in self.brief.graph.blocks[index].units if unit.entries)

    def _items(self, entries: Sequence[Entry]) -> list[Item]:
        items, before, before_stems = [], entries[0], set[str]()
        for entry in entries:
            own = set(stems(entry.name))
            border = 0.3 * (entry.topic == before.topic) + 0.4 * bool(own & before_stems) + (entry.key == before.key)
            border -= 0.5 * (entry.opens_section or entry.literal is not before.literal)
            items.append(Item((entry.block,), border, (f"{entry.topic}.", *sorted(own))))
            before, before_stems = entry, own
        return items

    def _spans(self, rows: Sequence[Sequence[Item]]) -> list[list[Span]]:
        """For each row of items, the helpers that no other row uses."""
        place = {item.blocks[0]: (row, at) for row, items in enumerate(rows) for at, item in enumerate(items)}
        first, last = first_users(self.roles.uses, place), first_users(self.roles.uses, reversed(place))
        spans: list[list[Span]] = [[] for _ in rows]
        shared = set()
        for helper in self.roles.helpers:
            owned = helper in first and place[first[helper]][0] == place[last[helper]][0]
            if not owned or not self.phase[helper] == self.phase[first[helper]] == self.phase[last[helper]]:
                shared.add(helper)
        for helper in sorted(self.roles.helpers - first_users(self.roles.uses, shared).keys()):
            (row, start), (_, end) = place[first[helper]], place[last[helper]]
            spans[row].append(Span(helper, start, end))
        return spans

    def _by_topic(self) -> list[_Series]:
        graph = self.brief.graph
        fixed = [each for each in self.literals if order_matters(graph, each[0].literal)]
        series = [_Series(each, self._title(each)) for each in fixed]
        free = [entry for each in self.literals if each not in fixed for entry in each]
        for phase in sorted({self.phase[entry.block] for entry in free}):
            series += self._topics([entry for entry in free if self.phase[entry.block] == phase])
        return series

    def _topics(self, entries: Sequence[Entry]) -> list[_Series]:
        sizes = self._sizes(entries)
        # Entries with one key stay together, even across literals, so the first of them speaks for all.
        leader = {entry.key: entry for entry in reversed(entries)}
        left, series = list(entries), []

        def gather(marks: Mapping[str, Iterable[str]], reason: str, least: float, enough: int) -> None:
            bearers: dict[str, list[Entry]] = defaultdict(list)
            for entry in left:
                for mark in filter(None, marks[entry.key]):
                    bearers[mark].append(entry)
            taken: set[int] = set()
            for mark in sorted(bearers, key=lambda mark: -sum(sizes[entry.block] for entry in bearers[mark])):
                members = [entry for entry in bearers[mark] if entry.block not in taken]
                size, count = sum(sizes[entry.block] for entry in members), len({entry.key for entry in members})
                if (count > 2 and size >= least) or size >= 3 * least or (count >= enough and size >= least / 3):
                    series.append(_Series(members, mark, reason.format(mark=mark, made=members[0].constructor)))
                    taken.update(entry.block for entry in members)
            left[:] = [entry for entry in left if entry.block not in taken]

        gather({key: [e.namespace] for key, e in leader.items()}, "entries under `{mark}`", _SMALL_TOPIC, 5)
        gather({key: [e.family] for key, e in leader.items()}, "entries made by `{made}`", _SMALL_TOPIC, 10)
        if sum(sizes[entry.block] for entry in left) > 0.9:
            counts = Counter(stem for key in leader for stem in stems(key))
            telling = {k: [s for s in stems(k) if 2 < counts[s] < 0.9 * len(leader)] for k in leader}
            gather(telling, "entries with `{mark}` in their names", 1.5 * _SMALL_TOPIC, 10)
        if left:
            position = {key: number for number, key in enumerate(dict.fromkeys(entry.key for entry in left))}
            left.sort(key=lambda entry: position[entry.key])
            series.append(_Series(left, "", "entries of no larger topic" if series else "consecutive entries"))
        return series

    def _sizes(self, entries: Sequence[Entry]) -> dict[int, float]:
        """The share of a module that each entry fills, with the helpers that only it uses."""
        starts = [entry.block for entry in entries]
        first, last = first_users(self.roles.uses, starts), first_users(self.roles.uses, reversed(starts))
        sizes = dict.fromkeys(starts, 0.0)
        for block, user in first.items():
            if last[block] == user:
                sizes[user] += weight(self.brief, [block])
        return sizes

    def _name(self, series: _Series, runs: Sequence[Run]) -> list[Draft]:
        parts = [[series.entries[position] for position in run.items] for run in runs]
        themes = [self._theme(series, part) if len(parts) > 1 or not series.name else ("", "") for part in parts]
        repeats = Counter(theme for theme, _ in themes)
        drafts = []
        for run, part, (theme, about) in zip(runs, parts, themes, strict=True):
            extent = "_to_".join(dict.fromkeys(_short(entry) for entry in (part[0], part[-1])))
            noun = "_".join(subject(part[0].literal.label))
            noun += "" if noun.endswith("s") else "s"
            base = _join(series.name, theme)
            names = [_join(base, extent)]
            if len(parts) == 1 or (theme and repeats[theme] == 1):
                names = [base, _join(base, noun), *names] if base else [f"other_{noun}", *names]
            labels = " and ".join(f"`{label}`" for label in dict.fromkeys(entry.literal.label for entry in part))
            reach = f"from `{part[0].key}` to `{part[-1].key}`"
            topic = f"{series.name.replace('_', ' ')} " if not series.reason.startswith("consecutive") else ""
            topic = topic.lstrip()
            summaries = [f"The {topic}entries of {labels}.", f"The {topic}entries."]
            if len(parts) > 1 or not series.name:
                summaries = [f"The {topic}entries of {labels} {reach}.", f"Entries {reach}.", f"Entries of {labels}."]
            if len(part) == 1:
                summaries = [f"The entry `{part[0].key}` of {labels}.", f"One entry of {labels}."]
            reason = f"{len(part)} {series.reason}" + (f", {about}" if about else "")
            if len(run.blocks) > len(part):
                reason += ", with the helpers that only they use"
            drafts.append(Draft(run.blocks, names, fitting(summaries, "Entries."), reason, holds_entries=True))
        return drafts

    def _theme(self, series: _Series, part: Sequence[Entry]) -> tuple[str, str]:
        """What most of a run is about, beyond what its whole series is: as a name, and in words."""
        topics = Counter(entry.topic for entry in part if entry.topic not in ("", series.name))
        known = set(words(series.name))
        theme = []
        if topics and (top := topics.most_common(1)[0])[1] >= _MOSTLY * len(part):
            theme = [word for word in words(top[0]) if word not in known]
        everywhere = set(stems(series.entries[0].name)) & set(stems(series.entries[-1].name))
        found = Counter(s for entry in part for s in stems(entry.name) if s not in {*known, *theme, *everywhere})
        if found and (top := found.most_common(1)[0])[1] >= max(2, _MOSTLY * len(part)):
            theme.append(top[0])
        return "_".join(theme), f"mostly {' '.join(theme)}" if theme else ""

    def _name_tables(self, tables: Sequence[int], blocks: list[int]) -> Draft:
        labels = [self._table_name(index) for index in tables]
        own = [[w for w in subject(label) if w not in words(self.main)] or words(label) for label in labels]
        common = "_".join(word for word in own[0] if all(word in each for each in own))
        names = [common, _join(common, "tables"), "_to_".join("_".join(each) for each in (own[0], own[-1]))]
        listed = ", ".join(f"`{label}`" for label in labels)
        summary = fitting([f"The entries of {listed}.", f"The {common.replace('_', ' ')} tables."], "Tables.")
        reason = f"{listed}, whole" + (", with the helpers that no other module uses" * (len(blocks) > len(tables)))
        return Draft(blocks, names, summary, reason, holds_entries=True)


def _short(entry: Entry) -> str:
    """An entry's name, cut down to serve as one end of a range."""
    found = words(entry.name) or ["entry"]
    while len(found) > 1 and len("_".join(found)) > 18:
        found.pop()
    return "_".join(found)[:24]


def _join(*parts: str) -> str:
    return "_".join(filter(None, parts))
