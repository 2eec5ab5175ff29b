"""`splitter plan`."""

from typing import TYPE_CHECKING, Any

import click

from splitter.cli.common import allow_option, echo, echo_json, format_option, progress, root_option, tidy_option

if TYPE_CHECKING:
    from splitter.planning.result import Plan


@click.command("plan", short_help="Propose how to split a file, and write the plan.")
@click.argument("files", nargs=-1, type=click.Path(), metavar="[FILE]...")
@click.option("--all", "everything", is_flag=True, help="Plan every Python file that is over a limit.")
@click.option("--max-lines", type=click.IntRange(min=1), help="The most lines for a module.  [default: 1000]")
@click.option("--max-bytes", type=click.IntRange(min=1), help="The most bytes for a module.  [default: 1000000]")
@click.option("--into", metavar="PACKAGE", help="Put the modules in this folder or dotted package.")
@tidy_option
@allow_option
@click.option("--regroup", is_flag=True, default=None, help="Gather a big literal's entries by topic, out of order.")
@click.option("--keep-module-names", is_flag=True, default=None, help="Keep each `__module__` as it is.")
@click.option("--keep-importers", is_flag=True, default=None, help="Leave other files importing from the old path.")
@click.option("--split-classes", is_flag=True, default=None, help="Turn methods of an oversized class into mixins.")
@click.option("--pin", multiple=True, metavar="NAME=MODULE", help="Send a name or pattern to a module. May repeat.")
@click.option("--keep", multiple=True, metavar="NAME", help="Keep a name or pattern in place. May repeat.")
@click.option("--modules", multiple=True, metavar="A,B", help="Use these module names, and fill them.")
@click.option("--force", is_flag=True, help="Plan a generated file too.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="The plan file.  [default: splitter-plan.toml]")
@click.option("--html", type=click.Path(dir_okay=False), help="Also write the plan as one self-contained page.")
@root_option
@format_option("markdown")
def command(files: tuple[str, ...], everything: bool, html: str | None, output_format: str, **options: Any) -> None:
    """Propose modules for each FILE, and write a plan that you can edit. No code is changed.

    Given a plan file in place of FILE, show what that plan would give.

    \b
    Examples:
      splitter plan blog/models.py --max-lines 800
      splitter plan blog/filters.py --regroup --into blog/filtering --html plan.html
      splitter plan splitter-plan.toml --format markdown
    """
    from splitter.api.planning import plan, review

    if html and html.endswith((".py", ".toml")):
        raise click.UsageError(f"--html names the page to write, such as plan.html, and would overwrite {html}.")
    if bool(files) == everything:
        raise click.UsageError("Name the files to split, or give --all.")
    if len(files) == 1 and files[0].endswith(".toml"):
        if any(options.values()):
            click.echo("warning: a plan is shown as it stands, so the options for planning are ignored.", err=True)
        with progress(f"Reading {files[0]}"):
            result = review(files[0])
    else:
        options["pin"] = _pins(options["pin"])
        options["modules"] = ",".join(options["modules"]).replace(",", " ").split()
        with progress() as show:
            result = plan(*files, progress=show, **options)
    if html:
        _write_page(result, html)
    _show(result, output_format)


def _pins(given: tuple[str, ...]) -> dict[str, list[str]]:
    pins: dict[str, list[str]] = {}
    for pin in given:
        pattern, _, module = pin.rpartition("=")
        if not pattern or not module:
            raise click.BadParameter(f"write NAME=MODULE, such as 'parse_*=parsing', not {pin!r}.", param_hint="--pin")
        pins.setdefault(module.removesuffix(".py"), []).append(pattern)
    return pins


def _write_page(plan: "Plan", path: str) -> None:
    from pathlib import Path

    from splitter.report.plan_page import plan_page
    from splitter.writing import write_file

    write_file(Path(path).absolute(), plan_page(plan.splits).encode())
    echo(f"Wrote {path}.", err=True)


def _show(plan: "Plan", output_format: str) -> None:
    import os
    import shlex
    from dataclasses import asdict

    from splitter.project.files import PLAN_FILE
    from splitter.report.plan_text import plan_text

    if output_format == "json":
        echo_json(asdict(plan))
    elif output_format == "markdown":
        from splitter.report.plan_markdown import plan_markdown

        echo(plan_markdown(plan.splits))
    else:
        shown = os.path.relpath(plan.path)
        argument = [] if shown == PLAN_FILE else [shown]
        echo(plan_text(plan, shown, shlex.join(["splitter", "apply", *argument, "--dry-run"])))
