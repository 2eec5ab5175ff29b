"""Moves entries out of a big literal: each chunk of them becomes a named literal, which the old one unpacks."""

import ast
from collections import Counter
from dataclasses import dataclass

from splitter.drafting.context import MoveContext
from splitter.facts.ordering import entries_in_fixed_order
from splitter.model.units import Unit, big_literal
from splitter.project.source import Edit
from splitter.templates import boilerplate


@dataclass(frozen=True, eq=False)
class EntryChunk:
    literal: Unit
    entries: tuple[Unit, ...]
    destination: str
    name: str
    alias: str
    """Its name beside the literal, which is private so that `import *` doesn't see it."""
    is_deferred: bool

    @property
    def is_dict(self) -> bool:
        return isinstance(big_literal(self.literal.node), ast.Dict)

    @property
    def annotation(self) -> ast.expr | None:
        """The literal's own annotation, where it is the chunk's type too."""
        node = self.literal.node
        if not isinstance(node, ast.AnnAssign) or not isinstance(node.value, ast.List | ast.Dict):
            return None
        generic = isinstance(node.annotation, ast.Subscript) and node.annotation.lineno == node.annotation.end_lineno
        return node.annotation if generic and "Final" not in ast.unparse(node.annotation) else None


def find_chunks(context: MoveContext) -> list[EntryChunk]:
    chunks = []
    for literal in context.facts.units:
        groups = _groups(context, literal)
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
            chunks.append(EntryChunk(literal, tuple(entries), destination, name, context.invent(f"_{name}"), deferred))
    return chunks


def _groups(context: MoveContext, literal: Unit) -> list[tuple[str, list[Unit]]]:
    groups: list[tuple[str, list[Unit]]] = []
    open_groups: dict[str, list[Unit]] = {}
    keys: set[str] = set()
    is_dict = isinstance(big_literal(literal.node), ast.Dict)
    regroup = context.placement.options.regroup
    fixed = entries_in_fixed_order(context.facts.traits.effects, literal.entries) if regroup and literal.entries else ()
    overrides = False
    for entry in (context.facts.units[index] for index in literal.entries):
        destination = context.path_of(entry.index)
        # In a dict a later key overrides an earlier one, so nothing is gathered across a repeat or a `**`.
        own_keys = {ast.dump(node) for node in entry.nodes[::2]} if is_dict else set()
        unpacks = is_dict and b"**" in context.facts.source.line(entry.line).lstrip()[:2]
        if unpacks or overrides or own_keys & keys or entry.index in fixed or not regroup:
            follows_on = destination in open_groups and open_groups[destination][-1].index == entry.index - 1
            open_groups = {destination: open_groups[destination]} if follows_on else {}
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
    scattered = any(chunk.entries[-1].index - chunk.entries[0].index >= len(chunk.entries) for chunk in chunks)
    for chunk in chunks:
        first = source.line(chunk.entries[0].line)
        margin = first[: len(first) - len(first.lstrip())]
        if scattered and chunk is chunks[0]:
            top = context.facts.units[chunk.literal.entries[0]].start
            edits.append(Edit(top, top, context.style.render(f"{boilerplate.REGROUPED}\n", margin)))
        line = context.style.render(
            f"{'**' if chunk.is_dict else '*'}{chunk.alias}{'()' if chunk.is_deferred else ''},\n", margin
        )
        edits += [Edit(entry.start, entry.end, line if entry is chunk.entries[0] else b"") for entry in chunk.entries]
    return edits


def chunk_text(context: MoveContext, chunk: EntryChunk, entries: bytes) -> bytes:
    opening, closing = "{}" if chunk.is_dict else "[]"
    annotation = context.facts.source.text(chunk.annotation).decode() if chunk.annotation else ""
    if chunk.is_deferred:
        # On one line, so that the entries keep their indentation.
        head = context.comment(f"Called where `{chunk.literal.label}` is built, since these entries must run there.")
        head += f"def {chunk.name}(){f' -> {annotation}' if annotation else ''}: return {opening}\n"
    else:
        head = f"{chunk.name}{f': {annotation}' if annotation else ''} = {opening}\n"
    while not (first := entries.splitlines(keepends=True)[0]).strip():
        entries = entries[len(first) :]
    return context.style.render(head) + entries + context.style.render(f"{closing}\n")
