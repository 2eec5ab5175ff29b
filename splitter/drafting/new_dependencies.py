"""Finds what the source comes to depend on by importing an existing destination that it didn't load before."""

import ast
import re
from collections.abc import Iterator

from splitter.drafting.context import MoveContext
from splitter.facts.loading import body_of, first_work, required_packages
from splitter.model.references import Import
from splitter.model.statements import last_name
from splitter.planning.conflicts import Conflict
from splitter.project import Project
from splitter.project.modules import leaf_of
from splitter.project.reach import loaded_by
from splitter.project.risks import Risk, RiskKind

_CATCH_A_MISSING_MODULE = {"ImportError", "ModuleNotFoundError"}


def check_optional_packages(context: MoveContext, path: str) -> Conflict | None:
    """Checks that the source won't need a package that the project can do without."""
    project, unit = context.project, context.units[path][0]
    for package, (file, line) in _new_packages(context, path).items():
        if project.settings.allow.covers(RiskKind.IMPORTER, package):
            continue
        if attempt := _attempt_to_import(project, package) or _attempt_to_import(project, leaf_of(context.names[path])):
            message = (
                f"`{unit.label}` can't move to {path}: importing {context.source} would then need `{package}` "
                f"({file}:{line}), which {attempt} treats as optional. Choose another destination, or give `plan` or "
                f"`move` the flag `--allow importer:{package}`."
            )
            return Conflict.about(context.facts, unit, message)
    return None


def dependency_risks(context: MoveContext) -> Iterator[Risk]:
    """Warns of the packages and the work that importing the source now involves."""
    allow = context.project.settings.allow
    for path in sorted(context.existing - context.placement.made_earlier):
        for package, (file, line) in _new_packages(context, path).items():
            cause = f"importing {context.source} now needs `{package}`"
            yield Risk(
                RiskKind.IMPORTER, (package,), file, line, cause, allowed=allow.covers(RiskKind.IMPORTER, package)
            )
        if work := first_work(context.project, _newly_loaded(context, path)):
            name, cause = context.names[path], f"this line now runs whenever {context.source} is imported"
            yield Risk(RiskKind.IMPORTER, (name,), *work, cause, allowed=allow.covers(RiskKind.IMPORTER, name))


def _newly_loaded(context: MoveContext, path: str) -> list[str]:
    before = loaded_by(context.project, context.source)
    return sorted(loaded_by(context.project, path, before), key=lambda file: (file != path, file))


def _new_packages(context: MoveContext, path: str) -> dict[str, tuple[str, int]]:
    project = context.project
    if not (found := required_packages(project, _newly_loaded(context, path))):
        return {}
    known = required_packages(project, [context.source])
    if found.keys() - known.keys():
        known = required_packages(project, sorted(loaded_by(project, context.source)))
    return {package: place for package, place in found.items() if package not in known}


def _attempt_to_import(project: Project, word: str) -> str | None:
    """Finds a place that imports a module of this name, and carries on if that fails."""
    statement = re.compile(rb"\b(from|import)\b.*\b%b\b" % re.escape(word.encode()))
    for file in project.mentioning("ImportError", "ModuleNotFoundError", suffixes=(".py",)):
        if not statement.search(project.read(file) or b""):
            continue
        for attempt in (node for top in body_of(project, file) for node in ast.walk(top) if isinstance(node, ast.Try)):
            caught = {last_name(node) for each in attempt.handlers if each.type for node in ast.walk(each.type)}
            for node in attempt.body if caught & _CATCH_A_MISSING_MODULE else ():
                if isinstance(node, Import) and statement.search(project.source(file).text(node)):
                    return f"{file}:{node.lineno}"
    return None
