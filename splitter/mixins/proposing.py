"""Which methods of a long class leave it, in which mixins, and under which names."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

from splitter.mixins.classes import Method
from splitter.mixins.grouping import Group, Topics, size, words
from splitter.mixins.nodes import (
    names_in,
)
from splitter.mixins.safety import Safety, safety_of, search_project
from splitter.model.statements import first_line
from splitter.planning.stored import Mixin
from splitter.project import Project, Question
from splitter.project.risks import Risk

_FILE_OVERHEAD = 8
"""Lines for a file's docstring, blank lines, and the brackets and guard of its imports."""
_MIXIN_OVERHEAD = 8
_HEADROOM = 0.85
"""A class that is split is taken this far below the limit, so that the next method doesn't break it again."""


class Kept(NamedTuple):
    owner: str
    method: str
    line: int
    reason: str


def propose_mixins(project: Project, path: str, max_lines: int) -> tuple[list[Mixin], list[Kept]]:
    """Mixins for each top-level class that wouldn't fit in `max_lines`, and its methods that can never move."""
    taken = set(re.findall(r"\w+", project.source(path).data.decode()))
    mixins: list[Mixin] = []
    kept: list[Kept] = []
    for split in _long_classes(project, path, max_lines, taken):
        proposed = split.mixins()
        mixins += proposed
        kept += split.kept({name for mixin in proposed for name in mixin.methods})
    return mixins, kept


def searches_for_mixins(project: Project, path: str, max_lines: int) -> list[Question]:
    """Lists the searches of the whole project that `propose_mixins` will need."""
    return [(search_project, path, split.owner.node) for split in _long_classes(project, path, max_lines, set())]


def mixin_risks(project: Project, path: str, max_lines: int, mixins: Sequence[Mixin]) -> list[Risk]:
    """The risks of each class that has mixins, or is too long without them."""
    moved: dict[str, set[str]] = defaultdict(set)
    for mixin in mixins:
        moved[mixin.owner].update(mixin.methods)
    owners = {*moved, *(split.owner.name for split in _long_classes(project, path, max_lines, set()))}
    nodes = (node for node in project.source(path).tree.body if isinstance(node, ast.ClassDef) and node.name in owners)
    return [risk for node in nodes for risk in safety_of(project, path, node).risks(moved[node.name])]


def _long_classes(project: Project, path: str, max_lines: int, taken: set[str]) -> Iterator["_ClassSplit"]:
    for node in project.source(path).tree.body:
        if isinstance(node, ast.ClassDef) and (node.end_lineno or 0) - node.lineno > max_lines // 3:
            split = _ClassSplit(safety_of(project, path, node), max_lines, taken)
            if split.lines_left([]) > max_lines:
                yield split


class _ClassSplit:
    def __init__(self, safety: Safety, max_lines: int, taken: set[str]) -> None:
        self.safety = safety
        self.owner = owner = safety.owner
        self.max_lines = max_lines
        self.taken = taken
        self.module_names = set(safety.lookup.globals_of(owner.source))
        self.overhead = _FILE_OVERHEAD + min(first_line(owner.source.tree.body[0]) - 1, max_lines // 10)
        self.room = max_lines - self.overhead - _MIXIN_OVERHEAD

    @cached_property
    def topics(self) -> Topics:
        return Topics(self.owner, self.module_names)

    def mixins(self) -> list[Mixin]:
        safety = self.safety
        free = [method for method in self.owner.methods.values() if method.name not in safety.pinned]
        private = [method for method in free if method.name in safety.mangling]
        free = [method for method in free if method not in private]
        plain = [method for method in free if method.name not in safety.named and not safety.types.is_loose(method)]
        groups = self._choose(plain)
        if self.lines_left(groups) > self.max_lines and plain != free:
            groups = self._choose(free)
        mixins = [self._named(group) for group in groups]
        if self.lines_left(groups) > self.max_lines and (twin := self._twin(private, groups)):
            mixins.append(twin)
        return mixins

    def _twin(self, private: list[Method], gone: list[Group]) -> Mixin | None:
        """Proposes `_Store` for the users of `Store`'s private names: it is the one mixin that mangles them alike."""
        owner, name = self.owner.name, f"_{self.owner.name}"
        # A test runner's pattern for the owner's name might match the twin's too.
        if name in self.taken or any(method.startswith("test") for method in self.owner.methods):
            return None
        group: Group = ()
        for method in sorted(private, key=lambda method: -method.size):
            if self._fits((*group, method)) and not self._empties([*gone, (*group, method)]):
                group = tuple(sorted((*group, method), key=lambda method: method.line))
        reason = f"Methods of {owner} that use its private names, which this name mangles alike."
        return Mixin(owner, name, tuple(method.name for method in group), reason) if group else None

    def kept(self, moved: set[str]) -> list[Kept]:
        reasons = self.safety.mangling | self.safety.never_moved
        staying = (method for name, method in self.owner.methods.items() if name in reasons and name not in moved)
        return [Kept(self.owner.name, method.name, method.line, reasons[method.name]) for method in staying]

    def lines_left(self, groups: Sequence[Group]) -> int:
        """The length of a file that holds the rest of the class, with a line for each name that it imports."""
        moved = {method for group in groups for method in group}
        staying = [method for method in self.owner.methods.values() if method not in moved]
        node = self.owner.node
        names = names_in(*self.owner.other_statements, *node.bases, *node.decorator_list)
        imports = len(self.module_names & names.union(*(method.names for method in staying)) - {node.name})
        return self.overhead + imports + self.owner.size - size(list(moved)) + 2 * len(groups)

    def _fits(self, group: Group) -> bool:
        imports = len(self.module_names & set().union(*(method.names for method in group)))
        # Each method that names the class may need an import of its own.
        imports += 2 * sum(self.owner.name in method.names for method in group)
        declarations = self.safety.types.declarations([method.name for method in group]).lines
        decorators = sum(len(method.defs) for method in group if method.name in self.safety.named)
        return size(group) + imports + decorators + len(declarations) * 4 // 3 <= self.room

    def _empties(self, groups: Sequence[Group]) -> bool:
        return sum(map(len, groups)) == len(self.owner.methods) and not self.owner.other_statements

    def _choose(self, methods: list[Method]) -> list[Group]:
        """Chooses the largest topics to leave, until the class is short enough."""
        chosen: list[Group] = []
        for group in sorted(self.topics.groups(methods, self.room, self._fits), key=size, reverse=True):
            is_small = size(group) < self.room / 8
            if self.lines_left(chosen) <= self.max_lines * (1 if is_small else _HEADROOM):
                break
            if self._empties([*chosen, group]):
                group = group[1:]
            if group:
                chosen.append(group)
        return sorted(chosen, key=lambda group: group[0].line)

    def _named(self, group: Group) -> Mixin:
        owner = self.owner.name
        # Without the word "Test", no test runner's pattern takes the mixin for a test class.
        prefix = re.sub(r"Test(?:Case|s)?(?![a-z])", "", owner).strip("_")

        def spelled(title: list[str]) -> str:
            return f"_{prefix}{''.join(map(str.capitalize, title))}Mixin"

        titles = self.topics.titles(group)
        longest = max(group, key=lambda method: method.size)
        options = chain(
            ((spelled(title), title) for title in titles),
            [(spelled(words(longest.name)), titles[0])],
            ((f"{spelled(titles[0])}{number}", titles[0]) for number in count(2)),
        )
        name, title = next(option for option in options if option[0] not in self.taken)
        self.taken.add(name)
        reason = f"The {' '.join(title)} methods of {owner}."
        return Mixin(owner, name, tuple(method.name for method in group), reason)
