"""Keeps in the wheel what setuptools put there: `packages`, `py_modules`, `scripts` and package data."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from splitter.manifests.discovery import add_to_table
from splitter.manifests.document import Setting, SettingsFile
from splitter.manifests.new_files import FILE_GLOB, NewFiles, inside, joined, top_part
from splitter.manifests.tools import follow_list
from splitter.project.modules import dotted, lineage

# What setuptools passes over when it looks for the code by itself.
_NOT_DISCOVERED = {"setup", "conftest", "test", "tests", "example", "examples", "noxfile", "tasks", "manage"}
_NOT_DISCOVERED |= {"build", "ci", "bin", "doc", "docs", "scripts", "tools", "util", "utils", "benchmark", "benchmarks"}
_FIND_TABLE = re.compile(rb"^[ \t]*\[tool\.setuptools\.packages\.find\]", re.M)
"""It may be empty, and then has no setting to show for itself."""


class SetuptoolsLists:
    """`documents` are the `pyproject.toml`, `setup.cfg` and `setup.py` of one folder, which complete each other."""

    def __init__(self, documents: Sequence[SettingsFile], files: NewFiles) -> None:
        self._documents = documents
        self._files = files
        self._folder = documents[0].folder
        self._folders = self._package_folders()

    def follow(self) -> None:
        shipped = [origin for origin in self._files.of if origin.endswith(".py") and self._is_shipped(origin)]
        scripts = [origin for origin in self._files.of if inside(origin, self._folder) in self._scripts()]
        self._follow_data()
        self._follow_scripts()
        has_list = any(self._all(option) or self._computed(option) for option in ("packages", "py-modules"))
        if not (has_list or self._finds() or scripts):
            self._follow_discovery()
            return
        for origin in dict.fromkeys([*shipped, *scripts]):
            for new_file in self._files.of[origin]:
                if origin in shipped or new_file != self._files.renamed.get(origin):
                    self._ship(new_file, origin)
        self._drop_what_is_gone()
        self._note_computed(shipped)

    def _all(self, *key: str) -> list[tuple[SettingsFile, Setting]]:
        found = ((document, setting) for document in self._documents for setting in document.settings)
        return [(document, setting) for document, setting in found if setting.is_at("setuptools", *key)]

    def _under(self, *key: str) -> list[tuple[SettingsFile, Setting]]:
        """The settings directly inside a table."""
        found = ((document, setting) for document in self._documents for setting in document.settings)
        return [pair for pair in found if pair[1].is_at("setuptools", *key, pair[1].key[-1].replace("_", "-"))]

    def _texts(self, *key: str) -> list[str]:
        return [text for _, setting in self._all(*key) for text in setting.texts]

    def _scripts(self) -> list[str]:
        return [posixpath.normpath(text) for text in self._texts("scripts") + self._texts("script-files")]

    def _finds(self) -> bool:
        in_toml = any(_FIND_TABLE.search(document.data) for document in self._documents)
        asked = self._all("packages", "find") or self._under("packages", "find")
        return bool(
            in_toml or asked or any(text.startswith("find") and ":" in text for text in self._texts("packages"))
        )

    def _package_folders(self) -> dict[str, str]:
        """Where each package lies; the empty name stands for all others."""
        folders = {"": next(iter(self._texts("packages", "find", "where")), "")}
        folders |= {setting.key[-1]: text for _, setting in self._under("package-dir") for text in setting.texts}
        for document, setting in self._all("package-dir"):
            if setting.form == "words":
                lines = document.data[slice(*setting.value)].decode(errors="replace").replace(",", "\n").splitlines()
                pairs = (line.partition("=") for line in lines if "=" in line)
                folders |= {name.strip(): folder.strip() for name, _, folder in pairs}
        return {name: joined(self._folder, folder) for name, folder in folders.items()}

    def _name(self, path: str) -> str | None:
        """The dotted name that a file or folder has in the wheel."""
        for package, folder in sorted(self._folders.items(), key=lambda item: -len(item[1])):
            if path == folder or inside(path, folder):
                return ".".join(filter(None, [package, dotted(path, folder)]))
        return None

    def _path(self, name: str) -> str:
        package = max((known for known in self._folders if f"{name}.".startswith(f"{known}.") or not known), key=len)
        return joined(self._folders[package], name.removeprefix(package).lstrip(".").replace(".", "/"))

    def _is_excluded(self, package: str) -> bool:
        return any(fnmatchcase(package, pattern) for pattern in self._texts("packages", "find", "exclude"))

    def _is_shipped(self, path: str) -> bool:
        package = self._name(posixpath.dirname(path))
        is_init = posixpath.basename(path) == "__init__.py"
        if (not is_init and self._name(path) in self._texts("py-modules")) or package in self._texts("packages"):
            return True
        if not package or not self._finds() or self._is_excluded(package):
            return False
        return any(fnmatchcase(package, pattern) for pattern in self._texts("packages", "find", "include") or ["*"])

    def _ship(self, new_file: str, origin: str) -> None:
        name, folder = self._name(new_file), posixpath.dirname(new_file)
        if self._is_shipped(new_file):
            return
        is_mapped = self._name(origin) != self._files.project.modules.name_of(origin) and self._is_shipped(origin)
        if not name or (name != self._files.later.modules.name_of(new_file) and not is_mapped):
            self._warn(new_file, origin)
        elif not self._name(folder) or not self._files.is_new_folder(folder):
            self._add("py-modules", name)
            self._ship_inits(folder, origin)
        else:
            self._ship_inits(folder, origin)
            self._ship_package(new_file, origin)

    def _ship_inits(self, folder: str, origin: str) -> None:
        for ancestor in reversed(lineage(folder)):
            if (init := f"{ancestor}/__init__.py") in self._files.created and self._name(ancestor):
                self._ship_package(init, origin)

    def _ship_package(self, new_file: str, origin: str) -> None:
        package = self._name(posixpath.dirname(new_file)) or ""
        if self._is_shipped(new_file):
            return
        if not self._finds():
            self._add("packages", package)
        elif self._is_excluded(package):
            self._warn(new_file, origin)
        else:
            document, setting = self._all("packages", "find", "include")[0]
            document.append(setting, package)

    def _warn(self, new_file: str, origin: str) -> None:
        self._files.notes.append(
            f"{self._documents[0].path}: the wheel has {origin} but would lack {new_file}. List it."
        )

    def _add(self, option: str, name: str) -> None:
        present = self._all(option)
        if lists := [pair for pair in present if pair[1].form != "other"]:
            lists[0][0].append(lists[0][1], name)
            return
        others = (pair for key in ("packages", "py-modules", "scripts", "script-files") for pair in self._all(key))
        document, setting = next(iter(present or others), (self._documents[0], None))
        if present and setting and document.path.endswith(".py"):
            computed = document.data[slice(*setting.value)]
            document.replace(setting.value, b"[*" + computed + b", " + document.listed([name])[1:])
        elif setting:
            document.add_beside(setting, option if document.path.endswith("toml") else option.replace("-", "_"), [name])
        else:
            add_to_table(document, self._files, "tool.setuptools", f"{option} = ".encode() + document.listed([name]))

    def _drop_what_is_gone(self) -> None:
        def is_gone(option: str, name: str) -> bool:
            if option == "packages":
                return self._files.is_emptied(self._path(name))
            return f"{self._path(name)}.py" in self._files.gone

        for option in ("packages", "py-modules"):
            for document, setting in reversed(self._all(option)):
                kept = [[] if is_gone(option, name) else [name] for name in setting.texts]
                start, end = setting.name.whole
                # An empty list would only puzzle the next reader.
                if kept and not any(kept) and start <= setting.value[0] < end and len(self._all(option)) == 1:
                    document.replace_entry(setting.name, [])
                else:
                    document.replace_entries(setting, kept)

    def _note_computed(self, shipped: list[str]) -> None:
        unknown = [new_file for origin, new in self._files.of.items() if origin not in shipped for new_file in new]
        folders = [
            posixpath.dirname(new_file) for new_file in unknown if self._name(new_file) and new_file.endswith(".py")
        ]
        adds_package = not self._finds() and any(map(self._files.is_new_folder, folders))
        adds_module = folders and any(not self._name(posixpath.dirname(origin)) for origin in self._files.of)
        for option, matters in (("packages", adds_package), ("py-modules", adds_module)):
            for place, name in self._computed(option) if matters else ():
                self._files.notes.append(f"{place}: `{name}` is computed. Check that it has the new files.")

    def _computed(self, option: str) -> list[tuple[str, str]]:
        """The places where a list is given in a way that can't be read, each with its name there."""
        if given := self._all(option):
            return [
                (each.where(setting.value[0]), setting.key[-1]) for each, setting in given if setting.form == "other"
            ]
        # `setup.py` is a program, and may get its arguments to `setup()` in any way.
        last, name = self._documents[-1], option.replace("-", "_")
        found = re.search(rb"""^[^#\n]*\b%b\b["'\]]*\s*[=:]""" % name.encode(), last.data, re.M)
        return [(last.where(found.start()), name)] if found and last.path.endswith(".py") else []

    def _follow_scripts(self) -> None:
        for option in ("scripts", "script-files"):
            for document, setting in reversed(self._all(option)):
                paths = [self._files.renamed.get(joined(self._folder, text), "") for text in setting.texts]
                moved = [None if path.endswith("__init__.py") else inside(path, self._folder) for path in paths]
                document.understood += [old for old, path in zip(setting.texts, paths, strict=True) if not path]
                document.replace_entries(setting, [[new or old] for new, old in zip(moved, setting.texts, strict=True)])

    def _follow_data(self) -> None:
        for document, setting in reversed(self._under("package-data")):
            package = setting.key[-1]
            if package in ("", "*"):
                packages = (posixpath.dirname(origin) for origin in self._files.of if origin.endswith(".pyi"))
                base = next(packages, None)
                if base is None or all(text.startswith("*") for text in setting.texts):
                    continue
            else:
                base = self._path(package)
            old, new = self._files.moved_folder or ("", "")
            if old and (base == old or inside(base, old)) and (name := self._name(new + base[len(old) :])):
                needs_quotes = document.path.endswith(".toml") and setting.name.place[0] == setting.name.whole[0]
                document.replace_entry(setting.name, [f'"{name}"' if needs_quotes and "." in name else name])
            else:
                follow_list(document, setting, self._files, base, FILE_GLOB)

    def _follow_discovery(self) -> None:
        """Adds a list where there is none: setuptools finds a flat layout's one top-level module, and fails on two."""
        pyproject = self._documents[0]
        named = [pair for pair in self._all("name") if pair[1].form != "other"]
        if not (named or pyproject.find("project", "name")) or self._folders[""] != self._folder:
            return
        before, after = (self._discovered(project.python_paths) for project in (self._files.project, self._files.later))
        if len(before) != 1 or "src" in before:
            return
        origins = [origin for origin in self._files.of if self._top(origin) in before]
        tops = {
            self._top(new_file) for origin in origins for new_file in self._files.of[origin] if new_file.endswith(".py")
        }
        if not origins or (len(after) == 1 and tops <= after):
            return
        paths = [path for path in self._files.later.python_paths if self._top(path) in tops | before]
        modules = sorted(top.removesuffix(".py") for top in map(self._top, paths) if top.endswith(".py"))
        packages = sorted({package for path in paths if (package := self._name(posixpath.dirname(path)))})
        for option, names in (("packages", packages), ("py-modules", modules)):
            if names and pyproject.find("project", "name"):
                add_to_table(
                    pyproject, self._files, "tool.setuptools", f"{option} = ".encode() + pyproject.listed(names)
                )
            elif names:
                document, setting = self._all("name")[0]
                document.add_beside(setting, option.replace("-", "_"), names)

    def _top(self, path: str) -> str:
        return top_part(path, self._folder)

    def _discovered(self, paths: Sequence[str]) -> set[str]:
        tops = {top for top in map(self._top, paths) if top[:1].isalpha()}
        tops = {top for top in tops if top.removesuffix(".py") not in _NOT_DISCOVERED}
        return {top for top in tops if not top.endswith(".py")} or tops
