"""A change as a patch for `git apply`. It is bytes throughout, so any encoding and line ending survives."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from splitter.writing.alignment import shared_lines
from splitter.writing.files import Version
from splitter.writing.steps import Tree

_CONTEXT = 3


class _Gap(NamedTuple):
    """Old lines that give way to new ones."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def make_patch(before: Tree, after: Tree, renames: Mapping[str, str]) -> bytes:
    """Writes a patch in git's format. `renames` gives, for a new file, the old one that it replaces."""
    renamed_to = {
        old: new
        for new, old in renames.items()
        if before.get(old) and not after[old] and after[new] and not before[new]
    }
    renamed_from = {new: old for old, new in renamed_to.items()}
    parts: list[bytes] = []
    for path in sorted(before.keys() - renamed_to.keys()):
        old_path = renamed_from.get(path, path)
        if old_path != path or before[path] != after[path]:
            parts += _file_patch(old_path, before[old_path], path, after[path])
    return b"".join(parts)


def split_lines(content: bytes) -> list[bytes]:
    """Lines as git sees them: only a line feed ends one."""
    return io.BytesIO(content).readlines()


def _file_patch(old_path: str, old: Version | None, new_path: str, new: Version | None) -> Iterator[bytes]:
    old_name, new_name = _quoted(f"a/{old_path}"), _quoted(f"b/{new_path}")
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if old is None:
        yield b"new file mode %s\n" % _mode(new)
    elif new is None:
        yield b"deleted file mode %s\n" % _mode(old)
    elif _mode(old) != _mode(new):
        yield b"old mode %s\nnew mode %s\n" % (_mode(old), _mode(new))
    if old_path != new_path:
        yield b"rename from %s\nrename to %s\n" % (_quoted(old_path), _quoted(new_path))
    old_lines, new_lines = (split_lines(version.content if version else b"") for version in (old, new))
    if old_lines != new_lines:
        for sign, name in ((b"---", old_name if old else b"/dev/null"), (b"+++", new_name if new else b"/dev/null")):
            yield b"%s %s%s\n" % (sign, name, b"\t" if b" " in name else b"")
        for gaps in _grouped_gaps(old_lines, new_lines):
            yield from _hunk(old_lines, new_lines, gaps)


def _grouped_gaps(old: list[bytes], new: list[bytes]) -> list[list[_Gap]]:
    """The differences, with those whose context would touch in one group."""
    groups: list[list[_Gap]] = []
    old_at = new_at = 0
    for old_next, new_next in [*shared_lines(old, new), (len(old), len(new))]:
        if (old_next, new_next) != (old_at, new_at):
            if not groups or old_at - groups[-1][-1].old_end > 2 * _CONTEXT:
                groups.append([])
            groups[-1].append(_Gap(old_at, old_next, new_at, new_next))
        old_at, new_at = old_next + 1, new_next + 1
    return groups


def _hunk(old: list[bytes], new: list[bytes], gaps: list[_Gap]) -> Iterator[bytes]:
    first, last = gaps[0], gaps[-1]
    lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
    old_range = _range(first.old_start - lead, last.old_end + trail)
    yield b"@@ -%s +%s @@\n" % (old_range, _range(first.new_start - lead, last.new_end + trail))
    at = first.old_start - lead
    for gap in gaps:
        yield from _marked(b" ", old[at : gap.old_start])
        yield from _marked(b"-", old[gap.old_start : gap.old_end])
        yield from _marked(b"+", new[gap.new_start : gap.new_end])
        at = gap.old_end
    yield from _marked(b" ", old[at : at + trail])


def _marked(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line if line.endswith(b"\n") else sign + line + b"\n\\ No newline at end of file\n"


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + 1 if end > start else start, end - start)


def _mode(version: Version | None) -> bytes:
    return b"100755" if version and version.executable else b"100644"


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[\x00-\x1f\x7f"\\]', lambda found: b"\\%03o" % found[0][0], name)
    return name if escaped == name else b'"%s"' % escaped
