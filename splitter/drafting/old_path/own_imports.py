"""Edits the source's own imports once some of their users have left."""

import ast
import re
from collections.abc import Iterable, Set

from splitter.drafting.import_plan import ImportPlan
from splitter.model.outline import LICENCE, PRAGMA
from splitter.model.references import AT_IMPORT, Import
from splitter.model.statements import bound_name, is_flat_for_checkers, nested_statements
from splitter.model.units import Kind, Unit
from splitter.project.source import Edit, Source, splice
from splitter.rewrite.import_edits import comment_on, noqa_edit, remove_aliases
from splitter.rewrite.rendering import is_lazy, render_alias, written_module


class OwnImports:
    def __init__(self, import_plan: ImportPlan, staying: list[Unit], used: Set[str], dropped: Set[str]) -> None:
        """`used`: the names that `__all__` lists or generated code reads."""
        self.import_plan, self.context, self.facts = import_plan, import_plan.context, import_plan.context.facts
        self.dropped = dropped
        imported = self.facts.bindings.imported
        self._modules_read = {imported[name][-1].meaning for name in self.facts.names_read & imported.keys()}
        self.units = [unit for unit in staying if unit.index in self.facts.bindings.import_units]
        self.read = {*used, *(reference.name for unit in staying for reference in unit.scan.references)}
        implicit = self.read - _shown(staying) - used
        self._out_of_sight = implicit and implicit & _shown(self.facts.units)
        """The names that a linter sees used now, and won't afterwards, though `eval` may still look them up."""
        self.removed = {unit for unit in self.units if self._goes_whole(unit)}
        self.read = {*used, *(ref.name for unit in staying if unit not in self.removed for ref in unit.scan.references)}
        """The names that the module still reads."""

    def idle(self) -> list[list[str]]:
        """Lists, for each statement that stays, the names that a linter would now call unused."""
        found = []
        for unit in (unit for unit in self.units if unit not in self.removed):
            for node in unit.scan.bodies[AT_IMPORT].imports:
                names = [
                    bound_name(alias) for alias in node.names if self._is_idle(alias) and not self._goes(unit, alias)
                ]
                is_marked = re.search(r"(?i)noqa(:.*F401|\s*$)", comment_on(self.facts.source, node.lineno))
                found += [names] if names and not is_marked else []
        return found

    def text_of(self, unit: Unit, in_tuple: Set[str]) -> bytes:
        """Gives a staying unit's text. An idle name gets a `noqa`, unless it is `in_tuple`."""
        if unit in self.removed:
            return self._comments_on_the_file(unit)
        text = self.import_plan.unit_text(unit)
        if unit.index not in self.facts.bindings.import_units:
            return text
        # Each pass reads the unit afresh, since the one before may have moved its text.
        source = Source(self.facts.path, text)
        if b"coding" in b"".join(text.splitlines()[:2]) and source.encoding != "utf-8":
            return text
        edits = []
        for node in _imports(source):
            if gone := [alias for alias in node.names if self._goes(unit, alias)]:
                edits += self._without(source, node, gone)
        if edits:
            source = Source(self.facts.path, splice(source.data, edits))
        if self._to_mark(source, in_tuple) and (edits := self._one_a_line(source)):
            source = Source(self.facts.path, splice(source.data, edits))
        return splice(
            source.data, [e for node in self._to_mark(source, in_tuple) for e in noqa_edit(source, node, "F401")]
        )

    def _to_mark(self, source: Source, in_tuple: Set[str]) -> list[Import]:
        nodes = _imports(source)
        return [
            n for n in nodes if any(self._is_idle(alias) and bound_name(alias) not in in_tuple for alias in n.names)
        ]

    def _without(self, source: Source, node: Import, gone: list[ast.alias]) -> list[Edit]:
        """Removes names from a statement. One without comments is set afresh, since the rest may fit on a line."""
        kept = [render_alias(alias) for alias in node.names if alias not in gone]
        if isinstance(node, ast.Import) or not kept or node.col_offset or b"#" in source.text(node):
            return remove_aliases(source, node, gone, keep_comments=not self.dropped)
        style = self.context.style._replace(one_name_each=False)
        is_packed = 1 < len({alias.lineno for alias in node.names}) < len(node.names)
        text = style.from_import(written_module(node), kept, packed=is_packed, lazy=is_lazy(node))
        return [Edit(*source.span(node), style.render(text).rstrip())]

    def spare_lines(self) -> int:
        """Counts the lines that import only what no staying code reads."""
        source = self.context.units[self.context.source]
        code = (unit for unit in source if unit.index not in self.facts.traits.generated)
        idle = self.facts.names_read - {reference.name for unit in code for reference in unit.scan.references}
        count = 0
        for node in (n for unit in self.units if unit not in self.removed for n in unit.scan.bodies[AT_IMPORT].imports):
            needed = {alias.lineno for alias in node.names if bound_name(alias) not in idle}
            lines = {alias.lineno for alias in node.names} - needed
            count += len(lines) if needed else (node.end_lineno or node.lineno) - node.lineno + 1
        return count

    def _comments_on_the_file(self, unit: Unit) -> bytes:
        """Gives the comments above a removed import that are a licence or a pragma."""
        above = self.facts.source.data[unit.lead : self.facts.source.line_starts[unit.line - 1]]
        return above.rstrip() + self.context.style.newline if LICENCE.search(above) or PRAGMA.search(above) else b""

    def _one_a_line(self, source: Source) -> list[Edit]:
        """Parts `import a, b`, since a sorter would, and would leave a `noqa` on only one of them."""
        nodes = source.tree.body
        if not all(isinstance(node, Import) for node in nodes) or comment_on(source, nodes[-1].end_lineno or 1):
            return []
        lines = []
        for node in nodes:
            is_plain = isinstance(node, ast.Import) and source.text(node).startswith(b"import")
            aliases: list[ast.alias] = getattr(node, "names", [])
            lines += [b"import " + source.text(alias) for alias in aliases] if is_plain else [source.text(node)]
        whole = source.span(nodes[0])[0], source.span(nodes[-1])[1]
        return [Edit(*whole, self.context.style.newline.join(lines))] if len(lines) > 1 else []

    def _is_only_for_checkers(self, unit: Unit) -> bool:
        """Whether it is a `TYPE_CHECKING` block of imports, which exports nothing, with no comments to lose."""
        return is_flat_for_checkers(unit.node) and b"#" not in self.facts.source.data[unit.lead : unit.end]

    def _goes_whole(self, unit: Unit) -> bool:
        aliases = [alias for node in unit.scan.bodies[AT_IMPORT].imports for alias in node.names]
        if all(bound_name(alias) in self.dropped for alias in aliases):
            return True
        return self._is_only_for_checkers(unit) and all(map(self._is_idle, aliases))

    def _goes(self, unit: Unit, alias: ast.alias) -> bool:
        name = bound_name(alias)
        if unit.kind is Kind.IMPORT:
            is_replaced = name in self.facts.bindings.seeds and self.context.path_defining(name) != self.context.source
            return is_replaced or name in self.dropped
        return self._is_only_for_checkers(unit) and name in self.facts.names_read and name not in self.read

    def _is_idle(self, alias: ast.alias) -> bool:
        name = bound_name(alias)
        if name in self.facts.bindings.seeds:
            return self.context.path_defining(name) != self.context.source
        is_submodule = "." in alias.name and any(f"{each}.".startswith(f"{name}.") for each in self._modules_read)
        is_unread = name not in self.read or name in self._out_of_sight
        return (name in self.facts.names_read or is_submodule) and is_unread and alias.asname != alias.name


def _shown(units: Iterable[Unit]) -> set[str]:
    return {ref.name for unit in units for ref in unit.scan.references if not unit.is_implicit(ref)}


def _imports(source: Source) -> list[Import]:
    return [node for node in nested_statements(source.tree.body) if isinstance(node, Import)]
