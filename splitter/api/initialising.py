"""`init`: starter settings, and a baseline of the files that are over the limit already."""

from dataclasses import dataclass

from splitter.api.checking import check, store
from splitter.errors import Refusal
from splitter.project import Project

_STARTER = """\
# Settings for `splitter check`, `plan` and `move`. Paths and globs start at this file's folder.
max-lines = {max_lines}
max-bytes = {max_bytes:_}
# After a split, the old path keeps only its public names, and what the repository takes from it.
tidy = true
# exclude = ["vendor/**"]

# Other limits for some files:
# [[limits]]
# paths = ["tests/**"]
# max-lines = 2000

# Highest first. No layer may depend on one above it:
# [[layers]]
# order = ["app.cli", "app.services", "app.models"]

# Folders or dotted names; Python imports and C/C++ includes alike:
# [[forbid]]
# from = "src/core"
# to = "src/plugins"

# No import cycles:
# [[acyclic]]
# paths = ["app"]
"""


@dataclass(frozen=True)
class InitResult:
    written: tuple[str, ...]
    offenders: int


def init(max_lines: int | None = None, max_bytes: int | None = None) -> InitResult:
    """Write whichever of the settings and the baseline is missing. Neither is ever overwritten."""
    project = Project.open()
    settings = project.settings
    if (project.root / settings.baseline).exists():
        message = "there is a baseline already. `splitter check --update-baseline` records it afresh."
        raise Refusal(message, settings.baseline)
    if settings.path and (max_lines or max_bytes):
        raise Refusal("there are settings already. Set the limit there, and run `splitter init` again.", settings.path)
    written = []
    if not settings.path:
        text = _STARTER.format(max_lines=max_lines or settings.max_lines, max_bytes=max_bytes or settings.max_bytes)
        store(project, "splitter.toml", text.encode())
        written.append("splitter.toml")
    result = check(project.root / settings.folder, update_baseline=True, allow_empty=True)
    return InitResult((*written, *result.written), result.baselined)
