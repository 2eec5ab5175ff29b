"""Repeats, in another module, just those of the source's imports that the moved code needs."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.model.bindings import Origin
from splitter.model.library import is_standard
from splitter.model.references import Import, Reference
from splitter.model.statements import bound_name, is_flat_for_checkers, nested_statements
from splitter.project.source import splice
from splitter.rewrite.import_edits import comment_on, module_edit, tool_comment
from splitter.rewrite.rendering import guarded, is_lazy, render_alias, with_noqa

_NOQA_OF_THE_PLACE = re.compile(r"(?i)\s*#\s*noqa: *(F401|E402)(, *(F401|E402))?\s*$")


class Copy(NamedTuple):
    """An import statement or a whole guard, written with four spaces and `\\n`."""

    unit: int
    text: str
    for_checkers: bool = False


def submodules_loaded_elsewhere(context: MoveContext, name: str, references: list[Reference]) -> set[str]:
    """Finds the submodules that the code reads on `name`, and that only another import of the source loads."""
    own = context.facts.bindings.imported.get(name, [])
    if not own or any(origin.guard for origin in own):
        return set()
    meaning = own[-1].meaning
    below = [module for module in context.modules_imported if module.startswith(f"{meaning}.")]
    routes = {reference.attributes for reference in references} if below else set()
    reached = {".".join([meaning, *route[:end]]) for route in routes for end in range(1, len(route) + 1)}
    found = set()
    for module in below:
        while module.startswith(f"{meaning}.") and module != "os.path":
            if module in reached:
                found |= set() if any(f"{each.target}.".startswith(f"{module}.") for each in own) else {module}
                break
            module = module.rpartition(".")[0]
    return {module for module in found if module.partition(".")[0] not in context.facts.bindings.defined}


class Copier:
    """Collects origins for one module, then writes them in the source's order."""

    def __init__(self, context: MoveContext, path: str) -> None:
        self.context, self.path = context, path
        self.source = context.facts.source
        self.names: dict[Import, dict[str, ast.alias]] = defaultdict(dict)
        self.tops: dict[ast.stmt, int] = {}
        self.unread: set[Import] = set()

    def add(self, origins: Iterable[Origin], is_unread: bool = False) -> None:
        """Adds imports to copy. `is_unread`: they are there for their effect, or for a test runner."""
        for origin in origins:
            if is_unread and (origin.spelled or origin.alias not in self.names[origin.node].values()):
                self.unread.add(origin.node)
            alias = origin.alias
            clause = origin.spelled or (alias.name if alias.name == alias.asname else render_alias(alias))
            if renamed := self.context.renamings.get(self.path, {}).get(origin.spelled or bound_name(alias)):
                original = origin.spelled or alias.name
                clause = original if original == renamed else f"{original} as {renamed}"
            self.names[origin.node][clause] = alias
            self.tops[origin.guard or origin.node] = origin.unit

    def guard_references(self) -> list[Reference]:
        """Finds what the guards themselves read, such as `sys` for `sys.version_info`."""
        guards = [unit for top, unit in self.tops.items() if not isinstance(top, Import) and self._is_repeated(top)]
        return [reference for unit in guards for reference in self.context.facts.units[unit].scan.references]

    def _is_repeated(self, top: ast.stmt) -> bool:
        """Whether a statement is written out. Of a block for type checkers only the imports are."""
        return not is_flat_for_checkers(top) and self.tops[top] in self.context.facts.bindings.import_units

    def copies(self, extra_typing_name: str | None = None) -> list[Copy]:
        """Lists the statements to write. `extra_typing_name` joins an import from `typing`, or gets one."""
        found = []
        host = next((top for top in self.tops if getattr(top, "module", "") == "typing"), None)
        if extra_typing_name and isinstance(host, ast.ImportFrom) and "*" not in self.names[host]:
            self.names[host] = {extra_typing_name: ast.alias(extra_typing_name, None), **self.names[host]}
            extra_typing_name = None
        for top, unit in sorted(self.tops.items(), key=lambda pair: (pair[0].lineno, pair[0].col_offset)):
            if not self._is_repeated(top):
                inner = nested_statements([top])
                found += [Copy(unit, self._import(node), True) for node in inner if node in self.names]
            else:
                found.append(Copy(unit, self._statement(top)))
        if extra_typing_name:
            standard = [copy for copy in found if not copy.for_checkers and _is_standard_line(copy.text)]
            place = found.index(standard[-1]) + 1 if standard else 0
            found.insert(
                place, Copy(standard[-1].unit if standard else -1, f"from typing import {extra_typing_name}\n")
            )
        return found

    def _statement(self, node: ast.stmt) -> str:
        if isinstance(node, Import):
            return self._import(node) if node in self.names else ""
        if not any(inner in self.names for inner in nested_statements([node])):
            return self._fallback(node)
        if not isinstance(node, ast.If):
            return self._verbatim(node)
        test = self.source.text(node.test).decode()
        test = ast.unparse(node.test) if "\n" in test or "\r" in test else test
        body, otherwise = ("".join(map(self._statement, block)) for block in (node.body, node.orelse))
        text = guarded(test, body or "pass\n")
        if len(node.orelse) == 1 and otherwise.startswith("if "):
            return f"{text}el{otherwise}"
        return text + ("else:\n" + guarded("", otherwise).partition("\n")[2] if otherwise else "")

    def _fallback(self, node: ast.stmt) -> str:
        """Repeats `name = None`, for a name that is copied."""
        bound = {clause.split()[-1].partition(".")[0] for names in self.names.values() for clause in names}
        targets = [target.id for target in getattr(node, "targets", ()) if isinstance(target, ast.Name)]
        kept = [name for name in targets if name in bound]
        return f"{' = '.join(kept)} = None\n" if kept else ""

    def _verbatim(self, node: ast.stmt) -> str:
        source = self.source
        relative = (each for each in nested_statements([node]) if isinstance(each, ast.ImportFrom) and each.level)
        edits = [module_edit(source, each, self.context.rebased_module(self.path, each)) for each in relative]
        start, end = source.line_starts[node.lineno - 1], source.line_starts[node.end_lineno or node.lineno]
        lines = splice(source.data, edits, start, end).splitlines()
        return "".join(f"{line[node.col_offset :].decode()}\n" for line in lines)

    def _import(self, node: Import) -> str:
        names = list(self.names[node])
        comment = _NOQA_OF_THE_PLACE.sub("", tool_comment(self.source, node))
        comment = with_noqa(comment, "F401") if node in self.unread else comment
        if isinstance(node, ast.Import):
            listed = sorted(names, key=lambda name: node.names.index(self.names[node][name]))
            return "".join(f"{'lazy ' * is_lazy(node)}import {name}{comment}\n" for name in listed)
        order = {alias: number for number, alias in enumerate(node.names)}
        names.sort(key=lambda name: (order.get(self.names[node][name], -1), name))
        module = self.context.rebased_module(self.path, node)
        if "*" in names:
            return self.context.style.from_import(module, ["*"], with_noqa(comment, "F403"))
        shares_lines = len({alias.lineno for alias in node.names}) < len(node.names)
        beside = {name: self._comment_beside(node, self.names[node][name]) for name in names if not shares_lines}
        if any(beside.values()):
            rows = "".join(f"    {name},{text}\n" for name, text in beside.items())
            return f"{'lazy ' * is_lazy(node)}from {module} import ({comment}\n{rows})\n"
        return self.context.style.from_import(
            module, names, comment, packed=shares_lines and node.end_lineno != node.lineno, lazy=is_lazy(node)
        )

    def _comment_beside(self, node: Import, alias: ast.alias) -> str:
        """The comment of a name that has a line to itself."""
        has_own_line = alias in node.names and node.lineno < alias.lineno < (node.end_lineno or 0)
        return _NOQA_OF_THE_PLACE.sub("", comment_on(self.source, alias.lineno)) if has_own_line else ""


def _is_standard_line(text: str) -> bool:
    words = text.split()
    return words[0] in ("import", "from") and is_standard(words[1])


def in_paragraphs(context: MoveContext, copies: list[Copy]) -> str:
    """Joins copies, with a blank line wherever the source has one between them."""
    units, data = context.facts.units, context.facts.source.data
    text = ""
    for previous, copy in zip([None, *copies], copies, strict=False):
        if previous:
            between = data[units[max(previous.unit, 0)].end - 1 : units[copy.unit].start]
            is_block = any(not each.text.startswith(("import", "from", "lazy ")) for each in (previous, copy))
            apart = previous.unit < 0 or re.search(rb"\n[ \t\r]*\n", between)
            text += "\n" if is_block or apart else ""
        text += copy.text
    return text
