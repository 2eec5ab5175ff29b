"""Moves small blocks between modules: to save late imports, and to bring a module within the limits."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from splitter.model.graphs import Edges, strong_components
from splitter.planning.brief import Brief
from splitter.planning.layout.grouping import Group
from splitter.planning.layout.loading import LATE_IMPORT, TYPING_IMPORT, Link, Traffic
from splitter.planning.layout.profiles import Profile, Profiles, Role
from splitter.planning.layout.relatives import ENOUGH_OF_A_KIND

_SMALL_LINES, _BLOCK_SHARE, _PART_SHARE = 12, 1 / 8, 1 / 4
"""A block is small up to this many lines, or this share of the limit. Several may move at once, up to another share."""
_LARGEST_MOVED = 50
_SHED_SHARE = 1 / 3
"""A module that must lose more than this share of the limit is divided afresh."""
_PUBLIC_MOVE, _PRIVATE_MOVE, _VALUE_MOVE = 0.7 * LATE_IMPORT, 0.7 * TYPING_IMPORT, 0.2 * TYPING_IMPORT
"""What it costs to take a block from its topic. A public definition moves to save a call, not a stray annotation."""
_PARTING = 0.5 * LATE_IMPORT
"""What it costs besides to leave a namesake behind, or too little for a file."""
_LEAST_SHARE = 1 / 20
_NEW_MODULE = 1.2 * LATE_IMPORT
"""One late import is a lesser evil than one more file."""
_HOSTS_TRIED = 4
_EFFORT = 300_000
"""Trying a move takes a step for each of its links and each pair of modules. The search ends after this many."""

_Part = frozenset[int]


def save_late_imports(brief: Brief, profiles: Profiles, needs: Edges, groups: Sequence[Group]) -> list[Group]:
    """Makes the moves that pay, and returns the groups in the order to load them."""
    traffic = Traffic(brief.graph, needs, [group.blocks for group in groups])
    names = {number: group.name for number, group in enumerate(groups) if group.name}
    # Helpers of tests are placed so that no test module imports another, and a move could undo that.
    if not brief.graph.facts.traits.tests:
        small = max(_SMALL_LINES, min(_LARGEST_MOVED, brief.max_lines * _BLOCK_SHARE))
        search = _Search(brief, profiles, traffic, names, largest=small)
        search.run()
        search.take_back()
    return [Group(tuple(sorted(traffic.members[number])), names.get(number)) for number in traffic.order()]


def trim(brief: Brief, profiles: Profiles, needs: Edges, groups: Sequence[Group]) -> list[Group] | None:
    """Makes the groups fit by taking a few blocks from those that don't. Returns None if that isn't enough."""
    over = [number for number, group in enumerate(groups) if len(group.blocks) > 1 and not brief.fits(group.blocks)]
    traffic = Traffic(brief.graph, needs, [group.blocks for group in groups])
    names = {number: group.name for number, group in enumerate(groups) if group.name}
    search = _Search(brief, profiles, traffic, names, largest=brief.max_lines * _SHED_SHARE)
    if over and (brief.graph.facts.traits.tests or not all(map(search.shed, over))):
        return None
    return [Group(tuple(sorted(each)), names.get(number)) for number, each in enumerate(traffic.members) if each]


class _Search:
    def __init__(
        self, brief: Brief, profiles: Profiles, traffic: Traffic, named: Collection[int], largest: float
    ) -> None:
        """`largest`: the most lines that a block may have to be moved."""
        self.largest = largest
        self.brief, self.profiles, self.traffic, self.named = brief, profiles, traffic, named
        self.price = traffic.price(traffic.order())
        self.origin = dict(traffic.group_of)
        self.effort = 0
        self.tried: set[_Part] = set()
        self.partners: dict[int, set[int]] = {index: set() for index in profiles}
        """Blocks that move together or not at all."""
        self.fixed = {index for index in profiles if not self._may_move(index)}
        for index, profile in profiles.items():
            for other in (*profile.parents, profile.block.completes):
                if other is not None and traffic.group_of.get(other) == traffic.group_of[index]:
                    self.partners[index].add(other)
                    self.partners[other].add(index)
        for members in traffic.members:
            self.fixed |= self._exceptions(members)
        self.fixed = self._spread(self.fixed)

    def run(self) -> None:
        before = math.inf
        while 0 < self.price < before:
            before = self.price
            self.tried.clear()
            for user, used in self._pairs_in_cycles():
                if not self.price or self.effort > _EFFORT:
                    return
                self._improve(user, used)

    def take_back(self) -> None:
        """Returns the blocks whose moves were only steps on the way, or were made along with others."""
        traffic = self.traffic
        self.effort = 0
        for index, origin in reversed(self.origin.items()):
            for links in (None, traffic.uses, traffic.users):
                if traffic.group_of[index] == origin or not traffic.members[origin] or self.effort > _EFFORT:
                    break
                part = frozenset(each for each in self._spread([index], links) if self.origin[each] == origin)
                if (price := self._price_with(part, origin)) <= self.price and self._has_room(part, origin):
                    traffic.move(part, origin)
                    self.price = price

    def shed(self, number: int) -> bool:
        """Gives away what the rest of a module doesn't use, at no cost in late imports. Returns whether it fits."""
        brief, traffic = self.brief, self.traffic
        members = traffic.members[number]
        least_left = self._lines(members) - self.largest
        while not brief.fits(members):
            parts = (frozenset(self._spread([index], traffic.uses)) for index in sorted(members - self.fixed))
            # A part gains nothing by being longer than what the module is over.
            over = brief.lines_of(members) - brief.max_lines
            moves = [
                (harm / min(self._lines(part), over if over > 0 else math.inf), part, host)
                for part in dict.fromkeys(parts)
                if self._lines(members - part) >= max(least_left, 1)
                and not any(user in members - part for index in part for user in traffic.users[index])
                for host, harm in self._hosts(part)
                if traffic.members[host] or self._lines(part) >= brief.max_lines * _BLOCK_SHARE
                if self._has_room(part, host)
            ]
            for _, part, host in sorted(moves, key=lambda move: move[0]):
                if self.effort <= _EFFORT and (price := self._price_with(part, host)) <= self.price:
                    traffic.move(part, host)
                    self.price = price
                    break
            else:
                return False
        return True

    def _may_move(self, index: int) -> bool:
        """Tells whether it is small enough to move, and the user had no say in where it is."""
        profile, brief = self.profiles[index], self.brief
        is_asked = self.traffic.group_of[index] in self.named and profile.is_public_definition
        is_small = profile.block.lines <= self.largest
        return is_small and index not in brief.pinned and not (is_asked and brief.module_names)

    def _exceptions(self, members: Collection[int]) -> set[int]:
        """Finds the exceptions among a module's members, if it is a module of exceptions."""
        definitions = [index for index in members if self.profiles[index].is_definition]
        found = {index for index in definitions if self.profiles[index].role is Role.EXCEPTION}
        return found if len(found) >= ENOUGH_OF_A_KIND and 2 * len(found) > len(definitions) else set()

    def _spread(self, starts: Collection[int], links: dict[int, dict[int, Link]] | None = None) -> set[int]:
        """Finds the starts with their partners, and with the movable blocks of the same module that `links` lead to."""
        group_of = self.traffic.group_of
        found, pending = set(starts), list(starts)
        for index in pending:
            linked = (other for other in (links[index] if links else ()) if other not in self.fixed)
            for other in (*self.partners[index], *linked):
                if other not in found and group_of[other] == group_of[index]:
                    found.add(other)
                    pending.append(other)
        return found

    def _pairs_in_cycles(self) -> list[tuple[int, int]]:
        """Pairs each module with one that it uses, where that is part of a cycle. The dearest cuts come first."""
        traffic = self.traffic
        place = {number: position for position, number in enumerate(traffic.order())}
        pairs = [(user, used) for user in place for used in {*traffic.cost[user], *traffic.required[user]}]
        cycles = strong_components({user: {*traffic.cost[user], *traffic.required[user]} for user in place})
        cycle_of = {number: position for position, cycle in enumerate(cycles) for number in cycle}
        return sorted(
            (pair for pair in pairs if cycle_of[pair[0]] == cycle_of[pair[1]]),
            key=lambda pair: (-traffic.cost[pair[0]][pair[1]] * (place[pair[0]] < place[pair[1]]), pair),
        )

    def _parts(self, user: int, used: int) -> Iterator[_Part]:
        """Yields what one module uses of the other, with what that uses; and what uses it, with its own users."""
        traffic = self.traffic
        links = [(a, b) for a in traffic.members[user] for b in traffic.uses[a] if traffic.group_of[b] == used]
        yield from (frozenset(traffic.members[each]) for each in (user, used) if self._is_loose(each))
        for linked, onward in (({b for _, b in links}, traffic.uses), ({a for a, _ in links}, traffic.users)):
            ends = sorted(linked - self.fixed)
            for starts in (ends, *([end] for end in ends)) if ends else ():
                yield frozenset(self._spread(starts, onward))
                yield frozenset(self._spread(starts))

    def _is_loose(self, number: int) -> bool:
        members = self.traffic.members[number]
        return bool(members) and number not in self.named and self.fixed.isdisjoint(members)

    def _improve(self, user: int, used: int) -> None:
        """Makes the move that saves most, if any saves more than it disturbs."""
        best: tuple[_Part, int, float] | None = None
        least = self.price
        for part in self._parts(user, used):
            if part in self.tried or self._lines(part) > max(_SMALL_LINES, self.brief.max_lines * _PART_SHARE):
                continue
            self.tried.add(part)
            for host, harm in self._hosts(part):
                if harm < least and self.effort <= _EFFORT:
                    price = self._price_with(part, host)
                    if price + harm < least and self._has_room(part, host):
                        best, least = (part, host, price), price + harm
        if best:
            part, host, self.price = best
            self.traffic.move(part, host)

    def _hosts(self, part: _Part) -> Iterator[tuple[int, float]]:
        """Yields the modules that a part has most to do with, then a new one, each with the harm of moving there."""
        traffic, members = self.traffic, [self.profiles[index] for index in part]
        own = traffic.group_of[min(part)]
        is_whole = part == traffic.members[own]
        if is_whole and own in self.named:
            return
        harm = self._harm(members, [self.profiles[index] for index in traffic.members[own] - part])
        is_alien = any(each.is_definition and each.role is not Role.EXCEPTION for each in members)
        room = self.brief.max_lines - self._lines(part)
        linked = (other for index in sorted(part) for other in (*traffic.uses[index], *traffic.users[index]))
        hosts = [
            host
            for host, _ in Counter(traffic.group_of[other] for other in linked).most_common()
            if host != own
            and self._lines(traffic.members[host]) < room
            and not (is_alien and self._exceptions(traffic.members[host]))
        ]
        yield from ((host, harm) for host in hosts[:_HOSTS_TRIED])
        if not self.brief.module_names and not is_whole and any(each.name for each in members):
            yield traffic.vacancy(), harm + _NEW_MODULE

    def _lines(self, members: Collection[int]) -> int:
        return sum(self.profiles[index].block.lines for index in members)

    def _harm(self, leaving: Sequence[Profile], left: Sequence[Profile]) -> float:
        if not left:
            return _PARTING
        definitions = [each for each in leaving if each.is_definition]
        harm = sum(_PUBLIC_MOVE if each.is_public else _PRIVATE_MOVE for each in definitions)
        harm += _VALUE_MOVE * (len(leaving) - len(definitions))
        nouns = {each.stems[-1:] for each in definitions if each.stems}
        has_namesake = any(each.is_definition and each.stems[-1:] in nouns for each in left)
        is_too_little = sum(each.block.lines for each in left) < self.brief.max_lines * _LEAST_SHARE
        return harm + _PARTING * (has_namesake or is_too_little)

    def _price_with(self, part: _Part, host: int) -> float:
        traffic = self.traffic
        own = traffic.group_of[min(part)]
        links = sum(len(traffic.uses[index]) + len(traffic.users[index]) for index in part)
        self.effort += 4 * links + 2 * len(traffic.members) ** 2
        traffic.move(part, host)
        price = traffic.price(traffic.order())
        traffic.move(part, own)
        return price

    def _has_room(self, part: _Part, host: int) -> bool:
        """Tells whether both modules would fit. What a part leaves behind may have to import it, and so grow."""
        brief, traffic = self.brief, self.traffic
        left = traffic.members[traffic.group_of[min(part)]] - part
        return brief.fits(traffic.members[host] | part) and (brief.fits(left) or not brief.fits(left | part))
