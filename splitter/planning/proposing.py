"""Turns a user's request into modules with paths: where they go, what is pinned, and which layout applies."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from splitter.errors import Refusal, UsageError, suggestion
from splitter.facts.module import ModuleFacts
from splitter.model.library import is_standard, is_test_file
from splitter.model.references import When
from splitter.planning.blocks import BlockGraph, build_blocks
from splitter.planning.brief import Brief, share_with
from splitter.planning.collection import needs_test_name, sibling_path
from splitter.planning.destinations import module_word_problem, new_module_problem
from splitter.planning.layout import propose_layout
from splitter.planning.listing import matching_units
from splitter.planning.patched import kept_for_patches
from splitter.planning.placement import lies_inside, package_folder
from splitter.planning.registry import literals_to_split, propose_registry_layout
from splitter.planning.stored import StoredModule
from splitter.project import Project
from splitter.project.modules import as_module_word
from splitter.project.reach import loaded_by


@dataclass(frozen=True)
class Request:
    max_lines: int
    max_bytes: int
    folder: str | None
    """Where the modules go; `None` for siblings that bear the source's name."""
    regroup: bool = False
    pin: Mapping[str, Sequence[str]] = field(default_factory=dict)
    keep: Sequence[str] = ()
    module_names: Sequence[str] = ()
    strict: bool = True
    """Whether a pin or keep that matches nothing is an error."""
    commits: Sequence[Collection[int]] = ()
    """The units that each past commit touched."""


@dataclass(frozen=True)
class Sizing:
    """The sizes that one attempt at a layout works with."""

    max_lines: int
    max_bytes: int
    source_slack: int = 0
    """Lines of the source to leave free."""
    extra_lines: Mapping[int, float] = field(default_factory=dict)
    """What each unit adds to its module beyond the estimate, as measured in earlier drafts."""
    extra_bytes: Mapping[int, float] = field(default_factory=dict)


class Layout(NamedTuple):
    brief: Brief
    modules: tuple[StoredModule, ...]
    destination_of: dict[int, str]

    @property
    def graph(self) -> BlockGraph:
        return self.brief.graph


def _by_block(graph: BlockGraph, amounts: Mapping[int, float]) -> dict[int, float]:
    blocks = graph.blocks if amounts else ()
    return {block.index: sum(amounts.get(unit.index, 0) for unit in block.units) for block in blocks}


