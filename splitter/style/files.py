"""The Python files of a change, and which of their text splitter wrote."""

import ast
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from splitter.model.references import Import
from splitter.project import Project
from splitter.project.changes import FileChange
from splitter.project.source import Edit, Source, splice
from splitter.style.configuration import ProjectStyle, project_style


class OldText:
    """Text that was there before the change."""

    def __init__(self, texts: Iterable[bytes]) -> None:
        self._texts = list(texts)

    @cached_property
    def lines(self) -> set[bytes]:
        return {line for text in self._texts for line in text.splitlines()}

    def __contains__(self, part: bytes) -> bool:
        return any(part in text for text in self._texts)


class ChangedFile(NamedTuple):
    source: Source
    style: ProjectStyle
    earlier: Source | None
    """The same file before the change, perhaps under another path. `None` for a new one."""
    own: OldText
    moved: OldText
    """The old text of the files that code may have come from."""
    is_drafted: bool
    """It is the source or a new module of a split."""

    @property
    def path(self) -> str:
        return self.source.path

    def had(self, text: bytes) -> bool:
        """Whether some text was in this file, or has moved here."""
        return text in self.own or text in self.moved

    def is_new_line(self, line: bytes) -> bool:
        line = line.rstrip(b"\r\n")
        return bool(line.strip()) and line not in self.own.lines and line not in self.moved.lines

    def wrote(self, node: Import) -> bool:
        """Whether splitter wrote or rewrote an import. One that is copied to the top of a file counts."""
        text = lines_of(self.source, node)
        return text not in self.own if not node.col_offset else not self.had(text)

    def edited(self, edits: Sequence[Edit]) -> "ChangedFile":
        return self._replace(source=with_data(self.source, splice(self.source.data, edits))) if edits else self


def changed_files(
    before: Project, after: Project, changes: Sequence[FileChange], users_texts: Iterable[bytes]
) -> list[ChangedFile]:
    """The files whose text changes, and for which the project configures some tool."""
    earlier = {change.path: change.origin if change.renamed else change.path for change in changes}
    python = [change for change in changes if change.path.endswith((".py", ".pyi"))]
    edited = [each for each in python if each.after and each.after != before.read(earlier[each.path] or "")]
    styles = {change.path: style for change in edited if (style := project_style(after, change.path)).tools}
    sources = split_sources(edited)
    shrunk = {change.path for change in edited if len(change.after or b"") < len(change.before or b"")}
    moved = OldText([*users_texts, *(before.source(path).data for path in sources | shrunk if styles)])
    files = []
    for path, style in styles.items():
        old_path = earlier[path] or path
        old = before.source(old_path) if before.read(old_path) is not None else None
        own = OldText([old.data] if old else [])
        files.append(ChangedFile(after.source(path), style, old, own, moved, old is None or old_path in sources))
    return files


def split_sources(changes: Iterable[FileChange]) -> set[str]:
    """The files that new modules were cut from."""
    return {change.origin for change in changes if change.origin and not change.renamed}


def with_data(source: Source, data: bytes) -> Source:
    return Source(source.path, source.encode(data))


def lines_of(source: Source, node: ast.stmt) -> bytes:
    """A statement's whole lines, without the last line break."""
    return between(source, node.lineno - 1, node.end_lineno or node.lineno).rstrip(b"\r\n")


def between(source: Source, start: int, end: int) -> bytes:
    """The text after `start` lines, up to the end of line `end`."""
    return source.data[source.line_starts[max(start, 0)] : source.line_starts[min(end, source.line_count)]]
