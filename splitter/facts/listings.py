"""Finds the code that loads modules by listing a folder, as plugin loaders do, in the project or in a library."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

from splitter.facts.locations import UNKNOWN, Locations, Scope, body_of, walk_with_functions
from splitter.libraries.places import IMPORTED, RUN_BY_PATH
from splitter.model.library import is_test_file
from splitter.model.statements import last_name
from splitter.project import Project
from splitter.project.modules import lineage
from splitter.project.reach import directly_loaded

_ENTRIES = {"listdir": "*", "scandir": "*", "iterdir": "*", "iter_modules": "*"}
_ENTRIES |= {"walk": "**/*", "walk_packages": "**/*", "glob": "", "iglob": "", "rglob": "**/"}
"""The functions that list a folder, with the pattern of what they find in it."""
_LISTS_MODULES = ("iter_modules", "walk_packages")
_LOADS_BY_NAME = ("import_module", "__import__", "load_extension")
_LOADS_BY_PATH = ("spec_from_file_location", "run_path", "SourceFileLoader", "load_source", "exec(")
_LISTS = re.compile(rb"\b(?:%b)\(" % "|".join(_ENTRIES).encode())
_PICKS_PYTHON = re.compile(rb"""\.py["']|\[:-3\]""")
_SIGN_OF_MODULES = re.compile(
    b"|".join([_PICKS_PYTHON.pattern, rb"iter_modules|walk_packages|import_module|__import__"])
)
_SKIPS_PRIVATE = re.compile(rb"""startswith\(\(?(?:["'][^"']*["'],\s*)*["']_["']|\[0\] *[=!]= *["']_["']""")
_TELLS_PACKAGES = re.compile(rb"(?:\b(?:if|not|and|or) +|\.)(?:is_?pkg|is_package|pkg)\b")
_NEARBY_BYTES = 800

