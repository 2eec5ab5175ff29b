"""Keeps Ctrl-C from cutting short the work that puts files back."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def one_interrupt() -> Iterator[Callable[[], None]]:
    """Lets the first Ctrl-C through and ignores later ones. The function that it gives ignores the first one too."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield lambda: None
        return

    def ignore() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        _mask(is_blocked=True)

    def interrupt(number: int, frame: FrameType | None) -> None:
        ignore()
        previous(number, frame)

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield ignore
    finally:
        _mask(is_blocked=False)
        signal.signal(signal.SIGINT, previous)


def _mask(is_blocked: bool) -> None:
    """Blocks or unblocks interrupts. Git handles even an ignored one while it holds a lock, but not a blocked one."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if is_blocked else signal.SIG_UNBLOCK, [signal.SIGINT])
