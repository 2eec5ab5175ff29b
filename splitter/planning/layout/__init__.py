"""Chooses which blocks share a module, and what the modules are called."""

from collections.abc import Collection

from splitter.planning.brief import Brief, Proposal
from splitter.planning.layout.grouping import group_blocks
from splitter.planning.layout.loading import hard_needs
from splitter.planning.layout.naming import name_groups
from splitter.planning.layout.profiles import read_profiles
from splitter.planning.layout.staying import left_in_source
from splitter.planning.layout.themes import Themes
from splitter.planning.layout.untying import untie
from splitter.planning.layout.wording import explain, summarize


def propose_layout(brief: Brief, members: Collection[int] | None = None) -> list[Proposal]:
    """New modules, in the order to load them. Blocks that none of them holds stay in the source.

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
    groups = untie(brief, profiles, needs, group_blocks(brief, profiles, needs))
    themes = Themes(profiles)
    return [
        Proposal(name, group.blocks, summarize(themes, group, theme), explain(brief, themes, group, theme))
        for group, (name, theme) in zip(groups, name_groups(brief, themes, groups), strict=True)
    ]
