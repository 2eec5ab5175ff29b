"""Finds code that has moved."""

import re
from collections.abc import Sequence

from splitter.carry import whereabouts
from splitter.carry.whereabouts import Place
from splitter.history.repository import open_repository
from splitter.project import Project, StrPath

_LINE = re.compile(r'\s*File "(.+)", line (\d{1,12})\b.*|(.+?):(\d{1,12})(?::.*)?', re.S)


def where(target: str, *, at: str | None = None, roots: Sequence[StrPath] = ()) -> list[Place]:
    """Find a name, a `FILE:LINE`, or the line of a traceback that holds those. Only a name needs no git."""
    project = Project.open(roots=roots)
    position = _LINE.fullmatch(target)
    if not position and at is None:
        return whereabouts.find_name(project, target)
    with open_repository(project.root) as repository:
        if not position:
            return whereabouts.follow_name(project, repository, target, at or "HEAD")
        file, line = filter(None, position.groups())
        revision = at or whereabouts.last_revision_with(project, repository, file)
        return [whereabouts.follow_line(project, repository, file, int(line), revision)]
