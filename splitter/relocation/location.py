"""Moved code that asks where it is. What it found beside itself, it must still find."""

import ast
import posixpath
from collections.abc import Iterator

from splitter.errors import Refusal
from splitter.manifests.pieces import inside, joined
from splitter.model.references import Import
from splitter.model.statements import first_line, is_main_guard, is_string_statement, last_name, string_value
from splitter.project.modules import is_within
from splitter.project.source import Edit
from splitter.relocation.naming import Naming
from splitter.relocation.outline import Outline
from splitter.relocation.route import way_from
from splitter.templates.boilerplate import old_file

_PINNED_FILE = "_OLD_FILE"
_KEEP_THE_PLACE = {"abspath", "realpath", "normpath", "resolve", "absolute", "Path", "PurePath", "str", "fspath"}
_GO_UP = {"parent", "parents", "dirname", "split"}
_CUT_THE_NAME = {"with_suffix", "splitext", "stem", "removesuffix", "replace", "rsplit", "rpartition"}
_ITSELF, _NAMESAKE = 0, -1
"""Where a path may end other than some folders up: at the file itself, or at one whose name is made from its name."""
_READ_RESOURCES = {"files", "get_data", "read_text", "read_binary", "open_text", "open_binary", "PackageLoader"}


def pin_location(naming: Naming, outline: Outline) -> list[Edit]:
    uses = [node for node in outline.names if node.id == "__file__" and _needs_old_file(naming, outline, node)]
    edits = [Edit(*outline.source.span(node), _PINNED_FILE.encode()) for node in uses]
    return [*edits, *_define_old_file(naming, outline, uses), *_pin_package(naming, outline)]


def own_name_uses(outline: Outline) -> list[int]:
    """The lines that make something of `__name__`, such as a logger."""
    uses = _outside_main_guard(outline, "__name__")
    return [node.lineno for node in uses if not isinstance(outline.parents[node], ast.Subscript)]


def own_file_uses(naming: Naming, outline: Outline) -> list[int]:
    """The lines that hand on the moved module's new `__file__`, to code that may look beside it."""
    if outline.source.path in naming.route.files:
        uses = (node for node in _outside_main_guard(outline, "__file__") if _ITSELF in _climbs(outline, node))
        return [node.lineno for node in uses if not _needs_old_file(naming, outline, node)]
    return [
        chain.node.lineno
        for chain in outline.chains
        if "__file__" in chain.parts and any(is_within(name, naming.names.old) for name in outline.meanings(chain))
    ]


def _outside_main_guard(outline: Outline, name: str) -> list[ast.Name]:
    guarded = {node for statement in filter(is_main_guard, outline.source.tree.body) for node in ast.walk(statement)}
    return [node for node in outline.names if node.id == name and node not in guarded]


def _needs_old_file(naming: Naming, outline: Outline, node: ast.Name) -> bool:
    route, path = naming.route, outline.source.path
    climbs = _climbs(outline, node)
    if _NAMESAKE in climbs and not route.is_folder:
        return True
    old, new = ({climb: joined(place, "../" * climb) for climb in climbs} for place in (path, route.files[path]))
    lost = {climb for climb in climbs if route.moved(old[climb]) != new[climb]}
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


def _climbs(outline: Outline, node: ast.AST, height: int = _ITSELF, seen: tuple[str, ...] = ()) -> set[int]:
    """How many folders up from the file each use of a path ends, followed through variables."""
    while True:
        child, node = node, outline.parents[node]
        name = last_name(node)
        if height == _ITSELF and _cuts_name(outline, node):
            return {_NAMESAKE}
        if isinstance(node, ast.Call) and child is node.func and name not in ("joinpath", "with_name"):
            if name not in _KEEP_THE_PLACE:
                return {height}
        elif isinstance(node, ast.Subscript) and last_name(child) == "parents":
            index = node.slice.value if isinstance(node.slice, ast.Constant) else 0
            height += index if isinstance(index, int) else 0
        elif name in _GO_UP or (name == "with_name" and isinstance(node, ast.Call)):
            height += 1
        elif isinstance(node, ast.BinOp) or (isinstance(node, ast.Call) and name in ("join", "joinpath", "Path")):
            parts = [node.right] if isinstance(node, ast.BinOp) else [part for part in node.args if part is not child]
            steps = _steps(parts)
            height += steps.count("..")
            if set(steps) - {"..", "."}:
                return {height}
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if not isinstance(target, ast.Name) or target.id in seen:
                return {height}
            uses = [use for use in outline.names if use.id == target.id and target in outline.binders(use.id, use)]
            return {climb for use in uses for climb in _climbs(outline, use, height, (*seen, use.id))} or {height}
        elif not (name in (*_KEEP_THE_PLACE, "joinpath", "with_name") or isinstance(node, ast.Subscript)):
            return {height}


