"""C and C++ `#include` lines: where they stand in a file, and which of the project's files they mean."""

import os
import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from splitter.project.modules import lineage

HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".tpp")
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu", ".hip", ".m", ".mm")
C_SUFFIXES = HEADER_SUFFIXES + SOURCE_SUFFIXES

_CONTINUATION = re.compile(rb"\\[ \t]*\n")
_GAP = rb"(?:[ \t\f\v]|/\*.*?\*/)*+"
_HEADER_NAME = rb'(?:"[^"\n]*"|<[^>\n]*>)'
_TOKEN = re.compile(
    rb"\n%(gap)b(?:\#|%%:)%(gap)b(?P<directive>\w+)%(gap)b"
    rb"(?:(?P<name>%(name)b)|(?P<constant>[01])(?=%(gap)b(?:\n|//|\Z)))?"
    rb"|__has_include(?:_next)?%(gap)b\(%(gap)b(?P<probed>%(name)b)"
    rb"|//[^\n]*|/\*.*?(?:\*/|\Z)"
    rb'|"(?:(?<=R")(?:(?<!\w..)|(?<=\W[uUL]..)|(?<=\Wu8..))(?P<delimiter>[^\s()\\]{0,16})\(|(?:[^"\\\n]|\\.)*+"?)'
    rb"|'(?:[^'\\\n]|\\.)*+'?" % {b"gap": _GAP, b"name": _HEADER_NAME},
    re.S,
)
_NUMBER_SO_FAR = re.compile(rb"(?<![\w.'])\.?\d[\w.']*\Z")

_CMAKE_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|#\[(=*)\[.*?\]\2\]|#[^\n]*', re.S)
_CMAKE_CALL = re.compile(r"\b(set|include_directories|target_include_directories)\s*\(([^()]*)\)", re.I)
_SYSTEM_HEADER = re.compile(
    r"(sys|linux|arpa|net|netinet|bits|asm)/.*|[^./]*|(assert|complex|ctype|dirent|dlfcn|endian|errno|error|fcntl"
    r"|features|fenv|float|getopt|glob|inttypes|io|limits|link|locale|malloc|math|memory|poll|process|pthread|regex"
    r"|sched|semaphore|setjmp|signal|std[a-z]+|strings?|syslog|termios|threads|time|unistd|wchar|wctype|windows)\.h"
)
_USUAL_ROOTS = ("", "include", "inc", "src")


class Include(NamedTuple):
    """`data[start:end]` is the path, without its quotes or brackets."""

    name: str
    start: int
    end: int
    line: int
    angled: bool
    active: bool = True
    """False under `#if 0`, and for the operand of `__has_include`: the header is named but not read."""

    @property
    def path(self) -> str:
        return posixpath.normpath(self.name.replace("\\", "/"))


class Included(NamedTuple):
    """The file that an include means."""

    path: str
    root: str | None
    """The include root that it was found under; `None` if it was found from the includer's own folder."""


def scan_includes(data: bytes) -> list[Include]:
    """Every header that is named outside comments and strings, in every arm of an `#if`."""
    # Each replacement keeps the length, and the first line gets a line break before it like any other.
    plain = data.replace(b"\r\n", b" \n").replace(b"\r", b"\n")
    plain = b"\n" + (b"   " + plain[3:] if plain.startswith(b"\xef\xbb\xbf") else plain)
    joined = _JoinedLines(plain)
    found = []
    line = counted = 0
    for start, end, active in _header_names(joined):
        opening, closing = joined.original(start), joined.original(end - 1)
        line += plain.count(b"\n", counted, opening)
        counted = opening
        name = os.fsdecode(joined.text[start + 1 : end - 1])
        found.append(Include(name, opening, closing - 1, line, joined.text[start] == ord("<"), active))
    return found


class _JoinedLines:
    """Text without its line continuations, and the way back to the offsets that it had with them."""

    def __init__(self, plain: bytes) -> None:
        self.text = _CONTINUATION.sub(b"", plain)
        self._joints: list[int] = []
        self._removed = [0]
        for match in _CONTINUATION.finditer(plain):
            self._joints.append(match.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(match[0]))

    def original(self, offset: int) -> int:
        return offset + self._removed[bisect_right(self._joints, offset)]

    def end_of_raw_string(self, terminator: bytes, start: int) -> int:
        """A continuation means nothing inside a raw string, so a terminator that was joined is none."""
        while (start := self.text.find(terminator, start) + 1) > 0:
            last = start + len(terminator) - 2
            if self.original(last) - self.original(start - 1) == len(terminator) - 1:
                return last + 1
        return len(self.text)


def _header_names(joined: _JoinedLines) -> Iterator[tuple[int, int, bool]]:
    text = joined.text
    last = max(text.rfind(b"include"), text.rfind(b"import"))
    arms: list[bytes | None] = []  # for each open `#if`, its condition if that is a plain 0 or 1
    position = 0
    while position <= last and (token := _TOKEN.search(text, position)):
        start, position = token.span()
        if directive := token["directive"]:
            if directive in (b"include", b"include_next", b"import") and token["name"]:
                yield *token.span("name"), b"0" not in arms
            elif directive.startswith(b"if"):
                arms.append(token["constant"])
            elif arms and directive.startswith((b"else", b"elif")):
                arms[-1] = b"0" if arms[-1] == b"1" else token["constant"]
            elif arms and directive == b"endif":
                arms.pop()
        elif token["probed"]:
            yield *token.span("probed"), False
        elif token["delimiter"] is not None:
            position = joined.end_of_raw_string(b")" + token["delimiter"] + b'"', position)
        elif text[start] == ord("'") and _NUMBER_SO_FAR.search(text, max(start - 80, 0), start):
            position = start + 1  # a digit separator, as in 1'000


