"""Keeps assignments and patches on the old module in force for the code that a commit brings."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from splitter.carry import import_changes
from splitter.carry.context import MergeContext
from splitter.carry.drafts import FileDraft, Insertion, Spot
from splitter.carry.snapshot import Meaning, OutlinedModule, ProjectView, Snapshot
from splitter.facts.outside import read_outside
from splitter.model.imported_names import ImportedName
from splitter.model.references import When
from splitter.rewrite.forwarder import forwarder_text, read_tables
from splitter.rewrite.rendering import Style
from splitter.style import project_style
from splitter.templates import boilerplate

_TABLES = (boilerplate.COPIES, boilerplate.OWNERS)


def forward_writes(
    context: MergeContext, origin: str, touched: Collection[str], mentioning: Callable[[str], Collection[str]]
) -> None:
    """Keep the forwarder's tables true. `mentioning` gives the untouched files that may name a module."""
    facade, result = context.facade(origin), context.result
    if facade is None or len(group := context.group(origin)) < 2:
        return
    old_copies, old_owners = forwarding_tables(result, facade)
    owners = {name: path for name, path in old_owners.items() if result.module(path).owner_of(name)}
    owners |= _new_owners(context, origin)
    newly_read = _newly_read(context, [path for path in touched if path in group[1:]])
    patched = {name for names in old_copies.values() for name in names if name in newly_read}
    patched |= _assigned(context, facade, touched, only_carried=True)
    if newly_read:
        writers = _may_assign(context, {*mentioning(facade), *touched} - {*group}, newly_read)
        patched |= _assigned(context, facade, writers, only_carried=False) & newly_read.keys()
        _stop_at_narrow_patches(context, group, newly_read, writers)
    copies = {}
    for path in dict.fromkeys([*old_copies, *group[1:]]):
        names = (old_copies.get(path, set()) | (patched if path in group else set())) - owners.keys()
        if bound := {name for name in names if _holds(result.module(path), name)}:
            copies[path] = bound
    if (copies, owners) != (old_copies, old_owners):
        _write_forwarder(context, facade, copies, owners)


def _new_owners(context: MergeContext, origin: str) -> dict[str, str]:
    """The variables that the commit starts to rebind, each with the file from which the old module must read it."""
    result, owners = context.result, {}
    for name in sorted(context.theirs.module(origin).rebound - context.base.module(origin).rebound):
        location = context.follow(Meaning(origin, name))
        if not location or not location.path:
            continue
        for path in context.group(origin):
            if path != location.path and (use := next(result.module(path).uses_of(name), None)):
                reason = f"the commit rebinds `{name}`, of which this file has a copy."
                context.stop(path, use[1].line, f"{reason} Read it as an attribute of {location.path}.")
        is_in_new_module = location.path != context.facade(origin) and name in result.module(location.path).definitions
        if is_in_new_module and context.reexports(origin):
            owners[name] = location.path
    return owners


def _may_assign(context: MergeContext, paths: Collection[str], names: Collection[str]) -> list[str]:
    """The files whose bytes have one of the names as a patch's target, an assigned attribute or a keyword."""
    either = "|".join(map(re.escape, names)).encode()
    assigns = re.compile(rb"[.\"'](?:%b)(?:[\"']|\s*=[^=])|\b(?:%b)=" % (either, either))
    return sorted(path for path in paths if assigns.search(context.result.read(path) or b""))


def _holds(module: OutlinedModule, name: str) -> bool:
    return name in module.definitions or any(not imported.for_typing for imported in module.importing(name))


def _newly_read(context: MergeContext, new_modules: list[str]) -> dict[str, list[str]]:
    """The names that functions in these new modules did not read before, each with its new readers."""
    found: dict[str, list[str]] = {}
    for path in new_modules:
        ours, module = context.ours.module(path), context.result.module(path)
        fresh = list(module.fresh_since(ours))
        names = {reference.name for block in fresh for reference in block.references if reference.when is When.CALL}
        names |= {imported.name for block in fresh for imported in module.imports_in(block)}
        for name in names:
            was_there = any(context.base.module(origin).binds(name) for origin in context.origins[path])
            if was_there and not ours.reads(name):
                found.setdefault(name, []).append(path)
    return found


