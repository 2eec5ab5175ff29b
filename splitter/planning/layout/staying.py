"""Finds the movable blocks that a maintainer would leave in the source all the same."""

from splitter.model.graphs import find_cycle, inverted, reach
from splitter.planning.brief import Brief
from splitter.planning.layout.loading import hard_needs
from splitter.planning.layout.profiles import Profile, Profiles, Role

_ENTRY_POINTS = {"main", "_main"}
_LEAST_LISTED = 5


def left_in_source(brief: Brief, profiles: Profiles) -> set[int]:
    """Finds `main`, loose statements, indexes and the private helpers of what stays, if no moved code uses them."""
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
        profile = profiles[index]
        if is_unused and (_is_index(brief, profile) or _belongs_to_source(profile, profiles, bool(users[index]))):
            left.add(index)
            candidates.remove(index)
            room -= blocks[index].lines
            pending += sorted(uses[index])
    is_loadable = not left or not find_cycle(hard_needs(brief.graph, left))
    return left if is_loadable else set()


def _is_index(brief: Brief, profile: Profile) -> bool:
    """Tells whether it is a table of more definitions than one module could hold."""
    return profile.role is Role.VALUE and len(profile.uses) >= _LEAST_LISTED and not brief.fits(profile.uses)


def _belongs_to_source(profile: Profile, profiles: Profiles, is_used_there: bool) -> bool:
    completed = profiles.get(-1 if profile.block.completes is None else profile.block.completes)
    if profile.role is Role.TEST or (completed and (completed.is_definition or not profile.sets_up)):
        return False
    if profile.role is Role.STATEMENT or (profile.role is Role.FUNCTION and profile.name in _ENTRY_POINTS):
        return True
    return is_used_there and not profile.is_class and not profile.is_public
