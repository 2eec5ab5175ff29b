"""Writes the new text of every file that a move of a Python module or package concerns."""

import ast
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from splitter.errors import Refusal
from splitter.facts.computed_imports import computed_imports_of
from splitter.facts.places import line_of
from splitter.manifests.new_files import inside
from splitter.model.statements import is_main_guard, last_name, string_value
from splitter.phrases import quoted, some_of
from splitter.project import Project
from splitter.project.modules import is_within, leaf_of, parent_of
from splitter.project.risks import RiskKind
from splitter.project.source import splice
from splitter.relocation.finders import find_warnings
from splitter.relocation.importers import ImporterRewrite
from splitter.relocation.location import own_file_uses, own_name_uses, pin_location, renamed_applications
from splitter.relocation.naming import Naming, Renaming
from splitter.relocation.references import FileReferences
from splitter.relocation.route import PYTHON_SUFFIXES, Route
from splitter.relocation.strings import SETTINGS_SUFFIXES, Mention, Strings, fixed_names
from splitter.relocation.surroundings import surroundings
from splitter.rewrite.retargeting import Retargeter, lazy_modules
from splitter.style import project_style
from splitter.templates.shims import module_shim

_WRITTEN_BY_TOOLS = r"splitter-(plan|baseline)|\.(dist|egg)-info/"
_LISTS_MODULES = re.compile(rb"(?:iter_modules|walk_packages)\(")
_SCRIPT_SUFFIXES = (".pyw", ".wsgi", ".tac")
_PYTHON_SHEBANG = re.compile(rb"#![^\n]*(?:python|pypy|\buv run)")


