"""Guards the imports of names that a module may lack: those bound under an `if` or a `try`, or deleted again.

In one file such a name fails only where it is read. An import of it from another file must not fail sooner.
"""

import ast

from splitter.carry import import_changes
from splitter.carry.blocks import Block
from splitter.carry.context import MergeContext
from splitter.carry.snapshot import Meaning, OutlinedModule
from splitter.model.imported_names import ImportedName
from splitter.model.statements import is_string_statement, target_names
from splitter.project.source import splice
from splitter.rewrite import import_edits
from splitter.rewrite.rendering import optional


def guard_imports(context: MergeContext, origin: str) -> None:
    """Make the group's imports of such names optional, where the import or the uncertainty is new."""
    group, result = context.group(origin), context.result
    for name in sorted(context.theirs.module(origin).uncertain) if len(group) > 1 else ():
        location = context.follow(Meaning(origin, name))
        if not location or not location.path or name not in result.module(location.path).uncertain:
            continue
        was_uncertain = name in context.ours.module(location.path).uncertain
        for path in group:
            left_alone = {block.key for block in context.ours.module(path).blocks} if was_uncertain else set()
            # Each edit makes a new module, so the imports are looked for afresh.
            while imported := _unguarded_import(context, path, location, left_alone):
                if not _guard(context, path, imported, location.path):
                    break


def is_never_left(module: OutlinedModule, name: str) -> bool:
    """Whether a name is deleted after its last binding, or is only annotated."""
    binders = [node for block in module.binders(name) for node in block.nodes if not is_string_statement(node)]
    if all(isinstance(node, ast.AnnAssign) and not node.value for node in binders):
        return True
    later = (node for node in module.source.tree.body if node.lineno >= binders[-1].lineno)
    return any(isinstance(node, ast.Delete) and name in target_names(node) for node in later)


def _unguarded_import(
    context: MergeContext, path: str, location: Meaning, left_alone: set[bytes]
) -> ImportedName | None:
    module = context.result.module(path)
    for block in module.blocks:
        if location.name.encode() not in block.key or block.key in left_alone:
            continue
        for imported in module.imports_in(block):
            is_of_name = imported.member == location.name and context.result.meaning_of(imported, path) == location
            if is_of_name and not imported.for_typing and not _is_tried(block, imported):
                return imported
    return None


def _is_tried(block: Block, imported: ImportedName) -> bool:
    nodes = (node for root in block.nodes for node in ast.walk(root))
    return any(isinstance(node, ast.Try) and imported.statement in node.body for node in nodes)


def _guard(context: MergeContext, path: str, imported: ImportedName, location: str) -> bool:
    """Whether it could be done. If not, the carry stops."""
    module, node = context.result.module(path), imported.statement
    assert node and imported.node and imported.member
    is_never_there = is_never_left(context.result.module(location), imported.member)
    if is_never_there and not module.reads(imported.name) and node in module.source.tree.body:
        context.result.write(path, import_changes.without(module, [imported]))
    elif is_never_there or not import_edits.has_own_lines(module.source, node):
        reason = f"{location} may not have `{imported.member}` to import. Move the code that uses it to that file."
        context.stop(path, node.lineno, reason)
        return False
    else:
        guarded = optional(f"{import_changes.clause_of(imported, module.package).statement}\n")
        edits = [import_edits.insert_after(module.source, node, guarded)]
        removal = import_edits.remove_aliases(module.source, node, [imported.node])
        edits += [edit._replace(end=min(edit.end, edits[0].start)) for edit in removal]  # The gap below stays.
        context.result.write(path, splice(module.source.data, edits))
    return True
