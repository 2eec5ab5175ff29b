"""Finds what goes by a module's place or name without importing it, and so can't be made to follow a move."""

import ast
import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from splitter import libraries
from splitter.facts.beside import FINDS_ENV_FILE, lost_env_file
from splitter.facts.listings import Listing, listings_near
from splitter.facts.places import line_of, lists_whole_package
from splitter.facts.testing import conftests_of
from splitter.libraries.app_modules import APP_MODULES
from splitter.model.references import Function
from splitter.model.statements import last_name, nested_statements
from splitter.project.modules import leaf_of, lineage
from splitter.project.pytest_settings import pytest_settings
from splitter.project.risks import Risk, RiskKind
from splitter.relocation.naming import Naming
from splitter.relocation.references import FileReferences

_DJANGO_MODELS = re.compile(rb"(?m)^class \w+\([^)]*(?:Model|Migration|User)\b")
_APP_LABEL = re.compile(rb"(?m)^\s+label\b[^=\n]*=")
_APPLIES_TO_ALL = re.compile(rb"autouse *= *True|def pytest_(?:runtest|generate_tests)|\bcollect_ignore")
_OWN_PLACE = re.compile(
    rb"\b(?:getfile|getsourcefile|getabsfile)\(|\.co_filename\b|\bstack\(\)\[0\]|\bgetframeinfo\(|\bsys\.path\[0\]"
    rb"|(?:dirname|Path|abspath|realpath)\(sys\.argv\[0\]|\[__name__\]\.__file__"
    rb"|dirname\(__path__|__path__(?=[^\n]*(?:\.\.|\.parent))"
)


def find_blockers(naming: Naming, has_shim: bool) -> Iterator[tuple[Risk, str]]:
    """Yields what would very likely break, each with the way out."""
    yield from _changed_app_labels(naming)
    if not has_shim and naming.names.old != naming.names.new:
        yield from _lost_app_module(naming)
        yield from _lost_to_listings(naming)


def find_warnings(naming: Naming, moved: Sequence[FileReferences]) -> Iterator[str]:
    yield from _listing_warnings(naming)
    for file in moved:
        old, new = file.source.path, naming.route.files[file.source.path]
        if posixpath.dirname(old) != posixpath.dirname(new):
            yield from _own_place_warnings(file, new)
            yield from _env_file_warnings(naming, file, new)
        yield from _conftest_warnings(naming, old, new)
    if naming.names.old != naming.names.new:
        yield from _task_name_warnings(naming, moved)


def _uses(naming: Naming, library: str) -> bool:
    return bool(naming.project.mentioning(f"import {library}", f"from {library}"))


def _changed_app_labels(naming: Naming) -> Iterator[tuple[Risk, str]]:
    """Finds a Django app whose label would change: that is its package's last name, unless its `AppConfig` sets one."""
    project, route = naming.project, naming.route
    old, new = map(leaf_of, naming.names)
    if not route.is_folder or old == new or _APP_LABEL.search(project.read(f"{route.old}/apps.py") or b""):
        return
    for path in route.files:
        data = project.read(path) or b"" if path.endswith(".py") else b""
        is_in_app = path.startswith((f"{route.old}/models.", f"{route.old}/models/", f"{route.old}/migrations/"))
        if is_in_app and (found := _DJANGO_MODELS.search(data)) and _uses(naming, "django"):
            cause = f"Django names this app's tables and migrations after its package, and `{old}` would become `{new}`"
            risk = Risk(RiskKind.MODULE_NAME, (naming.names.old,), path, data.count(b"\n", 0, found.start()) + 1, cause)
            yield risk, f'Set `label = "{old}"` in the `AppConfig` in {route.old}/apps.py first'
            return


def _lost_app_module(naming: Naming) -> Iterator[tuple[Risk, str]]:
    """A module such as `admin`, or a library of template tags, that leaves the place where an app has it."""
    project, route = naming.project, naming.route
    old, new = (posixpath.splitext(path)[0] for path in (route.old, route.new))
    if posixpath.basename(posixpath.dirname(old)) == "templatetags":
        old, new = posixpath.dirname(old), posixpath.dirname(new)
    app, name = posixpath.split(old)
    row = next((row for row in APP_MODULES if row.name == name), None)
    if not row or not _is_app(naming, app) or not project.mentioning(row.sign):
        return
    # Another app will do for all but models and migrations, which go by their app's label.
    is_found = posixpath.basename(new) == name and _is_app(naming, posixpath.dirname(new))
    if new != old and (not is_found or name in ("models", "migrations", "apps")):
        cause = f"{row.library} looks for `{name}` in {app}, and would no longer find this module"
        risk = Risk(RiskKind.LOCATION, (naming.names.old, route.old), min(route.files), 1, cause)
        yield risk, "Move its definitions by name, or keep the old path with --shim"


def _is_app(naming: Naming, folder: str) -> bool:
    """Whether a folder has an `AppConfig`, or some settings or a call that discovers modules list it."""
    project = naming.project
    if b"AppConfig" in (project.read(f"{folder}/apps.py") or b""):
        return True
    listed = re.compile(rb"""["']%b["']""" % re.escape(os.fsencode(project.modules.package_of(f"{folder}/_.py"))))
    return any(listed.search(project.read(path) or b"") for path in project.mentioning("_APPS", "autodiscover_tasks"))


