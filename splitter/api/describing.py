"""Describes a drafted split as the `Split` that people and programs read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from splitter.api.building import risks_of_mixins
from splitter.api.original_lines import OriginalLines
from splitter.drafting.module_names import keeps_module_name
from splitter.drafting.requests import ImportPosition, ImportRequest
from splitter.facts.module import ModuleFacts
from splitter.model.units import Kind, Unit
from splitter.move import Draft, visible_changes
from splitter.phrases import quoted, some_of
from splitter.planning.result import Cut, Member, Module, Split
from splitter.planning.risks import lines_held_for_certain, risks_of
from splitter.planning.stored import StoredModule, StoredSplit
from splitter.project import Project
from splitter.project.risks import Risk, RiskKind, costliest_first


def describe(
    facts: ModuleFacts,
    stored: StoredSplit,
    drafted: Draft | None,
    stays: Mapping[int, str],
    notes: Sequence[str],
    project: Project | None = None,
) -> Split:
    """Describes a split for the reports.

    `stays`: the reason for each unit that can't leave. `project` is the user's, before any mixins were made.
    """
    lines = OriginalLines(project.source(facts.path) if project else facts.source, facts.source)
    source = lines.original
    splits_classes = bool(stored.mixins or (project and project.settings.split_classes))
    risks = list(map(lines.risk, risks_of(drafted.import_plan.context.placement) if drafted else facts.traits.risks))
    risks += risks_of_mixins(project, stored) if project and splits_classes else []
    why = {index: reason for index, reason in stays.items() if reason}
    why = {**_placement_reasons(facts, drafted), **why} if drafted else why

    def members(units: Sequence[Unit]) -> tuple[Member, ...]:
        return tuple(
            Member(unit.label, unit.kind.value, lines.line(unit.line), unit.lines, lines.text(why.get(unit.index, "")))
            for unit in units
        )

    split = Split(
        facts.path,
        source.line_count,
        len(source.raw),
        stored.max_lines,
        stored.max_bytes,
        remainder=Module(facts.path, source.line_count, len(source.raw), "", "", members(facts.units), ()),
        modules=(),
        notes=tuple(notes),
        risks=costliest_first(risks),
    )
    units = {facts.path: facts.units}
    if drafted:
        context, schedule = drafted.import_plan.context, drafted.import_plan.schedule
        planned = {module.path: module for module in stored.modules}
        keeps = "Keeps its public names." if stored.tidy else "Keeps every name that it had."
        keeps = "Is deleted: no test is left." if drafted.deletes_source else keeps
        units = {context.final_path(path): own for path, own in context.units.items()}
        split = replace(
            split,
            remainder=_module(drafted, StoredModule(facts.path, reason=keeps), members(context.units[facts.path])),
            modules=tuple(_module(drafted, planned[path], members(context.units[path])) for path in schedule.order),
            cuts=tuple(_cut(drafted, request) for request in schedule.late),
            notes=(*notes, *map(lines.text, _consequences(drafted))),
            dropped=drafted.dropped,
        )
    warnings = [
        _over_the_limit(split, each, _way_out(facts, stored, units[each.path], split.risks, splits_classes))
        for each in (split.remainder, *split.modules)
        if each.lines > stored.max_lines or each.bytes > stored.max_bytes
    ]
    warnings += map(lines.text, visible_changes(drafted) if drafted else ())
    return replace(split, warnings=tuple(warnings))


def _module(drafted: Draft, planned: StoredModule, members: tuple[Member, ...]) -> Module:
    plan, path = drafted.import_plan, planned.path
    context, text = plan.context, drafted.text_of(path)
    tops = {each.provider for each in plan.requests.of[path].values() if plan.position(each) is ImportPosition.TOP}
    imports = [
        each for each in (*plan.schedule.order, context.source) if each in tops or path == context.source != each
    ]
    return Module(
        context.final_path(path),
        len(text.splitlines()),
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
    for index in context.placement.destination_of:
        near = [user for user in users[index] if context.path_of(user) == context.path_of(index)]
        if index in links.completes:
            reasons[index] = f"completes `{facts.units[links.completes[index]].label}`"
        elif near:
            only = "only " if len(near) == len(users[index]) else ""
            reasons[index] = f"is used {only}here, by {some_of(quoted(facts.units[user].label for user in near), 1)}"
        elif users[index]:
            reasons[index] = f"is shared with {len({context.path_of(user) for user in users[index]})} other modules"
    for first, second, why in links.ties:
        if facts.units[first].label != facts.units[second].label:
            reasons[first] = f"goes with `{facts.units[second].label}`: {why}"
    return reasons


def _cut(drafted: Draft, request: ImportRequest) -> Cut:
    context, position = drafted.import_plan.context, drafted.import_plan.position(request)
    functions = sorted({reference.function.name for _, reference in request.calls if reference.function})
    listed = some_of([f"{name}()" for name in functions], 3)
    cost = {
        ImportPosition.TYPING: "imported under TYPE_CHECKING; no cost at run time",
        ImportPosition.END: "imported at the end of the module; no cost per call",
        ImportPosition.FUNCTION: f"imported on each call of {listed}",
        ImportPosition.LOOKUP: "looked up on the old module; one attribute access per use",
    }[position]
    name = request.uses[0][1].name if request.uses else request.name
    return Cut(
        request.module, name, context.final_path(request.provider) if request.provider else "", position.value, cost
    )


def _consequences(drafted: Draft) -> list[str]:
    context, forwarding = drafted.import_plan.context, drafted.forwarding
    notes = []
    moved = (unit for path in context.destinations for unit in context.units[path])
    if any(unit.kind in (Kind.FUNCTION, Kind.CLASS) and not keeps_module_name(context, unit) for unit in moved):
        notes.append("Moved functions and classes get a new `__module__`; --keep-module-names keeps the old one.")
    if names := sorted({*forwarding.owners, *(name for own in forwarding.copies.values() for name in own)}):
        notes.append(f"The old module passes assignments on to the moved code for {some_of(quoted(names), 8)}.")
    if literals := dict.fromkeys(run.literal.label for run in drafted.import_plan.runs if run.is_deferred):
        listed = ", ".join(quoted(literals))
        notes.append(f"Entries of {listed} sit in functions, so that they are still built at the same point.")
    return notes


def _over_the_limit(split: Split, module: Module, way_out: str) -> str:
    """Says what stands in the way, and what would get past it."""
    size = (
        f"{module.lines:,} lines, over the limit of {split.max_lines:,}"
        if module.lines > split.max_lines
        else f"{module.bytes:,} bytes, over the limit of {split.max_bytes:,}"
    )
    code = [member for member in module.members if member.kind not in ("import", "preamble")]
    largest = max(code, key=lambda member: member.lines, default=None)
    is_source = module is split.remainder
    if largest is None or (is_source and sum(member.lines for member in code) < module.lines // 3):
        return f"{module.path} would have {size}: it takes that many to keep its old names. {way_out}"
    cause = f"`{largest.name}` ({split.source}:{largest.line}) has {largest.lines:,} line{'s' * (largest.lines != 1)}"
    if largest.why and (is_source or largest.why.startswith("goes with")):
        cause += f", and {largest.why}"
    elif len(code) > 1 and largest.lines < module.lines * 0.7:
        cause += f", and can't be parted from {len(code) - 1:,} more statements without an import cycle or a new order"
    return f"{module.path} would have {size}: {cause}. {way_out}"


def _way_out(
    facts: ModuleFacts, stored: StoredSplit, units: Sequence[Unit], risks: Sequence[Risk], splits_classes: bool
) -> str:
    code = sorted({unit.index for unit in facts.code}.intersection(unit.index for unit in units))
    largest = max((facts.units[index] for index in code), key=lambda unit: unit.lines, default=None)
    is_one_definition = largest is not None and largest.lines > stored.max_lines * 0.8
    if largest and is_one_definition and largest.kind is Kind.CLASS and not splits_classes:
        return "--split-classes can turn its methods into mixins."
    if (
        not is_one_definition
        and not stored.tidy
        and sum(facts.units[index].lines for index in code) < stored.max_lines // 3
    ):
        return "--tidy would keep only the public ones."
    risks = [risk for risk in risks if risk.action and not risk.allowed]
    is_certain = is_one_definition or lines_held_for_certain(facts, code) > stored.max_lines
    if risks := [risk for risk in risks if not is_certain or risk.kind is RiskKind.MIXIN]:
        return (
            f"`--allow {risks[0].waiver}` may get past it, if the risk at {risks[0].path}:{risks[0].line} is harmless."
        )
    return "Shorten it by hand, or raise the limit."
