"""Decides which files take part in a comparison, and what each old one is now."""

from collections.abc import Sequence

from splitter.errors import Refusal
from splitter.project import Project
from splitter.proof import other_files
from splitter.proof.affected_importers import find_affected_importers
from splitter.proof.change import ChangeMap
from splitter.proof.modules import ParsedModule
from splitter.proof.renames import find_renames, shim_target
from splitter.proof.resolving import Side
from splitter.proof.retargeted import Retarget, proved_importers
from splitter.proof.reuse import KnownStatements
from splitter.proof.strings import renamed_forms


def pair_other_files(before: Project, after: Project, paths: Sequence[str]) -> dict[str, str]:
    """Return the new path of each that was renamed, or that is now a header which only includes its successor."""
    gone = [path for path in paths if after.read(path) is None]
    added = [path for path in paths if before.read(path) is None]
    renames = find_renames(before, after, gone, added) if gone else {}
    return renames | {path: header for path in paths if (header := _forwards_to_new(before, after, path))}


def pair_modules(
    before: Project,
    after: Project,
    paths: Sequence[str],
    other_renames: dict[str, str],
    retargets: dict[str, set[Retarget]],
) -> ChangeMap:
    """Open the modules among `paths`, which are all the files that differ, and pair their versions.

    An importer whose `retargets` can be proved by themselves stays closed.
    """
    modules = [path for path in paths if path.endswith(".py") and path not in retargets]
    old, new = Side(before, set(modules)), Side(after, set(modules))
    # Of a file that keeps about its size, as an importer does, little is read.
    old.same_as = (
        before,
        {path for path in modules if len(after.read(path) or b"") < 0.9 * len(before.read(path) or b"")},
    )
    new.same_as = before, set(paths)
    known, closed = KnownStatements(), set(retargets)
    known.add(filter(None, map(old.module, modules)))
    new.read = lambda source: ParsedModule.skimmed(source) if source.path in closed else known.read(source)
    closed &= proved_importers(old, new, retargets)
    unproved = sorted(retargets.keys() - closed)
    known.add(filter(None, map(old.module, unproved)))
    modules = sorted(modules + unproved)
    return _open_change(old.opening(set(modules)), new.opening(set(modules)), modules, other_renames)


def _forwards_to_new(before: Project, after: Project, path: str) -> str | None:
    header = other_files.forwarded_header(after, path) if before.read(path) is not None else None
    return header if header and before.read(header) is None and not other_files.forwarded_header(before, path) else None


def _open_change(before: Side, after: Side, paths: list[str], other_renames: dict[str, str]) -> ChangeMap:
    """Open the changed modules and the importers that they affect, and find what each old one is now."""
    errors = [error for side in (before, after) for path in paths if (error := _parse_error(side, path))]
    paths = [path for path in paths if all(error.path != path for error in errors)]
    old, new = ([module for path in paths if (module := side.module(path))] for side in (before, after))
    successors, renamed, shims = _successors(before, after, old, new)
    affected = find_affected_importers(before, after.opening(after.opened), old, successors)
    old += filter(None, map(before.module, affected))
    new = [module for module in (*new, *map(after.module, affected)) if module and module.path not in shims]
    successors |= {path: path for path in affected}
    opened = {*paths, *affected}
    new_names = renamed_forms(before, after, renamed | other_renames)
    change = ChangeMap(before.opening(opened), after.opening(opened), old, new, successors, renamed, new_names)
    for error in errors:
        change.report("syntax", error.path or "", error.path or "", error.line or 1, error.message)
    return change


def _successors(
    before: Side, after: Side, old: list[ParsedModule], new: list[ParsedModule]
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    added = {module.path for module in new} - before.paths
    shims = {module.path: target for module in new if (target := shim_target(after, module)) and target in added}
    after.aliases.update(shims)
    successors = {}
    for module in old:
        stem = module.path.removesuffix(".py").removesuffix("/__init__")
        same = (path for path in (module.path, f"{stem}/__init__.py", f"{stem}.py") if path in after.paths)
        # An empty package in a module's place only makes room for it further down.
        if (path := next(same, None)) and (path == module.path or after.project.read(path) or not module.items):
            successors[module.path] = path
    renamed = {path: shims[now] for path, now in successors.items() if now in shims}
    gone = [module.path for module in old if module.path not in successors]
    free = sorted(added - {*successors.values(), *renamed.values()})
    renames = find_renames(before.project, after.project, gone, free) if gone else {}
    renamed |= {path: now for path, now in renames.items() if not _is_divided(before, path, after.module(now))}
    return successors | renamed, renamed, shims


def _is_divided(before: Side, path: str, part: ParsedModule | None) -> bool:
    """Whether a test module was shared out among others and deleted, and not renamed."""
    module = before.module(path)
    if not (before.project.settings.tidy and before.is_test_file(path) and module and part):
        return False
    shapes = [(each.defined_names, len(each.items), each.docstring and each.docstring.text) for each in (module, part)]
    return shapes[0] != shapes[1]


def _parse_error(side: Side, path: str) -> Refusal | None:
    try:
        _ = side.module(path) or (side.project.read(path) is not None and side.project.source(path).tree)
    except Refusal as error:
        return error
    return None
