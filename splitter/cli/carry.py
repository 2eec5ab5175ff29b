"""`splitter carry`"""

import click

from splitter.cli.common import echo, echo_json, format_option, progress


@click.command("carry", short_help="Bring a branch or a commit across a split.")
@click.argument("upstream", required=False)
@click.argument("branch", required=False)
@click.option("--pick", metavar="COMMIT", help="Apply one commit to the current branch, from either side of a split.")
@click.option("--dry-run", is_flag=True, help="Say where each change would land, and change nothing.")
@click.option("--continue", "resume", is_flag=True, help="Go on, once conflicts are resolved and added.")
@click.option("--skip", is_flag=True, help="Leave out the commit that stopped the work, and go on.")
@click.option("--abort", is_flag=True, help="Put everything back as it was before the carry.")
@format_option()
@click.pass_context
def command(
    ctx: click.Context,
    upstream: str | None,
    branch: str | None,
    pick: str | None,
    dry_run: bool,
    resume: bool,
    skip: bool,
    abort: bool,
    output_format: str,
) -> None:
    """Rebase BRANCH (by default the current one) onto UPSTREAM, following code that has moved to other files.

    Exits 1 at a conflict. Put `--` before a name that begins with `-`.

    \b
    Example:
      splitter carry main my-feature
      splitter carry --pick 1a2b3c4
    """
    if [upstream is not None, pick is not None, resume, skip, abort].count(True) != 1:
        raise click.UsageError("Give exactly one of UPSTREAM, --pick, --continue, --skip and --abort.")
    if dry_run and (resume or skip or abort):
        raise click.UsageError("--dry-run goes with UPSTREAM or --pick.")

    from splitter.api import carrying
    from splitter.report.carrying import carry_json, carry_text

    with progress() as show:
        if upstream is not None:
            outcome = carrying.carry(upstream, branch, dry_run=dry_run, progress=show)
        elif pick is not None:
            outcome = carrying.pick(pick, dry_run=dry_run, progress=show)
        elif abort:
            outcome = carrying.abort()
        else:
            outcome = carrying.resume(skip=skip, progress=show)
    if output_format == "json":
        echo_json(carry_json(outcome))
    else:
        echo(carry_text(outcome))
    ctx.exit(1 if outcome.conflicts else 0)
