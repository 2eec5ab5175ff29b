"""A drafted split as the `Split` that people and programs read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from splitter.analysis.facts import ModuleFacts
from splitter.analysis.units import Kind, Unit
from splitter.move import Draft, visible_changes
from splitter.moving.arrival import with_arrivals
from splitter.moving.module_names import keeps_module_name
from splitter.moving.wants import Binding, Want
from splitter.phrases import quoted, some_of
from splitter.planning.result import Cut, Member, Module, Split
from splitter.planning.stored import StoredSplit


def describe(
    facts: ModuleFacts, stored: StoredSplit, drafted: Draft | None, stays: Mapping[int, str], notes: Sequence[str]
) -> Split:
    """`stays`: the reason for each unit that can't leave."""
    source = facts.source
    if drafted is None:
        members = tuple(_member(unit, stays.get(unit.index, "")) for unit in facts.units)
        remainder = Module(facts.path, source.line_count, len(source.raw), "", "", members, ())
        modules: tuple[Module, ...] = ()
        cuts: tuple[Cut, ...] = ()
    else:
        why = {**_placement_reasons(facts, drafted), **{index: reason for index, reason in stays.items() if reason}}
        told = {module.path: (module.summary, module.reason) for module in stored.modules}
        remainder = _module(drafted, facts.path, why, "", "Offers every name that it did before.")
        modules = tuple(_module(drafted, path, why, *told[path]) for path in drafted.wiring.schedule.order)
        cuts = tuple(_cut(drafted, want) for want in drafted.wiring.schedule.late)
        notes = [*notes, *_consequences(drafted)]
    over = [each for each in (remainder, *modules) if each.lines > stored.max_lines or each.bytes > stored.max_bytes]
    warnings = [*(_over_the_limit(each, stored, each is remainder) for each in over), *facts.traits.warnings]
    sizes = (source.line_count, len(source.raw), stored.max_lines, stored.max_bytes)
    return Split(facts.path, *sizes, remainder, modules, cuts, tuple(notes), tuple(warnings))


def _member(unit: Unit, why: str) -> Member:
    return Member(unit.label, unit.kind.value, unit.line, unit.lines, why)


def _module(drafted: Draft, path: str, why: Mapping[int, str], summary: str, reason: str) -> Module:
    site = drafted.wiring.site
    members = tuple(_member(unit, why.get(unit.index, "")) for unit in site.units[path])
    text = drafted.texts[path] if path in drafted.texts else with_arrivals(drafted.existing[path], drafted.wiring, [])
    tops = {want.home for want in drafted.wiring.wants.of[path].values() if want.binding is Binding.TOP}
    imports = [
        each for each in (*drafted.wiring.schedule.order, site.source) if each in tops or path == site.source != each
    ]
    lines = len(text.splitlines())
    return Module(
        site.final_path(path), lines, len(text), summary, reason, members, tuple(map(site.final_path, imports))
    )


def _placement_reasons(facts: ModuleFacts, drafted: Draft) -> dict[int, str]:
    site, links = drafted.wiring.site, facts.links
    users: dict[int, list[int]] = defaultdict(list)
    for unit in facts.units:
        for used in {*links.needs.get(unit.index, ()), *links.calls.get(unit.index, ())}:
            if (unit.index, used) not in links.ordered and facts.units[used].literal != unit.index:
                users[used].append(unit.index)
    reasons = {}
    for index in site.placement.homes:
        near = [user for user in users[index] if site.home(user) == site.home(index)]
        if index in links.completes:
            reasons[index] = f"completes `{facts.units[links.completes[index]].label}`"
        elif near:
            only = "only " if len(near) == len(users[index]) else ""
            reasons[index] = f"is used {only}here, by {some_of(quoted(facts.units[user].label for user in near), 1)}"
        elif users[index]:
            reasons[index] = f"is shared with {len({site.home(user) for user in users[index]})} other modules"
    for first, second, why in links.ties:
        if facts.units[first].label != facts.units[second].label:
            reasons[first] = f"goes with `{facts.units[second].label}`: {why}"
    return reasons


def _cut(drafted: Draft, want: Want) -> Cut:
    site = drafted.wiring.site
    functions = sorted({reference.function.name for _, reference in want.calls if reference.function})
    listed = some_of([f"{name}()" for name in functions], 3)
    cost = {
        Binding.TYPING: "imported under TYPE_CHECKING; no cost at run time",
        Binding.FOOT: "imported at the foot of the module; no cost per call",
        Binding.FUNCTION: f"imported on each call of {listed}",
        Binding.LOOKUP: "looked up on the old module; one attribute access per use",
    }[want.binding]
    name = want.uses[0][1].name if want.uses else want.name
    return Cut(want.module, name, site.final_path(want.home) if want.home else "", want.binding.name.lower(), cost)


def _consequences(drafted: Draft) -> list[str]:
    site, forwarding = drafted.wiring.site, drafted.forwarding
    facts, notes = site.facts, []
    definitions = [u for path in site.pieces for u in site.units[path] if u.kind in (Kind.FUNCTION, Kind.CLASS)]
    if why := facts.traits.keeps_module_names:
        notes.append(f"Moved code keeps its `__module__`, because {why}.")
    elif any(not keeps_module_name(site, unit) for unit in definitions):
        notes.append("Moved functions and classes get a new `__module__`; --keep-module-names keeps the old one.")
    if names := sorted({*forwarding.owners, *(name for own in forwarding.copies.values() for name in own)}):
        notes.append(f"The old module passes assignments on to the moved code for {some_of(quoted(names), 8)}.")
    if any(run.is_deferred for run in drafted.wiring.runs):
        literals = ", ".join(dict.fromkeys(f"`{run.literal.label}`" for run in drafted.wiring.runs if run.is_deferred))
        notes.append(f"Entries of {literals} sit in functions, so that they are still built at the same point.")
    return notes + visible_changes(drafted)


def _over_the_limit(module: Module, stored: StoredSplit, is_source: bool) -> str:
    over_lines = module.lines > stored.max_lines
    size = (
        f"{module.lines:,} lines, over the limit of {stored.max_lines:,}"
        if over_lines
        else f"{module.bytes:,} bytes, over the limit of {stored.max_bytes:,}"
    )
    code = [member for member in module.members if member.kind not in ("import", "preamble")]
    largest = max(code, key=lambda member: member.lines, default=None)
    if largest is None or (is_source and sum(member.lines for member in code) < module.lines // 3):
        return f"{module.path} would have {size}: it takes that many to offer every old name."
    cause = f"`{largest.name}` ({stored.source}:{largest.line}) has {largest.lines:,} line{'s' * (largest.lines != 1)}"
    if largest.why and (is_source or largest.why.startswith("goes with")):
        cause += f", and {largest.why}"
    elif largest.lines < module.lines * 0.7:
        cause += ", and the rest must be loaded together with it"
    advice = (
        " --split-classes can turn its methods into mixins."
        if largest.kind == "class" and largest.lines > stored.max_lines * 0.8 and not stored.mixins
        else ""
    )
    return f"{module.path} would have {size}: {cause}.{advice}"