_known: WeakKeyDictionary[Project, dict[str, list["Listing"]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Listing:
    pattern: str
    """A glob for the paths that it finds."""
    finder: str
    """The library, or the function that is called."""
    path: str = ""
    line: int = 1
    """Where the project calls it, if it does."""
    finds_packages: bool = False
    skips_private: bool = False
    only_imports: bool = False
    """It does nothing with a module but import it, so one more does no harm."""
    loads_by_path: bool = False

    def finds(self, path: str) -> bool:
        """Whether it finds a file, or the package of which that is the `__init__.py`."""
        if path.endswith("/__init__.py"):
            path = posixpath.dirname(path)
            if not self.finds_packages:
                return False
        is_skipped = self.skips_private and posixpath.basename(path).startswith("_")
        return not is_skipped and bool(re.fullmatch(_as_regex(self.pattern), path))

    def holds_all_of(self, folder: str) -> bool:
        """Whether it finds whatever lies in a folder, however deep."""
        return self.finds(posixpath.join(folder, "any/where/module.py"))

    @property
    def place(self) -> str:
        """The line that calls it, or the library's name."""
        return f"{self.path}:{self.line}" if self.path else self.finder


def _as_regex(pattern: str) -> str:
    meanings = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]", "[!": "[^", "[": "[", "]": "]", "-": "-"}
    parts = r"\*\*/|\[!(?=[^]]+\])|\[(?=[^]]+\])|\W"
    return re.sub(parts, lambda found: meanings.get(found[0]) or re.escape(found[0]), pattern)


def listings_near(project: Project, path: str) -> list[Listing]:
    """Finds the listings that may concern a file's folder."""
    known = _known.setdefault(project, {})
    folder = posixpath.dirname(path)
    while not project.modules.holds_python(folder) and folder:
        folder = posixpath.dirname(folder)
    if folder not in known:
        known[folder] = [*_of_libraries(project, folder), *_in_project(project, folder)]
    return known[folder]


def _of_libraries(project: Project, folder: str) -> Iterator[Listing]:
    for library, patterns in (IMPORTED | RUN_BY_PATH).items():
        for pattern in patterns:
            is_one_file = "*" not in posixpath.basename(pattern)
            is_here = re.fullmatch(_as_regex(posixpath.dirname(pattern)), folder)
            if is_one_file or (is_here and _uses_library(project, folder, library)):
                yield Listing(pattern, library, only_imports=is_one_file, loads_by_path=library in RUN_BY_PATH)


def _uses_library(project: Project, folder: str, library: str) -> bool:
    """Whether the modules of a folder, or those that they import, mention a library."""
    members = [path for path in project.python_paths if posixpath.dirname(path) == folder]
    files = (file for path in members for file in (path, *directly_loaded(project, path)))
    return any(library.encode() in (project.read(file) or b"") for file in files)


def _in_project(project: Project, folder: str) -> Iterator[Listing]:
    word = posixpath.basename(folder).encode()

    @cache
    def may_name_folder(path: str) -> bool:
        data = project.read(path) or b""
        is_above = posixpath.dirname(path) in lineage(folder) and (b"__file__" in data or path.endswith("__init__.py"))
        return is_above or word in data

    locations = Locations(project, may_name_folder)
    own_init = posixpath.join(folder, "__init__.py")
    loaders = project.mentioning(*_LOADS_BY_NAME, *_LOADS_BY_PATH, *_LISTS_MODULES, suffixes=(".py",))
    for path in dict.fromkeys([*loaders, own_init]):
        data = project.read(path) or b""
        nearby = (
            data[max(each.start() - _NEARBY_BYTES, 0) : each.end() + _NEARBY_BYTES] for each in _LISTS.finditer(data)
        )
        if any(map(_SIGN_OF_MODULES.search, nearby)) and (not is_test_file(path) or word in data):
            yield from _listings_in(project, path, locations)


def _listings_in(project: Project, path: str, locations: Locations) -> Iterator[Listing]:
    nodes = list(walk_with_functions(body_of(project, path)))
    for call, function in nodes:
        if not isinstance(call, ast.Call) or (name := last_name(call)) not in _ENTRIES:
            continue
        source = project.source(path)
        text = source.text(function) if function else source.data
        if not _SIGN_OF_MODULES.search(text) and not name.endswith("glob"):
            continue
        around = [node for node, owner in nodes if owner is function]
        imports = {node for node in around if isinstance(node, ast.Call) and last_name(node) in _LOADS_BY_NAME[:2]}
        unused = {node.value for node in around if isinstance(node, ast.Expr)}
        tells_files = _TELLS_PACKAGES if name in _LISTS_MODULES else _PICKS_PYTHON
        for pattern in _patterns(call, Scope(path, function), locations):
            yield Listing(
                pattern,
                name,
                path,
                call.lineno,
                finds_packages=not pattern.endswith(".py") and not tells_files.search(text),
                skips_private=bool(_SKIPS_PRIVATE.search(text)),
                only_imports=bool(imports) and imports <= unused,
                loads_by_path=any(word.encode() in source.data for word in _LOADS_BY_PATH),
            )


def _patterns(call: ast.Call, scope: Scope, locations: Locations) -> Iterator[str]:
    """The globs for what a call lists. Where the start of a path is unknown, its end is enough."""
    name, receiver = last_name(call), getattr(call.func, "value", None)
    argument = next(iter([*call.args, *(each.value for each in call.keywords if each.arg in ("path", "top"))]), None)
    if not name.endswith("glob"):
        values = [f"{folder}/{_ENTRIES[name]}" for folder in locations.of(argument or receiver, scope)]
    elif receiver is None or last_name(receiver) == "glob":
        values = locations.of(argument, scope)
    else:
        folders, ends = locations.of(receiver, scope), locations.of(argument, scope)
        values = [f"{folder}/{_ENTRIES[name]}{end}" for folder in folders for end in ends]
    for value in map(posixpath.normpath, values):
        if value.startswith("/") and UNKNOWN not in value:
            yield value.lstrip("/")
        elif re.search(r"\w/", known := value.rpartition(UNKNOWN)[2].lstrip("./")):
            yield f"**/{known}"
