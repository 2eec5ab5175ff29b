"""`splitter unused`."""

import click

from splitter.cli.common import echo, echo_json, format_option, progress, root_option


@click.command("unused", short_help="List definitions that nothing reaches.")
@click.argument("path", required=False, default=".", type=click.Path())
@click.option(
    "--confidence",
    type=click.Choice(["certain", "likely", "possible"]),
    default="likely",
    show_default=True,
    help="The least sure findings to list.",
)
@click.option("--fix", is_flag=True, help="Remove the certain ones, with the imports that only they used.")
@click.option("--dry-run", is_flag=True, help="With --fix: print the diff, and change nothing.")
@root_option
@format_option()
def command(path: str, confidence: str, fix: bool, dry_run: bool, roots: tuple[str, ...], output_format: str) -> None:
    """List definitions and re-exports under PATH that nothing in the repository reaches.

    \b
    Examples:
      splitter unused blog/
      splitter unused --fix --dry-run
    """
    from splitter.api.deadcode import unused
    from splitter.report.unused import unused_json, unused_text

    with progress() as show:
        show("Following references")
        report = unused(path, confidence=confidence, fix=fix, dry_run=dry_run, roots=roots)
    if output_format == "json":
        echo_json(unused_json(report))
    else:
        echo(unused_text(report))
        if report.fixed:
            from splitter.cli.writing import show_outcome

            show_outcome(report.fixed, output_format)
    if report.findings and not fix:
        raise click.exceptions.Exit(1)
