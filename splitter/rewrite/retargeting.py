"""Points a file's imports, and the attributes that it reads through them, at other modules."""

import ast
from collections import Counter

from splitter.model.references import Import
from splitter.model.statements import bound_name, string_value
from splitter.model.text_search import nodes_mentioning
from splitter.project.modules import absolute_name, leaf_of
from splitter.project.source import Edit, Source
from splitter.rewrite.import_edits import ImportEditor
from splitter.rewrite.rendering import ImportClause, Style, render_module, written_module


class Retargeter(ImportEditor):
    """An import editor that takes absolute module names, and writes them as the file does.

    `package` is where the file ends up, so relative imports of a file that moves are rebased too.
    """

    def __init__(self, source: Source, package: str, join: bool = False, style: Style | None = None) -> None:
        super().__init__(source, join, style)
        self._package = package
        self._bound_modules: dict[tuple[str, Import], str | None] = {}

    def module_text(self, like: Import, module: str) -> str:
        """What follows `from` to reach a module: relative if `like` is, and as written if that still leads there."""
        level = getattr(like, "level", 0)
        if isinstance(like, ast.ImportFrom) and absolute_name(self._package, level, like.module) == module:
            return written_module(like)
        return render_module(module, self._package, relative=bool(level))

    def take_from(self, node: ast.ImportFrom, alias: ast.alias, module: str) -> None:
        self.set_module(node, self.module_text(node, module), [alias])

    def bind_module(self, module: str, like: Import) -> str | None:
        """A name that means a module wherever `like` has run, imported in its form. `None` if all are taken."""
        if (module, like) not in self._bound_modules:
            self._bound_modules[module, like] = self._bind_module(module, like)
        return self._bound_modules[module, like]

    def _bind_module(self, module: str, like: Import) -> str | None:
        earlier = [
            ImportClause.of(node, alias)
            for node in self._source.skim().body
            if isinstance(node, Import) and node.lineno <= like.lineno
            for alias in node.names
        ]
        others = {name for (other, _), name in self._bound_modules.items() if other != module}
        for name in (leaf_of(module), module.replace(".", "_"), f"{leaf_of(module)}_module"):
            clause = ImportClause.for_module(module, name, self._package, bool(getattr(like, "level", 0)))
            bindings = self._count_bindings(name)
            if bindings == 1 and {clause, ImportClause("", module, name)}.intersection(earlier):
                return name
            if name == leaf_of(module) and self._count_bindings("*"):
                continue  # The star import may bind that name.
            if not bindings and not self.mentions(name) and name not in others:
                is_plain = isinstance(like, ast.Import) and "." in module and any(each.asname for each in like.names)
                self.add_after(like, ImportClause("", module, name) if is_plain else clause)
                return name
        return None

    def replace(self, node: ast.expr, text: str) -> Edit:
        return Edit(*self._source.span(node), text.encode())

    def _count_bindings(self, name: str) -> int:
        found: Counter[str] = Counter()
        for node in nodes_mentioning(self._source, [name]):
            if isinstance(node, ast.alias):
                found[bound_name(node)] += 1
            elif isinstance(node, ast.Name):
                found[node.id] += not isinstance(node.ctx, ast.Load)
            else:
                found[getattr(node, "name", None) or getattr(node, "arg", None) or ""] += 1
        return found[name]


def lazy_modules(source: Source) -> dict[str, int]:
    """The modules that a file's `__lazy_modules__` lists, each with its line."""
    body = source.skim().body if b"__lazy_modules__" in source.data else []
    lists = (node for node in body if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign))
    listing = (node for node in lists if source.text(node).startswith(b"__lazy_modules__"))
    return {name: node.lineno for node in listing for each in ast.walk(node) if (name := string_value(each))}
