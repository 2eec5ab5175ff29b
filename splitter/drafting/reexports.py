"""The imports that the source gains, so that it still offers every name that left."""

import ast
import posixpath
from bisect import bisect_left
from collections import defaultdict

from splitter.drafting.forwarding import Forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.import_text import late_imports
from splitter.drafting.requests import ImportPosition
from splitter.facts.generated import Generated
from splitter.model.bindings import Presence
from splitter.model.library import is_test_file
from splitter.model.statements import is_main_guard
from splitter.model.units import Kind, Unit
from splitter.rewrite.rendering import guarded, optional, sort_key, with_noqa
from splitter.templates import boilerplate

_Group = tuple[str, list[str]]
"""A destination, with names to import from it."""


class Reexports:
    def __init__(self, import_plan: ImportPlan, forwarding: Forwarding, listed: set[str], packed: bool) -> None:
        """`listed`: the names in `__all__`. `packed`: set names several to a line."""
        self.import_plan, self.context, self.facts = import_plan, import_plan.context, import_plan.context.facts
        self.forwarding, self.listed, self.packed = forwarding, listed, packed
        self.staying = self.context.units[self.context.source]
        self.requests = import_plan.requests.of[self.context.source].values()
        self.on_source = [
            request
            for path in self.context.destinations
            for request in import_plan.requests.of[path].values()
            if request.provider == self.context.source
        ]
        self.reads_marker = False
        """Whether the new text reads the source's own `TYPE_CHECKING`."""
        self._has_typing = False
        self._loaded: set[str] = set()
        self.blocks = {position: self._block(position, groups) for position, groups in sorted(self._groups().items())}
        """The text, by the unit that it precedes."""

    def _groups(self) -> dict[int, list[_Group]]:
        context, plan = self.context, self.import_plan.schedule
        in_place = self.facts.keeps_name_order
        defined = sorted((binders[-1], name) for name, binders in self.facts.bindings.defined.items())
        moved = [(index, name) for index, name in defined if not context.stays(index) and context.is_reexported(name)]
        names: dict[str, list[str]] = defaultdict(list)
        for index, name in () if in_place else moved:
            names[context.path_of(index)].append(name)
        groups: dict[int, list[_Group]] = defaultdict(list)
        for path in plan.order:
            groups[self._outside_literals(plan.positions[path])].append((path, sorted(names[path], key=sort_key)))
        # A module whose names are listed in order has each bound where it used to be.
        places = [*(unit.index for unit in self.staying), len(self.facts.units)]
        for index, name in moved if in_place else ():
            home = context.path_of(index)
            here = groups[self._outside_literals(places[bisect_left(places, max(index, plan.positions[home]))])]
            if not here or here[-1][0] != home:
                here.append((home, []))
            here[-1][1].append(name)
        return groups

    def _outside_literals(self, position: int) -> int:
        units = self.facts.units
        literal = units[position].literal if position < len(units) else None
        return position if literal is None else literal

    def _block(self, position: int, groups: list[_Group]) -> str:
        context, facts = self.context, self.facts
        is_first = not self._loaded
        is_late = not all(self._may_precede_imports(unit) for unit in self.staying if unit.index < position)
        comment = "  # noqa: E402" if is_late else ""
        is_ordered = bool(self.import_plan.order_sensitive or facts.keeps_name_order or facts.links.preludes)
        certain = maybe = for_checkers = ""
        for path, names in (
            groups if is_ordered else sorted(groups, key=lambda each: context.module_text(context.source, each[0]))
        ):
            module = context.module_text(context.source, path)
            by_presence: dict[Presence, list[str]] = defaultdict(list)
            for name in names:
                by_presence[self._presence(name)].append(name)
            certain += self._statements(path, by_presence[Presence.CERTAIN], comment)
            for name in by_presence[Presence.MAYBE]:
                maybe += optional(context.style.from_import(module, [f"{name} as {name}"]))
            if unbound := by_presence[Presence.TYPING]:
                for_checkers += context.style.from_import(module, [f"{name} as {name}" for name in unbound])
        if is_first:
            repeated = {request: request.references for request in self.requests if request.provider is None}
            for_checkers += late_imports(context, context.source, repeated)
        if certain and (facts.bindings.import_units or len(groups) > 1):
            certain = self._fenced(certain, is_ordered)
        has_marker = any(index < position for index in facts.bindings.binders.get("TYPE_CHECKING", ()))
        self.reads_marker |= bool(for_checkers) and has_marker
        helpers = self._helpers() if is_first else []
        if for_checkers and not has_marker and not self._has_typing:
            helpers.append("import typing as _typing")
            self._has_typing = True
        paragraphs = [
            "".join(f"{line}{comment}\n" for line in sorted(helpers, key=lambda line: (line[0] == "f", line)))
        ]
        paragraphs += [*(self._opening() if is_first else ()), certain, maybe]
        paragraphs.append(
            for_checkers and guarded("TYPE_CHECKING" if has_marker else "_typing.TYPE_CHECKING", for_checkers)
        )
        return "\n".join(filter(None, paragraphs))

    def _may_precede_imports(self, unit: Unit) -> bool:
        """By the usual linters' rule."""
        is_dunder = unit.kind is Kind.ASSIGNMENT and unit.label.startswith("__") and unit.label.endswith("__")
        return (
            unit.kind in (Kind.PREAMBLE, Kind.IMPORT) or is_dunder or isinstance(unit.node, ast.If | ast.Try | ast.With)
        )

    def _presence(self, name: str) -> Presence:
        if any(name in each.names and self.context.stays(each.unit) for each in self.facts.bindings.deletions):
            return Presence.CERTAIN  # Until the source deletes it.
        if name not in self.forwarding.owners:
            return self.facts.bindings.presence[name]
        # The forwarder offers it; an import is only for type checkers, and only if they would find it there.
        return Presence.TYPING if name in self.facts.bindings.binders else Presence.DELETED

    def _fenced(self, imports: str, is_ordered: bool) -> str:
        """Keeps an import sorter from changing their order, or from mixing them with the source's own."""
        if is_ordered:
            return f"# isort: off\n{imports}# isort: on\n"
        context, bindings = self.context, self.facts.bindings
        replaces = bindings.blind_stars or any(context.path_defining(name) != context.source for name in bindings.seeds)
        comes_back = self.facts.traits.cyclic_imports or any(
            request.binding in (ImportPosition.TOP, ImportPosition.END) for request in self.on_source
        )
        return f"# isort: split\n{imports}# isort: split\n" if replaces or comes_back else imports

    def _statements(self, path: str, names: list[str], comment: str) -> str:
        context = self.context
        is_first = path not in self._loaded
        self._loaded.add(path)
        own = [request for request in self.requests if request.provider == path]
        spelled = [name if self.packed or name in self.listed else f"{name} as {name}" for name in names]
        spelled += [f"{request.original} as {request.name}" for request in own if request.original and is_first]
        is_unread = self.packed and set(names) - self.listed - {request.name for request in own}
        note = with_noqa(comment, "F401") if is_unread else comment
        text = (
            context.style.from_import(context.module_text(context.source, path), spelled, note, self.packed)
            if spelled
            else ""
        )
        if is_first and (path in self.forwarding.modules or any(request.whole_module for request in own)):
            return context.import_module(context.source, path, comment) + text
        if is_first and not text and self._must_be_loaded(path):
            return context.import_module(context.source, path, with_noqa(comment, "F401"))
        return text

    def _must_be_loaded(self, path: str) -> bool:
        """Whether a destination has to run here, though none of its names is imported here."""
        facts, units = self.facts, self.context.units[path]
        if is_test_file(path) and all(unit.index in facts.traits.tests for unit in units):
            # A test runner loads it, so the source does only for the sake of an order.
            waiting = (unit for unit in self.staying if not is_main_guard(unit.node))
            needed = {index for unit in waiting for index in facts.links.needs.get(unit.index, ())}
            return any(unit.index in needed for unit in units)
        if not facts.keeps_name_order or self.import_plan.order_sensitive:
            return True
        return any(not facts.names_of(unit) or unit.index in facts.traits.has_side_effects for unit in units)

    def _helpers(self) -> list[str]:
        """The imports that generated code needs, and that the source lacks."""
        lines = boilerplate.FORWARDER_IMPORTS.splitlines() if self.forwarding.copies or self.forwarding.owners else []
        lines += ["import os as _os"] if self.context.source in self.import_plan.bodies.old_file else []
        return [line for line in lines if line.split()[-1] not in self.facts.bindings.imported]

    def _opening(self) -> list[str]:
        """What must come before the first of the new imports."""
        context, facts = self.context, self.facts
        present, by_path = set(facts.traits.generated.values()), facts.outside.is_loaded_by_path
        is_package = posixpath.basename(context.source) == "__init__.py"
        depth = facts.module.count(".") + is_package
        paragraphs = []
        may_lack_path = (by_path or (facts.traits.is_script and depth)) and not context.imports_own_package
        if may_lack_path and Generated.SCRIPT_PATH not in present:
            paragraphs.append(boilerplate.script_path(depth))
        is_imported_back = any(request.binding is not ImportPosition.TYPING for request in self.on_source)
        # A script that imports itself means to run twice.
        runs_once = not any(
            each.path == context.source and (each.aliases or each.from_imports) for each in facts.outside.importers
        )
        needs_alias = facts.traits.is_script and is_imported_back and runs_once and not is_package
        if needs_alias and Generated.SCRIPT_ALIAS not in present:
            paragraphs.append(boilerplate.script_alias(facts.module))
        return [*paragraphs, self.import_plan.bodies.old_file.get(context.source, "")]
