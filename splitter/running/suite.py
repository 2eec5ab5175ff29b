"""`--test`: runs the user's test command, and tells whether it does worse after a change than before it."""

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from splitter.errors import SplitterError
from splitter.phrases import quoted, some_of

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PYTEST_SUMMARY = re.compile(r"=*\s*((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in [\d.]+ ?s(?:econds)?\b.*")
_PYTEST_PROGRESS = re.compile(r"(?:\S+ )?([.FEsxX]+) *\[ *\d+%\]")
# A test keeps its name when it moves, but not its file.
_PYTEST_FAILURE = re.compile(r"(?:FAILED|ERROR) (?:\S+?::|(?=\S+\.py\b))(.+?)(?: - .*)?")
_UNITTEST_TOTAL = re.compile(r"Ran (\d+) tests? in [\d.]+s")
_UNITTEST_SUMMARY = re.compile(r"(?:OK|FAILED) \((.*=\d+)\)")
_UNITTEST_FAILURE = re.compile(r"(?:FAIL|ERROR): (\w+) \(([\w.]+)\).*")
_STOPPED_EARLY = re.compile(r"!+ (stopping after|Interrupted|xdist.*Interrupted).*")


class CheckFailed(SplitterError):
    """The user's own check does worse on the changed project."""

    kind = "test"


@dataclass
class SuiteResult:
    status: int = 0
    passed: int | None = None
    """`None` if the output is not that of pytest or unittest."""
    failed: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    stopped_early: bool = False


def run_before(command: str, root: Path, progress: Callable[[str], None]) -> SuiteResult:
    """Runs the command on the old code. Only its latest line is shown, as progress, and it leaves no bytecode."""

    def show(output: bytes) -> None:
        if lines := _COLOUR.sub("", output.decode(errors="replace")).strip().splitlines():
            progress(f"Testing before the change: {''.join(filter(str.isprintable, lines[-1]))}")

    progress("Testing before the change")
    return _run(command, root, show, {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"})


def run_after(command: str, root: Path) -> SuiteResult:
    """Runs the command on the new code. Its output joins splitter's own progress, so stdout holds only the result."""
    with open(2, "wb", buffering=0, closefd=False) as stderr:
        return _run(command, root, stderr.write, os.environ)


def _run(command: str, root: Path, show: Callable[[bytes], object], env: Mapping[str, str]) -> SuiteResult:
    try:
        folder = Path.cwd() if Path.cwd().is_relative_to(root) else root
    except FileNotFoundError:  # The change has moved the working folder.
        folder = root
    # A file, unlike a pipe, doesn't make splitter wait for a server that the command has left running.
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        with open(log, "ab") as output, open(log, "rb") as reader:
            process = subprocess.Popen(command, shell=True, cwd=folder, env=env, stdout=output, stderr=output)
            try:
                status = None
                while status is None:
                    with suppress(subprocess.TimeoutExpired):
                        status = process.wait(0.1)
                    show(reader.read())
            finally:
                process.kill()
                process.wait()
        return read_result(log.read_bytes().decode(errors="replace"), status)


def read_result(output: str, status: int) -> SuiteResult:
    """Counts the tests in the output of any number of runs of pytest or unittest."""
    result = SuiteResult(status)
    marks = ""
    for line in map(str.strip, _COLOUR.sub("", output).splitlines()):
        if found := _PYTEST_SUMMARY.fullmatch(line):
            counts = {word: int(number) for number, word in re.findall(r"(\d+) ([a-z ]+)", found[1])}
            result.passed = (result.passed or 0) + counts.get("passed", 0)
            result.failed += sum(counts.get(word, 0) for word in ("failed", "error", "errors"))
        elif found := _UNITTEST_TOTAL.fullmatch(line):
            result.passed = (result.passed or 0) + int(found[1])
        elif (found := _UNITTEST_SUMMARY.fullmatch(line)) and result.passed is not None:
            counts = {word: int(number) for word, number in re.findall(r"(\w[a-z ]*)=(\d+)", found[1])}
            result.passed = max(result.passed - sum(counts.values()), 0)
            result.failed += counts.get("failures", 0) + counts.get("errors", 0)
        elif found := _UNITTEST_FAILURE.fullmatch(line):
            owner = found[2].removesuffix(f".{found[1]}").rpartition(".")[2]
            result.failures[f"{owner}.{found[1]}"] += 1
        elif found := _PYTEST_FAILURE.fullmatch(line):
            result.failures[found[1]] += 1
        elif found := _PYTEST_PROGRESS.fullmatch(line):
            marks += found[1]
        elif _STOPPED_EARLY.fullmatch(line):
            result.stopped_early = True
    if result.passed is None and marks:  # `pytest -qq` prints no totals.
        result.passed, result.failed = marks.count("."), marks.count("F") + marks.count("E")
    return result


def compare_suites(command: str, before: SuiteResult, after: SuiteResult) -> list[str]:
    """Raises `CheckFailed` unless the command does as well as it did. Returns notes for the user."""
    failing = f"`{command}` failed with exit {after.status} after the change."
    new, old = after.failures - before.failures, after.failures & before.failures
    if new or after.failed > before.failed:
        named = f" New failures: {_listed(new)}." if new else ""
        known = f" These failed before it too: {_listed(old)}." if old else ""
        raise CheckFailed(
            (failing if after.status else f"`{command}` has more failures after the change.") + named + known
        )
    if after.status and after.status != before.status:
        raise CheckFailed(failing)
    if before.passed and (after.passed or 0) < before.passed:
        raise CheckFailed(
            f"`{command}` passed {before.passed:,} tests before the change, and only {after.passed or 0:,} after it. "
            "If tests have moved, the command must take in their new files."
        )
    if after.status and (not after.passed or not after.failed or after.stopped_early):
        raise CheckFailed(f"{failing} It failed before the change too, so it can't show that the change is sound.")
    notes = []
    if after.status:
        which = _listed(old) or f"{after.failed:,} of the tests"
        notes.append(f"`{command}` fails, but no worse than before the change: {which} failed then too.")
    if after.passed and before.passed is not None:
        notes.append(f"Tests that pass: {before.passed:,} before the change, and {after.passed:,} after it.")
    return notes


def _listed(tests: Counter[str]) -> str:
    return some_of(quoted(tests), 10)