class Proposer:
    def __init__(self, project: Project, facts: ModuleFacts, request: Request, taken: Collection[str]) -> None:
        """`taken`: paths that other parts of the plan will create."""
        self.project, self.facts, self.request = project, facts, request
        self.taken = {path.casefold() for path in (*project.paths(), *taken)}
        self.is_inside = lies_inside(facts.path, self.path_for("module"))
        self.literals = literals_to_split(facts, request.max_lines, request.max_bytes)
        self.kept = {index: "is kept here on request" for pattern in request.keep for index in self._matching(pattern)}
        self.kept |= dict.fromkeys(facts.traits.metadata, "describes the module itself")
        self.kept |= self._tied_to_cyclic_imports()
        self.kept |= self._above_expected_lines()
        pinned = {index for patterns in request.pin.values() for each in patterns for index in self._matching(each)}
        self.kept |= kept_for_patches(facts, request.max_lines, pinned)
        self._free: dict[str, bool] = {}
        if request.folder is not None and (problem := new_module_problem(project, facts, self.path_for("_a_module"))):
            message = f"the modules can't go into {request.folder or '.'}/: {problem}. Choose another `--into`."
            raise UsageError(message, facts.path, 1)
        for name in (*request.pin, *request.module_names):
            problem = next(filter(None, map(module_word_problem, name.split("/"))), None)
            if problem := problem or new_module_problem(project, facts, self.path_for(name)):
                raise UsageError(f"a module can't be called `{name}`: {problem}.")
            if self.path_for(name).casefold() in self.taken:
                raise UsageError(f"{self.path_for(name)} exists already. Use `splitter move` to add to it.")

    def path_for(self, name: str, holds_tests: bool = False) -> str:
        folder, stem = posixpath.split(package_folder(self.facts.path))
        if self.request.folder is not None:
            is_named = name in self.request.pin or name in self.request.module_names
            head, last = posixpath.split(name if is_named or not self._hides_modules else f"_{name.lstrip('_')}")
            is_in_private_folder = "/_" in f"/{posixpath.basename(self.request.folder)}/{head}"
            if self._has_private_habit and not (is_named or holds_tests or is_in_private_folder):
                last = f"_{last.lstrip('_')}"
            prefix = "test_" if holds_tests and not self.facts.is_test_file(f"{last}.py") else ""
            return posixpath.join(self.request.folder, head, f"{prefix}{last}.py")
        topic = posixpath.basename(name).strip("_")
        if self.facts.traits.tests or is_test_file(self.facts.path):
            return sibling_path(self.facts, topic, holds_tests)
        if name in self.request.pin or name in self.request.module_names:
            return posixpath.join(folder, f"{name}.py")
        stem = stem.strip("_") if stem.endswith("__") else as_module_word(stem)
        name = topic if topic.startswith(f"{stem}_") else f"{stem}_{topic}"
        is_private = self._package_lists_its_names or self._has_private_habit
        return posixpath.join(folder, f"_{name.lstrip('_')}.py" if is_private else f"{name}.py")

    def _file_name(self, name: str, holds_tests: bool = False) -> str:
        return posixpath.basename(self.path_for(name, holds_tests)).removesuffix(".py")

    @cached_property
    def _neighbours(self) -> list[str]:
        """The names of the modules under the destination, or if that is new, of those beside the source."""
        paths, folder = self.project.python_paths, self.request.folder
        beside = posixpath.dirname(package_folder(self.facts.path))
        near = [path for path in paths if folder and path.startswith(f"{folder}/") and path != self.facts.path]
        near = near or [path for path in paths if posixpath.dirname(path) == beside]
        names = (posixpath.basename(path).removesuffix(".py") for path in near if not is_test_file(path))
        return [name for name in names if not name.startswith("__")]

    @cached_property
    def _has_private_habit(self) -> bool:
        return (share_with(self._neighbours, lambda name: name.startswith("_")) or 0) > 0.6

    @cached_property
    def _package_lists_its_names(self) -> bool:
        """Whether an earlier split gave it an `__all__` that hides only the modules which it had then."""
        package = self.project.read(posixpath.join(posixpath.dirname(self.facts.path), "__init__.py")) or b""
        return b"__all__" in package and b"dir()" in package

    @cached_property
    def _hides_modules(self) -> bool:
        """Whether it is a package without a fixed `__all__`, so that a public submodule would join its names."""
        facts = self.facts
        is_open = facts.traits.namespace_line or "__all__" not in facts.bindings.binders
        return (
            facts.path.endswith("__init__.py") and self.request.folder == package_folder(facts.path) and bool(is_open)
        )

    def is_free(self, name: str) -> bool:
        if name not in self._free:
            paths = {self.path_for(name), self.path_for(name, holds_tests=bool(self.facts.traits.tests))}
            word, source = self._file_name(name), posixpath.basename(package_folder(self.facts.path))
            stutters = self.request.folder is None and name.strip("_") == source.strip("_")
            # A folder may be put on `sys.path`, by a script in it or by a test runner.
            may_hide = is_standard(word) and (self.facts.traits.is_script or bool(self.facts.traits.tests))
            self._free[name] = not (may_hide or stutters) and not any(
                path.casefold() in self.taken
                or (self.project.root / path).exists()
                or (is_test_file(path) and not self.facts.traits.tests)
                or new_module_problem(self.project, self.facts, path)
                for path in paths
            )
        return self._free[name]

    def brief(self, sizing: Sizing, extra_needs: Collection[tuple[int, int]] = ()) -> Brief:
        """Gathers what a layout takes as input."""
        facts, request = self.facts, self.request
        graph = build_blocks(facts, self.is_inside, self.literals, self.kept, extra_needs)
        fixed = sum(block.lines for block in graph.blocks if block.stays is not None)
        exported = len(facts.bindings.defined) + (len(facts.bindings.presence) if self._gains_all() else 0)
        return Brief(
            graph,
            sizing.max_lines,
            sizing.max_bytes,
            self.is_free,
            source_room=max(0, request.max_lines - fixed - exported - 20 - sizing.source_slack),
            regroup=request.regroup,
            pinned=self._pinned(graph),
            module_names=request.module_names,
            neighbours=self._neighbours,
            commits=[{graph.block_of[index] for index in commit} for commit in request.commits],
            extra_lines=_by_block(graph, sizing.extra_lines),
            extra_bytes=_by_block(graph, sizing.extra_bytes),
        )

    def propose(self, sizing: Sizing, extra_needs: Collection[tuple[int, int]]) -> Layout:
        """Lays out the source, and gives each new module its path."""
        brief = self.brief(sizing, extra_needs)
        facts, graph = self.facts, brief.graph
        modules = []
        destination_of: dict[int, str] = {}
        for proposal in (propose_registry_layout if self.literals else propose_layout)(brief):
            units = [unit.index for index in proposal.blocks for unit in graph.blocks[index].units]
            holds_tests = needs_test_name(facts, units)
            path = self.path_for(proposal.name, holds_tests)
            if path not in destination_of.values():
                others = tuple(self._file_name(name, holds_tests) for name in proposal.other_names)
                modules.append(StoredModule(path, proposal.summary, proposal.reason, other_names=others))
            destination_of |= dict.fromkeys(units, path)
        return Layout(brief, tuple(modules), destination_of)

    def keep(self, units: Collection[int], why: str) -> bool:
        """Makes units stay in the source. Returns whether that changes anything."""
        fresh = set(units) - self.kept.keys()
        self.kept |= dict.fromkeys(sorted(fresh), why)
        return bool(fresh)

    def _gains_all(self) -> bool:
        return self.is_inside and "__all__" not in self.facts.bindings.binders

    def _matching(self, pattern: str) -> list[int]:
        facts = self.facts
        found = matching_units(facts, pattern)
        if not found and self.request.strict:
            raise UsageError(
                f"nothing in {facts.path} matches `{pattern}`.{suggestion(pattern, facts.bindings.defined)}"
            )
        return found

    def _pinned(self, graph: BlockGraph) -> dict[int, str]:
        facts = self.facts
        pinned: dict[int, str] = {}
        for module, patterns in self.request.pin.items():
            for pattern in patterns:
                for index in self._matching(pattern):
                    block, unit = graph.blocks[graph.block_of[index]], facts.units[index]
                    if block.stays is None and pinned.setdefault(block.index, module) == module:
                        continue
                    why = (
                        block.stays
                        if block.stays is not None
                        else f"is tied to what is pinned to `{pinned[block.index]}`"
                    )
                    if pattern == unit.label:
                        message = f"`{unit.label}` can't be pinned to `{module}`: it {why}. Take that pin away."
                        raise Refusal(message, facts.path, unit.line)
        return pinned

    def _above_expected_lines(self) -> dict[int, str]:
        """Keeps what stands above a line whose number a test expects, if that line is near the top."""
        facts, expected = self.facts, self.facts.traits.expected_lines
        last = max((line for line in expected if line <= self.request.max_lines // 3), default=0)
        above = (unit.index for unit in facts.units if facts.units[unit.literal or unit.index].line <= last)
        return dict.fromkeys(above, f"keeps line {last} in its place, which {expected.get(last)} expects")

    def _tied_to_cyclic_imports(self) -> dict[int, str]:
        """Keeps what needs an import that leads back to the source: a module beside it could not be imported first."""
        facts = self.facts
        parent = posixpath.join(posixpath.dirname(self.path_for("module")), "__init__.py")
        if self.is_inside or not facts.traits.cyclic_imports:
            return {}
        if self.project.read(parent) is not None and facts.path in loaded_by(self.project, parent):
            return {}
        return {
            unit.index: f"needs `{reference.name}` at import time, from a module that imports this one"
            for unit in facts.units
            for reference in unit.scan.references
            if reference.when is When.IMPORT
            and any(
                each.unit in facts.traits.cyclic_imports for each in facts.bindings.imported.get(reference.name, ())
            )
        }
