"""Which imports a file of the result lacks, for a name to mean there what it meant in the commit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from splitter.carry.crossing import Crossing
from splitter.carry.outline import Block
from splitter.carry.snapshot import Binding, Meaning, Module
from splitter.model.library import BUILTINS
from splitter.model.references import Reference, When

Uses = list[tuple[Block, Reference]]


class _Wanted(NamedTuple):
    imports: list[Binding]
    is_new: bool = False
    """The commit is what gave the name this meaning."""


def missing_imports(crossing: Crossing, module: Module, name: str, uses: Uses) -> Iterator[Binding]:
    """Stops the carry where no import will do."""
    path = module.source.path
    block, first = uses[0]
    wanted = _wanted(crossing, name, path, uses)
    if wanted is None:
        if not module.binds(name) and name not in BUILTINS and crossing.result.meaning(path, name) is None:
            crossing.stop(path, first.line, f"`{block.title}` uses `{name}`, which one side has removed or renamed.")
        return
    present = _imports_in_time(module, name, uses)
    is_taken = bool(present) or name in module.definitions
    for binding in wanted.imports:
        if any(agrees(crossing, other, binding, path) for other in (*present, *module.importing("*"))):
            continue
        # `import a.b` and `import a.c` both bind `a`.
        shares_name = bool(present) and all(each.is_dotted for each in (binding, *present))
        if binding.name == "*":
            yield binding
        elif is_taken and not shares_name:
            if wanted.is_new:
                reason = f"`{name}` means one thing in the commit and another in this file. Rename one of them."
                crossing.stop(path, first.line, reason)
        elif wanted.is_new or module.importing(name) or crossing.result.meaning(path, name) is None:
            yield binding


def agrees(crossing: Crossing, present: Binding, wanted: Binding, path: str) -> bool:
    """Whether two imports give one name the same meaning, by whatever route."""
    if present.identity == wanted.identity:
        return True
    if present.name != wanted.name or wanted.is_dotted:
        return False
    meaning = crossing.result.meaning_of(present, path)
    return meaning is not None and meaning == crossing.result.meaning_of(wanted, path)


def _imports_in_time(module: Module, name: str, uses: Uses) -> list[Binding]:
    """The file's imports of a name, if they have run by the time that it is used."""
    runs = any(reference.when is not When.ANNOTATION for _, reference in uses)
    present = [binding for binding in module.importing(name) if not (runs and binding.for_typing)]
    earliest = min((block.top.start for block, reference in uses if reference.when is When.IMPORT), default=None)
    return [] if earliest is not None and present and module.binders(name)[0].start > earliest else present


def _wanted(crossing: Crossing, name: str, path: str, uses: Uses) -> _Wanted | None:
    """The imports that bind a name as the commit has it; `None` if it had a meaning, and has lost it."""
    if name in crossing.coined[path]:
        return _Wanted([crossing.coined[path][name]], is_new=True)
    for origin in crossing.origins[path]:
        theirs = crossing.theirs.module(origin)
        if name in theirs.definitions:
            return _from_its_home(crossing, name, origin, path)
        if theirs.importing(name):
            return _as_imported(crossing, name, origin, path, uses)
    if earlier := crossing.ours.module(path).importing(name):
        alive = [each for each in earlier if crossing.result.meaning_of(each, path)]
        return _Wanted(alive) if alive else None
    for origin in crossing.origins[path]:
        theirs = crossing.theirs.module(origin)
        if name in crossing.base.module(origin).definitions and crossing.is_split(origin):
            return _Wanted([]) if theirs.reads(name) else None
        if theirs.importing("*"):
            stars = [] if crossing.result.module(path).binds(name) else _stars_offering(crossing, name, origin)
            return _Wanted(_retargeted(crossing, stars, origin, path))
    return _Wanted([])


def _from_its_home(crossing: Crossing, name: str, origin: str, path: str) -> _Wanted | None:
    home = crossing.follow(Meaning(origin, name))
    if home is None:
        return None
    imports = [] if home.path == path else [crossing.import_of(home, path)]
    return _Wanted(imports, is_new=name not in crossing.base.module(origin).definitions)


def _as_imported(crossing: Crossing, name: str, origin: str, path: str, uses: Uses) -> _Wanted:
    before, bindings = (side.module(origin).importing(name) for side in (crossing.base, crossing.theirs))
    is_new = {each.identity for each in bindings} != {each.identity for each in before}
    if not is_new and (upstream := _changed_upstream(crossing, name, origin)):
        return _Wanted([upstream])
    if bindings[-1].is_dotted:
        chains = {".".join([name, *reference.attributes, ""]) for _, reference in uses}
        used = [each for each in bindings if any(chain.startswith(f"{each.module}.") for chain in chains)]
        return _Wanted(_retargeted(crossing, used or bindings, origin, path), is_new)
    return _Wanted(_retargeted(crossing, bindings[-1:], origin, path), is_new)


def _changed_upstream(crossing: Crossing, name: str, origin: str) -> Binding | None:
    """The old module's import of a name, if upstream now takes it from somewhere else."""
    face = crossing.face(origin)
    if not face or not (now := crossing.ours.module(face).importing(name)):
        return None
    was = crossing.tracer.follow(crossing.base.meaning(origin, name))
    if crossing.ours.meaning(face, name) in (was, None):
        return None
    return replace(now[-1], alias=None) if now[-1].alias == now[-1].member else now[-1]


def _stars_offering(crossing: Crossing, name: str, origin: str) -> list[Binding]:
    """The star imports through which a name may have come. What a module outside the project offers is unknown."""
    stars = crossing.theirs.module(origin).importing("*")
    if crossing.theirs.meaning(origin, name):
        return stars
    if name in BUILTINS or name.startswith("_"):
        return []
    return [star for star in stars if crossing.theirs.file_of(star, origin) is None]


def _retargeted(crossing: Crossing, bindings: Iterable[Binding], origin: str, path: str) -> list[Binding]:
    return [new for binding in bindings if (new := crossing.retarget(binding, origin, path))]
