"""Fixes imports once the text is merged, so that each name means what it meant in the commit."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from splitter.carry import import_changes
from splitter.carry.adapting import OLD_FILE, Adapter
from splitter.carry.collection import is_collected, is_test, looked_up_for
from splitter.carry.context import MergeContext
from splitter.carry.late import LateImports
from splitter.carry.listings import listed_names
from splitter.carry.loading import ImportGraph, new_faults
from splitter.carry.missing_imports import Uses, agrees, missing_imports
from splitter.carry.snapshot import Meaning, OutlinedModule
from splitter.model.imported_names import ImportedName
from splitter.model.library import BUILTINS
from splitter.model.references import Function, When
from splitter.model.statements import nested_statements, target_names
from splitter.project.source import splice
from splitter.rewrite.function_imports import at_start_of
from splitter.rewrite.import_block import add_below_imports, can_guard_imports
from splitter.rewrite.import_edits import noqa_edit
from splitter.rewrite.rendering import Style
from splitter.templates import boilerplate


class ImportFixer:
    def __init__(self, context: MergeContext, adapter: Adapter, scope: Sequence[str]) -> None:
        self._context = context
        self._adapter = adapter
        self._result = context.result
        self._graph = ImportGraph(context.result, scope)
        self._late = LateImports(context, self._graph)
        self._may_not_load = False
        self._unsettled: dict[str, set[str]] = defaultdict(set)
        """For each file, names whose meaning the commit changed: untouched code may need another import for them."""

    def follow_imports(self, origin: str) -> None:
        """Do to the files that hold a module's code what the commit did to its imports."""
        context = self._context
        base, theirs = context.base.module(origin), context.theirs.module(origin)
        before, after = (
            {(each.identity, each.for_typing): each for each in module.imports} for module in (base, theirs)
        )
        for imported in (imported for key, imported in before.items() if key not in after):
            self._retire(imported, origin)
        for imported in (imported for key, imported in after.items() if key not in before):
            self._introduce(imported, origin)
        for name in theirs.definitions.keys() - base.definitions.keys():
            self._unsettle(origin, name)

    def drop_lost(self, origin: str, contested: bool = False) -> None:
        """Remove the imports of definitions that are no longer where they were."""
        context = self._context
        for name in context.base.module(origin).definitions:
            location = context.tracer.follow(Meaning(origin, name))
            if not location or not location.path or (location in context.contested) != contested:
                continue
            if name in self._result.module(location.path).definitions:
                continue
            self._unsettle(origin, name)
            group = [*context.group(origin), *context.inner_facades(origin, location.path)]
            for path in dict.fromkeys([*group, *context.tracer.differing]):
                if name.encode() in (self._result.read(path) or b"") and self._result.parses(path):
                    self._drop_imports_of(location, origin, path, path in group)

    def declare_globals(self, path: str) -> None:
        """Add `global name` to the functions in which `module.name = ...` has become `name = ...`."""
        module, wanted = self._result.module(path), self._adapter.assigned_globals[path]
        if not wanted:
            return
        blocks = module.fresh_since(self._context.ours.module(path))
        nodes = (node for block in blocks for root in block.nodes for node in ast.walk(root))
        edits = []
        for function in (node for node in nodes if isinstance(node, Function)):
            declarations = (node for node in nested_statements(function.body) if isinstance(node, ast.Global))
            declared = {name for node in declarations for name in node.names}
            stored = target_names(function) - declared
            if names := sorted(name for owner, name in wanted if owner == function.name and name in stored):
                edits.append(
                    at_start_of(module.source, Style.of(module.source), function, f"global {', '.join(names)}\n")
                )
        self._result.write(path, splice(module.source.data, edits))

    def supply(self, path: str) -> None:
        """Give a file the imports that its carried code needs."""
        module = self._result.module(path)
        in_functions: dict[Function, str] = defaultdict(str)
        at_top: list[ImportedName] = []
        at_end: list[ImportedName] = []
        for name, uses in sorted(self._uses_to_supply(path).items()):
            for imported in missing_imports(self._context, module, name, uses):
                if not self._late.must_wait(path, imported, uses):
                    at_top.append(imported)
                    continue
                self._may_not_load = True
                calls = [(block, use) for block, use in uses if use.when is When.CALL]
                functions, without_room = self._late.find_room(path, calls)
                statement = import_changes.clause_of(imported, module.package).statement
                for function in set(functions):
                    in_functions[function] += f"{statement}\n"
                if without_room:
                    self._late.check_end_of_module(path, imported, without_room)
                    at_end.append(imported)
                elif len(calls) < len(uses) and not module.importing(name):
                    at_top.append(replace(imported, for_typing=True))
        source = module.source
        edits = [at_start_of(source, Style.of(source), *each) for each in in_functions.items()]
        self._result.write(path, splice(source.data, edits))
        for imported in at_top:
            self._add(path, imported)
        for imported in at_end:
            self._add(path, imported, at_end=True)
        if path in self._adapter.old_files and OLD_FILE not in module.definitions:
            self._define_old_file(path)

    def supply_fixtures(self, origin: str) -> None:
        """Give each file that is collected the fixtures and hooks that its tests have come to need."""
        context = self._context
        if not is_collected(context.ours, origin):
            return
        base, theirs = context.base.module(origin), context.theirs.module(origin)
        for path in (path for path in context.group(origin) if is_collected(context.ours, path)):
            before, after = (
                looked_up_for(side, [name for name in side.definitions if is_test(side, name) and there.binds(name)])
                for side, there in ((base, context.ours.module(path)), (theirs, self._result.module(path)))
            )
            for name in sorted(after - before):
                for imported in self._fixture_imports(origin, path, name):
                    self._add(path, imported)
                    module = self._result.module(path)
                    nodes = (each.statement for each in module.importing(name) if each.statement)
                    edits = [edit for node in nodes for edit in noqa_edit(module.source, node, "F401")]
                    self._result.write(path, splice(module.source.data, edits))

    def _fixture_imports(self, origin: str, path: str, name: str) -> list[ImportedName]:
        context, theirs = self._context, self._context.theirs.module(origin)
        if self._result.module(path).binds(name):
            return []
        if name not in theirs.definitions:
            return [new for each in theirs.importing(name)[-1:] if (new := context.retarget(each, origin, path))]
        location = context.follow(Meaning(origin, name))
        is_importable = location and location.path and not location.path.endswith("conftest.py")
        return [context.import_of(location, path)] if location and is_importable else []

    def lift_late_imports(self, origin: str) -> None:
        """Take the split's imports out of the functions that the commit makes run at shutdown."""
        for path, lifted in self._late.stranded(origin).items():
            self._remove(path, lifted)
            for imported in dict.fromkeys(lifted):
                module = self._result.module(path)
                uses = [use for _, use in module.uses_of(imported.name) if use.when is When.CALL]
                self._late.check_end_of_module(path, imported, uses)
                if not module.binders(imported.name):
                    self._add(path, imported, at_end=True)
                elif self._result.meaning(path, imported.name) != self._result.meaning_of(imported, path):
                    reason = (
                        f"code that may run at shutdown can't import `{imported.name}`, and the name is taken here."
                    )
                    self._context.stop(path, None, f"{reason} Import it at the end of the file, under another name.")

    def prune(self, path: str) -> None:
        """Remove the imports that only the replaced text used."""
        context, module = self._context, self._result.module(path)
        ours, origins = context.ours.module(path), context.origins[path]
        # Unless the split was tidy, the old module keeps whatever the commit's version of it binds.
        exporting = [
            context.theirs.module(origin)
            for origin in origins
            if context.facade(origin) == path and not context.is_tidy(origin)
        ]
        unused = [
            imported
            for name in {reference.name for block in ours.fresh_since(module) for reference in block.references}
            if not (any(each.binds(name) for each in exporting) or module.reads(name) or name in listed_names(module))
            for imported in module.importing(name)
            if imported.alias != (imported.member or imported.module)  # `import a as a` is a re-export
        ]
        new_modules = {each for origin in filter(context.is_split, origins) for each in context.group(origin)}
        for block in module.fresh_since(ours) if new_modules else ():
            for imported in module.imports_in(block):
                mentions = len(re.findall(rb"\b%b\b" % re.escape(imported.name.encode()), block.raw))
                if (
                    mentions == 1
                    and imported.name not in block.names
                    and self._result.file_of(imported, path) in new_modules
                ):
                    unused.append(imported)
        self._remove(path, unused)

    def check_order(self, path: str) -> None:
        """Stop if code reads, as it is defined, a name that the commit leaves bound further down."""
        context, module = self._context, self._result.module(path)
        fresh = module.fresh_since(context.ours.module(path))
        uses = [(block, reference) for block in fresh for reference in block.references]
        uses += [
            use for name, location in context.placed.items() if location == path for use in module.uses_of(name.name)
        ]
        for block, reference in uses if not module.importing("*") else ():
            binders = module.binders(reference.name) if reference.when is When.IMPORT else []
            if binders and binders[0].start > block.top.start and reference.name not in BUILTINS:
                reason = f"`{block.title}` reads `{reference.name}`, which this file binds later. Reorder them."
                context.stop(path, reference.line, reason)

    def check_loading(self, origins: Sequence[str]) -> None:
        for origin in origins:
            self._late.check_callers(origin)
        if self._may_not_load:
            for name, fault in new_faults(self._context.ours, self._result, self._graph.scope).items():
                reason = f"`{name}` is needed before it exists, in the import cycle {' -> '.join(fault.cycle)}."
                way_out = "Move it and the code that needs it into one file."
                self._context.stop(fault.place.path, fault.place.line, f"{reason} {way_out}")

    def _uses_to_supply(self, path: str) -> dict[str, Uses]:
        module = self._result.module(path)
        uses: dict[str, Uses] = defaultdict(list)
        for block in module.fresh_since(self._context.ours.module(path)):
            for reference in block.references:
                uses[reference.name].append((block, reference))
        return uses | {name: found for name in self._unsettled[path] if (found := list(module.uses_of(name)))}

    def _define_old_file(self, path: str) -> None:
        route = posixpath.relpath(self._adapter.old_files[path], path).split("/")
        self._add(path, ImportedName("os", None, "_os"))
        source = self._result.module(path).source
        self._result.write(
            path, splice(source.data, [add_below_imports(source, boilerplate.old_file(OLD_FILE, route))])
        )

    def _unsettle(self, origin: str, name: str) -> None:
        for path in self._context.group(origin):
            self._unsettled[path].add(name)
            if origin not in self._context.origins[path]:
                self._context.origins[path].append(origin)

    def _retire(self, imported: ImportedName, origin: str) -> None:
        context = self._context
        meaning = context.tracer.follow(context.base.meaning_of(imported, origin))
        theirs = context.theirs.module(origin)
        # A new module that binds the name anew does so for its own code, not for the module that it was cut from.
        is_replaced = theirs.binds(imported.name) and context.facade(origin) is not None and imported.name != "*"
        self._unsettle(origin, imported.name)
        for path in context.group(origin):
            module = self._result.module(path)
            same = {
                other.identity
                for other in context.ours.module(path).importing(imported.name)
                if other.identity == imported.identity
                or (meaning and not imported.is_dotted and context.ours.meaning_of(other, path) == meaning)
            }
            if imported.module == "__future__" or is_replaced or not module.reads(imported.name):
                gone = [other for other in module.imports if other.identity in same]
                self._remove(path, [other for other in gone if other.for_typing or not imported.for_typing])

    def _introduce(self, imported: ImportedName, origin: str) -> None:
        context = self._context
        theirs, facade, group = context.theirs.module(origin), context.facade(origin), context.group(origin)
        self._unsettle(origin, imported.name)
        if imported.module == "__future__":
            targets = group
        elif facade and (not context.is_tidy(origin) or imported.name in listed_names(theirs)):
            targets = [facade]
        else:
            # With no old module that keeps every name, the modules that use it are supplied one by one.
            targets = [] if theirs.reads(imported.name) else group[:1]
        for path in targets:
            if wanted := context.retarget(imported, origin, path):
                imports = self._result.module(path).imports
                present = (each for each in imports if wanted.for_typing or not each.for_typing)
                if not any(agrees(context, each, wanted, path) for each in present):
                    self._add(path, wanted, at_end=theirs.is_below_code(imported))

    def _drop_imports_of(self, location: Meaning, origin: str, path: str, is_in_group: bool) -> None:
        context, module = self._context, self._result.module(path)
        assert location.path is not None
        facade = context.facade(origin)
        is_exported = context.theirs.module(origin).binds(location.name)
        sources = [location.path, *context.inner_facades(origin, location.path)]
        sources += [facade] if facade and is_in_group and not is_exported else []
        stale = [
            imported
            for block in module.blocks
            for imported in module.imports_in(block)
            if imported.member == location.name and self._result.file_of(imported, path) in sources
        ]
        is_stranded = location.path != facade and self._reads_as_attribute(module, location)
        if is_in_group:
            self._remove(path, stale)
        elif stale and is_exported and facade:
            self._result.write(path, import_changes.retargeted(module, stale, context.ours.modules.name_of(facade)))
        elif stale and location.path != facade:
            is_stranded = True
        if is_stranded:
            context.stop(
                path, None, f"this file uses `{location.name}`, which the commit takes out of {location.path}."
            )

    def _reads_as_attribute(self, module: OutlinedModule, location: Meaning) -> bool:
        """Whether a file reads a definition as `its_module.name`."""
        blocks = (block for block in module.blocks if block.is_code and f".{location.name}".encode() in block.key)
        uses = (use for block in blocks for use in block.references if use.attributes[-1:] == (location.name,))
        owners = (".".join([use.name, *use.attributes[:-1]]) for use in uses)
        return any(self._result.meaning(module.source.path, owner) == Meaning(location.path, "") for owner in owners)

    def _add(self, path: str, imported: ImportedName, at_end: bool = False) -> None:
        module, target = self._result.module(path), self._result.file_of(imported, path)
        if imported.for_typing and not can_guard_imports(module.source):
            self._add(path, ImportedName("typing", "TYPE_CHECKING"))
        elif not imported.for_typing:
            self._remove(path, [other for other in module.imports if other.identity == imported.identity])
            if target and target in self._graph.scope:
                self._graph.add(path, target)
                self._may_not_load |= self._graph.has_cycle()
        module = self._result.module(path)
        after = module.last_block if at_end else None
        if imported.name in self._context.new_imports[path] and imported.member:
            # A chunk is imported where the one that it was cut from is.
            sibling = next((each for each in module.imports if each.module == imported.module), None)
            after = after or (module.block_of(sibling) if sibling else None)
        self._result.write(path, import_changes.with_import(module, imported, after))

    def _remove(self, path: str, imports: Sequence[ImportedName]) -> None:
        if not imports:
            return
        self._result.write(path, import_changes.without(self._result.module(path), imports))
        module = self._result.module(path)
        if any(imported.for_typing for imported in imports) and module.source.data.count(b"TYPE_CHECKING") == 1:
            is_facade = any(self._context.facade(origin) == path for origin in self._context.origins[path])
            if not is_facade:
                self._remove(path, module.importing("TYPE_CHECKING"))
