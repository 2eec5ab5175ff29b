"""Points one file's imports, and the names that they bind, at the new place."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from splitter.model.exports import star_exports
from splitter.model.references import Import
from splitter.model.statements import bound_name
from splitter.project.modules import absolute_name, is_within, leaf_of, parent_of, top_of
from splitter.project.source import Edit
from splitter.relocation.naming import Naming, Renaming
from splitter.relocation.outline import Chain, Outline
from splitter.rewrite.import_edits import ImportEditor
from splitter.rewrite.rendering import ImportClause, spell_module, written_module


class Importer:
    """`wanted` holds the dotted names that any file reaches for, such as `app.helper`: those bindings must stay."""

    def __init__(
        self, naming: Naming, outline: Outline, renaming: Renaming, wanted: set[str], editor: ImportEditor
    ) -> None:
        self._naming = naming
        self._outline = outline
        self._source = outline.source
        self._renaming = renaming
        self._old, self._new = renaming
        self._package = naming.package_after(outline.source.path)
        self._module = naming.project.modules.name_of(outline.source.path)
        self._wanted = wanted
        self._editor = editor

    def edits(self) -> list[Edit]:
        """Retargets the imports through the editor, and returns the edits to the names that they bind."""
        edits = [edit for chain in self._outline.chains for edit in self._follow_chain(chain)]
        for statement in self._outline.imports:
            if isinstance(statement, ast.Import):
                self._follow_import(statement)
            else:
                self._follow_from(statement)
        return edits

    def keep_attribute(self) -> list[Edit]:
        """Binds, in the old package's `__init__.py`, what importing the module used to bind there."""
        clause = self._binding(leaf_of(self._old), relative=True)
        for statement in self._outline.imports:
            names = [self._outline.meaning(alias) for alias in statement.names]
            if statement in self._source.tree.body and any(is_within(name, self._old) for name in names):
                self._editor.add_after(statement, clause)
                return []
        data, newline = self._source.data, self._source.newline
        lead = b"" if not data or data.endswith((b"\n", b"\r")) else newline
        return [Edit(len(data), len(data), lead + clause.statement.encode() + newline)]

    def _binding(self, name: str, relative: bool = False) -> ImportClause:
        """The import that binds the moved module to `name`."""
        return ImportClause.for_module(self._new, name, self._package, relative)

    def _is_free(self, name: str) -> bool:
        nodes = self._outline.bindings.get(name, ())
        if not nodes:
            return all(node.id != name for node in self._outline.names)
        return all(isinstance(node, ast.alias) and self._outline.meaning(node) == name for node in nodes)

    @cached_property
    def _full_spelling(self) -> str:
        """How the file can name the module after a plain import of it."""
        if self._is_free(top_of(self._new)) or top_of(self._new) == top_of(self._old):
            return self._new
        name = self._new.replace(".", "_")
        while re.search(rb"\b%b\b" % name.encode(), self._source.data):
            name += "_"
        return name

    def _plain_imports(self, module: str) -> list[ImportClause]:
        """The imports that make `_full_spelling` reach a module."""
        if self._full_spelling == self._new:
            return [ImportClause("", module)]
        below = [] if module == self._new else [ImportClause("", module, f"_{module.replace('.', '_')}")]
        return [ImportClause("", self._new, self._full_spelling), *below]

    @cached_property
    def _new_local_name(self) -> str | None:
        """What the file will call the module that it called by its old last name; `None` keeps that as an alias."""
        name, outline = leaf_of(self._old), self._outline
        nodes = outline.bindings.get(name, ())
        aliases = [node for node in nodes if isinstance(node, ast.alias) and not node.asname]
        if not aliases or len(aliases) < len(nodes) or any(outline.meaning(alias) != self._old for alias in aliases):
            return None
        if self._naming.is_hidden or self._may_be_seen_by_name(name, aliases):
            return None
        if any("." in alias.name for alias in aliases):
            return self._new if self._full_spelling == self._new else None
        leaf = leaf_of(self._new)
        return leaf if leaf not in outline.bindings and self._is_free(leaf) and not self._star_may_bind(leaf) else None

    def _may_be_seen_by_name(self, name: str, aliases: list[ast.alias]) -> bool:
        """Other files, or text that is not rewritten, may know a binding by this name."""
        outline, word = self._outline, re.escape(name.encode())
        # Type comments and doctests; `f"{name=}"`; declarations.
        in_text = rb"(# *type:|>>>|\.\.\. ).*\b%b\b|\b%b *= *[}!:]|\b(global|nonlocal) .*\b%b\b" % (word, word, word)
        return (
            self._source.path.endswith("__init__.py")
            or f"{self._module}.{name}" in self._wanted
            or name in outline.listed_in_all
            or any(node.id in ("globals", "locals", "eval", "exec") for node in outline.names)
            or any(isinstance(outline.scope_of(alias), ast.ClassDef) for alias in aliases)
            or bool(re.search(in_text, self._source.data))
        )

    def _star_may_bind(self, name: str) -> bool:
        stars = (one for one in self._outline.imports if isinstance(one, ast.ImportFrom) and one.names[0].name == "*")
        exports = (star_exports(self._naming.project, self._source.path, star) for star in stars)
        return any(found is None or name in found.names for found in exports)

    def _passes_through(self, chain: Chain, alias: ast.alias) -> bool:
        """The chain starts at a package above the module, and goes down to it."""
        base = self._outline.meaning(alias)
        reaches = is_within(".".join([base, *chain.parts[1:]]), self._old)
        return reaches and not is_within(base, self._old) and not self._naming.is_hidden

    def _follow_chain(self, chain: Chain) -> Iterator[Edit]:
        if self._old == self._new:
            return
        if chain.parts[0] == leaf_of(self._old) and self._new_local_name:
            yield Edit(*self._outline.checked_span(chain, 1), self._new_local_name.encode())
            return
        aliases = [alias for alias in chain.aliases if self._passes_through(chain, alias)]
        if not aliases:
            return
        base = self._outline.meaning(aliases[0])
        span = self._outline.checked_span(chain, self._old.count(".") - base.count(".") + 1)
        if is_within(self._new, base):
            yield Edit(*span, (chain.parts[0] + self._new[len(base) :]).encode())
            return
        yield Edit(*span, self._full_spelling.encode())
        if not any(is_within(alias.name, self._old) for alias in aliases):
            for alias in aliases[:1] if self._outline.statement_of(aliases[0]) in self._source.tree.body else aliases:
                self._add(self._outline.statement_of(alias), self._plain_imports(self._new))

    def _follow_import(self, statement: ast.Import) -> None:
        for alias in statement.names:
            if is_within(alias.name, self._old) and self._old != self._new:
                first, *more = self._imports_for(alias)
                self._retarget(statement, alias, first)
                self._add(statement, more)

    def _retarget(self, statement: Import, alias: ast.alias, clause: ImportClause) -> None:
        if clause != ImportClause.of(statement, alias) and self._source.path not in self._naming.route.files:
            self._naming.check_reach(self._source.path, self._renaming, statement.lineno)
        self._editor.retarget(statement, alias, clause)

    def _add(self, statement: Import, clauses: list[ImportClause]) -> None:
        for clause in clauses:
            self._editor.add_after(statement, clause)

    def _imports_for(self, alias: ast.alias) -> list[ImportClause]:
        """The imports that take the place of `import alias`."""
        module = self._renaming.apply(alias.name)
        if alias.asname:
            return [ImportClause("", module, alias.asname)]
        if "." in self._old:
            return [*self._plain_imports(module), *(ImportClause("", name) for name in self._still_needed(alias))]
        if self._new_local_name == self._new:
            return [ImportClause("", module)]
        binding = self._binding(self._new_local_name or self._old)
        return [binding, *(self._plain_imports(module)[-1:] if module != self._new else [])]

    def _still_needed(self, alias: ast.alias) -> list[str]:
        """`import a.b.c` also loaded `a.b` and bound `a`, which other code may rely on."""
        chains = (chain for chain in self._outline.chains if alias in chain.aliases)
        used = [".".join(chain.parts) for chain in chains if not self._passes_through(chain, alias)]
        if f"{self._module}.{top_of(self._old)}" in self._wanted:
            used.append(top_of(self._old))
        others = [node for node in self._outline.binders(bound_name(alias), alias) if isinstance(node, ast.alias)]
        loaded = [self._full_spelling, *(other.name for other in others if not is_within(other.name, self._old))]
        package = parent_of(self._old)
        while package and not any(is_within(name, package) for name in used):
            package = parent_of(package)
        return [package] if package and not any(is_within(name, package) for name in loaded) else []

    def _follow_from(self, statement: ast.ImportFrom) -> None:
        module = self._outline.module_of(statement)
        is_parent = module == parent_of(self._old) and self._old != self._new and not self._naming.is_hidden
        for alias in statement.names if module else ():
            target, name, asname = self._renaming.apply(module), alias.name, alias.asname
            if is_parent and name == leaf_of(self._old):
                bound = asname or self._new_local_name or name
                target, name = parent_of(self._new), leaf_of(self._new)
                asname = bound if asname or bound != name else None
            self._retarget(statement, alias, ImportClause(self._written(statement, target), name, asname))

    def _written(self, statement: ast.ImportFrom, module: str) -> str:
        """What a statement must have after `from` to reach a module from the file's new place."""
        if absolute_name(self._package, statement.level, statement.module) == module:
            return written_module(statement)
        return spell_module(module, self._package, bool(statement.level))
