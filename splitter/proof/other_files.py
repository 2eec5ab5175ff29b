"""Compares files that are not modules: stubs, C and C++ sources, settings and the rest."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from splitter.errors import Refusal
from splitter.project import Project
from splitter.project.includes import C_SUFFIXES, IncludeIndex, scan_includes
from splitter.proof.change import ChangeMap
from splitter.proof.modules import ParsedModule
from splitter.proof.strings import follows_renames
from splitter.proof.trees import outline

_SETTINGS = (
    *("pyproject.toml", "setup.cfg", "MANIFEST.in", "CODEOWNERS", "CMakeLists.txt", "*.cmake", "tox.ini", "pytest.ini"),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".coveragerc", ".flake8", "pyrightconfig.json", "*pylintrc"),
    *(".isort.cfg", ".gitattributes", ".git-blame-ignore-revs", "splitter.toml", "*splitter-baseline*", "py.typed"),
    "hatch.toml",
)
_INCLUDE_GUARD = re.compile(rb"#[ \t]*(?:ifndef[ \t]|if[ \t]*![ \t]*defined)[ \t(]*(\w+).*\s*#[ \t]*define[ \t]+\1\b")
_NOT_CODE = re.compile(
    rb"//[^\n]*|/\*.*?\*/|#[ \t]*(?:pragma[ \t]+once|ifndef[ \t]+\w+|define[ \t]+\w+[ \t]*$|endif)", re.S | re.M
)


def check_stubs(change: ChangeMap, paths: Sequence[str]) -> None:
    """Report a declaration that is lost. Stubs don't run, so no more is asked of them."""
    try:
        olds, news = (
            [ParsedModule(side.project.source(path)) for path in paths if side.project.read(path) is not None]
            for side in (change.before, change.after)
        )
    except Refusal as error:
        change.report("syntax", error.path or "", error.path or "", error.line or 1, error.message)
        return
    spare = Counter(outline(item.nodes) for module in news for item in module.code)
    for item in (item for module in olds for item in module.code if item.defines not in ((), ("__all__",))):
        spare[key := outline(item.nodes)] -= 1
        if spare[key] < 0:
            change.report(
                "vanished", item.symbol, item.path, item.line, f"the declaration of `{item.symbol}` is gone or changed"
            )


def check_other_files(change: ChangeMap, paths: Sequence[str], renames: dict[str, str]) -> None:
    before, after = change.before.project, change.after.project
    headers = _Headers(before, after, renames) if any(path.endswith(C_SUFFIXES) for path in paths) else None
    for path in paths:
        was, now = before.read(path), after.read(renames.get(path, path))
        if was is None and path in renames.values():
            continue
        if any(fnmatchcase(posixpath.basename(path), pattern) for pattern in _SETTINGS):
            change.notes.append(f"Settings changed, and were not compared: {path}.")
        elif was is None or now is None:
            change.report("file", path, path, 1, "this file is new" if was is None else "this file is gone")
        elif headers and path.endswith(C_SUFFIXES):
            if problem := headers.difference(path, was, now):
                change.report("file", path, renames.get(path, path), *problem)
        elif was != now and not follows_renames(change, was.decode("latin-1"), now.decode("latin-1")):
            change.report("file", path, renames.get(path, path), _first_difference(was, now), "this file changed")
    if headers:
        for path, line, name in headers.dangling(paths):
            change.report("file", name, path, line, f"this includes `{name}`, which is gone")


class _Headers:
    def __init__(self, before: Project, after: Project, renames: dict[str, str]) -> None:
        self.after = after
        self.renames = renames
        found = [
            (_INCLUDE_GUARD.search(before.read(old) or b""), _INCLUDE_GUARD.search(after.read(new) or b""))
            for old, new in renames.items()
        ]
        self.old_guards = {new[1]: old[1] for old, new in found if old and new}
        self.old, self.new = (
            IncludeIndex(side.paths(), side.read, side.settings.include_roots) for side in (before, after)
        )

    def difference(self, path: str, was: bytes, now: bytes) -> tuple[int, str] | None:
        """Return where a C or C++ file differs in more than the paths of its includes and the name of its guard."""
        new_path = self.renames.get(path, path)
        plain = [re.sub(rb"\w+", lambda word: self.old_guards.get(word[0], word[0]), text) for text in (was, now)]
        plain = [_without_paths(text) for text in plain]
        if plain[0] != plain[1]:
            return _first_difference(*plain), "this file changed in more than its includes"
        for old, new in zip(scan_includes(was), scan_includes(now), strict=True):
            meant = {self.renames.get(found.path, found.path) for found in self.old.candidates(old, path)}
            means = {self._through_shim(found.path) for found in self.new.candidates(new, new_path)}
            if not (meant & means if meant else old.name == new.name or not means):
                return new.line, f"`{new.name}` is not the file that `{old.name}` was"
        return None

    def dangling(self, changed: Sequence[str]) -> list[tuple[str, int, str]]:
        """Return the includes, in untouched files, of a header that is no longer there."""
        gone = {path for path in changed if path.endswith(C_SUFFIXES) and self.after.read(path) is None}
        mentioning = self.after.mentioning(*map(posixpath.basename, gone), suffixes=C_SUFFIXES) if gone else []
        return [
            (path, include.line, include.name)
            for path in mentioning
            for include in (scan_includes(self.after.read(path) or b"") if path not in changed else ())
            if include.active and (found := self.old.resolve(include, path)) and found.path in gone
            if not any(now.path == self.renames.get(found.path) for now in self.new.candidates(include, path))
        ]

    def _through_shim(self, path: str) -> str:
        return self.renames.get(path, path)


def forwarded_header(project: Project, path: str) -> str | None:
    """Return the name that a header includes, if it does nothing else."""
    text = project.read(path) or b""
    includes = scan_includes(text) if path.endswith(C_SUFFIXES) else []
    rest = _NOT_CODE.sub(b"", _without_paths(text)) if len(includes) == 1 else b""
    if not re.fullmatch(rb'\s*#\s*include\s*""\s*', rest.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"")):
        return None
    found = IncludeIndex(project.paths(), project.read, project.settings.include_roots).resolve(includes[0], path)
    return found.path if found else None


def _without_paths(text: bytes) -> bytes:
    for include in reversed(scan_includes(text)):
        text = text[: include.start - 1] + b'""' + text[include.end + 1 :]
    return text


def _first_difference(was: bytes, now: bytes) -> int:
    lines = zip(was.splitlines(), now.splitlines(), strict=False)
    return next(
        (number for number, (old, new) in enumerate(lines, 1) if old != new),
        max(min(was.count(b"\n"), now.count(b"\n")), 1),
    )
