"""`splitter verify`."""

import click

from splitter.cli.common import echo, echo_json, format_option, progress, root_option


@click.command("verify")
@click.argument("revision", metavar="[REV]", default="HEAD")
@root_option
@format_option("markdown")
@click.pass_context
def command(ctx: click.Context, revision: str, roots: tuple[str, ...], output_format: str) -> None:
    """Show whether a change only moved code.

    Compares REV (default HEAD) with the working tree, untracked files included, or the two ends of a range
    OLD..NEW. OLD...NEW starts from their common ancestor, as a pull request does. Exits 0 only for a pure move.

    \b
    Examples:
      splitter verify
      splitter verify main...HEAD --format markdown
    """
    from splitter.api.verifying import verify
    from splitter.report import verification

    with progress() as show:
        show(f"Comparing with {revision}")
        comparison = verify(revision, roots=roots)
    if output_format == "json":
        echo_json(verification.as_json(comparison))
    else:
        echo(verification.as_markdown(comparison) if output_format == "markdown" else verification.as_text(comparison))
    ctx.exit(0 if comparison.pure else 1)
