"""Warns of what a moved module meets in its new place, and of what it leaves behind in the old one."""

import ast
import os
import posixpath
import re
from collections.abc import Collection, Iterator, Set
from contextlib import suppress

from splitter.analyze import analyze_with
from splitter.errors import Refusal
from splitter.facts.file_index import index_of
from splitter.facts.imported import MOST_MODULES_READ, is_too_much_to_read
from splitter.facts.loading import first_work, required_packages
from splitter.facts.locations import UNKNOWN, Locations, Scope, joins
from splitter.facts.module import ModuleFacts
from splitter.facts.outside import users_holding
from splitter.facts.places import line_of
from splitter.manifests.mentions import pickles_naming
from splitter.project import Project
from splitter.project.modules import leaf_of, packages_above, parent_of
from splitter.project.reach import directly_loaded, import_of_missing, loaded_by
from splitter.project.risks import RiskKind
from splitter.relocation.naming import Naming

_COMPARES_NAMES = re.compile(rb"[=!]= *[\w.]*__(?:name|module)__")


def surroundings(naming: Naming) -> Iterator[str]:
    project, (old, new) = naming.project, naming.names
    allow, members = project.settings.allow, [path for path in naming.route.files if path.endswith(".py")]
    if not allow.covers(RiskKind.IMPORTER, old, new):
        yield from _other_packages(naming, members)
    if old != new:
        yield from _new_name(naming)
    yield from _built_paths(naming)
    for path in members if len(members) == 1 or not is_too_much_to_read(project, members) else ():
        with suppress(Refusal):  # A file that doesn't parse has a warning already.
            users = users_holding(project, path, "__module__", "getfile(", "getsourcefile(", "co_filename")
            yield from _readers(naming, analyze_with(project, path, users))


def _other_packages(naming: Naming, members: list[str]) -> Iterator[str]:
    """Compares the packages above the two places, since each runs before the modules in it."""
    project, route, new = naming.project, naming.route, naming.names.new
    before, after = (
        {path for path in packages_above(place) if project.read(path) is not None} - route.files.keys()
        for place in (route.old, route.new)
    )
    if before == after:
        return
    imported = {file for path in members for file in directly_loaded(project, path) - packages_above(path)}
    anyway = _loaded(project, imported | before & after, route.files.keys())
    gained, lost = (sorted(_loaded(project, each, anyway | route.files.keys())) for each in (after, before))
    for package, (path, line) in required_packages(
        project, [*sorted(after - anyway), *gained[:MOST_MODULES_READ]]
    ).items():
        users = {*members, *anyway, *lost}.intersection(project.mentioning(f"import {package}", f"from {package}"))
        if package not in required_packages(project, users):
            yield f"{path}:{line}: importing `{new}` now needs `{package}`. Choose another package if it mustn't."
            break
    if place := first_work(project, (path for path in gained if path not in lost), reads_too=False):
        yield f"{place[0]}:{place[1]}: this line now runs before `{new}` does. See that it changes nothing there."
    if place := first_work(project, (path for path in lost if path not in gained), reads_too=False):
        yield f"{place[0]}:{place[1]}: importing `{new}` no longer runs this line. Import its module there if it must."


def _loaded(project: Project, starts: Set[str], already: Set[str]) -> set[str]:
    found: set[str] = set()
    for path in starts:
        found |= loaded_by(project, path, already | found)
    return found


def _new_name(naming: Naming) -> Iterator[str]:
    """Finds the files that hold the old name as data, or that mean something else by the new one."""
    project, (old, new) = naming.project, naming.names
    for path, _ in pickles_naming(project, old):
        yield f"{path}:1: this pickle names `{old}`, and loads only if the old path is kept with --shim."
    if place := import_of_missing(project, new):
        yield f"{place}: this does without `{new}` if that is missing, and will now get the moved module."
    init = posixpath.join(posixpath.dirname(naming.route.new), "__init__.py")
    if not parent_of(new) or b"__all__" in (project.read(init) or b""):
        return
    word = re.escape(leaf_of(new).encode())
    for path in project.mentioning(f"{leaf_of(parent_of(new))} import *"):
        data = project.read(path) or b""
        if found := re.search(rb"(?m)^(?:(?:def|class) +%b\b|%b *=)" % (word, word), data):
            place = f"{naming.route.moved(path)}:{line_of(data, found.start())}"
            yield f"{place}: `import *` from `{parent_of(new)}` may now replace this `{leaf_of(new)}` with the module."


def _built_paths(naming: Naming) -> Iterator[str]:
    """Finds the paths into the old place that are put together from parts, and so can't be rewritten."""
    project, route = naming.project, naming.route
    name, locations = posixpath.basename(route.old), Locations(project, lambda: project.python_paths)
    part = re.compile(rb"""["'/]%b["'/]""" % re.escape(os.fsencode(name)))
    for path in project.mentioning(name, suffixes=(".py",)):
        if path in route.files or not part.search(project.read(path) or b""):
            continue
        lines = set()
        for node, function in index_of(project, path).nodes(name):
            is_join = isinstance(getattr(node, "op", None), ast.Div) or (isinstance(node, ast.Call) and joins(node))
            if is_join and isinstance(node, ast.expr):
                text = project.source(path).text(node)
                is_whole = os.fsencode(route.old) in text and "/" in route.old  # That is a mention like any other.
                values = locations.of(node, Scope(path, function)) if part.search(text) and not is_whole else ()
                lines |= {node.lineno for value in values if _leads_into(value, route.old, route.files)}
        if lines:
            place = f"{path}:{', '.join(map(str, sorted(lines)))}"
            yield f"{place}: this puts together a path to {route.old}. Have it lead to {route.new}."


def _leads_into(value: str, old: str, files: Collection[str]) -> bool:
    """Whether a path is the moved file or folder, or lies in it. Of one that starts nowhere known, the end must fit."""
    known, has_gap, _ = value.lstrip(UNKNOWN).partition(UNKNOWN)
    path = posixpath.normpath(posixpath.dirname(known) if has_gap else known)
    if value.startswith("/"):
        return f"{path}/".lstrip("/").startswith(f"{old}/")
    end = f"/{path.lstrip('./')}/"
    return (end.count("/") > 2 or end == f"/{old}/") and any(end in f"/{file}/" for file in files)


def _readers(naming: Naming, facts: ModuleFacts) -> Iterator[str]:
    """Finds other code that goes by the folder or the `__module__` of what a moved file defines."""
    project, route, (old, new) = naming.project, naming.route, naming.names
    is_apart = not route.is_folder and posixpath.dirname(route.old) != posixpath.dirname(route.new)
    outside = (place for place in facts.traits.bound_to_folder.values() if not place.startswith(f"{facts.path}:"))
    if is_apart and (place := next(outside, None)):
        yield f"{place}: this may look for files beside {facts.path}. See that it finds them beside {route.new}."
    is_named = re.compile(rb"""["']%b\b""" % re.escape(old.encode())).search
    for risk in facts.traits.risks if old != new else ():
        if risk.kind is RiskKind.MODULE_NAME and not facts.allow.covers(risk.kind, old, *risk.names):
            text = b"".join((project.read(risk.path) or b"").splitlines()[risk.line - 1 : risk.line])
            # What it is compared with, a `__name__` or a string, follows the move.
            if b"__module__" in text and not _COMPARES_NAMES.search(text) and not is_named(text):
                place = f"{route.moved(risk.path)}:{risk.line}"
                yield f"{place}: this may read a `__module__` that now begins with `{new}`, where it was `{old}`."
