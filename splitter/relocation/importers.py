"""Points one file's imports, and the names that they bind, at the new place."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from splitter.model.exports import star_exports
from splitter.model.references import Import
from splitter.model.statements import bound_name
from splitter.project.modules import absolute_name, is_within, leaf_of, parent_of, top_of
from splitter.project.source import Edit
from splitter.relocation.naming import Naming, Renaming
from splitter.relocation.outline import Chain, Outline
from splitter.relocation.statements import add_after, comment_of, remove_aliases, spell_alias
from splitter.rewrite.import_edits import module_edit
from splitter.rewrite.rendering import spell_module


class Importer:
    """`wanted` holds the dotted names that any file reaches for, such as `app.helper`: those bindings must stay."""

    def __init__(self, naming: Naming, outline: Outline, renaming: Renaming, wanted: set[str]) -> None:
        self._naming = naming
        self._outline = outline
        self._source = outline.source
        self._renaming = renaming
        self._old, self._new = renaming
        self._package = naming.package_after(outline.source.path)
        self._module = naming.project.modules.name_of(outline.source.path)
        self._wanted = wanted
        self._added: dict[Import, dict[str, None]] = defaultdict(dict)

    def edits(self) -> list[Edit]:
        edits = [edit for chain in self._outline.chains for edit in self._follow_chain(chain)]
        for statement in self._outline.imports:
            made = self._follow_import(statement) if isinstance(statement, ast.Import) else self._follow_from(statement)
            made = [edit for edit in made if self._source.data[edit.start : edit.end] != edit.text]
            if made and self._source.path not in self._naming.route.files:
                self._naming.check_reach(self._source.path, self._renaming, statement.lineno)
            edits += [*made, *add_after(self._source, statement, self._added[statement])]
        return edits

    def keep_attribute(self) -> list[Edit]:
        """For the old package's `__init__.py`: bind what importing the module used to bind there."""
        text = self._binding(leaf_of(self._old), relative=True)
        for statement in self._outline.imports:
            names = [self._outline.meaning(alias) for alias in statement.names]
            if statement in self._source.tree.body and any(is_within(name, self._old) for name in names):
                return add_after(self._source, statement, [text])
        data, newline = self._source.data, self._source.newline
        lead = b"" if not data or data.endswith((b"\n", b"\r")) else newline
        return [Edit(len(data), len(data), lead + text.encode() + newline)]

    def _binding(self, name: str, relative: bool = False) -> str:
        """A statement that binds the moved module to `name`."""
        alias = spell_alias(leaf_of(self._new), None if name == leaf_of(self._new) else name)
        if "." not in self._new:
            return f"import {alias}"
        return f"from {spell_module(parent_of(self._new), self._package, relative)} import {alias}"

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

    def _plain_imports(self, module: str) -> list[str]:
        """What follows `import`, in each statement that makes `_full_spelling` reach a module."""
        if self._full_spelling == self._new:
            return [module]
        below = [] if module == self._new else [f"{module} as _{module.replace('.', '_')}"]
        return [f"{self._new} as {self._full_spelling}", *below]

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

    def _add(self, statement: Import, modules: list[str]) -> None:
        self._added[statement] |= dict.fromkeys(f"import {module}" for module in modules)

    def _follow_import(self, statement: ast.Import) -> list[Edit]:
        edits: list[Edit] = []
        leaving: list[ast.alias] = []
        for alias in statement.names:
            if not is_within(alias.name, self._old) or self._old == self._new:
                continue
            first, *more = self._imports_for(alias)
            if first.startswith("import "):
                edits.append(Edit(*self._source.span(alias), first.removeprefix("import ").encode()))
            elif len(leaving) + 1 == len(statement.names):
                edits = [Edit(*self._source.span(statement), first.encode())]
                leaving = []
            else:
                leaving.append(alias)
                more.insert(0, first)
            self._added[statement] |= dict.fromkeys(more)
        return edits + (remove_aliases(self._source, statement, leaving) if leaving else [])

    def _imports_for(self, alias: ast.alias) -> list[str]:
        """The statements that take the place of `import alias`."""
        module = self._renaming.apply(alias.name)
        if alias.asname:
            return [f"import {module} as {alias.asname}"]
        if "." in self._old:
            return [f"import {text}" for text in [*self._plain_imports(module), *self._still_needed(alias)]]
        if self._new_local_name == self._new:
            return [f"import {module}"]
        binding = self._binding(self._new_local_name or self._old)
        return [binding, *(f"import {text}" for text in self._plain_imports(module)[-1:] if module != self._new)]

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

    def _follow_from(self, statement: ast.ImportFrom) -> list[Edit]:
        module = self._outline.module_of(statement)
        if not module:
            return []
        is_parent = module == parent_of(self._old) and self._old != self._new and not self._naming.is_hidden
        moving = [alias for alias in statement.names if is_parent and alias.name == leaf_of(self._old)]
        if not moving:
            return self._set_module(statement, self._renaming.apply(module))
        bound = {alias: alias.asname or self._new_local_name or alias.name for alias in moving}
        all_move = len(moving) == len(statement.names)
        if "." in self._new and (all_move or parent_of(self._new) == module):
            leaf = leaf_of(self._new)
            names = [
                spell_alias(leaf, bound[alias] if alias.asname or bound[alias] != leaf else None) for alias in moving
            ]
            edits = [Edit(*self._source.span(alias), name.encode()) for alias, name in zip(moving, names, strict=True)]
            return edits + self._set_module(statement, parent_of(self._new))
        texts = [
            self._binding(bound[alias], bool(statement.level)) + comment_of(self._source, statement, alias)
            for alias in moving
        ]
        self._added[statement] |= dict.fromkeys(texts[1:] if all_move else texts)
        if all_move:
            return [Edit(*self._source.span(statement), texts[0].encode())]
        return remove_aliases(self._source, statement, moving) + self._set_module(statement, module)

    def _set_module(self, statement: ast.ImportFrom, module: str) -> list[Edit]:
        if absolute_name(self._package, statement.level, statement.module) == module:
            return []
        return [module_edit(self._source, statement, spell_module(module, self._package, bool(statement.level)))]
