"""Lists the names that a group of blocks could have, each with the evidence for it.

The evidence is weighed by `weights.NAMES`, which `benchmarks/layouts.py --write` fits.
"""

import keyword
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from splitter.model.graphs import inverted, reach
from splitter.planning.brief import Brief, share_with
from splitter.planning.layout import weights
from splitter.planning.layout.profiles import IDENTIFIER, Profile, Profiles, Role, share_a_noun, with_helpers
from splitter.planning.layout.sections import Section, title_words
from splitter.planning.layout.words import (
    FILLERS,
    all_words,
    plural,
    snake_case,
    stem,
    stems,
    unnumbered,
    word_set,
    words,
)

VAGUE = word_set("""
    abstract add always base build call case check class common core create data def do find func function
    generic helper impl init item main misc name obj object part process py run set simple str type up util value
""")
"""Words that don't tell one module from another by themselves."""
_QUALIFIERS = word_set("abc abstract base case impl mixin py")
_ACTIVITIES = {
    "parse": "parsing", "format": "formatting", "split": "splitting", "convert": "conversion", "validate": "validation",
    "render": "rendering", "load": "loading", "read": "reading", "write": "writing", "encode": "encoding",
    "decode": "decoding", "normalize": "normalization", "sort": "sorting", "print": "printing", "match": "matching",
    "resolve": "resolution", "compile": "compilation", "serialize": "serialization", "check": "checks",
    "assert": "assertions", "compare": "comparison", "merge": "merging", "generate": "generation", "group": "grouping",
    "quote": "quoting", "default": "defaults",
}  # fmt: skip
"""Functions begin with verbs; modules are called by nouns."""
_LIBRARY_TOPICS = {
    "files": word_set("fnmatch glob shutil tarfile tempfile zipfile"),
    "network": word_set("ipaddress socket"),
    "urls": word_set("urllib"),
    "hashing": word_set("hashlib"),
    "signing": word_set("hmac"),
    "dates": word_set("calendar datetime zoneinfo"),
    "processes": word_set("signal subprocess"),
    "concurrency": word_set("concurrent multiprocessing threading"),
    "imports": word_set("importlib pkgutil"),
    "serialization": word_set("json pickle"),
}
_ARGUMENT_PARSERS = {"argparse", "click", "getopt", "optparse", "typer"}
_NOUN_IN_PROSE = re.compile(r"\b(?:[Tt]he|[Aa]n?) ([a-z]+)(?=[.,]| (?:of|is|to|for|in|that)\b)")
_ADJECTIVE = re.compile(r"[^e]ed$|...[ai]ble$|..(al|t|ous|ive)ly$")
_MOST_WORDS, _MOST_LETTERS = 3, 24
_TASTE = {
    "name of a class": 0.4,
    "chief class": 1.5,
    "speaks for one part": -1.0,
    "one kind": 2.0,
    "repeats the source": -0.7,
    "first word of functions": -1.0,
    "in parameters": 1.0,
    "adjective": -0.7,
}
"""Added to the fitted weights, so that of names that are about as likely, a class's whole name or a noun wins."""
_OWN_SHARE = 0.4
"""A word is a group's own if it has over this share of the blocks with that word."""
_SUGGESTIONS = 6
"""How many phrases of each source are weighed."""

Phrase = tuple[str, ...]


class Candidate(NamedTuple):
    name: str
    reason: str
    """Why the blocks belong together, if this is their name."""
    evidence: dict[str, float]
    summary: str = ""
    """What the module is for, where that is known."""

    @property
    def score(self) -> float:
        return sum((weights.NAMES.get(key, 0) + _TASTE.get(key, 0)) * value for key, value in self.evidence.items())


def _prominence(profile: Profile) -> float:
    """Measures how much a block shapes a reader's idea of its module."""
    rank = 1.3 if profile.is_class else 1.0 if profile.is_definition else 0.3
    return math.sqrt(profile.block.lines or 1) * rank * (1.0 if profile.is_public else 0.6)


