"""Finds the files that use a module, directly or through another that imports it."""

import re
from collections import defaultdict
from typing import NamedTuple

from splitter.errors import SplitterError
from splitter.facts.importer import Importer, Write, read_importer
from splitter.facts.trail import follow_trail
from splitter.model.library import is_standard
from splitter.model.text_search import word_before
from splitter.project import Project, once_per_project
from splitter.project.modules import leaf_of

_BEFORE_A_MODULE = (b".", b",", b"(", b"/", b'"', b"'", b"\n", b"import", b"from")


class Outside(NamedTuple):
    importers: tuple[Importer, ...]
    unreadable: dict[str, int]
    """Files that seem to import the module and don't parse, each with the line of that import."""
    loader: str | None
    """What runs the module from its file without importing it."""
    is_loaded_by_path: bool
    """Whether the module may run while its import root is not on `sys.path`."""

    @property
    def listing(self) -> str | None:
        """The first place that lists the module's names."""
        return next((f"{each.path}:{each.listing}" for each in self.importers if each.listing), None)

    @property
    def finder_of_files(self) -> str | None:
        """The first place that looks into the module's folder."""
        return next((f"{each.path}:{each.finds_files}" for each in self.importers if each.finds_files), None)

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
    """Reads the files that use a module. Its own file is among them if it imports or patches itself."""
    word, candidates = leaf_of(project.modules.name_of(path)), _candidates(project, path)
    importers = read_users(project, path)
    readable = {each: importer for each, importer in importers.items() if importer}
    involved = [each for _, each in sorted(follow_trail(project, path, readable).items()) if each.is_involved]
    statement = re.compile(rb"(?m)^[ \t]*(from|import)\b.*\b" + re.escape(word.encode()) + rb"\b")
    broken = ((each, statement.search(project.read(each) or b"")) for each in importers if each not in readable)
    unreadable = {each: found.string.count(b"\n", 0, found.start()) + 1 for each, found in broken if found}
    loader = next((f"{each.path}:{each.load_by_path}" for each in involved if each.load_by_path), None)
    is_bare = any(_imports_as_neighbour(project, each, path) for each in candidates)
    return Outside(tuple(involved), unreadable, loader, bool(loader) or is_bare)


def users_holding(project: Project, path: str, *words: str) -> Outside:
    """Reads only the direct users that hold one of some words, for a question that the others can't bear on."""
    files = sorted(_candidates(project, path).intersection(project.mentioning(*words)))
    found = (_read_user(project, path, file, frozenset()) for file in files)
    return Outside(tuple(each for each in found if each and each.is_involved), {}, None, False)


def read_users(project: Project, path: str) -> dict[str, Importer | None]:
    """Reads each file that may use a module. Making mixins in the module leaves the other files' readings valid."""
    importers = _direct_users(project, path)
    for each, relayed in second_hand_users(project, path).items():
        importers[each] = _read_user(project, path, each, frozenset(relayed))
    return importers


def _direct_users(project: Project, path: str) -> dict[str, Importer | None]:
    return {each: _read_user(project, path, each, frozenset()) for each in sorted(_candidates(project, path))}


def _read_user(project: Project, path: str, file: str, relayed: frozenset[str]) -> Importer | None:
    return _read(project if file == path else project.before_edit_of(path), path, file, relayed)


@once_per_project
def _candidates(project: Project, path: str) -> set[str]:
    candidates = _files_mentioning(project, leaf_of(project.modules.name_of(path)))
    if path.endswith("__init__.py"):
        candidates |= {each for each in project.python_paths if each.startswith(path.removesuffix("__init__.py"))}
    return candidates


def _imports_as_neighbour(project: Project, user: str, path: str) -> bool:
    """Whether a file imports the module by its bare name, though it lies in a package."""
    (folder, _, name), text = path.rpartition("/"), project.read(user) or b""
    stem = re.escape(name.removesuffix(".py"))
    bare = user.rpartition("/")[0] == folder and re.search(rf"(?m)^(from {stem} import|import {stem}\b)".encode(), text)
    return bool(bare) and not is_standard(stem) and project.modules.find(stem, user) is None


def _files_mentioning(project: Project, word: str) -> set[str]:
    return {each for each in project.mentioning(word) if _may_mention(project.read(each) or b"", word.encode())}


@once_per_project
def second_hand_users(project: Project, path: str) -> dict[str, set[str]]:
    """Gives each file the names such as `importer.alias` by which it may reach the module through an importer."""
    relayed: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for importer in filter(None, _direct_users(project, path).values()):
        module = project.modules.name_of(importer.path)
        for alias in importer.module_names:
            if module and f"{module}.{alias}" != project.modules.name_of(path):
                relayed[alias][leaf_of(module)].add(f"{module}.{alias}")
    users: dict[str, set[str]] = defaultdict(set)
    for alias, by_owner in relayed.items():
        for file in project.mentioning(alias):
            for owner in _owners_of(alias, project.read(file) or b"") & by_owner.keys():
                users[file] |= by_owner[owner]
    return users


def _owners_of(name: str, text: bytes) -> set[str]:
    """Finds each word that stands before `.name`, or before an `import` of the name."""
    word = re.escape(name.encode())
    uses = (rb"\.%b\b" % word, rb" import +(?:\([^)]*|.*)\b%b\b" % word)
    starts = (found.start() for use in uses for found in re.finditer(use, text))
    return {word_before(text, start) for start in starts} - {""}


@once_per_project
def _read(project: Project, path: str, file: str, relayed: frozenset[str]) -> Importer | None:
    """Reads one file; gives `None` if it doesn't parse."""
    try:
        importer = read_importer(project, path, project.source(file), relayed)
    except SplitterError:
        return None
    return None if importer.source.is_broken else importer


def _may_mention(data: bytes, word: bytes) -> bool:
    """Whether a word stands where it could name a module."""
    starts = (found.start() for found in re.finditer(rb"%b\b(?<!\w%b)" % (re.escape(word), re.escape(word)), data))
    leads = (data[max(start - 40, 0) : start].rstrip(b" \t") for start in starts)
    return any(lead.endswith(_BEFORE_A_MODULE) for lead in leads)
