"""Writes the imports by which the old path goes on exporting the names that left."""

import ast
import posixpath
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Set
from functools import cached_property

from splitter.drafting.forwarding import Forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.import_text import late_imports
from splitter.drafting.module_names import keeps_module_name
from splitter.drafting.old_path.platforms import PlatformTest, platform_test
from splitter.drafting.optional_imports import optional_imports
from splitter.drafting.requests import ImportPosition
from splitter.facts.generated import Generated
from splitter.facts.imported import file_of
from splitter.facts.skipping import catches_import_errors
from splitter.model.bindings import Presence
from splitter.model.library import is_standard
from splitter.model.references import When
from splitter.model.statements import is_main_guard
from splitter.model.units import Kind, Unit
from splitter.planning.destinations import needs_own_folder_on_path
from splitter.project.reach import loaded_by
from splitter.rewrite.rendering import guarded, sort_key, with_noqa
from splitter.templates import boilerplate

_MOST_ON_THEIR_OWN = 2

_Group = tuple[str, list[str]]
"""A destination, with names to import from it."""


class Reexports:
    def __init__(
        self, import_plan: ImportPlan, forwarding: Forwarding, listed: Set[str], dropped: Set[str], packed: bool
    ) -> None:
        """`listed`: the names in `__all__`. `packed`: set names several to a line."""
        self.import_plan, self.context, self.facts = import_plan, import_plan.context, import_plan.context.facts
        self.forwarding, self.listed, self.dropped, self.packed = forwarding, listed, dropped, packed
        context = self.context
        self.staying = context.units[context.source]
        self.requests = import_plan.requests.by_module[context.source]
        self.taken = {name for importer in self.facts.outside.importers for name in importer.taken}
        self.imported_back = {
            import_plan.position(request)
            for path in context.destinations
            for request in import_plan.requests.by_module[path]
            if request.provider == context.source
        }
        """The positions at which destinations import the source."""
        self.groups = dict(sorted(self._groups().items()))
        self.names = [name for groups in self.groups.values() for _, names in groups for name in names]
        self.first = next(iter(self.groups))
        self.marker = self._marker()

    def unread(self, read: Set[str]) -> list[str]:
        """Lists the names that are always imported, and that nothing in the module uses."""
        certain = (name for name in self.names if self._presence(name) is Presence.CERTAIN)
        return [name for name in certain if name not in read and name not in self.listed]

    def names_read(self) -> set[str]:
        """Finds the source's own imports that the new text reads."""
        tests = filter(None, map(self._platform_test, self.names))
        return {self.marker.partition(".")[0], *(name for test in tests for name in test.names)}

    def blocks(self, suppressed: Set[str], in_tuple: Set[str]) -> dict[int, str]:
        """Writes the text, by the unit that it precedes. `suppressed` names get a `noqa`."""
        started: set[str] = set()
        blocks = {}
        for position, groups in self.groups.items():
            comment = "" if all(map(_may_precede_imports, self._above(position))) else "  # noqa: E402"
            is_ordered = bool(
                self.import_plan.order_sensitive or self.facts.keeps_name_order or self.facts.links.preludes
            )
            certain = ""
            for path, names in groups if is_ordered else sorted(groups, key=lambda each: self._module(each[0])):
                own = [name for name in names if self._presence(name) is Presence.CERTAIN]
                clauses = [self._clause(name, in_tuple) for name in own if name not in suppressed]
                # Each on its own, since a sorter would part them and leave the comment on only one.
                marked = [self._clause(name, in_tuple) for name in own if name in suppressed]
                rows = [marked] if len(marked) > _MOST_ON_THEIR_OWN else [[clause] for clause in marked]
                noted = "".join(self._from_import(path, row, with_noqa(comment, "F401")) for row in rows)
                if path in started:
                    certain += self._from_import(path, clauses, comment) + noted
                else:
                    certain += self._first_import(path, clauses, noted, comment)
                started.add(path)
            opening = self._opening(comment) if position == self.first else []
            paragraphs = [*opening, self._fenced(certain, is_ordered, len(groups)), *self._conditional(position)]
            blocks[position] = "\n".join(filter(None, paragraphs))
        return blocks

    def _groups(self) -> dict[int, list[_Group]]:
        context, schedule = self.context, self.import_plan.schedule
        in_place = self.facts.keeps_name_order
        defined = sorted((binders[-1], name) for name, binders in self.facts.bindings.defined.items())
        moved = [(index, name) for index, name in defined if not context.stays(index) and context.is_reexported(name)]
        moved = [(index, name) for index, name in moved if name not in self.dropped]
        names: dict[str, list[str]] = defaultdict(list)
        for index, name in () if in_place else moved:
            names[context.path_of(index)].append(name)
        groups: dict[int, list[_Group]] = defaultdict(list)
        for path in schedule.order:
            groups[self._point(path)].append((path, sorted(names[path], key=sort_key)))
        # A module whose names are listed in order has each bound where it used to be.
        places = [*(unit.index for unit in self.staying), len(self.facts.units)]
        for index, name in moved if in_place else ():
            path = context.path_of(index)
            here = groups[self._outside_literals(places[bisect_left(places, max(index, schedule.import_points[path]))])]
            if not here or here[-1][0] != path:
                here.append((path, []))
            here[-1][1].append(name)
        return groups

    def _outside_literals(self, position: int) -> int:
        units = self.facts.units
        literal = units[position].literal if position < len(units) else None
        return position if literal is None else literal

    def _above(self, position: int) -> list[Unit]:
        return [unit for unit in self.staying if unit.index < position]

    def _module(self, path: str) -> str:
        return self.context.module_text(self.context.source, path)

    def _marker(self) -> str:
        """Chooses the test for the imports that only type checkers need; empty if there are none."""
        has_own = any(request.provider is None for request in self.requests)
        if not has_own and Presence.TYPING not in map(self._presence, self.names):
            return ""
        module = self.context.typing_module
        for name, test in (("TYPE_CHECKING", "TYPE_CHECKING"), (module or "", f"{module}.TYPE_CHECKING")):
            if self._is_bound_above(name):
                return test
        return "_typing.TYPE_CHECKING"

    def _is_bound_above(self, name: str) -> bool:
        """Whether the source binds a name before the first of the new imports."""
        return any(index < self.first for index in self.facts.bindings.binders.get(name, ()))

    def _platform_test(self, name: str) -> PlatformTest | None:
        test = platform_test(self.facts, name) if self._presence(name) is Presence.MAYBE else None
        return test if test and test.after < self.first else None

    def _conditional(self, position: int) -> list[str]:
        """Writes the imports of the names that aren't always bound."""
        guards: dict[str, str] = defaultdict(str)
        optionals = for_checkers = ""
        for path, names in self.groups[position]:
            by_test, attempted = defaultdict(list), {}
            for name in (name for name in names if self._presence(name) is Presence.MAYBE):
                clause = name if name in self.listed else f"{name} as {name}"
                if test := self._platform_test(name):
                    by_test[test.text].append(clause)
                else:
                    attempted[name] = clause
            optionals += optional_imports(self.context, self._module(path), attempted)
            for text, clauses in by_test.items():
                guards[text] += self._from_import(path, clauses)
            unbound = [f"{name} as {name}" for name in names if self._presence(name) is Presence.TYPING]
            for_checkers += self._from_import(path, unbound)
        if position == self.first:
            repeated = {request: request.references for request in self.requests if request.provider is None}
            for_checkers += late_imports(self.context, self.context.source, repeated, for_checkers=True)
        by_platform = [guarded(test, statements) for test, statements in guards.items()]
        return [*by_platform, optionals, for_checkers and guarded(self.marker, for_checkers)]

    def _clause(self, name: str, in_tuple: Set[str]) -> str:
        """Writes `name as name` where type checkers would otherwise take the name for private."""
        if alias := self.context.aliases.get(name):
            return f"{alias} as {name}"
        is_read = name in in_tuple or name in self.import_plan.requests.of[self.context.source]
        is_internal = (
            name.startswith("_") and name not in self.taken and (is_read or self.context.forbids_redundant_alias)
        )
        return name if name in self.listed or is_internal or self.packed else f"{name} as {name}"

    def _from_import(self, path: str, clauses: list[str], comment: str = "") -> str:
        return self.context.style.from_import(self._module(path), clauses, comment, self.packed) if clauses else ""

    def _presence(self, name: str) -> Presence:
        if any(name in each.names and self.context.stays(each.unit) for each in self.facts.bindings.deletions):
            return Presence.CERTAIN  # Until the source deletes it.
        if name not in self.forwarding.owners:
            return self.facts.bindings.presence[name]
        # The forwarder exports it; an import is only for type checkers, and only if they would find it there.
        return Presence.TYPING if name in self.facts.bindings.binders else Presence.DELETED

    def _fenced(self, imports: str, is_ordered: bool, modules: int) -> str:
        """Keeps an import sorter from changing their order, or from mixing them with the source's own."""
        context, bindings = self.context, self.facts.bindings
        if self.packed and "(\n" in imports and context.tools.has_formatter:
            imports = f"# fmt: off\n{imports}# fmt: on\n"
        if not imports or not (bindings.import_units or modules > 1):
            return imports
        if is_ordered:
            return f"# isort: off\n{imports}# isort: on\n"
        replaces = bindings.blind_stars or any(context.path_defining(name) != context.source for name in bindings.seeds)
        comes_back = self.facts.traits.cyclic_imports or self.imported_back & {ImportPosition.TOP, ImportPosition.END}
        return (
            f"# isort: split\n{imports}# isort: split\n"
            if replaces or comes_back or self._could_overtake()
            else imports
        )

    def _could_overtake(self) -> bool:
        """Whether a sorter could put moved code that depends on shared state above an import of the project."""
        context, facts, traits = self.context, self.facts, self.facts.traits
        sensitive = traits.has_side_effects | traits.reads_mutable_state
        sensitive |= {index for index, effects in traits.effects.items() if effects.touches_outside}
        if not any(context.path_of(index) in context.inside for index in sensitive):
            return False  # A module beside the source repeats the imports that it must follow.
        first = min(self._module(path) for path in context.destinations)
        own = (each for each in facts.bindings.origins() if file_of(context.project, facts.path, each))
        written = (context.rebased_module(context.source, o.node) for o in own if isinstance(o.node, ast.ImportFrom))
        # Sorters put absolute imports first, then relative ones by their number of dots.
        return any(
            _dots(module) > 0 == _dots(first) or (_dots(module) == _dots(first) and module > first)
            for module in written
        )

    def _first_import(self, path: str, clauses: list[str], noted: str, comment: str) -> str:
        """Writes the import that loads a destination, with all that the source's own code needs of it."""
        context = self.context
        own = [request for request in self.requests if request.provider == path]
        chunks = [r.name if r.name == r.original else f"{r.original} as {r.name}" for r in own if r.original]
        text = self._from_import(path, [*clauses, *chunks], comment) + noted
        if path in self.forwarding.modules or any(request.whole_module for request in own):
            return context.import_module(context.source, path, comment) + text
        if not text and self._must_be_loaded(path):
            return context.import_module(context.source, path, with_noqa(comment, "F401"))
        return text

    def _must_be_loaded(self, path: str) -> bool:
        """Whether a destination has to run here, though none of its names is imported here."""
        facts, units, schedule = self.facts, self.context.units[path], self.import_plan.schedule
        waiting = (unit for unit in self.staying if not is_main_guard(unit.node))
        needed = {index for unit in waiting for index in facts.links.needs.get(unit.index, ())}
        is_needed = any(unit.index in needed for unit in units)
        holds_only_tests = facts.is_test_file(path) and all(unit.index in facts.traits.tests for unit in units)
        if path == self.context.conftest or holds_only_tests:
            return is_needed  # A test runner loads it.
        if self.import_plan.order_sensitive or not (facts.keeps_name_order or self.dropped):
            return True
        units = facts.run_with(units)
        acts = any(not facts.names_of(unit) or unit.index in facts.traits.has_side_effects for unit in units)
        acts |= self._may_be_probed(path)
        if facts.keeps_name_order:
            return acts
        neighbours = (other for other, names in self.groups[self._point(path)] if names)
        is_loaded = any(path in schedule.loads[other] for other in neighbours if other != path)
        samples = any(
            unit.index in facts.traits.reads_mutable_state or facts.traits.changes.get(unit.index) for unit in units
        )
        return (acts or samples or is_needed) and not is_loaded

    def _may_be_probed(self, path: str) -> bool:
        """Whether an importer may count on the `ImportError` of a third party's package that a destination needs."""
        facts, project = self.facts, self.context.project
        names = (request.name for request in self.import_plan.requests.by_module[path])
        origins = (origin for name in names for origin in facts.bindings.imported.get(name, ()) if not origin.guard)
        needs_one = any(not is_standard(each.target) and not file_of(project, facts.path, each) for each in origins)
        return needs_one and self._has_probing_importer

    @cached_property
    def _has_probing_importer(self) -> bool:
        return any(map(catches_import_errors, self.facts.outside.importers))

    def _point(self, path: str) -> int:
        return self._outside_literals(self.import_plan.schedule.import_points[path])

    def _helpers(self, comment: str) -> str:
        """Writes the imports that generated code needs, and that the source lacks."""
        imported = self.facts.bindings.imported
        at_end = boilerplate.FORWARDER_IMPORTS.splitlines() if self.forwarding.copies or self.forwarding.owners else []
        here = ["import os as _os"] if self.context.source in self.import_plan.bodies.old_file else []
        here += ["import typing as _typing"] if self.marker.startswith("_typing.") else []
        missing = [line for line in at_end if line.split()[-1] not in imported]
        missing += [line for line in here if not self._is_bound_above(line.split()[-1])]
        return "".join(f"{line}{comment}\n" for line in sorted(missing, key=lambda line: (line[0] == "f", line)))

    def _opening(self, comment: str) -> list[str]:
        """Writes what must come before the first of the new imports."""
        context, facts = self.context, self.facts
        present, by_path = set(facts.traits.generated.values()), facts.outside.is_loaded_by_path
        is_package = posixpath.basename(context.source) == "__init__.py"
        paragraphs = [self._helpers(comment)]
        may_lack_path = (by_path or (context.is_script and facts.depth)) and not context.imports_own_package
        if may_lack_path and Generated.SCRIPT_PATH not in present:
            paragraphs.append(boilerplate.script_path(facts.depth))
        elif needs_own_folder_on_path(facts) and Generated.SCRIPT_PATH not in present:
            paragraphs.append(boilerplate.own_folder_path())
        is_imported_back = self.imported_back - {ImportPosition.TYPING}
        # A script that imports itself means to run twice.
        runs_once = not any(
            each.path == context.source and (each.aliases or each.from_imports) for each in facts.outside.importers
        )
        needs_alias = (
            context.is_script and runs_once and (is_imported_back or self._is_looked_into() or self._is_loaded_anew())
        )
        if needs_alias and not is_package and Generated.SCRIPT_ALIAS not in present:
            paragraphs.append(boilerplate.script_alias(facts.module))
        return [*paragraphs, self.import_plan.bodies.old_file.get(context.source, "")]

    def _is_loaded_anew(self) -> bool:
        """Whether a destination's own imports lead back to this module, which didn't load that destination before."""
        project, source = self.context.project, self.context.source
        before = loaded_by(project, source) - {source}
        return any(source in loaded_by(project, path, before) for path in self.context.destinations)

    def _is_looked_into(self) -> bool:
        """Whether a moved class keeps this module's name, and so has its annotations resolved here."""
        context = self.context
        classes = (unit for path in context.destinations for unit in context.units[path] if unit.kind is Kind.CLASS)
        uses = (each for unit in classes if keeps_module_name(context, unit) for each in unit.scan.references)
        return any(each.when is When.ANNOTATION and self.facts.is_needed_at_run_time(each) for each in uses)


def _may_precede_imports(unit: Unit) -> bool:
    """Whether the usual linters allow an import below this unit."""
    is_dunder = unit.kind is Kind.ASSIGNMENT and unit.label.startswith("__") and unit.label.endswith("__")
    return unit.kind in (Kind.PREAMBLE, Kind.IMPORT) or is_dunder or isinstance(unit.node, ast.If | ast.Try | ast.With)


def _dots(module: str) -> int:
    return len(module) - len(module.lstrip("."))
