"""`splitter check`."""

from typing import Any

import click

from splitter.cli.common import echo, echo_json, format_option, progress, root_option


@click.command("check")
@click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")
@click.option("--max-lines", type=click.IntRange(min=1), metavar="N", help="The line limit, in place of the settings.")
@click.option("--max-bytes", type=click.IntRange(min=1), metavar="N", help="The byte limit, in place of the settings.")
@click.option("--since", metavar="REV", help="Check only what has changed since this branch left REV.")
@click.option("--fix", is_flag=True, help="Move misplaced code, and point imports at its new module.")
@click.option("--update-baseline", is_flag=True, help="Record today's offenders, which may then shrink but not grow.")
@click.option("--frozen", is_flag=True, help="Fail if the baseline could be tighter, instead of tightening it.")
@click.option("--allow-empty", is_flag=True, help="Pass when the paths or --since leave no file to check.")
@root_option
@format_option("github", "gitlab", "sarif")
def command(paths: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Check sizes, layers and placement.

    Looks at the working folder, or at each PATH. Exits 1 if it finds an error.

    \b
    Examples:
      splitter check --max-lines 800 src
      splitter check --since origin/main --format github
    """
    from splitter.api.checking import check
    from splitter.report import findings

    with progress("Checking"):
        result = check(*paths, **options)
    if output_format == "json":
        echo_json(findings.as_json(result))
    elif output_format == "gitlab":
        echo_json(findings.as_code_quality(result))
        echo(findings.as_text(result), err=True)
    elif output_format == "sarif":
        from splitter.report.sarif import as_sarif

        echo_json(as_sarif(result))
    else:
        echo(findings.as_annotations(result) if output_format == "github" else findings.as_text(result))
    if not result.ok:
        raise click.exceptions.Exit(1)
