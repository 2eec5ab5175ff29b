"""The text that a destination gains: imports above, the moved units, and late imports below."""

import ast

from splitter.analysis.bindings import Origin
from splitter.analysis.imported import imports_for_effect, imports_to_follow
from splitter.analysis.library import BUILTINS
from splitter.analysis.units import Kind, Unit
from splitter.moving.copying import Copier, Copy, in_paragraphs, needed_origins, submodules_loaded_elsewhere
from splitter.moving.import_text import late_imports, shared_imports
from splitter.moving.module_names import is_named_as_source, old_name, with_module_names
from splitter.moving.runs import run_text
from splitter.moving.spelling import guarded
from splitter.moving.text import Chunk, docstring, file_header, join, unit_chunk
from splitter.moving.wants import Binding, Want
from splitter.moving.wiring import Wiring


class Piece:
    def __init__(self, wiring: Wiring, path: str, met: frozenset[str] = frozenset()) -> None:
        """`met`: names that an existing destination has already."""
        self.wiring, self.site, self.path = wiring, wiring.site, path
        self.met = met
        self.wants = [want for want in wiring.wants.of[path].values() if want.name not in met]
        self.copier = Copier(self.site, path)
        self.has_stars = False
        self._collect_imports()
        for_checkers = self._for_checkers()
        flat = [copy for copy in self.copier.copies() if copy.for_checkers]
        provided = "TYPE_CHECKING" in met or any("TYPE_CHECKING" in names for names in self.copier.names.values())
        module = self.site.typing_module if not provided and path not in self.site.existing else None
        if module and (flat or for_checkers):
            self.copier.add(self.site.facts.bindings.imported[module])
        self.marker = f"{module}.TYPE_CHECKING" if module else "TYPE_CHECKING"
        self.copies = self.copier.copies(self.marker if (flat or for_checkers) and not (provided or module) else None)
        self.typing_block = "".join(copy.text for copy in flat) + for_checkers

    def _collect_imports(self) -> None:
        site, bindings = self.site, self.site.facts.bindings
        for want in self.wants:
            own_guard = want.binding is Binding.TYPING and want not in self.wiring.schedule.late
            if want.home is None and (want.binding is Binding.TOP or own_guard):
                self.copier.add(needed_origins(site, want.name, want.references), is_unread=want.is_fixture)
        self.copier.add(self._stars())
        if self.path not in site.inside:
            acts = any(unit.index in site.facts.traits.acting for unit in site.units[self.path])
            wanted = imports_for_effect(site.project, site.facts, used_too=acts)
            repeated, earlier = [origin for _, origin in wanted], site.placement.made_earlier
            wanted += imports_to_follow(site.project, site.facts, site.units[self.path], repeated, earlier)
            self.copier.add((origin for name, origin in wanted if name not in self.met), is_unread=True)
        seen = set(self.met)
        while fresh := [ref for ref in self.copier.guard_references() if ref.name in bindings.imported.keys() - seen]:
            seen.add(fresh[0].name)
            self.copier.add(needed_origins(site, fresh[0].name, [ref for ref in fresh if ref.name == fresh[0].name]))

    def _stars(self) -> list[Origin]:
        """Star imports that may be what binds a name, or may replace a builtin or an earlier import."""
        bindings, unknown = self.site.facts.bindings, self.wiring.wants.unknown[self.path]
        unknown = {name for name in unknown if not name.startswith("_")}
        stars = []
        for star in (star for star in bindings.blind_stars if star.unit in bindings.import_units):
            earlier = any(want.home is None and want.target <= star.unit for want in self.wants)
            if unknown - BUILTINS or (star in bindings.opaque_stars and (unknown or earlier)):
                stars.append(star)
        self.has_stars = bool(stars) or any("*" in names for names in self.copier.names.values())
        return stars

    def _for_checkers(self) -> str:
        late = self.wiring.schedule.late
        wanted = [
            want for want in self.wants if want.binding is Binding.TYPING or (want.is_per_call and want.annotations)
        ]
        wanted = [want for want in wanted if want.home or want in late]
        return late_imports(self.site, self.path, {want: want.references for want in wanted})

    def _waits_for_prelude(self, copy: Copy, here: bool) -> bool:
        if copy.text.startswith(("from typing ", "import typing")):  # The block for type checkers needs it.
            return False
        homes = [self.site.home(index) for index in self.site.facts.links.preludes.get(copy.unit, ())]
        return (
            self.path in homes if here else self.path not in homes and any(home != self.site.source for home in homes)
        )

    def imports(self) -> list[str]:
        """Paragraphs."""
        site = self.site
        copies = [
            copy for copy in self.copies if not copy.for_checkers and not self._waits_for_prelude(copy, here=True)
        ]
        waiting = [copy for copy in copies if self._waits_for_prelude(copy, here=False)]
        copied = in_paragraphs(site, [copy for copy in copies if copy not in waiting])
        if self.path not in site.inside:
            uses = [(want.name, want.references) for want in self.wants if want.binding is Binding.TOP]
            extra = {module for name, refs in uses for module in submodules_loaded_elsewhere(site, name, refs)}
            for module in sorted(extra):
                is_read = any(want.name == module.partition(".")[0] for want in self.wants)
                copied += f"import {module}{'' if is_read else '  # noqa: F401'}\n"
        tops = [want for want in self.wants if want.home and want.binding is Binding.TOP]
        if self.path in self.wiring.order_sensitive and len({want.home for want in tops}) > 1:
            shared = f"# isort: off\n{shared_imports(site, self.path, tops, in_order=self._load_order())}# isort: on\n"
        else:
            shared = shared_imports(site, self.path, tops)
        if self.has_stars and (shared or len(copies) > 1):
            copied = f"# isort: off\n{copied}# isort: on\n"
        paragraphs = [copied, shared, f"# isort: split\n{in_paragraphs(site, waiting)}" if waiting else ""]
        paragraphs.append(guarded(self.marker, self.typing_block) if self.typing_block else "")
        if statement := self.wiring.bodies.old_file.get(self.path):
            paragraphs[0] = ("" if "_os" in self.met else "import os as _os\n") + paragraphs[0]
            paragraphs.append(statement)
        return [paragraph for paragraph in paragraphs if paragraph]

    def _load_order(self) -> list[str]:
        return [self.site.source, *self.wiring.schedule.order]

    def body(self) -> list[Chunk]:
        site, wiring = self.site, self.wiring
        placed: list[tuple[int, Chunk, Unit | None]] = [
            (unit.index, unit_chunk(unit, wiring.unit_text(unit)), unit)
            for unit in site.units[self.path]
            if unit.kind is not Kind.ENTRY
        ]
        for run in (run for run in wiring.runs if run.home == self.path):
            text = run_text(site, run, b"".join(map(wiring.unit_text, run.entries)))
            placed.append((run.entries[-1].index, Chunk(text, 2), None))
        for copy in self.copies:
            if not copy.for_checkers and self._waits_for_prelude(copy, here=True):
                first, _, rest = copy.text.partition("\n")
                note = "  # noqa: E402" if first.startswith(("import", "from")) and "#" not in first else ""
                placed.append((copy.unit, Chunk(site.style.render(f"{first}{note}\n{rest}")), None))
        placed.sort(key=lambda item: item[0])
        return with_module_names(site, self.path, [(chunk, unit) for _, chunk, unit in placed])

    def foot(self, more: str = "") -> Chunk:
        site = self.site
        wanted = [want for want in self.wants if want.binding is Binding.FOOT]
        copied = {want: want.references for want in wanted if want.home is None}
        text = late_imports(site, self.path, copied, "  # noqa: E402")
        shared: list[Want] = [want for want in wanted if want.home]
        text += shared_imports(site, self.path, shared, "  # noqa: E402", self._load_order()) + more
        if not text:
            return Chunk(b"")
        fenced = len({want.home for want in wanted}) > 1 or bool(more and wanted)
        text = f"# isort: off\n{text}# isort: on\n" if fenced else text
        return Chunk(site.style.render(f"# Imported last, since these modules need this one first.\n{text}"), 2)

    def new_file(self) -> bytes:
        site, style = self.site, self.site.style
        futures = [node for node in site.facts.source.tree.body if getattr(node, "module", "") == "__future__"]
        paragraphs = [docstring(site.placement.summaries.get(self.path, ""), site.facts.source.encoding)]
        paragraphs.append("".join(f"{ast.unparse(node)}\n" for node in futures))
        paragraphs += self.imports()
        if is_named_as_source(site, self.path):
            name = style.quoted(old_name(site))
            paragraphs.append(f"__name__ = {name}  # so that what is defined here keeps its `__module__`\n")
        header = file_header(site) + (style.render("# ruff: noqa: F405\n") if self.has_stars else b"")
        if any(want.is_fixture for want in self.wants):
            header += style.render("# ruff: noqa: F811 (parameters name imported fixtures)\n")
        chunks = [Chunk(header), *(Chunk(style.render(paragraph)) for paragraph in paragraphs)]
        text = join(site, [*chunks, *self.body(), self.foot()])
        return site.facts.source.encode(text if text.endswith((b"\n", b"\r")) else text + style.newline)
