"""Edits the concrete syntax of one import statement with libcst, keeping its layout and comments.

Importing libcst takes longer than planning a small file, so import this module only where it is needed.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import libcst as cst

_Gap = cst.BaseParenthesizableWhitespace
_LineBreak = cst.ParenthesizedWhitespace
_NOTHING, _SPACE = cst.SimpleWhitespace(""), cst.SimpleWhitespace(" ")


class Comments(NamedTuple):
    """The comments of a name that has a line to itself."""

    above: tuple[str, ...] = ()
    beside: str = ""


@dataclass(frozen=True)
class _Name:
    alias: cst.ImportAlias
    after: _Gap
    """What follows the name and its comma."""


class ImportSyntax:
    """One statement, from its first keyword to its last name or bracket. Names are addressed by position."""

    def __init__(self, text: str) -> None:
        self._module = cst.parse_module(text)
        line = cst.ensure_type(self._module.body[0], cst.SimpleStatementLine)
        node = line.body[0]
        assert isinstance(node, cst.Import | cst.ImportFrom)
        self._node: cst.Import | cst.ImportFrom = node
        aliases = [] if isinstance(node.names, cst.ImportStar) else node.names
        self._names = [_Name(alias, _gap_after(alias)) for alias in aliases]
        self._has_final_comma = bool(aliases) and isinstance(aliases[-1].comma, cst.Comma)
        self._opening: _Gap = _NOTHING
        if isinstance(node, cst.ImportFrom) and node.lpar and node.rpar:
            self._opening = node.lpar.whitespace_after
            if not node.rpar.whitespace_before.empty:
                self._names[-1] = replace(self._names[-1], after=node.rpar.whitespace_before)

    def code(self) -> str:
        node, last = self._node, len(self._names) - 1
        aliases = [
            name.alias.with_changes(comma=cst.Comma(whitespace_after=name.after if index < last else _NOTHING))
            for index, name in enumerate(self._names)
        ]
        if aliases and not self._has_final_comma:
            aliases[-1] = aliases[-1].with_changes(comma=cst.MaybeSentinel.DEFAULT)
        if isinstance(node, cst.ImportFrom) and node.lpar:
            node = node.with_changes(lpar=cst.LeftParen(self._opening), rpar=cst.RightParen(self._names[-1].after))
        return self._module.code_for_node(node.with_changes(names=aliases) if aliases else node)

    def set_module(self, module: str) -> None:
        """Replaces what stands between `from` and `import`."""
        node, name = cst.ensure_type(self._node, cst.ImportFrom), module.lstrip(".")
        self._node = node.with_changes(
            relative=[cst.Dot()] * (len(module) - len(name)),
            module=_dotted(name) if name else None,
            whitespace_after_from=_SPACE if node.whitespace_after_from.empty else node.whitespace_after_from,
            whitespace_before_import=_SPACE if node.whitespace_before_import.empty else node.whitespace_before_import,
        )

    def rename(self, index: int, name: str, asname: str | None) -> None:
        self._names[index] = replace(self._names[index], alias=_alias(name, asname))

    def comments(self, index: int) -> Comments:
        before, after = self._gap_before(index), self._names[index].after if self._names else _NOTHING
        if not isinstance(before, _LineBreak) or not isinstance(after, _LineBreak):
            return Comments()
        above = before.empty_lines[_start_of_last_comments(before) :]
        beside = after.first_line.comment
        return Comments(tuple(line.comment.value for line in above if line.comment), beside.value if beside else "")

    def remove(self, index: int, comments: Comments | None) -> None:
        """Takes out a name that is not the only one, with these comments of its own. All other comments stay."""
        before, after = self._gap_before(index), self._names.pop(index).after
        above, beside = comments or Comments()
        if above and isinstance(before, _LineBreak):
            before = before.with_changes(empty_lines=before.empty_lines[: -len(above)])
        if isinstance(before, _LineBreak) and isinstance(after, _LineBreak):
            lines = list(before.empty_lines)
            if after.first_line.comment and not beside:
                lines.append(cst.EmptyLine(whitespace=before.last_line, comment=after.first_line.comment))
            gap: _Gap = after.with_changes(first_line=before.first_line, empty_lines=[*lines, *after.empty_lines])
        elif _has_comment(before) or _has_comment(after):
            gap = before if _has_comment(before) else after
        elif index == 0 or (index < len(self._names) and _ends_line(before)):
            gap = before
        else:
            gap = after
        self._set_gap_before(index, gap)

    def insert(self, index: int, name: str, asname: str | None) -> None:
        """Adds a name, on a line of its own if the others have one each."""
        gap = self._gap_before(index)
        gaps = [self._gap_before(each) for each in range(len(self._names))]
        before: _Gap
        after: _Gap
        if isinstance(gaps[-1], _LineBreak) and all(isinstance(each, _LineBreak) for each in gaps):
            before, after = _LineBreak(last_line=gaps[-1].last_line), gap
            if isinstance(gap, _LineBreak):
                before = before.with_changes(first_line=gap.first_line)
                after = gap.with_changes(first_line=cst.TrailingWhitespace())
        else:
            before, after = (gap, _SPACE) if index < len(self._names) else (_SPACE, gap)
        self._set_gap_before(index, before)
        self._names.insert(index, _Name(_alias(name, asname), after))

    def _gap_before(self, index: int) -> _Gap:
        return self._names[index - 1].after if index else self._opening

    def _set_gap_before(self, index: int, gap: _Gap) -> None:
        if index:
            self._names[index - 1] = replace(self._names[index - 1], after=gap)
        else:
            self._opening = gap


def _gap_after(alias: cst.ImportAlias) -> _Gap:
    """The space around a name's comma. A comma that begins a line is counted to the line above."""
    if not isinstance(alias.comma, cst.Comma):
        return _NOTHING
    before, after = alias.comma.whitespace_before, alias.comma.whitespace_after
    if isinstance(before, _LineBreak) and isinstance(after, _LineBreak):
        comma_line = cst.EmptyLine(whitespace=before.last_line, comment=after.first_line.comment)
        lines = [*before.empty_lines, *([comma_line] if comma_line.comment else []), *after.empty_lines]
        return after.with_changes(first_line=before.first_line, empty_lines=lines)
    return before if isinstance(before, _LineBreak) else after


def _ends_line(gap: _Gap) -> bool:
    return not isinstance(gap, cst.SimpleWhitespace) or "\\" in gap.value


def _has_comment(gap: _Gap) -> bool:
    return isinstance(gap, _LineBreak) and bool(gap.first_line.comment or any(each.comment for each in gap.empty_lines))


def _start_of_last_comments(gap: _LineBreak) -> int:
    return max((index + 1 for index, line in enumerate(gap.empty_lines) if not line.comment), default=0)


def _dotted(name: str) -> cst.Name | cst.Attribute:
    parent, _, last = name.rpartition(".")
    return cst.Attribute(_dotted(parent), cst.Name(last)) if parent else cst.Name(last)


def _alias(name: str, asname: str | None) -> cst.ImportAlias:
    return cst.ImportAlias(_dotted(name), cst.AsName(cst.Name(asname)) if asname else None)
