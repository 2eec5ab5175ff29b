"""Lists what a survey found unused, and removes what is certainly so."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from splitter.deadcode.grades import Grade
from splitter.deadcode.modules import ScannedModule
from splitter.deadcode.removal import check_removal, without
from splitter.deadcode.survey import Survey
from splitter.model.resolver import Symbol
from splitter.model.units import Kind
from splitter.project.changes import ChangeSet, FileChange

_KINDS = {Kind.FUNCTION: "function", Kind.CLASS: "class", Kind.ASSIGNMENT: "variable"}


@dataclass(frozen=True)
class Unused:
    path: str
    line: int
    name: str
    kind: str
    """`function`, `class`, `variable` or `re-export`."""
    confidence: str
    """`certain`, `likely` or `possible`."""
    reason: str
    lines: int


def list_unused(survey: Survey) -> list[Unused]:
    users: dict[Symbol, list[Symbol]] = defaultdict(list)
    for user in survey.symbols:
        if survey.reach.grade(user) is Grade.CERTAIN:
            for used in survey.reach.uses.get(user, ()):
                users[used].append(user)
    found = (one for module in survey.surveyed for one in _unused_of(survey, module, users))
    return sorted(found, key=lambda one: (one.path, one.line, one.name))


def _unused_of(survey: Survey, module: ScannedModule, users: dict[Symbol, list[Symbol]]) -> Iterator[Unused]:
    for name, units in module.binders.items():
        symbol = Symbol(module.path, name)
        grade = survey.reach.grade(symbol)
        if grade is Grade.USED or not module.is_plain(name):
            continue
        others = ", ".join(dict.fromkeys(f"`{user.name}`" for user in users.get(symbol, ()) if user.name != name))
        own_reason = f"only unused code names it: {others}" if others else "nothing uses it"
        reason = survey.reach.reason(symbol) or own_reason
        if definitions := [unit for unit in units if unit.kind in _KINDS]:
            lines = sum(module.source.line_at(unit.end - 1) - unit.line + 1 for unit in definitions)
            kind, line = _KINDS[definitions[0].kind], getattr(definitions[0].node, "lineno", 1)
            yield Unused(module.path, line, name, kind, grade.name.lower(), reason, lines)
        elif symbol not in survey.used_locally and survey.is_re_export(module, name):
            line = module.imports[name][0].line
            yield Unused(module.path, line, name, "re-export", grade.name.lower(), reason, 1)


def remove_certain(survey: Survey) -> ChangeSet:
    """The checked change that takes out what is certainly unused, and the imports that only it used."""
    project = survey.modules.project
    removed = defaultdict(set)
    for symbol in survey.symbols:
        if survey.reach.grade(symbol) is Grade.CERTAIN:
            removed[symbol.path].add(symbol.name)
    modules = (module for module in survey.surveyed if module.path in removed)
    files = tuple(FileChange(one.path, one.source.raw, without(one, removed[one.path])) for one in modules)
    if files:
        check_removal(project, project.after(files), removed)
    details = "\n".join(f"{path}: {', '.join(sorted(names))}" for path, names in sorted(removed.items()))
    return ChangeSet("Remove unused code", files, details)
