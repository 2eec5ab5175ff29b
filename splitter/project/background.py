"""Uses a second core for work whose results are plain data. The results are the same without it."""

import os
import pickle
import select
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NoReturn, TypeVar

from splitter.errors import SplitterError

Result = TypeVar("Result")

_STOPS = (signal.SIGINT, signal.SIGTERM)
_may_fork = False


def allow_forking() -> None:
    """Only the `splitter` program does this: another that calls the library may hold threads and locks of its own."""
    global _may_fork
    _may_fork = hasattr(os, "fork")


@contextmanager
def in_background(
    tasks: Sequence[Callable[[], Result]], is_worth_it: bool, meanwhile: Iterable[object] = ()
) -> Iterator[Callable[[int], Result]]:
    """Starts the tasks, in order, in a forked process. Gives a function that waits for the result of the n-th.

    A task that gave no result there runs here when it is asked for, so any error is raised as usual. Rather than
    wait, this process takes over later tasks, the last first. `meanwhile` is optional work in small steps, which is
    done for as long as the first result takes.
    """
    received: list[Result] = []
    taken_over: dict[int, Result] = {}
    not_taken = list(range(len(tasks)))
    with _forked(tasks, is_worth_it) as pipe:

        def result(number: int) -> Result:
            with suppress(EOFError, pickle.UnpicklingError):
                while pipe and len(received) <= number and number not in taken_over:
                    if not_taken[-1] <= number or _is_ready(pipe):
                        received.append(pickle.load(pipe))
                        continue
                    later = not_taken.pop()
                    with suppress(SplitterError):  # It is raised in its turn.
                        taken_over[later] = tasks[later]()
            if number in taken_over:
                return taken_over[number]
            return received[number] if number < len(received) else tasks[number]()

        for _ in meanwhile if pipe else ():
            if pipe and _is_ready(pipe):
                break
        yield result


def _is_ready(pipe: IO[bytes]) -> bool:
    return bool(select.select([pipe], [], [], 0)[0])


@contextmanager
def _forked(tasks: Sequence[Callable[[], object]], is_worth_it: bool) -> Iterator[IO[bytes] | None]:
    """Gives the pipe on which the pickled results arrive, if a process was started."""
    if not (tasks and is_worth_it and _may_fork):
        yield None
        return
    with ExitStack() as stack:
        # Ctrl-C must wait until each process knows how to clear up.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        try:
            reading, writing = os.pipe()
            # Python warns of the thread that shows progress, whose lock no task takes.
            with suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                if (child := os.fork()) == 0:
                    _serve(tasks, reading, writing)
                stack.callback(_stop, child)
            os.close(writing)
            pipe = stack.enter_context(open(reading, "rb"))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        yield pipe


def _stop(child: int) -> None:
    with suppress(OSError):  # Where SIGCHLD is ignored, the system has reaped it already.
        os.kill(child, signal.SIGTERM)
        os.waitpid(child, 0)


def _serve(tasks: Sequence[Callable[[], object]], reading: int, writing: int) -> NoReturn:
    """Never returns, so that none of the parent's clean-up runs twice."""

    def unwind(*_: object) -> NoReturn:
        """Lets a task end its own processes and remove its temporary files, undisturbed by a second signal."""
        for each in _STOPS:
            signal.signal(each, lambda *_: None)
        raise SystemExit

    try:
        try:
            for each in _STOPS:
                signal.signal(each, unwind)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
            os.close(reading)
            with open(writing, "wb") as pipe:
                for task in tasks:
                    pipe.write(pickle.dumps(task()))
                    pipe.flush()
        finally:
            os._exit(0)
    finally:  # The signal may come during the first `finally`.
        os._exit(0)
