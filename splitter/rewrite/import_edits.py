"""Changes existing import statements, and nothing around them. Every feature edits imports through this module."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

from splitter.model.references import Import
from splitter.model.statements import blocks_of
from splitter.model.text_search import nodes_mentioning, statements_at
from splitter.project.source import Edit, Source, splice
from splitter.rewrite.rendering import ImportClause, Style, is_lazy, sort_key, with_noqa, without_noqa, written_module

if TYPE_CHECKING:
    from splitter.rewrite.import_syntax import Comments, ImportSyntax

_FOR_TOOLS = re.compile(r"#\s*(noqa|type:|pyright:|pylint:|pyre|pragma|isort|ruff:)", re.I)
_NAME_ORDERS: tuple[Callable[[str], Any], ...] = (sort_key, str, str.lower)


@dataclass
class _StatementChange:
    targets: dict[ast.alias, ImportClause | None] = field(default_factory=dict)
    added: list[ImportClause] = field(default_factory=list)
    following: dict[ImportClause, None] = field(default_factory=dict)
    keep_comments: bool = True


class ImportEditor:
    """Collects changes to one file's imports, and turns them into edits that don't overlap.

    With `join`, a name that changes its module joins a neighbouring import from that module.
    """

    def __init__(self, source: Source, join: bool = False, style: Style | None = None) -> None:
        self._source = source
        self._given_style = style
        self._join = join
        self._changes: dict[Import, _StatementChange] = defaultdict(_StatementChange)

    def retarget(self, node: Import, alias: ast.alias, clause: ImportClause) -> None:
        """Imports something else in a name's place. Its comments go with it, and a lazy import stays lazy."""
        if clause != ImportClause.of(node, alias):
            self._changes[node].targets[alias] = clause

    def set_module(self, node: ast.ImportFrom, module: str, aliases: Iterable[ast.alias] | None = None) -> None:
        """Takes all of a statement's names, or just `aliases`, from another module."""
        for alias in node.names if aliases is None else aliases:
            self.retarget(node, alias, ImportClause(module, alias.name, alias.asname))

    def remove(self, node: Import, aliases: Iterable[ast.alias], keep_comments: bool = True) -> None:
        self._changes[node].targets |= dict.fromkeys(aliases)
        self._changes[node].keep_comments = keep_comments

    def add_to(self, node: ast.ImportFrom, clause: ImportClause) -> None:
        """Adds a name to a statement, in its sorted place if the others are sorted."""
        if clause not in (*self._changes[node].added, *(ImportClause.of(node, alias) for alias in node.names)):
            self._changes[node].added.append(clause)

    def add_after(self, node: Import, clause: ImportClause) -> None:
        """Adds an import right after another: under the same guard, as lazy, and with the same suppressions."""
        self._changes[node].following[clause] = None

    def host_for(self, near: ast.stmt, module: str) -> ast.ImportFrom | None:
        """An import from `module` that can take more names, in the run of top-level imports around `near`."""
        runs = (
            list(group) for _, group in groupby(self._source.skim().body, key=lambda node: isinstance(node, Import))
        )
        for node in next((run for run in runs if near in run and not self._style.one_name_each), ()):
            if not isinstance(node, ast.ImportFrom) or written_module(node) != module or node.names[0].name == "*":
                continue
            is_leaving = node in self._changes and len(self._changes[node].targets) == len(node.names)
            is_plain = has_own_lines(self._source, node) and not self._has_comments(node)
            if is_plain and not is_leaving and is_lazy(node) == is_lazy(near):
                return node
        return None

    def edits(self) -> list[Edit]:
        for node in list(self._changes) if self._join else ():
            self._join_neighbours(node)
        return [edit for node in self._changes for edit in self._edits_of(node)]

    def mentions(self, name: str) -> int:
        """Counts how often a name occurs in the file's expressions."""
        return sum(isinstance(node, ast.Name) and node.id == name for node in nodes_mentioning(self._source, [name]))

    @cached_property
    def _style(self) -> Style:
        return self._given_style or Style.of(self._source)

    def _has_comments(self, node: Import) -> bool:
        return b"#" in self._source.text(node) or bool(comment_on(self._source, node.end_lineno or node.lineno))

    def _join_neighbours(self, node: Import) -> None:
        targets = self._changes[node].targets
        for alias, clause in targets.items() if not self._has_comments(node) else ():
            is_from_elsewhere = clause and clause.module not in ("", written_module(node)) and clause.name != "*"
            if clause and is_from_elsewhere and (host := self.host_for(node, clause.module)):
                self.add_to(host, clause)
                targets[alias] = None

    def _clauses(self, node: Import) -> dict[ast.alias, ImportClause]:
        """What each name that is not removed becomes."""
        targets = self._changes[node].targets if node in self._changes else {}
        clauses = {alias: targets.get(alias, ImportClause.of(node, alias)) for alias in node.names}
        return {alias: clause for alias, clause in clauses.items() if clause}

    def _edits_of(self, node: Import) -> list[Edit]:
        source, change, clauses = self._source, self._changes[node], self._clauses(node)
        modules = [clause.module for clause in clauses.values()]
        # The statement keeps the names that stay in its module, or else follows the first that it can hold.
        fitting = [module for module in modules if bool(module) == isinstance(node, ast.ImportFrom)]
        module = written_module(node) if written_module(node) in fitting else next(iter(fitting), None)
        staying = {alias: clause for alias, clause in clauses.items() if clause.module == module}
        leaving = {alias: clause for alias, clause in clauses.items() if alias not in staying}
        if staying:
            edits = [self._edited_in_place(node, staying)] if change.targets or change.added else []
            new = self._new_statements(node, leaving, tool_comment(source, node))
            return [*edits, insert_after(source, node, new)] if new else edits
        if not (leaving or change.following or change.added):
            return [self._removal(node)]
        return [self._replacement(node, leaving)]

    def _edited_in_place(self, node: Import, staying: dict[ast.alias, ImportClause]) -> Edit:
        clauses = list(staying.values())
        for clause in self._changes[node].added:
            clauses.insert(_sorted_position([each.name for each in clauses], clause.name), clause)
        text = _in_usual_layout(self._source, node, clauses) or self._in_own_layout(node, staying, clauses)
        edit = _edit_to(self._source, node, text)
        return self._rewrapped(node, clauses, edit) or edit

    def _in_own_layout(self, node: Import, staying: dict[ast.alias, ImportClause], clauses: list[ImportClause]) -> str:
        change, syntax = self._changes[node], _syntax_of(self._source, node)
        if clauses[0].module != written_module(node):
            syntax.set_module(clauses[0].module)
        comments = [syntax.comments(index) for index in range(len(node.names))]
        for index, alias in reversed(list(enumerate(node.names))):
            if alias not in staying:
                is_dropped = change.targets[alias] is None and not _FOR_TOOLS.match(comments[index].beside)
                syntax.remove(index, None if is_dropped and change.keep_comments else comments[index])
            elif (staying[alias].name, staying[alias].asname) != (alias.name, alias.asname):
                syntax.rename(index, staying[alias].name, staying[alias].asname)
        for index, clause in enumerate(clauses):
            if clause in change.added:
                syntax.insert(index, clause.name, clause.asname)
        return syntax.code()

    def _rewrapped(self, node: Import, clauses: list[ImportClause], edit: Edit) -> Edit | None:
        """The statement written afresh, if the edit makes it too wide."""
        source = self._source
        if isinstance(node, ast.Import) or b"#" in source.text(node) or not has_own_lines(source, node):
            return None
        start, end = source.line_starts[node.lineno - 1], source.span(node)[1]
        was, now = (max(map(len, splice(source.data, each, start, end).splitlines())) for each in ([], [edit]))
        if now <= max(was, self._style.width):
            return None
        is_packed = 1 < len({alias.lineno for alias in node.names}) < len(node.names)
        names, comment = [clause.text for clause in clauses], comment_on(source, node.end_lineno or node.lineno)
        text = self._style_at(node).from_import(clauses[0].module, names, comment, is_packed, is_lazy(node))
        return self._whole_statement(node, text)

    def _new_statements(self, node: Import, leaving: dict[ast.alias, ImportClause], comment: str) -> str:
        """Statements for the names that leave `node`, and for those that are added after it."""
        has_comments = leaving and b"#" in self._source.text(node)
        syntax = _syntax_of(self._source, node) if has_comments else None
        groups: dict[str | ImportClause, dict[ImportClause, Comments | None]] = defaultdict(dict)
        for alias, clause in leaving.items():
            groups[clause.module or clause][clause] = syntax.comments(node.names.index(alias)) if syntax else None
        for clause in self._changes[node].following:
            groups[clause.module or clause].setdefault(clause, None)
        return "".join(self._statement(node, group, comment) for group in groups.values())

    def _statement(self, like: Import, clauses: "dict[ImportClause, Comments | None]", comment: str) -> str:
        lazy, first = "lazy " * is_lazy(like), next(iter(clauses))
        if "F401" in comment and all(self.mentions(clause.bound_name) for clause in clauses):
            comment = without_noqa(comment, "F401")
        above, beside = clauses[first] or ((), "")
        if not first.module or (len(clauses) == 1 and beside and not comment and not _FOR_TOOLS.match(beside)):
            line = f"{lazy}{first.statement}{comment}{'  ' if beside else ''}{beside}"
            return "".join(f"{each}\n" for each in (*above, line))
        rows = []
        for clause, comments in clauses.items():
            above, beside = comments or ((), "")
            rows += [*above, f"{clause.text},  {beside}".rstrip()]
        if any("#" in row for row in rows):
            return f"{lazy}from {first.module} import ({comment}\n" + "".join(f"    {row}\n" for row in rows) + ")\n"
        names = [clause.text for clause in clauses]
        return self._style_at(like).from_import(first.module, names, comment, lazy=is_lazy(like))

    def _style_at(self, node: Import) -> Style:
        return self._style._replace(width=self._style.width - node.col_offset)

    def _replacement(self, node: Import, leaving: dict[ast.alias, ImportClause]) -> Edit:
        """Other statements in the place of one that can hold none of its names."""
        source = self._source
        self._changes[node].following |= dict.fromkeys(self._changes[node].added)
        text = self._new_statements(node, leaving, tool_comment(source, node))
        if not has_own_lines(source, node):
            return Edit(*source.span(node), _on_one_line(text).encode())
        lost = [comment for comment in _comments_in(source, node) if comment not in text]
        first, _, rest = text.partition("\n")
        return self._whole_statement(node, "\n".join([*lost[:-1], "  ".join([first, *lost[-1:]]), rest]))

    def _whole_statement(self, node: Import, text: str) -> Edit:
        """Replaces a statement that has its own lines, with its trailing comment."""
        source = self._source
        start, end = source.span(node)
        end += len(comment_on(source, node.end_lineno or node.lineno).encode())
        return Edit(start, end, self._style.render(text, margin_of(source, node) or b"").strip())

    def _removal(self, node: Import) -> Edit:
        source = self._source
        start, end = source.span(node)
        if not has_own_lines(source, node):
            follows = re.compile(rb"[ \t]*;[ \t]*(?=[^\s#\\])").match(source.data, end)
            # Two imports of one line may both go, so only the gap after a statement is ever taken with it.
            return Edit(start, follows.end(), b"") if follows else Edit(start, end, b"pass")
        first, last = node.lineno, node.end_lineno or node.lineno
        margin = margin_of(source, node) or b""
        comments = _comments_in(source, node) if self._changes[node].keep_comments else []
        left = [comment for comment in comments if not _FOR_TOOLS.match(comment)]
        blocks = (
            block for parent, _ in statements_at(source, [first] if margin else []) for block in blocks_of(parent)
        )
        opened = next((block for block in blocks if block[0] is node), None)
        if opened and all(isinstance(each, Import) and not self._clauses(each) for each in opened):
            left.append("pass")
        elif opened and not left and not source.line(last + 1).strip():
            last += 1  # A block doesn't begin with a blank line.
        text = b"".join(margin + line.encode() + source.newline for line in left)
        return Edit(source.line_starts[first - 1], source.line_starts[last], text)


