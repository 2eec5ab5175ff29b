"""Finds where a module's imports enter the import cycles of other modules. A cycle may load from one end only."""

from collections.abc import Iterable

from splitter.facts.submodules import modules_loaded
from splitter.project import Project, once_per_project
from splitter.project.modules import packages_above
from splitter.project.reach import closure, directly_loaded, open_cycles


def entry_points(project: Project, importer: str, files: Iterable[str]) -> dict[str, str]:
    """Gives each point at which `files`, imported in order, enter a cycle that `importer` loads, with the file."""
    cycles = _cycles_below(project, importer)
    found: dict[str, str] = {}
    done = {importer}

    def onwards(path: str) -> Iterable[str]:
        return () if path in cycles else directly_loaded(project, path) - done

    for file in files if cycles else ():
        found |= {cycles[path]: file for path in closure({file} - done, onwards) if path in cycles}
        done.update(modules_loaded(project, file, importer))
    return found


def cycle_openers(project: Project, importer: str, header: list[str], repeated: list[str]) -> set[str]:
    """Gives the imports of a header without which the `repeated` ones would enter a cycle at another point."""
    if header[: len(repeated)] == repeated:
        return set()
    original = entry_points(project, importer, header)
    others = entry_points(project, importer, repeated).keys() - original.keys()
    return {file for point, file in original.items() if others & modules_loaded(project, point, importer)}


@once_per_project
def _cycles_below(project: Project, importer: str) -> dict[str, str]:
    return open_cycles(project, [importer], {importer, *packages_above(importer)})
