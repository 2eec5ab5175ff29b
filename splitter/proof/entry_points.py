"""Checks that the changed modules still enter the import cycles of other modules at an end from which they load."""

from collections.abc import Iterable, Set
from functools import partial

from splitter.project import Project
from splitter.project.reach import closure, directly_loaded, importers_among, open_cycles
from splitter.proof.change import ChangeMap
from splitter.proof.simulation import Fault, Simulator


def check_entry_points(change: ChangeMap, simulated: Set[str]) -> None:
    """`simulated` are the modules on a cycle with the changed ones, whose loading is checked already."""
    # A package runs before its members, and keeps its imports in their order unless it is tidied.
    packages = tuple(new.removesuffix("__init__.py") for new in map(change.successors.get, change.flows) if new)
    inside = tuple(folder for folder in packages if folder.endswith("/"))
    if not change.is_tidy and all(path.startswith(inside) for paths in change.flows.values() for path in paths):
        return
    entries = [module.path for module in change.new]
    if not (cyclic := set(open_cycles(change.after.project, entries, simulated))):
        return
    earlier = [module.path for module in change.old]
    before = Simulator(change.before, _leading_to(change.before.project, earlier, cyclic), past_faults=True)
    scope = _leading_to(change.after.project, entries, cyclic)
    after = Simulator(change.after, scope)
    for module in (module for module in change.new if module.path in scope):
        faults = _fatal(after, module.path)
        if not (faults and cyclic.issuperset(faults[0].cycle)):
            continue
        was = change.predecessor(module)
        if not any(_fatal(before, old.path) for old in ([was] if was else change.sources_of(module))):
            fault = faults[0]
            message = (
                f"`{fault.name}` is needed before {fault.cycle[0]} has bound it, when {module.path} is imported first: "
                f"that enters the import cycle of {', '.join(fault.cycle)} at an end from which it doesn't load"
            )
            change.report("cycle", fault.name, fault.place.path, fault.place.line, message)


def _fatal(simulator: Simulator, path: str) -> list[Fault]:
    return [fault for fault in simulator.first(path).faults.values() if fault.place.certain]


def _leading_to(project: Project, entries: Iterable[str], targets: set[str]) -> set[str]:
    """Return the modules that the entries load, and that load one of the targets or are one."""
    return closure(targets, importers_among(entries, partial(directly_loaded, project)).__getitem__)
