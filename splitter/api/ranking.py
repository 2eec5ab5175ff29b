"""Which files are most worth splitting."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from splitter.api.outcome import Progress
from splitter.errors import UsageError, suggestion
from splitter.history.churn import Churn, read_churn
from splitter.history.repository import open_repository
from splitter.project import Project, StrPath
from splitter.project.generated import generated_marker


@dataclass(frozen=True)
class Hotspot:
    path: str
    lines: int
    commits: int
    authors: int
    score: int
    over_limit: bool


@dataclass(frozen=True)
class Ranking:
    root: Path
    files: tuple[Hotspot, ...]
    """The highest score first."""
    commits: int
    """How many were read."""
    notes: tuple[str, ...]


def hotspots(
    paths: Sequence[StrPath] = (),
    *,
    top: int = 20,
    since: str | None = None,
    progress: Progress = lambda message: None,
) -> Ranking:
    """Rank the Python files under `paths`, or else under the working folder. Generated files are left out."""
    project = Project.open(paths[0] if paths else ".")
    files = _select(project, paths or ["."])
    if (project.root / ".git").exists():
        churn = read_churn(open_repository(project.root), since, progress)
    else:
        churn = Churn(notes=("This is not a git repository, so files are ranked by size alone.",))
    ranked = [_measure(project, path, churn.authors.get(path, [])) for path in files]
    ranked.sort(key=lambda file: (-file.score, -file.lines, file.path))
    return Ranking(project.root, tuple(ranked[:top]), churn.commits, churn.notes)


def _select(project: Project, paths: Sequence[StrPath]) -> list[str]:
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"`{path}` does not exist.{suggestion(project.relative(path), project.python_paths)}")
    prefixes = tuple(f"{project.relative(path)}/".lstrip("/") for path in paths)
    under = (path for path in project.python_paths if f"{path}/".startswith(prefixes))
    files = [path for path in under if not project.settings.excludes(path) and not generated_marker(project, path)]
    if not files:
        raise UsageError("there is no Python file here that is not excluded, ignored or generated.")
    return files


def _measure(project: Project, path: str, authors: Sequence[str]) -> Hotspot:
    content = project.read(path) or b""
    lines, people = len(content.splitlines()), len({author.casefold() for author in authors})
    # More authors mean more commits anyway, so in full they would count twice and drown out size.
    score = round(lines * len(authors) * math.sqrt(people))
    max_lines, max_bytes = project.settings.limits_for(path)
    return Hotspot(path, lines, len(authors), people, score, lines > max_lines or len(content) > max_bytes)
