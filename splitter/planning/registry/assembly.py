"""Puts a registry's modules together, in an order that loads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from splitter.model.graphs import find_cycle, reach, topological_order
from splitter.planning.brief import Brief, Proposal
from splitter.planning.layout import propose_layout
from splitter.planning.registry.cutting import Item, cut, weight
from splitter.planning.registry.definitions import definition_drafts
from splitter.planning.registry.drafts import ModuleDraft, fitting, joined, name_drafts
from splitter.planning.registry.keys import read_entries, subject
from splitter.planning.registry.phases import Phases, find_phases
from splitter.planning.registry.roles import Roles, find_roles
from splitter.planning.registry.series import FOLDER
from splitter.planning.registry.support import WORTH_A_MODULE, describe, divide, support_drafts

_FEW_MODULES = 3


def propose_registry_layout(brief: Brief) -> list[Proposal]:
    """Proposes new modules for a graph with split literals, in load order."""
    roles = find_roles(brief)
    # Entries that wait for each other may rule out topics. Effects between them and their helpers may rule out runs.
    for attempt in (brief, replace(brief, regroup=False)) if brief.regroup else (brief,):
        proposals = _propose(attempt, roles)
        if (ordered := _in_load_order(brief, proposals)) is not None:
            return ordered
    moved = sorted(index for proposal in proposals for index in proposal.blocks)
    return propose_layout(brief, set(moved)) if brief.pinned or brief.module_names else _in_file_order(brief, moved)


def _propose(brief: Brief, roles: Roles) -> list[Proposal]:
    phases = find_phases(brief.graph, roles)
    literals = read_entries(brief.graph, roles.entries)
    main = max(literals, key=len)[0].literal.label if literals else ""
    holders = definition_drafts(brief, roles, phases.of, literals, main)
    holders = [part for draft in holders for part in divide(brief, draft)]
    served = f"the entries of `{main}`" if len(literals) == 1 and not roles.tables else "the definitions"
    ownerless = roles.helpers.difference(*(draft.blocks for draft in holders))
    support, leftovers = _helper_drafts(brief, roles, phases, ownerless, served)
    # A table that is only too long needs no `definitions/` folder.
    is_few = sum(draft.holds_entries for draft in holders) <= _FEW_MODULES
    is_plain = is_few and not brief.regroup and (roles.rest or not support)
    if is_plain and len(literals) == 1:
        holders = [_named_after("_".join(subject(main)), draft) for draft in holders]
    drafts = [*support, *leftovers, *holders, *(_literal_draft(brief, index) for index in roles.literals)]
    drafts = _with_asked_names(brief, drafts, may_be_arbitrary=not roles.rest)
    has_folder = not is_plain and not brief.module_names and brief.is_free(f"{FOLDER}entries")
    return _with_rest(brief, name_drafts(brief, drafts, FOLDER if has_folder else ""), roles.rest)


def _helper_drafts(
    brief: Brief, roles: Roles, phases: Phases, helpers: set[int], served: str
) -> tuple[list[ModuleDraft], list[ModuleDraft]]:
    """Drafts `core` and `utils`; and modules for helpers that no entry uses, or that can't load with the others."""
    by_phase: dict[int, list[int]] = defaultdict(list)
    for index in sorted(helpers):
        by_phase[phases.if_shared[index]].append(index)
    common = set(by_phase.pop(phases.first, []))
    unused = common - reach(roles.uses, roles.uses.keys() - roles.helpers)
    if unused != common and weight(brief, unused) < WORTH_A_MODULE:
        unused = set()
    leftovers = divide(brief, describe(brief, sorted(unused), "code that no entry uses")) if unused else []
    for members in by_phase.values():
        leftovers += divide(
            brief, describe(brief, members, "code that can't load at the same time as the other helpers")
        )
    return support_drafts(brief, roles.uses, common - unused, served), leftovers


def _named_after(noun: str, draft: ModuleDraft) -> ModuleDraft:
    """Puts the noun into a module's names: outside `definitions/`, they must say what its entries are."""
    if not draft.holds_entries:
        return draft
    return draft._replace(names=[name if noun in name else f"{noun}_{name}" for name in draft.names])


