"""New text for every file that a move of a Python module or package concerns."""

import ast
import os
import posixpath
import re
from collections.abc import Iterable, Iterator

from splitter.errors import Refusal
from splitter.manifests.pieces import inside
from splitter.model.statements import is_main_guard, last_name, string_value
from splitter.project import Project
from splitter.project.modules import is_within, leaf_of, parent_of
from splitter.project.source import splice
from splitter.relocation.importers import Importer
from splitter.relocation.location import own_file_uses, own_name_uses, pin_location
from splitter.relocation.naming import Naming, Renaming
from splitter.relocation.outline import Outline
from splitter.relocation.route import PYTHON_SUFFIXES, Route
from splitter.relocation.strings import SETTINGS_SUFFIXES, Strings, fixed_names
from splitter.rewrite.import_edits import ImportEditor
from splitter.templates.shims import module_shim

_WRITTEN_BY_TOOLS = r"splitter-(plan|baseline)|\.(dist|egg)-info/"


class ModuleMove:
    def __init__(self, project: Project, route: Route) -> None:
        self._project = project
        self._route = route
        self.naming = Naming(project, route)
        self.notes: list[str] = []

    def edited(self) -> dict[str, bytes]:
        """The new bytes of each file that changes, by its old path."""
        self.naming.check_new_name()
        outlines = self._outlines()
        moved = [outline for outline in outlines if outline.source.path in self._route.files]
        wanted = {name for outline in outlines for name in _names_wanted(outline)}
        fixed = fixed_names(outlines, moved)
        texts = self._edited_settings(fixed)
        for outline in outlines:
            source = outline.source
            edits = pin_location(self.naming, outline) if outline in moved else []
            editor = ImportEditor(source)
            for renaming in self._renamings(outline):
                edits += Importer(self.naming, outline, renaming, wanted, editor).edits()
                edits += Strings(self.naming, renaming, fixed).in_code(outline)
            if self._must_keep_attribute(outline, outlines):
                edits += Importer(self.naming, outline, self.naming.names, wanted, editor).keep_attribute()
            edits += editor.edits()
            if edits:
                texts[source.path] = source.encode(splice(source.data, dict.fromkeys(edits)))
        for outline in moved:
            self._check_neighbours(outline)
        self._note_what_changes(moved)
        self._note_new_file(outlines)
        self._note_computed_imports()
        return texts

    def shim(self) -> dict[str, bytes]:
        old, new = self.naming.names
        if old == new:
            return {}
        if is_within(new, old):
            raise Refusal(
                f"`{old}` becomes the package that holds `{new}`, so it can't be a shim too.", self._route.old, 1
            )
        if self._route.is_folder:
            path, is_script = f"{self._route.old}/__init__.py", False
        else:
            path = f"{posixpath.splitext(self._route.old)[0]}.py"
            is_script = any(map(is_main_guard, self._project.source(self._route.old).tree.body))
        text = module_shim(new, self._route.is_folder, is_script, self.naming.is_hidden)
        return {path: text.replace(b"\n", b"\r\n") if b"\r\n" in (self._project.read(path) or b"") else text}

    def _outlines(self) -> list[Outline]:
        """The moved files, those that could name the module, and those that could reach it through one of them."""
        old, leaf = self._route.old, leaf_of(self.naming.names.old)
        moved = [path for path in self._route.files if path.endswith(PYTHON_SUFFIXES)]
        near = direct = self._having(self._project.mentioning(leaf), {leaf})
        folder = posixpath.dirname(old)
        if self._project.modules.is_package(folder):
            named = set(self._having(near, {posixpath.basename(folder)}))
            direct = [path for path in near if path in named or inside(path, folder)]
            direct.append(f"{folder}/__init__.py".lstrip("/"))  # it may have to keep the module as an attribute
        outlines = list(self._parsed(dict.fromkeys([*moved, *direct])))
        holders = (outline.source.path for outline in outlines if outline.global_binders(leaf))
        stems = {leaf_of(self._project.modules.name_of(path)) for path in holders}
        return [*outlines, *self._parsed(self._having(sorted(set(near) - {*moved, *direct}), stems))]

    def _having(self, paths: list[str], words: set[str]) -> list[str]:
        word = re.compile(rb"\b(%b)\b" % b"|".join(re.escape(os.fsencode(word)) for word in words))
        return [path for path in paths if words and word.search(self._project.read(path) or b"")]

    def _parsed(self, paths: Iterable[str]) -> Iterator[Outline]:
        for path in paths:
            try:
                yield self.naming.outline(path)
            except Refusal as error:
                if path == self._route.old:
                    raise
                self.notes.append(f"{path}:{error.line}: this file doesn't parse, so it was left as it is.")

    def _renamings(self, outline: Outline) -> list[Renaming]:
        """The names that this file could be using. Its own relative imports follow the first."""
        found = self.naming.renamings(outline.source.path)
        if outline.source.path in self._route.files:
            return [self.naming.names]
        return [each for each in found if each.old == self.naming.names.old or _imports_from(outline, each.old)]

    def _edited_settings(self, fixed: set[str]) -> dict[str, bytes]:
        strings = Strings(self.naming, self.naming.names, fixed)
        texts = {}
        for path in self._project.mentioning(self.naming.names.old, suffixes=SETTINGS_SUFFIXES):
            data = self._project.read(path) or b""
            if not re.search(_WRITTEN_BY_TOOLS, path) and (edits := strings.in_settings(path, data)):
                texts[path] = splice(data, edits)
        return texts

    def _must_keep_attribute(self, outline: Outline, outlines: list[Outline]) -> bool:
        """Importing a module binds it in its package, and code may count on that without an import to rewrite."""
        old, new = self.naming.names
        leaf = leaf_of(old)
        if outline is not self.naming.init_of(self._route.old) or is_within(new, old) or outline.global_binders(leaf):
            return False
        if leaf in outline.listed_in_all or _is_unbound(outline, leaf):
            return True
        return any(old in _reached_indirectly(other) for other in outlines)

    def _check_neighbours(self, outline: Outline) -> None:
        """A script imports the files beside it by their bare names, which works only from their folder."""
        naming, path = self.naming, outline.source.path
        stays_beside = posixpath.dirname(self._route.files[path]) == posixpath.dirname(path)
        is_script = any(map(is_main_guard, outline.source.tree.body)) and not outline.package and not stays_beside
        leaves_root = naming.new_root != naming.old_root and not self._project.modules.is_plain_root(naming.old_root)
        neighbour = next(self._neighbours(outline), None) if is_script or leaves_root else None
        if not neighbour:
            return
        name, file, line = neighbour
        if leaves_root:
            message = f"`{name}` can be imported only from `{naming.old_root}`. Move {file} into a package first."
            raise Refusal(message, path, line)
        advice = f"Run it as `python -m {naming.names.new}`."
        self.notes.append(f"{self._route.files[path]}:{line}: this script no longer has `{name}` beside it. {advice}")

    def _neighbours(self, outline: Outline) -> Iterator[tuple[str, str, int]]:
        """The name, file and line of each absolute import of something that stays under the old root."""
        modules = self._project.modules
        for statement in outline.imports:
            if isinstance(statement, ast.Import):
                names = [alias.name for alias in statement.names]
            else:
                names = [statement.module] if statement.module and not statement.level else []
            for name in names:
                file = modules.find(name, outline.source.path)
                if file and file not in self._route.files and modules.root_of(file) == self.naming.old_root:
                    yield name, file, statement.lineno

    def _note_what_changes(self, moved: list[Outline]) -> None:
        old, new = self.naming.names
        if self.naming.new_root != self.naming.old_root:
            self.notes.append(f"`{new}` is imported from {self.naming.new_root or '.'}/, which must be on the path.")
        places = [f"{self._route.files[one.source.path]}:{line}" for one in moved for line in own_name_uses(one)[:1]]
        if old != new:
            self._note_places(places, f"`__name__`, and so a logger's name, now begins with `{new}`.")

    def _note_new_file(self, outlines: list[Outline]) -> None:
        uses = ((one.source.path, line) for one in outlines for line in own_file_uses(self.naming, one)[:1])
        places = [f"{self._route.moved(path)}:{line}" for path, line in uses]
        self._note_places(places, "`__file__` now gives the new place. See that what is found from it is still there.")

    def _note_places(self, places: list[str], message: str) -> None:
        if places:
            more = f" and {len(places) - 1} more" if places[1:] else ""
            self.notes.append(f"{places[0]}{more}: {message}")

    def _note_computed_imports(self) -> None:
        old, new = self.naming.names
        package = parent_of(old)
        if old == new or not package:
            return
        for path in self._project.mentioning("import_module", "iter_modules", "walk_packages"):
            data = self._project.read(path) or b""
            is_inside = self._project.modules.package_of(path) == package and path not in self._route.files
            lead = rb"(?:%b)?\." % re.escape(package.encode()) if is_inside else re.escape(package.encode()) + rb"\."
            listed = rb"|(?:iter_modules|walk_packages)\(" if is_inside else b""
            if found := re.search(rb"""import_module\(\s*f?["']%b(?:[{%%]|["']\s*\+)%b""" % (lead, listed), data):
                line = data.count(b"\n", 0, found.start()) + 1
                self.notes.append(
                    f"{path}:{line}: picks modules of `{package}` at run time. See that it needs no `{old}`."
                )