class ModuleMove:
    def __init__(self, project: Project, route: Route) -> None:
        self._project = project
        self._route = route
        self.naming = Naming(project, route)
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.listed_lines: set[tuple[str, int]] = set()
        """The lines with strings that were left, by their new paths."""

    def edited(self) -> dict[str, bytes]:
        """The new bytes of each file that changes, by its old path."""
        self.naming.check_new_name()
        files = self._files()
        moved = [file for file in files if file.source.path in self._route.files]
        reached = {name for file in files for name in _names_reached(file)}
        fixed = fixed_names(files, moved)
        strings = {self.naming.names: Strings(self.naming, self.naming.names, fixed)}
        texts = self._edited_settings(strings[self.naming.names])
        for file in files:
            source, package = file.source, self.naming.package_after(file.source.path)
            edits = pin_location(self.naming, file) if file in moved else []
            editor = Retargeter(source, package, style=project_style(self._project, source.path).rendering(source))
            for renaming in self._renamings(file):
                edits += ImporterRewrite(self.naming, file, renaming, reached, editor).edits()
                edits += strings.setdefault(renaming, Strings(self.naming, renaming, fixed)).in_code(file)
            if self._must_keep_attribute(file, files):
                edits += ImporterRewrite(self.naming, file, self.naming.names, reached, editor).keep_attribute()
            if edits := [*edits, *editor.edits()]:
                texts[source.path] = source.encode(splice(source.data, dict.fromkeys(edits)))
        for file in moved:
            self._check_neighbours(file)
        self._note_strings(list(strings.values()))
        self._note_what_changes(moved)
        self._note_new_file(files)
        self._note_computed_imports()
        self._note_lazy_modules(files)
        self.warnings += dict.fromkeys([*find_warnings(self.naming, moved), *surroundings(self.naming)])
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

    def _files(self) -> list[FileReferences]:
        """The moved files, those that could name the module, and those that could reach it through one of them."""
        old, leaf = self._route.old, leaf_of(self.naming.names.old)
        moved = [path for path in self._route.files if path.endswith(PYTHON_SUFFIXES)]
        near = direct = self._having([*self._project.mentioning(leaf), *self._scripts(leaf)], {leaf})
        folder = posixpath.dirname(old)
        if self._project.modules.is_package(folder):
            named = set(self._having(near, {posixpath.basename(folder)}))
            direct = [path for path in near if path in named or inside(path, folder)]
            direct.append(f"{folder}/__init__.py".lstrip("/"))  # it may have to keep the module as an attribute
        files = list(self._parsed(dict.fromkeys([*moved, *direct])))
        holders = (file.source.path for file in files if file.variables.global_binders(leaf))
        stems = {leaf_of(self._project.modules.name_of(path)) for path in holders}
        return [*files, *self._parsed(self._having(sorted(set(near) - {*moved, *direct}), stems))]

    def _having(self, paths: list[str], words: set[str]) -> list[str]:
        # With the look-behind last, the search can skip to the words themselves.
        escaped = (re.escape(os.fsencode(word)) for word in words)
        word = re.compile(b"|".join(rb"%b\b(?<!\w%b)" % (each, each) for each in escaped))
        return [path for path in paths if words and word.search(self._project.read(path) or b"")]

    def _scripts(self, word: str) -> Iterator[str]:
        """The Python files without that suffix which hold a word."""
        for path in self._project.paths():
            has_suffix = path.endswith(_SCRIPT_SUFFIXES)
            data = self._project.read_text(path) if has_suffix or "." not in posixpath.basename(path) else b""
            if (has_suffix or _PYTHON_SHEBANG.match(data)) and os.fsencode(word) in data:
                yield path

    def _parsed(self, paths: Iterable[str]) -> Iterator[FileReferences]:
        for path in paths:
            try:
                yield self.naming.references(path)
            except Refusal as error:
                if path == self._route.old:
                    raise
                self.warnings.append(f"{path}:{error.line}: this file doesn't parse, so it was left as it is.")

    def _renamings(self, file: FileReferences) -> list[Renaming]:
        """The names that this file could be using. Its own relative imports follow the first."""
        found = self.naming.renamings(file.source.path)
        if file.source.path in self._route.files:
            return [self.naming.names]
        return [each for each in found if each.old == self.naming.names.old or _imports_from(file, each.old)]

    def _edited_settings(self, strings: Strings) -> dict[str, bytes]:
        texts = {}
        for path in self._project.mentioning(self.naming.names.old, suffixes=SETTINGS_SUFFIXES):
            data = self._project.read(path) or b""
            if not re.search(_WRITTEN_BY_TOOLS, path) and (edits := strings.in_settings(path, data)):
                texts[path] = splice(data, edits)
        return texts

    def _must_keep_attribute(self, file: FileReferences, files: list[FileReferences]) -> bool:
        """Whether code counts on the module being bound in its package, without an import to rewrite."""
        old, new = self.naming.names
        leaf = leaf_of(old)
        if (
            file is not self.naming.init_of(self._route.old)
            or is_within(new, old)
            or file.variables.global_binders(leaf)
        ):
            return False
        if leaf in file.listed_in_all or _is_unbound(file, leaf):
            return True
        return any(old in _reached_indirectly(other) for other in files)

    def _check_neighbours(self, file: FileReferences) -> None:
        """Refuses or warns where a script imports the files beside it by their bare names, and leaves them."""
        naming, path = self.naming, file.source.path
        stays_beside = posixpath.dirname(self._route.files[path]) == posixpath.dirname(path)
        is_script = any(map(is_main_guard, file.source.tree.body)) and not file.package and not stays_beside
        leaves_root = naming.new_root != naming.old_root and not self._project.modules.is_plain_root(naming.old_root)
        neighbour = next(self._neighbours(file), None) if is_script or leaves_root else None
        if not neighbour:
            return
        name, found, line = neighbour
        if leaves_root:
            message = f"`{name}` can be imported only from `{naming.old_root}`. Move {found} into a package first."
            raise Refusal(message, path, line)
        advice = f"Run it as `python -m {naming.names.new}`."
        self.warnings.append(
            f"{self._route.files[path]}:{line}: this script no longer has `{name}` beside it. {advice}"
        )

    def _neighbours(self, file: FileReferences) -> Iterator[tuple[str, str, int]]:
        """The name, file and line of each absolute import of something that stays under the old root."""
        modules = self._project.modules
        for each in (each for each in file.imports.values() if not each.relative):
            found = modules.find(each.module, file.source.path)
            if found and found not in self._route.files and modules.root_of(found) == self.naming.old_root:
                yield each.module, found, each.line

    def _note_strings(self, strings: list[Strings]) -> None:
        allow, new = self._project.settings.allow, self.naming.names.new
        left = [each for one in strings for each in one.left]
        self.listed_lines = {(self._route.moved(each.path), each.line) for each in left}
        for place, names in self._by_file(each for one in strings for each in one.rewritten):
            self.notes.append(f"{place}: rewrote the string {names}.")
        for place, names in self._by_file(each for each in left if not allow.covers(RiskKind.STRING, each.text)):
            self.warnings.append(
                f"{place}: left the string {names}, which nothing seems to import. If something does, write `{new}`."
            )

    def _by_file(self, mentions: Iterable[Mention]) -> Iterator[tuple[str, str]]:
        """For each file, its path with all the lines, and some of the strings."""
        for path, group in groupby(sorted(set(mentions)), key=lambda mention: mention.path):
            own = list(group)
            lines = ", ".join(dict.fromkeys(str(mention.line) for mention in own))
            yield f"{self._route.moved(path)}:{lines}", some_of(quoted(dict.fromkeys(each.text for each in own)), 3)

    def _note_lazy_modules(self, files: list[FileReferences]) -> None:
        """Warns where `from a import b` was lazy because `a` is listed, and the move changes `a`."""
        old, new = self.naming.names
        for file in files if parent_of(old) != parent_of(new) else ():
            listed = lazy_modules(file.source)
            takes_it = any(each.member and each.target == old for each in file.imports.values())
            if takes_it and parent_of(old) in listed and (parent_of(new) or new) not in listed:
                place = f"{self._route.moved(file.source.path)}:{listed[parent_of(old)]}"
                self.warnings.append(f"{place}: add `{parent_of(new) or new}` here, or its import is no longer lazy.")

    def _note_what_changes(self, moved: list[FileReferences]) -> None:
        old, new = self.naming.names
        if self.naming.new_root != self.naming.old_root:
            self.notes.append(f"`{new}` is imported from {self.naming.new_root or '.'}/, which must be on the path.")
        for find_lines, message in (
            (own_name_uses, f"`__name__`, and so a logger's name, now begins with `{new}`."),
            (
                renamed_applications,
                f"the application is now given `{parent_of(old)}` for `__name__`, so that it still finds its templates "
                f"and other files. Its `name`, and its logger's, is that too, where it was `{old}`.",
            ),
        ):
            lines = ((file.source.path, line) for file in moved for line in find_lines(self.naming, file)[:1])
            self._note_places([f"{self._route.files[path]}:{line}" for path, line in lines if old != new], message)

    def _note_new_file(self, files: list[FileReferences]) -> None:
        uses = ((one.source.path, line) for one in files for line in own_file_uses(self.naming, one)[:1])
        places = [f"{self._route.moved(path)}:{line}" for path, line in uses]
        self._note_places(places, "`__file__` now gives the new place. See that what is found from it is still there.")

    def _note_places(self, places: list[str], message: str) -> None:
        if places:
            more = f" and {len(places) - 1} more" if places[1:] else ""
            self.warnings.append(f"{places[0]}{more}: {message}")

    def _note_computed_imports(self) -> None:
        old, new = self.naming.names
        package = parent_of(old)
        if old == new or not package:
            return
        places = list(computed_imports_of(self._project, self._route.old + "/__init__.py" * self._route.is_folder))
        for path in self._project.mentioning("iter_modules(", "walk_packages("):
            if self._project.modules.package_of(path) == package:
                data = self._project.read(path) or b""
                places += [(path, line_of(data, found.start())) for found in _LISTS_MODULES.finditer(data)]
        for path, line in dict(reversed(places)).items():
            if path not in self._route.files:
                self.warnings.append(
                    f"{path}:{line}: picks modules of `{package}` at run time. See that it needs no `{old}`."
                )


