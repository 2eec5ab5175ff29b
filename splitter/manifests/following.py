"""Which settings files a change concerns, the rules that each is read and updated by, and what is left to the user."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from splitter.manifests.discovery import follow_discovery
from splitter.manifests.document import Setting, SettingsFile, line_number
from splitter.manifests.formats import scan_ini, scan_setup, scan_toml
from splitter.manifests.lines import follow_attributes, follow_manifest, follow_owners, scan_lines
from splitter.manifests.mentions import PathFinder, line_around, working_mentions
from splitter.manifests.new_files import NewFiles, inside
from splitter.manifests.setuptools_lists import SetuptoolsLists
from splitter.manifests.tools import follow_tools, is_followed
from splitter.project import Project
from splitter.project.changes import FileChange


class _Format(NamedTuple):
    scan: Callable[[bytes], list[Setting]]
    follow: Callable[[SettingsFile, NewFiles], None] = follow_tools


_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")
_FORMATS = {
    "pyproject.toml": _Format(scan_toml),
    "setup.py": _Format(scan_setup),
    **dict.fromkeys(["ruff.toml", ".ruff.toml"], _Format(partial(scan_toml, tool=("ruff",)))),
    "hatch.toml": _Format(partial(scan_toml, tool=("hatch",))),
    "splitter.toml": _Format(partial(scan_toml, tool=("splitter",))),
    **dict.fromkeys(["setup.cfg", "tox.ini", ".flake8", "mypy.ini", ".mypy.ini", "pytest.ini"], _Format(scan_ini)),
    ".coveragerc": _Format(partial(scan_ini, tool=("coverage",))),
    "CODEOWNERS": _Format(scan_lines, follow_owners),
    ".gitattributes": _Format(scan_lines, follow_attributes),
    "MANIFEST.in": _Format(scan_lines, follow_manifest),
}
_ONLY_LISTED = (".pre-commit-config.yaml", ".pylintrc", "pylintrc", "pyrightconfig.json", ".isort.cfg", "codecov.yml")


def follow_files(
    project: Project, changes: Sequence[FileChange], moved_folder: tuple[str, str] | None = None
) -> tuple[list[FileChange], list[str]]:
    """Edits that have new files shipped, owned and checked as their origins were, and notes on what is left.

    An edit of a file that is in `changes` already builds on that change, and replaces it.
    """
    files = NewFiles(project, changes, moved_folder)
    if not files.of and not files.gone:
        return [], []
    documents = list(_documents(files))
    for _, beside in groupby(documents, key=lambda document: document.folder):
        if packaging := [document for document in beside if posixpath.basename(document.path) in _PACKAGING]:
            _follow_packaging(packaging, files)
    for document in documents:
        if known := _FORMATS.get(posixpath.basename(document.path)):
            known.follow(document, files)
    _note_the_rest(documents, files)
    edited = (document for document in documents if document.data != files.later.read(document.path))
    edits = [FileChange(document.path, project.read(document.path), document.data) for document in edited]
    return edits, list(dict.fromkeys(files.notes))


def is_settings_file(path: str) -> bool:
    """Whether `follow_files` updates it, or says what it could not."""
    return path.rpartition("/")[2] in _FORMATS or path.endswith(_ONLY_LISTED)


def unfollowable_paths(project: Project, path: str) -> list[tuple[str, int]]:
    """The files and lines that name `path`, and that `follow_files` couldn't update if it became a package."""
    finder = PathFinder(project, path)
    found = working_mentions(project, path)
    if not any(posixpath.basename(file) in _FORMATS for file, _ in found):
        return found
    text = project.read(path)
    package = FileChange(f"{path.removesuffix('.py')}/__init__.py", None, text, origin=path, renamed=True)
    edits = {edit.path: edit.after or b"" for edit in follow_files(project, [FileChange(path, text, None), package])[0]}

    def is_left(file: str, line: int) -> bool:
        """Whether the line, or one that an edit made of it, still names the file."""
        before, after = project.read(file) or b"", edits[file]
        naming = (line_around(after, offset) for offset in finder.offsets(file, after))
        return any(new == before.split(b"\n")[line - 1] or new not in before for new in naming)

    return [(file, line) for file, line in found if file not in edits or is_left(file, line)]


def followed_places(path: str, data: bytes) -> set[int]:
    """The offsets of the names in a file that `follow_files` looks after, and that nothing else should edit."""
    known = _FORMATS.get(posixpath.basename(path))
    places = set()
    for setting in known.scan(data) if known else ():
        tool, *rest = setting.key
        if tool == "setuptools" and rest and rest[0] not in ("dynamic", "entry_points", "cmdclass"):
            places |= {entry.place[0] for entry in (setting.name, *setting.entries)}
        elif is_followed(setting):
            places |= {entry.place[0] for entry in setting.entries}
    return places


def _documents(files: NewFiles) -> Iterator[SettingsFile]:
    """The settings files that can concern the change, folder by folder."""
    for path in sorted(filter(is_settings_file, files.later.paths()), key=posixpath.split):
        folder, name = posixpath.split(path)
        concerned = name == "CODEOWNERS" or any(inside(old, folder) for old in (*files.of, *files.gone))
        if concerned and path not in files.created:
            yield SettingsFile(
                path, files.later.read(path) or b"", _FORMATS[name].scan if name in _FORMATS else scan_lines
            )


def _follow_packaging(documents: list[SettingsFile], files: NewFiles) -> None:
    named = documents[0].find("build-system", "build-backend")
    backend = named.texts[0].partition(".")[0] if named and named.entries else "setuptools"
    if backend in ("hatchling", "poetry", "flit_core", "uv_build"):
        if files.later.read(posixpath.join(documents[0].folder, "hatch.toml")) is None:
            follow_discovery(documents[0], files, backend)
    elif backend == "setuptools" or any(each.key[0] == "setuptools" for one in documents for each in one.settings):
        SetuptoolsLists(documents, files).follow()


def _note_the_rest(documents: list[SettingsFile], files: NewFiles) -> None:
    """Points out the lines that name an origin, unless a rule has dealt with every one."""
    for origin, new_files in files.of.items():
        name = posixpath.basename(origin)
        stem = posixpath.splitext(name)[0].encode()
        for document in (document for document in documents if stem in document.data):
            lines = _lines_naming(PathFinder(files.project, origin), document)
            dealt_with = 0 if origin in files.gone else sum(text.endswith(name) for text in document.understood)
            if len(lines) > dealt_with:
                places = dict.fromkeys(files.widest(origin, new) for new in new_files)
                now = files.renamed.get(origin) or ", ".join(places)
                where = f"{document.path}:{', '.join(map(str, lines))}"
                files.notes.append(f"{where}: names {origin}. See whether it should name {now}.")


def _lines_naming(finder: PathFinder, document: SettingsFile) -> list[int]:
    data = document.data.replace(b"\\.", b".")  # regular expressions name files too
    offsets = finder.offsets(document.path, data)
    return [line_number(data, at) for at in offsets if not line_around(data, at).lstrip().startswith(b"#")]
