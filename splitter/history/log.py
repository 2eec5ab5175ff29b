"""`git log` as a stream of records, with a limit on the time that it may take."""

import io
import os
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from splitter.history.repository import GitError, Repository

# Whatever the user's settings say, the output has to be plain.
_PLAIN = ("--no-show-signature", "--no-color", "--no-ext-diff", "--no-textconv", "--encoding=UTF-8")


class OutOfTime(Exception):
    """The records that came before this are whole."""


class Record(NamedTuple):
    commit: str
    time: int
    author: str
    message: str
    """Without its subject."""
    body: bytes
    """What the options made git print about the commit's files."""


def read_log(repository: Repository, options: Sequence[str], paths: Sequence[str], seconds: float) -> Iterator[Record]:
    """Newest first. Authors go by their name, after `.mailmap`."""
    marker = os.urandom(12).hex()
    with repository.stream(
        "log", *_PLAIN, f"--format={marker}%H%x00%ct%x00%aN%x00%b%x00", *options, paths=paths
    ) as process:
        late = threading.Event()

        def stop() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(seconds, stop)
        timer.start()
        try:
            pending = b""
            while chunk := cast(io.BufferedReader, process.stdout).read1(1 << 20):
                *whole, pending = (pending + chunk).split(marker.encode())
                yield from map(_record, filter(None, whole))
        finally:
            timer.cancel()
        if late.is_set():
            raise OutOfTime
        if process.wait():
            said = cast(io.BufferedReader, process.stderr).read().decode(errors="replace").strip()
            raise GitError(f"`git log` failed: {said}")
        if pending:
            yield _record(pending)


def _record(text: bytes) -> Record:
    commit, time, author, message, body = text.split(b"\0", 4)
    return Record(commit.decode(), int(time or 0), author.decode(errors="replace"), os.fsdecode(message), body)
