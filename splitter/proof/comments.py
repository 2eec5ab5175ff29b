"""Checks that no comment is lost."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from splitter.proof.change import ChangeMap
from splitter.proof.modules import Item, ParsedModule
from splitter.proof.statements import IMPORTS, within
from splitter.templates import boilerplate

_COMMENT_OR_STRING = re.compile(
    rb"#[^\r\n]*+"
    rb'|"(?:""(?:[^"\\]++|\\.|"(?!""))*+"""|(?:[^"\\\r\n]++|\\\r\n|\\.)*+")'
    rb"|'(?:''(?:[^'\\]++|\\.|'(?!''))*+'''|(?:[^'\\\r\n]++|\\\r\n|\\.)*+')",
    re.S,
)
# These belong to an import line, and go when it does.
_DIRECTIVE = re.compile(rb"noqa\b|isort:|fmt:|type: *ignore|pylint:|pyright: *ignore", re.I)


def check_comments(change: ChangeMap) -> None:
    verbatim = defaultdict(list)
    for item in (item for pair in change.pairs if pair.leaves is None for item in (pair.old, pair.new)):
        verbatim[item.module].append(item.span)
    spare = Counter(text for module in change.new for text, _ in _comments(module, verbatim[module]))
    reported = _lines([*change.vanished, *change.retired, *(old for old, _ in change.edited)])
    for module in change.old:
        droppable = _droppable_lines(change, module)
        for text, offset in _comments(module, verbatim[module]):
            line = module.source.line_at(offset)
            place = module.path, line
            if place in reported or line in droppable or (_DIRECTIVE.match(text) and _is_on_import(module, line)):
                continue
            spare[text] -= 1
            if spare[text] < 0 and not _is_generated(text):
                comment = f"# {text.decode()}"
                change.report("vanished", comment, module.path, line, f"the comment `{comment}` is gone")


def _is_on_import(module: ParsedModule, line: int) -> bool:
    items = [item for item in module.items if item.line <= line <= item.end_line]
    imports = (node for item in items for node in within(item.node) if isinstance(node, IMPORTS))
    return any(item.only_imports for item in items) or any(
        node.lineno <= line <= (node.end_lineno or 0) for node in imports
    )


def _is_generated(comment: bytes) -> bool:
    """Whether an earlier split wrote it for its own lines."""
    return comment.startswith((b"isort:", b"ruff: noqa")) or comment == boilerplate.COMPATIBILITY.encode()


def _lines(items: Iterable[Item]) -> set[tuple[str, int]]:
    return {(item.path, line) for item in items for line in range(item.line, item.end_line + 1)}


def _droppable_lines(change: ChangeMap, module: ParsedModule) -> set[int]:
    """Return the lines whose comments `--tidy` may drop: those of imports, and loose ones in a deleted module."""
    # A test module whose last tests all go to one file looks renamed.
    is_emptied = module.path in change.renamed and change.before.is_test_file(module.path)
    if not change.is_tidy or (module.path not in change.flows and not is_emptied):
        return set()
    if is_emptied or module.path not in change.successors:
        code = _lines(item for item in module.code if not item.is_script_block)
        return set(range(1, module.source.line_count + 1)) - {line for _, line in code}
    ends = [0, *(item.end_line for item in module.items)]
    imports = (item for item in module.items if item.only_imports)
    return {line for item in imports for line in range(ends[item.index] + 1, _end_of_block(module, item) + 1)}


def _end_of_block(module: ParsedModule, item: Item) -> int:
    """Return a statement's last line, counting the comments below it that are indented, or touch only it."""
    source, line = module.source, item.end_line
    while line < source.line_count and source.line(line + 1).lstrip().startswith(b"#"):
        line += 1
    if line < source.line_count and source.line(line + 1).strip():
        line = item.end_line
    while line < source.line_count and re.match(rb"[ \t]+#|\s*$", source.line(line + 1)):
        line += 1
    return line


def _comments(module: ParsedModule, skipped: list[tuple[int, int]]) -> Iterator[tuple[bytes, int]]:
    """Yield the comments outside some spans. Each part counts by itself, so that `# noqa` may be put after one."""
    data = module.source.data
    edges = [0, *(offset for span in sorted(skipped) for offset in span), len(data)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        for found in _COMMENT_OR_STRING.finditer(data, start, end):
            if found[0].startswith(b"#"):
                yield from ((text, found.start()) for part in found[0].split(b"#") if (text := part.strip()))
