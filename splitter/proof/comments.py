"""Rule 1, for comments: none is lost."""

import re
from collections import Counter
from collections.abc import Iterator

from splitter.proof.change import Change
from splitter.proof.modules import Module

_COMMENT_OR_STRING = re.compile(
    rb"#[^\r\n]*+"
    rb'|"(?:""(?:[^"\\]++|\\.|"(?!""))*+"""|(?:[^"\\\r\n]++|\\\r\n|\\.)*+")'
    rb"|'(?:''(?:[^'\\]++|\\.|'(?!''))*+'''|(?:[^'\\\r\n]++|\\\r\n|\\.)*+')",
    re.S,
)
# These belong to an import line, and go when it does.
_DIRECTIVE = re.compile(rb"noqa\b|isort:|type: *ignore|pylint:|pyright: *ignore", re.I)


def check_comments(change: Change) -> None:
    spare = Counter(text for module in change.new for text, _ in _comments(module))
    reported = [*change.vanished, *change.retired, *(old for old, _ in change.edited)]
    for module in change.old:
        covered = {line for item in reported if item.module is module for line in range(item.line, item.end_line + 1)}
        imports = {line for item in module.items if item.only_imports for line in range(item.line, item.end_line + 1)}
        may_drop_imports = change.is_tidy and module.path in change.flows
        for text, offset in _comments(module):
            line = module.source.line_at(offset)
            if line in covered or (line in imports and (may_drop_imports or _DIRECTIVE.match(text))):
                continue
            spare[text] -= 1
            if spare[text] < 0 and not text.startswith(b"isort:"):
                comment = f"# {text.decode()}"
                change.report("vanished", comment, module.path, line, f"the comment `{comment}` is gone")


def _comments(module: Module) -> Iterator[tuple[bytes, int]]:
    """Each part of a comment counts by itself, so that `# noqa` may be put after one."""
    for found in _COMMENT_OR_STRING.finditer(module.source.data):
        if found[0].startswith(b"#"):
            yield from ((text, found.start()) for part in found[0].split(b"#") if (text := part.strip()))
