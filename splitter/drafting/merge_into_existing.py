"""Adds moved code, and the imports that it needs, to a destination that exists."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from splitter.drafting.already_bound import AlreadyBound
from splitter.drafting.clashes import check_clashes
from splitter.drafting.existing import ExistingModule
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.new_modules import NewModule
from splitter.drafting.onlookers import onlookers
from splitter.drafting.requests import ImportRequest
from splitter.drafting.text import Chunk, join
from splitter.model.bindings import Presence
from splitter.model.needed_imports import needed_origins
from splitter.model.references import AT_IMPORT, Function, Import
from splitter.model.statements import (
    is_main_guard,
    is_type_checking,
    postpones_annotations,
)
from splitter.model.units import Kind, Unit
from splitter.planning.conflicts import Conflict
from splitter.project.risks import Risk
from splitter.project.source import Edit, splice
from splitter.rewrite.import_edits import join_import, noqa_edit, remove_aliases
from splitter.rewrite.rendering import ImportClause
from splitter.style import project_style

_MARKER = "TYPE_CHECKING"
_FUTURE = "from __future__ import annotations"


class Merge(NamedTuple):
    module: ExistingModule
    edits: list[Edit]
    risks: list[Risk]

    def text(self, importer_edits: Sequence[Edit] = ()) -> bytes:
        """Gives the destination's new bytes. `importer_edits`: those that it gets as one of the source's importers."""
        source = self.module.source
        text = splice(source.data, [*self.edits, *importer_edits])
        return source.encode(text if source.data[:1].isspace() else text.lstrip(b"\r\n"))


def merge_into_existing(module: ExistingModule, import_plan: ImportPlan) -> Merge | Conflict:
    merger = _Merger(module, import_plan)
    if conflict := merger.check():
        return conflict
    needed = (module.context.local_name(module.path, request.name) for request in merger.moved.requests)
    merge = Merge(module, merger.edits(), [])
    risks = onlookers(module, {*module.arriving, *needed} - module.bindings.presence.keys(), merge.text())
    return risks if isinstance(risks, Conflict) else merge._replace(risks=risks)


class _Merger:
    def __init__(self, module: ExistingModule, import_plan: ImportPlan) -> None:
        self.module, self.import_plan = module, import_plan
        self.context, self.path, self.source = module.context, module.path, module.source
        self.already_bound = AlreadyBound(import_plan, module)
        self.moved = NewModule(import_plan, self.path, self._met() | self.already_bound.met)
        self.annotated = next((unit for unit in self.context.units[self.path] if _is_annotated(unit.nodes)), None)

    def check(self) -> Conflict | None:
        clash = check_clashes(self.module, self.moved, self.already_bound)
        return clash or self._check_future() or self._check_ready() or self._check_lazy_imports()

    def edits(self) -> list[Edit]:
        moved, module = self.moved, self.module
        put_last = "".join(f"{ImportClause.of(o.node, o.alias).statement}  # noqa: E402\n" for _, o in module.circular)
        above, below = (
            Chunk("".join(f"{name} = {original}\n" for name, original in names.items()).encode(), 2)
            for names in (self.already_bound.renamed, module.renamed())
        )
        body = join(self.context, [above, *moved.body(self.already_bound.edits), below])
        return [
            *self._drop_imports(),
            *self._header_edits(self._aliased_builtins() + "\n".join(moved.imports())),
            *self._body_edits(body, moved.ending(put_last).text),
        ]

    def _aliased_builtins(self) -> str:
        aliases, unknown = self.context.renamings.get(self.path, {}), self.import_plan.requests.unknown[self.path]
        return "".join(f"from builtins import {name} as {aliases[name]}\n" for name in aliases if name in unknown)

    def _drop_imports(self) -> list[Edit]:
        """Removes the imports of what arrives, and those that go to the end of the module."""
        leaving: dict[Import, list[ast.alias]] = defaultdict(list)
        for _, origin in (*self.module.own_now, *self.module.circular):
            if origin.alias.name != "*":
                alike = (each for each in origin.node.names if ast.dump(each) == ast.dump(origin.alias))
                leaving[origin.node] += alike  # A statement may name it twice.
        gone = {node for node, aliases in leaving.items() if set(aliases) == set(node.names)}
        emptied = [unit for unit in self.module.units if self._holds_only(unit, gone)]
        edits = [self._without_block(unit) for unit in emptied]
        for node, aliases in leaving.items():
            if not any(node in unit.scan.bodies[AT_IMPORT].imports for unit in emptied):
                edits += remove_aliases(self.source, node, aliases)
        kept = (unit for unit in (*self.module.units, *self.context.units[self.path]) if unit not in emptied)
        is_read = self.moved.typing_block or any(ref.name == _MARKER for unit in kept for ref in unit.scan.references)
        for origin in self.module.bindings.imported.get(_MARKER, ()) if emptied and not is_read else ():
            edits += noqa_edit(self.source, origin.node, "F401")
        return edits

    def _holds_only(self, unit: Unit, imports: Set[ast.stmt]) -> bool:
        """Whether it is a `TYPE_CHECKING` block with nothing in it but some of these."""
        node = unit.node
        return is_type_checking(node) and not node.orelse and imports >= set(node.body)

    def _without_block(self, unit: Unit) -> Edit:
        """Removes a block but for its comments. If it has none, the blank lines above it go too."""
        comments = re.findall(rb"#[^\r\n]*", self.source.data[unit.lead : unit.end])
        start = self.module.units[unit.index - 1].end if unit.index and not comments else unit.lead
        return Edit(start, unit.end, b"".join(comment + self.source.newline for comment in comments))

    def _met(self) -> frozenset[str]:
        """Finds the names that need no new import."""
        requests = self.import_plan.requests.of[self.path]
        helpers = {_MARKER, "_os"} & self.module.bindings.imported.keys() - dict(self.module.from_source).keys()
        return frozenset({name for name, request in requests.items() if self._has(request)} | helpers)

    def _has(self, request: ImportRequest) -> bool:
        if request.name in self.context.renamings.get(self.path, {}):
            return False
        own = self.module.bindings.imported.get(request.name, [])
        if request.provider is not None:
            module = self.context.names[request.provider]
            return any(origin.target in (f"{module}.{request.name}", module) for origin in own) and self._runs(request)
        origins = needed_origins(self.context.facts.bindings, request.name, request.references)
        if (
            origins[-1].target == f"{self.context.names[self.path]}.{request.name}"
            and request.name in self.module.bindings.presence
        ):
            return True
        targets = {origin.target for origin in own}
        through_source = f"{self.context.facts.module}.{request.name}" in targets
        return (through_source or {origin.target for origin in origins} <= targets) and self._runs(request)

    def _runs(self, request: ImportRequest) -> bool:
        ours = self.context.facts.bindings.presence.get(request.name)
        return self.module.bindings.presence[request.name] is not Presence.TYPING or ours is Presence.TYPING

    def _header_edits(self, imports: str) -> list[Edit]:
        style = project_style(self.context.project, self.path).rendering(self.source)
        header = next(
            (unit.index for unit in self.module.units if unit.kind in (Kind.FUNCTION, Kind.CLASS)),
            len(self.module.units),
        )
        preamble = [unit for unit in self.module.units if unit.kind is Kind.PREAMBLE]
        header = header if self.module.source_import is None else min(header, self.module.source_import)
        plain = [unit for unit in self.module.units[:header] if unit.kind is Kind.IMPORT]
        start = min((unit.lead for unit in self.module.units), default=len(self.source.data))
        top = preamble[-1].end if preamble else start
        edits = [self._paragraph(top, style.render(f"{_FUTURE}\n"), True)] if self._needs_future() else []
        for line in imports.splitlines(keepends=True) if plain and "isort" not in imports else ():
            simple = re.fullmatch(r"from (\S+) import ([\w, ]+)\n", line)
            last = plain[-1].node
            assert isinstance(last, ast.stmt)
            joined = simple and join_import(self.source, last, simple[1], simple[2].split(", "))
            if joined and not any(edit.start == joined.start for edit in edits) and not self._is_edited(joined):
                edits.append(joined)
                imports = imports.replace(line, "", 1).strip("\n") + "\n"
        if imports.strip():
            standard_only = plain and "\n\n" not in imports and imports.startswith(("import", "from"))
            edits.append(self._paragraph(plain[-1].end if plain else top, style.render(imports), not standard_only))
        return edits

    def _is_edited(self, edit: Edit) -> bool:
        spans = (self.source.span(origin.node) for _, origin in self.module.from_source)
        return any(start <= edit.start <= end for start, end in spans)

    def _paragraph(self, offset: int, text: bytes, apart: bool, room: int = 1) -> Edit:
        data, newline = self.source.data, self.source.newline
        before = data[:offset]
        unended = newline if before and not before.endswith((b"\n", b"\r")) else b""
        above = room - (len(re.findall(rb"\r\n|\n|\r", before[len(before.rstrip()) :] + unended)) - 1)
        below = 2 if apart and data[offset:].strip() and self.source.line(self.source.line_at(offset)).strip() else 0
        return Edit(offset, offset, unended + newline * (above if apart and before else 0) + text + newline * below)

    def _needs_future(self) -> bool:
        ours, theirs = (postpones_annotations(each.tree) for each in (self.context.facts.source, self.source))
        return ours and not theirs and self.annotated is not None

    def _check_future(self) -> Conflict | None:
        """Checks that both sides agree on postponing annotations, where that changes what they evaluate to."""
        source = self.context.facts.source
        ours, theirs = (postpones_annotations(each.tree) for each in (source, self.source))
        if ours == theirs or self.annotated is None or (ours and not _is_annotated((self.source.tree,))):
            return None
        message = (
            f"`{self.annotated.label}` has annotations, and only {source.path if ours else self.path} has `{_FUTURE}`, "
            f"so their meaning would change. Add that line to {self.path if ours else source.path} first, or choose "
            "another destination."
        )
        return Conflict.about(self.context.facts, self.annotated, message)

    def _check_lazy_imports(self) -> Conflict | None:
        listed = self.moved.lazy_modules()
        if not listed or listed.encode().split() == b" ".join(map(self.source.text, self._lazy_lists())).split():
            return None
        unit = self.context.units[self.path][0]
        problem = (
            f"`{unit.label}` needs an import that `__lazy_modules__` makes lazy, and in {self.path} it wouldn't be."
        )
        return Conflict.about(self.context.facts, unit, f"{problem} Give that file the same list, or choose a new one.")

    def _lazy_lists(self) -> list[ast.stmt]:
        nodes = (self.module.units[index].node for index in self.module.bindings.binders.get("__lazy_modules__", ()))
        return [node for node in nodes if isinstance(node, ast.stmt)]

    def _body_edits(self, body: bytes, ending: bytes) -> list[Edit]:
        guard = next((unit for unit in self.module.units if is_main_guard(unit.node)), None)
        user = self.module.first_user()
        if not body and not ending:
            return []
        end = guard.lead if guard else len(self.source.data)
        newline = self.source.newline
        body, ending = (b"".join(line + newline for line in text.splitlines()) for text in (body, ending))
        if not user:
            return [self._paragraph(end, body + (newline * 2 + ending if ending else b""), True, 2)]
        return [self._paragraph(user.lead, body, True, 2), *([self._paragraph(end, ending, True, 2)] if ending else [])]

    def _check_ready(self) -> Conflict | None:
        """Checks that what the moved code needs of the destination stands above the first code that needs it."""
        user = self.module.first_user()
        for request in self.import_plan.requests.by_module[self.path]:
            binder = self.module.bindings.binders.get(self.context.local_name(self.path, request.name), [-1])[0]
            if user and request.at_import and request.uses and binder >= user.index:
                unit = request.uses[0][0]
                message = (
                    f"`{unit.label}` needs {self.module.place(request.name)} first, yet "
                    f"{self.path}:{user.line} needs it before that. Choose another destination."
                )
                return Conflict.about(self.context.facts, unit, message)
        return None


def _is_annotated(nodes: tuple[ast.AST, ...]) -> bool:
    inner = (node for top in nodes for node in ast.walk(top))
    return any(node.returns if isinstance(node, Function) else getattr(node, "annotation", None) for node in inner)
