"""Groups the methods of a class by topic, and names each group."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, count, pairwise

from splitter.mixins.classes import ClassBody, Method
from splitter.model.statements import first_line
from splitter.planning.layout.words import stem as stem_of
from splitter.planning.layout.words import words as topic_words

Group = tuple[Method, ...]

_EMPTY_IN_A_CLASS = {"case", "class", "function", "functions", "helper", "impl", "method", "methods", "set", "try"}
_WORDS, _ATTRIBUTES, _GLOBALS, _SECTION = 1.0, 0.5, 0.4, 0.8
"""How strongly it ties two methods to have these in common. Rare ones count for most."""
_CALL, _NEIGHBOUR = 0.6, 0.25
_ALL_PAIRS = 200
"""Where more methods than this have something in common, it ties only neighbours among them."""
_LONGEST_TITLE = 3


def words(name: str) -> list[str]:
    return [word for word in topic_words(name) if word not in _EMPTY_IN_A_CLASS]


def _without_verb(word: str, vocabulary: set[str]) -> str:
    """Finds `member` in `getmember`, if the module has that word."""
    rest = re.sub(r"^(?:get|set|make|is|on|do)", "", word)
    return rest if len(rest) > 3 and rest in vocabulary else word


class Topics:
    def __init__(self, owner: ClassBody, module_names: set[str]) -> None:
        self.owner = owner
        self.module_names = module_names
        own = set(map(stem_of, words(owner.name)))
        text = owner.text(owner.node.lineno, owner.node.end_lineno or 0).decode()
        vocabulary = set(words(" ".join(set(text.split()))))
        self.words = {
            method: [_without_verb(word, vocabulary) for word in words(method.name)]
            for method in owner.methods.values()
        }
        self.stems = {
            method: list(dict.fromkeys(stem for stem in map(stem_of, found) if stem not in own))
            for method, found in self.words.items()
        }
        self.spread = Counter(stem for stems in self.stems.values() for stem in stems)
        self.sections = self._sections()

    def _sections(self) -> dict[Method, str]:
        """Finds the title that each method stands under: a comment set apart by a blank line or a rule."""
        sections, title = {}, ""
        for method in self.owner.methods.values():
            above = self.owner.text(method.spans[0][0], first_line(method.defs[0]) - 1).decode().lstrip()
            lines = [line.strip() for line in above.splitlines()]
            if lines and (not lines[-1] or any(re.search(r"[-=#*~]{3}", line) for line in lines)):
                text = next((line for line in lines if words(line)), "")
                title = " ".join(words(text)) if len(words(text)) <= _LONGEST_TITLE else ""
            if title:
                sections[method] = title
        return sections if len(set(sections.values())) > 1 else {}

    def groups(self, methods: Sequence[Method], room: int, fits: Callable[[Group], bool]) -> list[Group]:
        """Joins the two most alike groups again and again, until each is a topic or would no longer fit."""
        groups: dict[int, Group] = {index: (method,) for index, method in enumerate(methods)}
        ties = self._ties(methods)
        queue = [(-tie, a, b) for a in ties for b, tie in ties[a].items() if a < b]
        heapq.heapify(queue)
        numbers = count(len(methods))
        while queue:
            _, a, b = heapq.heappop(queue)
            if not (a in groups and b in groups and self._may_join(groups[a], groups[b], room, fits)):
                continue
            joined = next(numbers)
            groups[joined] = tuple(sorted(groups.pop(a) + groups.pop(b), key=lambda method: method.line))
            for other in sorted((ties[a].keys() | ties[b].keys()) & groups.keys()):
                tie = ties[joined][other] = ties[other][joined] = ties[a].get(other, 0) + ties[b].get(other, 0)
                heapq.heappush(queue, (-tie / len(groups[joined]) / len(groups[other]), other, joined))
        return sorted(groups.values(), key=lambda group: group[0].line)

    def _may_join(self, one: Group, other: Group, room: int, fits: Callable[[Group], bool]) -> bool:
        if size(one) + size(other) > room:
            return False
        apart = self._stands_alone(one, room) and self._stands_alone(other, room)
        return not (apart and self.titles(one)[0][:1] != self.titles(other)[0][:1]) and fits(one + other)

    def _stands_alone(self, group: Group, room: int) -> bool:
        if size(group) >= room / 3:
            return True
        return len(group) >= 5 and size(group) >= room / 10 and self._most_sharing(group) >= 0.75 * len(group)

    def _ties(self, methods: Sequence[Method]) -> dict[int, dict[int, float]]:
        ties: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))

        def tie(a: int, b: int, weight: float) -> None:
            ties[a][b] += weight
            ties[b][a] += weight

        for weight, features in self._features(methods):
            holders = defaultdict(list)
            for index, found in enumerate(features):
                for feature in found:
                    holders[feature].append(index)
            rarity = {feature: math.log((len(methods) + 1) / len(held)) ** 2 for feature, held in holders.items()}
            norms = [math.sqrt(sum(rarity[feature] for feature in found)) for found in features]
            for feature, held in holders.items():
                for a, b in combinations(held, 2) if len(held) <= _ALL_PAIRS else pairwise(held):
                    tie(a, b, weight * rarity[feature] / norms[a] / norms[b])
        callers = defaultdict(list)
        for index, method in enumerate(methods):
            for name in sorted(method.used - {method.name}):
                callers[name].append(index)
        for index, method in enumerate(methods):
            for caller in callers[method.name]:
                tie(caller, index, _CALL / len(callers[method.name]))
            for distance in range(1, min(index, 3) + 1):
                tie(index - distance, index, _NEIGHBOUR / distance)
        return ties

    def _features(self, methods: Sequence[Method]) -> Iterator[tuple[float, list[list[str]]]]:
        yield _WORDS, [self.stems[method] for method in methods]
        yield _ATTRIBUTES, [sorted(method.used) for method in methods]
        yield _GLOBALS, [sorted(method.names & self.module_names) for method in methods]
        yield _SECTION, [[self.sections[method]] if method in self.sections else [] for method in methods]

    def _most_sharing(self, group: Group) -> int:
        """Counts how many of the group's methods share its commonest section or word."""
        shared = Counter(self.sections[method] for method in group if method in self.sections)
        shared.update(stem for method in group for stem in self.stems[method] if self.spread[stem] < len(self.stems))
        return max(shared.values(), default=0)

    def titles(self, group: Group) -> list[list[str]]:
        """Lists words that say what the group does, the best choice first."""
        found = []
        sections = Counter(self.sections[method] for method in group if method in self.sections)
        for section, members in sections.most_common(1):
            if members >= 0.6 * len(group):
                found.append(section.split())
        weights: dict[str, float] = defaultdict(float)
        members_with = Counter(stem for method in group for stem in self.stems[method])
        for method in group:
            for stem in self.stems[method]:
                weights[stem] += method.size ** (1 / 3) * math.sqrt(members_with[stem] / self.spread[stem])
        ranked = sorted(weights, key=lambda stem: -weights[stem])
        spellings = Counter(word for method in group for word in self.words[method])
        spelled = [
            max((word for word in spellings if stem_of(word) == stem), key=spellings.__getitem__) for stem in ranked
        ]
        if ranked and members_with[ranked[0]] >= len(group) / 3:
            found.append(spelled[:1])
        for second in range(1, min(len(ranked), 5)):
            found.append(self._pair(group, spelled[0], spelled[second]))
        return [*found, spelled[:1] or ["special" if group[0].name.startswith("__") else "more"]]

    def _pair(self, group: Group, first: str, second: str) -> list[str]:
        """Puts two words in the order in which a method's name has them, if one has both."""
        for method in group:
            own = self.words[method]
            if first in own and second in own:
                return sorted([first, second], key=own.index)
        return [first]


def size(group: Sequence[Method]) -> int:
    return sum(method.size for method in group)
