"""Finds import roots, and so which dotted name a file has, and which file a dotted name means."""

import keyword
import os
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache

from splitter.project.files import PROJECT_MARKERS
from splitter.project.scanning import ScannedImport, scan_imports

_HOLDS_COMMANDS = re.compile(
    r"(?:[Mm]akefile|Procfile|[Jj]ustfile|Dockerfile[^/]*|\.(?:sh|mk|ya?ml|toml|ini|service))$"
)
_PYTEST_SETTINGS = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_SETTINGS_MODULE = re.compile(r"(^|/)(\w*settings\w*|\w*config|conf)(/[^/]+)?\.py$")


def is_settings_module(path: str) -> bool:
    """Whether a file is named like those from which a framework reads its settings."""
    return bool(_SETTINGS_MODULE.search(path))


def can_be_imported(path: str) -> bool:
    """Whether an import statement can name a file. One such as `01-load.py` is only run."""
    stem = posixpath.basename(path).removesuffix(".py")
    return stem.isidentifier() and not keyword.iskeyword(stem)


def as_module_word(stem: str) -> str:
    """Gives what a module's name can take from the name of a file that is only run, such as `01-load.py`."""
    return stem if stem.isidentifier() else "_".join(re.findall(r"[^\W_]+", re.sub(r"^[\W\d_]+", "", stem))) or "script"


def packages_above(path: str) -> set[str]:
    """Gives the `__init__.py` of each folder above a file, whether or not it exists."""
    return {f"{folder}/__init__.py" for folder in lineage(path.rpartition("/")[0])} - {path}


def lineage(folder: str) -> list[str]:
    """Lists a folder and those above it: `a/b`, `a`, and the root, which is the empty string."""
    found = [folder]
    while folder:
        folder = posixpath.dirname(folder)
        found.append(folder)
    return found


def dotted(path: str, root: str) -> str:
    """The dotted name of a file or folder under an import root."""
    relative = path[len(root) :].lstrip("/")
    parts = (relative.rpartition(".")[0] if relative.endswith((".py", ".pyi")) else relative).split("/")
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def is_within(name: str, package: str) -> bool:
    """Whether a dotted name is `package`, or lies under it."""
    return f"{name}.".startswith(f"{package}.")


def parent_of(name: str) -> str:
    return name.rpartition(".")[0]


def leaf_of(name: str) -> str:
    return name.rpartition(".")[2]


def top_of(name: str) -> str:
    return name.partition(".")[0]


def absolute_name(package: str, level: int, module: str | None) -> str | None:
    """What `from <level dots><module> import` means inside `package`; `None` if it climbs out of the top."""
    if not level:
        return module
    parts = package.split(".") if package else []
    if level > len(parts):
        return None
    return ".".join([*parts[: len(parts) - level + 1], *([module] if module else [])])


