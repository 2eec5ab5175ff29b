"""The proof for C and C++ files: each include means the file it did, and nothing else changed but guards."""

import re

from splitter.errors import ProofFailure
from splitter.project import Project
from splitter.project.includes import C_SUFFIXES, scan_includes
from splitter.project.source import Edit, splice
from splitter.relocation.headers import concerned_files, live_includes
from splitter.relocation.route import Route


def check_includes(before: Project, after: Project, route: Route, changed: list[str]) -> None:
    """Checks that each include leads to the same file.

    `after` has no forwarding headers, so nothing can lean on one.
    """
    renamed: dict[bytes, bytes] = {}
    old_files = [path for path in changed if path.endswith(C_SUFFIXES) and before.read(path) is not None]
    for path in dict.fromkeys([*concerned_files(before, route), *old_files]):
        new_path = route.moved(path)
        old, new = before.read(path) or b"", after.read(new_path) or b""
        old_words, new_words = _words(old), _words(new)
        if len(old_words) != len(new_words) or len(scan_includes(old)) != len(scan_includes(new)):
            raise _failure("more than its includes changed", new_path, 1)
        for was, now in zip(old_words, new_words, strict=True):
            if was != now and (renamed.setdefault(was, now) != now or not _is_guard(before, route, was)):
                raise _failure(f"`{was.decode(errors='replace')}` changed", new_path, 1)
        for include, later in zip(live_includes(old), live_includes(new), strict=True):
            meant = before.includes.resolve(include, path)
            found = after.includes.resolve(later, new_path)
            if meant:
                is_same = found is not None and found.path == route.moved(meant.path)
            else:
                is_same = (later.name, later.angled) == (include.name, include.angled)
            if not is_same:
                raise _failure(f"`{later.name}` is not the file that `{include.name}` was", new_path, later.line)


def _words(data: bytes) -> list[bytes]:
    names = (Edit(include.start - 1, include.end + 1, b"") for include in live_includes(data))
    return re.split(rb"(\w+)", splice(data, names))


def _is_guard(before: Project, route: Route, word: bytes) -> bool:
    defined = re.compile(rb"#[ \t]*define[ \t]+%b\b" % re.escape(word))
    return any(defined.search(before.read(path) or b"") for path in route.files if path.endswith(C_SUFFIXES))


def _failure(problem: str, path: str, line: int) -> ProofFailure:
    message = f"the change failed its proof: {problem}. This is a bug in splitter, and nothing was written."
    return ProofFailure(message, path, line)
