"""A new module's docstring, and the reason that the plan gives for it. Both claim only what the facts show."""

import re
from collections.abc import Iterator, Sequence

from splitter.planning.brief import Brief
from splitter.planning.layout.grouping import Group
from splitter.planning.layout.profiles import Profile, Role
from splitter.planning.layout.themes import Basis, Theme, Themes
from splitter.planning.layout.words import plural

_LONGEST_SUMMARY = 80
_MOST_NAMED = 4
_PLAIN_TITLE = re.compile(r"[A-Za-z][A-Za-z0-9 ,/&'-]*")
_NOUNS = {Role.CLASS: "class", Role.EXCEPTION: "exception", Role.FUNCTION: "function", Role.VALUE: "value"}


def summarize(themes: Themes, group: Group, theme: Theme) -> str:
    """Names the group's chief definitions, as many as a line has room for."""
    members = sorted((themes.profiles[index] for index in group.blocks), key=lambda p: -themes.weight[p.block.index])
    named = [each for each in members if each.name]
    if not named:
        return "Statements that run at import time."
    if theme.basis is Basis.METHODS:
        return _methods_summary(themes, theme)
    tests = [each for each in named if each.role is Role.TEST]
    heading = "Tests" if tests else ""
    if theme.basis is Basis.KIND or (theme.basis is Basis.SECTION and _PLAIN_TITLE.fullmatch(theme.subject)):
        title = theme.subject
        is_shouted = " " in title and (title.isupper() or title.istitle())
        heading = title.capitalize() if is_shouted else title[0].upper() + title[1:]
    if len(named) == 1 and not tests:
        heading = ""
    options = _sentences(themes, tests or named, heading, set(theme.members))
    return next((text for text in options if len(text) <= _LONGEST_SUMMARY), f"{_kinds(named).capitalize()}.")


def _methods_summary(themes: Themes, theme: Theme) -> str:
    works = [" ".join(themes.work_of(index, owner)) for index in theme.members if (owner := themes.owner_of(index))]
    options = (f"The {_listed(works)} methods of `{theme.subject}`.", f"Some methods of `{theme.subject}`.")
    return next((text for text in options if len(text) <= _LONGEST_SUMMARY), "Some methods of a class.")


def _sentences(themes: Themes, members: list[Profile], heading: str, foremost: set[int]) -> Iterator[str]:
    """Summaries, from the fullest to the shortest. `foremost` holds the blocks that the module is named for."""
    families = themes.family_of([each.block.index for each in members]) if not heading else {}
    covered = {index for descendants in families.values() if len(descendants) > 1 for index in descendants}

    def weight(profile: Profile) -> tuple[bool, float]:
        index = profile.block.index
        return index in foremost, sum(themes.weight[each] for each in (index, *families.get(index, ())))

    chiefs = sorted((each for each in members if each.block.index not in covered), key=weight, reverse=True)
    known = {*families, *(foremost if len(foremost) == 1 else ())}
    notable = [each for each in chiefs if each.is_definition and (each.is_public or each.block.index in known)]
    notable = notable or chiefs
    inside = {each.block.index for each in members}
    for prefix in (f"{heading}: ", "") if heading else ("",):
        for count in range(min(len(notable), _MOST_NAMED), 0, -1):
            shown = notable[:count]
            indexes = {each.block.index for each in shown}
            subclasses = {child for index in indexes for child in families.get(index, ()) if child in covered}
            rest = [each for each in members if each.block.index not in indexes | subclasses]
            parts = [f"`{each.name}`" for each in shown]
            their = "its" if count == 1 else "their"
            if subclasses:
                parts.append(f"{their} subclasses")
            if rest and all(_is_helper(themes, each, inside) for each in rest):
                parts.append("helpers" if subclasses else f"{their} helpers")
            elif rest:
                parts.append("others" if prefix else f"related {_kinds(rest)}")
            if len(parts) == 1 and not prefix:
                yield f"The {parts[0]} {_NOUNS.get(shown[0].role, 'definition')}."
            yield f"{prefix}{_listed(parts)}."


def _is_helper(themes: Themes, profile: Profile, inside: set[int]) -> bool:
    return not profile.is_public_definition and not inside.isdisjoint(themes.users[profile.block.index])


def _kinds(members: Sequence[Profile]) -> str:
    roles = {each.role for each in members if each.is_definition} or {Role.VALUE}
    if len(members) == 1 or (len(roles) > 1 and roles != {Role.CLASS, Role.EXCEPTION}):
        return "code"
    return plural(Role.CLASS if Role.CLASS in roles else roles.pop())


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def explain(brief: Brief, themes: Themes, group: Group, theme: Theme) -> str:
    members = [themes.profiles[index] for index in group.blocks]
    if group.name and group.name not in brief.module_names:
        is_all = all(index in brief.pinned for index in group.blocks)
        return "pinned here on request" + ("" if is_all else ", with what belongs beside it")
    if group.name:
        return "named on request, and filled with what matches the name or stands closest"
    if theme.basis is Basis.METHODS:
        return f"methods that `{theme.subject}` inherits, and has no room for"
    if len(members) == 1:
        return "it stands alone" if brief.fits(group.blocks) else "it is over the limit by itself, and can't be divided"
    sharing = sum(theme.subject in each.name.lower() for each in members)
    reasons = {
        Basis.KIND: f"the module's {theme.subject}",
        Basis.FAMILY: f"the family of `{theme.subject}`",
        Basis.SECTION: f"they stand under the heading `{theme.subject}`",
        Basis.WORD: f"{sharing} of {len(members)} names share the word `{theme.subject}`" if sharing > 1 else "",
        Basis.DEFINITION: f"`{theme.subject}` and the code closest to it",
    }
    return reasons.get(theme.basis) or "the closest in use, words and position"
