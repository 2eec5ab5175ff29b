"""Parses text to `ast`, whichever Python the text was written for, with errors that name the place."""

import ast
import gc
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from splitter.errors import Refusal
from splitter.project.syntax.nodes import ParamSpec, TypeAlias, TypeVar, TypeVarTuple

__all__ = [
    "has_room_to_parse",
    "MAX_BYTES",
    "MAX_DEPTH",
    "ParamSpec",
    "TypeAlias",
    "TypeVar",
    "TypeVarTuple",
    "deep_recursion",
    "may_be_newer",
    "parse",
]

MAX_BYTES = 32_000_000
MAX_DEPTH = 4_000
"""Levels of the tree, where each term of a chain is one. Python 3.11 compiles 3,000; later ones have a fixed limit."""

_LEVELS_PER_FRAME = 3  # what CPython 3.11 allows a tree for each unit of the recursion limit
_FRAMES_PER_LEVEL = 8
_BY_OWN_READER = "by_own_reader"
_MEMORY_PER_BYTE = 1_000  # more than the densest literal takes


def parse(data: bytes, path: str) -> ast.Module:
    """Parse UTF-8 `data`, whatever encoding its first lines declare."""
    if len(data) > MAX_BYTES:
        message = f"this file has {len(data):,} bytes, and splitter reads at most {MAX_BYTES:,}. Cut it in two first."
        raise Refusal(message, path, 1)
    if b"\0" in data:
        line = len(data[: data.index(b"\0") + 1].splitlines())
        raise Refusal("syntax error: a null byte. Remove it, or save the file as UTF-8.", path, line)
    try:
        with _parser_settings():
            return _parse(data)
    except SyntaxError as error:
        if re.match("too many (nested|levels)", error.msg):
            raise Refusal(f"Python can't parse this: {error.msg}. Flatten it.", path, error.lineno or 1) from None
        raise Refusal(f"syntax error: {error.msg}. Fix it and run again.", path, error.lineno or 1) from None
    except (RecursionError, MemoryError) as error:
        if isinstance(error, MemoryError) and not has_room_to_parse(data):
            raise  # Callers take a refusal to mean that the file is at fault, and may go on without it.
        message = "a chain or nesting in this file is deeper than Python can compile. Break it into several statements."
        raise Refusal(message, path, 1) from None
    except ValueError as error:
        raise Refusal(f"Python can't parse this file: {error}.", path, 1) from None


def has_room_to_parse(data: bytes) -> bool:
    """Whether memory is not the trouble: the parser also raises `MemoryError` when its own stack overflows."""
    try:
        bytes(len(data) * _MEMORY_PER_BYTE)  # Reserved, and never touched.
    except MemoryError:
        return False
    return True


def _parse(data: bytes) -> ast.Module:
    try:
        return ast.parse(data.decode())
    except SyntaxError:
        from splitter.project.syntax.newer import parse_newer

        tree = parse_newer(data)
        for statement in tree.body:
            vars(statement)[_BY_OWN_READER] = True
        return tree


def may_be_newer(statement: ast.stmt) -> bool:
    """Whether a top-level statement comes from a text that the running interpreter could not read."""
    return _BY_OWN_READER in vars(statement)


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room for recursive code, such as `ast.dump`, on any tree that `parse` returns."""
    with _recursion_limit(max(sys.getrecursionlimit(), MAX_DEPTH * _FRAMES_PER_LEVEL)):
        yield


@contextmanager
def _recursion_limit(limit: int) -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(limit)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


@contextmanager
def _parser_settings() -> Iterator[None]:
    """One depth limit wherever the call comes from, and no garbage collection, which would halve the speed."""
    depth, frame = 0, sys._getframe()
    while frame.f_back:
        depth, frame = depth + 1, frame.f_back
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings(), _recursion_limit(depth + MAX_DEPTH // _LEVELS_PER_FRAME):
            warnings.simplefilter("ignore")
            yield
    finally:
        if was_collecting:
            gc.enable()
