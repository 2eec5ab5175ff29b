"""Tells which of a project's modules load which others at import time. It scans, and parses nothing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import product
from typing import Any

from splitter.project import Project, once_per_project
from splitter.project.background import in_background
from splitter.project.modules import absolute_name, is_within, leaf_of, packages_above, parent_of
from splitter.project.scanning import scan_imports

_BUDGET = 400
"""How many files `few_loaders_of` may scan. One search through the project counts as `_COST_OF_A_SEARCH` of them."""
_COST_OF_A_SEARCH = 10
_FILES_WORTH_A_PROCESS = 10


def loaded_by(project: Project, path: str, already: Set[str] = frozenset()) -> set[str]:
    """Every file that importing `path` may run, parent packages included, if those in `already` have begun."""
    return closure({path} - already, lambda file: directly_loaded(project, file) - already)


def on_cycle_with(project: Project, paths: Iterable[str]) -> set[str]:
    """The files that importing one of `paths` may run, and that may import one of them in turn."""
    targets = list(paths)
    possible = few_loaders_of(project, *targets)

    def loaded(file: str) -> Set[str]:
        return directly_loaded(project, file) if possible is None else directly_loaded(project, file) & possible

    importers = importers_among(targets, loaded)
    return closure([file for target in targets for file in importers[target]], importers.__getitem__)


def importers_among(starts: Iterable[str], loaded: Callable[[str], Set[str]]) -> defaultdict[str, list[str]]:
    """Each file's direct importers, among the files that `starts` lead to."""
    importers = defaultdict(list)
    for file in closure(starts, loaded):
        for other in loaded(file):
            importers[other].append(file)
    return importers


def open_cycles(project: Project, paths: Iterable[str], ignored: Set[str]) -> dict[str, str]:
    """The modules that `paths` load and that lie on or between cycles, each with the point where it is entered.

    That is the module itself, or a package above it that loads it, since a package always starts before its members.
    A cycle within one such package is therefore left out, and so is any way through an `ignored` module.
    """
    starts = set(paths)
    loaded = closure(starts, lambda file: directly_loaded(project, file) - ignored).difference(ignored)
    run_by = cache(lambda package: loaded_by(project, package, ignored - ({package} - starts)))
    entered_at = {}
    for path in loaded:
        packages = sorted(packages_above(path), key=len)
        entered_at[path] = next((each for each in packages if path in run_by(each)), path)
    imports = ((path, other) for path in loaded for other in directly_loaded(project, path) & loaded)
    edges = {(entered_at[path], entered_at[other]) for path, other in imports if entered_at[path] != entered_at[other]}
    cyclic = _on_or_between_cycles(edges)
    return {path: point for path, point in entered_at.items() if point in cyclic}


def _on_or_between_cycles(edges: set[tuple[str, str]]) -> set[str]:
    """The nodes that remain when those with no way in or no way out are dropped, again and again."""
    while True:
        inner = {start for start, _ in edges} & {end for _, end in edges}
        kept = set(filter(inner.issuperset, edges))
        if kept == edges:
            return inner
        edges = kept


@once_per_project
def few_loaders_of(project: Project, *paths: str) -> set[str] | None:
    """The files whose import may run one of `paths`, those included; `None` if they aren't few.

    Going backwards from a module that little depends on is far quicker than following all that it imports.
    """
    found = set(paths)
    pending = sorted(found, reverse=True)
    near: dict[str, list[str]] = {}
    budget = _BUDGET + len(found) ** 2 - len(found) * _COST_OF_A_SEARCH
    while pending:
        path = min(reversed(pending), key=_distance_from_top)
        pending.remove(path)
        module = path.removesuffix(".py").removesuffix("/__init__")
        folder, _, word = module.rpartition("/")
        if folder not in near:
            near[folder] = _near(project, path, folder)
        needle = word.encode()
        mention = re.compile(rb"%b(?<=[.,(\s]%b)\b" % (re.escape(needle), re.escape(needle)))
        texts = ((each, project.read(each) or b"") for each in near[folder] if each not in found)
        candidates = [
            each for each, text in texts if each.startswith(f"{module}/") or (needle in text and mention.search(text))
        ]
        if (budget := budget - len(candidates)) < 0:
            return None
        for each in sorted(candidates, key=_distance_from_top):
            if path in directly_loaded(project, each):
                found.add(each)
                pending.append(each)
                budget -= _COST_OF_A_SEARCH
                if budget < _COST_OF_A_SEARCH * len(_members(project, each) - found):
                    return None
    return found


