"""What the commands share: the format option, colour, progress and errors."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from splitter.errors import SplitterError

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


def format_option(*extra: str) -> Callable[[Decorated], Decorated]:
    """`--format`, passed to the command as `output_format`. Errors follow it too."""

    def remember(ctx: click.Context, _: click.Parameter, value: str) -> str:
        ctx.meta["splitter.format"] = value
        return value

    choices = click.Choice(["text", "json", *extra])
    return click.option("--format", "output_format", type=choices, default="text", callback=remember, help="Output.")


root_option = click.option(
    "--root", "roots", multiple=True, type=click.Path(), help="An import root, in place of those found. May repeat."
)


allow_option = click.option(
    "--allow", multiple=True, metavar="KIND[:NAME]", help="Waive a risk, a kind of risk, or `all`. May repeat."
)
tidy_option = click.option(
    "--tidy/--no-tidy", default=None, help="The old path keeps only its public names, and what the repository uses."
)


def echo(text: str = "", err: bool = False) -> None:
    """Print text that may hold `click.style` colours, which only a terminal gets."""
    click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


def echo_json(value: object) -> None:
    import json

    click.echo(json.dumps(value, indent=2))


@contextmanager
def progress(first: str = "") -> Iterator[Callable[[str], None]]:
    """Gives a function that shows what is going on, with the seconds so far, on one line of a terminal."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda message: None
        return
    import threading

    start, current, finished, lock = time.monotonic(), "", threading.Event(), threading.RLock()

    def show(message: str) -> None:
        nonlocal current
        with lock:
            current, seconds = message, int(time.monotonic() - start)
            click.echo(f"\r\x1b[K{message[:70]}{f' ({seconds} s)' if message and seconds else ''}", err=True, nl=False)

    def tick() -> None:
        while not finished.wait(1):
            with lock:
                if current:  # With no message, another program has the terminal.
                    show(current)

    threading.Thread(target=tick, daemon=True).start()
    try:
        show(first)
        yield show
    finally:
        finished.set()
        show("")


def report_error(ctx: click.Context, error: SplitterError) -> None:
    if ctx.meta.get("splitter.format") == "json":
        echo_json({"error": {"kind": error.kind, "message": error.message, "path": error.path, "line": error.line}})
    label = "refused" if error.kind == "refusal" else "error"
    echo(f"{click.style(label, fg='red', bold=True)}: {error}", err=True)
