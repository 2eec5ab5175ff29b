"""`splitter hotspots`"""

import click

from splitter.cli.common import echo, echo_json, format_option, progress


@click.command("hotspots", short_help="Rank files by size, churn and authors.")
@click.argument("paths", nargs=-1, type=click.Path())
@click.option("--top", type=click.IntRange(min=1), default=20, show_default=True, help="How many files to list.")
@click.option("--since", metavar="DATE", help="Count only later commits: 2025-01-31, or '6 months ago'.")
@format_option()
def command(paths: tuple[str, ...], top: int, since: str | None, output_format: str) -> None:
    """Rank Python files by size, churn and authors, to see what to split first.

    \b
    Example:
      splitter hotspots src --since "1 year ago"
    """
    from splitter.api.ranking import hotspots
    from splitter.report.hotspots import ranking_json, ranking_text

    with progress() as show:
        ranking = hotspots(paths, top=top, since=since, progress=show)
    if output_format == "json":
        echo_json(ranking_json(ranking))
    else:
        echo(ranking_text(ranking))