def _listings(naming: Naming, path: str) -> list[Listing]:
    """The loaders that find a file by its place, and don't move with it."""
    project = naming.project
    # A file such as `conf.py` is a tool's only if it is no part of a package.
    is_in_package = "." in project.modules.name_of(path) and not path.startswith(("doc/", "docs/"))
    return [
        each
        for each in listings_near(project, path)
        if each.finds(path) and each.path not in naming.route.files and not lists_whole_package(project, path, each)
        if not (is_in_package and each.loads_by_path and "*" not in posixpath.basename(each.pattern))
    ]


def _own_paths(naming: Naming) -> tuple[str, str]:
    """The old and new path of the module, or of the package's `__init__.py`."""
    route = naming.route
    return (f"{route.old}/__init__.py", f"{route.new}/__init__.py") if route.is_folder else (route.old, route.new)


def _lost_to_listings(naming: Naming) -> Iterator[tuple[Risk, str]]:
    old, new = _own_paths(naming)
    for listing in (each for each in _listings(naming, old) if not each.finds(new)):
        cause = f"`{listing.finder}` finds {naming.route.old} by its place, and would not find {naming.route.new}"
        risk = Risk(RiskKind.LOCATION, (naming.names.old, naming.route.old), listing.path or old, listing.line, cause)
        yield risk, "Choose a place where it looks, or keep the old path with --shim"


def _listing_warnings(naming: Naming) -> Iterator[str]:
    route, (old, new) = naming.route, _own_paths(naming)
    for listing in _listings(naming, new):
        instead = f" instead of {route.old}" if listing.finds(old) else " too"
        place = f"{listing.path or new}:{listing.line}"
        yield f"{place}: `{listing.finder}` goes by place, and now finds {route.new}{instead}."
    member = next((path for path in route.files if path.endswith(".py") and path != old), None)
    for listing in _listings(naming, member) if member and route.is_folder else ():
        if listing.path and not listing.finds(route.moved(member or "")):
            yield f"{listing.path}:{listing.line}: `{listing.finder}` lists {route.old}. See that it follows the move."


def _own_place_warnings(file: FileReferences, new_path: str) -> Iterator[str]:
    for line, text in {
        file.source.line_at(each.start()): each[0] for each in _OWN_PLACE.finditer(file.source.data)
    }.items():
        what = text.decode().strip(".(")
        yield (
            f"{new_path}:{line}: `{what}` may give this file's own path, which is now in another folder. "
            "See that what is found from it is still there."
        )


def _env_file_warnings(naming: Naming, file: FileReferences, new_path: str) -> Iterator[str]:
    found = FINDS_ENV_FILE.search(file.source.data)
    if found and (env_file := lost_env_file(naming.project, file.source.path, new_path, b"read_env" not in found[0])):
        place = f"{new_path}:{file.source.line_at(found.start())}"
        yield f"{place}: this looks for `.env` from its own folder, and may no longer find {env_file}."


def _conftest_warnings(naming: Naming, old: str, new: str) -> Iterator[str]:
    """Warns of a test that leaves a runner's sight, or comes under other files named `conftest.py`."""
    before, after = (pytest_settings(naming.project, path).runners_of(path) for path in (old, new))
    if "pytest" not in before:
        return
    if "pytest" not in after:
        yield f"{new}:1: pytest doesn't collect a file of this name by default."
    for conftest in sorted(set(conftests_of(new)) - set(conftests_of(old))):
        if found := _APPLIES_TO_ALL.search(data := naming.project.read(conftest) or b""):
            yield f"{conftest}:{line_of(data, found.start())}: this now applies to the tests in {new} too."
    for folder in lineage(posixpath.dirname(old)):
        conftest = posixpath.join(folder, "conftest.py")
        is_lost = posixpath.dirname(naming.route.moved(conftest)) not in lineage(posixpath.dirname(new))
        if is_lost and naming.project.read(conftest):
            yield f"{conftest}:1: its fixtures and hooks no longer apply to {new}."


def _task_name_warnings(naming: Naming, moved: Sequence[FileReferences]) -> Iterator[str]:
    """Warns of tasks that get another name: queues file one under its module's, unless it is given a name."""
    column = libraries.Column.READS_MODULE
    for file in moved:
        functions = (node for node in nested_statements(file.source.tree.body) if isinstance(node, Function))
        for function, decorator in ((node, each) for node in functions for each in node.decorator_list):
            is_named = isinstance(decorator, ast.Call) and any(each.arg == "name" for each in decorator.keywords)
            queues = (
                each for each in libraries.rows(column) if libraries.is_listed(column, f"{each}.{last_name(decorator)}")
            )
            if not is_named and (queue := next((each for each in queues if _uses(naming, each)), None)):
                yield (
                    f"{naming.route.files[file.source.path]}:{function.lineno}: {queue} names `{function.name}` and "
                    f"its like after their module. Queued messages and stored schedules still say `{naming.names.old}`."
                )
                break