def _imports_from(file: FileReferences, module: str) -> bool:
    return any(is_within(each.target, module) for each in file.imports.values())


def _is_unbound(file: FileReferences, name: str) -> bool:
    return any(node.id == name and not file.variables.binders(name, node) for node in file.names)


def _names_reached(file: FileReferences) -> Iterator[str]:
    """Every dotted name that the file reaches for, with its beginnings."""
    names = {each.meaning for each in file.imports.values()}
    names |= {name for chain in file.chains for name in chain.meanings}
    names |= {str(node.value) for node in file.strings if re.fullmatch(r"[\w.]+", str(node.value))}
    for name in names | _reached_indirectly(file):
        while name:
            yield name
            name = parent_of(name)


def _reached_indirectly(file: FileReferences) -> set[str]:
    """Attributes that come through `import *`, or are named by a string as in `getattr(module, "name")`."""
    found = set()
    stars = [each.module for each in file.imports.values() if each.name == "*"]
    if stars:
        found |= {
            f"{star}.{node.id}" for node in file.names if node.id not in file.variables.bindings for star in stars
        }
    for chain in file.chains:
        call = file.call_around(chain.node)
        if call and last_name(call) in ("getattr", "setattr", "hasattr", "delattr", "object"):
            name = string_value(call.args[1]) if call.args[1:] and call.args[0] is chain.node else None
            found |= {f"{holder}.{name}" for holder in chain.meanings if name}
    for node in file.strings:
        call = file.call_around(node)
        if call and last_name(call) == "__import__":  # the other strings are its `fromlist`
            found |= {f"{node.value!s}.{name}" for name in map(string_value, ast.walk(call)) if name}
    return found
