"""Chooses where a new block goes: beside its neighbours, unless what it needs or does rules that out."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from splitter.carry.blocks import DOCSTRING, Block
from splitter.carry.collection import is_collected, is_test
from splitter.carry.context import MergeContext
from splitter.carry.drafts import Insertion, Spot
from splitter.carry.effects import block_effects, shared_by, uses_at_import
from splitter.carry.listings import ALL
from splitter.carry.loading import ImportGraph
from splitter.carry.pairing import Likeness
from splitter.carry.snapshot import Meaning
from splitter.facts.imported import loading_effects
from splitter.facts.ordering import shared_state
from splitter.facts.state import OWN, Effects
from splitter.model.references import Function, Use, When
from splitter.model.statements import is_main_guard
from splitter.project.modules import packages_above
from splitter.templates.boilerplate import REEXPORTED

_BOUND_TO_THE_CLASS = (b"super()", b"__class__")


class Placer:
    """Places one file's new blocks. `spots` says where each block of the commit is in ours: right after it."""

    def __init__(self, context: MergeContext, graph: ImportGraph, origin: str, spots: dict[Block, Spot]) -> None:
        self._context = context
        self._graph = graph
        self._origin = origin
        self._module = context.theirs.module(origin)
        self._spots = spots
        self.cuts: list[tuple[Spot, Insertion]] = []
        """Text that cuts chunks in two, and gathers the second halves."""
        self._readers: dict[str, dict[str, When]] = {}
        """For each name that carried code reads, the files that read it."""

    def note_reads(self, block: Block, destination: str) -> None:
        for name, when in self._needs(block).items():
            readers = self._readers.setdefault(name, {})
            readers[destination] = When.IMPORT if When.IMPORT in (when, readers.get(destination)) else when
            location = self._location(name)
            if location and when is When.IMPORT and not self._graph.reaches(location, destination):
                self._graph.add(destination, location)

    def place(self, block: Block, container: Block | None, only_in: str | None = None) -> Spot | None:
        """Choose a spot. `container` is the counterpart of its parent; a moved definition stays in `only_in`."""
        if only_in:
            spots = self._spots_around(block, beside_imports=False)
            return next((spot for spot in spots if spot.anchor.path == only_in), None)
        if block.kind == "entry":
            return self._place_entry(block, container)
        if not block.is_top:
            return self._place_member(block, container)
        facade = container.path if container else None
        following = next((other for other in self._after(block) if other.kind != "comment"), None)
        if block.kind == "comment" and following in self._spots and following.is_code:
            return self._spot_before(following)
        leads_imports = not any(other.is_code for other in self._before(block)) and following and not following.is_code
        if not block.is_code or leads_imports or _needs_the_facade(block) or self._deletes_an_old_name(block):
            location = facade or self._context.group(self._origin)[0]
            spot = self._nearest_in(block, location, beside_imports=bool(leads_imports) or not block.is_code)
            return _above_listings(spot) if block.deleted else spot
        return self._with_deleted_value(block) or self._below_an_import(block) or self._place_code(block)

    def _with_deleted_value(self, block: Block) -> Spot | None:
        """A spot in the file that gives a name the value which a `del` takes away."""
        binders = (other for other in self._placed(self._before(block)) if set(other.names) & set(block.deleted))
        binder = next(binders, None) if block.deleted else None
        return self._nearest_in(block, self._spots[binder].anchor.path) if binder else None

    def _deletes_an_old_name(self, block: Block) -> bool:
        """Whether it is the last word on something that the old module has, and so must lose."""
        facade = self._context.facade(self._origin)
        final = (name for name in block.deleted if self._module.ends_with_deleting(name, block))
        return facade is not None and any(map(self._context.ours.module(facade).binds, final))

    def _below_an_import(self, block: Block) -> Spot | None:
        """A spot in the old module, for code that shares state with a module imported in mid-file above it."""
        theirs, ours, facade = self._context.theirs, self._context.ours, self._context.facade(self._origin)
        above = [each for each in self._module.imports_in_mid_file if self._module.block_of(each).start < block.start]
        if not (facade and above and self._has_effects(block)) or self._homes_for_a_test(block):
            return None
        files = filter(None, (theirs.file_of(each, self._origin) for each in above))
        shared = {file for file in files if shared_state(self._effects[block], loading_effects(theirs.project, file))}
        module = ours.module(facade)
        imports = [module.block_of(each) for each in module.imports if ours.file_of(each, facade) in shared]
        if not imports:
            return None
        spot = self._nearest_in(block, facade)
        return spot if spot.side == "inside" or spot.anchor.start > imports[-1].start else Spot(imports[-1], "after")

    def _has_effects(self, block: Block) -> bool:
        return bool(uses_at_import(block)) and len(self._context.group(self._origin)) > 1 and block in self._effects

    def _place_code(self, block: Block) -> Spot:
        needs = self._needs(block)
        neighbours = list(self._neighbours(block))
        wanted = [*self._state_locations(block), *(spot.anchor.path for spot in neighbours)]
        reached = [self._location(name) for name in needs]
        readers = [reader for name in block.names for reader in self._readers.get(name, {}).items()]
        group = self._context.group(self._origin)
        fallbacks = [*filter(None, reached), *(user for user, _ in readers), *group]
        if homes := self._homes_for_a_test(block):
            nearest = (spot.anchor.path for spot in self._spots_around(block, beside_imports=False))
            wanted = [path for path in wanted if path in homes] or [next((p for p in nearest if p in homes), homes[0])]
            group = homes
        elif renaming := self._would_rename(block):
            wanted, group = ([path for path in paths if path not in renaming] for paths in (wanted, group))

        def fits(path: str, times: tuple[When, ...]) -> bool:
            locations = [self._location(name) for name, when in needs.items() if when in times]
            users = [user for user, when in readers if when in times]
            return self._graph.allows(
                [(path, location) for location in locations if location] + [(user, path) for user in users]
            )

        # Binding late is a small price for staying by the neighbours, but not if the other neighbour needs none.
        free = wanted[:1] if len(wanted) > len(neighbours) else wanted
        choices = [path for path in free if fits(path, (When.IMPORT, When.CALL))]
        choices += [path for path in (*wanted, *fallbacks) if path in group and fits(path, (When.IMPORT,))]
        path = next(iter(choices or wanted or group))
        for user, when in readers:
            if when is When.IMPORT:
                self._graph.add(user, path)
        return self._after_needs(self._nearest_in(block, path), needs)

    def _homes_for_a_test(self, block: Block) -> list[str]:
        """The files that a new test may go to: those that hold tests, or else those that a runner looks into."""
        ours, group = self._context.ours, self._context.group(self._origin)
        if not (block.names and is_test(self._module, block.names[0]) and is_collected(ours, self._origin)):
            return []
        tests = [name for name in self._module.definitions if is_test(self._module, name)]
        holding = [path for path in group if not ours.module(path).definitions.keys().isdisjoint(tests)]
        return holding or [path for path in group if is_collected(ours, path)]

    def _would_rename(self, block: Block) -> set[str]:
        """The files that keep the old `__module__` of their definitions in a way that won't serve a new one."""
        context, node = self._context, block.nodes[0]
        facade = context.facade(self._origin)
        if not facade or not isinstance(node, Function | ast.ClassDef) or self._location(node.name):
            return set()
        # Such a class looks into its `__module__` as it is made, and a module outside it may load without that.
        looks_up = block.is_class and node.decorator_list and any(e.when is When.ANNOTATION for e in block.references)
        found = set()
        for path in (path for path in context.group(self._origin) if path != facade):
            module = context.ours.module(path)
            if "__name__" not in module.definitions and b".__module__ =" not in module.source.data:
                continue
            moved = (each for name, each in module.definitions.items() if name in self._module.definitions)
            named = (each.label for each in moved if isinstance(each.nodes[0], Function | ast.ClassDef))
            anchor, side = self._nearest_in(block, path)
            is_served = module.is_renamed_at(anchor.start if side == "before" else anchor.end)
            is_unsafe = is_served and looks_up and facade not in packages_above(path)
            if is_unsafe or (not is_served and all(map(module.keeps_module_of, named))):
                found.add(path)
        return found

    def _place_entry(self, block: Block, container: Block | None) -> Spot | None:
        options = []
        if previous := next(self._placed(self._before(block)), None):
            options.append((previous, self._spots[previous]))
        if following := next(self._placed(self._after(block)), None):
            options.append((following, self._spot_before(following)))
        if options and any(options[0][1] == spot for spot, _ in self.cuts):
            return options[0][1]
        if len(options) == 2 and options[0][1].container is not options[1][1].container:
            # Between two chunks either keeps the order; where entries are grouped by topic, the likeness finds it.
            likeness = Likeness()
            options.sort(key=lambda option: -likeness(block, option[0]))
        spots = [spot for _, spot in options]
        if container and container.display and container.body:
            spots += self._between_chunks(container, spots) or ([] if spots else [Spot(container, "inside")])
        locations = [location for name in self._needs(block) if (location := self._location(name))]
        fitting = (
            spot for spot in spots if self._graph.allows([(spot.anchor.path, location) for location in locations])
        )
        return next(fitting, None) or (self._cut_chunk(block, container, spots[0]) if spots else None)

    def _cut_chunk(self, block: Block, container: Block | None, spot: Spot) -> Spot:
        """Cut in two a chunk that can't import what an entry needs. The entry goes between the halves."""
        ours, chunk = self._context.ours, spot.container
        gathered = (entry for entry in container.children if ours.chunk_of(entry) is chunk) if container else iter(())
        star = next(gathered, None)
        has_own_lines = spot.anchor.opens_line and spot.anchor.closes_line and spot.anchor.comma_at is None
        if not (star and chunk.body and chunk.is_table and has_own_lines) or isinstance(chunk.display, ast.Tuple):
            return spot
        new_imports, number = self._context.new_imports[star.path], 2
        while ours.module(chunk.path).binds(name := f"{chunk.label}_{number}") or f"_{name}" in new_imports:
            number += 1
        new_imports[f"_{name}"] = replace(
            self._context.import_of(Meaning(chunk.path, name), star.path), alias=f"_{name}"
        )
        head = chunk.source.data[chunk.source.span(chunk.nodes[0])[0] : chunk.body.head.end]
        opening = head.replace(chunk.label.encode(), name.encode(), 1)
        stars = b"**" if isinstance(chunk.display, ast.Dict | ast.Call) else b"*"
        # New entries that follow this one stay beside it, so the second half comes after them all.
        rank = next((other.start - 1 for other in self._placed(self._after(block))), len(block.source.data))
        self.cuts.append((spot, Insertion(chunk.body.tail.raw + b"\n" + opening, rank=rank)))
        self.cuts.append((Spot(star, "after"), Insertion(star.indent + stars + f"_{name},\n".encode(), rank=rank)))
        return Spot(star, "after")

    def _between_chunks(self, container: Block, spots: list[Spot]) -> list[Spot]:
        """The same places in the literal that gathers the chunks, for those at the edge of a chunk."""
        found = []
        for spot in spots:
            edge = spot.container.children[-1 if spot.side == "after" else 0] if spot.container.children else None
            for entry in container.children if edge is spot.anchor else ():
                if self._context.ours.chunk_of(entry) is spot.container:
                    found.append(Spot(entry, spot.side))
        return found

    def _place_member(self, block: Block, container: Block | None) -> Spot | None:
        namesakes = [other for other in self._before(block) if other.label and other.label == block.label]
        spots = [*(self._spots[other] for other in self._placed(namesakes)), *self._neighbours(block)]
        if spots and (namesakes or container is None or can_live_in_mixin(block)):
            return spots[0]
        inside = (spot for spot in self._spots_around(block) if spot.container is container)
        return next(inside, Spot(container, "inside") if container and container.body else None)

    def _neighbours(self, block: Block) -> Iterator[Spot]:
        earlier = list(self._before(block))
        # A comment above all code is about the file; any other is the title of what follows it.
        usable = (
            other
            for index, other in enumerate(earlier)
            if (other.is_code and other.label != "__all__")
            or (other.kind == "comment" and any(each.is_code for each in earlier[index:]))
        )
        if previous := next(self._placed(usable), None):
            yield self._spots[previous]
        if following := next(self._placed(other for other in self._after(block) if other.is_code), None):
            yield self._spot_before(following)

    def _spots_around(self, block: Block, beside_imports: bool = True) -> Iterator[Spot]:
        """Every spot that keeps the order: after the earlier blocks, nearest first, then before the later ones."""
        earlier = list(self._placed(self._before(block)))
        while earlier and not beside_imports and not earlier[-1].is_code:
            earlier.pop()
        for other in earlier:
            if beside_imports or (other.kind != "import" and other.label != "__all__"):
                yield self._spots[other]
        for other in self._placed(self._after(block)):
            if beside_imports or other.is_code:
                yield self._spot_before(other)

    def _nearest_in(self, block: Block, path: str, beside_imports: bool = False) -> Spot:
        module = self._context.ours.module(path)
        spot = next((spot for spot in self._spots_around(block, beside_imports) if spot.anchor.path == path), None)
        if module.blocks and beside_imports and (block.label == DOCSTRING or not spot or not any(self._before(block))):
            first = (other for other in module.blocks if block.kind == "comment" or other.kind != "comment")
            above = next(first, module.blocks[-1])
            return Spot(above, "after" if above.label == DOCSTRING and block.kind != "comment" else "before")
        # A new module with none of its neighbours holds chunks of entries, which may read it.
        is_new_module = self._context.facade(self._origin) not in (None, path)
        first_code = next((other for other in module.blocks if other.is_code and is_new_module), None)
        return spot or (Spot(first_code, "before") if first_code else Spot(module.root, "inside"))

    def _after_needs(self, spot: Spot, needs: dict[str, When]) -> Spot:
        """Move a spot below what the block needs, which may lie there once a group is one file again."""
        definitions = self._context.ours.module(spot.anchor.path).definitions
        foreign = [name for name, when in needs.items() if when is When.IMPORT and name not in self._module.definitions]
        later = [definitions[name] for name in foreign if name in definitions]
        last = max(later, key=lambda other: other.start, default=None)
        if not last or spot.side == "inside":
            return spot
        is_below = last.start > spot.anchor.start or (last is spot.anchor and spot.side == "before")
        return Spot(last, "after") if is_below else spot

    def _state_locations(self, block: Block) -> Iterator[str]:
        """The files that own a name that it binds again, or that hold the nearest code with which it shares state."""
        yield from filter(None, map(self._location, block.names))
        for reference in block.references:
            if reference.use is Use.REBIND and (location := self._location(reference.name)):
                yield location
        if not self._has_effects(block):
            return
        own = self._effects[block]
        around = (
            other for other in self._placed([*self._before(block), *self._after(block)]) if other in self._effects
        )
        if related := next((other for other in around if _belong_together(own, self._effects[other])), None):
            yield self._spots[related].anchor.path
        elif block.kind == "statement":
            yield from filter(None, (self._location(state[1]) for state in sorted(own.changes) if state[0] == OWN))

    @cached_property
    def _effects(self) -> dict[Block, Effects]:
        """What each top-level block does, with its entries."""
        found: dict[Block, Effects] = {}
        for block, effects in block_effects(self._context.theirs, self._origin).items():
            found.setdefault(block.top, Effects()).absorb(effects)
        return found

    def _needs(self, block: Block) -> dict[str, When]:
        needs: dict[str, When] = {}
        for reference in block.references if block.is_code else ():
            if reference.when is not When.ANNOTATION and needs.get(reference.name) is not When.IMPORT:
                # A lambda has no room for a late import.
                needs[reference.name] = reference.when if reference.function else When.IMPORT
        return needs

    def _location(self, name: str) -> str | None:
        meaning = Meaning(self._origin, name) if self._module.owner_of(name) else None
        location = self._context.follow(meaning) if self._context.is_split(self._origin) else None
        return location.path if location else None

    def _spot_before(self, block: Block) -> Spot:
        """The spot before a block. A new one shares its spot with others, and ranks keep their order."""
        spot = self._spots[block]
        return spot if block in self._context.inserted else Spot(spot.anchor, "before")

    def _placed(self, blocks: Iterable[Block]) -> Iterator[Block]:
        return (block for block in blocks if block in self._spots)

    def _before(self, block: Block) -> Iterator[Block]:
        assert block.parent is not None
        return reversed(block.parent.children[: block.parent.children.index(block)])

    def _after(self, block: Block) -> Iterator[Block]:
        assert block.parent is not None
        return iter(block.parent.children[block.parent.children.index(block) + 1 :])


