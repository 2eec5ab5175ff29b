"""Finds what loading some of the project's modules takes: third parties' packages, and work that others may notice."""

import ast
from collections.abc import Iterable

from splitter.errors import SplitterError
from splitter.facts.imported import affects_others, statement_effects
from splitter.model.library import is_standard
from splitter.model.statements import is_main_guard
from splitter.project import Project
from splitter.project.modules import top_of


def required_packages(project: Project, files: Iterable[str]) -> dict[str, tuple[str, int]]:
    """Finds the third parties' packages that some files import without a guard, each with its first place."""
    found: dict[str, tuple[str, int]] = {}
    for file in files:
        for node in body_of(project, file):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and node.module and not node.level else []
            for name in names:
                is_own = project.modules.find(name, file) or project.modules.holds_python(name.replace(".", "/"))
                if not is_standard(name) and not is_own and not project.modules.find(top_of(name), file):
                    found.setdefault(top_of(name), (file, node.lineno))
    return found


def first_work(project: Project, files: Iterable[str], reads_too: bool = True) -> tuple[str, int] | None:
    """Finds the first statement in some files that changes, or reads, something outside its module."""
    for file in files:
        for unit, effects in statement_effects(project, file):
            if not is_main_guard(unit.node) and (affects_others(effects) or (reads_too and effects.touches_outside)):
                return file, unit.line
    return None


def body_of(project: Project, file: str) -> list[ast.stmt]:
    """Gives no statements for a file that doesn't parse, since that never blocks the work."""
    try:
        return project.source(file).tree.body
    except SplitterError:
        return []
