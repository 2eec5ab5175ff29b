"""Remembers each file's imports between runs, in the user's cache folder. Losing it costs only time."""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from splitter.project.scanning import ScannedImport, scan_imports

_VERSION = 2
"""Raise it whenever the scanner's results change."""
_BYTES_WORTH_SAVING = 500_000


class ImportCache:
    """Entries are keyed by content, so no clock or checkout can make one stale."""

    def __init__(self, root: Path) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
        self._file = Path(home, "splitter", f"imports-{_VERSION}-{zlib.crc32(os.fsencode(root)):08x}.json")
        self._scanned_bytes = 0
        self._entries: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            if isinstance(stored := json.loads(self._file.read_bytes()), dict):
                self._entries = stored

    def imports(self, path: str, raw: bytes, contexts: bool) -> list[ScannedImport]:
        digest = f"{len(raw)}:{zlib.crc32(raw)}"
        with suppress(KeyError, TypeError, ValueError):
            known_digest, has_contexts, rows = self._entries[path]
            if known_digest == digest and has_contexts >= contexts:
                return list(map(ScannedImport._make, rows))
        found = scan_imports(raw, contexts)
        self._entries[path] = (digest, contexts, found)
        self._scanned_bytes += len(raw)
        return found

    def save(self) -> None:
        if self._scanned_bytes < _BYTES_WORTH_SAVING:
            return
        draft = self._file.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_text(json.dumps(self._entries, separators=(",", ":")), "ascii")
                draft.replace(self._file)
            finally:
                draft.unlink(missing_ok=True)
