"""Chooses which blocks share a module, and what the modules are called."""

from collections.abc import Collection
from dataclasses import replace

from splitter.planning.brief import Brief, Proposal
from splitter.planning.layout.grouping import group_blocks
from splitter.planning.layout.late_imports import save_late_imports, trim
from splitter.planning.layout.loading import hard_needs
from splitter.planning.layout.naming import name_groups
from splitter.planning.layout.profiles import read_profiles
from splitter.planning.layout.staying import left_in_source


def propose_layout(brief: Brief, members: Collection[int] | None = None) -> list[Proposal]:
    """Proposes new modules, in the order to load them. Blocks that none of them holds stay in the source.

    With `members`, just those blocks are placed, and none that can move is left out.
    """
    graph = brief.graph
    wanted = graph.blocks if members is None else [graph.blocks[index] for index in set(members)]
    profiles = read_profiles(graph, [block.index for block in wanted if block.stays is None])
    left = left_in_source(brief, profiles) if members is None else set()
    profiles = {index: profile for index, profile in profiles.items() if index not in left}
    if not profiles:
        return []
    needs = hard_needs(graph, left)
    groups = group_blocks(replace(brief, extra_lines={}, extra_bytes={}), profiles, needs)
    if brief.extra_lines or brief.extra_bytes:
        # A module that proved a little too long keeps its topic if it can, and is divided otherwise.
        groups = trim(brief, profiles, needs, groups) or group_blocks(brief, profiles, needs)
    return name_groups(brief, profiles, save_late_imports(brief, profiles, needs, groups))