def _distance_from_top(path: str) -> tuple[bool, int]:
    """Sorts packages and the modules nearest them first. A large package settles it: all of its modules load it."""
    return not path.endswith("/__init__.py"), path.count("/")


def _members(project: Project, path: str) -> set[str]:
    """The files inside a package, given its `__init__.py`; none for another module."""
    folder = path.removesuffix("__init__.py")
    return {each for each in project.python_paths if each.startswith(folder)} if folder.endswith("/") else set()


def _near(project: Project, path: str, folder: str) -> list[str]:
    """The files that could import a module in `folder`: they hold its package's name, or lie inside and use dots."""
    package = leaf_of(parent_of(project.modules.name_of(path)))
    if not package:
        return project.python_paths
    inside = (each for each in project.python_paths if each.startswith(f"{folder}/"))
    return sorted({*project.mentioning(package, suffixes=(".py",)), *inside})


def directly_loaded(project: Project, path: str) -> frozenset[str]:
    """The files that a module's own imports name, with their parent packages and its own."""
    known = import_edges(project)
    if path not in known:
        modules = project.modules
        names = _imported_names(project.read(path) or b"", modules.package_of(path))
        found = (modules.find(name, path) for name in names.union(_with_parents(parent_of(modules.name_of(path)))))
        known[path] = frozenset(file for file in found if file and file != path)
    return known[path]


@once_per_project
def named_anywhere(project: Project, path: str) -> frozenset[str]:
    """The files that a module may come to load, from its functions and its `__main__` block too."""
    names = _imported_names(project.read(path) or b"", project.modules.package_of(path), later_too=True)
    return frozenset(filter(None, (project.modules.find(name, path) for name in names))) - {path}


@once_per_project
def import_of_missing(project: Project, name: str) -> str | None:
    """Finds an import of a module that the project lacks: a third party's, or one that the file can do without."""
    for file in project.mentioning(leaf_of(name)):
        data = project.read(file) or b""
        for found in scan_imports(data, contexts=False) if "." not in name or b"except" in data else ():
            module = absolute_name(project.modules.package_of(file), found.level, found.module) or ""
            is_named = any(is_within(each, name) for each in (module, *(f"{module}.{n}" for n in found.names)))
            if is_named and not project.modules.find(name, file):
                return f"{file}:{found.line}"
    return None


@once_per_project
def import_edges(project: Project) -> dict[str, frozenset[str]]:
    """Holds what `directly_loaded` has found so far."""
    return {}


@once_per_project
def edges_around(project: Project, path: str) -> dict[str, frozenset[str]]:
    """Scans the files that may be on a cycle with a module, which is work that a second core can do ahead."""
    on_cycle_with(project, [path])
    return import_edges(project)


@contextmanager
def scanning_imports_ahead(before: Project, after: Project, paths: Sequence[str]) -> Iterator[None]:
    """Has a second core scan what many changed files import, and the cycles around new ones, while the block runs."""
    modules = [path for path in paths if path.endswith(".py")]

    def learned() -> list[dict[Any, Any]]:
        return [import_edges(before), import_edges(after), before.searches, after.searches]

    def scan() -> list[dict[Any, Any]]:
        for project, path in product((before, after), modules):
            directly_loaded(project, path)
        on_cycle_with(after, [path for path in modules if before.read(path) is None])
        return learned()

    is_worth_it = len(modules) >= _FILES_WORTH_A_PROCESS and before.is_large
    with in_background([scan], is_worth_it) as result:
        yield
        for here, there in zip(learned(), result(0), strict=True) if is_worth_it else ():
            here.update(there)


def closure(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    seen = set(starts)
    pending = list(seen)
    while pending:
        fresh = set(neighbours(pending.pop())) - seen
        seen |= fresh
        pending += fresh
    return seen


@lru_cache(maxsize=10_000)  # Most files are the same before and after a change, and from one commit to the next.
def _imported_names(raw: bytes, package: str, later_too: bool = False) -> frozenset[str]:
    """The dotted names that a file imports as it loads, or at any time, with their parents."""
    names: set[str] = set()
    for found in scan_imports(raw):
        runs = found.runs_at_import or (later_too and not found.type_checking)
        if runs and (module := absolute_name(package, found.level, found.module)):
            names.update(_with_parents(module), (f"{module}.{name}" for name in found.names))
    return frozenset(names)


def _with_parents(name: str) -> list[str]:
    return [name.rsplit(".", cut)[0] for cut in range(name.count(".") + 1)] if name else []
