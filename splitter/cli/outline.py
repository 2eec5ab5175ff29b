"""`splitter outline`."""

import click

from splitter.cli.common import echo, format_option, progress, root_option


@click.command("outline", short_help="List a file's definitions, to choose a layout from.")
@click.argument("file", type=click.Path())
@click.option("--full", is_flag=True, help="Shorten nothing, even if that takes more than a tenth of the file's size.")
@root_option
@format_option()
def command(file: str, full: bool, roots: tuple[str, ...], output_format: str) -> None:
    """List each definition of FILE: its line, (size), first doc line, what it uses and what it is tied to.

    \b
    Example:
      splitter outline blog/models.py
    """
    from splitter.api.outlining import outline
    from splitter.report.module_outline import outline_json, outline_text

    with progress(f"Reading {file}"):
        result = outline(file, roots)
    echo((outline_json if output_format == "json" else outline_text)(result, full))