def _cuts_name(outline: Outline, node: ast.AST) -> bool:
    """As `__file__[:-3]` and `splitext(__file__)` do. Turning `.pyc` into `.py` leads to the file itself."""
    if isinstance(node, ast.Subscript):
        return isinstance(node.slice, ast.Slice)
    if last_name(node) not in _CUT_THE_NAME:
        return False
    call = outline.parents[node]
    return not isinstance(call, ast.Call) or ".pyc" not in map(string_value, call.args)


def _steps(parts: list[ast.expr]) -> list[str]:
    """What is joined to a path, with `x` for a part that is computed."""
    text = "/".join(string_value(part) or (".." if last_name(part) == "pardir" else "x") for part in parts)
    return posixpath.normpath(text.replace("\\", "/").lstrip("/") or ".").split("/")


def _define_old_file(naming: Naming, outline: Outline, uses: list[ast.Name]) -> list[Edit]:
    source = outline.source
    if not uses:
        return []
    if binders := outline.bindings.get(_PINNED_FILE):
        message = f"`{_PINNED_FILE}` holds an earlier place of this file. Give it another name, then move."
        raise Refusal(message, source.path, getattr(binders[0], "lineno", 1))
    body = source.tree.body
    first = next(node for node in body if not (is_string_statement(node) or isinstance(node, Import)))
    above = body[: body.index(first)]
    steps = way_from(naming.route.files[source.path], source.path).split("/")
    text = f"import os as _os\n\n{old_file(_PINNED_FILE, steps)}".encode().replace(b"\n", source.newline)
    if above and (above[-1].end_lineno or 0) < first.lineno:
        offset = source.line_starts[above[-1].end_lineno or 0]
        return [Edit(offset, offset, text)]
    offset = source.line_starts[first_line(first) - 1]
    return [Edit(offset, offset, text + source.newline)]


def _pin_package(naming: Naming, outline: Outline) -> Iterator[Edit]:
    """A module that leaves its package still means that package's resources and modules."""
    source = outline.source
    if naming.route.is_folder or naming.package_after(source.path) == outline.package or not outline.package:
        return
    for node in outline.names:
        if value := _old_value(naming, outline, node):
            strings = (user for user in _users(outline, node) if isinstance(user, ast.JoinedStr))
            quote = "'" if any(source.text(string).endswith(b'"') for string in strings) else '"'
            yield Edit(*source.span(node), f"{quote}{value}{quote}".encode())


def _old_value(naming: Naming, outline: Outline, node: ast.Name) -> str | None:
    """What a name such as `__package__` must go on giving here, if anything."""
    parent = outline.parents[node]
    if node.id == "__package__" and not isinstance(parent, ast.If | ast.UnaryOp | ast.Compare):
        return outline.package
    if node.id == "__name__" and _reads_resource(outline, node):
        return outline.package
    if node.id == "__name__" and last_name(parent) in ("rpartition", "rsplit", "split", "partition"):
        return naming.names.old
    is_spec_field = node.id == "__spec__" and isinstance(parent, ast.Attribute)
    if is_spec_field and (last_name(parent) in ("parent", "origin") or _reads_resource(outline, parent)):
        message = f"`{ast.unparse(parent)}` would lead elsewhere. Use `__package__` or `__file__` here, then move."
        raise Refusal(message, outline.source.path, node.lineno)
    return None


def _reads_resource(outline: Outline, argument: ast.AST) -> bool:
    called = last_name(outline.call_around(argument))
    return called in _READ_RESOURCES or called.startswith("resource_")
