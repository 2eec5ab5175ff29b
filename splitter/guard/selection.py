"""Which files a check is about."""

from collections.abc import Iterable

from splitter.project import Project
from splitter.project.modules import lineage


class Selection:
    """The files under some paths, and of those only the changed ones if `changed` is given."""

    def __init__(self, paths: Iterable[str] = ("",), changed: Iterable[str] | None = None) -> None:
        self.paths = frozenset(paths)
        self.changed = None if changed is None else frozenset(changed)

    def __contains__(self, path: object) -> bool:
        if not isinstance(path, str) or (self.changed is not None and path not in self.changed):
            return False
        return "" in self.paths or not self.paths.isdisjoint(lineage(path))

    def covers(self, folder: str) -> bool:
        return self.changed is None and folder in self

    def files(self, project: Project) -> list[str]:
        """Lists the selected files that aren't excluded. One that git ignores counts only if it is named."""
        named = {path for path in self.paths if (project.root / path).is_file()}
        paths = sorted(named.union(project.paths())) if named else project.paths()
        return [path for path in paths if path in self and not project.settings.excludes(path)]
