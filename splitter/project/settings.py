"""Settings, from `splitter.toml` or `[tool.splitter]`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from splitter.project.globs import matcher
from splitter.project.risks import Allowances

SETTINGS_FILES = ("splitter.toml", "pyproject.toml")
NO_LIMIT = sys.maxsize
"""What `max-lines = inf` and `max-bytes = inf` stand for."""


class Limit(NamedTuple):
    """Other size limits for some files; `None` leaves one as it was."""

    line: int
    paths: tuple[str, ...]
    max_lines: int | None = None
    max_bytes: int | None = None


class Counting(NamedTuple):
    """Which imports a rule sees."""

    type_checking: bool = True
    function_imports: bool = True
    ignore: tuple[tuple[str, str], ...] = ()
    """Importers, each with what it may import."""


class DependencyRule(NamedTuple):
    """No layer may depend on one before it. A `[[forbid]]` is two layers: `to`, then `from`."""

    line: int
    kind: str
    layers: tuple[tuple[str, ...], ...]
    indirect: bool = True
    counting: Counting = Counting()
    reason: str = ""


class CycleRule(NamedTuple):
    line: int
    paths: tuple[str, ...]
    counting: Counting = Counting(type_checking=False, function_imports=False)


class PlacementRule(NamedTuple):
    """Code that matches `names` belongs in `destination`, not in `old`; and what lives there is imported from there."""

    line: int
    old: str
    destination: str
    names: tuple[str, ...] = ()
    imports: bool = True


@dataclass(frozen=True)
class Settings:
    """Paths and globs are relative to the project's root. Rules keep the user's words, which start at `folder`."""

    max_lines: int = 1000
    max_bytes: int = 1_000_000
    exclude: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    into: str | None = None
    regroup: bool = False
    keep_module_names: bool = False
    keep_importers: bool = False
    split_classes: bool = False
    tidy: bool = False
    allow: Allowances = Allowances()
    run: bool = False
    run_setup: str = ""
    """Code that `--run` executes before each import."""
    run_timeout: int = 60
    """The seconds that `--run` gives one import."""
    run_ignore: tuple[str, ...] = ()
    """Patterns of the differences that `--run` passes over."""
    pin: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """A new module's name, with the names or patterns that go there."""
    keep: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    include_roots: tuple[str, ...] = ()
    warn_percent: int = 90
    baseline: str = "splitter-baseline.toml"
    limits: tuple[Limit, ...] = ()
    dependency_rules: tuple[DependencyRule, ...] = ()
    cycle_rules: tuple[CycleRule, ...] = ()
    placement_rules: tuple[PlacementRule, ...] = ()
    outside_checkout: frozenset[str] = frozenset()
    """Files that a sparse checkout hides. They are read, and left alone as excluded ones are."""
    path: str | None = None
    """The file that these settings were read from."""

    @property
    def folder(self) -> str:
        return (self.path or "").rpartition("/")[0]

    def overruled(self, allow: Sequence[str] = (), **given: object) -> "Settings":
        """These settings under a command's options. `None` leaves a setting as it is, and `allow` adds to it."""
        values: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        return replace(
            self, allow=self.allow | Allowances.parse([allow] if isinstance(allow, str) else allow), **values
        )

    def limits_for(self, path: str) -> tuple[int, int]:
        """The most lines and bytes that this file may have. The last `[[limits]]` that matches wins."""
        lines, size = self.max_lines, self.max_bytes
        for limit in self.limits:
            if matcher(limit.paths)(path):
                lines, size = limit.max_lines or lines, limit.max_bytes or size
        return lines, size

    def limited_to(self, max_lines: int, max_bytes: int) -> "Settings":
        """These settings with the same limits for every file."""
        return replace(self, max_lines=max_lines, max_bytes=max_bytes, limits=())

    def excludes(self, path: str) -> bool:
        return path in self.outside_checkout or (bool(self.exclude) and matcher(self.exclude)(path))


def load_settings(root: Path, start: Path) -> Settings:
    """The settings nearest to `start`, a file or folder under `root`; the defaults if there are none."""
    for folder in (start, *start.parents):
        if folder.is_relative_to(root) and (found := settings_in(root, folder)):
            return found
    return Settings()


def settings_in(root: Path, folder: Path) -> Settings | None:
    """The settings of this very folder. `splitter.toml` comes before `pyproject.toml`."""
    for file in (folder / name for name in SETTINGS_FILES):
        if file.is_file():
            data = file.read_bytes()
            if file.name == "splitter.toml" or b"splitter" in data.replace(b"\0", b""):  # UTF-16 too
                from splitter.project.settings_file import parse_settings

                if found := parse_settings(data, file.relative_to(root).as_posix(), root):
                    return found
    return None