def _stop_at_narrow_patches(
    context: MergeContext, group: list[str], newly_read: dict[str, list[str]], writers: list[str]
) -> None:
    """Stop if a name gains a second reader, which a patch that the split pointed at the first would miss."""
    for new_module in group[1:]:
        for name, readers in newly_read.items():
            target = re.compile(rf"[\"']{re.escape(context.ours.modules.name_of(new_module))}\.{name}[\"']".encode())
            missed = [path for path in readers if path != new_module and _holds(context.result.module(path), name)]
            for writer in (path for path in writers if missed and target.search(context.result.read(path) or b"")):
                reason = f"this file now uses `{name}`, which {writer} patches only in {new_module}. Patch it here too."
                context.stop(missed[0], None, reason)


def _assigned(context: MergeContext, facade: str, writers: Collection[str], only_carried: bool) -> set[str]:
    """The names of the old module that these files assign or patch."""
    # New modules name each other all the time, but assign to the old module only by naming that.
    stem = re.escape(context.result.modules.name_of(facade).rpartition(".")[2].encode())
    mention = re.compile(rb"import\s(?:\([^)]*|[^\n]*)\b%b\b|[\"'][\w.]*\b%b\b" % (stem, stem))
    paths = [path for path in writers if path != facade and mention.search(context.result.read(path) or b"")]
    names = set()
    for importer in read_outside(ProjectView(context.result, paths), facade).importers if paths else ():
        module = context.result.module(importer.path)
        blocks = list(module.fresh_since(context.ours.module(importer.path))) if only_carried else [module.root]
        ends = module.source.line_starts
        names |= {
            write.name for write in importer.writes if any(each.start < ends[write.line] <= each.end for each in blocks)
        }
    return names


def forwarding_tables(snapshot: Snapshot, facade: str) -> tuple[dict[str, set[str]], dict[str, str]]:
    """The forwarder's copies and owners, with files in place of module names."""
    module = snapshot.module(facade)

    def path_of(name: str) -> str:
        meaning = snapshot.meaning(facade, name)
        return (meaning and meaning.path) or ""

    copies, owners = read_tables(module.tree.body if boilerplate.FORWARDER in module.definitions else ())
    return {path_of(key): names for key, names in copies.items()}, {name: path_of(key) for name, key in owners.items()}


def _write_forwarder(context: MergeContext, facade: str, copies: dict[str, set[str]], owners: dict[str, str]) -> None:
    result = context.result
    module = result.module(facade)
    stale = [each for name in owners for each in module.importing(name) if not each.for_typing]
    result.write(facade, import_changes.without(module, stale))
    aliases = {path: _import_module(context, facade, path) for path in (*copies, *owners.values())}
    for imported in (ImportedName("sys", None, "_sys"), ImportedName("types", "ModuleType", "_ModuleType")):
        if not result.module(facade).importing(imported.name):
            result.write(facade, import_changes.with_import(result.module(facade), imported))
    style = Style.of(module.source)
    text = forwarder_text(
        {aliases[path]: names for path, names in copies.items()},
        {name: aliases[path] for name, path in owners.items()},
        style,
        project_style(result.project, facade).line_length,
    )
    module = result.module(facade)
    draft = FileDraft(module.root)
    old = [block for block in module.blocks if block.label in _TABLES or boilerplate.FORWARDER.encode() in block.key]
    for block in old:
        draft.replace(block, style.render(text) if block is old[0] else None)
    if not old:
        last = module.blocks[-1]
        spot = Spot(last, "before" if b"__main__" in last.key else "after")
        draft.insert(spot, Insertion(style.render(text), b"\n", b"\n"))
    result.write(facade, draft.render())


def _import_module(context: MergeContext, facade: str, path: str) -> str:
    """The old module's name for one of the new modules."""
    result, module = context.result, context.result.module(facade)
    if name := result.name_for(path, facade):
        return name
    imported = context.import_of(Meaning(path, ""), facade)
    imported = replace(imported, alias=f"_{imported.name}")
    while module.binds(imported.name):
        imported = replace(imported, alias=f"{imported.name}_")
    last = next((block for block in reversed(module.blocks) if block.kind == "import"), None)
    result.write(facade, import_changes.with_import(module, imported, last, join=False))
    return imported.name
