"""Finds the code that imports modules by a name which it computes, as a loader of plugins or back ends does."""

import ast
import posixpath
import re
from collections.abc import Iterator

from splitter.facts.file_index import index_of
from splitter.facts.importer import Write
from splitter.facts.locations import Locations, Scope, may_name_module, names_file
from splitter.model.statements import last_name
from splitter.model.text_search import word_before
from splitter.project import Project, once_per_project
from splitter.project.modules import parent_of

LOADERS = ("import_module", "__import__", "import_string")
_CALLS = tuple(f"{name}(" for name in LOADERS)
_COMPUTED_ARGUMENT = re.compile(rb"""(?:%b)\(\s*(?!["'][\w.]*["'] *[,)])""" % "|".join(LOADERS).encode())
_LOADED_BY_VARIABLE = re.compile(rb""" = (?:\w+\.)?(?:%b)\(\s*\w+(?!["'\w])""" % "|".join(LOADERS).encode())
_NEARBY_BYTES = 1000


def computed_imports_of(project: Project, path: str) -> Iterator[tuple[str, int]]:
    """Yields the file and line of each call that joins the name of a module's package with what may be the rest."""
    module, locations = project.modules.name_of(path), Locations(project, list)
    folder = posixpath.dirname(path.removesuffix("/__init__.py"))
    # A pattern that begins with fixed text is searched for many times more quickly.
    package = re.compile(rb"""%b(?<=["']%b)[."']""" % ((re.escape(parent_of(module).encode()),) * 2))
    for file in files_with_computed_imports(project) if "." in module else ():
        if file == path or not (posixpath.dirname(file) == folder or package.search(project.read(file) or b"")):
            continue
        for call, function in index_of(project, file).nodes(*_CALLS):
            if isinstance(call, ast.Call) and last_name(call) in LOADERS and call.args:
                is_joined = not isinstance(call.args[0], ast.Name | ast.Constant)
                values = locations.of(call, Scope(file, function))
                if any(may_name_module(value, module) or (is_joined and names_file(value, path)) for value in values):
                    yield file, call.lineno


def writes_to_any_module(project: Project, path: str) -> Iterator[tuple[str, Write]]:
    """Finds what is assigned on a module of which nothing is known, if this one's text has that name."""
    text = project.read(path) or b""
    for file, write in writes_by_loaders(project):
        is_read = write.name.encode() in text and re.search(rb"(?<![\w.])%b\b" % write.name.encode(), text)
        if file != path and is_read and index_of(project, file).body:
            yield file, write


@once_per_project
def files_with_computed_imports(project: Project) -> list[str]:
    files = project.mentioning(*_CALLS, suffixes=(".py",))
    return [file for file in files if _COMPUTED_ARGUMENT.search(project.read(file) or b"")]


@once_per_project
def writes_by_loaders(project: Project) -> list[tuple[str, Write]]:
    writes = []
    for file in files_with_computed_imports(project):
        data = project.read(file) or b""
        for loaded in _LOADED_BY_VARIABLE.finditer(data):
            if not (variable := word_before(data, loaded.start()).encode()):
                continue
            assigns = re.compile(rb"""(?<![\w.])%b\.(\w+) *=[^=]|setattr\(%b, *["'](\w+)["']""" % (variable, variable))
            for found in assigns.finditer(data, loaded.end(), loaded.end() + _NEARBY_BYTES):
                if not (name := (found[1] or found[2]).decode()).startswith("__"):
                    writes.append((file, Write(name, data.count(b"\n", 0, found.start()) + 1)))
    return writes
