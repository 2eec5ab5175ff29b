"""Finds what an existing destination comes to load for the moved code, and whether that is too early."""

import re
from collections.abc import Iterator

from splitter.drafting.context import MoveContext
from splitter.drafting.existing import ExistingModule
from splitter.facts.imported import affects_others, file_of, is_too_much_to_read, loading_effects, statement_effects
from splitter.facts.ordering import shared_object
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
        if place := _first_act(project, _readable_arrivals(context, path)):
            name, cause = context.names[path], f"this line now runs whenever {path} is imported"
            yield Risk(
                RiskKind.IMPORTER,
                (name,),
                *place,
                cause,
                allowed=project.settings.allow.covers(RiskKind.IMPORTER, name),
            )


def check_arriving_imports(module: ExistingModule) -> Conflict | None:
    """Checks the modules that a destination comes to import, which then run before it and before a whole package."""
    context, project, path = module.context, module.context.project, module.path
    if path in context.inside or path in context.placement.made_earlier:
        return None
    files, first = _readable_arrivals(context, path), context.units[path][0]
    problem = f"`{first.label}` can't move to {path}: it needs"
    for file in files:
        if name := shared_object(loading_effects(project, file), loading_effects(project, path)):
            message = f"{problem} {file}, which would then run first, and both touch `{name}`. Choose a new module."
            return Conflict.about(context.facts, first, message)
    is_allowed = project.settings.allow.covers(RiskKind.IMPORTER, context.names[path])
    if module.is_parent and not is_allowed and (place := _first_act(project, files)):
        message = (
            f"{problem} a module in which {place[0]}:{place[1]} would then run before the rest of the package. Choose "
            f"another destination, or give `plan` or `move` the flag `--allow importer:{context.names[path]}`."
        )
        return Conflict.about(context.facts, first, message)
    return None


def _readable_arrivals(context: MoveContext, path: str) -> list[str]:
    """Lists the modules that a destination comes to load; none if they are too much to read."""
    files = list(dict.fromkeys(file for unit in context.units[path] for file in _newly_loaded(context, path, unit)))
    return [] if is_too_much_to_read(context.project, files) else files


def would_start_source_early(context: MoveContext, path: str) -> bool:
    """Whether importing the source from an existing destination would make that run statements which affect others."""
    project = context.project
    if path not in context.existing - context.inside - context.placement.made_earlier:
        return False
    files = sorted(loaded_by(project, context.source, loaded_by(project, path)))
    return is_too_much_to_read(project, files) or _first_act(project, files) is not None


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
