"""Writes the text that a destination gains: imports above, the moved units, and late imports below."""

import ast
from collections.abc import Mapping

from splitter.drafting.annotations import shared_type_rules
from splitter.drafting.copying import Copier, Copy, in_paragraphs, submodules_loaded_elsewhere
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.import_text import late_imports, shared_imports
from splitter.drafting.module_names import is_named_as_source, old_name, with_module_names
from splitter.drafting.passed_on import all_of, passed_on, uncertain
from splitter.drafting.requests import ImportPosition, ImportRequest
from splitter.drafting.runs import chunk_text
from splitter.drafting.text import Chunk, file_header, join, unit_chunk
from splitter.facts.imported import imports_to_repeat
from splitter.model.bindings import Origin
from splitter.model.library import BUILTINS
from splitter.model.needed_imports import needed_origins
from splitter.model.statements import string_value
from splitter.model.units import Kind, Unit
from splitter.project.source import Edit
from splitter.rewrite.rendering import docstring, guarded


class NewModule:
    def __init__(self, import_plan: ImportPlan, path: str, met: frozenset[str] = frozenset()) -> None:
        """`met`: names that an existing destination has already."""
        self.import_plan, self.context, self.path = import_plan, import_plan.context, path
        self.met = met
        self.requests = [request for request in import_plan.requests.by_module[path] if request.name not in met]
        self.copier = Copier(self.context, path)
        self.has_stars = False
        self._collect_imports()
        for_checkers = self._for_checkers()
        flat = [copy for copy in self.copier.copies() if copy.for_checkers]
        provided = "TYPE_CHECKING" in met or any("TYPE_CHECKING" in names for names in self.copier.names.values())
        module = self.context.typing_module if not provided and path not in self.context.existing else None
        self.passed_on = passed_on(self.context, path)
        needs_marker = bool(flat or for_checkers or uncertain(self.context, self.passed_on))
        if module and needs_marker:
            self.copier.add(self.context.facts.bindings.imported[module])
        self.marker = f"{module}.TYPE_CHECKING" if module else "TYPE_CHECKING"
        self.copies = self.copier.copies(self.marker if needs_marker and not (provided or module) else None)
        self.typing_block = "".join(copy.text for copy in flat) + for_checkers

    def _at(self, position: ImportPosition) -> list[ImportRequest]:
        return [request for request in self.requests if self.import_plan.position(request) is position]

    def _collect_imports(self) -> None:
        context, bindings = self.context, self.context.facts.bindings
        for request in self.requests:
            is_at_top = self.import_plan.position(request) is ImportPosition.TOP
            if request.provider is None and (is_at_top or request.is_for_checkers):
                origins = needed_origins(bindings, request.name, request.references)
                self.copier.add(origins, is_unread=request.is_fixture)
        self.copier.add(self._stars())
        if self.path not in context.inside:
            units, earlier = context.units[self.path], context.placement.made_earlier
            needed = imports_to_repeat(context.project, context.facts, units, self.path, earlier)
            self.copier.add((origin for name, origin in needed if name not in self.met), is_unread=True)
        seen = set(self.met)
        while fresh := [ref for ref in self.copier.guard_references() if ref.name in bindings.imported.keys() - seen]:
            seen.add(name := fresh[0].name)
            self.copier.add(needed_origins(bindings, name, [ref for ref in fresh if ref.name == name]))

    def _stars(self) -> list[Origin]:
        """Finds the star imports that may be what binds a name, or may replace a builtin or an earlier import."""
        bindings = self.context.facts.bindings
        unknown = {name for name in self.import_plan.requests.unknown[self.path] if not name.startswith("_")}
        stars = []
        for star in (star for star in bindings.blind_stars if star.unit in bindings.import_units):
            earlier = any(request.provider is None and request.target <= star.unit for request in self.requests)
            if unknown - BUILTINS or (star in bindings.opaque_stars and (unknown or earlier)):
                stars.append(star)
        self.has_stars = bool(stars) or any("*" in names for names in self.copier.names.values())
        return stars

    def _for_checkers(self) -> str:
        """Writes the imports for annotations, other than those that have such a guard in the source."""
        per_call = [*self._at(ImportPosition.FUNCTION), *self._at(ImportPosition.LOOKUP)]
        requests = [*self._at(ImportPosition.TYPING), *(request for request in per_call if request.annotations)]
        needed = {
            request: request.references for request in requests if request.provider or not request.is_for_checkers
        }
        return late_imports(self.context, self.path, needed, for_checkers=True)

    def _waits_for_prelude(self, copy: Copy, here: bool) -> bool:
        if copy.text.startswith(("from typing ", "import typing")):  # The block for type checkers needs it.
            return False
        paths = [self.context.path_of(index) for index in self.context.facts.links.preludes.get(copy.unit, ())]
        return (
            self.path in paths
            if here
            else self.path not in paths and any(path != self.context.source for path in paths)
        )

    def imports(self) -> list[str]:
        """Writes the imports at the top, as paragraphs."""
        context = self.context
        copies = [
            copy for copy in self.copies if not copy.for_checkers and not self._waits_for_prelude(copy, here=True)
        ]
        waiting = [copy for copy in copies if self._waits_for_prelude(copy, here=False)]
        copied = in_paragraphs(context, [copy for copy in copies if copy not in waiting])
        at_top = self._at(ImportPosition.TOP)
        submodules = {each for r in at_top for each in submodules_loaded_elsewhere(context, r.name, r.references)}
        for module in sorted(submodules):
            is_read = any(request.name == module.partition(".")[0] for request in self.requests)
            copied += f"import {module}{'' if is_read else '  # noqa: F401'}\n"
        tops = [request for request in at_top if request.provider]
        if self.path in self.import_plan.order_sensitive and len({request.provider for request in tops}) > 1:
            shared = (
                f"# isort: off\n{shared_imports(context, self.path, tops, in_order=self._load_order())}# isort: on\n"
            )
        else:
            shared = shared_imports(context, self.path, tops)
        if self.has_stars and (shared or len(copies) > 1):
            copied = f"# isort: off\n{copied}# isort: on\n"
        paragraphs = [copied, shared, f"# isort: split\n{in_paragraphs(context, waiting)}" if waiting else ""]
        paragraphs.append(guarded(self.marker, self.typing_block) if self.typing_block else "")
        if statement := self.import_plan.bodies.old_file.get(self.path):
            paragraphs[0] = ("" if "_os" in self.met else "import os as _os\n") + paragraphs[0]
            paragraphs.append(statement)
        return [paragraph for paragraph in paragraphs if paragraph]

    def _load_order(self) -> list[str]:
        return [self.context.source, *self.import_plan.schedule.order]

    def body(self, edits: Mapping[int, list[Edit]] | None = None) -> list[Chunk]:
        """Gives the moved units, with any further `edits` made."""
        context, import_plan = self.context, self.import_plan

        def text_of(unit: Unit) -> bytes:
            return import_plan.unit_text(unit, edits)

        placed: list[tuple[int, Chunk, Unit | None]] = [
            (unit.index, unit_chunk(unit, text_of(unit)), unit)
            for unit in context.units[self.path]
            if unit.kind is not Kind.ENTRY
        ]
        for entries in (each for each in import_plan.runs if each.destination == self.path):
            text = chunk_text(context, entries, b"".join(map(text_of, entries.entries)))
            placed.append((entries.entries[-1].index, Chunk(text, 2), None))
        for copy in self.copies:
            if not copy.for_checkers and self._waits_for_prelude(copy, here=True):
                first, _, rest = copy.text.partition("\n")
                note = "  # noqa: E402" if first.startswith(("import", "from")) and "#" not in first else ""
                placed.append((copy.unit, Chunk(context.style.render(f"{first}{note}\n{rest}")), None))
        placed.sort(key=lambda item: item[0])
        if self.path == context.main_path:
            return [chunk for _, chunk, _ in placed]
        return with_module_names(context, self.path, [(chunk, unit) for _, chunk, unit in placed])

    def ending(self, more: str = "") -> Chunk:
        """Writes the imports that stand at the end of the module, followed by `more`."""
        context, requests = self.context, self._at(ImportPosition.END)
        copied = {request: request.references for request in requests if request.provider is None}
        text = late_imports(context, self.path, copied, "  # noqa: E402")
        shared = [request for request in requests if request.provider]
        text += shared_imports(context, self.path, shared, "  # noqa: E402", self._load_order()) + more
        if not text:
            return Chunk(b"")
        is_fenced = len({request.provider for request in requests}) > 1 or bool(more and requests)
        text = f"# isort: off\n{text}# isort: on\n" if is_fenced else text
        return Chunk(context.style.render(context.comment("Imported last, to avoid a circular import.") + text), 2)

    def lazy_modules(self) -> str:
        """Repeats the source's `__lazy_modules__`, if it may make one of the copied imports lazy."""
        facts = self.context.facts
        nodes = [facts.units[index].node for index in facts.bindings.binders.get("__lazy_modules__", ())]
        listed = {string_value(each) for node in nodes for each in ast.walk(node)}
        # In `f"{__package__}.name"`, only the end of the module's name is written out.
        endings = tuple(text for text in listed if text and text.startswith("."))
        copied = (
            each for each in facts.bindings.origins() if each.alias in self.copier.names.get(each.node, {}).values()
        )
        if not nodes or not any(origin.module in listed or origin.module.endswith(endings) for origin in copied):
            return ""
        statements = (facts.source.text(node) for node in nodes if isinstance(node, ast.stmt))
        return "".join(f"{line.decode()}\n" for text in statements for line in text.splitlines())

    def new_file(self) -> bytes:
        context, style = self.context, self.context.style
        imports = (node for node in context.facts.source.tree.body if type(node) is ast.ImportFrom)
        futures = [node for node in imports if node.module == "__future__"]
        paragraphs = [docstring(context.summary(self.path), context.facts.source.encoding, context.line_length)]
        paragraphs.append("".join(f"{ast.unparse(node)}\n" for node in futures))
        paragraphs += [self.lazy_modules(), *self.imports()]
        if self.path != context.main_path and is_named_as_source(context, self.path):
            why = context.comment("What is defined here keeps its old `__module__`.")
            paragraphs.append(f"{why}__name__ = {style.quoted(old_name(context))}\n")
        header = file_header(context) + (style.render("# ruff: noqa: F405\n") if self.has_stars else b"")
        if any(request.is_fixture for request in self.requests):
            header += style.render("# ruff: noqa: F811 (parameters name imported fixtures)\n")
        for code in shared_type_rules(context, self.path):
            header += style.render(f"# ruff: noqa: {code} (other modules use these private types)\n")
        chunks = [Chunk(header), *(Chunk(style.render(paragraph)) for paragraph in paragraphs)]
        exports = Chunk(style.render(all_of(context, self.path, self.passed_on, self.marker)))
        text = join(context, [*chunks, *self.body(), exports, self.ending()])
        return context.facts.source.encode(text if text.endswith((b"\n", b"\r")) else text + style.newline)
