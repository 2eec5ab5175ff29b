"""Works out what `move` takes along with the names that it is given."""

from collections.abc import Iterable, Sequence

from splitter.errors import Refusal, UsageError, suggestion
from splitter.facts.module import ModuleFacts
from splitter.facts.testing import ties_for_collection
from splitter.model.references import When
from splitter.planning.blocks import Block, BlockGraph, build_blocks
from splitter.planning.placement import lies_inside

_MOST_TAKEN_FOR_ORDER = 3
"""Beyond this many definitions, taking along all that registers earlier is no longer the move that was asked for."""
_MOST_LINES_FOR_ANNOTATIONS = 200


def units_to_move(facts: ModuleFacts, names: Sequence[str], destination: str, late_imports: bool) -> set[int]:
    asked = [index for name in names for index in _units_named(facts, name)]
    if facts.traits.tests_collected_here and facts.is_test_file(destination):
        facts = facts.adding(ties_for_collection(facts))
    split = {literal for index in asked if (literal := facts.units[index].literal) is not None}
    graph = build_blocks(facts, lies_inside(facts.path, destination), split)
    for index in asked:
        if (why := graph.stays.get(index)) is not None:
            unit = facts.units[index]
            reason = why or "is bound again by an import below it"
            message = f"`{unit.label}` can't move: it {reason}. {_way_out(facts, index, why)}"
            raise Refusal(message, facts.path, unit.line)
    taker = _Taker(graph, destination, late_imports)
    required = taker.close({graph.block_of[index] for index in asked})
    if cycle := taker.find_cycle(required):
        unit, needed = cycle[0].units[0], cycle[1].units[0]
        raise Refusal(
            f"`{unit.label}` uses {facts.place(needed.index)}, which can't come along: it "
            f"{cycle[1].stays or 'is an import that may replace a definition'}. That makes the cycle "
            f"{facts.path} -> {destination} -> {facts.path}. Use `--late-imports` to import it when it is called.",
            facts.path,
            unit.line,
        )
    taken = taker.with_optional(set(required))
    units = {unit.index for index in taken for unit in graph.blocks[index].units}
    _check_order(facts, set(asked), units)
    return units


def _units_named(facts: ModuleFacts, name: str) -> list[int]:
    if found := facts.bindings.defined.get(name) or [u.index for u in facts.units if u.literal and u.label == name]:
        return found
    if origins := facts.bindings.imported.get(name):
        message = f"`{name}` is only imported here, from `{origins[-1].target.rpartition('.')[0] or name}`."
        raise UsageError(f"{message} Move it from the module that defines it.", facts.path, origins[-1].node.lineno)
    if (owner := name.partition(".")[0]) in facts.bindings.defined:
        raise UsageError(f"only top-level names can move. Move `{owner}`, or see `splitter plan --split-classes`.")
    raise UsageError(f"{facts.path} doesn't define `{name}`.{suggestion(name, facts.bindings.defined)}")


def _way_out(facts: ModuleFacts, index: int, why: str) -> str:
    anchor = next((each for each in facts.links.waivers if each == index or facts.place(each) in why), None)
    if anchor is not None:
        return f"Leave it where it is or, if that does no harm, give --allow {facts.links.waivers[anchor]}."
    if "import time" in why and not facts.traits.is_script:
        return f"Leave it where it is, or choose a destination inside {facts.path.removesuffix('.py')}/."
    return "Leave it where it is and move the code around it, or change that line first."


class _Taker:
    def __init__(self, graph: BlockGraph, destination: str, late_imports: bool) -> None:
        self.graph, self.facts = graph, graph.facts
        self.late_imports = late_imports
        self.is_inside = lies_inside(self.facts.path, destination)

    def close(self, start: Iterable[int]) -> list[int]:
        """Lists some blocks, and then all that must come along with them."""
        blocks = self.graph.blocks
        taken = set(start)
        pending = sorted(taken)
        for index in pending:
            block = blocks[index]
            wanted = set(block.needs)
            if not self.late_imports:
                wanted |= block.calls.keys()
            wanted |= self._named_at_run_time(block)
            fresh = sorted(other for other in wanted - taken if blocks[other].stays is None)
            taken.update(fresh)
            pending += fresh
        return pending

    def _named_at_run_time(self, block: Block) -> set[int]:
        """Finds the blocks that are named by those of a block's annotations which may be evaluated."""
        facts = self.facts
        units = (unit for unit in block.units if unit.index in facts.traits.resolves_annotations)
        annotations = (each for unit in units for each in unit.scan.references if each.when is When.ANNOTATION)
        names = {each.name for each in annotations if facts.is_needed_at_run_time(each)} & facts.bindings.defined.keys()
        return {self.graph.block_of[facts.bindings.defined[name][-1]] for name in names}

    def find_cycle(self, taken: list[int]) -> tuple[Block, Block] | None:
        """Finds a block that calls one which must stay, if that would make the two modules import each other."""
        blocks = self.graph.blocks
        calls = ((blocks[index], blocks[other]) for index in taken for other in blocks[index].calls)
        may_wait = self.late_imports or self.is_inside
        return None if may_wait else next((pair for pair in calls if pair[1].stays is not None), None)

    def with_optional(self, taken: set[int]) -> set[int]:
        """Adds the statements that finish a definition, and small things that annotations name, where they can come."""
        blocks = self.graph.blocks
        tried: set[int] = set()
        while True:
            finishing = {block.index for block in blocks if block.completes in taken}
            annotated = set() if self.late_imports else {other for index in taken for other in blocks[index].annotates}
            candidates = [i for i in sorted((finishing | annotated) - taken - tried) if blocks[i].stays is None]
            if not candidates:
                return taken
            for index in candidates:
                tried.add(index)
                required = self.close([index])
                if self.find_cycle(required):
                    continue
                more = set(required) - taken
                dependents = (blocks[other] for other in more - {index} if blocks[other].names)
                if index in finishing and any(block.needs & taken for block in dependents):
                    continue  # It would drag out code that merely builds on what moves.
                if index in finishing or sum(blocks[other].lines for other in more) <= _MOST_LINES_FOR_ANNOTATIONS:
                    taken = taken | more


def _check_order(facts: ModuleFacts, asked: set[int], taken: set[int]) -> None:
    links = facts.links
    used = {other for index in taken for other in links.calls.get(index, ())}
    used |= {other for index in taken for other in links.needs.get(index, ()) if (index, other) not in links.ordered}
    dragged = sorted(
        (later, earlier)
        for later, earlier in links.ordered
        if later in taken
        and earlier not in asked | used
        and earlier not in links.completes
        and facts.names_of(facts.units[earlier])
    )
    if len({earlier for _, earlier in dragged}) > _MOST_TAKEN_FOR_ORDER:
        later, earlier = next((pair for pair in dragged if pair[0] in asked), dragged[-1])
        raise Refusal(
            f"`{facts.units[later].label}` must run after {facts.place(earlier)} and others above it, as they all "
            f"touch {links.needs[later][earlier]} and the order may matter. Name those too, or choose a "
            f"destination inside {facts.path.removesuffix('.py')}/, where the order can be kept.",
            facts.path,
            facts.units[later].line,
        )