class Candidates:
    def __init__(self, brief: Brief, profiles: Profiles) -> None:
        self.brief, self.profiles, facts = brief, profiles, brief.graph.facts
        self.prominence = {index: _prominence(profile) for index, profile in profiles.items()}
        self.heirs = inverted({index: profile.parents for index, profile in profiles.items()})
        self.users = inverted({index: profile.uses for index, profile in profiles.items()})
        self.in_names = inverted({index: profile.stems for index, profile in profiles.items()})
        self.in_text = inverted({index: profile.vocabulary for index, profile in profiles.items()})
        self.in_lineage = inverted({index: stems(self._lineage(profile)) for index, profile in profiles.items()})
        self.in_imports = inverted({index: stems(self._libraries(profile)) for index, profile in profiles.items()})
        self.in_parameters = inverted({index: stems(" ".join(each.parameters)) for index, each in profiles.items()})
        self.in_docstring = inverted({index: stems(profile.docstring) for index, profile in profiles.items()})
        self.in_section = inverted({index: [profile.section] for index, profile in profiles.items()})
        text = " ".join(
            facts.source.data[p.unit.start : p.unit.end].decode(errors="replace") for p in profiles.values()
        )
        # A heading over much more than a module was not written for all that follows it.
        self.titles: dict[Section | None, Phrase] = {
            section: title_words(section.title)
            for section, held in self.in_section.items()
            if section and sum(profiles[index].block.lines for index in held) < 3 * brief.max_lines
        }
        self.written = {word for name in set(IDENTIFIER.findall(text)) for word in words(name)}
        self.nouns = set(map(stem, _NOUN_IN_PROSE.findall(text)))
        self.source = stems(facts.module.rpartition(".")[2])

    def _bases(self, profile: Profile) -> str:
        parents = (self.profiles[parent].name for parent in profile.parents if parent in self.profiles)
        return " ".join([*parents, *profile.bases]) if profile.is_class else ""

    def _lineage(self, profile: Profile) -> str:
        return "" if profile.role is Role.TEST else " ".join([self._bases(profile), *profile.decorators])

    def _libraries(self, profile: Profile) -> str:
        imported = self.brief.graph.facts.bindings.imported
        packages = (imported[name][-1].target.partition(".")[0] for name in sorted(profile.block.imports))
        return " ".join(each for each in packages if each != self.brief.graph.facts.module.partition(".")[0])

    def of(self, group: Collection[int]) -> list[Candidate]:
        """Lists a group's candidates, the best first."""
        members = sorted((self.profiles[index] for index in group), key=lambda each: -_prominence(each))
        phrases: dict[Phrase, Phrase] = {}
        has_definitions = any(each.is_definition for each in members)
        speakers = [each for each in members if each.is_definition or each.is_public or not has_definitions]
        for phrase in self._phrases([each for each in speakers if each.role is not Role.TYPE]):
            if 0 < len(phrase) <= _MOST_WORDS and not keyword.iskeyword("_".join(phrase)):
                phrases.setdefault(tuple(map(stem, phrase)), phrase)
        found = list(self._conventional(members))
        said = {stems(each.name) for each in found}
        # The base of `fields/` is better called `base` than `fields` again.
        said |= {self.source} if stems("base") in said else set()
        for each in (self._candidate(phrase, members) for key, phrase in phrases.items() if key not in said):
            if each.name not in VAGUE and each.name.isidentifier() and each.name.isascii():
                found.append(each)
        return sorted(found, key=lambda each: (len(each.name) > _MOST_LETTERS, -each.score, each.name))

    def _share(self, whole: Set[int], part: Iterable[int]) -> float:
        """Measures how much of `whole` is in `part`, by prominence."""
        weight = self.prominence.__getitem__
        return math.fsum(map(weight, whole & set(part))) / math.fsum(map(weight, whole)) if whole else 0

    def _coverage(self, group: Set[int], holders: Collection[int]) -> float:
        """Is 1 where all of a group have some trait, and no other block has."""
        return self._share(group, holders) * self._share(set(holders), group)

    def _dominance(self, group: Set[int], chiefs: Iterable[int]) -> float:
        """Is 1 where one of `chiefs` and its helpers are the whole group, and 0 where none makes up half of it."""
        sizes = (self._lines(with_helpers(self.profiles, group, [index])) for index in chiefs)
        return max(0, 2 * max(sizes, default=0) / (self._lines(group) or 1) - 1)

    def _lines(self, blocks: Iterable[int]) -> int:
        return sum(self.profiles[index].block.lines for index in blocks)

    def _phrases(self, members: Sequence[Profile]) -> Iterator[Phrase]:
        """Suggests the words that the members share, then titles, and the names of the chief members."""

        def commonest(read: Callable[[Profile], Iterable[Phrase]]) -> list[Phrase]:
            found: dict[Phrase, float] = {}
            for each in members:
                for phrase in dict.fromkeys(read(each)):
                    found[phrase] = found.get(phrase, 0) + self.prominence[each.block.index]
            return sorted(found, key=lambda phrase: -found[phrase])[:_SUGGESTIONS]

        group = {each.block.index for each in members}

        def is_own(word: str, holders: Mapping[str, Collection[int]]) -> bool:
            return len(group.intersection(holders[stem(word)])) > len(holders[stem(word)]) * _OWN_SHARE

        def telling_words(each: Profile) -> list[str]:
            """Leaves out a verb or prefix that is mostly found elsewhere."""
            return [
                word
                for word in words(each.name)
                if stem(word) in each.nouns or not each.nouns or word in _ACTIVITIES or is_own(word, self.in_names)
            ]

        yield from commonest(lambda each: zip(telling_words(each)))
        yield from commonest(lambda each: filter(_is_plain, pairwise(_noun_words(each))))
        yield from commonest(lambda each: [self.titles[each.section]] if each.section in self.titles else [])
        yield from (_whole_name(each) for each in members[:_SUGGESTIONS])
        yield from commonest(lambda each: zip(words(self._bases(each))))
        # `@task` says what its functions are, but no word of `@pass_context` does.
        marks = Counter(mark for each in members if each.role is not Role.TEST for mark in each.decorators)
        for mark, count in marks.most_common(1):
            if words(mark) == [mark] and count > max(2, sum(each.is_definition for each in members) / 2):
                yield (mark,)
        # What functions take or say is their topic only if few others do. A test's parameters are just its tools.
        for holders, read in (
            (self.in_parameters, lambda each: "" if each.role is Role.TEST else " ".join(each.parameters)),
            (self.in_docstring, lambda each: each.docstring),
        ):
            counts = Counter(word for each in members for word in dict.fromkeys(words(read(each))))
            for word, count in counts.most_common(_SUGGESTIONS):
                if count > 2 and is_own(word, holders) and self.is_noun(word):
                    yield (word,)

    def is_noun(self, word: str) -> bool:
        return stem(word) in self.nouns or (plural(word) != word and plural(word) in self.written)

    def _candidate(self, phrase: Phrase, members: Sequence[Profile]) -> Candidate:
        group, key = {each.block.index for each in members}, tuple(map(stem, phrase))
        share, coverage = partial(self._share, group), partial(self._coverage, group)
        named, lineage, imports, text, parameters = (
            set(holders[key[0]]).intersection(*(holders[word] for word in key[1:]))
            for holders in (self.in_names, self.in_lineage, self.in_imports, self.in_text, self.in_parameters)
        )
        named = {index for index in named if " ".join(key) in " ".join(self.profiles[index].stems)}
        bearers = {each.block.index: each for each in members if each.block.index in named}
        endings = {index for index, each in bearers.items() if each.is_definition and _ending(each) == key[-1:]}
        classes = {index for index in endings if bearers[index].is_class}
        verbs = {index for index, each in bearers.items() if each.nouns and key[0] not in each.nouns}
        whole = {index for index, each in bearers.items() if key == tuple(map(stem, _whole_name(each)))}
        sections = (each.section for each in members if each.section in self.titles)
        section = next((each for each in sections if tuple(map(stem, self.titles[each])) == key), None)
        evidence = {
            "in names": share(with_helpers(self.profiles, group, named)),
            "chief class": self._dominance(group, whole & classes),
            "in parameters": share(parameters),
            "adjective": bool(_ADJECTIVE.search(phrase[-1])) and not lineage,
            "only in these names": coverage(named),
            "in several names": len(bearers) > 1,
            "last word": share(endings),
            "last word of classes": share(classes),
            "first word of functions": share(verbs),
            "name of a class": share(reach(self.heirs, (index for index in whole if bearers[index].is_class))),
            "speaks for one part": len(bearers) == 1 and (not whole or (not classes and share(whole) < 0.5)),
            "part of a compound": self._is_incomplete(key, list(bearers.values())),
            "in bases or decorators": coverage(lineage),
            "in imports": coverage(imports) if bearers else 0,
            "in text": coverage(text),
            "heading": coverage(self.in_section[section]) if section else 0,
            "further words": len(phrase) - 1,
            "repeats the source": set(key) <= set(self.source),
        }
        if section:
            phrase = self.titles[section]
            summary = section.title if len(section.title.split()) > 1 and share(self.in_section[section]) > 0.8 else ""
            under = len(group.intersection(self.in_section[section]))
            who = "they" if under == len(group) else f"{under} of {len(group)}"
            return Candidate("_".join(phrase), f"{who} stand under the heading `{section.title}`", evidence, summary)
        *first, last = phrase
        if len({word for each in bearers.values() for word in words(each.name) if stem(word) == key[-1]}) > 1:
            last = unnumbered(last)
        if verbs and not first and not endings:
            last = _ACTIVITIES.get(last, last)
        else:
            heirs = {index for index in lineage & group if self.profiles[index].is_class and (classes or not bearers)}
            last = plural(last) if self._is_plural(last, len(classes | heirs), len(endings)) else last
        reason = f"`{next(iter(bearers.values()), members[0]).name}` and the code closest to it"
        if len(bearers) > 1:
            reason = f"{len(bearers)} of {len(members)} names have `{' '.join(phrase)}`"
        return Candidate("_".join([*first, last]), reason, evidence)

    def _is_incomplete(self, key: Phrase, bearers: Sequence[Profile]) -> bool:
        """Tells whether a phrase always has one more word, which is not found without it: `cache` has `control`."""
        if len(bearers) < 2:
            return False
        beside = {word for pair in pairwise(bearers[0].stems) if {*pair} & {*key} for word in pair} - {*key}
        return any(self.in_names[word] == self.in_names[key[0]] for word in beside)

    def _is_plural(self, word: str, classes: int, endings: int) -> bool:
        """Chooses `blocks` for several kinds of `Block`, or for several names that end so, as the package would."""
        habit = share_with(self.brief.neighbours, lambda name: name.endswith("s"))
        is_written = plural(word) in self.written
        if classes > 1:
            return habit != 0 and (len(word) > 3 or is_written)
        return endings > 1 and is_written and (habit is None or habit > 0.15)

    def _conventional(self, members: Sequence[Profile]) -> Iterator[Candidate]:
        """Suggests the names that say what kind of code a module holds, each only where it is true."""
        group = {each.block.index for each in members}

        def share(test: Callable[[Profile], object]) -> float:
            return self._share(group, (each.block.index for each in members if test(each)))

        if share(lambda each: each.role is Role.TEST):
            return
        if share(lambda each: each.role is Role.EXCEPTION) > 0.7:
            for rank, name in enumerate(("exceptions", "errors")):
                yield Candidate(name, "the module's exceptions", {"one kind": 1 - rank / 10})
        if share(lambda each: each.is_mixin) > 0.7 and len(members) > 2:
            yield Candidate("mixins", "the module's mixins", {"one kind": 1})
        if sum(each.sets_up for each in members) > 1 and not share(lambda each: each.is_definition):
            used = max(members, key=lambda each: len(self.users[each.block.index]))
            for rank, name in enumerate(filter(None, (snake_case(used.name), "bootstrap"))):
                yield Candidate(name, "it has to run first", {"one kind": 1 - rank / 10}, "the set-up that others need")
        elif share(lambda each: each.role in (Role.VALUE, Role.TYPE)) > 0.85 and not share(
            lambda each: each.is_public_definition
        ):
            is_types = share(lambda each: each.role is Role.TYPE) > 0.5
            for name in ("types", "aliases") if is_types else ("constants",):
                yield Candidate(name, "values that other modules share", {"one kind": 1})
        if share(lambda each: _ARGUMENT_PARSERS.intersection(self._libraries(each).split())) > 0.1:
            yield Candidate("cli", "the command line", {"cli": 1})
        if share(lambda each: each.is_class) > 0.5:
            yield from self._foundations(group)
        elif len(members) > 2 and share(lambda each: each.role is Role.FUNCTION) > 0.6:
            if share(lambda each: each.is_decorator) > 0.7:
                yield Candidate("decorators", "the module's decorators", {"one kind": 1})
            yield from self._library_topics(group)
            yield from self._catch_alls(group)

    def _library_topics(self, group: set[int]) -> Iterator[Candidate]:
        """Suggests what several functions are about, going by the standard modules that they use."""
        for name, libraries in _LIBRARY_TOPICS.items():
            users = {index for library in libraries for index in self.in_imports[stem(library)]}
            if len(users & group) > 1:
                evidence = {"library": math.sqrt(self._coverage(group, users))}
                yield Candidate(name, "they work with the same standard modules", evidence)

    def _catch_alls(self, group: set[int]) -> Iterator[Candidate]:
        """Suggests `utils` for functions that share no noun, unless one of them or a class is most of the code."""
        profiles = self.profiles
        classes = [index for index in group if profiles[index].is_class]
        has_chief = self._dominance(group, (index for index in group if profiles[index].is_public_definition)) > 0.2
        if has_chief or share_a_noun(profiles, group) or 3 * self._lines(classes) > self._lines(group):
            return
        served = self._share(group, (index for index in group if not group.issuperset(self.users[index])))
        leaning = self._share(group, (index for index in group if (profiles[index].uses & profiles.keys()) - group))
        # Where a `utils.py` is mostly functions, all of its parts are `utils`.
        functions = (index for index, each in profiles.items() if each.role is Role.FUNCTION)
        is_all_utils = self.source == ("util",) and self._share(profiles.keys(), functions) > 0.6
        evidence = {"functions": 1, "functions that serve others": served * (1 - leaning)}
        yield Candidate("misc" if is_all_utils else "utils", "functions of no one topic", evidence)
        yield Candidate("helpers", "functions of no one topic", {**evidence, "functions": 0})

    def _foundations(self, group: set[int]) -> Iterator[Candidate]:
        """Suggests `base` for what others derive from, and `core` for the bulk of the code, if it is central."""
        others = self.profiles.keys() - group
        if self._share(group, (heir for index in others for heir in self.heirs[index])) > 0.2:
            return
        bases = [index for index in group if not self.profiles[index].is_mixin and others & {*self.heirs[index]}]
        derived = reach(self.heirs, bases) - group
        # Of several families, one's base is named for its class, unless that says `Base` or what the source is about.
        is_plain_base = any(
            word in (*stems("base abstract"), *self.source) for n in bases for word in self.profiles[n].stems
        )
        is_broad = self._share(others, derived) > 0.4 or (is_plain_base and self._share(group, bases) > 0.25)
        if len(derived) > 1 and is_broad:
            evidence = {"base": 1, "derived": self._share(others, derived)}
            yield Candidate("base", "what classes in other modules derive from", evidence)
        bulk = self._share(self.profiles.keys(), group)
        namesakes = self._coverage(group, self.in_names[self.source[-1]]) if self.source else 0
        is_used = self._share(others, reach(self.users, group)) > 0.15
        if len(group) > 2 and bulk > 0.25 and (namesakes > 0.3 or is_used):
            evidence = {"core": 1, "share of the code": bulk, "named like the source": namesakes}
            yield Candidate("core", "what the other modules are built around", evidence)


def _is_plain(phrase: Phrase) -> bool:
    return FILLERS.isdisjoint(phrase) and all(word[:2].isalpha() and len(word) > 1 for word in phrase)


def _noun_words(profile: Profile) -> list[str]:
    """Splits a name, less the verb that a function's begins with."""
    parts = all_words(profile.name)
    return parts[1:] if profile.role is Role.FUNCTION and len(parts) > 1 else parts


def _whole_name(profile: Profile) -> Phrase:
    """Cuts `get_base_url_parser` to `url`, `parser`. No word is taken from the middle, where a gap would garble it."""
    parts = _noun_words(profile)
    telling = [number for number, word in enumerate(parts) if _is_plain((word,)) and word not in _QUALIFIERS]
    whole = tuple(parts[telling[0] : telling[-1] + 1]) if telling else ()
    return whole if _is_plain(whole) else ()


def _ending(profile: Profile) -> Phrase:
    return tuple(stem(word) for word in words(profile.name) if word not in _QUALIFIERS)[-1:]
