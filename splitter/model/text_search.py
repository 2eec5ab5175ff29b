"""Finds statements by a search of the text, so that the rest of a file is neither parsed nor walked."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator

from splitter.model.references import Function, Import
from splitter.model.statements import blocks_of, first_line
from splitter.model.walking import children
from splitter.project.source import Source
from splitter.project.syntax.skimming import is_put_off

_IMPORT = re.compile(rb"import(?<!\wimport)\b")
_COMMENT_OR_EXAMPLE = re.compile(rb"[ \t]*(?:#|>>> )")
_LAST_WORD = re.compile(rb"(?<![\w\x80-\xff])([\w\x80-\xff]+) *\Z")
_LONGEST_WORD = 100


def statements_at(source: Source, lines: Iterable[int]) -> Iterator[tuple[ast.stmt, bool]]:
    """Yields the statements that hold any of the lines, outermost first, and whether a function holds each."""
    wanted = sorted(set(lines))
    body = source.skim().body
    pending = [(node, False) for node in reversed(_holding(body, wanted))] if wanted else []
    while pending:
        node, in_function = pending.pop()
        yield node, in_function
        # A body that has not been parsed begins below the heading.
        if not is_put_off(node) or _has_line(wanted, node.lineno + 1, node):
            inner = [child for block in blocks_of(node) for child in _holding(block, wanted)]
            pending += [(child, in_function or isinstance(node, Function)) for child in reversed(inner)]


def _holding(block: list[ast.stmt], lines: list[int]) -> list[ast.stmt]:
    near = block[bisect_left(block, lines[0], key=_last_line) : bisect_right(block, lines[-1], key=first_line)]
    return [node for node in near if _has_line(lines, first_line(node), node)]


def _last_line(node: ast.stmt) -> int:
    return node.end_lineno or 0


def _has_line(lines: list[int], first: int, node: ast.stmt) -> bool:
    """Whether one of the sorted lines lies between `first` and the end of a statement."""
    following = bisect_left(lines, first)
    return following < len(lines) and lines[following] <= (node.end_lineno or 0)


def nodes_mentioning(source: Source, words: Collection[str], patterns: Collection[bytes] = ()) -> list[ast.AST]:
    """Lists the nodes of the statements that hold any of the words, or a match of any of the patterns."""
    searches = (*(re.escape(word.encode()) for word in words), *patterns)
    lines = (source.line_at(found.start()) for search in searches for found in re.finditer(search, source.data))
    nodes: list[ast.AST] = [node for node, _ in statements_at(source, lines)]
    for node in nodes:
        nodes += [child for child in children(node) if not isinstance(child, ast.stmt)]
    return nodes


def import_lines(source: Source) -> list[int]:
    """Lists the lines that may hold the `import` of a statement."""
    lines = (source.line_at(found.start()) for found in _IMPORT.finditer(source.data))
    return [line for line in lines if not _COMMENT_OR_EXAMPLE.match(source.data, source.line_starts[line - 1])]


def all_imports(source: Source) -> list[Import]:
    return [node for node, _ in statements_at(source, import_lines(source)) if isinstance(node, Import)]


def word_before(data: bytes, offset: int) -> str:
    """The name that ends at an offset, but for spaces. A pattern that began with it would be tried at every word."""
    found = _LAST_WORD.search(data, max(offset - _LONGEST_WORD, 0), offset)
    return found[1].decode(errors="replace") if found else ""
