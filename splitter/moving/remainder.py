"""What is left of the source: the units that stay, and imports that offer every name that left."""

import ast
import posixpath
from collections import defaultdict
from itertools import groupby

from splitter import boilerplate
from splitter.analysis.bindings import Presence
from splitter.analysis.exports import declared_all
from splitter.analysis.facts import ModuleFacts
from splitter.analysis.generated import Generated
from splitter.analysis.statements import is_main_guard
from splitter.analysis.testing import is_test_file
from splitter.analysis.units import Kind, Unit
from splitter.moving.bodies import late_imports
from splitter.moving.forwarding import Forwarding
from splitter.moving.left_imports import LeftImports
from splitter.moving.pieces import Wiring
from splitter.moving.site import Site
from splitter.moving.spelling import guarded, optional, sort_key, with_noqa
from splitter.moving.text import Chunk, join, leaves_title_behind, unit_chunk
from splitter.moving.wants import Binding


def is_offered_again(site: Site, name: str) -> bool:
    """A test that moved to another test module is collected there, so it must not be found here too."""
    index = site.facts.bindings.defined.get(name, [-1])[-1]
    return not (index in site.facts.traits.tests and is_test_file(site.home(index)))


class Remainder:
    def __init__(self, wiring: Wiring, forwarding: Forwarding, packed: bool) -> None:
        """`packed`: set names several to a line."""
        self.wiring, self.site, self.forwarding, self.packed = wiring, wiring.site, forwarding, packed
        self.facts = facts = wiring.site.facts
        self.generated = set(facts.traits.generated.values())
        replaced = {Generated.FORWARDER, Generated.COMPUTED_ALL}
        self.staying = [
            unit
            for unit in self.site.units[self.site.source]
            if unit.kind is not Kind.ENTRY and facts.traits.generated.get(unit.index) not in replaced
        ]
        self.used = {ref.name for unit in self.site.units[self.site.source] for ref in unit.scan.references}
        self._needs_marker = False
        self.all_names, self.all_statement = self._generate_all()
        self.listed = set(self.all_names or declared_all(facts.source.tree.body) or _surely_listed(facts))

    def _generate_all(self) -> tuple[list[str], str]:
        """An `__all__` where `import *` would otherwise gain submodules or lose variables."""
        site, facts, bindings = self.site, self.facts, self.facts.bindings
        inside = (site.names[path].removeprefix(f"{facts.module}.") for path in site.inside - site.existing)
        hidden = {word for name in inside if not (word := name.partition(".")[0]).startswith("_")}
        hidden = {word for word in hidden if not site.project.modules.find(f"{facts.module}.{word}", site.source)}
        owned = [name for name in self.forwarding.owners if not name.startswith("_")]
        for index, kind in facts.traits.generated.items():
            if kind is Generated.COMPUTED_ALL:
                sets = (node for node in ast.walk(facts.units[index].node) if isinstance(node, ast.Set))
                hidden |= {ast.literal_eval(element) for node in sets for element in node.elts}
        recomputed = Generated.COMPUTED_ALL in self.generated
        if not recomputed and ("__all__" in bindings.binders or not (hidden or owned)):
            return [], ""
        public = {name: presence for name, presence in bindings.presence.items() if not name.startswith("_")}
        futures = (name for unit in facts.units if unit.kind is Kind.PREAMBLE for name in unit.scan.binds)
        public |= dict.fromkeys(futures, Presence.CERTAIN)
        is_open = bindings.blind_stars or any(unit.scan.namespace_calls for unit in facts.units)
        comment = "# `import *` binds the names that it always has, and not the new modules.\n"
        if recomputed or is_open or Presence.MAYBE in public.values() or site.source.endswith("__init__.py"):
            return [], comment + boilerplate.computed_all(sorted(hidden), bool(owned))
        names = [name for name in public if public[name] is Presence.CERTAIN]
        names = sorted(
            (name for name in names if name not in bindings.defined or is_offered_again(site, name)), key=sort_key
        )
        quoted = [f"{site.style.quote}{name}{site.style.quote}" for name in names]
        line = f"__all__ = [{', '.join(quoted)}]\n"
        listed = site.style.listing("__all__ = [", quoted, "]", "", self.packed)
        return names, comment + (line if len(line) <= site.style.width else listed)

    def text(self) -> bytes:
        site, facts, data = self.site, self.facts, self.facts.source.data
        blocks = self._import_blocks()
        closing = self._closing_position()
        imports = LeftImports(self.wiring, self.listed, self._needs_marker)
        chunks: list[Chunk] = []
        staying = {unit.index for unit in self.staying}
        for index in range(len(facts.units) + 1):
            if index in blocks:
                chunks.append(
                    Chunk(site.style.render(blocks[index]), touches=self._continues_paragraph(index, blocks[index]))
                )
            if index == closing:
                chunks += self._closing()
            if index in staying:
                chunks.append(unit_chunk(facts.units[index], imports.text_of(facts.units[index])))
            elif index < len(facts.units) and leaves_title_behind(site, unit := facts.units[index]):
                chunks.append(Chunk(data[unit.lead : unit.start].rstrip() + site.style.newline, 2))
        tail = data[facts.units[-1].end :]
        first = next(unit for unit in facts.units if unit.literal is None)
        text = data[: first.lead] + join(site, chunks)
        return facts.source.encode(text + (tail if tail.strip() or len(facts.units) - 1 in staying else b""))

    def _continues_paragraph(self, position: int, block: str) -> bool:
        """Whether the new imports are plain ones that follow the package's own."""
        above = self.facts.units[position - 1].node if position else None
        if not isinstance(above, ast.ImportFrom) or not block.startswith("from "):
            return False
        return bool(above.level) or (above.module or "").partition(".")[0] == self.facts.module.partition(".")[0]

    def _closing_position(self) -> int:
        last = self.facts.units[-1]
        return last.index if is_main_guard(last.node) else last.index + 1

    def _closing(self) -> list[Chunk]:
        site = self.site
        forwarder = self.forwarding.text(site)
        texts = [forwarder, self.all_statement]
        uncollected = [name for name in self.facts.bindings.defined if not is_offered_again(site, name)]
        if uncollected and self.facts.traits.is_script:
            lines = "".join(
                site.style.from_import(site.spell(site.source, home or ""), list(names), "  # noqa: F401")
                for home, names in groupby(sorted(uncollected, key=lambda name: site.home_of(name) or ""), site.home_of)
            )
            texts.append(
                guarded('__name__ == "__main__"', f"# As a script, this file still runs all its tests.\n{lines}")
            )
        return [Chunk(site.style.render(text), 2 if text is forwarder else 1) for text in texts]

    def _import_blocks(self) -> dict[int, str]:
        """The new imports, by the unit that they precede."""
        site, facts, plan = self.site, self.facts, self.wiring.schedule
        names: dict[int, list[tuple[str, list[str]]]] = defaultdict(list)
        moved = sorted((binders[-1], name) for name, binders in facts.bindings.defined.items())
        moved = [(index, name) for index, name in moved if site.home(index) != site.source]
        for path in plan.order:
            own = [] if facts.traits.namespace_line else [name for index, name in moved if site.home(index) == path]
            names[self._outside_literals(plan.positions[path])].append((path, sorted(own, key=sort_key)))
        if facts.traits.namespace_line:
            # The module lists its own names, so each is bound where it used to be.
            staying = [unit.index for unit in self.staying] + [len(facts.units)]
            for index, name in moved:
                place = next(each for each in staying if each >= max(index, plan.positions[site.home(index)]))
                group = names[self._outside_literals(place)]
                if not group or group[-1][0] != site.home(index):
                    group.append((site.home(index), []))
                group[-1][1].append(name)
        loaded: set[str] = set()
        blocks: dict[int, str] = {}
        for position in sorted(names):
            blocks[position] = self._block(position, names[position], loaded, is_first=not blocks)
        return {position: text for position, text in blocks.items() if text}

    def _outside_literals(self, position: int) -> int:
        units = self.facts.units
        literal = units[position].literal if position < len(units) else None
        return position if literal is None else literal

    def _block(self, position: int, groups: list[tuple[str, list[str]]], loaded: set[str], is_first: bool) -> str:
        site, facts = self.site, self.facts
        above = [unit for unit in self.staying if unit.index < position]
        is_late = any(not _may_precede_imports(unit, facts.bindings.import_units) for unit in above)
        comment = "  # noqa: E402" if is_late else ""
        fenced = (
            site.source in self.wiring.order_sensitive
            or bool(facts.traits.namespace_line)
            or bool(facts.links.preludes)
        )
        if not fenced:
            groups = sorted(groups, key=lambda group: site.spell(site.source, group[0]))
        text = maybe = for_checkers = ""
        for path, names in groups:
            module = site.spell(site.source, path)
            presence = {name: self._presence(name) for name in names if is_offered_again(site, name)}
            certain = [name for name in presence if presence[name] is Presence.CERTAIN]
            text += self._statements(path, certain, comment, is_first=path not in loaded)
            loaded.add(path)
            for name in (name for name in presence if presence[name] is Presence.MAYBE):
                maybe += optional(site.style.from_import(module, [f"{name} as {name}"]))
            if unbound := [f"{name} as {name}" for name in presence if presence[name] is Presence.TYPING]:
                for_checkers += site.style.from_import(module, unbound)
        if is_first:
            own = self.wiring.wants.of[site.source].values()
            repeated = {want: want.references for want in own if want.home is None}
            for_checkers += late_imports(site, site.source, repeated)
        replaces = facts.bindings.blind_stars or any(site.home_of(name) != site.source for name in facts.bindings.seeds)
        has_neighbours = bool(facts.bindings.import_units) or len(groups) > 1
        if fenced and text and has_neighbours:
            text = f"# isort: off\n{text}# isort: on\n"
        elif text and has_neighbours and (replaces or self._imports_from_source() or facts.traits.cyclic_imports):
            text = f"# isort: split\n{text}# isort: split\n"
        paragraphs = [*(self._opening(comment) if is_first else []), text, maybe]
        if for_checkers:
            has_marker = any(index < position for index in facts.bindings.binders.get("TYPE_CHECKING", ()))
            self._needs_marker |= has_marker
            if not has_marker:
                paragraphs[0] = (
                    f"import typing as _typing{comment}\n{paragraphs[0]}"
                    if is_first
                    else f"import typing as _typing{comment}\n\n{paragraphs[0]}"
                )
            paragraphs.append(guarded("TYPE_CHECKING" if has_marker else "_typing.TYPE_CHECKING", for_checkers))
        return "\n".join(paragraph for paragraph in paragraphs if paragraph)

    def _presence(self, name: str) -> Presence:
        if name not in self.forwarding.owners:
            return self.facts.bindings.presence[name]
        # The forwarder offers it; an import is only for type checkers, and only if they would find it there.
        return Presence.TYPING if name in self.facts.bindings.binders else Presence.DELETED

    def _imports_from_source(self) -> bool:
        wants = (want for path in self.site.pieces for want in self.wiring.wants.of[path].values())
        return any(want.home == self.site.source and want.binding is Binding.TOP for want in wants)

    def _statements(self, path: str, names: list[str], comment: str, is_first: bool) -> str:
        site = self.site
        own = self.wiring.wants.of[site.source].values()
        runs = [f"{want.original} as {want.name}" for want in own if want.home == path and want.original and is_first]
        if self.packed:
            spelled = names
            comment = with_noqa(comment, "F401") if set(names) - self.listed - self.used else comment
        else:
            spelled = [name if name in self.listed else f"{name} as {name}" for name in names]
        text = ""
        if spelled or runs:
            text = site.style.from_import(site.spell(site.source, path), [*spelled, *runs], comment, self.packed)
        is_held = path in self.forwarding.modules or any(want.home == path and want.whole_module for want in own)
        only_tests = is_test_file(path) and all(unit.index in self.facts.traits.tests for unit in site.units[path])
        named_later = bool(self.facts.traits.namespace_line) and not self._must_load_early(path)
        if is_first and (is_held or not (text or only_tests or named_later)):
            text = site.import_module(site.source, path, comment if is_held else with_noqa(comment, "F401")) + text
        return text

    def _must_load_early(self, path: str) -> bool:
        units = self.site.units[path]
        return bool(self.wiring.order_sensitive) or any(
            not self.facts.names_of(unit) or unit.index in self.facts.traits.acting for unit in units
        )

    def _opening(self, comment: str) -> list[str]:
        """What must come before the first of the new imports."""
        site, facts = self.site, self.facts
        paragraphs = []
        helpers = boilerplate.FORWARDER_IMPORTS if self.forwarding.copies or self.forwarding.owners else ""
        helpers = ("import os as _os\n" if site.source in self.wiring.bodies.old_file else "") + helpers
        fresh = [line for line in helpers.splitlines() if line.split()[-1] not in facts.bindings.imported]
        paragraphs.append("".join(f"{line}{comment}\n" for line in fresh))
        by_path = facts.outside.is_loaded_by_path
        if (facts.traits.is_script or by_path) and site.source_path == site.source:
            depth = facts.module.count(".") + (posixpath.basename(site.source) == "__init__.py")
            if (depth or by_path) and not site.imports_own_package and Generated.SCRIPT_PATH not in self.generated:
                paragraphs.append(boilerplate.script_path(depth))
            wants = (want for path in site.pieces for want in self.wiring.wants.of[path].values())
            reached = any(want.home == site.source and want.binding is not Binding.TYPING for want in wants)
            if (
                reached
                and facts.traits.is_script
                and not site.source.endswith("__init__.py")
                and Generated.SCRIPT_ALIAS not in self.generated
            ):
                paragraphs.append(boilerplate.script_alias(facts.module))
        return [*paragraphs, self.wiring.bodies.old_file.get(site.source, "")]


def _surely_listed(facts: ModuleFacts) -> list[str]:
    """The names that `__all__` starts with, where more are added in ways that can't be followed."""
    first = facts.units[facts.bindings.binders["__all__"][0]].node if "__all__" in facts.bindings.binders else None
    return declared_all([first]) or [] if isinstance(first, ast.stmt) else []


def _may_precede_imports(unit: Unit, import_units: set[int]) -> bool:
    """By the usual linters' rule."""
    is_dunder = unit.kind is Kind.ASSIGNMENT and unit.label.startswith("__") and unit.label.endswith("__")
    is_guard = isinstance(unit.node, ast.If | ast.Try | ast.With)
    return unit.kind is Kind.PREAMBLE or unit.index in import_units or is_dunder or is_guard
