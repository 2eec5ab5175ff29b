"""Starts the probe in fresh processes, several at a time, and leaves none of them behind."""

import marshal
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from splitter.errors import UsageError

MOST_OUTPUT = 20_000_000
_MOST_AT_ONCE = 8
_START = Path(__file__).with_name("probe") / "start.py"
_TAG = "SPLITTER_RUN"


@dataclass(frozen=True)
class Failure:
    """Why an import did not finish."""

    what: str
    """A clause, such as "raises ValueError: no such colour"."""
    path: str | None = None
    line: int | None = None
    is_timeout: bool = False
    in_setup: bool = False


class Recording:
    """What one process left. It stays on the disk until it is asked for, since it may be large."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failure: Failure | None = None
        self.files: dict[str, str] = {}
        """The file of each changed module that was loaded."""
        self.libraries: list[str] = []

    def load(self) -> dict[str, Any]:
        answer: dict[str, Any] = marshal.loads((self.folder / "answer").read_bytes())
        return answer

    def printed(self, stream: str, size: int = -1) -> str:
        with open(self.folder / stream, "rb") as file:
            return file.read(size).decode(errors="replace")


class Runner:
    def __init__(self, python: str, scratch: Path, timeout: int) -> None:
        self.python, self.scratch, self.timeout = python, scratch, timeout
        self._started = 0
        (scratch / "cache").mkdir()
        seed = os.environ.get("PYTHONHASHSEED", "")
        self._environment = {
            **os.environ,
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": seed if seed.isdecimal() else "0",
            _TAG: str(scratch),
        }
        if entries := os.environ.get("PYTHONPATH"):
            self._environment["PYTHONPATH"] = os.pathsep.join(map(os.path.realpath, entries.split(os.pathsep)))

    def run(
        self, requests: Sequence[dict[str, Any]], progress: Callable[[int], None], one_by_one: bool = False
    ) -> list[Recording]:
        """One process for each request. `progress` is told how many have ended."""
        most = 1 if one_by_one else min(os.cpu_count() or 1, _MOST_AT_ONCE)
        recordings: list[Recording] = []
        running: dict[subprocess.Popen[bytes], tuple[Recording, str, float]] = {}
        try:
            while running or len(recordings) < len(requests):
                while len(running) < most and len(recordings) < len(requests):
                    progress(len(recordings) - len(running))
                    request = requests[len(recordings)]
                    process, recording = self._start(request)
                    # The probe times its import and its recording itself. This is for when that fails.
                    running[process] = recording, request["root"], time.monotonic() + 2 * self.timeout + 5
                    recordings.append(recording)
                time.sleep(0.003)
                for process, (recording, root, deadline) in list(running.items()):
                    if process.poll() is not None or time.monotonic() > deadline or _prints_too_much(recording):
                        status = process.returncode
                        _kill(process)
                        del running[process]
                        recording.failure = self._read(recording, root, status)
        finally:
            for process in running:
                _kill(process)
            self._kill_daemons()
        return recordings

    def _start(self, request: dict[str, Any]) -> tuple["subprocess.Popen[bytes]", Recording]:
        self._started += 1
        folder = self.scratch / str(self._started)
        folder.mkdir()
        files = {"answer": folder / "answer", "stacks": folder / "stacks", "cache": self.scratch / "cache"}
        whole = {**request, **{key: str(path) for key, path in files.items()}, "timeout": self.timeout}
        (folder / "request").write_bytes(marshal.dumps(whole, 4))
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            process = subprocess.Popen(
                [self.python, "-X", "frozen_modules=off", _START, folder / "request"],
                cwd=request["folder"],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        return process, Recording(folder)

    def _read(self, recording: Recording, root: str, status: int | None) -> Failure | None:
        """Fills in the recording of a process that has ended, or returns why there is none."""
        if _prints_too_much(recording):
            return Failure(f"prints more than {MOST_OUTPUT // 1_000_000} MB")
        if (recording.folder / "answer").exists():
            answer = recording.load()
            if error := answer.get("failure"):
                return Failure(_explain(error), *_place(error["frames"], root), in_setup=error["stage"] == "setup")
            recording.files, recording.libraries = answer["files"], answer["libraries"]
            return None
        said = (recording.printed("stderr").strip().splitlines() or ["it said nothing"])[-1][:200].rstrip(".")
        if not (recording.folder / "stacks").exists():
            raise UsageError(f"--run needs Python 3.9 or later, and {self.python} won't do: {said}. Give --python.")
        stacks = recording.printed("stacks")
        if stacks or status is None:
            frames = re.findall(r'File "(.*)", line (\d+)', stacks.rpartition("most recent call first")[2])
            place = _place([(file, int(line)) for file, line in reversed(frames)], root)
            return Failure(f"does not finish within {self.timeout} s (the `run-timeout` setting)", *place, True)
        return Failure(f"is killed by signal {-status}" if status < 0 else f"ends the process with exit {status}")

    def _kill_daemons(self) -> None:
        """Ends processes that an import started in sessions of their own, on systems that list them in /proc."""
        tag = os.fsencode(f"{_TAG}={self.scratch}\0")
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if tag in environment.read_bytes():
                    os.kill(int(environment.parent.name), signal.SIGKILL)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _prints_too_much(recording: Recording) -> bool:
    return sum((recording.folder / stream).stat().st_size for stream in ("stdout", "stderr")) > MOST_OUTPUT


def _explain(error: dict[str, Any]) -> str:
    message = " ".join(error["message"].split())[:300]
    if error["type"] == "SystemExit":
        return f"exits, by SystemExit({message})"
    if error["type"] == "EOFError":
        return "waits for input (EOFError)"
    return f"raises {error['type']}: {message.removesuffix('.')}" if message else f"raises {error['type']}"


def _place(frames: Sequence[tuple[str, int]], root: str) -> tuple[str | None, int | None]:
    """The innermost of the frames that lies in the project."""
    for file, line in reversed(frames):
        if Path(file).is_relative_to(root) and "site-packages" not in file:
            return Path(file).relative_to(root).as_posix(), line
    return None, None
