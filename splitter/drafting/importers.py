"""Pointing one importer at the new homes, in its own style, wherever that can't change what it does."""

import ast
import re
from collections import Counter
from functools import cache, cached_property

from splitter.drafting.forwarding import Forwarding, is_plain_string
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.module_names import keeps_module_name
from splitter.drafting.requests import ImportPosition
from splitter.facts.imported import file_of, imports_for_effect, module_acts, runs_statements
from splitter.facts.importer import Importer
from splitter.model.bindings import Origin, Presence
from splitter.model.library import MUTATING_METHODS
from splitter.model.references import Import, Use, When
from splitter.model.statements import bound_name, can_replace, dotted_parts, nested_statements
from splitter.planning.placement import lies_inside
from splitter.project.modules import lineage
from splitter.project.reach import loaded_by
from splitter.project.source import Edit
from splitter.rewrite.import_edits import insert_after, remove_aliases, retarget, tool_comment
from splitter.rewrite.rendering import Style, spell_for_binding, spell_module


class NewHomes:
    """Which names an importer may take from their new module."""

    def __init__(self, import_plan: ImportPlan, forwarding: Forwarding) -> None:
        self.import_plan, self.context, self.forwarding = import_plan, import_plan.context, forwarding
        self.facts = import_plan.context.facts
        self.written = self.facts.outside.writes_by_name().keys() - forwarding.retargeted.keys()
        self._skipped: dict[str, set[str]] = {}
        self._reasons: dict[str, str | None] = {}

    def of(self, name: str) -> str | None:
        bindings, home = self.facts.bindings, self.context.home_of(name)
        if home in (None, self.context.source) or name in bindings.rebinders:
            return None
        return home if bindings.presence[name] is not Presence.DELETED else None

    def needs_the_source(self, home: str) -> str | None:
        """Why importing `home` alone is not as good as importing the source."""
        if home not in self._reasons:
            self._reasons[home] = self._find_reason(home)
        return self._reasons[home]

    def _find_reason(self, home: str) -> str | None:
        context, facts, traits = self.context, self.facts, self.facts.traits
        loaded = self.import_plan.schedule.loads[home]
        looked_up = traits.resolves_annotations | traits.named_by_module
        for unit in facts.units:
            if context.home(unit.index) not in loaded:
                changed = any(context.home(index) in loaded for index in traits.changes.get(unit.index, ()))
                needs = facts.links.needs.get(unit.index, {}).items()
                samples = any(context.home(index) in loaded and name in self._changed_by_calls for index, name in needs)
                read = (each.name for each in unit.scan.references if each.when is When.IMPORT)
                samples |= any(name in facts.bindings.imported and name in self._changed_by_calls for name in read)
                if changed or samples or unit.index in traits.has_side_effects:
                    return f"{facts.place(unit.index)} must still run"
            elif unit.index in looked_up and keeps_module_name(context, unit):
                return f"{facts.place(unit.index)} is looked up under its old module"
        for request in self.import_plan.schedule.late:
            if request.module in loaded and request.home is None and request.binding is not ImportPosition.TYPING:
                return f"`{request.name}` comes from a module that needs the source to start first"
        for name, origins in facts.bindings.imported.items():
            # Such a cycle may hold only when it is entered at the source, as this import may be what ensures.
            if any(each.unit in traits.cyclic_imports and self._takes_a_name(each) for each in origins):
                return f"`{name}` comes from a module that needs the source to start first"
        return None

    def _takes_a_name(self, origin: Origin) -> bool:
        is_module = self.context.project.modules.find(origin.target, self.facts.path)
        return isinstance(origin.node, ast.ImportFrom) and not is_module

    def no_longer_loaded(self, home: str, importer: str) -> str | None:
        """A module with effects that the source loads, and that neither `home` nor the importer would."""
        project, facts = self.context.project, self.facts
        if home not in self._skipped:
            names = {
                name for path in self.import_plan.schedule.loads[home] for name in self.import_plan.requests.of[path]
            }
            origins = [origin for name in names for origin in facts.bindings.imported.get(name, ()) if not origin.guard]
            origins += [origin for _, origin in imports_for_effect(project, facts, used_too=False)]
            files = {
                file_of(project, facts.path, origin)
                for origin in origins
                if origin.unit not in facts.traits.cyclic_imports
            }
            kept = {each for file in files if file for each in loaded_by(project, file, {facts.path})}
            self._skipped[home] = loaded_by(project, facts.path) - kept - self.parents - {facts.path, home}
        skipped = self._skipped[home] and self._skipped[home] - loaded_by(project, importer, {facts.path})
        for path in sorted(skipped):
            matters = path in self._loaded_for_effect or lies_inside(facts.path, path)
            if module_acts(project, path) or (matters and runs_statements(project, path)):
                return path
        return None

    @cached_property
    def _loaded_for_effect(self) -> set[str | None]:
        """The modules that the source imports whole, and never reads."""
        facts = self.facts
        unread = facts.bindings.imported.keys() - facts.names_read
        origins = (origin for name in unread for origin in facts.bindings.imported[name])
        return {self.context.project.modules.find(origin.target, facts.path) for origin in origins}

    @cached_property
    def _changed_by_calls(self) -> set[str]:
        references = (ref for unit in self.facts.units for ref in unit.scan.references if ref.when is When.CALL)
        changes = (Use.MUTATE, Use.REBIND)
        return {
            ref.name for ref in references if ref.use in changes or MUTATING_METHODS.intersection(ref.attributes[-1:])
        }

    @cached_property
    def parents(self) -> set[str]:
        return {f"{folder}/__init__.py" for folder in lineage(self.context.source.rpartition("/")[0])} - {
            self.context.source
        }

    @cached_property
    def loaded_by_source(self) -> set[str]:
        """Modules that may import the source while it runs, and so must go on finding it half done."""
        context = self.context
        return loaded_by(context.project, context.source, self.parents) if self.facts.traits.cyclic_imports else set()


