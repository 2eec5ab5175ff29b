"""`splitter undo`"""

import click

from splitter.cli.common import format_option


@click.command("undo")
@click.option("--dry-run", is_flag=True, help="Show what would be restored, and change nothing.")
@format_option()
def command(dry_run: bool, output_format: str) -> None:
    """Take back the last change that splitter made.

    Files get their exact old bytes and modes, and commits made with --commit are taken off the branch.
    It refuses to overwrite anything that was edited since.

    \b
    Example:
      splitter undo --dry-run
      splitter undo
    """
    from splitter.api.undoing import undo
    from splitter.cli.writing import show_outcome

    show_outcome(undo(dry_run=dry_run), output_format)
