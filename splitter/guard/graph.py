"""Finds which files a file imports or includes. A file is read only when it is asked about."""

import posixpath
from typing import NamedTuple

from splitter.guard.cache import ImportCache
from splitter.guard.findings import Link
from splitter.project import Project
from splitter.project.includes import C_SUFFIXES, scan_includes
from splitter.project.scanning import ScannedImport

CODE_SUFFIXES = (".py", *C_SUFFIXES)


class Edge(NamedTuple):
    link: Link
    type_checking: bool = False
    in_function: bool = False


class DependencyGraph:
    """The edges between files. With `contexts` they tell `TYPE_CHECKING` and function-level imports from the rest."""

    def __init__(self, project: Project, cache: ImportCache, contexts: bool) -> None:
        self.project = project
        self.unclear: list[Link] = []
        """Includes that fit several files, and so lead nowhere."""
        self._cache = cache
        self._contexts = contexts
        self._paths = set(project.paths())
        self._edges: dict[str, list[Edge]] = {}
        self._absolute: dict[tuple[str, str], tuple[str | None, str | None]] = {}

    def edges(self, path: str) -> list[Edge]:
        if path not in self._edges:
            raw = self.project.read(path) or b""
            found = self._imports(path, raw) if path.endswith(".py") else self._includes(path, raw)
            self._edges[path] = [edge for edge in found if edge.link.target != path]
        return self._edges[path]

    def _includes(self, path: str, raw: bytes) -> list[Edge]:
        index = self.project.includes
        edges = []
        for include in scan_includes(raw):
            if not include.active:
                continue
            candidates = index.candidates(include, path)
            if len(candidates) > 1:
                self.unclear.append(Link(path, include.line, include.name))
            elif target := candidates[0].path if candidates else index.built_header(include):
                edges.append(Edge(Link(path, include.line, target)))
        return edges

    def _imports(self, path: str, raw: bytes) -> list[Edge]:
        return [
            Edge(Link(path, found.line, target), found.type_checking, found.in_function)
            for found in self._cache.imports(path, raw, self._contexts)
            for target in self._targets(found, path)
        ]

    def _targets(self, found: ScannedImport, importer: str) -> list[str]:
        """The files that an import names: for `from a import b` that is `a.b` if it is a module, else `a`."""
        if found.level:
            if found.level > importer.count("/") + 1:
                return []
            start = "/".join(importer.split("/")[: -found.level])
            file, folder = self._descend(start, found.module.split(".") if found.module else [])
        else:
            key = (self.project.modules.root_of(importer), found.module)
            if key not in self._absolute:
                self._absolute[key] = self._find(found.module, importer)
            file, folder = self._absolute[key]
        if folder is None:
            return [file] if file else []
        files = [self._module_in(folder, name) or file for name in found.names] or [file]
        return [target for target in dict.fromkeys(files) if target]

    def _find(self, name: str, importer: str) -> tuple[str | None, str | None]:
        modules = self.project.modules
        parts = name.split(".")
        for count in range(len(parts), 0, -1):
            if file := modules.find(".".join(parts[:count]), importer):
                if not file.endswith("/__init__.py"):
                    return file, None
                return self._descend(posixpath.dirname(file), parts[count:])
        # What is left is a namespace package, or comes from outside.
        for root in (modules.root_of(importer), *self.project.settings.roots, "", "src"):
            if modules.holds_python(posixpath.join(root, *parts[:2])):
                return self._descend(root, parts)
        return None, None

    def _descend(self, folder: str, parts: list[str]) -> tuple[str | None, str | None]:
        """The nearest file on the way to a module; and the module's folder, if it is a package.

        The nearest file stands in for a module that is not in the tree, such as a compiled one.
        """
        init = posixpath.join(folder, "__init__.py")
        file = init if init in self._paths else None
        for part in parts:
            found = self._module_in(folder, part)
            file, folder = found or file, posixpath.join(folder, part)
            if found == f"{folder}.py" or not self.project.modules.holds_python(folder):
                return file, None
        return file, folder

    def _module_in(self, folder: str, name: str) -> str | None:
        stem = f"{folder}/{name}" if folder else name
        if (path := f"{stem}/__init__.py") in self._paths or (path := f"{stem}.py") in self._paths:
            return path
        return None
