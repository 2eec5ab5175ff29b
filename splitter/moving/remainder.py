"""What is left of the source: the units that stay, the new imports among them, and what closes the file."""

import ast
from collections import defaultdict

from splitter.analysis.generated import Generated
from splitter.analysis.statements import is_main_guard
from splitter.analysis.units import Kind
from splitter.moving.forwarding import Forwarding
from splitter.moving.left_imports import LeftImports
from splitter.moving.listed_names import listed_names
from splitter.moving.reexports import Reexports
from splitter.moving.site import Site
from splitter.moving.spelling import guarded
from splitter.moving.text import Chunk, join, leaves_title_behind, unit_chunk
from splitter.moving.wiring import Wiring

_WRITTEN_AFRESH = (Generated.FORWARDER, Generated.COMPUTED_ALL)


def remainder(wiring: Wiring, forwarding: Forwarding, packed: bool) -> bytes:
    """`packed`: set names several to a line."""
    site, units, data = wiring.site, wiring.site.facts.units, wiring.site.facts.source.data
    listed, all_statement = listed_names(site, forwarding, packed)
    reexports = Reexports(wiring, forwarding, listed, packed)
    imports = LeftImports(wiring, listed, reexports.reads_marker)
    before: dict[int, list[Chunk]] = defaultdict(list)
    for position, block in reexports.blocks.items():
        before[position].append(Chunk(site.style.render(block), touches=_continues_paragraph(site, position, block)))
    closing = [(forwarding.text(site), 2), (all_statement, 1), (_tests_for_script(site), 1)]
    before[len(units) - is_main_guard(units[-1].node)] += [
        Chunk(site.style.render(text), room) for text, room in closing
    ]
    chunks: list[Chunk] = []
    for unit in (unit for unit in units if unit.kind is not Kind.ENTRY):
        chunks += before[unit.index]
        if leaves_title_behind(site, unit):
            chunks.append(Chunk(data[unit.lead : unit.start].rstrip() + site.style.newline, 2))
        elif site.stays(unit.index) and site.facts.traits.generated.get(unit.index) not in _WRITTEN_AFRESH:
            chunks.append(unit_chunk(unit, imports.text_of(unit)))
    head, tail = data[: min(unit.lead for unit in units)], data[units[-1].end :]
    keeps_tail = tail.strip() or site.stays(units[-1].index)
    return site.facts.source.encode(head + join(site, [*chunks, *before[len(units)]]) + (tail if keeps_tail else b""))


def _continues_paragraph(site: Site, position: int, block: str) -> bool:
    """Whether the new imports are plain ones that follow the package's own."""
    above = site.facts.units[position - 1].node if position else None
    if not isinstance(above, ast.ImportFrom) or not block.startswith("from "):
        return False
    return bool(above.level) or (above.module or "").partition(".")[0] == site.facts.module.partition(".")[0]


def _tests_for_script(site: Site) -> str:
    tests = defaultdict(list)
    for name, binders in site.facts.bindings.defined.items() if site.facts.traits.is_script else ():
        if not site.offers_again(name) and name in site.facts.bindings.binders:
            tests[site.spell(site.source, site.home(binders[-1]))].append(name)
    lines = "".join(site.style.from_import(module, names, "  # noqa: F401") for module, names in sorted(tests.items()))
    return lines and guarded('__name__ == "__main__"', f"# As a script, this file still runs all its tests.\n{lines}")
