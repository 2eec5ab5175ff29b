"""Tells whether two of a file's imports may change places."""

from collections.abc import Sequence

from splitter.facts.entry_points import entry_points
from splitter.facts.imported import loading_effects
from splitter.facts.ordering import shared_state
from splitter.model.library import is_standard
from splitter.project import Project
from splitter.project.modules import packages_above
from splitter.project.reach import loaded_by


class LoadOrder:
    """A module of the project goes by its path here, and one from outside by its dotted name."""

    def __init__(self, project: Project, importer: str, always_matters: bool) -> None:
        self._project, self._importer = project, importer
        self._always_matters = always_matters
        self._started = {importer, *packages_above(importer)}

    def matters(self, first: str, second: str, earlier: Sequence[str]) -> bool:
        """Whether what only the one loads and what only the other loads could observe each other, or share a cycle.

        `earlier` are the modules that are imported before both, in either order.
        """
        project = self._project
        if self._always_matters and first.endswith(".py") and second.endswith(".py"):
            return True
        loaded = {path for module in earlier for path in self._loaded_by(module)}
        ones, others = self._loaded_by(first), self._loaded_by(second)
        fewer, more = sorted([ones - others - loaded, others - ones - loaded], key=len)
        if outside := [module for module in (first, second) if not module.endswith(".py")]:
            return not all(map(is_standard, outside)) and any(loading_effects(project, path).sets_up for path in more)
        above = [module for module in earlier if module.endswith(".py")]
        was, now = (
            entry_points(project, self._importer, [*above, *pair]) for pair in ((first, second), (second, first))
        )
        if was.keys() != now.keys():
            return True
        effects = [each for path in fewer if (each := loading_effects(project, path)).reads or each.changes]
        return any(shared_state(each, loading_effects(project, path)) for path in sorted(more) for each in effects)

    def _loaded_by(self, module: str) -> set[str]:
        is_ours = module.endswith(".py") and module not in self._started
        return loaded_by(self._project, module, self._started) if is_ours else set()
