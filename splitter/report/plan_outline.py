"""What the terminal, the page and the pull-request description all say of a split."""

import posixpath
from collections import Counter
from dataclasses import dataclass

from splitter.planning.result import Module, Split
from splitter.project.settings import NO_LIMIT
from splitter.report.markup import count

BINDINGS = {
    "foot": "at the end of the module",
    "function": "inside the function",
    "lookup": "on the old module",
    "typing": "for type checkers only",
}


@dataclass(frozen=True)
class Dependency:
    """Between positions in `Outline.modules`."""

    user: int
    used: int
    is_late: bool


@dataclass(frozen=True)
class Outline:
    split: Split
    modules: tuple[Module, ...]
    """The new modules in load order, then what is left at the old path."""
    folder: str
    """The folder that holds them all."""
    dependencies: tuple[Dependency, ...]

    def name(self, path: str) -> str:
        return path.removeprefix(f"{self.folder}/") if self.folder else path

    def is_over(self, module: Module) -> bool:
        return module.lines > self.split.max_lines or module.bytes > self.split.max_bytes

    @property
    def headline(self) -> str:
        split, largest = self.split, max(module.lines for module in self.modules)
        over = sum(map(self.is_over, self.modules))
        verdict = f"{count(over, 'file')} over" if over else "all within"
        limits = ((split.max_lines, "line"), (split.max_bytes, "byte"))
        limit = " and ".join(count(most, unit) for most, unit in limits if most != NO_LIMIT)
        sizes = f"{count(split.lines, 'line')} become {count(len(self.modules), 'file')}"
        sizes += f" of at most {count(largest, 'line')}"
        return f"{sizes}: {verdict} the limit of {limit}." if limit else f"{sizes}."


def outline(split: Split) -> Outline:
    modules = (*split.modules, split.remainder)
    position = {module.path: number for number, module in enumerate(modules)}
    edges = [(module.path, used, False) for module in modules for used in module.imports]
    edges += [(cut.module, cut.home, True) for cut in split.cuts]
    dependencies = dict.fromkeys(
        Dependency(position[user], position[used], is_late)
        for user, used, is_late in edges
        if user != used and user in position and used in position
    )
    folder = posixpath.commonpath([posixpath.dirname(module.path) for module in modules])
    return Outline(split, modules, folder, tuple(dependencies))


def contents(module: Module) -> str:
    """Such as `2 classes, 40 entries`."""
    kinds = Counter(member.kind for member in module.members)
    nouns = ("class", "function", "entry", "assignment", "statement")
    return ", ".join(count(kinds[noun], noun) for noun in nouns if kinds[noun])
