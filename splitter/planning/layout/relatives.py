"""Joins the blocks that a maintainer would not part, before affinity has a say."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from splitter.model.graphs import inverted, reach
from splitter.planning.layout.clusters import Clusters
from splitter.planning.layout.profiles import Profiles, Role
from splitter.planning.layout.words import stems

HELPER_SHARE = 1 / 8
"""Anything longer than this share of the limit is a topic of its own, however few use it."""
ENOUGH_OF_A_KIND = 3
"""This many exceptions are worth a module."""
_BIG_FAMILY = 6
"""Maintainers keep a family of this many classes together, and often part a smaller one."""
_MOST_COMPANIONS, _MOST_COUNTERPARTS = 3, 5
_OF_ANY_TOPIC = stems("base abstract")


def join_relatives(clusters: Clusters, profiles: Profiles) -> None:
    """Applies the firm reasons, the strongest first, as far as the limits and the load order allow."""
    _gather_set_up(clusters, profiles)
    companions = dict(_companions(profiles))
    for first, second in (*_completions(profiles), *companions.items(), *_twins(profiles)):
        clusters.merge(clusters.of(first), clusters.of(second))
    for first, second in _counterparts(profiles, clusters.brief.max_lines):
        if clusters.affinity[first].get(second, 0) > 0:
            clusters.merge(clusters.of(first), clusters.of(second))
    _join_families(clusters, profiles)
    if not clusters.brief.module_names:
        exceptions = [index for index, each in profiles.items() if each.role is Role.EXCEPTION and each.is_public]
        _set_apart(clusters, exceptions, ENOUGH_OF_A_KIND)
        for namesakes in _by_noun(
            profiles, {profiles[index].stems[-1] for index in companions}, clusters.brief.max_lines
        ):
            _set_apart(clusters, namesakes, 2)
    _join_helpers(clusters, profiles)


def _gather_set_up(clusters: Clusters, profiles: Profiles) -> None:
    """Gives a module to the statements at the top that set an application up, if several definitions use them."""
    top = {each.block.index: each.uses for each in takewhile(lambda each: not each.is_definition, profiles.values())}
    steps = [index for index in top if profiles[index].sets_up]
    set_up = sorted(reach(top, steps) & top.keys())
    users = sum(each.is_definition and not each.uses.isdisjoint(set_up) for each in profiles.values())
    if len(steps) > 1 and users >= ENOUGH_OF_A_KIND and not clusters.brief.module_names:
        _set_apart(clusters, set_up, 2, with_between=True)


def _completions(profiles: Profiles) -> Iterator[tuple[int, int]]:
    """Pairs `Cls.attr = ...` with `Cls`, and the alias `Int = Integer` with `Integer`."""
    for index, profile in profiles.items():
        is_alias = isinstance(getattr(profile.unit.node, "value", None), ast.Name) and len(profile.uses) == 1
        target = min(profile.uses) if is_alias else profile.block.completes
        if target is not None and target in profiles:
            yield index, target


def _companions(profiles: Profiles) -> Iterator[tuple[int, int]]:
    """Pairs `BookManager` with `Book`, where most names with that ending have such a partner."""
    classes = {each.stems: index for index, each in profiles.items() if each.role is Role.CLASS and each.stems}
    longer = Counter(name[:-1] for name in classes)
    for names in inverted({name: [name[-1:]] for name in classes}).values():
        paired = [name for name in names if name[:-1] in classes]
        # If many names extend `Shop`, then `ShopBadge` is a topic of its own.
        if sum(longer[name[:-1]] <= _MOST_COMPANIONS for name in paired) >= max(2, 0.6 * len(names)):
            yield from ((classes[name], classes[name[:-1]]) for name in paired)


def _twins(profiles: Profiles) -> Iterator[tuple[int, int]]:
    """Pairs the few classes with a first word of their own and one ending, as `CsvRowReader` and `CsvCellReader`."""
    definitions = {index: each.stems[:1] for index, each in profiles.items() if each.is_definition}
    for word, bearers in inverted(definitions).items():
        classes = [index for index in bearers if profiles[index].role is Role.CLASS and profiles[index].is_public]
        shapes = {(len(profiles[index].stems), profiles[index].stems[-1]) for index in classes}
        if len(bearers) <= _MOST_COMPANIONS and len(shapes) == 1 and word not in _OF_ANY_TOPIC:
            yield from pairwise(classes)


def _counterparts(profiles: Profiles, max_lines: int) -> Iterator[tuple[int, int]]:
    """Pairs the few public functions whose names differ only in the verb, as `parse_date` and `format_date` do."""
    functions = (each for each in profiles.values() if each.role is Role.FUNCTION and each.is_public and each.nouns)
    holders = inverted({index: each.stems for index, each in profiles.items()})
    lines = {word: sum(profiles[index].block.lines for index in held) for word, held in holders.items()}
    for nouns, group in inverted({each.block.index: [each.nouns] for each in functions}).items():
        # A noun that half the file has in its names is no topic.
        if len(group) <= _MOST_COUNTERPARTS and any(lines.get(noun, 0) <= max_lines for noun in nouns):
            yield from pairwise(group)


def _join_families(clusters: Clusters, profiles: Profiles) -> None:
    """Joins a class with all its descendants, if they are many and fit. A parent is the largest base but for mixins."""
    parent_of = {
        index: [max(parents, key=lambda parent: profiles[parent].block.lines)]
        for index, profile in profiles.items()
        if (parents := [parent for parent in profile.parents if parent in profiles and not profiles[parent].is_mixin])
    }
    heirs = inverted(parent_of)
    for root in sorted(heirs.keys() - parent_of.keys()):
        family = sorted(reach(heirs, [root]))
        if len(family) >= _BIG_FAMILY and clusters.brief.fits(family):
            for index in family:
                clusters.merge(clusters.of(root), clusters.of(index), with_between=True)


def _by_noun(profiles: Profiles, endings: set[str], max_lines: int) -> Iterator[list[int]]:
    """Sorts classes by their nouns where a prefix is too common for one module: `ShopBadge` goes with `UserBadge`.

    `endings` are those of companions, and no nouns.
    """
    classes = {index: each for index, each in profiles.items() if each.role is Role.CLASS and each.stems}
    noun_of = {
        index: next((word for word in reversed(each.stems) if word not in endings), each.stems[-1])
        for index, each in classes.items()
    }
    namesakes = inverted({index: [noun] for index, noun in noun_of.items()})
    for prefix, members in inverted({index: each.stems[:1] for index, each in classes.items()}).items():
        nouns = dict.fromkeys(noun_of[index] for index in members)
        recurring = sum(any(classes[other].stems[0] != prefix for other in namesakes[noun]) for noun in nouns)
        is_too_common = sum(classes[index].block.lines for index in members) > max_lines
        if is_too_common and recurring >= max(ENOUGH_OF_A_KIND, len(nouns) / 3):
            yield from (namesakes[noun] for noun in nouns)


def _set_apart(clusters: Clusters, kind: Sequence[int], least: int, with_between: bool = False) -> None:
    """Gathers blocks of one kind, if there are `least`, in a cluster that topics don't merge with."""
    free = [index for index in kind if not clusters.of(index).name]
    if len(free) >= least:
        for index in free[1:]:
            clusters.merge(clusters.of(free[0]), clusters.of(index), with_between=with_between)
        if len(clusters.of(free[0]).members) >= least:
            clusters.set_apart.add(free[0])


def _join_helpers(clusters: Clusters, profiles: Profiles) -> None:
    """Puts a value or a private definition with its only user, unless its kind is set apart or it has a base here.

    A public function is a helper too if a class is built with it, as with one that makes properties.
    """
    apart = {index for cluster in clusters.apart() for index in cluster.members}
    users = inverted({index: profile.uses for index, profile in profiles.items()})
    for index, profile in profiles.items():
        if len(users[index]) != 1 or index in apart or profile.role is Role.TEST or profile.parents:
            continue
        user = profiles[users[index][0]]
        builds_a_class = profile.role is Role.FUNCTION and user.is_class and index in user.block.needs
        is_small = profile.block.lines < clusters.brief.max_lines * HELPER_SHARE
        if is_small and (builds_a_class or not profile.is_public_definition):
            clusters.merge(clusters.of(index), clusters.of(user.block.index))
