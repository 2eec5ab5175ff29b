"""The source's own imports, once some of their users have left: still offered, in a form that linters don't delete."""

import ast

from splitter.drafting.import_plan import ImportPlan
from splitter.model.references import AT_IMPORT, Import
from splitter.model.statements import bound_name, is_type_checking, nested_statements
from splitter.model.units import Kind, Unit
from splitter.project.source import Edit, Source, splice
from splitter.rewrite.import_edits import comment_on, noqa_edit, remove_aliases


class LeftImports:
    def __init__(self, import_plan: ImportPlan, listed: set[str], needs_marker: bool) -> None:
        """`listed`: the names in `__all__`. `needs_marker`: new text reads `TYPE_CHECKING`."""
        self.import_plan, self.context, self.facts = import_plan, import_plan.context, import_plan.context.facts
        staying = self.context.units[self.context.source]
        self.once_used = self.facts.names_read
        imported = self.facts.bindings.imported
        self.aliased = {imported[name][-1].meaning for name in self.once_used & imported.keys()}
        self.used = listed | {reference.name for unit in staying for reference in unit.scan.references}
        self.dropped = {unit.index for unit in staying if self._is_only_for_checkers(unit) and self._is_all_idle(unit)}
        kept = (unit for unit in staying if unit.index not in self.dropped)
        self.used = listed | {reference.name for unit in kept for reference in unit.scan.references}
        self.used |= {"TYPE_CHECKING"} if needs_marker else set()

    def text_of(self, unit: Unit) -> bytes:
        if unit.index in self.dropped:
            return b""
        text = self.import_plan.unit_text(unit)
        if unit.index not in self.facts.bindings.import_units:
            return text
        # Each pass reads the unit afresh, since the one before may have moved its text.
        source = Source(self.facts.path, text)
        if b"coding" in b"".join(text.splitlines()[:2]) and source.encoding != "utf-8":
            return text
        edits = []
        for node in _imports(source):
            if gone := [alias for alias in node.names if self._is_unwanted(unit, bound_name(alias))]:
                edits += remove_aliases(source, node, gone)
        source = Source(self.facts.path, splice(source.data, edits)) if edits else source
        if edits := self._one_a_line(source):
            source = Source(self.facts.path, splice(source.data, edits))
        idle = (node for node in _imports(source) if any(map(self._would_be_deleted, node.names)))
        return splice(source.data, [edit for node in idle for edit in noqa_edit(source, node, "F401")])

    def _one_a_line(self, source: Source) -> list[Edit]:
        """A sorter would part `import a, b`, and leave the comment that keeps them on one alone."""
        nodes = source.tree.body
        idle = any(self._would_be_deleted(alias) for node in nodes if isinstance(node, Import) for alias in node.names)
        if (
            not idle
            or not all(isinstance(node, Import) for node in nodes)
            or comment_on(source, nodes[-1].end_lineno or 1)
        ):
            return []
        lines = [
            line
            for node in nodes
            for line in (
                [b"import " + source.text(alias) for alias in node.names]
                if isinstance(node, ast.Import)
                else [source.text(node)]
            )
        ]
        whole = source.span(nodes[0])[0], source.span(nodes[-1])[1]
        return [Edit(*whole, self.context.style.newline.join(lines))] if len(lines) > 1 else []

    def _is_only_for_checkers(self, unit: Unit) -> bool:
        """A `TYPE_CHECKING` block offers nothing at run time. One with comments is left as it is."""
        node = unit.node
        if not is_type_checking(node) or node.orelse or not all(isinstance(each, Import) for each in node.body):
            return False
        return b"#" not in self.facts.source.data[unit.lead : unit.end]

    def _is_all_idle(self, unit: Unit) -> bool:
        aliases = (alias for node in unit.scan.bodies[AT_IMPORT].imports for alias in node.names)
        return all(map(self._would_be_deleted, aliases))

    def _is_unwanted(self, unit: Unit, name: str) -> bool:
        if unit.kind is Kind.IMPORT:
            return name in self.facts.bindings.seeds and self.context.path_defining(name) != self.context.source
        return self._is_only_for_checkers(unit) and name in self.once_used and name not in self.used

    def _would_be_deleted(self, alias: ast.alias) -> bool:
        name = bound_name(alias)
        if name in self.facts.bindings.seeds:
            return self.context.path_defining(name) != self.context.source
        is_loaded_for_others = "." in alias.name and any(
            each.startswith(f"{name}.") or each == name for each in self.aliased
        )
        return (name in self.once_used or is_loaded_for_others) and name not in self.used and alias.asname != alias.name


def _imports(source: Source) -> list[Import]:
    return [node for node in nested_statements(source.tree.body) if isinstance(node, Import)]
