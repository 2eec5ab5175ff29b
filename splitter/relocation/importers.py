"""Points one file's imports, and the names that they bind, at the new place."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from splitter.model.exports import star_exports
from splitter.model.imported_names import ImportedName
from splitter.model.references import Import
from splitter.model.statements import bound_name
from splitter.project.modules import is_within, leaf_of, parent_of, top_of
from splitter.project.source import Edit
from splitter.relocation.naming import Naming, Renaming
from splitter.relocation.references import Chain, FileReferences
from splitter.rewrite.rendering import ImportClause
from splitter.rewrite.retargeting import Retargeter


class ImporterRewrite:
    """Rewrites one file for one of the module's names.

    `reached` holds the dotted names that any file reaches for, such as `app.helper`: those bindings must stay.
    """

    def __init__(
        self, naming: Naming, file: FileReferences, renaming: Renaming, reached: set[str], editor: Retargeter
    ) -> None:
        self._naming = naming
        self._file = file
        self._source = file.source
        self._renaming = renaming
        self._old, self._new = renaming
        self._package = naming.package_after(file.source.path)
        self._module = naming.project.modules.name_of(file.source.path)
        self._reached = reached
        self._editor = editor

    def edits(self) -> list[Edit]:
        """Retargets the imports through the editor, and returns the edits to the names that they bind."""
        edits = [edit for chain in self._file.chains for edit in self._follow_chain(chain)]
        for statement in self._file.statements:
            if isinstance(statement, ast.Import):
                self._follow_import(statement)
            else:
                self._follow_from(statement)
        return edits

    def keep_attribute(self) -> list[Edit]:
        """Binds, in the old package's `__init__.py`, what importing the module used to bind there."""
        clause = self._binding(leaf_of(self._old), relative=True)
        for statement in self._file.statements:
            names = [self._file.meaning(alias) for alias in statement.names]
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
        nodes = self._file.variables.bindings.get(name, ())
        if not nodes:
            return all(node.id != name for node in self._file.names)
        return all(self._file.meaning(node) == name for node in nodes)

    @cached_property
    def _full_name(self) -> str:
        """How the file can name the module after a plain import of it."""
        if top_of(self._new) == top_of(self._old) or self._is_free(top_of(self._new)):
            return self._new
        name = self._new.replace(".", "_")
        while re.search(rb"\b%b\b" % name.encode(), self._source.data):
            name += "_"
        return name

    def _plain_imports(self, module: str) -> list[ImportClause]:
        """The imports that make `_full_name` reach a module."""
        if self._full_name == self._new:
            return [ImportClause("", module)]
        below = [] if module == self._new else [ImportClause("", module, f"_{module.replace('.', '_')}")]
        return [ImportClause("", self._new, self._full_name), *below]

    @cached_property
    def _new_local_name(self) -> str | None:
        """What the file will call the module that it called by its old last name; `None` keeps that as an alias."""
        name, file = leaf_of(self._old), self._file
        nodes = file.variables.bindings.get(name, ())
        aliases = [node for node in nodes if isinstance(node, ast.alias) and not node.asname]
        if not aliases or len(aliases) < len(nodes) or any(file.meaning(alias) != self._old for alias in aliases):
            return None
        if self._naming.is_hidden or self._may_be_seen_by_name(name, aliases):
            return None
        if any("." in alias.name for alias in aliases):
            return self._new if self._full_name == self._new else None
        leaf = leaf_of(self._new)
        return (
            leaf
            if leaf not in file.variables.bindings and self._is_free(leaf) and not self._star_may_bind(leaf)
            else None
        )

    def _may_be_seen_by_name(self, name: str, aliases: list[ast.alias]) -> bool:
        """Whether other files, or text that is not rewritten, may know a binding by this name."""
        file, word = self._file, re.escape(name.encode())
        # Type comments and doctests; `f"{name=}"`; declarations.
        in_text = rb"(# *type:|>>>|\.\.\. ).*\b%b\b|\b%b *= *[}!:]|\b(global|nonlocal) .*\b%b\b" % (word, word, word)
        return (
            self._source.path.endswith("__init__.py")
            or f"{self._module}.{name}" in self._reached
            or name in file.listed_in_all
            or any(node.id in ("globals", "locals", "eval", "exec") for node in file.names)
            or any(file.variables.scope_kind(alias) == "class" for alias in aliases)
            or bool(re.search(in_text, self._source.data))
        )

    def _star_may_bind(self, name: str) -> bool:
        stars = (one for one in self._file.statements if isinstance(one, ast.ImportFrom) and one.names[0].name == "*")
        exports = (star_exports(self._naming.project, self._source.path, star) for star in stars)
        return any(found is None or name in found.names for found in exports)

    def _passes_through(self, chain: Chain, imported: ImportedName) -> bool:
        """Whether a chain starts at a package above the module, and goes down to it."""
        base = imported.meaning
        reaches = is_within(".".join([base, *chain.parts[1:]]), self._old)
        return reaches and not is_within(base, self._old) and not self._naming.is_hidden

    def _follow_chain(self, chain: Chain) -> Iterator[Edit]:
        if self._old == self._new:
            return
        if chain.parts[0] == leaf_of(self._old) and self._new_local_name:
            yield Edit(*self._file.checked_span(chain, 1), self._new_local_name.encode())
            return
        imports = [each for each in chain.imports if self._passes_through(chain, each)]
        if not imports:
            return
        base = imports[0].meaning
        span = self._file.checked_span(chain, self._old.count(".") - base.count(".") + 1)
        if is_within(self._new, base):
            yield Edit(*span, (chain.parts[0] + self._new[len(base) :]).encode())
            return
        yield Edit(*span, self._full_name.encode())
        if not any(is_within(each.target, self._old) for each in imports):
            statements = [each.statement for each in imports if each.statement]
            for statement in statements[:1] if statements[0] in self._source.tree.body else statements:
                self._add(statement, self._plain_imports(self._new))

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
        """The package that must now be imported by itself, since `import a.b.c` also loaded `a.b` and bound `a`."""
        imported = self._file.imports[alias]
        chains = (chain for chain in self._file.chains if imported in chain.imports)
        used = [".".join(chain.parts) for chain in chains if not self._passes_through(chain, imported)]
        if f"{self._module}.{top_of(self._old)}" in self._reached:
            used.append(top_of(self._old))
        others = [
            node for node in self._file.variables.binders(bound_name(alias), alias) if isinstance(node, ast.alias)
        ]
        loaded = [self._full_name, *(other.name for other in others if not is_within(other.name, self._old))]
        package = parent_of(self._old)
        while package and not any(is_within(name, package) for name in used):
            package = parent_of(package)
        return [package] if package and not any(is_within(name, package) for name in loaded) else []

    def _follow_from(self, statement: ast.ImportFrom) -> None:
        module = self._file.imports[statement.names[0]].module
        is_parent = module == parent_of(self._old) and self._old != self._new and not self._naming.is_hidden
        for alias in statement.names if not module.startswith(".") else ():
            target, name, asname = self._renaming.apply(module), alias.name, alias.asname
            if is_parent and name == leaf_of(self._old):
                bound = asname or self._new_local_name or name
                target, name = parent_of(self._new), leaf_of(self._new)
                asname = bound if asname or bound != name else None
            self._retarget(statement, alias, ImportClause(self._editor.module_text(statement, target), name, asname))
