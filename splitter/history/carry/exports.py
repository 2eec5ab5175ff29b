"""Keeping the old module's promise: it offers the names that the commit adds, and passes assignments on."""

import ast
import re
from collections.abc import Collection
from dataclasses import replace

from splitter import boilerplate
from splitter.analysis.exports import declared_all
from splitter.analysis.outside import read_outside
from splitter.analysis.statements import string_value
from splitter.history.carry import statements
from splitter.history.carry.crossing import Crossing
from splitter.history.carry.drafts import Draft, Insertion, Spot
from splitter.history.carry.loading import as_project
from splitter.history.carry.outline import Block
from splitter.history.carry.snapshot import Binding, Meaning, Module

_ALL = "__all__"
_TEST = re.compile(rb"^(?:async )?def test|^class (?:Test|\w+\(.*Test)", re.M)


def export(crossing: Crossing, origin: str, only: Collection[Meaning] | None = None) -> None:
    """Update `__all__` and the re-exports for what one file of the commit defines."""
    if only is None:
        _update_listings(crossing, origin)
    face = crossing.face(origin)
    if face is None or not crossing.reexports(origin):
        return
    base, theirs = crossing.base.module(origin), crossing.theirs.module(origin)
    for name in theirs.definitions:
        home = crossing.follow(Meaning(origin, name))
        is_new = name not in base.definitions or home != crossing.tracer.follow(Meaning(origin, name))
        if not home or not home.path or not (is_new if only is None else home in only) or name in theirs.rebound:
            continue
        if name in crossing.result.module(home.path).definitions and _is_offered(crossing, origin, name):
            _reexport(crossing, origin, face, home)
    for name in {meaning.name for meaning in only or ()}:
        if not crossing.result.module(face).binds(name):
            _set_listed(crossing, face, name, False)


def forward_writes(crossing: Crossing, origin: str, writers: Collection[str]) -> None:
    """Keep the forwarder's tables true, for new copies of its names and for new assignments from outside."""
    face, result = crossing.face(origin), crossing.result
    if face is None or len(family := crossing.family(origin)) < 2:
        return
    module, theirs = result.module(face), crossing.theirs.module(origin)
    old_copies, old_owners = _tables(crossing, module)
    owners = {name: path for name, path in old_owners.items() if name in result.module(path).definitions}
    for name in sorted(theirs.rebound - crossing.base.module(origin).rebound):
        home = crossing.follow(Meaning(origin, name))
        if not home or not home.path:
            continue
        for path in (path for path in family if path != home.path and result.module(path).reads(name)):
            reason = (
                f"the commit rebinds `{name}`, of which this file has a copy. Read it as an attribute of {home.path}."
            )
            crossing.stop(path, next(result.module(path).uses_of(name))[1].line, reason)
        if home.path != face and name in result.module(home.path).definitions and crossing.reexports(origin):
            owners[name] = home.path
    patched = _assigned(crossing, face, writers)
    listed = {name for names in old_copies.values() for name in names}
    # A name that carried code now reads may be bound in its file, or fetched late from its home.
    patched |= {
        name
        for name in listed
        for path in writers
        if path in family and result.module(path).reads(name) and not crossing.ours.module(path).reads(name)
    }
    copies = {}
    for path in dict.fromkeys([*old_copies, *family[1:]]):
        names = (old_copies.get(path, set()) | (patched if path in family else set())) - owners.keys()
        if bound := {name for name in names if _holds(result.module(path), name)}:
            copies[path] = bound
    if (copies, owners) != (old_copies, old_owners):
        _write_forwarder(crossing, face, copies, owners)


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
    last = next((block for block in reversed(module.blocks) if fellows and fellows[-1].statement in block.nodes), None)
    result.write(face, statements.with_import(module, binding, last))


def _update_listings(crossing: Crossing, origin: str) -> None:
    base, theirs, family = crossing.base.module(origin), crossing.theirs.module(origin), crossing.family(origin)
    if _ALL in theirs.definitions:
        before, after = set(_listed(base)), set(_listed(theirs))
    else:
        # A list that only ours has stands for all the public names, as `import *` gave them.
        before, after = (_public(module, crossing.face(origin) is not None) for module in (base, theirs))
    is_whole = crossing.face(origin) is not None
    for name in sorted(before - after):
        for path in family:
            is_contested = any(meaning.name == name for meaning in crossing.contested)
            is_gone = _ALL in theirs.definitions and is_whole or not crossing.result.module(path).binds(name)
            if is_gone and not is_contested:
                _set_listed(crossing, path, name, False)
    for name in sorted(after - before) if is_whole or _ALL in theirs.definitions else ():
        home = crossing.follow(Meaning(origin, name)) if name in theirs.definitions else None
        files = {family[0], *([home.path] if home and home.path else [])}
        if _ALL not in theirs.definitions and _ALL in base.definitions:
            continue
        done = [_set_listed(crossing, path, name, True) for path in sorted(files)]
        if not any(done) and _ALL in theirs.definitions and _ALL in crossing.result.module(family[0]).definitions:
            crossing.stop(
                family[0], None, f"the commit adds `{name}` to `__all__`, which is not a plain list here. Add it."
            )


