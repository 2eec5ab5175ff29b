"""Patterns for paths, written as in `.gitignore`."""

from collections.abc import Callable
from functools import cache


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A test for whether a path, or a folder above it, matches. Raises `ValueError` for a broken pattern."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def rebased(pattern: str, folder: str) -> str:
    """A pattern that was written in `folder`, as it would be written at the root."""
    if not folder:
        return pattern
    sign, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    literal = "".join(f"\\{character}" if character in "[]*?!#" else character for character in folder)
    return f"{sign}{literal}/{body.lstrip('/')}" if "/" in body.rstrip("/") else f"{sign}{literal}/**/{body}"
