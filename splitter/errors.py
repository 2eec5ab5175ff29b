"""The errors that a user can meet. Each knows its exit code and, where there is one, its place."""

import os
from collections.abc import Iterable


class SplitterError(Exception):
    """Something stopped the work. `path` is relative to the project's root."""

    exit_code = 1
    kind = "error"

    def __init__(self, message: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(message, path, line)
        self.message = message
        self.path = path
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class UsageError(SplitterError):
    """An argument, a setting or a plan is wrong."""

    exit_code = 2
    kind = "usage"


class Refusal(SplitterError):
    """The change can't be made safely. The message names the symbol and the way out."""

    kind = "refusal"


class ProofFailure(SplitterError):
    """The change that splitter built is not a pure move, which is a bug in splitter."""

    kind = "proof"


def explained(error: Exception) -> SplitterError:
    """Turns any error into one that a user can be shown."""
    if isinstance(error, SplitterError):
        return error
    if isinstance(error, MemoryError):
        return SplitterError("splitter ran out of memory. Free some, or work on one file at a time.")
    if isinstance(error, OSError):
        return SplitterError(f"{error.strerror or error}.", error.filename and os.fsdecode(error.filename))
    return SplitterError(
        f"a bug in splitter stopped the work ({type(error).__name__}: {error}). "
        "Please report it, with the output of the same command under SPLITTER_DEBUG=1."
    )


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, with a leading space; empty if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word, sorted(known), n=1)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""
