"""Writes what is left of the source: the units that stay, the imports of what left, and what closes the file."""

import ast
import re
from collections import defaultdict
from collections.abc import Set
from typing import NamedTuple

from splitter.drafting.context import MoveContext
from splitter.drafting.forwarding import Forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.old_path.emptied import is_emptied
from splitter.drafting.old_path.own_imports import OwnImports
from splitter.drafting.old_path.reexports import Reexports
from splitter.drafting.old_path.star_names import star_names
from splitter.drafting.old_path.tidying import Tidying, plan_tidying
from splitter.drafting.text import Chunk, bracketed, join, leaves_title_behind, unit_chunk
from splitter.facts.generated import Generated
from splitter.model.bindings import Presence
from splitter.model.statements import is_main_guard
from splitter.model.units import Kind, Unit
from splitter.project.modules import is_settings_module
from splitter.rewrite.rendering import guarded, sort_key
from splitter.templates import boilerplate

_WRITTEN_AFRESH = (Generated.FORWARDER, Generated.COMPUTED_ALL, Generated.MORE_NAMES, Generated.REEXPORTED)
_PRIVATE_IMPORT = re.compile(r"(?m)^(?:from \S+ import |    )(?:_\w+(?: as \w+)?,? ?)+(?: #.*)?$")
_MOST_SUPPRESSIONS = 2
"""Where a move needs a `noqa` on more statements, or a split on more than one, a tuple reads their names instead."""
_MOST_PRIVATE_ALIASES = 4
"""Where more private names would be written as `_name as _name`, the tuple reads them instead."""


class OldPath(NamedTuple):
    text: bytes
    forwarding: Forwarding
    dropped: frozenset[str] = frozenset()
    """The names that it no longer binds."""
    is_packed: bool = False
    """Its lists have several names to a line, to meet the limit."""
    is_deleted: bool = False
    spare_lines: int = 0
    """About how many of its lines are there only for names that `--tidy` would drop."""
    unlisted: tuple[str, ...] = ()
    """The definitions that it still has, but that `import *` no longer binds."""


def write_old_path(plan: ImportPlan, forwarding: Forwarding) -> OldPath:
    context, generated = plan.context, plan.context.facts.traits.generated
    tidy = context.placement.options.tidy
    own = context.units[context.source]
    afresh = {index for index, kind in generated.items() if kind in _WRITTEN_AFRESH}
    staying = [unit for unit in own if unit.index not in afresh and unit.literal not in afresh]
    if tidy and is_emptied(plan, staying):
        return OldPath(b"", forwarding.without(forwarding.owners.keys()), is_deleted=True)
    tidying = plan_tidying(plan, forwarding, staying) if tidy else None
    forwarding = forwarding.without(tidying.droppable) if tidying else forwarding
    written = _write(plan, forwarding, staying, tidying, packed=False)
    limit = context.placement.options.max_lines
    if limit is not None and len(written.text.splitlines()) > limit:
        return _write(plan, forwarding, staying, tidying, packed=True)
    return written


def _write(
    plan: ImportPlan, forwarding: Forwarding, staying: list[Unit], tidying: Tidying | None, packed: bool
) -> OldPath:
    context = plan.context
    droppable = tidying.droppable if tidying else frozenset()
    star = star_names(context, forwarding, tidying, packed)
    # A sorter would set the imports one name to a line again.
    reexports = Reexports(plan, forwarding, star.listed, droppable, packed and not context.tools.has_sorter)
    generated_reads = star.reads | reexports.names_read() | _helper_names(forwarding)
    dropped = droppable - generated_reads
    imports = OwnImports(plan, staying, star.listed | generated_reads, dropped)
    unread, prefers_tuple = reexports.unread(imports.read), packed or bool(star.additions)
    suppressed, in_tuple = _unread_names(context, unread, imports.idle(), prefers_tuple)

    units = context.facts.units
    before: dict[int, list[Chunk]] = defaultdict(list)
    blocks = reexports.blocks(suppressed, in_tuple)
    compatibility = _compatibility_block(context, star.additions + star.computed, in_tuple)
    spare = imports.spare_lines() + compatibility.count("\n") + len(_PRIVATE_IMPORT.findall("".join(blocks.values())))
    for position, block in blocks.items():
        touches = _continues_paragraph(context, position, block)
        before[position].append(Chunk(context.style.render(block), touches=touches))
    closing = [
        (forwarding.text(context), 2),
        (star.declaration, 1),
        (compatibility, 1),
        (_tests_for_script(context), 1),
    ]
    end = len(units) - (is_main_guard(units[-1].node) and context.stays(units[-1].index))
    before[end] += [Chunk(context.style.render(text), room) for text, room in closing]
    texts = {unit: imports.text_of(unit, in_tuple) for unit in staying if unit.kind is not Kind.ENTRY}
    text = _assembled(context, texts, before)
    return OldPath(text, forwarding, dropped, packed, spare_lines=spare, unlisted=star.unlisted)


