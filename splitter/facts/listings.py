"""Finds the code that loads modules by listing a folder, as plugin loaders do, in the project or in a library."""

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from splitter.facts.file_index import index_of
from splitter.facts.locations import UNKNOWN, Locations, Scope
from splitter.libraries.places import IMPORTED, RUN_BY_PATH
from splitter.model.library import is_test_file
from splitter.model.statements import last_name
from splitter.project import Project, once_per_project
from splitter.project.modules import leaf_of, lineage
from splitter.project.reach import directly_loaded

_ENTRIES = {"listdir": "*", "scandir": "*", "iterdir": "*", "iter_modules": "*"}
_ENTRIES |= {"walk": "**/*", "walk_packages": "**/*", "glob": "", "iglob": "", "rglob": "**/"}
"""The functions that list a folder, with the pattern of what they find in it."""
_LISTS_MODULES = ("iter_modules", "walk_packages")
_LOADS_BY_NAME = ("import_module", "__import__", "load_extension")
_LOADS_BY_PATH = ("spec_from_file_location", "run_path", "SourceFileLoader", "load_source", "exec(")
_LOADERS = (b"importlib", b"pkgutil")
_RARE_LOADERS = (b"__import__", b"runpy", b"load_", b"exec(")
_LISTER_WORDS = (b"listdir(", b"scandir(", b"iterdir(", b"glob(", b"walk(", b"walk_packages(", b"iter_modules(")
_OWN_PLACE = re.compile(rb"__(?:file|path|package)__|\(__name__")
_SETTING = re.compile(rb"[A-Z_]*(?:DIR|PATH|FOLDER|PACKAGE|ROOT)")
_CONSTANT = re.compile(rb"\n" + _SETTING.pattern)
_PICKS_PYTHON = re.compile(rb"""\.py["']|\[:-3\]""")
_SIGN_OF_MODULES = re.compile(
    b"|".join([_PICKS_PYTHON.pattern, rb"iter_modules|walk_packages|import_module|__import__"])
)
_SKIPS_PRIVATE = re.compile(rb"""startswith\(\(?(?:["'][^"']*["'],\s*)*["']_["']|\[0\] *[=!]= *["']_["']""")
_TELLS_PACKAGES = re.compile(rb"(?:\b(?:if|not|and|or) +|\.)(?:is_?pkg|is_package|pkg)\b")
_COMPUTED_FILE = re.compile(rb"""\.py["'](?:(?<=}\.py["'])|(?<=%s\.py["'])|(?<=\+ ["']\.py["']))""")
_SETTINGS_OF_A_PROGRAM = (".ini", ".cfg", ".toml", ".json", ".yml", ".yaml", ".env")
_OF_TOOLS = ("pyproject.toml", "setup.cfg", "tox.ini")
_NEARBY_BYTES = 600
_SMALL_FILE = 10_000
_MOST_RELATED = 10


class Listing(NamedTuple):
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
    return listings_of_folder(project, python_folder_of(project, path))


def python_folder_of(project: Project, path: str) -> str:
    """Finds the nearest folder above a path that holds Python files already."""
    return next((each for each in lineage(posixpath.dirname(path)) if project.modules.holds_python(each)), "")


@once_per_project
def listings_of_folder(project: Project, folder: str) -> list[Listing]:
    return [*_of_libraries(project, folder), *_in_project(project, folder), *_computed_paths(project, folder)]


def _of_libraries(project: Project, folder: str) -> Iterator[Listing]:
    for library, patterns in (IMPORTED | RUN_BY_PATH).items():
        for pattern in patterns:
            is_one_file = "*" not in posixpath.basename(pattern)
            is_here = re.fullmatch(_as_regex(posixpath.dirname(pattern)), folder)
            if is_one_file or (is_here and _uses_library(project, folder, library)):
                yield Listing(pattern, library, only_imports=is_one_file, loads_by_path=library in RUN_BY_PATH)


def _uses_library(project: Project, folder: str, library: str) -> bool:
    """Whether a library has a settings file, or the modules in and above a folder or their imports mention it."""
    if any(posixpath.basename(path) == f"{library}.ini" for path in project.paths()):
        return True
    members = [path for path in project.python_paths if posixpath.dirname(path) in lineage(folder)[:2]]
    files = (file for path in members for file in (path, *directly_loaded(project, path)))
    return any(library.encode() in (project.read(file) or b"") for file in files)


