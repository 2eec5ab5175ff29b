"""Patterns for paths, written as in `.gitignore`."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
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


def ignore_patterns(gitignore: bytes, folder: str) -> tuple[str, ...]:
    """The patterns in a folder's `.gitignore`, for `is_ignored`. Like git, this passes over broken ones."""
    found = []
    for line in os.fsdecode(gitignore.removeprefix(b"\xef\xbb\xbf")).splitlines():
        if line.strip(" !/") and not line.startswith("#"):
            with suppress(ValueError, re.error):
                _own_name_test(pattern := rebased(line, folder))
                found.append(pattern)
    return tuple(found)


def is_ignored(patterns: tuple[str, ...], path: str) -> bool:
    """Git's verdict on a file, or on a `folder/`, whose parents are not ignored: the last match decides."""
    for pattern in reversed(patterns):
        if _own_name_test(pattern)(path):
            return not pattern.startswith("!")
    return False


@cache
def _own_name_test(pattern: str) -> Callable[[str], bool]:
    """Makes a test for one pattern that, unlike `matcher`, doesn't match a path for the sake of a folder above."""
    from pathspec import GitIgnoreSpec

    body = pattern.removeprefix("!") if pattern.endswith("\\ ") else pattern.removeprefix("!").rstrip(" ")
    folders_only, body = body.endswith("/"), body.rstrip("/")
    body = re.sub(r"(^|/)\*\*$", r"\1**/*", body if "/" in body else f"**/{body}")
    # With one more part at the end of both, the pattern can only match the whole path.
    matches = GitIgnoreSpec.from_lines([f"/{body.lstrip('/')}/\0"]).match_file
    return lambda path: (path.endswith("/") or not folders_only) and matches(f"{path.rstrip('/')}/\0")
