"""Keeping the old module's promise: it offers the names that the commit adds."""

import ast
import re
from bisect import bisect
from collections.abc import Collection
from dataclasses import replace

from splitter.carry import import_changes, uncertain
from splitter.carry.blocks import Block
from splitter.carry.context import MergeContext
from splitter.carry.drafts import FileDraft, Insertion, Spot
from splitter.carry.snapshot import Meaning, OutlinedModule
from splitter.model.exports import declared_all
from splitter.model.statements import string_value
from splitter.project.source import splice
from splitter.rewrite.import_edits import noqa_edit

_ALL = "__all__"
_TEST = re.compile(rb"^(?:async )?def test|^class (?:Test|\w+\(.*Test)", re.M)


def export(context: MergeContext, origin: str, only: Collection[Meaning] | None = None) -> None:
    """Update `__all__` and the re-exports for what one file of the commit defines.

    After a conflict, `only` are the definitions that the user may have kept or dropped.
    """
    if only is None:
        _update_listings(context, origin)
    facade = context.facade(origin)
    if facade is None or not context.reexports(origin):
        return
    base, theirs = context.base.module(origin), context.theirs.module(origin)
    for name in theirs.definitions:
        location = context.follow(Meaning(origin, name))
        is_new = name not in base.definitions or location != context.tracer.follow(Meaning(origin, name))
        is_due = is_new if only is None else location in only
        if not (is_due and location and location.path) or name in theirs.rebound:
            continue
        if name in context.result.module(location.path).definitions and _is_exported(context, origin, name):
            _reexport(context, origin, facade, location)
    for name in {meaning.name for meaning in only or ()}:
        if not context.result.module(facade).binds(name):
            _set_listed(context, facade, name, False)


def mark_exported_imports(context: MergeContext, origin: str) -> None:
    """New imports that only the pieces use are still offered by the old module, so linters must leave them."""
    facade = context.facade(origin)
    if facade is None or len(context.group(origin)) < 2:
        return
    module, ours = context.result.module(facade), context.ours.module(facade)
    theirs = context.theirs.module(origin)
    new = [each for each in module.imports if not ours.binds(each.name) and theirs.importing(each.name)]
    listed = _listed(module) if new else []
    unlisted = (each for each in new if each.module != "__future__" and each.name not in listed)
    unused = [each for each in unlisted if not module.reads(each.name)]
    nodes = filter(None, {each.statement for each in unused})
    edits = [edit for node in nodes for edit in noqa_edit(module.source, node, "F401")]
    context.result.write(facade, splice(module.source.data, edits))


def _is_exported(context: MergeContext, origin: str, name: str) -> bool:
    """Like the moved names of its sort: a split may leave tests, or private names, out of the old module."""
    facade, base = context.facade(origin), context.base.module(origin)
    assert facade is not None
    if name in _listed(context.result.module(facade)):
        return True
    sort = _sort(name, context.theirs.module(origin))
    exporting = context.ours.module(facade)
    moved = [other for other in base.definitions if other not in exporting.definitions and _sort(other, base) == sort]
    return any(context.ours.meaning(facade, other) for other in moved) if moved else sort != "test"


def _sort(name: str, module: OutlinedModule) -> str:
    is_test = "test" in module.source.path.rpartition("/")[2] or "test" in module.package
    if is_test and _TEST.search(module.definitions[name].raw):
        return "test"
    return "private" if name.startswith("_") else "public"


def _reexport(context: MergeContext, origin: str, facade: str, location: Meaning) -> None:
    result, module = context.result, context.result.module(facade)
    assert location.path is not None
    if location.path == facade or module.binds(location.name):
        return
    siblings = [each for each in module.imports if result.file_of(each, facade) in context.group(origin)]
    if any(each.name == "*" and result.file_of(each, facade) == location.path for each in siblings):
        listed = _listed(result.module(location.path))
        if location.name in listed or not (listed or location.name.startswith("_")):
            return
    marks_them = any(each.alias == each.member for each in siblings) or _ALL in module.definitions
    alias = location.name if marks_them and location.name not in _listed(module) else None
    imported = replace(context.import_of(location, facade), alias=alias)
    last = module.block_of(siblings[-1]) if siblings else None
    result.write(facade, import_changes.with_import(module, imported, last))


