"""Files that name paths or modules: packaging lists, code owners, and the settings of linters and other tools."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

from splitter.changes import FileChange
from splitter.moving.manifests.document import Document, Setting
from splitter.moving.manifests.formats import scan_ini, scan_setup, scan_toml
from splitter.moving.manifests.lines import follow_attributes, follow_manifest, follow_owners, scan_lines
from splitter.moving.manifests.mentions import PathFinder, line_around, working_mentions
from splitter.moving.manifests.pieces import Pieces, inside
from splitter.moving.manifests.setuptools_lists import SetuptoolsLists
from splitter.moving.manifests.tools import follow_discovery, follow_tools, is_followed
from splitter.project import Project

_Format = tuple[Callable[[bytes], list[Setting]], Callable[[Document, Pieces], None]]
_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")
_FORMATS: dict[str, _Format] = {
    "pyproject.toml": (scan_toml, follow_tools),
    "setup.py": (scan_setup, follow_tools),
    **dict.fromkeys(["ruff.toml", ".ruff.toml"], (partial(scan_toml, tool=("ruff",)), follow_tools)),
    "hatch.toml": (partial(scan_toml, tool=("hatch",)), follow_tools),
    "splitter.toml": (partial(scan_toml, tool=("splitter",)), follow_tools),
    **dict.fromkeys(
        ["setup.cfg", "tox.ini", ".flake8", "mypy.ini", ".mypy.ini", "pytest.ini"], (scan_ini, follow_tools)
    ),
    ".coveragerc": (partial(scan_ini, tool=("coverage",)), follow_tools),
    "CODEOWNERS": (scan_lines, follow_owners),
    ".gitattributes": (scan_lines, follow_attributes),
    "MANIFEST.in": (scan_lines, follow_manifest),
}
_ONLY_LISTED = (".pre-commit-config.yaml", ".pylintrc", "pylintrc", "pyrightconfig.json", ".isort.cfg", "codecov.yml")


def follow_files(
    project: Project, changes: Sequence[FileChange], moved_folder: tuple[str, str] | None = None
) -> tuple[list[FileChange], list[str]]:
    """Edits that have new files shipped, owned and checked as their origins were, and notes on what is left.

    An edit of a file that is in `changes` already builds on that change, and replaces it.
    """
    pieces = Pieces(project, changes, moved_folder)
    if not pieces.of and not pieces.gone:
        return [], []
    documents = list(_documents(pieces))
    for _, beside in groupby(documents, key=lambda document: document.folder):
        if packaging := [document for document in beside if posixpath.basename(document.path) in _PACKAGING]:
            _follow_packaging(packaging, pieces)
    for document in documents:
        if known := _FORMATS.get(posixpath.basename(document.path)):
            known[1](document, pieces)
    _note_the_rest(documents, pieces)
    edited = (document for document in documents if document.data != pieces.later.read(document.path))
    edits = [FileChange(document.path, project.read(document.path), document.data) for document in edited]
    return edits, list(dict.fromkeys(pieces.notes))


def path_mentions(project: Project, path: str) -> list[tuple[str, int]]:
    """The files and lines that need `path` to stay a file: they name it, and `follow_files` can't update them."""
    finder = PathFinder(project, path)
    found = list(working_mentions(project, finder))
    if not any(posixpath.basename(file) in _FORMATS for file, _ in found):
        return found
    text = project.read(path)
    package = FileChange(f"{path.removesuffix('.py')}/__init__.py", None, text, origin=path, renamed=True)
    edits = {edit.path: edit.after or b"" for edit in follow_files(project, [FileChange(path, text, None), package])[0]}

    def is_left(file: str, line: int) -> bool:
        left = (line_around(edits[file], offset) for offset in finder.offsets(file, edits[file]))
        old = (project.read(file) or b"").split(b"\n")[line - 1]
        return any(new == old or new not in (project.read(file) or b"") for new in left)

    return [(file, line) for file, line in found if file not in edits or is_left(file, line)]


def followed_places(path: str, data: bytes) -> set[int]:
    """The offsets of the names in a file that `follow_files` looks after, and that nothing else should edit."""
    scan = _FORMATS[name][0] if (name := posixpath.basename(path)) in _FORMATS else None
    places = set()
    for setting in scan(data) if scan else ():
        if setting.key[0] == "setuptools" and setting.key[1] not in ("dynamic", "entry_points", "cmdclass"):
            places |= {entry.place[0] for entry in (setting.name, *setting.entries)}
        elif is_followed(setting):
            places |= {entry.place[0] for entry in setting.entries}
    return places


def _documents(pieces: Pieces) -> Iterator[Document]:
    """The settings files that can concern the change, folder by folder."""
    named = (
        path for path in pieces.later.paths() if path.rpartition("/")[2] in _FORMATS or path.endswith(_ONLY_LISTED)
    )
    for path in sorted(named, key=posixpath.split):
        folder, name = posixpath.split(path)
        concerned = name == "CODEOWNERS" or any(inside(old, folder) for old in (*pieces.of, *pieces.gone))
        if concerned and path not in pieces.created:
            yield Document(path, pieces.later.read(path) or b"", _FORMATS[name][0] if name in _FORMATS else scan_lines)


def _follow_packaging(documents: list[Document], pieces: Pieces) -> None:
    named = documents[0].find("build-system", "build-backend")
    backend = named.texts[0].partition(".")[0] if named and named.entries else "setuptools"
    if backend in ("hatchling", "poetry", "flit_core", "uv_build"):
        if pieces.later.read(posixpath.join(documents[0].folder, "hatch.toml")) is None:
            follow_discovery(documents[0], pieces, backend)
    elif backend == "setuptools" or any(
        setting.key[0] == "setuptools" for one in documents for setting in one.settings
    ):
        SetuptoolsLists(documents, pieces).follow()


def _note_the_rest(documents: list[Document], pieces: Pieces) -> None:
    for origin in pieces.of:
        name = posixpath.basename(origin)
        holders = [document for document in documents if posixpath.splitext(name)[0].encode() in document.data]
        for document in holders:
            finder = PathFinder(pieces.project, origin)
            data = document.data.replace(b"\\.", b".")  # regular expressions name files too
            offsets = [
                at for at in finder.offsets(document.path, data) if not line_around(data, at).lstrip().startswith(b"#")
            ]
            if len(offsets) > (
                0 if origin in pieces.gone else sum(text.endswith(name) for text in document.understood)
            ):
                lines = ", ".join(str(data.count(b"\n", 0, offset) + 1) for offset in offsets)
                now = pieces.renamed.get(origin) or ", ".join(
                    dict.fromkeys(pieces.widest(origin, new) for new in pieces.of[origin])
                )
                pieces.notes.append(f"{document.path}:{lines}: names {origin}. See whether it should name {now}.")