def can_live_in_mixin(member: Block) -> bool:
    """A plain method, which nothing ties to the class that holds it."""
    if not member.nodes or not isinstance(function := member.nodes[0], Function):
        return member.kind == "comment"
    words = (getattr(node, "attr", None) or getattr(node, "id", "") for node in ast.walk(function))
    is_mangled = any(word.startswith("__") and not word.endswith("__") for word in words)
    if function.name.startswith("__") or is_mangled or any(word in member.key for word in _BOUND_TO_THE_CLASS):
        return False
    siblings = {name for other in member.parent.children for name in other.names} if member.parent else set()
    at_definition = [*function.decorator_list, *function.args.defaults, *filter(None, function.args.kw_defaults)]
    read = {node.id for root in at_definition for node in ast.walk(root) if isinstance(node, ast.Name)}
    return not read & (siblings - {function.name})


def _above_listings(spot: Spot) -> Spot:
    """Move a spot at the end of a file above the statements there that list its names, which may ask `dir()`."""
    blocks = reversed(spot.anchor.children) if spot.side == "inside" else ()
    listings = list(takewhile(lambda block: not block.scan.binds.keys().isdisjoint((ALL, REEXPORTED)), blocks))
    return Spot(listings[-1], "before") if listings else spot


def _needs_the_facade(block: Block) -> bool:
    """Whether it speaks of the module itself: its `__all__`, its namespace, or being run as a script."""
    is_listing = b"__all__" in block.key[:20]
    return (
        is_listing
        or b"import*" in block.key.replace(b" ", b"")
        or block.is_dunder
        or is_main_guard(block.nodes[0])
        or bool(block.scan.namespace_calls)
    )


def _belong_together(new: Effects, other: Effects) -> bool:
    """Whether two blocks must keep their order, or register with the same thing."""
    return bool(shared_by(new, other) or {use.name for use in new.acts} & {use.name for use in other.acts})
