"""Names that a module doesn't always end up with: bound under an `if` or a `try`, or deleted again.

In one file such a name fails only where it is read. An import of it from another piece must not fail sooner.
"""

import ast

from splitter.carry import statements
from splitter.carry.crossing import Crossing
from splitter.carry.outline import Block
from splitter.carry.snapshot import Binding, Meaning, Module
from splitter.model.statements import target_names
from splitter.project.source import splice
from splitter.rewrite import import_edits
from splitter.rewrite.rendering import optional


def guard_imports(crossing: Crossing, origin: str) -> None:
    """Make the pieces' imports of such names optional, where the import or the uncertainty is new."""
    family, result = crossing.family(origin), crossing.result
    for name in sorted(crossing.theirs.module(origin).uncertain) if len(family) > 1 else ():
        home = crossing.follow(Meaning(origin, name))
        if not home or not home.path or name not in result.module(home.path).uncertain:
            continue
        was_uncertain = name in crossing.ours.module(home.path).uncertain
        for path in family:
            left_alone = {block.key for block in crossing.ours.module(path).blocks} if was_uncertain else set()
            # Each edit makes a new module, so the imports are looked for afresh.
            while binding := _unguarded_import(crossing, path, home, left_alone):
                if not _guard(crossing, path, binding, home.path):
                    break


def is_never_left(module: Module, name: str) -> bool:
    """Whether a name is deleted after its last binding, or is only annotated."""
    binders = [node for block in module.binders(name) for node in block.nodes]
    if all(isinstance(node, ast.AnnAssign) and not node.value for node in binders):
        return True
    later = (node for node in module.source.tree.body if node.lineno >= binders[-1].lineno)
    return any(isinstance(node, ast.Delete) and name in target_names(node) for node in later)


def _unguarded_import(crossing: Crossing, path: str, home: Meaning, left_alone: set[bytes]) -> Binding | None:
    module = crossing.result.module(path)
    for block in module.blocks:
        if home.name.encode() not in block.key or block.key in left_alone:
            continue
        for binding in module.bindings_in(block):
            is_of_name = binding.member == home.name and crossing.result.meaning_of(binding, path) == home
            if is_of_name and not binding.for_typing and not _is_tried(block, binding):
                return binding
    return None


def _is_tried(block: Block, binding: Binding) -> bool:
    nodes = (node for root in block.nodes for node in ast.walk(root))
    return any(isinstance(node, ast.Try) and binding.statement in node.body for node in nodes)


def _guard(crossing: Crossing, path: str, binding: Binding, home: str) -> bool:
    """Whether it could be done. If not, the carry stops."""
    module, node = crossing.result.module(path), binding.statement
    assert node and binding.node and binding.member
    is_never_there = is_never_left(crossing.result.module(home), binding.member)
    if is_never_there and not module.reads(binding.name) and node in module.source.tree.body:
        crossing.result.write(path, statements.without(module, [binding]))
    elif is_never_there or not import_edits.has_own_lines(module.source, node):
        reason = f"{home} may not have `{binding.member}` to import. Move the code that uses it to that file."
        crossing.stop(path, node.lineno, reason)
        return False
    else:
        guarded = optional(f"{statements.spell([binding], module.package)}\n")
        edits = import_edits.remove_aliases(module.source, node, [binding.node])
        edits.append(import_edits.insert_after(module.source, node, guarded))
        crossing.result.write(path, splice(module.source.data, edits))
    return True
