"""Uses a second core for work whose results are plain data. The results are the same without it."""

import os
import pickle
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NoReturn, TypeVar

Result = TypeVar("Result")

_may_fork = False


def allow_forking() -> None:
    """Only the command line does this: a program that calls the library may hold threads and locks of its own."""
    global _may_fork
    _may_fork = hasattr(os, "fork")


@contextmanager
def in_background(tasks: Sequence[Callable[[], Result]], is_worth_it: bool) -> Iterator[Callable[[int], Result]]:
    """Starts the tasks, in order, in a forked process. Gives a function that waits for the result of the n-th.

    A task that gave no result there runs here when it is asked for, so any error is raised as usual.
    """
    results: list[Result] = []
    with _forked(tasks, is_worth_it) as pipe:

        def result(number: int) -> Result:
            with suppress(EOFError, pickle.UnpicklingError):
                while pipe and len(results) <= number:
                    results.append(pickle.load(pipe))
            return results[number] if number < len(results) else tasks[number]()

        yield result


@contextmanager
def _forked(tasks: Sequence[Callable[[], object]], is_worth_it: bool) -> Iterator[IO[bytes] | None]:
    """Gives the pipe on which the pickled results arrive, if a process was started."""
    if not (tasks and is_worth_it and _may_fork):
        yield None
        return
    reading, writing = os.pipe()
    child = None
    # Python warns of the thread that shows progress, whose lock no task takes.
    with suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        _serve(tasks, reading, writing)
    os.close(writing)
    try:
        with open(reading, "rb") as pipe:
            yield pipe
    finally:
        if child:
            with suppress(OSError):  # Where SIGCHLD is ignored, the system has reaped it already.
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _serve(tasks: Sequence[Callable[[], object]], reading: int, writing: int) -> NoReturn:
    """Never returns, so that none of the parent's clean-up runs twice."""
    try:
        os.close(reading)
        with open(writing, "wb") as pipe:
            for task in tasks:
                pipe.write(pickle.dumps(task()))
                pipe.flush()
    finally:
        os._exit(0)
