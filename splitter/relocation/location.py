"""Moved code that asks where it is. What it found beside itself, it must still find."""

import ast
import posixpath
from collections.abc import Iterator

from splitter.analysis.statements import is_main_guard, is_string_statement, last_name, string_value
from splitter.boilerplate import old_file
from splitter.errors import Refusal
from splitter.moving.manifests.pieces import inside, joined
from splitter.project.source import Edit
from splitter.relocation.naming import Naming
from splitter.relocation.outline import Outline

_PINNED_FILE = "_OLD_FILE"
_KEEP_THE_PLACE = {"abspath", "realpath", "normpath", "resolve", "absolute", "Path", "PurePath", "str", "fspath"}
_READ_RESOURCES = {"files", "get_data", "read_text", "read_binary", "open_text", "open_binary", "PackageLoader"}


def pin_location(naming: Naming, outline: Outline) -> list[Edit]:
    uses = [node for node in outline.names if node.id == "__file__" and _needs_old_file(naming, outline, node)]
    edits = [Edit(*outline.source.span(node), _PINNED_FILE.encode()) for node in uses]
    return [*edits, *_define_old_file(naming, outline, uses), *_pin_package(naming, outline)]


def own_name_uses(outline: Outline) -> list[int]:
    """The lines that make something of `__name__`, such as a logger."""
    guards = {
        node for statement in outline.source.tree.body if is_main_guard(statement) for node in ast.walk(statement)
    }
    uses = (node for node in outline.names if node.id == "__name__" and node not in guards)
    return [node.lineno for node in uses if not isinstance(outline.parents[node], ast.Subscript)]


def _needs_old_file(naming: Naming, outline: Outline, node: ast.Name) -> bool:
    route, path = naming.route, outline.source.path
    climbs = _climbs(outline, node, 0, ())
    old, new = ({climb: joined(place, "../" * climb) for climb in climbs} for place in (path, route.files[path]))
    lost = {climb for climb in climbs if route.moved(old[climb]) != new[climb]}
    # `with_suffix` finds a file of the module's own name.
    if not route.is_folder and any(last_name(user) == "with_suffix" for user in _users(outline, node)):
        return True
    if lost and route.is_folder and any(inside(old[climb], route.old) or old[climb] == route.old for climb in climbs):
        raise Refusal(
            "`__file__` leads from here both to files that move and to files that stay. "
            "Work out the two folders from `__file__` separately, then move.",
            path,
            node.lineno,
        )
    return bool(lost)


def _users(outline: Outline, node: ast.AST) -> Iterator[ast.AST]:
    while isinstance(node := outline.parents[node], ast.expr):
        yield node


def _climbs(outline: Outline, node: ast.AST, height: int, seen: tuple[str, ...]) -> set[int]:
    """How many folders up from the file each use of a path ends, followed through variables."""
    while True:
        child, node = node, outline.parents[node]
        name = last_name(node)
        if isinstance(node, ast.Call) and child is node.func and name not in ("joinpath", "with_name"):
            if name not in _KEEP_THE_PLACE:
                return {height}
        elif isinstance(node, ast.Subscript) and last_name(child) == "parents":
            index = node.slice.value if isinstance(node.slice, ast.Constant) else 0
            height += index if isinstance(index, int) else 0
        elif name in ("parent", "parents", "dirname", "split") or name == "with_name" and isinstance(node, ast.Call):
            height += 1
        elif isinstance(node, ast.BinOp) or isinstance(node, ast.Call) and name in ("join", "joinpath", "Path"):
            parts = [node.right] if isinstance(node, ast.BinOp) else [part for part in node.args if part is not child]
            steps = "/".join(string_value(part) or (".." if last_name(part) == "pardir" else "x") for part in parts)
            steps = posixpath.normpath(steps.replace("\\", "/").lstrip("/") or ".")
            height += steps.split("/").count("..")
            if set(steps.split("/")) - {"..", "."}:
                return {height}
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if not isinstance(target, ast.Name) or target.id in seen:
                return {height}
            uses = [use for use in outline.names if use.id == target.id and target in outline.binders(use.id, use)]
            return {climb for use in uses for climb in _climbs(outline, use, height, (*seen, use.id))} or {height}
        elif not (name in (*_KEEP_THE_PLACE, "joinpath", "with_name") or isinstance(node, ast.Subscript)):
            return {height}


def _define_old_file(naming: Naming, outline: Outline, uses: list[ast.Name]) -> list[Edit]:
    source = outline.source
    if not uses:
        return []
    if binders := outline.bindings.get(_PINNED_FILE):
        message = f"`{_PINNED_FILE}` holds an earlier place of this file. Give it another name, then move."
        raise Refusal(message, source.path, getattr(binders[0], "lineno", 1))
    first = next(
        node
        for node in source.tree.body
        if not (is_string_statement(node) or isinstance(node, ast.Import | ast.ImportFrom))
    )
    above = source.tree.body[: source.tree.body.index(first)]
    steps = posixpath.relpath(f"/{source.path}", f"/{naming.route.files[source.path]}").split("/")
    text = f"import os as _os\n\n{old_file(_PINNED_FILE, steps)}".encode().replace(b"\n", source.newline)
    if above and (above[-1].end_lineno or 0) < first.lineno:
        offset = source.line_starts[above[-1].end_lineno or 0]
        return [Edit(offset, offset, text)]
    offset = source.line_starts[
        min([first.lineno, *(node.lineno for node in getattr(first, "decorator_list", ()))]) - 1
    ]
    return [Edit(offset, offset, text + source.newline)]


def _pin_package(naming: Naming, outline: Outline) -> Iterator[Edit]:
    """A module that leaves its package still means that package's resources and modules."""
    source = outline.source
    if naming.route.is_folder or naming.package_after(source.path) == outline.package or not outline.package:
        return
    for node in outline.names:
        parent, called = outline.parents[node], last_name(outline.call_around(node))
        value = None
        if (
            node.id == "__package__"
            and not isinstance(parent, ast.If | ast.UnaryOp | ast.Compare)
            or node.id == "__name__"
            and (called in _READ_RESOURCES or called.startswith("resource_"))
        ):
            value = outline.package
        elif node.id == "__name__" and last_name(parent) in ("rpartition", "rsplit", "split", "partition"):
            value = naming.names.old
        if value:
            in_double_quotes = any(
                isinstance(user, ast.JoinedStr) and source.text(user).endswith(b'"') for user in _users(outline, node)
            )
            yield Edit(*source.span(node), (f"'{value}'" if in_double_quotes else f'"{value}"').encode())
