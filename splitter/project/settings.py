"""Settings, from `splitter.toml` or `[tool.splitter]`."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    """Paths and globs are relative to the project's root."""

    max_lines: int = 1000
    max_bytes: int = 1_000_000
    exclude: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    into: str | None = None
    regroup: bool = False
    keep_module_names: bool = False
    keep_importers: bool = False
    split_classes: bool = False
    pin: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """A new module's name, with the names or patterns that go there."""
    keep: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()

    def limits_for(self, path: str) -> tuple[int, int]:
        """The most lines and bytes that this file may have."""
        return self.max_lines, self.max_bytes


def load_settings(root: Path, start: Path) -> Settings:
    return Settings()
