"""What a group of blocks is about: the readings that could name it, each with how well it covers the group."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from splitter.model.graphs import inverted
from splitter.planning.layout.profiles import Profile, Profiles, Role
from splitter.planning.layout.sections import Section
from splitter.planning.layout.words import FILLERS, all_words, plural, snake_case, stem, word_set, words

_VAGUE = word_set("""
    abstract add always base build call case check class create data def default do find func function generic helper
    impl init item main misc name obj object part process py run set simple str tests type util value
""")
"""Words that don't tell one module from another by themselves."""
_TITLE_PADDING = word_set("""
    class classes code exported functions internal misc miscellaneous private public related stuff things useful various
""")
_ASIDE = re.compile(r" (?:at|for|in|of|to|that|with|used) ", re.I)
_QUALIFIERS = {"base", "abstract", "abc", "impl", "py", "case", "test", "tests"}
_ACTIVITIES = {
    "parse": "parsing", "format": "formatting", "split": "splitting", "convert": "conversion", "validate": "validation",
    "render": "rendering", "load": "loading", "read": "reading", "write": "writing", "encode": "encoding",
    "decode": "decoding", "normalize": "normalization", "sort": "sorting", "print": "printing", "match": "matching",
    "resolve": "resolution", "compile": "compilation", "serialize": "serialization", "check": "checks",
    "assert": "assertions", "compare": "comparison", "merge": "merging", "generate": "generation", "group": "grouping",
}  # fmt: skip
"""Functions begin with verbs; modules are called by nouns."""
_LONGEST_NAME = 24
_WEAK = 0.3

_Shares = dict[int, float]
"""A group's blocks, the most prominent first, each with its share of the group's prominence."""


class Basis(Enum):
    KIND = "kind"
    FAMILY = "family"
    METHODS = "methods"
    SECTION = "section"
    WORD = "word"
    DEFINITION = "definition"
    MIXTURE = "mixture"


@dataclass(frozen=True)
class Theme:
    name: str
    score: float
    """About the share of the group that the name speaks for."""
    basis: Basis
    subject: str = ""
    """The class, title, word or definition, as the code spells it."""
    members: tuple[int, ...] = ()
    """The blocks that it speaks for, where those are worth naming first."""


def _prominence(profile: Profile) -> float:
    """How much a block shapes a reader's idea of its module."""
    rank = 1.3 if profile.is_class else 1.0 if profile.is_definition else 0.3
    return math.sqrt(profile.block.lines) * rank * (1.0 if profile.is_public else 0.6)


