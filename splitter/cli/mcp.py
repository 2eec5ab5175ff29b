"""`splitter mcp`."""

import gc
from importlib.util import find_spec

import click

from splitter.errors import UsageError


@click.command("mcp", short_help="Serve splitter's commands to a coding agent.")
@click.option("--allow-run", is_flag=True, help="Let the tools run the project's code, test commands and git hooks.")
def command(allow_run: bool) -> None:
    """Serve the Model Context Protocol on stdin and stdout, for the project around the working folder.

    \b
    Example:
      splitter mcp
    """
    if find_spec("mcp") is None:
        raise UsageError("this needs the `mcp` extra. In a clone of splitter, run `pip install '.[mcp]'`.")
    from splitter.agent.server import make_server

    gc.set_threshold(200_000)  # The server lasts, and the garbage of each call must not.
    make_server(allow_run).run("stdio")