class ImporterEditor:
    def __init__(self, homes: NewHomes, importer: Importer) -> None:
        self.homes, self.importer = homes, importer
        self.context, self.source = homes.context, importer.source
        self.package = self.context.project.modules.package_of(importer.path)
        options = self.context.placement.options
        is_stood_in_for = any(each.stand_in for each in self.context.facts.outside.importers)
        self.is_left_alone = options.keep_importers or is_stood_in_for or importer.path in options.left_alone
        self.kept_because: str | None = None
        self._reason = cache(self._find_reason)

    def edits(self) -> list[Edit]:
        edits = [edit for node in self.importer.from_imports for edit in self._from_import(node)]
        if self.is_left_alone or self.importer.path in self.context.pieces:
            return edits
        return edits + self._attribute_edits() + self._string_edits()

    def _home(self, name: str, at_import: bool) -> str | None:
        context, home = self.context, self.homes.of(name)
        if not home or not context.offers_again(name):
            return home
        if self.is_left_alone or (at_import and self.importer.path in self.homes.loaded_by_source):
            return None
        if not self._imports_source_anyway and (reason := self._reason(home)):
            self.kept_because = reason
            return None
        return home

    def _find_reason(self, home: str) -> str | None:
        if home in self.context.inside:  # Importing it runs the source first.
            return None
        if reason := self.homes.needs_the_source(home):
            return reason
        if self.homes.facts.traits.cyclic_imports and self.importer.path in self.homes.parents:
            return "the package must go on entering its import cycle there"
        if path := self.homes.no_longer_loaded(home, self.importer.path):
            return f"{path}, which {self.context.source} loads, must still run"
        if not all(self._imports_module(dotted_parts(read.value)) for read in self.importer.reads):
            return f"it reaches `{self.context.facts.module}` through its package"
        # `import a` gives `a.b` only once somebody has imported `a.b`, which may have been the source.
        for origin in self.context.facts.bindings.origins():
            if "." in origin.module and origin.module != "os.path" and self._uses_without_import(origin.module):
                return f"it uses `{origin.module}`, which {self.context.source} imports for it"
        return None

    def _uses_without_import(self, module: str) -> bool:
        escaped, text = re.escape(module.encode()), self.source.data
        is_used = re.search(rb"(?<![\w.])" + escaped + rb"\.\w", text)
        return bool(is_used) and not re.search(rb"(import|from) +" + escaped + rb"\b", text)

    def _imports_module(self, parts: list[str]) -> bool:
        """Whether a chain that means the source is backed by an import of the source itself."""
        imports = self.importer.aliases.get(parts[0], []) if len(parts) > 1 else None
        return imports is None or any(alias.name == ".".join(parts) for _, alias in imports)

    @cached_property
    def _imports_source_anyway(self) -> bool:
        plain = (node for node in self.importer.from_imports if node in self.source.tree.body)
        return any(not self.homes.of(alias.name) for node in plain for alias in node.names)

    @cached_property
    def _at_import(self) -> set[ast.stmt]:
        return set(nested_statements(self.source.tree.body))

    def _from_import(self, node: ast.ImportFrom) -> list[Edit]:
        at_import = node in self._at_import
        is_destination = self.importer.path in self.context.pieces
        if is_destination and at_import:
            return []
        modules: dict[ast.alias, str | None] = {}
        for alias in node.names:
            if alias.name in self.homes.written and self.context.offers_again(alias.name):
                continue
            if is_destination and self.homes.of(alias.name) == self.importer.path:
                modules |= {} if alias.asname else {alias: None}
            elif (home := self._home(alias.name, at_import)) and self._is_reachable(home):
                modules[alias] = spell_module(self.context.names[home], self.package, relative=bool(node.level))
        return retarget(self.source, node, modules) if modules else []

    def _is_reachable(self, home: str) -> bool:
        """Whether the new name means the new module from here too."""
        other = self.context.project.modules.find(self.context.names[home], self.importer.path)
        return other in (None, home)

    def _attribute_edits(self) -> list[Edit]:
        """`big.name`. Where the source is now the package of its pieces, that spelling is still the natural one."""
        edits: list[Edit] = []
        # Code that gets hold of its own module may compare others' references with it.
        for name, imports in self.importer.aliases.items() if not self.context.facts.traits.namespace_line else ():
            homes = {self.homes.of(read.attr) for read in self.importer.reads if dotted_parts(read)[:1] == [name]}
            if len(imports) == 1 and homes - {None, *self.context.inside} and not self._is_used_from_outside(name):
                edits += self._through_alias(name, *imports[0])
        return edits

    def _is_used_from_outside(self, alias: str) -> bool:
        """Whether other files take or patch the importer's own binding of the module, or take all its names."""
        own = self.context.project.modules.name_of(self.importer.path).rpartition(".")[2]
        project = self.context.project
        taken = re.compile(
            rf"""\b{own}(\.{alias}\b|, *["']{alias}["']| +import +(\*|(\([^)]*|.*)\b{alias}\b))""".encode()
        )
        others = (path for path in project.mentioning(own) if path != self.importer.path)
        return any(taken.search(project.read(path) or b"") for path in others)

    def _through_alias(self, name: str, node: Import, alias: ast.alias) -> list[Edit]:
        context, source = self.context, self.source
        is_dotted = isinstance(node, ast.Import) and not alias.asname and "." in alias.name
        edits, spelled, replaced = [], {}, 0
        for read in self.importer.reads:
            parts = dotted_parts(read.value)
            direct = parts[:1] == [name] and (len(parts) == 1 or (is_dotted and ".".join(parts) == alias.name))
            if not direct or read.attr in self.homes.written or self.homes.of(read.attr) in context.inside:
                continue
            home = self._home(read.attr, node in self._at_import)
            if not home or not self._is_reachable(home) or not can_replace(source, read.value, ".".join(parts)):
                continue
            if home not in spelled:
                spelled[home] = self._import_module(
                    home, node, is_dotted and context.names[home].startswith(f"{name}.")
                )
            if spelling := spelled[home]:
                edits.append(Edit(*source.span(read.value), spelling[0].encode()))
                replaced += 1
        statements = "".join(spelling[1] for spelling in spelled.values() if spelling)
        is_offered = (
            self.importer.path.endswith("__init__.py") or alias.asname == alias.name or tool_comment(source, node)
        )
        is_quoted = re.search(rb"[\"']" + name.encode() + rb"\b(?!\.py\b)", source.data)
        unused = replaced == self._mentions[name] and not is_offered and not is_quoted
        if edits and unused and node not in self.importer.from_imports:
            if len(node.names) == 1 and statements.count("\n") == 1:
                return [*edits, Edit(*source.span(node), statements.strip().encode())]
            if len(node.names) > 1 or not statements:
                edits += remove_aliases(source, node, [alias])
        return [*edits, insert_after(source, node, statements)] if statements else edits

    def _import_module(self, home: str, like: Import, in_full: bool) -> tuple[str, str] | None:
        """How to write the module, and the import that makes it so."""
        module = self.context.names[home]
        if in_full:
            return module, f"import {module}\n"
        last = module.rpartition(".")[2]
        spelled = spell_for_binding(module, self.package, relative=bool(getattr(like, "level", 0)))
        for wish in (last, module.replace(".", "_"), f"{last}_module"):
            statement = Style.of(self.source).module_import(spelled, wish)
            if isinstance(like, ast.Import) and "." in module:
                statement = f"import {module} as {wish}\n"
            earlier = (node for node in self.source.tree.body if node.lineno <= like.lineno)
            if self._bindings[wish] == 1 and statement in (f"{ast.unparse(node)}\n" for node in earlier):
                return wish, ""
            if not self._bindings[wish] and not self._mentions[wish]:
                return wish, statement
        return None

    @cached_property
    def _mentions(self) -> Counter[str]:
        return Counter(node.id for node in ast.walk(self.source.tree) if isinstance(node, ast.Name))

    @cached_property
    def _bindings(self) -> Counter[str]:
        found: Counter[str] = Counter()
        for node in ast.walk(self.source.tree):
            if isinstance(node, ast.alias):
                found[bound_name(node)] += 1
            elif isinstance(node, ast.Name):
                found[node.id] += not isinstance(node.ctx, ast.Load)
            else:
                found[getattr(node, "name", None) or getattr(node, "arg", None) or ""] += 1
        return found

    def _string_edits(self) -> list[Edit]:
        context, retargeted = self.context, self.homes.forwarding.retargeted
        targets = [(write.node, retargeted.get(write.name)) for write in self.importer.writes]
        for node in self.importer.patch_strings:
            name = str(node.value).removeprefix(f"{context.facts.module}.").partition(".")[0]
            stable = name not in self.homes.written and name not in retargeted
            targets.append((node, self._home(name, at_import=False) if stable else None))
        edits = []
        for string, home in targets:
            if string and home and is_plain_string(self.importer, string):
                start = self.source.span(string)[0] + 1
                old = str(getattr(string, "value", ""))
                length = len(context.facts.module if old.startswith(context.facts.module) else old.rpartition(".")[0])
                edits.append(Edit(start, start + len(old[:length].encode()), context.names[home].encode()))
        return edits
