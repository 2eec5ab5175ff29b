"""One settings file's rules, run over the selected files and weighed against its baseline. Nothing is written."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from splitter.guard.findings import Finding
from splitter.guard.scopes import Scope
from splitter.guard.selection import Selection
from splitter.guard.sizes import check_sizes, require_limits_to_match
from splitter.project import Project
from splitter.project.settings import Settings

if TYPE_CHECKING:
    from splitter.guard.baseline import Offence
    from splitter.guard.dependencies import Dependencies


class Request(NamedTuple):
    selection: Selection
    max_lines: int | None = None
    max_bytes: int | None = None
    roots: tuple[str, ...] = ()
    record: bool = False
    """Put today's offenders in the baseline."""
    earlier: Callable[[Project], Project] | None = None
    """Gives the project as it was at `--since`."""


@dataclass
class Inspection:
    project: Project
    findings: list[Finding]
    checked: set[str]
    notes: list[str]
    baselined: int = 0
    baseline: bytes | None = None
    """What the baseline should now hold, if that is something else."""


def inspect(files: Project, scope: Scope, request: Request) -> Inspection:
    settings = scope.settings
    project = Project(files.root, files, _with_flags(settings, request), files.git)
    require_limits_to_match(project)
    selected = request.selection.files(project)
    findings, measured = check_sizes(project, [path for path in selected if scope.measures(path)])
    result = Inspection(project, findings, set(measured), [])
    dependencies = None
    if settings.dependency_rules or settings.cycle_rules or settings.placement_rules:
        dependencies = _run_rules(result, selected, request.selection)
    if request.record or project.read(settings.baseline) is not None:
        _weigh(result, scope, request)
    if dependencies:
        if request.earlier and any(finding.rule == "cycle" for finding in result.findings):
            result.findings = dependencies.without_old_cycles(result.findings, request.earlier(project))
        result.findings = dependencies.explain(result.findings)
    return result


def _with_flags(settings: Settings, request: Request) -> Settings:
    """A limit that is given as a flag holds for every file, whatever `[[limits]]` says."""
    lines, size = request.max_lines, request.max_bytes
    limits = (
        one._replace(max_lines=lines or one.max_lines, max_bytes=size or one.max_bytes) for one in settings.limits
    )
    return replace(
        settings,
        max_lines=lines or settings.max_lines,
        max_bytes=size or settings.max_bytes,
        roots=request.roots or settings.roots,
        limits=tuple(limits),
    )


def _run_rules(result: Inspection, selected: list[str], selection: Selection) -> "Dependencies":
    from splitter.guard.cache import ImportCache
    from splitter.guard.dependencies import Dependencies
    from splitter.guard.graph import CODE_SUFFIXES

    cache = ImportCache(result.project.root)
    dependencies = Dependencies(result.project, cache)
    dependencies.require_rules_to_match()
    result.findings += [*dependencies.layer_findings(selection), *dependencies.cycle_findings(selection)]
    if selection.covers(result.project.settings.folder):
        result.findings += dependencies.unused_ignores()
    if result.project.settings.placement_rules:
        from splitter.guard.placement import placement_findings

        result.findings += placement_findings(result.project, selection)
    result.checked.update(path for path in selected if path.endswith(CODE_SUFFIXES))
    result.notes += dependencies.notes()
    cache.save()
    return dependencies


def _weigh(result: Inspection, scope: Scope, request: Request) -> None:
    from splitter.guard import baseline

    project, selection = result.project, request.selection
    stored = project.read(project.settings.baseline)
    whole = selection.covers(project.settings.folder)
    conflicted = request.record and whole and b"\n<<<<<<<" in (stored or b"")
    old = {} if conflicted else baseline.read_baseline(project)
    present = set(project.paths())

    def seen(offence: "Offence") -> bool:
        """A file that is gone may have moved out of sight, and a looser flag hides what the settings would find."""
        if offence.path not in present:
            return whole
        lines, size = scope.settings.limits_for(offence.path)
        hidden = {"lines": (request.max_lines or 0) > lines, "bytes": (request.max_bytes or 0) > size}
        return offence.path in selection and (request.record or not hidden.get(offence.rule))

    sifted = baseline.sift(project, old, result.findings, seen)
    new = sifted.tightened
    if request.record:
        added = baseline.record(project, sifted.remaining, old)
        new = new | added
        sifted = baseline.sift(project, new, result.findings, seen)
        result.notes.append(
            f"{project.settings.baseline}: offences new or grown: {len(added):,}; in all: {len(new):,}."
        )
    result.findings, result.baselined = sifted.remaining, sifted.allowed
    if new != old or stored is None or conflicted:
        result.baseline = baseline.render(new)
