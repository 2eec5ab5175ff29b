"""`splitter where`"""

import click

from splitter.cli.common import echo, echo_json, format_option, progress, root_option


@click.command("where", short_help="Say where a definition, or an old line, is now.")
@click.argument("target", metavar="NAME|FILE:LINE")
@click.option("--at", "revision", metavar="REV", help="The revision in which the name or the line was seen.")
@root_option
@format_option()
def command(target: str, revision: str | None, roots: tuple[str, ...], output_format: str) -> None:
    """Find code in the working tree by its name, or by a file and line from an old traceback.

    NAME may be bare, `Class.method`, or a dotted path through the old module. Exits 1 if the code is gone.

    \b
    Example:
      splitter where Invoice.total
      splitter where blog/models.py:1480 --at v2.3
    """
    from splitter.api.locating import where
    from splitter.report.whereabouts import where_json, where_text

    with progress("Searching"):
        places = where(target, at=revision, roots=roots)
    if output_format == "json":
        echo_json(where_json(places))
    else:
        echo(where_text(places))
