"""What the commands that change files share: their options, and how they show the outcome."""

import sys
from typing import TYPE_CHECKING

import click

from splitter.cli.common import Decorated, echo, echo_json

if TYPE_CHECKING:
    from splitter.api.outcome import Outcome

run_option = click.option(
    "--run/--no-run", default=None, help="Import the code before and after the change, and compare. This runs it."
)
python_option = click.option("--python", metavar="PATH", help="The interpreter for --run, if not the project's own.")

_OPTIONS = (
    click.option("--dry-run", is_flag=True, help="Print a summary and a diff for `git apply`; change nothing."),
    click.option("--commit", is_flag=True, help="Make one commit for each step."),
    click.option(
        "--keep-blame",
        is_flag=True,
        help="Commit so that plain `git blame` reaches the old authors. A squash merge loses this.",
    ),
    click.option("--message", metavar="PREFIX", help='Start the subject of each commit with this, as "refactor: ".'),
    run_option,
    python_option,
    click.option("--test", metavar="COMMAND", help="Run this before and after; put everything back if it does worse."),
)


def landing_options(command: Decorated) -> Decorated:
    """Adds an option for each field of `WriteOptions`, passed to the command under that name."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def restore_before(command_name: str | None) -> None:
    """Take back an interrupted run in the working folder's project, so that no command reads a half-written tree."""
    from splitter.writing.state import state_around

    # For `undo` that is the whole job: done here, it would go on to the change before.
    if command_name != "undo" and state_around(".").journal.exists():
        from splitter.api.undoing import restore_interrupted

        restore_interrupted()


def show_outcome(outcome: "Outcome", output_format: str) -> None:
    from splitter.report.diff import diff_for_terminal
    from splitter.report.outcome import outcome_json, outcome_text

    if output_format == "json":
        echo_json(outcome_json(outcome))
        return
    echo(outcome_text(outcome))
    if outcome.diff and sys.stdout.isatty():
        echo(f"\n{diff_for_terminal(outcome.diff)}")
    elif outcome.diff:
        click.echo(b"\n" + outcome.diff, nl=False)
