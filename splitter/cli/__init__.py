"""The `splitter` command. Command modules import little beyond click until they run, so `--help` is quick."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from splitter.cli.common import report_error
from splitter.cli.writing import restore_before
from splitter.errors import explained

COMMANDS = (
    *("plan", "apply", "move", "verify", "undo", "carry", "where", "hotspots", "check", "init", "unused"),
    *("edit", "outline", "mcp"),
)
_OWN_PROCESS = object()


class _Commands(click.Group):
    """Each command is `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"splitter.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("SPLITTER_DEBUG"):
                raise
            report_error(ctx, explained(error))
            ctx.exit(explained(error).exit_code)


@click.group("splitter", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="module-splitter", prog_name="splitter")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """Split oversized modules, fix every import, and prove that nothing else changed.

    \b
    Example:
      splitter plan blog/models.py
      splitter apply --dry-run
      splitter apply
    """
    restore_before(ctx.invoked_subcommand)
    if ctx.obj is _OWN_PROCESS and ctx.invoked_subcommand in ("plan", "apply", "move"):
        from splitter.project.background import allow_forking

        allow_forking()


def main() -> None:
    # Syntax trees are millions of objects with no cycles; scanning them for garbage doubles the time.
    gc.set_threshold(50_000_000, 50, 50)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="splitter", obj=_OWN_PROCESS)
    finally:
        gc.freeze()  # and so does collecting them on the way out
