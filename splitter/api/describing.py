"""A drafted split as the `Split` that people and programs read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from splitter.drafting.merge_into_existing import merge_into_existing
from splitter.drafting.module_names import keeps_module_name
from splitter.drafting.requests import ImportPosition, ImportRequest
from splitter.facts.module import ModuleFacts
from splitter.model.units import Kind, Unit
from splitter.move import Draft, visible_changes
from splitter.phrases import quoted, some_of
from splitter.planning.result import Cut, Member, Module, Split
from splitter.planning.stored import StoredModule, StoredSplit
from splitter.project.risks import costliest_first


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
        planned = {module.path: module for module in stored.modules}
        keeps = "Keeps its public names." if stored.tidy else "Keeps every name that it had."
        remainder = _module(drafted, StoredModule(facts.path, reason=keeps), why)
        modules = tuple(_module(drafted, planned[path], why) for path in drafted.import_plan.schedule.order)
        cuts = tuple(_cut(drafted, request) for request in drafted.import_plan.schedule.late)
        notes = [*notes, *_consequences(drafted)]
    over = [each for each in (remainder, *modules) if each.lines > stored.max_lines or each.bytes > stored.max_bytes]
    warnings = [*(_over_the_limit(each, stored, each is remainder) for each in over), *facts.traits.warnings]
    sizes = (source.line_count, len(source.raw), stored.max_lines, stored.max_bytes)
    return Split(
        facts.path, *sizes, remainder, modules, cuts, tuple(notes), tuple(warnings), costliest_first(facts.traits.risks)
    )


def _member(unit: Unit, why: str) -> Member:
    return Member(unit.label, unit.kind.value, unit.line, unit.lines, why)


def _module(drafted: Draft, planned: StoredModule, why: Mapping[int, str]) -> Module:
    context, path = drafted.import_plan.context, planned.path
    members = tuple(_member(unit, why.get(unit.index, "")) for unit in context.units[path])
    text = (
        drafted.texts[path]
        if path in drafted.texts
        else merge_into_existing(drafted.existing[path], drafted.import_plan, [])
    )
    tops = {
        request.home
        for request in drafted.import_plan.requests.of[path].values()
        if request.binding is ImportPosition.TOP
    }
    imports = [
        each
        for each in (*drafted.import_plan.schedule.order, context.source)
        if each in tops or path == context.source != each
    ]
    lines = len(text.splitlines())
    return Module(
        context.final_path(path),
        lines,
        len(text),
        planned.summary,
        planned.reason,
        members,
        tuple(map(context.final_path, imports)),
        planned.other_names,
    )


def _placement_reasons(facts: ModuleFacts, drafted: Draft) -> dict[int, str]:
    context, links = drafted.import_plan.context, facts.links
    users: dict[int, list[int]] = defaultdict(list)
    for unit in facts.units:
        for used in {*links.needs.get(unit.index, ()), *links.calls.get(unit.index, ())}:
            if (unit.index, used) not in links.ordered and facts.units[used].literal != unit.index:
                users[used].append(unit.index)
    reasons = {}
    for index in context.placement.homes:
        near = [user for user in users[index] if context.home(user) == context.home(index)]
        if index in links.completes:
            reasons[index] = f"completes `{facts.units[links.completes[index]].label}`"
        elif near:
            only = "only " if len(near) == len(users[index]) else ""
            reasons[index] = f"is used {only}here, by {some_of(quoted(facts.units[user].label for user in near), 1)}"
        elif users[index]:
            reasons[index] = f"is shared with {len({context.home(user) for user in users[index]})} other modules"
    for first, second, why in links.ties:
        if facts.units[first].label != facts.units[second].label:
            reasons[first] = f"goes with `{facts.units[second].label}`: {why}"
    return reasons


def _cut(drafted: Draft, request: ImportRequest) -> Cut:
    context = drafted.import_plan.context
    functions = sorted({reference.function.name for _, reference in request.calls if reference.function})
    listed = some_of([f"{name}()" for name in functions], 3)
    cost = {
        ImportPosition.TYPING: "imported under TYPE_CHECKING; no cost at run time",
        ImportPosition.FOOT: "imported at the foot of the module; no cost per call",
        ImportPosition.FUNCTION: f"imported on each call of {listed}",
        ImportPosition.LOOKUP: "looked up on the old module; one attribute access per use",
    }[request.binding]
    name = request.uses[0][1].name if request.uses else request.name
    return Cut(
        request.module,
        name,
        context.final_path(request.home) if request.home else "",
        request.binding.name.lower(),
        cost,
    )


def _consequences(drafted: Draft) -> list[str]:
    context, forwarding = drafted.import_plan.context, drafted.forwarding
    facts, notes = context.facts, []
    definitions = [u for path in context.pieces for u in context.units[path] if u.kind in (Kind.FUNCTION, Kind.CLASS)]
    if why := facts.traits.keeps_module_names:
        notes.append(f"Moved code keeps its `__module__`, because {why}.")
    elif any(not keeps_module_name(context, unit) for unit in definitions):
        notes.append("Moved functions and classes get a new `__module__`; --keep-module-names keeps the old one.")
    if names := sorted({*forwarding.owners, *(name for own in forwarding.copies.values() for name in own)}):
        notes.append(f"The old module passes assignments on to the moved code for {some_of(quoted(names), 8)}.")
    if any(run.is_deferred for run in drafted.import_plan.runs):
        literals = ", ".join(
            dict.fromkeys(f"`{run.literal.label}`" for run in drafted.import_plan.runs if run.is_deferred)
        )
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
