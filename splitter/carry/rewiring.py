"""Mending imports once the text has landed, so that each name means what it meant in the commit."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from splitter.carry import statements
from splitter.carry.crossing import Crossing
from splitter.carry.late import LateImports
from splitter.carry.loading import ImportGraph, new_faults
from splitter.carry.needs import Uses, agrees, missing_imports
from splitter.carry.snapshot import Binding, Meaning, Module
from splitter.carry.spelling import OLD_FILE, Speller
from splitter.model.library import BUILTINS
from splitter.model.references import Function, When
from splitter.model.statements import nested_statements, target_names
from splitter.project.source import Edit, splice
from splitter.templates import boilerplate


class Rewirer:
    def __init__(self, crossing: Crossing, speller: Speller, scope: Sequence[str]) -> None:
        self._crossing = crossing
        self._speller = speller
        self._result = crossing.result
        self._graph = ImportGraph(crossing.result, scope)
        self._late = LateImports(crossing, self._graph)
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
        for name in crossing.base.module(origin).definitions:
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
        if not wanted:
            return
        blocks = module.fresh_since(self._crossing.ours.module(path))
        nodes = (node for block in blocks for root in block.nodes for node in ast.walk(root))
        edits = []
        for function in (node for node in nodes if isinstance(node, Function)):
            declarations = (node for node in nested_statements(function.body) if isinstance(node, ast.Global))
            declared = {name for node in declarations for name in node.names}
            stored = target_names(function) - declared
            if names := sorted(name for owner, name in wanted if owner == function.name and name in stored):
                edits.append(statements.at_start_of(function, f"global {', '.join(names)}", module.source))
        self._result.write(path, splice(module.source.data, edits))

    def supply(self, path: str) -> None:
        """Give a file the imports that its carried code needs."""
        module = self._result.module(path)
        in_functions: list[Edit] = []
        at_top: list[Binding] = []
        at_foot: list[Binding] = []
        for name, uses in sorted(self._uses_to_supply(path).items()):
            for binding in missing_imports(self._crossing, module, name, uses):
                if not self._late.must_wait(path, binding, uses):
                    at_top.append(binding)
                    continue
                self._may_not_load = True
                calls = [(block, use) for block, use in uses if use.when is When.CALL]
                functions, without_room = self._late.find_room(path, calls)
                statement = statements.spell([binding], module.package)
                in_functions += [statements.at_start_of(function, statement, module.source) for function in functions]
                if without_room:
                    self._late.check_foot(path, binding, without_room)
                    at_foot.append(binding)
                elif len(calls) < len(uses) and not module.importing(name):
                    at_top.append(replace(binding, for_typing=True))
        self._result.write(path, splice(module.source.data, dict.fromkeys(in_functions)))
        for binding in at_top:
            self._add(path, binding)
        for binding in at_foot:
            self._add(path, binding, at_foot=True)
        if path in self._speller.old_files and OLD_FILE not in module.definitions:
            self._define_old_file(path)

    def lift_late_imports(self, origin: str) -> None:
        """Take the split's imports out of the functions that the commit makes run at shutdown."""
        for path, lifted in self._late.stranded(origin).items():
            self._remove(path, lifted)
            for binding in dict.fromkeys(lifted):
                module = self._result.module(path)
                uses = [use for _, use in module.uses_of(binding.name) if use.when is When.CALL]
                self._late.check_foot(path, binding, uses)
                if not module.binders(binding.name):
                    self._add(path, binding, at_foot=True)
                elif self._result.meaning(path, binding.name) != self._result.meaning_of(binding, path):
                    reason = f"code that may run at shutdown can't import `{binding.name}`, and the name is taken here."
                    self._crossing.stop(path, None, f"{reason} Import it at the foot, under another name.")

    def prune(self, path: str) -> None:
        """Remove the imports that only the replaced text used."""
        crossing, module = self._crossing, self._result.module(path)
        ours, origins = crossing.ours.module(path), crossing.origins[path]
        # The old module offers whatever the commit's version of it binds.
        offering = [crossing.theirs.module(origin) for origin in origins if crossing.face(origin) == path]
        unused = [
            binding
            for name in {reference.name for block in ours.fresh_since(module) for reference in block.references}
            if not (any(each.binds(name) for each in offering) or module.reads(name) or _is_listed(module, name))
            for binding in module.importing(name)
            if binding.alias != (binding.member or binding.module)  # `import a as a` is a re-export
        ]
        pieces = {each for origin in filter(crossing.is_split, origins) for each in crossing.family(origin)}
        for block in module.fresh_since(ours) if pieces else ():
            for binding in module.bindings_in(block):
                mentions = len(re.findall(rb"\b%b\b" % re.escape(binding.name.encode()), block.raw))
                if mentions == 1 and binding.name not in block.names and self._result.file_of(binding, path) in pieces:
                    unused.append(binding)
        self._remove(path, unused)

    def check_order(self, path: str) -> None:
        """Code must not read, as it is defined, a name that the commit leaves bound further down."""
        crossing, module = self._crossing, self._result.module(path)
        fresh = module.fresh_since(crossing.ours.module(path))
        uses = [(block, reference) for block in fresh for reference in block.references]
        uses += [use for name, home in crossing.placed.items() if home == path for use in module.uses_of(name.name)]
        for block, reference in uses if not module.importing("*") else ():
            binders = module.binders(reference.name) if reference.when is When.IMPORT else []
            if binders and binders[0].start > block.top.start and reference.name not in BUILTINS:
                reason = f"`{block.title}` reads `{reference.name}`, which this file binds later. Reorder them."
                crossing.stop(path, reference.line, reason)

    def check_loading(self) -> None:
        if self._may_not_load:
            for name, fault in new_faults(self._crossing.ours, self._result, self._graph.scope).items():
                reason = f"`{name}` is needed before it exists, in the import cycle {' -> '.join(fault.cycle)}."
                way_out = "Move it and the code that needs it into one file."
                self._crossing.stop(fault.place.path, fault.place.line, f"{reason} {way_out}")

    def _uses_to_supply(self, path: str) -> dict[str, Uses]:
        module = self._result.module(path)
        uses: dict[str, Uses] = defaultdict(list)
        for block in module.fresh_since(self._crossing.ours.module(path)):
            for reference in block.references:
                uses[reference.name].append((block, reference))
        return uses | {name: found for name in self._unsettled[path] if (found := list(module.uses_of(name)))}

    def _define_old_file(self, path: str) -> None:
        route = posixpath.relpath(self._speller.old_files[path], path).split("/")
        self._add(path, Binding("os", None, "_os"))
        text = boilerplate.old_file(OLD_FILE, route).encode()
        self._result.write(path, statements.with_statement(self._result.module(path), text))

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
        self._unsettle(origin, binding.name)
        for path in crossing.family(origin):
            module = self._result.module(path)
            same = {
                other.identity
                for other in crossing.ours.module(path).importing(binding.name)
                if other.identity == binding.identity
                or (meaning and not binding.is_dotted and crossing.ours.meaning_of(other, path) == meaning)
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
        elif face:
            targets = [face]
        else:
            # With no old module to offer the name, the pieces that use it are supplied one by one.
            targets = [] if theirs.reads(binding.name) else family[:1]
        for path in targets:
            if wanted := crossing.retarget(binding, origin, path):
                bindings = self._result.module(path).bindings
                present = (each for each in bindings if wanted.for_typing or not each.for_typing)
                if not any(agrees(crossing, each, wanted, path) for each in present):
                    self._add(path, wanted, at_foot=_is_below_code(theirs, binding))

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
        is_stranded = home.path != face and self._reads_as_attribute(module, home)
        if is_family:
            self._remove(path, stale)
        elif stale and is_offered and face:
            self._result.write(path, statements.retargeted(module, stale, crossing.ours.index.name_of(face)))
        elif stale and home.path != face:
            is_stranded = True
        if is_stranded:
            crossing.stop(path, None, f"this file uses `{home.name}`, which the commit takes out of {home.path}.")

    def _reads_as_attribute(self, module: Module, home: Meaning) -> bool:
        """Whether a file spells a definition as `its_module.name`."""
        blocks = (block for block in module.blocks if block.is_code and f".{home.name}".encode() in block.key)
        uses = (use for block in blocks for use in block.references if use.attributes[-1:] == (home.name,))
        owners = (".".join([use.name, *use.attributes[:-1]]) for use in uses)
        return any(self._result.meaning(module.source.path, owner) == Meaning(home.path, "") for owner in owners)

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
        after = module.foot if at_foot else None
        if binding.name in self._crossing.coined[path] and binding.member:
            # A run is imported where the one that it was cut from is.
            fellow = next((each for each in module.bindings if each.module == binding.module), None)
            after = after or (module.block_of(fellow) if fellow else None)
        self._result.write(path, statements.with_import(module, binding, after))

    def _remove(self, path: str, bindings: list[Binding]) -> None:
        if not bindings:
            return
        self._result.write(path, statements.without(self._result.module(path), bindings))
        module = self._result.module(path)
        if any(binding.for_typing for binding in bindings) and module.source.data.count(b"TYPE_CHECKING") == 1:
            is_face = any(self._crossing.face(origin) == path for origin in self._crossing.origins[path])
            if not is_face:
                self._remove(path, module.importing("TYPE_CHECKING"))


def _is_below_code(module: Module, binding: Binding) -> bool:
    assert binding.statement is not None
    code = [block for block in module.blocks if block.is_code]
    return bool(code) and code[-1].line <= binding.statement.lineno


def _is_listed(module: Module, name: str) -> bool:
    listing = module.definitions.get("__all__")
    return bool(listing and re.search(rb"[\"']%b[\"']" % re.escape(name.encode()), listing.raw))
