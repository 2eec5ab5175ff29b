"""Finds a place for an import that can't be at the top of its file: in the function that uses it, or at the end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from splitter.carry.blocks import Block
from splitter.carry.context import MergeContext
from splitter.carry.effects import has_side_effects, newly_running
from splitter.carry.loading import ImportGraph
from splitter.carry.missing_imports import Uses
from splitter.carry.snapshot import OutlinedModule, Snapshot
from splitter.facts.running import RunFinder, run_at_shutdown
from splitter.model.bindings import Bindings
from splitter.model.imported_names import ImportedName
from splitter.model.references import AT_IMPORT, LAMBDAS, Function, Reference, Use, When
from splitter.model.units import Kind, Unit, split_units
from splitter.project.modules import packages_above
from splitter.project.reach import loaded_by
from splitter.project.source import Source

# Puts an encoding's declaration out of force: the text is UTF-8 already.
_TOP_MARGIN = b"\n\n"


class LateImports:
    def __init__(self, context: MergeContext, graph: ImportGraph) -> None:
        self._context = context
        self._result = context.result
        self._graph = graph
        self._shutdown_code: dict[str, set[str]] = {}

    def must_wait(self, path: str, imported: ImportedName, uses: Uses) -> bool:
        """Whether an import at the top would close a cycle, or run registrations in another order."""
        target = self._result.file_of(imported, path)
        if target is None or imported.for_typing or any(use.when is When.IMPORT for _, use in uses):
            return False
        if target not in self._graph.scope:
            return any(self._imports_back(origin, path, imported.name) for origin in self._context.origins[path])
        if self._graph.reaches(target, path) or not self._graph.allows([(path, target)]):
            return True
        return target in self._loaded_later(path) and self._has_side_effects(path) and self._has_side_effects(target)

    def _imports_back(self, origin: str, path: str, name: str) -> bool:
        """Whether a name comes from a module that imports the old one, and that a piece could load out of turn."""
        theirs, facade = self._context.theirs, self._context.facade(origin)
        if facade in (None, path) or not self._context.is_split(origin):
            return False
        module, is_inside = theirs.module(origin), facade in packages_above(path)
        imports = (each for each in module.importing(name) if not is_inside or each in module.imports_in_mid_file)
        files = filter(None, (theirs.file_of(each, origin) for each in imports))
        return any(origin in loaded_by(theirs.project, file, packages_above(origin)) for file in files)

    def find_room(self, path: str, calls: Uses) -> tuple[list[Function], list[Reference]]:
        """The functions that can import a name themselves, and the uses that have no such function."""
        at_shutdown = {name for origin in self._context.origins[path] for name in self._at_shutdown(origin)}
        functions, without_room = [], []
        for block, use in calls:
            if use.function and use.function.name not in at_shutdown and not _lists_its_locals(block, use.function):
                functions.append(use.function)
            else:
                without_room.append(use)
        return functions, without_room

    def check_end_of_module(self, path: str, imported: ImportedName, uses: Sequence[Reference]) -> None:
        """Stop unless an import at the end comes in time for its uses, and runs no registrations out of turn."""
        target = self._result.file_of(imported, path)
        assert target is not None
        loaded, later = self._loaded_with(target, path), self._loaded_later(path)
        between = later[: later.index(target)] if target in later else []
        overtaken = [other for other in between if other not in loaded and self._has_side_effects(other)]
        if caller := _early_caller(self._result.module(path), [*map(self._result.module, loaded)], uses):
            harm = f"`{caller}` may need it sooner"
        elif overtaken and self._has_side_effects(target):
            harm = f"that runs {target} before {overtaken[0]}"
        else:
            return
        reason = f"`{imported.name}` can only be imported at the end of this file, and {harm}."
        self._context.stop(path, uses[0].line if uses else None, f"{reason} Move it and its user into one file.")

    def check_callers(self, origin: str) -> None:
        """Stop at new code that runs as the group loads, and may need what the split imports at the end of a file."""
        context, group = self._context, self._context.group(origin)
        if not any(newly_running(context.theirs.module(origin), context.base.module(origin))):
            return
        for path in (path for path in group if path != context.facade(origin)):
            for imported in filter(context.ours.module(path).is_below_code, context.ours.module(path).imports):
                caller = self._caller_before(self._result, path, imported)
                if caller and caller != self._caller_before(context.ours, path, imported):
                    reason = f"`{caller}` may need `{imported.name}` before this file imports it at its end."
                    context.stop(path, None, f"{reason} Move that code to a file that loads later.")

    def _caller_before(self, snapshot: Snapshot, path: str, imported: ImportedName) -> str | None:
        module, target = snapshot.module(path), snapshot.file_of(imported, path)
        uses = [use for _, use in module.uses_of(imported.name) if use.when is When.CALL]
        if not (uses and target):
            return None
        loaded = [snapshot.module(each) for each in self._loaded_with(target, path) if snapshot.read(each) is not None]
        return _early_caller(module, loaded, uses)

    def _loaded_with(self, target: str, importer: str) -> list[str]:
        return [other for other in sorted(self._graph.scope - {importer}) if self._graph.reaches(target, other)]

    def stranded(self, origin: str) -> dict[str, list[ImportedName]]:
        """The group's imports of each other, in functions that the commit makes run at shutdown."""
        group = self._context.group(origin)
        if len(group) < 2 or not _mention_shutdown(map(self._result.module, group)):
            return {}
        imports = [
            (path, function, imported)
            for path in group
            for function, imported in _imports_in_functions(self._result.module(path))
            if self._result.file_of(imported, path) in group and function in self._at_shutdown(origin)
        ]
        before = _called_at_shutdown([*map(self._context.ours.module, group)]) if imports else set()
        found = defaultdict(list)
        for path, function, imported in imports:
            if function not in before:
                found[path].append(imported)
        return found

    def _at_shutdown(self, origin: str) -> set[str]:
        if origin not in self._shutdown_code:
            # The new modules have upstream's finalisers, but not yet every import of the commit.
            new_modules = [self._result.module(path) for path in self._context.group(origin)]
            whole = self._context.theirs.module(origin)
            self._shutdown_code[origin] = _called_at_shutdown(new_modules) | _called_at_shutdown([whole])
        return self._shutdown_code[origin]

    def _loaded_later(self, path: str) -> list[str]:
        """The files that the old module loads after this one, in order, and that this one doesn't load itself."""
        facades = filter(None, map(self._context.facade, self._context.origins[path]))
        loaded = (
            self._result.file_of(each, facade) for facade in facades for each in self._result.module(facade).imports
        )
        order = [each for each in dict.fromkeys(loaded) if each and each in self._graph.scope]
        later = order[order.index(path) :] if path in order else []
        return [other for other in later if not self._graph.reaches(path, other)]

    def _has_side_effects(self, path: str) -> bool:
        return has_side_effects(self._context.ours, path)


