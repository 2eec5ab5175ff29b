"""Remembers each file's imports between runs, in the user's cache folder. Losing it costs only time."""

import zlib
from contextlib import suppress
from pathlib import Path

from splitter.project.cache import CacheFile
from splitter.project.scanning import ScannedImport, scan_imports

_VERSION = 2
"""Raise it whenever the scanner's results change."""
_BYTES_WORTH_SAVING = 500_000


class ImportCache:
    """Entries are keyed by content, so no clock or checkout can make one stale."""

    def __init__(self, root: Path) -> None:
        self._file = CacheFile(f"imports-{_VERSION}", root)
        self._scanned_bytes = 0
        self._entries = self._file.load()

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
        if self._scanned_bytes >= _BYTES_WORTH_SAVING:
            self._file.save(self._entries)
