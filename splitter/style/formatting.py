"""Takes from the formatter's version of each file only what concerns the lines that splitter wrote."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from splitter.project.source import Source
from splitter.style.files import ChangedFile, between
from splitter.style.segments import Segment, changed_segments
from splitter.style.tools import Tools

_MOST_UNFORMATTED = 0.02
"""The share of old lines that `ruff format` may disagree with, in a project that is taken to use it."""


def format_files(files: Sequence[ChangedFile], tools: Tools) -> list[ChangedFile]:
    formatted = tools.formatted(files)
    results, unformatted = [], 0
    for file in files:
        new = formatted.get(file.path, file.source)
        edits = []
        for segment in changed_segments(file.source, new, lambda _: True):
            if _is_ours(file, new, segment):
                edits.append(segment.edit(file.source, new))
            else:
                unformatted += segment.end - segment.start or 1
        results.append(file.edited(edits))
    if unformatted <= _MOST_UNFORMATTED * sum(file.source.line_count for file in files):
        return results
    # Many projects lint with ruff, and don't format with it.
    return [result if file.style.declares_formatter else file for file, result in zip(files, results, strict=True)]


def _is_ours(file: ChangedFile, new: Source, segment: Segment) -> bool:
    """Whether every change in a segment is to a line that splitter wrote, or to blank lines at one of its joins."""
    source = file.source
    old_lines = between(source, segment.start, segment.end).splitlines()
    new_lines = between(new, segment.new_start, segment.new_end).splitlines()
    if _without_blanks(old_lines) == _without_blanks(new_lines):
        return not file.had(between(source, segment.start - 1, segment.end + 1))
    if not any(map(file.is_new_line, old_lines)) or _margin(old_lines) != _margin(new_lines):
        return False
    for tag, start, end, _, _ in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        changed = _without_blanks(old_lines[start:end]) if tag != "equal" else []
        if changed and not any(map(file.is_new_line, changed)):
            return False
    return True


def _without_blanks(lines: list[bytes]) -> list[bytes]:
    return [line for line in lines if line.strip()]


def _margin(lines: list[bytes]) -> bytes:
    first = next(iter(_without_blanks(lines)), b"")
    return first.removesuffix(first.lstrip())
