"""Follows a name, in one version of a project, through imports to the statement that defines it."""

import ast
import builtins
import posixpath
import re
import sys
from collections.abc import Callable, Collection, Iterable
from typing import Literal, NamedTuple

from splitter.errors import Refusal
from splitter.project import Project
from splitter.project.modules import absolute_name, lineage
from splitter.project.pytest_settings import PytestSettings, pytest_settings
from splitter.project.source import Source
from splitter.proof import generated
from splitter.proof.modules import Item, NameBinding, ParsedModule
from splitter.proof.references import Reference
from splitter.proof.statements import ATTEMPT, SCRIPT, TYPING, UNGUARDED, Chain, Guard, Imported, string_of, within
from splitter.templates import boilerplate

END = 1 << 60
"""The position in a module that has run to its end."""
_BUILTINS = frozenset(dir(builtins))
_OF_THE_MODULE = {"__spec__", "__loader__", "__path__", "__cached__", "__doc__", "__annotations__", "globals"}


class Origin(NamedTuple):
    """One thing that a name may be bound to."""

    kind: Literal["definition", "module", "member", "outside", "starred", "builtin", "text", "file", "own", "none"]
    """A `member` belongs to a module that was not read; a `starred` name may come from an outside `import *`."""
    name: str = ""
    path: str = ""
    item: Item | None = None
    guard: Guard = UNGUARDED


Origins = frozenset[Origin]
NOTHING: Origins = frozenset()
Cell = tuple[str, str]
"""A module's path and a name in it: the place where an assignment lands."""


class Meaning(NamedTuple):
    origins: Origins
    cells: tuple[Cell | None, ...]
    """Where each part of a dotted name is looked up."""


