"""Knows where the modules of a change lie, what they are called, and how they write each other's names."""

import ast
import keyword
import posixpath
import re
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from textwrap import fill

from splitter.facts.generated import Generated
from splitter.model.references import Import
from splitter.model.statements import dotted_parts, is_type_checking, nested_statements
from splitter.model.units import Unit
from splitter.planning.destinations import hiding_place, name_of_destination, needs_own_folder_on_path
from splitter.planning.placement import Placement, lies_inside, main_block, package_folder
from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.project.modules import absolute_name, dotted, lineage
from splitter.rewrite.rendering import ImportClause, docstring, render_module
from splitter.style import ProjectStyle, project_style

_NARROWEST = 79
"""The width of generated prose in a project that states no line length."""
_RUN_THE_CHECKS = ("tox.ini", "noxfile.py", "Makefile", ".pre-commit-config.yaml")


class MoveContext:
    """The source is known by its old path throughout; `source_path` is where it ends up."""

    def __init__(self, project: Project, placement: Placement) -> None:
        self.project = project
        self.facts = facts = placement.facts
        self.source = facts.path
        self.destinations = placement.destinations
        self.existing = {path for path in self.destinations if project.read(path) is not None}
        self.inside = {path for path in self.destinations if lies_inside(self.source, path)}
        """The destinations inside the package that the source is or becomes."""
        self.source_path = posixpath.join(package_folder(self.source), "__init__.py") if self.inside else self.source
        self.placement = placement.with_deletions()
        self.main_path: str | None = None
        """The `__main__.py` of a script that becomes a package. Nothing imports it, so it is no destination."""
        if self.source_path != self.source and (block := main_block(facts)):
            self.main_path = f"{package_folder(self.source)}/__main__.py"
            self.placement = replace(
                self.placement, destination_of={**self.placement.destination_of, block.index: self.main_path}
            )
            self.inside.add(self.main_path)
        self.old_package = project.modules.package_of(self.source)
        self.tools = project_style(project, self.source)
        self.style = self.tools.rendering(facts.source)
        if (limit := _flake8_limit(project, self.tools)) and limit < self.style.width:
            # A formatter with a wider limit keeps a wrapped statement wrapped, for its trailing comma.
            self.style = self.style._replace(width=limit, is_width_known=True)
        paths = [*self.destinations, *filter(None, [self.main_path])]
        self.names = {path: name_of_destination(project, self.source, path) for path in paths}
        self.names[self.source] = facts.module
        self.units: dict[str, list[Unit]] = {path: [] for path in self.names}
        for unit in facts.units:
            self.units[self.path_of(unit.index)].append(unit)
        self.renamings: Mapping[str, Mapping[str, str]] = {}
        """For an existing destination, the names that moved code uses under an alias there."""
        self._module_aliases: dict[str, str] = {}
        self._invented: set[str] = set()

    def with_renamings(self, renamings: Mapping[str, Mapping[str, str]]) -> "MoveContext":
        renamed = copy(self)
        renamed.renamings = renamings
        return renamed

    def local_name(self, path: str, name: str) -> str:
        """Gives what one of the source's names is called in a module."""
        return self.renamings.get(path, {}).get(name, name)

    @property
    def aliases(self) -> dict[str, str]:
        """The moved variables that have another name in their destination."""
        pairs = ((path, pair) for path, own in self.renamings.items() for pair in own.items())
        return {name: alias for path, (name, alias) in pairs if self.path_defining(name) == path}

    @cached_property
    def conftest(self) -> str | None:
        """The destination from which pytest itself gives fixtures to all of the source's tests."""
        if not self.placement.options.tidy or not self.facts.traits.fixtures:
            return None
        tests = {self.path_of(index) for index in self.facts.traits.tests}
        found = (path for path in self.destinations if posixpath.basename(path) == "conftest.py")
        return next((p for p in found if all(test.startswith(p.removesuffix("conftest.py")) for test in tests)), None)

    @cached_property
    def hidden(self) -> dict[str, str]:
        """The modules that no import can bind, each with the place where its package gives the name another meaning."""
        places = {path: hiding_place(self.project, self.facts, path) for path in (self.source, *sorted(self.existing))}
        return {path: place for path, place in places.items() if place}

    @cached_property
    def modules_imported(self) -> set[str]:
        """The modules that the source's unguarded imports name."""
        return {origin.module for origin in self.facts.bindings.origins() if not origin.guard}

    @cached_property
    def new_submodules(self) -> set[str]:
        """The public names that the source's package gains as modules."""
        module = self.facts.module
        words = {self.names[path].removeprefix(f"{module}.").partition(".")[0] for path in self.inside - self.existing}
        return {w for w in words if w[0] != "_" and not self.project.modules.find(f"{module}.{w}", self.source)}

    @property
    def is_script(self) -> bool:
        """Whether the source goes on being run as a script."""
        return self.facts.traits.is_script and not self.main_path

    @property
    def line_length(self) -> int:
        """The width of generated prose."""
        return min(self.tools.line_length or _NARROWEST, self.style.width)

    @property
    def flags_redundant_alias(self) -> bool:
        """Whether a linter may call `from a import b as b` in the old path unused."""
        return project_style(self.project, self.source_path).flags_redundant_alias

    @property
    def forbids_redundant_alias(self) -> bool:
        """Whether ruff reports `from a import b as b` in the old path as a useless alias."""
        return not self.source_path.endswith("__init__.py") and self.tools.enables("PLC0414")

    def comment(self, text: str) -> str:
        """Wraps a sentence as comment lines."""
        return fill(text, self.line_length, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False) + "\n"

    def path_of(self, index: int) -> str:
        return self.placement.destination_of.get(index, self.source)

    def stays(self, index: int) -> bool:
        return index not in self.placement.destination_of

    def path_defining(self, name: str) -> str | None:
        """Finds the module that defines a name; `None` for one that is imported, built in or unknown."""
        binders = self.facts.bindings.defined.get(name)
        return self.path_of(binders[-1]) if binders else None

    def is_reexported(self, name: str) -> bool:
        """Whether the source may import a name back. A test that is collected in its new module would run twice."""
        index = self.facts.bindings.defined.get(name, [-1])[-1]
        path, traits = self.path_of(index), self.facts.traits
        is_test = index in traits.tests and self.facts.is_test_file(path)
        is_fixture = path == self.conftest and index in traits.fixtures.values()
        return self.stays(index) or not (is_test or is_fixture or path == self.main_path)

    def final_path(self, path: str) -> str:
        return self.source_path if path == self.source else path

    def package(self, path: str) -> str:
        is_package = posixpath.basename(self.final_path(path)) == "__init__.py"
        return self.names[path] if is_package else self.names[path].rpartition(".")[0]

    def module_text(self, path: str, target: str) -> str:
        """Gives what one of these modules writes after `from` to name another."""
        return render_module(self.names[target], self.package(path), self.is_relative)

    def import_module(self, path: str, target: str, comment: str = "") -> str:
        is_in_package = path == self.source or target in self.inside
        if is_in_package and Generated.PINNED_NAME in self.facts.traits.generated.values():
            # `from . import module` finds a package's module by the package's `__name__`.
            return f"import {self.names[target]} as {self.module_alias(target)}{comment}\n"
        alias = self.module_alias(target)
        clause = ImportClause.for_module(self.names[target], alias, self.package(path), self.is_relative)
        return f"{clause.statement}{comment}\n"

    def rebased_module(self, path: str, node: ast.ImportFrom) -> str:
        """Gives what a module writes after `from` to repeat one of the source's imports."""
        target = absolute_name(self.old_package, node.level, node.module)
        if target is None or self.package(path) == self.old_package:
            return "." * node.level + (node.module or "")
        return render_module(target, self.package(path), relative=bool(node.level))

    def module_alias(self, target: str) -> str:
        """Gives the private name under which the other modules hold a module."""
        if target not in self._module_aliases:
            known = self.facts.bindings.imported.items()
            earlier = (name for name, origins in known if origins[-1].meaning == self.names[target] and name[0] == "_")
            self._module_aliases[target] = next(earlier, None) or self._invent_alias(target)
        return self._module_aliases[target]

    def _invent_alias(self, target: str) -> str:
        """Invents an alias that is no submodule's name, since importing that would bind the name in the source."""
        wish = "_" + self.names[target].rpartition(".")[2].strip("_")
        inner = f"{package_folder(self.source)}/{wish}"
        others = {*self.destinations, *self.placement.leaving_later.values()} - {target}
        is_taken = any(path.startswith((f"{inner}.", f"{inner}/")) for path in others)
        return self.invent(f"{wish}_module" if is_taken else wish)

    def invent(self, wish: str) -> str:
        """Invents a name that nothing in the source or in an existing destination uses."""
        name = wish
        while name in self._words or name in self._invented or keyword.iskeyword(name):
            name = f"{name}_module" if name == wish and wish.startswith("_") else f"{name}_"
        self._invented.add(name)
        return name

    @cached_property
    def _words(self) -> set[str]:
        units = self.facts.units
        words = {name for unit in units for name in (*unit.scan.binds, *unit.scan.local_names)}
        words |= self.facts.names_read
        texts = (self.project.source(path).data.decode() for path in self.existing)
        return words.union(self.facts.bindings.binders, *(re.findall(r"\w+", text) for text in texts))

    @cached_property
    def _imports(self) -> list[Import]:
        """The source's imports. For a script only those that must succeed, since they tell how it can be run."""
        body = self.facts.source.tree.body
        statements = body if self.facts.traits.is_script else nested_statements(body)
        return [node for node in statements if isinstance(node, Import)]

    @cached_property
    def imports_own_package(self) -> bool:
        top = self.facts.module.partition(".")[0]
        named = (getattr(node, "module", None) or node.names[0].name for node in self._imports)
        return any(getattr(node, "level", 0) for node in self._imports) or any(n.split(".")[0] == top for n in named)

    @cached_property
    def is_relative(self) -> bool:
        if self.imports_own_package:
            return any(getattr(node, "level", 0) for node in self._imports)
        if needs_own_folder_on_path(self.facts):
            return True
        if self.facts.traits.is_script or self.facts.outside.is_loaded_by_path:
            return False
        importers = self.facts.outside.importers
        return bool(self.inside) or any(node.level for importer in importers for node in importer.from_imports)

    @cached_property
    def typing_module(self) -> str | None:
        """The name that the source reads `TYPE_CHECKING` on, if it writes it that way."""
        tests = (dotted_parts(node.test) for node in self.facts.source.tree.body if is_type_checking(node))
        return next((parts[0] for parts in tests if len(parts) == 2 and parts[0] in self.facts.bindings.imported), None)

    def new_package_files(self) -> list[FileChange]:
        """Makes an `__init__.py` for each new folder, unless it lies in a namespace package."""
        modules = self.project.modules
        needed: dict[str, None] = {}
        for path in self.destinations:
            root = modules.root_of(self.source if path in self.inside else path)
            folders = [folder for folder in lineage(posixpath.dirname(path)) if len(folder) > len(root)]
            for folder in folders:
                is_new = not modules.holds_python(folder) and dotted(folder, root) != self.facts.module
                if is_new and not self._is_namespace(dotted(folder, root), folder):
                    needed[f"{folder}/__init__.py"] = None
        texts = {path: docstring(self.summary(path), "utf-8", self.line_length) for path in needed}
        return [FileChange(path, None, self.style.render(texts[path])) for path in texts if path not in self.names]

    def summary(self, path: str) -> str:
        """Gives a new module's docstring: the plan's, or its name in words if the project's linter demands one."""
        folder, _, name = path.removesuffix(".py").rpartition("/")
        rule, name = ("D104", posixpath.basename(folder)) if name == "__init__" else ("D100", name)
        style = project_style(self.project, path)
        is_demanded = not name.startswith("_") and (style.enables(rule) or style.flake8_enables(rule))
        return self.placement.summaries.get(path) or (f"{name.replace('_', ' ').capitalize()}." if is_demanded else "")

    def _is_namespace(self, name: str, folder: str) -> bool:
        """Whether another root has a folder of this name without an `__init__.py`, which a new one would hide."""
        modules, stem = self.project.modules, name.replace(".", "/")
        others = {path.rpartition("/")[0] for path in self.project.python_paths if stem in path}
        return any(
            other != folder and not modules.is_package(other) and modules.package_of(f"{other}/x.py") == name
            for other in others
        )


def _flake8_limit(project: Project, tools: ProjectStyle) -> int | None:
    """Finds the line length that flake8 enforces, also where the project runs it without any settings."""
    if tools.flake8:
        return tools.flake8.number("max-line-length", _NARROWEST) if tools.flake8_enables("E501") else None
    is_run = not tools.ruff and any(b"flake8" in (project.read(path) or b"") for path in _RUN_THE_CHECKS)
    return _NARROWEST if is_run else None
