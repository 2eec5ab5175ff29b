"""Which files go where, from the two paths that the user gave."""

import posixpath
import re
from dataclasses import dataclass

from splitter.errors import Refusal, UsageError, suggestion
from splitter.manifests.new_files import inside
from splitter.project import Project
from splitter.project.includes import C_SUFFIXES, HEADER_SUFFIXES, SOURCE_SUFFIXES, scan_includes
from splitter.project.modules import lineage

PYTHON_SUFFIXES = (".py", ".pyi")


@dataclass(frozen=True)
class Route:
    old: str
    new: str
    files: dict[str, str]
    """The new path of each file that moves."""
    is_folder: bool

    def moved(self, path: str) -> str:
        """Where a file or folder is afterwards."""
        if self.is_folder and (path == self.old or inside(path, self.old)):
            return self.new + path[len(self.old) :]
        return self.files.get(path, path)

    def holds(self, suffixes: tuple[str, ...]) -> bool:
        return any(path.endswith(suffixes) for path in self.files)


def way_from(folder: str, path: str) -> str:
    """`path` as it is written in `folder`, with `..` where needed."""
    return posixpath.relpath(f"/{path}", f"/{folder}")


def find_route(project: Project, old: str, new: str) -> Route:
    paths = set(project.paths())
    if old not in paths and not any(inside(path, old) for path in paths):
        old, new = _from_dotted_names(project, old, new)
    is_folder = old not in paths
    if not old or (is_folder and inside(new, old)):
        raise UsageError(f"`{old or '.'}` can't move into itself.")
    is_existing_folder = new != old and (not new or any(inside(path, new) for path in paths))
    if is_existing_folder or not (is_folder or "." in posixpath.basename(new)):
        new = posixpath.join(new, posixpath.basename(old))
    if new == old:
        raise UsageError(f"`{old}` is there already.")
    if is_folder:
        files = {path: new + path[len(old) :] for path in sorted(paths) if inside(path, old)}
    else:
        files = _with_companions(project, old, new)
    route = Route(old, new, files, is_folder)
    if is_folder and (new.endswith(PYTHON_SUFFIXES + C_SUFFIXES) or not route.holds(PYTHON_SUFFIXES + C_SUFFIXES)):
        raise UsageError(f"`{old}` must hold Python, C or C++ files, and `--to` must name a folder for it.")
    _check_room(project, route)
    return route


def _from_dotted_names(project: Project, old: str, new: str) -> tuple[str, str]:
    found = project.modules.find(old, "") if re.fullmatch(r"[\w.]+", old) else None
    if not found:
        problem = "is empty, or git ignores it" if (project.root / old).exists() else "does not exist"
        raise UsageError(f"`{old}` {problem}.{suggestion(old, project.paths())}")
    is_package = posixpath.basename(found) == "__init__.py"
    if "/" not in new and not new.endswith(".py"):
        new = posixpath.join(project.modules.root_of(found), *new.split("."))
        new += "" if is_package or project.modules.holds_python(new) else ".py"
    return posixpath.dirname(found) if is_package else found, new


def _with_companions(project: Project, old: str, new: str) -> dict[str, str]:
    """Maps a file to its new path, and with it a module's stub or the source file that implements a header."""
    (old_stem, old_suffix), (new_stem, new_suffix) = posixpath.splitext(old), posixpath.splitext(new)
    kind = next((kind for kind in ((".py",), (".pyi",), HEADER_SUFFIXES, SOURCE_SUFFIXES) if old_suffix in kind), None)
    if not kind:
        raise UsageError(f"`{old}` is not a Python module or a C or C++ file. Move it with `git mv`.")
    if new_suffix not in kind:
        raise UsageError(f"`{new}` must end in `{old_suffix}`, or name a folder.")
    if posixpath.basename(old_stem) == "__init__":
        raise UsageError(f"`{old}` is the package itself. Move its folder, or name the definitions to move.")
    files = {old: new}
    for suffix in PYTHON_SUFFIXES if old_suffix in PYTHON_SUFFIXES else C_SUFFIXES:
        beside = old_stem + suffix
        if beside == old or beside not in project.paths():
            continue
        if suffix in PYTHON_SUFFIXES or _includes(project, beside, old) or _includes(project, old, beside):
            files[beside] = new_stem + suffix
    return files


def _includes(project: Project, includer: str, header: str) -> bool:
    includes = scan_includes(project.read(includer) or b"")
    return any(found.path == header for include in includes for found in project.includes.candidates(include, includer))


def _check_room(project: Project, route: Route) -> None:
    taken = {path.casefold(): path for path in project.paths() if path not in route.files}
    for old, new in route.files.items():
        if any((project.root / place).is_symlink() for place in lineage(old)[:-1]):
            raise Refusal("this is a link, which could point elsewhere after a move. Move it by hand first.", old, 1)
        blockers = [taken[place.casefold()] for place in lineage(new) if place.casefold() in taken]
        if blockers or (project.read(new) is not None and new.casefold() != old.casefold()):
            raise Refusal(f"`{(blockers or [new])[0]}` exists already. Choose another destination.", old, 1)
    if not route.holds(PYTHON_SUFFIXES):
        return
    stem = route.new if route.is_folder else posixpath.splitext(route.new)[0]
    rivals = [f"{place}.py" for place in lineage(stem)[:-1]] + [f"{stem}/__init__.py"]
    if rival := next((path for path in rivals if path.casefold() in taken), None):
        raise Refusal(f"`{route.new}` would clash with this module of the same name. Choose another.", rival, 1)
