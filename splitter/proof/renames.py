"""Finds which new file each old one became."""

import ast
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import product

from splitter.project import Project
from splitter.proof.modules import ParsedModule
from splitter.proof.resolving import Side
from splitter.proof.statements import IMPORTS, chain_of
from splitter.proof.trees import identical
from splitter.templates.shims import module_shim

_REWRITTEN = re.compile(rb"from |import |#\s*(?:include|ifndef|endif|define\s+\w+$)")
_LONGEST_SHIM = 4000
_NAMED_IN_SHIM = re.compile(rb"""Moved to `([\w.\x80-\xff]+)`""")


def shim_target(side: Side, module: ParsedModule) -> str | None:
    """Return the file that a module stands for, if all that it does is put that one in its place in `sys.modules`."""
    if b"sys.modules[" not in module.source.data or len(module.source.data) > _LONGEST_SHIM:
        return None
    nodes = [item.node for item in module.items if item is not module.docstring]
    if named := _NAMED_IN_SHIM.search(module.source.data):
        name = named[1].decode()
        forms = (module_shim(name, *form) for form in product((False, True), repeat=3))
        if any(identical(nodes, ast.parse(form).body[1:]) for form in forms):
            return side.find(module.path, 0, name).path or None
    match [node for node in nodes if not isinstance(node, IMPORTS)]:
        case [ast.Assign(targets=[ast.Subscript(value=table, slice=ast.Name(id="__name__"))], value=value)]:
            found = [list(side.follow(module, chain).origins) for chain in (chain_of(table), chain_of(value)) if chain]
            if [len(origins) for origins in found] == [1, 1] and found[0][0].name == "sys.modules":
                return found[1][0].path if found[1][0].kind == "module" else None
    return None


def find_renames(before: Project, after: Project, gone: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """Pair files that are gone with added ones that hold at least half of their lines."""
    holders = defaultdict(list)
    for path in added:
        for line in _lines(after.read, path):
            holders[line].append(path)
    ranked = []
    for old in gone:
        lines = _lines(before.read, old)
        # A line that most files have, such as a licence's, tells little and would make this quadratic.
        telling = [line for line in lines if len(holders[line]) <= 20]
        shared = Counter(path for line in telling for path in holders[line])
        for new, count in shared.items():
            if 2 * count >= len(telling) and _kind(old) == _kind(new):
                ranked.append((-count / len(telling), -_common_ending(old, new), old, new))
    renames: dict[str, str] = {}
    taken = set()
    for *_, old, new in sorted(ranked):
        if old not in renames and new not in taken:
            renames[old] = new
            taken.add(new)
    return renames | _with_their_folders([old for old in gone if old not in renames], set(added) - taken, renames)


def _with_their_folders(gone: list[str], free: set[str], renames: dict[str, str]) -> dict[str, str]:
    """Pair files with too little in them to tell by: they went with their neighbours, or to the only place."""
    folders = {}
    for old, new in renames.items():
        for _ in range(_common_ending(old, new)):
            old, new = posixpath.dirname(old), posixpath.dirname(new)
            folders[old] = new
    found = {}
    for old in gone:
        above = max((folder for folder in folders if old.startswith(f"{folder}/")), key=len, default=None)
        if above is not None and (new := posixpath.join(folders[above], old[len(above) + 1 :])) in free:
            found[old] = new
            free.remove(new)
    left = [old for old in gone if old not in found]
    if len(left) == 1:
        is_package = left[0].endswith("__init__.py")
        alike = [new for new in free if _kind(new) == _kind(left[0]) and new.endswith("__init__.py") == is_package]
        if _kind(left[0]) != ".py":
            alike = [new for new in alike if _common_ending(left[0], new)]
        if alike and (len(alike) == 1 or is_package):
            found[left[0]] = max(alike, key=lambda path: (path.count("/"), path))
    return found


def _lines(read: Callable[[str], bytes | None], path: str) -> set[bytes]:
    """Return a file's lines without the imports, includes and include guards that a move rewrites."""
    lines = {line.strip() for line in (read(path) or b"").splitlines()}
    return {line for line in lines if line and not _REWRITTEN.match(line)}


def _kind(path: str) -> str:
    suffix = posixpath.splitext(path)[1]
    return suffix if suffix in (".py", ".pyi") else ""


def _common_ending(old: str, new: str) -> int:
    return len(posixpath.commonprefix([old.split("/")[::-1], new.split("/")[::-1]]))
