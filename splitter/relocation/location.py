"""Pins the place of moved code that asks where it is, so that it still finds what it found beside itself."""

import ast
import posixpath
import re
from collections.abc import Iterator

from splitter.errors import Refusal
from splitter.manifests.new_files import inside, joined
from splitter.model.references import Import
from splitter.model.statements import first_line, is_main_guard, is_string_statement, last_name, string_value
from splitter.project.modules import is_within
from splitter.project.source import Edit
from splitter.relocation.naming import Naming
from splitter.relocation.references import FileReferences, line_of
from splitter.relocation.route import way_from
from splitter.templates.boilerplate import old_file

_PINNED_FILE = "_OLD_FILE"
_KEEP_THE_PLACE = {"abspath", "realpath", "normpath", "resolve", "absolute", "Path", "PurePath", "str", "fspath"}
_GO_UP = {"parent", "parents", "dirname", "split"}
_CUT_THE_NAME = {"with_suffix", "splitext", "stem", "removesuffix", "replace", "rsplit", "rpartition"}
_ITSELF, _NAMESAKE = 0, -1
"""Where a path may end other than some folders up: at the file itself, or at one whose name is made from its name."""
_READ_RESOURCES = {"files", "get_data", "read_text", "read_binary", "open_text", "open_binary", "PackageLoader"}
_APPLICATIONS = ("Flask", "Quart")
_READS_FROM_ROOT = re.compile(rb"\.(?:root_path|open_resource|from_pyfile|from_file|from_envvar)\b")


def pin_location(naming: Naming, file: FileReferences) -> list[Edit]:
    """Edits that keep the value of `__file__`, `__package__` and `__name__` where it leads to files that stay."""
    uses = [node for node in file.names if node.id == "__file__" and _needs_old_file(naming, file, node)]
    edits = [Edit(*file.source.span(node), _PINNED_FILE.encode()) for node in uses]
    return [*edits, *_define_old_file(naming, file, uses), *_pin_package(naming, file)]


def own_name_uses(naming: Naming, file: FileReferences) -> list[int]:
    """The lines that make something of the new `__name__`, such as a logger."""
    pinned = _old_values(naming, file)
    uses = (node for node in _outside_main_guard(file, "__name__") if node not in pinned)
    return [node.lineno for node in uses if not isinstance(file.parents[node], ast.Subscript)]


def renamed_applications(naming: Naming, file: FileReferences) -> list[int]:
    """The lines where an application is given its package's name for `__name__`, so that it finds its files."""
    calls = ((node, file.call_around(node)) for node in _old_values(naming, file) if node.id == "__name__")
    return [node.lineno for node, call in calls if last_name(call) in _APPLICATIONS]


def own_file_uses(naming: Naming, file: FileReferences) -> list[int]:
    """The lines that hand on the moved module's new `__file__`, to code that may look beside it."""
    if file.source.path in naming.route.files:
        uses = (node for node in _outside_main_guard(file, "__file__") if _ITSELF in _climbs(file, node))
        return [node.lineno for node in uses if not _needs_old_file(naming, file, node)]
    return [
        line_of(chain.node)
        for chain in file.chains
        if "__file__" in chain.parts and any(is_within(name, naming.names.old) for name in chain.meanings)
    ]


def _outside_main_guard(file: FileReferences, name: str) -> list[ast.Name]:
    guarded = {node for statement in filter(is_main_guard, file.source.tree.body) for node in ast.walk(statement)}
    return [node for node in file.names if node.id == name and node not in guarded]


def _needs_old_file(naming: Naming, file: FileReferences, node: ast.Name) -> bool:
    route, path = naming.route, file.source.path
    climbs = _climbs(file, node)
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


def _users(file: FileReferences, node: ast.AST) -> Iterator[ast.AST]:
    while isinstance(node := file.parents[node], ast.expr):
        yield node


def _climbs(file: FileReferences, node: ast.AST, height: int = _ITSELF, seen: tuple[str, ...] = ()) -> set[int]:
    """How many folders up from the file each use of a path ends, followed through variables."""
    while True:
        child, node = node, file.parents[node]
        name = last_name(node)
        if height == _ITSELF and _cuts_name(file, node):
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
            uses = file.uses_of(target)
            return {climb for use in uses for climb in _climbs(file, use, height, (*seen, use.id))} or {height}
        elif not (name in (*_KEEP_THE_PLACE, "joinpath", "with_name") or isinstance(node, ast.Subscript)):
            return {height}


