"""A distinct, free name for each group."""

from collections.abc import Iterator, Sequence

from splitter.errors import Refusal
from splitter.planning.brief import Brief
from splitter.planning.layout.grouping import Group
from splitter.planning.layout.profiles import Role
from splitter.planning.layout.themes import Basis, Theme, Themes
from splitter.planning.layout.words import snake_case, stem

_NEARLY = 0.75
"""A name that is taken is qualified rather than dropped, unless another reading is nearly as good."""
_LAST_RESORTS = 200


def name_groups(brief: Brief, themes: Themes, groups: Sequence[Group]) -> list[tuple[str, Theme]]:
    """Each group's name, and the theme that it came from. Groups with the clearest themes choose first."""
    readings = [_readings(brief, themes, group) for group in groups]
    own = brief.graph.facts.module.rpartition(".")[2].strip("_")
    taken = {_likeness(name) for name in (*(group.name for group in groups), *brief.module_names, own) if name}
    chosen: dict[int, tuple[str, Theme]] = {}
    for number in sorted(range(len(groups)), key=lambda each: -readings[each][0].score):
        if name := groups[number].name:
            chosen[number] = name, readings[number][0]
            continue
        for name, theme in _options(readings[number], own):
            if _likeness(name) not in taken and brief.is_free(name):
                taken.add(_likeness(name))
                chosen[number] = name, theme
                break
        else:
            unit = themes.profiles[groups[number].blocks[0]].unit
            message = f"no name is free for the module that would hold `{unit.label}`. Pin it to a name of your own."
            raise Refusal(message, brief.graph.facts.path, unit.line)
    return [chosen[number] for number in range(len(groups))]


def _readings(brief: Brief, themes: Themes, group: Group) -> list[Theme]:
    found = themes.of(group.blocks)
    members = [themes.profiles[index] for index in group.blocks]
    traits = brief.graph.facts.traits
    is_part = bool(found) and found[0].basis is Basis.METHODS
    if traits.tests and not is_part and all(each.role is not Role.TEST for each in members):
        has_fixtures = sum(each.unit.index in traits.fixtures.values() for each in members) * 2 > len(members)
        names = ("fixtures", "helpers") if has_fixtures else ("helpers", "support")
        found = [*(Theme(name, 1, Basis.KIND, "test helpers") for name in names), *found]
    if found:
        return found
    # Statements that bind nothing are known by what they act on.
    label = snake_case(next((ref.name for each in members for ref in each.unit.scan.references), ""))
    return [Theme(f"{label}_setup".lstrip("_"), 0, Basis.MIXTURE)]


def _options(readings: list[Theme], own: str) -> Iterator[tuple[str, Theme]]:
    """Names to try, the best first. `own` is the source's name."""
    best = readings[0]
    if _likeness(best.name) in (_likeness(own), _likeness(own.removesuffix("lib"))):
        yield "core", best
        if best.basis is Basis.FAMILY:
            yield "base", best
    yield from ((theme.name, theme) for theme in readings if theme.score >= best.score * _NEARLY)
    for theme in readings[1:]:
        if theme.basis is Basis.WORD and stem(theme.subject) not in map(stem, best.name.split("_")):
            yield f"{theme.subject}_{best.name}", best
            break
    yield from ((theme.name, theme) for theme in readings)
    yield from ((f"{best.name}_{ending}", best) for ending in ("core", "support", "definitions"))
    # Only code without a word to tell its parts apart gets this far.
    yield from ((f"{best.name}_{_letters(number)}", best) for number in range(1, _LAST_RESORTS))


def _letters(number: int) -> str:
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)


def _likeness(name: str) -> str:
    """`block` beside `blocks` would be too easy to mix up."""
    return name.casefold().replace("_", "").removesuffix("s")
