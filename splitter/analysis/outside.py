"""Finding the files that use a module, directly or through another that imports it."""

import re
from collections import defaultdict
from dataclasses import dataclass

from splitter.analysis.importer import Importer, Write, read_importer
from splitter.analysis.library import is_standard
from splitter.errors import SplitterError
from splitter.project import Project

_LOADS_A_FILE = re.compile(rb"run_path|spec_from_file_location|SourceFileLoader|load_source|exec\(")


@dataclass(frozen=True)
class Outside:
    importers: tuple[Importer, ...]
    unreadable: tuple[str, ...]
    """Files that seem to import the module, and don't parse."""
    is_loaded_by_path: bool

    @property
    def listing(self) -> str | None:
        """The first place that lists the module's names."""
        return next((f"{each.path}:{each.listing}" for each in self.importers if each.listing), None)

    @property
    def fresh_import(self) -> str | None:
        """The first place that makes a second copy of the module."""
        return next((f"{each.path}:{each.fresh_import}" for each in self.importers if each.fresh_import), None)

    def writes_by_name(self) -> dict[str, list[tuple[Importer, Write]]]:
        found = defaultdict(list)
        for importer in self.importers:
            for write in importer.writes:
                found[write.name].append((importer, write))
        return dict(found)


def read_outside(project: Project, path: str) -> Outside:
    """The module's own file is among the importers if it imports or patches itself."""
    word = project.modules.name_of(path).rpartition(".")[2]
    candidates = _files_mentioning(project, word)
    if path.endswith("__init__.py"):
        candidates |= {each for each in project.python_paths if each.startswith(path.removesuffix("__init__.py"))}
    importers = _read_all(project, path, candidates, frozenset())
    # A module that is imported is thereby offered again, as `importer.alias`.
    relayed = {
        (project.modules.name_of(importer.path), name)
        for importer in importers.values()
        if importer
        for name in importer.module_names
    }
    second_hand = {
        each
        for module, name in relayed
        if module and f"{module}.{name}" != project.modules.name_of(path)
        for each in (candidates if name == word else project.mentioning(module.rpartition(".")[2]))
        if _relay(module, name).search(project.read(each) or b"")
    }
    importers |= _read_all(project, path, second_hand, frozenset(map(".".join, relayed)))
    unreadable = re.compile(rb"(?m)^\s*(from|import)\b.*\b" + re.escape(word.encode()) + rb"\b")
    broken = (each for each, importer in importers.items() if importer is None)
    return Outside(
        tuple(importer for _, importer in sorted(importers.items()) if importer and importer.is_involved),
        tuple(each for each in broken if unreadable.search(project.read(each) or b"")),
        any(_loads_by_path(project, each, path) for each in candidates),
    )


def _loads_by_path(project: Project, user: str, path: str) -> bool:
    """Whether a file runs the module by its path, or imports it as a bare neighbour though it lies in a package."""
    (folder, _, name), text = path.rpartition("/"), project.read(user) or b""
    if name == "__init__.py":
        return False
    stem = name.removesuffix(".py")
    bare = user.rpartition("/")[0] == folder and re.search(rf"(?m)^(from {stem} import|import {stem}\b)".encode(), text)
    if bare and not is_standard(stem) and project.modules.find(stem, user) is None:
        return True
    return bool(re.search(rb"[\"'/]" + re.escape(name.encode()) + rb"[\"']", text) and _LOADS_A_FILE.search(text))


def _files_mentioning(project: Project, word: str) -> set[str]:
    mention = re.compile(rb"(?:[.,(/\"'\n][ \t]*|(?:import|from)[ \t]+)" + re.escape(word.encode()) + rb"\b")
    return {
        each for each in project.mentioning(word) if _may_mention(project.read(each) or b"", word.encode(), mention)
    }


def _relay(module: str, name: str) -> re.Pattern[bytes]:
    last = re.escape(module.rpartition(".")[2])
    return re.compile(rf"\b{last}(\.{name}\b| +import +(\([^)]*|.*)\b{name}\b)".encode())


def _read_all(project: Project, path: str, files: set[str], relayed: frozenset[str]) -> dict[str, Importer | None]:
    """`None` for a file that doesn't parse."""
    found: dict[str, Importer | None] = {}
    for file in sorted(files):
        try:
            found[file] = read_importer(project, path, project.source(file), relayed)
        except SplitterError:
            found[file] = None
    return found


def _may_mention(data: bytes, word: bytes, mention: re.Pattern[bytes]) -> bool:
    position = data.find(word)
    while position >= 0:
        if mention.search(data, max(position - 40, 0), position + len(word) + 1):
            return True
        position = data.find(word, position + 1)
    return False
