"""Keeping assignments and patches on the old module in force for the code that a commit brings."""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import replace

from splitter.carry import statements
from splitter.carry.crossing import Crossing
from splitter.carry.drafts import Draft, Insertion, Spot
from splitter.carry.loading import as_project
from splitter.carry.snapshot import Binding, Meaning, Module
from splitter.facts.outside import read_outside
from splitter.model.references import When
from splitter.model.statements import string_value
from splitter.templates import boilerplate


def forward_writes(
    crossing: Crossing, origin: str, touched: Collection[str], mentioning: Callable[[str], Collection[str]]
) -> None:
    """Keep the forwarder's tables true. `mentioning` gives the untouched files that may name a module."""
    face, result = crossing.face(origin), crossing.result
    if face is None or len(family := crossing.family(origin)) < 2:
        return
    old_copies, old_owners = _tables(crossing, result.module(face))
    owners = {name: path for name, path in old_owners.items() if name in result.module(path).definitions}
    owners |= _new_owners(crossing, origin)
    newly_read = _newly_read(crossing, [path for path in touched if path in family[1:]])
    patched = {name for names in old_copies.values() for name in names if name in newly_read}
    patched |= _assigned(crossing, face, touched, only_carried=True)
    if newly_read:
        writers = _may_assign(crossing, {*mentioning(face), *touched} - {*family}, newly_read)
        patched |= _assigned(crossing, face, writers, only_carried=False) & newly_read.keys()
        _stop_at_narrow_patches(crossing, family, newly_read, writers)
    copies = {}
    for path in dict.fromkeys([*old_copies, *family[1:]]):
        names = (old_copies.get(path, set()) | (patched if path in family else set())) - owners.keys()
        if bound := {name for name in names if _holds(result.module(path), name)}:
            copies[path] = bound
    if (copies, owners) != (old_copies, old_owners):
        _write_forwarder(crossing, face, copies, owners)


def _new_owners(crossing: Crossing, origin: str) -> dict[str, str]:
    """The variables that the commit starts to rebind, each with the piece from which the old module must read it."""
    result, owners = crossing.result, {}
    for name in sorted(crossing.theirs.module(origin).rebound - crossing.base.module(origin).rebound):
        home = crossing.follow(Meaning(origin, name))
        if not home or not home.path:
            continue
        for path in crossing.family(origin):
            if path != home.path and (use := next(result.module(path).uses_of(name), None)):
                reason = f"the commit rebinds `{name}`, of which this file has a copy."
                crossing.stop(path, use[1].line, f"{reason} Read it as an attribute of {home.path}.")
        is_in_piece = home.path != crossing.face(origin) and name in result.module(home.path).definitions
        if is_in_piece and crossing.reexports(origin):
            owners[name] = home.path
    return owners


def _may_assign(crossing: Crossing, paths: Collection[str], names: Collection[str]) -> list[str]:
    """The files whose bytes have one of the names as a patch's target, an assigned attribute or a keyword."""
    either = "|".join(map(re.escape, names)).encode()
    assigns = re.compile(rb"[.\"'](?:%b)(?:[\"']|\s*=[^=])|\b(?:%b)=" % (either, either))
    return sorted(path for path in paths if assigns.search(crossing.result.read(path) or b""))


def _holds(module: Module, name: str) -> bool:
    return name in module.definitions or any(not binding.for_typing for binding in module.importing(name))


def _newly_read(crossing: Crossing, pieces: list[str]) -> dict[str, list[str]]:
    """The names that functions in these pieces did not read before, each with its new readers."""
    found: dict[str, list[str]] = {}
    for path in pieces:
        ours, module = crossing.ours.module(path), crossing.result.module(path)
        fresh = list(module.fresh_since(ours))
        names = {reference.name for block in fresh for reference in block.references if reference.when is When.CALL}
        names |= {binding.name for block in fresh for binding in module.bindings_in(block)}
        for name in names:
            was_there = any(crossing.base.module(origin).binds(name) for origin in crossing.origins[path])
            if was_there and not ours.reads(name):
                found.setdefault(name, []).append(path)
    return found


