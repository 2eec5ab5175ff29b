"""Renders some of a stub's items, under the guards that they stand in."""

import ast
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from splitter.drafting.stubs.reading import Guard, Item, Leaf, Stub
from splitter.project.source import Edit, splice
from splitter.rewrite.import_edits import module_edit
from splitter.rewrite.rendering import written_module

_BLANK_LINES = re.compile(rb"(?:[ \t\f]*(?:\r\n|\n|\r))*")


def _without_leading_blanks(text: bytes) -> bytes:
    return _BLANK_LINES.sub(b"", text, count=1)


@dataclass(frozen=True)
class Excerpt:
    stub: Stub
    kept: Collection[Item]
    rebased: Callable[[ast.ImportFrom], str | None]
    """The module of an import as the new file must write it; `None` if it is written the same."""
    stand_ins: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Names to import, as (module, clause), at the places where they were declared."""
    after_imports: bytes = b""

    def text(self) -> bytes:
        parts = self._parts(self.stub.body)
        if self.after_imports:
            opening = len(list(takewhile(_opens_file, self.stub.body)))
            parts.insert(opening, (True, self.after_imports))
            if opening + 1 < len(parts):
                parts[opening + 1] = (True, parts[opening + 1][1])
        return self._join(parts)

    def _parts(self, body: Sequence[Leaf | Guard]) -> list[tuple[bool, bytes]]:
        """For each part, whether a blank line stood above it, and what is left of its text."""
        imported: set[str] = set()
        return [
            (
                not self.stub.source.line(part.first).strip(),
                self._leaf(part, imported) if isinstance(part, Leaf) else self._guard(part),
            )
            for part in body
        ]

    def _join(self, parts: list[tuple[bool, bytes]]) -> bytes:
        texts: list[bytes] = []
        gap_owed = False
        for spaced, text in parts:
            gap_owed |= spaced
            if text:
                lacks_gap = gap_owed and _without_leading_blanks(text) == text
                texts.append(self.stub.source.newline + text if lacks_gap else text)
                gap_owed = False
        return _without_leading_blanks(b"".join(texts))

    def _guard(self, guard: Guard) -> bytes:
        bodies = [self._join(self._parts(arm.body)) for arm in guard.arms]
        while bodies and not bodies[-1]:
            bodies.pop()
        return b"".join(
            self.stub.lines(arm.first, arm.last)
            + (body or self._indent(arm.body[0]) + b"pass" + self.stub.source.newline)
            for arm, body in zip(guard.arms, bodies, strict=False)
        )

    def _indent(self, part: Leaf | Guard) -> bytes:
        line = self.stub.source.line(part.items[0].node.lineno if isinstance(part, Leaf) else part.arms[0].last)
        return line[: len(line) - len(line.lstrip())]

    def _leaf(self, leaf: Leaf, imported: set[str]) -> bytes:
        style = self.stub.style
        kept = [item for item in leaf.items if item in self.kept]
        text = self._kept_text(leaf, kept) if kept else b""
        for name in sorted({name for item in leaf.items for name in item.binds if name in self.stand_ins} - imported):
            module, clause = self.stand_ins[name]
            text += style.render(style.from_import(module, [clause]), self._indent(leaf))
            imported.add(name)
        return text

    def _kept_text(self, leaf: Leaf, kept: list[Item]) -> bytes:
        source, node = self.stub.source, kept[0].node
        text, start = self.stub.lines(leaf.first, leaf.last), source.line_starts[leaf.first - 1]
        if len(kept) < len(leaf.items):
            return self._part_of_import(leaf, kept)
        edits = []
        for inner in ast.walk(node):
            if isinstance(inner, ast.ImportFrom) and (module := self.rebased(inner)):
                edit = module_edit(source, inner, module)
                edits.append(Edit(edit.start - start, edit.end - start, edit.text))
        return splice(text, edits)

    def _part_of_import(self, leaf: Leaf, kept: list[Item]) -> bytes:
        source, style, node = self.stub.source, self.stub.style, kept[0].node
        aliases = [item.alias for item in kept if item.alias]
        lines = dict.fromkeys([node.lineno, *(alias.lineno for alias in aliases), leaf.last])
        comments = (source.line(number).partition(b"#")[2].rstrip().decode() for number in lines)
        comment = "".join(f"  #{comment}" for comment in comments if comment)
        clauses = [ast.unparse(alias) for alias in aliases]
        if isinstance(node, ast.ImportFrom):
            text = style.from_import(self.rebased(node) or written_module(node), clauses, comment)
        else:
            text = f"import {', '.join(clauses)}{comment}\n"
        return self.stub.lines(leaf.first, node.lineno - 1) + style.render(text, self._indent(leaf))


def _opens_file(part: Leaf | Guard) -> bool:
    """A docstring, an import, or a guard around imports."""
    if isinstance(part, Guard):
        return all(_opens_file(inner) for arm in part.arms for inner in arm.body)
    return all(item.alias or not (item.binds or item.reads) for item in part.items)
