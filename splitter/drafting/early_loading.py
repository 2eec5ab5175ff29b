"""Finds what an existing destination comes to load for the moved code, and whether that is too early."""

import re
from collections.abc import Iterator

from splitter.drafting.context import MoveContext
from splitter.facts.imported import affects_others, file_of, is_too_much_to_read, statement_effects
from splitter.libraries import Column, is_listed
from splitter.model.bindings import Origin, Presence
from splitter.model.references import When
from splitter.model.statements import is_main_guard
from splitter.model.units import Unit
from splitter.planning.conflicts import Conflict
from splitter.project import Project
from splitter.project.reach import loaded_by
from splitter.project.risks import Risk, RiskKind

_RUNS_BEFORE_MODELS = re.compile(rb"(?m)^INSTALLED_APPS\b|^class \w+\([\w.]*AppConfig\)")
_DJANGO_MODELS = re.compile(r"django\.contrib\.\w+\.models\b")


def check_early_models(context: MoveContext, path: str) -> Conflict | None:
    """Checks that a module which Django loads before it allows models won't define or import one."""
    project = context.project
    starters = project.mentioning("INSTALLED_APPS", "AppConfig", suffixes=(".py",))
    early = (each for each in starters if _RUNS_BEFORE_MODELS.search(project.read(each) or b""))
    starter = next((each for each in early if path in loaded_by(project, each)), None)
    for unit in context.units[path] if starter and context.source not in loaded_by(project, starter) else ():
        imports = (origin for origin in _imports_of(context, unit) if _DJANGO_MODELS.match(origin.target))
        uses = (
            use
            for file in _newly_loaded(context, path, unit)
            for _, each in statement_effects(project, file)
            for use in each.outside
        )
        if (
            unit.index in context.facts.traits.named_by_app
            or any(imports)
            or any(is_listed(Column.NEEDS_PACKAGE, use.name) for use in uses)
        ):
            message = (
                f"`{unit.label}` can't move to {path}: it needs a model, and Django loads that file with {starter}, "
                "before it allows models. Choose another destination."
            )
            return Conflict.about(context.facts, unit, message)
    return None


def loading_risks(context: MoveContext) -> Iterator[Risk]:
    """Warns of the first statement that importing an existing destination now runs, and that may affect others."""
    project = context.project
    for path in sorted(context.existing - context.inside - context.placement.made_earlier):
        files = dict.fromkeys(file for unit in context.units[path] for file in _newly_loaded(context, path, unit))
        if place := None if is_too_much_to_read(project, files) else _first_act(project, list(files)):
            name, cause = context.names[path], f"this line now runs whenever {path} is imported"
            yield Risk(
                RiskKind.IMPORTER,
                (name,),
                *place,
                cause,
                allowed=project.settings.allow.covers(RiskKind.IMPORTER, name),
            )


def _first_act(project: Project, files: list[str]) -> tuple[str, int] | None:
    statements = ((file, *each) for file in files for each in statement_effects(project, file))
    acting = (
        (file, unit.line) for file, unit, each in statements if affects_others(each) and not is_main_guard(unit.node)
    )
    return next(acting, None)


def _imports_of(context: MoveContext, unit: Unit) -> list[Origin]:
    """Lists the source's imports that a unit needs at run time."""
    bindings = context.facts.bindings
    names = dict.fromkeys(each.name for each in unit.scan.references if each.when is not When.ANNOTATION)
    bound = (name for name in names if bindings.presence.get(name) is not Presence.TYPING)
    return [origin for name in bound for origin in bindings.imported.get(name, ())]


def _newly_loaded(context: MoveContext, path: str, unit: Unit) -> list[str]:
    project = context.project
    before = loaded_by(project, path) | {context.source}
    files = filter(None, (file_of(project, context.source, origin) for origin in _imports_of(context, unit)))
    return sorted({each for file in files for each in loaded_by(project, file, before)})
