"""`splitter move`."""

from typing import Any

import click

from splitter.cli.common import allow_option, format_option, progress, root_option, tidy_option
from splitter.cli.writing import landing_options, show_outcome


@click.command("move", short_help="Move definitions, or a whole module, package or header.")
@click.argument("source", type=click.Path())
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--to", required=True, type=click.Path(), metavar="DEST", help="A new or existing module, or the new path."
)
@tidy_option
@allow_option
@click.option("--late-imports", is_flag=True, help="Import call-time needs late, in place of bringing them along.")
@click.option("--keep-module-names", is_flag=True, default=None, help="Keep each `__module__` as it is.")
@click.option("--keep-importers", is_flag=True, default=None, help="Leave other files importing from the old path.")
@click.option("--shim", is_flag=True, help="When a whole file moves, leave the old path working.")
@click.option("--force", is_flag=True, help="Move out of a generated file too.")
@root_option
@landing_options
@format_option()
def command(source: str, names: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Move each NAME out of SOURCE, with what it needs. Without names, move SOURCE itself.

    \b
    Examples:
      splitter move blog/models.py Post Draft --to blog/posts.py
      splitter move blog/rss.py --to blog/feeds/rss.py --shim
    """
    from splitter.api.moving import move

    with progress() as show:
        outcome = move(source, names, progress=show, **options)
    show_outcome(outcome, output_format)