def _imports_from(outline: Outline, module: str) -> bool:
    aliases = (alias for statement in outline.imports for alias in statement.names)
    return any(is_within(outline.meaning(alias), module) or is_within(alias.name, module) for alias in aliases)


def _is_unbound(outline: Outline, name: str) -> bool:
    return any(node.id == name and not outline.binders(name, node) for node in outline.names)


def _names_wanted(outline: Outline) -> Iterator[str]:
    """Every dotted name that the file reaches for, with its beginnings."""
    names = {outline.meaning(alias) for statement in outline.imports for alias in statement.names}
    names |= {name for chain in outline.chains for name in outline.meanings(chain)}
    names |= {str(node.value) for node in outline.strings if re.fullmatch(r"[\w.]+", str(node.value))}
    for name in names | _reached_indirectly(outline):
        while name:
            yield name
            name = parent_of(name)


def _reached_indirectly(outline: Outline) -> set[str]:
    """Attributes that come through `import *`, or are named by a string as in `getattr(module, "name")`."""
    found = set()
    stars = [outline.meaning(node)[:-2] for node in outline.bindings.get("*", ()) if isinstance(node, ast.alias)]
    if stars:
        found |= {f"{star}.{node.id}" for node in outline.names if node.id not in outline.bindings for star in stars}
    for chain in outline.chains:
        call = outline.call_around(chain.node)
        if call and last_name(call) in ("getattr", "setattr", "hasattr", "delattr", "object"):
            name = string_value(call.args[1]) if call.args[1:] and call.args[0] is chain.node else None
            found |= {f"{holder}.{name}" for holder in outline.meanings(chain) if name}
    for node in outline.strings:
        call = outline.call_around(node)
        if call and last_name(call) == "__import__":  # the other strings are its `fromlist`
            found |= {f"{node.value!s}.{name}" for name in map(string_value, ast.walk(call)) if name}
    return found