def _in_project(project: Project, folder: str) -> Iterator[Listing]:
    """Parses a file that lists modules only if it may name the folder, or one of its callers may."""
    word = re.escape(posixpath.basename(folder).encode())
    mention = re.compile(rb"""%b(?:["'/]|\.__(?:path|file|name)__|\))""" % word)
    around = lineage(folder)[:3]

    def may_name_folder(path: str) -> bool:
        data = project.read(path) or b""
        knows_its_place = posixpath.dirname(path) in around and _OWN_PLACE.search(data) and not is_test_file(path)
        return bool(knows_its_place or (folder and mention.search(data)))

    is_configured = cache(partial(_is_named_in_settings, project, folder))

    @cache
    def naming() -> list[str]:
        files = project.mentioning(posixpath.basename(folder), suffixes=(".py",))
        return list(filter(may_name_folder, dict.fromkeys([posixpath.join(folder, "__init__.py"), *files])))

    for path in dict.fromkeys([*_listers(project), posixpath.join(folder, "__init__.py")]):
        data = project.read(path) or b""
        functions = _listing_functions(data)
        if not functions or (is_test_file(path) and not mention.search(data)):
            continue
        imports = directly_loaded(project, path) if any(_SETTING.search(text) for _, text in functions) else ()
        related = [each for each in imports if _CONSTANT.search(project.read(each) or b"") and may_name_folder(each)]
        module = leaf_of(project.modules.name_of(path)).encode()
        for name, _ in functions if path.startswith(project.modules.root_of(f"{folder}/_.py")) else ():
            call = re.compile(rb"%b\([^\n]{0,200}?(?:%b|__(?:path|name|file|package)__|[A-Z_]{5})" % (name, word))
            texts = ((each, project.read(each) or b"") for each in naming() if name and not is_test_file(each))
            related += [each for each, text in texts if name in text and module in text and call.search(text)]
        if related or may_name_folder(path) or is_configured():
            locations = Locations(project, partial(list, related[:_MOST_RELATED]))
            yield from _listings_in(project, path, locations, folder if is_configured() else None)


def _computed_paths(project: Project, folder: str) -> Iterator[Listing]:
    """Finds the paths such as `jobs/{name}.py`, which lead to whichever file of a folder is asked for."""
    word = posixpath.basename(folder)
    naming = re.compile(rb"""["'/]%b["'/]""" % re.escape(word.encode()))
    for path in _files_computing_paths(project) if folder else ():
        data = project.read(path) or b""
        is_inside = posixpath.dirname(path) == folder and b"__file__" in data and not is_test_file(path)
        if not is_inside and not (word.encode() in data and naming.search(data)):
            continue
        locations, source = Locations(project, list), project.source(path)
        for node, function in index_of(project, path).nodes('.py"', ".py'"):
            is_joined = isinstance(node, ast.JoinedStr | ast.BinOp | ast.Call) and _COMPUTED_FILE.search(
                source.text(node)
            )
            for value in map(posixpath.normpath, locations.of(node, Scope(path, function))) if is_joined else ():
                if value.lstrip("/") == f"{folder}/{UNKNOWN}.py" and isinstance(node, ast.expr):
                    pattern = f"{folder}/*.py"
                    yield Listing(pattern, "this path", path, node.lineno, only_imports=True, loads_by_path=True)


@once_per_project
def _files_computing_paths(project: Project) -> list[str]:
    files = project.mentioning('.py"', ".py'", suffixes=(".py",))
    return [path for path in files if _COMPUTED_FILE.search(project.read(path) or b"")]


def _is_named_in_settings(project: Project, folder: str) -> bool:
    """Whether a file of settings gives a folder as that of plugins or the like."""
    value = re.compile(
        rb"""(?i)(?:dir|directory|folder|plugins?\w*)["']? *[=:] *["']?(?:\./)?%b/?["']?,?\s*$"""
        % re.escape(folder.encode()),
        re.M,
    )
    paths = (path for path in project.paths() if path.endswith(_SETTINGS_OF_A_PROGRAM) and path.count("/") < 2)
    return bool(folder) and any(value.search(project.read_text(path)) for path in paths if path not in _OF_TOOLS)


def _listers(project: Project) -> list[str]:
    """Finds the files that can load modules. Only small ones are searched for the rarer ways, to save time."""

    def can_load(data: bytes) -> bool:
        words = _LOADERS + _RARE_LOADERS if len(data) < _SMALL_FILE else _LOADERS
        return any(map(data.__contains__, words))

    return project.remembered("listers", lambda: [p for p in project.python_paths if can_load(project.read(p) or b"")])


def _listing_functions(data: bytes) -> list[tuple[bytes, bytes]]:
    """Finds where a text lists a folder close to picking out or importing modules.

    Gives the top-level function or class around each such place, if any, and the text nearby.
    """
    found = []
    for start in (
        each.start() for word in _LISTER_WORDS if word in data for each in re.finditer(re.escape(word), data)
    ):
        nearby = data[max(start - _NEARBY_BYTES, 0) : start + _NEARBY_BYTES]
        if _SIGN_OF_MODULES.search(nearby):
            header = max(data.rfind(opening, 0, start) for opening in (b"\ndef ", b"\nasync def ", b"\nclass "))
            name = re.match(rb"\s*(?:async )?(?:def|class) (\w+)", data[max(header, 0) : start])
            found.append((name[1] if name else b"", nearby))
    return found


def _listings_in(project: Project, path: str, locations: Locations, configured: str | None) -> Iterator[Listing]:
    """`configured`: the folder that a listing is taken to mean if its code doesn't tell."""
    nodes = list(index_of(project, path).nodes(*(f"{name}(" for name in _ENTRIES), *_LOADS_BY_NAME))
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
        for pattern in _patterns(call, Scope(path, function), locations, configured):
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


def _patterns(call: ast.Call, scope: Scope, locations: Locations, configured: str | None) -> Iterator[str]:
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
        elif configured and value == f"{UNKNOWN}/{known}":
            yield f"{configured}/{known}"
