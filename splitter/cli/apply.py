"""`splitter apply`."""

from typing import Any

import click

from splitter.cli.common import format_option, progress
from splitter.cli.writing import landing_options, show_outcome


@click.command("apply", short_help="Prove a plan, then carry it out.")
@click.argument("plan", required=False, type=click.Path())
@click.option(
    "--only", multiple=True, metavar="MODULE", help="Move just this module; the rest of the plan stays valid."
)
@click.option("--keep-importers", is_flag=True, help="Leave other files importing from the old path.")
@landing_options
@format_option()
def command(plan: str | None, output_format: str, **options: Any) -> None:
    """Carry out PLAN, by default splitter-plan.toml. Nothing is written unless the change is proved a pure move.

    \b
    Examples:
      splitter apply --dry-run
      splitter apply --commit --test "pytest -q"
    """
    from splitter.api.applying import apply

    with progress() as show:
        outcome = apply(plan, progress=show, **options)
    show_outcome(outcome, output_format)