def _helper_names(forwarding: Forwarding) -> set[str]:
    """Lists the names that the forwarder reads, some of which an earlier split imported."""
    aliases = {*forwarding.copies, *forwarding.owners.values()}
    return {*aliases, *(line.split()[-1] for line in boilerplate.FORWARDER_IMPORTS.splitlines() if aliases)}


def _unread_names(
    context: MoveContext, moved: list[str], idle: list[list[str]], prefers_tuple: bool
) -> tuple[set[str], set[str]]:
    """Chooses how to keep linters from unused imports: gives the moved names for a `noqa`, and those for the tuple."""
    facts = context.facts
    flagged = {name for name in moved if prefers_tuple or context.flags_redundant_alias or name in context.aliases}
    private = {name for name in moved if name.startswith("_")}
    flagged |= private if context.forbids_redundant_alias else set()
    statements = len(idle) + len(flagged)
    most = _MOST_SUPPRESSIONS if len(context.destinations) == 1 else 1
    has_tuple = Generated.REEXPORTED in facts.traits.generated.values()
    is_worth_it = prefers_tuple or has_tuple or statements > most or len(private) > _MOST_PRIVATE_ALIASES
    is_free = has_tuple or boilerplate.REEXPORTED not in facts.bindings.binders
    # Django and Flask take any name in capitals for a setting, and Django's error page would show the secrets in it.
    is_listed = facts.traits.namespace_line or facts.outside.listing or is_settings_module(facts.path)
    if not is_worth_it or not is_free or is_listed:
        return flagged, set()
    names = {*flagged, *private, *(name for own in idle for name in own if name not in facts.bindings.seeds)}
    in_tuple = {name for name in names if facts.bindings.presence.get(name) is Presence.CERTAIN}
    return flagged - in_tuple, in_tuple


def _compatibility_block(context: MoveContext, additions: str, in_tuple: Set[str]) -> str:
    names = sorted(in_tuple, key=sort_key)
    text = additions + (bracketed(context, f"{boilerplate.REEXPORTED} = (", names, ")", packed=True) if names else "")
    return text and context.comment(boilerplate.COMPATIBILITY) + text


def _assembled(context: MoveContext, texts: dict[Unit, bytes], before: dict[int, list[Chunk]]) -> bytes:
    units, source = context.facts.units, context.facts.source
    chunks: list[Chunk] = []
    for unit in (unit for unit in units if unit.kind is not Kind.ENTRY):
        chunks += before[unit.index]
        is_rewritten = context.facts.traits.generated.get(unit.index) in _WRITTEN_AFRESH
        if leaves_title_behind(context, unit) or (is_rewritten and unit.lead < unit.start):
            chunks.append(Chunk(source.data[unit.lead : unit.start].rstrip() + context.style.newline, 2))
        elif unit in texts:
            chunks.append(unit_chunk(unit, texts[unit]))
    head, tail = source.data[: min(unit.lead for unit in units)], source.data[units[-1].end :]
    keeps_tail = tail.strip() or units[-1] in texts
    return source.encode(
        head + join(context, _with_needed_splits([*chunks, *before[len(units)]])) + (tail if keeps_tail else b"")
    )


def _with_needed_splits(chunks: list[Chunk]) -> list[Chunk]:
    """Removes each generated `# isort: split` that has no import on its other side."""
    chunks = [chunk for chunk in chunks if chunk.text]
    is_import = [False, *(bool(chunk.unit and chunk.unit.kind is Kind.IMPORT) for chunk in chunks), False]
    result = []
    for chunk, above, below in zip(chunks, is_import, is_import[2:], strict=False):
        text = chunk.text
        if not chunk.unit:
            text = text if above else re.sub(rb"\A# isort: split\s+", b"", text)
            text = text if below else re.sub(rb"# isort: split\s+\Z", b"", text)
        result.append(chunk._replace(text=text))
    return result


def _continues_paragraph(context: MoveContext, position: int, block: str) -> bool:
    """Whether the new imports are plain ones that follow the package's own."""
    above = context.facts.units[position - 1].node if position else None
    if not isinstance(above, ast.ImportFrom) or not block.startswith("from "):
        return False
    return bool(above.level) or (above.module or "").partition(".")[0] == context.facts.module.partition(".")[0]


def _tests_for_script(context: MoveContext) -> str:
    tests = defaultdict(list)
    for name, binders in context.facts.bindings.defined.items() if context.is_script else ():
        if binders[-1] in context.facts.traits.tests and not context.is_reexported(name):
            tests[context.module_text(context.source, context.path_of(binders[-1]))].append(name)
    statements = (context.style.from_import(module, names, "  # noqa: F401") for module, names in sorted(tests.items()))
    lines = "".join(statements)
    return lines and guarded('__name__ == "__main__"', f"# As a script, this file still runs all its tests.\n{lines}")
