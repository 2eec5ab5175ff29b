"""Finds what goes by a module's place or name without importing it, and so can't be made to follow a move."""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence

from splitter import libraries
from splitter.model.references import Function
from splitter.model.statements import last_name, nested_statements
from splitter.project.modules import leaf_of, lineage
from splitter.project.risks import Risk, RiskKind
from splitter.relocation.naming import Naming
from splitter.relocation.references import FileReferences

_DJANGO_MODELS = re.compile(rb"(?m)^class \w+\([^)]*(?:Model|Migration|User)\b")
_APP_LABEL = re.compile(rb"(?m)^\s+label\b[^=\n]*=")
_OWN_PLACE = re.compile(
    rb"\b(?:getfile|getsourcefile|getabsfile)\(|\.co_filename\b|\bstack\(\)\[0\]|\bgetframeinfo\(|\bsys\.path\[0\]"
    rb"|(?:dirname|Path|abspath|realpath)\(sys\.argv\[0\]|\[__name__\]\.__file__"
)


def find_blockers(naming: Naming) -> Iterator[tuple[Risk, str]]:
    """Yields what would very likely break, each with the way out."""
    yield from _changed_app_labels(naming)


def find_warnings(naming: Naming, moved: Sequence[FileReferences]) -> Iterator[str]:
    for file in moved:
        old, new = file.source.path, naming.route.files[file.source.path]
        if posixpath.dirname(old) != posixpath.dirname(new):
            yield from _own_place_warnings(file, new)
            yield from _conftest_warnings(naming, old, new)
    if naming.names.old != naming.names.new:
        yield from _task_name_warnings(naming, moved)


def _uses(naming: Naming, library: str) -> bool:
    return bool(naming.project.mentioning(f"import {library}", f"from {library}"))


def _changed_app_labels(naming: Naming) -> Iterator[tuple[Risk, str]]:
    """A Django app's label is its package's last name, unless its `AppConfig` sets one."""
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


def _own_place_warnings(file: FileReferences, new_path: str) -> Iterator[str]:
    for line, text in {
        file.source.line_at(each.start()): each[0] for each in _OWN_PLACE.finditer(file.source.data)
    }.items():
        what = text.decode().strip(".(")
        yield (
            f"{new_path}:{line}: `{what}` may give this file's own path, which is now in another folder. "
            "See that what is found from it is still there."
        )


def _conftest_warnings(naming: Naming, old: str, new: str) -> Iterator[str]:
    """pytest gives a test the fixtures of each `conftest.py` in the folders above it."""
    if not re.fullmatch(r"test_.*\.py|.*_test\.py", posixpath.basename(old)):
        return
    if not re.fullmatch(r"test_.*\.py|.*_test\.py", posixpath.basename(new)):
        yield f"{new}:1: pytest doesn't collect a file of this name by default."
    for folder in lineage(posixpath.dirname(old)):
        conftest = posixpath.join(folder, "conftest.py")
        is_lost = posixpath.dirname(naming.route.moved(conftest)) not in lineage(posixpath.dirname(new))
        if is_lost and naming.project.read(conftest):
            yield f"{conftest}:1: its fixtures and hooks no longer apply to {new}."


def _task_name_warnings(naming: Naming, moved: Sequence[FileReferences]) -> Iterator[str]:
    """Task queues file a function under its module's name, unless it is given one."""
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