def _called_at_shutdown(modules: Sequence[OutlinedModule]) -> set[str]:
    """The names of the functions that may run when nothing can be imported, in the files of one group."""
    return {name for _, name in run_at_shutdown(_joined_units(modules))} if _mention_shutdown(modules) else set()


def _mention_shutdown(modules: Iterable[OutlinedModule]) -> bool:
    """Whether the bytes of some modules speak of shutdown, which spares most of them a scan."""
    return any(word in module.source.data for module in modules for word in (b"__del__", b"atexit"))


def _imports_in_functions(module: OutlinedModule) -> Iterator[tuple[str, ImportedName]]:
    for block in (block for block in module.blocks if block.is_code and b"import" in block.key):
        for function, body in block.scan.bodies.items():
            if function != AT_IMPORT:
                yield from ((function, imported) for node in body.imports for imported in module.imports_of(node))


def _lists_its_locals(block: Block, function: Function) -> bool:
    calls = (each for each in block.references if each.function is function and each.use is Use.CALL)
    return any(each.name in ("locals", "vars") and f"{each.name}()".encode() in block.key for each in calls)


def _early_caller(module: OutlinedModule, loaded: Sequence[OutlinedModule], uses: Iterable[Reference]) -> str | None:
    """A statement that may reach the uses before an import at the module's end, which loads `loaded`, is done."""
    units = _joined_units([module, *loaded])
    bodies = {
        (_unit_at(units, use.line + len(_TOP_MARGIN)).index, use.function.name if use.function else LAMBDAS)
        for use in uses
    }
    binders: dict[str, list[int]] = defaultdict(list)
    for unit in units:
        for name in unit.scan.binds if unit.kind is not Kind.IMPORT else ():
            binders[name].append(unit.index)
    finder = RunFinder(units, Bindings(defined=binders, binders=binders))
    return next((unit.label for unit in units if bodies & finder.run_by(unit, calls_its_own=False)), None)


def _joined_units(modules: Sequence[OutlinedModule]) -> list[Unit]:
    """The files read as one, so that calls are followed from one to another."""
    text = _TOP_MARGIN + b"\n".join(module.source.data for module in modules)
    return split_units(Source(modules[0].source.path, text))


def _unit_at(units: Sequence[Unit], line: int) -> Unit:
    """The innermost unit that holds a line, which is the first, since entries come before their literal."""
    return next(unit for unit in units if unit.line <= line <= getattr(unit.nodes[-1], "end_lineno", 0))
