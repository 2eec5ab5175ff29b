"""The text of some of a stub's items, under the guards that they stand in."""

import ast
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from splitter.moving.stubs.outline import Guard, Item, Leaf, Outline
from splitter.project.source import Edit, splice

_WIDTH = 79
_BLANK_LINES = re.compile(rb"(?:[ \t\f]*(?:\r\n|\n|\r))*")


def import_line(heading: str, names: Sequence[str], newline: bytes, indent: str = "", comment: str = "") -> bytes:
    text = f"{indent}{heading} {', '.join(names)}"
    if len(text) > _WIDTH and heading != "import" and names != ["*"]:
        text = f"{indent}{heading} ({comment}\n" + "".join(f"{indent}    {name},\n" for name in names) + f"{indent})"
    else:
        text += comment
    return f"{text}\n".encode().replace(b"\n", newline)


def without_leading_blanks(text: bytes) -> bytes:
    return _BLANK_LINES.sub(b"", text, count=1)


@dataclass(frozen=True)
class Excerpt:
    outline: Outline
    kept: Collection[Item]
    respell: Callable[[ast.ImportFrom], str | None]
    """The module of an import as the new file must write it; `None` if it is written the same."""
    stand_ins: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Names to import, as (module, clause), at the places where they were declared."""
    after_imports: bytes = b""

    def text(self) -> bytes:
        pieces = self._pieces(self.outline.body)
        if self.after_imports:
            opening = 0
            for index, part in enumerate(self.outline.body):
                if not _opens_file(part):
                    break
                opening = index + 1
            pieces.insert(opening, (True, self.after_imports))
            if opening + 1 < len(pieces):
                pieces[opening + 1] = (True, pieces[opening + 1][1])
        return self._join(pieces)

    def _pieces(self, body: Sequence[Leaf | Guard]) -> list[tuple[bool, bytes]]:
        """For each part, whether a blank line stood above it, and what is left of its text."""
        imported: set[str] = set()
        return [
            (
                not self.outline.source.line(part.first).strip(),
                self._leaf(part, imported) if isinstance(part, Leaf) else self._guard(part),
            )
            for part in body
        ]

    def _join(self, pieces: list[tuple[bool, bytes]]) -> bytes:
        texts: list[bytes] = []
        gap_owed = False
        for spaced, text in pieces:
            gap_owed |= spaced
            if text:
                lacks_gap = gap_owed and without_leading_blanks(text) == text
                texts.append(self.outline.source.newline + text if lacks_gap else text)
                gap_owed = False
        return without_leading_blanks(b"".join(texts))

    def _guard(self, guard: Guard) -> bytes:
        bodies = [self._join(self._pieces(arm.body)) for arm in guard.arms]
        while bodies and not bodies[-1]:
            bodies.pop()
        return b"".join(
            self.outline.lines(arm.first, arm.last)
            + (body or self._indent(arm.body[0]).encode() + b"pass" + self.outline.source.newline)
            for arm, body in zip(guard.arms, bodies, strict=False)
        )

    def _indent(self, part: Leaf | Guard) -> str:
        line = self.outline.source.line(part.items[0].node.lineno if isinstance(part, Leaf) else part.arms[0].last)
        return line[: len(line) - len(line.lstrip())].decode()

    def _leaf(self, leaf: Leaf, imported: set[str]) -> bytes:
        source = self.outline.source
        kept = [item for item in leaf.items if item in self.kept]
        text = self._kept_text(leaf, kept) if kept else b""
        for name in sorted({name for item in leaf.items for name in item.binds if name in self.stand_ins} - imported):
            module, clause = self.stand_ins[name]
            text += import_line(f"from {module} import", [clause], source.newline, self._indent(leaf))
            imported.add(name)
        return text

    def _kept_text(self, leaf: Leaf, kept: list[Item]) -> bytes:
        source, node = self.outline.source, kept[0].node
        text, start = self.outline.lines(leaf.first, leaf.last), source.line_starts[leaf.first - 1]
        if len(kept) < len(leaf.items):
            return self._part_of_import(leaf, kept)
        edits = []
        for inner in ast.walk(node):
            if isinstance(inner, ast.ImportFrom) and (module := self.respell(inner)):
                offset = source.span(inner)[0] - start
                written = re.compile(rb"from[\s\\.]*(?:(?!import\b)[^\s\\]+[\s\\]+)?").match(text, offset)
                assert written
                edits.append(Edit(offset, written.end(), f"from {module} ".encode()))
        return splice(text, edits)

    def _part_of_import(self, leaf: Leaf, kept: list[Item]) -> bytes:
        source, node = self.outline.source, kept[0].node
        heading = "import"
        if isinstance(node, ast.ImportFrom):
            heading = f"from {self.respell(node) or '.' * node.level + (node.module or '')} import"
        aliases = [item.alias for item in kept if item.alias]
        lines = dict.fromkeys([node.lineno, *(alias.lineno for alias in aliases), leaf.last])
        comments = (source.line(number).partition(b"#")[2].rstrip().decode() for number in lines)
        comment = "".join(f"  #{comment}" for comment in comments if comment)
        clauses = [ast.unparse(alias) for alias in aliases]
        above = self.outline.lines(leaf.first, node.lineno - 1)
        return above + import_line(heading, clauses, source.newline, self._indent(leaf), comment)


def _opens_file(part: Leaf | Guard) -> bool:
    """A docstring, an import, or a guard around imports."""
    if isinstance(part, Guard):
        return all(_opens_file(inner) for arm in part.arms for inner in arm.body)
    return all(item.alias or not (item.binds or item.reads) for item in part.items)
