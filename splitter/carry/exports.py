"""Keeping the old module's promise: it offers the names that the commit adds."""

import ast
import re
from bisect import bisect
from collections.abc import Collection
from dataclasses import replace

from splitter.carry import statements, uncertain
from splitter.carry.crossing import Crossing
from splitter.carry.drafts import Draft, Insertion, Spot
from splitter.carry.outline import Block
from splitter.carry.snapshot import Meaning, Module
from splitter.model.exports import declared_all
from splitter.model.statements import string_value

_ALL = "__all__"
_TEST = re.compile(rb"^(?:async )?def test|^class (?:Test|\w+\(.*Test)", re.M)


def export(crossing: Crossing, origin: str, only: Collection[Meaning] | None = None) -> None:
    """Update `__all__` and the re-exports for what one file of the commit defines.

    After a conflict, `only` are the definitions that the user may have kept or dropped.
    """
    if only is None:
        _update_listings(crossing, origin)
    face = crossing.face(origin)
    if face is None or not crossing.reexports(origin):
        return
    base, theirs = crossing.base.module(origin), crossing.theirs.module(origin)
    for name in theirs.definitions:
        home = crossing.follow(Meaning(origin, name))
        is_new = name not in base.definitions or home != crossing.tracer.follow(Meaning(origin, name))
        is_due = is_new if only is None else home in only
        if not (is_due and home and home.path) or name in theirs.rebound:
            continue
        if name in crossing.result.module(home.path).definitions and _is_offered(crossing, origin, name):
            _reexport(crossing, origin, face, home)
    for name in {meaning.name for meaning in only or ()}:
        if not crossing.result.module(face).binds(name):
            _set_listed(crossing, face, name, False)


def mark_offered_imports(crossing: Crossing, origin: str) -> None:
    """New imports that only the pieces use are still offered by the old module, so linters must leave them."""
    face = crossing.face(origin)
    if face is None or len(crossing.family(origin)) < 2:
        return
    module, ours = crossing.result.module(face), crossing.ours.module(face)
    theirs = crossing.theirs.module(origin)
    new = [each for each in module.bindings if not ours.binds(each.name) and theirs.importing(each.name)]
    listed = _listed(module) if new else []
    unlisted = (each for each in new if each.module != "__future__" and each.name not in listed)
    unused = [each for each in unlisted if not module.reads(each.name)]
    crossing.result.write(face, statements.marked_as_offered(module, unused))


def _is_offered(crossing: Crossing, origin: str, name: str) -> bool:
    """Like the moved names of its sort: a split may leave tests, or private names, out of the old module."""
    face, base = crossing.face(origin), crossing.base.module(origin)
    assert face is not None
    if name in _listed(crossing.result.module(face)):
        return True
    sort = _sort(name, crossing.theirs.module(origin))
    offering = crossing.ours.module(face)
    moved = [other for other in base.definitions if other not in offering.definitions and _sort(other, base) == sort]
    return any(crossing.ours.meaning(face, other) for other in moved) if moved else sort != "test"


def _sort(name: str, module: Module) -> str:
    is_test = "test" in module.source.path.rpartition("/")[2] or "test" in module.package
    if is_test and _TEST.search(module.definitions[name].raw):
        return "test"
    return "private" if name.startswith("_") else "public"


def _reexport(crossing: Crossing, origin: str, face: str, home: Meaning) -> None:
    result, module = crossing.result, crossing.result.module(face)
    assert home.path is not None
    if home.path == face or module.binds(home.name):
        return
    fellows = [each for each in module.bindings if result.file_of(each, face) in crossing.family(origin)]
    if any(each.name == "*" and result.file_of(each, face) == home.path for each in fellows):
        listed = _listed(result.module(home.path))
        if home.name in listed or not (listed or home.name.startswith("_")):
            return
    marks_them = any(each.alias == each.member for each in fellows) or _ALL in module.definitions
    alias = home.name if marks_them and home.name not in _listed(module) else None
    binding = replace(crossing.import_of(home, face), alias=alias)
    last = module.block_of(fellows[-1]) if fellows else None
    result.write(face, statements.with_import(module, binding, last))


