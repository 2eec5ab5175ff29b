"""Moves entries out of a big literal: each chunk of them becomes a named literal, which the old one unpacks."""

import ast
from collections import Counter
from dataclasses import dataclass

from splitter.drafting.context import MoveContext
from splitter.drafting.outside_uses import why_all_are_taken
from splitter.facts.ordering import entries_in_fixed_order
from splitter.model.bindings import Presence
from splitter.model.exports import declared_all
from splitter.model.units import Unit
from splitter.planning.conflicts import Conflict
from splitter.project.source import Edit
from splitter.templates import boilerplate


@dataclass(frozen=True, eq=False)
class EntryChunk:
    literal: Unit
    entries: tuple[Unit, ...]
    destination: str
    name: str
    alias: str
    """Its name beside the literal, which is private if `import *` would see it."""
    is_deferred: bool

    @property
    def table(self) -> ast.expr | None:
        return self.entries[0].table

    @property
    def is_dict(self) -> bool:
        return isinstance(self.table, ast.Dict | ast.Call)

    @property
    def annotation(self) -> ast.expr | None:
        """The literal's own annotation, where it is the chunk's type too."""
        node = self.literal.node
        if not isinstance(node, ast.AnnAssign) or not isinstance(node.value, ast.List | ast.Dict):
            return None
        if node.value is not self.table:
            return None
        generic = isinstance(node.annotation, ast.Subscript) and node.annotation.lineno == node.annotation.end_lineno
        return node.annotation if generic and "Final" not in ast.unparse(node.annotation) else None


def find_chunks(context: MoveContext) -> list[EntryChunk]:
    chunks = []
    for literal in context.facts.units:
        groups = _groups(context, literal)
        is_hidden = bool(groups) and _hides_new_names(context, literal)
        totals = Counter(destination for destination, _ in groups)
        seen: Counter[str] = Counter()
        for destination, entries in groups:
            seen[destination] += 1
            topic = context.names[destination].rpartition(".")[2].strip("_")
            own = literal.label.strip("_")
            topic = topic.upper() if own.isupper() else topic
            name = topic if f"_{own}_" in f"_{topic}_" else f"{topic}_{own}"
            name = context.invent(name + (f"_{seen[destination]}" if totals[destination] > 1 else ""))
            deferred = literal.index in context.facts.links.deferred
            alias = name if is_hidden else context.invent(f"_{name}")
            chunks.append(EntryChunk(literal, tuple(entries), destination, name, alias, deferred))
    return chunks


def check_entries(context: MoveContext) -> Conflict | None:
    """Checks that no entry stays in the source while its literal leaves."""
    facts = context.facts
    for literal in (unit for unit in facts.units if unit.entries and not context.stays(unit.index)):
        if (entry := next(filter(context.stays, literal.entries), None)) is not None:
            reason = f"has the entry {facts.place(entry)}, which stays"
            message = f"`{literal.label}` can't move: it {reason}. Move that entry too, or leave both."
            return Conflict.about(facts, literal, message, reason)
    return None


def _hides_new_names(context: MoveContext, literal: Unit) -> bool:
    """Whether the literal's module can take a public name without anybody's `import *` or listing getting it."""
    facts, path = context.facts, context.path_of(literal.index)
    if path != context.source:
        return path not in context.existing
    if (
        facts.bindings.blind_stars
        or any(unit.scan.namespace_calls for unit in facts.units)
        or why_all_are_taken(context)
    ):
        return False
    if "__all__" in facts.bindings.binders:
        return declared_all(facts.source.tree.body) is not None
    if context.placement.options.tidy and not any("*" in each.taken for each in facts.outside.importers):
        return True
    # Such a package gets a literal `__all__`, to hide its new modules.
    is_certain = not any(p is Presence.MAYBE and name[0] != "_" for name, p in facts.bindings.presence.items())
    return is_certain and not context.source.endswith("__init__.py") and bool(context.new_submodules)


def _groups(context: MoveContext, literal: Unit) -> list[tuple[str, list[Unit]]]:
    groups: list[tuple[str, list[Unit]]] = []
    open_groups: dict[str, list[Unit]] = {}
    keys: set[str] = set()
    table = None
    regroup = context.placement.options.regroup
    fixed = entries_in_fixed_order(context.facts.traits.effects, literal.entries) if regroup and literal.entries else ()
    overrides = False
    for entry in (context.facts.units[index] for index in literal.entries):
        destination = context.path_of(entry.index)
        if entry.table is not table:
            table, open_groups = entry.table, {}
        is_dict = isinstance(table, ast.Dict)
        # In a dict a later key overrides an earlier one, so nothing is gathered across a repeat or a `**`.
        own_keys = {ast.dump(node) for node in entry.nodes[::2]} if is_dict else set()
        unpacks = is_dict and b"**" in context.facts.source.line(entry.line).lstrip()[:2]
        if unpacks or overrides or own_keys & keys or entry.index in fixed or not regroup:
            # A chunk stands where its first entry did, so only one without a gap ends right above this entry.
            group = open_groups.get(destination)
            open_groups = {destination: group} if group and group[0].index + len(group) == entry.index else {}
        keys |= own_keys
        overrides = unpacks
        if destination == context.path_of(literal.index):
            continue
        if destination not in open_groups:
            open_groups[destination] = []
            groups.append((destination, open_groups[destination]))
        open_groups[destination].append(entry)
    return groups


def literal_edits(context: MoveContext, chunks: list[EntryChunk]) -> list[Edit]:
    """Turns one literal's departed entries into a line for each of its chunks."""
    source = context.facts.source
    edits = []
    scattered = {each.table for each in chunks if each.entries[-1].index - each.entries[0].index >= len(each.entries)}
    for chunk in chunks:
        first = source.line(chunk.entries[0].line)
        margin = first[: len(first) - len(first.lstrip())]
        if chunk.table in scattered:
            scattered.remove(chunk.table)
            entries = (context.facts.units[index] for index in chunk.literal.entries)
            top = next(entry.start for entry in entries if entry.table is chunk.table)
            edits.append(Edit(top, top, context.style.render(f"{boilerplate.REGROUPED}\n", margin)))
        line = context.style.render(
            f"{'**' if chunk.is_dict else '*'}{chunk.alias}{'()' if chunk.is_deferred else ''},\n", margin
        )
        edits += [Edit(entry.start, entry.end, line if entry is chunk.entries[0] else b"") for entry in chunk.entries]
    return edits


def chunk_text(context: MoveContext, chunk: EntryChunk, entries: bytes) -> bytes:
    opening, closing = "{}" if chunk.is_dict else "[]"
    if isinstance(chunk.table, ast.Call):
        opening, closing = "dict(", ")"
    annotation = context.facts.source.text(chunk.annotation).decode() if chunk.annotation else ""
    if chunk.is_deferred:
        # On one line, so that the entries keep their indentation.
        head = context.comment(f"Called where `{chunk.literal.label}` is built, since these entries must run there.")
        head += f"def {chunk.name}(){f' -> {annotation}' if annotation else ''}: return {opening}\n"
    else:
        head = f"{chunk.name}{f': {annotation}' if annotation else ''} = {opening}\n"
    ending = f"{closing}\n"
    if chunk.is_deferred and context.tools.has_formatter:
        head, ending = f"# fmt: off\n{head}", f"{ending}# fmt: on\n"
    while not (first := entries.splitlines(keepends=True)[0]).strip():
        entries = entries[len(first) :]
    return context.style.render(head) + entries + context.style.render(ending)
