"""Lines and bytes against their limits. This is the common check, so it loads and reads as little as it can."""

import codecs
import os
import stat
from collections.abc import Sequence

from splitter.errors import UsageError
from splitter.guard.findings import Finding
from splitter.project import Project
from splitter.project.globs import matcher
from splitter.project.settings import NO_LIMIT

_CHUNK = 1 << 18
_SNIFFED = 8000  # as git does
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Tools write these, and nobody can split them.
_UNSPLITTABLE = (
    ".lock",
    "-lock.json",
    "-lock.yaml",
    "npm-shrinkwrap.json",
    "go.sum",
    "pylock.toml",
    "splitter-plan.toml",
    "splitter-baseline.toml",
)


def check_sizes(project: Project, paths: Sequence[str]) -> tuple[list[Finding], list[str]]:
    """The findings, and the files that were measured: binary files and links are not."""
    settings = project.settings
    included = matcher(settings.include)
    findings, measured = [], []
    root = str(project.root)
    for path in paths:
        if path == settings.baseline or (settings.include and not included(path)):
            continue
        max_lines, max_bytes = settings.limits_for(path)
        is_unsplittable = path.endswith(_UNSPLITTABLE) or path == settings.path
        if is_unsplittable and not any(rule.max_lines and matcher(rule.paths)(path) for rule in settings.limits):
            max_lines = NO_LIMIT
        try:
            sizes = _measure(f"{root}/{path}", count_lines=max_lines != NO_LIMIT)
        except OSError as error:
            findings.append(Finding("unreadable", path, 1, f"can't be read: {error.strerror}."))
            continue
        if sizes is None:
            continue
        measured.append(path)
        for rule, size, limit in (("lines", sizes[0], max_lines), ("bytes", sizes[1], max_bytes)):
            if size * 100 > limit * settings.warn_percent:
                findings.append(_finding(project, rule, path, size, limit))
    return findings, measured


def require_limits_to_match(project: Project) -> None:
    for rule in project.settings.limits:
        if not any(map(matcher(rule.paths), project.paths())):
            message = f"these limits name `{'`, `'.join(rule.paths)}`, where there is no file. Correct or remove them."
            raise UsageError(message, project.settings.path, rule.line)


def _finding(project: Project, rule: str, path: str, size: int, limit: int) -> Finding:
    from splitter.project.generated import generated_marker

    over = size > limit
    message = f"{size:,} {rule}, {'over' if over else 'close to'} the limit of {limit:,}."
    if marker := generated_marker(project, path):
        message += f" It is generated ({marker[1].rstrip('.')}): change the generator, or exclude the file."
    return Finding(
        rule, path, 1, message, "error" if over else "warning", size=size, limit=limit, generated=bool(marker)
    )


def _measure(file: str, count_lines: bool) -> tuple[int, int] | None:
    """A text file's lines and bytes. A line ends as in Python: with LF, CRLF, CR, or the end of the file."""
    facts = os.lstat(file)
    if not stat.S_ISREG(facts.st_mode):
        return None
    with open(file, "rb", buffering=0) as stream:
        chunk = stream.read(_CHUNK if count_lines else _SNIFFED)
        if chunk.startswith(_UTF16_MARKS):
            chunk = (chunk + stream.readall()).decode("utf-16", "replace").encode()
        if chunk.find(b"\0", 0, _SNIFFED) >= 0:
            return None
        lines, last = 0, b"\n"
        while chunk and count_lines:
            lines += chunk.count(b"\n") - (last == b"\r" and chunk.startswith(b"\n"))
            if b"\r" in chunk:
                lines += chunk.count(b"\r") - chunk.count(b"\r\n")
            last, chunk = chunk[-1:], stream.read(_CHUNK)
    return lines + (last not in b"\r\n"), facts.st_size
