"""`splitter init`."""

import click

from splitter.cli.common import echo, echo_json, format_option


@click.command("init")
@click.option("--max-lines", type=click.IntRange(min=1), metavar="N", help="The line limit.  [default: 1000]")
@click.option("--max-bytes", type=click.IntRange(min=1), metavar="N", help="The byte limit.  [default: 1000000]")
@format_option()
def command(max_lines: int | None, max_bytes: int | None, output_format: str) -> None:
    """Write starter settings and a baseline.

    Afterwards `splitter check` passes, until a file grows past the limit or an old offender grows.

    \b
    Example:
      splitter init --max-lines 800
    """
    from splitter.api.initialising import init

    result = init(max_lines=max_lines, max_bytes=max_bytes)
    if output_format == "json":
        echo_json({"written": result.written, "offenders": result.offenders})
        return
    echo(f"Wrote {' and '.join(result.written)}. Offenders recorded: {result.offenders}.")
    echo("Commit what was written, and run `splitter check` in CI.")
