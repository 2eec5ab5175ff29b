"""Applies the import editor to outlined modules and absolute imports."""

import ast
from collections.abc import Collection, Iterable
from dataclasses import replace

from splitter.carry.blocks import Block
from splitter.carry.drafts import FileDraft, Insertion, Spot
from splitter.carry.snapshot import OutlinedModule
from splitter.model.imported_names import ImportedName
from splitter.project.source import Edit, Source, splice
from splitter.rewrite.import_block import add_below_imports, add_import
from splitter.rewrite.import_edits import ImportEditor
from splitter.rewrite.rendering import ImportClause, Style, is_lazy, render_module


def clause_of(imported: ImportedName, package: str) -> ImportClause:
    """How a file in `package` writes an import."""
    if not imported.member:
        return ImportClause("", imported.module, imported.alias)
    return ImportClause(render_module(imported.module, package, imported.relative), imported.member, imported.alias)


def retargeting(
    source: Source, targets: Iterable[tuple[ImportedName, ImportedName | None]], package: str
) -> list[Edit]:
    """Edits that give each import its target, or drop it, for a file in `package`."""
    editor = ImportEditor(source)
    for old, new in targets:
        assert old.statement and old.node
        if new:
            editor.retarget(old.statement, old.node, clause_of(new, package))
        else:
            editor.remove(old.statement, [old.node])
    return editor.edits()


def retargeted(module: OutlinedModule, imports: Collection[ImportedName], target: str) -> bytes:
    """The file with some of its imports taken from another module."""
    targets = [(each, replace(each, module=target)) for each in imports]
    return splice(module.source.data, retargeting(module.source, targets, module.package))


def without(module: OutlinedModule, imports: Collection[ImportedName]) -> bytes:
    """The file without some of its imports, wherever they stand. A guard goes with the last import in it."""
    gone = {imported.node for imported in imports}
    draft = FileDraft(module.root)
    for block in dict.fromkeys(map(module.block_of, imports)):
        present, editor = module.imports_in(block), ImportEditor(module.source)
        if (block.kind == "import" or block.is_optional_import) and all(each.node in gone for each in present):
            draft.replace(block, None)
            continue
        for each in imports:
            if each.statement and each.node and block.holds(each.statement):
                editor.remove(each.statement, [each.node])
        draft.replace(block, splice(module.source.data, editor.edits(), block.start, block.end))
    return draft.render()


def with_import(module: OutlinedModule, imported: ImportedName, after: Block | None = None, join: bool = True) -> bytes:
    """The file with one more import: among those at its top, or else right after a given block.

    Without `join` it stays out of existing statements, where it could load a module before its turn.
    """
    source, clause = module.source, clause_of(imported, module.package)
    lazy = "lazy " * bool(imported.statement and is_lazy(imported.statement))
    if imported.for_typing or not (after or lazy):
        return splice(
            source.data, add_import(source, clause, module.package, for_typing=imported.for_typing, join=join)
        )
    if not after:
        return splice(source.data, [add_below_imports(source, f"{lazy}{clause.statement}\n")])
    for other in module.imports if join and not lazy and imported.member not in (None, "*") else ():
        fits = other.module == imported.module and not other.for_typing and other.member != "*"
        if fits and isinstance(other.statement, ast.ImportFrom) and not is_lazy(other.statement):
            editor = ImportEditor(source)
            editor.add_to(other.statement, clause._replace(module=clause_of(other, module.package).module))
            return splice(source.data, editor.edits())
    style = Style.of(source)
    text = style.from_import(clause.module, [clause.text]) if clause.module else f"{clause.statement}\n"
    draft = FileDraft(module.root)
    draft.insert(Spot(after, "after"), Insertion(style.render(lazy + text), b"\n\n" if after.is_code else b""))
    return draft.render()
