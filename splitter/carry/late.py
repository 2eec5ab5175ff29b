"""Where an import can stand that may not be at the top of its file: in the function that uses it, or at the foot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from splitter.carry.crossing import Crossing
from splitter.carry.loading import ImportGraph
from splitter.carry.needs import Uses
from splitter.carry.outline import Block
from splitter.carry.snapshot import Binding, Module
from splitter.facts.running import RunFinder, run_at_shutdown
from splitter.model.bindings import Bindings
from splitter.model.references import AT_IMPORT, LAMBDAS, Function, Reference, Use, When
from splitter.model.units import Kind, Unit, split_units
from splitter.project.source import Source

# Puts an encoding's declaration out of force: the text is UTF-8 already.
_TOP_MARGIN = b"\n\n"


class LateImports:
    def __init__(self, crossing: Crossing, graph: ImportGraph) -> None:
        self._crossing = crossing
        self._result = crossing.result
        self._graph = graph
        self._shutdown_code: dict[str, set[str]] = {}

    def must_wait(self, path: str, binding: Binding, uses: Uses) -> bool:
        """Whether an import at the top would close a cycle, or run registrations in another order."""
        target = self._result.file_of(binding, path)
        if target is None or target not in self._graph.scope or binding.for_typing:
            return False
        if any(use.when is When.IMPORT for _, use in uses):
            return False
        if self._graph.reaches(target, path):
            return True
        return target in self._loaded_later(path) and self._acts(path) and self._acts(target)

    def find_room(self, path: str, calls: Uses) -> tuple[list[Function], list[Reference]]:
        """The functions that can import a name themselves, and the uses that have no such function."""
        at_shutdown = {name for origin in self._crossing.origins[path] for name in self._at_shutdown(origin)}
        functions, without_room = [], []
        for block, use in calls:
            if use.function and use.function.name not in at_shutdown and not _lists_its_locals(block, use.function):
                functions.append(use.function)
            else:
                without_room.append(use)
        return functions, without_room

    def check_foot(self, path: str, binding: Binding, uses: Sequence[Reference]) -> None:
        """Stop unless an import at the foot comes in time for its uses, and runs no registrations out of turn."""
        target = self._result.file_of(binding, path)
        assert target is not None
        loaded = [other for other in sorted(self._graph.scope - {path}) if self._graph.reaches(target, other)]
        later = self._loaded_later(path)
        between = later[: later.index(target)] if target in later else []
        overtaken = [other for other in between if other not in loaded and self._acts(other)]
        if caller := _early_caller(self._result.module(path), [*map(self._result.module, loaded)], uses):
            harm = f"`{caller}` may need it sooner"
        elif overtaken and self._acts(target):
            harm = f"that runs {target} before {overtaken[0]}"
        else:
            return
        reason = f"`{binding.name}` can only be imported at the foot of this file, and {harm}."
        self._crossing.stop(path, uses[0].line if uses else None, f"{reason} Move it and its user into one file.")

    def stranded(self, origin: str) -> dict[str, list[Binding]]:
        """Each piece's imports of other pieces, in functions that the commit makes run at shutdown."""
        family = self._crossing.family(origin)
        if len(family) < 2 or not _mention_shutdown(map(self._result.module, family)):
            return {}
        imports = [
            (path, function, binding)
            for path in family
            for function, binding in _imports_in_functions(self._result.module(path))
            if self._result.file_of(binding, path) in family and function in self._at_shutdown(origin)
        ]
        before = _called_at_shutdown([*map(self._crossing.ours.module, family)]) if imports else set()
        found = defaultdict(list)
        for path, function, binding in imports:
            if function not in before:
                found[path].append(binding)
        return found

    def _at_shutdown(self, origin: str) -> set[str]:
        if origin not in self._shutdown_code:
            # The pieces have upstream's finalisers, but not yet every import of the commit.
            pieces = [self._result.module(path) for path in self._crossing.family(origin)]
            whole = self._crossing.theirs.module(origin)
            self._shutdown_code[origin] = _called_at_shutdown(pieces) | _called_at_shutdown([whole])
        return self._shutdown_code[origin]

    def _loaded_later(self, path: str) -> list[str]:
        """The files that the old module loads after this one, in order, and that this one doesn't load itself."""
        faces = filter(None, map(self._crossing.face, self._crossing.origins[path]))
        loaded = (self._result.file_of(each, face) for face in faces for each in self._result.module(face).bindings)
        order = [each for each in dict.fromkeys(loaded) if each and each in self._graph.scope]
        later = order[order.index(path) :] if path in order else []
        return [other for other in later if not self._graph.reaches(path, other)]

    def _acts(self, path: str) -> bool:
        return any(block.acts for block in self._result.module(path).blocks)


def _called_at_shutdown(modules: Sequence[Module]) -> set[str]:
    """The names of the functions that may run when nothing can be imported, in the pieces of one module."""
    return {name for _, name in run_at_shutdown(_joined_units(modules))} if _mention_shutdown(modules) else set()


def _mention_shutdown(modules: Iterable[Module]) -> bool:
    """A search of the bytes, which spares most modules a scan."""
    return any(word in module.source.data for module in modules for word in (b"__del__", b"atexit"))


def _imports_in_functions(module: Module) -> Iterator[tuple[str, Binding]]:
    for block in (block for block in module.blocks if block.is_code and b"import" in block.key):
        for function, body in block.scan.bodies.items():
            if function != AT_IMPORT:
                yield from ((function, binding) for node in body.imports for binding in module.bindings_of(node))


def _lists_its_locals(block: Block, function: Function) -> bool:
    calls = (each for each in block.references if each.function is function and each.use is Use.CALL)
    return any(each.name in ("locals", "vars") and f"{each.name}()".encode() in block.key for each in calls)


def _early_caller(module: Module, loaded: Sequence[Module], uses: Iterable[Reference]) -> str | None:
    """A statement that may reach the uses before an import at the module's foot, which loads `loaded`, is done."""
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


def _joined_units(modules: Sequence[Module]) -> list[Unit]:
    """The files read as one, so that calls are followed from piece to piece."""
    text = _TOP_MARGIN + b"\n".join(module.source.data for module in modules)
    return split_units(Source(modules[0].source.path, text))


def _unit_at(units: Sequence[Unit], line: int) -> Unit:
    """Entries come before their literal, so the first unit that holds a line is the innermost."""
    return next(unit for unit in units if unit.line <= line <= getattr(unit.nodes[-1], "end_lineno", 0))