def module_edit(source: Source, node: ast.ImportFrom, module: str) -> Edit:
    """Replaces what stands between `from` and `import`, and leaves the layout alone."""
    if module == written_module(node):
        return Edit(source.span(node)[0], source.span(node)[0], b"")
    clauses = [ImportClause(module, alias.name, alias.asname) for alias in node.names]
    if text := _in_usual_layout(source, node, clauses):
        return _edit_to(source, node, text)
    syntax = _syntax_of(source, node)
    syntax.set_module(module)
    return _edit_to(source, node, syntax.code())


def remove_aliases(
    source: Source, node: Import, aliases: Collection[ast.alias], keep_comments: bool = True
) -> list[Edit]:
    """Removes names from one statement, or the statement with the last of them."""
    editor = ImportEditor(source)
    editor.remove(node, aliases, keep_comments)
    return editor.edits()


def join_import(source: Source, near: ast.stmt, module: str, names: Sequence[str]) -> Edit | None:
    """Adds names to an import from the same module, if the run of top-level imports around `near` has a plain one."""
    editor = ImportEditor(source)
    if host := editor.host_for(near, module):
        for name in names:
            editor.add_to(host, ImportClause(module, *name.split(" as ")))
    return next(iter(editor.edits()), None)


def _in_usual_layout(source: Source, node: Import, clauses: list[ImportClause]) -> str | None:
    """Other names in the layout of a statement that is one plain line, or has a plain line for each name.

    Nearly all statements are so, and most commands thus need not import libcst. `None` for any other.
    """
    text = source.data[_keyword_offset(source, node) : source.span(node)[1]].decode()
    exploded = re.search(r"\((\s+)[^#]*,(\s+)\)$", text)

    def written(names: list[ImportClause]) -> str:
        opening = names[0].statement.removesuffix(names[0].text)
        if not exploded:
            return opening + ", ".join(name.text for name in names)
        return f"{opening}({''.join(f'{exploded[1]}{name.text},' for name in names)}{exploded[2]})"

    return written(clauses) if written([ImportClause.of(node, alias) for alias in node.names]) == text else None


