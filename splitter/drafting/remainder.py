"""What is left of the source: the units that stay, the new imports among them, and what closes the file."""

import ast
from collections import defaultdict

from splitter.drafting.context import MoveContext
from splitter.drafting.forwarding import Forwarding
from splitter.drafting.import_plan import ImportPlan
from splitter.drafting.left_imports import LeftImports
from splitter.drafting.listed_names import listed_names
from splitter.drafting.reexports import Reexports
from splitter.drafting.text import Chunk, join, leaves_title_behind, unit_chunk
from splitter.facts.generated import Generated
from splitter.model.statements import is_main_guard
from splitter.model.units import Kind
from splitter.rewrite.rendering import guarded

_WRITTEN_AFRESH = (Generated.FORWARDER, Generated.COMPUTED_ALL)


def remainder(import_plan: ImportPlan, forwarding: Forwarding, packed: bool) -> bytes:
    """`packed`: set names several to a line."""
    context, units, data = import_plan.context, import_plan.context.facts.units, import_plan.context.facts.source.data
    listed, all_statement = listed_names(context, forwarding, packed)
    reexports = Reexports(import_plan, forwarding, listed, packed)
    imports = LeftImports(import_plan, listed, reexports.reads_marker)
    before: dict[int, list[Chunk]] = defaultdict(list)
    for position, block in reexports.blocks.items():
        before[position].append(
            Chunk(context.style.render(block), touches=_continues_paragraph(context, position, block))
        )
    closing = [(forwarding.text(context), 2), (all_statement, 1), (_tests_for_script(context), 1)]
    before[len(units) - is_main_guard(units[-1].node)] += [
        Chunk(context.style.render(text), room) for text, room in closing
    ]
    chunks: list[Chunk] = []
    for unit in (unit for unit in units if unit.kind is not Kind.ENTRY):
        chunks += before[unit.index]
        if leaves_title_behind(context, unit):
            chunks.append(Chunk(data[unit.lead : unit.start].rstrip() + context.style.newline, 2))
        elif context.stays(unit.index) and context.facts.traits.generated.get(unit.index) not in _WRITTEN_AFRESH:
            chunks.append(unit_chunk(unit, imports.text_of(unit)))
    head, tail = data[: min(unit.lead for unit in units)], data[units[-1].end :]
    keeps_tail = tail.strip() or context.stays(units[-1].index)
    return context.facts.source.encode(
        head + join(context, [*chunks, *before[len(units)]]) + (tail if keeps_tail else b"")
    )


def _continues_paragraph(context: MoveContext, position: int, block: str) -> bool:
    """Whether the new imports are plain ones that follow the package's own."""
    above = context.facts.units[position - 1].node if position else None
    if not isinstance(above, ast.ImportFrom) or not block.startswith("from "):
        return False
    return bool(above.level) or (above.module or "").partition(".")[0] == context.facts.module.partition(".")[0]


def _tests_for_script(context: MoveContext) -> str:
    tests = defaultdict(list)
    for name, binders in context.facts.bindings.defined.items() if context.facts.traits.is_script else ():
        if not context.is_reexported(name) and name in context.facts.bindings.binders:
            tests[context.module_text(context.source, context.path_of(binders[-1]))].append(name)
    lines = "".join(
        context.style.from_import(module, names, "  # noqa: F401") for module, names in sorted(tests.items())
    )
    return lines and guarded('__name__ == "__main__"', f"# As a script, this file still runs all its tests.\n{lines}")
