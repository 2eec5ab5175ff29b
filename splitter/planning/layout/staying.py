"""Finds the movable blocks that a maintainer would leave in the source all the same."""

from splitter.model.graphs import find_cycle, inverted, reach
from splitter.planning.brief import Brief
from splitter.planning.layout.loading import hard_needs
from splitter.planning.layout.profiles import Profile, Profiles, Role

_ENTRY_POINTS = {"main", "_main"}


def left_in_source(brief: Brief, profiles: Profiles) -> set[int]:
    """Finds `main`, loose statements, and the private helpers of what stays, if nothing that moves uses them."""
    blocks = brief.graph.blocks
    uses = {block.index: {*block.needs, *block.calls, *block.annotates} - {block.index} for block in blocks}
    users = inverted(uses)
    # What stays runs in the file's order, so a moved block that needs one staying block waits for all before it.
    awaited = reach(hard_needs(brief.graph), profiles) - profiles.keys()
    barrier = max((blocks[index].units[-1].index for index in awaited), default=-1)
    left: set[int] = set()
    room = brief.source_room
    pending = [index for index, profile in profiles.items() if profile.block.units[-1].index > barrier]
    candidates = set(pending) - brief.pinned.keys()
    while pending:
        index = pending.pop()
        if index not in candidates or blocks[index].lines > room:
            continue
        is_unused = all(user in left or user not in profiles for user in users[index])
        if is_unused and _belongs_to_source(profiles[index], profiles, bool(users[index])):
            left.add(index)
            candidates.remove(index)
            room -= blocks[index].lines
            pending += sorted(uses[index])
    is_loadable = not left or not find_cycle(hard_needs(brief.graph, left))
    return left if is_loadable else set()


def _belongs_to_source(profile: Profile, profiles: Profiles, is_used_there: bool) -> bool:
    completed = profiles.get(-1 if profile.block.completes is None else profile.block.completes)
    if profile.role is Role.TEST or (completed and (completed.is_definition or not profile.sets_up)):
        return False
    if profile.role is Role.STATEMENT or (profile.role is Role.FUNCTION and profile.name in _ENTRY_POINTS):
        return True
    return is_used_there and not profile.is_class and not profile.is_public
