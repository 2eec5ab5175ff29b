"""Searches every tracked file for places that name a split file, and so may miss the code that has left it."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from splitter.manifests.document import line_number
from splitter.manifests.following import is_settings_file, unfollowable_paths
from splitter.manifests.mentions import PathFinder, is_document, line_around, text_files, working_mentions
from splitter.manifests.new_files import FILE_GLOB, inside
from splitter.phrases import some_of
from splitter.project import Project, once_per_project
from splitter.project.modules import lineage, top_of

_PATTERN = re.compile(rb"""(?<![^\s=:,(\["'])[\w./*?-]*\*[\w./*?-]*(?<=\.py)(?![\w*.-])""")
_STAR_BEFORE_PY = re.compile(rb"\*[\w./*?-]*\.py")
_HISTORY = re.compile(r"(?i)change(s|log)|news|history|release.?notes|whatsnew")
_LISTS_MEMBERS = r"(?:automodule::|automodapi::|^\s*:::)[ \t]+"
"""Sphinx and mkdocstrings pick a module's members by `__all__` or `__module__`."""
_RUNS_BY_NAME = r"(?:\b(?:unittest|manage\.py test|nose2|trial|pyargs)\b.*[ \t]|--(?:cov|source)[= ])"
_WARNING_FILTER = re.compile(rb"""(?:ignore|error|default|always|once|module):[^:\n]*:[\w.]*:([^:\s"',]+)""")


def unfollowed_mentions(project: Project, source: str, destinations: Sequence[str], is_kept: bool) -> list[str]:
    """A warning for each file that names the source, by path, pattern or dotted name, and that nothing updates.

    `is_kept`: the source is still a file at its path.
    """
    now = some_of(sorted(destinations), 4)
    advice = f"but code from it is now in {now}. Add those" if is_kept else f"which is now {now}. Name those"
    found = dict(plain_mentions(project, source))
    found |= {place: f"matches {source} by `{text}`" for place, text in _narrow_patterns(project, source, destinations)}
    found |= dict(_dotted_mentions(project, source))
    found = {
        (file, line): what
        for (file, line), what in found.items()
        if not is_settings_file(file) and not _names_all(project, file, destinations)
    }
    found |= dict(_narrow_warning_filters(project, source, destinations))
    lines: dict[tuple[str, str], list[str]] = {}
    for (file, line), what in sorted(found.items()):
        lines.setdefault((file, what), []).append(str(line))
    return [
        f"{file}:{some_of(numbers, 8)}: {what}, {advice} if this place needs them."
        for (file, what), numbers in lines.items()
    ]


@once_per_project
def plain_mentions(project: Project, source: str) -> dict[tuple[str, int], str]:
    """Finds the places that write out a file's path or link to it, and says which each does."""
    named = [*working_mentions(project, source), *_document_mentions(project, PathFinder(project, source))]
    found = {(file, line): f"names {source}" for file, line in named if file != source}
    return found | {(link, 1): f"is a link to {source}" for link in _links_to(project, source)}


@once_per_project
def path_mentions(project: Project, path: str) -> list[tuple[str, int]]:
    """The files and lines that need `path` to stay a file."""
    package = [f"{path.removesuffix('.py')}/__init__.py"]
    patterns = [place for place, _ in _narrow_patterns(project, path, package)]
    return [*unfollowable_paths(project, path), *patterns, *((link, 1) for link in _links_to(project, path))]


def _links_to(project: Project, source: str) -> Iterator[str]:
    root, name = str(project.root), posixpath.basename(source)
    links = (path for path in project.paths() if os.path.islink(f"{root}/{path}") and path != source)
    for path in (link for link in links if os.readlink(f"{root}/{link}").endswith(name)):
        if os.path.realpath(f"{root}/{path}") == os.path.realpath(f"{root}/{source}"):
            yield path


def _narrow_patterns(
    project: Project, source: str, destinations: Sequence[str]
) -> Iterator[tuple[tuple[str, int], str]]:
    """The wildcard patterns in build files and scripts that match the source, and leave out a destination."""
    for file, data in text_files(project, b"*", python_too=False):
        if is_document(file) or is_settings_file(file) or not _STAR_BEFORE_PY.search(data):
            continue
        found = [
            each for each in _PATTERN.finditer(data) if not line_around(data, each.start()).lstrip().startswith(b"#")
        ]
        for each in found:
            line = line_around(data, each.start())
            beside = [other for other in found if line_around(data, other.start()) == line or b"**" in other[0]]
            if _matches(each, file, source) and not all(
                any(_matches(other, file, path) for other in beside) for path in destinations
            ):
                yield (file, line_number(data, each.start())), each[0].decode()


def _matches(found: re.Match[bytes], file: str, path: str) -> bool:
    """A shell expands a bare pattern in one folder. A quoted one without a folder is for a tool that searches."""
    pattern = found[0].decode()
    is_bare = found.string[max(found.start() - 1, 0) : found.start()] in (b" ", b"\t", b"=")
    if "/" not in pattern and not is_bare:
        return FILE_GLOB.matches(pattern, posixpath.basename(path))
    readings = (inside(path, base) for base in lineage(posixpath.dirname(file)))
    return any(FILE_GLOB.matches(pattern.lstrip("/"), reading) for reading in readings if reading)


def _document_mentions(project: Project, finder: PathFinder) -> Iterator[tuple[str, int]]:
    """Links and includes. A record of past releases is right as it stands."""
    for file, data in text_files(project, os.fsencode(finder.name), python_too=False):
        if is_document(file) and not _HISTORY.search(file):
            yield from ((file, line_number(data, offset)) for offset in finder.offsets(file, data))


def _dotted_mentions(project: Project, source: str) -> Iterator[tuple[tuple[str, int], str]]:
    """Commands that test or measure the module by its name, and pages that list its members."""
    module = project.modules.name_of(source)
    for file, data in text_files(project, os.fsencode(module), python_too=False):
        lead, what = (_LISTS_MEMBERS, "lists the members of") if is_document(file) else (_RUNS_BY_NAME, "names")
        shape = os.fsencode(rf"(?m){lead}{re.escape(module)}(?![\w./])")
        for found in re.finditer(shape, data):
            yield (file, line_number(data, found.end())), f"{what} `{module}`"


def _narrow_warning_filters(
    project: Project, source: str, destinations: Sequence[str]
) -> Iterator[tuple[tuple[str, int], str]]:
    """Filters such as `ignore::UserWarning:shop.big` that match the source, and leave out a destination."""
    module, *others = map(project.modules.name_of, (source, *destinations))
    for file, data in text_files(project, os.fsencode(f":{top_of(module)}")):
        for found in () if is_document(file) else _WARNING_FILTER.finditer(data):
            if _filters(found, module) and not all(_filters(found, other) for other in others):
                yield (file, line_number(data, found.start())), f"filters the warnings of `{module}`"


def _filters(found: re.Match[bytes], module: str) -> bool:
    """The interpreter takes the module's whole name. pytest's settings and marks take a pattern for its start."""
    line, pattern = line_around(found.string, found.start()), os.fsdecode(found[1]).replace("\\\\", "\\")
    if line.lstrip().startswith(b"#"):
        return False
    if b"-W" in line or b"PYTHONWARNINGS" in line:
        return pattern == module
    try:
        return bool(re.match(pattern, module))
    except re.error:
        return False


def _names_all(project: Project, file: str, destinations: Sequence[str]) -> bool:
    data = project.read(file) or b""
    return all(next(PathFinder(project, path).offsets(file, data), None) is not None for path in destinations)
