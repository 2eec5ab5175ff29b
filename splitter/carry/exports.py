"""Makes the old module export what a commit adds, the way it exports the rest."""

import ast
from collections.abc import Collection
from dataclasses import replace

from splitter.carry import import_changes, uncertain
from splitter.carry.context import MergeContext
from splitter.carry.listings import ALL, add_name, list_if_bound, listed_names, names_in, remove_name
from splitter.carry.snapshot import Meaning, OutlinedModule
from splitter.model.exports import star_exports
from splitter.project.source import splice
from splitter.rewrite.import_edits import noqa_edit
from splitter.templates.boilerplate import REEXPORTED


def export(context: MergeContext, origin: str, only: Collection[Meaning] | None = None) -> None:
    """Update `__all__` and the re-exports for what one file of the commit defines.

    After a conflict, `only` are the definitions that the user may have kept or dropped.
    """
    if only is None:
        _update_listings(context, origin)
    facade, result = context.facade(origin), context.result
    if facade is None or not context.reexports(origin):
        return
    base, theirs = context.base.module(origin), context.theirs.module(origin)
    for name in (name for name in theirs.definitions if name != "*"):
        location = context.follow(Meaning(origin, name))
        is_new = name not in base.definitions or location != context.tracer.follow(Meaning(origin, name))
        is_due = is_new if only is None else location in only
        if not (is_due and location and location.path) or name in theirs.rebound:
            continue
        is_listed = name in listed_names(result.module(facade))
        if name in result.module(location.path).definitions and (is_listed or context.exports_like(origin, name)):
            _reexport(context, origin, facade, location)
            for path in context.inner_facades(origin, location.path):
                if ALL not in theirs.definitions and not name.startswith("_"):
                    add_name(result, path, ALL, name)
                _reexport(context, origin, path, location)
    for block in theirs.blocks:
        for name in (name for name in block.deleted if theirs.ends_with_deleting(name, block)):
            for listing in (ALL, REEXPORTED):
                remove_name(result, facade, listing, name)
    for name in {meaning.name for meaning in only or ()}:
        if not result.module(facade).binds(name):
            remove_name(result, facade, ALL, name)


def export_taken(context: MergeContext, origin: str) -> None:
    """Give the old module the names that carried code reads or patches on it, and that the split had dropped."""
    facade, theirs = context.facade(origin), context.theirs.module(origin)
    for name in sorted(context.taken[origin]):
        if not facade or context.result.meaning(facade, name):
            continue
        if name in theirs.definitions and (location := context.follow(Meaning(origin, name))):
            _reexport(context, origin, facade, location)
        for imported in filter(None, (context.retarget(each, origin, facade) for each in theirs.importing(name))):
            context.result.write(facade, import_changes.with_import(context.result.module(facade), imported))


def mark_exports(context: MergeContext, origin: str) -> None:
    """Keep linters from calling the old module's new imports unused, and forget the imports that have gone."""
    facade, result = context.facade(origin), context.result
    if facade is None or len(context.group(origin)) < 2:
        return
    for path in (facade, *context.inner_facades(origin)):
        module, ours = result.module(path), context.ours.module(path)
        new = [each for each in module.imports if not ours.binds(each.name) and each.module != "__future__"]
        listed = listed_names(module) if new else []
        unmarked = (each for each in new if each.name not in listed and each.alias != (each.member or each.module))
        unused = [each for each in unmarked if not module.reads(each.name) and not each.for_typing]
        if listing := module.definitions.get(REEXPORTED):
            for name in (each.name for each in unused if each.name != "*"):
                add_name(result, path, REEXPORTED, name)
            for name in names_in(listing):
                if name and ours.binds(name) and not module.binds(name):
                    remove_name(result, path, REEXPORTED, name)
        else:
            nodes = filter(
                None, {each.statement for each in unused if context.theirs.module(origin).importing(each.name)}
            )
            edits = [edit for node in nodes for edit in noqa_edit(module.source, node, "F401")]
            result.write(path, splice(module.source.data, edits))


def _reexport(context: MergeContext, origin: str, facade: str, location: Meaning) -> None:
    result, module = context.result, context.result.module(facade)
    assert location.path is not None
    if location.path == facade or module.binds(location.name):
        return
    sources = [*context.group(origin), *context.inner_facades(origin)]
    siblings = [each for each in module.imports if result.file_of(each, facade) in sources and not each.for_typing]
    if any(each.name == "*" and result.file_of(each, facade) == location.path for each in siblings):
        listed = listed_names(result.module(location.path))
        if location.name in listed or not (listed or location.name.startswith("_")):
            return
    is_strict = ALL in module.definitions and REEXPORTED not in module.definitions
    marks_them = is_strict or any(each.alias == each.member for each in siblings)
    alias = location.name if marks_them and location.name not in listed_names(module) else None
    imported = replace(context.import_of(location, facade), alias=alias)
    last = module.block_of(siblings[-1]) if siblings else None
    is_certain = location.name not in result.module(location.path).uncertain  # or else it gets a `try` of its own
    result.write(facade, import_changes.with_import(module, imported, last, join=is_certain))


def _update_listings(context: MergeContext, origin: str) -> None:
    base, theirs, group = context.base.module(origin), context.theirs.module(origin), context.group(origin)
    result, has_facade, has_list = context.result, context.facade(origin) is not None, ALL in theirs.definitions
    if has_list:
        before, after = set(listed_names(base)), set(listed_names(theirs))
    else:
        # A list that only ours has stands for all the public names, as `import *` gave them.
        before, after = _public(base, has_facade), _public(theirs, has_facade)
        after |= _newly_starred(context, origin) if has_facade else set()
        if context.is_tidy(origin):
            after &= before | theirs.definitions.keys()
    for name in sorted(before - after - {meaning.name for meaning in context.contested}):
        for path in (*group, *context.inner_facades(origin)):
            if (has_list and has_facade and path in group) or not result.module(path).binds(name):
                remove_name(result, path, ALL, name)
    if not has_list and (not has_facade or ALL in base.definitions):
        return
    unsure = set() if has_list else theirs.uncertain
    for name in sorted((after - before) | (after & unsure - base.uncertain)):
        location = context.follow(Meaning(origin, name)) if name in theirs.definitions else None
        files = sorted({group[0], *([location.path] if location and location.path else [])})
        if name in unsure:
            for path in files:
                list_if_bound(result, path, name)
            continue
        done = [add_name(result, path, ALL, name, is_extra=not (has_list or location)) for path in files]
        facade = result.module(group[0])
        if not any(done) and has_list and ALL in facade.definitions and name not in listed_names(facade):
            reason = f"the commit adds `{name}` to `__all__`, which is not a plain list here. Add it."
            context.stop(group[0], None, reason)


def _public(module: OutlinedModule, with_imports: bool) -> set[str]:
    imported = [each.name for each in module.imports if with_imports and not each.for_typing]
    names = {name for name in (*module.definitions, *imported) if not name.startswith(("_", "*"))}
    return names - {name for name in names & module.uncertain if uncertain.is_never_left(module, name)}


def _newly_starred(context: MergeContext, origin: str) -> set[str]:
    """The public names that the commit's new star imports are sure to bind."""
    known = {each.identity for each in context.base.module(origin).importing("*")}
    stars = (each.statement for each in context.theirs.module(origin).importing("*") if each.identity not in known)
    found = (star_exports(context.theirs.project, origin, each) for each in stars if isinstance(each, ast.ImportFrom))
    return {name for each in found if each and each.exact for name in each.names if not name.startswith("_")}
