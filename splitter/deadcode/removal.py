"""Takes unused names out of a module, and checks afresh that nothing left behind needs them."""

import ast
from collections.abc import Iterator, Mapping, Set

from splitter.deadcode.modules import Module, is_import
from splitter.errors import ProofFailure, Refusal, SplitterError
from splitter.model.scopes import scan
from splitter.model.statements import bound_name, nested_statements
from splitter.model.units import Unit
from splitter.project import Project
from splitter.project.modules import absolute_name
from splitter.project.source import Edit, Source, splice
from splitter.rewrite.import_edits import remove_aliases


def without(module: Module, names: Set[str]) -> bytes:
    source = module.source
    edits: list[Edit] = []
    cuts: list[tuple[int, int]] = []
    for unit in module.units:
        if unit.scan.binds and unit.scan.binds.keys() <= names:
            # A comment above an import tends to head a whole group of them.
            start = source.line_starts[unit.line - 1] if is_import(unit) else unit.start
            joins = cuts and not source.data[cuts[-1][1] : start].strip()
            cuts.append((cuts.pop()[0] if joins else start, unit.end))
        elif is_import(unit):
            edits += _thin_out(source, unit, names)
    edits += [_with_gap(source, start, end) for start, end in cuts]
    text = splice(source.data, edits)
    if ast.get_docstring(source.tree) is None and ast.get_docstring(Source(source.path, source.encode(text)).tree):
        message = f"removing `{min(names)}` would make the string below it the module's docstring. Delete that first."
        raise Refusal(message, source.path, source.line_at(cuts[0][0]))
    return source.encode(text)


def _thin_out(source: Source, unit: Unit, names: Set[str]) -> Iterator[Edit]:
    for statement in getattr(unit.node, "body", [unit.node]):
        going = [alias for alias in statement.names if bound_name(alias) in names]
        if len(going) == len(statement.names):
            yield Edit(source.line_starts[statement.lineno - 1], source.line_starts[statement.end_lineno], b"")
        elif going:
            yield from remove_aliases(source, statement, going, keep_comments=False)


def _with_gap(source: Source, start: int, end: int) -> Edit:
    """Of the blank lines on either side the wider run stays, and none at the ends of the file."""
    first, last = source.line_at(start), source.line_at(end - 1)
    above = next((line for line in range(first - 1, 0, -1) if source.line(line).strip()), 0)
    below = next((line for line in range(last + 1, source.line_count + 1) if source.line(line).strip()), None)
    if below is None:
        return Edit(source.line_starts[above], len(source.data), b"")
    gap = max(first - above - 1, below - last - 1) if above else 0
    return Edit(source.line_starts[above], source.line_starts[below - 1], source.newline * gap)


def check_removal(before: Project, after: Project, removed: Mapping[str, Set[str]]) -> None:
    for path, names in removed.items():
        old, new = (scan(project.source(path).tree.body, postponed_annotations=False) for project in (before, after))
        if wrong := sorted((old.binds.keys() - names) ^ new.binds.keys()):
            raise _failure(f"`{wrong[0]}` was not meant to come or go", path, 1)
        for reference in new.references:
            if reference.name in names:
                raise _failure(f"`{reference.name}` is still used", path, reference.line)
    for path in after.mentioning(*{name for names in removed.values() for name in names}, suffixes=(".py",)):
        try:
            nodes = nested_statements(after.source(path).tree.body, enter_definitions=True)
        except SplitterError:
            continue
        for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
            module = absolute_name(after.modules.package_of(path), node.level, node.module)
            gone = removed.get((module and after.modules.find(module, path)) or "", ())
            if name := next((alias.name for alias in node.names if alias.name in gone), None):
                raise _failure(f"`{name}` is still imported", path, node.lineno)


def _failure(problem: str, path: str, line: int) -> ProofFailure:
    message = f"the removal failed its check: {problem}. This is a bug in splitter, and nothing was written."
    return ProofFailure(message, path, line)
