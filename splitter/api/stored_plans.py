"""Finds what a plan means for the project as it is now."""

import re
from collections.abc import Mapping

from splitter.analyze import analyze
from splitter.api.building import open_source, options_of, with_mixins
from splitter.api.opening import under_plan
from splitter.facts.module import ModuleFacts
from splitter.move import draft
from splitter.planning.conflicts import Conflict
from splitter.planning.destinations import new_module_problem
from splitter.planning.placement import Placement, package_folder
from splitter.planning.resolving import Resolver
from splitter.planning.stored import StoredPlan, StoredSplit
from splitter.project import Project


def resolve_split(
    project: Project, plan: StoredPlan, split: StoredSplit, staying: Mapping[int, str] | None = None
) -> tuple[Project, Placement, list[str]]:
    """The project with the plan's mixins made, where each unit of it goes, and notes on what has changed."""
    path = split.source
    project = under_plan(project, split)
    if project.read(path) is None:
        path = f"{package_folder(path)}/__init__.py"
        if project.read(path) is None:
            raise plan.error(f"{split.source} no longer exists. Run `splitter plan` again.", (*split.keys, "source"))
    open_source(project, path, force=True)
    made = b"\n".join(project.read(module.path) or b"" for module in split.modules)
    left = [each for each in split.mixins if not re.search(rb"(?m)^class %b\b" % each.owner.encode(), made)]
    staged = with_mixins(project, path, left)
    facts = analyze(staged, path)
    check_paths(staged, facts, plan, split)
    return staged, *place_units(staged, facts, plan, split, staying)


def check_paths(project: Project, facts: ModuleFacts, plan: StoredPlan, split: StoredSplit) -> None:
    seen: set[str] = set()
    for module in split.modules:
        problem = "another module has that path" if module.path.casefold() in seen else None
        stem = module.path.removesuffix(".py")
        if any(other.path.startswith(f"{stem}/") for other in split.modules):
            problem = f"the plan also has a folder {stem}/"
        if problem := problem or new_module_problem(project, facts, module.path):
            raise plan.error(
                f"a module can't be {module.path}: {problem}. Choose another path.", (*module.keys, "path")
            )
        seen.add(module.path.casefold())


def place_units(
    project: Project, facts: ModuleFacts, plan: StoredPlan, split: StoredSplit, staying: Mapping[int, str] | None = None
) -> tuple[Placement, list[str]]:
    """Places the units. What earlier steps have made impossible stays with a note, beginning with `staying`."""
    options = options_of(project.settings, split.max_lines)
    made = frozenset(module.path for module in split.modules if project.read(module.path) is not None)
    stuck = dict(staying or {})
    while True:
        resolver = Resolver(project, facts, plan, split, stuck)
        destination_of = resolver.resolve()
        if resolver.parted.keys() - stuck.keys():
            stuck |= resolver.parted
            continue
        summaries = {module.path: module.summary for module in split.modules if module.path in destination_of.values()}
        placement = Placement(facts, destination_of, tuple(summaries), summaries, options, made_earlier=made)
        conflict = draft(project, placement) if resolver.is_resumed and destination_of else None
        if not isinstance(conflict, Conflict):
            return placement, resolver.notes
        # An entry that was told to stay still leaves with its literal.
        literals = {facts.units[index].literal: why for index, why in conflict.units.items() if index in stuck}
        in_the_way = {
            index: why
            for index, why in (*conflict.units.items(), *literals.items())
            if index is not None and index in destination_of and index not in stuck
        }
        if not in_the_way:
            raise conflict.refusal()
        stuck |= in_the_way
