"""Changing existing import statements, and nothing around them."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import groupby

from splitter.model.references import Import
from splitter.model.statements import blocks_of
from splitter.project.source import Edit, Source, splice
from splitter.rewrite.rendering import Style, sort_key, spell_alias, with_noqa

_MODULE = re.compile(rb"from(?:\s|\\)*((?:\.|\s|\\)*[\w.\x80-\xff]*?)(?:\s|\\)*(?<![\w\x80-\xff])import\b")
_FOR_TOOLS = re.compile(r"#\s*(noqa|type:|pyright:|pylint:|pyre|pragma|isort)", re.I)


def module_edit(source: Source, node: ast.ImportFrom, module: str) -> Edit:
    """Replaces what stands between `from` and `import`."""
    found = _MODULE.match(source.data, source.span(node)[0])
    assert found, "not an import"
    before = b"" if source.data[found.start(1) - 1 : found.start(1)].isspace() else b" "
    after = b"" if source.data[found.end(1) : found.end(1) + 1].isspace() else b" "
    return Edit(found.start(1), found.end(1), before + module.encode() + after)


def margin_of(source: Source, node: ast.stmt) -> bytes | None:
    """The indentation of a statement that begins its line."""
    before = source.line(node.lineno)[: node.col_offset]
    return None if before.strip() else before


def has_own_lines(source: Source, node: ast.stmt) -> bool:
    rest = source.line(node.end_lineno or node.lineno)[node.end_col_offset :].strip()
    return margin_of(source, node) is not None and rest[:1] in (b"", b"#")


def comment_on(source: Source, line: int) -> str:
    """The trailing comment of a line of an import, which can hold no string, with the spaces before it."""
    found = re.search(rb"[ \t]*#[^\r\n]*", source.line(line))
    return found[0].decode() if found else ""


def tool_comment(source: Source, node: Import) -> str:
    """The comment that speaks to linters or type checkers about the whole statement."""
    comment = comment_on(source, node.lineno) if has_own_lines(source, node) else ""
    return comment if _FOR_TOOLS.search(comment) else ""


def noqa_edit(source: Source, node: Import, code: str) -> list[Edit]:
    continued = source.line(node.lineno).rstrip().endswith(b"\\")
    line = node.end_lineno or node.lineno if continued else node.lineno
    if not has_own_lines(source, node) and re.search(rb"[\"']", source.line(line)):
        return []
    comment = comment_on(source, line)
    end = source.line_starts[line - 1] + len(source.line(line).rstrip(b"\r\n"))
    return [Edit(end - len(comment.encode()), end, with_noqa(comment, code).encode())]


def insert_after(source: Source, node: ast.stmt, statement: str) -> Edit:
    """Adds a statement that runs right after another, in the same block."""
    margin, style = margin_of(source, node), Style.of(source)
    if margin is None or not has_own_lines(source, node):
        flat = re.sub(r"\s+", " ", re.sub(r"#.*", "", statement)).strip()
        return Edit(source.span(node)[1], source.span(node)[1], f"; {flat}".encode())
    end = source.line_starts[node.end_lineno or node.lineno]
    unended = b"" if source.data[:end].endswith((b"\n", b"\r")) else source.newline
    return Edit(end, end, unended + style.render(statement, margin))


def join_import(source: Source, near: ast.stmt, module: str, names: list[str]) -> Edit | None:
    """Adds names to an import from the same module, if the run of top-level imports around `near` has a plain one."""
    runs = (list(group) for _, group in groupby(source.tree.body, key=lambda node: isinstance(node, Import)))
    style = Style.of(source)
    for node in next((run for run in runs if near in run and not style.one_name_each), ()):
        if not isinstance(node, ast.ImportFrom) or "." * node.level + (node.module or "") != module:
            continue
        last, own = node.names[-1], [spell_alias(alias) for alias in node.names]
        fresh = [name for name in names if name not in own]
        if last.name == "*" or not fresh or b"#" in source.text(node) or not has_own_lines(source, node):
            continue
        merged = sorted([*own, *fresh], key=sort_key) if own == sorted(own, key=sort_key) else [*own, *fresh]
        if not comment_on(source, node.end_lineno or node.lineno):
            return Edit(*source.span(node), style.render(style.from_import(module, merged)).rstrip())
    return None


def retarget(source: Source, node: ast.ImportFrom, modules: Mapping[ast.alias, str | None]) -> list[Edit]:
    """Takes some names from other modules instead, or with `None` not at all. Comments stay with their names."""
    groups: dict[str | None, list[ast.alias]] = defaultdict(list)
    for alias in node.names:
        if alias in modules:
            groups[modules[alias]].append(alias)
    dropped = groups.pop(None, [])
    edits = []
    for module, aliases in list(groups.items()):
        has_comments = b"#" in source.text(node) or comment_on(source, node.end_lineno or node.lineno)
        if not has_comments and (joined := join_import(source, node, module or "", list(map(spell_alias, aliases)))):
            edits.append(joined)
            dropped += groups.pop(module)
    if len(modules) == len(node.names) and groups:
        first = next(iter(groups))
        edits.append(module_edit(source, node, first or ""))
        del groups[first]
    leaving = [*dropped, *(alias for group in groups.values() for alias in group)]
    edits += remove_aliases(source, node, leaving, keep_comments=not groups)
    style = Style.of(source)
    for module, aliases in groups.items():
        edits.append(insert_after(source, node, _statement(source, style, node, module or "", aliases)))
    return edits


def remove_aliases(
    source: Source, node: Import, aliases: Collection[ast.alias], keep_comments: bool = True
) -> list[Edit]:
    """Without `keep_comments`, a removed name's own comments go too, since the caller writes them elsewhere."""
    kept = [alias for alias in node.names if alias not in aliases]
    if not kept:
        return [_remove_statement(source, node)]
    edits = []
    for line in sorted({alias.lineno for alias in aliases}):
        row = [alias for alias in node.names if alias.lineno == line]
        if remaining := [source.text(alias) for alias in row if alias in kept]:
            edits.append(Edit(source.span(row[0])[0], source.span(row[-1])[1], b", ".join(remaining)))
        elif _is_plain_row(source, node, row):
            first = line if keep_comments else _first_comment_line(source, node, line)
            comment = comment_on(source, line).strip().encode() if keep_comments else b""
            left = source.line(line)[: row[0].col_offset] + comment + source.newline if comment else b""
            edits.append(Edit(source.line_starts[first - 1], source.line_starts[line], left))
        else:
            return [_rewrite(source, node, kept, keep_comments)]
    return edits


