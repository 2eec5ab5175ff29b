"""Adding moved code to a module that has code of its own, without either changing the other's meaning."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Set

from splitter.analysis.bindings import Origin, Presence, read_bindings
from splitter.analysis.references import AT_IMPORT, Function, Import, When
from splitter.analysis.statements import (
    bound_name,
    is_main_guard,
    is_type_checking,
    postpones_annotations,
    string_value,
)
from splitter.analysis.units import Kind, Unit, split_units
from splitter.errors import Refusal
from splitter.moving.at_hand import AtHand, bound_within
from splitter.moving.copying import needed_origins
from splitter.moving.import_edits import join_import, noqa_edit, remove_aliases
from splitter.moving.module_names import keeps_module_name, old_name
from splitter.moving.pieces import Piece
from splitter.moving.site import Site
from splitter.moving.spelling import Style, spell_alias
from splitter.moving.text import Chunk, join
from splitter.moving.wants import Want
from splitter.moving.wiring import Wiring
from splitter.project.source import Edit, splice

_MARKER = "TYPE_CHECKING"
_FUTURE = "from __future__ import annotations"


class ExistingModule:
    def __init__(self, site: Site, path: str) -> None:
        self.site, self.path = site, path
        self.source = site.project.source(path)
        self.units = split_units(self.source)
        self.bindings = read_bindings(site.project, path, self.units)
        self.arriving = {name: unit for unit in site.units[path] for name in unit.scan.binds}
        self.from_source = [
            (name, origin)
            for name, origins in {**self.bindings.seeds, **self.bindings.imported}.items()
            for origin in origins
            if f"{origin.target}.".startswith(f"{site.facts.module}.") and not self._is_sibling(origin)
        ]
        self.own_now = [
            (name, origin) for name, origin in self.from_source if self._imported_name(origin) in self.arriving
        ]
        runtime = (pair for pair in self.from_source if self.bindings.presence[pair[0]] is not Presence.TYPING)
        self.circular = [pair for pair in runtime if pair not in self.own_now and path not in site.inside]
        # A package above the source always starts first, so the moved code need only stand above its import of it.
        self.is_parent = path.endswith("__init__.py") and site.source.startswith(path.removesuffix("__init__.py"))
        self.source_import = min((origin.unit for _, origin in self.circular), default=None) if self.is_parent else None
        self.circular = [] if self.is_parent else self.circular
        self._check_circular()
        self._check_timing()

    def _imported_name(self, origin: Origin) -> str:
        return origin.target.removeprefix(self.site.facts.module).lstrip(".").partition(".")[0]

    def _is_sibling(self, origin: Origin) -> bool:
        """An import of another submodule of the source, where that is a package."""
        name = f"{self.site.facts.module}.{self._imported_name(origin)}"
        return bool(self.site.project.modules.find(name, self.path))

    def taken_from_source(self) -> list[int]:
        """The source's units that this module will still import, and that must therefore run before it."""
        if self.is_parent:
            return []
        kept = [origin for pair in self.from_source if pair not in self.own_now for origin in pair[1:]]
        runtime = [
            origin for origin in kept if self.bindings.presence.get(bound_name(origin.alias)) is not Presence.TYPING
        ]
        return [index for origin in runtime for index in self._givers(origin)]

    def _givers(self, origin: Origin) -> list[int]:
        """The units that give an imported name its value, themselves or through a function's `global`."""
        facts, name = self.site.facts, self._imported_name(origin)
        rebinders = facts.bindings.rebinders.get(name, [])
        callers = [index for index, runs in facts.links.runs.items() if any(unit in rebinders for unit, _ in runs)]
        for unit in (facts.units[index] for index in callers if self.site.home(index) == self.path):
            message = f"`{unit.label}` sets `{name}`, which {self.path}:{origin.node.lineno} would import before that. "
            raise Refusal(message + "Choose another destination.", self.site.source, unit.line)
        return sorted({*facts.bindings.binders.get(name, [])[-1:], *callers})

    def _check_timing(self) -> None:
        """A package runs before all its modules, so what acts on them or samples them can't move up into it."""
        facts = self.site.facts
        ordered = {unit.index for pair in facts.order for unit in pair} & facts.traits.observing
        for unit in self.site.units[self.path] if self.is_parent else ():
            if unit.index in facts.traits.acting or unit.index in ordered:
                message = f"`{unit.label}` reads or changes shared state as it is defined, and in {self.path} it would "
                raise Refusal(
                    f"{message}run before the rest of the package. Choose another destination.", facts.path, unit.line
                )

    def _check_circular(self) -> None:
        for name, origin in self.circular:
            early = self._first_use({name}) is not None or origin.guard or origin.alias.name == "*"
            if early or not self.site.placement.options.late_imports:
                way_out = "" if early else "Use `--late-imports` to put that import last, or "
                raise Refusal(
                    f"`{next(iter(self.arriving), name)}` can't move here: that makes the cycle {self.site.source} -> "
                    f"{self.path} -> {self.site.source}, as this line imports `{name}`. "
                    + (f"{way_out}move" if way_out else "Even `--late-imports` can't put that off; move")
                    + f" `{name}` as well, or choose another destination.",
                    self.path,
                    origin.node.lineno,
                )

    def _first_use(self, names: set[str]) -> Unit | None:
        """The first unit that may need one of the names at import time, itself or through this module's functions."""
        needing = set(names)
        for unit in self.units:
            at_import = {ref.name for ref in unit.scan.bodies[AT_IMPORT].references if ref.when is When.IMPORT}
            if not is_main_guard(unit.node) and at_import & (names if unit.kind is Kind.CLASS else needing):
                return unit
            if any(reference.name in needing for reference in unit.scan.references if reference.when is When.CALL):
                needing.update(unit.scan.binds)
        return None

    def rewritten(self, wiring: Wiring, importer_edits: list[Edit]) -> bytes:
        site, source = self.site, self.source
        user = self._first_user()
        at_hand = AtHand(wiring, self.path, self.units[: user.index] if user else self.units, self.bindings)
        piece = Piece(wiring, self.path, self._met(wiring) | at_hand.met)
        self._check_clashes(wiring, piece, at_hand)
        for index, own in at_hand.edits.items():
            wiring.bodies.edits[index] += own
        edits = self._drop_imports(piece)
        paragraphs = "\n".join(piece.imports())
        edits += self._header_edits(paragraphs)
        put_last = "".join(f"{_reworded(origin)}  # noqa: E402\n" for _, origin in self.circular)
        above, below = (
            Chunk("".join(f"{name} = {original}\n" for name, original in names.items()).encode(), 2)
            for names in (at_hand.renamed, self._renamed())
        )
        edits += self._body_edits(join(site, [above, *piece.body(), below]), piece.foot(put_last).text, wiring)
        text = splice(source.data, [*edits, *self._sparing_fallbacks(importer_edits)])
        return source.encode(text if source.data[:1].isspace() else text.lstrip(b"\r\n"))

    def _drop_imports(self, piece: Piece) -> list[Edit]:
        """Removes the imports of what arrives, and those that go to the foot."""
        leaving: dict[Import, list[ast.alias]] = defaultdict(list)
        for _, origin in (*self.own_now, *self.circular):
            if origin.alias.name != "*":
                leaving[origin.node].append(origin.alias)
        gone = {node for node, aliases in leaving.items() if set(aliases) == set(node.names)}
        emptied = [unit for unit in self.units if self._holds_only(unit, gone)]
        edits = [self._without_block(unit) for unit in emptied]
        for node, aliases in leaving.items():
            if not any(node in unit.scan.bodies[AT_IMPORT].imports for unit in emptied):
                edits += remove_aliases(self.source, node, aliases)
        kept = (unit for unit in (*self.units, *self.site.units[self.path]) if unit not in emptied)
        is_read = piece.typing_block or any(ref.name == _MARKER for unit in kept for ref in unit.scan.references)
        for origin in self.bindings.imported.get(_MARKER, ()) if emptied and not is_read else ():
            edits += noqa_edit(self.source, origin.node, "F401")
        return edits

    def _holds_only(self, unit: Unit, imports: Set[ast.stmt]) -> bool:
        """Whether it is a `TYPE_CHECKING` block with nothing in it but some of these."""
        node = unit.node
        return is_type_checking(node) and not node.orelse and imports >= set(node.body)

    def _without_block(self, unit: Unit) -> Edit:
        """Its comments are left; if it has none, the blank lines above it go too."""
        comments = re.findall(rb"#[^\r\n]*", self.source.data[unit.lead : unit.end])
        start = self.units[unit.index - 1].end if unit.index and not comments else unit.lead
        return Edit(start, unit.end, b"".join(comment + self.source.newline for comment in comments))

    def _renamed(self) -> dict[str, str]:
        """The arriving names that this module imports under another, by that other name."""
        return {name: original for name, origin in self.own_now if (original := self._imported_name(origin)) != name}

    def _sparing_fallbacks(self, edits: list[Edit]) -> list[Edit]:
        """A function that may bind an arriving name in another way too keeps its import: the name is local there."""
        starts = self.source.line_starts
        spared = [
            (starts[node.lineno - 1], starts[node.end_lineno or node.lineno])
            for unit in (self.units if edits else ())
            for key, body in unit.scan.bodies.items()
            for node in (body.imports if key != AT_IMPORT else ())
            if isinstance(node, ast.ImportFrom) and _must_stay(unit, node, self.arriving.keys())
        ]
        return [
            edit
            for edit in edits
            if not any(start <= edit.start and edit.end <= end and edit[:2] != (start, start) for start, end in spared)
        ]

    def _met(self, wiring: Wiring) -> frozenset[str]:
        wants = wiring.wants.of[self.path]
        helpers = {"TYPE_CHECKING", "_os"} & self.bindings.imported.keys()
        return frozenset({name for name, want in wants.items() if self._has(want)} | helpers)

    def _has(self, want: Want) -> bool:
        own = self.bindings.imported.get(want.name, [])
        if want.home is not None:
            module = self.site.names[want.home]
            return any(origin.target in (f"{module}.{want.name}", module) for origin in own) and self._runs(want)
        origins = needed_origins(self.site, want.name, [reference for _, reference in want.uses])
        if origins[-1].target == f"{self.site.names[self.path]}.{want.name}" and want.name in self.bindings.presence:
            return True
        targets = {origin.target for origin in own}
        through_source = f"{self.site.facts.module}.{want.name}" in targets
        return (through_source or {origin.target for origin in origins} <= targets) and self._runs(want)

    def _runs(self, want: Want) -> bool:
        ours = self.site.facts.bindings.presence.get(want.name)
        return self.bindings.presence[want.name] is not Presence.TYPING or ours is Presence.TYPING

    def _check_clashes(self, wiring: Wiring, piece: Piece, at_hand: AtHand) -> None:
        self._check_writes()
        self._check_pinned_name()
        for name, unit, problem in self._clashes(wiring, piece, at_hand):
            raise Refusal(
                f"`{unit.label}` can't move to {self.path}: {problem}. Remove or rename that `{name}` first, or "
                "choose another destination.",
                self.site.source,
                unit.line,
            )

    def _check_writes(self) -> None:
        """An assignment to the source's name while this module loads would be undone by the moved definition."""
        for name, writes in self.site.facts.outside.writes_by_name().items():
            lines = [write.line for importer, write in writes if importer.path == self.path and name in self.arriving]
            for line in lines:
                unit = next(unit for unit in reversed(self.units) if unit.line <= line)
                if unit.kind not in (Kind.FUNCTION, Kind.CLASS) or self._first_use(set(unit.scan.binds)):
                    raise Refusal(
                        f"`{name}` can't move to {self.path}: {self.path}:{line} replaces it while that module loads, "
                        "and the moved definition would undo that. Choose another destination.",
                        self.site.source,
                        self.arriving[name].line,
                    )

    def _check_pinned_name(self) -> None:
        """Definitions take the `__name__` that is in force where they land."""
        pins = [unit for unit in self.units if tuple(unit.scan.binds) == ("__name__",)]
        values = [(unit, string_value(getattr(unit.node, "value", None))) for unit in pins]
        for pin, value in [(unit, value) for unit, value in values if value][-1:]:
            for unit in self.site.units[self.path] if value != old_name(self.site) else ():
                if unit.kind in (Kind.FUNCTION, Kind.CLASS) and not keeps_module_name(self.site, unit):
                    raise Refusal(
                        f"`{unit.label}` would take the module name `{value}` from {self.path}:{pin.line}. Use "
                        "`--keep-module-names`, or choose another destination.",
                        self.site.source,
                        unit.line,
                    )

    def _clashes(self, wiring: Wiring, piece: Piece, at_hand: AtHand) -> Iterator[tuple[str, Unit, str]]:
        first = self.site.units[self.path][0]
        new = {want.name: want.uses[0][0] if want.uses else first for want in piece.wants} | self.arriving
        new |= {name: wiring.wants.of[self.path][name].uses[0][0] for name in at_hand.renamed}
        new = {name: unit for name, unit in new.items() if name not in at_hand.repeated}
        for name, origin in self.own_now:
            if origin.guard and not is_type_checking(origin.guard):
                yield (
                    name,
                    self.arriving[self._imported_name(origin)],
                    f"{self._place(name)} has a fallback for `{name}`",
                )
        yield from ((name, new[name], problem) for name, problem in self._leaks(set(new)))
        for name, original in self._renamed().items():
            is_rebound = original in self.site.facts.bindings.rebinders
            if name in new or is_rebound or len(self.bindings.imported.get(name, ())) != 1:
                yield name, self.arriving[original], f"{self._place(name)} imports it as `{name}`"
        unbound = {ref.name: ref.line for unit in self.units for ref in unit.scan.references}
        for name, unit in new.items():
            if name in self.bindings.presence:
                if name not in dict(self.own_now) and not self._means_the_same(name):
                    at_hand.refuse_lookalike(name, unit)
                    yield name, unit, f"{self._place(name)} has a `{name}` of its own"
            elif name in unbound:
                yield name, unit, f"`{name}` means something else at {self.path}:{unbound[name]}"
        for want in piece.wants:
            origins = self.site.facts.bindings.imported.get(want.name, []) if want.home is None else []
            is_own = bool(origins) and origins[-1].target.rpartition(".")[0] == self.site.names[self.path]
            if is_own and not self.site.project.modules.find(origins[-1].target, self.path):
                yield want.name, new[want.name], f"`{want.name}` is its `{origins[-1].alias.name}` under another name"
        for name in wiring.wants.of[self.path].keys() & self.bindings.imported.keys():
            ours, theirs = self.site.facts.bindings.imported.get(name, []), self.bindings.imported[name]
            if (
                ours
                and all(isinstance(each.guard, ast.Try) for each in ours)
                and not any(each.guard for each in theirs)
            ):
                yield name, first, f"the source can do without `{name}`, and {self._place(name)} can't"
        for name in wiring.wants.unknown[self.path] & self.bindings.presence.keys():
            reader = next(unit for unit in self.site.units[self.path] if name in (r.name for r in unit.scan.references))
            yield name, reader, f"{self._place(name)} binds `{name}`, which the moved code doesn't mean by it"
        for name in self.site.facts.outside.writes_by_name().keys() & piece.met & unbound.keys():
            yield (
                name,
                first,
                f"`{name}` is patched in the source, and the patch would reach {self.path}:{unbound[name]}",
            )

    def _leaks(self, names: set[str]) -> Iterator[tuple[str, str]]:
        """New public names reach whoever takes all of this module's, and may replace their own."""
        word = self.site.names[self.path].rpartition(".")[2]
        fresh = sorted(name for name in names - self.bindings.presence.keys() if not name.startswith("_"))
        for path in self.site.project.mentioning(f"{word} import *") if "__all__" not in self.bindings.binders else ():
            text = self.site.project.read(path) or b""
            for name in fresh if path != self.site.source else ():
                if re.search(rf"(?m)^((def|class) +{name}\b|{name} *=|(from|import) .* {name}\b)".encode(), text):
                    yield name, f"{path} imports `*` from it, and has a `{name}` of its own"

    def _means_the_same(self, name: str) -> bool:
        ours, theirs = self.site.facts.bindings.imported.get(name), self.bindings.imported.get(name)
        return bool(ours and theirs) and {each.meaning for each in ours or ()} == {
            each.meaning for each in theirs or ()
        }

    def _place(self, name: str) -> str:
        binders = self.bindings.binders.get(name) or self.bindings.rebinders[name]
        return f"{self.path}:{self.units[binders[0]].line}"

    def _header_edits(self, imports: str) -> list[Edit]:
        style = Style.of(self.source)
        header = next((unit.index for unit in self.units if unit.kind in (Kind.FUNCTION, Kind.CLASS)), len(self.units))
        preamble = [unit for unit in self.units if unit.kind is Kind.PREAMBLE]
        header = header if self.source_import is None else min(header, self.source_import)
        plain = [unit for unit in self.units[:header] if unit.kind is Kind.IMPORT]
        top = preamble[-1].end if preamble else self.units[0].lead if self.units else len(self.source.data)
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
        return any(self.source.span(origin.node)[0] == edit.start for _, origin in self.from_source)

    def _paragraph(self, offset: int, text: bytes, apart: bool, room: int = 1) -> Edit:
        data, newline = self.source.data, self.source.newline
        before = data[:offset]
        unended = newline if before and not before.endswith((b"\n", b"\r")) else b""
        above = room - (len(re.findall(rb"\r\n|\n|\r", before[len(before.rstrip()) :] + unended)) - 1)
        below = 2 if apart and data[offset:].strip() and self.source.line(self.source.line_at(offset)).strip() else 0
        return Edit(offset, offset, unended + newline * (above if apart and before else 0) + text + newline * below)

    def _needs_future(self) -> bool:
        """Postponing annotations changes what they evaluate to, so the two sides must agree where it shows."""
        source = self.site.facts.source
        ours, theirs = (postpones_annotations(each.tree) for each in (source, self.source))
        annotated = next((unit for unit in self.site.units[self.path] if _is_annotated(unit.nodes)), None)
        if ours == theirs or annotated is None:
            return False
        if ours and not _is_annotated((self.source.tree,)):
            return True
        raise Refusal(
            f"`{annotated.label}` has annotations, and only {source.path if ours else self.path} has `{_FUTURE}`, so "
            f"their meaning would change. Add that line to {self.path if ours else source.path} first, or choose "
            "another destination.",
            source.path,
            annotated.line,
        )

    def _first_user(self) -> Unit | None:
        """The unit that the moved code must stand above."""
        user = self._first_use({name for name, _ in self.own_now})
        if self.source_import is not None and (not user or self.source_import < user.index):
            return self.units[self.source_import]
        return user

    def _body_edits(self, body: bytes, foot: bytes, wiring: Wiring) -> list[Edit]:
        guard = next((unit for unit in self.units if is_main_guard(unit.node)), None)
        user = self._first_user()
        if not body and not foot:
            return []
        if user:
            self._check_ready_before(user, wiring)
        end = guard.lead if guard else len(self.source.data)
        newline = self.source.newline
        body, foot = (b"".join(line + newline for line in text.splitlines()) for text in (body, foot))
        if not user:
            return [self._paragraph(end, body + (newline * 2 + foot if foot else b""), True, 2)]
        return [self._paragraph(user.lead, body, True, 2), *([self._paragraph(end, foot, True, 2)] if foot else [])]

    def _check_ready_before(self, user: Unit, wiring: Wiring) -> None:
        for want in wiring.wants.of[self.path].values():
            if want.at_import and want.uses and self.bindings.binders.get(want.name, [-1])[0] >= user.index:
                unit = want.uses[0][0]
                message = f"`{unit.label}` needs {self._place(want.name)} first, yet {self.path}:{user.line} needs it "
                raise Refusal(message + "before that. Choose another destination.", self.site.source, unit.line)


def _must_stay(unit: Unit, node: ast.ImportFrom, arriving: Set[str]) -> bool:
    names = {bound_name(alias) for alias in node.names if alias.name in arriving}
    if not names:
        return False
    attempts = (each for each in ast.walk(unit.node) if isinstance(each, ast.Try | ast.TryStar))
    return any(node in each.body for each in attempts) or bool(names & bound_within(unit, but=node))


def _reworded(origin: Origin) -> str:
    if isinstance(origin.node, ast.Import):
        return f"import {spell_alias(origin.alias)}"
    return f"from {'.' * origin.node.level}{origin.node.module or ''} import {spell_alias(origin.alias)}"


def _is_annotated(nodes: tuple[ast.AST, ...]) -> bool:
    inner = (node for top in nodes for node in ast.walk(top))
    return any(node.returns if isinstance(node, Function) else getattr(node, "annotation", None) for node in inner)
