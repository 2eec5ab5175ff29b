"""Lists a module's definitions, so that a layout can be chosen without reading the code."""

import ast
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from splitter.analyze import analyze
from splitter.api.building import open_source
from splitter.facts.module import ModuleFacts
from splitter.model.references import Function
from splitter.model.units import Unit
from splitter.project import Project, StrPath
from splitter.project.syntax import deep_recursion


@dataclass(frozen=True)
class OutlineRow:
    name: str
    kind: str
    line: int
    lines: int
    doc: str
    """The first line of its docstring."""
    uses: tuple[str, ...]
    """The module's other definitions that it uses, the most used first."""
    tied: tuple[str, ...]
    """Those that must be in one module with it."""
    stays: str
    """Why it can't leave the file."""
    entries: dict[str, int]
    """For a literal that can be split, how many entries match each pattern."""


@dataclass(frozen=True)
class ModuleOutline:
    path: str
    lines: int
    bytes: int
    definitions: tuple[OutlineRow, ...]


@deep_recursion()
def outline(file: StrPath, roots: Sequence[StrPath] = ()) -> ModuleOutline:
    project = Project.open(file, roots)
    path = project.relative(file)
    open_source(project, path, force=True)
    facts = analyze(project, path)
    groups: dict[str, list[Unit]] = defaultdict(list)
    for unit in facts.code:
        groups[facts.units[_definition_of(facts, unit.index)].label].append(unit)
    tied: dict[str, dict[str, None]] = defaultdict(dict)
    for tie in facts.links.ties:
        one, other = (facts.units[_definition_of(facts, index)].label for index in tie[:2])
        if one != other:
            tied[one][other] = tied[other][one] = None
    rows = tuple(_row(facts, name, units, tuple(tied[name])) for name, units in groups.items())
    return ModuleOutline(path, facts.source.line_count, len(facts.source.raw), rows)


def _definition_of(facts: ModuleFacts, index: int) -> int:
    """An entry counts as part of its literal, and a statement as part of the definition that it finishes."""
    unit = facts.units[index]
    if unit.literal is not None:
        return _definition_of(facts, unit.literal)
    return index if facts.names_of(unit) else facts.links.completes.get(index, index)


def _row(facts: ModuleFacts, name: str, units: Sequence[Unit], tied: tuple[str, ...]) -> OutlineRow:
    main = next(unit for unit in units if unit.label == name)
    used = Counter(each.name for unit in units for each in unit.scan.references if each.name in facts.bindings.defined)
    docs = (ast.get_docstring(unit.node) for unit in units if isinstance(unit.node, Function | ast.ClassDef))
    keys = (unit.label.removeprefix(f"{name}[") for unit in units if unit.literal is not None)
    return OutlineRow(
        name=name,
        kind=main.kind.value,
        line=main.line,
        lines=sum(unit.lines for unit in units),
        doc=next(filter(None, docs), "").strip().partition("\n")[0],
        uses=tuple(each for each, _ in used.most_common() if each != name),
        tied=tied,
        stays=next((facts.links.pins[unit.index] for unit in units if unit.index in facts.links.pins), ""),
        entries=dict(Counter(f"{key.partition('.')[0]}.*" if "." in key else "*" for key in keys).most_common(20)),
    )
