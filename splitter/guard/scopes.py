"""A repository may hold several settings files. Each is checked in turn, with a baseline of its own."""

import posixpath
from typing import NamedTuple

from splitter.guard.selection import Selection
from splitter.project import Project
from splitter.project.modules import lineage
from splitter.project.settings import SETTINGS_FILES, Settings, settings_in


class Scope(NamedTuple):
    settings: Settings
    inner: tuple[str, ...]
    """The `folder/`s below that have settings of their own."""

    def measures(self, path: str) -> bool:
        """Size limits come from the nearest settings alone, whereas every rule holds."""
        folder = self.settings.folder
        return (not folder or path.startswith(f"{folder}/")) and not path.startswith(self.inner)


def find_scopes(project: Project, selection: Selection) -> list[Scope]:
    """The settings above the selected paths, and those below them that are not excluded; outermost first."""
    above = {folder for path in selection.paths for folder in lineage(path)}
    files = [path for path in project.paths() if path.endswith(SETTINGS_FILES)]
    below = {posixpath.dirname(path): path for path in files if path in Selection(selection.paths)}
    found: list[Settings] = []
    for folder in sorted({*above, *below}):
        if folder not in above and any(outer.excludes(below[folder]) for outer in found):
            continue
        if project.settings.path and folder == project.settings.folder:
            found.append(project.settings)
        elif settings := settings_in(project.root, project.root / folder):
            found.append(settings)
        elif not folder:
            found.append(Settings())
    return [
        Scope(outer, tuple(f"{inner.folder}/" for inner in found if outer.folder in lineage(inner.folder)[1:]))
        for outer in found
    ]