class ModuleIndex:
    def __init__(self, paths: Sequence[str], read: Callable[[str], bytes | None], roots: Sequence[str] = ()) -> None:
        self._paths = set(paths)
        self._read = read
        self._given_roots = tuple(roots)
        self._roots_of_folders: dict[str, str] = {}
        self._found: dict[tuple[str, str], str | None] = {}
        self._roots_by_top_name: dict[str, list[str]] = {}
        self._imported_with: dict[str, set[str]] = {}
        self._python_in: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            if path.endswith(".py"):
                self._python_in[path.rpartition("/")[0]].append(path)
        self._folders = {ancestor for folder in self._python_in for ancestor in lineage(folder)}

    def root_of(self, path: str) -> str:
        """The folder that must be on `sys.path` to import this file, which need not exist yet."""
        return self._root_of_folder(path.rpartition("/")[0])

    def _root_of_folder(self, folder: str) -> str:
        if folder not in self._roots_of_folders:
            self._roots_of_folders[folder] = self._find_root(folder)
        return self._roots_of_folders[folder]

    def name_of(self, path: str) -> str:
        return dotted(path, self.root_of(path))

    def package_of(self, path: str) -> str:
        """What a single dot means in this file's relative imports."""
        return dotted(path.rpartition("/")[0], self.root_of(path))

    def find(self, name: str, importer: str) -> str | None:
        """The file that `import name` loads in `importer`; `None` for namespaces and modules from outside."""
        top = name.partition(".")[0]
        if top and top not in self._words:
            return None
        key = (name, self.root_of(importer))
        if key not in self._found:
            self._found[key] = self._search(*key, top)
        return self._found[key]

    def _search(self, name: str, own_root: str, top: str) -> str | None:
        if found := self._under(own_root, name):
            return found
        if self._under(own_root, top):
            return None
        roots = [*self._given_roots, "", "src"] if top in sys.stdlib_module_names else self._roots_offering(top)
        candidates = [(root, found) for root in dict.fromkeys(roots) if (found := self._under(root, name))]
        if len(candidates) > 1:
            candidates = [(root, found) for root, found in candidates if self.is_plain_root(root)][:1]
        return candidates[0][1] if candidates else None

    def is_package(self, folder: str) -> bool:
        return posixpath.join(folder, "__init__.py") in self._paths

    def holds_python(self, folder: str) -> bool:
        return folder in self._folders

    def _under(self, root: str, name: str) -> str | None:
        stem = posixpath.join(root, name.replace(".", "/"))
        return next((path for path in (f"{stem}/__init__.py", f"{stem}.py") if path in self._paths), None)

    def _roots_offering(self, top: str) -> list[str]:
        """The roots under which some file's dotted name starts with `top`, shortest first."""
        if top not in self._roots_by_top_name:
            part = f"/{top}/"
            paths = (path for paths in self._python_in.values() for path in paths if part in f"/{path[:-3]}/")
            pairs = ((path, root) for path in paths for root in (self.root_of(path), ""))
            roots = {root for path, root in pairs if dotted(path, root).partition(".")[0] == top}
            self._roots_by_top_name[top] = sorted(roots, key=lambda root: (len(root), root))
        return self._roots_by_top_name[top]

    @cached_property
    def _words(self) -> set[str]:
        """Every part of a dotted name that a file could have."""
        return {word for paths in self._python_in.values() for path in paths for word in path[:-3].split("/")}

    def is_plain_root(self, folder: str) -> bool:
        """Whether any file can import from a folder. Other roots serve only the scripts and tests in them."""
        if not folder or folder in self._given_roots:
            return True
        marked = any(posixpath.join(folder, marker) in self._paths for marker in PROJECT_MARKERS)
        return not self.is_package(folder) and (marked or posixpath.basename(folder) == "src")

    def _find_root(self, folder: str) -> str:
        if given := [root for root in lineage(folder) if root in self._given_roots]:
            return given[0]
        if self.is_plain_root(folder):
            return folder
        parent = posixpath.dirname(folder)
        is_new = folder not in self._folders
        continues_parent = self.is_package(folder) and (self.is_package(parent) or self.is_plain_root(parent))
        if is_new or continues_parent:
            return self._root_of_folder(parent)
        base = next(ancestor for ancestor in lineage(folder) if not ancestor or not self.is_package(ancestor))
        return base if self.is_plain_root(base) else self._root_without_init(folder, base)

    def _root_without_init(self, folder: str, base: str) -> str:
        """Finds the import root where `base` has no `__init__.py`, and is a root or a namespace package under one."""
        members = self._python_in[folder] if folder == base else [folder]
        above = lineage(base)[1:]
        enclosing = next((ancestor for ancestor in above if ancestor and self.is_package(ancestor)), None)
        if enclosing and folder != base:
            return self._root_of_folder(enclosing)
        imported = self._names_imported_with(posixpath.basename(base)) | self._names_run
        for root in reversed(above):
            if any(dotted(member, root) in imported for member in members):
                return root
        own = [found for path in self._python_in[folder] for found in self._imports_of(path)]
        needs_parent = max((found.level for found in own), default=0) > lineage(folder).index(base)
        if not needs_parent and {dotted(member, base) for member in members} & _absolute_names(own):
            return base
        if (rootdir := self._importlib_rootdir(folder)) is not None:
            return rootdir
        if enclosing:
            return self._root_of_folder(enclosing)
        plain = next(root for root in above if self.is_plain_root(root))
        return plain if needs_parent or posixpath.basename(plain) == "src" else base

    @cached_property
    def _names_run(self) -> set[str]:
        """The dotted names that build files and scripts run with `python -m`."""
        texts = (self._read(path) or b"" for path in self._paths if _HOLDS_COMMANDS.search(path))
        return {name.decode() for text in texts for name in re.findall(rb"""-m["',\s]+(\w+\.[\w.]+)""", text)}

    def _importlib_rootdir(self, folder: str) -> str | None:
        """The folder from which pytest names the tests in a folder, if it is set to `--import-mode=importlib`."""
        if not any(re.search(r"/(test.*|.*_test|conftest)\.py$", path) for path in self._python_in[folder]):
            return None
        for ancestor in lineage(folder)[1:]:
            texts = (self._read(posixpath.join(ancestor, name)) or b"" for name in _PYTEST_SETTINGS)
            if any(re.search(rb"""import-mode[= "',]+importlib""", text) for text in texts):
                return ancestor if all(part.isidentifier() for part in dotted(folder, ancestor).split(".")) else None
        return None

    def _names_imported_with(self, word: str) -> set[str]:
        """The names imported by the files that hold a word."""
        if word not in self._imported_with:
            needle = os.fsencode(word)
            paths = (path for path in self._paths if path.endswith(".py") and needle in (self._read(path) or b""))
            self._imported_with[word] = _absolute_names(found for path in paths for found in self._imports_of(path))
        return self._imported_with[word]

    def _imports_of(self, path: str) -> list[ScannedImport]:
        return _scanned(self._read(path) or b"")


@lru_cache(maxsize=10_000)  # Most files are the same before and after a change.
def _scanned(raw: bytes) -> list[ScannedImport]:
    return scan_imports(raw, contexts=False)


def _absolute_names(imports: Iterable[ScannedImport]) -> set[str]:
    """The dotted names that absolute imports name, with their parents."""
    absolute = (found for found in imports if not found.level)
    names = {f"{found.module}.{name}" for found in absolute for name in found.names or ("",)}
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}