class Side:
    """One version of the project. Modules outside `opened` are not read, and their names stand for themselves."""

    def __init__(self, project: Project, opened: Collection[str] | None, like: "Side | None" = None) -> None:
        self.project = project
        self.opened = opened
        self.aliases: dict[str, str] = like.aliases if like else {}
        """Modules that put another in their place."""
        self.renamings: dict[Item, str] = like.renamings if like else {}
        """Each `new = old` that took the place of an import, and so defines nothing itself, with the `old`."""
        self.paths: frozenset[str] = like.paths if like else frozenset(project.python_paths)
        self._modules: dict[str, ParsedModule | None] = like._modules if like else {}
        self.same_as: tuple[Project, Collection[str]] = like.same_as if like else (project, ())
        """Another version, whose trees serve for every file but those named."""
        self.read: Callable[[Source], ParsedModule] = like.read if like else ParsedModule
        """How the files that `same_as` names are parsed."""
        self._above_opened = {folder for path in opened or () for folder in lineage(path.removesuffix(".py"))}
        self._found: dict[tuple[str, int, str], Origin] = {}
        self._names: dict[tuple[str, str, int, bool], Origins] = {}
        self._pytest_settings: dict[str, PytestSettings] = {}
        self._following: list[str] = []
        self._stars: dict[str, frozenset[str]] = {}
        self._forwarding: dict[str, tuple[dict[str, set[Cell]], dict[str, Cell]]] = {}

    def opening(self, opened: Collection[str] | None) -> "Side":
        """Return the same version with other modules open; `None` opens all."""
        return Side(self.project, opened, self)

    def is_open(self, path: str) -> bool:
        return self.opened is None or path in self.opened

    def module(self, path: str) -> ParsedModule | None:
        """Return a parsed module; `None` if it is not there or doesn't parse."""
        if path not in self._modules:
            try:
                self._modules[path] = self._read(path) if path in self.paths else None
            except Refusal:
                self._modules[path] = None
        return self._modules[path]

    def _read(self, path: str) -> ParsedModule:
        holder, own_paths = self.same_as
        if path in own_paths:
            return self.read(self.project.source(path))
        module = holder.remembered((ParsedModule, path), lambda: ParsedModule.skimmed(holder.source(path)))
        return module if holder is self.project else module.unchanged()

    def name_of(self, path: str) -> str:
        return self.project.modules.name_of(path)

    def pytest_settings(self, path: str) -> PytestSettings:
        folder = posixpath.dirname(path)
        if folder not in self._pytest_settings:
            self._pytest_settings[folder] = pytest_settings(self.project, path)
        return self._pytest_settings[folder]

    def is_test_file(self, path: str) -> bool:
        return self.pytest_settings(path).is_test_file(path)

    def find(self, importer: str, level: int, name: str) -> Origin:
        """Return the module that an import names."""
        key = (importer, level, name)
        if key not in self._found:
            index = self.project.modules
            path = None
            if level:
                folders = lineage(posixpath.dirname(importer))[level - 1 : level]
                path = folders and self._file_at(posixpath.join(folders[0], *filter(None, name.split("."))))
                name = absolute_name(index.package_of(importer), level, name or None) or "." * level + name
            path = path or (None if name.startswith(".") else index.find(name, importer))
            self._found[key] = self._module_at(path) if path else Origin("outside", name)
        return self._found[key]

    def third_party(self, importer: str, entry: Imported) -> str:
        """Return the package that an import needs if that is neither the project's nor Python's, or else nothing."""
        package = "" if entry.level else (entry.module or "").partition(".")[0]
        is_known = not package or package in sys.stdlib_module_names or self.project.modules.holds_python(package)
        return "" if is_known or self.find(importer, 0, entry.module or "").kind != "outside" else package

    def submodule(self, package: str, name: str) -> str | None:
        folder, _, file = package.rpartition("/")
        return self._file_at(posixpath.join(folder, name)) if file == "__init__.py" else None

    def meaning(self, item: Item, reference: Reference, position: int | None = None) -> Meaning:
        """Return what a use in `item` refers to."""
        if position is None:
            position = item.index if reference.time == "import" else END
        return self.follow(item.module, reference.chain, position, reference.time == "typing", reference.via)

    def follow(
        self,
        module: ParsedModule,
        chain: Chain,
        position: int = END,
        typing: bool = False,
        via: Iterable[Imported] = (),
    ) -> Meaning:
        """Return what a dotted name means before the statement at `position`, or after the imports `via`."""
        cells: list[Cell | None] = [None if via else (module.path, chain[0])]
        origins = NOTHING if via else self.lookup(module, chain[0], position, typing)
        if not via and all(origin.kind == "starred" for origin in origins):
            origins |= self._unbound(module, chain[0])
        for entry in via:
            origins |= self.imported(module, entry, typing) if typing or TYPING not in entry.guard else NOTHING
            if entry.attribute and entry.module is not None:
                cells = [self._cell(self.find(module.path, entry.level, entry.module), entry.attribute)]
        for name in chain[1:]:
            cells.append(next(filter(None, [self._cell(origin, name) for origin in origins]), None))
            origins = frozenset([found for origin in origins for found in self._step(module, origin, name, typing)])
        return Meaning(origins, tuple(cells))

    def lookup(self, module: ParsedModule, name: str, position: int = END, typing: bool = False) -> Origins:
        """Return what the module's own statements have bound a name to."""
        bindings = module.bindings.get(name, [])
        if stars := module.bindings.get("*"):
            bindings = sorted([*bindings, *stars], key=lambda binding: binding.item.index)
        if position != END and bindings and bindings[-1].item.index >= position:
            bindings = [binding for binding in bindings if binding.item.index < position]
        key = (module.path, name, len(bindings), typing)
        if key not in self._names:
            self._names[key] = found = NOTHING  # a name that leads back to itself is bound to nothing
            self._following.append(name)
            for binding in reversed(bindings):
                origins = self._bound(binding, name, typing)
                found |= origins
                if binding.certain and (binding.deletes or any(origin.kind != "starred" for origin in origins)):
                    break
            self._following.pop()
            self._names[key] = found
        return self._names[key]

    def attribute(self, path: str, name: str, typing: bool = False, position: int = END) -> Origins:
        """Return what `module.name` gives."""
        inner = self.submodule(path, name)
        leads_on = inner and (self.is_open(inner) or posixpath.dirname(inner) in self._above_opened)
        if not self.is_open(path) and not leads_on:
            return frozenset([Origin("member", name, path)])
        if inner and not self.is_open(path) and name.encode() not in (self.project.read(path) or b""):
            return frozenset([self._module_at(inner)])
        module = self.module(path)
        if module and (found := self.lookup(module, name, position, typing) or self.lookup(module, name, END, typing)):
            return found
        if inner:
            return frozenset([self._module_at(inner)])
        if owner := self.forwarding(path)[1].get(name):
            return self.attribute(*owner) if owner[0] != path else NOTHING
        is_dynamic = not module or "__getattr__" in module.bindings or name.startswith("__")
        return frozenset([Origin("member", name, path)] if is_dynamic else [])

    def _platform_of(self, path: str, name: str) -> Guard:
        """Return the tests of the platform under which a module binds a name."""
        module = self.module(path) if self.is_open(path) else None
        bindings = module.bindings.get(name, ()) if module else ()
        guards = [guard for binding in bindings for guard in binding.item.platform_guards(name)]
        return frozenset.intersection(*guards or [UNGUARDED])

    def imported(self, module: ParsedModule, entry: Imported, typing: bool = False, position: int = END) -> Origins:
        """Return what an import binds its name to."""
        if entry.module is None:
            return frozenset([Origin("none", guard=UNGUARDED if typing else entry.guard)])
        target = self.find(
            module.path, entry.level, entry.module.partition(".")[0] if entry.binds_root else entry.module
        )
        # Whether an import of the project's own code is only attempted says nothing of what it gives.
        guard = UNGUARDED if typing else entry.guard - (UNGUARDED if target.kind == "outside" else {ATTEMPT})
        origins: Iterable[Origin] = [target]
        if entry.attribute and target.kind == "module":
            origins = self.attribute(target.path, entry.attribute, typing, position)
            guard -= self._platform_of(target.path, entry.attribute) if guard else UNGUARDED
        elif entry.attribute:
            origins = self._step(module, target, entry.attribute, typing)
            guard -= {ATTEMPT} if any(origin.kind != "outside" for origin in origins) else UNGUARDED
        if not guard:
            return frozenset(origins)
        return frozenset(origin._replace(guard=origin.guard | _beyond(origin, guard)) for origin in origins)

    def star_names(self, path: str) -> frozenset[str]:
        """Return what `from module import *` binds. An outside module that it passes on appears as `*name`."""
        if path not in self._stars:
            self._stars[path] = frozenset()
            if module := self.module(path):
                self._stars[path] = frozenset(self._exported(module))
        return self._stars[path]

    def bound_names(self, module: ParsedModule, position: int = END) -> set[str]:
        """Return the names that the module's statements leave bound, with `*name` for an outside star import."""
        names = set(module.bindings) - {"*"}
        passed_on = set()
        for binding in module.bindings.get("*", ()):
            for entry in binding.imports if binding.runs and binding.item.index < position else ():
                target = self.find(module.path, entry.level, entry.module or "")
                supplied = self.star_names(target.path) if target.kind == "module" else {f"*{target.name}"}
                names |= {name for name in supplied if name[0] != "*"}
                passed_on |= {name for name in supplied if name[0] == "*"}
        return passed_on | {name for name in names if self._is_bound(module, name, position)}

    def forwarding(self, path: str) -> tuple[dict[str, set[Cell]], dict[str, Cell]]:
        """Return for each name the copies that an assignment also reaches, and the owner that gets it instead."""
        if path not in self._forwarding:
            copies, owners = self._forwarding[path] = ({}, {})
            if self.is_open(path) and (module := self.module(path)):
                copied, owned = generated.forwarding(module)
                for chain, name in copied:
                    cells = {(origin.path, name) for origin in self.follow(module, chain).origins}
                    copies.setdefault(name, set()).update(cells)
                for chain, name in owned:
                    for origin in self.follow(module, chain).origins:
                        owners[name] = origin.path, name
        return self._forwarding[path]

    def _is_bound(self, module: ParsedModule, name: str, position: int) -> bool:
        for binding in reversed(module.bindings.get(name, [])):
            if binding.item.index < position and (binding.runs or binding.deletes):
                # A star import may lead back here while the name's own import is being followed.
                is_given = binding.certain or name in self._following or self.lookup(module, name)
                return binding.runs and bool(is_given)
        from_stars = (origin.kind != "starred" and SCRIPT not in origin.guard for origin in self.lookup(module, name))
        return name not in module.bindings or any(from_stars)

    def _exported(self, module: ParsedModule) -> set[str]:
        lists = [binding.item for binding in module.bindings.get("__all__", ())]
        if lists and (hidden := generated.hidden_submodules(lists[-1])) is not None:
            # The names alone: finding their owners may lead back here, through a package's `import *`.
            owners = generated.forwarding(module)[1] if boilerplate.OWNERS.encode() in lists[-1].text else []
            owned = [name for _, name in owners]
            public = {name for name in (*self.bound_names(module, lists[-1].index), *owned) if name[0] != "_"}
            return public - {*hidden} | _listed_in(lists[:-1])
        is_built_plainly = lists[1:] and module.source.data.count(b"__all__") == len(lists)
        if is_built_plainly and generated.export_lists(module):
            return _listed_in(lists)
        names: set[str] = set()
        is_complete = bool(lists)
        for item in (item for item in module.items if lists and re.search(rb"(?<![\w\"'])__all__\b", item.text)):
            if not isinstance(item.node, ast.FunctionDef | ast.ClassDef):
                nodes = list(ast.walk(item.node))
                names |= {text for node in nodes if (text := string_of(node)) and text.isidentifier()}
                is_complete &= not item.imports
                is_complete &= all(node.id == "__all__" for node in nodes if isinstance(node, ast.Name)) or (
                    generated.listed_all(item) is not None
                )
        return names if is_complete else names | {name for name in self.bound_names(module) if name[0] != "_"}

    def _bound(self, binding: NameBinding, name: str, typing: bool) -> Origins:
        item = binding.item
        if item in self.renamings:
            return self.lookup(item.module, self.renamings[item], item.index, typing)
        found = {self._defined(item, name)} if binding.defined and (typing or not binding.for_checkers) else set()
        for entry in binding.imports:
            if TYPING in entry.guard and not typing:
                continue
            target = self.find(item.path, entry.level, entry.module or "") if entry.attribute else Origin("none")
            if entry.name == "*":
                supplied = self.star_names(target.path) if target.kind == "module" else {f"*{target.name}"}
                if name not in supplied:
                    outside = (star[1:] for star in supplied if star[0] == "*")
                    found |= {Origin("starred", f"{module}.{name}") for module in outside}
                    continue
                entry = entry._replace(attribute=name)
            found |= self.imported(item.module, entry, typing, self.reached_in(target.path, item.path))
        return frozenset(found)

    def reached_in(self, package: str, path: str) -> int:
        """Return how far a package has run when it imports a module of its own, which may then import from it."""
        folder, _, file = package.rpartition("/")
        if file != "__init__.py" or not path.startswith(f"{folder}/") or not self.is_open(package):
            return END
        module = self.module(package)
        for item in module.items if module else ():
            for entry in item.imports:
                if (
                    entry.module
                    and TYPING not in entry.guard
                    and self.find(package, entry.level, entry.module).path == path
                ):
                    return item.index
        return END

    def _defined(self, item: Item, name: str) -> Origin:
        if name == "__name__" and (pinned := generated.pinned_name(item)):
            return Origin("text", pinned)
        if name == "__name__" and generated.restores_name(item):
            saves = (binding.item.index for binding in item.module.bindings.get(boilerplate.OWN_NAME, ()))
            saved = self.follow(item.module, (name,), max((at for at in saves if at < item.index), default=0)).origins
            if len(saved) == 1:
                return next(iter(saved))
        if path := generated.pinned_file(item):
            return Origin("file", path=path)
        return Origin("definition", name, item.path, item)

    def _unbound(self, module: ParsedModule, name: str) -> Origins:
        if name == "__name__":
            return frozenset([Origin("text", self.name_of(module.path))])
        if name == "__package__":
            return frozenset([Origin("text", self.project.modules.package_of(module.path))])
        if name == "__file__":
            return frozenset([Origin("file", path=module.path)])
        if name in _OF_THE_MODULE:
            return frozenset([Origin("own", name, module.path)])
        return frozenset([Origin("builtin", name)] if name in _BUILTINS else [])

    def _step(self, module: ParsedModule, origin: Origin, name: str, typing: bool) -> list[Origin]:
        if origin.kind == "module" and not origin.name:
            return [
                found._replace(guard=found.guard | origin.guard) for found in self.attribute(origin.path, name, typing)
            ]
        if origin[:2] == ("outside", "builtins") and name in _BUILTINS:
            return [Origin("builtin", name, guard=origin.guard)]
        if origin.kind == "outside":  # perhaps a namespace package
            return [self.find(module.path, 0, f"{origin.name}.{name}")._replace(guard=origin.guard)]
        return [Origin(origin.kind, f"{origin.name}.{name}", *origin[2:])]

    def _cell(self, origin: Origin, name: str) -> Cell | None:
        if origin.kind != "module" or not self.is_open(origin.path):
            return None
        return self.forwarding(origin.path)[1].get(name, (origin.path, name))

    def _module_at(self, path: str) -> Origin:
        return Origin("module", path=self.aliases.get(path, path))

    def _file_at(self, stem: str) -> str | None:
        return next((path for path in (posixpath.join(stem, "__init__.py"), f"{stem}.py") if path in self.paths), None)


def _beyond(origin: Origin, guard: Guard) -> Guard:
    """Return an import's guard without the tests of the platform that the imported definition stands under anyway."""
    if not guard or not origin.item or not isinstance(origin.item.node, ast.If):
        return guard
    return guard - frozenset.intersection(*origin.item.platform_guards(origin.name) or [UNGUARDED])


def _listed_in(statements: list[Item]) -> set[str]:
    values = (getattr(node, "value", None) for item in statements for node in within(item.node))
    entries = (entry for value in values if isinstance(value, ast.List | ast.Tuple) for entry in value.elts)
    return {name for name in map(string_of, entries) if name}
