"""Works out from the old and new text alone which modules a change concerns, and what to import to check it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from splitter.errors import Refusal
from splitter.project import Project
from splitter.project.modules import absolute_name, parent_of
from splitter.templates.boilerplate import REGROUPED

MOST_IMPORTERS = 24
_SAYS_NOTHING = re.compile(rb"import |from |if (\w+\.)?TYPE_CHECKING|#|\w*( as \w+)?\W*$")
_PROGRAMS = ("__main__.py", "setup.py")


@dataclass(frozen=True)
class Check:
    """The files to import, in this order, in one fresh process before the change and one after it."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    is_required: bool
    """It imports code that moves, so it may not be left unchecked."""

    @property
    def path(self) -> str:
        return self.after[0]


@dataclass(frozen=True)
class Bindings:
    """The names that a file binds, each with its line."""

    defined: dict[str, int]
    imported: dict[str, int]


class Scope:
    def __init__(self, before: Project, after: Project, paths: Sequence[str]) -> None:
        self.before, self.after = before, after
        changed = sorted(path for path in set(paths) if path.endswith(".py") and before.read(path) != after.read(path))
        self.old_files = {path: before.modules.name_of(path) for path in changed if before.read(path) is not None}
        self.new_files = {path: after.modules.name_of(path) for path in changed if after.read(path) is not None}
        """Each changed file, with its module's name."""
        self._bindings: dict[tuple[str, bool], Bindings] = {}
        self._successors = {path: self._same_module(path) for path in self.old_files}
        self.destinations = self._find_destinations()
        """For each old file that loses code, the files that gain it."""

    @cached_property
    def checks(self) -> list[Check]:
        """For each module that loses code, then each that gains it, then each of the others."""
        checks = []
        for source, destinations in self.destinations.items():
            whole = (successor,) if (successor := self._successors[source]) else tuple(destinations)
            checks.append(Check((source,), whole, True))
            for path in destinations:
                # Importing a destination rightly runs the code that it has gained, so the source follows on both sides.
                earlier = (path, source) if path in self.old_files else (source,)
                checks.append(Check(earlier, tuple(dict.fromkeys((path, *whole))), False))
        covered = {check.path for check in checks}
        earlier_paths = {successor: path for path, successor in self._successors.items()}
        for path in self.new_files:
            if path not in covered and path not in self.unsampled:
                checks.append(Check((earlier_paths[path],) if path in earlier_paths else (), (path,), False))
        unique = {(check.before, check.after): check for check in reversed(checks)}
        return [check for check in reversed(unique.values()) if check.path not in self.programs]

    @cached_property
    def programs(self) -> list[str]:
        """Changed files that are only ever run, which importing would start. One that loses code is imported."""
        programs = (path for path in self.new_files if path.rpartition("/")[2] in _PROGRAMS)
        return [path for path in programs if path not in self.destinations]

    @cached_property
    def importers(self) -> list[str]:
        moved = {*self.destinations, *self.programs, *(path for paths in self.destinations.values() for path in paths)}
        return [path for path in self.new_files if path in self.old_files and path not in moved]

    @cached_property
    def unsampled(self) -> set[str]:
        """The importers that are left out when there are many. The sample is spread evenly over their paths."""
        count = len(self.importers)
        return set(self.importers) - {
            self.importers[n * count // MOST_IMPORTERS] for n in range(MOST_IMPORTERS) if count
        }

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The old and new names of modules, and of their packages, that moved whole."""
        found = {}
        for source, destinations in self.destinations.items():
            if len(destinations) == 1 and destinations[0] not in self.old_files and self._is_vacated(source):
                old, new = self.old_files[source], self.new_files[destinations[0]]
                found[old] = new
                while old.rpartition(".")[2] == new.rpartition(".")[2] and parent_of(old) and parent_of(new):
                    old, new = parent_of(old), parent_of(new)
                    if old in self.old_files.values():
                        found[old] = new
        return found

    @cached_property
    def is_regrouped(self) -> bool:
        """Whether the change gives up the order of some literal's entries."""
        mark = REGROUPED.encode()
        old = sum((self.before.read(path) or b"").count(mark) for path in self.old_files)
        return sum((self.after.read(path) or b"").count(mark) for path in self.new_files) > old

    @cached_property
    def neighbours(self) -> list[str]:
        """The modules that the old sources may import, and whose state they may set."""
        names: list[str | None] = []
        for path in self.destinations:
            for node in _top_level(self.before, path):
                if isinstance(node, ast.Import):
                    names += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom):
                    module = absolute_name(self.before.modules.package_of(path), node.level, node.module)
                    names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
        return sorted({name for name in names if name})

    def bindings(self, path: str, is_new: bool) -> Bindings:
        if (path, is_new) not in self._bindings:
            self._bindings[path, is_new] = _bindings_in(self.after if is_new else self.before, path)
        return self._bindings[path, is_new]

    def _same_module(self, old_path: str) -> str | None:
        """The new file of an old file's module, which may have become a package."""
        stem = old_path.removesuffix(".py").removesuffix("/__init__")
        return next((path for path in (f"{stem}/__init__.py", f"{stem}.py") if path in self.new_files), None)

    def _is_vacated(self, source: str) -> bool:
        """Whether a module is gone, or is only another name for its destination."""
        successor = self._successors[source]
        if successor is None:
            return True
        text = self.after.read(successor) or b""
        return b"sys.modules[__name__] = " in text and b"sys.modules[__name__] = " not in (
            self.before.read(source) or b""
        )

    def _find_destinations(self) -> dict[str, list[str]]:
        old = {path: _code_lines(self.before, path) for path in self.old_files}
        new = {path: _code_lines(self.after, path) for path in self.new_files}
        kept = {successor: old[path] for path, successor in self._successors.items()}
        lost = {path: old[path] - new.get(successor or "", set()) for path, successor in self._successors.items()}
        found = defaultdict(list)
        for path, lines in new.items():
            gained = lines - kept.get(path, set())
            shares = {source: len(gained & lines) for source, lines in lost.items() if self._successors[source] != path}
            for source, share in shares.items():
                if share and share * 2 > max(shares.values()):
                    found[source].append(path)
        return dict(found)


def _top_level(project: Project, path: str) -> Iterator[ast.AST]:
    """The nodes of a module outside its functions and classes, and those two themselves; none if it doesn't parse."""
    try:
        pending: list[ast.AST] = list(reversed(project.source(path).tree.body))
    except Refusal:
        return
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Call | ast.Dict):
            pending += reversed(list(ast.iter_child_nodes(node)))


def _bindings_in(project: Project, path: str) -> Bindings:
    bound = Bindings({}, {})
    for node in _top_level(project, path):
        if isinstance(node, ast.alias):
            bound.imported.setdefault(node.asname or node.name.partition(".")[0], node.lineno)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            bound.defined.setdefault(node.name, node.lineno)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.defined.setdefault(node.id, node.lineno)
    return bound


def _code_lines(project: Project, path: str) -> set[bytes]:
    lines = {line.strip() for line in (project.read(path) or b"").splitlines()}
    return {line for line in lines if not _SAYS_NOTHING.match(line)}
