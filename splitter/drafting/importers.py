"""Points one importer at the new modules, in its own style, wherever that can't change what it does."""

import ast
import re
from collections import defaultdict
from functools import cache, cached_property

from splitter.drafting.existing import ExistingModule
from splitter.drafting.forwarding import Forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.module_names import keeps_module_name
from splitter.drafting.patches import is_plain_string
from splitter.drafting.requests import ImportPosition
from splitter.drafting.simulator import is_used_as_it_loads
from splitter.facts.imported import module_acts
from splitter.facts.importer import Importer
from splitter.facts.skipping import Decision, Skipping
from splitter.model.bindings import Presence
from splitter.model.references import Import
from splitter.model.statements import can_replace, dotted_parts, nested_statements
from splitter.model.text_search import word_before
from splitter.project.modules import leaf_of, packages_above
from splitter.project.reach import loaded_by
from splitter.project.risks import Risk
from splitter.project.source import Edit
from splitter.rewrite.import_edits import tool_comment
from splitter.rewrite.rendering import ImportClause, is_lazy
from splitter.rewrite.retargeting import Retargeter, lazy_modules
from splitter.style import project_style


class RetargetPolicy:
    """Decides which names an importer may take from their new module."""

    def __init__(self, import_plan: ImportPlan, forwarding: Forwarding) -> None:
        self.import_plan, self.context, self.forwarding = import_plan, import_plan.context, forwarding
        self.facts = import_plan.context.facts
        self.written = self.facts.outside.writes_by_name().keys() - forwarding.retargeted.keys()
        self.has_stand_in = any(each.stand_in for each in self.facts.outside.importers)
        self._owners = cache(self._find_owners)
        self._skipping = Skipping(self.context.project, self.facts)
        self._parents = packages_above(self.context.source)
        self._why_source_must_start = cache(self._find_why_source_must_start)

    def new_path(self, name: str) -> str | None:
        """The module that a name has moved to, if it can be imported from there."""
        bindings, destination = self.facts.bindings, self.context.path_defining(name)
        if destination in (None, self.context.source) or name in bindings.rebinders or name in self.context.aliases:
            return None
        return destination if bindings.presence[name] is not Presence.DELETED else None

    def may_overtake_source(self, destination: str) -> bool:
        """Whether it matters if a destination loads first: it may affect others, or the source loads it in turn."""
        is_existing = destination in self.context.existing
        return is_existing and (module_acts(self.context.project, destination) or self._is_on_a_cycle(destination))

    def _is_on_a_cycle(self, destination: str) -> bool:
        context = self.context
        return destination in self.loaded_by_source and context.source in loaded_by(context.project, destination)

    def decide(self, importer: Importer, destination: str) -> Decision:
        """Whether an importer may import `destination` in the source's place."""
        context = self.context
        if destination in context.inside:  # Importing it runs the source first.
            return Decision()
        if reason := self._why_source_must_start(destination):
            return Decision(reason)
        if self.facts.traits.cyclic_imports and importer.path in self._parents:
            return Decision("the package must go on entering its import cycle there")
        loaded = self.import_plan.schedule.loads[destination]
        return self._skipping.decide(
            importer, destination, [unit.index for path in loaded for unit in context.units[path]]
        )

    def _find_why_source_must_start(self, destination: str) -> str | None:
        context, facts, traits = self.context, self.facts, self.facts.traits
        loaded = self.import_plan.schedule.loads[destination]
        if self._is_on_a_cycle(destination):
            return f"{destination} lies on an import cycle that may hold only if the source starts first"
        for index in sorted(traits.resolves_annotations | traits.named_by_module):
            if context.path_of(index) in loaded and keeps_module_name(context, facts.units[index]):
                return f"{facts.place(index)} is looked up under its old module"
        for request in self.import_plan.schedule.late:
            if (
                request.module in loaded
                and request.provider is None
                and self.import_plan.position(request) is not ImportPosition.TYPING
            ):
                return f"`{request.name}` comes from a module that needs the source to start first"
        for name, origins in facts.bindings.imported.items():
            # Such a cycle may hold only when it is entered at the source, as this import may be what ensures.
            if any(each.unit in traits.cyclic_imports for each in origins) and is_used_as_it_loads(context, name):
                return f"`{name}` comes from a module that needs the source to start first"
        return None

    def is_taken_from(self, importer: Importer, alias: str) -> bool:
        """Whether other files take or patch an importer's own binding of the module, or take all its names."""
        own = leaf_of(self.context.project.modules.name_of(importer.path))
        return bool(self._owners(alias).get(own, set()) - {importer.path})

    def _find_owners(self, alias: str) -> dict[str, set[str]]:
        """For each word that `alias` is taken from anywhere, as from a module, the files that do so."""
        project, name = self.context.project, re.escape(alias.encode())
        taken = re.compile(rb"""\.%b\b|, *["']%b["']| +import +(?:\*|(?:\([^)]*|.*)\b%b\b)""" % (name, name, name))
        owners = defaultdict(set)
        for path in project.mentioning(alias, "import *"):
            data = project.read(path) or b""
            for found in taken.finditer(data):
                if owner := word_before(data, found.start()):
                    owners[owner].add(path)
        return owners

    @cached_property
    def loaded_by_source(self) -> set[str]:
        """Modules that may import the source while it runs, and so must go on finding it half done."""
        context = self.context
        return loaded_by(context.project, context.source, self._parents) if self.facts.traits.cyclic_imports else set()


