"""Makes importers take names straight from the module that they live in, not through the one that they left."""

from collections.abc import Sequence

from splitter.analyze import analyze
from splitter.errors import Refusal
from splitter.facts.imported import file_of, imports_for_effect
from splitter.facts.submodules import is_used_without_import, may_be_submodule
from splitter.guard import new_violations
from splitter.guard.placement import Detour
from splitter.model.statements import dotted_parts
from splitter.project import Project
from splitter.project.changes import ChangeSet, FileChange
from splitter.project.modules import leaf_of
from splitter.project.reach import loaded_by
from splitter.project.source import Edit, Source
from splitter.proof import prove
from splitter.rewrite.import_edits import edited
from splitter.rewrite.retargeting import Retargeter


def reroute(project: Project, old: str, detours: Sequence[Detour]) -> ChangeSet:
    """Builds and proves the change. Raises `Refusal` if an importer could behave differently afterwards."""
    by_path: dict[str, list[Detour]] = {}
    for detour in detours:
        by_path.setdefault(detour.importer.path, []).append(detour)
    files = []
    for path, own in by_path.items():
        source = own[0].importer.source
        files.append(FileChange(path, source.raw, edited(source, _edits(project, own))))
    after = project.after(files)
    for own in by_path.values():
        _require_same_effects(project, after, old, own)
    if violations := new_violations(project, after, by_path):
        first = violations[0]
        raise Refusal(f"importing from the new module breaks a rule: {first.message}", first.path, first.line)
    change = ChangeSet(f"Import what has left {old} from its new module", tuple(files))
    prove(project, change)
    return change


def _module_name(project: Project, detour: Detour) -> str:
    name = project.modules.name_of(detour.destination)
    if project.modules.find(name, detour.importer.path) != detour.destination:
        raise _refusal(detour, f"`{name}` means another module here")
    return name


def _edits(project: Project, detours: list[Detour]) -> list[Edit]:
    """Retargets one importer. Its import of the old module stays, since others may take that from here."""
    importer = detours[0].importer
    retargeter = Retargeter(importer.source, project.modules.package_of(importer.path), join=True)
    modules = {detour.name: _module_name(project, detour) for detour in detours}
    for node in importer.from_imports:
        for alias in (alias for alias in node.names if alias.name in modules):
            retargeter.take_from(node, alias, modules[alias.name])
    by_place = {(detour.name, detour.line): detour for detour in detours}
    edits = []
    for read in importer.reads:
        if detour := by_place.get((read.attr, read.lineno)):
            imports = importer.aliases.get("".join(dotted_parts(read.value)[:1]), [])
            if len(imports) != 1:
                raise _refusal(detour, "the old module does not come from one plain import")
            if not (name := retargeter.bind_module(modules[detour.name], imports[0][0])):
                raise _refusal(detour, f"the name `{leaf_of(modules[detour.name])}` is taken here")
            edits.append(retargeter.replace(read.value, name))
    return [*edits, *retargeter.edits()]


def _require_same_effects(before: Project, after: Project, old: str, detours: list[Detour]) -> None:
    """Refuses unless all that the importer no longer runs does nothing but define names."""
    first = detours[0]
    loaded = loaded_by(after, first.importer.path)
    if old not in loaded_by(before, first.importer.path):  # With late imports, each new module has to do by itself.
        loaded |= set.intersection(*(loaded_by(after, detour.destination) for detour in detours))
    for path in sorted(loaded_by(before, old) - loaded, key=lambda path: (path != old, path)):
        if line := _line_that_matters(before, path, first.importer.source):
            message = (
                f"`{first.name}` can't simply come from {first.destination}: {path}:{line} would no longer run. "
                f"Change the import by hand, and import {old} as well if that line is needed here."
            )
            raise Refusal(message, first.importer.path, first.line)


def _line_that_matters(project: Project, path: str, importer: Source) -> int | None:
    """Where a module acts on others, or loads a submodule that the importer uses without importing it."""
    facts = analyze(project, path)
    lines = [facts.units[index].line for index in facts.traits.has_side_effects]
    for_effect = [origin for _, origin in imports_for_effect(project, facts, used_too=False)]
    lines += [origin.node.lineno for origin in for_effect if not file_of(project, path, origin)]
    submodules = (origin for origin in facts.bindings.origins() if may_be_submodule(project, path, origin.module))
    lines += [origin.node.lineno for origin in submodules if is_used_without_import(importer.data, origin.module)]
    return min(lines, default=None)


def _refusal(detour: Detour, reason: str) -> Refusal:
    message = f"`{detour.name}` must be taken from {detour.destination} by hand, since {reason}."
    return Refusal(message, detour.importer.path, detour.line)