def _public(module: Module, with_imports: bool) -> set[str]:
    imported = [binding.name for binding in module.bindings if with_imports and not binding.for_typing]
    return {name for name in (*module.definitions, *imported) if not name.startswith(("_", "*"))}


def _listed(module: Module) -> list[str]:
    blocks = [block for block in module.blocks if block.is_code and block.key.find(_ALL.encode()) >= 0]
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
        names = [_string(entry) or "" for entry in entries]
        later = [entry for entry, other in zip(entries, names, strict=True) if other > name and names == sorted(names)]
        spot = Spot(later[0], "before") if later else Spot(entries[-1], "after") if entries else Spot(block, "inside")
        quote = "'" if b"'" in block.key and b'"' not in block.key else '"'
        draft.insert(spot, Insertion(spot.anchor.indent + f"{quote}{name}{quote},\n".encode(), shares_line=True))
    crossing.result.write(path, draft.render())
    return True


def _holds(module: Module, name: str) -> bool:
    return name in module.definitions or any(not binding.for_typing for binding in module.importing(name))


def _assigned(crossing: Crossing, face: str, writers: Collection[str]) -> set[str]:
    """The names of the old module that carried code assigns or patches."""
    project = as_project(crossing.result)
    # Pieces name each other all the time, but assign to the old module only by naming that.
    stem = crossing.result.index.name_of(face).rpartition(".")[2].encode()
    mention = re.compile(rb"import\s(?:\([^)]*|[^\n]*)\b%b\b|[\"'][\w.]*\b%b\b" % (stem, stem))
    project.python_paths = [path for path in writers if path != face and mention.search(crossing.result.data(path))]
    names = set()
    for importer in read_outside(project, face).importers:
        module = crossing.result.module(importer.path)
        fresh = list(module.fresh_since(crossing.ours.module(importer.path)))
        starts = module.source.line_starts
        names |= {
            write.name
            for write in importer.writes
            if any(each.start <= starts[write.line] - 1 < each.end for each in fresh)
        }
    return names


def _tables(crossing: Crossing, module: Module) -> tuple[dict[str, set[str]], dict[str, str]]:
    def rows(name: str) -> list[tuple[ast.AST, ...]]:
        entries = module.definitions[name].children if name in module.definitions else []
        return [tuple(entry.nodes) for entry in entries if len(entry.nodes) == 2]

    def path_of(node: ast.AST) -> str:
        meaning = crossing.result.meaning(module.source.path, ast.unparse(node))
        return meaning.path or "" if meaning else ""

    if boilerplate.FORWARDER not in module.definitions:
        return {}, {}
    copies = {
        path_of(key): set(filter(None, map(string_value, ast.walk(value)))) for key, value in rows(boilerplate.COPIES)
    }
    return copies, {string_value(key) or "": path_of(value) for key, value in rows(boilerplate.OWNERS)}


def _write_forwarder(crossing: Crossing, face: str, copies: dict[str, set[str]], owners: dict[str, str]) -> None:
    result = crossing.result
    module = result.module(face)
    result.write(face, statements.without(module, [each for name in owners for each in module.importing(name)]))
    spelled = {path: _import_module(crossing, face, path) for path in (*copies, *owners.values())}
    for binding in (Binding("sys", None, "_sys"), Binding("types", "ModuleType", "_ModuleType")):
        if not result.module(face).binds(binding.name):
            result.write(face, statements.with_import(result.module(face), binding))
    tables = {
        boilerplate.COPIES: [f"{spelled[path]}: {_tuple(names)}" for path, names in copies.items()],
        boilerplate.OWNERS: [f'"{name}": {spelled[path]}' for name, path in owners.items()],
    }
    comments = {
        name: module.definitions[name].raw.decode().partition(f"{name} =")[0]
        for name in tables
        if name in module.definitions
    }
    text = "".join(
        f"{comments.get(name, '')}{name} = {{\n" + "".join(f"    {row},\n" for row in rows) + "}\n"
        for name, rows in tables.items()
        if rows
    )
    text += f"\n\n{boilerplate.forwarder(bool(copies), bool(owners))}" if text else ""
    module = result.module(face)
    draft = Draft(module.root)
    old = [block for block in module.blocks if block.label in tables or boilerplate.FORWARDER.encode() in block.key]
    for block in old:
        draft.replace(block, text.encode() if block is old[0] else None)
    if not old:
        last = module.blocks[-1]
        draft.insert(
            Spot(last, "before" if b"__main__" in last.key else "after"), Insertion(text.encode(), b"\n", b"\n")
        )
    result.write(face, draft.render())


def _tuple(names: set[str]) -> str:
    return "(" + ", ".join(f'"{name}"' for name in sorted(names)) + (",)" if len(names) == 1 else ")")


def _import_module(crossing: Crossing, face: str, path: str) -> str:
    """The old module's name for one of its pieces."""
    result, module = crossing.result, crossing.result.module(face)
    if name := result.name_for(path, face):
        return name
    binding = crossing.import_of(Meaning(path, ""), face)
    binding = replace(binding, alias=f"_{binding.name}")
    while module.binds(binding.name):
        binding = replace(binding, alias=f"{binding.name}_")
    last = next((block for block in reversed(module.blocks) if block.kind == "import"), None)
    result.write(face, statements.with_import(module, binding, last))
    return binding.name