class ImporterEditor:
    """Retargets one file's imports, attribute chains and patch targets."""

    def __init__(self, policy: RetargetPolicy, importer: Importer) -> None:
        self.policy, self.importer = policy, importer
        self.context, self.source = policy.context, importer.source
        project = self.context.project
        style = project_style(project, importer.path).rendering(self.source)
        self._imports = Retargeter(self.source, project.modules.package_of(importer.path), join=True, style=style)
        options = self.context.placement.options
        self.is_left_alone = options.keep_importers or policy.has_stand_in or importer.path in options.left_alone
        self.kept_because: str | None = None
        self.risks: list[Risk] = []
        self._decision = cache(self._find_decision)
        self._followed: set[ast.AST] = set()
        """The imported names and attributes that no longer go through the old path."""

    def edits(self) -> list[Edit]:
        return [*self._retarget(), *self._imports.edits()]

    def kept_names(self) -> set[str]:
        """The names that the importer goes on taking from the old path."""
        self._retarget()
        aliases = (alias for node in self.importer.from_imports for alias in node.names)
        imported = {alias.name for alias in aliases if alias not in self._followed}
        return imported | {read.attr for read in self.importer.reads if read not in self._followed}

    def _retarget(self) -> list[Edit]:
        """Tells the import editor what changes, and returns the edits outside imports."""
        for node in self.importer.from_imports:
            self._retarget_from_import(node)
        if self.is_left_alone or self.importer.path in self.context.destinations:
            return []
        return self._attribute_edits() + self._string_edits()

    def _target(self, name: str, at_import: bool) -> str | None:
        """The module that this importer is to take a name from; `None` if it stays with the old path."""
        context, destination = self.context, self.policy.new_path(name)
        if not destination or not context.is_reexported(name):
            return destination
        if self.is_left_alone or (at_import and self.importer.path in self.policy.loaded_by_source):
            return None
        if context.placement.options.tidy and destination in context.inside and not name.startswith("_"):
            return None  # A package's public names are imported from the package.
        if line := lazy_modules(self.source).get(context.facts.module):
            self.kept_because = f"{self.importer.path}:{line} lists it in `__lazy_modules__`"
            return None
        # The new import may stand above the one by which the importer goes on to load the source.
        is_harmless = self._imports_source_anyway and not self.policy.may_overtake_source(destination)
        reason, risk = Decision() if is_harmless else self._decision(destination)
        self.risks += [risk] if risk else []
        self.kept_because = reason or self.kept_because
        return None if reason else destination

    def _find_decision(self, destination: str) -> Decision:
        is_indirect = not all(self._imports_module(dotted_parts(read.value)) for read in self.importer.reads)
        if is_indirect and destination not in self.context.inside:
            return Decision(f"it reaches `{self.context.facts.module}` through its package")
        return self.policy.decide(self.importer, destination)

    def _imports_module(self, parts: list[str]) -> bool:
        """Whether a chain that means the source is backed by an import of the source itself."""
        imports = self.importer.aliases.get(parts[0], []) if len(parts) > 1 else None
        return imports is None or any(alias.name == ".".join(parts) for _, alias in imports)

    @cached_property
    def _imports_source_anyway(self) -> bool:
        plain = (node for node in self.importer.from_imports if node in self.source.skim().body and not is_lazy(node))
        return any(not self.policy.new_path(alias.name) for node in plain for alias in node.names)

    @cached_property
    def _as_destination(self) -> ExistingModule | None:
        return ExistingModule(self.context, self.importer.path) if self.importer.path in self.context.existing else None

    @cached_property
    def _at_import(self) -> set[ast.stmt]:
        return set(nested_statements(self.source.skim().body))

    def _retarget_from_import(self, node: ast.ImportFrom) -> None:
        at_import, path = node in self._at_import, self.importer.path
        if not at_import and self._as_destination and self._as_destination.needs_inner_import(node):
            return
        for alias in node.names:
            has_moved_here = self.policy.new_path(alias.name) == path
            if at_import and path in self.context.destinations:
                # Merging the moved code into this file sees to its top-level imports.
                self._followed.update([alias] if has_moved_here else [])
            elif alias.name in self.policy.written and self.context.is_reexported(alias.name):
                continue
            elif has_moved_here:
                if not alias.asname:
                    self._imports.remove(node, [alias])
                    self._followed.add(alias)
            elif (destination := self._target(alias.name, at_import)) and self._is_reachable(destination):
                self._imports.take_from(node, alias, self.context.names[destination])
                self._followed.add(alias)

    def _is_reachable(self, destination: str) -> bool:
        """Whether the new name means the new module from here too."""
        other = self.context.project.modules.find(self.context.names[destination], self.importer.path)
        return other in (None, destination)

    def _attribute_edits(self) -> list[Edit]:
        """Edits `big.name`, unless `big` is now the package of the new module, which makes that form natural."""
        edits: list[Edit] = []
        # Code that gets hold of its own module may compare others' references with it.
        for name, imports in self.importer.aliases.items() if not self.context.facts.traits.namespace_line else ():
            destinations = {
                self.policy.new_path(read.attr) for read in self.importer.reads if dotted_parts(read)[:1] == [name]
            }
            if (
                len(imports) == 1
                and destinations - {None, *self.context.inside}
                and not self.policy.is_taken_from(self.importer, name)
            ):
                edits += self._through_alias(name, *imports[0])
        return edits

    def _through_alias(self, name: str, node: Import, alias: ast.alias) -> list[Edit]:
        context, source = self.context, self.source
        is_dotted = isinstance(node, ast.Import) and not alias.asname and "." in alias.name
        edits = []
        for read in self.importer.reads:
            parts = dotted_parts(read.value)
            direct = parts[:1] == [name] and (len(parts) == 1 or (is_dotted and ".".join(parts) == alias.name))
            if not direct or read.attr in self.policy.written or self.policy.new_path(read.attr) in context.inside:
                continue
            path = self._target(read.attr, node in self._at_import)
            if not path or not self._is_reachable(path) or not can_replace(source, read.value, ".".join(parts)):
                continue
            module = context.names[path]
            if is_in_full := is_dotted and module.startswith(f"{name}."):
                self._imports.add_after(node, ImportClause("", module))
            if text := module if is_in_full else self._imports.bind_module(module, node):
                edits.append(self._imports.replace(read.value, text))
                self._followed.add(read)
        is_exported = (
            self.importer.path.endswith("__init__.py") or alias.asname == alias.name or tool_comment(source, node)
        )
        is_quoted = re.search(rb"[\"']" + name.encode() + rb"\b(?!\.py\b)", source.data)
        if edits and len(edits) == self._imports.mentions(name) and not is_exported and not is_quoted:
            self._imports.remove(node, [alias])
        return edits

    def _string_edits(self) -> list[Edit]:
        context, retargeted = self.context, self.policy.forwarding.retargeted
        targets = [(write.node, retargeted.get(write.name)) for write in self.importer.writes]
        for node in self.importer.patch_strings:
            name = str(node.value).removeprefix(f"{context.facts.module}.").partition(".")[0]
            stable = name not in self.policy.written and name not in retargeted
            targets.append((node, self._target(name, at_import=False) if stable else None))
        edits = []
        for string, destination in targets:
            if string and destination and is_plain_string(self.importer, string):
                start = self.source.span(string)[0] + 1
                old = str(getattr(string, "value", ""))
                length = len(context.facts.module if old.startswith(context.facts.module) else old.rpartition(".")[0])
                edits.append(Edit(start, start + len(old[:length].encode()), context.names[destination].encode()))
        return edits
