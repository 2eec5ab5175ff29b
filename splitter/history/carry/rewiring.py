"""Mending imports once the text has landed, so that each name means what it meant in the commit."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from splitter import boilerplate
from splitter.analysis.library import BUILTINS
from splitter.analysis.references import Function, Reference, When
from splitter.analysis.statements import nested_statements, target_names
from splitter.history.carry import statements
from splitter.history.carry.crossing import Crossing
from splitter.history.carry.loading import ImportGraph, new_faults
from splitter.history.carry.outline import Block
from splitter.history.carry.snapshot import Binding, Meaning, Module
from splitter.history.carry.spelling import OLD_FILE, Speller
from splitter.project.source import Edit, splice

Uses = list[tuple[Block, Reference]]


class Rewirer:
    def __init__(self, crossing: Crossing, speller: Speller, scope: Sequence[str]) -> None:
        self._crossing = crossing
        self._speller = speller
        self._result = crossing.result
        self._graph = ImportGraph(crossing.result, scope)
        self._may_not_load = False
        self._unsettled: dict[str, set[str]] = defaultdict(set)
        """For each file, names whose meaning the commit changed: untouched code may need another import for them."""

    def follow_imports(self, origin: str) -> None:
        """Do to the files that hold a module's code what the commit did to its imports."""
        crossing = self._crossing
        base, theirs = crossing.base.module(origin), crossing.theirs.module(origin)
        before, after = (
            {(each.identity, each.for_typing): each for each in module.bindings} for module in (base, theirs)
        )
        for binding in (binding for key, binding in before.items() if key not in after):
            self._retire(binding, origin)
        for binding in (binding for key, binding in after.items() if key not in before):
            self._introduce(binding, origin)
        for name in theirs.definitions.keys() - base.definitions.keys():
            self._unsettle(origin, name)

    def drop_lost(self, origin: str, contested: bool = False) -> None:
        """Remove the imports of definitions that are no longer where they were."""
        crossing = self._crossing
        for name in crossing.base.module(origin).definitions if crossing.is_split(origin) else ():
            home = crossing.tracer.follow(Meaning(origin, name))
            if not home or not home.path or (home in crossing.contested) != contested:
                continue
            if name in self._result.module(home.path).definitions:
                continue
            self._unsettle(origin, name)
            family = crossing.family(origin)
            for path in dict.fromkeys([*family, *crossing.tracer.differing]):
                if name.encode() in (self._result.read(path) or b"") and self._result.parses(path):
                    self._drop_imports_of(home, origin, path, path in family)

    def declare_globals(self, path: str) -> None:
        """Where `module.name = ...` has become `name = ...`, the function must say that it means the global."""
        module, wanted = self._result.module(path), self._speller.assigned_globals[path]
        blocks = module.fresh_since(self._crossing.ours.module(path)) if wanted else ()
        edits = []
        for function in (
            node for block in blocks for root in block.nodes for node in ast.walk(root) if isinstance(node, Function)
        ):
            declared = {
                name for node in nested_statements(function.body) if isinstance(node, ast.Global) for name in node.names
            }
            stored = target_names(function) - declared
            if names := sorted(name for owner, name in wanted if owner == function.name and name in stored):
                edits.append(statements.at_start_of(function, f"global {', '.join(names)}", module.source))
        self._result.write(path, splice(module.source.data, edits))

    def supply(self, path: str) -> None:
        """Give a file the imports that its carried code needs."""
        module = self._result.module(path)
        uses: dict[str, Uses] = defaultdict(list)
        for block in module.fresh_since(self._crossing.ours.module(path)):
            for reference in block.references:
                uses[reference.name].append((block, reference))
        uses.update({name: found for name in sorted(self._unsettled[path]) if (found := list(module.uses_of(name)))})
        late: dict[Edit, None] = {}
        top: list[tuple[Binding, bool]] = []
        for name, found in sorted(uses.items()):
            for binding in self._missing(module, name, found):
                references = [reference for _, reference in found]
                if not self._must_wait(binding, path, references):
                    top.append((binding, False))
                    continue
                calls = [each for each in references if each.when is When.CALL]
                in_functions = [each.function for each in calls if each.function and each.function.name != "__del__"]
                late.update(
                    dict.fromkeys(
                        statements.at_start_of(each, statements.spell([binding], module.package), module.source)
                        for each in in_functions
                    )
                )
                if len(in_functions) < len(calls):  # a lambda has no room for an import, nor a finaliser the time
                    top.append((binding, True))
                elif len(calls) < len(references) and not module.importing(name):
                    top.append((replace(binding, for_typing=True), False))
        self._result.write(path, splice(module.source.data, late))
        for binding, at_foot in top:
            self._add(path, binding, at_foot)
        if path in self._speller.old_files and OLD_FILE not in module.definitions:
            route = posixpath.relpath(self._speller.old_files[path], path).split("/")
            self._add(path, Binding("os", None, "_os"))
            text = boilerplate.old_file(OLD_FILE, route).encode()
            self._result.write(path, statements.with_statement(self._result.module(path), text))

    def prune(self, path: str) -> None:
        """Remove the imports that only the replaced text used."""
        crossing, module = self._crossing, self._result.module(path)
        ours = crossing.ours.module(path)
        kept = [crossing.theirs.module(origin) for origin in crossing.origins[path] if crossing.face(origin) == path]
        fellows = {
            each for origin in crossing.origins[path] if crossing.is_split(origin) for each in crossing.family(origin)
        }
        unused = [
            binding
            for name in {reference.name for block in ours.fresh_since(module) for reference in block.references}
            if not any(each.binds(name) for each in kept) and not module.reads(name) and not _is_listed(module, name)
            for binding in module.importing(name)
            if binding.alias is None or binding.alias != (binding.member or binding.module)
        ]
        for block in module.fresh_since(ours) if fellows else ():
            for binding in module.bindings_in(block):
                mentions = len(re.findall(rb"\b%b\b" % re.escape(binding.name.encode()), block.raw))
                if mentions == 1 and binding.name not in block.names and self._result.file_of(binding, path) in fellows:
                    unused.append(binding)
        self._remove(path, unused)

    def check_order(self, path: str) -> None:
        """Code must not read, as it is defined, a name that the commit leaves bound further down."""
        crossing, module = self._crossing, self._result.module(path)
        fresh = module.fresh_since(crossing.ours.module(path))
        uses = [(block, reference) for block in fresh for reference in block.references]
        uses += [use for name, home in crossing.placed.items() if home == path for use in module.uses_of(name.name)]
        for block, reference in uses if not module.importing("*") else ():
            binders = _binders(module, reference.name) if reference.when is When.IMPORT else []
            if binders and binders[0].start > block.top.start and reference.name not in BUILTINS:
                reason = f"`{block.title}` reads `{reference.name}`, which this file binds later. Reorder them."
                crossing.stop(path, reference.line, reason)

    def check_loading(self) -> None:
        if self._may_not_load:
            for name, path, line, cycle in new_faults(self._crossing.ours, self._result, self._graph.scope):
                reason = f"`{name}` is needed before it exists, in the import cycle {' -> '.join(cycle)}."
                self._crossing.stop(
                    path, line, f"{reason} Move it, or the code that needs it, so that they are in one file."
                )

    def _unsettle(self, origin: str, name: str) -> None:
        for path in self._crossing.family(origin):
            self._unsettled[path].add(name)
            if origin not in self._crossing.origins[path]:
                self._crossing.origins[path].append(origin)

    def _retire(self, binding: Binding, origin: str) -> None:
        crossing = self._crossing
        meaning = crossing.tracer.follow(crossing.base.meaning_of(binding, origin))
        theirs = crossing.theirs.module(origin)
        # A piece that binds the name anew speaks for its own code only, not for the whole module that it was cut from.
        is_replaced = theirs.binds(binding.name) and crossing.face(origin) is not None and binding.name != "*"
        is_dotted = not binding.member and not binding.alias
        self._unsettle(origin, binding.name)
        for path in crossing.family(origin):
            module = self._result.module(path)
            same = {
                other.identity
                for other in crossing.ours.module(path).importing(binding.name)
                if other.identity == binding.identity
                or (meaning and not is_dotted and crossing.ours.meaning_of(other, path) == meaning)
            }
            if binding.module == "__future__" or is_replaced or not module.reads(binding.name):
                gone = [other for other in module.bindings if other.identity in same]
                self._remove(path, [other for other in gone if other.for_typing or not binding.for_typing])

    def _introduce(self, binding: Binding, origin: str) -> None:
        crossing = self._crossing
        theirs, face, family = crossing.theirs.module(origin), crossing.face(origin), crossing.family(origin)
        self._unsettle(origin, binding.name)
        if binding.module == "__future__":
            targets = family
        else:
            targets = [face] if face else [] if theirs.reads(binding.name) else family[:1]
        for path in targets:
            module, wanted = self._result.module(path), crossing.retarget(binding, origin, path)
            if wanted and not any(
                self._agrees(other, wanted, path) and other.for_typing <= wanted.for_typing for other in module.bindings
            ):
                self._add(path, wanted, at_foot=self._is_below_code(theirs, binding))

    def _is_below_code(self, module: Module, binding: Binding) -> bool:
        assert binding.statement is not None
        below = [block for block in module.blocks if block.line > binding.statement.lineno]
        return any(block.is_code for block in module.blocks) and not any(block.is_code for block in below)

    def _drop_imports_of(self, home: Meaning, origin: str, path: str, is_family: bool) -> None:
        crossing, module = self._crossing, self._result.module(path)
        assert home.path is not None
        face = crossing.face(origin)
        is_offered = crossing.theirs.module(origin).binds(home.name)
        sources = [home.path] if is_offered or not is_family else [home.path, face]
        stale = [
            binding
            for block in module.blocks
            for binding in module.bindings_in(block)
            if binding.member == home.name and self._result.file_of(binding, path) in sources
        ]
        through_module = any(
            reference.attributes[-1:] == (home.name,)
            and self._result.meaning(path, ".".join([reference.name, *reference.attributes[:-1]]))
            == Meaning(home.path, "")
            for block in module.blocks
            if block.is_code and f".{home.name}".encode() in block.key and home.path != face
            for reference in block.references
        )
        if is_family:
            self._remove(path, stale)
        elif stale and is_offered and face:
            self._result.write(path, statements.retargeted(module, stale, crossing.ours.index.name_of(face)))
        elif stale and home.path != face:
            through_module = True
        if through_module:
            crossing.stop(path, None, f"this file uses `{home.name}`, which the commit takes out of {home.path}.")

    def _missing(self, module: Module, name: str, uses: Uses) -> Iterator[Binding]:
        crossing, path = self._crossing, module.source.path
        block, first = uses[0]
        wanted, is_new = self._wanted(name, path, uses)
        runs = any(reference.when is not When.ANNOTATION for _, reference in uses)
        early = min((each.top.start for each, reference in uses if reference.when is When.IMPORT), default=None)
        present = [binding for binding in module.importing(name) if not (runs and binding.for_typing)]
        if early is not None and present and _binders(module, name)[0].start > early:
            present = []
        if wanted is None:
            if not module.binds(name) and name not in BUILTINS and self._result.meaning(path, name) is None:
                crossing.stop(
                    path, first.line, f"`{block.title}` uses `{name}`, which one side has removed or renamed."
                )
            return
        for binding in wanted:
            is_dotted = not binding.member and not binding.alias
            if any(self._agrees(other, binding, path) for other in (*present, *module.importing("*"))):
                continue
            if (
                binding.name == "*"
                or not (present or name in module.definitions)
                or (is_dotted and all(not each.member and not each.alias for each in present) and present)
            ):
                if binding.name == "*" or module.importing(name) or self._result.meaning(path, name) is None or is_new:
                    yield binding
            elif is_new:
                crossing.stop(
                    path,
                    first.line,
                    f"`{name}` means one thing in the commit and another in this file. Rename one of them.",
                )

    def _wanted(self, name: str, path: str, uses: Uses) -> tuple[list[Binding] | None, bool]:
        """The imports that bind a name as the commit has it, and whether the commit is what gave it that meaning.

        `None` stands for a name that had a meaning, and has lost it.
        """
        crossing = self._crossing
        if name in crossing.coined[path]:
            return [crossing.coined[path][name]], True
        for origin in crossing.origins[path]:
            base, theirs = crossing.base.module(origin), crossing.theirs.module(origin)
            if name in theirs.definitions:
                home = crossing.follow(Meaning(origin, name))
                if home is None:
                    return None, False
                return [] if home.path == path else [crossing.import_of(home, path)], name not in base.definitions
            if bindings := theirs.importing(name):
                is_new = {each.identity for each in bindings} != {each.identity for each in base.importing(name)}
                upstream = [] if is_new else self._changed_upstream(name, origin)
                chains = {".".join([name, *reference.attributes, ""]) for _, reference in uses}
                named = [each for each in bindings if any(chain.startswith(f"{each.module}.") for chain in chains)]
                chosen = bindings[-1:] if bindings[-1].member or bindings[-1].alias else named or bindings
                found = upstream or [crossing.retarget(each, origin, path) for each in chosen]
                return [each for each in found if each], is_new
        if earlier := crossing.ours.module(path).importing(name):
            return [each for each in earlier if self._result.meaning_of(each, path)] or None, False
        for origin in crossing.origins[path]:
            if name in crossing.base.module(origin).definitions and crossing.is_split(origin):
                return (None if not crossing.theirs.module(origin).reads(name) else []), False
            if stars := crossing.theirs.module(origin).importing("*"):
                known = crossing.theirs.meaning(origin, name)
                outside = [star for star in stars if crossing.theirs.file_of(star, origin) is None]
                chosen = stars if known else outside if name not in BUILTINS and not name.startswith("_") else []
                is_bound = self._result.module(path).binds(name)
                return [
                    each for star in chosen if not is_bound and (each := crossing.retarget(star, origin, path))
                ], False
        return [], False

    def _changed_upstream(self, name: str, origin: str) -> list[Binding | None]:
        """The old module's import of a name, if upstream now takes it from somewhere else."""
        crossing, face = self._crossing, self._crossing.face(origin)
        now = crossing.ours.module(face).importing(name) if face else []
        was = crossing.tracer.follow(crossing.base.meaning(origin, name))
        if not face or not now or crossing.ours.meaning(face, name) in (was, None):
            return []
        return [replace(now[-1], alias=None) if now[-1].alias == now[-1].member else now[-1]]

    def _agrees(self, present: Binding, wanted: Binding, path: str) -> bool:
        if present.identity == wanted.identity:
            return True
        if present.name != wanted.name or not (wanted.member or wanted.alias):
            return False
        meaning = self._result.meaning_of(present, path)
        return meaning is not None and meaning == self._result.meaning_of(wanted, path)

    def _must_wait(self, binding: Binding, path: str, references: list[Reference]) -> bool:
        """Whether an import at the top would close a cycle, or run registrations in another order."""
        target = self._result.file_of(binding, path)
        if target is None or target not in self._graph.scope or binding.for_typing:
            return False
        if any(each.when is When.IMPORT for each in references):
            return False
        waits = self._graph.reaches(target, path) or self._would_reorder(path, target)
        self._may_not_load |= waits
        return waits

    def _would_reorder(self, path: str, target: str) -> bool:
        faces = filter(None, map(self._crossing.face, self._crossing.origins[path]))
        order = [
            self._result.file_of(binding, face) for face in faces for binding in self._result.module(face).bindings
        ]
        if path not in order or target not in order[order.index(path) :] or self._graph.reaches(path, target):
            return False
        return all(any(map(_acts, self._result.module(each).blocks)) for each in (path, target))

    def _add(self, path: str, binding: Binding, at_foot: bool = False) -> None:
        module, target = self._result.module(path), self._result.file_of(binding, path)
        if binding.for_typing and not module.binds("TYPE_CHECKING") and b"TYPE_CHECKING" not in module.source.data:
            self._add(path, Binding("typing", "TYPE_CHECKING"))
        elif not binding.for_typing:
            self._remove(path, [other for other in module.bindings if other.identity == binding.identity])
            if target and target in self._graph.scope:
                self._graph.add(path, target)
                self._may_not_load |= self._graph.has_cycle()
        module = self._result.module(path)
        after = module.blocks[-1] if at_foot and module.blocks else None
        if binding.name in self._crossing.coined[path] and binding.member:
            # A run is imported where the one that it was cut from is.
            fellows = (
                block
                for block in module.blocks
                if block.kind == "import"
                for each in module.bindings_in(block)
                if each.module == binding.module
            )
            after = after or next(fellows, None)
        self._result.write(path, statements.with_import(module, binding, after))

    def _remove(self, path: str, bindings: list[Binding]) -> None:
        if not bindings:
            return
        self._result.write(path, statements.without(self._result.module(path), bindings))
        module = self._result.module(path)
        if any(binding.for_typing for binding in bindings) and module.source.data.count(b"TYPE_CHECKING") == 1:
            is_face = any(self._crossing.face(origin) == path for origin in self._crossing.origins[path])
            self._remove(path, [] if is_face else module.importing("TYPE_CHECKING"))


def _binders(module: Module, name: str) -> list[Block]:
    if not module.binds(name):
        return []
    lines = {binding.statement for binding in module.importing(name) if not binding.for_typing}
    return [block for block in module.blocks if name in block.names or lines.intersection(block.nodes)]


def _is_listed(module: Module, name: str) -> bool:
    listing = module.definitions.get("__all__")
    return bool(listing and re.search(rb"[\"']%b[\"']" % re.escape(name.encode()), listing.raw))


def _acts(block: Block) -> bool:
    """Whether it may do more than bind a name when it runs."""
    if not block.is_code:
        return False
    decorated = bool(getattr(block.nodes[0], "decorator_list", None))
    return block.kind == "statement" or decorated or isinstance(block.nodes[0], ast.For)