def _syntax_of(source: Source, node: Import) -> "ImportSyntax":
    from splitter.rewrite.import_syntax import ImportSyntax

    return ImportSyntax(source.data[_keyword_offset(source, node) : source.span(node)[1]].decode())


def _keyword_offset(source: Source, node: Import) -> int:
    """Where `import` or `from` stands, which is after `lazy`."""
    keyword = b"import" if isinstance(node, ast.Import) else b"from"
    return source.data.index(keyword, source.span(node)[0])


def _edit_to(source: Source, node: Import, text: str) -> Edit:
    """The smallest edit that gives a statement its new text, so that a comment can be edited beside it."""
    start, end = _keyword_offset(source, node), source.span(node)[1]
    old, new = source.data[start:end], text.encode()
    head = len(commonprefix([old, new]))
    tail = len(commonprefix([old[head:][::-1], new[head:][::-1]]))
    return Edit(start + head, end - tail, new[head : len(new) - tail])


def _sorted_position(names: list[str], name: str) -> int:
    order = next((order for order in _NAME_ORDERS if names == sorted(names, key=order)), None)
    return sum(order(each) <= order(name) for each in names) if order else len(names)


def _comments_in(source: Source, node: Import) -> list[str]:
    lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return [comment for line in lines if (comment := comment_on(source, line).strip())]


