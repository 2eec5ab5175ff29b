"""Places that name a file by its path."""

import ast
import posixpath
import re
from collections.abc import Iterator

from splitter.errors import Refusal
from splitter.manifests.document import line_number
from splitter.project import Project, once_per_project
from splitter.project.includes import HEADER_SUFFIXES

_NOT_TEXT = (
    *(".png", ".jpg", ".jpeg", ".gif", ".ico", ".webp", ".pdf", ".ttf", ".woff", ".woff2", ".mp3", ".mp4", ".wav"),
    *(".zip", ".gz", ".bz2", ".xz", ".tar", ".whl", ".jar", ".so", ".a", ".o", ".dll", ".dylib", ".exe", ".bin"),
    *(".pyc", ".pyd", ".mo", ".pkl", ".pickle", ".npy", ".npz", ".pt", ".pth", ".onnx", ".safetensors", ".h5"),
    *(".parquet", ".db", ".sqlite", ".sqlite3", ".lock"),
)
_NOT_WRITTEN_BY_HAND = re.compile(r"\.so\.\d|\.(dist|egg)-info/|splitter-(plan|baseline)|\.splitter/")
_DOCUMENTS = (".md", ".mdx", ".rst", ".adoc", ".htm", ".html", ".ipynb")
_NAME_NO_MODULES = (
    *(".po", ".pot", ".svg", ".log", ".csv", ".diff", ".patch", ".pyi", ".gitignore", ".git-blame-ignore-revs"),
    *HEADER_SUFFIXES,
)
_PROSE = re.compile(r"README|CHANGE|NEWS|HISTORY|LICEN[CS]E|NOTICE|AUTHORS|TODO|PKG-INFO")
_COMMENT = re.compile(rb"(^|\s)(#|//|/\*)|^\s*(\*|;)")
_COMMAND = re.compile(r"\b(python[\d.]*|pypy3?|pytest|coverage run)( +-\S+)* +\S+\.py\b|^\S+\.py( +-|$)|^\S*/\S+\.py ")


def may_be_text(path: str) -> bool:
    return not path.endswith(_NOT_TEXT) and not _NOT_WRITTEN_BY_HAND.search(path)


def _written_paths(data: bytes, name: str) -> Iterator[tuple[int, str]]:
    """The offset and text of each path whose last part is `name`."""
    for found in re.finditer(re.escape(name.encode(errors="surrogateescape")) + rb"(?![\w-]|\.\w)", data):
        lead = re.search(rb"[\w./\\-]*\Z", data[max(found.start() - 200, 0) : found.start()])
        assert lead
        start = found.start() - len(lead[0])
        text = lead[0].decode().replace("\\", "/")
        if not text or text.endswith("/"):
            # `$DIR/big.py` says nothing of the folder.
            yield start, (text.partition("/")[2] if data[start - 1 : start] == b"$" else text) + name


class PathFinder:
    """Tells one file's path from those of its namesakes."""

    def __init__(self, project: Project, path: str) -> None:
        self._path = path
        self.name = posixpath.basename(path)
        self._namesakes = {other for other in project.paths() if f"/{other}".endswith(f"/{self.name}")} - {path}

    def offsets(self, file: str, data: bytes) -> Iterator[int]:
        for offset, text in _written_paths(data, self.name):
            if self._is_meant(text, file, line_around(data, offset)):
                yield offset

    def _is_meant(self, text: str, file: str, line: bytes) -> bool:
        for reading in (posixpath.join(posixpath.dirname(file), text.lstrip("/")), text.lstrip("/")):
            if posixpath.normpath(reading) in (self._path, *self._namesakes):
                return posixpath.normpath(reading) == self._path
        tail = "/" + re.sub(r"^(\.*/)+", "", re.sub("/+", "/", text))
        if not f"/{self._path}".endswith(tail):
            return "/" in self._path and tail.endswith(f"/{self._path}")
        if not any(f"/{other}".endswith(tail) for other in self._namesakes):
            return True
        folder = posixpath.basename(posixpath.dirname(self._path))
        return bool(folder and re.search(rb"\b%b\b" % re.escape(folder.encode(errors="surrogateescape")), line))


def line_around(data: bytes, offset: int) -> bytes:
    end = data.find(b"\n", offset)
    return data[data.rfind(b"\n", 0, offset) + 1 : end if end >= 0 else None]


def is_document(path: str) -> bool:
    """Whether it is written for readers. Outside a folder of documents, a `.txt` file may be a build list."""
    is_text = path.endswith(".txt") and re.search(r"(^|/)docs?/", path) is not None
    return is_text or path.endswith(_DOCUMENTS) or bool(_PROSE.match(posixpath.basename(path)))


def text_files(project: Project, needle: bytes, python_too: bool = True) -> Iterator[tuple[str, bytes]]:
    """The files that hold some bytes, among those that a person writes and that may name a Python file."""
    for file in project.paths():
        if file.endswith(_NAME_NO_MODULES) or (file.endswith(".py") and not python_too) or not may_be_text(file):
            continue
        if needle in (data := project.read_text(file)):
            yield file, data


def pickles_naming(project: Project, module: str) -> Iterator[tuple[str, bytes]]:
    """Yields the stored pickles that hold a dotted name, with their bytes."""
    return ((file, data) for file, data in _pickles(project) if module.encode() in data)


@once_per_project
def _pickles(project: Project) -> list[tuple[str, bytes]]:
    return [(file, project.read(file) or b"") for file in project.paths() if file.endswith((".pkl", ".pickle"))]


@once_per_project
def working_mentions(project: Project, path: str) -> list[tuple[str, int]]:
    """Finds the mentions of a path that a program acts on: none in documents, comments or messages."""
    finder, found = PathFinder(project, path), list[tuple[str, int]]()
    for file, data in text_files(project, finder.name.encode(errors="surrogateescape")):
        if is_document(file):
            continue
        offsets = (
            at for at in finder.offsets(file, data) if not _COMMENT.search(data[data.rfind(b"\n", 0, at) + 1 : at])
        )
        lines = {line_number(data, offset) for offset in offsets}
        if lines and file.endswith(".py"):
            lines &= _lines_with_paths(project, file, finder.name)
        found += [(file, line) for line in sorted(lines)]
    return found


def _lines_with_paths(project: Project, file: str, name: str) -> set[int]:
    """The lines of strings that are a path or a command."""
    try:
        nodes = list(ast.walk(project.source(file).tree))
    except Refusal:
        return set()
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    lines: set[int] = set()
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and name in node.value:
            text = node.value.strip()
            if node not in docstrings and (_COMMAND.search(text) or not re.search(r"\s", text)):
                lines.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
    return lines