class Themes:
    def __init__(self, profiles: Profiles) -> None:
        self.profiles = profiles
        self.weight = {index: _prominence(profile) for index, profile in profiles.items()}
        self.word_weight: dict[str, float] = defaultdict(float)
        self.section_weight: dict[Section | None, float] = defaultdict(float)
        self.heirs = inverted({index: profile.parents for index, profile in profiles.items()})
        self.users = inverted({index: profile.uses for index, profile in profiles.items()})
        for index, profile in profiles.items():
            self.section_weight[profile.section] += self.weight[index]
            for word in profile.stems:
                self.word_weight[word] += self.weight[index]

    def of(self, group: Sequence[int]) -> list[Theme]:
        """The best first."""
        total = sum(self.weight[index] for index in group) or 1
        shares = {index: self.weight[index] / total for index in sorted(group, key=lambda each: -self.weight[each])}
        readers = (
            self._kinds,
            self._families,
            self._siblings,
            self._sections,
            self._words,
            self._definitions,
            self._mixtures,
        )
        themes = [theme for read in readers for theme in read(shares) if theme.name.isidentifier()]
        themes.sort(key=lambda theme: -theme.score * _handiness(theme.name))
        return [*self._methods(shares), *_paired(themes), *themes]

    def owner_of(self, index: int) -> Profile | None:
        """The class that a private mixin holds some methods of, as those do that `--split-classes` makes."""
        profile, heirs = self.profiles[index], self.heirs.get(index, ())
        if len(heirs) != 1 or profile.is_public:
            return None
        owner = self.profiles[heirs[0]]
        return owner if profile.name.rstrip("0123456789").endswith("Mixin") or profile.name[1:] == owner.name else None

    def work_of(self, index: int, owner: Profile) -> list[str]:
        """What such a mixin's name says beyond its owner's."""
        own, prefix = snake_case(self.profiles[index].name).split("_"), snake_case(owner.name).split("_")
        for word in prefix:
            own = own[1:] if own[:1] == [word] else own
        return [word for word in own if not word.startswith("mixin")] or ["private"]

    def _methods(self, shares: _Shares) -> Iterator[Theme]:
        """A group that is mostly mixins of a class in another module is named for the work of their methods."""
        owned = [(index, owner) for index in shares if (owner := self.owner_of(index))]
        if not owned or any(owner.block.index in shares for _, owner in owned):
            return
        owner = owned[0][1]
        mixins = tuple(index for index, each in owned if each is owner)
        lines = {index: self.profiles[index].block.lines for index in shares}
        if 2 * sum(lines[index] for index in mixins) < sum(lines.values()):
            return
        works = ["_".join(self.work_of(index, owner)) for index in mixins]
        both = "_and_".join(works)
        work = both if len(works) == 2 and len(both) <= _LONGEST_NAME else works[0]
        work = f"{work}_methods" if work in _VAGUE | FILLERS | {"private", "special"} else work
        prefix = "_".join(_unqualified(owner.name))
        qualified = f"{prefix}_{work}".strip("_")
        is_only_owner = all(self.owner_of(index) in (None, owner) for index in self.heirs if index in self.profiles)
        for name in (work, qualified) if is_only_owner else (qualified,):
            if name.isidentifier():
                yield Theme(name, 2, Basis.METHODS, owner.name, mixins)

    def family_of(self, group: Sequence[int]) -> dict[int, list[int]]:
        """Each class that has no parent in the group, with its descendants there."""
        root_of: dict[int, int] = {}
        families: dict[int, list[int]] = defaultdict(list)
        for index in sorted(group):
            roots = [root_of[parent] for parent in self.profiles[index].parents if parent in root_of]
            if roots and self._heads_a_family(index):
                roots = []
            root_of[index] = max(roots, key=self.weight.__getitem__, default=index)
            if roots:
                families[root_of[index]].append(index)
        return families

    def _heads_a_family(self, index: int) -> bool:
        """A public class with many subclasses is better known than a private base above it."""
        profile = self.profiles[index]
        is_first_public = not any(self.profiles[each].is_public for each in profile.parents if each in self.profiles)
        return profile.is_public and is_first_public and len(self.heirs.get(index, ())) > 2

    def _kinds(self, shares: _Shares) -> Iterator[Theme]:
        def share(*roles: Role) -> float:
            return sum(part for index, part in shares.items() if self.profiles[index].role in roles)

        if share(Role.EXCEPTION) > 0.7:
            yield from (Theme(name, 2, Basis.KIND, "exceptions") for name in ("exceptions", "errors"))
        elif sum(part for index, part in shares.items() if self.profiles[index].is_mixin) > 0.8 and len(shares) > 2:
            yield Theme("mixins", 2, Basis.KIND, "mixins")
        elif share(Role.TYPE) > 0.7:
            yield from (Theme(name, 2, Basis.KIND, "type aliases") for name in ("aliases", "type_aliases"))
        elif len(shares) > 2 and share(Role.VALUE, Role.TYPE) > 0.85:
            yield Theme("constants", 0.7, Basis.KIND, "constants")

    def _families(self, shares: _Shares) -> Iterator[Theme]:
        for root, descendants in self.family_of(list(shares)).items():
            share = shares[root] + sum(shares[index] for index in descendants)
            name = self.profiles[root].name
            parts = _unqualified(name)
            if parts and parts[-1] == "mixin":
                parts.pop()
            if parts:
                parts[-1] = plural(parts[-1]) if len(descendants) > 1 else parts[-1]
                yield Theme("_".join(parts), share, Basis.FAMILY, name)

    def _siblings(self, shares: _Shares) -> Iterator[Theme]:
        """Subclasses of a base that is in another module."""
        siblings: dict[str, list[float]] = defaultdict(list)
        for index, share in shares.items():
            for parent in self.profiles[index].parents:
                if parent not in shares and parent in self.profiles and self.profiles[index].role is not Role.TEST:
                    siblings[self.profiles[parent].name].append(share)
        for name, found in siblings.items():
            parts = [word for word in words(name) if word not in _QUALIFIERS]
            if parts and len(found) > 2:
                yield Theme("_".join([*parts[:-1], plural(parts[-1])]), 0.6 * sum(found), Basis.FAMILY, name)

    def _sections(self, shares: _Shares) -> Iterator[Theme]:
        members: dict[Section, list[int]] = defaultdict(list)
        for index in shares:
            if (section := self.profiles[index].section) and section.title:
                members[section].append(index)
        for section, indexes in members.items():
            held = sum(self.weight[index] for index in indexes) / self.section_weight[section]
            parts = _title_words(section.title)
            if 0 < len(parts) <= 3 and len(indexes) > 1:
                score = 1.25 * sum(shares[index] for index in indexes) * math.sqrt(held)
                yield Theme("_".join(parts), score, Basis.SECTION, section.title, tuple(indexes))

    def _words(self, shares: _Shares) -> Iterator[Theme]:
        members: dict[str, list[int]] = defaultdict(list)
        for index in shares:
            for word in self.profiles[index].stems:
                members[word].append(index)
        for word, indexes in members.items():
            if len(indexes) > 1:
                held = sum(self.weight[index] for index in indexes) / self.word_weight[word]
                spelling, name = self._noun(word, indexes)
                score = 1.1 * sum(shares[index] for index in indexes) * held**0.7
                score *= 0.4 if name in _VAGUE or len(name) < 3 else 1
                yield Theme(name, score, Basis.WORD, spelling, tuple(indexes))

    def _noun(self, word: str, indexes: list[int]) -> tuple[str, str]:
        """A stem's commonest spelling, and the module name that it makes."""
        spellings: Counter[str] = Counter()
        heads = verbs = 0
        for profile in (self.profiles[index] for index in indexes):
            parts = words(profile.name)
            spellings[next(part for part in parts if stem(part) == word)] += 2 if profile.is_class else 1
            heads += profile.is_class and stem(parts[-1]) == word
            verbs += profile.role is Role.FUNCTION and stem(parts[0]) == word
        spelling = spellings.most_common(1)[0][0]
        if heads > 1 and spelling not in _VAGUE:
            return spelling, plural(spelling)
        return spelling, _ACTIVITIES.get(spelling, spelling) if verbs > heads else spelling

    def _definitions(self, shares: _Shares) -> Iterator[Theme]:
        lines = sum(self.profiles[index].block.lines for index in shares) or 1
        for index, share in shares.items():
            profile = self.profiles[index]
            serving = sum(shares[used] for used in profile.uses if used in shares and len(self.users[used]) == 1)
            score = 0.9 * max(share + serving / 2, profile.block.lines / lines)
            short = "_".join(word for word in _unqualified(profile.name) if word not in FILLERS)
            full = snake_case(profile.name).removeprefix("test_")
            for name, worth in ((short, 0.5 if short in _VAGUE else 1), (full, 0.5)):
                yield Theme(name, score * worth, Basis.DEFINITION, profile.name, (index,))

    def _leans_out(self, profile: Profile, group: _Shares) -> bool:
        return any(used in self.profiles and used not in group for used in profile.uses)

    def _mixtures(self, shares: _Shares) -> Iterator[Theme]:
        """Names for groups that no one word speaks for, by the part that they play."""
        members = [self.profiles[index] for index in shares]
        if any(each.role is Role.TEST for each in members):
            return
        serves = sum(part for index, part in shares.items() if any(user not in shares for user in self.users[index]))
        functions = sum(shares[each.block.index] for each in members if not each.is_class)
        leans = sum(shares[each.block.index] for each in members if self._leans_out(each, shares))
        if len(members) > 3 and functions > 0.6 and leans < 0.4 and serves > 0.2:
            yield Theme("utils", 0.2 + 0.25 * serves, Basis.MIXTURE)
            yield Theme("helpers", 0.15 + 0.15 * serves, Basis.MIXTURE)
        at_home = Counter(parent for each in members for parent in each.parents)
        inherited = {index for index in shares if len(self.heirs.get(index, ())) > at_home[index]}
        if (bases := sum(part for index, part in shares.items() if index in inherited)) > 0.3:
            yield Theme("base", 0.6 * bases, Basis.MIXTURE)
        if any(each.role is Role.FUNCTION and each.name in ("main", "cli") for each in members):
            yield Theme("cli", 0.35, Basis.MIXTURE)