def _update_listings(context: MergeContext, origin: str) -> None:
    base, theirs, group = context.base.module(origin), context.theirs.module(origin), context.group(origin)
    has_facade, has_list = context.facade(origin) is not None, _ALL in theirs.definitions
    if has_list:
        before, after = set(_listed(base)), set(_listed(theirs))
    else:
        # A list that only ours has stands for all the public names, as `import *` gave them.
        before, after = _public(base, has_facade), _public(theirs, has_facade)
    for name in sorted(before - after - {meaning.name for meaning in context.contested}):
        for path in group:
            if (has_list and has_facade) or not context.result.module(path).binds(name):
                _unlist(context, path, name)
    if not has_list and (not has_facade or _ALL in base.definitions):
        return
    unsure = set() if has_list else theirs.uncertain
    for name in sorted((after - before) | (after & unsure - base.uncertain)):
        location = context.follow(Meaning(origin, name)) if name in theirs.definitions else None
        files = sorted({group[0], *([location.path] if location and location.path else [])})
        if name in unsure:
            for path in files:
                _list_if_bound(context, path, name)
            continue
        done = [_set_listed(context, path, name, True) for path in files]
        if not any(done) and has_list and _ALL in context.result.module(group[0]).definitions:
            reason = f"the commit adds `{name}` to `__all__`, which is not a plain list here. Add it."
            context.stop(group[0], None, reason)


def _list_if_bound(context: MergeContext, path: str, name: str) -> None:
    """`import *` fails on a listed name that isn't there."""
    listing = context.result.module(path).definitions.get(_ALL)
    if not listing or not listing.display:
        return
    _unlist(context, path, name)
    module = context.result.module(path)
    draft = FileDraft(module.root)
    draft.insert(Spot(module.last_block or listing, "after"), Insertion(_conditional_listing(name), b"\n", b"\n"))
    context.result.write(path, draft.render())


def _conditional_listing(name: str) -> bytes:
    return f'if "{name}" in globals():\n    __all__ += ("{name}",)\n'.encode()


def _unlist(context: MergeContext, path: str, name: str) -> None:
    _set_listed(context, path, name, False)
    module, key = context.result.module(path), b"".join(_conditional_listing(name).split())
    if block := next((block for block in module.blocks if block.key == key), None):
        draft = FileDraft(module.root)
        draft.replace(block, None)
        context.result.write(path, draft.render())


def _public(module: OutlinedModule, with_imports: bool) -> set[str]:
    imported = [imported.name for imported in module.imports if with_imports and not imported.for_typing]
    names = {name for name in (*module.definitions, *imported) if not name.startswith(("_", "*"))}
    return names - {name for name in names & module.uncertain if uncertain.is_never_left(module, name)}


def _listed(module: OutlinedModule) -> list[str]:
    blocks = [block for block in module.blocks if block.is_code and _ALL.encode() in block.key]
    declared = declared_all([node for block in blocks for node in block.nodes if isinstance(node, ast.stmt)])
    return declared or [name for block in blocks for entry in block.children if (name := _string(entry))]


def _string(entry: Block) -> str | None:
    return string_value(entry.nodes[0]) if entry.kind == "entry" else None


def _set_listed(context: MergeContext, path: str, name: str, listed: bool) -> bool:
    """Whether the file's `__all__` is now as asked."""
    module = context.result.module(path)
    block = module.definitions.get(_ALL)
    if (name in _listed(module)) == listed:
        return True
    if not block or not block.display or not block.body:
        return False
    draft, entries = FileDraft(module.root), block.children
    for entry in (entry for entry in entries if _string(entry) == name):
        draft.replace(entry, None)
    if listed:
        spot = _spot_in_listing(block, name)
        quote = "'" if b"'" in block.key and b'"' not in block.key else '"'
        draft.insert(spot, Insertion(spot.anchor.indent + f"{quote}{name}{quote},\n".encode(), shares_line=True))
    context.result.write(path, draft.render())
    return True


def _spot_in_listing(listing: Block, name: str) -> Spot:
    """In its place if the names are sorted, or else last."""
    entries = listing.children
    names = [_string(entry) or "" for entry in entries]
    if names == sorted(names) and (index := bisect(names, name)) < len(names):
        return Spot(entries[index], "before")
    return Spot(entries[-1], "after") if entries else Spot(listing, "inside")