def _with_asked_names(brief: Brief, drafts: list[ModuleDraft], may_be_arbitrary: bool) -> list[ModuleDraft]:
    """Gives the user's names that no entry bears to modules that could be called so, or else to entries in turn."""
    unused = [path for path in brief.module_names if all(draft.path != path for draft in drafts)]
    for position, draft in enumerate(drafts):
        suited = [path for path in unused if path.rpartition("/")[2] in draft.names]
        if suited and not draft.path:
            drafts[position] = draft._replace(path=suited[0])
            unused.remove(suited[0])
    if may_be_arbitrary:
        nameless = [position for position, draft in enumerate(drafts) if draft.holds_entries and not draft.path]
        for position, path in zip(nameless, unused, strict=False):
            drafts[position] = drafts[position]._replace(path=path)
    return drafts


def _with_rest(brief: Brief, proposals: list[Proposal], rest: Sequence[int]) -> list[Proposal]:
    """Lays out the code that is not about the literals as in any other module."""
    if not rest:
        return proposals
    named = {proposal.name: proposal for proposal in proposals}
    # In a package of private modules, a name gives the same file with an underscore as without.
    taken = {part.lstrip("_") for name in named for part in (name, name.partition("/")[0])}
    remaining = replace(
        brief,
        is_free=lambda name: name.lstrip("_") not in taken and brief.is_free(name),
        source_room=0,
        pinned={index: brief.pinned[index] for index in rest if index in brief.pinned},
        module_names=[name for name in brief.module_names if name not in named],
    )
    for proposal in propose_layout(remaining, set(rest)):
        known = named.get(proposal.name, proposal._replace(blocks=()))
        named[proposal.name] = known._replace(blocks=tuple(sorted(known.blocks + proposal.blocks)))
    return list(named.values())


def _literal_draft(brief: Brief, index: int) -> ModuleDraft:
    label = next(u.label for u in brief.graph.blocks[index].units if u.index in brief.graph.split_literals)
    noun = "_".join(subject(label))
    summary = fitting([f"`{label}`, gathered from the modules that hold its entries."], "The gathered entries.")
    return ModuleDraft(
        [index], [joined(noun, "registry"), f"all_{noun or 'entries'}"], summary, f"other new modules read `{label}`"
    )


def _in_load_order(brief: Brief, proposals: Sequence[Proposal]) -> list[Proposal] | None:
    """Sorts the modules as their needs require, those through the source included. Returns None if no order loads.

    What is left in the source runs unit by unit: the parts of one block may stand on both sides of another.
    """
    blocks, block_of, needs = brief.graph.blocks, brief.graph.block_of, brief.graph.facts.links.needs
    # Proposals are nodes 0, 1, ..., and the units that stay are the negative ones, in their order.
    node = {u.index: number for number, each in enumerate(proposals) for i in each.blocks for u in blocks[i].units}
    staying = sorted(block_of.keys() - node.keys())
    node |= {index: number for number, index in enumerate(staying, -len(staying))}
    waits_for = {number: {number - 1} if -len(staying) < number < 0 else set() for number in node.values()}
    for block in blocks:
        pairs = [(other, unit.index) for unit in block.units for other in needs.get(unit.index, ())]
        unexplained = block.needs - {block_of[other] for other, _ in pairs}
        pairs += [(blocks[other].units[-1].index, block.units[-1].index) for other in unexplained]
        for earlier, later in pairs:
            if node[earlier] != node[later] and max(node[earlier], node[later]) >= 0:
                waits_for[node[later]].add(node[earlier])
    if find_cycle(waits_for):
        return None
    return [proposals[number] for number in topological_order(waits_for, key=int) if number >= 0]


def _in_file_order(brief: Brief, moved: Sequence[int]) -> list[Proposal]:
    """Makes the layout that always loads: stretches of the file, none of which reaches across code that stays."""
    stretches: dict[int, list[Item]] = defaultdict(list)
    for position, index in enumerate(moved):
        stretches[index - position].append(Item((index,)))
    runs = [run for items in stretches.values() for run in cut(brief, items)]
    return name_drafts(brief, [describe(brief, run.blocks, "code that must run in this order") for run in runs], "")
