"""Finds which imports a file of the result lacks, for a name to mean there what it meant in the commit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from splitter.carry.blocks import Block
from splitter.carry.context import MergeContext
from splitter.carry.snapshot import Meaning, OutlinedModule
from splitter.model.imported_names import ImportedName
from splitter.model.library import BUILTINS
from splitter.model.references import Reference, When

Uses = list[tuple[Block, Reference]]


class _Required(NamedTuple):
    imports: list[ImportedName]
    is_new: bool = False
    """The commit is what gave the name this meaning."""


def missing_imports(context: MergeContext, module: OutlinedModule, name: str, uses: Uses) -> Iterator[ImportedName]:
    """Yield the imports that a name lacks in a module. The carry stops where no import will do."""
    path = module.source.path
    block, first = uses[0]
    wanted = _required(context, name, path, uses)
    if wanted is None:
        if not module.binds(name) and name not in BUILTINS and context.result.meaning(path, name) is None:
            context.stop(path, first.line, f"`{block.title}` uses `{name}`, which one side has removed or renamed.")
        return
    present = _imports_in_time(module, name, uses)
    is_taken = bool(present) or name in module.definitions
    for imported in wanted.imports:
        if any(agrees(context, other, imported, path) for other in (*present, *module.importing("*"))):
            continue
        # `import a.b` and `import a.c` both bind `a`.
        shares_name = bool(present) and all(each.is_dotted for each in (imported, *present))
        if imported.name == "*":
            yield imported
        elif is_taken and not shares_name:
            if wanted.is_new:
                reason = f"`{name}` means one thing in the commit and another in this file. Rename one of them."
                context.stop(path, first.line, reason)
        elif wanted.is_new or module.importing(name) or context.result.meaning(path, name) is None:
            yield imported


def agrees(context: MergeContext, present: ImportedName, wanted: ImportedName, path: str) -> bool:
    """Whether two imports give one name the same meaning, by whatever route."""
    if present.identity == wanted.identity:
        return True
    if present.name != wanted.name or wanted.is_dotted:
        return False
    meaning = context.result.meaning_of(present, path)
    return meaning is not None and meaning == context.result.meaning_of(wanted, path)


def _imports_in_time(module: OutlinedModule, name: str, uses: Uses) -> list[ImportedName]:
    """The file's imports of a name, if they have run by the time that it is used."""
    runs = any(reference.when is not When.ANNOTATION for _, reference in uses)
    present = [imported for imported in module.importing(name) if not (runs and imported.for_typing)]
    earliest = min((block.top.start for block, reference in uses if reference.when is When.IMPORT), default=None)
    return [] if earliest is not None and present and module.binders(name)[0].start > earliest else present


def _required(context: MergeContext, name: str, path: str, uses: Uses) -> _Required | None:
    """The imports that bind a name as the commit has it; `None` if it had a meaning, and has lost it."""
    if name in context.new_imports[path]:
        return _Required([context.new_imports[path][name]], is_new=True)
    for origin in context.origins[path]:
        theirs = context.theirs.module(origin)
        if name in theirs.definitions:
            return _from_its_location(context, name, origin, path)
        if theirs.importing(name):
            return _as_imported(context, name, origin, path, uses)
    if earlier := context.ours.module(path).importing(name):
        alive = [each for each in earlier if context.result.meaning_of(each, path)]
        return _Required(alive) if alive else None
    for origin in context.origins[path]:
        theirs = context.theirs.module(origin)
        if name in context.base.module(origin).definitions and context.is_split(origin):
            return _Required([]) if theirs.reads(name) else None
        if theirs.importing("*"):
            stars = [] if context.result.module(path).binds(name) else _stars_supplying(context, name, origin)
            return _Required(_retargeted(context, stars, origin, path))
    return _Required([])


def _from_its_location(context: MergeContext, name: str, origin: str, path: str) -> _Required | None:
    location = context.follow(Meaning(origin, name))
    if location is None:
        return None
    imports = [] if location.path == path else [context.import_of(location, path)]
    return _Required(imports, is_new=name not in context.base.module(origin).definitions)


def _as_imported(context: MergeContext, name: str, origin: str, path: str, uses: Uses) -> _Required:
    before, imports = (side.module(origin).importing(name) for side in (context.base, context.theirs))
    is_new = {each.identity for each in imports} != {each.identity for each in before}
    if not is_new and (upstream := _changed_upstream(context, name, origin)):
        return _Required([upstream])
    if imports[-1].is_dotted:
        chains = {".".join([name, *reference.attributes, ""]) for _, reference in uses}
        used = [each for each in imports if any(chain.startswith(f"{each.module}.") for chain in chains)]
        return _Required(_retargeted(context, used or imports, origin, path), is_new)
    return _Required(_retargeted(context, imports[-1:], origin, path), is_new)


def _changed_upstream(context: MergeContext, name: str, origin: str) -> ImportedName | None:
    """The old module's import of a name, if upstream now takes it from somewhere else."""
    facade = context.facade(origin)
    if not facade or not (now := context.ours.module(facade).importing(name)):
        return None
    was = context.tracer.follow(context.base.meaning(origin, name))
    if context.ours.meaning(facade, name) in (was, None):
        return None
    return replace(now[-1], alias=None) if now[-1].alias == now[-1].member else now[-1]


def _stars_supplying(context: MergeContext, name: str, origin: str) -> list[ImportedName]:
    """The star imports through which a name may have come. What a module outside the project exports is unknown."""
    stars = context.theirs.module(origin).importing("*")
    if context.theirs.meaning(origin, name):
        return list(stars)
    if name in BUILTINS or name.startswith("_"):
        return []
    return [star for star in stars if context.theirs.file_of(star, origin) is None]


def _retargeted(context: MergeContext, imports: Iterable[ImportedName], origin: str, path: str) -> list[ImportedName]:
    return [new for imported in imports if (new := context.retarget(imported, origin, path))]