def _on_one_line(statements: str) -> str:
    """Generated statements without their comments, parted by semicolons."""
    bare = re.sub(r" *#.*", "", statements)
    flat = re.sub(r"\(\s*\n([^)]*?),?\s*\)", lambda found: " ".join(found[1].split()), bare)
    return "; ".join(line for line in flat.splitlines() if line.strip())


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
    return [comment_edit(source, line, with_noqa(comment_on(source, line), code))]


def comment_edit(source: Source, line: int, comment: str) -> Edit:
    """Replaces the trailing comment of a line of an import."""
    end = source.line_starts[line - 1] + len(source.line(line).rstrip(b"\r\n"))
    return Edit(end - len(comment_on(source, line).encode()), end, comment.encode())


def insert_after(source: Source, node: ast.stmt, statement: str) -> Edit:
    """Adds a statement that runs right after another, in the same block."""
    margin, style = margin_of(source, node), Style.of(source)
    if margin is None or not has_own_lines(source, node):
        return Edit(source.span(node)[1], source.span(node)[1], f"; {_on_one_line(statement)}".encode())
    end = source.line_starts[node.end_lineno or node.lineno]
    unended = b"" if source.data[:end].endswith((b"\n", b"\r")) else source.newline
    return Edit(end, end, unended + style.render(statement, margin))


def edited(source: Source, edits: list[Edit]) -> bytes:
    """The file's bytes, as it stores them, with the edits made."""
    return source.encode(splice(source.data, edits))