class IncludeIndex:
    """Looks where a compiler would: beside the includer, under the declared roots, then under likely ones."""

    def __init__(self, paths: Sequence[str], read: Callable[[str], bytes | None], roots: Sequence[str] = ()) -> None:
        self._paths = set(paths)
        self._read = read
        self._given_roots = tuple(roots)
        self._named: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._named[path.rpartition("/")[2]].append(path)

    def resolve(self, include: Include, includer: str) -> Included | None:
        """Finds an included file; `None` for one from outside the project, and where several fit equally well."""
        best = self.candidates(include, includer)
        return best[0] if len(best) == 1 else None

    def candidates(self, include: Include, includer: str) -> list[Included]:
        """The files that fit best: more than one if only `include-roots` could tell them apart."""
        name = include.path
        folder = posixpath.dirname(includer)
        if not include.angled and (beside := self._under(folder, name)):
            return [Included(beside, None)]
        namesakes = self._named.get(name.rpartition("/")[2])
        if not namesakes:
            return []
        enclosing = (root for above in lineage(folder) for root in self._cmake_roots.get(above, ()))
        for root in (*self._given_roots, *enclosing):
            if path := self._under(root, name):
                return [Included(path, root)]
        if found := [Included(path, root) for root in self.declared_roots if (path := self._under(root, name))]:
            return _nearest(found, folder)
        if include.angled and _SYSTEM_HEADER.fullmatch(name):
            return []
        if name in self._paths:
            return [Included(name, "")]
        roots = [path.removesuffix(f"/{name}") for path in namesakes if path.endswith(f"/{name}") and path != includer]
        usual = [root for root in roots if posixpath.basename(root) in _USUAL_ROOTS or root in lineage(folder)[1:]]
        likely = usual if usual or (include.angled and "/" not in name) else roots
        return _nearest([Included(f"{root}/{name}", root) for root in likely], folder)

    def built_header(self, include: Include) -> str | None:
        """Where a header that is not in the tree would lie, such as one that the build makes beside its `.proto`."""
        name = include.path
        if "/" not in name or _SYSTEM_HEADER.fullmatch(name):
            return None
        paths = (posixpath.join(root, name) for root in (*self.declared_roots, ""))
        return next((path for path in paths if posixpath.dirname(path) in self._folders), None)

    @cached_property
    def declared_roots(self) -> tuple[str, ...]:
        """The include roots that the settings and the CMake files name."""
        from_cmake = (root for roots in self._cmake_roots.values() for root in roots)
        return tuple(dict.fromkeys([*self._given_roots, *from_cmake]))

    @cached_property
    def _folders(self) -> set[str]:
        return {above for folder in {path.rpartition("/")[0] for path in self._paths} for above in lineage(folder)}

    @cached_property
    def _cmake_roots(self) -> dict[str, list[str]]:
        """For each folder with a `CMakeLists.txt`, the roots that it declares."""
        texts = {
            posixpath.dirname(path): (self._read(path) or b"").decode("utf-8", "replace")
            for path in sorted(self._named.get("CMakeLists.txt", ()))
        }
        projects = {folder for folder, text in texts.items() if re.search(r"^\W*project\s*\(", text, re.I | re.M)}
        found = {}
        for folder, text in texts.items():
            above = [ancestor for ancestor in lineage(folder) if ancestor in projects] or [""]
            found[folder] = [root for root in _cmake_includes(text, folder, above) if root in self._folders]
        return found

    def _under(self, root: str, name: str) -> str | None:
        path = posixpath.normpath(posixpath.join(root, name))
        return path if path in self._paths else None


def _nearest(found: list[Included], folder: str) -> list[Included]:
    """Those that share the most folders with the includer."""
    above = set(lineage(folder))
    shared = {included.path: len(above.intersection(lineage(included.root or ""))) for included in found}
    best = {included.path: included for included in found if shared[included.path] == max(shared.values())}
    return list(best.values())


def _cmake_includes(text: str, folder: str, projects: list[str]) -> Iterator[str]:
    """The folders that one CMake file adds to the search path. `projects` enclose it, nearest first."""
    variables = {"CMAKE_SOURCE_DIR": f"/{projects[-1]}"}
    variables |= dict.fromkeys(["CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"], f"/{folder}")

    def value(match: re.Match[str]) -> str:
        return variables.get(match[1], f"/{projects[0]}" if match[1].endswith("_SOURCE_DIR") else match[0])

    for command, arguments in _CMAKE_CALL.findall(_CMAKE_COMMENT.sub(lambda match: match[1] or "", text)):
        expanded = re.sub(r"\$<BUILD_INTERFACE:([^<>]*)>", r"\1", re.sub(r"\$\{([\w-]+)\}", value, arguments))
        words = [
            word for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', expanded) for word in (quoted or bare).split(";")
        ]
        if command.lower() == "set":
            variables.update({name: ";".join(words[1:]) for name in words[:1]})
            continue
        for word in words[1:] if command.lower().startswith("target") else words:
            if word and "$" not in word:
                root = posixpath.normpath(posixpath.join(folder, word).lstrip("/"))
                yield "" if root == "." else root