def _unqualified(name: str) -> list[str]:
    """`BaseBlockManager` gives `block`, `manager`."""
    return [word for word in snake_case(name).split("_") if word not in _QUALIFIERS]


def _title_words(title: str) -> list[str]:
    """A heading as it stands, less its padding: `Level related stuff` gives `level`."""

    def telling(text: str) -> list[str]:
        return [word for word in words(text) if word not in _TITLE_PADDING]

    if len(telling(title)) > 2:
        title = next((clause for clause in _ASIDE.split(title) if telling(clause)), title)
    halves = [found for half in title.split(" and ") if (found := telling(half))]
    parts = [word for half in halves for word in ("and", *half)][1:]
    return [*parts[:-1], plural(parts[-1])] if parts[-1:] in (["helper"], ["utility"]) else parts


def _paired(themes: list[Theme]) -> Iterator[Theme]:
    """Where the best name speaks for little of the group, two names are more honest."""
    if not themes or themes[0].score >= _WEAK:
        return
    first = themes[0]
    for second in themes[1:4]:
        name = f"{first.name}_and_{second.name}"
        is_distinct = first.members and second.members and set(first.members).isdisjoint(second.members)
        if is_distinct and name.count("_") == 2 and len(name) <= _LONGEST_NAME + 4 and _handiness(second.name) == 1:
            yield Theme(name, first.score, Basis.MIXTURE, members=first.members[:2] + second.members[:2])
            return


def _handiness(name: str) -> float:
    """Short, plain names are worth a little coverage. A number at the end says nothing."""
    if not name.isascii() or name[-1].isdigit() or len(name) < 2:
        return 0.01
    return 0.88 ** (len(all_words(name)) - 1) * (0.5 if len(name) > _LONGEST_NAME else 1)
