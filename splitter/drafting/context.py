"""Where the modules of a change lie, what they are called, and how they spell each other."""

import ast
import keyword
import posixpath
import re
from functools import cached_property

from splitter.errors import Refusal
from splitter.facts.generated import Generated
from splitter.model.library import is_test_file
from splitter.model.references import Import
from splitter.model.statements import dotted_parts, is_type_checking, nested_statements
from splitter.model.units import Unit
from splitter.planning.destinations import check_new_module, name_of_destination
from splitter.planning.placement import Placement, lies_inside, package_folder
from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.project.modules import absolute_name, dotted, lineage
from splitter.rewrite.rendering import Style, spell_for_binding, spell_module


class MoveContext:
    """The source is known by its old path throughout; `source_path` is where it ends up."""

    def __init__(self, project: Project, placement: Placement) -> None:
        self.project = project
        self.placement = placement.with_deletions()
        self.facts = facts = placement.facts
        self.source = facts.path
        self.destinations = placement.destinations
        self.existing = {path for path in self.destinations if project.read(path) is not None}
        self.inside = {path for path in self.destinations if lies_inside(self.source, path)}
        self.source_path = posixpath.join(package_folder(self.source), "__init__.py") if self.inside else self.source
        self.old_package = project.modules.package_of(self.source)
        self.style = Style.of(facts.source)
        self.names = {path: name_of_destination(project, self.source, path) for path in self.destinations}
        self.names[self.source] = facts.module
        self.units: dict[str, list[Unit]] = {path: [] for path in self.names}
        for unit in facts.units:
            self.units[self.path_of(unit.index)].append(unit)
        self.aliases: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._invented: set[str] = set()
        for path in self.destinations:
            check_new_module(project, facts, path, self.units[path][0])
            self._check_tests(path)

    def _check_tests(self, path: str) -> None:
        tests = [unit for unit in self.units[path] if unit.index in self.facts.traits.tests]
        star = next((each.path for each in self.facts.outside.importers if "*" in each.taken), None)
        if tests and star and is_test_file(path):
            raise Refusal(
                f"`{tests[0].label}` reaches {star} through `import *`, and in {path} it would be collected once more. "
                "Choose a destination that isn't named like a test module.",
                self.source,
                tests[0].line,
            )

    def path_of(self, index: int) -> str:
        return self.placement.homes.get(index, self.source)

    def stays(self, index: int) -> bool:
        return index not in self.placement.homes

    def path_defining(self, name: str) -> str | None:
        """The module that defines a name; `None` for one that is imported, built in or unknown."""
        binders = self.facts.bindings.defined.get(name)
        return self.path_of(binders[-1]) if binders else None

    def is_reexported(self, name: str) -> bool:
        """A test that moved to another test module is collected there, so it must not be found in the source too."""
        index = self.facts.bindings.defined.get(name, [-1])[-1]
        return self.stays(index) or not (index in self.facts.traits.tests and is_test_file(self.path_of(index)))

    def final_path(self, path: str) -> str:
        return self.source_path if path == self.source else path

    def package(self, path: str) -> str:
        is_package = posixpath.basename(self.final_path(path)) == "__init__.py"
        return self.names[path] if is_package else self.names[path].rpartition(".")[0]

    def module_text(self, path: str, target: str) -> str:
        """How one of these modules writes another after `from`."""
        return spell_module(self.names[target], self.package(path), self.is_relative)

    def import_module(self, path: str, target: str, comment: str = "") -> str:
        if path == self.source and Generated.PINNED_NAME in self.facts.traits.generated.values():
            # `from . import module` finds a package's module by the package's `__name__`.
            return f"import {self.names[target]} as {self.alias(target)}{comment}\n"
        spelled = spell_for_binding(self.names[target], self.package(path), self.is_relative)
        return self.style.module_import(spelled, self.alias(target), comment)

    def rebased_module(self, path: str, node: ast.ImportFrom) -> str:
        """How a module writes what one of the source's imports names."""
        target = absolute_name(self.old_package, node.level, node.module)
        if target is None or self.package(path) == self.old_package:
            return "." * node.level + (node.module or "")
        return spell_module(target, self.package(path), relative=bool(node.level))

    def alias(self, target: str) -> str:
        """The private name under which the other modules hold a module."""
        if target not in self._aliases:
            known = self.facts.bindings.imported.items()
            earlier = (name for name, origins in known if origins[-1].meaning == self.names[target] and name[0] == "_")
            self._aliases[target] = next(earlier, None) or self._invent_alias(target)
        return self._aliases[target]

    def _invent_alias(self, target: str) -> str:
        """Importing a submodule of the source binds its name there, so an alias must not be another's."""
        wish = "_" + self.names[target].rpartition(".")[2].strip("_")
        is_taken = any(
            f"{name}.".startswith(f"{self.facts.module}.{wish}.") for path, name in self.names.items() if path != target
        )
        return self.invent(f"{wish}_module" if is_taken else wish)

    def invent(self, wish: str) -> str:
        """A name that nothing in the source or in an existing destination uses."""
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
        """A script may be run by its path, unless one of these needs its package; so only those that must succeed."""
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
        if self.facts.traits.is_script or self.facts.outside.is_loaded_by_path:
            return False
        importers = self.facts.outside.importers
        return bool(self.inside) or any(node.level for importer in importers for node in importer.from_imports)

    @cached_property
    def typing_module(self) -> str | None:
        """The name that the source reads `TYPE_CHECKING` on, if it writes it that way."""
        tests = (dotted_parts(node.test) for node in self.facts.source.tree.body if is_type_checking(node))
        return next((parts[0] for parts in tests if len(parts) == 2 and parts[0] in self.facts.bindings.imported), None)

    # The earlier names, until their last users have changed.
    home, home_of, offers_again, spell, respell = path_of, path_defining, is_reexported, module_text, rebased_module

    @property
    def pieces(self) -> tuple[str, ...]:
        return self.destinations

    def new_package_files(self) -> list[FileChange]:
        """An `__init__.py` for each new folder, unless it lies in a namespace package."""
        modules = self.project.modules
        wanted: dict[str, None] = {}
        for path in self.destinations:
            root = modules.root_of(self.source if path in self.inside else path)
            folders = [folder for folder in lineage(posixpath.dirname(path)) if len(folder) > len(root)]
            for folder in folders:
                is_new = not modules.holds_python(folder) and dotted(folder, root) != self.facts.module
                if is_new and not self._is_namespace(dotted(folder, root), folder):
                    wanted[f"{folder}/__init__.py"] = None
        return [FileChange(path, None, b"") for path in wanted if path not in self.destinations]

    def _is_namespace(self, name: str, folder: str) -> bool:
        """Whether another root has a folder of this name without an `__init__.py`, which a new one would hide."""
        modules = self.project.modules
        others = {posixpath.dirname(path) for path in self.project.python_paths if name.replace(".", "/") in path}
        return any(
            other != folder and not modules.is_package(other) and modules.package_of(f"{other}/x.py") == name
            for other in others
        )