def _is_plain_row(source: Source, node: Import, row: list[ast.alias]) -> bool:
    """A line between the brackets that holds names and nothing else."""
    line = row[0].lineno
    inside = node.lineno < line < (node.end_lineno or 0) and source.text(node).endswith(b")")
    return inside and not re.search(rb"[(\\]", source.line(line).partition(b"#")[0]) and row[-1].end_lineno == line


def _first_comment_line(source: Source, node: Import, line: int) -> int:
    while line - 1 > node.lineno and source.line(line - 1).lstrip().startswith(b"#"):
        line -= 1
    return line


def _statement(source: Source, style: Style, node: ast.ImportFrom, module: str, aliases: list[ast.alias]) -> str:
    rows = []
    for alias in aliases:
        row = [each for each in node.names if each.lineno == alias.lineno]
        if row[-1] is alias and set(row) <= set(aliases) and _is_plain_row(source, node, row):
            above = range(_first_comment_line(source, node, alias.lineno), alias.lineno)
            rows += [f"    {source.line(line).strip().decode()}" for line in above]
            rows.append(f"    {spell_alias(alias)},{comment_on(source, alias.lineno)}")
        else:
            rows.append(f"    {spell_alias(alias)},")
    comment = tool_comment(source, node)
    if any("#" in row for row in rows):
        return "\n".join([f"from {module} import ({comment}", *rows, ")\n"])
    return style.from_import(module, [spell_alias(alias) for alias in aliases], comment)


def _rewrite(source: Source, node: Import, kept: list[ast.alias], keep_comments: bool) -> Edit:
    """Where names share lines with brackets or backslashes, only the list of names is written anew."""
    start, end = source.span(node.names[0])[0], source.span(node.names[-1])[1]
    parts = []
    for alias, following in zip(node.names, [*node.names[1:], None], strict=True):
        gap = source.data[source.span(alias)[1] : source.span(following)[0]] if following else b""
        if alias in kept:
            parts.append(source.text(alias) + (gap if alias is not kept[-1] or b"#" in gap else b""))
        elif b"#" in gap and (keep_comments or not _is_plain_row(source, node, [alias])):
            parts.append(gap.replace(b",", b"", 1))
    text = b"".join(parts)
    if re.sub(rb"#[^\r\n]*", b"", text).rstrip().endswith(b",") and source.data[end : end + 1] == b",":
        end += 1
    return Edit(start, end, text)


def _remove_statement(source: Source, node: Import) -> Edit:
    start, end = source.span(node)
    if not has_own_lines(source, node):
        follows = re.compile(rb"[ \t]*;[ \t]*(?=[^\s#\\])").match(source.data, end)
        # Two imports of one line may both go, so only the gap after a statement is ever taken with it.
        return Edit(start, follows.end(), b"") if follows else Edit(start, end, b"pass")
    first, last = node.lineno, node.end_lineno or node.lineno
    margin = source.line(first)[: node.col_offset]
    comments = [comment_on(source, line).strip() for line in range(first, last + 1)]
    left = [comment for comment in comments if comment and not _FOR_TOOLS.match(comment)]
    blocks = (block for parent in ast.walk(source.tree) for block in blocks_of(parent)) if margin else ()
    opened = next((block for block in blocks if block[0] is node), None)
    if opened == [node]:
        left.append("pass")
    elif opened and not left and not source.line(last + 1).strip():
        last += 1  # A block doesn't begin with a blank line.
    text = b"".join(margin + line.encode() + source.newline for line in left)
    return Edit(source.line_starts[first - 1], source.line_starts[last], text)


def edited(source: Source, edits: list[Edit]) -> bytes:
    """The file's bytes, as it stores them, with the edits made."""
    return source.encode(splice(source.data, edits))