def _update_listings(crossing: Crossing, origin: str) -> None:
    base, theirs, family = crossing.base.module(origin), crossing.theirs.module(origin), crossing.family(origin)
    has_face, has_list = crossing.face(origin) is not None, _ALL in theirs.definitions
    if has_list:
        before, after = set(_listed(base)), set(_listed(theirs))
    else:
        # A list that only ours has stands for all the public names, as `import *` gave them.
        before, after = _public(base, has_face), _public(theirs, has_face)
    for name in sorted(before - after - {meaning.name for meaning in crossing.contested}):
        for path in family:
            if (has_list and has_face) or not crossing.result.module(path).binds(name):
                _unlist(crossing, path, name)
    if not has_list and (not has_face or _ALL in base.definitions):
        return
    unsure = set() if has_list else theirs.uncertain
    for name in sorted((after - before) | (after & unsure - base.uncertain)):
        home = crossing.follow(Meaning(origin, name)) if name in theirs.definitions else None
        files = sorted({family[0], *([home.path] if home and home.path else [])})
        if name in unsure:
            for path in files:
                _list_if_bound(crossing, path, name)
            continue
        done = [_set_listed(crossing, path, name, True) for path in files]
        if not any(done) and has_list and _ALL in crossing.result.module(family[0]).definitions:
            reason = f"the commit adds `{name}` to `__all__`, which is not a plain list here. Add it."
            crossing.stop(family[0], None, reason)


def _list_if_bound(crossing: Crossing, path: str, name: str) -> None:
    """`import *` fails on a listed name that isn't there."""
    listing = crossing.result.module(path).definitions.get(_ALL)
    if not listing or not listing.display:
        return
    _unlist(crossing, path, name)
    module = crossing.result.module(path)
    draft = Draft(module.root)
    draft.insert(Spot(module.foot or listing, "after"), Insertion(_conditional_listing(name), b"\n", b"\n"))
    crossing.result.write(path, draft.render())


def _conditional_listing(name: str) -> bytes:
    return f'if "{name}" in globals():\n    __all__ += ("{name}",)\n'.encode()


def _unlist(crossing: Crossing, path: str, name: str) -> None:
    _set_listed(crossing, path, name, False)
    module, key = crossing.result.module(path), b"".join(_conditional_listing(name).split())
    if block := next((block for block in module.blocks if block.key == key), None):
        draft = Draft(module.root)
        draft.replace(block, None)
        crossing.result.write(path, draft.render())


def _public(module: Module, with_imports: bool) -> set[str]:
    imported = [binding.name for binding in module.bindings if with_imports and not binding.for_typing]
    names = {name for name in (*module.definitions, *imported) if not name.startswith(("_", "*"))}
    return names - {name for name in names & module.uncertain if uncertain.is_never_left(module, name)}


def _listed(module: Module) -> list[str]:
    blocks = [block for block in module.blocks if block.is_code and _ALL.encode() in block.key]
    declared = declared_all([node for block in blocks for node in block.nodes if isinstance(node, ast.stmt)])
    return declared or [name for block in blocks for entry in block.children if (name := _string(entry))]


def _string(entry: Block) -> str | None:
    return string_value(entry.nodes[0]) if entry.kind == "entry" else None


def _set_listed(crossing: Crossing, path: str, name: str, listed: bool) -> bool:
    """Whether the file's `__all__` is now as asked."""
    module = crossing.result.module(path)
    block = module.definitions.get(_ALL)
    if (name in _listed(module)) == listed:
        return True
    if not block or not block.display or not block.body:
        return False
    draft, entries = Draft(module.root), block.children
    for entry in (entry for entry in entries if _string(entry) == name):
        draft.replace(entry, None)
    if listed:
        spot = _spot_in_listing(block, name)
        quote = "'" if b"'" in block.key and b'"' not in block.key else '"'
        draft.insert(spot, Insertion(spot.anchor.indent + f"{quote}{name}{quote},\n".encode(), shares_line=True))
    crossing.result.write(path, draft.render())
    return True


def _spot_in_listing(listing: Block, name: str) -> Spot:
    """In its place if the names are sorted, or else last."""
    entries = listing.children
    names = [_string(entry) or "" for entry in entries]
    if names == sorted(names) and (index := bisect(names, name)) < len(names):
        return Spot(entries[index], "before")
    return Spot(entries[-1], "after") if entries else Spot(listing, "inside")
