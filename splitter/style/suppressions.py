"""Leaves on the imports that splitter wrote just those suppressions that the project's linter needs."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from splitter.model.imported_names import imported_names
from splitter.model.references import Import
from splitter.model.statements import bound_name
from splitter.model.text_search import all_imports, statements_at
from splitter.project import Project
from splitter.project.source import Edit
from splitter.rewrite.import_edits import comment_edit, comment_on, has_own_lines, module_edit
from splitter.rewrite.rendering import noqa_codes, with_noqa, without_noqa
from splitter.style.files import ChangedFile, lines_of
from splitter.style.tools import Diagnostic, Tools

_WRITTEN_BY_SPLITTER = {"E402", "F401", "F403", "F811", "PLC0414", "PLC0415"}
_OF_WHOLE_STATEMENT = {"E402", "F401", "F403", "F811", "PLC0415", "TC001", "TC002", "TC003"}
"""Rules that a comment on an import's first line silences for all of its names."""
_OF_ONE_NAME = {"ICN001", "PLC0414", "PLC2701", "PLR0402"}
_RELATIVE_IMPORT = "TID252"
_OF_IMPORTS = {*_OF_WHOLE_STATEMENT, *_OF_ONE_NAME, _RELATIVE_IMPORT}
_FOR_WHOLE_FILE = re.compile(rb"(?m)^# ruff: (noqa: [^\r\n]*)(?:\r?\n)")


def fit_suppressions(project: Project, files: Sequence[ChangedFile], tools: Tools) -> list[ChangedFile]:
    """Without a configured linter, nothing says which are needed, so they all stay."""
    found = tools.diagnostics(files)
    return [
        file.edited(_Suppressions(project, file, found.get(file.path)).edits())
        if file.style.ruff or file.style.flake8
        else file
        for file in files
    ]


class _Suppressions:
    def __init__(self, project: Project, file: ChangedFile, diagnostics: list[Diagnostic] | None) -> None:
        """`diagnostics` is `None` if ruff has not seen the file."""
        self._project, self._file, self._source = project, file, file.source
        self._has_run = diagnostics is not None
        self._fired: dict[int, set[str]] = defaultdict(set)
        for code, line in diagnostics or ():
            self._fired[line].add(code)

    def edits(self) -> list[Edit]:
        source = self._source
        fired = set().union(*self._fired.values())
        edits = [edit for found in _FOR_WHOLE_FILE.finditer(source.data) for edit in self._file_edits(found, fired)]
        if b"noqa" in source.data or fired & _OF_IMPORTS:
            edits += [edit for node in self._imports_at_stake() for edit in self._statement_edits(node)]
        return edits

    def _imports_at_stake(self) -> Iterator[Import]:
        """Yields the imports that have a comment or a finding."""
        source = self._source
        commented = (source.line_at(found.start()) for found in re.finditer(rb"(?i)noqa", source.data))
        fired = (line for line, codes in self._fired.items() if codes & _OF_IMPORTS)
        return (node for node, _ in statements_at(source, [*commented, *fired]) if isinstance(node, Import))

    def _file_edits(self, found: re.Match[bytes], fired: set[str]) -> Iterator[Edit]:
        """Drops the idle codes of a comment for the whole file, which a split copies to each new module."""
        file, comment = self._file, f"# {found[1].decode()}"
        is_copy = file.is_drafted and self._has_run and (not file.earlier or file.style.enables("RUF100"))
        idle = [code for code in noqa_codes(comment) if not self._ruff_needs(code, fired)]
        if not idle or not (is_copy or file.is_new_line(found[0])):
            return
        if len(idle) < len(noqa_codes(comment)):
            yield Edit(*found.span(1), without_noqa(comment, *idle).removeprefix("# ").encode())
            return
        above, below = found.string[: found.start()], found.string[found.end() :]
        is_paragraph = not above or not above.splitlines()[-1].strip()
        yield Edit(found.start(), found.end() + (len(below) - len(below.lstrip(b"\r\n"))) * is_paragraph, b"")

    @cached_property
    def _old_codes(self) -> dict[tuple[str, bool], set[str]]:
        """For each name that the file imported before, and whether it did so in a block, the codes that it had."""
        earlier = self._file.earlier
        return {
            (bound_name(alias), node.col_offset > 0): set(noqa_codes(lines_of(earlier, node).decode()))
            for node in (all_imports(earlier) if earlier else ())
            for alias in node.names
            if earlier
        }

    def _statement_edits(self, node: Import) -> Iterator[Edit]:
        file, source = self._file, self._source
        is_written = file.wrote(node)
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        fired = {code for line in lines for code in self._fired.get(line, ())}
        if is_written and _RELATIVE_IMPORT in fired and isinstance(node, ast.ImportFrom):
            module = imported_names(node, self._project.modules.package_of(file.path))[0].module
            yield module_edit(source, node, module)
        if not has_own_lines(source, node) or b"\\" in source.text(node):
            return
        old = self._old_codes if is_written else {}
        before = [old[key] for alias in node.names if (key := (bound_name(alias), node.col_offset > 0)) in old]
        # Findings on an import that was only retargeted are as old as it is, and so are its comments.
        is_generated = is_written and (file.is_drafted or not before)
        removable = _WRITTEN_BY_SPLITTER.difference(*before) if is_written else set()
        if self._has_run and file.style.enables("RUF100") and (is_written or (file.is_drafted and not node.col_offset)):
            removable = _WRITTEN_BY_SPLITTER
        for line in lines:
            comment = comment_on(source, line)
            idle = [code for code in noqa_codes(comment) if code in removable and not self._is_needed(code, fired)]
            needed = self._fired.get(line, set()) & _OF_ONE_NAME
            if line == node.lineno:
                needed |= (fired & _OF_WHOLE_STATEMENT).difference(noqa_codes(lines_of(source, node).decode()))
            new = without_noqa(with_noqa(comment, *sorted(needed)) if is_generated else comment, *idle)
            if new != comment:
                yield comment_edit(source, line, new)

    def _is_needed(self, code: str, fired: set[str]) -> bool:
        return self._file.style.flake8_enables(code) or self._ruff_needs(code, fired)

    def _ruff_needs(self, code: str, fired: set[str]) -> bool:
        return code in fired if self._has_run else self._file.style.enables(code)
