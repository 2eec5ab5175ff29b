"""Works out the old and new dotted name of what moves, which depend on where the importer stands."""

import ast
import keyword
import os
import posixpath
import re
import sys
from functools import cached_property
from typing import NamedTuple

from splitter.errors import Refusal, UsageError
from splitter.manifests.new_files import inside
from splitter.model.library import BUILTINS
from splitter.project import Project
from splitter.project.modules import dotted, is_within, leaf_of, lineage, packages_above, parent_of, top_of
from splitter.relocation.references import FileReferences, line_of
from splitter.relocation.route import PYTHON_SUFFIXES, Route


class Renaming(NamedTuple):
    old: str
    new: str

    def apply(self, name: str) -> str:
        return self.new + name[len(self.old) :] if is_within(name, self.old) else name


class Naming:
    def __init__(self, project: Project, route: Route) -> None:
        self.project = project
        self.route = route
        self._modules = project.modules
        self._files: dict[str, FileReferences] = {}
        self._member = min((path for path in route.files if path.endswith(PYTHON_SUFFIXES)), key=_shallowest_module)
        self.old_root = self._root_above(route.old, self._member)
        self.new_root = self._root_above(route.new, route.files[self._member])
        self.names = Renaming(dotted(route.old, self.old_root), dotted(route.new, self.new_root))

    def _root_above(self, place: str, member: str) -> str:
        root = self._modules.root_of(member)
        is_script_folder = self.route.is_folder and (root == place or inside(root, place))
        return self._modules.root_of(place) if is_script_folder else root

    def references(self, path: str) -> FileReferences:
        if path not in self._files:
            source = self.project.source(path)
            is_near = path in self.route.files or path in packages_above(self.route.old) | packages_above(
                self.route.new
            )
            words = None if is_near else self._words_that_matter(source.data)
            self._files[path] = FileReferences(source, self._modules.package_of(path), words)
        return self._files[path]

    def _words_that_matter(self, data: bytes) -> re.Pattern[bytes] | None:
        """What a function must mention to bear on the move. `None` where any may, since a string is passed around."""
        old, new = self.names
        if re.search(rb"[\"']%b\b" % re.escape(os.fsencode(old)), data):
            return None
        words = {leaf_of(old), leaf_of(new), "__all__", "__file__", "globals", "locals", "eval", "exec"}
        if not parent_of(old) or not is_within(new, parent_of(old)):
            words |= {top_of(old), top_of(new)}
        return re.compile(rb"(?:%b)\b" % b"|".join(re.escape(os.fsencode(word)) for word in words))

    @cached_property
    def _namesake_folders(self) -> list[str]:
        """The folders of the repository's other projects that have a module of the same dotted name."""
        name, ending = dotted(self._member, self.old_root), posixpath.basename(self._member)
        others = (path for path in self.project.python_paths if path.endswith(ending) and path != self._member)
        return [_project_folder(self._modules.root_of(path)) for path in others if self._modules.name_of(path) == name]

    def is_meant_in(self, path: str) -> bool | None:
        """Whether the dotted name means this module in some file, and not a namesake. `None` if it may be either."""
        own = _project_folder(self.old_root)
        folders = (folder for folder in lineage(posixpath.dirname(path)) if folder in (own, *self._namesake_folders))
        return next((folder == own for folder in folders), None) if self._namesake_folders else True

    def package_after(self, path: str) -> str:
        if path not in self.route.files:
            return self._modules.package_of(path)
        return dotted(posixpath.dirname(self.route.files[path]), self.new_root)

    def renamings(self, importer: str) -> list[Renaming]:
        """Each name that an importer may have for the module: `util` beside it, `scripts.util` from the root."""
        found = []
        is_under_new_root = self._modules.root_of(importer) == self.new_root or importer in self.route.files
        for root in lineage(self.route.old)[1:]:
            old = dotted(self.route.old, root)
            if not old or not self._reaches(importer, root):
                continue
            by_new_root = root == self.old_root and (is_under_new_root or self._modules.is_plain_root(self.new_root))
            if not by_new_root and inside(self.route.new, root):
                found.append(Renaming(old, dotted(self.route.new, root)))
            else:
                found.append(Renaming(old, self.names.new))
        return found

    def _reaches(self, importer: str, root: str) -> bool:
        found = self._modules.find(dotted(self._member, root), importer)
        if found or self._member.endswith(".py"):
            return found == self._member
        return root == self.old_root

    def check_reach(self, importer: str, renaming: Renaming, line: int) -> None:
        """Refuse to write an import that would work only from another folder."""
        is_near = importer in self.route.files or self._modules.root_of(importer) == self.new_root
        if renaming.new != self.names.new or is_near or self.new_root == self.old_root:
            return
        if not self._modules.is_plain_root(self.new_root):
            raise Refusal(
                f"`{renaming.old}` is imported here, and `{self.new_root}` is not on this file's import path. "
                "Move it into a package, or pass that folder as --root.",
                importer,
                line,
            )

    def init_of(self, place: str) -> FileReferences | None:
        """The `__init__.py` of the package around a module or folder."""
        place = posixpath.dirname(place) if posixpath.basename(place).startswith("__init__.") else place
        path = posixpath.join(posixpath.dirname(place), "__init__.py")
        return self.references(path) if self._modules.is_package(posixpath.dirname(place)) else None

    def _other_bindings(self, place: str, name: str) -> list[ast.AST]:
        """Where the package around `place` binds a name to anything but what moves."""
        init = self.init_of(place)
        if not init:
            return []
        return [node for node in init.variables.global_binders(name) if init.meaning(node) != self.names.old]

    @cached_property
    def is_hidden(self) -> bool:
        """Its package binds its name to something else, as `from .send import send` does."""
        return bool(self._other_bindings(self.route.old, leaf_of(self.names.old)))

    def defines(self, parts: list[str]) -> bool:
        """Whether `old.some.name` means anything. If not, it may be a file's name or an event's."""
        stem = self.route.old.removesuffix(".py")
        for name in parts:
            if any(file.startswith((f"{stem}/{name}/", f"{stem}/{name}.")) for file in self.route.files):
                stem = f"{stem}/{name}"
                continue
            path = next((path for path in (f"{stem}/__init__.py", f"{stem}.py") if path in self.route.files), None)
            if name == "*" or path not in self._files:
                return name == "*" or path is not None
            binders = self._files[path].variables.global_binders
            has_star = any(each.name == "*" for each in self._files[path].imports.values())
            is_open = (has_star or bool(binders("__getattr__"))) and name not in ("py", "pyi")
            # `mock.patch("module.open")` makes a global of a builtin.
            return bool(binders(name)) or is_open or name.startswith("__") or name in BUILTINS
        return True

    def new_packages(self) -> list[str]:
        """The new folders that need an `__init__.py`: all but those among namespace packages and scripts."""
        folders = [folder for folder in lineage(self.route.new)[1:] if inside(folder, self.new_root)]
        new = [folder for folder in folders if not self._modules.holds_python(folder)]
        new = [folder for folder in new if f"{folder}/__init__.py" not in self.route.files.values()]
        if not new:
            return []
        above = posixpath.dirname(new[-1])
        was_packaged = self._modules.is_package(posixpath.dirname(self._member)) or "." not in self.names.old
        at_root = above == self.new_root and self._modules.is_plain_root(above) and was_packaged
        return new if self._modules.is_package(above) or at_root else []

    def check_new_name(self) -> None:
        old, new = self.names
        if _is_importable(old) and not _is_importable(new):
            raise UsageError(f"`{new}` is not a name that Python can import. Choose another destination.")
        for place in lineage(self.route.new)[:-1]:
            name = leaf_of(dotted(place, self.new_root)) if inside(place, self.new_root) else ""
            if not name or self._modules.holds_python(place) or is_within(old, dotted(place, self.new_root)):
                continue
            init = self.init_of(place)
            for node in self._other_bindings(place, name):
                if init and not self._comes_from_the_move(init, node, name):
                    message = f"importing `{new}` would replace this package's `{name}`. Choose another name."
                    raise Refusal(message, init.source.path, line_of(node))
        top = top_of(new)
        if top != top_of(old) and not self._modules.holds_python(posixpath.join(self.new_root, top)):
            self._check_new_top(top)

    def _comes_from_the_move(self, init: FileReferences, node: ast.AST, name: str) -> bool:
        """Whether a package's binding of a name is that of `from .new import new`, which no later import replaces."""
        from_old = is_within(init.meaning(node), self.names.old) and init.variables.scope_kind(node) == "module"
        return from_old and self.is_hidden and name == leaf_of(self.names.old)

    def _check_new_top(self, top: str) -> None:
        if top in sys.stdlib_module_names:
            message = f"`{top}` would hide the standard library's module of that name. Choose another."
            raise Refusal(message, self._member, 1)
        imported = re.compile(rb"^[ \t]*(?:from|import)[ \t]+%b\b" % re.escape(top.encode()), re.M)
        for path in self.project.mentioning(top):
            data = self.project.read(path) or b""
            sees_it = self._modules.is_plain_root(self.new_root) or self._modules.root_of(path) == self.new_root
            if sees_it and (found := imported.search(data)) and not self._modules.find(top, path):
                message = (
                    f"`{top}` is imported here from outside the project, and would be hidden. Choose another name."
                )
                raise Refusal(message, path, data.count(b"\n", 0, found.start()) + 1)


def _project_folder(root: str) -> str:
    return posixpath.dirname(root) if posixpath.basename(root) == "src" else root


def _is_importable(name: str) -> bool:
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split("."))


def _shallowest_module(path: str) -> tuple[bool, int, bool, str]:
    return path.endswith(".pyi"), path.count("/"), not path.endswith("__init__.py"), path