def _stop_at_narrow_patches(
    crossing: Crossing, family: list[str], newly_read: dict[str, list[str]], writers: list[str]
) -> None:
    """A split points a patch at the one piece that reads the name. It would miss a second."""
    for piece in family[1:]:
        for name, readers in newly_read.items():
            target = re.compile(rf"[\"']{re.escape(crossing.ours.index.name_of(piece))}\.{name}[\"']".encode())
            missed = [path for path in readers if path != piece and _holds(crossing.result.module(path), name)]
            for writer in (path for path in writers if missed and target.search(crossing.result.read(path) or b"")):
                reason = f"this file now uses `{name}`, which {writer} patches only in {piece}. Patch it here too."
                crossing.stop(missed[0], None, reason)


def _assigned(crossing: Crossing, face: str, writers: Collection[str], only_carried: bool) -> set[str]:
    """The names of the old module that these files assign or patch."""
    # Pieces name each other all the time, but assign to the old module only by naming that.
    stem = re.escape(crossing.result.index.name_of(face).rpartition(".")[2].encode())
    mention = re.compile(rb"import\s(?:\([^)]*|[^\n]*)\b%b\b|[\"'][\w.]*\b%b\b" % (stem, stem))
    paths = [path for path in writers if path != face and mention.search(crossing.result.read(path) or b"")]
    names = set()
    for importer in read_outside(as_project(crossing.result, paths), face).importers if paths else ():
        module = crossing.result.module(importer.path)
        blocks = list(module.fresh_since(crossing.ours.module(importer.path))) if only_carried else [module.root]
        ends = module.source.line_starts
        names |= {
            write.name for write in importer.writes if any(each.start < ends[write.line] <= each.end for each in blocks)
        }
    return names


def _tables(crossing: Crossing, module: Module) -> tuple[dict[str, set[str]], dict[str, str]]:
    """The forwarder's copies and owners, with files in place of module names."""

    def rows(name: str) -> list[tuple[ast.AST, ...]]:
        entries = module.definitions[name].children if name in module.definitions else []
        return [tuple(entry.nodes) for entry in entries if len(entry.nodes) == 2]

    def path_of(node: ast.AST) -> str:
        meaning = crossing.result.meaning(module.source.path, ast.unparse(node))
        return (meaning and meaning.path) or ""

    if boilerplate.FORWARDER not in module.definitions:
        return {}, {}
    copies = {
        path_of(key): set(filter(None, map(string_value, ast.walk(value)))) for key, value in rows(boilerplate.COPIES)
    }
    return copies, {string_value(key) or "": path_of(value) for key, value in rows(boilerplate.OWNERS)}


def _write_forwarder(crossing: Crossing, face: str, copies: dict[str, set[str]], owners: dict[str, str]) -> None:
    result = crossing.result
    module = result.module(face)
    stale = [each for name in owners for each in module.importing(name) if not each.for_typing]
    result.write(face, statements.without(module, stale))
    spelled = {path: _import_module(crossing, face, path) for path in (*copies, *owners.values())}
    for binding in (Binding("sys", None, "_sys"), Binding("types", "ModuleType", "_ModuleType")):
        if not result.module(face).binds(binding.name):
            result.write(face, statements.with_import(result.module(face), binding))
    tables = {
        boilerplate.COPIES: [f"{spelled[path]}: {_tuple(names)}" for path, names in copies.items()],
        boilerplate.OWNERS: [f'"{name}": {spelled[path]}' for name, path in owners.items()],
    }
    text = "".join(_table(module, name, rows) for name, rows in tables.items() if rows)
    text += f"\n\n{boilerplate.forwarder(bool(copies), bool(owners))}" if text else ""
    module = result.module(face)
    draft = Draft(module.root)
    old = [block for block in module.blocks if block.label in tables or boilerplate.FORWARDER.encode() in block.key]
    for block in old:
        draft.replace(block, text.encode() if block is old[0] else None)
    if not old:
        last = module.blocks[-1]
        spot = Spot(last, "before" if b"__main__" in last.key else "after")
        draft.insert(spot, Insertion(text.encode(), b"\n", b"\n"))
    result.write(face, draft.render())


def _table(module: Module, name: str, rows: list[str]) -> str:
    """A table of the forwarder, under the comment that it has now."""
    old = module.definitions.get(name)
    comment = old.raw.decode().partition(f"{name} =")[0] if old else ""
    return f"{comment}{name} = {{\n" + "".join(f"    {row},\n" for row in rows) + "}\n"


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
    result.write(face, statements.with_import(module, binding, last, apart=True))
    return binding.name
