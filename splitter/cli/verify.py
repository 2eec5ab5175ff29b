"""`splitter verify`."""

from typing import Any

import click

from splitter.cli.common import allow_option, echo, echo_json, format_option, progress, root_option, tidy_option
from splitter.cli.writing import python_option, run_option


@click.command("verify")
@click.argument("revision", metavar="[REV]", default="HEAD")
@root_option
@allow_option
@tidy_option
@run_option
@python_option
@format_option("markdown")
@click.pass_context
def command(ctx: click.Context, /, revision: str, output_format: str, **options: Any) -> None:
    """Show whether a change only moved code.

    Compares REV (default HEAD) with the working tree, untracked files included, or the two ends of a range
    OLD..NEW. OLD...NEW starts from their common ancestor, as a pull request does. Exits 0 only for a pure move.

    \b
    Examples:
      splitter verify
      splitter verify --run
      splitter verify main...HEAD --format markdown
    """
    from splitter.api.verifying import verify
    from splitter.report import verification

    with progress() as show:
        show(f"Comparing with {revision}")
        comparison = verify(revision, progress=show, **options)
    if output_format == "json":
        echo_json(verification.as_json(comparison))
    else:
        echo(verification.as_markdown(comparison) if output_format == "markdown" else verification.as_text(comparison))
    ctx.exit(0 if comparison.pure else 1)
