"""Reads and edits the lists of names that a module keeps: `__all__`, and the tuple that marks re-exports as used."""

import ast
from bisect import bisect

from splitter.carry.blocks import Block
from splitter.carry.drafts import FileDraft, Insertion, Spot
from splitter.carry.snapshot import OutlinedModule, Snapshot
from splitter.model.exports import declared_all
from splitter.model.statements import string_value
from splitter.rewrite.rendering import Style

ALL = "__all__"


def listed_names(module: OutlinedModule) -> list[str]:
    """The names in `__all__`, as far as they are written out."""
    blocks = [block for block in module.blocks if block.is_code and ALL.encode() in block.key]
    declared = declared_all([node for block in blocks for node in block.nodes if isinstance(node, ast.stmt)])
    return declared or [name for block in blocks for name in names_in(block) if name]


def names_in(listing: Block) -> list[str]:
    """Each entry of a literal that is a string or a bare name; the empty string for any other."""
    entries = (entry.nodes[0] for entry in listing.children if entry.kind == "entry")
    return [string_value(node) or getattr(node, "id", "") for node in entries]


def add_name(snapshot: Snapshot, path: str, variable: str, name: str, is_extra: bool = False) -> bool:
    """Add a name to a list, in its place if they are sorted. Returns whether there is such a plain list.

    An extra name goes with those that are added only for compatibility, if any are.
    """
    module = snapshot.module(path)
    additions = [block for block in module.blocks if block.label == f"{variable} +=" and block.children]
    listing = additions[-1] if is_extra and additions else module.definitions.get(variable)
    if not listing or not listing.display or not listing.body:
        return False
    entries, names = listing.children, names_in(listing)
    if name in (listed_names(module) if variable == ALL else names):
        return True
    if names == sorted(names) and (index := bisect(names, name)) < len(names):
        spot = Spot(entries[index], "before")
    else:
        spot = Spot(entries[-1], "after") if entries else Spot(listing, "inside")
    quote = "" if variable != ALL else "'" if b"'" in listing.key and b'"' not in listing.key else '"'
    text = f"{quote}{name}{quote},\n".encode()
    is_wrapped = listing.body.head.closes_line
    fits = not is_wrapped or len(module.source.line(spot.anchor.line) + text) <= Style.of(module.source).width
    draft = FileDraft(module.root)
    draft.insert(spot, Insertion(spot.anchor.indent + text, shares_line=fits))
    snapshot.write(path, draft.render())
    return True


def remove_name(snapshot: Snapshot, path: str, variable: str, name: str) -> None:
    """Take a name out of every statement that sets or extends a list. Only `__all__` may stay empty."""
    module = snapshot.module(path)
    draft = FileDraft(module.root)
    for block in module.blocks:
        if block.label in (variable, f"{variable} +=") and block.display:
            if names_in(block) == [name] and block.label != ALL:
                draft.replace(block, None)
                continue
            for entry, listed in zip(block.children, names_in(block), strict=True):
                if listed == name:
                    draft.replace(entry, None)
        elif variable == ALL and block.key == b"".join(_conditional_listing(name).split()):
            draft.replace(block, None)
    snapshot.write(path, draft.render())


def list_if_bound(snapshot: Snapshot, path: str, name: str) -> None:
    """List a name in `__all__` only when it is bound, since `import *` fails on one that isn't."""
    listing = snapshot.module(path).definitions.get(ALL)
    if not listing or not listing.display:
        return
    remove_name(snapshot, path, ALL, name)
    module = snapshot.module(path)
    draft = FileDraft(module.root)
    draft.insert(Spot(module.last_block or listing, "after"), Insertion(_conditional_listing(name), b"\n", b"\n"))
    snapshot.write(path, draft.render())


def _conditional_listing(name: str) -> bytes:
    return f'if "{name}" in globals():\n    __all__ += ("{name}",)\n'.encode()