def _cuts_name(file: FileReferences, node: ast.AST) -> bool:
    """Whether it cuts the file's name, as `__file__[:-3]` does. Turning `.pyc` into `.py` leads to the file itself."""
    if isinstance(node, ast.Subscript):
        return isinstance(node.slice, ast.Slice)
    if last_name(node) not in _CUT_THE_NAME:
        return False
    call = file.parents[node]
    return not isinstance(call, ast.Call) or ".pyc" not in map(string_value, call.args)


def _steps(parts: list[ast.expr]) -> list[str]:
    """What is joined to a path, with `x` for a part that is computed."""
    text = "/".join(string_value(part) or (".." if last_name(part) == "pardir" else "x") for part in parts)
    return posixpath.normpath(text.replace("\\", "/").lstrip("/") or ".").split("/")


def _define_old_file(naming: Naming, file: FileReferences, uses: list[ast.Name]) -> list[Edit]:
    source = file.source
    if not uses:
        return []
    if binders := file.variables.bindings.get(_PINNED_FILE):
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


def _pin_package(naming: Naming, file: FileReferences) -> Iterator[Edit]:
    """Edits that have a module which leaves its package still mean that package's resources and modules."""
    for node, value in _old_values(naming, file).items():
        strings = (user for user in _users(file, node) if isinstance(user, ast.JoinedStr))
        quote = "'" if any(file.source.text(string).endswith(b'"') for string in strings) else '"'
        yield Edit(*file.source.span(node), f"{quote}{value}{quote}".encode())


def _old_values(naming: Naming, file: FileReferences) -> dict[ast.Name, str]:
    path = file.source.path
    if naming.route.is_folder or posixpath.dirname(naming.route.files[path]) == posixpath.dirname(path):
        return {}
    return {node: value for node in file.names if (value := _old_value(naming, file, node))}


def _old_value(naming: Naming, file: FileReferences, node: ast.Name) -> str | None:
    """What a name such as `__package__` must go on giving here, if anything."""
    parent = file.parents[node]
    if node.id == "__name__" and _finds_folders_beside(naming, file, node):
        if naming.project.modules.is_package(posixpath.dirname(file.source.path)):
            return file.package
        message = (
            f"`{last_name(file.call_around(node))}(__name__)` looks for templates and other files beside this one, "
            "and they stay. Pass it `root_path`, worked out from `__file__`, then move."
        )
        raise Refusal(message, file.source.path, node.lineno)
    if not file.package:
        return None
    if node.id == "__package__" and not isinstance(parent, ast.If | ast.UnaryOp | ast.Compare):
        return file.package
    if node.id == "__name__" and _reads_resource(file, node):
        return file.package
    if node.id == "__name__" and last_name(parent) in ("rpartition", "rsplit", "split", "partition"):
        return naming.names.old
    is_spec_field = node.id == "__spec__" and isinstance(parent, ast.Attribute)
    if is_spec_field and (last_name(parent) in ("parent", "origin") or _reads_resource(file, parent)):
        message = f"`{ast.unparse(parent)}` would lead elsewhere. Use `__package__` or `__file__` here, then move."
        raise Refusal(message, file.source.path, node.lineno)
    return None


def _finds_folders_beside(naming: Naming, file: FileReferences, argument: ast.AST) -> bool:
    """Whether a name is given to an application or a blueprint that has files in the folder of that module."""
    call = file.call_around(argument)
    keywords = {keyword.arg for keyword in call.keywords} if call else set()
    if last_name(call) not in (*_APPLICATIONS, "Blueprint") or "root_path" in keywords:
        return False
    if keywords & {"template_folder", "static_folder"} or _READS_FROM_ROOT.search(file.source.data):
        return True
    beside = tuple(posixpath.join(posixpath.dirname(file.source.path), name) for name in ("templates/", "static/"))
    return last_name(call) in _APPLICATIONS and any(path.startswith(beside) for path in naming.project.paths())


def _reads_resource(file: FileReferences, argument: ast.AST) -> bool:
    called = last_name(file.call_around(argument))
    return called in _READ_RESOURCES or called.startswith("resource_")
