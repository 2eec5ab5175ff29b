"""Gives each group a distinct, free name, a few others to choose from, a docstring and a reason."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from splitter.errors import Refusal
from splitter.planning.brief import OTHER_NAMES, Brief, Proposal, sentence
from splitter.planning.layout.candidates import VAGUE, Candidate, Candidates
from splitter.planning.layout.grouping import Group
from splitter.planning.layout.profiles import Profile, Profiles, Role
from splitter.planning.layout.words import FILLERS, all_words, plural, snake_case

_PLAUSIBLE = 0.0
"""A name with less evidence than this is not worth showing as an alternative."""
_MOST_NUMBERED = 200


def name_groups(brief: Brief, profiles: Profiles, groups: Sequence[Group]) -> list[Proposal]:
    """Names the groups. Those with the most to lose by a second choice choose first."""
    candidates = Candidates(brief, profiles)
    options = [_options(candidates, group) for group in groups]
    taken = {_likeness(name) for name in (*(group.name for group in groups), *brief.module_names) if name}

    def free(number: int) -> Iterator[Candidate]:
        own = {profiles[index].name for index in groups[number].blocks}
        for each in options[number]:
            if _likeness(each.name) not in taken:
                forms = filter(brief.is_free, _forms(candidates, each, own))
                yield from (each._replace(name=name) for name in islice(forms, 1))

    chosen: dict[int, Candidate] = {}
    for number in sorted(
        range(len(groups)), key=lambda each: -_lead(options[each]) * brief.lines_of(groups[each].blocks)
    ):
        if groups[number].name:
            chosen[number] = _requested(brief, groups[number])
        else:
            chosen[number] = next(free(number), None) or _marked(brief, groups[number], options[number][0], taken)
            taken.add(_likeness(chosen[number].name))
    proposals = []
    for number, group in enumerate(groups):
        best = chosen[number]
        runners_up = (each.name for each in free(number) if each.score > _PLAUSIBLE and not group.name)
        others = tuple(islice(runners_up, OTHER_NAMES))
        is_alone = len(group.blocks) == 1 and not group.name and not best.summary
        reason = _why_alone(brief, group) if is_alone else best.reason
        proposals.append(Proposal(best.name, group.blocks, sentence(best.summary), reason, others))
    return proposals


def _lead(options: Sequence[Candidate]) -> float:
    """Measures how far the best name is ahead of the next."""
    return options[0].score - (options[1].score if len(options) > 1 else -math.inf)


def _forms(candidates: Candidates, candidate: Candidate, defined: set[str]) -> Iterator[str]:
    """Yields a name, then forms of it for where the package has that name already, as an import or a function."""
    name = candidate.name
    yield name
    yield from candidates.written & {name.removesuffix("s")}
    if name not in defined and candidates.is_noun(name):
        yield plural(name)
    if name in defined and candidate.evidence.get("in names", 0) > 0.5:
        yield f"_{name}"


def _options(candidates: Candidates, group: Group) -> list[Candidate]:
    """Lists the names to try, the best first. There is at least one."""
    members = [candidates.profiles[index] for index in group.blocks]
    traits = candidates.brief.graph.facts.traits
    found = list(_for_methods(candidates, members))
    if traits.tests and not found and all(each.role is not Role.TEST for each in members):
        has_fixtures = sum(each.unit.index in traits.fixtures.values() for each in members) * 2 > len(members)
        for name in ("fixtures", "helpers") if has_fixtures else ("helpers", "support"):
            found.append(Candidate(name, "several test modules use these", {"one kind": 1}, f"{name} that tests share"))
    found += candidates.of(group.blocks)
    if not found:
        # Statements that bind nothing are known by what they act on.
        subject = members[0].name or next((ref.name for each in members for ref in each.unit.scan.references), "")
        name = snake_case(subject).removeprefix("test_")
        name = name if members[0].name else f"{name}_setup"
        found.append(Candidate(name if name.isidentifier() else "definitions", "they stand together", {}))
    return _distinct(found)


def _distinct(found: Sequence[Candidate]) -> list[Candidate]:
    first: dict[str, Candidate] = {}
    for each in found:
        first.setdefault(_likeness(each.name), each)
    return list(first.values())


def _for_methods(candidates: Candidates, members: Sequence[Profile]) -> Iterator[Candidate]:
    """Names a group that is mostly mixins of one class elsewhere, as `--split-classes` makes, for their work."""
    profiles, heirs = candidates.profiles, candidates.heirs

    def owner_of(mixin: Profile) -> str | None:
        if len(heirs[mixin.block.index]) != 1 or mixin.is_public:
            return None
        owner = profiles[heirs[mixin.block.index][0]].name
        return owner if mixin.name.rstrip("0123456789").endswith("Mixin") or mixin.name[1:] == owner else None

    owner = next(filter(None, map(owner_of, members)), None)
    mixins = sorted((each for each in members if owner_of(each) == owner), key=lambda each: -each.block.lines)
    is_most = 2 * sum(each.block.lines for each in mixins) >= sum(each.block.lines for each in members)
    if not owner or not is_most or any(each.name == owner for each in members):
        return
    prefix = snake_case(owner)
    works = [
        [word for word in all_words(snake_case(each.name).removeprefix(prefix)) if not word.startswith("mixin")]
        for each in mixins
    ]
    is_only_owner = {owner_of(each) for each in profiles.values()} <= {None, owner}
    summary = f"The {', '.join(' '.join(work) or 'private' for work in works)} methods of `{owner}`"
    for work in ("_".join(each) or "private" for each in works):
        work = f"{work}_methods" if work in VAGUE | FILLERS | {"private", "special"} else work
        for name in (work, f"{prefix}_{work}") if is_only_owner else (f"{prefix}_{work}",):
            yield Candidate(name, f"methods that `{owner}` inherits, and has no room for", {"one kind": 1}, summary)


def _requested(brief: Brief, group: Group) -> Candidate:
    if group.name in brief.module_names:
        reason = "named on request, and filled with what matches the name or stands closest"
    else:
        is_all = all(index in brief.pinned for index in group.blocks)
        reason = "pinned here on request" + ("" if is_all else ", with what belongs beside it")
    return Candidate(group.name or "", reason, {})


def _marked(brief: Brief, group: Group, best: Candidate, taken: set[str]) -> Candidate:
    """Marks a name that isn't free, with an underscore or at worst a number. The source's namesake is its `core`."""
    core = ["core"] if best.evidence.get("repeats the source") else []
    for name in (*core, f"_{best.name}", *(f"{best.name}_{number}" for number in range(2, _MOST_NUMBERED))):
        if _likeness(name) not in taken and brief.is_free(name):
            return best._replace(name=name)
    unit = brief.graph.blocks[group.blocks[0]].units[0]
    message = f"no name is free for the module that would hold `{unit.label}`. Pin it to a name of your own."
    raise Refusal(message, brief.graph.facts.path, unit.line)


def _why_alone(brief: Brief, group: Group) -> str:
    return "it stands alone" if brief.fits(group.blocks) else "it is over the limit by itself, and can't be divided"


def _likeness(name: str) -> str:
    """Reduces a name so that `block` and `blocks`, which would be easy to mix up, are the same."""
    return name.casefold().replace("_", "").removesuffix("s")
