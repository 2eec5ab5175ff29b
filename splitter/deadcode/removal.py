"""Takes unused names out of a module, and checks afresh that nothing left behind needs them."""

import ast
from collections.abc import Mapping, Set

from splitter.deadcode.modules import ScannedModule, is_import
from splitter.errors import ProofFailure, Refusal, SplitterError
from splitter.model.imported_names import imported_names
from splitter.model.references import Import
from splitter.model.scopes import scan
from splitter.model.statements import bound_name, nested_statements
from splitter.model.units import Unit
from splitter.project import Project
from splitter.project.source import Edit, Source, splice
from splitter.rewrite.import_edits import ImportEditor
from splitter.rewrite.rendering import Style
from splitter.templates.boilerplate import REEXPORTED


def without(module: ScannedModule, names: Set[str]) -> bytes:
    """The file's bytes without the statements that bind the names."""
    source = module.source
    raw = source.encode(text_without(module, names))
    if ast.get_docstring(source.tree) is None and ast.get_docstring(Source(source.path, raw).tree):
        message = f"removing `{min(names)}` would make the string below it the module's docstring. Delete that first."
        raise Refusal(message, source.path, min(module.binders[name][0].line for name in names))
    return raw


def text_without(module: ScannedModule, names: Set[str]) -> bytes:
    source, editor = module.source, ImportEditor(module.source)
    edits: list[Edit] = []
    cuts: list[tuple[int, int]] = []
    for unit in module.units:
        marked = _marked_names(unit)
        if (unit.scan.binds and unit.scan.binds.keys() <= names) or (marked and names >= set(marked)):
            # A comment above an import tends to head a whole group of them.
            start = source.line_starts[unit.line - 1] if is_import(unit) else unit.start
            joins = cuts and not source.data[cuts[-1][1] : start].strip()
            cuts.append((cuts.pop()[0] if joins else start, unit.end))
        elif is_import(unit):
            for statement in getattr(unit.node, "body", [unit.node]):
                if going := [alias for alias in statement.names if bound_name(alias) in names]:
                    editor.remove(statement, going, keep_comments=False)
        elif not names.isdisjoint(marked):
            edits.append(_marking(source, unit, [name for name in marked if name not in names]))
    return splice(source.data, [*edits, *editor.edits(), *(_with_gap(source, start, end) for start, end in cuts)])


def _marked_names(unit: Unit) -> list[str]:
    """The names in the tuple with which a split marks re-exports as used."""
    value = getattr(unit.node, "value", None) if unit.label == REEXPORTED else None
    return [ast.unparse(element) for element in value.elts] if isinstance(value, ast.Tuple) else []


def _marking(source: Source, unit: Unit, names: list[str]) -> Edit:
    assert isinstance(unit.node, ast.Assign)
    value, style = unit.node.value, Style.of(source)
    if value.lineno == value.end_lineno:
        text = f"({', '.join(names)}{',' * (len(names) == 1)})"
    else:
        is_packed = len({getattr(each, "lineno", 0) for each in ast.walk(value)}) < len(names)
        text = style.listing("(", names, ")", packed=is_packed).rstrip()
    return Edit(*source.span(value), style.render(text))


def _with_gap(source: Source, start: int, end: int) -> Edit:
    """Cut out some lines. Of the blank lines on either side the wider gap stays, and none at the ends of the file."""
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
        if wrong := sorted(((old.binds.keys() - names) ^ new.binds.keys()) - {REEXPORTED}):
            raise _failure(f"`{wrong[0]}` was not meant to come or go", path, 1)
        for reference in new.references:
            if reference.name in names:
                raise _failure(f"`{reference.name}` is still used", path, reference.line)
    for path in after.mentioning(*{name for names in removed.values() for name in names}, suffixes=(".py",)):
        try:
            nodes = nested_statements(after.source(path).tree.body, enter_definitions=True)
        except SplitterError:
            continue
        package = after.modules.package_of(path)
        for each in (each for node in nodes if isinstance(node, Import) for each in imported_names(node, package)):
            if each.member in removed.get(after.modules.find(each.module, path) or "", ()):
                raise _failure(f"`{each.member}` is still imported", path, each.line)


def _failure(problem: str, path: str, line: int) -> ProofFailure:
    message = f"the removal failed its check: {problem}. This is a bug in splitter, and nothing was written."
    return ProofFailure(message, path, line)
