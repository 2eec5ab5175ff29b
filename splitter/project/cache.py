"""Keeps JSON tables between runs, in the user's cache folder. Losing one costs only time."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any


class CacheFile:
    """One table of one project."""

    def __init__(self, name: str, root: Path) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
        self._file = Path(home, "splitter", f"{name}-{zlib.crc32(os.fsencode(root)):08x}.json")

    def load(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            if isinstance(stored := json.loads(self._file.read_bytes()), dict):
                return stored
        return {}

    def save(self, entries: dict[str, Any]) -> None:
        draft = self._file.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_text(json.dumps(entries, separators=(",", ":")), "ascii")
                draft.replace(self._file)
            finally:
                draft.unlink(missing_ok=True)
